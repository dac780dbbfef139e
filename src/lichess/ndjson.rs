//! Splits a stream's bytes into lines, however they are chunked.

use bytes::{Bytes, BytesMut};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, Decoder};

/// The longest line kept, in bytes. The longest real one, a 600-ply game, is about 4 KiB.
pub const MAX_LINE: usize = 1 << 20;

/// A trimmed line, which is empty for a keep-alive.
pub type Line = Result<String, TooLong>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a line is longer than the limit of {} KiB", MAX_LINE / 1024)]
pub struct TooLong;

pub struct Framer {
    codec: AnyDelimiterCodec,
    buffer: BytesMut,
}

impl Default for Framer {
    fn default() -> Self {
        Self {
            codec: AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), MAX_LINE),
            buffer: BytesMut::new(),
        }
    }
}

impl Framer {
    /// The lines that `chunk` completes. An overlong line is reported once and skipped.
    pub fn push(&mut self, chunk: &[u8]) -> impl Iterator<Item = Line> {
        self.buffer.extend_from_slice(chunk);
        std::iter::from_fn(|| line(self.codec.decode(&mut self.buffer)))
    }

    /// The last line of a stream that ended without a newline.
    pub fn finish(&mut self) -> Option<Line> {
        line(self.codec.decode_eof(&mut self.buffer))
    }
}

fn line(decoded: Result<Option<Bytes>, AnyDelimiterCodecError>) -> Option<Line> {
    match decoded {
        Ok(bytes) => Some(Ok(String::from_utf8_lossy(&bytes?).trim().to_owned())),
        Err(_) => Some(Err(TooLong)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn an_overlong_line_is_skipped_in_bounded_memory() {
        let mut framer = Framer::default();
        let lines: Vec<Line> = (0..100)
            .flat_map(|_| framer.push(&[b'x'; 100_000]).collect::<Vec<_>>())
            .collect();
        assert_eq!(lines, [Err(TooLong)]);
        assert!(framer.buffer.capacity() < 3 * MAX_LINE);
        assert_eq!(
            framer.push(b"x\nnext\n").collect::<Vec<_>>(),
            [Ok("next".to_owned())]
        );
    }

    proptest! {
        #[test]
        fn chunking_never_changes_the_lines(
            lines in prop::collection::vec("[{}a-zé♞]{0,20}", 0..10),
            last in "[a-z♞]{1,5}",
            ending in "\r?\n",
            size in 1..40usize,
        ) {
            let expected: Vec<String> = lines.into_iter().chain([last]).collect();
            let (mut framer, mut found) = (Framer::default(), Vec::new());
            for chunk in expected.join(&ending).as_bytes().chunks(size) {
                found.extend(framer.push(chunk).map(Result::unwrap));
            }
            found.extend(framer.finish().map(Result::unwrap));
            prop_assert_eq!(found, expected);
        }
    }
}
