//! The net's file format (see `docs/internals/engine.md`), and the file built into the binary.

use bytemuck::Pod;

use super::{HEADS, Net, WIDTH, inputs, threats, version_2};

static EMBEDDED: &[u8] = include_bytes!("thrice.net");

const MAGIC: &[u8; 8] = b"THRICENN";
const VERSION: u32 = 3;
const SHAPE: [usize; 4] = [WIDTH, inputs::COUNT, threats::COUNT, HEADS];
/// The magic, the version, the shape and the checksum.
const HEADER_LEN: usize = MAGIC.len() + 4 * (1 + SHAPE.len() + 1);
/// No version's file is longer.
pub const MAX_LEN: usize = HEADER_LEN + size_of::<Net>();

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NetError {
    #[error("it is not a thrice net")]
    NotANet,
    #[error(
        "it has format version {0}, and this thrice reads versions 2 and {VERSION}; \
         train a new net from the shards"
    )]
    Version(u32),
    #[error("its shape is {0:?}, and this thrice needs {1:?}; train a new net from the shards")]
    Shape([usize; 4], [usize; 4]),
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
        let (needed_shape, needed_len) = match version {
            2 => (version_2::SHAPE, size_of::<version_2::Body>()),
            VERSION => (SHAPE, size_of::<Self>()),
            _ => return Err(NetError::Version(version)),
        };
        if shape != needed_shape {
            return Err(NetError::Shape(shape, needed_shape));
        } else if body.len() != needed_len || crc32fast::hash(body) != checksum {
            return Err(NetError::Damaged);
        }
        if version == 2 {
            return Ok(version_2::upgrade(&copied(body)));
        }
        let mut net: Box<Self> = copied(body);
        for word in bytemuck::cast_slice_mut::<_, i16>(std::slice::from_mut(&mut *net)) {
            *word = i16::from_le(*word);
        }
        Ok(net)
    }

    #[cfg(any(test, feature = "lab"))]
    pub fn encode(&self) -> Vec<u8> {
        let words: &[i16] = bytemuck::cast_slice(std::slice::from_ref(self));
        let body = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        with_header(VERSION, SHAPE, &body)
    }
}

#[cfg(any(test, feature = "lab"))]
fn with_header(version: u32, shape: [usize; 4], body: &[u8]) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    bytes.extend(version.to_le_bytes());
    for size in shape {
        bytes.extend((size as u32).to_le_bytes());
    }
    bytes.extend(crc32fast::hash(body).to_le_bytes());
    bytes.extend(body);
    bytes
}

fn copied<T: Pod>(bytes: &[u8]) -> Box<T> {
    let mut value: Box<T> = bytemuck::zeroed_box();
    bytemuck::bytes_of_mut(&mut *value).copy_from_slice(bytes);
    value
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::attacks::AttackMap;
    use crate::engine::board::Board;
    use crate::engine::net::{Accumulators, Evaluator};
    use crate::engine::simd::Scalar;
    use crate::rules::testing::random_game;

    /// The expected checksum is that of the scores that the last release to write version 2 gave.
    #[test]
    fn a_version_2_net_scores_as_it_did() {
        let mut rng = fastrand::Rng::with_seed(2);
        let threats = (0..11_032 * 128).map(|_| rng.i8(-20..=20) as u8);
        let mut body = Vec::from_iter(threats);
        let others = (0..(3072 + 9 * 4 + 1) * 64).map(|_| rng.i16(-100..=100));
        body.extend(others.flat_map(i16::to_le_bytes));
        let net = Net::decode(&with_header(2, [64, 3072, 11_032, 9], &body)).unwrap();
        let mut scores = crc32fast::Hasher::new();
        for seed in 0..1000 {
            let board = Board::from(random_game(seed, 80).position());
            let mut accumulators = Accumulators::default();
            let mut evaluator = Evaluator::new(&net, &mut accumulators);
            let eval = evaluator.evaluate(Scalar, 0, &board, &AttackMap::new(&board));
            assert_eq!(eval.uncertainty, 0);
            scores.update(&eval.score.to_le_bytes());
        }
        assert_eq!(scores.finalize(), 0xb6ee_1515);
    }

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
        assert_eq!(with(8, 2), Some(NetError::Version(1)));
        assert_eq!(with(8, 7), Some(NetError::Version(4)));
        assert!(matches!(with(12, 1), Some(NetError::Shape(..))));
        assert_eq!(with(5000, 1), Some(NetError::Damaged));
        assert_eq!(
            Net::decode(&good[..good.len() - 1]).err(),
            Some(NetError::Damaged)
        );
    }
}
