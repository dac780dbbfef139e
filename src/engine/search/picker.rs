//! Hands out a node's moves, most promising first, generating each kind only when it is reached.

use arrayvec::ArrayVec;
use shakmaty::Role;

use super::history::{History, Preceding};
use crate::engine::attacks::AttackMap;
use crate::engine::board::{Board, role_index};
use crate::engine::movegen::Generator;
use crate::engine::moves::{MAX_MOVES, Move, MoveList};
use crate::engine::see;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Hash,
    GenerateNoisy,
    Noisy,
    Checks,
    Quiets,
    /// Captures and checks that lose material.
    Losing,
}

/// Which moves a node wants. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    SoundNoisy,
    SoundChecks,
    /// Every capture, promotion and check.
    Forcing,
    All,
}

pub struct Picker<'a> {
    board: &'a Board,
    map: &'a AttackMap,
    generator: Generator<'a>,
    pub scope: Scope,
    stage: Stage,
    hash_move: Move,
    preceding: Preceding,
    /// The material that a check may give up and still count as sound.
    check_worth: i32,
    /// A score above a move, so that the best is the plain maximum.
    scored: ArrayVec<i32, MAX_MOVES>,
    /// The moves that `scored` refers to by its low byte.
    moves: MoveList,
    losing: MoveList,
    next_losing: usize,
}

impl<'a> Picker<'a> {
    #[inline]
    pub fn new(
        board: &'a Board,
        map: &'a AttackMap,
        scope: Scope,
        hash_move: Move,
        preceding: Preceding,
        check_worth: i32,
    ) -> Self {
        Self {
            board,
            map,
            generator: Generator::new(board, map),
            scope,
            stage: Stage::Hash,
            hash_move,
            preceding,
            check_worth,
            scored: ArrayVec::new(),
            moves: MoveList::new(),
            losing: MoveList::new(),
            next_losing: 0,
        }
    }

    pub fn next(&mut self, history: &History) -> Option<Move> {
        loop {
            match self.stage {
                Stage::Hash => {
                    self.stage = Stage::GenerateNoisy;
                    let mv = self.hash_move;
                    if mv.is_some() && self.generator.is_legal(mv) && self.is_in_scope(mv) {
                        return Some(mv);
                    }
                }
                Stage::GenerateNoisy => self.enter(Stage::Noisy, history),
                Stage::Noisy => match self.best_sound() {
                    None if self.scope >= Scope::SoundChecks => self.enter(Stage::Checks, history),
                    found => return found,
                },
                Stage::Checks => match self.best_sound() {
                    None if self.scope == Scope::All => self.enter(Stage::Quiets, history),
                    None if self.scope == Scope::Forcing => self.stage = Stage::Losing,
                    found => return found,
                },
                Stage::Quiets => match (self.scope == Scope::All).then(|| self.best()).flatten() {
                    None => self.stage = Stage::Losing,
                    found => return found,
                },
                Stage::Losing => {
                    self.next_losing += 1;
                    return self.losing.get(self.next_losing - 1).copied();
                }
            }
        }
    }

    fn is_in_scope(&self, mv: Move) -> bool {
        self.scope == Scope::All
            || self.board.is_noisy(mv)
            || self.scope >= Scope::SoundChecks && self.map.gives_check(self.board, mv)
    }

    fn enter(&mut self, stage: Stage, history: &History) {
        self.stage = stage;
        let Self {
            board,
            map,
            preceding,
            hash_move,
            check_worth,
            ..
        } = *self;
        let (moves, scored) = (&mut self.moves, &mut self.scored);
        moves.clear();
        let add = |mv: Move| {
            if mv != hash_move {
                moves.push(mv);
            }
        };
        match stage {
            Stage::Noisy => self.generator.noisy(add),
            Stage::Checks => self.generator.quiet_checks(add),
            _ => self.generator.quiet_others(add),
        }
        let theirs = map.of(!board.turn());
        let unsafe_for = Role::ALL.map(|role| theirs.by_less_than(role));
        for (index, &mv) in moves.iter().enumerate() {
            let score = match stage {
                Stage::Noisy => {
                    let bonus = if map.gives_check(board, mv) {
                        check_worth
                    } else {
                        0
                    };
                    16 * (see::gain(board, mv) + bonus) + history.noisy(board, map, mv)
                }
                Stage::Checks => {
                    history.quiet_check(board, preceding, mv)
                        - 8000 * i32::from(theirs.all.contains(mv.to()))
                }
                _ => {
                    let unsafe_squares = unsafe_for[role_index(board.occupant(mv.from()))];
                    let escapes = i32::from(unsafe_squares.contains(mv.from()))
                        - i32::from(unsafe_squares.contains(mv.to()));
                    history.quiet(board, map, preceding, mv) + 10_000 * escapes
                }
            };
            scored.push(score << 8 | (255 - index as i32));
        }
    }

    #[inline]
    fn best(&mut self) -> Option<Move> {
        let best = self.scored.iter().copied().max()?;
        let at = self.scored.iter().position(|&score| score == best)?;
        self.scored.swap_remove(at);
        Some(self.moves[255 - (best & 255) as usize])
    }

    /// The best remaining move that does not lose material. Those that do are kept for last.
    #[inline]
    fn best_sound(&mut self) -> Option<Move> {
        while let Some(mv) = self.best() {
            let checks = self.map.gives_check(self.board, mv);
            let pointless = !checks && mv.promotion().is_some_and(|role| role != Role::Queen);
            // A bishop for a knight is no loss.
            let allowance = if checks { self.check_worth } else { 30 };
            if !pointless && see::at_least(self.board, self.map, mv, -allowance) {
                return Some(mv);
            }
            self.losing.push(mv);
        }
        None
    }
}
