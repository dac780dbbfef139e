//! Hands out a node's moves, most promising first, generating each kind only when it is reached.

use std::hint::black_box;

use arrayvec::ArrayVec;
use shakmaty::{Bitboard, Role};

use super::history::{History, PreviousMoves};
use super::{Params, Searcher, check_threats};
use crate::engine::attacks::AttackMap;
use crate::engine::board::{Board, role_index};
use crate::engine::movegen::MoveGenerator;
use crate::engine::moves::{MAX_MOVES, Move};
use crate::engine::net::Output;
use crate::engine::see;
use crate::engine::simd::out_of_line;
use crate::engine::table::Table;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Hash,
    GenerateNoisy,
    Noisy,
    Checks,
    Quiets,
    /// Captures and checks that lose material.
    Losing,
}

/// Which moves a node wants. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MoveFilter {
    GoodNoisy,
    GoodChecks,
    /// Every capture, promotion and check.
    Forcing,
    All,
}

/// A move, and what ordering it has shown.
#[derive(Clone, Copy)]
pub struct PickedMove {
    pub mv: Move,
    pub noisy: bool,
    pub checks: bool,
    /// Known to be a quiet move that threatens a check.
    pub threatens_check: bool,
    /// Known not to lose material, beyond the value of a check that it gives.
    pub passes_see: bool,
}

/// Keeps a tuned value from overflowing a capture's score.
const MAX_CHECK_BONUS: i32 = 3000;

/// Entries that are compared at once.
const CHUNK: usize = 32;

/// Moves to be taken in order of score. Most are never reached, so they are not sorted.
#[derive(Default)]
struct ScoredMoves {
    /// A score above a move.
    entries: ArrayVec<u32, { MAX_MOVES + CHUNK }>,
    /// The best entry not yet taken, or zero. It is found a move early, so nothing waits for it.
    best: u32,
}

impl ScoredMoves {
    /// Scores beyond 262,000 either way count as equal.
    #[inline(always)]
    fn add(&mut self, mv: Move, score: i32) {
        let entry = (((score >> 3) + 0x8000).clamp(1, 0xffff) as u32) << 16 | u32::from(mv.0);
        self.entries.push(entry);
        self.best = self.best.max(entry);
    }

    /// Call once every move has its score. Zeros rank last, and fill up the last chunk.
    #[inline(always)]
    fn finish_scoring(&mut self) {
        let _ = self.entries.try_extend_from_slice(&[0; CHUNK]);
    }

    #[inline(always)]
    fn peek(&self) -> Option<Move> {
        (self.best != 0).then_some(Move(self.best as u16))
    }

    #[inline(always)]
    fn next(&mut self) -> Option<Move> {
        let mv = self.peek()?;
        // Entries below the best one wrap around, and the nearest comes out largest.
        let mut step = 0;
        for chunk in self.entries.as_chunks::<CHUNK>().0 {
            // Unless it is hidden, the compiler works across the chunks, which is far slower.
            let steps = black_box(chunk).map(|entry| entry.wrapping_sub(self.best));
            step = steps.into_iter().fold(step, u32::max);
        }
        self.best = self.best.wrapping_add(step);
        Some(mv)
    }
}

pub struct MovePicker<'a, S> {
    simd: S,
    board: &'a Board,
    map: &'a AttackMap,
    generator: MoveGenerator<'a>,
    pub filter: MoveFilter,
    stage: Stage,
    hash_move: Move,
    previous_moves: PreviousMoves,
    params: &'a Params,
    table: &'a Table,
    /// The material that a check may give up and still count as good.
    check_value: i32,
    moves: ScoredMoves,
    losing: ArrayVec<Move, MAX_MOVES>,
    next_losing: usize,
    /// By role. Known once the quiet moves are reached.
    check_threats: [Bitboard; 6],
    /// A quiet move to try early.
    pub killer: Move,
}

