//! Levels: play that people can beat, with the mistakes that people make.
//!
//! A level scores its candidate moves with a small search, and then draws one. A move's chance
//! grows with its score and with its appeal to a person, which `prior` estimates. The lower levels
//! search with `shallow`, and the upper ones with the full search on few nodes.

pub mod prior;
mod settings;
mod shallow;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::fmt;

use super::attacks::AttackMap;
use super::board::Board;
use super::movegen::legal_moves;
use super::moves::Move;
use super::net::Accumulators;
use super::score::{Score, WIN, is_decisive, win_in};
use super::search::{Line, SearchContext, Worker};
use super::table::Table;
use super::{Analysis, Control, Engine, Limits, StopOnDrop};
use crate::rules::Game;
use prior::Prior;
use settings::Settings;
use shallow::{BlindSpots, ShallowSearch};

/// The most nodes that the shallow search gives one move.
const SHALLOW_NODES: u64 = 200;
/// The same once it is told to stop: enough to see a recapture.
const HURRIED_NODES: u64 = 8;
/// The full search offers this many moves to draw from.
const FULL_SEARCH_LINES: usize = 4;
/// A piece is given up only by a move that scores within this of the best.
const SACRIFICE_MARGIN: i32 = 50;

/// A strength from 1 to 8, below full strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Level(u8);

impl Level {
    pub const MIN: Self = Self(1);
    pub const MAX: Self = Self(8);

    pub fn new(number: u8) -> Option<Self> {
        Some(Self(number)).filter(|level| (Self::MIN..=Self::MAX).contains(level))
    }

