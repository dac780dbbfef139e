//! Chooses our move: at once, from the book, or by a search that ends in time.

use std::time::Duration;

use shakmaty::Move;

use super::Play;
use crate::bot::context::Context;
use crate::bot::context::message::{Action, SearchJob, SearchPriority, SearchReport, Serial};
use crate::bot::game::delivery::Delivery;
use crate::bot::game::instant_moves::{fallback_move, obvious_move};
use crate::bot::game::known_moves::{book_move, known_moves};
use crate::bot::game::move_time;
use crate::bot::game::offers::{self, DrawDecision};
use crate::bot::game::timeouts::{Timeouts, Wait};
use crate::bot::game::turn::Turn;
use crate::engine::experience::KnownMoves;
use crate::engine::score::win_in;
use crate::engine::time::TimeLimit;
use crate::lichess::GameAction;
use crate::rules::{Game, parse_move};
use crate::status::Measurement;
use crate::store::MoveStats;
use crate::util::problem::Problem;

/// A search with fewer nodes spends too much of its time starting up to show the engine's speed.
const NODES_TO_TELL_SPEED: u64 = 300_000;

/// A search that the engine has been asked for, and what it has found.
pub struct Search {
    pub serial: Serial,
    priority: SearchPriority,
    /// The moves that lead to the position being searched.
    moves: Vec<Move>,
    pub report: Option<SearchReport>,
    pub ended: bool,
}

impl Play {
    fn time_limit(&self, cx: &Context) -> TimeLimit {
        let time_limit =
            move_time::time_limit(&self.sheet, &self.lag, &cx.settings.engine, cx.now());
        if self.kind.correspondence && self.has_person_waiting(cx) {
            return time_limit.capped(move_time::PROMPT_MOVE);
        }
        time_limit
    }

    fn has_person_waiting(&self, cx: &Context) -> bool {
        self.level_access.is_person()
            && cx.now() < self.opponent_seen_at + cx.settings.game.at_board_for
    }

    pub(super) fn begin_turn(&mut self, cx: &mut Context) {
        let level = self.level_access.level(cx);
        self.turn = Some(Turn::begin(&self.sheet, level, cx.now()));
        let game = &self.sheet.game;
        if let Some(mv) = obvious_move(game) {
            self.choose(mv, None, cx);
        } else if self.without_search
            && let Some(mv) = fallback_move(game)
        {
            self.without_search = false;
            self.choose(mv, None, cx);
        } else if level.is_some() {
            let (game, time_limit) = (game.clone(), self.time_limit(cx));
            self.start_search(game, time_limit, SearchPriority::OnMove, cx);
            self.shorten_search(cx);
        } else if let Some((mv, report)) =
            book_move(&self.sheet.record.info, game, self.time_limit(cx), cx)
        {
            self.choose(mv, Some(report), cx);
        } else if self.kind.correspondence {
            self.search_when_cores_are_free(cx);
        } else {
            self.search_now(cx);
        }
    }

    fn search_now(&mut self, cx: &mut Context) {
        if let Some(search) = &mut self.search
            && search.priority == SearchPriority::Ponder
            && !search.ended
            && search.moves == self.sheet.game.moves()
        {
            search.priority = SearchPriority::OnMove;
            cx.outbox.push(Action::PonderHit(self.id.clone()));
        } else {
            let (game, time_limit) = (self.sheet.game.clone(), self.time_limit(cx));
            self.start_search(game, time_limit, SearchPriority::OnMove, cx);
        }
        self.shorten_search(cx);
    }

    /// Games with a clock get the cores first. If that leaves this search too shallow by its
    /// deadline, [`Self::poll_search`] starts it again with a share of them.
    fn search_when_cores_are_free(&mut self, cx: &mut Context) {
        let mut time_limit = self.time_limit(cx);
        let mut longest_wait = time_limit.hard;
        if !self.has_person_waiting(cx) {
            // Time spent waiting for cores does not count towards the search's aim.
            time_limit.hard = Duration::MAX;
            longest_wait = move_time::longest_wait_for_cores(&self.sheet, cx.now());
        }
        let game = self.sheet.game.clone();
        self.start_search(game, time_limit, SearchPriority::Untimed, cx);
        if let Some(turn) = &mut self.turn {
            turn.deadline = cx.now() + longest_wait;
        }
    }

    fn start_search(
        &mut self,
        game: Game,
        time_limit: TimeLimit,
        priority: SearchPriority,
        cx: &mut Context,
    ) {
        let level = self.turn.as_ref().and_then(|turn| turn.level);
        let serial = cx.outbox.new_serial();
        self.search = Some(Search {
            serial,
            priority,
            moves: game.moves().to_vec(),
            report: None,
            ended: false,
        });
        let job = SearchJob {
            serial,
            known: match level {
                Some(_) => KnownMoves::default(),
                None => known_moves(&self.sheet.record.info, &game, time_limit, cx),
            },
            level: level.map(|level| (level, cx.rng.u64(..))),
            game,
            time_limit,
            priority,
        };
        cx.outbox
            .push(Action::Search(self.id.clone(), Box::new(job)));
    }

