//! Self-play shards: a header, then whole games, each with its own checksum. A shard cut
//! short by a kill loses only its last game. `docs/internals/training.md` gives the layout.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use shakmaty::Color;

use crate::engine::moves::Move;
use crate::engine::net::Net;

const MAGIC: &[u8; 8] = b"THRICESP";
const VERSION: u32 = 1;
pub const EXTENSION: &str = "shard";
const HEADER_LEN: usize = 28;
/// The score of an opening move, which was not searched.
const UNSCORED: i16 = i16::MIN;

/// A game from the start position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The checks White and Black needed at the start.
    pub remaining_checks: [u8; 2],
    pub winner: Option<Color>,
    /// Each move, with the mover's score if it was searched.
    pub moves: Vec<(Move, Option<i16>)>,
}

impl Record {
    fn encode(&self) -> Vec<u8> {
        let mut bytes = (self.moves.len() as u16).to_le_bytes().to_vec();
        bytes.extend(self.remaining_checks);
        bytes.push(self.winner.map_or(1, |winner| winner.fold_wb(2, 0)));
        for (mv, score) in &self.moves {
            bytes.extend(mv.0.to_le_bytes());
            bytes.extend(score.unwrap_or(UNSCORED).to_le_bytes());
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// The record at the front of `bytes` and its length, if it is whole and intact.
    fn decode(bytes: &[u8]) -> Option<(Self, usize)> {
        let &[low, high, white, black, result] = bytes.first_chunk()?;
        let (body, rest) =
            bytes.split_at_checked(5 + 4 * usize::from(u16::from_le_bytes([low, high])))?;
        if crc32fast::hash(body).to_le_bytes() != *rest.first_chunk()? {
            return None;
        }
        let scored_move = |&[a, b, c, d]: &[u8; 4]| {
            let score = Some(i16::from_le_bytes([c, d])).filter(|&score| score != UNSCORED);
            (Move(u16::from_le_bytes([a, b])), score)
        };
        let record = Self {
            remaining_checks: [white, black],
            winner: (result != 1).then(|| Color::from_white(result == 2)),
            moves: body[5..].as_chunks().0.iter().map(scored_move).collect(),
        };
        Some((record, body.len() + 4))
    }
}

pub struct Writer {
    file: File,
    pub path: PathBuf,
}

impl Writer {
    /// Starts a shard in `folder`, named for what its games are made with. Never touches an
    /// existing one.
    pub fn create(folder: &Path, seed: u64, nodes: u32, net: &Net) -> anyhow::Result<Self> {
        let net_checksum = crc32fast::hash(&net.encode());
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the folder {}", folder.display()))?;
        let name = format!("{net_checksum:08x}-{nodes}-{seed:016x}.{EXTENSION}");
        let path = folder.join(name);
        let header = [
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &seed.to_le_bytes(),
            &nodes.to_le_bytes(),
            &net_checksum.to_le_bytes(),
        ];
        let name = path.display();
        crate::util::whole_file::create(&path, &header.concat())
            .with_context(|| format!("cannot create {name}; each shard needs its own --seed"))?;
        let file = File::options().append(true).open(&path)?;
        Ok(Self { file, path })
    }

    pub fn append(&mut self, record: &Record) -> anyhow::Result<()> {
        let name = self.path.display();
        self.file
            .write_all(&record.encode())
            .with_context(|| format!("cannot write to {name}; the games so far are safe"))
    }
}

pub struct Shard {
    bytes: Vec<u8>,
    offset: usize,
}

impl Shard {
    /// `None` for a shard that was killed before its header was written.
    pub fn open(path: &Path) -> anyhow::Result<Option<Self>> {
        let name = path.display();
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        if bytes.is_empty() {
            return Ok(None);
        }
        ensure!(
            bytes.len() >= HEADER_LEN && bytes.starts_with(MAGIC),
            "{name} is not a self-play shard; make one with `thrice lab selfplay`"
        );
        let version = u32::from_le_bytes(bytes[MAGIC.len()..][..4].try_into()?);
        ensure!(
            version == VERSION,
            "{name} has shard version {version}, and this thrice reads version {VERSION}; \
             upgrade thrice"
        );
        let offset = HEADER_LEN;
        Ok(Some(Self { bytes, offset }))
    }

    /// Its header and its length. Two shards that agree in both have the same games.
    pub fn fingerprint(&self) -> (Vec<u8>, usize) {
        (self.bytes[..HEADER_LEN].to_vec(), self.bytes.len())
    }

    /// After the last record: the bytes that were cut short or damaged.
    pub fn unread(&self) -> usize {
        self.bytes.len() - self.offset
    }

    pub fn next_record(&mut self) -> Option<Record> {
        let (record, length) = Record::decode(&self.bytes[self.offset..])?;
        self.offset += length;
        Some(record)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create(folder: &Path) -> anyhow::Result<Writer> {
        Writer::create(folder, 0x0102_0304_0506_0708, 700, &Net::embedded())
    }

    #[test]
    fn a_shard_cut_anywhere_keeps_its_whole_games() {
        let folder = tempfile::tempdir().unwrap();
        let record = Record {
            remaining_checks: [3, 2],
            winner: Some(Color::Black),
            moves: vec![(Move(1804), None), (Move(2356), Some(-31))],
        };
        let mut writer = create(folder.path()).unwrap();
        for _ in 0..3 {
            writer.append(&record).unwrap();
        }
        let whole = std::fs::read(&writer.path).unwrap();
        let mut header = b"THRICESP\x01\0\0\0\x08\x07\x06\x05\x04\x03\x02\x01\xbc\x02\0\0".to_vec();
        header.extend(crc32fast::hash(&Net::embedded().encode()).to_le_bytes());
        for length in HEADER_LEN..=whole.len() {
            std::fs::write(&writer.path, &whole[..length]).unwrap();
            let mut shard = Shard::open(&writer.path).unwrap().unwrap();
            assert_eq!(shard.fingerprint(), (header.clone(), length));
            let records: Vec<Record> = std::iter::from_fn(|| shard.next_record()).collect();
            assert_eq!(records, vec![record.clone(); (length - HEADER_LEN) / 17]);
        }
    }

    #[test]
    fn version_1_keeps_its_layout() {
        let record = Record {
            remaining_checks: [3, 2],
            winner: Some(Color::White),
            moves: vec![(Move(0x070c), None), (Move(0x0934), Some(-2))],
        };
        assert_eq!(
            record.encode()[..13],
            [
                2, 0, 3, 2, 2, 0x0c, 0x07, 0x00, 0x80, 0x34, 0x09, 0xfe, 0xff
            ]
        );
    }

    #[test]
    fn an_existing_shard_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        create(folder.path()).unwrap();
        assert!(
            create(folder.path())
                .err()
                .unwrap()
                .to_string()
                .contains("--seed")
        );
    }
}
