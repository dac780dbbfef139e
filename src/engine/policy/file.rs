//! The policy's file, which is built into the binary: a header, then the weights in the order of
//! [`Policy`], little-endian.

use std::sync::LazyLock;

use super::Policy;

/// The format's name and version.
const HEADER: &[u8] = b"thrice policy 1\n";

static EMBEDDED: &[u8; HEADER.len() + size_of::<Policy>()] = include_bytes!("thrice.policy");

impl Policy {
    pub fn embedded() -> &'static Self {
        static POLICY: LazyLock<Box<Policy>> = LazyLock::new(|| {
            let mut policy: Box<Policy> = bytemuck::zeroed_box();
            let words: &mut [i16] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut *policy));
            for (word, &bytes) in words.iter_mut().zip(EMBEDDED[HEADER.len()..].as_chunks().0) {
                *word = i16::from_le_bytes(bytes);
            }
            policy
        });
        &POLICY
    }

    #[cfg(any(test, feature = "lab"))]
    pub fn encode(&self) -> Vec<u8> {
        let words: &[i16] = bytemuck::cast_slice(std::slice::from_ref(self));
        let mut bytes = HEADER.to_vec();
        bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_embedded_policy_has_this_version_and_round_trips() {
        assert!(Policy::embedded().encode() == EMBEDDED);
    }
}
