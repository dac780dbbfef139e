//! What each move gains by a quiescence search, which is what the policy learns to predict.

use super::{SearchContext, Searcher, Worker};
use crate::engine::attacks::AttackMap;
use crate::engine::movegen::MoveGenerator;
use crate::engine::moves::Move;
use crate::engine::net::{Evaluation, Output};
use crate::engine::simd::compiled_for;

/// A larger gain or loss counts as this much, which keeps the searches small.
const MAX_GAIN: i32 = 600;

pub struct Gains {
    pub evaluation: Evaluation,
    /// Each legal move, and how far its score is above the evaluation.
    pub moves: Vec<(Move, i32)>,
}

impl Worker {
    pub fn gains(&mut self, context: SearchContext) -> Gains {
        self.prefault();
        compiled_for!(context.kernel, |simd| {
            Searcher::new(simd, context, self, 0).gains()
        })
    }
}

impl<S: Output> Searcher<'_, S> {
    #[inline(always)]
    fn gains(mut self) -> Gains {
        let board = self.board;
        let map = AttackMap::with(self.simd, &board);
        let evaluation = self.evaluator.evaluate(self.simd, 0, &board, &map);
        let (alpha, beta) = (evaluation.score - MAX_GAIN, evaluation.score + MAX_GAIN);
        let mut moves = Vec::new();
        for mv in MoveGenerator::new(&board, &map).all() {
            let child = self.make_move(&board, &map, 0, mv);
            let score = -self.quiesce::<true>(&child, 1, 0, -beta, -alpha);
            self.unmake_move();
            moves.push((mv, score.clamp(alpha, beta) - evaluation.score));
        }
        Gains { evaluation, moves }
    }
}
