//! Why a move was worse than another: what holds in the line after it and not in the line after
//! the better move, or the other way round.

use shakmaty::{Color, Position, Role};

use super::MoveReview;
use super::material::{CHECK_VALUE, value};
use super::settled::{Step, Steps};
use super::tactic::{self, Tactic};

/// The longest forced win that a club player is expected to follow, in moves.
const FOLLOWED_WIN: i32 = 5;
/// A win this short that was passed over is always named.
const SHORT_WIN: i32 = 2;
/// A win this short that was allowed is the reason, whatever it takes on the way.
const DECISIVE_WIN: i32 = 3;
/// The longest line that wins material or checks that one is expected to follow.
const FOLLOWED_PLIES: usize = 8;
/// A line that proves no claim is shown at least this far, where the search gave as much.
const LEAST_PLIES_SHOWN: usize = 4;
/// An exchange of more kinds of piece than this is too long to say.
const MOST_KINDS: usize = 3;

#[derive(Clone, Debug)]
pub struct Reason {
    pub claim: Claim,
    /// From the move that was played.
    pub played: Steps,
    /// From the better move.
    pub better: Steps,
}

#[derive(Clone, Debug)]
pub enum Claim {
    /// The opponent gets this after the move played, and not after the better one.
    Allowed(Gain),
    /// The mover gets this after the better move, and not after the one played.
    Missed(Gain),
    /// The move ends the game in a draw.
    Drew,
    /// The lines show no difference that a club player could follow.
    Weaker,
}

#[derive(Clone, Debug)]
pub enum Gain {
    Win { moves: i32 },
    Material(Material),
    Checks { first: Box<Step>, count: usize },
}

#[derive(Clone, Debug)]
pub struct Material {
    /// Both are net of recaptures, largest first. Something is always taken.
    pub taken: Vec<Role>,
    pub given: Vec<Role>,
    pub tactic: Option<Tactic>,
}

/// A gain, and the line and the other line as far as it takes to show it.
struct Difference {
    gain: Gain,
    /// In pawns.
    size: i32,
    lines: [Steps; 2],
}

impl Reason {
    pub fn of(mv: &MoveReview) -> Self {
        let played = Steps::of(&mv.position, &[&[mv.played], &mv.reply.moves[..]].concat());
        let better = Steps::of(&mv.position, &mv.best.moves);
        let allowed = |found: Difference| {
            let [played, better] = found.lines;
            Self::new(Claim::Allowed(found.gain), played, better)
        };
        let missed = |found: Difference| {
            let [better, played] = found.lines;
            Self::new(Claim::Missed(found.gain), played, better)
        };
        let lost_in = |most| win(mv.allowed_win(), most, [&played, &better]).map(allowed);
        let won_in = |most| win(mv.missed_win(), most, [&better, &played]).map(missed);
        let larger = |find: fn(&MoveReview, Color, [&Steps; 2]) -> Option<Difference>| {
            let lost = find(mv, !mv.mover(), [&played, &better]);
            match (lost, find(mv, mv.mover(), [&better, &played])) {
                (Some(lost), Some(other)) if other.size > lost.size => Some(missed(other)),
                (lost, other) => lost.map(allowed).or(other.map(missed)),
            }
        };
        let plain = || {
            let is_drawn = mv.reply.moves.is_empty();
            let claim = if is_drawn { Claim::Drew } else { Claim::Weaker };
            Self::new(claim, shown(&played), shown(&better))
        };
        won_in(SHORT_WIN)
            .or_else(|| lost_in(DECISIVE_WIN))
            .or_else(|| won_in(DECISIVE_WIN))
            .or_else(|| larger(material))
            .or_else(|| lost_in(FOLLOWED_WIN))
            .or_else(|| won_in(FOLLOWED_WIN))
            .or_else(|| larger(checks))
            .unwrap_or_else(plain)
    }

    fn new(claim: Claim, played: Steps, better: Steps) -> Self {
        Self {
            claim,
            played,
            better,
        }
    }

    pub fn is_concrete(&self) -> bool {
        !matches!(self.claim, Claim::Weaker)
    }

    /// A person could have seen it: a piece, or a win within a few moves.
    pub fn is_plain(&self) -> bool {
        match &self.claim {
            Claim::Allowed(gain) | Claim::Missed(gain) => match gain {
                Gain::Win { moves } => *moves <= DECISIVE_WIN,
                Gain::Material(material) => material.taken[0] > Role::Pawn,
                Gain::Checks { .. } => false,
            },
            Claim::Drew | Claim::Weaker => false,
        }
    }

    pub fn is_short_win_missed(&self) -> bool {
        matches!(self.claim, Claim::Missed(Gain::Win { moves }) if moves <= SHORT_WIN)
    }
}

