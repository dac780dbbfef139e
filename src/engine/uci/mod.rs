//! The engine on standard input and output. `docs/uci.md` lists what it understands.
//!
//! One thread only reads input and another only searches, so that the [`Session`] between them
//! can always answer.

pub mod command;
mod job;
mod options;
mod session;

use std::io::{BufRead, Read};
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::Context;

use session::{Event, Session};

/// The longest line read, in bytes: some 200,000 moves.
const MAX_LINE: u64 = 1 << 20;
/// Lines that the reader may be ahead of the session by.
const READ_AHEAD: usize = 16;

/// `memory_mb` is all that the process may use.
pub fn run(memory_mb: usize) -> anyhow::Result<()> {
    let (sender, events) = sync_channel(READ_AHEAD);
    let mut session = Session::new(sender.clone(), memory_mb)?;
    // It is never joined, as after `quit` it may be waiting for input that does not come.
    std::thread::Builder::new()
        .name("input".into())
        .spawn(move || read_input(&sender))
        .context("cannot start the thread that reads input")?;
    while !session.is_over() {
        session.handle(events.recv()?)?;
    }
    Ok(())
}

fn read_input(events: &SyncSender<Event>) {
    let mut input = std::io::stdin().lock();
    loop {
        let event = read_line(&mut input);
        let ended = matches!(event, Event::EndOfInput);
        if events.send(event).is_err() || ended {
            return;
        }
    }
}

fn read_line(input: &mut impl BufRead) -> Event {
    let mut line = Vec::new();
    let Ok(1..) = input.by_ref().take(MAX_LINE).read_until(b'\n', &mut line) else {
        return Event::EndOfInput;
    };
    let text = String::from_utf8_lossy(&line);
    let text = text.trim_start_matches('\u{feff}').to_owned();
    if line.len() as u64 == MAX_LINE && !line.ends_with(b"\n") {
        let _ = input.skip_until(b'\n');
        return Event::OverlongLine(text);
    }
    Event::Line(text)
}

fn info_string(problem: &str) {
    say!("info string {}", crate::util::text::printable(problem, 400));
}
