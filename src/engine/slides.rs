//! The attacks of whole sets of pieces, with no tables and no branches. Sliders go four sets
//! at a time, by Kogge-Stone fills.

use super::lanes::{Lanes, Simd};

pub const FILE_A: u64 = 0x0101_0101_0101_0101;
pub const FILE_H: u64 = FILE_A << 7;

/// Attacks up and down each of the two diagonals, the ranks and the files.
#[derive(Clone, Copy)]
pub struct Rays<L>([[L; 2]; 4]);

impl<L: Lanes> Rays<L> {
    #[inline(always)]
    pub fn new<S: Simd<Lanes = L>>(simd: S, diagonal: L, straight: L, empty: u64) -> Self {
        Self([
            [
                ray(simd, diagonal, empty, 9, !FILE_A),
                ray(simd, diagonal, empty, -9, !FILE_H),
            ],
            [
                ray(simd, diagonal, empty, 7, !FILE_H),
                ray(simd, diagonal, empty, -7, !FILE_A),
            ],
            [
                ray(simd, straight, empty, 1, !FILE_A),
                ray(simd, straight, empty, -1, !FILE_H),
            ],
            [
                ray(simd, straight, empty, 8, !0),
                ray(simd, straight, empty, -8, !0),
            ],
        ])
    }

    #[inline(always)]
    pub fn diagonal(&self) -> L {
        let [first, second, ..] = self.0;
        first[0].or(first[1]).or(second[0].or(second[1]))
    }

    #[inline(always)]
    pub fn straight(&self) -> L {
        let [.., ranks, files] = self.0;
        ranks[0].or(ranks[1]).or(files[0].or(files[1]))
    }

    /// Squares that two sliders of a set attack. They can only do so from different sides.
    #[inline(always)]
    pub fn twice(&self) -> L {
        let [up, down] = self.0[0];
        let (mut once, mut twice) = (up.or(down), up.and(down));
        for line in 1..4 {
            let [up, down] = self.0[line];
            twice = twice.or(up.and(down)).or(once.and(up.or(down)));
            once = once.or(up.or(down));
        }
        twice
    }

    /// Squares that these and `others` reach from opposite sides.
    #[inline(always)]
    pub fn meeting(&self, others: &Self) -> L {
        let mut meeting = self.0[0][0].and(others.0[0][1]);
        for ray in 1..8 {
            meeting = meeting.or(self.0[ray / 2][ray % 2].and(others.0[ray / 2][1 - ray % 2]));
        }
        meeting
    }
}

/// The attacks in the direction where a step is a shift by `step`, and can land only on `landing`.
#[inline(always)]
fn ray<S: Simd>(simd: S, mut from: S::Lanes, empty: u64, step: i32, landing: u64) -> S::Lanes {
    let mut open = simd.splat(empty).and(simd.splat(landing));
    for steps in [1, 2, 4] {
        from = from.or(open.and(from.shift(step * steps)));
        open = open.and(open.shift(step * steps));
    }
    from.shift(step).and(simd.splat(landing))
}

/// The squares one file to either side.
#[inline(always)]
pub fn sideways(squares: u64) -> u64 {
    squares << 1 & !FILE_A | squares >> 1 & !FILE_H
}

/// The attacks of knights on all these squares.
#[inline(always)]
pub fn jumps(squares: u64) -> u64 {
    let one = sideways(squares);
    let two = squares << 2 & !(FILE_A | FILE_A << 1) | squares >> 2 & !(FILE_H | FILE_H >> 1);
    one << 16 | one >> 16 | two << 8 | two >> 8
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::simd::{Kernel, compiled_for};
    use shakmaty::Bitboard;
    use shakmaty::attacks::{bishop_attacks, rook_attacks};

    #[test]
    fn every_kernel_agrees_with_attacks_square_by_square() {
        let mut rng = fastrand::Rng::with_seed(1);
        for kernel in Kernel::available().flat_map(|kernel| [kernel; 1000]) {
            let occupied = rng.u64(..) & rng.u64(..);
            let [bishops, rooks] =
                [(); 2].map(|()| [(); 4].map(|()| occupied & rng.u64(..) & rng.u64(..)));
            let (all, twice) = compiled_for!(kernel, |simd| {
                let rays = Rays::new(simd, simd.load(bishops), simd.load(rooks), !occupied);
                (
                    rays.diagonal().or(rays.straight()).store(),
                    rays.twice().store(),
                )
            });
            for lane in 0..4 {
                let bishops = Bitboard(bishops[lane])
                    .into_iter()
                    .map(|from| bishop_attacks(from, Bitboard(occupied)));
                let rooks = Bitboard(rooks[lane])
                    .into_iter()
                    .map(|from| rook_attacks(from, Bitboard(occupied)));
                let expected = bishops.chain(rooks).fold((0, 0), |(once, twice), attacks| {
                    (once | attacks.0, twice | once & attacks.0)
                });
                assert_eq!((all[lane], twice[lane]), expected);
            }
        }
    }
}
