//! `thrice lab selfplay`: games against itself, labelled with the search's scores.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Context;
use parking_lot::Mutex;

use super::opening;
use super::playout::{self, Adjudication};
use super::shard::{Record, Writer};
use crate::engine::Engine;
use crate::engine::board::Board;
use crate::engine::movegen::legal_moves;
use crate::rules::Game;

/// Openings further than this from level teach little.
const MAX_OPENING_SCORE: i32 = 700;
/// Finding an opening costs a quarter of a shallow game, so the others branch off the first.
const GAMES_PER_OPENING: u64 = 5;
/// A game branches only where its score is within this of level.
const MAX_BRANCH_SCORE: i16 = 400;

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
    #[command(flatten)]
    options: playout::Options,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let playout::Options { threads, seed, .. } = args.options;
    let net = super::chosen_net(args.options.net.as_deref())?;
    let writer = Mutex::new(Writer::create(&args.out, seed, args.nodes, &net)?);
    let bar = super::progress_bar(args.games, "games");
    let next_game = AtomicU64::new(0);
    let positions = AtomicU64::new(0);
    super::in_parallel(threads, || {
        let mut engine = Engine::with_net(1, net.clone())?;
        loop {
            let number = next_game.fetch_add(GAMES_PER_OPENING, Relaxed);
            let games_left = args.games.unwrap_or(u64::MAX).saturating_sub(number);
            if games_left == 0 {
                return Ok(());
            }
            let count = games_left.min(GAMES_PER_OPENING) as usize;
            let mut rng = playout::game_rng(seed, number);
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
        let opening = random_opening(engine, rng);
        let first = play_out(engine, opening.clone(), nodes, rng)?;
        let is_level = |ply: &usize| {
            let (_, score) = first.moves[*ply];
            score.is_some_and(|score| score.abs() <= MAX_BRANCH_SCORE)
        };
        let mut plies = Vec::from_iter((0..first.moves.len()).filter(is_level));
        rng.shuffle(&mut plies);
        plies.truncate(count - records.len() - 1);
        for ply in plies {
            if let Some(branch) = branch_at(engine, &opening, &first, ply, nodes)? {
                records.push(play_out(engine, branch, nodes, rng)?);
            }
        }
        records.push(first);
    }
    Ok(records)
}

/// The game up to `ply`, then the best move other than the one played. None if that was forced.
fn branch_at(
    engine: &mut Engine,
    opening: &Game,
    record: &Record,
    ply: usize,
    nodes: u64,
) -> anyhow::Result<Option<Game>> {
    let mut game = opening.clone();
    for (mv, _) in &record.moves[opening.ply()..ply] {
        game.play(mv.to_uci().to_move(game.position())?);
    }
    let (played, _) = record.moves[ply];
    let mut limits = playout::limits(nodes);
    let legal = legal_moves(&Board::from(game.position()));
    limits.only = legal.into_iter().filter(|&mv| mv != played).collect();
    if limits.only.is_empty() {
        return Ok(None);
    }
    let lines = playout::search(engine, &game, &limits).lines;
    let best = lines.first().context("a search found no move")?;
    game.play(best.moves[0].to_uci().to_move(game.position())?);
    Ok(Some(game))
}

fn random_opening(engine: &mut Engine, rng: &mut fastrand::Rng) -> Game {
    let start = opening::varied_start(rng);
    // Random openings give breadth, and plausible ones the positions that real games reach.
    if rng.bool() {
        opening::random(&start, 3..=9, MAX_OPENING_SCORE, engine, rng)
    } else {
        opening::plausible(&start, rng.usize(6..=12), engine, rng)
    }
}

fn play_out(
    engine: &mut Engine,
    game: Game,
    nodes: u64,
    rng: &mut fastrand::Rng,
) -> anyhow::Result<Record> {
    // Decided positions teach little, but the net must see some to finish games off.
    let adjudication = if rng.u8(..6) == 0 {
        Adjudication::ProvenWin
    } else {
        Adjudication::ClearLead
    };
    playout::play(std::slice::from_mut(engine), game, nodes, adjudication)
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
