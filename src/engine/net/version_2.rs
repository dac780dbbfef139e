//! Reads a version 2 net into today's shape, in which it gives exactly the scores that it did.

use bytemuck::{Pod, Zeroable};

use super::{HEADS, Net, ThreatRow, inputs, threats};

const WIDTH: usize = 64;
const PIECE_INPUTS: usize = 4 * inputs::PER_BUCKET;
const THREATS_PER_SIDE: usize = 5516;
pub const SHAPE: [usize; 4] = [WIDTH, PIECE_INPUTS, 2 * THREATS_PER_SIDE, HEADS];

/// For each of today's king buckets, the one that it was part of.
const KING_BUCKETS: [usize; inputs::BUCKETS] = [0, 1, 1, 1, 2, 2, 3, 3];

/// Each group of one side's threat inputs: its size, and how many times today's net has it, as it
/// tells more cases apart. Today's later groups have no counterpart.
const THREAT_GROUPS: [(usize, usize); 14] = [
    (270, 1),
    (480, 1),
    (768, 1),
    (512, 3),
    (512, 3),
    (96, 16),
    (1536, 1),
    (48, 32),
    (216, 1),
    (36, 1),
    (240, 3),
    (576, 3),
    (64, 1),
    (162, 1),
];

/// What follows the header. There is no second layer and no uncertainty.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Body {
    threats: [[[[i8; WIDTH]; 2]; THREATS_PER_SIDE]; 2],
    pieces: [[i16; WIDTH]; PIECE_INPUTS],
    hidden_biases: [[[i16; WIDTH]; 2]; HEADS],
    score_weights: [[[i16; WIDTH]; 2]; HEADS],
    /// Only the first [`HEADS`] are used.
    score_biases: [i16; WIDTH],
}

/// An input that was split gives its weights to every part. Every other new weight is zero.
pub fn upgrade(old: &Body) -> Box<Net> {
    let mut net: Box<Net> = bytemuck::zeroed_box();
    net.threats.fill(ThreatRow::new([[0; WIDTH]; 2]));
    for (side, old_side) in net.threats.chunks_mut(threats::PER_SIDE).zip(&old.threats) {
        for (row, old_input) in side.iter_mut().zip(old_threat_inputs()) {
            *row = ThreatRow::new(old_side[old_input]);
        }
    }
    for (input, row) in net.pieces.iter_mut().enumerate() {
        let old_bucket = KING_BUCKETS[input / inputs::PER_BUCKET];
        let old_input = old_bucket * inputs::PER_BUCKET + input % inputs::PER_BUCKET;
        row.0 = old.pieces[old_input].map(i16::from_le);
    }
    for (index, head) in net.heads.iter_mut().enumerate() {
        for view in 0..2 {
            head.hidden_biases[view].0 = old.hidden_biases[index][view].map(i16::from_le);
            for (hidden, &weight) in old.score_weights[index][view].iter().enumerate() {
                *head.second_weight_mut(0, view, hidden) = i16::from_le(weight);
            }
        }
        head.output_biases[0] = i16::from_le(old.score_biases[index]);
    }
    net
}

/// For each of today's threat inputs of a side that has a counterpart, that one.
fn old_threat_inputs() -> Vec<usize> {
    let mut old_inputs = Vec::new();
    let mut first = 0;
    for (size, copies) in THREAT_GROUPS {
        for _ in 0..copies {
            old_inputs.extend(first..first + size);
        }
        first += size;
    }
    old_inputs
}
