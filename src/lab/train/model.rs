//! The net in floating point: its forward and backward passes, and its conversion to and from
//! integers.

use arrayvec::ArrayVec;
use bytemuck::{Pod, Zeroable};

use shakmaty::Role;

use super::data::{Sample, sigmoid};
use crate::engine::attacks::AttackMap;
use crate::engine::board::role_index;
use crate::engine::lanes::Simd;
use crate::engine::net::inputs::{self, View};
use crate::engine::net::threats::{self, Active};
use crate::engine::net::{
    self, HEAD_ONE, HEADS, HIDDEN_ONE, Net, SCORE_SCALE, THREAT_ONE, ThreatRows, WIDTH,
};
use crate::engine::simd::{Kernel, compiled_for};

/// No weight is larger, which keeps the integer net's sums from overflowing.
const WEIGHT_LIMIT: f32 = 3.9;
const THREAT_LIMIT: f32 = i8::MAX as f32 / THREAT_ONE as f32;

/// A larger error pulls no harder. It is mostly a tactic, which the net could only learn by heart.
const ERROR_LIMIT: f32 = 0.08;

pub type Row = [f32; WIDTH];
type RowPair = [Row; 2];

/// Weights, or their gradients.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Model {
    threats: [RowPair; threats::COUNT],
    pieces: [Row; inputs::COUNT],
    biases: [RowPair; HEADS],
    heads: [RowPair; HEADS],
    head_biases: Row,
}

/// How one row of the model is trained.
#[derive(Clone, Copy)]
pub struct RowConfig {
    /// The rows of a family are alike but for the king's bucket or the check counts.
    pub family: Option<usize>,
    pub limit: f32,
}

impl Model {
    pub fn rows(&self) -> &[Row] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    pub fn rows_mut(&mut self) -> &mut [Row] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    /// One for each of [`Self::rows`]. Threat rows learn better without families.
    pub fn row_configs() -> impl Iterator<Item = RowConfig> {
        let threat = RowConfig {
            family: None,
            limit: THREAT_LIMIT,
        };
        let pieces = (0..inputs::COUNT).map(|input| Some(input % inputs::PER_BUCKET));
        let by_head = |first: usize| {
            (0..2 * HEADS).map(move |row| Some(inputs::PER_BUCKET + first + row % 2))
        };
        let families = pieces.chain(by_head(0)).chain(by_head(2)).chain([None]);
        std::iter::repeat_n(threat, 2 * threats::COUNT).chain(families.map(|family| RowConfig {
            family,
            limit: WEIGHT_LIMIT,
        }))
    }

    /// Each neuron starts out counting for one side as much as against the other, which
    /// trains to a clearly lower loss than random heads do.
    pub fn random(rng: &mut fastrand::Rng) -> Box<Self> {
        let mut model: Box<Self> = bytemuck::zeroed_box();
        model.pieces[..inputs::PER_BUCKET]
            .as_flattened_mut()
            .fill_with(|| (rng.f32() * 2.0 - 1.0) * 0.04);
        model.copy_first_bucket();
        let head: Row = std::array::from_fn(|neuron| [0.25, -0.25][neuron % 2]);
        model.heads = [[head, head.map(|weight| -weight)]; HEADS];
        model.biases = [[[0.25; WIDTH]; 2]; HEADS];
        model
    }

