//! Material and checks as people count it.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Move, Position, Role, Square};

use crate::rules::{checks_given, position_after};

/// In pawns.
pub const CHECK_VALUE: i32 = 2;
/// No exchange that people see through is longer, and it bounds the work in a crowded position.
const MOST_CAPTURES: u32 = 6;

/// In pawns.
pub fn value(role: Role) -> i32 {
    match role {
        Role::King => 0,
        Role::Pawn => 1,
        Role::Knight | Role::Bishop => 3,
        Role::Rook => 5,
        Role::Queen => 9,
    }
}

/// The pawns' worth of material and checks by which White leads, once both sides have made the
/// captures that pay. So an exchange that is half made counts as made, and a hanging piece as lost.
pub fn lead_after_captures(position: &ThreeCheck) -> i32 {
    let lead = capture_search(position, -i32::MAX, i32::MAX, MOST_CAPTURES);
    position.turn().fold_wb(lead, -lead)
}

/// What the side to move gains by capturing on `square`, or 0 if that does not pay.
pub fn exchange_gain(position: &ThreeCheck, square: Square) -> i32 {
    let captures = position.capture_moves().into_iter();
    let cheapest = captures
        .filter(|mv| mv.to() == square)
        .min_by_key(|mv| mv.role());
    let answer = |mv| exchange_gain(&position_after(position, mv), square);
    let gain = |mv: Move| mv.capture().map_or(0, value) - answer(mv);
    cheapest.map_or(0, gain).max(0)
}

/// Alpha-beta, for the side to move.
fn capture_search(position: &ThreeCheck, alpha: i32, beta: i32, captures_left: u32) -> i32 {
    let worth = |side| {
        let pieces = position.board().material_side(side).zip_role();
        let material = pieces.map(|(role, count)| value(role) * i32::from(count));
        material.into_iter().sum::<i32>() + CHECK_VALUE * checks_given(position)[side] as i32
    };
    let mut best = worth(position.turn()) - worth(!position.turn());
    let mut captures = position.capture_moves();
    captures.sort_by_key(|mv| (std::cmp::Reverse(mv.capture()), mv.role()));
    for mv in captures {
        if best >= beta || captures_left == 0 {
            break;
        }
        let next = position_after(position, mv);
        let lead = -capture_search(&next, -beta, -alpha.max(best), captures_left - 1);
        best = best.max(lead);
    }
    best
}
