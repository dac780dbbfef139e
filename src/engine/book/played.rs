//! The openings of real games, and what a book has yet to learn from them.

use std::collections::{HashMap, HashSet, VecDeque};

use shakmaty::Color;

use super::{Book, Effort, Entry, Purpose, Task, board_after};
use crate::engine::board::Board;
use crate::engine::moves::Move;

/// How far a lost game is studied, and how far any other.
const LOST_PLIES: usize = 40;
const OPENING_PLIES: usize = 20;
/// What a game says about the next one, beside the game that followed it.
const FADE: f64 = 0.98;
/// The weight of a position that is likely to come up again: more than any one game has.
const RECURRING: f64 = 1.0 + f64::EPSILON;

/// A game from the start position.
#[derive(Clone, Debug)]
pub struct PlayedGame {
    /// For a loss, up to where it was clearly lost.
    pub moves: Vec<Move>,
    /// Our colour, if we lost.
    pub lost_as: Option<Color>,
}

/// The latest games, newest first.
#[derive(Clone, Debug, Default)]
pub struct PlayedGames {
    losses: VecDeque<(Vec<Move>, Color)>,
    openings: VecDeque<Vec<Move>>,
}

impl PlayedGames {
    /// Losses are rare, so they are kept apart and for longer.
    pub const MAX_LOSSES: usize = 200;
    pub const MAX_OPENINGS: usize = 1000;

    pub fn add(&mut self, game: &PlayedGame) {
        self.add_loss(game);
        let plies = game.moves.len().min(OPENING_PLIES);
        self.openings.push_front(game.moves[..plies].to_vec());
        self.openings.truncate(Self::MAX_OPENINGS);
    }

    /// Keeps a lost game for study without counting its opening.
    pub fn add_loss(&mut self, game: &PlayedGame) {
        let line = game.moves[..game.moves.len().min(LOST_PLIES)].to_vec();
        if let Some(color) = game.lost_as {
            let loss = (line, color);
            self.losses.retain(|known| *known != loss);
            self.losses.push_front(loss);
            self.losses.truncate(Self::MAX_LOSSES);
        }
    }

    /// The hash of every position that these games reached.
    pub fn positions(&self) -> HashSet<u64> {
        let losses = self.losses.iter().map(|(line, _)| line);
        let boards = losses.chain(&self.openings).flat_map(|line| boards(line));
        boards.map(|board| board.key()).collect()
    }

    /// A lost game is studied from its end, so that each search knows what the move played led to.
    pub fn next_lost_position(&self, book: &Book, effort: Effort) -> Option<Task> {
        for (line, color) in &self.losses {
            let boards = boards(line);
            for ply in (0..positions_in_step(book, &boards)).rev() {
                if needs_search(book, line, &boards, ply)
                    && let Some(task) =
                        Task::new(book, &line[..ply], Purpose::LostGame(*color), effort)
                {
                    return Some(task);
                }
            }
        }
        None
    }

    /// As [`Self::next_played_position`], but only where several recent games have left the book.
    pub fn next_recurring_position(&self, book: &Book, effort: Effort) -> Option<Task> {
        self.likeliest_exit(book, effort, RECURRING)
    }

    /// Where the next game is likeliest to leave the book, whoever stands better there. It goes one
    /// ply beyond the positions that two games have reached.
    pub fn next_played_position(&self, book: &Book, effort: Effort) -> Option<Task> {
        self.likeliest_exit(book, effort, 0.0)
    }

    fn likeliest_exit(&self, book: &Book, effort: Effort, least_weight: f64) -> Option<Task> {
        let all_boards: Vec<Vec<Board>> = self.openings.iter().map(|line| boards(line)).collect();
        let mut games_and_weight_at: HashMap<u64, (u32, f64)> = HashMap::new();
        for (age, boards) in (0..).zip(&all_boards) {
            for board in &boards[..positions_in_step(book, boards)] {
                let (games, weight) = games_and_weight_at.entry(board.key()).or_default();
                *games += 1;
                *weight += FADE.powi(age);
            }
        }
        let mut exits = Vec::new();
        for (line, boards) in self.openings.iter().zip(&all_boards) {
            for ply in 0..positions_in_step(book, boards) {
                let (games, weight) = games_and_weight_at[&boards[ply].key()];
                if needs_search(book, line, boards, ply) {
                    exits.push((weight, &line[..ply]));
                    break;
                }
                if games < 2 {
                    break;
                }
            }
        }
        exits.retain(|&(weight, _)| weight >= least_weight);
        exits.sort_by(|a, b| b.0.total_cmp(&a.0));
        exits
            .iter()
            .find_map(|(_, line)| Task::new(book, line, Purpose::PlayedLine, effort))
    }

    /// The entry to give up when the book is full: the deepest that none of these games reached.
    pub fn least_useful<'a>(&self, book: &'a Book) -> Option<&'a Entry> {
        let played = self.positions();
        let unplayed = book.0.iter().filter(|(key, _)| !played.contains(key));
        let deepest = unplayed.max_by_key(|&(key, entry)| (entry.line.len(), key));
        deepest.map(|(_, entry)| entry)
    }
}

/// The start position, and the one after each move.
fn boards(line: &[Move]) -> Vec<Board> {
    let mut boards = vec![board_after(&[])];
    for &mv in line {
        boards.push(boards[boards.len() - 1].after(mv));
    }
    boards
}

/// How many of a game's positions can be entered. The book holds a position at one ply only, so
/// they end at a repetition, or where the game reached one sooner or later than the book does.
fn positions_in_step(book: &Book, boards: &[Board]) -> usize {
    let is_out_of_step = |(ply, board): (usize, &Board)| {
        boards[..ply].iter().any(|other| other.key() == board.key())
            || book
                .entry(board)
                .is_some_and(|entry| entry.line.len() != ply)
    };
    let first_out_of_step = boards.iter().enumerate().position(is_out_of_step);
    first_out_of_step.unwrap_or(boards.len())
}

/// Whether the position at `ply` has no entry, or one that leaves out the move played although the
/// position after it has one.
fn needs_search(book: &Book, line: &[Move], boards: &[Board], ply: usize) -> bool {
    let Some(entry) = book.entry(&boards[ply]) else {
        return true;
    };
    line.get(ply)
        .is_some_and(|&mv| !entry.lists(mv) && book.child_entry(ply, &boards[ply + 1]).is_some())
}
