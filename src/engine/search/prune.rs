//! Selectivity: which nodes and moves to skip, and which to search less or more deeply.

use shakmaty::{Color, Role};

use super::Searcher;
use super::node::{Candidate, Node};
use super::picker::{MoveFilter, MovePicker, PickedMove};
use crate::engine::moves::Move;
use crate::engine::net::Output;
use crate::engine::score::{is_decisive, is_win};
use crate::engine::see;
use crate::engine::simd::out_of_line;
use crate::engine::table::{Bound, Entry};

/// Natural logarithms, times 32.
const LOGS: [u8; 64] = [
    0, 0, 22, 35, 44, 52, 57, 62, 67, 70, 74, 77, 80, 82, 84, 87, 89, 91, 92, 94, 96, 97, 99, 100,
    102, 103, 104, 105, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 116, 117, 118, 119, 120,
    120, 121, 122, 123, 123, 124, 125, 125, 126, 126, 127, 128, 128, 129, 129, 130, 130, 131, 132,
    132, 133,
];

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

        let margin = match board.remaining_checks(!board.turn()) {
            3 => params.futile_above_3,
            2 => params.futile_above_2,
            _ => params.futile_above_1,
        };
        if depth <= params.futile_above_depth
            && !is_win(estimate)
            && estimate
                - margin * (2 * depth - i32::from(node.improving)) / 2
                - node.correction_size * params.futile_above_doubt / 16
                >= beta
        {
            return Some((estimate + beta) / 2);
        }

        // Quiescence hands a position that must be parried back to this search.
        if depth <= 3
            && estimate + params.razor_base + params.razor_per_ply * depth < beta
            && !node.map.faces_last_check(board)
        {
            let score = self.quiesce::<false>(board, ply, 0, beta - 1, beta);
            if score < beta {
                return Some(score);
            }
        }

        let has_pieces = (board.side(board.turn()) & !board.role(Role::Pawn)).more_than_one();
        if depth >= 3
            && estimate >= beta + params.null_margin
            && has_pieces
            && self.stack[ply - 1].played.is_some()
        {
            let reduction = params.null_base
                + depth / 4
                + ((estimate - beta) / params.null_eval_per_ply.max(1)).min(3);
            let child = self.make_move(board, node.map, ply, Move::NONE);
            self.context.table.prefetch(child.key());
            let score =
                -self.search::<false>(&child, ply + 1, depth - reduction, -beta, 1 - beta, false);
            self.unmake_move();
            if score >= beta {
                return Some(if is_win(score) { beta } else { score });
            }
        }
        (depth >= 5).then(|| out_of_line!(self.simd, self.probcut(node, eval)))?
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
        if node
            .entry
            .is_some_and(|entry| entry.depth >= depth - 3 && entry.score < probcut_beta)
        {
            return None;
        }
        let check_value = self
            .params()
            .check_value(board.remaining_checks(board.turn()));
        let mut picker = MovePicker::new(
            self.simd,
            board,
            map,
            MoveFilter::GoodChecks,
            node.hash_move(),
            node.previous_moves,
            check_value,
        );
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
                    depth - 4,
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
                    eval: node.raw_eval,
                    depth: depth - 3,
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
            let allowance = params.check_value(board.remaining_checks(board.turn()))
                + params.see_check_per_ply * depth;
            return !see::at_least(self.simd, board, map, mv, -allowance);
        } else if picked.noisy {
            return !see::at_least(
                self.simd,
                board,
                map,
                mv,
                -params.see_noisy_per_ply * depth - history / 64,
            );
        }
        let reduced = (depth
            - (self.base_reduction(depth, number) - self.history_reduction(history)) / 1024)
            .max(0);
        let late =
            number as i32 > (params.late_move_base + depth * depth) >> i32::from(!node.improving);
        let futile = node.eval.is_some_and(|eval| {
            reduced <= 8 && eval + params.futility_base + params.futility_per_ply * reduced <= alpha
        });
        if late || futile {
            *filter = MoveFilter::Forcing;
            return true;
        }
        history < -params.history_prune_per_ply * depth
            || !see::at_least(
                self.simd,
                board,
                map,
                mv,
                -params.see_quiet_per_ply * reduced,
            )
    }

    /// Extra plies for a move, or as the error a score that ends the node.
    #[inline(always)]
    pub(super) fn extension<const PV: bool>(
        &mut self,
        node: &Node,
        picked: PickedMove,
    ) -> Result<i32, i32> {
        let Node {
            board,
            map,
            ply,
            depth,
            beta,
            ..
        } = *node;
        let params = self.params();
        let mv = picked.mv;
        if ply as i32 >= 2 * self.root_depth {
            return Ok(0);
        }
        if let Some(entry) = node.entry
            && entry.mv == mv
            && depth >= params.singular_depth
            && entry.depth >= depth - 3
            && matches!(entry.bound, Bound::Lower | Bound::Exact)
            && !is_decisive(entry.score)
        {
            let singular_beta = entry.score - params.singular_margin * depth / 16;
            self.stack[ply].excluded = mv;
            let others = self.search::<false>(
                board,
                ply,
                (depth - 1) / 2,
                singular_beta - 1,
                singular_beta,
                node.cut_node,
            );
            self.stack[ply].excluded = Move::NONE;
            if others < singular_beta {
                let beyond = |margin: i32| !PV && others < singular_beta - margin;
                return Ok(1
                    + i32::from(beyond(params.double_extension_margin))
                    + i32::from(!picked.noisy && beyond(params.triple_extension_margin)));
            } else if others >= beta && !PV && !is_decisive(others) {
                return Err(others);
            } else if entry.score >= beta || node.cut_node {
                return Ok(-2);
            }
        }
        let second =
            || params.check_extension & 2 != 0 && board.remaining_checks(board.turn()) == 2;
        let safe =
            || params.check_extension & 1 != 0 && see::at_least(self.simd, board, map, mv, 0);
        Ok(i32::from(picked.checks && (second() || safe())))
    }

    /// How much less deeply to search a move at first, in 1024ths of a ply. Below zero it is an
    /// extension.
    #[inline(always)]
    pub(super) fn reduction<const PV: bool>(&self, node: &Node, candidate: Candidate) -> i32 {
        if node.depth < 2 || candidate.number == 1 {
            return 0;
        }
        let params = self.params();
        let picked = candidate.picked;
        let checks_given = 6 - i32::from(
            node.board.remaining_checks(Color::White) + node.board.remaining_checks(Color::Black),
        );
        let noisy_hash_move = node.hash_move().is_some() && node.board.is_noisy(node.hash_move());
        self.base_reduction(node.depth, candidate.number)
            - self.history_reduction(candidate.history)
            + params.reduction_cut_node * i32::from(node.cut_node)
            + params.reduction_not_improving * i32::from(!node.improving)
            + params.reduction_noisy_hash_move * i32::from(noisy_hash_move && !picked.noisy)
            - params.reduction_doubt * node.correction_size
            - params.reduction_danger * checks_given
            + 800 * i32::from(self.stack[node.ply + 1].cutoffs > 3)
            - params.reduction_pv * (i32::from(PV) + i32::from(node.was_pv)) / 2
            - params.reduction_noisy * i32::from(picked.noisy)
            - params.reduction_check * i32::from(picked.checks)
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
    fn history_reduction(&self, history: i32) -> i32 {
        history * 1024 / self.params().history_per_ply.max(1)
    }
}
