//! The piece-square inputs, which are updated incrementally.

use shakmaty::{Bitboard, Color, File, Role, Square};

use crate::engine::board::{Board, role_index};

/// A view has its own inputs for its king at home, beside that, on the second rank, and beyond.
pub const BUCKETS: usize = 4;
pub const PER_BUCKET: usize = 2 * 6 * 64;
pub const COUNT: usize = BUCKETS * PER_BUCKET;

/// The board as one side sees it: its own pieces at the bottom, its king on the right half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    color: Color,
    flip: u8,
    /// The first input of the king's bucket.
    first: u16,
}

impl View {
    #[inline(always)]
    pub fn new(board: &Board, color: Color) -> Self {
        let mirror = 7 * u8::from(board.king(color).file() < File::E);
        let flip = color.fold_wb(0, 56) | mirror;
        let king = board.king(color) as u8 ^ flip;
        let bucket = u16::from(king > 4) + u16::from(king > 7) + u16::from(king > 15);
        Self {
            color,
            flip,
            first: bucket * PER_BUCKET as u16,
        }
    }

    #[inline(always)]
    pub fn square(self, square: Square) -> usize {
        usize::from(square as u8 ^ self.flip) & 63
    }

    /// Some of the squares around `king` as nine bits, row by row. The middle one, which
    /// would be the king's own, says whether it is on its back rank.
    #[inline(always)]
    pub fn pattern(self, squares: Bitboard, king: Square) -> usize {
        let rows = squares.0.rotate_right((king as u32 + 64 - 9) % 64);
        let bits = (rows & 7 | rows >> 5 & 0o70 | rows >> 10 & 0o700) as usize;
        let flips = usize::from(self.flip & 1 | self.flip >> 2 & 2);
        usize::from(FLIPPED[flips][bits]) | usize::from(self.square(king) < 8) << 4
    }

    #[inline(always)]
    pub fn input(self, color: Color, role: Role, square: Square) -> usize {
        usize::from(self.first)
            + (usize::from(color != self.color) * 6 + role_index(role)) * 64
            + self.square(square)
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
