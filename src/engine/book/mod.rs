//! The opening book: positions that have been searched deeply, whose scores are backed up by
//! minimax. `docs/internals/openings.md` describes it.

mod format;
#[cfg(feature = "lab")]
mod gaps;
mod likelihood;
mod minimax;
#[cfg(feature = "lab")]
mod task;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::board::Board;
use super::moves::Move;
use super::search::Line;
use crate::rules::Game;

pub use format::MAX_FILE_BYTES;

use minimax::Minimax;
#[cfg(feature = "lab")]
pub use {gaps::DECIDED, gaps::next_gap, task::Task};

/// A move further than this from the best is never played...
const MARGIN: i32 = 70;
/// ...or than this by the side that is behind, which cannot afford variety...
const MARGIN_WHEN_BEHIND: i32 = 30;
/// ...or than this by either, early in a game with [`Variety::Wide`].
const WIDE_MARGIN: i32 = 100;
/// What a search is taken to manage on one thread until it has been measured.
pub const USUAL_NODES_PER_SECOND: u64 = 1_500_000;
/// No book is grown or imported beyond this, which bounds its memory and the time to read it.
pub const MAX_POSITIONS: usize = 20_000;

/// How much thrice gives up so as not to play the same opening every time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variety {
    Usual,
    /// For an opponent so much weaker that the win is not in doubt.
    Wide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub mv: Move,
    /// For the mover.
    pub score: i32,
}

impl From<&Line> for Choice {
    fn from(line: &Line) -> Self {
        let (mv, score) = (line.moves[0], line.score.0);
        Self { mv, score }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// The search began no new depth after this many.
    pub nodes: u64,
    /// The checksum of the net that it used.
    pub net: u32,
}

impl Effort {
    /// A search with `net`, the one in use, counts for more than any with another.
    pub fn is_greater_than(self, other: Self, net: u32) -> bool {
        (self.net == net, self.nodes) > (other.net == net, other.nodes)
    }
}

/// A choice is *followed* if the position after it has an entry too, which then gives its score.
/// Any other is a *leaf*, and stands for the best of all the moves that are not followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The moves from the start position.
    pub line: Vec<Move>,
    /// Never empty.
    pub choices: Vec<Choice>,
    /// Behind the leaves.
    pub effort: Effort,
}

impl Entry {
    pub fn board(&self) -> Board {
        board_after(&self.line)
    }

    fn lists(&self, mv: Move) -> bool {
        self.choices.iter().any(|choice| choice.mv == mv)
    }
}

fn board_after(line: &[Move]) -> Board {
    let start = Board::from(Game::default().position());
    line.iter().fold(start, |board, &mv| board.after(mv))
}

/// Entries by their position's hash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Book(HashMap<u64, Entry>);

