//! Plays out captures and the first few checks, so that only settled positions are evaluated.

use super::Searcher;
use super::picker::MoveFilter;
use crate::engine::attacks::AttackMap;
use crate::engine::board::Board;
use crate::engine::moves::Move;
use crate::engine::net::Output;
use crate::engine::score::{MAX_PLY, is_decisive, is_loss, loss_in, win_in};
use crate::engine::see;
use crate::engine::simd::out_of_line;
use crate::engine::table::{Bound, Entry};

impl<S: Output> Searcher<'_, S> {
    /// `qs_ply` counts the plies since the main search ran out of depth.
    #[inline(always)]
    pub(super) fn quiesce<const PV: bool>(
        &mut self,
        board: &Board,
        ply: usize,
        qs_ply: i32,
        alpha: i32,
        beta: i32,
    ) -> i32 {
        out_of_line!(
            self.simd,
            self.quiesce_node::<PV>(board, ply, qs_ply, alpha, beta)
        )
    }

    #[inline(always)]
    fn quiesce_node<const PV: bool>(
        &mut self,
        board: &Board,
        ply: usize,
        qs_ply: i32,
        mut alpha: i32,
        beta: i32,
    ) -> i32 {
        debug_assert!(alpha < beta && (PV || alpha + 1 == beta));
        if let Some(score) = self.begin_node::<PV>(board, ply) {
            return score;
        }
        let map = AttackMap::with(self.simd, board);
        if self.find_winning_check::<PV>(board, &map, ply) {
            return win_in(ply + 1);
        } else if ply >= MAX_PLY - 1 {
            return 0;
        }
        let entry = self.context.table.probe(board.key(), ply);
        if let Some(entry) = entry.filter(|entry| !PV && entry.is_conclusive_for(beta)) {
            return entry.score;
        }

        let params = self.params();
        let remaining_checks = board.remaining_checks(board.turn());
        let in_check = board.in_check();
        let raw_eval = self.raw_eval(board, &map, ply).score;
        // Standing pat would be a guess that the last check can be stopped.
        if qs_ply == 0
            && map.faces_last_check(board)
            && (ply as i32) < self.extension_limit() + 2
            && raw_eval + params.parry_margin >= alpha
        {
            return self.search::<PV>(board, ply, 1, alpha, beta, false);
        }
        let mut best = loss_in(ply);
        if !in_check {
            let eval = self.corrected(board, ply, raw_eval);
            best = entry
                .filter(|entry| entry.is_conclusive_for(eval) && !is_decisive(entry.score))
                .map_or(eval, |entry| entry.score);
            if best >= beta {
                // As with reverse futility, only half of an unsearched lead is believed.
                return if is_decisive(beta) {
                    best
                } else {
                    (best + beta) / 2
                };
            }
            alpha = alpha.max(best);
        }

        let check_plies = if remaining_checks == 2 {
            params.quiet_check_plies_2
        } else {
            params.quiet_check_plies_3
        };
        let filter = match in_check {
            true => MoveFilter::All,
            false if qs_ply < check_plies => MoveFilter::GoodChecks,
            false => MoveFilter::GoodNoisy,
        };
        let hash_move = entry.map_or(Move::NONE, |entry| entry.mv);
        let mut picker = self.picker(board, &map, ply, filter, hash_move);
        let mut captures = 0;
        let futility_base = best + params.quiescence_futility;
        let mut best_move = Move::NONE;
        while let Some(picked) = picker.next(self.history) {
            let mv = picked.mv;
            if !in_check && !picked.checks {
                if captures >= params.quiescence_captures
                    || futility_base + see::gain(board, mv) * params.quiescence_gain_weight / 16
                        <= alpha
                {
                    continue;
                }
                captures += 1;
            }
            let child = self.make_move(board, &map, ply, mv);
            let score = -self.quiesce::<PV>(&child, ply + 1, qs_ply + 1, -beta, -alpha);
            self.unmake_move();
            if self.stopped {
                return 0;
            }
            best = best.max(score);
            if score > alpha {
                alpha = score;
                best_move = mv;
                if PV {
                    self.extend_pv(ply, mv);
                }
                if score >= beta {
                    break;
                }
            }
            // One quiet answer to a check that does not lose outright stands for them all.
            if in_check && !is_loss(best) && !picked.noisy {
                picker.filter = MoveFilter::Forcing;
            }
        }

        let bound = if best >= beta {
            Bound::Lower
        } else {
            Bound::Upper
        };
        let was_pv = entry.is_some_and(|entry| entry.was_pv);
        self.context.table.store(
            board.key(),
            ply,
            Entry {
                mv: best_move,
                score: best,
                depth: 0,
                bound,
                was_pv,
            },
        );
        best
    }
}
