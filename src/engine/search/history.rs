//! The history heuristic: quiet, check, capture and continuation histories, which order and
//! reduce moves, and correction history, which adjusts the static evaluation.

use bytemuck::{Pod, Zeroable};
use shakmaty::{Bitboard, Color, Role};

use crate::engine::attacks::AttackMap;
use crate::engine::board::{Board, role_index};
use crate::engine::moves::Move;
use crate::engine::simd::prefetch;

const MOVE_LIMIT: i32 = 16_384;
const CORRECTION_LIMIT: i32 = 1024;
const CORRECTION_SLOTS: usize = 8192;
const PIECE_SQUARES: usize = 2 * 6 * 64;

/// A piece and where it went.
#[derive(Clone, Copy, Debug, Default)]
pub struct PieceTo(u16);

impl PieceTo {
    #[inline(always)]
    pub fn new(board: &Board, mv: Move) -> Self {
        Self(
            ((board.turn() as usize * 6 + role_index(board.occupant(mv.from()))) * 64
                + mv.to() as usize) as u16,
        )
    }

    /// The limit spares a bounds check.
    #[inline(always)]
    fn index(self) -> usize {
        usize::from(self.0).min(PIECE_SQUARES - 1)
    }
}

/// The moves one and two plies back. The default, a black pawn on a1, stands for none.
pub type PreviousMoves = [PieceTo; 2];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct History {
    /// By colour, the origin and whether it is attacked, and the destination and whether that is.
    quiet: [[[[[i16; 2]; 64]; 2]; 64]; 2],
    /// By remaining checks, piece and destination.
    checks: [[i16; PIECE_SQUARES]; 4],
    /// By piece, destination, victim and whether the square is defended.
    noisy: [[[i16; 2]; 7]; PIECE_SQUARES],
    /// By the piece and destination of an earlier move and of this one.
    continuation: [[i16; PIECE_SQUARES]; PIECE_SQUARES],
    /// By kind of key, then as [`CorrectionKeys`] says.
    corrections: [[i16; CORRECTION_SLOTS]; 4],
}

impl History {
    /// Of a move by a `role` of `us`, given the squares that the other side has `attacked`.
    #[inline(always)]
    pub fn quiet(
        &self,
        us: Color,
        attacked: Bitboard,
        previous_moves: PreviousMoves,
        role: Role,
        mv: Move,
    ) -> i32 {
        let (from, to) = (mv.from(), mv.to());
        let own = &self.quiet[us as usize][from as usize][usize::from(attacked.contains(from))];
        let [last, earlier] = previous_moves.map(|before| {
            &self.continuation[before.index()].as_chunks::<64>().0
                [us as usize * 6 + role_index(role)]
        });
        i32::from(own[to as usize][usize::from(attacked.contains(to))])
            + i32::from(last[to as usize])
            + i32::from(earlier[to as usize])
    }

    #[inline(always)]
    pub fn quiet_check(&self, board: &Board, previous_moves: PreviousMoves, mv: Move) -> i32 {
        let piece_to = PieceTo::new(board, mv).index();
        2 * i32::from(self.checks[usize::from(board.remaining_checks(board.turn()))][piece_to])
            + i32::from(self.continuation[previous_moves[0].index()][piece_to])
    }

    #[inline(always)]
    pub fn noisy(&self, board: &Board, map: &AttackMap, mv: Move) -> i32 {
        i32::from(
            self.noisy[PieceTo::new(board, mv).index()][victim(board, mv)]
                [threat_bits(board, map, mv) & 1],
        )
    }

    /// Adds a bonus to every history of a move. A negative bonus is a penalty.
    #[inline(always)]
    pub fn update(
        &mut self,
        board: &Board,
        map: &AttackMap,
        previous_moves: PreviousMoves,
        mv: Move,
        bonus: i32,
    ) {
        let piece_to = PieceTo::new(board, mv).index();
        let threat_bits = threat_bits(board, map, mv);
        if board.is_noisy(mv) {
            let own = &mut self.noisy[piece_to][victim(board, mv)][threat_bits & 1];
            return apply_bonus(own, bonus, MOVE_LIMIT);
        }
        let own = if map.gives_check(board, mv) {
            &mut self.checks[usize::from(board.remaining_checks(board.turn()))][piece_to]
        } else {
            &mut self.quiet[board.turn() as usize][mv.from() as usize][threat_bits >> 1]
                [mv.to() as usize][threat_bits & 1]
        };
        apply_bonus(own, bonus, MOVE_LIMIT);
        for earlier in previous_moves {
            self.update_continuation([PieceTo::new(board, mv), earlier], bonus);
        }
    }

