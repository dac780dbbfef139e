//! Alpha-beta search for three-check. This file holds one thread's state. `root` has iterative
//! deepening, `node` the principal variation search, `prune` its pruning, `extend` its extensions
//! and reductions, `update` its writes to the tables, and `quiescence` the search of the leaves.

mod check_threats;
mod extend;
mod history;
mod node;
mod params;
mod picker;
mod prune;
mod quiescence;
mod root;
#[cfg(test)]
mod tests;
mod time_factor;
mod update;

use std::time::Duration;

use arrayvec::ArrayVec;
use memmap2::MmapMut;
use shakmaty::Role;

pub use params::Params;

use super::attacks::AttackMap;
use super::board::Board;
use super::control::Control;
use super::movegen::{MoveGenerator, legal_moves};
use super::moves::Move;
use super::net::{Accumulators, Evaluator, Net, Output};
use super::score::{MAX_EVAL, MAX_PLY, Score, loss_in};
use super::simd::{Kernel, compiled_for, out_of_line};
use super::table::{HUGE_PAGE, Table, huge_pages};
use crate::rules::Game;
use history::{CorrectionKeys, History, PieceTo, PreviousMoves};

/// Nodes between looks at the clock: well under a millisecond.
const POLL_INTERVAL: u64 = 512;

/// Searched however late it is: a millisecond buys a move that is no blunder.
const MIN_NODES: u64 = 1024;

/// What ends a search, besides its [`Control`].
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub depth: Option<i32>,
    pub nodes: Option<u64>,
    /// No new depth is begun after this many nodes.
    pub soft_nodes: Option<u64>,
    /// Stop on finding a win in at most this many moves.
    pub mate: Option<i32>,
    /// Return only when stopped.
    pub infinite: bool,
    /// Consider only these moves, if there are any.
    pub only: Vec<Move>,
    /// Lines wanted besides the best.
    pub extra_lines: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub score: Score,
    /// Never empty.
    pub moves: Vec<Move>,
}

#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// Best first.
    pub lines: Vec<Line>,
    pub depth: i32,
    pub selective_depth: usize,
    pub nodes: u64,
    pub time: Duration,
    pub hash_permille: usize,
}

impl Analysis {
    pub fn nodes_per_second(&self) -> u64 {
        (self.nodes as f64 / self.time.as_secs_f64().max(1e-6)) as u64
    }
}

/// What a search thread keeps from one move to the next.
pub struct Worker {
    /// A [`History`]. The allocator would keep its memory after the game; a mapping goes back to
    /// the system.
    history: MmapMut,
    /// The history has been written to, so the system has backed it with memory.
    resident: bool,
    accumulators: Accumulators,
    pvs: Vec<ArrayVec<Move, MAX_PLY>>,
}

impl Worker {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self {
            history: huge_pages(size_of::<History>().next_multiple_of(HUGE_PAGE))?,
            resident: false,
            accumulators: Accumulators::default(),
            pvs: vec![ArrayVec::new(); MAX_PLY + 2],
        })
    }

    pub fn reset(&mut self) {
        self.history[..size_of::<History>()].fill(0);
        self.resident = true;
    }

    pub fn prefault(&mut self) {
        if !self.resident {
            self.reset();
        }
    }

    /// Searches as thread number `thread`.
    pub fn search(
        &mut self,
        context: SearchContext,
        thread: usize,
        report: &mut dyn FnMut(&Analysis),
    ) -> Analysis {
        self.prefault();
        compiled_for!(context.kernel, |simd| Searcher::new(
            simd, context, self, thread
        )
        .iterative_deepening(report))
    }
}

/// What all threads of one search share.
#[derive(Clone, Copy)]
pub struct SearchContext<'a> {
    pub game: &'a Game,
    pub limits: &'a Limits,
    pub control: &'a Control,
    pub table: &'a Table,
    pub net: &'a Net,
    pub params: &'a Params,
    pub kernel: Kernel,
}

