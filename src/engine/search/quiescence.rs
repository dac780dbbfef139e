//! Plays out captures and the first few checks, so that only settled positions are evaluated.

use super::Searcher;
use super::picker::{Picker, Scope};
use crate::engine::attacks::AttackMap;
use crate::engine::board::Board;
use crate::engine::moves::Move;
use crate::engine::net::Output;
use crate::engine::score::{MAX_PLY, is_decisive, is_loss, loss_in, win_in};
use crate::engine::see;
use crate::engine::simd::apart;
use crate::engine::table::{Bound, Entry};

impl<S: Output> Searcher<'_, S> {
    /// `past` counts the plies since the main search ran out of depth.
    #[inline(always)]
    pub(super) fn quiesce<const PV: bool>(
        &mut self,
        board: &Board,
        ply: usize,
        past: i32,
        alpha: i32,
        beta: i32,
    ) -> i32 {
        apart!(
            self.simd,
            self.quiesce_node::<PV>(board, ply, past, alpha, beta)
        )
    }

    #[inline(always)]
    fn quiesce_node<const PV: bool>(
        &mut self,
        board: &Board,
        ply: usize,
        past: i32,
        mut alpha: i32,
        beta: i32,
    ) -> i32 {
        if PV {
            self.pvs[ply].clear();
            self.selective_depth = self.selective_depth.max(ply);
        }
        if let Some(score) = self.game_over(board, ply) {
            return score;
        }
        let map = AttackMap::with(self.simd, board);
        if self.wins_at_once::<PV>(board, &map, ply) {
            return win_in(ply + 1);
        } else if ply >= MAX_PLY - 1 {
            return 0;
        }
        let entry = self.root.table.probe(board.key(), ply);
        if let Some(entry) = entry.filter(|entry| !PV && entry.settles(beta)) {
            return entry.score;
        }

        let (params, needed, in_check) =
            (self.params(), board.needed(board.turn()), board.in_check());
        let raw_eval = self.raw_eval(board, &map, ply, entry);
        // Standing pat would be a guess that the last check can be stopped.
        if past == 0
            && map.must_parry(board)
            && (ply as i32) < 2 * self.root_depth + 2
            && raw_eval + params.parry_margin >= alpha
        {
            return self.search::<PV>(board, ply, 1, alpha, beta, false);
        }
        let mut best = loss_in(ply);
        if !in_check {
            let eval = self.corrected(board, ply, raw_eval);
            best = entry
                .filter(|entry| entry.settles(eval) && !is_decisive(entry.score))
                .map_or(eval, |entry| entry.score);
            if best >= beta {
                return best;
            }
            alpha = alpha.max(best);
        }

        let check_plies = if needed == 2 {
            params.quiet_check_plies_2
        } else {
            params.quiet_check_plies_3
        };
        let scope = match in_check {
            true => Scope::All,
            false if past < check_plies => Scope::SoundChecks,
            false => Scope::SoundNoisy,
        };
        let hash_move = entry.map_or(Move::NONE, |entry| entry.mv);
        let mut picker = Picker::new(
            self.simd,
            board,
            &map,
            scope,
            hash_move,
            self.preceding(ply),
            params.check_worth(needed),
        );
        let mut captures = 0;
        let (hopeful, mut best_move) = (best + params.quiescence_futility, Move::NONE);
        while let Some(picked) = picker.next(self.history) {
            let mv = picked.mv;
            if !in_check && !picked.checks {
                if captures >= params.quiescence_captures
                    || hopeful + 2 * see::gain(board, mv) <= alpha
                {
                    continue;
                }
                captures += 1;
            }
            self.prefetch(board, picked);
            let child = self.enter(board, &map, ply, mv);
            let score = -self.quiesce::<PV>(&child, ply + 1, past + 1, -beta, -alpha);
            self.leave();
            if self.stopped {
                return 0;
            }
            best = best.max(score);
            if score > alpha {
                (alpha, best_move) = (score, mv);
                if PV {
                    self.extend_pv(ply, mv);
                }
                if score >= beta {
                    break;
                }
            }
            // One quiet answer to a check that does not lose outright stands for them all.
            if in_check && !is_loss(best) && !picked.noisy {
                picker.scope = Scope::Forcing;
            }
        }

        let bound = if best >= beta {
            Bound::Lower
        } else {
            Bound::Upper
        };
        let was_pv = entry.is_some_and(|entry| entry.was_pv);
        self.root.table.store(
            board.key(),
            ply,
            Entry {
                mv: best_move,
                score: best,
                eval: raw_eval,
                depth: 0,
                bound,
                was_pv,
            },
        );
        best
    }
}
