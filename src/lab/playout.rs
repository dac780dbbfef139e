//! One game between engines in this process, kept with the search's scores.

use std::path::PathBuf;

use anyhow::Context;
use shakmaty::Color;

use super::shard::Record;
use crate::engine::board::Board;
use crate::engine::score::is_decisive;
use crate::engine::{Analysis, Control, Engine, Limits};
use crate::rules::Game;

/// A lead that wins about 96 games in 100, even when a search of only 250 nodes sees it.
const CLEAR_LEAD: i32 = 1000;
/// A game still level after this many plies is called a draw.
const LONG_GAME: usize = 140;
const MAX_PLIES: usize = 300;

/// The flags of the commands that play such games.
#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: u16,
    /// The same seed, nodes and net give the same games [default: random]
    #[arg(long, default_value_t = fastrand::u64(..), hide_default_value = true)]
    pub seed: u64,
    /// The net to play with [default: the embedded one]
    #[arg(long)]
    pub net: Option<PathBuf>,
}

/// When a game is won.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Adjudication {
    ProvenWin,
    ClearLead,
}

/// Plays on from an opening that began with the usual pieces. The first of `engines` has White,
/// and the last has Black.
pub fn play(
    engines: &mut [Engine],
    mut game: Game,
    nodes: u64,
    adjudication: Adjudication,
) -> anyhow::Result<Record> {
    let start = Board::from(game.start());
    let mut moves: Vec<_> = game.moves().iter().map(|&mv| (mv.into(), None)).collect();
    let limits = limits(nodes);
    let mut leader: Option<Color> = None;
    let winner = loop {
        if let Some(outcome) = game.outcome() {
            break outcome.winner;
        }
        let engine = &mut engines[game.turn().fold_wb(0, engines.len() - 1)];
        let lines = search(engine, &game, &limits).lines;
        let line = lines.first().context("a search found no move")?;
        let (mv, score) = (line.moves[0], line.score.0);
        moves.push((mv, Some(score as i16)));
        let ahead = (score.abs() >= CLEAR_LEAD).then_some(game.turn() ^ (score < 0));
        if is_decisive(score)
            || adjudication == Adjudication::ClearLead && ahead.is_some() && ahead == leader
        {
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

/// A search with no clock.
pub fn search(engine: &mut Engine, game: &Game, limits: &Limits) -> Analysis {
    engine.search(game, limits, &Control::untimed(), &mut |_| ())
}

/// For one move: no new depth is begun after `nodes`, and a runaway depth is cut short.
pub fn limits(nodes: u64) -> Limits {
    Limits {
        soft_nodes: Some(nodes),
        nodes: Some(nodes * 10),
        ..Limits::default()
    }
}

/// The random numbers of one game, so that neither threads nor nearby seeds make games repeat.
pub fn game_rng(seed: u64, number: u64) -> fastrand::Rng {
    fastrand::Rng::with_seed(
        fastrand::Rng::with_seed(seed).u64(..) ^ fastrand::Rng::with_seed(!number).u64(..),
    )
}
