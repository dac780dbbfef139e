//! Follows the server's move list and makes our moves.

use std::time::Duration;

use shakmaty::Move;

use super::absence::Absence;
use super::clocks::Arrival;
use super::delivery::Delivery;
use super::instant_moves::{book_move, fallback_move, obvious_move};
use super::lag::{AI_DELAY, Lag};
use super::move_time;
use super::offers::{self, DrawDecision, Offers};
use super::pressure::ClockPressure;
use super::scoresheet::Scoresheet;
use super::search::Search;
use super::turn::Turn;
use crate::bot::context::Context;
use crate::bot::message::{Action, SearchPriority, SearchReport, Serial};
use crate::engine::score::win_in;
use crate::engine::time::Budget;
use crate::lichess::wire::GameState;
use crate::lichess::{Call, GameAction, Id};
use crate::rules::Game;
use crate::status::Measurement;
use crate::store::{Change, MoveStats, Outcome};
use crate::time::Moment;

/// Before the clocks start, what is at stake is an abort, or in an arena a loss.
const FIRST_MOVE_ALLOWANCE: Duration = Duration::from_secs(30);
/// How long our first move, which is free, may wait for the hash table.
const LONGEST_WAIT_FOR_ENGINE: Duration = Duration::from_secs(5);

/// What kind of game it is.
#[derive(Clone, Copy, Default)]
pub struct GameKind {
    pub in_arena: bool,
    pub correspondence: bool,
    pub against_ai: bool,
}

/// How a state reached us.
#[derive(Clone, Copy)]
pub struct StateSource {
    /// When its stream was requested, if this is that stream's first state.
    pub requested_at: Option<Moment>,
    pub stream_heard_at: Moment,
}

pub struct Play {
    id: Id,
    kind: GameKind,
    pub sheet: Scoresheet,
    pub absence: Absence,
    offers: Offers,
    pub lag: Lag,
    /// What the search said of our last searched move.
    pub last_report: Option<SearchReport>,
    /// Make the next move without the engine.
    pub without_search: bool,
    search: Option<Search>,
    pub turn: Option<Turn>,
    has_state: bool,
}

impl Play {
    pub fn new(id: Id, sheet: Scoresheet, kind: GameKind, cx: &Context) -> Self {
        let mut first_guess = cx.outbox.response_times.usual_lag;
        if kind.against_ai {
            first_guess += AI_DELAY;
        }
        Self {
            id,
            kind,
            sheet,
            absence: Absence::default(),
            offers: Offers::default(),
            lag: Lag::new(first_guess),
            last_report: None,
            without_search: false,
            search: None,
            turn: None,
            has_state: false,
        }
    }

    /// Takes back an ending, and starts afresh from the next state.
    pub fn reopen(&mut self) {
        self.sheet.record.info.outcome = Outcome::Playing;
        self.sheet.record.info.ending = None;
        self.turn = None;
        self.has_state = false;
    }

    fn is_thinking(&self) -> bool {
        self.turn
            .as_ref()
            .is_some_and(|turn| turn.delivery.is_none())
    }

    pub fn delivery(&mut self) -> Option<&mut Delivery> {
        self.turn.as_mut()?.delivery.as_mut()
    }

    /// As far as we know; the opponent may have moved unseen.
    pub fn pressure(&self, now: Moment) -> ClockPressure {
        let mut clock = self.sheet.our_clock(now);
        let awaits_first_move = self.sheet.clocks.running().is_none();
        if awaits_first_move && !self.kind.correspondence && !self.absence.is_idle() {
            let allowed = self
                .sheet
                .first_move_deadline
                .filter(|_| self.sheet.is_our_move())
                .map_or(FIRST_MOVE_ALLOWANCE, |deadline| deadline - now);
            clock = Some(clock.unwrap_or(Duration::MAX).min(allowed));
        }
        ClockPressure {
            clock,
            lag: self.lag.recent(),
        }
    }