    fn copy_first_bucket(&mut self) {
        for bucket in 1..inputs::BUCKETS {
            self.pieces
                .copy_within(..inputs::PER_BUCKET, bucket * inputs::PER_BUCKET);
        }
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
        model.biases = [[[0.5; WIDTH]; 2]; HEADS];
        model.heads = [[HEAD_WEIGHT, -HEAD_WEIGHT]
            .map(|weight| std::array::from_fn(|neuron| f32::from(neuron < NEURONS) * weight));
            HEADS];
        for (role, value) in Role::ALL
            .into_iter()
            .zip([100.0, 380.0, 400.0, 580.0, 1150.0, 0.0])
        {
            for square in 0..64_usize {
                let from_edge = |line: usize| line.min(7 - line) as f32;
                let central = if role == Role::King { -10.0 } else { 6.0 }
                    * (from_edge(square % 8) + from_edge(square / 8));
                model.pieces[role_index(role) * 64 + square] = points(value + central);
                model.pieces[(6 + role_index(role)) * 64 + square] = points(-value - central);
            }
        }
        model.copy_first_bucket();
        for (side, sign) in [(0, 1.0), (threats::PER_SIDE, -1.0)] {
            for (range, score) in [
                (threats::CHECKS..threats::LATER_CHECKS, 70.0),
                (threats::LATER_CHECKS..threats::ALL_CHECKS, 35.0),
            ] {
                for input in range {
                    model.threats[side + input] = [points(sign * score), points(-sign * score)];
                }
            }
        }
        let by_remaining_checks = [700.0, 220.0, 0.0];
        for head in 0..HEADS {
            model.head_biases[head] = (by_remaining_checks[head / 3]
                - by_remaining_checks[head % 3])
                / SCORE_SCALE as f32;
        }
        model
    }

    pub fn from_net(net: &Net) -> Box<Self> {
        let row = |row: &net::Row, one: i32| -> Row {
            row.0.map(|weight| f32::from(weight) / one as f32)
        };
        let mut model: Box<Self> = bytemuck::zeroed_box();
        for (to, from) in model.pieces.iter_mut().zip(&net.pieces) {
            *to = row(from, HIDDEN_ONE);
        }
        for (to, from) in model.threats.iter_mut().zip(&net.threats) {
            *to = from
                .0
                .map(|row| row.map(|weight| f32::from(weight) / THREAT_ONE as f32));
        }
        model.biases = net
            .biases
            .map(|pair| pair.map(|from| row(&from, HIDDEN_ONE)));
        model.heads = net.heads.map(|pair| pair.map(|from| row(&from, HEAD_ONE)));
        model.head_biases = row(&net.head_biases, SCORE_SCALE);
        model
    }

    pub fn quantise(&self) -> Box<Net> {
        let row =
            |row: &Row, one: i32| net::Row(row.map(|weight| (weight * one as f32).round() as i16));
        let mut net: Box<Net> = bytemuck::zeroed_box();
        for (to, from) in net.pieces.iter_mut().zip(&self.pieces) {
            *to = row(from, HIDDEN_ONE);
        }
        for (to, from) in net.threats.iter_mut().zip(&self.threats) {
            *to = ThreatRows(
                from.map(|row| row.map(|weight| (weight * THREAT_ONE as f32).round() as i8)),
            );
        }
        net.biases = self
            .biases
            .map(|pair| pair.map(|from| row(&from, HIDDEN_ONE)));
        net.heads = self.heads.map(|pair| pair.map(|from| row(&from, HEAD_ONE)));
        net.head_biases = row(&self.head_biases, SCORE_SCALE);
        net
    }
}

#[inline(always)]
pub fn add(sum: &mut Row, row: &Row) {
    for (sum, value) in sum.iter_mut().zip(row) {
        *sum += value;
    }
}

/// The model's expected result for the side to move. If given a gradient, it adds that of the
/// cross-entropy with the sample's label, as limited by [`ERROR_LIMIT`].
pub fn predict(model: &Model, sample: &Sample, gradient: Option<&mut Model>) -> f32 {
    compiled_for!(Kernel::detect(), |simd| predict_with(
        simd, model, sample, gradient
    ))
}