/// The state of one ply of the line being searched.
#[derive(Clone, Copy, Default)]
struct Frame {
    /// None when in check.
    eval: Option<i32>,
    /// The move being searched; none for a null move.
    played: Move,
    played_quiet: bool,
    /// The two moves that led here.
    previous_moves: PreviousMoves,
    corrections: CorrectionKeys,
    /// A move to leave out, while testing whether it is singular.
    excluded: Move,
    /// The quiet move that last caused a cutoff at this ply, under the current grandparent.
    killer: Move,
    /// Beta cutoffs at this ply under the current grandparent.
    cutoffs: i32,
    /// The plies by which this node's depth was reduced.
    reduced: i32,
}

struct Searcher<'a, S> {
    simd: S,
    context: SearchContext<'a>,
    history: &'a mut History,
    evaluator: Evaluator<'a>,
    /// Thread 0 keeps the clock and gives the answer.
    thread: usize,
    board: Board,
    stack: [Frame; MAX_PLY + 2],
    /// The best line from each ply.
    pvs: &'a mut [ArrayVec<Move, MAX_PLY>],
    /// The hashes of the game so far and of the line being searched, up to the parent node.
    keys: Vec<u64>,
    nodes: u64,
    /// How many of `nodes` the control has been told of.
    nodes_reported: u64,
    next_poll: u64,
    root_depth: i32,
    selective_depth: usize,
    stopped: bool,
}

impl<'a, S: Output> Searcher<'a, S> {
    fn new(simd: S, context: SearchContext<'a>, worker: &'a mut Worker, thread: usize) -> Self {
        let mut board = Board::from(context.game.start());
        let mut keys = Vec::with_capacity(context.game.ply() + MAX_PLY);
        for &mv in context.game.moves() {
            keys.push(board.key());
            board = board.after(mv.into());
        }

        Self {
            simd,
            context,
            history: bytemuck::from_bytes_mut(&mut worker.history[..size_of::<History>()]),
            evaluator: Evaluator::new(context.net, &mut worker.accumulators),
            thread,
            board,
            stack: [Frame::default(); MAX_PLY + 2],
            pvs: &mut worker.pvs,
            keys,
            nodes: 0,
            nodes_reported: 0,
            next_poll: 0,
            root_depth: 0,
            selective_depth: 0,
            stopped: false,
        }
    }