impl Book {
    /// The book built into the binary.
    pub fn embedded() -> &'static Self {
        static BOOK: LazyLock<Book> = LazyLock::new(|| {
            Book::parse(include_str!("../book.txt")).expect("a test checks the embedded book")
        });
        &BOOK
    }

    pub fn positions(&self) -> usize {
        self.0.len()
    }

    pub fn entry(&self, board: &Board) -> Option<&Entry> {
        self.0.get(&board.key())
    }

    pub fn entries_that_differ_from(&self, other: &Self) -> Vec<Entry> {
        let differs = |(key, entry): &(&u64, &Entry)| other.0.get(key) != Some(entry);
        let changed = self.0.iter().filter(differs);
        changed.map(|(_, entry)| entry.clone()).collect()
    }

    /// Shortest line first.
    pub fn into_entries(self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self.0.into_values().collect();
        entries.sort_by(|a, b| (a.line.len(), &a.line).cmp(&(b.line.len(), &b.line)));
        entries
    }

    /// The entry of a position one move on from a line of `ply` moves. Counting plies keeps a line
    /// from going round in circles.
    fn child_entry(&self, ply: usize, child: &Board) -> Option<&Entry> {
        self.entry(child)
            .filter(|entry| entry.line.len() == ply + 1)
    }

    /// Whether the position that `mv` leads to, from `board` after `ply` moves, has an entry.
    fn follows(&self, board: &Board, ply: usize, mv: Move) -> bool {
        self.child_entry(ply, &board.after(mv)).is_some()
    }

    /// Replaces the position's entry, keeping the old one's followed moves.
    pub fn insert(&mut self, mut entry: Entry) {
        let board = entry.board();
        if let Some(old) = self.entry(&board) {
            for choice in &old.choices {
                if self.follows(&board, entry.line.len(), choice.mv) && !entry.lists(choice.mv) {
                    entry.choices.push(*choice);
                }
            }
        }
        self.0.insert(board.key(), entry);
    }

    /// Lists the move, if the positions before and after it have entries.
    #[cfg(feature = "lab")]
    pub fn follow(&mut self, board: &Board, mv: Move) {
        if let Some(entry) = self.entry(board)
            && !entry.lists(mv)
            && self.follows(board, entry.line.len(), mv)
        {
            let score = Minimax::new(self).score_of_move_to(&board.after(mv));
            let entry = self.0.entry(board.key());
            entry.and_modify(|entry| entry.choices.push(Choice { mv, score }));
        }
    }

    /// Adds entries from elsewhere. Of two for one position, the leaves are those with the greater
    /// effort, and the followed moves those of both.
    pub fn merge(&mut self, mut entries: Vec<Entry>, net: u32) {
        // A move is known to be followed only once the position after it is in.
        entries.sort_by_key(|entry| Reverse(entry.line.len()));
        for entry in entries {
            let own = self.entry(&entry.board());
            let better = own.filter(|own| own.effort.is_greater_than(entry.effort, net));
            let better = better.cloned();
            self.insert(entry);
            if let Some(better) = better {
                self.insert(better);
            }
        }
    }

    /// Best first, with their scores backed up. Empty if the position has no entry.
    pub fn choices(&self, board: &Board) -> Vec<Choice> {
        Minimax::new(self).choices(board.turn(), board)
    }

    /// The choice that stands for all the moves which are not followed.
    pub fn leaf(&self, board: &Board) -> Option<Choice> {
        let entry = self.entry(board)?;
        let is_leaf = |choice: &&Choice| !self.follows(board, entry.line.len(), choice.mv);
        let leaves = entry.choices.iter().filter(is_leaf);
        leaves.min_by_key(|choice| choice.score).copied()
    }

    /// One of the nearly best moves, with no regard to past games.
    pub fn choose(&self, board: &Board, rng: &mut fastrand::Rng) -> Option<Choice> {
        let ply = self.entry(board)?.line.len();
        draw(self.choices(board), ply, Variety::Usual, rng)
    }

    /// One of the listed moves, as often as an opponent is taken to play it.
    #[cfg(feature = "lab")]
    pub fn draw_opponents_move(&self, board: &Board, rng: &mut fastrand::Rng) -> Option<Move> {
        let choices = self.choices(board);
        let probabilities = gaps::opponent_probabilities(&choices, self.entry(board)?.line.len());
        draw_by(&choices, probabilities, rng).map(|choice| choice.mv)
    }

    /// Whether at least `nodes` went into this position and all that follow it.
    pub fn has_searched(&self, board: &Board, nodes: u64) -> bool {
        let mut total = 0_u64;
        let mut seen = HashSet::new();
        let mut pending = Vec::from_iter(self.entry(board).map(|entry| (*board, entry)));
        while let Some((board, entry)) = pending.pop() {
            total = total.saturating_add(entry.effort.nodes);
            if total >= nodes {
                return true;
            }
            for choice in &entry.choices {
                let child = board.after(choice.mv);
                if let Some(next) = self.child_entry(entry.line.len(), &child)
                    && seen.insert(child.key())
                {
                    pending.push((child, next));
                }
            }
        }
        false
    }
}

/// One of the nearly best choices after `ply` moves, the better ones more often.
pub fn draw(
    mut choices: Vec<Choice>,
    ply: usize,
    variety: Variety,
    rng: &mut fastrand::Rng,
) -> Option<Choice> {
    choices.sort_by_key(|choice| Reverse(choice.score));
    let best = choices.first()?.score;
    let margin = match variety {
        Variety::Wide if ply < likelihood::VARIED_PLIES => WIDE_MARGIN,
        _ if best < 0 => MARGIN_WHEN_BEHIND,
        _ => MARGIN,
    };
    choices.retain(|choice| choice.score >= best - margin);
    draw_by(&choices, likelihood::own(&choices, ply), rng)
}

fn draw_by(choices: &[Choice], probabilities: Vec<f64>, rng: &mut fastrand::Rng) -> Option<Choice> {
    let mut draw = rng.f64();
    for (choice, probability) in choices.iter().zip(probabilities) {
        if draw < probability {
            return Some(*choice);
        }
        draw -= probability;
    }
    // Rounding can leave the probabilities just short of 1.
    choices.first().copied()
}
