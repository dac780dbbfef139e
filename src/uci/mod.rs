//! The engine on standard input and output. `docs/uci.md` lists what it understands.

pub mod command;
mod job;
mod options;

use std::io::{BufRead, Read};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Instant;

use parking_lot::Mutex;

use crate::engine::{Control, Engine};
use crate::rules::Game;
use command::{Command, Go};
use job::Job;
use options::Options;

/// The longest line read, in bytes: some 200,000 moves.
const MAX_LINE: u64 = 1 << 20;

pub fn run() -> anyhow::Result<()> {
    let engine = Mutex::new(Engine::new(options::DEFAULT_HASH)?);
    let (jobs, queue) = sync_channel::<Option<Job>>(0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            queue
                .into_iter()
                .flatten()
                .for_each(|job| job.run(&mut engine.lock()))
        });
        let mut session = Session {
            engine: &engine,
            jobs,
            options: Options::default(),
            game: Some(Game::default()),
            running: None,
        };
        session.serve(&mut std::io::stdin().lock());
    });
    Ok(())
}

fn inform(problem: &str) {
    say!("info string {}", crate::text::printable(problem, 400));
}

struct Running {
    control: Arc<Control>,
    /// It ends only when told to.
    endless: bool,
}

struct Session<'a> {
    engine: &'a Mutex<Engine>,
    jobs: SyncSender<Option<Job>>,
    options: Options,
    /// None after a bad `position`: a move for the position before it would mislead.
    game: Option<Game>,
    running: Option<Running>,
}

impl Session<'_> {
    fn serve(&mut self, input: &mut impl BufRead) {
        let mut line = Vec::new();
        while input
            .by_ref()
            .take(MAX_LINE)
            .read_until(b'\n', &mut line)
            .is_ok_and(|read| read > 0)
        {
            if line.len() as u64 == MAX_LINE && !line.ends_with(b"\n") {
                let _ = input.skip_until(b'\n');
                inform("ignoring a line longer than 1 MiB");
            } else if !self.obey(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}')) {
                break;
            }
            line.clear();
        }
        self.finish_search();
    }

    /// Returns whether to read on.
    fn obey(&mut self, line: &str) -> bool {
        match line.parse() {
            Ok(Command::Uci) => {
                say!(
                    "id name thrice {}\nid author the thrice authors",
                    env!("CARGO_PKG_VERSION")
                );
                options::announce();
                say!("uciok");
            }
            Ok(Command::IsReady) => {
                if let Some(mut engine) = self.engine.try_lock() {
                    engine.prefault();
                }
                say!("readyok");
            }
            Ok(Command::NewGame) => {
                self.finish_search();
                self.engine.lock().clear();
            }
            Ok(Command::SetOption { name, value }) => {
                self.finish_search();
                if let Err(error) = self.options.set(&mut self.engine.lock(), &name, &value) {
                    inform(&format!("{error:#}"));
                }
            }
            Ok(Command::Position(game)) => self.game = Some(*game),
            Ok(Command::Go(go)) => self.go(go),
            Ok(Command::Stop) => self
                .running
                .iter()
                .for_each(|running| running.control.stop()),
            Ok(Command::PonderHit) => self
                .running
                .iter()
                .for_each(|running| running.control.ponder_hit()),
            Ok(Command::Quit) => {
                if let Some(running) = &self.running {
                    running.control.stop();
                }
                return false;
            }
            Ok(Command::Nothing) => {}
            Err(error) => {
                if line.trim_start().starts_with("position") {
                    self.game = None;
                }
                inform(&format!("{error:#}"));
            }
        }
        true
    }

    fn go(&mut self, go: Go) {
        let received = Instant::now();
        self.finish_search();
        for complaint in &go.complaints {
            inform(complaint);
        }
        let Some(game) = self.game.clone() else {
            inform("there is no position, as the last `position` was refused");
            return say!("bestmove 0000");
        };
        if let Some(depth) = go.perft {
            return job::perft(&game, depth);
        }
        let job = Job::new(game, &go, &self.options, received);
        self.running = Some(Running {
            control: Arc::clone(&job.control),
            endless: job.is_endless(),
        });
        let _ = self.jobs.send(Some(job));
    }

    /// Waits for the running search's move, stopping the search if it would never end.
    fn finish_search(&mut self) {
        if let Some(Running { control, endless }) = self.running.take() {
            if endless || control.is_pondering() {
                control.stop();
            }
            // The channel has no buffer, so this returns once the search thread is free again.
            let _ = self.jobs.send(None);
        }
    }
}
