//! Forward pruning: which nodes and moves to skip.

use shakmaty::Role;

use super::Searcher;
use super::node::{Candidate, Node};
use super::params::ONE_PLY;
use super::picker::{MoveFilter, PickedMove};
use crate::engine::moves::Move;
use crate::engine::net::Output;
use crate::engine::score::{is_decisive, is_win};
use crate::engine::see;
use crate::engine::simd::out_of_line;
use crate::engine::table::{Bound, Entry};

impl<S: Output> Searcher<'_, S> {
    /// A score for a null-window node that is not worth searching move by move.
    #[inline(always)]
    pub(super) fn prune_node(&mut self, node: &Node) -> Option<i32> {
        let Node {
            board,
            ply,
            depth,
            beta,
            ..
        } = *node;
        let params = self.params();
        let eval = node.eval?;
        if is_decisive(beta) {
            return None;
        }
        let estimate = node
            .entry
            .filter(|entry| entry.is_conclusive_for(eval))
            .map_or(eval, |entry| entry.score);

        // Reverse futility pruning.
        let margin = match board.remaining_checks(!board.turn()) {
            3 => params.futile_above_3,
            2 => params.futile_above_2,
            _ => params.futile_above_1,
        };
        let margin = margin + node.uncertainty * params.futile_above_uncertainty;
        if depth <= params.futile_above_depth
            && !is_win(estimate)
            && estimate
                - margin * (2 * depth - i32::from(node.improving)) / 2
                - node.correction_size * params.futile_above_doubt / 16
                >= beta
        {
            return Some((estimate + beta) / 2);
        }

        // Razoring. Quiescence would hand a position that faces the last check back to this search.
        if depth <= params.razor_depth
            && estimate + params.razor_base + params.razor_per_ply * depth < beta
            && !node.map.faces_last_check(board)
        {
            let score = self.quiesce::<false>(board, ply, 0, beta - 1, beta);
            if score < beta || self.stopped {
                return Some(score);
            }
        }

        // Null move pruning.
        let has_pieces = (board.side(board.turn()) & !board.role(Role::Pawn)).more_than_one();
        if node.cut_node
            && depth >= params.null_depth
            && estimate >= beta + params.null_margin
            && has_pieces
            && self.stack[ply - 1].played.is_some()
        {
            let reduction = params.null_base
                + depth * params.null_per_depth / 16
                + ((estimate - beta) / params.null_eval_per_ply.max(1))
                    .min(params.null_eval_max_plies);
            let child = self.make_move(board, node.map, ply, Move::NONE);
            self.context.table.prefetch(child.key());
            let score =
                -self.search::<false>(&child, ply + 1, depth - reduction, -beta, 1 - beta, false);
            self.unmake_move();
            if score >= beta || self.stopped {
                return Some(if is_win(score) { beta } else { score });
            }
        }
        if let Some(score) = self.probcut_from_table(node) {
            return Some(score);
        } else if depth < params.probcut_depth {
            return None;
        }
        out_of_line!(self.simd, self.probcut(node, eval))
    }

    /// As [`Self::probcut`], where the table already holds such a search.
    #[inline(always)]
    fn probcut_from_table(&self, node: &Node) -> Option<i32> {
        let params = self.params();
        let entry = node.entry?;
        let probcut_beta = node.beta + params.probcut_hash_margin;
        let cuts_off = matches!(entry.bound, Bound::Lower | Bound::Exact)
            && entry.depth >= (node.depth - params.probcut_reduction).max(1)
            && entry.score >= probcut_beta
            && !is_decisive(entry.score);
        cuts_off.then_some(probcut_beta)
    }

    /// A forcing move that beats beta by a wide margin in a shallow search will beat it in a deep
    /// one.
    #[inline(always)]
    fn probcut(&mut self, node: &Node, eval: i32) -> Option<i32> {
        let Node {
            board,
            map,
            ply,
            depth,
            ..
        } = *node;
        let probcut_beta = node.beta + self.params().probcut_margin;
        let probcut_depth = (depth - self.params().probcut_reduction).max(0);
        if node
            .entry
            .is_some_and(|entry| entry.depth >= probcut_depth && entry.score < probcut_beta)
        {
            return None;
        }
        let mut picker = self.picker(board, map, ply, MoveFilter::GoodChecks, node.hash_move());
        while let Some(PickedMove { mv, checks, .. }) = picker.next(self.history) {
            if !checks && !see::at_least(self.simd, board, map, mv, (probcut_beta - eval) / 2) {
                continue;
            }
            let child = self.make_move(board, map, ply, mv);
            let mut score =
                -self.quiesce::<false>(&child, ply + 1, 0, -probcut_beta, 1 - probcut_beta);
            if score >= probcut_beta {
                score = -self.search::<false>(
                    &child,
                    ply + 1,
                    probcut_depth - 1,
                    -probcut_beta,
                    1 - probcut_beta,
                    !node.cut_node,
                );
            }
            self.unmake_move();
            if self.stopped {
                return Some(0);
            } else if score >= probcut_beta {
                let entry = Entry {
                    mv,
                    score,
                    depth: probcut_depth,
                    bound: Bound::Lower,
                    was_pv: node.was_pv,
                };
                self.context.table.store(board.key(), ply, entry);
                return Some(score);
            }
        }
        None
    }

    /// Whether to skip a move. Narrows `filter` when no later quiet move is worth a look either.
    #[inline(always)]
    pub(super) fn prune_move(
        &self,
        node: &Node,
        candidate: Candidate,
        alpha: i32,
        filter: &mut MoveFilter,
    ) -> bool {
        let Node {
            board, map, depth, ..
        } = *node;
        let Candidate {
            picked,
            number,
            history,
        } = candidate;
        let mv = picked.mv;
        let params = self.params();
        if picked.passes_see {
            return false;
        } else if picked.checks {
            let allowance = params.check_value(board) + params.see_check_per_ply * depth;
            return !see::at_least(self.simd, board, map, mv, -allowance);
        } else if picked.noisy {
            return !see::at_least(
                self.simd,
                board,
                map,
                mv,
                -params.see_noisy_per_ply * depth - history * params.see_noisy_history / 1024,
            );
        }
        let reduced = (depth
            - (self.base_reduction(depth, number) - self.history_reduction(history)) / ONE_PLY)
            .max(0);
        let late =
            number as i32 > (params.late_move_base + depth * depth) >> i32::from(!node.improving);
        let threat = params.futility_check_threat * i32::from(picked.threatens_check);
        if late || self.is_futile(node, reduced, alpha - threat) {
            *filter = MoveFilter::Forcing;
            return true;
        }
        let allowance = params.see_quiet_per_ply * reduced;
        history < -params.history_prune_per_ply * depth
            || !see::at_least(self.simd, board, map, mv, -allowance)
    }

    /// Whether the node is too far below alpha for any quiet move, searched to `depth`.
    #[inline(always)]
    pub(super) fn is_futile(&self, node: &Node, depth: i32, alpha: i32) -> bool {
        let params = self.params();
        let margin = params.futility_base
            + params.futility_per_ply * depth
            + params.futility_uncertainty * node.uncertainty;
        depth <= params.futility_depth && node.eval.is_some_and(|eval| eval + margin <= alpha)
    }
}
