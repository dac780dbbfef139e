//! Tools for making the engine stronger and the bot safer: `thrice lab`.

mod agreement;
mod book;
mod child;
mod human;
mod matches;
mod opening;
mod player;
mod playout;
mod policy;
mod prior;
mod replay;
mod selfplay;
mod shard;
mod soak;
mod spar;
mod spsa;
mod stats;
mod train;
mod tune;

use indicatif::{ProgressBar, ProgressStyle};

use crate::engine::net::SharedNet;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Play games against itself and write them to a shard for training
    Selfplay(selfplay::Args),
    /// Train a net from self-play shards
    Train(train::Args),
    /// Train the policy that orders and prunes quiet moves
    Policy(policy::Args),
    /// Play two UCI engines against each other and report the Elo difference
    Match(Box<matches::Args>),
    /// Try other values for many search parameters at once
    Tune(tune::Args),
    /// Tune search parameters on the clock, by SPSA
    Spsa(spsa::Args),
    /// Build or extend an opening book by deep search
    Book(book::Args),
    /// Measure how often the levels pick the move that a person played
    Agreement(agreement::Args),
    /// Fit the levels' move prior to games between people, and print its weights
    Prior(prior::Args),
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
        Command::Policy(args) => policy::run(&args),
        Command::Match(args) => matches::run(&args),
        Command::Tune(args) => tune::run(&args),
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

/// A bar on standard error, drawn only on a terminal.
fn progress_bar(length: Option<u64>, unit: &str) -> ProgressBar {
    let (bar, shape) = match length {
        Some(length) => (
            ProgressBar::new(length),
            format!("{{bar:30}} {{pos}}/{{len}} {unit}, {{eta}} left  {{msg}}"),
        ),
        None => (
            ProgressBar::no_length(),
            format!("{{spinner}} {{pos}} {unit} in {{elapsed}}  {{msg}}"),
        ),
    };
    bar.with_style(
        ProgressStyle::with_template(&shape).unwrap_or_else(|_| ProgressStyle::default_bar()),
    )
}

/// The net that `--net` names, or else the embedded one.
fn chosen_net(path: Option<&std::path::Path>) -> anyhow::Result<SharedNet> {
    path.map_or_else(|| Ok(SharedNet::embedded()?), SharedNet::load)
}

/// Runs `work` on several threads and returns the first error.
fn in_parallel(threads: usize, work: impl Fn() -> anyhow::Result<()> + Sync) -> anyhow::Result<()> {
    std::thread::scope(|scope| {
        let handles: Vec<_> = (0..threads).map(|_| scope.spawn(&work)).collect();
        for handle in handles {
            let Ok(result) = handle.join() else {
                anyhow::bail!("a worker thread panicked");
            };
            result?;
        }
        Ok(())
    })
}
