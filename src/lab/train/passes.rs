//! The model's forward and backward passes for one sample.

use arrayvec::ArrayVec;

use super::data::Sample;
use super::model::{Head, Model, Row, RowPair, add};
use crate::engine::attacks::AttackMap;
use crate::engine::lanes::Simd;
use crate::engine::net::inputs::View;
use crate::engine::net::threats::Active;
use crate::engine::net::{OUTPUTS, SECOND_WIDTH, WIDTH};
use crate::engine::simd::{Kernel, compiled_for};
use crate::lab::stats::{logit, sigmoid};

/// A larger error pulls no harder. It is mostly a tactic, which the net could only learn by heart.
const ERROR_LIMIT: f32 = 0.08;

/// The second output learns how much further than this the first is from the label, in log odds...
const USUAL_MISS: f32 = 0.35;
/// ...counting no miss as larger than this.
const LARGEST_MISS: f32 = 1.5;
/// The weight of its squared error, small enough to cost the score nothing.
const UNCERTAINTY_WEIGHT: f32 = 0.04;

/// The sum of the samples' squared errors. That is the loss that is reported, as unlike the
/// cross-entropy it is zero for a perfect fit. If given a gradient, it adds the samples'.
pub fn total_loss(model: &Model, samples: &[Sample], mut gradient: Option<&mut Model>) -> f64 {
    let mut loss = 0.0;
    for sample in samples {
        let predicted = predict(model, sample, gradient.as_deref_mut());
        loss += f64::from(predicted - sample.target).powi(2);
    }
    loss
}

/// The model's expected result for the side to move. If given a gradient, it adds the sample's.
fn predict(model: &Model, sample: &Sample, gradient: Option<&mut Model>) -> f32 {
    compiled_for!(Kernel::detect(), |simd| {
        let inputs = Inputs::new(simd, sample);
        let layers = forward(model, &inputs);
        if let Some(gradient) = gradient {
            let errors = output_gradients(layers.outputs, sample.target);
            backward(model, &inputs, &layers, errors, gradient);
        }
        sigmoid(layers.outputs[0])
    })
}

/// The rows of the model that a position uses.
struct Inputs {
    /// Each piece's in both views.
    pieces: ArrayVec<[usize; 2], 32>,
    threats: Active,
    head: usize,
}

impl Inputs {
    #[inline(always)]
    fn new(simd: impl Simd, sample: &Sample) -> Self {
        let board = sample.board();
        let ours = View::new(&board, board.turn());
        let theirs = View::new(&board, !board.turn());
        let mut pieces = ArrayVec::new();
        for (color, role, square) in board.each_piece() {
            pieces.push([
                ours.input(color, role, square),
                theirs.input(color, role, square),
            ]);
        }
        Self {
            pieces,
            threats: Active::new(simd, &board, &AttackMap::with(simd, &board)),
            head: board.check_count_bucket(board.turn()),
        }
    }
}

/// The neurons' values. Those of the two inner layers are clipped, but not yet squared.
struct Layers {
    hidden: RowPair,
    second: [f32; SECOND_WIDTH],
    outputs: [f32; OUTPUTS],
}

#[inline(always)]
fn forward(model: &Model, inputs: &Inputs) -> Layers {
    let head = &model.heads[inputs.head];
    let mut hidden = [[0.0; WIDTH]; 2];
    for view in 0..2 {
        let mut sum = head.hidden_biases[view];
        for piece in &inputs.pieces {
            add(&mut sum, &model.pieces[piece[view]]);
        }
        for &input in inputs.threats.inputs() {
            add(&mut sum, &model.threats[usize::from(input)][view]);
        }
        for (value, sum) in hidden[view].iter_mut().zip(sum) {
            *value = sum.clamp(0.0, 1.0);
        }
    }
    let active = squared(&hidden);
    let mut second = [0.0; SECOND_WIDTH];
    let mut outputs = [0.0; OUTPUTS];
    for neuron in 0..SECOND_WIDTH {
        let sum = dot(&active, &head.second[neuron]);
        if neuron < OUTPUTS {
            outputs[neuron] += sum + head.output_biases[neuron];
        }
        second[neuron] = (sum + head.second_biases[neuron]).clamp(0.0, 1.0);
        for (output, weights) in outputs.iter_mut().zip(&head.outputs) {
            *output += second[neuron] * second[neuron] * weights[neuron];
        }
    }
    Layers {
        hidden,
        second,
        outputs,
    }
}

