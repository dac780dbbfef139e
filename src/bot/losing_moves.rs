//! The moves that lost recent games, so that no line beats thrice twice.

use std::collections::VecDeque;

use shakmaty::Position;
use shakmaty::variant::ThreeCheck;

use crate::engine::Score;
use crate::engine::board::Board;
use crate::engine::book::MarkedDown;
use crate::engine::moves::Move;
use crate::lichess::Ending;
use crate::store::{GameRecord, MoveStats, Outcome};

/// The latest losses that are kept in mind.
pub const MAX_LOSSES: u32 = 500;
/// A position that is lost whatever is played must not run out of sensible moves.
const MAX_AVOIDED: usize = 3;

#[derive(Clone, Copy, PartialEq)]
struct PlayedMove {
    /// The position's hash.
    key: u64,
    mv: Move,
}

struct Loss {
    last_book_move: Option<PlayedMove>,
    worst_move: Option<PlayedMove>,
}

#[derive(Default)]
pub struct LosingMoves(VecDeque<Loss>);

impl LosingMoves {
    /// Takes note of a game, if it was lost over the board and at full strength.
    pub fn learn(&mut self, record: &GameRecord) {
        let info = &record.info;
        if info.outcome != Outcome::Loss
            || info.level.is_some()
            || !info.ending.as_ref().is_some_and(Ending::is_over_the_board)
        {
            return;
        }
        let Ok(game) = record.game() else { return };
        let mut played_moves = Vec::new();
        let mut board = Board::from(game.start());
        for &mv in game.moves() {
            let mv: Move = mv.into();
            played_moves.push(PlayedMove {
                key: board.key(),
                mv,
            });
            board = board.after(mv);
        }
        let played_at = |ply: usize| played_moves.get(ply).copied();
        self.0.push_front(Loss {
            last_book_move: last_book_ply(record).and_then(played_at),
            worst_move: worst_ply(record).and_then(played_at),
        });
        self.0.truncate(MAX_LOSSES as usize);
    }

    /// The book may since have grown to hold a game's worst move.
    pub fn marked_down(&self) -> MarkedDown {
        let moves = self
            .0
            .iter()
            .flat_map(|loss| [loss.last_book_move, loss.worst_move]);
        let pairs = moves.flatten().map(|played| (played.key, played.mv));
        pairs.collect()
    }

    /// The moves to search in a position where some have lost a game. Empty means all.
    pub fn moves_to_search(&self, position: &ThreeCheck) -> Vec<Move> {
        let key = Board::from(position).key();
        let worst_moves = self
            .0
            .iter()
            .filter_map(|loss| loss.worst_move)
            .filter(|worst_move| worst_move.key == key);
        let avoided: Vec<Move> = worst_moves
            .map(|played| played.mv)
            .take(MAX_AVOIDED)
            .collect();
        if avoided.is_empty() {
            return Vec::new();
        }
        position
            .legal_moves()
            .into_iter()
            .map(Into::into)
            .filter(|mv| !avoided.contains(mv))
            .collect()
    }
}

/// A book move has a score, but took no nodes.
fn last_book_ply(record: &GameRecord) -> Option<usize> {
    let is_book_move = |stats: &&MoveStats| stats.nodes == 0 && stats.score.is_some();
    Some(record.stats.iter().rfind(is_book_move)?.ply)
}

/// The searched move after which our expected result fell furthest.
fn worst_ply(record: &GameRecord) -> Option<usize> {
    let mut worst = None;
    let mut worst_fall = 0.0;
    let mut expected_after = 0.0;
    for stats in record.stats.iter().rev().filter(|stats| stats.nodes > 0) {
        let Some(score) = stats.score else { continue };
        let expected = Score(score).expectation();
        if expected - expected_after >= worst_fall {
            worst_fall = expected - expected_after;
            worst = Some(stats.ply);
        }
        expected_after = expected;
    }
    worst
}
