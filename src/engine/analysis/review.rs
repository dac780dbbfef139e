//! The review of a game, one search at a time, so that it can give up its core and resume.

use serde::{Deserialize, Serialize};
use shakmaty::{Color, Position};

use super::search::{Effort, Line, search};
use super::verdict::{self, Verdict};
use super::{MoveReview, percent, short_win};
use crate::engine::score::loss_in;
use crate::engine::{Control, Engine, Score};
use crate::rules::Game;

/// The positions before and after the turning point get this many times the effort.
const CONFIRMATION_FACTOR: u32 = 6;
/// A deeper search can move the turning point, which is then confirmed in turn, up to this many
/// searches.
const MOST_CONFIRMATIONS: usize = 8;

/// Searches every position from the last to the first, so that the transposition table already
/// knows what the game's move led to. Then it searches the turning point again, more deeply.
#[derive(Clone, Debug)]
pub struct Review {
    game: Game,
    loser: Option<Color>,
    effort: Effort,
    /// The best line after each number of plies, the final position included.
    lines: Vec<Option<Line>>,
    /// The plies whose positions have had the deeper search.
    confirmed: Vec<usize>,
    nodes: u64,
}

/// How one position of the game stands, for White.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphPoint {
    /// As PGN has it. None once the game is won.
    pub eval: Option<String>,
    pub expectation: f32,
}

impl Review {
    /// With a table of this size and the same effort, a game gets the same review everywhere.
    pub const HASH_MB: usize = 8;

    /// `loser` is None for a draw or an unfinished game.
    pub fn new(game: &Game, loser: Option<Color>, effort: Effort) -> Self {
        let mut lines = vec![None; game.ply() + 1];
        if let Some(outcome) = game.outcome() {
            // A game that is won on the board ends with the loser to move.
            let score = outcome.winner.map_or(0, |_| loss_in(0));
            lines[game.ply()] = Some(Line {
                score: Score(score),
                moves: Vec::new(),
            });
        }
        Self {
            game: game.clone(),
            loser,
            effort,
            lines,
            confirmed: Vec::new(),
            nodes: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.next_task().is_none()
    }

    /// A control for the next step. Any fresh control will do, unless the effort has a time.
    pub fn control(&self) -> Control {
        let effort = self.next_task().map_or(self.effort, |(_, effort)| effort);
        effort.control()
    }

    /// Searches one position. If `control` is stopped meanwhile, the next step searches it again.
    /// Any engine will do, but one that made the earlier steps sees further.
    pub fn step(&mut self, engine: &mut Engine, control: &Control) {
        let Some((ply, effort)) = self.next_task() else {
            return;
        };
        let game = self.game.up_to(ply);
        let Some(found) = search(engine, &game, 1, effort, control) else {
            return;
        };
        self.nodes += found.nodes;
        if self.lines[ply].is_some() {
            self.confirmed.push(ply);
        }
        let line = found.lines.into_iter().next().unwrap_or_default();
        // The search's line has the more natural defence, so it stays if its score is right.
        let exact = short_win::line(&game).filter(|exact| exact.score != line.score);
        self.lines[ply] = Some(exact.unwrap_or(line));
    }

    /// The ply of the next position to search, and the effort to give it.
    fn next_task(&self) -> Option<(usize, Effort)> {
        if let Some(ply) = self.lines.iter().rposition(Option::is_none) {
            return Some((ply, self.effort));
        }
        if self.confirmed.len() >= MOST_CONFIRMATIONS {
            return None;
        }
        // Whatever the summary claims rests on these positions.
        let plies = match self.verdict().turning_ply {
            Some(ply) => vec![ply + 1, ply],
            None => Vec::from_iter(self.loser.map(|_| self.game.ply())),
        };
        let ply = plies.into_iter().find(|&ply| !self.is_confirmed(ply))?;
        Some((ply, self.effort.times(CONFIRMATION_FACTOR)))
    }

    fn is_confirmed(&self, ply: usize) -> bool {
        let is_over = |line: &Line| line.moves.is_empty();
        self.confirmed.contains(&ply) || self.lines[ply].as_ref().is_some_and(is_over)
    }

    /// The positions searched so far, and the positions in all.
    pub fn progress(&self) -> (usize, usize) {
        (self.lines.iter().flatten().count(), self.lines.len())
    }

    /// The nodes of the searches that counted.
    pub fn nodes(&self) -> u64 {
        self.nodes
    }

    /// The moves judged so far, in order: all of them once the review is done.
    pub fn moves(&self) -> Vec<MoveReview> {
        let mut position = self.game.start().clone();
        let mut reviews = Vec::new();
        for (ply, &played) in self.game.moves().iter().enumerate() {
            if let (Some(best), Some(reply)) = (&self.lines[ply], &self.lines[ply + 1]) {
                reviews.push(MoveReview {
                    ply,
                    position: position.clone(),
                    previous: self.game.moves()[..ply].last().copied(),
                    played,
                    best: best.clone(),
                    reply: reply.clone(),
                });
            }
            position.play_unchecked(played);
        }
        reviews
    }

    /// A point for each position, once the review is done.
    pub fn graph(&self) -> Vec<GraphPoint> {
        let mut position = self.game.start().clone();
        let mut moves = self.game.moves().iter();
        let mut points = Vec::new();
        for line in self.lines.iter().flatten() {
            let score = line.score.for_white(position.turn());
            points.push(GraphPoint {
                eval: (score.mate() != Some(0)).then(|| score.to_string()),
                expectation: percent(score, &position) as f32 / 100.0,
            });
            if let Some(&mv) = moves.next() {
                position.play_unchecked(mv);
            }
        }
        points
    }

    /// Once the review is done: the loser's move that decided the game, or without a loser the
    /// costliest mistake.
    pub fn verdict(&self) -> Verdict {
        verdict::find(&self.moves(), self.loser)
    }
}
