//! The command line.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::engine::bench;
use crate::engine::net::Kernel;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Speak UCI on standard input and output, for chess GUIs
    Uci,
    /// Search fixed positions and print the node count and speed
    Bench {
        #[arg(long, default_value_t = bench::DEFAULT_DEPTH, value_parser = clap::value_parser!(u8).range(1..=60))]
        depth: u8,
        /// The node count repeats only on one thread
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
        threads: u16,
    },
    /// Self-play, training and matches
    #[cfg(feature = "lab")]
    #[command(subcommand)]
    Lab(crate::lab::Command),
}

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    match cli.command {
        Command::Uci => crate::uci::run(),
        Command::Bench { depth, threads } => {
            let bench::Bench { nodes, time } = bench::run(depth, threads.into())?;
            say!(
                "{nodes} nodes {:.0} nps ({})",
                nodes as f64 / time.as_secs_f64(),
                Kernel::detect().name()
            );
            Ok(())
        }
        #[cfg(feature = "lab")]
        Command::Lab(command) => crate::lab::run(command),
    }
}
