//! Evaluates the positions along a line of play, updating the piece sums only when asked for a value.

use std::sync::Arc;

use arrayvec::ArrayVec;
use bytemuck::Zeroable;
use shakmaty::{Color, Role, Square};

use super::inputs::View;
use super::kernel::{self, Kernel};
use super::threats::Active;
use super::{ACTIVE_ONE, HEAD_ONE, Net, Row, RowPair, SCORE_SCALE};
use crate::engine::attacks::AttackMap;
use crate::engine::board::Board;
use crate::engine::moves::Move;
use crate::engine::score::{MAX_EVAL, MAX_PLY};

type Placed = (Color, Role, Square);

#[derive(Clone)]
struct Frame {
    /// The sum of the piece rows in each colour's view.
    sums: [Row; 2],
    /// The view that each sum is up to date for.
    valid_for: [Option<View>; 2],
    /// How this position differs from the one before.
    added: ArrayVec<Placed, 2>,
    removed: ArrayVec<Placed, 2>,
}

pub struct Evaluator {
    net: Arc<Net>,
    kernel: Kernel,
    frames: Vec<Frame>,
}

impl Evaluator {
    pub fn new(net: Arc<Net>, kernel: Kernel) -> Self {
        let frame = Frame {
            sums: Zeroable::zeroed(),
            valid_for: [None; 2],
            added: ArrayVec::new(),
            removed: ArrayVec::new(),
        };
        Self {
            net,
            kernel,
            frames: vec![frame; MAX_PLY + 1],
        }
    }

    pub fn set_root(&mut self, board: &Board) {
        for color in Color::ALL {
            self.refresh(0, board, View::new(board, color), color);
        }
    }

    /// Notes the move, or the pass, played from `board` at `ply`.
    #[inline]
    pub fn record(&mut self, ply: usize, board: &Board, mv: Move) {
        let frame = &mut self.frames[ply + 1];
        frame.valid_for = [None; 2];
        frame.added.clear();
        frame.removed.clear();
        if !mv.is_some() {
            return;
        }
        let (us, role) = (board.turn(), board.occupant(mv.from()));
        frame.removed.push((us, role, mv.from()));
        frame
            .added
            .push((us, mv.promotion().unwrap_or(role), mv.to()));
        if let Some(victim) = board.role_at(mv.to()) {
            frame.removed.push((!us, victim, mv.to()));
        } else if mv.is_castle() {
            let (from, to) = mv.rook_path();
            frame.removed.push((us, Role::Rook, from));
            frame.added.push((us, Role::Rook, to));
        } else if mv.is_en_passant() {
            frame.removed.push((!us, Role::Pawn, mv.passed_pawn()));
        }
    }

    /// The value, for the side to move, of the position that the recorded moves lead to at `ply`.
    #[inline]
    #[allow(unsafe_code)]
    pub fn evaluate(&mut self, ply: usize, board: &Board, map: &AttackMap) -> i32 {
        let head = board.count_pair(board.turn());
        let output = match self.kernel {
            Kernel::Scalar => {
                kernel::output_scalar(&self.hidden(ply, board, map), &self.net.heads[head])
            }
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `Kernel::detect` makes this variant, after finding these features.
            Kernel::Avx2(_) => unsafe { self.output_avx2(ply, board, map, head) },
        };
        let score = i64::from(output) * i64::from(SCORE_SCALE) / i64::from(ACTIVE_ONE * HEAD_ONE);
        (score as i32 + i32::from(self.net.head_biases.0[head])).clamp(-MAX_EVAL, MAX_EVAL)
    }

