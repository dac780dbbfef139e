//! What every part of the bot shares.

pub mod guard;
pub mod message;
pub mod operator_command;
pub mod outbox;
pub mod rating_risk;
mod response_times;
pub mod timers;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::bot::context::message::Action;
use crate::bot::context::outbox::Outbox;
use crate::bot::context::timers::Timers;
use crate::bot::memory::persistent_state::TrackedState;
use crate::config::Settings;
use crate::engine::book::Book;
use crate::engine::experience::Experience;
use crate::lichess::account::Account;
use crate::lichess::wire::{self, Wire};
use crate::lichess::{BOT_GAMES_PER_DAY, Call, CallKind, Failure, Id};
use crate::store::GameInfo;
use crate::store::ledger::Ledger;
use crate::util::problem::{Notice, Problem};
use crate::util::time::{Moment, Now};

pub struct Context {
    pub settings: Arc<Settings>,
    /// None until signed in.
    pub account: Option<Account>,
    pub rng: fastrand::Rng,
    pub timers: Timers,
    pub outbox: Outbox,
    pub state: TrackedState,
    pub ledger: Ledger,
    pub book: Cow<'static, Book>,
    pub experience: Experience,
    /// Finished games whose line in the log waits for their rating change, and until when.
    pub results_to_log: Vec<(GameInfo, Moment)>,
    /// The users, in lower case, who the operator knows get only casual games, and until when.
    pub reported_as_casual: BTreeMap<String, Moment>,
    /// In nodes a second, from the latest search that was long enough to measure.
    pub search_speed: Option<u64>,
    /// The kinds of call that have been reported as failing.
    pub failing_calls: BTreeSet<CallKind>,
    /// The reported waits that Lichess has imposed: when each ends, and the notice to give then.
    imposed_waits: Vec<(Moment, Notice)>,
}

impl Context {
    pub fn new(settings: Arc<Settings>, rng: fastrand::Rng, now: Now) -> Self {
        Self {
            outbox: Outbox::default(),
            settings,
            account: None,
            rng,
            timers: Timers::at(now),
            state: TrackedState::default(),
            ledger: Ledger::default(),
            book: Cow::Borrowed(Book::embedded()),
            experience: Experience::default(),
            results_to_log: Vec::new(),
            reported_as_casual: BTreeMap::new(),
            search_speed: None,
            failing_calls: BTreeSet::new(),
            imposed_waits: Vec::new(),
        }
    }

    pub fn now(&self) -> Moment {
        self.timers.now()
    }

    pub fn is_own_account(&self, user: Option<&Id>) -> bool {
        self.account
            .as_ref()
            .is_some_and(|account| account.id.is_user(user))
    }

    /// Our three-check rating, as the server last gave it.
    pub fn rating(&self) -> Option<i32> {
        self.account
            .as_ref()
            .map_or(self.state.rating, |account| account.rating)
    }

    /// Adds to the ledger a game that began before this run saw it.
    pub fn enter_past_game(&mut self, info: &GameInfo) {
        let started_at = self.timers.both_clocks().moment_at(info.started_ms);
        self.ledger.enter(info, started_at);
    }

    /// How many more games against bots Lichess allows now.
    pub fn bot_games_left(&self) -> usize {
        if self.now() < self.state.bots_paused_until {
            return 0;
        }
        BOT_GAMES_PER_DAY.saturating_sub(self.ledger.bot_games_today(self.now()))
    }

    pub fn round_trip(&self) -> Duration {
        self.outbox.response_times.round_trip(self.now())
    }

    /// Empty until signed in.
    pub fn account_name(&self) -> &str {
        self.account.as_ref().map_or("", |account| &account.name)
    }

    /// Whether such a call must wait, after a 429 or to keep within the server's limits.
    pub fn is_rate_limited(&self, kind: CallKind) -> bool {
        self.outbox.limiter.ready_at(kind) > self.now()
    }

    /// Whether the call may go now. If a rate limit holds it back, the bot is woken when that ends.
    pub fn may_send(&self, kind: CallKind) -> bool {
        self.outbox.may_send(kind, self.now())
    }

    /// Sends the call if `due` has come and the limits allow it, and returns whether it did.
    /// Otherwise the bot is woken when that changes.
    pub fn send_when_due(&mut self, due: Moment, call: Call) -> bool {
        let is_ready = self.timers.due_or_schedule(due) && self.may_send(call.kind());
        if is_ready {
            self.outbox.send(call, self.now());
        }
        is_ready
    }

    /// Updates the rate limits with how a call or a stream ended, and reports any problem.
    pub fn note_outcome(&mut self, call: &Call, failure: Option<&Failure>) {
        let (now, kind) = (self.now(), call.kind());
        self.outbox.note_outcome(call, failure, now, &mut self.rng);
        let paused_until = self.outbox.limiter.ready_at(kind);
        // Moves and streams report their own failures, and the other kinds are tried again soon.
        let is_reported = matches!(
            kind,
            CallKind::Accept
                | CallKind::Challenge
                | CallKind::OnlineBots
                | CallKind::Account
                | CallKind::Playing
        );
        match failure {
            Some(Failure::RateLimited { .. }) if paused_until > now => {
                self.notify(Problem::RateLimit.notice(format!(
                    "Lichess is rate limiting {kind} calls; pausing those for {} s",
                    (paused_until - now).as_secs()
                )));
                let over = Problem::RateLimit.over("no kind of call is paused any more");
                self.imposed_waits.push((paused_until, over));
            }
            Some(Failure::RateLimited { .. }) => {}
            Some(&Failure::Capped(wait)) => {
                self.state.edit().bots_paused_until = now + wait;
                self.notify(Problem::BotGamesCap.notice(format!(
                    "the daily limit of games against bots is reached; playing only humans for \
                     {} min",
                    wait.as_secs().div_ceil(60)
                )));
                let over = Problem::BotGamesCap.over("games with bots are allowed again");
                self.imposed_waits.push((now + wait, over));
            }
            Some(failure) if failure.is_transient() => {
                if is_reported && self.failing_calls.insert(kind) {
                    let text = format!("{kind} calls are failing: {failure}. Trying again");
                    self.notify(Problem::Call.notice(text).about(kind));
                }
            }
            // Even a refusal shows that the server answers again.
            _ => {
                if self.failing_calls.remove(&kind) {
                    let over = Problem::Call.over(format!("{kind} calls work again"));
                    self.notify(over.about(kind));
                }
            }
        }
    }

    /// Reports the end of a rate limit or of the daily cap, once the last wait for it is over.
    pub fn report_ended_waits(&mut self) {
        while let Some(index) = self
            .imposed_waits
            .iter()
            .position(|(until, _)| self.timers.due_or_schedule(*until))
        {
            let (_, over) = self.imposed_waits.remove(index);
            let is_same_problem = |(_, other): &(Moment, Notice)| other.problem == over.problem;
            if !self.imposed_waits.iter().any(is_same_problem) {
                self.notify(over);
            }
        }
    }

    /// Reads a line or a reply, and reports whatever is wrong with it. `what` is such as "a line of
    /// the event stream". A value is given even if some of its fields are wrong.
    pub fn read<T: Wire>(&mut self, what: &str, text: &str) -> Option<T> {
        let reading = wire::read(text);
        if let Some(unreadable) = reading.unreadable {
            self.notify(unreadable.notice(what));
        }
        reading.value
    }

    /// Reports a problem, or its end.
    pub fn notify(&mut self, notice: Notice) {
        self.outbox.push(Action::Notify(notice));
    }
}
