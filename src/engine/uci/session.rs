//! Obeys the GUI's commands. Those that need the engine wait in a queue while it searches, and
//! all the others act at once.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::thread::JoinHandle;

use anyhow::{Context, ensure};
use parking_lot::Mutex;

use super::command::{Command, Go};
use super::info_string;
use super::job::Job;
use super::options::{self, Options};
use crate::engine::{Control, Engine};
use crate::rules::Game;

/// Bounds the memory that a script can take. While more wait, no more input is read.
const MAX_QUEUED: usize = 10_000;

pub enum Event {
    Line(String),
    /// Its start.
    OverlongLine(String),
    EndOfInput,
    SearchEnded,
}

/// A command that needs the engine.
enum Task {
    NewGame,
    SetOption { name: String, value: String },
    Go(Box<QueuedGo>),
}

struct QueuedGo {
    /// The position when the `go` came.
    game: Option<Game>,
    go: Go,
    stopped: bool,
}

/// What stopping does to a `go perft`.
#[derive(PartialEq)]
enum Perft {
    Stop,
    Finish,
}

struct RunningSearch {
    thread: JoinHandle<()>,
    control: Arc<Control>,
    /// It ends only when told to.
    endless: bool,
    is_perft: bool,
}

pub struct Session {
    /// Locked by the search thread while there is one.
    engine: Arc<Mutex<Engine>>,
    events: SyncSender<Event>,
    options: Options,
    /// None after a bad `position`: a move for the position before it would mislead.
    game: Option<Game>,
    running: Option<RunningSearch>,
    /// Empty unless a search is running.
    queue: VecDeque<Task>,
    /// There has been a `quit`, or the input has ended.
    closing: bool,
}

impl Session {
    pub fn new(events: SyncSender<Event>, memory_mb: usize) -> std::io::Result<Self> {
        Ok(Self {
            engine: Arc::new(Mutex::new(Engine::new(options::DEFAULT_HASH)?)),
            events,
            options: Options::new(memory_mb),
            game: Some(Game::default()),
            running: None,
            queue: VecDeque::new(),
            closing: false,
        })
    }

    pub fn is_over(&self) -> bool {
        self.closing && self.running.is_none()
    }

    pub fn handle(&mut self, event: Event) -> anyhow::Result<()> {
        // A GUI that has seen `bestmove` must find the engine free.
        self.run_queue()?;
        match event {
            Event::Line(line) => self.handle_line(&line),
            Event::OverlongLine(start) => self.handle_overlong_line(&start),
            Event::EndOfInput => self.closing = true,
            Event::SearchEnded => {}
        }
        self.run_queue()
    }

    fn handle_line(&mut self, line: &str) {
        match line.parse() {
            Ok(command) if !self.closing || command == Command::Stop => self.obey(command),
            Ok(_) => {}
            Err(error) => {
                if line.trim_start().starts_with("position") {
                    self.game = None;
                }
                info_string(&format!("{error:#}"));
            }
        }
    }

    /// Only its first word can be trusted, but the GUI may be waiting for an answer to that.
    fn handle_overlong_line(&mut self, start: &str) {
        info_string("cannot read a line longer than 1 MiB");
        let command = start.split_whitespace().next().unwrap_or("position");
        if matches!(command, "position" | "go") {
            self.game = None;
        }
        if command.parse::<Command>().is_ok() {
            self.handle_line(command);
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Uci => {
                say!("id name thrice {}", env!("CARGO_PKG_VERSION"));
                say!("id author the thrice authors");
                options::announce();
                say!("uciok");
            }
            Command::IsReady => {
                if self.running.is_none() {
                    self.engine.lock().prefault();
                }
                say!("readyok");
            }
            Command::NewGame => self.queue.push_back(Task::NewGame),
            Command::SetOption { name, value } => {
                self.queue.push_back(Task::SetOption { name, value });
            }
            Command::Position(game) => self.game = Some(*game),
            Command::Go(go) => {
                let queued = QueuedGo {
                    game: self.game.clone(),
                    go,
                    stopped: false,
                };
                self.queue.push_back(Task::Go(Box::new(queued)));
            }
            Command::Stop => self.stop(Perft::Stop),
            Command::PonderHit => self.ponder_hit(),
            Command::Quit => {
                // Scripts send `go perft` and `quit` together, and want the count.
                self.stop(Perft::Finish);
                self.closing = true;
            }
            Command::Nothing => {}
        }
    }

    /// Stops the running `go` and those that wait. Each still gives its move.
    fn stop(&mut self, perft: Perft) {
        let stops_perft = perft == Perft::Stop;
        if let Some(running) = &self.running
            && (stops_perft || !running.is_perft)
        {
            running.control.stop();
        }
        for task in &mut self.queue {
            if let Task::Go(queued) = task
                && (stops_perft || queued.go.perft.is_none())
            {
                queued.stopped = true;
            }
        }
    }

    fn ponder_hit(&mut self) {
        if let Some(running) = &self.running {
            running.control.ponder_hit();
        }
        for task in &mut self.queue {
            if let Task::Go(queued) = task {
                queued.go.ponder = false;
            }
        }
    }

    /// Does the tasks in order, until one has to wait for a search.
    fn run_queue(&mut self) -> anyhow::Result<()> {
        loop {
            if let Some(running) = &self.running {
                let awaited = self.closing || !self.queue.is_empty();
                if awaited && (running.endless || running.control.is_pondering()) {
                    running.control.stop();
                }
                if !running.control.is_stopped() && self.queue.len() <= MAX_QUEUED {
                    return Ok(());
                }
            }
            if let Some(running) = self.running.take() {
                ensure!(running.thread.join().is_ok(), "the search failed");
            }
            match self.queue.pop_front() {
                None => return Ok(()),
                Some(Task::NewGame) => self.engine.lock().clear(),
                Some(Task::SetOption { name, value }) => {
                    if let Err(error) = self.options.set(&mut self.engine.lock(), &name, &value) {
                        info_string(&format!("{error:#}"));
                    }
                }
                Some(Task::Go(queued)) => self.start(*queued)?,
            }
        }
    }

    fn start(&mut self, queued: QueuedGo) -> anyhow::Result<()> {
        let QueuedGo { game, go, stopped } = queued;
        for complaint in &go.complaints {
            info_string(complaint);
        }
        let Some(game) = game else {
            info_string("there is no position, as a line was refused; send `position` again");
            say!("bestmove 0000");
            return Ok(());
        };
        let job = Job::new(game, &go, &self.options);
        let control = Arc::clone(&job.control);
        if stopped {
            control.stop();
        }
        let endless = job.is_endless;
        let engine = Arc::clone(&self.engine);
        let events = self.events.clone();
        let thread = std::thread::Builder::new()
            .name("search".into())
            .spawn(move || {
                job.run(&mut engine.lock());
                // If the channel is full, the session will wake anyway.
                let _ = events.try_send(Event::SearchEnded);
            })
            .context("cannot start a search thread")?;
        self.running = Some(RunningSearch {
            thread,
            control,
            endless,
            is_perft: go.perft.is_some(),
        });
        Ok(())
    }
}
