//! A UCI engine running as a child process.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use shakmaty::{ByColor, CastlingMode, Move};

use super::pace::{Clock, MoveLimit};
use crate::rules::{Game, parse_move, write_fen};

const READY_TIMEOUT: Duration = Duration::from_secs(30);
/// An engine has hung if it takes this long over a move with a fixed limit...
const MOVE_TIMEOUT: Duration = Duration::from_secs(600);
/// ...or answers this long after its clock has run out.
const FLAG_GRACE: Duration = Duration::from_secs(1);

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
    command: String,
    options: Vec<(String, String)>,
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
        let input = child.stdin.take().context("the engine has no input")?;
        let stdout = child.stdout.take().context("the engine has no output")?;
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
            name: String::new(),
            command: command.to_owned(),
            options: options.to_vec(),
            child,
            input,
            output,
        };
        player
            .set_up(options)
            .with_context(|| format!("cannot set up {command:?} as a UCI engine"))?;
        Ok(player)
    }

    /// Replaces the process, which after a fault may be dead or still searching.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        *self = Self::start(&self.command, &self.options)?;
        Ok(())
    }

    fn set_up(&mut self, options: &[(String, String)]) -> anyhow::Result<()> {
        let greeting = self.ask("uci", "uciok", READY_TIMEOUT).map_err(|_| {
            anyhow!("it did not answer `uci`; for thrice the command is `thrice uci`")
        })?;
        let id = greeting
            .iter()
            .find_map(|line| line.strip_prefix("id name "));
        self.name = id.unwrap_or(&self.command).trim().to_owned();
        let greeting = greeting.join("\n").to_lowercase();
        for (name, value) in [
            ("UCI_Variant", "3check"),
            ("Use NNUE", "false"),
            ("Threads", "1"),
            ("Hash", "16"),
        ] {
            if greeting.contains(&format!("option name {} type", name.to_lowercase())) {
                self.send(&format!("setoption name {name} value {value}"))?;
            }
        }
        self.ask("isready", "readyok", READY_TIMEOUT)?;
        for (name, value) in options {
            self.send(&format!("setoption name {name} value {value}"))?;
            // A misspelt option would quietly turn the match into a different one.
            let signs = ["unknown option", "No such option", "cannot ", " takes "];
            for reply in self.ask("isready", "readyok", READY_TIMEOUT)? {
                if signs.iter().any(|sign| reply.contains(sign)) {
                    bail!("it refused {name}={value}: {reply}");
                }
            }
        }
        Ok(())
    }

    pub fn new_game(&mut self) -> Result<(), Fault> {
        self.ask("ucinewgame\nisready", "readyok", READY_TIMEOUT)?;
        Ok(())
    }

    /// Its move in `game`, thinking within `limit` if there is one, and else by `clocks`.
    pub fn choose_move(
        &mut self,
        game: &Game,
        limit: Option<&MoveLimit>,
        clocks: ByColor<Clock>,
    ) -> Result<Move, Fault> {
        let (go, timeout) = match limit {
            Some(limit) => (limit.0.clone(), MOVE_TIMEOUT),
            None => {
                let ByColor { white, black } = clocks;
                let times = [white.time, black.time, white.increment, black.increment];
                let [wtime, btime, winc, binc] = times.map(|time| time.as_millis());
                let go = format!("wtime {wtime} btime {btime} winc {winc} binc {binc}");
                (go, clocks[game.turn()].time + FLAG_GRACE)
            }
        };
        let fen = write_fen(game.start());
        let moves = game.move_list(CastlingMode::Standard);
        let commands = format!("position fen {fen} moves {moves}\ngo {go}");
        let lines = self.ask(&commands, "bestmove", timeout)?;
        let text = lines.last().and_then(|line| line.split_whitespace().nth(1));
        parse_move(game.position(), text.unwrap_or_default()).or(Err(Fault::Illegal))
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
            let time_left = timeout.checked_sub(started.elapsed()).ok_or(Fault::Flag)?;
            match self.output.recv_timeout(time_left) {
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

/// Reads a UCI option from the command line.
pub fn option(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        .ok_or("expected NAME=VALUE")
}