    pub fn number(self) -> u8 {
        self.0
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Engine {
    /// Chooses a move as `level` does, on this thread. The first line starts with that move, and
    /// there is no line only when there is no legal move. The scores are the level's own, and may
    /// be far out.
    ///
    /// Unless `limits` or `control` cut it short, the move depends only on the game, the level and
    /// the seed. One seed can serve a whole game. The engine's tables are neither read nor written.
    pub fn search_at_level(
        &mut self,
        game: &Game,
        level: Level,
        seed: u64,
        limits: &Limits,
        control: &Control,
    ) -> Analysis {
        let _stop = StopOnDrop(control);
        let settings = &settings::LEVELS[usize::from(level.0 - 1)];
        let board = Board::from(game.position());
        let mut rng = fastrand::Rng::with_seed(seed ^ board.key() ^ (game.ply() as u64) << 48);
        let prior = Prior::new(game);
        let mut moves = legal_moves(&board).to_vec();
        if moves.iter().any(|mv| limits.only.contains(mv)) {
            moves.retain(|mv| limits.only.contains(mv));
        }

        let wins = winning_lines(&board, &moves);
        let mut analysis = if level > Level::MIN && !wins.is_empty() {
            one_ply_analysis(wins)
        } else if let Some(nodes) = settings.full_search_nodes
            && let Some(analysis) = self.full_search(game, nodes, limits, control)
        {
            analysis
        } else {
            let own = BlindSpots {
                seed: rng.u64(..),
                checks: settings.oversights.own_check,
                captures: settings.oversights.own_capture,
            };
            let replies = BlindSpots {
                seed: rng.u64(..),
                checks: settings.oversights.later_check,
                captures: settings.oversights.later_capture,
            };
            let moves = moves_noticed(&board, moves, &prior, own);
            self.shallow_search(game, &moves, replies, limits, control)
        };
        if let Some(index) = draw_line(&analysis.lines, &prior, settings, &mut rng) {
            analysis.lines[..=index].rotate_right(1);
        }
        analysis.lines.truncate(1 + limits.extra_lines);

        if limits.infinite {
            control.wait_for_stop();
        }
        control.wait_for_ponder_end();
        analysis.nodes = control.nodes();
        analysis.time = control.elapsed();
        analysis
    }

    /// Searches with empty tables of its own. None if it has no memory for them, or is stopped
    /// before it has scored the moves.
    fn full_search(
        &self,
        game: &Game,
        nodes: u64,
        limits: &Limits,
        control: &Control,
    ) -> Option<Analysis> {
        let limits = Limits {
            soft_nodes: Some(nodes.min(limits.soft_nodes.unwrap_or(u64::MAX))),
            nodes: Some((4 * nodes).min(limits.nodes.unwrap_or(u64::MAX))),
            extra_lines: FULL_SEARCH_LINES - 1,
            ..limits.clone()
        };
        let context = SearchContext {
            game,
            limits: &limits,
            control,
            table: &Table::new(2).ok()?,
            net: &self.net,
            params: &self.params,
            kernel: self.kernel,
        };
        // Only the scores of a completed depth can be compared with each other.
        let mut completed = None;
        let mut keep = |analysis: &Analysis| completed = Some(analysis.clone());
        Worker::new().ok()?.search(context, 0, &mut keep);
        completed
    }

    fn shallow_search(
        &self,
        game: &Game,
        moves: &[Move],
        blind_spots: BlindSpots,
        limits: &Limits,
        control: &Control,
    ) -> Analysis {
        let board = Board::from(game.position());
        let mut accumulators = Accumulators::default();
        let mut search = ShallowSearch::new(&self.net, &mut accumulators, blind_spots);
        let mut lines = Vec::new();
        for &mv in moves {
            control.wait_for_core(0);
            let hurried = control.is_stopped()
                || control.past_hard_limit()
                || limits.nodes.is_some_and(|most| search.nodes >= most);
            let score = if draws_at_once(game, mv) {
                Score(0)
            } else if hurried {
                search.score(&board, mv, HURRIED_NODES)
            } else {
                search.score(&board, mv, SHALLOW_NODES)
            };
            lines.push(line(mv, score));
        }
        control.add_nodes(search.nodes);
        lines.sort_by_key(|line| Reverse(line.score));
        one_ply_analysis(lines)
    }
}

fn line(mv: Move, score: Score) -> Line {
    Line {
        score,
        moves: vec![mv],
    }
}

fn one_ply_analysis(lines: Vec<Line>) -> Analysis {
    Analysis {
        lines,
        depth: 1,
        selective_depth: 1,
        ..Analysis::default()
    }
}

/// A line for each of the moves that win at once.
fn winning_lines(board: &Board, moves: &[Move]) -> Vec<Line> {
    let mut lines = Vec::new();
    for &mv in moves {
        let after = board.after(mv);
        if after.in_check() && legal_moves(&after).is_empty() {
            lines.push(line(mv, Score(win_in(1))));
        }
    }
    lines
}

fn draws_at_once(game: &Game, mv: Move) -> bool {
    let Ok(mv) = mv.to_uci().to_move(game.position()) else {
        return false;
    };
    let outcome = game.after(mv).outcome();
    outcome.is_some_and(|outcome| outcome.winner.is_none())
}

/// Leaves out the captures and checks that it overlooks, if a move remains that keeps its pieces.
fn moves_noticed(board: &Board, moves: Vec<Move>, prior: &Prior, spots: BlindSpots) -> Vec<Move> {
    let map = AttackMap::new(board);
    let is_overlooked = |mv: Move| {
        // Taking the piece that has just moved is the first thing that anyone sees.
        let is_obvious = prior.captures_last_moved(mv) && !map.gives_check(board, mv);
        !is_obvious && spots.hide(board, &map, mv)
    };
    let mut noticed = moves.clone();
    noticed.retain(|&mv| !is_overlooked(mv));
    if noticed.iter().all(|&mv| prior.loses_piece(mv)) {
        moves
    } else {
        noticed
    }
}

/// The index of the line to play, of lines sorted by score.
fn draw_line(
    lines: &[Line],
    prior: &Prior,
    settings: &Settings,
    rng: &mut fastrand::Rng,
) -> Option<usize> {
    let best_score = lines.first()?.score.0;
    let sees_threats = rng.f32() >= settings.oversights.threats;
    let mut drawn = 0;
    let mut highest = f32::NEG_INFINITY;
    for (index, line) in lines.iter().enumerate() {
        let mv = line.moves[0];
        if prior.loses_piece(mv) && line.score.0 < best_score - SACRIFICE_MARGIN {
            continue;
        }
        let logit = settings.prior_weight * prior.logit(mv, sees_threats)
            + settings.score_weight * pawns(line.score);
        // Taking the highest after adding Gumbel noise draws in proportion to `exp(logit)`.
        let noisy_logit = logit - (-rng.f32().ln()).ln();
        if noisy_logit > highest {
            highest = noisy_logit;
            drawn = index;
        }
    }
    Some(drawn)
}

/// A forced result counts as more than any lead, and a quick one as more than a slow one.
fn pawns(score: Score) -> f32 {
    if is_decisive(score.0) {
        let plies = WIN - score.0.abs();
        ((50 - plies).max(30) * score.0.signum()) as f32
    } else {
        (score.0 as f32 / 100.0).clamp(-25.0, 25.0)
    }
}
