//! A line cut where its captures and checks have settled, and what each side gets in it.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position, Role};

use super::material::{exchange_gain, value};
use crate::rules::position_after;

#[derive(Clone, Debug)]
pub struct Step {
    pub before: ThreeCheck,
    pub mv: Move,
    pub after: ThreeCheck,
}

impl Step {
    pub fn mover(&self) -> Color {
        self.before.turn()
    }

    fn is_quiet(&self) -> bool {
        !self.mv.is_capture() && !self.mv.is_promotion() && !self.after.is_check()
    }
}

/// Moves with their positions.
#[derive(Clone, Debug)]
pub struct Steps(pub Vec<Step>);

impl Steps {
    /// Ends before the first move that is not legal.
    pub fn of(start: &ThreeCheck, moves: &[Move]) -> Self {
        let mut before = start.clone();
        let mut steps = Vec::new();
        for &mv in moves {
            let Ok(after) = before.clone().play(mv) else {
                break;
            };
            let before = std::mem::replace(&mut before, after.clone());
            steps.push(Step { before, mv, after });
        }
        Self(steps)
    }

    pub fn moves(&self) -> Vec<Move> {
        self.0.iter().map(|step| step.mv).collect()
    }

    pub fn first(&self, plies: usize) -> Self {
        Self(self.0.iter().take(plies).cloned().collect())
    }

    /// The starts of this line after which it has settled, shortest first: nobody is in check, and
    /// neither side's next move captures, promotes or checks. A side that has won a piece may still
    /// be about to take a smaller one.
    pub fn settled(&self) -> impl Iterator<Item = Self> {
        (1..=self.0.len()).filter_map(|plies| {
            let start = self.first(plies);
            let changes_little = |next: &Step| {
                let won = start.material_gain(next.mover());
                let taken = next.mv.capture().map_or(i32::MAX, value);
                next.is_quiet() || taken < won && !next.after.is_check()
            };
            let is_check = self.0[plies - 1].after.is_check();
            (!is_check && self.0[plies..].iter().take(2).all(changes_little)).then_some(start)
        })
    }

    /// Whether `side` gets to its first move that is the `goal` by force: every move of its own on
    /// the way, after the first, captures, checks or answers a check.
    pub fn is_forcing_by(&self, side: Color, goal: impl Fn(&Step) -> bool) -> bool {
        let mut on_the_way = self.by(side).take_while(|step| !goal(step)).skip(1);
        on_the_way.all(|step| !step.is_quiet() || step.before.is_check())
    }

    /// Whether a capture by `side` goes unanswered, though taking back would pay.
    pub fn skips_a_recapture(&self, side: Color) -> bool {
        self.0.iter().enumerate().any(|(ply, step)| {
            let square = step.mv.to();
            let is_answered = self.0[ply + 1..]
                .iter()
                .any(|later| later.mv.to() == square);
            let is_capture = step.mover() == side && step.mv.is_capture();
            is_capture && !is_answered && exchange_gain(&step.after, square) > 0
        })
    }

    /// Whether the `prize` that `side` takes had a safe move, after a quiet first move by `side`.
    /// Whatever made the engine leave it there, the line does not show.
    pub fn declines_to_save(&self, side: Color, prize: Role) -> bool {
        let attack = self.by(side).next().filter(|step| step.is_quiet());
        let capture = self.by(side).find(|step| step.mv.capture() == Some(prize));
        let Some((attack, capture)) = attack.zip(capture) else {
            return false;
        };
        let moves = attack.after.legal_moves().into_iter();
        let mut escapes = moves.filter(|mv| mv.from() == Some(capture.mv.to()));
        escapes.any(|mv| {
            let after = position_after(&attack.after, mv);
            exchange_gain(&after, mv.to()) <= mv.capture().map_or(0, value)
        })
    }

    /// Up to where `side`, after the first move, gives up a piece that was not attacked. An engine
    /// does that for a check or to put off a loss, and a person would not.
    pub fn before_sacrifice_by(&self, side: Color) -> Self {
        let is_sacrifice = |ply: usize| {
            let [before, step, answer] = [ply - 1, ply, ply + 1].map(|ply| &self.0[ply]);
            let (board, to) = (step.before.board(), step.mv.to());
            let is_attacked = |at| board.attacks_to(at, !side, board.occupied()).any();
            step.mover() == side
                && answer.mv.to() == to
                && before.mv.to() != to
                && value(step.mv.role()) > step.mv.capture().map_or(0, value)
                && (!step.mv.from().is_some_and(is_attacked) || step.after.is_check())
        };
        let sacrifice = (1..self.0.len().saturating_sub(1)).find(|&ply| is_sacrifice(ply));
        self.first(sacrifice.unwrap_or(self.0.len()))
    }

    pub fn by(&self, side: Color) -> impl Iterator<Item = &Step> {
        self.0.iter().filter(move |step| step.mover() == side)
    }

    pub fn checks_by(&self, side: Color) -> impl Iterator<Item = &Step> {
        self.by(side).filter(|step| step.after.is_check())
    }

    /// What `side` takes without giving up a piece of the same worth, largest first.
    pub fn net_captures(&self, side: Color) -> Vec<Role> {
        let captures = |side| self.by(side).filter_map(|step| step.mv.capture());
        let mut taken = Vec::from_iter(captures(side));
        let mut given = Vec::from_iter(captures(!side));
        // A knight pays for a bishop only once the knights and the bishops have paid for their own.
        for worth in [|role| role as i32, value] {
            given.retain(|&role| {
                let paid = taken.iter().position(|&other| worth(other) == worth(role));
                paid.map(|index| taken.remove(index)).is_none()
            });
        }
        taken.sort_by_key(|&role| std::cmp::Reverse(role));
        taken
    }

    /// The pawns' worth that `side` gains by captures and promotions, less the other side's.
    pub fn material_gain(&self, side: Color) -> i32 {
        let gain = |step: &Step| {
            let promotion = step.mv.promotion().map_or(0, |role| value(role) - 1);
            step.mv.capture().map_or(0, value) + promotion
        };
        self.by(side).map(gain).sum::<i32>() - self.by(!side).map(gain).sum::<i32>()
    }
}
