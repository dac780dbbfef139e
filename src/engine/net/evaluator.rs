//! Evaluates the positions along a line of play, keeping the piece sums up to date move by move.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;
use shakmaty::{Color, Role};

use super::inputs::View;
use super::output::Output;
use super::threats::Active;
use super::{
    Evaluation, HIDDEN_ONE, Net, Row, RowPair, THREAT_ONE, ThreatRow, UNCERTAINTY_RANGE,
    UNCERTAINTY_STEP, WIDTH,
};
use crate::engine::attacks::AttackMap;
use crate::engine::board::Board;
use crate::engine::moves::Move;
use crate::engine::score::{MAX_EVAL, MAX_PLY};
use crate::engine::simd::{InstructionSet, out_of_line};

static ZERO_ROW: Row = Row([0; WIDTH]);

#[derive(Clone)]
struct Frame {
    /// The sum of the piece rows in each colour's view.
    sums: [Row; 2],
    /// None after a move that changes the view, until the sum is needed.
    views: [Option<View>; 2],
}

/// The accumulators of each ply, which one search after another can use.
pub struct Accumulators(Vec<Frame>);

impl Default for Accumulators {
    fn default() -> Self {
        let frame = Frame {
            sums: Zeroable::zeroed(),
            views: [None; 2],
        };
        Self(vec![frame; MAX_PLY + 1])
    }
}

pub struct Evaluator<'a> {
    net: &'a Net,
    frames: &'a mut [Frame],
}

impl<'a> Evaluator<'a> {
    /// Its line starts with the first position that it is given.
    pub fn new(net: &'a Net, accumulators: &'a mut Accumulators) -> Self {
        let frames = &mut accumulators.0;
        // Every later frame is overwritten by the move that leads to it.
        frames[0].views = [None; 2];
        Self { net, frames }
    }

    /// Follows the move, or the null move, that leads from `board` at `ply` to `child`.
    #[inline(always)]
    pub fn make_move(
        &mut self,
        simd: impl InstructionSet,
        ply: usize,
        board: &Board,
        mv: Move,
        child: &Board,
    ) {
        let net = self.net;
        let [before, after, ..] = &mut self.frames[ply..] else {
            return;
        };
        if !mv.is_some() {
            after.clone_from(before);
            return;
        }
        let us = board.turn();
        let from = mv.from();
        let to = mv.to();
        let role = board.occupant(from);
        let victim = board.role_at(to);
        for (color, enemy) in [(us, false), (!us, true)] {
            let view = before.refreshed_view(simd, net, board, color);
            let incremental =
                mv.is_plain() && (enemy || role != Role::King || View::new(child, color) == view);
            after.views[color as usize] = incremental.then_some(view);
            let rows = view.rows(&net.pieces);
            let taken = &rows[view.row(!enemy, victim.unwrap_or(Role::Pawn), to)];
            let mut sum = before.sums[color as usize];
            add(&mut sum, &rows[view.row(enemy, role, to)]);
            subtract(&mut sum, &rows[view.row(enemy, role, from)]);
            subtract(
                &mut sum,
                select_unpredictable(victim.is_some(), taken, &ZERO_ROW),
            );
            after.sums[color as usize] = sum;
        }
    }

    /// Evaluates the position that the moves made lead to at `ply`.
    #[inline(always)]
    pub fn evaluate(
        &mut self,
        simd: impl Output,
        ply: usize,
        board: &Board,
        map: &AttackMap,
    ) -> Evaluation {
        out_of_line!(simd, {
            let net = self.net;
            let frame = &mut self.frames[ply];
            let us = board.turn();
            frame.refreshed_view(simd, net, board, Color::White);
            frame.refreshed_view(simd, net, board, Color::Black);
            let mut hidden = threat_sums(net, Active::new(simd, board, map).inputs());
            let head = &net.heads[board.check_count_bucket(us)];
            for ((row, bias), color) in hidden.iter_mut().zip(&head.hidden_biases).zip([us, !us]) {
                add(row, bias);
                add(row, &frame.sums[color as usize]);
            }
            let [score, excess_error] = simd.outputs(&hidden, head);
            let steps = (excess_error + UNCERTAINTY_STEP / 2).div_euclid(UNCERTAINTY_STEP);
            Evaluation {
                score: score.clamp(-MAX_EVAL, MAX_EVAL),
                uncertainty: steps.clamp(*UNCERTAINTY_RANGE.start(), *UNCERTAINTY_RANGE.end()),
            }
        })
    }
}

