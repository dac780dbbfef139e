//! `thrice lab selfplay`: games against itself, labelled with the search's scores.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Context;
use parking_lot::Mutex;

use super::opening;
use super::shard::{Header, Record, Writer};
use crate::engine::net::Net;
use crate::engine::score::is_decisive;
use crate::engine::{Control, Engine, Limits};

/// Openings further than this from level teach little.
const MAX_OPENING_SCORE: i32 = 700;
/// A game still level after this many plies is called a draw.
const LONG_GAME: usize = 140;
const MAX_PLIES: usize = 300;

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
    let net = args
        .net
        .as_deref()
        .map_or_else(|| Ok(Net::embedded()), Net::load)?;
    let seed = args.seed.unwrap_or_else(|| fastrand::u64(..));
    let header = Header {
        seed,
        nodes: args.nodes,
        net_checksum: crc32fast::hash(&net.encode()),
    };
    let writer = Mutex::new(Writer::create(&args.out, header)?);
    let bar = super::progress_bar(args.games, "games");
    let (started, next_game, positions) = (Instant::now(), AtomicU64::new(0), AtomicU64::new(0));
    super::in_parallel(args.threads.into(), || {
        let mut engine = Engine::with_net(2, net.clone())?;
        loop {
            let number = next_game.fetch_add(1, Relaxed);
            if args.games.is_some_and(|games| number >= games)
                || args.duration.is_some_and(|most| started.elapsed() >= most)
            {
                return Ok(());
            }
            // Each game has its own stream, so neither threads nor nearby seeds make games repeat.
            let mut rng = fastrand::Rng::with_seed(
                fastrand::Rng::with_seed(seed).u64(..) ^ fastrand::Rng::with_seed(!number).u64(..),
            );
            let record = play(&mut engine, args.nodes.into(), &mut rng)?;
            writer.lock().append(&record)?;
            let scored = record
                .moves
                .iter()
                .filter(|(_, score)| score.is_some())
                .count() as u64;
            bar.set_message(format!(
                "{} positions",
                positions.fetch_add(scored, Relaxed) + scored
            ));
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
    let needed = if rng.u8(..8) == 0 {
        [rng.u8(1..=3), rng.u8(1..=3)]
    } else {
        [3, 3]
    };
    let start = opening::start_needing(needed[0], needed[1])
        .context("the check counts are out of range")?;
    // Random openings give breadth, and plausible ones the positions that real games reach.
    let mut game = if rng.bool() {
        opening::random(&start, 3..=9, MAX_OPENING_SCORE, engine, rng)
    } else {
        opening::plausible(&start, rng.usize(6..=12), engine, rng)
    };
    let mut moves: Vec<_> = game.moves().iter().map(|&mv| (mv.into(), None)).collect();
    let limits = Limits {
        soft_nodes: Some(nodes),
        nodes: Some(nodes * 10),
        ..Limits::default()
    };
    let winner = loop {
        if let Some(outcome) = game.outcome() {
            break outcome.winner;
        }
        let analysis = engine.search(&game, &limits, &Control::untimed(), &mut |_| ());
        let line = analysis
            .lines
            .first()
            .context("the search found no move in a running game")?;
        let (mv, score) = (line.moves[0], line.score.0);
        moves.push((mv, Some(score as i16)));
        if is_decisive(score) {
            break Some(if score > 0 { game.turn() } else { !game.turn() });
        } else if game.ply() >= MAX_PLIES || game.ply() >= LONG_GAME && score.abs() < 30 {
            break None;
        }
        game.play(mv.to_uci().to_move(game.position())?);
    };
    Ok(Record {
        needed,
        winner,
        moves,
    })
}