/// The start of a line that proves no claim.
fn shown(line: &Steps) -> Steps {
    let settled = line.settled().find(|it| it.0.len() >= LEAST_PLIES_SHOWN);
    settled.unwrap_or_else(|| line.first(2 * FOLLOWED_WIN as usize))
}

/// A win in `moves`, if that is at most `most` and the line goes all the way to it.
fn win(moves: Option<i32>, most: i32, [line, other]: [&Steps; 2]) -> Option<Difference> {
    let moves = moves.filter(|&moves| moves <= most)?;
    let last = line.0.last()?;
    let is_whole = line.by(last.mover()).count() == moves as usize && last.after.is_game_over();
    is_whole.then(|| Difference {
        gain: Gain::Win { moves },
        size: 0,
        lines: [line.clone(), shown(other)],
    })
}

/// The settled starts of `line` that a club player can follow, each with the settled start of
/// `other` that goes as far.
fn comparisons([line, other]: [&Steps; 2]) -> impl Iterator<Item = [Steps; 2]> {
    let can_be_followed = |line: &Steps| line.0.len() <= FOLLOWED_PLIES;
    line.settled().filter(can_be_followed).filter_map(|line| {
        let as_long = other.settled().find(|other| other.0.len() >= line.0.len());
        Some([line, as_long.or(other.settled().last())?])
    })
}

/// The material that `side` first wins in `whole`, beyond what it has by then in `other`.
fn material(mv: &MoveReview, side: Color, [whole, other]: [&Steps; 2]) -> Option<Difference> {
    let line = whole.before_sacrifice_by(!side);
    comparisons([&line, other]).find_map(|[line, other]| {
        let gained = line.material_gain(side);
        let size = gained - other.material_gain(side).max(0);
        // A sacrifice that was left out may win it back.
        let kept = whole.settled().find(|it| it.0.len() >= line.0.len());
        let lasts = kept.is_none_or(|it| it.material_gain(side) >= gained);
        let [taken, given] = [side, !side].map(|side| line.net_captures(side));
        let prize = *taken.first()?;
        let kinds = [&taken, &given].map(|roles| roles.chunk_by(Role::eq).count());
        let can_be_named = kinds[0] + kinds[1] <= MOST_KINDS
            && !line.0.iter().any(|step| step.mv.is_promotion())
            && other
                .net_captures(side)
                .iter()
                .all(|&role| value(role) != value(prize));
        let is_proved = lasts
            && line.is_forcing_by(side, |step| step.mv.capture() == Some(prize))
            && !line.skips_a_recapture(side);
        let anyway = tactic::find(&tried_after(&other, &line), side, prize);
        let mut tactic = tactic::find(&line, side, prize).filter(|&it| anyway != Some(it));
        let last_capture = mv.previous.filter(|it| it.is_capture());
        if side == mv.mover() && last_capture.is_some_and(|it| it.to() == line.0[0].mv.to()) {
            tactic = Some(Tactic::Recapture);
        }
        let is_offered = tactic.is_none() && line.declines_to_save(side, prize);
        // One pawn is seldom why a move is bad, unless it can simply be taken.
        let is_enough = size > 1 || size == 1 && (prize > Role::Pawn || tactic.is_some());
        let gain = Gain::Material(Material {
            taken,
            given,
            tactic,
        });
        let lines = [line, other];
        let holds = is_enough && is_proved && can_be_named && !is_offered;
        holds.then_some(Difference { gain, size, lines })
    })
}

/// The same for checks.
fn checks(_: &MoveReview, side: Color, lines: [&Steps; 2]) -> Option<Difference> {
    comparisons(lines).find_map(|[line, other]| {
        let first = Box::new(line.checks_by(side).next()?.clone());
        let count_in = |line: &Steps| line.checks_by(side).count();
        let count = count_in(&line);
        let anyway = count_in(&other).max(count_in(&tried_after(&other, &line)));
        let size = CHECK_VALUE * (count as i32 - anyway as i32);
        let price = other.material_gain(side) - line.material_gain(side);
        let is_forced = line.is_forcing_by(side, |step| step.after.is_check());
        let (gain, lines) = (Gain::Checks { first, count }, [line, other]);
        (size > 0 && price <= size && is_forced).then_some(Difference { gain, size, lines })
    })
}

/// The first move of `other`, and then as much of the rest of `line` as is still legal. What
/// happens in that too is not the doing of the first move of `line`.
fn tried_after(other: &Steps, line: &Steps) -> Steps {
    let mut moves = line.moves();
    moves[0] = other.0[0].mv;
    Steps::of(&line.0[0].before, &moves)
}
