//! What every part of the bot shares.

mod call_problems;
pub mod guard;
pub mod message;
pub mod operator_command;
pub mod outbox;
mod response_times;
pub mod timers;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use crate::bot::context::call_problems::CallProblems;
use crate::bot::context::message::Action;
use crate::bot::context::outbox::Outbox;
use crate::bot::context::timers::Timers;
use crate::bot::memory::ledger::Ledger;
use crate::bot::memory::persistent_state::PersistentState;
use crate::config::Settings;
use crate::engine::book::Book;
use crate::engine::experience::Experience;
use crate::lichess::account::Account;
use crate::lichess::wire::{self, Wire};
use crate::lichess::{BOT_GAMES_PER_DAY, Call, CallKind, Failure, Id};
use crate::store::GameInfo;
use crate::util::problem::Notice;
use crate::util::time::{Moment, Now};

pub struct Context {
    pub settings: Arc<Settings>,
    /// None until signed in.
    pub account: Option<Account>,
    pub rng: fastrand::Rng,
    pub timers: Timers,
    pub outbox: Outbox,
    pub state: PersistentState,
    pub ledger: Ledger,
    pub book: Cow<'static, Book>,
    pub experience: Experience,
    /// The nodes a second of the latest search that was long enough to tell.
    pub search_speed: Option<u64>,
    pub call_problems: CallProblems,
}

impl Context {
    pub fn new(settings: Arc<Settings>, rng: fastrand::Rng, now: Now) -> Self {
        Self {
            outbox: Outbox::default(),
            settings,
            account: None,
            rng,
            timers: Timers::at(now),
            state: PersistentState::default(),
            ledger: Ledger::default(),
            book: Cow::Borrowed(Book::embedded()),
            experience: Experience::default(),
            search_speed: None,
            call_problems: CallProblems::default(),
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
        self.account.as_ref()?.rating
    }

    /// Enters a game that this run has not seen begin.
    pub fn enter_past_game(&mut self, info: &GameInfo) {
        let started_at = self.timers.both_clocks().moment_at(info.started_ms);
        self.ledger.enter(info, started_at);
    }

    /// How many more games against bots Lichess allows now.
    pub fn bot_games_left(&self) -> usize {
        if self.now() < self.state.bots_paused_until() {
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
        self.outbox.limiter().ready_at(kind) > self.now()
    }

    /// Takes note of how a call, or the opening of a stream, went.
    pub fn note_outcome(&mut self, call: &Call, failure: Option<&Failure>) {
        let now = self.now();
        self.outbox.note_outcome(call, failure, now, &mut self.rng);
        let kind = call.kind();
        let paused_until = self.outbox.limiter().ready_at(kind);
        let notice = match failure {
            Some(Failure::RateLimited { .. }) if paused_until > now => {
                Some(self.call_problems.on_rate_limited(kind, paused_until, now))
            }
            Some(&Failure::Capped(wait)) => {
                self.state.pause_bot_games_until(now + wait);
                Some(self.call_problems.on_bot_games_capped(wait, now))
            }
            _ => self.call_problems.on_outcome(kind, failure),
        };
        if let Some(notice) = notice {
            self.notify(notice);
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