impl<'a, S: Output> Searcher<'a, S> {
    #[inline(always)]
    pub(super) fn picker(
        &self,
        board: &'a Board,
        map: &'a AttackMap,
        ply: usize,
        filter: MoveFilter,
        hash_move: Move,
    ) -> MovePicker<'a, S> {
        let params = self.params();
        MovePicker {
            simd: self.simd,
            board,
            map,
            generator: MoveGenerator::new(board, map),
            filter,
            stage: Stage::Hash,
            hash_move,
            previous_moves: self.stack[ply].previous_moves,
            params,
            table: self.context.table,
            check_value: params.check_value(board),
            moves: ScoredMoves::default(),
            losing: ArrayVec::new(),
            next_losing: 0,
            check_threats: [Bitboard::EMPTY; 6],
            killer: Move::NONE,
        }
    }
}

impl<S: Output> MovePicker<'_, S> {
    #[inline(always)]
    pub fn next(&mut self, history: &History) -> Option<PickedMove> {
        loop {
            match self.stage {
                Stage::Hash => {
                    self.stage = Stage::GenerateNoisy;
                    if self.hash_move.is_some() && self.generator.is_legal(self.hash_move) {
                        let picked = self.describe(self.hash_move);
                        self.table
                            .prefetch(self.board.approximate_key_after(picked.mv, picked.checks));
                        if self.filter == MoveFilter::All
                            || picked.noisy
                            || picked.checks && self.filter >= MoveFilter::GoodChecks
                        {
                            return Some(picked);
                        }
                    }
                }
                Stage::GenerateNoisy => self.generate(Stage::Noisy, history),
                Stage::Noisy | Stage::Checks => {
                    if let Some(picked) = self.next_good() {
                        return Some(picked);
                    }
                    if self.stage == Stage::Noisy && self.filter >= MoveFilter::GoodChecks {
                        self.generate(Stage::Checks, history);
                    } else if self.filter == MoveFilter::All {
                        self.generate(Stage::Quiets, history);
                    } else if self.filter == MoveFilter::Forcing {
                        self.stage = Stage::Losing;
                    } else {
                        return None;
                    }
                }
                Stage::Quiets => {
                    if self.filter == MoveFilter::All
                        && let Some(mv) = self.next_best()
                    {
                        self.prefetch_next_quiet();
                        let role = role_index(self.board.occupant(mv.from()));
                        return Some(PickedMove {
                            mv,
                            noisy: false,
                            checks: false,
                            threatens_check: self.check_threats[role].contains(mv.to()),
                            passes_see: false,
                        });
                    }
                    self.stage = Stage::Losing;
                }
                Stage::Losing => {
                    self.next_losing += 1;
                    return Some(self.describe(*self.losing.get(self.next_losing - 1)?));
                }
            }
        }
    }

    #[inline(always)]
    fn describe(&self, mv: Move) -> PickedMove {
        PickedMove {
            mv,
            noisy: self.board.is_noisy(mv),
            checks: self.map.gives_check(self.board, mv),
            threatens_check: false,
            passes_see: false,
        }
    }

    /// Begins a stage with moves of its own. Out of line, to keep it out of the search's loops.
    #[inline(always)]
    fn generate(&mut self, stage: Stage, history: &History) {
        self.stage = stage;
        self.moves.entries.clear();
        match stage {
            Stage::Noisy => out_of_line!(self.simd, self.score_noisy(history)),
            Stage::Checks => out_of_line!(self.simd, self.score_checks(history)),
            _ => out_of_line!(self.simd, self.score_quiets(history)),
        }
    }

    #[inline(always)]
    fn score_noisy(&mut self, history: &History) {
        let board = self.board;
        let map = self.map;
        let params = self.params.in_force();
        let check_value = self.check_value.clamp(0, MAX_CHECK_BONUS);
        let table = self.table;
        self.generator.noisy(
            #[inline(always)]
            |mv| {
                let checks = map.gives_check(board, mv);
                table.prefetch(board.approximate_key_after(mv, checks));
                let gain = see::gain(board, mv) + check_value * i32::from(checks);
                let score = params.order_material * gain + history.noisy(board, map, mv);
                self.moves.add(mv, score);
            },
        );
        self.moves.finish_scoring();
    }

    #[inline(always)]
    fn score_checks(&mut self, history: &History) {
        let board = self.board;
        let previous_moves = self.previous_moves;
        let attacked = self.map.of(!board.turn()).all;
        let params = self.params.in_force();
        if self.map.may_check(board) {
            self.generator.quiet_checks(
                #[inline(always)]
                |mv| {
                    self.table.prefetch(board.approximate_key_after(mv, true));
                    let penalty =
                        params.order_attacked_check * i32::from(attacked.contains(mv.to()));
                    self.moves
                        .add(mv, history.quiet_check(board, previous_moves, mv) - penalty);
                },
            );
        }
        self.moves.finish_scoring();
    }

    #[inline(always)]
    fn score_quiets(&mut self, history: &History) {
        let (board, map) = (self.board, self.map);
        let (us, previous_moves, killer) = (board.turn(), self.previous_moves, self.killer);
        let theirs = map.of(!us);
        let params = self.params.in_force();
        self.check_threats = check_threats::squares(self.simd, board, map);
        self.generator.quiet_others(
            #[inline(always)]
            |role, mv| {
                let unsafe_squares = theirs.by_cheaper_than(role);
                let escapes = i32::from(unsafe_squares.contains(mv.from()))
                    - i32::from(unsafe_squares.contains(mv.to()));
                let threatens_check = self.check_threats[role_index(role)].contains(mv.to());
                let score = history.quiet(us, theirs.all, previous_moves, role, mv)
                    + params.order_escape * escapes
                    + params.order_check_threat * i32::from(threatens_check)
                    + params.order_killer * i32::from(mv == killer);
                self.moves.add(mv, score);
            },
        );
        self.moves.finish_scoring();
        self.prefetch_next_quiet();
    }

    #[inline(always)]
    fn prefetch_next_quiet(&self) {
        if let Some(mv) = self.moves.peek() {
            self.table
                .prefetch(self.board.approximate_key_after(mv, false));
        }
    }

    #[inline(always)]
    fn next_best(&mut self) -> Option<Move> {
        loop {
            let mv = self.moves.next()?;
            if mv != self.hash_move {
                return Some(mv);
            }
        }
    }

    /// The best remaining move that does not lose material. Those that do are kept for last.
    #[inline(always)]
    fn next_good(&mut self) -> Option<PickedMove> {
        while let Some(mv) = self.next_best() {
            let noisy = self.stage == Stage::Noisy;
            let checks = !noisy || self.map.gives_check(self.board, mv);
            let underpromotion = !checks && mv.promotion().is_some_and(|role| role != Role::Queen);
            let allowance = if checks {
                self.check_value
            } else {
                self.params.in_force().good_capture_margin
            };
            if !underpromotion && see::at_least(self.simd, self.board, self.map, mv, -allowance) {
                return Some(PickedMove {
                    mv,
                    noisy,
                    checks,
                    threatens_check: false,
                    passes_see: true,
                });
            }
            self.losing.push(mv);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_scored_moves_comes_out_best_first() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..=MAX_MOVES as u16 {
            // Some are equal, and some are beyond the range.
            let scores: Vec<i32> = (0..count).map(|_| random.i32(-40..40) * 8192).collect();
            let mut moves = ScoredMoves::default();
            for (number, &score) in (1..).zip(&scores) {
                moves.add(Move(number), score);
            }
            moves.finish_scoring();

            let mut expected: Vec<u16> = (1..=count).collect();
            expected
                .sort_by_key(|&number| scores[usize::from(number) - 1].clamp(-262_144, 262_144));
            expected.reverse();
            let taken = std::iter::from_fn(|| moves.next()).take(MAX_MOVES + 1);
            assert_eq!(taken.map(|mv| mv.0).collect::<Vec<_>>(), expected);
        }
    }
}
