//! Why a move was bad and what another would have done, in a few words.

use std::fmt::{self, Display, Formatter};

use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position, Role};

use super::MoveReview;
use crate::rules::pgn::numbered_san;

/// How far a person is expected to follow a line.
const PLIES_SEEN: usize = 6;
/// A forced win of at most this many moves is the reason, whatever it takes on the way.
pub(super) const SHORT_WIN: i32 = 3;
/// In pawns. Less than this, such as a knight for two pawns, is not the loss of a piece.
const LEAST_MATERIAL: i32 = 2;

/// What a move allowed.
pub(super) struct Reason {
    /// The opponent's best answer, with its number.
    reply: String,
    kind: Kind,
}

enum Kind {
    ForcedWin { moves: i32 },
    Piece { role: Role, at_once: bool },
    Checks(usize),
    Material,
    Other,
}

impl Reason {
    /// None if the move ended the game.
    pub fn of(mv: &MoveReview) -> Option<Self> {
        let reply = *mv.reply.moves.first()?;
        let played = [&[mv.played], mv.reply.first_moves(PLIES_SEEN)].concat();
        let best = mv.best.first_moves(PLIES_SEEN + 1);
        let forced_win = mv.reply.score.mate().filter(|&moves| moves > 0);
        let piece = lost_piece(&mv.position, &played, best, mv.mover());
        let kind = match (forced_win, piece) {
            (Some(moves), _) if moves <= SHORT_WIN => Kind::ForcedWin { moves },
            (_, Some(role)) => Kind::Piece {
                role,
                at_once: reply.capture() == Some(role),
            },
            (Some(moves), None) => Kind::ForcedWin { moves },
            (None, None) => [PLIES_SEEN, mv.reply.moves.len()]
                .into_iter()
                .find_map(|plies| checks_or_material(mv, plies))
                .unwrap_or(Kind::Other),
        };
        let reply = numbered_san(&mv.position_after(), reply);
        Some(Self { reply, kind })
    }

    pub fn is_lost_piece(&self) -> bool {
        matches!(self.kind, Kind::Piece { .. })
    }

    /// The piece that the very next move takes.
    pub fn hung_piece(&self) -> Option<Role> {
        match self.kind {
            Kind::Piece { role, at_once } if at_once => Some(role),
            _ => None,
        }
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let reply = &self.reply;
        match self.kind {
            Kind::ForcedWin { moves: 1 } | Kind::Other => write!(f, "it allows {reply}"),
            Kind::ForcedWin { moves } => write!(f, "{reply} forces a win in {moves} moves"),
            Kind::Piece { role, at_once } => {
                let verb = if at_once { "takes" } else { "wins" };
                write!(f, "{reply} {verb} the {}", name(role))
            }
            Kind::Checks(1) if reply.ends_with('+') => write!(f, "it allows the check {reply}"),
            Kind::Checks(1) => write!(f, "{reply} leads to a check"),
            Kind::Material => write!(f, "{reply} wins material"),
            Kind::Checks(checks) => write!(f, "{reply} leads to {checks} checks"),
        }
    }
}

/// What the first `plies` of the answer gain, beyond what the best line allows.
fn checks_or_material(mv: &MoveReview, plies: usize) -> Option<Kind> {
    let played = [&[mv.played], mv.reply.first_moves(plies)].concat();
    let best = mv.best.first_moves(plies + 1);
    let checks = |line: &[Move]| checks_by(&mv.position, line, !mv.mover());
    let lost = |line: &[Move]| material_lost(&mv.position, line, mv.mover()).max(0);
    if checks(&played) > checks(best) {
        Some(Kind::Checks(checks(&played)))
    } else {
        (lost(&played) > lost(best)).then_some(Kind::Material)
    }
}

/// What can be said for the engine's choice, such as "won the rook".
pub(super) fn promise(mv: &MoveReview) -> String {
    let played = [&[mv.played], mv.reply.first_moves(PLIES_SEEN - 1)].concat();
    let best = mv.best.first_moves(PLIES_SEEN);
    let piece = lost_piece(&mv.position, best, &played, !mv.mover());
    match (mv.best.score.mate(), piece) {
        (Some(1), _) => "won at once".to_owned(),
        (Some(2..), _) => "won by force".to_owned(),
        (None, Some(role)) => format!("won the {}", name(role)),
        (Some(..=0), _) => "lasted longer".to_owned(),
        (None, None) => "was better".to_owned(),
    }
}

/// The largest piece that `side` loses to one of the opponent's first two moves in `line`, if it
/// neither wins it back nor loses as much in `other_line`.
fn lost_piece(start: &ThreeCheck, line: &[Move], other_line: &[Move], side: Color) -> Option<Role> {
    let lost_anyway = material_lost(start, other_line, side).max(0);
    if material_lost(start, line, side) - lost_anyway < LEAST_MATERIAL {
        return None;
    }
    let first_against = usize::from(start.turn() == side);
    let own_moves = line.iter().skip(1 - first_against).step_by(2);
    let mut taken: Vec<i32> = own_moves.filter_map(|mv| mv.capture()).map(value).collect();
    let own_answer = line.get(first_against + 1).map(|mv| mv.to());
    let mut lost = Vec::new();
    for (index, mv) in line
        .iter()
        .skip(first_against)
        .step_by(2)
        .take(2)
        .enumerate()
    {
        let Some(role) = mv.capture() else { continue };
        let is_sacrifice = index == 1 && own_answer == Some(mv.to());
        if let Some(exchanged) = taken.iter().position(|&pawns| pawns == value(role)) {
            taken.remove(exchanged);
        } else if role != Role::Pawn && !is_sacrifice {
            lost.push(role);
        }
    }
    lost.into_iter().max()
}

/// In pawns, once `side` has had its last move of the line, so that a recapture counts.
fn material_lost(start: &ThreeCheck, line: &[Move], side: Color) -> i32 {
    let (mut lost, mut settled) = (0, 0);
    let mut mover = start.turn();
    for mv in line {
        let gain = mv.capture().map_or(0, value) + mv.promotion().map_or(0, value);
        if mover == side {
            lost -= gain;
            settled = lost;
        } else {
            lost += gain;
        }
        mover = !mover;
    }
    settled
}

fn checks_by(start: &ThreeCheck, line: &[Move], side: Color) -> usize {
    let mut position = start.clone();
    let mut checks = 0;
    for &mv in line {
        position.play_unchecked(mv);
        checks += usize::from(position.turn() != side && position.is_check());
    }
    checks
}

fn value(role: Role) -> i32 {
    match role {
        Role::Pawn => 1,
        Role::Knight | Role::Bishop => 3,
        Role::Rook => 5,
        Role::Queen | Role::King => 9,
    }
}

fn name(role: Role) -> &'static str {
    match role {
        Role::Pawn => "pawn",
        Role::Knight => "knight",
        Role::Bishop => "bishop",
        Role::Rook => "rook",
        Role::Queen => "queen",
        Role::King => "king",
    }
}