    /// Keeps the deadline of a search on move within what the latest clock allows.
    pub(super) fn shorten_search(&mut self, cx: &Context) {
        let is_on_move = |search: &Search| search.priority == SearchPriority::OnMove;
        if !self.search.as_ref().is_some_and(is_on_move) {
            return;
        }
        let time_limit = self.time_limit(cx);
        let clock = self.sheet.our_clock(cx.now());
        if let Some(turn) = &mut self.turn {
            turn.limit_to(time_limit, clock, cx.now());
        }
    }

    /// Searches the position after the reply that our last search expected.
    pub(super) fn ponder(&mut self, cx: &mut Context) {
        if cx.settings.engine.ponder
            && !self.kind.correspondence
            && self.level_access.level(cx).is_none()
            && let Some(next) = self.expected_game()
        {
            self.start_search(next, self.time_limit(cx), SearchPriority::Ponder, cx);
        } else {
            self.stop_search(cx);
        }
    }

    fn expected_game(&self) -> Option<Game> {
        let game = &self.sheet.game;
        let report = self.last_report.as_ref()?;
        if game.ply() < 2 || crate::rules::uci(*game.moves().last()?) != report.best {
            return None;
        }
        let next = game.clone().continued(report.reply.as_deref()?).ok()?;
        next.outcome().is_none().then_some(next)
    }

    pub fn stop_search(&mut self, cx: &mut Context) {
        if self.search.take().is_some() {
            cx.outbox.push(Action::StopSearch(self.id.clone()));
        }
    }

    pub(super) fn poll_search(&mut self, cx: &mut Context) {
        let (Some(turn), Some(search)) = (&self.turn, &self.search) else {
            return;
        };
        let is_deep = |report: &SearchReport| report.depth >= move_time::TRUSTED_DEPTH;
        let is_good_enough = search.report.as_ref().is_some_and(is_deep)
            && (search.ended || self.has_person_waiting(cx));
        if search.priority == SearchPriority::Untimed && !is_good_enough {
            if search.ended || cx.timers.due_or_schedule(turn.deadline) {
                self.turn = Some(Turn::begin(&self.sheet, None, turn.began));
                self.search_now(cx);
                self.poll_search(cx);
            }
            return;
        }
        let deadline = match &search.report {
            Some(report) if self.level_access.is_person() && move_time::is_won(report) => {
                turn.deadline.min(turn.began + move_time::WON_MOVE)
            }
            Some(_) => turn.deadline,
            None => turn.last_resort,
        };
        if !search.ended && !cx.timers.due_or_schedule(deadline) {
            return;
        }
        if let Some(report) = &search.report
            && let Ok(mv) = parse_move(self.sheet.game.position(), &report.best)
        {
            self.choose(mv, Some(report.clone()), cx);
        } else if let Some(mv) = fallback_move(&self.sheet.game) {
            let text = "the search gave no move in time; playing a fallback move";
            cx.notify(Problem::SlowSearch.notice(text).in_game(&self.id));
            self.choose(mv, None, cx);
        }
    }

    /// Ends the thinking with this move, which the next poll sends.
    fn choose(&mut self, mv: Move, report: Option<SearchReport>, cx: &mut Context) {
        self.stop_search(cx);
        let now = cx.now();
        let Some(turn) = &self.turn else { return };
        let began = turn.began;
        let mut send_at = now;
        if let Some(level) = turn.level {
            self.sheet.record.info.note_level(level.number());
            let pace = move_time::pace_of_level(&self.sheet.game, self.time_limit(cx), &mut cx.rng);
            send_at = now.max(began + pace);
        }
        self.record_stats(mv, report.as_ref(), now - began, cx);
        if report.is_some() {
            self.last_report = report;
        }
        if offers::should_resign(&self.sheet.record.stats, &cx.settings.game) {
            offers::request(&self.id, GameAction::Resign, cx);
        }
        let draw = self
            .offers
            .decide_draw(&self.sheet, self.kind.against_ai, &cx.settings.game);
        if draw == DrawDecision::Accept {
            offers::request(&self.id, GameAction::Draw(true), cx);
            // The move would decline the offer. It follows only if accepting has not worked.
            let (clock, lag) = (self.sheet.our_clock(now), self.lag.typical);
            send_at = now + Timeouts { clock, lag }.wait(Wait::RoundTrip, 1);
        }
        if let Some(turn) = &mut self.turn {
            let offer_draw = draw == DrawDecision::Offer;
            turn.delivery = Some(Delivery::new(&self.id, mv, offer_draw, send_at));
        }
    }

    fn record_stats(
        &mut self,
        mv: Move,
        report: Option<&SearchReport>,
        time: Duration,
        cx: &mut Context,
    ) {
        let game = &self.sheet.game;
        let mut stats = MoveStats {
            ply: game.ply(),
            think_ms: time.as_millis() as u64,
            ..MoveStats::default()
        };
        if let Some(report) = report {
            stats.score = Some(report.score.0);
            stats.depth = report.depth;
            stats.nodes = report.nodes;
            if report.nodes >= NODES_TO_TELL_SPEED {
                cx.search_speed = Some(report.nodes_per_second);
            }
        } else if game.winning_move() == Some(mv) {
            stats.score = Some(win_in(1));
        }
        let all_stats = &mut self.sheet.record.stats;
        all_stats.retain(|earlier| earlier.ply < stats.ply);
        all_stats.push(stats);
        let speed = report.map(|report| report.nodes_per_second);
        cx.outbox.measure(Measurement::Move {
            time,
            nodes_per_second: speed.filter(|&speed| speed > 0),
        });
    }
}
