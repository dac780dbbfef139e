//! How a line wins a piece, where the board shows it.

use shakmaty::{Color, Position, Role, Square};

use super::settled::{Step, Steps};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tactic {
    Hanging,
    /// It takes what has just taken.
    Recapture,
    Fork,
    Pin,
    DiscoveredCheck,
}

/// How `side` wins a `prize` by its first move in `line`, or by that and its second.
pub fn find(line: &Steps, side: Color, prize: Role) -> Option<Tactic> {
    let mut own_moves = line.by(side);
    let first = own_moves.next()?;
    let (square, board) = (first.mv.to(), first.after.board());
    if first.mv.capture() == Some(prize) {
        let defenders = board.attacks_to(square, !side, board.occupied());
        return defenders.is_empty().then_some(Tactic::Hanging);
    }
    let second = own_moves.next()?;
    if second.mv.capture() != Some(prize) {
        return None;
    }
    let victim = origin_of_victim(line, second);
    let targets = board.attacks_from(square) & board.by_color(!side) & !board.pawns();
    if !first.mv.is_castle() && first.after.checkers().without(square).any() {
        Some(Tactic::DiscoveredCheck)
    } else if second.mv.from() == Some(square)
        && targets.more_than_one()
        && targets.contains(second.mv.to())
        && victim == second.mv.to()
    {
        Some(Tactic::Fork)
    } else {
        let king = board.king_of(!side)?;
        let uncovered = board.attacks_to(king, side, board.occupied().without(victim));
        let pinners = uncovered & !first.after.checkers();
        pinners.any().then_some(Tactic::Pin)
    }
}

/// Where the piece that `capture` takes stood before its side's last move.
fn origin_of_victim(line: &Steps, capture: &Step) -> Square {
    let answer = line.0.iter().find(|step| step.after == capture.before);
    let moved_there = answer.filter(|step| step.mv.to() == capture.mv.to());
    let origin = moved_there.and_then(|step| step.mv.from());
    origin.unwrap_or(capture.mv.to())
}
