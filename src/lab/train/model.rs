//! The net in floating point: its forward and backward passes, and its conversion to and from integers.

use arrayvec::ArrayVec;
use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;
use shakmaty::Role;

use super::data::{Sample, sigmoid};
use crate::engine::attacks::AttackMap;
use crate::engine::board::role_index;
use crate::engine::net::inputs::{self, View};
use crate::engine::net::threats::{self, Active};
use crate::engine::net::{self, HEAD_ONE, HEADS, HIDDEN_ONE, Net, SCORE_SCALE, WIDTH};

/// No weight is larger, which keeps the integer net's sums from overflowing.
pub const WEIGHT_LIMIT: f32 = 3.9;

type Row = [f32; WIDTH];
type RowPair = [Row; 2];

/// Weights, or their gradients. The arrays by head have one more entry, which all heads
/// share: a rare pair of counts then only has to learn how it differs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Model {
    pieces: [Row; inputs::COUNT],
    threats: [RowPair; threats::COUNT],
    biases: [RowPair; HEADS + 1],
    heads: [RowPair; HEADS + 1],
    head_biases: Row,
}

const SHARED: usize = HEADS;

impl Model {
    pub fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    pub fn random(rng: &mut fastrand::Rng) -> Box<Self> {
        let mut model: Box<Self> = bytemuck::zeroed_box();
        let mut scatter =
            |weights: &mut [f32], reach: f32| weights.fill_with(|| (rng.f32() * 2.0 - 1.0) * reach);
        scatter(model.pieces.as_flattened_mut(), 0.03);
        scatter(model.threats.as_flattened_mut().as_flattened_mut(), 0.02);
        scatter(model.heads[SHARED].as_flattened_mut(), 0.15);
        model.biases[SHARED] = [[0.25; WIDTH]; 2];
        model
    }

    /// A net that knows only material, the check counts and available checks, for the first
    /// generation of self-play. Its neurons sit at one half, where their square is nearly linear.
    pub fn starter() -> Box<Self> {
        const NEURONS: usize = 4;
        const HEAD_WEIGHT: f32 = 3.0;
        let points = |score: f32| -> Row {
            std::array::from_fn(|neuron| {
                f32::from(neuron < NEURONS) * score
                    / (SCORE_SCALE as f32 * 2.0 * HEAD_WEIGHT * NEURONS as f32)
            })
        };
        let mut model: Box<Self> = bytemuck::zeroed_box();
        model.biases[SHARED] = [[0.5; WIDTH]; 2];
        model.heads[SHARED] = [HEAD_WEIGHT, -HEAD_WEIGHT]
            .map(|weight| std::array::from_fn(|neuron| f32::from(neuron < NEURONS) * weight));
        for (role, worth) in Role::ALL
            .into_iter()
            .zip([100.0, 380.0, 400.0, 580.0, 1150.0, 0.0])
        {
            for square in 0..64_usize {
                let from_edge = |line: usize| line.min(7 - line) as f32;
                let central = if role == Role::King { -10.0 } else { 6.0 }
                    * (from_edge(square % 8) + from_edge(square / 8));
                model.pieces[role_index(role) * 64 + square] = points(worth + central);
                model.pieces[(6 + role_index(role)) * 64 + square] = points(-worth - central);
            }
        }
        for (side, sign) in [(0, 1.0), (threats::PER_SIDE, -1.0)] {
            for (range, score) in [
                (threats::CHECKS..threats::RING, 70.0),
                (threats::RING..threats::RING_ROLES, 25.0),
            ] {
                range.for_each(|input| {
                    model.threats[side + input] = [points(sign * score), points(-sign * score)]
                });
            }
        }
        let by_needed = [700.0, 220.0, 0.0];
        for head in 0..HEADS {
            model.head_biases[head] =
                (by_needed[head / 3] - by_needed[head % 3]) / SCORE_SCALE as f32;
        }
        model
    }

    pub fn from_net(net: &Net) -> Box<Self> {
        let row = |row: &net::Row, one: i32| -> Row {
            row.0.map(|weight| f32::from(weight) / one as f32)
        };
        let mut model: Box<Self> = bytemuck::zeroed_box();
        model
            .pieces
            .iter_mut()
            .zip(&net.pieces)
            .for_each(|(to, from)| *to = row(from, HIDDEN_ONE));
        model
            .threats
            .iter_mut()
            .zip(&net.threats)
            .for_each(|(to, from)| *to = from.map(|from| row(&from, HIDDEN_ONE)));
        for (to, from, one) in [
            (&mut model.biases, &net.biases, HIDDEN_ONE),
            (&mut model.heads, &net.heads, HEAD_ONE),
        ] {
            for (view, neuron) in
                (0..2).flat_map(|view| (0..WIDTH).map(move |neuron| (view, neuron)))
            {
                let weights = from
                    .each_ref()
                    .map(|pair| f32::from(pair[view].0[neuron]) / one as f32);
                let mean = weights.iter().sum::<f32>() / HEADS as f32;
                to[SHARED][view][neuron] = mean;
                (0..HEADS).for_each(|head| to[head][view][neuron] = weights[head] - mean);
            }
        }
        model.head_biases = row(&net.head_biases, SCORE_SCALE);
        model
    }