#[inline(always)]
fn predict_with(
    simd: impl Simd,
    model: &Model,
    sample: &Sample,
    gradient: Option<&mut Model>,
) -> f32 {
    let board = sample.board();
    let threats = Active::new(simd, &board, &AttackMap::new(&board));
    let head = board.check_count_bucket(board.turn());
    let views = [
        View::new(&board, board.turn()),
        View::new(&board, !board.turn()),
    ];
    let mut pieces: ArrayVec<[usize; 2], 32> = ArrayVec::new();
    for (color, role, square) in board.each_piece() {
        pieces.push([
            views[0].input(color, role, square),
            views[1].input(color, role, square),
        ]);
    }

    let [mut ours, mut theirs] = model.biases[head];
    let weights = &model.heads[head];
    for piece in &pieces {
        add(&mut ours, &model.pieces[piece[0]]);
        add(&mut theirs, &model.pieces[piece[1]]);
    }
    for &input in threats.inputs() {
        add(&mut ours, &model.threats[usize::from(input)][0]);
        add(&mut theirs, &model.threats[usize::from(input)][1]);
    }
    let mut hidden = [ours, theirs];
    let mut products = [0.0; 16];
    for view in 0..2 {
        for neuron in 0..WIDTH {
            let value = hidden[view][neuron].clamp(0.0, 1.0);
            hidden[view][neuron] = value;
            products[neuron % 16] += value * value * weights[view][neuron];
        }
    }
    let predicted = sigmoid(products.iter().sum::<f32>() + model.head_biases[head]);
    let Some(gradient) = gradient else {
        return predicted;
    };

    let output_gradient = (predicted - sample.target).clamp(-ERROR_LIMIT, ERROR_LIMIT);
    gradient.head_biases[head] += output_gradient;
    let mut to_hidden = [[0.0; WIDTH]; 2];
    for view in 0..2 {
        for neuron in 0..WIDTH {
            let value = hidden[view][neuron];
            gradient.heads[head][view][neuron] += output_gradient * value * value;
            to_hidden[view][neuron] = if value < 1.0 {
                output_gradient * 2.0 * value * weights[view][neuron]
            } else {
                0.0
            };
        }
        add(&mut gradient.biases[head][view], &to_hidden[view]);
    }
    for piece in &pieces {
        add(&mut gradient.pieces[piece[0]], &to_hidden[0]);
        add(&mut gradient.pieces[piece[1]], &to_hidden[1]);
    }
    for &input in threats.inputs() {
        add(&mut gradient.threats[usize::from(input)][0], &to_hidden[0]);
        add(&mut gradient.threats[usize::from(input)][1], &to_hidden[1]);
    }
    predicted
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::board::Board;
    use crate::engine::net::{Accumulators, Evaluator};
    use crate::engine::simd::Scalar;
    use crate::rules::testing::random_game;

    #[test]
    fn the_float_model_agrees_with_the_engine() {
        let net = Net::embedded();
        let model = Model::from_net(&net);
        assert!(model.quantise().encode() == net.encode());
        for seed in 0..200 {
            let board = Board::from(random_game(seed, 50).position());
            let mut accumulators = Accumulators::default();
            let mut evaluator = Evaluator::new(&net, &mut accumulators);
            let score = evaluator.evaluate(Scalar, 0, &board, &AttackMap::new(&board));
            let expected = sigmoid(score as f32 / SCORE_SCALE as f32);
            assert!(
                (predict(&model, &Sample::new(&board, expected), None) - expected).abs() < 0.005
            );
        }
    }

    #[test]
    fn every_row_has_a_config() {
        assert_eq!(Model::row_configs().count(), Model::starter().rows().len());
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut model = Model::random(&mut fastrand::Rng::with_seed(1));
        let mut sample = Sample::new(&Board::from(random_game(5, 30).position()), 0.0);
        sample.target = predict(&model, &sample, None) + 0.07;
        let mut gradient: Box<Model> = bytemuck::zeroed_box();
        predict(&model, &sample, Some(&mut gradient));
        let gradient = gradient.rows().as_flattened();
        let steep: Vec<usize> = (0..gradient.len())
            .filter(|&at| gradient[at].abs() > 0.005)
            .collect();
        assert!(steep.len() > 100);
        for &at in steep.iter().step_by(97) {
            let mut loss_after = |change: f32| {
                model.rows_mut().as_flattened_mut()[at] += change;
                let predicted = predict(&model, &sample, None);
                let predicted = f64::from(predicted);
                let target = f64::from(sample.target);
                -target * predicted.ln() - (1.0 - target) * (1.0 - predicted).ln()
            };
            let measured = (loss_after(0.002) - loss_after(-0.004)) / 0.004;
            loss_after(0.002);
            assert!(
                (measured as f32 / gradient[at] - 1.0).abs() < 0.05,
                "weight {at}"
            );
        }
    }
}
