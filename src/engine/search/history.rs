//! What the search has learned about moves, and about the net's errors.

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
pub struct Arrival(u16);

impl Arrival {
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
pub type Preceding = [Arrival; 2];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct History {
    /// By colour, the origin and whether it is attacked, and the destination and whether that is.
    quiet: [[[[[i16; 2]; 64]; 2]; 64]; 2],
    /// By checks needed and arrival.
    checks: [[i16; PIECE_SQUARES]; 4],
    /// By arrival, victim and whether the square is defended.
    noisy: [[[i16; 2]; 7]; PIECE_SQUARES],
    /// By an earlier arrival and this one.
    continuation: [[i16; PIECE_SQUARES]; PIECE_SQUARES],
    /// By kind of key, then as [`Slots`] says.
    corrections: [[i16; CORRECTION_SLOTS]; 4],
}

impl History {
    #[inline(always)]
    pub fn quiet(&self, board: &Board, map: &AttackMap, preceding: Preceding, mv: Move) -> i32 {
        self.quiet_by(
            board.turn(),
            map.of(!board.turn()).all,
            preceding,
            board.occupant(mv.from()),
            mv,
        )
    }

    /// The same for a known `role` of `us`, given the squares that the other side has `attacked`.
    #[inline(always)]
    pub fn quiet_by(
        &self,
        us: Color,
        attacked: Bitboard,
        preceding: Preceding,
        role: Role,
        mv: Move,
    ) -> i32 {
        let (from, to) = (mv.from(), mv.to());
        let own = &self.quiet[us as usize][from as usize][usize::from(attacked.contains(from))];
        let [last, earlier] = preceding.map(|before| {
            &self.continuation[before.index()].as_chunks::<64>().0
                [us as usize * 6 + role_index(role)]
        });
        i32::from(own[to as usize][usize::from(attacked.contains(to))])
            + i32::from(last[to as usize])
            + i32::from(earlier[to as usize])
    }

    #[inline(always)]
    pub fn quiet_check(&self, board: &Board, preceding: Preceding, mv: Move) -> i32 {
        let arrival = Arrival::new(board, mv).index();
        2 * i32::from(self.checks[usize::from(board.needed(board.turn()))][arrival])
            + i32::from(self.continuation[preceding[0].index()][arrival])
    }

    #[inline(always)]
    pub fn noisy(&self, board: &Board, map: &AttackMap, mv: Move) -> i32 {
        i32::from(
            self.noisy[Arrival::new(board, mv).index()][victim(board, mv)]
                [danger(board, map, mv) & 1],
        )
    }

    /// Rewards a move, or with a negative bonus blames it.
    #[inline(always)]
    pub fn reward(
        &mut self,
        board: &Board,
        map: &AttackMap,
        preceding: Preceding,
        mv: Move,
        bonus: i32,
    ) {
        let (arrival, danger) = (Arrival::new(board, mv).index(), danger(board, map, mv));
        if board.is_noisy(mv) {
            return nudge(
                &mut self.noisy[arrival][victim(board, mv)][danger & 1],
                bonus,
                MOVE_LIMIT,
            );
        }
        let own = if map.gives_check(board, mv) {
            &mut self.checks[usize::from(board.needed(board.turn()))][arrival]
        } else {
            &mut self.quiet[board.turn() as usize][mv.from() as usize][danger >> 1]
                [mv.to() as usize][danger & 1]
        };
        nudge(own, bonus, MOVE_LIMIT);
        for earlier in preceding {
            nudge(
                &mut self.continuation[earlier.index()][arrival],
                bonus,
                MOVE_LIMIT,
            );
        }
    }

    /// Rewards the quiet move `last` as a reply to `earlier`.
    #[inline(always)]
    pub fn reward_reply(&mut self, [last, earlier]: Preceding, bonus: i32) {
        nudge(
            &mut self.continuation[earlier.index()][last.index()],
            bonus,
            MOVE_LIMIT,
        );
    }

    /// How far searches of similar positions have ended from the net's value, in eighths.
    #[inline(always)]
    pub fn correction(&self, slots: Slots) -> i32 {
        (0..4)
            .map(|kind| i32::from(self.corrections[kind][slots.of(kind)]))
            .sum()
    }

    #[inline(always)]
    pub fn correct(&mut self, slots: Slots, error: i32, depth: i32) {
        let bonus = (error * depth / 8).clamp(-CORRECTION_LIMIT / 4, CORRECTION_LIMIT / 4);
        for (kind, table) in self.corrections.iter_mut().enumerate() {
            nudge(&mut table[slots.of(kind)], bonus, CORRECTION_LIMIT);
        }
    }

    #[inline(always)]
    pub fn prefetch_correction(&self, slots: Slots) {
        for (kind, table) in self.corrections.iter().enumerate() {
            prefetch(&table[slots.of(kind)]);
        }
    }

    /// Starts fetching what `color`'s moves have been worth after `last`.
    #[inline(always)]
    pub fn prefetch_replies(&self, color: Color, last: Arrival) {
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
pub struct Slots(u64);

impl Slots {
    /// The check counts are part of every key, since they change what a structure is worth.
    #[inline(always)]
    pub fn new(board: &Board, preceding: Preceding) -> Self {
        let counts = u16::from(board.needed(Color::White) * 4 + board.needed(Color::Black));
        let state = (counts * 2 + board.turn() as u16) * 907;
        let moves = preceding[0].index() * 769 + preceding[1].index() * 31;
        let keys = board.structure() | u64::from(moves as u16) << 48;
        Self(keys ^ (u64::from(state) * 0x0001_0001_0001_0001))
    }

    #[inline(always)]
    fn of(self, kind: usize) -> usize {
        (self.0 >> (16 * kind)) as usize % CORRECTION_SLOTS
    }
}

#[inline(always)]
fn danger(board: &Board, map: &AttackMap, mv: Move) -> usize {
    let attacked = map.of(!board.turn()).all;
    usize::from(attacked.contains(mv.from())) * 2 + usize::from(attacked.contains(mv.to()))
}

#[inline(always)]
fn victim(board: &Board, mv: Move) -> usize {
    board.role_at(mv.to()).map_or(0, |role| role as usize)
}

/// Moves a value by `bonus`, less the nearer it already is to `limit`.
#[inline(always)]
fn nudge(value: &mut i16, bonus: i32, limit: i32) {
    let (old, bonus) = (i32::from(*value), bonus.clamp(-limit, limit));
    *value = (old + bonus - old * bonus.abs() / limit) as i16;
}
