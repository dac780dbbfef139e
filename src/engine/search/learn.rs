//! What a node leaves behind in the hash table and the histories.

use super::Searcher;
use super::node::Node;
use crate::engine::moves::Move;
use crate::engine::net::Output;
use crate::engine::score::is_decisive;
use crate::engine::table::{Bound, Entry};

impl<S: Output> Searcher<'_, S> {
    /// Blames the quiet move that led to `ply` for the evaluation that it threw away, or rewards it.
    #[inline(always)]
    pub(super) fn learn_swing(&mut self, ply: usize, swing: i32) {
        if self.stack[ply - 1].played_quiet {
            let bonus = (-swing * self.params().history_per_swing).clamp(-600, 800);
            self.history.reward_reply(self.preceding(ply), bonus);
        }
    }

    #[inline(always)]
    pub(super) fn learn_moves(&mut self, node: &Node, best_move: Move, failed: &[Move]) {
        let Node {
            board,
            map,
            preceding,
            ..
        } = *node;
        let bonus = (self.params().history_bonus_per_ply * node.depth - 80)
            .min(self.params().history_bonus_most);
        if !best_move.is_some() {
            if self.stack[node.ply - 1].played_quiet {
                self.history.reward_reply(preceding, bonus / 2);
            }
            return;
        }
        self.history.reward(board, map, preceding, best_move, bonus);
        // A good capture says nothing against the quiet moves.
        for &mv in failed
            .iter()
            .filter(|&&mv| board.is_noisy(mv) || !board.is_noisy(best_move))
        {
            self.history.reward(board, map, preceding, mv, -bonus);
        }
    }

    /// Stores a node's result and learns from the evaluation's error.
    #[inline(always)]
    pub(super) fn conclude(&mut self, node: &Node, score: i32, mv: Move) {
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
            eval: node.raw_eval,
            depth,
            bound,
            was_pv,
        };
        self.root.table.store(board.key(), ply, entry);
        if let Some(eval) = node.eval
            && !(mv.is_some() && board.is_noisy(mv))
            && !is_decisive(score)
            && entry.settles(eval)
        {
            self.history
                .correct(self.stack[ply].corrections, score - eval, depth);
        }
    }
}
