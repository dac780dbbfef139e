//! A net set by formula, for the first generation of self-play.

use shakmaty::Role;

use super::model::{Model, Row};
use crate::engine::board::role_index;
use crate::engine::net::{SCORE_SCALE, WIDTH, inputs, threats};

const NEURONS: usize = 4;
const HEAD_WEIGHT: f32 = 3.0;

/// It knows only material, the check counts and available checks. Its neurons sit at one half,
/// where their square is nearly linear.
pub fn model() -> Box<Model> {
    let mut model: Box<Model> = bytemuck::zeroed_box();
    let by_remaining_checks = [700.0, 220.0, 0.0];
    for (index, head) in model.heads.iter_mut().enumerate() {
        head.hidden_biases = [[0.5; WIDTH]; 2];
        head.second[0] = [used_neurons(HEAD_WEIGHT), used_neurons(-HEAD_WEIGHT)];
        let lead = by_remaining_checks[index / 3] - by_remaining_checks[index % 3];
        head.output_biases[0] = lead / SCORE_SCALE as f32;
    }
    let values = [100.0, 380.0, 400.0, 580.0, 1150.0, 0.0];
    for bucket in model.pieces.chunks_mut(inputs::PER_BUCKET) {
        for (role, value) in Role::ALL.into_iter().zip(values) {
            for square in 0..64_usize {
                let from_edge = |line: usize| line.min(7 - line) as f32;
                let central = if role == Role::King { -10.0 } else { 6.0 }
                    * (from_edge(square % 8) + from_edge(square / 8));
                bucket[role_index(role) * 64 + square] = points(value + central);
                bucket[(6 + role_index(role)) * 64 + square] = points(-value - central);
            }
        }
    }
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
    model
}

fn used_neurons(weight: f32) -> Row {
    std::array::from_fn(|neuron| f32::from(neuron < NEURONS) * weight)
}

/// The weights of an input that is worth `score` in one view.
fn points(score: f32) -> Row {
    used_neurons(score / (SCORE_SCALE as f32 * 2.0 * HEAD_WEIGHT * NEURONS as f32))
}
