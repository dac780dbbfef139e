//! Finds the quiet moves that threaten a check, which are tried early.

use shakmaty::{Bitboard, Role};

use crate::engine::attacks::{AttackMap, forward};
use crate::engine::board::Board;
use crate::engine::kogge_stone::{Propagators, by_role};
use crate::engine::lanes::{Lanes, Simd};

/// For each role of the side to move, the safe squares from which it would threaten a check worth
/// giving.
#[inline(always)]
pub fn squares(simd: impl Simd, board: &Board, map: &AttackMap) -> [Bitboard; 6] {
    let us = board.turn();
    let empty = !board.occupied();
    let (ours, theirs) = (map.of(us), map.of(!us));
    let worthwhile = if board.remaining_checks(us) == 1 {
        !board.side(us)
    } else {
        !board.side(us) & !theirs.defended() & (!theirs.all | ours.all)
    };
    let targets = simd
        .load(ours.piece_checks_from())
        .and(simd.splat(worthwhile));
    let attacks = Propagators::new(simd, empty.0).attacks(targets);
    let [knights, bishops, rooks, queens] = by_role([attacks; 2])[0].store();
    let safe = |role: Role, squares: u64| {
        Bitboard(squares) & (!theirs.all | ours.twice & !theirs.by_cheaper_than(role))
    };
    [
        forward(!us, ours.checks_from(Role::Pawn) & worthwhile & empty),
        safe(Role::Knight, knights),
        safe(Role::Bishop, bishops),
        safe(Role::Rook, rooks),
        safe(Role::Queen, queens),
        Bitboard::EMPTY,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::simd::Scalar;
    use shakmaty::Square;

    #[test]
    fn threatening_a_guarded_check_counts_only_if_it_is_the_last() {
        for (counts, expected) in [("3+3", false), ("1+3", true)] {
            let fen = format!("r3k3/8/8/8/8/2N5/8/4K3 w - - {counts}");
            let guarded = fen.replace("r3k3/8", "2r1k3/4p3");
            let finds_d5 = |fen: &str| {
                let board = Board::from(&crate::rules::parse_fen(fen).unwrap());
                squares(Scalar, &board, &AttackMap::new(&board))[1].contains(Square::D5)
            };
            assert_eq!((finds_d5(&fen), finds_d5(&guarded)), (true, expected));
        }
    }
}
