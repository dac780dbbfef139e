//! What each side could attack after one more move, which shows the net threats that are
//! still being prepared.

use shakmaty::{Bitboard, Color, Role};

use crate::engine::attacks::{AttackMap, forward, pawn_pushes};
use crate::engine::board::Board;
use crate::engine::kogge_stone::{Propagators, by_role, sideways};
use crate::engine::lanes::{Lanes, Simd};

/// One side's prospects. The lanes are for its knights, bishops, rooks and queens.
pub struct NextMoveAttacks<L> {
    /// Where they can go without giving check or plainly losing material.
    pub steps: L,
    /// What they would attack from there.
    pub beyond: L,
    pub pawn_steps: Bitboard,
    pub pawn_beyond: Bitboard,
}

impl<L: Lanes> NextMoveAttacks<L> {
    /// For Black, then for White.
    #[inline(always)]
    pub fn both<S: Simd<Lanes = L>>(simd: S, board: &Board, map: &AttackMap) -> [Self; 2] {
        let steps = [
            steps(simd, board, map, Color::Black),
            steps(simd, board, map, Color::White),
        ];
        let propagators = Propagators::new(simd, !board.occupied().0);
        let beyond = by_role([propagators.attacks(steps[0]), propagators.attacks(steps[1])]);
        [
            Self::new(board, map, Color::Black, steps[0], beyond[0]),
            Self::new(board, map, Color::White, steps[1], beyond[1]),
        ]
    }

    #[inline(always)]
    fn new(board: &Board, map: &AttackMap, color: Color, steps: L, beyond: L) -> Self {
        let (ours, theirs) = (map.of(color), map.of(!color));
        let (single, double) = pawn_pushes(board, color, board.pieces(color, Role::Pawn));
        let moves =
            (single | double) & (!theirs.all | ours.all) | ours.by(Role::Pawn) & board.side(!color);
        let pawn_steps = moves & !ours.checks_from(Role::Pawn);
        Self {
            steps,
            beyond,
            pawn_steps,
            pawn_beyond: Bitboard(sideways(forward(color, pawn_steps).0)),
        }
    }
}

#[inline(always)]
fn steps<S: Simd>(simd: S, board: &Board, map: &AttackMap, color: Color) -> S::Lanes {
    let (ours, theirs) = (map.of(color), map.of(!color));
    let pawns = theirs.by(Role::Pawn).0;
    let cheaper = simd.load([
        pawns,
        pawns,
        theirs.by_cheaper_than(Role::Rook).0,
        theirs.by_cheaper_than(Role::Queen).0,
    ]);
    let lost = theirs.all & (theirs.twice | !ours.twice);
    let excluded = simd
        .splat(lost | board.side(color))
        .or(cheaper)
        .or(simd.load(ours.piece_checks_from()));
    simd.load(ours.by_pieces()).without(excluded)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::attacks::CHECKERS;
    use crate::engine::simd::Scalar;
    use crate::rules::testing::random_game;

    #[test]
    fn the_fills_agree_with_attacks_square_by_square() {
        for seed in 0..300 {
            let board = Board::from(random_game(seed, 40).position());
            let sides = NextMoveAttacks::both(Scalar, &board, &AttackMap::new(&board));
            for (reach, color) in sides.iter().zip([Color::Black, Color::White]) {
                let pieces = reach.steps.into_iter().zip(reach.beyond);
                for (role, (steps, beyond)) in CHECKERS.into_iter().zip(
                    [(reach.pawn_steps.0, reach.pawn_beyond.0)]
                        .into_iter()
                        .chain(pieces),
                ) {
                    let expected =
                        Bitboard(steps)
                            .into_iter()
                            .fold(Bitboard::EMPTY, |all, square| {
                                all | shakmaty::attacks::attacks(
                                    square,
                                    role.of(color),
                                    board.occupied(),
                                )
                            });
                    assert_eq!(beyond, expected.0);
                }
            }
        }
    }
}
