//! Tools for making the engine stronger and the bot safer: `thrice lab`.

mod agreement;
mod book;
mod child;
mod human;
mod matches;
mod opening;
mod pace;
mod player;
mod prior;
mod replay;
mod selfplay;
mod shard;
mod soak;
mod spar;
mod spsa;
pub mod standin;
mod stats;
mod train;

use std::path::Path;
use std::str::FromStr;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};

use crate::engine::net::SharedNet;
use crate::engine::{Analysis, Control, Engine, Limits};
use crate::rules::Game;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Play games against itself and write them to a shard for training
    Selfplay(selfplay::Args),
    /// Train a net from self-play shards
    Train(train::Args),
    /// Play two UCI engines against each other and report the Elo difference
    Match(Box<matches::Args>),
    /// Tune search parameters on the clock, by SPSA
    Spsa(spsa::Args),
    /// Build or extend an opening book by deep search
    Book(book::Args),
    /// Measure how often the levels pick the move that a person played
    Agreement(agreement::Args),
    /// Fit the levels' move prior to games between people, and print its weights
    Prior(human::HumanGames),
    /// Play the whole bot against a UCI engine on a stand-in server
    Spar(Box<spar::Args>),
    /// Play many games through the real client on a faulty stand-in server, watching its resources
    Soak(soak::Args),
    /// Show a recorded game, and where our clock went
    Replay(replay::Args),
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Selfplay(args) => selfplay::run(&args),
        Command::Train(args) => train::run(&args),
        Command::Match(args) => matches::run(&args),
        Command::Spsa(args) => spsa::run(&args),
        Command::Book(args) => book::run(&args),
        Command::Agreement(args) => agreement::run(&args),
        Command::Prior(args) => prior::run(&args),
        Command::Spar(args) => spar::run(&args),
        Command::Soak(args) => soak::run(&args),
        Command::Replay(args) => replay::run(&args),
    }
}

fn fraction(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=1.0).contains(value))
        .ok_or("expected a number from 0 to 1")
}

/// Reads two numbers with `separator` between them.
fn two_numbers<T: FromStr>(text: &str, separator: char) -> Option<[T; 2]> {
    let (first, second) = text.split_once(separator)?;
    Some([first.trim().parse().ok()?, second.trim().parse().ok()?])
}

/// Reads a file with an item on each line, skipping empty lines and `#` comments. `what` is the
/// items' name in the plural, and `example` describes one.
fn read_list<T>(
    path: &Path,
    max_bytes: u64,
    [what, example]: [&str; 2],
    parse: impl Fn(&str) -> anyhow::Result<T>,
) -> anyhow::Result<Vec<T>> {
    let name = path.display();
    let text = crate::util::text::read_file(path, max_bytes)
        .with_context(|| format!("cannot read the {what} in {name}"))?;
    let mut items = Vec::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if !line.is_empty() && !line.starts_with('#') {
            items.push(parse(line).with_context(|| format!("{name}, line {number}"))?);
        }
    }
    anyhow::ensure!(
        !items.is_empty(),
        "{name} holds no {what}; give one on each line, as {example}"
    );
    Ok(items)
}

/// A bar on standard error, drawn only on a terminal.
fn progress_bar(length: Option<u64>, unit: &str) -> ProgressBar {
    let template = match length {
        Some(_) => format!("{{bar:30}} {{pos}}/{{len}} {unit}, {{eta}} left  {{msg}}"),
        None => format!("{{spinner}} {{pos}} {unit} in {{elapsed}}  {{msg}}"),
    };
    let style = ProgressStyle::with_template(&template).expect("the templates are valid");
    ProgressBar::new(length.unwrap_or(0)).with_style(style)
}

/// The net that `--net` names, or else the embedded one.
fn chosen_net(path: Option<&Path>) -> anyhow::Result<SharedNet> {
    path.map_or_else(|| Ok(SharedNet::embedded()?), SharedNet::load)
}

/// A search with no clock.
fn search(engine: &mut Engine, game: &Game, limits: &Limits) -> Analysis {
    engine.search(game, limits, &Control::untimed(), &mut |_| ())
}

/// Hands out the numbers of the pairs of games to the threads that play them.
struct Pairs {
    taken: AtomicU32,
    count: u32,
    bar: ProgressBar,
}

impl Pairs {
    fn new(games: u32) -> Self {
        let count = games.div_ceil(2);
        Self {
            taken: AtomicU32::new(0),
            count,
            bar: progress_bar(Some(2 * u64::from(count)), "games"),
        }
    }

    /// Counts from 0.
    fn take(&self) -> Option<u32> {
        Some(self.taken.fetch_add(1, Ordering::Relaxed)).filter(|&pair| pair < self.count)
    }
}

/// Runs `work` on several threads and returns the first error.
fn in_parallel(threads: u16, work: impl Fn() -> anyhow::Result<()> + Sync) -> anyhow::Result<()> {
    std::thread::scope(|scope| {
        let handles: Vec<_> = (0..threads).map(|_| scope.spawn(&work)).collect();
        for handle in handles {
            handle.join().ok().context("a worker thread panicked")??;
        }
        Ok(())
    })
}
