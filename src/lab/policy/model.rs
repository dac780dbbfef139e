//! The policy in floating point, trained by AdaGrad one position at a time.

use arrayvec::ArrayVec;

use super::samples::Sample;
use crate::engine::attacks::AttackMap;
use crate::engine::board::role_index;
use crate::engine::lanes::Simd;
use crate::engine::net::{HEADS, HIDDEN_ONE};
use crate::engine::policy::inputs::{self, End, MoveInputs};
use crate::engine::policy::{GAIN_OFFSET, GAIN_SCALE, OUTPUT_ONE, Policy, WIDTH};
use crate::lab::stats::sigmoid;

/// Gains near this one are learned most exactly. How bad a bad move is hardly matters.
const FOCUS: f32 = -50.0;
/// A position's inputs are many, so they take smaller steps than a move's.
const POSITION_RATE: f32 = 0.4;
const OUTPUT_RATE: f32 = 2.0;
/// Keeps the engine's sum of 32-bit products from overflowing.
const MAX_OUTPUT_WEIGHT: f32 = 15.0;

type Row = [f32; WIDTH];

#[derive(Clone, Copy)]
struct Parameter {
    weights: Row,
    /// The sum of the squares of its gradients so far.
    squares: f32,
}

impl Parameter {
    #[inline(always)]
    fn step(&mut self, gradient: &Row, mean_square: f32, rate: f32) {
        self.squares += mean_square;
        let step = rate / self.squares.sqrt();
        for (weight, gradient) in self.weights.iter_mut().zip(gradient) {
            *weight -= step * gradient;
        }
    }
}

pub struct Model {
    inputs: Vec<Parameter>,
    outputs: [Parameter; 6],
}

impl Model {
    pub fn random(rng: &mut fastrand::Rng) -> Self {
        let mut input = |_| Parameter {
            weights: std::array::from_fn(|_| (rng.f32() - 0.5) / 20.0),
            squares: 0.01,
        };
        let mut inputs = Vec::from_iter((0..inputs::COUNT).map(&mut input));
        // Every position has one of these, so they start each neuron where it is active.
        for bias in &mut inputs[inputs::CHECK_COUNTS..][..HEADS] {
            bias.weights = [0.3; WIDTH];
        }
        let output = Parameter {
            weights: std::array::from_fn(|neuron| if neuron % 2 == 0 { 0.6 } else { -0.6 }),
            squares: 1.0,
        };
        Self {
            inputs,
            outputs: [output; 6],
        }
    }

    /// Takes a step for each move. Returns the sum of their squared errors before it.
    #[inline(always)]
    pub fn learn(&mut self, simd: impl Simd, sample: &Sample, rate: f32) -> f32 {
        let board = &sample.board;
        let map = AttackMap::with(simd, board);
        let move_inputs = MoveInputs::new(simd, board, &map);
        let mut position = ArrayVec::<usize, 64>::new();
        inputs::of_position(board, &map, sample.evaluation, |input| position.push(input));
        let position_sum = self.sum([0.0; WIDTH], &position);
        let mut position_gradient = [0.0; WIDTH];
        let mut loss = 0.0;
        for moves in sample.gains.chunk_by(|a, b| a.0.from() == b.0.from()) {
            let from = moves[0].0.from();
            let role = board.occupant(from);
            let origin = move_inputs.at(End::Origin, role, from);
            let origin_sum = self.sum(position_sum, &origin);
            let output_weights = self.outputs[role_index(role)].weights;
            let mut origin_gradient = [0.0; WIDTH];
            let mut output_gradient = [0.0; WIDTH];
            for &(mv, gain) in moves {
                let destination = move_inputs.at(End::Destination, role, mv.to());
                let hidden = self.sum(origin_sum, &destination);
                let clipped = each(|neuron| hidden[neuron].clamp(0.0, 1.0));
                let active = each(|neuron| clipped[neuron] * clipped[neuron]);
                let output = dot(&active, &output_weights);
                let predicted = GAIN_OFFSET as f32 + GAIN_SCALE as f32 * output;
                let error = squashed(predicted) - squashed(gain as f32);
                loss += error * error;

                let slope = each(|neuron| 2.0 * clipped[neuron] * f32::from(hidden[neuron] < 1.0));
                let gradient = each(|neuron| error * output_weights[neuron] * slope[neuron]);
                self.step(&destination, &gradient, rate);
                origin_gradient = each(|neuron| origin_gradient[neuron] + gradient[neuron]);
                output_gradient = each(|neuron| output_gradient[neuron] + error * active[neuron]);
            }
            self.step(&origin, &origin_gradient, rate);
            let mean_square = mean_square(&output_gradient);
            self.outputs[role_index(role)].step(&output_gradient, mean_square, OUTPUT_RATE * rate);
            position_gradient = each(|neuron| position_gradient[neuron] + origin_gradient[neuron]);
        }
        self.step(&position, &position_gradient, POSITION_RATE * rate);
        loss
    }

    #[inline(always)]
    fn sum(&self, mut sum: Row, inputs: &[usize]) -> Row {
        for &input in inputs {
            let weights = &self.inputs[input].weights;
            sum = each(|neuron| sum[neuron] + weights[neuron]);
        }
        sum
    }

    #[inline(always)]
    fn step(&mut self, inputs: &[usize], gradient: &Row, rate: f32) {
        let mean_square = mean_square(gradient);
        for &input in inputs {
            self.inputs[input].step(gradient, mean_square, rate);
        }
    }

    pub fn quantise(&self) -> Box<Policy> {
        let mut policy: Box<Policy> = bytemuck::zeroed_box();
        let rounded = |weight: f32, one: i32| (weight * one as f32).round() as i16;
        for (row, input) in policy.inputs.iter_mut().zip(&self.inputs) {
            row.0 = input.weights.map(|weight| rounded(weight, HIDDEN_ONE));
        }
        for (row, output) in policy.outputs.iter_mut().zip(&self.outputs) {
            let limited = |weight: f32| weight.clamp(-MAX_OUTPUT_WEIGHT, MAX_OUTPUT_WEIGHT);
            row.0 = output.weights.map(|w| rounded(limited(w), OUTPUT_ONE));
        }
        policy
    }
}

/// A gain as a number from 0 to 1. The loss is the cross-entropy of two such numbers.
#[inline(always)]
fn squashed(gain: f32) -> f32 {
    sigmoid((gain - FOCUS) / GAIN_SCALE as f32)
}

#[inline(always)]
fn each(value_of: impl Fn(usize) -> f32) -> Row {
    let mut row = [0.0; WIDTH];
    for (neuron, value) in row.iter_mut().enumerate() {
        *value = value_of(neuron);
    }
    row
}

/// Eight sums side by side, which the compiler can keep in one register.
#[inline(always)]
fn dot(a: &Row, b: &Row) -> f32 {
    let mut sums = [0.0; 8];
    for neuron in 0..WIDTH {
        sums[neuron % 8] += a[neuron] * b[neuron];
    }
    sums.iter().sum()
}

#[inline(always)]
fn mean_square(row: &Row) -> f32 {
    dot(row, row) / WIDTH as f32
}
