//! What one move cost, in the result that a person can expect.

use serde::{Deserialize, Serialize};
use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position, Role};

use super::reason::{self, Reason, SHORT_WIN};
use super::{Line, expectation};
use crate::engine::Score;
use crate::rules::pgn::numbered_san;
use crate::rules::uci;

/// A piece that is given up for a smaller loss of score is a sacrifice.
const SOUND_SACRIFICE: i32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    Inaccuracy,
    Mistake,
    Blunder,
}

impl Judgement {
    pub const ALL: [Self; 3] = [Self::Inaccuracy, Self::Mistake, Self::Blunder];

    /// The least expected result that such a move gives away. In an even position, a knight or a
    /// bishop is worth about a mistake, and a queen a blunder.
    pub fn least_loss(self) -> f32 {
        match self {
            Self::Inaccuracy => 0.04,
            Self::Mistake => 0.06,
            Self::Blunder => 0.10,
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

/// A marked move, as it is stored and as the page reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mistake {
    /// Moves played before it.
    pub ply: usize,
    pub judgement: Judgement,
    pub symbol: String,
    /// In UCI notation.
    pub better: String,
    /// "4.Nf3 was a mistake: 4...bxc4 takes the bishop; 4.Bb3 was better."
    pub words: String,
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
    /// The best answer to `played`, scored for the opponent.
    pub reply: Line,
}

impl MoveReview {
    pub fn mover(&self) -> Color {
        self.position.turn()
    }

    pub(super) fn position_after(&self) -> ThreeCheck {
        let mut position = self.position.clone();
        position.play_unchecked(self.played);
        position
    }

    /// The score of `side` once the move is made.
    pub fn score_after_for(&self, side: Color) -> Score {
        let sign = if side == self.mover() { -1 } else { 1 };
        Score(sign * self.reply.score.0)
    }

    /// The mover's expected result with the best move, from 0 to 1.
    pub fn expected_before(&self) -> f32 {
        expectation(self.best.score, &self.position)
    }

    /// The expected result of `side` once the move is made.
    pub fn expected_after_for(&self, side: Color) -> f32 {
        expectation(self.score_after_for(side), &self.position_after())
    }

    /// The engine's choice, unless that was played.
    pub fn better(&self) -> Option<Move> {
        let best = *self.best.moves.first()?;
        (best != self.played).then_some(best)
    }

    /// The expected result given away. The engine's own choice gives none away, even if the next
    /// search likes it less. Nor does a slower forced win, or any move when all lose soon.
    pub fn loss(&self) -> f32 {
        let still_wins = matches!(self.reply.score.mate(), Some(..=-1));
        let was_over = self.best.score.mate();
        let was_over = was_over.is_some_and(|moves| (-SHORT_WIN..0).contains(&moves));
        if self.better().is_none() || still_wins || was_over {
            return 0.0;
        }
        (self.expected_before() - self.expected_after_for(self.mover())).max(0.0)
    }

    /// A hung piece is judged by its size too, however the game stood, unless the engine finds the
    /// move nearly as good.
    pub fn judgement(&self) -> Option<Judgement> {
        let loss = self.loss();
        let by_loss = Judgement::ALL
            .into_iter()
            .rfind(|judgement| loss >= judgement.least_loss());
        let score_lost = self.best.score.0 - self.score_after_for(self.mover()).0;
        if loss == 0.0 || score_lost < SOUND_SACRIFICE {
            return by_loss;
        }
        let by_piece = match Reason::of(self).and_then(|reason| reason.hung_piece()) {
            Some(Role::Queen | Role::Rook) => Some(Judgement::Blunder),
            Some(_) => Some(Judgement::Mistake),
            None => None,
        };
        by_loss.max(by_piece)
    }

    pub(super) fn loses_a_piece(&self) -> bool {
        Reason::of(self).is_some_and(|reason| reason.is_lost_piece())
    }

    /// What the move allowed, such as "4...bxc4 takes the bishop".
    pub fn reason(&self) -> Option<String> {
        Reason::of(self).map(|reason| reason.to_string())
    }

    /// "4.Nf3 CLAIM: 4...bxc4 takes the bishop; 4.Bb3 was better." None for the engine's choice.
    pub(super) fn sentence(&self, claim: &str) -> Option<String> {
        let played = numbered_san(&self.position, self.played);
        let better = numbered_san(&self.position, self.better()?);
        let reason = self.reason();
        let reason = reason.as_deref().unwrap_or("it ends the game in a draw");
        let promise = reason::promise(self);
        Some(format!("{played} {claim}: {reason}; {better} {promise}."))
    }

    /// None if the move gets no mark.
    pub fn mistake(&self) -> Option<Mistake> {
        let judgement = self.judgement()?;
        let claim = match judgement {
            Judgement::Inaccuracy => "was an inaccuracy",
            Judgement::Mistake => "was a mistake",
            Judgement::Blunder => "was a blunder",
        };
        Some(Mistake {
            ply: self.ply,
            judgement,
            symbol: judgement.symbol().to_owned(),
            better: uci(self.better()?),
            words: self.sentence(claim)?,
        })
    }
}