/// The gradients of the score's cross-entropy, and of the uncertainty's squared error.
#[inline(always)]
fn output_gradients([score, uncertainty]: [f32; OUTPUTS], target: f32) -> [f32; OUTPUTS] {
    let miss = (logit(target) - score).abs().min(LARGEST_MISS);
    [
        (sigmoid(score) - target).clamp(-ERROR_LIMIT, ERROR_LIMIT),
        (USUAL_MISS + uncertainty - miss) * UNCERTAINTY_WEIGHT,
    ]
}

/// Adds to `gradient` what follows from the outputs' gradients.
#[inline(always)]
fn backward(
    model: &Model,
    inputs: &Inputs,
    layers: &Layers,
    by_output: [f32; OUTPUTS],
    gradient: &mut Model,
) {
    let head_gradient = &mut gradient.heads[inputs.head];
    let by_hidden = backward_in_head(&model.heads[inputs.head], layers, by_output, head_gradient);
    for (view, by_hidden) in by_hidden.into_iter().enumerate() {
        add(&mut head_gradient.hidden_biases[view], &by_hidden);
        for piece in &inputs.pieces {
            add(&mut gradient.pieces[piece[view]], &by_hidden);
        }
        for &input in inputs.threats.inputs() {
            add(&mut gradient.threats[usize::from(input)][view], &by_hidden);
        }
    }
}

/// Adds to the head's `gradient`, and returns that of the hidden layer's sums.
#[inline(always)]
fn backward_in_head(
    head: &Head,
    layers: &Layers,
    by_output: [f32; OUTPUTS],
    gradient: &mut Head,
) -> RowPair {
    let active = squared(&layers.hidden);
    let mut by_active = [[0.0; WIDTH]; 2];
    for (neuron, &value) in layers.second.iter().enumerate() {
        let mut by_sum = 0.0;
        for (output, error) in by_output.into_iter().enumerate() {
            gradient.outputs[output][neuron] += error * value * value;
            by_sum += error * head.outputs[output][neuron] * slope(value);
        }
        gradient.second_biases[neuron] += by_sum;
        if neuron < OUTPUTS {
            gradient.output_biases[neuron] += by_output[neuron];
            by_sum += by_output[neuron];
        }
        if by_sum == 0.0 {
            continue;
        }
        for view in 0..2 {
            add_times(&mut gradient.second[neuron][view], &active[view], by_sum);
            add_times(&mut by_active[view], &head.second[neuron][view], by_sum);
        }
    }
    let hidden = layers.hidden.as_flattened();
    for (gradient, &value) in by_active.as_flattened_mut().iter_mut().zip(hidden) {
        *gradient *= slope(value);
    }
    by_active
}

/// The activation's derivative, given the clipped value.
#[inline(always)]
fn slope(value: f32) -> f32 {
    if value < 1.0 { 2.0 * value } else { 0.0 }
}

#[inline(always)]
fn squared(values: &RowPair) -> RowPair {
    let mut squares = *values;
    for value in squares.as_flattened_mut() {
        *value *= *value;
    }
    squares
}

#[inline(always)]
fn add_times(sum: &mut Row, row: &Row, factor: f32) {
    for (sum, value) in sum.iter_mut().zip(row) {
        *sum += value * factor;
    }
}

