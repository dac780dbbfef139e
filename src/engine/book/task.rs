//! One search that grows a book. It finds the best of the moves that the book does not follow,
//! so no effort goes into moves that are known already, or into ranking bad ones.

use super::format::line_text;
use super::{Book, Choice, Effort, Entry, Minimax, board_after};
use crate::engine::movegen::legal_moves;
use crate::engine::moves::Move;
use crate::engine::{Control, Engine, Limits};
use crate::rules::Game;

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub game: Game,
    followed: Vec<Choice>,
    to_search: Vec<Move>,
    effort: Effort,
}

impl Task {
    /// None if the game is over after `line`. A position that has an entry keeps that entry's
    /// line, and gets no less effort than it had.
    pub fn new(book: &Book, line: &[Move], mut effort: Effort) -> Option<Self> {
        let board = board_after(line);
        let old = book.entry(&board);
        let line = old.map_or(line, |old| &old.line);
        if let Some(old) = old.filter(|old| old.effort.is_greater_than(effort, effort.net)) {
            effort.nodes = old.effort.nodes;
        }
        let game = Game::default().continued(&line_text(line)).ok()?;
        if game.outcome().is_some() {
            return None;
        }
        let mut minimax = Minimax::new(book);
        let mut followed = Vec::new();
        let mut to_search = Vec::new();
        for mv in legal_moves(&board) {
            let child = board.after(mv);
            if book.child_entry(line.len(), &child).is_some() {
                let score = minimax.score_of_move_to(&child);
                followed.push(Choice { mv, score });
            } else {
                to_search.push(mv);
            }
        }
        Some(Self {
            game,
            followed,
            to_search,
            effort,
        })
    }

    /// The position's new entry. It is of no use if `control` was stopped from outside.
    pub fn search(&self, engine: &mut Engine, control: &Control) -> Option<Entry> {
        let mut choices = self.followed.clone();
        if !self.to_search.is_empty() {
            let limits = Limits {
                soft_nodes: Some(self.effort.nodes),
                only: self.to_search.clone(),
                ..Limits::default()
            };
            let analysis = engine.search(&self.game, &limits, control, &mut |_| ());
            choices.push(analysis.lines.first()?.into());
        }
        Some(Entry {
            line: self.game.moves().iter().map(|&mv| mv.into()).collect(),
            choices,
            effort: self.effort,
        })
    }
}
