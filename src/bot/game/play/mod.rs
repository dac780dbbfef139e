//! Follows the server's move list, and gets our moves played. `thinking` chooses them.

mod thinking;

use std::time::Duration;

use shakmaty::Move;

pub use thinking::Search;

use super::absence::Absence;
use super::clocks::Arrival;
use super::delivery::Delivery;
use super::lag::{AI_DELAY, Lag};
use super::level::LevelAccess;
use super::offers::Offers;
use super::scoresheet::Scoresheet;
use super::timeouts::Timeouts;
use super::turn::Turn;
use crate::bot::context::Context;
use crate::bot::context::message::{Action, SearchReport};
use crate::lichess::wire::GameState;
use crate::lichess::{Call, GameAction, Id};
use crate::rules::Game;
use crate::status::Measurement;
use crate::store::Change;
use crate::util::problem::Problem;
use crate::util::time::Moment;

/// How long our first move, which is free but starts the clocks, may wait for the hash table.
const LONGEST_WAIT_FOR_ENGINE: Duration = Duration::from_secs(5);
/// How long an untimed move may wait while other games need all the calls that are allowed.
const LONGEST_WAIT_FOR_CALLS: Duration = Duration::from_secs(60);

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
    /// When the position before it was last known to be the current one.
    pub confirmed_at: Moment,
    pub has_exact_clocks: bool,
}

pub struct Play {
    id: Id,
    kind: GameKind,
    pub sheet: Scoresheet,
    pub level_access: LevelAccess,
    pub absence: Absence,
    offers: Offers,
    pub lag: Lag,
    /// What the search said of our last searched move.
    pub last_report: Option<SearchReport>,
    /// Make the next move without the engine.
    pub without_search: bool,
    /// When the opponent last moved, made an offer, wrote or came back.
    pub opponent_seen_at: Moment,
    pub search: Option<Search>,
    pub turn: Option<Turn>,
    has_state: bool,
}

impl Play {
    pub fn new(
        id: Id,
        sheet: Scoresheet,
        kind: GameKind,
        level_access: LevelAccess,
        cx: &Context,
    ) -> Self {
        let mut first_guess = cx.round_trip();
        if kind.against_ai {
            first_guess += AI_DELAY;
        }
        Self {
            id,
            kind,
            sheet,
            level_access,
            absence: Absence::default(),
            offers: Offers::default(),
            lag: Lag::new(first_guess),
            last_report: None,
            without_search: false,
            opponent_seen_at: Moment::EARLIEST,
            search: None,
            turn: None,
            has_state: false,
        }
    }

    fn is_thinking(&self) -> bool {
        self.turn
            .as_ref()
            .is_some_and(|turn| turn.delivery.is_none())
    }

    pub fn delivery(&mut self) -> Option<&mut Delivery> {
        self.turn.as_mut()?.delivery.as_mut()
    }

    /// Reacts to a state of a running game: answers offers, and thinks if it is our move.
    pub fn on_state(
        &mut self,
        state: &GameState,
        game: Game,
        source: StateSource,
        cx: &mut Context,
    ) {
        let is_new_position = !self.has_state || game.moves() != self.sheet.game.moves();
        self.record_state(state, game, source, cx);
        let has_moved = self.has_state && is_new_position && self.sheet.is_our_move();
        if has_moved || self.offers.has_new_offer(state, self.sheet.us) {
            self.opponent_seen_at = cx.now();
        }
        self.has_state = true;
        if is_new_position {
            // A late "yes" to an offer that has lapsed would become an offer of our own.
            cx.outbox.dequeue(|call| match call {
                Call::Game(id, action) => *id == self.id && *action != GameAction::Resign,
                _ => false,
            });
        }
        let is_thinking = self.sheet.is_our_move() && (is_new_position || self.is_thinking());
        let (sheet, access) = (&self.sheet, &self.level_access);
        self.offers
            .on_state(&self.id, state, sheet, access, is_thinking, cx);
        if is_new_position {
            self.on_new_position(cx);
        } else {
            self.shorten_search(cx);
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
            not_before: caused_at + self.lag.typical,
            confirmed_at: source.confirmed_at,
        };
        let are_both_exact = self.sheet.has_exact_clocks && source.has_exact_clocks;
        self.sheet.has_exact_clocks = source.has_exact_clocks;
        self.sheet.update(state, game, arrival);
        cx.ledger.enter(&self.sheet.record.info, cx.now());
        let Some(mut turn) = ended_turn else { return };
        if let Some(delivery) = &mut turn.delivery {
            delivery.finish(cx);
        }
        if are_both_exact && let Some(&played) = self.sheet.game.moves().get(ply) {
            self.on_our_move_seen(&turn, ply, played, cx);
        }
    }

    fn on_our_move_seen(&mut self, turn: &Turn, ply: usize, played: Move, cx: &mut Context) {
        if turn
            .delivery
            .as_ref()
            .is_none_or(|delivery| delivery.mv != played)
        {
            let text = "our side made a move that was not chosen for this turn: is another \
                        instance using the same token, or did a proxy hold back an earlier move?";
            cx.notify(Problem::OtherInstance.notice(text).in_game(&self.id));
        }
        let Some(cost) = turn.cost(&self.sheet, cx.now()) else {
            return;
        };
        self.lag.observe(cost);
        cx.outbox.measure(Measurement::Lag(cost.lag));
        if let Some(stats) = self.sheet.record.stats.last_mut()
            && stats.ply == ply
        {
            stats.lag_ms = Some(cost.lag.as_millis() as u64);
        }
    }

    fn on_new_position(&mut self, cx: &mut Context) {
        let may_abort = !self.kind.in_arena && !self.kind.correspondence;
        self.absence.on_new_position(&self.sheet, may_abort, cx);
        let is_our_move = self.sheet.is_our_move();
        if is_our_move {
            self.begin_turn(cx);
        } else {
            self.ponder(cx);
        }
        // A restart finds a saved game even if Lichess will not list it.
        if !is_our_move || self.sheet.game.ply() < 2 {
            let record = Box::new(self.sheet.record.clone());
            cx.outbox.push(Action::Save(Change::Game(record)));
        }
    }

    /// With `should_wait`, a chosen move is held back for as long as that costs no clock time.
    pub fn poll(&mut self, should_wait: bool, timeouts: Timeouts, cx: &mut Context) {
        self.poll_search(cx);
        let Some(turn) = &self.turn else { return };
        let latest = turn.began + self.longest_hold(turn, cx.now());
        if (!should_wait || cx.timers.due_or_schedule(latest))
            && let Some(delivery) = self.delivery()
        {
            delivery.poll(timeouts, cx);
        }
    }

    /// Only a move that costs no time on a real-time clock is ever held back.
    fn longest_hold(&self, turn: &Turn, now: Moment) -> Duration {
        if self.kind.correspondence {
            LONGEST_WAIT_FOR_CALLS.min(self.sheet.our_clock(now).unwrap_or(Duration::MAX) / 4)
        } else if self.sheet.game.ply() < 2 {
            let deadline = self.sheet.first_move_deadline.unwrap_or(Moment::NEVER);
            LONGEST_WAIT_FOR_ENGINE.min((deadline - turn.began) / 4)
        } else {
            Duration::ZERO
        }
    }
}
