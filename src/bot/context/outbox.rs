//! Collects the bot's actions, keeps its calls within the rate limits, and matches replies to
//! calls.
//!
//! A call that is slow is not cancelled. Once it is overdue its owner is told that it failed, and
//! may try again on a new connection; the first answer is still passed on if it comes.

use std::time::Duration;

use crate::bot::context::message::{Action, Serial};
use crate::bot::context::response_times::ResponseTimes;
use crate::config::settings;
use crate::lichess::limits::Limiter;
use crate::lichess::{Call, CallKind, Failure, RecentCalls, Reply};
use crate::status::Measurement;
use crate::util::time::Moment;

/// When the runtime hangs up on a call, to free its socket.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// The least time before a call is overdue. It is shorter for the list of running games, as a
/// clock may be running meanwhile.
const OVERDUE: Duration = Duration::from_secs(8);
const GAME_LIST_OVERDUE: Duration = Duration::from_millis(1500);
/// Calls of one kind that may wait their turn.
const MAX_QUEUED: usize = 64;
/// Calls that can wait leave 1/20 of the server's limit unused, for unexpectedly fast games.
const SPARE_PART: usize = 20;

/// A call that is sent when its kind allows, and retried until it expires.
struct QueuedCall {
    call: Call,
    expires: Moment,
    sent: bool,
}

struct InFlight {
    serial: Serial,
    call: Call,
    sent_at: Moment,
    /// None once it has been reported as overdue. `NEVER` for a move, which its own game retries.
    overdue_at: Option<Moment>,
}

pub struct Answer {
    pub serial: Serial,
    pub call: Call,
    pub sent_at: Moment,
    pub reply: Reply,
}

#[derive(Default)]
pub struct Outbox {
    actions: Vec<Action>,
    last_serial: u64,
    pub limiter: Limiter,
    /// The limiter holds something that a restart must not forget.
    pub limiter_unsaved: bool,
    pub recent_calls: RecentCalls,
    /// A call that can wait is held back once the last minute has had `most_calls` of any kind, or
    /// `most_besides_moves` that are not moves.
    most_calls: usize,
    most_besides_moves: usize,
    in_flight: Vec<InFlight>,
    queue: Vec<QueuedCall>,
    pub response_times: ResponseTimes,
}

impl Outbox {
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

    /// Keeps room for the calls that the games with a clock are expected to make.
    pub fn reserve_calls(&mut self, for_games: usize, settings: &settings::Lichess) {
        let limit = settings.server_limit as usize;
        self.most_calls = (limit - limit / SPARE_PART).saturating_sub(for_games);
        self.most_besides_moves = settings.calls_per_minute as usize;
    }

    /// Whether one more call would pass the server's limit, or take from what is reserved.
    pub fn is_at_server_limit(&self) -> bool {
        self.recent_calls.all() >= self.most_calls
    }

    fn has_room(&self) -> bool {
        !self.is_at_server_limit() && self.recent_calls.besides_moves() < self.most_besides_moves
    }

    /// Whether a call other than a move or a game stream may go. The bot is woken whenever this
    /// turns true. Lichess asks for one request at a time; thrice keeps to one of each kind.
    pub fn may_send(&self, kind: CallKind, now: Moment) -> bool {
        let blocks = |other: &InFlight| other.call.kind() == kind && other.overdue_at.is_some();
        (!kind.can_wait() || self.has_room())
            && self.limiter.ready_at(kind) <= now
            && !self.in_flight.iter().any(blocks)
    }

    pub fn send(&mut self, call: Call, now: Moment) -> Serial {
        let serial = self.new_serial();
        let kind = call.kind();
        let observed = self.response_times.latest(kind, now) * 2;
        let overdue_at = match kind {
            CallKind::Move => Moment::NEVER,
            CallKind::Playing => now + observed.max(GAME_LIST_OVERDUE),
            _ => now + observed.max(OVERDUE),
        };
        self.note_sent(&call, now);
        self.push(Action::Call(serial, call.clone()));
        self.in_flight.push(InFlight {
            serial,
            call,
            sent_at: now,
            overdue_at: Some(overdue_at),
        });
        serial
    }

