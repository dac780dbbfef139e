//! What a score is worth in a game between people. The engine's own scale assumes its own play
//! from both sides. `docs/internals/reviews.md` says how the constants were fitted.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Board, Position};

use crate::engine::Score;

/// The log odds of the largest advantage that is no forced win. People often let one go.
const ADVANTAGE: f32 = 0.6;
/// The score that is worth three quarters of that.
const SCORE_SCALE: f32 = 1000.0;
/// A forced win adds this to the log odds, divided by the moves that it takes.
const FORCED_WIN: f32 = 3.2;
/// The engine counts the first move as nearly winning, and between people it is worth nothing. So
/// a score counts in full only once this many pieces have left their first squares.
const PIECES_MOVED: usize = 4;

/// The expected result, from 0 to 1, of the side that has `score` in `position`.
pub fn expectation(score: Score, position: &ThreeCheck) -> f32 {
    let sign = score.0.signum() as f32;
    let log_odds = match score.mate() {
        Some(0) => sign * f32::INFINITY,
        Some(moves) => sign * (ADVANTAGE + FORCED_WIN / moves.abs() as f32),
        None => ADVANTAGE * (score.0 as f32 / SCORE_SCALE).tanh() * weight(position.board()),
    };
    1.0 / (1.0 + (-log_odds).exp())
}

fn weight(board: &Board) -> f32 {
    let at_start = Board::new().into_iter();
    let moved = at_start.filter(|&(square, piece)| board.piece_at(square) != Some(piece));
    moved.count().min(PIECES_MOVED) as f32 / PIECES_MOVED as f32
}
