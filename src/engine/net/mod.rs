//! The evaluation net: sparse inputs, one hidden layer for each side's view, and a head
//! for each pair of check counts. `docs/engine.md` describes it and its file format.

mod evaluator;
pub mod inputs;
mod output;
mod reach;
mod shared;
pub mod threats;

use bytemuck::{Pod, Zeroable};

pub use evaluator::{Accumulators, Evaluator};
pub use output::Output;
pub use shared::SharedNet;

/// Hidden neurons in one side's view.
pub const WIDTH: usize = 64;
pub const HEADS: usize = 9;
/// A hidden neuron's input is stored times this, and clipped to between 0 and this.
pub const HIDDEN_ONE: i32 = 1024;
/// Threat weights are stored times this, in a byte each so that more of them stay in the cache.
pub const THREAT_ONE: i32 = 256;
/// A squared activation of 1 is stored as this.
pub const ACTIVE_ONE: i32 = 4096;
/// Head weights are stored times this.
pub const HEAD_ONE: i32 = 512;
/// An output of 1 is this score, and odds of e to 1.
pub const SCORE_SCALE: i32 = 400;

static EMBEDDED: &[u8] = include_bytes!("thrice.net");

const MAGIC: &[u8; 8] = b"THRICENN";
const VERSION: u32 = 2;
const SHAPE: [usize; 4] = [WIDTH, inputs::COUNT, threats::COUNT, HEADS];
/// The magic, the version, the shape and the checksum.
const HEADER_LEN: usize = MAGIC.len() + 4 * (1 + SHAPE.len() + 1);

/// One value for each hidden neuron of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [i16; WIDTH]);

/// A row for the view of the side to move, then one for the other side's.
pub type RowPair = [Row; 2];

/// A threat input's weights, in the order of a [`RowPair`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct ThreatRows(pub [[i8; WIDTH]; 2]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Net {
    pub threats: [ThreatRows; threats::COUNT],
    pub pieces: [Row; inputs::COUNT],
    /// The hidden bias, which is how the check counts enter: one for each pair.
    pub biases: [RowPair; HEADS],
    pub heads: [RowPair; HEADS],
    /// In score units. Only the first [`HEADS`] are used.
    pub head_biases: Row,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NetError {
    #[error("it is not a thrice net")]
    NotANet,
    #[error(
        "it has format version {0}, and this thrice reads version {VERSION}; \
         train a new net from the shards"
    )]
    Version(u32),
    #[error("its shape is {0:?}, and this thrice needs {SHAPE:?}; train a new net from the shards")]
    Shape([usize; 4]),
    #[error("it is cut short or damaged; copy or train it again")]
    Damaged,
}

impl Net {
    /// The net built into the binary.
    pub fn embedded() -> Box<Self> {
        Self::decode(EMBEDDED).expect("a test checks the embedded net")
    }

    /// As its file gives it. Book entries record it.
    pub fn embedded_checksum() -> u32 {
        u32::from_le(bytemuck::pod_read_unaligned(
            &EMBEDDED[HEADER_LEN - 4..HEADER_LEN],
        ))
    }

    #[cfg(any(test, feature = "lab"))]
    pub fn checksum(&self) -> u32 {
        crc32fast::hash(&self.encode()[HEADER_LEN..])
    }

    pub fn decode(bytes: &[u8]) -> Result<Box<Self>, NetError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(NetError::NotANet)?;
        let (header, body) = rest
            .split_at_checked(HEADER_LEN - MAGIC.len())
            .ok_or(NetError::Damaged)?;
        let [version, shape @ .., checksum] =
            bytemuck::pod_read_unaligned::<[u32; 6]>(header).map(u32::from_le);
        let shape = shape.map(|size| size as usize);
        if version != VERSION {
            return Err(NetError::Version(version));
        } else if shape != SHAPE {
            return Err(NetError::Shape(shape));
        } else if body.len() != size_of::<Self>() || crc32fast::hash(body) != checksum {
            return Err(NetError::Damaged);
        }
        let mut net: Box<Self> = bytemuck::zeroed_box();
        bytemuck::bytes_of_mut(&mut *net).copy_from_slice(body);
        swap_if_big_endian(bytemuck::bytes_of_mut(&mut *net));
        Ok(net)
    }

    #[cfg(any(test, feature = "lab"))]
    pub fn encode(&self) -> Vec<u8> {
        let mut body = bytemuck::bytes_of(self).to_vec();
        swap_if_big_endian(&mut body);
        let header = [VERSION]
            .into_iter()
            .chain(SHAPE.map(|size| size as u32))
            .chain([crc32fast::hash(&body)]);
        MAGIC
            .iter()
            .copied()
            .chain(header.flat_map(u32::to_le_bytes))
            .chain(body)
            .collect()
    }
}

/// Everything after the threat weights has sixteen bits.
fn swap_if_big_endian(net: &mut [u8]) {
    if cfg!(target_endian = "big") {
        for pair in net[std::mem::offset_of!(Net, pieces)..]
            .as_chunks_mut::<2>()
            .0
            .iter_mut()
        {
            pair.reverse();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_embedded_net_round_trips() {
        assert!(Net::embedded().encode() == EMBEDDED);
        assert_eq!(Net::embedded().checksum(), Net::embedded_checksum());
    }

    #[test]
    fn a_wrong_file_is_named_for_what_it_is() {
        let good = Net::embedded().encode();
        let with = |at: usize, byte: u8| {
            let mut bytes = good.clone();
            bytes[at] ^= byte;
            Net::decode(&bytes).err()
        };
        assert_eq!(with(0, 1), Some(NetError::NotANet));
        assert_eq!(with(8, 1), Some(NetError::Version(3)));
        assert!(matches!(with(12, 1), Some(NetError::Shape(_))));
        assert_eq!(with(5000, 1), Some(NetError::Damaged));
        assert_eq!(
            Net::decode(&good[..good.len() - 1]).err(),
            Some(NetError::Damaged)
        );
    }
}
