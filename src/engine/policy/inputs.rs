//! The policy's inputs: some for the position, and three for each end of a move.

use shakmaty::{Bitboard, Role, Square};

use super::squares::{self, RoleSquares};
use crate::engine::attacks::{AttackMap, CHECKERS};
use crate::engine::board::{Board, role_index};
use crate::engine::lanes::{Lanes, Simd};
use crate::engine::net::inputs::{PER_BUCKET, View};
use crate::engine::net::{Evaluation, HEADS, UNCERTAINTY_RANGE};

// The groups of inputs. Squares are in the view of the side to move.
/// Role × end of the move × the square's safety × what the piece attacks from it.
const ATTACK: usize = 0;
/// Role × end × what the piece defends from the square × the lines that it is on.
const DEFENCE: usize = ATTACK + 12 * 256;
/// Role × end × square.
const SQUARE: usize = DEFENCE + 12 * 256;
/// Side × role × square.
const PIECES: usize = SQUARE + 12 * 64;
/// Each pair of check counts.
pub const CHECK_COUNTS: usize = PIECES + PER_BUCKET;
/// Side × which of its roles can be won.
const HANGING: usize = CHECK_COUNTS + HEADS;
/// Side × checks needed × which of its roles can check × whether one can do so safely.
const CHECKS: usize = HANGING + 2 * 32;
const SCORE: usize = CHECKS + 2 * 3 * 64;
const UNCERTAINTY: usize = SCORE + SCORE_BANDS as usize;
pub const COUNT: usize = UNCERTAINTY + UNCERTAINTY_STEPS as usize;

const UNCERTAINTY_STEPS: i32 = *UNCERTAINTY_RANGE.end() - *UNCERTAINTY_RANGE.start() + 1;
const SCORE_BANDS: i32 = 24;
const SCORE_BAND_WIDTH: i32 = 100;

/// Calls `emit` with each input of a position in which the game is not over.
#[inline(always)]
pub fn of_position(
    board: &Board,
    map: &AttackMap,
    evaluation: Evaluation,
    mut emit: impl FnMut(usize),
) {
    let us = board.turn();
    let view = View::new(board, us);
    for square in board.occupied() {
        let is_enemy = !board.side(us).contains(square);
        emit(PIECES + view.row(is_enemy, board.occupant(square), square));
    }
    emit(CHECK_COUNTS + board.check_count_bucket(us));
    for (side, color) in [(0, us), (1, !us)] {
        let (own, other) = (map.of(color), map.of(!color));
        let mut hanging_roles = 0;
        let mut checking_roles = 0;
        let mut all_checks = Bitboard::EMPTY;
        for role in CHECKERS {
            let unsafe_squares = other.by_cheaper_than(role) | other.all & !own.all;
            let hangs = board.pieces(color, role).intersects(unsafe_squares);
            hanging_roles |= usize::from(hangs) << role_index(role);
            let checks = map.direct_checks(board, color, role);
            checking_roles |= usize::from(checks.any()) << role_index(role);
            all_checks |= checks;
        }
        emit(HANGING + side * 32 + hanging_roles);
        let needed = board.check_count_index(color);
        let has_safe_check = usize::from(all_checks.intersects(!other.all));
        emit(CHECKS + (side * 3 + needed) * 64 + checking_roles * 2 + has_safe_check);
    }
    let band = (evaluation.score + SCORE_BANDS / 2 * SCORE_BAND_WIDTH) / SCORE_BAND_WIDTH;
    emit(SCORE + band.clamp(0, SCORE_BANDS - 1) as usize);
    emit(UNCERTAINTY + (evaluation.uncertainty - UNCERTAINTY_RANGE.start()) as usize);
}

#[derive(Clone, Copy)]
pub enum End {
    Origin,
    Destination,
}

/// Gives the inputs of the quiet moves in one position.
pub struct MoveInputs<S> {
    simd: S,
    view: View,
    squares: [RoleSquares; 6],
}

impl<S: Simd> MoveInputs<S> {
    #[inline(always)]
    pub fn new(simd: S, board: &Board, map: &AttackMap) -> Self {
        Self {
            simd,
            view: View::new(board, board.turn()),
            squares: squares::for_each_role(simd, board, map),
        }
    }

    #[inline(always)]
    pub fn at(&self, end: End, role: Role, square: Square) -> [usize; 3] {
        let RoleSquares {
            safety,
            attack,
            defence,
            lines,
        } = self.squares[role_index(role)];
        let to_top = self.simd.splat(63 - square as u64);
        let safety = self.simd.load(safety).shift_up(to_top).sign_mask();
        let attack = self.simd.load(attack).shift_up(to_top).sign_mask();
        let defence = self.simd.load(defence).shift_up(to_top).sign_mask();
        let lines = self.simd.load(lines).shift_up(to_top).sign_mask();
        let kind = role_index(role) * 2 + end as usize;
        [
            ATTACK + kind * 256 + safety * 16 + attack,
            DEFENCE + kind * 256 + defence * 16 + lines,
            SQUARE + kind * 64 + self.view.square(square),
        ]
    }
}
