//! The way out of the brain: collects its actions, and keeps its calls within the rate limits.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::message::{Action, Serial};
use crate::lichess::limits::Limiter;
use crate::lichess::{Call, CallKind, Failure};
use crate::status::Measurement;
use crate::time::Moment;

/// Calls of one kind that may wait their turn.
const MAX_QUEUED: usize = 64;

/// A call that is sent when its kind allows, and retried until it expires.
struct QueuedCall {
    call: Call,
    expires: Moment,
    sent: bool,
}

#[derive(Default)]
pub struct Outbox {
    actions: Vec<Action>,
    last_serial: u64,
    limiter: Limiter,
    /// The limiter holds something that a restart must not forget.
    limiter_unsaved: bool,
    /// Lichess asks for one request at a time. Moves and streams aside, thrice keeps to one of
    /// each kind.
    in_flight: BTreeSet<CallKind>,
    queue: VecDeque<QueuedCall>,
    /// The lag of recent games, as a first guess for the next.
    pub usual_lag: Duration,
}

impl Outbox {
    pub fn new(limiter: Limiter) -> Self {
        Self {
            limiter,
            usual_lag: Duration::from_millis(100),
            ..Self::default()
        }
    }

    pub fn push(&mut self, action: Action) {
        self.actions.push(action);
    }

    pub fn measure(&mut self, measurement: Measurement) {
        self.push(Action::Measure(measurement));
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    pub fn new_serial(&mut self) -> Serial {
        self.last_serial += 1;
        Serial(self.last_serial)
    }

    pub fn limiter(&self) -> &Limiter {
        &self.limiter
    }

    /// Whether the limiter needs saving. It then counts as saved.
    pub fn take_limiter_unsaved(&mut self) -> bool {
        std::mem::take(&mut self.limiter_unsaved)
    }

    pub fn open_stream(&mut self, call: Call, now: Moment) -> Serial {
        let serial = self.new_serial();
        self.note_sent(call.kind(), now);
        self.push(Action::Open(serial, call));
        serial
    }

    /// The brain is woken whenever this turns true.
    pub fn may_send(&self, kind: CallKind, now: Moment) -> bool {
        !self.in_flight.contains(&kind) && self.limiter.ready_at(kind) <= now
    }

    /// Sends a call for which [`Self::may_send`] holds.
    pub fn send(&mut self, call: Call, now: Moment) {
        self.in_flight.insert(call.kind());
        self.note_sent(call.kind(), now);
        self.push(Action::Call(call));
    }

    fn note_sent(&mut self, kind: CallKind, now: Moment) {
        self.limiter.note_sent(kind, now);
        // The limits that a string of restarts could break.
        self.limiter_unsaved |= matches!(
            kind,
            CallKind::EventStream | CallKind::Challenge | CallKind::Arena
        );
    }

    /// Queues a call that is worth trying until `expires`, unless it is already queued.
    pub fn enqueue(&mut self, call: Call, expires: Moment) {
        let kind = call.kind();
        let same_kind = self.queue.iter().filter(|other| other.call.kind() == kind);
        if same_kind.count() >= MAX_QUEUED {
            tracing::debug!("{MAX_QUEUED} {kind} calls are waiting; dropping another");
        } else if !self.queue.iter().any(|other| other.call == call) {
            self.queue.push_back(QueuedCall {
                call,
                expires,
                sent: false,
            });
        }
    }

    /// Takes back queued calls that no longer make sense.
    pub fn dequeue(&mut self, is_stale: impl Fn(&Call) -> bool) {
        self.queue.retain(|queued| !is_stale(&queued.call));
    }

    pub fn has_queued_calls(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn send_queued_calls(&mut self, now: Moment) {
        let mut queue = std::mem::take(&mut self.queue);
        queue.retain(|queued| queued.sent || queued.expires > now);
        for queued in &mut queue {
            if !queued.sent && self.may_send(queued.call.kind(), now) {
                self.send(queued.call.clone(), now);
                queued.sent = true;
            }
        }
        self.queue = queue;
    }

    /// When a kind of call that is held back next becomes free.
    pub fn next_release(&self, now: Moment) -> Moment {
        self.limiter.next_release(now)
    }

    /// Takes note of how a call, or the opening of a stream, went.
    pub fn note_outcome(
        &mut self,
        call: &Call,
        failure: Option<&Failure>,
        now: Moment,
        rng: &mut fastrand::Rng,
    ) {
        let kind = call.kind();
        self.in_flight.remove(&kind);
        if let Some(failure) = failure {
            tracing::debug!("{} failed: {failure}", call.path());
        }
        if let Some(Failure::RateLimited { .. } | Failure::Capped(_)) = failure {
            self.limiter_unsaved = true;
            self.measure(Measurement::RateLimited(kind));
        }
        if !matches!(kind, CallKind::Move | CallKind::GameStream) {
            self.limiter.note_outcome(kind, failure, now, rng);
        }
        // A line of chat that may have arrived is not worth saying twice.
        let retry = failure.is_some_and(Failure::is_transient) && kind != CallKind::Chat;
        self.settle_queued(call, retry);
    }

    fn settle_queued(&mut self, call: &Call, retry: bool) {
        let is_this = |queued: &QueuedCall| queued.sent && queued.call == *call;
        let Some(index) = self.queue.iter().position(is_this) else {
            return;
        };
        if let Some(mut queued) = self.queue.remove(index)
            && retry
        {
            queued.sent = false;
            self.queue.push_back(queued);
        }
    }
}
