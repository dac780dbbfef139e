//! The attacks of one slider, by obstruction difference from 4 KB of masks. Magic tables take fewer
//! instructions, but push the net out of the cache.

use shakmaty::{Bitboard, Square};

use super::lanes::Sets;

static HALVES: [[Sets; 2]; 64] = {
    const STEPS: [(i32, i32); 4] = [(1, 1), (-1, 1), (1, 0), (0, 1)];
    let mut halves = [[[0; 4]; 2]; 64];
    let mut index = 0;
    while index < 64 * 8 {
        let square = index / 8;
        let line = index / 2 % 4;
        let half = index % 2;
        let sign = 2 * half as i32 - 1;
        let (across, up) = STEPS[line];
        let (mut file, mut rank) = (square as i32 % 8, square as i32 / 8);
        loop {
            file = file + sign * across;
            rank = rank + sign * up;
            if file < 0 || file > 7 || rank < 0 || rank > 7 {
                break;
            }
            halves[square][half][line] |= 1 << (rank * 8 + file);
        }
        index += 1;
    }
    halves
};

/// The squares below `square` and those above it, on its diagonals, rank and file.
#[inline(always)]
pub fn halves(square: Square) -> &'static [Sets; 2] {
    &HALVES[square as usize]
}

#[inline(always)]
pub fn bishop_attacks(from: Square, occupied: Bitboard) -> Bitboard {
    along(from, 0, occupied) | along(from, 1, occupied)
}

#[inline(always)]
pub fn rook_attacks(from: Square, occupied: Bitboard) -> Bitboard {
    along(from, 2, occupied) | along(from, 3, occupied)
}

/// Subtracting the nearest piece below from those above changes just the squares from one to the
/// next.
#[inline(always)]
fn along(from: Square, line: usize, occupied: Bitboard) -> Bitboard {
    let (below, above) = (halves(from)[0][line], halves(from)[1][line]);
    let nearest_below = 1 << (occupied.0 & below | 1).ilog2();
    let pieces_above = occupied.0 & above;
    Bitboard((pieces_above ^ pieces_above.wrapping_sub(nearest_below)) & (below | above))
}

#[cfg(test)]
mod tests {
    use super::*;
    use shakmaty::attacks;

    #[test]
    fn they_agree_with_the_magic_tables() {
        let mut rng = fastrand::Rng::with_seed(1);
        for from in Square::ALL.repeat(300) {
            let occupied = Bitboard(rng.u64(..) & rng.u64(..));
            assert_eq!(
                bishop_attacks(from, occupied),
                attacks::bishop_attacks(from, occupied)
            );
            assert_eq!(
                rook_attacks(from, occupied),
                attacks::rook_attacks(from, occupied)
            );
        }
    }
}
