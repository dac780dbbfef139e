//! Updates the transposition table and the histories with the result of a node.

use super::Searcher;
use super::node::Node;
use crate::engine::attacks::AttackMap;
use crate::engine::board::Board;
use crate::engine::movegen::MoveGenerator;
use crate::engine::moves::Move;
use crate::engine::net::Output;
use crate::engine::score::is_decisive;
use crate::engine::table::{Bound, Entry};

impl<S: Output> Searcher<'_, S> {
    /// Penalises the quiet move that led to `ply` by the evaluation that it lost, or rewards a
    /// gain.
    #[inline(always)]
    pub(super) fn update_history_from_eval(&mut self, ply: usize, eval_loss: i32) {
        if self.stack[ply - 1].played_quiet {
            let params = self.params();
            let bonus = (-eval_loss * params.history_per_swing)
                .max(-params.history_swing_max_penalty)
                .min(params.history_swing_max_bonus);
            self.history
                .update_continuation(self.stack[ply].previous_moves, bonus);
        }
    }

    /// Rewards a quiet move whose entry gave a cutoff. The entry may be another position's.
    #[inline(always)]
    pub(super) fn reward_hash_move(
        &mut self,
        board: &Board,
        map: &AttackMap,
        ply: usize,
        mv: Move,
        depth: i32,
    ) {
        if mv.is_some() && !board.is_noisy(mv) && MoveGenerator::new(board, map).is_legal(mv) {
            let params = self.params();
            let bonus = (params.history_hash_per_ply * depth).min(params.history_hash_most);
            self.history
                .update(board, map, self.stack[ply].previous_moves, mv, bonus);
        }
    }

    #[inline(always)]
    pub(super) fn update_histories(&mut self, node: &Node, best_move: Move, tried: &[Move]) {
        let Node {
            board,
            map,
            previous_moves,
            ..
        } = *node;
        let params = self.params();
        let bonus = (params.history_bonus_per_ply * node.depth - params.history_bonus_offset)
            .min(params.history_bonus_most);
        if !best_move.is_some() {
            if self.stack[node.ply - 1].played_quiet {
                self.history.update_continuation(previous_moves, bonus / 2);
            }
            return;
        }
        self.history
            .update(board, map, previous_moves, best_move, bonus);
        // A good capture says nothing against the quiet moves.
        for &mv in tried {
            if board.is_noisy(mv) || !board.is_noisy(best_move) {
                self.history.update(board, map, previous_moves, mv, -bonus);
            }
        }
    }

    /// Stores a node's result and learns from the evaluation's error.
    #[inline(always)]
    pub(super) fn store_result(&mut self, node: &Node, score: i32, mv: Move) {
        let Node {
            board,
            ply,
            depth,
            was_pv,
            ..
        } = *node;
        let bound = match mv.is_some() {
            true if score >= node.beta => Bound::Lower,
            true => Bound::Exact,
            false => Bound::Upper,
        };
        let entry = Entry {
            mv,
            score,
            depth,
            bound,
            was_pv,
        };
        self.context.table.store(board.key(), ply, entry);
        if let Some(eval) = node.eval
            && !(mv.is_some() && board.is_noisy(mv))
            && !is_decisive(score)
            && entry.is_conclusive_for(eval)
        {
            self.history
                .update_correction(self.stack[ply].corrections, score - eval, depth);
        }
    }
}
