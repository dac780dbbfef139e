//! Turns shards into training samples.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use shakmaty::{Bitboard, Color, Role};

use super::labels::Labels;
use crate::engine::attacks::AttackMap;
use crate::engine::board::{Board, BoardState, role_index};
use crate::engine::movegen::MoveGenerator;
use crate::engine::score::is_decisive;
use crate::lab::opening::start_with_remaining_checks;
use crate::lab::shard::{self, Record, Shard};

/// One game in this many is held out of training, to measure the loss on.
const HELD_OUT_ONE_IN: u32 = 50;

/// A position and its label in 32 bytes.
#[derive(Clone, Copy)]
pub struct Sample {
    occupied: Bitboard,
    /// A nibble for each occupied square: the role, plus 8 for White.
    pieces: [u8; 16],
    state: BoardState,
    /// The side to move's expected result, from 0 to 1.
    pub target: f32,
}

impl Sample {
    pub fn new(board: &Board, target: f32) -> Self {
        let mut pieces = [0; 16];
        for (index, (color, role, _)) in board.each_piece().enumerate() {
            pieces[index / 2] |= (role_index(role) as u8 | (color as u8) << 3) << (index % 2 * 4);
        }
        let remaining_checks =
            [Color::Black, Color::White].map(|color| board.remaining_checks(color));
        Self {
            occupied: board.occupied(),
            pieces,
            state: BoardState {
                turn: board.turn(),
                remaining_checks,
                castling: board.castling(),
            },
            target,
        }
    }

    pub fn board(&self) -> Board {
        let pieces = self
            .occupied
            .into_iter()
            .enumerate()
            .map(|(index, square)| {
                let nibble = self.pieces[index / 2] >> (index % 2 * 4);
                (
                    Color::from_white(nibble & 8 != 0),
                    Role::ALL[usize::from(nibble & 7)],
                    square,
                )
            });
        Board::from_pieces(pieces, self.state)
    }
}

#[derive(Default)]
pub struct Dataset {
    pub training: Vec<Sample>,
    pub held_out: Vec<Sample>,
    pub games: usize,
}

impl Dataset {
    /// Reads shards, and folders of them at any depth. A shard that is there twice counts once.
    pub fn load(paths: &[PathBuf], labels: Labels) -> anyhow::Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            find_shards(path, &mut files)?;
        }
        let mut data = Self::default();
        let mut seen = HashSet::new();
        for path in files {
            let Some(mut shard) = Shard::open(&path)? else {
                continue;
            };
            let name = path.display();
            if !seen.insert(shard.fingerprint()) {
                eprintln!("{name}: skipped, as it is a copy of another shard");
                continue;
            }
            while let Some(record) = shard.next_record() {
                data.add(&record, labels)
                    .with_context(|| format!("{name} holds an illegal game; remove the file"))?;
            }
            if let bytes @ 1.. = shard.unread() {
                eprintln!("{name}: skipped the last {bytes} bytes, which are cut short or damaged");
            }
        }
        Ok(data)
    }

    fn add(&mut self, record: &Record, labels: Labels) -> Option<()> {
        // Chosen by content, so that a game stays held out as more shards arrive.
        let moves: Vec<u8> = record
            .moves
            .iter()
            .flat_map(|(mv, _)| mv.0.to_le_bytes())
            .collect();
        let samples = if crc32fast::hash(&moves).is_multiple_of(HELD_OUT_ONE_IN) {
            &mut self.held_out
        } else {
            &mut self.training
        };
        let [1..=3, 1..=3] = record.remaining_checks else {
            return None;
        };
        let mut board = Board::from(&start_with_remaining_checks(record.remaining_checks));
        for (&(mv, score), target) in record.moves.iter().zip(labels.of(record)) {
            if !MoveGenerator::new(&board, &AttackMap::new(&board)).is_legal(mv) {
                return None;
            }
            // The search does not trust the net in check, and plays captures out for itself.
            let is_quiet = !board.in_check() && !board.is_noisy(mv);
            if is_quiet && score.is_some_and(|score| !is_decisive(score.into())) {
                samples.push(Sample::new(&board, target));
            }
            board = board.after(mv);
        }
        self.games += 1;
        Some(())
    }
}

fn find_shards(path: &Path, found: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    if !path.is_dir() {
        found.push(path.to_owned());
        return Ok(());
    }
    let list = || {
        std::fs::read_dir(path)?
            .map(|entry| Ok(entry?.path()))
            .collect::<std::io::Result<Vec<PathBuf>>>()
    };
    let mut entries = list().with_context(|| format!("cannot list {}", path.display()))?;
    entries.sort();
    for entry in &entries {
        if entry.is_dir() || entry.extension() == Some(shard::EXTENSION.as_ref()) {
            find_shards(entry, found)?;
        }
    }
    Ok(())
}
