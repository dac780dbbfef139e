//! The evaluation net: sparse inputs, a hidden layer for each side's view, and a head with a
//! small second layer for each pair of check counts. `docs/internals/engine.md` describes it.

mod evaluator;
mod file;
pub mod inputs;
mod output;
mod reach;
mod shared;
pub mod threats;
mod version_2;

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};

pub use evaluator::{Accumulators, Evaluator};
pub use output::Output;
pub use shared::SharedNet;

/// Hidden neurons in one side's view.
pub const WIDTH: usize = 64;
/// Neurons in the second layer.
pub const SECOND_WIDTH: usize = 16;
pub const HEADS: usize = 9;
/// The score, then its uncertainty.
pub const OUTPUTS: usize = 2;
/// A neuron's input is stored times this, and clipped to between 0 and this.
pub const HIDDEN_ONE: i32 = 1024;
/// Threat weights are stored times this, in a byte each so that more of them stay in the cache.
pub const THREAT_ONE: i32 = 256;
/// A squared activation of 1 is stored as this.
pub const ACTIVE_ONE: i32 = 4096;
/// A head's weights are stored times this.
pub const HEAD_ONE: i32 = 512;
/// An output of 1 is this score, and odds of e to 1.
pub const SCORE_SCALE: i32 = 400;
/// The points of expected error in one step of [`Evaluation::uncertainty`].
pub const UNCERTAINTY_STEP: i32 = 24;
pub const UNCERTAINTY_RANGE: RangeInclusive<i32> = -5..=10;

/// What the net says of a position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evaluation {
    /// For the side to move.
    pub score: i32,
    /// How much further than usual a search is expected to end from the score, in steps.
    pub uncertainty: i32,
}

/// One value for each hidden neuron of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [i16; WIDTH]);

/// A row for the view of the side to move, then one for the other side's.
pub type RowPair = [Row; 2];

/// A threat input's weights. Each word has a byte for each view: the side to move's below, plus
/// [`Self::OFFSET`], and the other side's above. Adding whole words then sums both views at once.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct ThreatRow(Row);

impl ThreatRow {
    /// Keeps the low byte positive, so that it borrows nothing from the high one.
    const OFFSET: i16 = 128;

    /// From weights in the order of a [`RowPair`].
    pub fn new([ours, theirs]: [[i8; WIDTH]; 2]) -> Self {
        Self(Row(std::array::from_fn(|neuron| {
            i16::from(theirs[neuron]) << 8 | (i16::from(ours[neuron]) + Self::OFFSET)
        })))
    }

    #[cfg(feature = "lab")]
    pub fn weights(&self) -> [[i8; WIDTH]; 2] {
        let words = self.0.0;
        [
            words.map(|word| ((word & 255) - Self::OFFSET) as i8),
            words.map(|word| (word >> 8) as i8),
        ]
    }
}

/// The second layer's weights: for each two neighbouring hidden neurons, those of every neuron.
pub type SecondWeights = [[[i16; 2]; SECOND_WIDTH]; WIDTH];

/// The part of the net that belongs to one pair of check counts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Head {
    pub hidden_biases: RowPair,
    /// The first neurons' sums also go straight to the outputs, one to each.
    pub second: SecondWeights,
    pub second_biases: [i16; SECOND_WIDTH],
    pub outputs: [[i16; SECOND_WIDTH]; OUTPUTS],
    /// In score units. Only the first [`OUTPUTS`] are used.
    pub output_biases: [i16; SECOND_WIDTH],
}

impl Head {
    /// The weight of the second layer's `neuron` for a hidden neuron in a view.
    pub fn second_weight_mut(&mut self, neuron: usize, view: usize, hidden: usize) -> &mut i16 {
        let input = view * WIDTH + hidden;
        &mut self.second[input / 2][neuron][input % 2]
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Net {
    pub threats: [ThreatRow; threats::COUNT],
    pub pieces: [Row; inputs::COUNT],
    pub heads: [Head; HEADS],
}
