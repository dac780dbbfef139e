//! `thrice lab selfplay`: games against itself, labelled with the search's scores.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Context;
use parking_lot::Mutex;
use shakmaty::Color;
use shakmaty::variant::ThreeCheck;

use super::shard::{Record, Writer};
use super::{opening, search};
use crate::engine::board::Board;
use crate::engine::movegen::legal_moves;
use crate::engine::moves::Move;
use crate::engine::score::is_decisive;
use crate::engine::{Engine, Limits};
use crate::rules::Game;

/// Openings further than this from level teach little.
const MAX_OPENING_SCORE: i32 = 700;
/// Finding an opening costs a quarter of a shallow game, so the others branch off the first.
const GAMES_PER_OPENING: u64 = 5;
/// A game branches only where its score is within this of level.
const MAX_BRANCH_SCORE: i16 = 400;
/// A lead that wins about 96 games in 100, even when a search of only 250 nodes sees it.
const CLEAR_LEAD: i32 = 1000;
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
    /// Nodes a move after which no new depth is begun
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    nodes: u32,
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// The same seed, nodes and net give the same games [default: random]
    #[arg(long, default_value_t = fastrand::u64(..), hide_default_value = true)]
    seed: u64,
    /// The net to play with [default: the embedded one]
    #[arg(long)]
    net: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let net = super::chosen_net(args.net.as_deref())?;
    let writer = Mutex::new(Writer::create(&args.out, args.seed, args.nodes, &net)?);
    let bar = super::progress_bar(args.games, "games");
    let next_game = AtomicU64::new(0);
    let positions = AtomicU64::new(0);
    super::in_parallel(args.threads, || {
        let mut engine = Engine::with_net(1, net.clone())?;
        loop {
            let number = next_game.fetch_add(GAMES_PER_OPENING, Relaxed);
            let games_left = args.games.unwrap_or(u64::MAX).saturating_sub(number);
            if games_left == 0 {
                return Ok(());
            }
            let count = games_left.min(GAMES_PER_OPENING) as usize;
            let mut rng = game_rng(args.seed, number);
            for record in play_related_games(&mut engine, args.nodes.into(), count, &mut rng)? {
                writer.lock().append(&record)?;
                let scores = record.moves.iter().filter_map(|(_, score)| *score);
                let scored = scores.count() as u64;
                let total = positions.fetch_add(scored, Relaxed) + scored;
                bar.set_message(format!("{total} positions"));
                bar.inc(1);
            }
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

/// The random numbers of one game, so that neither threads nor nearby seeds make games repeat.
fn game_rng(seed: u64, number: u64) -> fastrand::Rng {
    let scrambled = |seed| fastrand::Rng::with_seed(seed).u64(..);
    fastrand::Rng::with_seed(scrambled(seed) ^ scrambled(!number))
}

/// A game, then others that each leave it at another ply. If it has too few even positions for
/// that, another game is begun.
fn play_related_games(
    engine: &mut Engine,
    nodes: u64,
    count: usize,
    rng: &mut fastrand::Rng,
) -> anyhow::Result<Vec<Record>> {
    engine.clear();
    let mut records = Vec::new();
    while records.len() < count {
        let mut game = random_opening(engine, rng);
        let first = play_out(engine, &mut game, nodes, rng)?;
        let is_level = |ply: &usize| {
            let (_, score) = first.moves[*ply];
            score.is_some_and(|score| score.abs() <= MAX_BRANCH_SCORE)
        };
        let mut plies = Vec::from_iter((0..first.moves.len()).filter(is_level));
        rng.shuffle(&mut plies);
        plies.truncate(count - records.len() - 1);
        for ply in plies {
            let (played, _) = first.moves[ply];
            if let Some(mut branch) = branch_off(engine, game.up_to(ply), played, nodes)? {
                records.push(play_out(engine, &mut branch, nodes, rng)?);
            }
        }
        records.push(first);
    }
    Ok(records)
}

/// The game after the best move other than `played`. None if that was forced.
fn branch_off(
    engine: &mut Engine,
    mut game: Game,
    played: Move,
    nodes: u64,
) -> anyhow::Result<Option<Game>> {
    let mut limits = limits(nodes);
    let legal = legal_moves(&Board::from(game.position()));
    limits.only = legal.into_iter().filter(|&mv| mv != played).collect();
    if limits.only.is_empty() {
        return Ok(None);
    }
    let lines = search(engine, &game, &limits).lines;
    let best = lines.first().context("a search found no move")?;
    game.play(best.moves[0].to_uci().to_move(game.position())?);
    Ok(Some(game))
}

fn random_opening(engine: &mut Engine, rng: &mut fastrand::Rng) -> Game {
    // One in eight has random check counts, so that quiet positions are met with every count.
    let start = match rng.u8(..8) {
        0 => opening::start_with_remaining_checks([rng.u8(1..=3), rng.u8(1..=3)]),
        _ => ThreeCheck::default(),
    };
    // Random openings give breadth, and plausible ones the positions that real games reach.
    if rng.bool() {
        opening::random(&start, 3..=9, MAX_OPENING_SCORE, engine, rng)
    } else {
        opening::plausible(&start, rng.usize(6..=12), engine, rng)
    }
}

/// Plays on from an opening that began with the usual pieces.
fn play_out(
    engine: &mut Engine,
    game: &mut Game,
    nodes: u64,
    rng: &mut fastrand::Rng,
) -> anyhow::Result<Record> {
    // Decided positions teach little, but the net must see some to finish games off.
    let stops_at_clear_lead = rng.u8(..6) != 0;
    let start = Board::from(game.start());
    let mut moves: Vec<_> = game.moves().iter().map(|&mv| (mv.into(), None)).collect();
    let mut leader: Option<Color> = None;
    let winner = loop {
        if let Some(outcome) = game.outcome() {
            break outcome.winner;
        }
        let lines = search(engine, game, &limits(nodes)).lines;
        let line = lines.first().context("a search found no move")?;
        let (mv, score) = (line.moves[0], line.score.0);
        moves.push((mv, Some(score as i16)));
        let ahead = (score.abs() >= CLEAR_LEAD).then_some(game.turn() ^ (score < 0));
        if is_decisive(score) || stops_at_clear_lead && ahead.is_some() && ahead == leader {
            break ahead;
        } else if game.ply() >= MAX_PLIES || game.ply() >= LONG_GAME && score.abs() < 30 {
            break None;
        }
        leader = ahead;
        game.play(mv.to_uci().to_move(game.position())?);
    };
    Ok(Record {
        remaining_checks: [Color::White, Color::Black].map(|color| start.remaining_checks(color)),
        winner,
        moves,
    })
}

/// For one move: no new depth is begun after `nodes`, and a runaway depth is cut short.
fn limits(nodes: u64) -> Limits {
    Limits {
        soft_nodes: Some(nodes),
        nodes: Some(nodes * 10),
        ..Limits::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_branch_follows_the_first_game_and_then_leaves_it() {
        let mut engine = Engine::new(1).unwrap();
        let mut branches = 0;
        for seed in 0..20 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let games = play_related_games(&mut engine, 50, 2, &mut rng).unwrap();
            let [branch, first] = &games[..] else {
                panic!("{} games", games.len());
            };
            if branch.moves[..3] != first.moves[..3] {
                continue;
            }
            branches += 1;
            // Only the moves after the new one are scored, so no position is learned twice.
            let ply = branch.moves.iter().position(|(_, score)| score.is_some());
            let ply = ply.unwrap() - 1;
            let same = |ply: usize| branch.moves[ply].0 == first.moves[ply].0;
            assert!((0..ply).all(same) && !same(ply));
            assert!(first.moves[ply].1.unwrap().abs() <= MAX_BRANCH_SCORE);
        }
        assert!(branches >= 10);
    }
}
