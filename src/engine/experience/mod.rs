//! What past games say about the moves in a position. `docs/internals/openings.md` gives the rule.

mod known;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

use shakmaty::Color;

use super::Score;
use super::board::Board;
use super::book::{Book, Choice};
use super::movegen::legal_moves;
use super::moves::Move;
use super::net::SCORE_SCALE;
use super::score::is_decisive;
use crate::rules::Game;

pub use known::KnownMoves;

/// The latest games that are kept in mind...
pub const MAX_GAMES: u32 = 500;
/// ...and how much of each.
const MAX_PLIES: usize = 60;

/// Lichess changes no rating if a game's winner and this many plies...
pub const COMPARED_PLIES: usize = 20;
/// ...are those of one of the pair's last two games.
const COMPARED_GAMES: usize = 2;
/// The points given up so as not to repeat such a game, at the last chance and at those before it.
const REPEAT_COSTS: [i32; 3] = [400, 120, 40];
/// The least that any move costs once a game has been repeated all the same.
const REPEATED_COST: i32 = 150;

/// A move's score counts for as much as this many games between equals.
const SCORE_WEIGHT: f32 = 6.0;
/// The share of a move's outcome that comes from beyond our next move.
const LAMBDA: f32 = 0.85;
/// What a game counts for beside the next one in which the move was played.
const FADE: f32 = 0.95;
/// What a game against somebody else counts for, and what all of them together do at most.
const OTHERS_WEIGHT: f32 = 0.25;
const MAX_OTHERS_WEIGHT: f32 = 2.0;

/// A line is worth showing if it is worth this much more than the usual choice.
const CLEAR_PREFERENCE: i32 = 60;

/// The share of the edge that is expected of a move. The rest is credited to the moves that made
/// it, so that a line which keeps winning stays ahead of an untried one.
const EDGE_SHARE: f32 = 0.5;

/// A game from the start position, played at full strength.
pub struct FinishedGame<'a> {
    pub opponent: &'a str,
    pub color: Color,
    /// The score that was expected of this game before it began.
    pub expected_score: f32,
    pub game: &'a Game,
    /// By ply, for those of our moves that have one.
    pub scores: &'a BTreeMap<usize, i32>,
    /// 1 for a win. None if the clock or an absence decided.
    pub result: Option<f32>,
}

/// Who a move is chosen against.
#[derive(Clone, Copy)]
pub struct Pairing<'a> {
    pub opponent: &'a str,
    pub rated: bool,
}

#[derive(Clone, Copy, Debug)]
struct OurMove {
    position: u32,
    mv: Move,
    score: i16,
}

#[derive(Debug)]
struct PastGame {
    opponent: Box<str>,
    color: Color,
    /// Its first [`COMPARED_PLIES`].
    opening: Box<[Move]>,
    /// The plies of the opening before a forced win was seen.
    undecided_plies: usize,
    our_moves: Box<[OurMove]>,
    result: Option<f32>,
    /// What had to be added to our first score to give the game's expected score.
    edge: f32,
}

impl PastGame {
    fn is_against(&self, opponent: &str) -> bool {
        self.opponent.eq_ignore_ascii_case(opponent)
    }
}

/// The latest games, newest first.
#[derive(Debug, Default)]
pub struct Experience(VecDeque<PastGame>);

impl Experience {
    /// Games are added in the order in which they ended.
    pub fn add(&mut self, finished: &FinishedGame) {
        let moves = finished.game.moves().iter().take(MAX_PLIES);
        let moves: Vec<Move> = moves.map(|&mv| mv.into()).collect();
        let opening = &moves[..moves.len().min(COMPARED_PLIES)];
        let mut opening_scores = finished.scores.range(..opening.len());
        let forced_from = opening_scores.find(|&(_, &score)| is_decisive(score));
        let chances = finished.expected_score.clamp(0.001, 0.999);
        let first_score = finished.scores.values().next().copied().unwrap_or(0);
        let edge = SCORE_SCALE as f32 * (chances / (1.0 - chances)).ln() - first_score as f32;
        let past = PastGame {
            opponent: finished.opponent.into(),
            color: finished.color,
            opening: opening.into(),
            undecided_plies: forced_from.map_or(opening.len(), |(&ply, _)| ply),
            our_moves: our_moves(&moves, finished.scores),
            result: finished.result,
            edge,
        };
        self.0.truncate(MAX_GAMES as usize - 1);
        self.0.push_front(past);
    }

