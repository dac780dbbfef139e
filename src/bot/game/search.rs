//! A search that the engine has been asked for, and what it has found.

use shakmaty::Move;

use crate::bot::context::Context;
use crate::bot::context::message::{Action, SearchJob, SearchPriority, SearchReport, Serial};
use crate::bot::game::known_moves::known_moves;
use crate::engine::Level;
use crate::engine::experience::KnownMoves;
use crate::engine::time::TimeLimit;
use crate::lichess::Id;
use crate::rules::{Game, parse_move};
use crate::store::GameInfo;

pub struct Search {
    pub serial: Serial,
    pub priority: SearchPriority,
    /// The history that it is for.
    moves: Vec<Move>,
    pub report: Option<SearchReport>,
    pub ended: bool,
}

impl Search {
    pub fn start(
        id: &Id,
        info: &GameInfo,
        game: Game,
        time_limit: TimeLimit,
        priority: SearchPriority,
        level: Option<Level>,
        cx: &mut Context,
    ) -> Self {
        let search = Self {
            serial: cx.outbox.new_serial(),
            priority,
            moves: game.moves().to_vec(),
            report: None,
            ended: false,
        };
        let job = SearchJob {
            serial: search.serial,
            known: match level {
                Some(_) => KnownMoves::default(),
                None => known_moves(info, &game, time_limit, cx),
            },
            level: level.map(|level| (level, cx.rng.u64(..))),
            game,
            time_limit,
            priority,
        };
        cx.outbox.push(Action::Search(id.clone(), Box::new(job)));
        search
    }

    pub fn is_pondering_on(&self, game: &Game) -> bool {
        self.priority == SearchPriority::Ponder && !self.ended && self.moves == game.moves()
    }

    /// Its best move so far, if that is legal in `game`.
    pub fn best(&self, game: &Game) -> Option<(Move, SearchReport)> {
        let report = self.report.clone()?;
        Some((parse_move(game.position(), &report.best).ok()?, report))
    }
}
