//! The search of the lower levels: one move, then only captures and checks, some of which it
//! overlooks. It sees no quiet threat beyond what the net's evaluation shows.

use std::cmp::Reverse;

use crate::engine::attacks::AttackMap;
use crate::engine::board::Board;
use crate::engine::movegen::legal_moves;
use crate::engine::moves::{Move, MoveList};
use crate::engine::net::{Accumulators, Evaluator, Net};
use crate::engine::score::{INFINITE, Score, loss_in};
use crate::engine::see;
use crate::engine::simd::Scalar;

/// Checks that capture nothing or lose material are tried up to this ply.
const LAST_CHECK_PLY: usize = 2;
const LAST_PLY: usize = 8;

/// Decides which moves go unseen. A move that is overlooked is so in every line, as it is for a
/// person.
#[derive(Clone, Copy)]
pub struct BlindSpots {
    pub seed: u64,
    /// The chance of overlooking a check.
    pub checks: f32,
    /// The chance of overlooking any other capture or promotion.
    pub captures: f32,
}

impl BlindSpots {
    pub fn hide(self, board: &Board, map: &AttackMap, mv: Move) -> bool {
        let chance = if map.gives_check(board, mv) {
            self.checks
        } else if board.is_noisy(mv) {
            self.captures
        } else {
            0.0
        };
        let mut rng = fastrand::Rng::with_seed(self.seed ^ u64::from(mv.0) << 24);
        rng.f32() < chance
    }
}

pub struct ShallowSearch<'a> {
    evaluator: Evaluator<'a>,
    blind_spots: BlindSpots,
    pub nodes: u64,
    max_nodes: u64,
}

impl<'a> ShallowSearch<'a> {
    pub fn new(net: &'a Net, accumulators: &'a mut Accumulators, blind_spots: BlindSpots) -> Self {
        Self {
            evaluator: Evaluator::new(net, accumulators),
            blind_spots,
            nodes: 0,
            max_nodes: 0,
        }
    }

    /// The score of a move, from at most `nodes` nodes. Every call must have the same `root`.
    pub fn score(&mut self, root: &Board, mv: Move, nodes: u64) -> Score {
        self.max_nodes = self.nodes + nodes;
        Score(self.search_move(root, mv, 0, -INFINITE, INFINITE))
    }

    fn search_move(&mut self, board: &Board, mv: Move, ply: usize, alpha: i32, beta: i32) -> i32 {
        let child = board.after(mv);
        self.evaluator.make_move(Scalar, ply, board, mv, &child);
        self.nodes += 1;
        -self.search(&child, mv, ply + 1, -beta, -alpha)
    }

    fn search(&mut self, board: &Board, last: Move, ply: usize, alpha: i32, beta: i32) -> i32 {
        let legal = legal_moves(board);
        if legal.is_empty() {
            return if board.in_check() { loss_in(ply) } else { 0 };
        }
        let map = AttackMap::new(board);
        let eval = self.evaluator.evaluate(Scalar, ply, board, &map).score;
        if ply >= LAST_PLY || self.nodes >= self.max_nodes {
            return eval;
        }
        let mut best = if board.in_check() { -INFINITE } else { eval };
        if best >= beta {
            return best;
        }
        for mv in self.moves_seen(board, &map, legal, last, ply) {
            best = best.max(self.search_move(board, mv, ply, alpha.max(best), beta));
            if best >= beta || self.nodes >= self.max_nodes {
                break;
            }
        }
        best
    }

    /// In the order to try them. Every answer to a check is seen, and so is every capture of the
    /// piece that has just moved.
    fn moves_seen(
        &self,
        board: &Board,
        map: &AttackMap,
        mut moves: MoveList,
        last: Move,
        ply: usize,
    ) -> MoveList {
        let tries_checks = ply <= LAST_CHECK_PLY || board.remaining_checks(board.turn()) == 1;
        let is_forcing = |mv: Move| {
            tries_checks && map.gives_check(board, mv)
                || board.is_noisy(mv) && see::at_least(Scalar, board, map, mv, -50)
        };
        let is_seen = |mv: Move| mv.to() == last.to() || !self.blind_spots.hide(board, map, mv);
        if !board.in_check() {
            moves.retain(|&mut mv| is_forcing(mv) && is_seen(mv));
        }
        moves.sort_by_key(|&mv| (Reverse(see::gain(board, mv)), board.occupant(mv.from())));
        moves
    }
}
