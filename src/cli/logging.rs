//! Sends the log to standard error, without ever waiting for it.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::settings::{Format, Level, Log};
use crate::status::Problems;

/// Lines that may wait for a slow reader of the log. Later ones are dropped, as a move must not wait.
const MAX_LINES: usize = 4096;

enum Message {
    Line(String),
    /// Dropped once everything before it is written.
    Flush(#[expect(dead_code)] SyncSender<()>),
}

/// Writes out the remaining lines when dropped.
pub struct Logger(SyncSender<Message>);

impl Drop for Logger {
    fn drop(&mut self) {
        let (flushed, wait) = sync_channel(0);
        let _ = self.0.try_send(Message::Flush(flushed));
        let _ = wait.recv_timeout(Duration::from_secs(1));
    }
}

struct Queue(SyncSender<Message>);

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(Message::Line(crate::lichess::redact(
            &String::from_utf8_lossy(line),
        )));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(settings: &Log, problems: Problems) -> anyhow::Result<Logger> {
    let (sender, messages) = sync_channel(MAX_LINES);
    std::thread::Builder::new()
        .name("log".into())
        .spawn(move || {
            for message in messages {
                if let Message::Line(line) = message {
                    let _ = io::stderr().write_all(line.as_bytes());
                }
            }
        })?;
    let level = match settings.level {
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
    };
    // Only our own events: a dependency's could show request headers.
    let ours = |level: LevelFilter| Targets::new().with_target("thrice", level);
    let queue = sender.clone();
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_writer(move || Queue(queue.clone()));
    let lines = match settings.format {
        Format::Text => lines
            .with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
            .boxed(),
        Format::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry()
        .with(lines.with_filter(ours(level)))
        .with(problems.with_filter(ours(LevelFilter::WARN)))
        .try_init()?;
    Ok(Logger(sender))
}
