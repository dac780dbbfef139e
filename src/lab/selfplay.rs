//! `thrice lab selfplay`: games against itself, labelled with the search's scores.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Context;
use parking_lot::Mutex;
use shakmaty::ByColor;

use super::opening;
use super::playout::{self, Adjudication};
use super::shard::{Header, Record, Writer};
use crate::engine::Engine;

/// Openings further than this from level teach little.
const MAX_OPENING_SCORE: i32 = 700;

#[derive(clap::Args)]
pub struct Args {
    /// Folder for the shard
    #[arg(long)]
    out: PathBuf,
    /// Stop after this many games [default: play until killed]
    #[arg(long)]
    games: Option<u64>,
    /// Stop after this long, such as 30m
    #[arg(long, value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// Nodes a move after which no new depth is begun
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    nodes: u32,
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// The same seed, nodes and net give the same games [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// The net to play with [default: the embedded one]
    #[arg(long)]
    net: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let net = super::chosen_net(args.net.as_deref())?;
    let seed = args.seed.unwrap_or_else(|| fastrand::u64(..));
    let header = Header::new(seed, args.nodes, &net);
    let writer = Mutex::new(Writer::create(&args.out, header)?);
    let bar = super::progress_bar(args.games, "games");
    let started = Instant::now();
    let next_game = AtomicU64::new(0);
    let positions = AtomicU64::new(0);
    super::in_parallel(args.threads.into(), || {
        let mut engine = Engine::with_net(1, net.clone())?;
        loop {
            let number = next_game.fetch_add(1, Relaxed);
            if args.games.is_some_and(|games| number >= games)
                || args.duration.is_some_and(|most| started.elapsed() >= most)
            {
                return Ok(());
            }
            let record = play(
                &mut engine,
                args.nodes.into(),
                &mut playout::game_rng(seed, number),
            )?;
            writer.lock().append(&record)?;
            let scored = record
                .moves
                .iter()
                .filter(|(_, score)| score.is_some())
                .count() as u64;
            let total = positions.fetch_add(scored, Relaxed) + scored;
            bar.set_message(format!("{total} positions"));
            bar.inc(1);
        }
    })?;
    bar.finish_and_clear();
    say!(
        "{} games and {} positions in {}",
        bar.position(),
        positions.into_inner(),
        writer.lock().path.display()
    );
    Ok(())
}

fn play(engine: &mut Engine, nodes: u64, rng: &mut fastrand::Rng) -> anyhow::Result<Record> {
    engine.clear();
    // Some games start from uneven counts, which gives the later heads quiet positions too.
    let remaining_checks = if rng.u8(..8) == 0 {
        [rng.u8(1..=3), rng.u8(1..=3)]
    } else {
        [3, 3]
    };
    let start = opening::start_with_remaining_checks(remaining_checks[0], remaining_checks[1])
        .context("the check counts are out of range")?;
    // Random openings give breadth, and plausible ones the positions that real games reach.
    let game = if rng.bool() {
        opening::random(&start, 3..=9, MAX_OPENING_SCORE, engine, rng)
    } else {
        opening::plausible(&start, rng.usize(6..=12), engine, rng)
    };
    // Decided positions teach little, but the net must see some to finish games off.
    let adjudication = if rng.u8(..6) == 0 {
        Adjudication::ProvenWin
    } else {
        Adjudication::ClearLead
    };
    playout::play(
        std::slice::from_mut(engine),
        ByColor::default(),
        game,
        nodes,
        adjudication,
    )
}