    pub fn quantise(&self) -> Box<Net> {
        let row =
            |row: &Row, one: i32| net::Row(row.map(|weight| (weight * one as f32).round() as i16));
        let mut net: Box<Net> = bytemuck::zeroed_box();
        net.pieces
            .iter_mut()
            .zip(&self.pieces)
            .for_each(|(to, from)| *to = row(from, HIDDEN_ONE));
        net.threats
            .iter_mut()
            .zip(&self.threats)
            .for_each(|(to, from)| *to = from.map(|from| row(&from, HIDDEN_ONE)));
        for head in 0..HEADS {
            net.biases[head] = with_shared(&self.biases, head).map(|from| row(&from, HIDDEN_ONE));
            net.heads[head] = with_shared(&self.heads, head).map(|from| row(&from, HEAD_ONE));
        }
        net.head_biases = row(&self.head_biases, SCORE_SCALE);
        net
    }
}

#[inline(always)]
fn add(sum: &mut Row, row: &Row) {
    sum.iter_mut()
        .zip(row)
        .for_each(|(sum, value)| *sum += value);
}

#[inline(always)]
fn with_shared(by_head: &[RowPair; HEADS + 1], head: usize) -> RowPair {
    let mut pair = by_head[SHARED];
    add(&mut pair[0], &by_head[head][0]);
    add(&mut pair[1], &by_head[head][1]);
    pair
}

/// The squared error of the model on one sample. Adds its gradient to `gradient`, if given.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+popcnt"))]
pub fn pass(model: &Model, sample: &Sample, gradient: Option<&mut Model>) -> f32 {
    let board = sample.board();
    let threats = Active::new(&board, &AttackMap::new(&board));
    let head = board.count_pair(board.turn());
    let views = [
        View::new(&board, board.turn()),
        View::new(&board, !board.turn()),
    ];
    let pieces: ArrayVec<[usize; 2], 32> = board
        .each_piece()
        .map(|(color, role, square)| views.map(|view| view.input(color, role, square)))
        .collect();

    let (mut hidden, weights) = (
        with_shared(&model.biases, head),
        with_shared(&model.heads, head),
    );
    let mut products = [0.0; WIDTH];
    for view in 0..2 {
        let mut sum = hidden[view];
        for piece in &pieces {
            add(&mut sum, &model.pieces[piece[view]]);
        }
        for &input in threats.inputs() {
            add(&mut sum, &model.threats[usize::from(input)][view]);
        }
        for neuron in 0..WIDTH {
            hidden[view][neuron] = sum[neuron].clamp(0.0, 1.0);
            products[neuron] += hidden[view][neuron] * hidden[view][neuron] * weights[view][neuron];
        }
    }
    let predicted = sigmoid(products.iter().sum::<f32>() + model.head_biases[head]);
    let error = predicted - sample.target;
    let Some(gradient) = gradient else {
        return error * error;
    };

    let slope = 2.0 * error * predicted * (1.0 - predicted);
    gradient.head_biases[head] += slope;
    for view in 0..2 {
        let (mut to_head, mut to_hidden) = ([0.0; WIDTH], [0.0; WIDTH]);
        for neuron in 0..WIDTH {
            let value = hidden[view][neuron];
            to_head[neuron] = slope * value * value;
            to_hidden[neuron] = if value < 1.0 {
                slope * 2.0 * value * weights[view][neuron]
            } else {
                0.0
            };
        }
        for index in [head, SHARED] {
            add(&mut gradient.heads[index][view], &to_head);
            add(&mut gradient.biases[index][view], &to_hidden);
        }
        for piece in &pieces {
            add(&mut gradient.pieces[piece[view]], &to_hidden);
        }
        for &input in threats.inputs() {
            add(&mut gradient.threats[usize::from(input)][view], &to_hidden);
        }
    }
    error * error
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::board::Board;
    use crate::engine::net::{Evaluator, Kernel};
    use crate::rules::testing::random_game;

    #[test]
    fn the_float_model_agrees_with_the_engine() {
        let model = Model::from_net(&Net::embedded());
        assert!(model.quantise().encode() == Net::embedded().encode());
        let mut evaluator = Evaluator::new(Net::embedded(), Kernel::detect());
        for seed in 0..200 {
            let board = Board::from(random_game(seed, 50).position());
            evaluator.set_root(&board);
            let expected = sigmoid(
                evaluator.evaluate(0, &board, &AttackMap::new(&board)) as f32 / SCORE_SCALE as f32,
            );
            assert!(pass(&model, &Sample::new(&board, expected), None).sqrt() < 0.005);
        }
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut model = Model::random(&mut fastrand::Rng::with_seed(1));
        let sample = Sample::new(&Board::from(random_game(5, 30).position()), 0.9);
        let mut gradient: Box<Model> = bytemuck::zeroed_box();
        pass(&model, &sample, Some(&mut gradient));
        let gradient = gradient.values_mut();
        let steep: Vec<usize> = (0..gradient.len())
            .filter(|&at| gradient[at].abs() > 0.005)
            .collect();
        assert!(steep.len() > 100);
        for &at in steep.iter().step_by(17) {
            let mut loss_after = |change: f32| {
                model.values_mut()[at] += change;
                pass(&model, &sample, None)
            };
            let measured = (loss_after(0.002) - loss_after(-0.004)) / 0.004;
            loss_after(0.002);
            assert!((measured / gradient[at] - 1.0).abs() < 0.05, "weight {at}");
        }
    }
}
