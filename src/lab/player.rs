//! A UCI engine running as a child process.

use std::fmt;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::str::FromStr;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use shakmaty::CastlingMode;

use crate::rules::{Game, write_fen};

const READY_TIMEOUT: Duration = Duration::from_secs(30);

/// Why an engine lost a game other than at chess.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("illegal move")]
    Illegal,
    #[error("crash")]
    Crash,
    #[error("flag")]
    Flag,
}

pub struct Player {
    pub name: String,
    /// In a match, it stands in for this engine's clock.
    pub limit: Option<MoveLimit>,
    child: Child,
    input: ChildStdin,
    output: Receiver<String>,
}

impl Player {
    /// Starts an engine and sets it up for three-check with one thread and 16 MB, then applies
    /// `options`.
    pub fn start(command: &str, options: &[(String, String)]) -> anyhow::Result<Self> {
        let words = shlex::split(command).unwrap_or_default();
        let (program, arguments) = words
            .split_first()
            .with_context(|| format!("{command:?} is not a command; check its quotes"))?;
        let mut child = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start the engine {program:?}"))?;
        let (input, stdout) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .context("the engine has no pipes")?;
        let (lines, output) = sync_channel(1024);
        std::thread::spawn(move || {
            for line in BufReader::new(stdout).lines().map_while(Result::ok) {
                let is_search_info = line.starts_with("info") && !line.starts_with("info string");
                if !is_search_info && lines.send(line).is_err() {
                    break;
                }
            }
        });
        let mut player = Self {
            name: command.to_owned(),
            limit: None,
            child,
            input,
            output,
        };
        player
            .set_up(options)
            .with_context(|| format!("cannot set up {command:?} as a UCI engine"))?;
        Ok(player)
    }

    fn set_up(&mut self, options: &[(String, String)]) -> anyhow::Result<()> {
        let greeting = self.ask("uci", "uciok", READY_TIMEOUT).map_err(|_| {
            anyhow!("it did not answer `uci`; for thrice the command is `thrice uci`")
        })?;
        if let Some(name) = greeting
            .iter()
            .find_map(|line| line.strip_prefix("id name "))
        {
            self.name = name.trim().to_owned();
        }
        let offers = |name: &str| {
            greeting.iter().any(|line| {
                line.to_lowercase()
                    .starts_with(&format!("option name {} type", name.to_lowercase()))
            })
        };
        for (name, value) in [
            ("UCI_Variant", "3check"),
            ("Use NNUE", "false"),
            ("Threads", "1"),
            ("Hash", "16"),
        ] {
            if offers(name) {
                self.send(&format!("setoption name {name} value {value}"))?;
            }
        }
        self.ask("isready", "readyok", READY_TIMEOUT)?;
        for (name, value) in options {
            self.send(&format!("setoption name {name} value {value}"))?;
            // A misspelt option would quietly turn the match into a different one.
            let replies = self.ask("isready", "readyok", READY_TIMEOUT)?;
            let refusal = replies.iter().find(|line| {
                ["unknown option", "No such option", "cannot ", " takes "]
                    .iter()
                    .any(|sign| line.contains(sign))
            });
            ensure!(
                refusal.is_none(),
                "it refused {name}={value}: {}",
                refusal.map_or("", String::as_str)
            );
        }
        Ok(())
    }

    pub fn new_game(&mut self) -> Result<(), Fault> {
        self.ask("ucinewgame\nisready", "readyok", READY_TIMEOUT)?;
        Ok(())
    }

    /// The text of its move in `game`. `limits` is what follows `go`.
    pub fn choose_move(
        &mut self,
        game: &Game,
        limits: &str,
        timeout: Duration,
    ) -> Result<String, Fault> {
        let commands = format!(
            "position fen {} moves {}\ngo {limits}",
            write_fen(game.start()),
            game.move_list(CastlingMode::Standard)
        );
        self.best_move(&commands, timeout)
    }

    /// Sends `position` and `go` commands, and returns the move's text.
    pub fn best_move(&mut self, commands: &str, timeout: Duration) -> Result<String, Fault> {
        let lines = self.ask(commands, "bestmove", timeout)?;
        lines
            .last()
            .and_then(|line| line.split_whitespace().nth(1))
            .map(str::to_owned)
            .ok_or(Fault::Illegal)
    }

    fn send(&mut self, text: &str) -> Result<(), Fault> {
        self.input
            .write_all(format!("{text}\n").as_bytes())
            .map_err(|_| Fault::Crash)
    }

    /// The lines up to and including the first that starts with `until`.
    fn ask(&mut self, text: &str, until: &str, timeout: Duration) -> Result<Vec<String>, Fault> {
        self.send(text)?;
        let started = Instant::now();
        let mut lines = Vec::<String>::new();
        while !lines.last().is_some_and(|line| line.starts_with(until)) {
            match self
                .output
                .recv_timeout(timeout.checked_sub(started.elapsed()).ok_or(Fault::Flag)?)
            {
                Ok(line) => lines.push(line),
                Err(RecvTimeoutError::Timeout) => return Err(Fault::Flag),
                Err(RecvTimeoutError::Disconnected) => return Err(Fault::Crash),
            }
        }
        Ok(lines)
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// What an engine may spend on each move, in place of a clock. It displays as the words after `go`.
#[derive(Clone, Debug)]
pub struct MoveLimit(String);

impl MoveLimit {
    /// An engine that takes longer over a move has hung.
    pub const TIMEOUT: Duration = Duration::from_secs(600);
}

/// Reads a list such as `depth=5,movetime=50`.
impl FromStr for MoveLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut words = Vec::new();
        for part in text.split(',') {
            let (name, value) = part.split_once('=').unwrap_or_default();
            match (name.trim(), value.trim().parse::<u64>()) {
                (name @ ("depth" | "movetime" | "nodes"), Ok(number @ 1..)) => {
                    words.push(format!("{name} {number}"));
                }
                _ => return Err("expected depth, movetime or nodes, as in depth=5,movetime=50"),
            }
        }
        Ok(Self(words.join(" ")))
    }
}

impl fmt::Display for MoveLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Reads a UCI option from the command line.
pub fn option(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        .ok_or("expected NAME=VALUE")
}
