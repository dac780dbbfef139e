//! Scores: hundredths of a pawn for the side to move, with forced wins at the ends of the range.

use serde::{Deserialize, Serialize};

pub const MAX_PLY: usize = 128;
/// A win on the board. A win in `n` plies is `WIN - n`.
pub const WIN: i32 = 32_000;
pub const INFINITE: i32 = WIN + 1;
/// No evaluation is further from zero.
pub const MAX_EVAL: i32 = 20_000;

#[inline]
pub const fn win_in(ply: usize) -> i32 {
    WIN - ply as i32
}

#[inline]
pub const fn loss_in(ply: usize) -> i32 {
    -win_in(ply)
}

#[inline]
pub const fn is_win(score: i32) -> bool {
    score > MAX_EVAL + 5_000
}

#[inline]
pub const fn is_loss(score: i32) -> bool {
    is_win(-score)
}

#[inline]
pub const fn is_decisive(score: i32) -> bool {
    is_win(score.abs())
}

/// A search's verdict on a position, for one side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Score(pub i32);

impl Score {
    /// Plies until a forced win or loss.
    pub fn plies_to_end(self) -> Option<i32> {
        is_decisive(self.0).then(|| WIN - self.0.abs())
    }

    /// Moves until a forced win, negative for a forced loss.
    pub fn mate(self) -> Option<i32> {
        Some((self.plies_to_end()? + 1) / 2 * self.0.signum())
    }

    /// The expected result, from 0 to 1, on the scale that the net is trained to.
    pub fn expectation(self) -> f32 {
        1.0 / (1.0 + (-self.0 as f32 / super::net::SCORE_SCALE as f32).exp())
    }

    /// The chances of a win, a draw and a loss in thousandths. A win plus half a draw is
    /// [`Self::expectation`]. `docs/internals/engine.md` says where the draws' share comes from.
    pub fn win_draw_loss(self) -> [u16; 3] {
        const DRAWS_WHEN_LEVEL: f32 = 0.02;
        let expectation = self.expectation();
        let evenness = 4.0 * expectation * (1.0 - expectation);
        let draw = (1000.0 * DRAWS_WHEN_LEVEL * evenness.powi(2)).round();
        let win = (1000.0 * expectation - draw / 2.0).round();
        [win, draw, 1000.0 - win - draw].map(|share| share as u16)
    }

    /// The mover's score once the move is made: a forced result is one ply nearer.
    pub fn after_move(self) -> Self {
        Self(if is_decisive(self.0) {
            self.0 + self.0.signum()
        } else {
            self.0
        })
    }

    /// Turns a score for `color` into one for White.
    pub fn for_white(self, color: shakmaty::Color) -> Self {
        Self(color.fold_wb(self.0, -self.0))
    }
}

/// As PGN has it: `0.31` or `#-2`.
impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.mate() {
            Some(moves) => write!(f, "#{moves}"),
            None => write!(f, "{:.2}", f64::from(self.0) / 100.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn win_draw_and_loss_add_up_to_the_expected_result() {
        assert_eq!(Score(0).win_draw_loss(), [490, 20, 490]);
        assert_eq!(Score(400).win_draw_loss(), [725, 12, 263]);
        assert_eq!(Score(win_in(9)).win_draw_loss(), [1000, 0, 0]);
        assert_eq!(Score(loss_in(8)).win_draw_loss(), [0, 0, 1000]);
        for score in (-WIN..=WIN).map(Score) {
            let [win, draw, loss] = score.win_draw_loss();
            assert_eq!(win + draw + loss, 1000, "{score}");
            let points = f32::from(win) + f32::from(draw) / 2.0;
            assert!(
                (points - 1000.0 * score.expectation()).abs() < 0.51,
                "{score}"
            );
        }
    }

    #[test]
    fn scores_print_as_pawns_or_moves() {
        let texts = [31, -250, win_in(1), win_in(3), loss_in(2), loss_in(4)]
            .map(|score| Score(score).to_string());
        assert_eq!(texts, ["0.31", "-2.50", "#1", "#2", "#-1", "#-2"]);
    }
}
