//! The principal variation search of one interior node.

use arrayvec::ArrayVec;

use super::Searcher;
use super::extend::Extension;
use super::history::PreviousMoves;
use super::params::ONE_PLY;
use super::picker::{MoveFilter, PickedMove};
use crate::engine::attacks::AttackMap;
use crate::engine::board::Board;
use crate::engine::moves::Move;
use crate::engine::net::{Evaluation, Output};
use crate::engine::score::{INFINITE, MAX_PLY, is_decisive, is_loss, loss_in, win_in};
use crate::engine::simd::out_of_line;
use crate::engine::table::Entry;

/// What is known about a node before its moves are searched.
pub struct Node<'a> {
    pub board: &'a Board,
    pub map: &'a AttackMap,
    pub ply: usize,
    pub depth: i32,
    pub beta: i32,
    /// A beta cutoff is expected.
    pub cut_node: bool,
    pub was_pv: bool,
    pub entry: Option<Entry>,
    pub previous_moves: PreviousMoves,
    /// The corrected value; none when in check.
    pub eval: Option<i32>,
    /// The evaluation is better than on our last move.
    pub improving: bool,
    /// The size of the correction, which says how far the net can be trusted here.
    pub correction_size: i32,
    /// As in [`Evaluation`].
    pub uncertainty: i32,
}

impl Node<'_> {
    #[inline(always)]
    pub fn hash_move(&self) -> Move {
        self.entry.map_or(Move::NONE, |entry| entry.mv)
    }
}

/// A move about to be searched.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub picked: PickedMove,
    /// From 1.
    pub number: usize,
    pub history: i32,
}

/// How to search the position after a move. Scores are the parent's.
pub struct ChildSearch {
    pub depth: i32,
    /// In 1024ths of a ply.
    pub reduction: i32,
    pub alpha: i32,
    pub beta: i32,
    /// The best score of the moves before this one.
    pub best: i32,
    pub is_first_move: bool,
    pub parent_is_cut_node: bool,
}

