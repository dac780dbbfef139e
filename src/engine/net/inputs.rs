//! The piece-square inputs, which are updated incrementally.

use shakmaty::{Color, File, Role, Square};

use crate::engine::board::{Board, role_index};

pub const COUNT: usize = 2 * 6 * 64;

/// The board as one side sees it: its own pieces at the bottom, its king on the right half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    color: Color,
    flip: usize,
}

impl View {
    #[inline(always)]
    pub fn new(board: &Board, color: Color) -> Self {
        let mirror = if board.king(color).file() < File::E {
            7
        } else {
            0
        };
        Self {
            color,
            flip: color.fold_wb(0, 56) | mirror,
        }
    }

    #[inline(always)]
    pub fn square(self, square: Square) -> usize {
        (square as usize ^ self.flip) & 63
    }

    #[inline(always)]
    pub fn squares(self, squares: shakmaty::Bitboard) -> u64 {
        let upright = if self.flip & 56 == 0 {
            squares
        } else {
            squares.flip_vertical()
        };
        if self.flip & 7 == 0 {
            upright.0
        } else {
            upright.flip_horizontal().0
        }
    }

    #[inline(always)]
    pub fn input(self, color: Color, role: Role, square: Square) -> usize {
        (usize::from(color != self.color) * 6 + role_index(role)) * 64 + self.square(square)
    }
}
