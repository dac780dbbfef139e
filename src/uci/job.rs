//! Carries out one `go`.

use std::sync::Arc;
use std::time::Instant;

use shakmaty::Position;

use super::command::Go;
use super::options::Options;
use crate::engine::board::Board;
use crate::engine::book::{Book, Choice};
use crate::engine::time::{Budget, Clock};
use crate::engine::{Analysis, Control, Engine, Limits, movegen};
use crate::rules::{Game, parse_move};

pub struct Job {
    game: Game,
    limits: Limits,
    timed: bool,
    /// A book move may stand in for the search.
    may_use_book: bool,
    pub control: Arc<Control>,
}

impl Job {
    pub fn new(game: Game, go: &Go, options: &Options, received: Instant) -> Self {
        let clock = go.time[game.turn()].map(|remaining| Clock {
            remaining,
            increment: go.increment[game.turn()],
            moves_to_go: go.moves_to_go,
            overhead: options.overhead,
            moves_played: game.position().fullmoves().get() - 1,
        });
        let budget = match (clock.map(Budget::for_clock), go.move_time) {
            _ if go.infinite => None,
            (Some(budget), Some(most)) => Some(budget.capped(most)),
            (budget, move_time) => budget.or(move_time.map(Budget::exactly)),
        };
        let legal = |text: &String| {
            parse_move(game.position(), text)
                .inspect_err(|error| super::inform(&error.to_string()))
                .ok()
        };
        let limits = Limits {
            depth: go.depth,
            nodes: go.nodes,
            soft_nodes: None,
            mate: go.mate,
            infinite: go.infinite,
            only: go
                .search_moves
                .iter()
                .filter_map(legal)
                .map(Into::into)
                .collect(),
            extra_lines: options.multi_pv - 1,
        };
        let control = Control::new(received, budget);
        Self {
            game,
            limits,
            timed: budget.is_some(),
            may_use_book: options.own_book
                && !go.infinite
                && !go.ponder
                && go.mate.is_none()
                && go.search_moves.is_empty(),
            control: Arc::new(if go.ponder {
                control.pondering()
            } else {
                control
            }),
        }
    }

    /// No limit is sure to end it.
    pub fn is_endless(&self) -> bool {
        self.limits.infinite
            || !self.timed && self.limits.depth.is_none() && self.limits.nodes.is_none()
    }

    pub fn run(self, engine: &mut Engine) {
        let from_book = || {
            Book::embedded().choose(
                &Board::from(self.game.position()),
                &|_, _| false,
                &mut fastrand::Rng::new(),
            )
        };
        if let Some(Choice { mv, score }) = self.may_use_book.then(from_book).flatten() {
            return say!("info depth 0 score cp {score} pv {mv}\nbestmove {mv}");
        }
        let analysis = engine.search(&self.game, &self.limits, &self.control, &mut report);
        report(&analysis);
        match analysis.lines.first().map_or(&[][..], |line| &line.moves) {
            [best, reply, ..] => say!("bestmove {best} ponder {reply}"),
            [best] => say!("bestmove {best}"),
            [] => {
                let lost = self
                    .game
                    .outcome()
                    .is_some_and(|outcome| outcome.winner.is_some());
                say!(
                    "info depth 0 score {} 0\nbestmove 0000",
                    if lost { "mate" } else { "cp" }
                );
            }
        }
    }
}

fn report(analysis: &Analysis) {
    let Analysis {
        depth,
        selective_depth,
        nodes,
        hash_permille,
        ..
    } = analysis;
    let nps = analysis.nodes_per_second();
    let time = analysis.time.as_millis();
    for (number, line) in (1..).zip(&analysis.lines) {
        let score = line.score.mate().map_or_else(
            || format!("cp {}", line.score.0),
            |moves| format!("mate {moves}"),
        );
        let pv: Vec<String> = line.moves.iter().map(ToString::to_string).collect();
        say!(
            "info depth {depth} seldepth {selective_depth} multipv {number} score {score} nodes {nodes} nps {nps} hashfull {hash_permille} time {time} pv {}",
            pv.join(" ")
        );
    }
}

/// Prints the count under each move, then the total.
pub fn perft(game: &Game, depth: u32) {
    let board = Board::from(game.position());
    let mut total = u64::from(depth == 0);
    for mv in movegen::legal_moves(&board)
        .into_iter()
        .filter(|_| depth > 0)
    {
        let count = movegen::perft(&board.after(mv), depth - 1);
        say!("{mv}: {count}");
        total += count;
    }
    say!("\nNodes searched: {total}");
}