    /// Takes on the state of a running game.
    pub fn on_state(
        &mut self,
        state: &GameState,
        game: Game,
        source: StateSource,
        cx: &mut Context,
    ) {
        let is_new_position = !self.has_state || game.moves() != self.sheet.game.moves();
        self.record_state(state, game, source, cx);
        self.has_state = true;
        if is_new_position {
            // A late "yes" to an offer that has lapsed would become an offer of our own.
            cx.outbox.dequeue(|call| {
                let Call::Game(id, action) = call else {
                    return false;
                };
                *id == self.id && *action != GameAction::Resign
            });
        }
        let is_thinking = self.sheet.is_our_move() && (is_new_position || self.is_thinking());
        self.offers
            .on_state(&self.id, state, &self.sheet, is_thinking, cx);
        if is_new_position {
            self.on_new_position(cx);
        } else {
            self.shorten_search(cx);
            let pressure = self.pressure(cx.now());
            if let (Some(delivery), Some(requested_at)) = (self.delivery(), source.requested_at) {
                delivery.on_still_owed(requested_at, pressure, cx);
            }
        }
    }

    /// Writes a state on the scoresheet. If the position has changed, that ends our turn.
    pub fn record_state(
        &mut self,
        state: &GameState,
        game: Game,
        source: StateSource,
        cx: &mut Context,
    ) {
        let ply = self.sheet.game.ply();
        let ended_turn = self
            .turn
            .take_if(|_| game.moves() != self.sheet.game.moves());
        let move_sent_at = ended_turn.as_ref().and_then(Turn::first_sent);
        let caused_at = source.requested_at.max(move_sent_at).unwrap_or_default();
        let arrival = Arrival {
            at: cx.now(),
            not_before: caused_at + self.lag.typical(),
            stream_heard_at: source.requested_at.unwrap_or(source.stream_heard_at),
        };
        self.sheet.update(state, game, arrival);
        let Some(mut turn) = ended_turn else { return };
        if let Some(delivery) = &mut turn.delivery {
            delivery.finish(cx);
        }
        if let Some(&played) = self.sheet.game.moves().get(ply) {
            self.on_our_move_seen(&turn, ply, played, cx);
        }
    }

    fn on_our_move_seen(&mut self, turn: &Turn, ply: usize, played: Move, cx: &mut Context) {
        if turn
            .delivery
            .as_ref()
            .is_none_or(|delivery| delivery.mv != played)
        {
            tracing::warn!(
                game = %self.id,
                "our side made a move that this process did not send: is another instance using \
                 the same token?"
            );
        }
        let Some(sample) = turn.lag(&self.sheet, cx.now()) else {
            return;
        };
        self.lag.observe(sample);
        if !self.kind.against_ai {
            cx.outbox.response_times.usual_lag = self.lag.typical();
        }
        cx.outbox.measure(Measurement::Lag(sample));
        if let Some(stats) = self.sheet.record.stats.last_mut()
            && stats.ply == ply
        {
            stats.lag_ms = Some(sample.as_millis() as u64);
        }
    }

    fn on_new_position(&mut self, cx: &mut Context) {
        let may_abort = !self.kind.in_arena && !self.kind.correspondence;
        self.absence.on_new_position(&self.sheet, may_abort, cx);
        if self.sheet.is_our_move() {
            self.begin_turn(cx);
        } else {
            self.ponder(cx);
            let record = Box::new(self.sheet.record.clone());
            cx.outbox.push(Action::Save(Change::Game(record)));
        }
    }

    fn budget(&self, cx: &Context) -> Budget {
        move_time::budget(&self.sheet, &self.lag, &cx.settings.engine, cx.now())
    }

    fn begin_turn(&mut self, cx: &mut Context) {
        self.turn = Some(Turn::begin(&self.sheet, cx.now()));
        let game = &self.sheet.game;
        if let Some(mv) = obvious_move(game) {
            self.choose(mv, None, cx);
        } else if self.without_search
            && let Some(mv) = fallback_move(game)
        {
            self.without_search = false;
            self.choose(mv, None, cx);
        } else if cx.settings.engine.book
            && let Some((mv, report)) = book_move(game, &cx.losing_moves, &mut cx.rng)
        {
            self.choose(mv, Some(report), cx);
        } else if self.kind.correspondence {
            self.search_when_cores_are_free(cx);
        } else {
            self.search_now(cx);
        }
    }

    fn search_now(&mut self, cx: &mut Context) {
        let game = &self.sheet.game;
        match &mut self.search {
            Some(search) if search.is_pondering_on(game) => {
                search.priority = SearchPriority::OnMove;
                cx.outbox.push(Action::PonderHit(self.id.clone()));
            }
            _ => {
                let budget = self.budget(cx);
                let search =
                    Search::start(&self.id, game.clone(), budget, SearchPriority::OnMove, cx);
                self.search = Some(search);
            }
        }
        self.shorten_search(cx);
    }

