//! The net's weights in floating point: how they start, and their conversion to and from integers.

use bytemuck::{Pod, Zeroable};

use crate::engine::net::{
    self, HEAD_ONE, HEADS, HIDDEN_ONE, Net, OUTPUTS, SCORE_SCALE, SECOND_WIDTH, THREAT_ONE,
    ThreatRow, WIDTH, inputs, threats,
};

/// No weight is larger, which keeps the integer net's sums from overflowing.
const WEIGHT_LIMIT: f32 = 3.9;
const THREAT_LIMIT: f32 = i8::MAX as f32 / THREAT_ONE as f32;

pub type Row = [f32; WIDTH];
pub type RowPair = [Row; 2];

/// Weights, or their gradients.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Model {
    pub threats: [RowPair; threats::COUNT],
    pub pieces: [Row; inputs::COUNT],
    pub heads: [Head; HEADS],
}

/// A [`net::Head`] in whole rows, as the optimiser needs. The last ones are not filled.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Head {
    pub hidden_biases: RowPair,
    pub second: [RowPair; SECOND_WIDTH],
    pub second_biases: Row,
    pub outputs: [Row; OUTPUTS],
    pub output_biases: Row,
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
        const PER_HEAD: usize = size_of::<Head>() / size_of::<Row>();
        let threat = RowConfig {
            family: None,
            limit: THREAT_LIMIT,
        };
        let pieces = (0..inputs::COUNT).map(|input| input % inputs::PER_BUCKET);
        let heads = (0..HEADS * PER_HEAD).map(|row| inputs::PER_BUCKET + row % PER_HEAD);
        let others = pieces.chain(heads).map(|family| RowConfig {
            family: Some(family),
            limit: WEIGHT_LIMIT,
        });
        std::iter::repeat_n(threat, 2 * threats::COUNT).chain(others)
    }

    /// Each neuron starts out counting for one side as much as against the other, which
    /// trains to a clearly lower loss than random heads do.
    pub fn random(rng: &mut fastrand::Rng) -> Box<Self> {
        let mut model: Box<Self> = bytemuck::zeroed_box();
        model.randomise_unused_neurons(rng);
        let weights: Row = std::array::from_fn(|neuron| [0.25, -0.25][neuron % 2]);
        for head in &mut model.heads {
            head.second[0] = [weights, weights.map(|weight| -weight)];
        }
        model
    }

    /// Gives random inputs to the neurons that nothing reads, as in a net widened with zeros. They
    /// could never learn otherwise. No output changes.
    pub fn randomise_unused_neurons(&mut self, rng: &mut fastrand::Rng) {
        let mut up_to = |limit: f32| (rng.f32() * 2.0 - 1.0) * limit;
        for neuron in 0..WIDTH {
            let mut readers = self
                .heads
                .iter()
                .flat_map(|head| head.second.as_flattened());
            if readers.any(|row| row[neuron] != 0.0) {
                continue;
            }
            for input in 0..inputs::PER_BUCKET {
                let weight = up_to(0.04);
                for bucket in self.pieces.chunks_mut(inputs::PER_BUCKET) {
                    bucket[input][neuron] = weight;
                }
            }
            for row in self
                .heads
                .iter_mut()
                .flat_map(|head| &mut head.hidden_biases)
            {
                row[neuron] = 0.25;
            }
        }
        for neuron in OUTPUTS..SECOND_WIDTH {
            let mut readers = self.heads.iter().flat_map(|head| &head.outputs);
            if readers.any(|row| row[neuron] != 0.0) {
                continue;
            }
            let weights = [[0.0; WIDTH]; 2].map(|row| row.map(|_| up_to(0.2)));
            for head in &mut self.heads {
                head.second[neuron] = weights;
                head.second_biases[neuron] = 0.4;
            }
        }
    }

    pub fn from_net(net: &Net) -> Box<Self> {
        let mut model: Box<Self> = bytemuck::zeroed_box();
        for (to, from) in model.threats.iter_mut().zip(&net.threats) {
            *to = from.weights().map(|view| to_floats(&view, THREAT_ONE));
        }
        for (to, from) in model.pieces.iter_mut().zip(&net.pieces) {
            *to = to_floats(&from.0, HIDDEN_ONE);
        }
        for (to, from) in model.heads.iter_mut().zip(&net.heads) {
            to.hidden_biases = from.hidden_biases.map(|row| to_floats(&row.0, HIDDEN_ONE));
            for (neuron, views) in to.second.iter_mut().enumerate() {
                let weights = from.second.map(|by_neuron| by_neuron[neuron]);
                let (ours, theirs) = weights.as_flattened().split_at(WIDTH);
                *views = [ours, theirs].map(|view| to_floats(view, HEAD_ONE));
            }
            to.second_biases = to_floats(&from.second_biases, HIDDEN_ONE);
            to.outputs = from.outputs.map(|row| to_floats(&row, HEAD_ONE));
            to.output_biases = to_floats(&from.output_biases, SCORE_SCALE);
        }
        model
    }

    pub fn quantise(&self) -> Box<Net> {
        let mut net: Box<Net> = bytemuck::zeroed_box();
        for (to, from) in net.threats.iter_mut().zip(&self.threats) {
            let views = from.map(|row| to_integers(&row, THREAT_ONE).map(|weight| weight as i8));
            *to = ThreatRow::new(views);
        }
        for (to, from) in net.pieces.iter_mut().zip(&self.pieces) {
            *to = net::Row(to_integers(from, HIDDEN_ONE));
        }
        for (to, from) in net.heads.iter_mut().zip(&self.heads) {
            to.hidden_biases = from
                .hidden_biases
                .map(|row| net::Row(to_integers(&row, HIDDEN_ONE)));
            for (neuron, views) in from.second.iter().enumerate() {
                for (view, row) in views.iter().enumerate() {
                    let weights: [i16; WIDTH] = to_integers(row, HEAD_ONE);
                    for (hidden, weight) in weights.into_iter().enumerate() {
                        *to.second_weight_mut(neuron, view, hidden) = weight;
                    }
                }
            }
            to.second_biases = to_integers(&from.second_biases, HIDDEN_ONE);
            to.outputs = from.outputs.map(|row| to_integers(&row, HEAD_ONE));
            to.output_biases = to_integers(&from.output_biases, SCORE_SCALE);
        }
        net
    }
}

/// `one` is the integer that stands for 1. The rest of the row is zero.
fn to_floats<T: Copy + Into<f32>>(weights: &[T], one: i32) -> Row {
    let mut row = [0.0; WIDTH];
    for (to, &from) in row.iter_mut().zip(weights) {
        *to = from.into() / one as f32;
    }
    row
}

/// The first `N` of a row.
fn to_integers<const N: usize>(row: &Row, one: i32) -> [i16; N] {
    std::array::from_fn(|index| (row[index] * one as f32).round() as i16)
}

#[inline(always)]
pub fn add(sum: &mut Row, row: &Row) {
    for (sum, value) in sum.iter_mut().zip(row) {
        *sum += value;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_net_survives_conversion_to_floats_and_back() {
        let net = Net::embedded();
        assert!(Model::from_net(&net).quantise().encode() == net.encode());
    }

    #[test]
    fn every_row_has_a_config() {
        let model: Box<Model> = bytemuck::zeroed_box();
        assert_eq!(Model::row_configs().count(), model.rows().len());
    }
}
