//! Chooses among the moves of a position that has been met before, in the book or in a game. The
//! move with the highest value is played: its score plus what its results add.

use crate::engine::board::Board;
use crate::engine::book::{self, Choice, Variety};
use crate::engine::movegen::legal_moves;
use crate::engine::moves::Move;
use crate::engine::score::is_win;
use crate::engine::{Analysis, Control, Engine, Limits, Score};
use crate::rules::Game;

/// A move that the book's search passed over is taken to be at least this much worse than the one
/// it found, whatever a shorter search says.
const UNLISTED_LOSS: i32 = 50;
/// A move whose results cost it no more than this is searched as if it had none.
const SLIGHT_LOSS: i32 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Candidate {
    choice: Choice,
    is_in_book: bool,
    bonus: i32,
}

impl Candidate {
    fn value(&self) -> i32 {
        self.choice.score + self.bonus
    }

    fn is_left_out_of_search(&self) -> bool {
        self.is_in_book || self.bonus < -SLIGHT_LOSS
    }
}

/// The default knows no move, and so leaves the choice to the search.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KnownMoves {
    candidates: Vec<Candidate>,
    /// The most that a move which the book does not list can score. None outside the book.
    ceiling: Option<i32>,
    ply: usize,
}

impl KnownMoves {
    /// `listed` are best first.
    pub(super) fn of_book(listed: &[Choice], leaf: Option<Choice>, ply: usize) -> Self {
        let candidate = |&choice| Candidate {
            choice,
            is_in_book: true,
            bonus: 0,
        };
        let bound = leaf.or(listed.last().copied());
        Self {
            candidates: listed.iter().map(candidate).collect(),
            ceiling: bound.map(|bound| bound.score - UNLISTED_LOSS),
            ply,
        }
    }

    fn find(&mut self, mv: Move) -> Option<&mut Candidate> {
        self.candidates.iter_mut().find(|c| c.choice.mv == mv)
    }

    /// Adds a move that was played, unless the book lists it, and sets what its results add.
    pub(super) fn add_played(&mut self, choice: Choice, bonus: i32) {
        match self.find(choice.mv) {
            Some(listed) => listed.bonus = bonus,
            None => self.candidates.push(Candidate {
                choice: self.capped(choice),
                is_in_book: false,
                bonus,
            }),
        }
    }

    /// Takes `cost` from the move's value, with whatever its wins have added.
    pub(super) fn discourage(&mut self, mv: Move, cost: i32) {
        if let Some(candidate) = self.find(mv) {
            candidate.bonus = candidate.bonus.min(0) - cost;
        }
    }

    fn capped(&self, choice: Choice) -> Choice {
        let score = choice.score.min(self.ceiling.unwrap_or(i32::MAX));
        Choice { score, ..choice }
    }

    /// The move of the highest value, if its results speak for it.
    pub(super) fn favourite(&self) -> Option<Move> {
        let best = self.candidates.iter().max_by_key(|c| c.value())?;
        (best.bonus > 0).then_some(best.choice.mv)
    }

    /// One of the moves of nearly the highest value. None if it takes a search: outside the book,
    /// or where results have left every known move below what another might score.
    pub fn without_search(&self, variety: Variety, rng: &mut fastrand::Rng) -> Option<Choice> {
        let best = self.candidates.iter().map(Candidate::value).max()?;
        if best < self.ceiling? {
            return None;
        }
        let valued = |candidate: &Candidate| Choice {
            mv: candidate.choice.mv,
            score: candidate.value(),
        };
        let valued = Vec::from_iter(self.candidates.iter().map(valued));
        let drawn = book::draw(valued, self.ply, variety, rng)?;
        let mut choices = self.candidates.iter().map(|candidate| candidate.choice);
        choices.find(|choice| choice.mv == drawn.mv)
    }

    /// Those whose value is not settled by the book or by bad results. Empty means all.
    pub fn moves_to_search(&self, game: &Game) -> Vec<Move> {
        let left_out = self.candidates.iter().filter(|c| c.is_left_out_of_search());
        let left_out = Vec::from_iter(left_out.map(|candidate| candidate.choice.mv));
        if left_out.is_empty() {
            return Vec::new();
        }
        let legal = legal_moves(&Board::from(game.position())).into_iter();
        legal.filter(|mv| !left_out.contains(mv)).collect()
    }

    /// Searches for a better move than the known ones. Each report, and the result, has the move
    /// of the highest value so far.
    pub fn search(
        &self,
        engine: &mut Engine,
        game: &Game,
        limits: Limits,
        control: &Control,
        report: &mut dyn FnMut(&Analysis),
    ) -> Analysis {
        let only = self.moves_to_search(game);
        let limits = Limits { only, ..limits };
        let mut report = |analysis: &Analysis| report(&self.weighed(analysis.clone()));
        self.weighed(engine.search(game, &limits, control, &mut report))
    }

    fn weighed(&self, mut analysis: Analysis) -> Analysis {
        if let Some(line) = analysis.lines.first_mut() {
            let best = self.best_beside(Choice::from(&*line));
            line.score = Score(best.score);
            if best.mv != line.moves[0] {
                line.moves = vec![best.mv];
            }
        }
        analysis
    }

    /// The search's move, unless a known one has a higher value.
    pub(super) fn best_beside(&self, found: Choice) -> Choice {
        if is_win(found.score) {
            return found;
        }
        let same = self.candidates.iter().rfind(|c| c.choice.mv == found.mv);
        let mut best = Candidate {
            choice: self.capped(found),
            is_in_book: false,
            bonus: same.map_or(0, |known| known.bonus),
        };
        for mut known in self.candidates.iter().copied() {
            if !known.is_left_out_of_search() {
                // The search has just found it no better than its own move.
                known.choice.score = known.choice.score.min(found.score);
            }
            if known.choice.mv != found.mv && known.value() > best.value() {
                best = known;
            }
        }
        best.choice
    }
}
