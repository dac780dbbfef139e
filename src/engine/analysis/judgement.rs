//! What one move cost, in the result that a person can expect.

use serde::{Deserialize, Serialize};
use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position};

use super::reason::Reason;
use super::settled::Steps;
use super::{Line, percent};
use crate::engine::Score;
use crate::rules::{position_after, uci};

/// A move that costs less of the engine's score is sound, whatever material it gives up.
const LEAST_SCORE_LOST: i32 = 100;
/// When every move loses within this many, none is a mistake.
const HOPELESS: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    Inaccuracy,
    Mistake,
    Blunder,
}

impl Judgement {
    pub const ALL: [Self; 3] = [Self::Inaccuracy, Self::Mistake, Self::Blunder];

    /// The least percentage that such a move gives away. In an even position, a knight or a bishop
    /// is worth about a mistake, and a queen a blunder.
    pub fn least_fall(self) -> i32 {
        match self {
            Self::Inaccuracy => 5,
            Self::Mistake => 9,
            Self::Blunder => 15,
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
    /// The sentence of its reason.
    pub words: String,
    /// The two lines of its reason, in UCI notation. An older review has neither.
    #[serde(default)]
    pub played_line: String,
    #[serde(default)]
    pub better_line: String,
}

/// A judgement with its reason.
#[derive(Clone, Debug)]
pub struct Mark {
    pub judgement: Judgement,
    pub reason: Reason,
}

impl Mark {
    pub fn sentence(&self) -> String {
        self.reason.sentence(match self.judgement {
            Judgement::Inaccuracy => "was an inaccuracy",
            Judgement::Mistake => "was a mistake",
            Judgement::Blunder => "was a blunder",
        })
    }
}

/// A move of the game beside the engine's choice.
#[derive(Clone, Debug)]
pub struct MoveReview {
    /// Moves played before it.
    pub ply: usize,
    /// The position in which it was played.
    pub position: ThreeCheck,
    /// The opponent's move that led there.
    pub previous: Option<Move>,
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

    /// The score of `side` once the move is made.
    pub fn score_after_for(&self, side: Color) -> Score {
        let sign = if side == self.mover() { -1 } else { 1 };
        Score(sign * self.reply.score.0)
    }

    /// The mover's expected result with the best move.
    pub fn percent_before(&self) -> i32 {
        let white = percent(self.best.score.for_white(self.mover()), &self.position);
        self.mover().fold_wb(white, 100 - white)
    }

    /// The expected result of `side` once the move is made.
    pub fn percent_after_for(&self, side: Color) -> i32 {
        let position = position_after(&self.position, self.played);
        let white = percent(self.score_after_for(Color::White), &position);
        side.fold_wb(white, 100 - white)
    }

    /// How far the mover's expected result falls with the move.
    pub fn fall(&self) -> i32 {
        self.percent_before() - self.percent_after_for(self.mover())
    }

    /// The moves of a forced win that the opponent has after this move, and not after the best.
    pub(super) fn allowed_win(&self) -> Option<i32> {
        let moves = self.reply.score.mate().filter(|&moves| moves > 0)?;
        (self.score_lost() > 0).then_some(moves)
    }

    /// The moves of a forced win that the best move had, if this one wins later or not at all.
    pub(super) fn missed_win(&self) -> Option<i32> {
        let moves = self.best.score.mate().filter(|&moves| moves > 0)?;
        (self.score_lost() > 0).then_some(moves)
    }

    fn score_lost(&self) -> i32 {
        self.best.score.after_move().0 - self.score_after_for(self.mover()).0
    }

    /// The engine's own choice gets none, even if the next search likes it less.
    pub fn mark(&self) -> Option<Mark> {
        if *self.best.moves.first()? == self.played {
            return None;
        }
        let was_hopeless = self.best.score.mate();
        let was_hopeless = was_hopeless.is_some_and(|moves| (-HOPELESS..0).contains(&moves));
        let has_forced_win = self.allowed_win().or(self.missed_win()).is_some();
        let is_worse = !was_hopeless && (has_forced_win || self.score_lost() >= LEAST_SCORE_LOST);
        let fall = if is_worse { self.fall() } else { 0 };
        let mut judgements = Judgement::ALL.into_iter();
        let by_fall = judgements.rfind(|judgement| fall >= judgement.least_fall());
        if by_fall.is_none() && self.missed_win().is_none() {
            return None;
        }
        let reason = Reason::of(self);
        let least = reason
            .is_short_win_missed()
            .then_some(Judgement::Inaccuracy);
        let judgement = by_fall.or(least)?;
        // A small fall that cannot be explained teaches nothing.
        let is_worth_telling = reason.is_concrete() || judgement > Judgement::Inaccuracy;
        is_worth_telling.then_some(Mark { judgement, reason })
    }

    /// None if the move gets no mark.
    pub fn mistake(&self) -> Option<Mistake> {
        let mark = self.mark()?;
        let text = |line: &Steps| Vec::from_iter(line.moves().into_iter().map(uci)).join(" ");
        Some(Mistake {
            ply: self.ply,
            judgement: mark.judgement,
            symbol: mark.judgement.symbol().to_owned(),
            better: uci(self.best.moves[0]),
            words: mark.sentence(),
            played_line: text(&mark.reason.played),
            better_line: text(&mark.reason.better),
        })
    }
}