    /// Everything below is inlined here, and so compiled a second time for these features.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn output_avx2(&mut self, ply: usize, board: &Board, map: &AttackMap, head: usize) -> i32 {
        kernel::output_avx2(&self.hidden(ply, board, map), &self.net.heads[head])
    }

    #[inline(always)]
    fn hidden(&mut self, ply: usize, board: &Board, map: &AttackMap) -> RowPair {
        let us = board.turn();
        let threats = Active::new(board, map);
        self.catch_up(ply, board, Color::White);
        self.catch_up(ply, board, Color::Black);
        let [mut ours, mut theirs] = self.net.biases[board.count_pair(us)];
        add(&mut ours, &self.frames[ply].sums[us as usize]);
        add(&mut theirs, &self.frames[ply].sums[!us as usize]);
        for &input in threats.inputs() {
            let rows = &self.net.threats[usize::from(input)];
            add(&mut ours, &rows[0]);
            add(&mut theirs, &rows[1]);
        }
        [ours, theirs]
    }

    #[inline(always)]
    fn catch_up(&mut self, ply: usize, board: &Board, color: Color) {
        let (view, side) = (View::new(board, color), color as usize);
        let known = self.frames[..=ply]
            .iter()
            .rposition(|frame| frame.valid_for[side].is_some());
        let Some(known) = known.filter(|&known| self.frames[known].valid_for[side] == Some(view))
        else {
            return self.refresh(ply, board, view, color);
        };
        let mut sum = self.frames[known].sums[side];
        for frame in &mut self.frames[known + 1..=ply] {
            for &(color, role, square) in &frame.added {
                add(&mut sum, &self.net.pieces[view.input(color, role, square)]);
            }
            for &(color, role, square) in &frame.removed {
                subtract(&mut sum, &self.net.pieces[view.input(color, role, square)]);
            }
            frame.sums[side] = sum;
            frame.valid_for[side] = Some(view);
        }
    }

    #[inline(always)]
    fn refresh(&mut self, ply: usize, board: &Board, view: View, color: Color) {
        let mut sum = Row::zeroed();
        for (color, role, square) in board.each_piece() {
            add(&mut sum, &self.net.pieces[view.input(color, role, square)]);
        }
        self.frames[ply].sums[color as usize] = sum;
        self.frames[ply].valid_for[color as usize] = Some(view);
    }
}

#[inline(always)]
fn add(sum: &mut Row, row: &Row) {
    for (sum, weight) in sum.0.iter_mut().zip(&row.0) {
        *sum = sum.wrapping_add(*weight);
    }
}

#[inline(always)]
fn subtract(sum: &mut Row, row: &Row) {
    for (sum, weight) in sum.0.iter_mut().zip(&row.0) {
        *sum = sum.wrapping_sub(*weight);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::random_game;
    use shakmaty::{CastlingMode, EnPassantMode, Position, variant::ThreeCheck};

    fn from_scratch(net: &Arc<Net>, board: &Board) -> i32 {
        let mut evaluator = Evaluator::new(Arc::clone(net), Kernel::Scalar);
        evaluator.set_root(board);
        evaluator.evaluate(0, board, &AttackMap::new(board))
    }

    fn noise() -> Arc<Net> {
        let mut net: Box<Net> = bytemuck::zeroed_box();
        fastrand::Rng::with_seed(1).fill(bytemuck::bytes_of_mut(&mut *net));
        net.into()
    }

    #[test]
    fn incremental_simd_equals_scalar_from_scratch() {
        for net in [Net::embedded(), noise()] {
            let mut evaluator = Evaluator::new(Arc::clone(&net), Kernel::detect());
            for seed in 0..150 {
                let mut rng = fastrand::Rng::with_seed(seed);
                let game = random_game(seed, MAX_PLY - 1);
                let mut board = Board::from(game.start());
                evaluator.set_root(&board);
                for (ply, &mv) in game.moves().iter().enumerate() {
                    evaluator.record(ply, &board, mv.into());
                    board = board.after(mv.into());
                    if rng.bool() {
                        assert_eq!(
                            evaluator.evaluate(ply + 1, &board, &AttackMap::new(&board)),
                            from_scratch(&net, &board)
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn swapping_the_colours_changes_nothing() {
        let net = noise();
        for seed in 0..200 {
            let position = random_game(seed, 60).position().clone();
            let mirrored: ThreeCheck = position
                .to_setup(EnPassantMode::Legal)
                .into_mirrored()
                .position(CastlingMode::Standard)
                .unwrap();
            assert_eq!(
                from_scratch(&net, &Board::from(&position)),
                from_scratch(&net, &Board::from(&mirrored))
            );
        }
    }
}
