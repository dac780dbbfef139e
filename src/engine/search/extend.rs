//! Extensions and reductions: which moves to search more deeply, and which less.

use super::Searcher;
use super::node::{Candidate, Node};
use super::params::ONE_PLY;
use super::picker::PickedMove;
use crate::engine::moves::Move;
use crate::engine::net::Output;
use crate::engine::score::is_decisive;
use crate::engine::see;
use crate::engine::table::Bound;

/// Natural logarithms, times 32.
const LOGS: [u8; 64] = [
    0, 0, 22, 35, 44, 52, 57, 62, 67, 70, 74, 77, 80, 82, 84, 87, 89, 91, 92, 94, 96, 97, 99, 100,
    102, 103, 104, 105, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 116, 117, 118, 119, 120,
    120, 121, 122, 123, 123, 124, 125, 125, 126, 126, 127, 128, 128, 129, 129, 130, 130, 131, 132,
    132, 133,
];

/// A quiet move is reduced as usual where the evaluation is this far above alpha.
const USUAL_LEAD: i32 = -60;
const MAX_COUNTED_LEAD: i32 = 300;

/// What comes of asking whether to extend a move.
pub enum Extension {
    /// Add this to its depth. It may be zero or negative.
    Plies(i32),
    /// Another move beats beta too, so the node ends with this score.
    MultiCut(i32),
}

impl<S: Output> Searcher<'_, S> {
    #[inline(always)]
    pub(super) fn extension<const PV: bool>(
        &mut self,
        node: &Node,
        picked: PickedMove,
    ) -> Extension {
        if node.ply as i32 >= self.extension_limit() {
            return Extension::Plies(0);
        }
        if let Some(extension) = self.singular_extension::<PV>(node, picked) {
            return extension;
        }
        Extension::Plies(i32::from(
            picked.checks && self.extends_check(node, picked.mv),
        ))
    }

    /// Searches the hash move's alternatives at half the depth, to see whether it is the only good
    /// move.
    #[inline(always)]
    fn singular_extension<const PV: bool>(
        &mut self,
        node: &Node,
        picked: PickedMove,
    ) -> Option<Extension> {
        let Node {
            board,
            ply,
            depth,
            beta,
            cut_node,
            ..
        } = *node;
        let params = self.params();
        let entry = node.entry?;
        if entry.mv != picked.mv
            || depth < params.singular_depth
            || entry.depth < depth - params.singular_entry_plies
            || !matches!(entry.bound, Bound::Lower | Bound::Exact)
            || is_decisive(entry.score)
        {
            return None;
        }

        let singular_beta = entry.score - params.singular_margin * depth / 16;
        self.stack[ply].excluded = picked.mv;
        let score = self.search::<false>(
            board,
            ply,
            (depth - 1) / 2,
            singular_beta - 1,
            singular_beta,
            cut_node,
        );
        self.stack[ply].excluded = Move::NONE;

        if score < singular_beta {
            let below_by = |margin: i32| !PV && score < singular_beta - margin;
            let double = below_by(params.double_extension_margin);
            let triple = !picked.noisy && below_by(params.triple_extension_margin);
            Some(Extension::Plies(1 + i32::from(double) + i32::from(triple)))
        } else if score >= beta && !PV && !is_decisive(score) {
            Some(Extension::MultiCut(score))
        } else if entry.score >= beta || cut_node {
            Some(Extension::Plies(-params.negative_extension))
        } else {
            None
        }
    }

    /// Second checks are extended, and so are checks that lose no material.
    #[inline(always)]
    fn extends_check(&self, node: &Node, mv: Move) -> bool {
        let Node { board, map, .. } = *node;
        board.remaining_checks(board.turn()) == 2 || see::at_least(self.simd, board, map, mv, 0)
    }

    /// How much less deeply to search a move at first, in 1024ths of a ply. Below zero it is an
    /// extension.
    #[inline(always)]
    pub(super) fn reduction<const PV: bool>(
        &self,
        node: &Node,
        candidate: Candidate,
        alpha: i32,
    ) -> i32 {
        if node.depth < self.params().reduction_depth || candidate.number == 1 {
            return 0;
        }
        let params = self.params();
        let picked = candidate.picked;
        let noisy_hash_move = node.hash_move().is_some() && node.board.is_noisy(node.hash_move());
        let many_cutoffs = self.stack[node.ply + 1].cutoffs > params.reduction_cutoff_count;
        let deep_entry = node.entry.is_some_and(|entry| entry.depth >= node.depth);
        let lead = match node.eval {
            Some(eval) if !picked.noisy && !picked.checks => eval - alpha - USUAL_LEAD,
            _ => 0,
        };
        self.base_reduction(node.depth, candidate.number)
            - params.reduction_lead * lead.clamp(-MAX_COUNTED_LEAD, MAX_COUNTED_LEAD) / 16
            + params.reduction_uncertainty * node.uncertainty
            + params.reduction_evasion * i32::from(node.board.in_check())
            - self.history_reduction(candidate.history)
            + params.reduction_cut_node * i32::from(node.cut_node)
            + params.reduction_not_improving * i32::from(!node.improving)
            + params.reduction_noisy_hash_move * i32::from(noisy_hash_move && !picked.noisy)
            - params.reduction_doubt * node.correction_size
            - params.reduction_danger * node.board.checks_given()
            + params.reduction_cutoffs * i32::from(many_cutoffs)
            - params.reduction_pv * (i32::from(PV) + i32::from(node.was_pv)) / 2
            - params.reduction_deep_entry * i32::from(deep_entry)
            - params.reduction_noisy * i32::from(picked.noisy)
            - params.reduction_check * i32::from(picked.checks)
    }

    /// The depth of a node that was `reduced` by some plies, corrected by what the move to it
    /// turned out to `gain`.
    #[inline(always)]
    pub(super) fn depth_in_hindsight(&self, depth: i32, reduced: i32, gain: i32) -> i32 {
        let params = self.params();
        let extend = reduced >= params.hindsight_extension_plies && gain > 0;
        let reduce =
            reduced > 0 && depth >= params.hindsight_depth && -gain > params.hindsight_margin;
        depth + i32::from(extend) - i32::from(reduce)
    }

    #[inline(always)]
    pub(super) fn base_reduction(&self, depth: i32, number: usize) -> i32 {
        self.params().reduction_base
            + i32::from(LOGS[(depth as usize).min(63)])
                * i32::from(LOGS[number.min(63)])
                * self.params().reduction_scale
                / 1024
    }

    #[inline(always)]
    pub(super) fn history_reduction(&self, history: i32) -> i32 {
        history * ONE_PLY / self.params().history_per_ply.max(1)
    }
}
