//! What every part of the brain shares: the time, the settings, and the way out for actions.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::account::Account;
use super::lessons::Lessons;
use super::memory::Memory;
use super::message::{Action, Serial};
use crate::config::Settings;
use crate::lichess::{Call, CallKind, Failure};
use crate::status::Measurement;
use crate::store::Change;
use crate::time::Moment;

/// Calls of one kind that may wait their turn.
const MAX_WAITING: usize = 64;

/// A call that is sent when its kind allows, and retried until it expires.
struct Letter {
    call: Call,
    expires: Moment,
    sent: bool,
}

pub struct Context {
    pub now: Moment,
    pub settings: Arc<Settings>,
    pub account: Account,
    pub rng: fastrand::Rng,
    pub memory: Memory,
    pub lessons: Lessons,
    /// The lag of recent games, as a first guess for the next.
    pub usual_lag: Duration,
    /// New games are no longer wanted.
    pub draining: bool,
    memory_changed: bool,
    actions: Vec<Action>,
    wake_at: Moment,
    serials: u64,
    /// Lichess asks for one request at a time; moves and streams aside, thrice keeps to one of each kind.
    in_flight: BTreeSet<CallKind>,
    outbox: VecDeque<Letter>,
}

impl Context {
    pub fn new(
        settings: Arc<Settings>,
        account: Account,
        memory: Memory,
        lessons: Lessons,
        now: Moment,
        seed: u64,
    ) -> Self {
        Self {
            now,
            settings,
            account,
            rng: fastrand::Rng::with_seed(seed),
            memory,
            lessons,
            usual_lag: Duration::from_millis(100),
            draining: false,
            memory_changed: false,
            actions: Vec::new(),
            wake_at: now,
            serials: 0,
            in_flight: BTreeSet::new(),
            outbox: VecDeque::new(),
        }
    }

    pub fn begin(&mut self, now: Moment) {
        self.now = now;
        self.wake_at = Moment::NEVER;
    }

    pub fn finish(&mut self) -> Vec<Action> {
        self.send_letters();
        if std::mem::take(&mut self.memory_changed) {
            let json = self.memory.pruned_json(self.now);
            self.act(Action::Save(Change::Memory {
                account: self.account.id.to_string(),
                json,
            }));
        }
        std::mem::take(&mut self.actions)
    }

    /// Whether `moment` has come. If not, the brain is woken when it does.
    pub fn reached(&mut self, moment: Moment) -> bool {
        if moment > self.now {
            self.wake_at = self.wake_at.min(moment);
        }
        moment <= self.now
    }

    pub fn wake_at(&self) -> Moment {
        self.wake_at
    }

    pub fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub fn measure(&mut self, measurement: Measurement) {
        self.act(Action::Measure(measurement));
    }

    pub fn serial(&mut self) -> Serial {
        self.serials += 1;
        Serial(self.serials)
    }

    pub fn open(&mut self, call: Call) -> Serial {
        let serial = self.serial();
        self.note_sent(call.kind());
        self.act(Action::Open(serial, call));
        serial
    }

    /// The memory, to be changed and then saved.
    pub fn remember(&mut self) -> &mut Memory {
        self.memory_changed = true;
        &mut self.memory
    }

    pub fn may_call(&mut self, kind: CallKind) -> bool {
        !self.in_flight.contains(&kind) && self.reached(self.memory.limiter.ready_at(kind))
    }

    /// Makes the call if its kind is free and within its limits.
    pub fn try_call(&mut self, call: Call) -> bool {
        let allowed = self.may_call(call.kind());
        if allowed {
            self.in_flight.insert(call.kind());
            self.note_sent(call.kind());
            self.act(Action::Call(call));
        }
        allowed
    }

    fn note_sent(&mut self, kind: CallKind) {
        self.memory.limiter.note_sent(kind, self.now);
        // The limits that a string of restarts could break.
        self.memory_changed |= matches!(
            kind,
            CallKind::EventStream | CallKind::Challenge | CallKind::Arena
        );
    }

    /// Queues a call that is worth trying for `lifetime`. One that is already queued is not repeated.
    pub fn post(&mut self, call: Call, lifetime: Duration) {
        let waiting = self
            .outbox
            .iter()
            .filter(|letter| letter.call.kind() == call.kind())
            .count();
        if waiting >= MAX_WAITING {
            tracing::debug!(
                "{MAX_WAITING} {} calls are waiting; dropping another",
                call.kind()
            );
        } else if !self.outbox.iter().any(|letter| letter.call == call) {
            self.outbox.push_back(Letter {
                call,
                expires: self.now + lifetime,
                sent: false,
            });
        }
    }

    /// Takes back queued calls that no longer make sense.
    pub fn withdraw(&mut self, is_stale: impl Fn(&Call) -> bool) {
        self.outbox.retain(|letter| !is_stale(&letter.call));
    }

    pub fn has_letters(&self) -> bool {
        !self.outbox.is_empty()
    }

    fn send_letters(&mut self) {
        let mut outbox = std::mem::take(&mut self.outbox);
        outbox.retain(|letter| letter.sent || letter.expires > self.now);
        for letter in outbox.iter_mut().filter(|letter| !letter.sent) {
            letter.sent = self.may_call(letter.call.kind()) && self.try_call(letter.call.clone());
        }
        self.outbox = outbox;
    }

    /// Books the outcome of a call, or of opening a stream.
    pub fn note_outcome(&mut self, call: &Call, failure: Option<&Failure>) {
        let kind = call.kind();
        self.in_flight.remove(&kind);
        if let Some(failure) = failure {
            tracing::debug!("{} failed: {failure}", call.path());
        }
        if let Some(Failure::RateLimited { .. } | Failure::Capped(_)) = failure {
            self.memory_changed = true;
            self.measure(Measurement::RateLimited(kind));
        }
        if let Some(&Failure::Capped(wait)) = failure {
            tracing::warn!(
                "the daily limit of games against bots is reached; playing only humans for {} min",
                wait.as_secs().div_ceil(60)
            );
            self.memory.bots_paused_until = self.now + wait;
        }
        if !matches!(kind, CallKind::Move | CallKind::GameStream) {
            self.memory
                .limiter
                .note_outcome(kind, failure, self.now, &mut self.rng);
        }
        if let Some(at) = self.outbox.iter().position(|letter| letter.sent && letter.call == *call)
            && let Some(letter) = self.outbox.remove(at)
            // A line of chat that may have arrived is not worth saying twice.
            && failure.is_some_and(Failure::is_transient)
            && kind != CallKind::Chat
        {
            self.outbox.push_back(Letter {
                sent: false,
                ..letter
            });
        }
    }
}