impl<S: Output> Searcher<'_, S> {
    #[inline(always)]
    pub(super) fn search<const PV: bool>(
        &mut self,
        board: &Board,
        ply: usize,
        depth: i32,
        alpha: i32,
        beta: i32,
        cut_node: bool,
    ) -> i32 {
        let reduced = std::mem::take(&mut self.stack[ply].reduced);
        if depth <= 0 || ply >= MAX_PLY - 1 {
            return self.quiesce::<PV>(board, ply, 0, alpha, beta);
        }
        out_of_line!(
            self.simd,
            self.search_node::<PV>(board, ply, depth, reduced, (alpha, beta), cut_node)
        )
    }

    #[inline(always)]
    fn search_node<const PV: bool>(
        &mut self,
        board: &Board,
        ply: usize,
        mut depth: i32,
        reduced: i32,
        (alpha, beta): (i32, i32),
        cut_node: bool,
    ) -> i32 {
        debug_assert!(depth > 0 && (1..MAX_PLY - 1).contains(&ply));
        debug_assert!(alpha < beta && (PV || alpha + 1 == beta));
        if let Some(score) = self.begin_node::<PV>(board, ply) {
            return score;
        }
        // Mate distance pruning.
        let alpha = alpha.max(loss_in(ply));
        let beta = beta.min(win_in(ply + 1));
        if alpha >= beta {
            return alpha;
        }

        // This comes before the table, whose entry is still on its way from memory.
        let map = AttackMap::with(self.simd, board);
        if self.find_winning_check::<PV>(board, &map, ply) {
            return win_in(ply + 1);
        }
        let params = self.params();
        let singular_search = self.stack[ply].excluded.is_some();
        let entry = self.context.table.probe(board.key(), ply);
        if let Some(entry) = entry
            && !PV
            && !singular_search
            && entry.depth >= depth
            && entry.is_conclusive_for(beta)
            && i32::from(board.halfmoves()) < params.hash_cutoff_halfmoves
        {
            if entry.score >= beta {
                self.reward_hash_move(board, &map, ply, entry.mv, depth);
            }
            return entry.score;
        }

        let raw = self.raw_eval(board, &map, ply);
        let eval = (!board.in_check()).then(|| self.corrected(board, ply, raw.score));
        let earlier = [2, 4]
            .into_iter()
            .find_map(|back| self.stack[ply.checked_sub(back)?].eval);
        self.stack[ply].eval = eval;
        self.stack[ply + 2].cutoffs = 0;
        self.stack[ply + 2].killer = Move::NONE;
        if !singular_search && let Some((now, before)) = eval.zip(self.stack[ply - 1].eval) {
            let eval_loss = now + before;
            depth = self.depth_in_hindsight(depth, reduced, -eval_loss);
            self.update_history_from_eval(ply, eval_loss);
        }
        let mut node = Node {
            board,
            map: &map,
            ply,
            depth: depth.min(MAX_PLY as i32),
            beta,
            cut_node,
            was_pv: PV || entry.is_some_and(|entry| entry.was_pv),
            entry,
            previous_moves: self.stack[ply].previous_moves,
            eval,
            correction_size: eval.map_or(0, |eval| (eval - raw.score).abs()),
            uncertainty: raw.uncertainty,
            improving: eval.is_some_and(|eval| earlier.is_none_or(|earlier| eval > earlier)),
        };
        if !PV
            && !singular_search
            && let Some(score) = self.prune_node(&node)
        {
            return score;
        }
        // Internal iterative reduction: without a hash move the ordering is poor, and a
        // shallower search finds one cheaply.
        if (PV || cut_node) && depth >= params.iir_depth && !node.hash_move().is_some() {
            node.depth -= 1;
        }
        self.search_moves::<PV>(&node, alpha)
    }

    /// The net's value, from the table if it is there. Unused, and zero, when in check.
    #[inline(always)]
    pub(super) fn raw_eval(&mut self, board: &Board, map: &AttackMap, ply: usize) -> Evaluation {
        if board.in_check() {
            return Evaluation::default();
        }
        let slot = self.context.table.eval_slot(board.key());
        if let Some(eval) = slot.get() {
            return eval;
        }
        let eval = self.evaluator.evaluate(self.simd, ply, board, map);
        slot.set(eval);
        eval
    }

    #[inline(always)]
    fn search_moves<const PV: bool>(&mut self, node: &Node, mut alpha: i32) -> i32 {
        let Node {
            board,
            map,
            ply,
            depth,
            beta,
            ..
        } = *node;
        self.history
            .prefetch_continuation(board.turn(), node.previous_moves[0]);
        let excluded = self.stack[ply].excluded;
        let mut picker = self.picker(board, map, ply, MoveFilter::All, node.hash_move());
        picker.killer = self.stack[ply].killer;
        let mut best = -INFINITE;
        let mut best_move = Move::NONE;
        let mut number = 0;
        // Moves that lose on the spot do not make the others late.
        let mut instant_losses = 0;
        let mut tried: ArrayVec<Move, 32> = ArrayVec::new();

        while let Some(picked) = picker.next(self.history) {
            let mv = picked.mv;
            if mv == excluded {
                continue;
            }

            number += 1;
            let candidate = self.candidate(node, picked, number - instant_losses);
            if !is_loss(best) && self.prune_move(node, candidate, alpha, &mut picker.filter) {
                continue;
            }

            let extension = match self.extension::<PV>(node, picked) {
                Extension::Plies(plies) => plies,
                Extension::MultiCut(score) => return score,
            };
            if self.stopped {
                return 0;
            }
            let search = ChildSearch {
                depth: depth - 1 + extension,
                reduction: self.reduction::<PV>(node, candidate, alpha),
                alpha,
                beta,
                best,
                is_first_move: number == 1,
                parent_is_cut_node: node.cut_node,
            };
            let child = self.make_move(board, map, ply, mv);
            let score = self.search_child::<PV>(&child, ply + 1, search);
            self.unmake_move();
            if self.stopped {
                return 0;
            }
            instant_losses += usize::from(score == loss_in(ply + 2));
            best = best.max(score);
            if score > alpha {
                alpha = score;
                best_move = mv;
                if PV {
                    self.extend_pv(ply, mv);
                }
                if score >= beta {
                    self.stack[ply].cutoffs += 1;
                    if !picked.noisy && !picked.checks {
                        self.stack[ply].killer = mv;
                    }
                    break;
                }
            } else {
                let _ = tried.try_push(mv);
            }
            // This spares generating the quiet moves only to prune the first.
            if !is_loss(best) && self.is_futile(node, depth, alpha) {
                picker.filter = MoveFilter::Forcing;
            }
        }

        if number == 0 {
            return match (excluded.is_some(), board.in_check()) {
                (true, _) => alpha,
                (false, true) => loss_in(ply),
                (false, false) => 0,
            };
        }
        self.update_histories(node, best_move, &tried);
        // The shallower a search, the less its lead over beta is to be believed.
        if !PV && best >= beta && !is_decisive(best) && !is_decisive(beta) {
            best = (best * depth + beta) / (depth + 1);
        }
        if !excluded.is_some() {
            self.store_result(node, best, best_move);
        }
        best
    }

    #[inline(always)]
    fn candidate(&self, node: &Node, picked: PickedMove, number: usize) -> Candidate {
        let Node {
            board,
            map,
            previous_moves,
            ..
        } = *node;
        let mv = picked.mv;
        let history = match (picked.noisy, picked.checks) {
            (true, _) => self.history.noisy(board, map, mv),
            (false, true) => self.history.quiet_check(board, previous_moves, mv),
            (false, false) => {
                let (us, role) = (board.turn(), board.occupant(mv.from()));
                let attacked = map.of(!us).all;
                self.history.quiet(us, attacked, previous_moves, role, mv)
                    + self.params().check_threat_history * i32::from(picked.threatens_check)
            }
        };
        Candidate {
            picked,
            number,
            history,
        }
    }

    /// Searches a child reduced and with a null window, then more fully for as long as it
    /// looks better than alpha.
    #[inline(always)]
    pub(super) fn search_child<const PV: bool>(
        &mut self,
        child: &Board,
        ply: usize,
        search: ChildSearch,
    ) -> i32 {
        let ChildSearch {
            mut depth,
            reduction,
            alpha,
            beta,
            best,
            is_first_move,
            parent_is_cut_node,
        } = search;
        if !(PV && is_first_move) {
            let extend =
                reduction <= -ONE_PLY && depth > 0 && (ply as i32) < self.extension_limit();
            let reduced_depth = if extend {
                depth + 1
            } else {
                (depth - reduction.max(0) / ONE_PLY).max(1).min(depth)
            };
            self.stack[ply].reduced = depth - reduced_depth;
            let cut_node = reduced_depth < depth || !parent_is_cut_node;
            let mut score =
                -self.search::<false>(child, ply, reduced_depth, -alpha - 1, -alpha, cut_node);
            if score > alpha && reduced_depth < depth {
                let params = self.params();
                let deeper = score > best + params.deeper_base + params.deeper_per_ply * depth;
                let shallower = score < best + params.shallower_margin;
                depth += i32::from(deeper) - i32::from(shallower);
                if reduced_depth < depth {
                    let cut_node = !parent_is_cut_node;
                    score = -self.search::<false>(child, ply, depth, -alpha - 1, -alpha, cut_node);
                }
            }
            if !PV || score <= alpha {
                return score;
            }
        }
        -self.search::<true>(child, ply, depth, -beta, -alpha, false)
    }
}
