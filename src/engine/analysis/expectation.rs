//! What a position is worth in a game between people. The engine's own scale assumes its own play
//! from both sides. `docs/internals/reviews.md` says how the constants were fitted.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Board, Position};

use super::material;
use crate::engine::Score;

/// The log odds of the largest advantage that is no forced win. People often let one go.
const ADVANTAGE: f32 = 1.3;
/// The lead that is worth three quarters of that, in the units of a score.
const LEAD_SCALE: f32 = 2000.0;
/// What a pawn's worth of material or checks adds to the lead, beyond its share of the score.
const PAWN: i32 = 100;
/// A win in one adds this to the log odds. A longer one adds less, by a power of its moves.
const FORCED_WIN: f32 = 3.8;
const FORCED_WIN_POWER: f32 = -1.5;
/// The engine counts the first move as nearly winning, and between people it is worth nothing. So
/// a score counts in full only once this many pieces have left their first squares.
const PIECES_MOVED: usize = 4;

/// The result that White can expect in `position`, from 0 to 100, given White's score. Graphs, bars
/// and marks all come from this whole number, so they cannot disagree even by rounding.
pub fn percent(for_white: Score, position: &ThreeCheck) -> i32 {
    let sign = for_white.0.signum() as f32;
    let log_odds = match for_white.plies_to_end() {
        Some(0) => sign * f32::INFINITY,
        Some(plies) => {
            let moves = (plies + 1) as f32 / 2.0;
            sign * (ADVANTAGE + FORCED_WIN * moves.powf(FORCED_WIN_POWER))
        }
        None => {
            let on_the_board = PAWN * material::lead_after_captures(position);
            let lead = for_white.0 as f32 * weight(position.board()) + on_the_board as f32;
            ADVANTAGE * (lead / LEAD_SCALE).tanh()
        }
    };
    (100.0 / (1.0 + (-log_odds).exp())).round() as i32
}

fn weight(board: &Board) -> f32 {
    let at_start = Board::new().into_iter();
    let moved = at_start.filter(|&(square, piece)| board.piece_at(square) != Some(piece));
    moved.count().min(PIECES_MOVED) as f32 / PIECES_MOVED as f32
}
