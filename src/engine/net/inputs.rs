//! The piece-square inputs, which are updated incrementally.

use shakmaty::{Bitboard, Color, File, Role, Square};

use crate::engine::board::{Board, role_index};

/// A view has its own inputs for its king on each square of the first rank, on each half of the
/// second, on the third, and beyond.
pub const BUCKETS: usize = 8;
pub const PER_BUCKET: usize = 2 * 6 * 64;
pub const COUNT: usize = BUCKETS * PER_BUCKET;

/// The board as one side sees it: its own pieces at the bottom, its king on the right half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View(
    /// The king's bucket, above the six bits that turn a square.
    u16,
);

impl View {
    #[inline(always)]
    pub fn new(board: &Board, color: Color) -> Self {
        /// By rank, and by file from e to h.
        const KING_BUCKETS: [[u8; 4]; 8] = [
            [0, 1, 2, 3],
            [4, 4, 5, 5],
            [6; 4],
            [7; 4],
            [7; 4],
            [7; 4],
            [7; 4],
            [7; 4],
        ];
        let mirror = 7 * u8::from(board.king(color).file() < File::E);
        let flip = color.fold_wb(0, 56) | mirror;
        let king = usize::from(board.king(color) as u8 ^ flip);
        let bucket = KING_BUCKETS[king / 8][king % 4];
        Self(u16::from(bucket) << 6 | u16::from(flip))
    }

    #[inline(always)]
    pub fn square(self, square: Square) -> usize {
        usize::from(square as u16 ^ self.0) & 63
    }

    #[inline(always)]
    fn color(self) -> Color {
        Color::from_white(self.0 & 8 == 0)
    }

    #[inline(always)]
    fn bucket(self) -> usize {
        usize::from(self.0 >> 6) % BUCKETS
    }

    /// Some of the squares around `king` as nine bits, row by row. The middle one, which
    /// would be the king's own, says whether it is on its back rank.
    #[inline(always)]
    pub fn pattern(self, squares: Bitboard, king: Square) -> usize {
        let rows = squares.0.rotate_right((king as u32 + 64 - 9) % 64);
        // The product lays the three rows side by side, the highest first.
        let bits =
            ((rows as u32 & 0x07_0707).wrapping_mul(1 << 22 | 1 << 11 | 1) >> 16 & 511) as usize;
        let flips = usize::from(self.0 & 1) | usize::from(self.color().is_white()) << 1;
        usize::from(FLIPPED[flips][bits]) + 16 * usize::from(self.square(king) < 8)
    }

    /// This view's rows among all the `rows`: for its own pieces and then the enemy's, by role and
    /// [`Self::square`].
    #[inline(always)]
    pub fn rows<T>(self, rows: &[T; COUNT]) -> &[T; PER_BUCKET] {
        &rows.as_chunks().0[self.bucket()]
    }

    /// The index of a piece in [`Self::rows`].
    #[inline(always)]
    pub fn row(self, enemy: bool, role: Role, square: Square) -> usize {
        (usize::from(enemy) * 6 + role_index(role)) * 64 + self.square(square)
    }

    #[cfg(feature = "lab")]
    #[inline(always)]
    pub fn input(self, color: Color, role: Role, square: Square) -> usize {
        self.bucket() * PER_BUCKET + self.row(color != self.color(), role, square)
    }
}

/// Each pattern as it is, mirrored, upside down, and both.
static FLIPPED: [[u16; 512]; 4] = {
    let mut flipped = [[0; 512]; 4];
    let mut bits = 0;
    while bits < 512 {
        let mirrored = bits & 0o222 | (bits & 0o111) << 2 | (bits & 0o444) >> 2;
        flipped[0][bits as usize] = bits;
        flipped[1][bits as usize] = mirrored;
        flipped[2][bits as usize] = bits & 0o70 | (bits & 7) << 6 | bits >> 6;
        flipped[3][bits as usize] = mirrored & 0o70 | (mirrored & 7) << 6 | mirrored >> 6;
        bits += 1;
    }
    flipped
};
