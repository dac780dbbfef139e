//! Iterative deepening over the root moves, and the decision to stop.

use super::node::ChildSearch;
use super::picker::MoveFilter;
use super::time_factor::time_factor;
use super::{Analysis, Line, Searcher};
use crate::engine::attacks::AttackMap;
use crate::engine::moves::Move;
use crate::engine::net::Output;
use crate::engine::score::{INFINITE, MAX_PLY, Score, WIN, is_decisive, win_in};

/// Leaves some plies for extensions and quiescence.
const MAX_DEPTH: i32 = MAX_PLY as i32 - 8;

/// Shallower searches are too quick to be worth sampling the table for.
const MIN_HASHFULL_DEPTH: i32 = 7;

struct RootMove {
    /// The line starting with this move, from when it last had an exact score or failed high.
    line: Line,
    /// The score in the current pass, or `-INFINITE` if it failed low.
    sort_score: i32,
    nodes: u64,
}

impl<S: Output> Searcher<'_, S> {
    /// Searches ever deeper until a limit is reached.
    pub(super) fn iterative_deepening(mut self, report: &mut dyn FnMut(&Analysis)) -> Analysis {
        let mut moves = self.root_moves();
        let limits = self.context.limits;
        let extra_lines = if self.thread == 0 {
            limits.extra_lines
        } else {
            0
        };
        let line_count = (1 + extra_lines).min(moves.len());
        let max_depth = limits.depth.unwrap_or(MAX_DEPTH).clamp(1, MAX_DEPTH);
        let mut completed = 0;
        let mut stability = 0;
        let mut average = None;
        let mut last_report = None;
        while completed < max_depth && !moves.is_empty() {
            self.root_depth = completed + 1;
            let previous = moves[0].line.moves[0];
            for index in 0..line_count {
                self.aspiration_search(&mut moves[index..]);
                if self.stopped {
                    break;
                }
                moves[..=index].sort_by_key(|mv| std::cmp::Reverse(mv.line.score));
            }
            self.report_nodes();
            if self.stopped {
                break;
            }
            debug_assert_eq!(self.keys.len(), self.context.game.ply());
            completed += 1;
            if self.thread == 0 {
                report(last_report.insert(self.analysis(&moves[..line_count], completed)));
                let score = moves[0].line.score.0;
                stability = if moves[0].line.moves[0] == previous {
                    stability + 1
                } else {
                    0
                };
                let score_drop = average.unwrap_or(score) - score;
                average = Some(score + score_drop / 2);
                if self.should_stop(&moves, stability, score_drop) {
                    break;
                }
            }
        }
        // An unfinished depth can give a better move, but no scores to rank several lines by.
        match last_report {
            Some(analysis) if line_count > 1 => analysis,
            _ => self.analysis(&moves[..line_count.min(1)], completed),
        }
    }

    fn root_moves(&mut self) -> Vec<RootMove> {
        let board = self.board;
        if board.remaining_checks(board.turn()) == 0 || board.remaining_checks(!board.turn()) == 0 {
            return Vec::new();
        }
        let map = AttackMap::new(&board);
        let eval = self.evaluator.evaluate(self.simd, 0, &board, &map).score;
        self.stack[0].eval = (!board.in_check()).then_some(eval);
        let hash_move = self
            .context
            .table
            .probe(board.key(), 0)
            .map_or(Move::NONE, |entry| entry.mv);
        let mut picker = self.picker(&board, &map, 0, MoveFilter::All, hash_move);
        let mut moves = Vec::new();
        while let Some(picked) = picker.next(self.history) {
            moves.push(picked.mv);
        }
        let only = &self.context.limits.only;
        if moves.iter().any(|mv| only.contains(mv)) {
            moves.retain(|mv| only.contains(mv));
        }
        let root_move = |mv: Move| RootMove {
            line: Line {
                score: Score(eval),
                moves: vec![mv],
            },
            sort_score: -INFINITE,
            nodes: 0,
        };
        moves.into_iter().map(root_move).collect()
    }

    /// Brings the best of `moves` to the front, searching a window around its last score.
    fn aspiration_search(&mut self, moves: &mut [RootMove]) {
        let params = self.params();
        let previous_score = moves[0].line.score.0;
        let mut delta = if self.root_depth < params.aspiration_depth {
            2 * INFINITE
        } else {
            (params.aspiration_window + previous_score.abs() * params.aspiration_per_score / 64)
                .max(1)
        };
        let mut alpha = (previous_score - delta).max(-INFINITE);
        let mut beta = (previous_score + delta).min(INFINITE);
        let mut depth = self.root_depth;
        loop {
            let score = self.search_root(moves, depth, alpha, beta);
            moves.sort_by_key(|mv| std::cmp::Reverse(mv.sort_score));
            if self.stopped {
                return;
            } else if score <= alpha {
                beta = (alpha + beta) / 2;
                alpha = (score - delta).max(-INFINITE);
                depth = self.root_depth;
            } else if score >= beta {
                beta = (score + delta).min(INFINITE);
                depth = (depth - i32::from(!is_decisive(score)))
                    .max(self.root_depth - params.aspiration_max_reduction)
                    .max(1);
            } else {
                return;
            }
            let growth = delta.saturating_mul(params.aspiration_growth.max(0)) / 16;
            delta = (delta + growth + 1).min(2 * INFINITE);
        }
    }

    fn search_root(
        &mut self,
        moves: &mut [RootMove],
        depth: i32,
        mut alpha: i32,
        beta: i32,
    ) -> i32 {
        let board = self.board;
        let map = AttackMap::new(&board);
        let params = self.params();
        let mut best = -INFINITE;
        self.stack[2].cutoffs = 0;
        for mv in moves.iter_mut() {
            mv.sort_score = -INFINITE;
        }
        for (index, root_move) in moves.iter_mut().enumerate() {
            let mv = root_move.line.moves[0];
            let nodes_before = self.nodes;
            let child = self.make_move(&board, &map, 0, mv);
            let forcing = child.in_check() || board.is_noisy(mv);
            let reduction = if (index as i32) < params.root_unreduced_moves {
                0
            } else {
                self.base_reduction(depth, index + 1)
                    - params.reduction_root
                    - params.reduction_root_forcing * i32::from(forcing)
            };
            let search = ChildSearch {
                depth: depth - 1,
                reduction,
                alpha,
                beta,
                best: alpha,
                is_first_move: index == 0,
                parent_is_cut_node: false,
            };
            let score = self.search_child::<true>(&child, 1, search);
            self.unmake_move();
            root_move.nodes += self.nodes - nodes_before;
            if self.stopped {
                break;
            }
            best = best.max(score);
            if score > alpha {
                alpha = score;
                self.extend_pv(0, mv);
                root_move.sort_score = score;
                root_move.line = Line {
                    score: Score(score),
                    moves: self.pvs[0].to_vec(),
                };
                if score >= beta {
                    break;
                }
            }
        }
        best
    }

    /// Whether to stop after a completed depth.
    fn should_stop(&self, moves: &[RootMove], stability: i32, score_drop: i32) -> bool {
        let limits = self.context.limits;
        let control = self.context.control;
        let score = moves[0].line.score;
        let plies_to_end = WIN - score.0.abs();
        let proven = score.0 == win_in(1)
            || is_decisive(score.0)
                && self.root_depth >= plies_to_end + self.params().proven_extra_plies;
        let mates = score
            .mate()
            .zip(limits.mate)
            .is_some_and(|(found, most)| (1..=most).contains(&found));
        let out_of_nodes = limits
            .soft_nodes
            .is_some_and(|most| proven || control.nodes() >= most);
        if mates || out_of_nodes || control.has_soft_limit() && (proven || moves.len() == 1) {
            return true;
        }
        let share = moves[0].nodes as f64 / self.nodes.max(1) as f64;
        control.past_soft_limit(time_factor(self.params(), share, stability, score_drop))
    }

    fn analysis(&self, best: &[RootMove], depth: i32) -> Analysis {
        Analysis {
            lines: best.iter().map(|mv| mv.line.clone()).collect(),
            depth,
            selective_depth: self.selective_depth,
            nodes: self.context.control.nodes(),
            time: self.context.control.elapsed(),
            hash_permille: if depth >= MIN_HASHFULL_DEPTH {
                self.context.table.permille_full()
            } else {
                0
            },
        }
    }
}
