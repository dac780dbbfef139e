//! The moves that lost recent games, so that no line beats thrice twice.

use std::collections::VecDeque;

use shakmaty::Position;
use shakmaty::variant::ThreeCheck;

use crate::engine::Score;
use crate::engine::board::Board;
use crate::engine::book::Book;
use crate::engine::moves::Move;
use crate::lichess::Ending;
use crate::store::{GameRecord, Outcome};

/// The latest losses that are kept in mind.
pub const MAX_LOSSES: u32 = 500;
/// A position that is lost whatever is played must not run out of sensible moves.
const MAX_AVOIDED: usize = 3;

/// A position's hash, and our move in it.
type PlayedMove = (u64, Move);

struct Loss {
    last_book_move: Option<PlayedMove>,
    /// The searched move after which our score fell furthest.
    worst_move: Option<PlayedMove>,
}

#[derive(Default)]
pub struct LosingMoves(VecDeque<Loss>);

impl LosingMoves {
    /// Takes note of a game, if it was lost over the board.
    pub fn learn(&mut self, record: &GameRecord) {
        let info = &record.info;
        if info.outcome != Outcome::Loss
            || !info.ending.as_ref().is_some_and(Ending::is_over_the_board)
        {
            return;
        }
        let Ok(game) = record.game() else { return };
        let mut loss = Loss {
            last_book_move: None,
            worst_move: None,
        };
        let (mut board, mut played_moves) = (Board::from(game.start()), Vec::new());
        for &mv in game.moves() {
            let played = (board.key(), mv.into());
            if board.turn() == info.color() && Book::embedded().offers(&board, played.1) {
                loss.last_book_move = Some(played);
            }
            played_moves.push(played);
            board = board.after(played.1);
        }
        let (mut expected_after, mut worst_fall) = (0.0, 0.0);
        for stats in record.stats.iter().rev().filter(|stats| stats.nodes > 0) {
            let Some(expected) = stats.score.map(|score| Score(score).expectation()) else {
                continue;
            };
            if expected - expected_after >= worst_fall {
                (worst_fall, loss.worst_move) = (
                    expected - expected_after,
                    played_moves.get(stats.ply).copied(),
                );
            }
            expected_after = expected;
        }
        self.0.push_front(loss);
        self.0.truncate(MAX_LOSSES as usize);
    }

    /// Whether a lost game left the book with this move.
    pub fn lost_with_book_move(&self, key: u64, mv: Move) -> bool {
        self.0
            .iter()
            .any(|loss| loss.last_book_move == Some((key, mv)))
    }

    /// The moves to search in a position where some have lost a game. Empty means all.
    pub fn moves_to_search(&self, position: &ThreeCheck) -> Vec<Move> {
        let key = Board::from(position).key();
        let worst_moves = self
            .0
            .iter()
            .filter_map(|loss| loss.worst_move)
            .filter(|worst_move| worst_move.0 == key);
        let avoided: Vec<Move> = worst_moves.map(|(_, mv)| mv).take(MAX_AVOIDED).collect();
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
