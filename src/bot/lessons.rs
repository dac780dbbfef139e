//! What lost games teach, so that no line beats thrice twice.

use std::collections::VecDeque;

use shakmaty::Position;
use shakmaty::variant::ThreeCheck;

use crate::engine::Score;
use crate::engine::board::Board;
use crate::engine::book::Book;
use crate::engine::moves::Move;
use crate::lichess::Ending;
use crate::store::{GameRecord, Outcome};

/// The latest losses that are kept in mind.
pub const MAX_LOSSES: u32 = 500;
/// A position that is lost whatever is played must not run out of sensible moves.
const MAX_SHUNNED: usize = 3;

/// A position's hash, and our move in it.
type Step = (u64, Move);

struct Lesson {
    last_book_move: Option<Step>,
    /// The searched move after which our score fell furthest.
    culprit: Option<Step>,
}

#[derive(Default)]
pub struct Lessons(VecDeque<Lesson>);

impl Lessons {
    /// Takes note of a game, if it was lost over the board.
    pub fn learn(&mut self, record: &GameRecord) {
        let info = &record.info;
        if info.outcome != Outcome::Loss
            || !info.ending.as_ref().is_some_and(Ending::is_over_the_board)
        {
            return;
        }
        let Ok(game) = record.game() else { return };
        let mut lesson = Lesson {
            last_book_move: None,
            culprit: None,
        };
        let (mut board, mut steps) = (Board::from(game.start()), Vec::new());
        for &mv in game.moves() {
            let step = (board.key(), mv.into());
            if board.turn() == info.color() && Book::embedded().offers(&board, step.1) {
                lesson.last_book_move = Some(step);
            }
            steps.push(step);
            board = board.after(step.1);
        }
        let (mut hope_after, mut worst_fall) = (0.0, 0.0);
        for stats in record.stats.iter().rev().filter(|stats| stats.nodes > 0) {
            let Some(hope) = stats.score.map(|score| Score(score).expectation()) else {
                continue;
            };
            if hope - hope_after >= worst_fall {
                (worst_fall, lesson.culprit) = (hope - hope_after, steps.get(stats.ply).copied());
            }
            hope_after = hope;
        }
        self.0.push_front(lesson);
        self.0.truncate(MAX_LOSSES as usize);
    }

    /// Whether a lost game left the book with this move.
    pub fn doubts(&self, key: u64, mv: Move) -> bool {
        self.0
            .iter()
            .any(|lesson| lesson.last_book_move == Some((key, mv)))
    }

    /// The moves to search in a position where some have lost a game. Empty means all.
    pub fn untried(&self, position: &ThreeCheck) -> Vec<Move> {
        let key = Board::from(position).key();
        let culprits = self
            .0
            .iter()
            .filter_map(|lesson| lesson.culprit)
            .filter(|culprit| culprit.0 == key);
        let shunned: Vec<Move> = culprits.map(|(_, mv)| mv).take(MAX_SHUNNED).collect();
        if shunned.is_empty() {
            return Vec::new();
        }
        position
            .legal_moves()
            .into_iter()
            .map(Into::into)
            .filter(|mv| !shunned.contains(mv))
            .collect()
    }
}