/// Summed in lanes and then by halves, as the compiler may not reorder floating-point sums.
#[inline(always)]
fn dot(first: &RowPair, second: &RowPair) -> f32 {
    const LANES: usize = 16;
    let mut sums = [0.0; LANES];
    let first = first.as_flattened().as_chunks::<LANES>().0;
    let second = second.as_flattened().as_chunks::<LANES>().0;
    for (first, second) in first.iter().zip(second) {
        for lane in 0..LANES {
            sums[lane] += first[lane] * second[lane];
        }
    }
    let mut sums = std::hint::black_box(sums);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    sums[0]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::board::Board;
    use crate::engine::net::{
        Accumulators, Evaluator, Net, SCORE_SCALE, UNCERTAINTY_RANGE, UNCERTAINTY_STEP,
    };
    use crate::engine::simd::Scalar;
    use crate::rules::testing::random_game;

    fn outputs(model: &Model, board: &Board) -> [f32; OUTPUTS] {
        forward(model, &Inputs::new(Scalar, &Sample::new(board, 0.5))).outputs
    }

    #[test]
    fn the_float_model_agrees_with_the_engine() {
        let net = Net::embedded();
        let model = Model::from_net(&net);
        for seed in 0..200 {
            let board = Board::from(random_game(seed, 50).position());
            let mut accumulators = Accumulators::default();
            let mut evaluator = Evaluator::new(&net, &mut accumulators);
            let eval = evaluator.evaluate(Scalar, 0, &board, &AttackMap::new(&board));
            let [score, uncertainty] = outputs(&model, &board);
            let expected = sigmoid(eval.score as f32 / SCORE_SCALE as f32);
            assert!((sigmoid(score) - expected).abs() < 0.005);
            let steps = uncertainty * SCORE_SCALE as f32 / UNCERTAINTY_STEP as f32;
            let (least, most) = UNCERTAINTY_RANGE.into_inner();
            assert!((steps.clamp(least as f32, most as f32) - eval.uncertainty as f32).abs() < 0.7);
        }
    }

    #[test]
    fn each_outputs_gradient_matches_finite_differences() {
        const STEP: f32 = 0.001;
        let mut model = Model::from_net(&Net::embedded());
        let board = Board::from(random_game(5, 30).position());
        let inputs = Inputs::new(Scalar, &Sample::new(&board, 0.5));
        for (output, by_output) in [[1.0, 0.0], [0.0, 1.0]].into_iter().enumerate() {
            let mut gradient: Box<Model> = bytemuck::zeroed_box();
            let layers = forward(&model, &inputs);
            backward(&model, &inputs, &layers, by_output, &mut gradient);
            let gradient = gradient.rows().as_flattened();
            let steep = Vec::from_iter((0..gradient.len()).filter(|&at| gradient[at].abs() > 0.02));
            assert!(steep.len() > 100);
            for at in steep {
                let weight = model.rows().as_flattened()[at];
                let [above, below, unchanged] = [STEP, -STEP, 0.0].map(|change| {
                    model.rows_mut().as_flattened_mut()[at] = weight + change;
                    forward(&model, &inputs).outputs[output]
                });
                // A step to one side may cross the point where a neuron is clipped.
                let slopes = [(above - unchanged) / STEP, (unchanged - below) / STEP];
                let expected = gradient[at];
                let agrees = |slope: f32| (slope / expected - 1.0).abs() < 0.1;
                assert!(slopes.into_iter().any(agrees), "{slopes:?}, not {expected}");
            }
        }
    }

    #[test]
    fn unused_neurons_get_inputs_without_changing_an_output() {
        let starter = super::super::starter::model();
        let mut model = super::super::starter::model();
        model.randomise_unused_neurons(&mut fastrand::Rng::with_seed(1));
        assert!(model.pieces[0][WIDTH - 1] != 0.0);
        assert!(model.heads[0].second[SECOND_WIDTH - 1][0][0] != 0.0);
        for seed in 0..20 {
            let board = Board::from(random_game(seed, 50).position());
            assert_eq!(outputs(&model, &board), outputs(&starter, &board));
        }
    }
}
