//! What one move cost, in expected score.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position};

use super::Line;
use crate::engine::Score;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Judgement {
    Inaccuracy,
    Mistake,
    Blunder,
}

impl Judgement {
    pub const ALL: [Self; 3] = [Self::Inaccuracy, Self::Mistake, Self::Blunder];

    /// The least expected score that such a move gives away. The steps are wide because the engine
    /// expects its own play from both sides: even 1.e3 costs about 0.16.
    pub fn least_loss(self) -> f32 {
        match self {
            Self::Inaccuracy => 0.08,
            Self::Mistake => 0.16,
            Self::Blunder => 0.24,
        }
    }

    /// The numeric annotation glyph of PGN.
    pub fn nag(self) -> u8 {
        match self {
            Self::Inaccuracy => 6,
            Self::Mistake => 2,
            Self::Blunder => 4,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Inaccuracy => "?!",
            Self::Mistake => "?",
            Self::Blunder => "??",
        }
    }
}

/// A move of the game beside the engine's choice.
#[derive(Clone, Debug)]
pub struct MoveReview {
    /// Moves played before it.
    pub ply: usize,
    /// The position in which it was played.
    pub position: ThreeCheck,
    pub played: Move,
    /// The engine's choice, scored for the mover.
    pub best: Line,
    /// The mover's score once `played` is made.
    pub score_after: Score,
}

impl MoveReview {
    pub fn mover(&self) -> Color {
        self.position.turn()
    }

    /// The mover's expected score with the best move, from 0 to 1.
    pub fn expected_before(&self) -> f32 {
        self.best.score.expectation()
    }

    /// The mover's expected score with the move played.
    pub fn expected_after(&self) -> f32 {
        self.score_after.expectation()
    }

    /// The engine's choice, unless that was played.
    pub fn better(&self) -> Option<Move> {
        let best = *self.best.moves.first()?;
        (best != self.played).then_some(best)
    }

    /// The expected score given away. The engine's own choice gives none away, even if the next
    /// search likes it less.
    pub fn loss(&self) -> f32 {
        match self.better() {
            Some(_) => (self.expected_before() - self.expected_after()).max(0.0),
            None => 0.0,
        }
    }

    pub fn judgement(&self) -> Option<Judgement> {
        Judgement::ALL
            .into_iter()
            .rfind(|judgement| self.loss() >= judgement.least_loss())
    }
}