    /// The moves that `book` lists or that we have played here, each with what its results add.
    pub fn known_moves(&self, game: &Game, pairing: Pairing, book: Option<&Book>) -> KnownMoves {
        let board = Board::from(game.position());
        let listed = book.map_or(Vec::new(), |book| book.choices(&board));
        let leaf = book.and_then(|book| book.leaf(&board));
        let mut known = KnownMoves::of_book(&listed, leaf, game.ply());

        let legal = legal_moves(&board);
        for (mv, results) in self.results(position_id(&board, game.ply()), pairing.opponent) {
            // Two positions can share an id.
            if legal.contains(&mv) {
                let score = results.latest_score;
                known.add_played(Choice { mv, score }, results.bonus());
            }
        }
        if pairing.rated {
            for (mv, cost) in self.repeating_moves(game, pairing.opponent) {
                known.discourage(mv, cost);
            }
        }
        known
    }

    /// The opponent's most frequent moves and our most valued answers, for as long as those have
    /// done better than expected. Empty unless one of them departs from our usual choice.
    pub fn preferred_line(&self, opponent: &str, color: Color) -> Game {
        let rated = false;
        let mut game = Game::default();
        let (mut plies_to_our_last, mut is_unusual) = (0, false);
        let mut followers = Vec::from_iter(self.against(opponent).filter(|g| g.color == color));
        while !followers.is_empty() && game.ply() < COMPARED_PLIES {
            let (ply, is_our_turn) = (game.ply(), game.turn() == color);
            let next = if is_our_turn {
                let known = self.known_moves(&game, Pairing { opponent, rated }, None);
                let favourite = known.favourite();
                is_unusual |= favourite.is_some_and(|mv| self.is_unusual(mv, &game, opponent));
                favourite
            } else {
                let played = followers.iter().filter_map(|past| past.opening.get(ply));
                let times = |mv: &&Move| played.clone().filter(|other| other == mv).count();
                played.clone().rev().max_by_key(times).copied()
            };
            let Some(Ok(mv)) = next.map(|mv| mv.to_uci().to_move(game.position())) else {
                break;
            };
            game.play(mv);
            followers.retain(|past| past.opening.get(ply) == next.as_ref());
            if is_our_turn {
                plies_to_our_last = game.ply();
            }
        }
        game.up_to(if is_unusual { plies_to_our_last } else { 0 })
    }

    /// Whether against this opponent the move is clearly ahead of the one that others get.
    fn is_unusual(&self, mv: Move, game: &Game, opponent: &str) -> bool {
        let position = position_id(&Board::from(game.position()), game.ply());
        let by_move = self.results(position, opponent);
        let value = |results: &Results| results.latest_score + results.bonus();
        let against_others = by_move
            .values()
            .filter(|results| results.others.games > 0.0);
        let usual = against_others.max_by_key(|results| {
            let this_opponent = Evidence::default();
            value(&Results {
                this_opponent,
                ..**results
            })
        });
        let chosen = &by_move[&mv];
        value(chosen) - usual.map_or(chosen.latest_score, value) > CLEAR_PREFERENCE
    }

    fn against(&self, opponent: &str) -> impl Iterator<Item = &PastGame> {
        self.0.iter().filter(move |past| past.is_against(opponent))
    }

    fn results(&self, position: u32, opponent: &str) -> BTreeMap<Move, Results> {
        let mut by_move: BTreeMap<Move, Results> = BTreeMap::new();
        for past in self.0.iter().rev() {
            let Some(index) = past.our_moves.iter().position(|m| m.position == position) else {
                continue;
            };
            let (ours, later) = (past.our_moves[index], &past.our_moves[index + 1..]);
            let results = by_move.entry(ours.mv).or_default();
            let score = i32::from(ours.score);
            let evidence = if past.is_against(opponent) {
                &mut results.this_opponent
            } else {
                &mut results.others
            };
            if let Some(result) = past.result {
                let edge = EDGE_SHARE * past.edge;
                evidence.add(outcome(later, result, edge), expected(score, edge));
            }
            // Our next search saw the reply, which can be played again.
            results.latest_score = match later.first() {
                Some(next) if past.result == Some(0.0) => score.min(next.score.into()),
                _ => score,
            };
        }
        by_move
    }

