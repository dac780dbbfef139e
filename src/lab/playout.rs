//! One game between engines in this process, kept with the search's scores.

use anyhow::Context;
use shakmaty::{ByColor, Color};

use super::shard::Record;
use crate::engine::board::Board;
use crate::engine::score::is_decisive;
use crate::engine::{Control, Engine, Limits};
use crate::rules::Game;

/// A lead that wins about 96 games in 100, even when a search of only 250 nodes sees it.
const CLEAR_LEAD: i32 = 1000;
/// A game still level after this many plies is called a draw.
const LONG_GAME: usize = 140;
const MAX_PLIES: usize = 300;

/// When a game is won.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Adjudication {
    ProvenWin,
    ClearLead,
}

/// Plays on from an opening that began with the usual pieces. `engine_index` says which of
/// `engines` has each colour.
pub fn play(
    engines: &mut [Engine],
    engine_index: ByColor<usize>,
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
        let analysis = engines[engine_index[game.turn()]].search(
            &game,
            &limits,
            &Control::untimed(),
            &mut |_| (),
        );
        let line = analysis
            .lines
            .first()
            .context("the search found no move in a running game")?;
        let mv = line.moves[0];
        let score = line.score.0;
        moves.push((mv, Some(score as i16)));
        let ahead = (score.abs() >= CLEAR_LEAD).then_some(if score > 0 {
            game.turn()
        } else {
            !game.turn()
        });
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