    /// Time spent waiting for cores does not count towards a search's aim. If the wait grows too
    /// long, [`Self::poll_search`] starts it again as a search on move.
    fn search_when_cores_are_free(&mut self, cx: &mut Context) {
        let budget = Budget {
            hard: Duration::MAX,
            ..self.budget(cx)
        };
        let game = self.sheet.game.clone();
        self.search = Some(Search::start(
            &self.id,
            game,
            budget,
            SearchPriority::Correspondence,
            cx,
        ));
    }

    /// Keeps the deadline of a search on move within what the latest clock allows.
    pub fn shorten_search(&mut self, cx: &Context) {
        let is_on_move = |search: &Search| search.priority == SearchPriority::OnMove;
        if !self.search.as_ref().is_some_and(is_on_move) {
            return;
        }
        let budget = self.budget(cx);
        let pressure = self.pressure(cx.now());
        if let Some(turn) = &mut self.turn {
            turn.limit_to(budget, pressure, cx.now());
        }
    }

    /// Searches the position after the reply that our last search expected.
    fn ponder(&mut self, cx: &mut Context) {
        if cx.settings.engine.ponder
            && !self.kind.correspondence
            && let Some(next) = self.expected_game()
        {
            let budget = self.budget(cx);
            self.search = Some(Search::start(
                &self.id,
                next,
                budget,
                SearchPriority::Ponder,
                cx,
            ));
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

    pub fn search_mut(&mut self, serial: Serial) -> Option<&mut Search> {
        self.search
            .as_mut()
            .filter(|search| search.serial == serial)
    }

    pub fn stop_search(&mut self, cx: &mut Context) {
        if self.search.take().is_some() {
            cx.outbox.push(Action::StopSearch(self.id.clone()));
        }
    }

    pub fn poll(&mut self, engine_ready: bool, cx: &mut Context) {
        self.poll_search(cx);
        let pressure = self.pressure(cx.now());
        if (engine_ready || cx.timers.due_or_schedule(self.latest_wait_for_engine()))
            && let Some(delivery) = self.delivery()
        {
            delivery.poll(pressure, cx);
        }
        self.absence.poll(&self.id, &self.sheet, cx);
    }

    /// Our first move starts the clocks, so it waits a little for the hash table.
    fn latest_wait_for_engine(&self) -> Moment {
        match &self.turn {
            Some(turn) if self.sheet.game.ply() < 2 && !self.kind.correspondence => {
                let deadline = self.sheet.first_move_deadline.unwrap_or(Moment::NEVER);
                turn.began + LONGEST_WAIT_FOR_ENGINE.min((deadline - turn.began) / 4)
            }
            _ => Moment::EARLIEST,
        }
    }

    fn poll_search(&mut self, cx: &mut Context) {
        let (Some(turn), Some(search)) = (&self.turn, &self.search) else {
            return;
        };
        if search.priority == SearchPriority::Correspondence && !search.ended {
            let longest_wait = move_time::longest_wait_for_cores(&self.sheet, cx.now());
            if cx.timers.due_or_schedule(turn.began + longest_wait) {
                self.search_now(cx);
                self.poll_search(cx);
            }
            return;
        }
        let deadline = match search.report {
            Some(_) => turn.deadline,
            None => turn.last_resort,
        };
        if !search.ended && !cx.timers.due_or_schedule(deadline) {
            return;
        }
        if let Some((mv, report)) = search.best(&self.sheet.game) {
            self.choose(mv, Some(report), cx);
        } else if let Some(mv) = fallback_move(&self.sheet.game) {
            tracing::warn!(
                game = %self.id,
                "the search gave no move in time; playing a fallback move"
            );
            self.choose(mv, None, cx);
        }
    }

    /// Ends the thinking with this move, which the next poll sends.
    fn choose(&mut self, mv: Move, report: Option<SearchReport>, cx: &mut Context) {
        self.stop_search(cx);
        let now = cx.now();
        let Some(began) = self.turn.as_ref().map(|turn| turn.began) else {
            return;
        };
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
        let mut send_at = now;
        if draw == DrawDecision::Accept {
            offers::request(&self.id, GameAction::Draw(true), cx);
            // The move would decline the offer. It follows only if accepting has not worked.
            send_at = now + self.pressure(now).move_patience();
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