    /// The moves that go on repeating a game which Lichess compares this one with, and their costs.
    fn repeating_moves(&self, game: &Game, opponent: &str) -> BTreeMap<Move, i32> {
        let played: Vec<Move> = game.moves().iter().map(|&mv| mv.into()).collect();
        let compared = Vec::from_iter(self.against(opponent).take(COMPARED_GAMES));
        let was_repeated = matches!(compared[..], [a, b] if a.opening == b.opening);
        let mut costs = BTreeMap::new();
        for past in compared {
            let is_followed = past.color == game.turn() && past.opening.starts_with(&played);
            if !is_followed || played.len() >= past.undecided_plies {
                continue;
            }
            let later_chances = (past.undecided_plies - 1 - played.len()) / 2;
            let mut cost = REPEAT_COSTS.get(later_chances).copied();
            if was_repeated {
                cost = cost.max(Some(REPEATED_COST));
            }
            costs.extend(cost.map(|cost| (past.opening[played.len()], cost)));
        }
        costs
    }
}

fn our_moves(moves: &[Move], scores: &BTreeMap<usize, i32>) -> Box<[OurMove]> {
    // One allocation of the right size leaves no holes in the heap.
    let mut ours = arrayvec::ArrayVec::<_, MAX_PLIES>::new();
    let mut board = Board::from(Game::default().position());
    for (ply, &mv) in moves.iter().enumerate() {
        if let Some(Ok(score)) = scores.get(&ply).map(|&score| score.try_into()) {
            let position = position_id(&board, ply);
            ours.push(OurMove {
                position,
                mv,
                score,
            });
        }
        board = board.after(mv);
    }
    ours[..].into()
}

/// With the ply in it, transpositions are found, but a game is never led round in circles.
fn position_id(board: &Board, ply: usize) -> u32 {
    board.key() as u32 ^ ply as u32
}

fn expected(score: i32, edge: f32) -> f32 {
    Score(score.saturating_add(edge as i32)).expectation()
}

/// What a move led to: the game's result, mixed with the scores of our later moves (a λ-return).
/// An opening is then hardly blamed for a game that was thrown away long after it.
fn outcome(later: &[OurMove], result: f32, edge: f32) -> f32 {
    let mut outcome = result;
    for ours in later.iter().rev() {
        outcome = LAMBDA * outcome + (1.0 - LAMBDA) * expected(ours.score.into(), edge);
    }
    outcome
}

/// How the games with one move in one position went.
#[derive(Default)]
struct Results {
    this_opponent: Evidence,
    others: Evidence,
    latest_score: i32,
}

impl Results {
    /// The points to add to the move's score: one Newton step of a logistic regression whose
    /// prior is that score.
    fn bonus(&self) -> i32 {
        let (own, others) = (&self.this_opponent, &self.others);
        let share = OTHERS_WEIGHT.min(MAX_OTHERS_WEIGHT / others.games.max(1.0));
        let surprise = own.surprise + share * others.surprise;
        let variance = SCORE_WEIGHT / 4.0 + own.variance + share * others.variance;
        (SCORE_SCALE as f32 * surprise / variance).round() as i32
    }
}

/// Sums over games, in which the older ones have faded.
#[derive(Clone, Copy, Default)]
struct Evidence {
    games: f32,
    /// The outcomes less what was expected.
    surprise: f32,
    variance: f32,
}

impl Evidence {
    fn add(&mut self, outcome: f32, expected: f32) {
        self.games = FADE * self.games + 1.0;
        self.surprise = FADE * self.surprise + outcome - expected;
        self.variance = FADE * self.variance + expected * (1.0 - expected);
    }
}