    pub fn open_stream(&mut self, call: Call, now: Moment) -> Serial {
        let serial = self.new_serial();
        self.note_sent(&call, now);
        self.push(Action::Open(serial, call));
        serial
    }

    /// Hangs up on a stream, or on a call whose answer no longer matters.
    pub fn close(&mut self, serial: Serial) {
        self.in_flight.retain(|call| call.serial != serial);
        self.push(Action::Close(serial));
    }

    fn note_sent(&mut self, call: &Call, now: Moment) {
        let kind = call.kind();
        self.recent_calls.add(call, now);
        self.limiter.note_sent(kind, now);
        // The limits that a string of restarts could break.
        self.limiter_unsaved |= matches!(
            kind,
            CallKind::EventStream | CallKind::Challenge | CallKind::JoinArena
        );
    }

    /// Matches a reply to its call. None if the call was closed, or is overdue and has now failed.
    pub fn on_reply(&mut self, serial: Serial, reply: Reply, now: Moment) -> Option<Answer> {
        let index = self
            .in_flight
            .iter()
            .position(|call| call.serial == serial)?;
        let request = self.in_flight.remove(index);
        if reply.is_ok() {
            let kind = request.call.kind();
            self.response_times.note(kind, request.sent_at, now);
        }
        if request.overdue_at.is_none() && matches!(reply, Err(Failure::Indeterminate(_))) {
            return None;
        }
        Some(Answer {
            serial,
            call: request.call,
            sent_at: request.sent_at,
            reply,
        })
    }

    /// Gives a failure for each call that has just become overdue.
    pub fn take_overdue(&mut self, now: Moment) -> Vec<Answer> {
        let mut answers = Vec::new();
        for request in &mut self.in_flight {
            if request.overdue_at.take_if(|at| *at <= now).is_some() {
                answers.push(Answer {
                    serial: request.serial,
                    call: request.call.clone(),
                    sent_at: request.sent_at,
                    reply: Err(Failure::no_reply_in(now - request.sent_at)),
                });
            }
        }
        if !answers.is_empty() {
            self.push(Action::DropIdleConnections);
        }
        answers
    }

    /// Updates the rate limiter and the queue with how a call or a stream ended.
    pub fn note_outcome(
        &mut self,
        call: &Call,
        failure: Option<&Failure>,
        now: Moment,
        rng: &mut fastrand::Rng,
    ) {
        let kind = call.kind();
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
        if let Some(index) = self.queue.iter().position(|queued| queued.call == *call) {
            let mut queued = self.queue.remove(index);
            if retry {
                queued.sent = false;
                self.queue.push(queued);
            }
        }
    }

    /// When a call next becomes overdue, or one that is held back free to go.
    pub fn next_deadline(&self, now: Moment) -> Moment {
        let mut release = self.limiter.next_release(now);
        if !self.has_room() {
            release = release.min(self.recent_calls.next_expiry());
        }
        let deadlines = self.in_flight.iter().filter_map(|call| call.overdue_at);
        deadlines.fold(release, Moment::min)
    }

    /// Queues a call that is worth trying until `expires`, unless it is already queued.
    pub fn enqueue(&mut self, call: Call, expires: Moment) {
        let kind = call.kind();
        let same_kind = self.queue.iter().filter(|other| other.call.kind() == kind);
        if same_kind.count() >= MAX_QUEUED {
            tracing::debug!("{MAX_QUEUED} {kind} calls are waiting; dropping another");
        } else if !self.queue.iter().any(|other| other.call == call) {
            self.queue.push(QueuedCall {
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
        for expired in queue.extract_if(.., |queued| !queued.sent && queued.expires <= now) {
            tracing::info!(
                "a {} call could not go in time, and is dropped",
                expired.call.kind()
            );
        }
        for queued in &mut queue {
            if !queued.sent && self.may_send(queued.call.kind(), now) {
                self.send(queued.call.clone(), now);
                queued.sent = true;
            }
        }
        self.queue = queue;
    }
}
