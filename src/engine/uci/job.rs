//! Carries out one `go`.

use std::sync::Arc;
use std::time::Instant;

use shakmaty::Position;

use super::command::Go;
use super::info_string;
use super::options::Options;
use crate::engine::board::Board;
use crate::engine::book::{Book, Choice, USUAL_NODES_PER_SECOND};
use crate::engine::time::{Clock, TimeLimit};
use crate::engine::{Analysis, Control, Engine, Level, Limits, Score, movegen};
use crate::rules::{Game, parse_move};

pub struct Job {
    game: Game,
    limits: Limits,
    /// None is full strength.
    level: Option<Level>,
    /// Count moves to this depth instead of searching.
    perft: Option<u32>,
    /// No limit is sure to end it.
    pub is_endless: bool,
    /// It stands in for the search.
    book_move: Option<Choice>,
    show_wdl: bool,
    /// Reads as stopped before the job's last line is printed.
    pub control: Arc<Control>,
}

impl Job {
    /// Its time counts from now.
    pub fn new(game: Game, go: &Go, options: &Options) -> Self {
        let clock = go.time[game.turn()].map(|remaining| Clock {
            remaining,
            increment: go.increment[game.turn()],
            moves_to_go: go.moves_to_go,
            overhead: options.overhead,
            moves_played: game.position().fullmoves().get() - 1,
        });
        let time_limit = match (clock.map(TimeLimit::for_clock), go.move_time) {
            _ if go.infinite => None,
            (Some(time_limit), Some(most)) => Some(time_limit.cut_off_at(most)),
            (time_limit, move_time) => time_limit.or(move_time.map(TimeLimit::exactly)),
        };
        let mut only = Vec::new();
        for text in &go.search_moves {
            match parse_move(game.position(), text) {
                Ok(mv) => only.push(mv.into()),
                Err(error) => info_string(&error.to_string()),
            }
        }
        let limits = Limits {
            depth: go.depth,
            nodes: go.nodes,
            soft_nodes: None,
            mate: go.mate,
            infinite: go.infinite,
            only,
            extra_lines: options.multi_pv - 1,
        };
        let mut control = Control::new(Instant::now(), time_limit);
        if go.ponder && go.perft.is_none() {
            control = control.pondering();
        }
        let may_use_book = options.own_book
            && options.level.is_none()
            && !go.infinite
            && !go.ponder
            && go.mate.is_none()
            && go.search_moves.is_empty();
        let is_limited = time_limit.is_some()
            || options.level.is_some()
            || go.depth.is_some()
            || go.nodes.is_some();
        let mut book_move = None;
        if may_use_book {
            book_move = choose_book_move(&game, time_limit, options);
        }
        Self {
            game,
            limits,
            level: options.level,
            perft: go.perft,
            is_endless: go.perft.is_none() && (go.infinite || !is_limited),
            book_move,
            show_wdl: options.show_wdl,
            control: Arc::new(control),
        }
    }

    pub fn run(self, engine: &mut Engine) {
        let last_line = match self.perft {
            Some(depth) => self.divide(depth),
            None => self.best_move(engine),
        };
        self.control.stop();
        say!("{last_line}");
    }

    /// Prints the `info` lines, and returns the `bestmove` line.
    fn best_move(&self, engine: &mut Engine) -> String {
        if let Some(Choice { mv, score }) = self.book_move {
            let wdl = self.wdl_field(Score(score).win_draw_loss());
            say!("info depth 0 score cp {score}{wdl} pv {mv}");
            return format!("bestmove {mv}");
        }
        let mut report = |analysis: &Analysis| self.report(analysis);
        let analysis = if let Some(level) = self.level {
            let seed = fastrand::u64(..);
            engine.search_at_level(&self.game, level, seed, &self.limits, &self.control)
        } else {
            engine.search(&self.game, &self.limits, &self.control, &mut report)
        };
        self.report(&analysis);
        match analysis.lines.first().map_or(&[][..], |line| &line.moves) {
            [best, reply, ..] => format!("bestmove {best} ponder {reply}"),
            [best] => format!("bestmove {best}"),
            [] => {
                let outcome = self.game.outcome();
                if outcome.is_some_and(|outcome| outcome.winner.is_some()) {
                    say!("info depth 0 score mate 0{}", self.wdl_field([0, 0, 1000]));
                } else {
                    say!("info depth 0 score cp 0{}", self.wdl_field([0, 1000, 0]));
                }
                "bestmove 0000".to_owned()
            }
        }
    }

    fn report(&self, analysis: &Analysis) {
        let Analysis {
            depth,
            selective_depth,
            nodes,
            hash_permille,
            ..
        } = analysis;
        let nps = analysis.nodes_per_second();
        let time = analysis.time.as_millis();
        // A level puts first the move that it plays, which need not be the best.
        let mut lines = Vec::from_iter(&analysis.lines);
        lines.sort_by_key(|line| std::cmp::Reverse(line.score));
        for (number, line) in (1..).zip(lines) {
            let score = match line.score.mate() {
                Some(moves) => format!("mate {moves}"),
                None => format!("cp {}", line.score.0),
            };
            let wdl = self.wdl_field(line.score.win_draw_loss());
            let pv: Vec<String> = line.moves.iter().map(ToString::to_string).collect();
            say!(
                "info depth {depth} seldepth {selective_depth} multipv {number} score {score}{wdl} \
                 nodes {nodes} nps {nps} hashfull {hash_permille} time {time} pv {}",
                pv.join(" ")
            );
        }
    }

    fn wdl_field(&self, [win, draw, loss]: [u16; 3]) -> String {
        if self.show_wdl {
            format!(" wdl {win} {draw} {loss}")
        } else {
            String::new()
        }
    }

    /// Prints the perft count under each move, and returns the line with the total.
    fn divide(&self, depth: u32) -> String {
        let board = Board::from(self.game.position());
        let mut total = u64::from(depth == 0);
        if depth > 0 {
            for mv in movegen::legal_moves(&board) {
                let Some(count) = movegen::perft(&board.after(mv), depth - 1, &self.control) else {
                    return "info string perft was stopped".to_owned();
                };
                say!("{mv}: {count}");
                total += count;
            }
        }
        format!("\nNodes searched: {total}")
    }
}

/// None if the time buys a deeper search than the book has had.
fn choose_book_move(
    game: &Game,
    time_limit: Option<TimeLimit>,
    options: &Options,
) -> Option<Choice> {
    let book = options.book.as_deref().unwrap_or(Book::embedded());
    let board = Board::from(game.position());
    let speed = USUAL_NODES_PER_SECOND * options.threads as u64;
    let nodes = time_limit.map_or(0, |time_limit| time_limit.nodes_at(speed));
    if !book.has_searched(&board, nodes) {
        return None;
    }
    book.choose(&board, &mut fastrand::Rng::new())
}
