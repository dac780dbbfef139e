//! What each square would be to a piece of the side to move. A piece attacks a target from just
//! the squares that the same piece would attack from the target, so one fill finds them all.

use shakmaty::attacks::king_attacks;
use shakmaty::{Bitboard, Role};

use crate::engine::attacks::{AttackMap, forward};
use crate::engine::board::{Board, role_index};
use crate::engine::kogge_stone::{Propagators, by_role, sideways};
use crate::engine::lanes::{Lanes, Sets, Simd};

/// Sixteen sets of squares for one role.
#[derive(Clone, Copy)]
pub struct RoleSquares {
    /// Attacked by something cheaper, by anything, by more than the king; and by two of ours.
    pub safety: Sets,
    /// From where it attacks a square worth checking from, a piece that it would win, any piece,
    /// and a square beside the enemy king. For the king: where an enemy knight, bishop, rook and
    /// queen could check it next move.
    pub attack: Sets,
    /// From where it guards a square that the enemy can check from, a piece in need, and an
    /// attacked square beside our king; and the squares that we attack.
    pub defence: Sets,
    /// In line with our king, attacked by their sliders, by ours, and in line with their king.
    pub lines: Sets,
}

#[inline(always)]
pub fn for_each_role(simd: impl Simd, board: &Board, map: &AttackMap) -> [RoleSquares; 6] {
    let us = board.turn();
    let (ours, theirs) = (map.of(us), map.of(!us));
    let enemies = board.side(!us) & !board.role(Role::King);
    let worth_checking_from = if board.remaining_checks(us) == 1 {
        !board.side(us)
    } else {
        !board.side(us) & !theirs.defended() & (!theirs.all | ours.all)
    };
    let their_ring = king_attacks(board.king(!us));
    let their_checks = map.all_direct_checks(board, !us);
    let in_need = board.side(us) & theirs.all & (!ours.twice | theirs.twice);
    let attacked_ring = king_attacks(board.king(us)) & theirs.all;

    let checks = simd
        .load(ours.piece_checks_from())
        .and(simd.splat(worth_checking_from));
    let majors = board.straight_sliders().0;
    let winnable = simd
        .load([majors, majors, board.role(Role::Queen).0, 0])
        .or(simd.splat(!theirs.all))
        .and(simd.splat(enemies));
    let their_steps = simd
        .load(theirs.by_pieces())
        .without(simd.splat(board.side(!us)));
    let fill = Propagators::new(simd, !board.occupied().0);
    let [threatens_check, wins_piece] = attacks_from(&fill, checks, winnable);
    let [attacks_piece, attacks_ring] =
        attacks_from(&fill, simd.splat(enemies), simd.splat(their_ring));
    let [guards_check, guards_piece] =
        attacks_from(&fill, simd.splat(their_checks), simd.splat(in_need));
    let [guards_ring, exposed] = attacks_from(&fill, simd.splat(attacked_ring), their_steps);

    let squares = |role: Role, attack: Sets, [check, piece, ring]: [u64; 3]| RoleSquares {
        safety: [
            theirs.by_cheaper_than(role).0,
            theirs.all.0,
            theirs.defended().0,
            ours.twice.0,
        ],
        attack,
        defence: [check, piece, ring, ours.all.0],
        lines: [
            theirs.checks_from(Role::Queen).0,
            theirs.by_sliders().0,
            ours.by_sliders().0,
            ours.checks_from(Role::Queen).0,
        ],
    };
    let piece = |role: Role| {
        let lane = role_index(role) - 1;
        let attack = [
            threatens_check[lane],
            wins_piece[lane],
            attacks_piece[lane],
            attacks_ring[lane],
        ];
        let guards = [guards_check[lane], guards_piece[lane], guards_ring[lane]];
        squares(role, attack, guards)
    };
    let by_pawn = |targets: Bitboard| sideways(forward(!us, targets).0);
    let pawn_checks = ours.checks_from(Role::Pawn) & worth_checking_from & !board.occupied();
    let pawn_attack = [
        forward(!us, pawn_checks).0,
        by_pawn(enemies & !board.role(Role::Pawn)),
        by_pawn(enemies),
        by_pawn(their_ring),
    ];
    let pawn_guards = [
        by_pawn(their_checks),
        by_pawn(in_need),
        by_pawn(attacked_ring),
    ];
    let king_guards = [near(their_checks), near(in_need), near(theirs.all)];
    let mut pawn = squares(Role::Pawn, pawn_attack, pawn_guards);
    // Nothing is cheaper than a pawn, so its equals take that place.
    pawn.safety[0] = theirs.by(Role::Pawn).0;
    [
        pawn,
        piece(Role::Knight),
        piece(Role::Bishop),
        piece(Role::Rook),
        piece(Role::Queen),
        squares(Role::King, exposed, king_guards),
    ]
}

/// What knights, bishops, rooks and queens would attack from the squares in their lanes. Two
/// such questions are answered at once.
#[inline(always)]
fn attacks_from<S: Simd>(fill: &Propagators<S>, first: S::Lanes, second: S::Lanes) -> [Sets; 2] {
    let [first, second] = by_role([fill.attacks(first), fill.attacks(second)]);
    [first.store(), second.store()]
}

/// The squares, and those a king's step from them.
#[inline(always)]
fn near(squares: Bitboard) -> u64 {
    let row = squares.0 | sideways(squares.0);
    row | row << 8 | row >> 8
}