    #[inline(always)]
    fn params(&self) -> &'a Params {
        self.context.params.in_force()
    }

    /// Nothing is extended from this ply on, which keeps a search finite.
    #[inline(always)]
    fn extension_limit(&self) -> i32 {
        2 * self.root_depth
    }

    /// Makes a move, or a null move. Pair it with [`Self::unmake_move`].
    #[inline(always)]
    fn make_move(&mut self, board: &Board, map: &AttackMap, ply: usize, mv: Move) -> Board {
        debug_assert_eq!(self.keys.len(), self.context.game.ply() + ply);
        debug_assert!(may_play(board, map, mv));
        let mut child = *board;
        let target = &mut child;
        out_of_line!(self.simd, self.apply_move(board, map, ply, mv, target));
        child
    }

    /// Turns `child` from a copy of `board` into the next position.
    #[inline(always)]
    fn apply_move(
        &mut self,
        board: &Board,
        map: &AttackMap,
        ply: usize,
        mv: Move,
        child: &mut Board,
    ) {
        if mv.is_some() {
            child.play(mv, map.checkers_after(board, mv));
        } else {
            child.play_null_move();
        }
        self.keys.push(board.key());
        let frame = &mut self.stack[ply];
        frame.played = mv;
        frame.played_quiet = mv.is_some() && !board.is_noisy(mv);
        let piece_to = if mv.is_some() {
            PieceTo::new(board, mv)
        } else {
            PieceTo::default()
        };
        let previous_moves = [piece_to, frame.previous_moves[0]];
        let next = &mut self.stack[ply + 1];
        next.previous_moves = previous_moves;
        next.corrections = CorrectionKeys::new(child, previous_moves);
        self.history.prefetch_correction(next.corrections);
        self.evaluator.make_move(self.simd, ply, board, mv, child);
        self.nodes += 1;
        if self.nodes >= self.next_poll {
            self.poll();
        }
    }

    #[inline(always)]
    fn unmake_move(&mut self) {
        self.keys.pop();
    }

    #[cold]
    fn poll(&mut self) {
        let control = self.context.control;
        self.report_nodes();
        let max_nodes = self.context.limits.nodes.unwrap_or(u64::MAX);
        let nodes_left = max_nodes.saturating_sub(control.nodes());
        self.next_poll = self.nodes + POLL_INTERVAL.min(nodes_left);
        control.wait_for_core(self.thread);
        let out_of_time =
            control.past_hard_limit() || self.thread == 0 && control.pondered_enough();
        self.stopped =
            control.is_stopped() || nodes_left == 0 || out_of_time && self.nodes >= MIN_NODES;
    }

    fn report_nodes(&mut self) {
        self.context
            .control
            .add_nodes(self.nodes - self.nodes_reported);
        self.nodes_reported = self.nodes;
    }

    /// Begins a node. Gives its score if the search has stopped, or the game is over other than by
    /// a lack of moves.
    #[inline(always)]
    fn begin_node<const PV: bool>(&mut self, board: &Board, ply: usize) -> Option<i32> {
        if PV {
            self.pvs[ply].clear();
            self.selective_depth = self.selective_depth.max(ply);
        }
        if self.stopped {
            Some(0)
        } else if board.remaining_checks(!board.turn()) == 0 {
            Some(loss_in(ply))
        } else if board.halfmoves() >= 100 {
            Some(if board.in_check() && legal_moves(board).is_empty() {
                loss_in(ply)
            } else {
                0
            })
        } else {
            (board.occupied() == board.role(Role::King) || self.is_repetition(board, ply))
                .then_some(0)
        }
    }

    /// A third occurrence, or a second of a position first reached inside the search.
    #[inline(always)]
    fn is_repetition(&self, board: &Board, ply: usize) -> bool {
        let mut seen_in_game = false;
        for back in (4..=usize::from(board.halfmoves()).min(self.keys.len())).step_by(2) {
            if self.keys[self.keys.len() - back] == board.key() {
                if back < ply || seen_in_game {
                    return true;
                }
                seen_in_game = true;
            }
        }
        false
    }

    /// With one check left to give, any legal check wins. In a PV node it becomes the line.
    #[inline(always)]
    fn find_winning_check<const PV: bool>(
        &mut self,
        board: &Board,
        map: &AttackMap,
        ply: usize,
    ) -> bool {
        if board.remaining_checks(board.turn()) > 1 {
            return false;
        }
        let winner = MoveGenerator::new(board, map).any_check(self.simd);
        if PV {
            self.pvs[ply].extend(winner);
        }
        winner.is_some()
    }

    /// The net's value with the learned correction, fading as the fifty-move rule nears.
    #[inline(always)]
    fn corrected(&self, board: &Board, ply: usize, raw: i32) -> i32 {
        let correction = self.history.correction(self.stack[ply].corrections)
            * self.params().correction_weight
            / 512;
        (raw * (200 - i32::from(board.halfmoves())) / 200 + correction).clamp(-MAX_EVAL, MAX_EVAL)
    }

    fn extend_pv(&mut self, ply: usize, mv: Move) {
        let (here, deeper) = self.pvs.split_at_mut(ply + 1);
        let pv = &mut here[ply];
        pv.clear();
        pv.extend(
            std::iter::once(mv)
                .chain(deeper[0].iter().copied())
                .take(MAX_PLY),
        );
    }
}

/// For assertions: the move is legal, or is a null move out of check.
#[inline(never)]
fn may_play(board: &Board, map: &AttackMap, mv: Move) -> bool {
    if mv.is_some() {
        MoveGenerator::new(board, map).is_legal(mv)
    } else {
        !board.in_check()
    }
}