/// What the threat `inputs` add to the hidden layer.
#[inline(always)]
fn threat_sums(net: &Net, inputs: &[u16]) -> RowPair {
    /// The neurons whose sums fit in the registers at once.
    const CHUNK: usize = 64;
    const SCALE: i16 = (HIDDEN_ONE / THREAT_ONE) as i16;
    let offsets = ThreatRow::OFFSET * inputs.len() as i16;
    let [mut ours, mut theirs] = [ZERO_ROW; 2];
    for first in (0..WIDTH).step_by(CHUNK) {
        let mut words = [0_i16; CHUNK];
        let mut high_bytes = [0_i16; CHUNK];
        for &input in inputs {
            let ThreatRow(Row(row)) = &net.threats[usize::from(input)];
            for neuron in 0..CHUNK {
                words[neuron] = words[neuron].wrapping_add(row[first + neuron]);
                high_bytes[neuron] = high_bytes[neuron].wrapping_add(row[first + neuron] >> 8);
            }
        }
        for neuron in 0..CHUNK {
            let low_bytes = words[neuron].wrapping_sub(high_bytes[neuron] << 8);
            ours.0[first + neuron] = low_bytes.wrapping_sub(offsets).wrapping_mul(SCALE);
            theirs.0[first + neuron] = high_bytes[neuron].wrapping_mul(SCALE);
        }
    }
    [ours, theirs]
}

impl Frame {
    /// Recomputes `color`'s sum if it is stale, and gives the view that it is in.
    #[inline(always)]
    fn refreshed_view(
        &mut self,
        simd: impl InstructionSet,
        net: &Net,
        board: &Board,
        color: Color,
    ) -> View {
        match self.views[color as usize] {
            Some(view) => view,
            None => out_of_line!(simd, self.refresh(net, board, color)),
        }
    }

    #[inline(always)]
    fn refresh(&mut self, net: &Net, board: &Board, color: Color) -> View {
        let view = View::new(board, color);
        let rows = view.rows(&net.pieces);
        let mut sum = ZERO_ROW;
        for (owner, enemy) in [(color, false), (!color, true)] {
            for square in board.side(owner) {
                add(
                    &mut sum,
                    &rows[view.row(enemy, board.occupant(square), square)],
                );
            }
        }
        self.sums[color as usize] = sum;
        *self.views[color as usize].insert(view)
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
    use crate::engine::simd::{Kernel, Scalar, compiled_for};
    use crate::rules::testing::random_game;
    use shakmaty::{CastlingMode, EnPassantMode, Position, variant::ThreeCheck};

    fn from_scratch(net: &Net, board: &Board) -> Evaluation {
        let mut accumulators = Accumulators::default();
        let mut evaluator = Evaluator::new(net, &mut accumulators);
        evaluator.evaluate(Scalar, 0, board, &AttackMap::new(board))
    }

    fn noise() -> Box<Net> {
        let mut net: Box<Net> = bytemuck::zeroed_box();
        fastrand::Rng::with_seed(1).fill(bytemuck::bytes_of_mut(&mut *net));
        net
    }

    #[test]
    fn incremental_simd_equals_scalar_from_scratch() {
        // Shared, to show that nothing is left over from another game or net.
        let mut accumulators = Accumulators::default();
        for (net, kernel) in
            Kernel::available().flat_map(|kernel| [(Net::embedded(), kernel), (noise(), kernel)])
        {
            for seed in 0..80 {
                let mut rng = fastrand::Rng::with_seed(seed);
                let game = random_game(seed, MAX_PLY - 1);
                let mut board = Board::from(game.start());
                let mut evaluator = Evaluator::new(&net, &mut accumulators);
                for (ply, &mv) in game.moves().iter().enumerate() {
                    compiled_for!(kernel, |simd| evaluator.make_move(
                        simd,
                        ply,
                        &board,
                        mv.into(),
                        &board.after(mv.into())
                    ));
                    board = board.after(mv.into());
                    if rng.bool() {
                        assert_eq!(
                            compiled_for!(kernel, |simd| evaluator.evaluate(
                                simd,
                                ply + 1,
                                &board,
                                &AttackMap::with(simd, &board)
                            )),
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