    /// Adds a bonus for the quiet move `last` as a reply to `earlier`.
    #[inline(always)]
    pub fn update_continuation(&mut self, [last, earlier]: PreviousMoves, bonus: i32) {
        let value = &mut self.continuation[earlier.index()][last.index()];
        apply_bonus(value, bonus, MOVE_LIMIT);
    }

    /// How far searches of similar positions have ended from the net's value, in eighths.
    #[inline(always)]
    pub fn correction(&self, keys: CorrectionKeys) -> i32 {
        (0..4)
            .map(|kind| i32::from(self.corrections[kind][keys.of(kind)]))
            .sum()
    }

    #[inline(always)]
    pub fn update_correction(&mut self, keys: CorrectionKeys, error: i32, depth: i32) {
        let bonus = (error * depth / 8).clamp(-CORRECTION_LIMIT / 4, CORRECTION_LIMIT / 4);
        for (kind, table) in self.corrections.iter_mut().enumerate() {
            apply_bonus(&mut table[keys.of(kind)], bonus, CORRECTION_LIMIT);
        }
    }

    #[inline(always)]
    pub fn prefetch_correction(&self, keys: CorrectionKeys) {
        for (kind, table) in self.corrections.iter().enumerate() {
            prefetch(&table[keys.of(kind)]);
        }
    }

    /// Starts fetching the continuation history of `color`'s replies to `last`.
    #[inline(always)]
    pub fn prefetch_continuation(&self, color: Color, last: PieceTo) {
        let replies = &self.continuation[last.index()]
            .as_chunks::<{ PIECE_SQUARES / 2 }>()
            .0[color as usize];
        for line in replies.as_chunks::<32>().0 {
            prefetch(line);
        }
    }
}

/// Where a position's corrections are: by its pawns, each side's pieces, and the last two moves.
#[derive(Clone, Copy, Default)]
pub struct CorrectionKeys(u64);

impl CorrectionKeys {
    /// The check counts are part of every key, since they change what a structure is worth.
    #[inline(always)]
    pub fn new(board: &Board, previous_moves: PreviousMoves) -> Self {
        let counts = u16::from(
            board.remaining_checks(Color::White) * 4 + board.remaining_checks(Color::Black),
        );
        let state = (counts * 2 + board.turn() as u16) * 907;
        let moves = previous_moves[0].index() * 769 + previous_moves[1].index() * 31;
        let keys = board.structure_keys() | u64::from(moves as u16) << 48;
        Self(keys ^ (u64::from(state) * 0x0001_0001_0001_0001))
    }

    #[inline(always)]
    fn of(self, kind: usize) -> usize {
        (self.0 >> (16 * kind)) as usize % CORRECTION_SLOTS
    }
}

/// Whether the origin is attacked (2), and whether the destination is (1).
#[inline(always)]
fn threat_bits(board: &Board, map: &AttackMap, mv: Move) -> usize {
    let attacked = map.of(!board.turn()).all;
    usize::from(attacked.contains(mv.from())) * 2 + usize::from(attacked.contains(mv.to()))
}

#[inline(always)]
fn victim(board: &Board, mv: Move) -> usize {
    board.role_at(mv.to()).map_or(0, |role| role as usize)
}

/// History gravity: moves a value by `bonus`, less the nearer it already is to `limit`.
#[inline(always)]
fn apply_bonus(value: &mut i16, bonus: i32, limit: i32) {
    let old = i32::from(*value);
    let bonus = bonus.clamp(-limit, limit);
    *value = (old + bonus - old * bonus.abs() / limit) as i16;
}
