//! Static exchange evaluation: what a move wins once all captures on its square are played out.

use shakmaty::Role;

use super::attacks::AttackMap;
use super::board::{Board, role_index};
use super::moves::Move;

/// Pieces count for more against pawns than in plain chess, because they give the checks.
const VALUES: [i32; 6] = [100, 380, 400, 580, 1150, 0];

#[inline]
pub fn value(role: Role) -> i32 {
    VALUES[role_index(role)]
}

/// The material that a move takes or promotes to at once.
#[inline]
pub fn gain(board: &Board, mv: Move) -> i32 {
    board.captured(mv).map_or(0, value)
        + mv.promotion()
            .map_or(0, |role| value(role) - value(Role::Pawn))
}

/// Whether the exchange that `mv` starts wins at least `threshold`. Pins are ignored.
#[inline]
pub fn at_least(board: &Board, map: &AttackMap, mv: Move, threshold: i32) -> bool {
    let (us, from, to) = (board.turn(), mv.from(), mv.to());
    // How far ahead of the threshold the side that captured last is.
    let mut lead = gain(board, mv) - threshold;
    let mut exposed = value(mv.promotion().unwrap_or(board.occupant(from)));
    if lead < 0 {
        return false;
    }
    let theirs = map.of(!us);
    // A slider waiting behind the mover attacks the square that it leaves.
    let sliders = theirs.by(Role::Bishop) | theirs.by(Role::Rook) | theirs.by(Role::Queen);
    if (lead >= exposed) | !(theirs.all.contains(to) | sliders.contains(from) | mv.is_en_passant())
    {
        return true;
    }
    if theirs.by(Role::Pawn).contains(to) & (lead - exposed + value(Role::Pawn) < 0) {
        return false;
    }
    let mut occupied = board.occupied().without(from).without(to);
    if mv.is_en_passant() {
        occupied ^= mv.passed_pawn();
    }
    let mut attackers = board.attackers(to, occupied) & occupied;
    let mut side = !us;
    loop {
        let candidates = attackers & board.side(side);
        let roles = Role::ALL.into_iter().fold(0_u32, |roles, role| {
            roles | u32::from(candidates.intersects(board.role(role))) << role_index(role)
        });
        let Some(&role) = Role::ALL.get(roles.trailing_zeros() as usize) else {
            break;
        };
        if role == Role::King && attackers.intersects(board.side(!side)) {
            break;
        }
        // Reaching the threshold exactly is a success for us, so the other side must beat it.
        lead = exposed - lead - 1;
        if lead < 0 {
            break;
        }
        exposed = value(role);
        occupied ^= (candidates & board.role(role)).isolate_first();
        attackers = (attackers | board.sliders_to(to, occupied)) & occupied;
        side = !side;
    }
    side != us
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::{parse_fen, parse_move};

    #[test]
    fn exchanges_have_exact_values() {
        for (fen, text, worth) in [
            ("4k3/8/8/3p4/4P3/8/8/4K3 w - -", "e4d5", 100),
            ("4k3/8/2p5/3p4/4P3/8/8/4K3 w - -", "e4d5", 0),
            ("4k3/8/2p5/3p4/8/8/3R4/3RK3 w - -", "d2d5", 100 - 580 + 100),
            ("3rk3/8/8/3p4/8/8/3R4/3RK3 w - -", "d2d5", 100),
            ("4k3/8/8/8/8/8/r2N4/7K w - -", "d2f3", 0),
            ("4k3/8/8/8/8/8/r2R4/7K w - -", "d2f2", -580),
            ("4k3/4p3/8/8/8/8/4R3/K3R3 w - -", "e2e7", 100),
        ] {
            let position = parse_fen(fen).unwrap();
            let (board, mv) = (
                Board::from(&position),
                parse_move(&position, text).unwrap().into(),
            );
            let map = AttackMap::new(&board);
            assert!(at_least(&board, &map, mv, worth), "{fen}");
            assert!(!at_least(&board, &map, mv, worth + 1), "{fen}");
        }
    }
}
