//! Static exchange evaluation: what a move wins once all captures on its square are played out.

use std::hint::select_unpredictable;

use shakmaty::{Bitboard, Role, Square};

use super::attacks::AttackMap;
use super::board::{Board, role_index};
use super::kogge_stone::{Rays, folded};
use super::lanes::{Lanes, Simd};
use super::moves::Move;
use super::simd::out_of_line;

/// Pieces count for more against pawns than in plain chess, because they give the checks.
const VALUES: [i32; 6] = [100, 380, 400, 580, 1150, 0];

/// The squares in line with each square.
static LINES: [Bitboard; 64] = {
    let mut lines = [Bitboard::EMPTY; 64];
    let mut square = 0;
    while square < 64 {
        lines[square] = shakmaty::attacks::queen_attacks(Square::ALL[square], Bitboard::EMPTY);
        square += 1;
    }
    lines
};

#[inline]
pub fn value(role: Role) -> i32 {
    VALUES[role_index(role)]
}

/// The material that a move takes or promotes to at once.
#[inline(always)]
pub fn gain(board: &Board, mv: Move) -> i32 {
    const BY_OCCUPANT: [i32; 7] = [
        0, VALUES[0], VALUES[1], VALUES[2], VALUES[3], VALUES[4], VALUES[5],
    ];
    if mv.is_plain() {
        return BY_OCCUPANT[board.role_at(mv.to()).map_or(0, |role| role as usize)];
    }
    std::hint::cold_path();
    board.captured(mv).map_or(0, value)
        + mv.promotion()
            .map_or(0, |role| value(role) - value(Role::Pawn))
}

/// Whether the exchange that `mv` starts wins at least `threshold`. Pins are ignored.
#[inline(always)]
pub fn at_least(simd: impl Simd, board: &Board, map: &AttackMap, mv: Move, threshold: i32) -> bool {
    let us = board.turn();
    let from = mv.from();
    let to = mv.to();
    let ours = map.of(us);
    let theirs = map.of(!us);
    let role = board.occupant(from);
    let balance = gain(board, mv) - threshold;
    if !mv.is_plain() {
        let at_risk = value(mv.promotion().unwrap_or(role));
        return balance >= 0 && out_of_line!(simd, swap_off(simd, board, mv, balance, at_risk));
    }

    // The map settles most exchanges. A slider waiting behind a piece attacks that piece.
    let at_risk = value(role);
    let pushes = (role == Role::Pawn) & board.role_at(to).is_none();
    let supported = select_unpredictable(pushes, ours.all, ours.twice);
    let can_recapture = (theirs.defended() | theirs.all & !supported).contains(to)
        | theirs.by_sliders().contains(from);
    if balance >= select_unpredictable(can_recapture, at_risk, 0) {
        return true;
    }
    let x_ray_blockers = (board.side(!us) & LINES[to as usize]).with(from);
    let unsupported =
        (theirs.all & !supported).contains(to) & ours.by_sliders().is_disjoint(x_ray_blockers);
    let loses_to_pawn =
        theirs.by(Role::Pawn).contains(to) & (balance - at_risk + value(Role::Pawn) < 0);
    !((balance < 0) | unsupported | loses_to_pawn)
        && out_of_line!(simd, swap_off(simd, board, mv, balance, at_risk))
}

/// `balance` is how far ahead of the threshold the side that captured last is, and `at_risk` what
/// it may lose.
#[inline(always)]
fn swap_off(simd: impl Simd, board: &Board, mv: Move, mut balance: i32, mut at_risk: i32) -> bool {
    let us = board.turn();
    let from = mv.from();
    let to = mv.to();
    let mut occupied = board.occupied().without(from).without(to);
    if mv.is_en_passant() {
        occupied ^= mv.en_passant_victim();
    }
    let (diagonal, straight) = (board.diagonal_sliders().0, board.straight_sliders().0);
    let sliders = simd.load([diagonal, diagonal, straight, straight]);
    let non_sliders = board.non_slider_attackers(to);
    let mut side = !us;
    loop {
        let lines = Rays::from_square(simd, to, occupied.0).either_way();
        let [first, second, ..] = folded(lines.and(sliders)).store();
        let attackers = (non_sliders | Bitboard(first | second)) & occupied;
        let candidates = attackers & board.side(side);
        let roles = usize::from(candidates.intersects(board.role(Role::Pawn)))
            | simd
                .load(board.piece_lanes())
                .and(simd.splat(candidates))
                .nonzero_mask()
                << 1
            | usize::from(candidates.any()) << role_index(Role::King);
        let Some(&role) = Role::ALL.get(roles.trailing_zeros() as usize) else {
            break;
        };
        if role == Role::King && attackers.intersects(board.side(!side)) {
            break;
        }
        // Reaching the threshold exactly is a success for us, so the other side must beat it.
        balance = at_risk - balance - 1;
        if balance < 0 {
            break;
        }
        at_risk = value(role);
        occupied ^= (candidates & board.role(role)).isolate_first();

        side = !side;
    }
    side != us
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::simd::Scalar;
    use crate::rules::{parse_fen, parse_move};

    #[test]
    fn the_shortcuts_agree_with_playing_the_exchange_out() {
        for seed in 0..1000 {
            let board = Board::from(crate::rules::testing::random_game(seed, 50).position());
            let map = AttackMap::new(&board);
            for mv in crate::engine::movegen::legal_moves(&board) {
                for threshold in [-1000, -300, -30, 0, 100] {
                    let balance = gain(&board, mv) - threshold;
                    let at_risk = value(mv.promotion().unwrap_or(board.occupant(mv.from())));
                    assert_eq!(
                        at_least(Scalar, &board, &map, mv, threshold),
                        balance >= 0 && swap_off(Scalar, &board, mv, balance, at_risk),
                        "{seed} {mv} {threshold}"
                    );
                }
            }
        }
    }

    #[test]
    fn exchanges_have_exact_values() {
        for (fen, text, expected) in [
            ("4k3/8/8/3p4/4P3/8/8/4K3 w - -", "e4d5", 100),
            ("4k3/8/2p5/3p4/4P3/8/8/4K3 w - -", "e4d5", 0),
            ("4k3/8/2p5/3p4/8/8/3R4/3RK3 w - -", "d2d5", 100 - 580 + 100),
            ("3rk3/8/8/3p4/8/8/3R4/3RK3 w - -", "d2d5", 100),
            ("4k3/8/8/8/8/8/r2N4/7K w - -", "d2f3", 0),
            ("4k3/8/8/8/8/8/r2R4/7K w - -", "d2f2", -580),
            ("4k3/4p3/8/8/8/8/4R3/K3R3 w - -", "e2e7", 100),
        ] {
            let position = parse_fen(fen).unwrap();
            let board = Board::from(&position);
            let mv = parse_move(&position, text).unwrap().into();
            let map = AttackMap::new(&board);
            assert!(at_least(Scalar, &board, &map, mv, expected), "{fen}");
            assert!(!at_least(Scalar, &board, &map, mv, expected + 1), "{fen}");
        }
    }
}
