//! Backs a book's scores up from its leaves.

use std::cmp::Reverse;
use std::collections::HashMap;

use shakmaty::Color;

use super::{Book, Choice};
use crate::engine::board::Board;
use crate::engine::score::is_decisive;

/// The hundredths of a score that are taken off for each ply that it is backed up. A lead grows
/// along a well-played line, so without this the side that is behind would prefer whichever line
/// has been searched least.
const DISCOUNT: i32 = 3;
/// How many times in a hundred an opponent who leads is taken to miss the best move. So of two
/// defences that are equally bad against best play, thrice prefers the one that is harder to beat.
const MISSES: i32 = 12;
/// A miss costs no more than this, as the worse a move is, the less it tempts.
const MAX_MISS: i32 = 300;

/// Remembers the positions that it has done.
pub struct Minimax<'a> {
    book: &'a Book,
    /// By thrice's colour and the position's hash.
    known: HashMap<(Color, u64), i32>,
}

impl<'a> Minimax<'a> {
    pub fn new(book: &'a Book) -> Self {
        Self {
            book,
            known: HashMap::new(),
        }
    }

    /// In a game in which thrice plays `us`. Best first, and empty if the position has no entry.
    pub fn choices(&mut self, us: Color, board: &Board) -> Vec<Choice> {
        let Some(entry) = self.book.entry(board) else {
            return Vec::new();
        };
        let mut choices = entry.choices.clone();
        for choice in &mut choices {
            let child = board.after(choice.mv);
            if self.book.child_entry(entry.line.len(), &child).is_some() {
                choice.score = -discounted(self.score(us, &child));
            }
        }
        choices.sort_by_key(|choice| Reverse(choice.score));
        choices
    }

    /// For thrice, which makes the move.
    #[cfg(feature = "lab")]
    pub fn score_of_move_to(&mut self, child: &Board) -> i32 {
        -discounted(self.score(!child.turn(), child))
    }

    /// For the side to move. 0 if the position has no entry.
    fn score(&mut self, us: Color, board: &Board) -> i32 {
        if let Some(&score) = self.known.get(&(us, board.key())) {
            return score;
        }
        let choices = self.choices(us, board);
        let mut score = choices.first().map_or(0, |best| best.score);
        if board.turn() != us && score > 0 && !is_decisive(score) {
            score = (score - self.cost_of_miss(board, &choices) * MISSES / 100).max(0);
        }
        self.known.insert((us, board.key()), score);
        score
    }

    /// What the next best followed move loses. A leaf does not count, as nothing shows that anybody
    /// would play it. `choices` are best first.
    fn cost_of_miss(&self, board: &Board, choices: &[Choice]) -> i32 {
        let [best, others @ ..] = choices else {
            return 0;
        };
        let ply = self.book.entry(board).map_or(0, |entry| entry.line.len());
        let is_followed = |choice: &&Choice| self.book.follows(board, ply, choice.mv);
        let next_best = others.iter().find(is_followed);
        next_best.map_or(0, |next| (best.score - next.score).min(MAX_MISS))
    }
}

fn discounted(score: i32) -> i32 {
    if is_decisive(score) {
        score
    } else {
        score - score * DISCOUNT / 100
    }
}
