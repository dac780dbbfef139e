//! Keeps the event stream open, and reopens it with a back-off.

use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::context::message::Serial;
use crate::lichess::{Call, CallKind, Failure};
use crate::status::{Connection, Measurement};
use crate::util::backoff::{Backoff, Waits, doubled};
use crate::util::problem::Problem;
use crate::util::time::Moment;

const RETRY: Waits = Duration::from_millis(500)..=Duration::from_secs(60);
/// A stream that lasts this long resets the back-off. It is above the longest retry wait, as a
/// second process with our token leaves our stream alone while it backs off.
const STABLE: Duration = Duration::from_secs(120);
/// After repeated failures, how long a stream must stay open for the bot to count as connected.
const PROVEN_AFTER: Duration = Duration::from_millis(500);
/// How far a game's event may trail the list of running games.
const EVENT_DELAY: Duration = Duration::from_secs(5);
/// This many streams in a row, each soon closed by the server, suggest another process.
const EVICTIONS_TO_REPORT: u32 = 3;
const EVICTIONS_BETWEEN_REPORTS: u32 = 20;

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Closed,
    /// The request has been sent, and its headers have not come.
    Requested {
        serial: Serial,
        at: Moment,
    },
    Open(OpenStream),
}

#[derive(Clone, Copy)]
struct OpenStream {
    serial: Serial,
    opened_at: Moment,
    last_line_at: Moment,
    /// When it last carried more than a keep-alive.
    last_event_at: Moment,
    /// Set when the list of running games shows a new game: by when its event must come.
    event_deadline: Moment,
}

#[derive(Default)]
pub struct EventStream {
    state: State,
    /// How many streams in a row we gave up on before their headers came.
    unanswered: u32,
    /// How many in a row the server soon closed, as it does when another is opened with our token.
    evictions: u32,
    backoff: Backoff,
    /// What the status page and the health check are told.
    pub reported: Connection,
}

impl EventStream {
    pub fn serial(&self) -> Option<Serial> {
        match self.state {
            State::Closed => None,
            State::Requested { serial, .. } | State::Open(OpenStream { serial, .. }) => {
                Some(serial)
            }
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Open(_))
    }

    fn is_stable(&self, now: Moment) -> bool {
        matches!(self.state, State::Open(stream) if now >= stream.opened_at + STABLE)
    }

    pub fn poll(&mut self, cx: &mut Context) {
        let silence = cx.settings.lichess.event_silence;
        match self.state {
            State::Closed => self.open_at(self.backoff.retry_at, cx),
            State::Requested { at, .. } => {
                // A server that is slow to answer gets longer each time.
                let timeout = doubled(silence..=silence * 8, self.unanswered);
                if cx.timers.due_or_schedule(at + timeout) {
                    self.unanswered += 1;
                    self.abandon("it went silent", at, cx);
                }
            }
            State::Open(stream) => self.poll_open(stream, cx),
        }
    }

    fn poll_open(&mut self, stream: OpenStream, cx: &mut Context) {
        let last_line_at = stream.last_line_at;
        let silent_at = last_line_at + cx.settings.lichess.event_silence;
        if cx.timers.due_or_schedule(silent_at) {
            return self.abandon("it went silent", last_line_at, cx);
        }
        if cx.timers.due_or_schedule(stream.event_deadline) {
            return self.abandon("it sends keep-alives but no events", last_line_at, cx);
        }
        if self.reported != Connection::Up
            && cx.timers.due_or_schedule(stream.opened_at + PROVEN_AFTER)
        {
            self.report_up(cx);
        }
        // An idle bot cannot tell that its stream drops challenges. A new one replays them.
        self.open_at(stream.last_event_at + cx.settings.lichess.event_renewal, cx);
    }

    /// Requests a new stream, once `due` has come and the limits allow.
    fn open_at(&mut self, due: Moment, cx: &mut Context) {
        let now = cx.now();
        if !cx.timers.due_or_schedule(due) || !cx.may_send(CallKind::EventStream) {
            return;
        }
        if let Some(old) = self.serial() {
            tracing::debug!("renewing the event stream");
            cx.outbox.close(old);
            self.backoff = Backoff::default();
        } else if self.backoff.failures > 0 {
            cx.outbox
                .measure(Measurement::Reconnect(CallKind::EventStream));
        }
        let serial = cx.outbox.open_stream(Call::EventStream, now);
        self.state = State::Requested { serial, at: now };
        cx.timers.schedule(now + cx.settings.lichess.event_silence);
    }

    pub fn on_opened(&mut self, cx: &mut Context) {
        let Some(serial) = self.serial() else { return };
        self.state = State::Open(OpenStream {
            serial,
            opened_at: cx.now(),
            last_line_at: cx.now(),
            last_event_at: cx.now(),
            event_deadline: Moment::NEVER,
        });
        self.unanswered = 0;
        if self.backoff.failures <= 1 {
            self.report_up(cx);
        }
    }

    fn report_up(&mut self, cx: &mut Context) {
        if self.reported != Connection::Up {
            self.reported = Connection::Up;
            let (url, name) = (&cx.settings.lichess.url, cx.account_name());
            cx.notify(Problem::Connection.over(format!("connected to {url} as {name}")));
        }
    }

    /// Any line has arrived, if only a keep-alive.
    pub fn on_line(&mut self, cx: &mut Context) {
        if let State::Open(stream) = &mut self.state {
            stream.last_line_at = cx.now();
        }
        self.report_up(cx);
    }

    pub fn on_event(&mut self, now: Moment) {
        if let State::Open(stream) = &mut self.state {
            stream.last_event_at = now;
            stream.event_deadline = Moment::NEVER;
        }
    }

    /// A game was found that the stream has not announced. Usually its event is just behind.
    /// If none comes, reopening also brings back any challenges that were missed.
    pub fn expect_event(&mut self, now: Moment) {
        if let State::Open(stream) = &mut self.state {
            stream.event_deadline = stream.event_deadline.min(now + EVENT_DELAY);
        }
    }

    pub fn on_closed(&mut self, failure: Option<&Failure>, cx: &mut Context) {
        let is_eviction = failure.is_none() && !self.is_stable(cx.now());
        if is_eviction {
            self.evictions += 1;
            self.unanswered = 0;
        } else {
            // A stable stream resets the pause that 429s build up; merely opening one does not.
            cx.note_outcome(&Call::EventStream, failure);
            self.evictions = 0;
        }
        if self.evictions % EVICTIONS_BETWEEN_REPORTS == EVICTIONS_TO_REPORT {
            cx.notify(Problem::OtherInstance.notice(
                "the server keeps closing the event stream: another instance is probably using \
                 the same token. Stop one of them",
            ));
        }
        let why = failure.map_or("the server closed it".to_owned(), ToString::to_string);
        self.schedule_reopening(&why, cx.now(), cx);
    }

    /// The server is reachable again after an outage, so there is no point in waiting.
    pub fn skip_back_off(&mut self, now: Moment) {
        if self.evictions == 0 {
            self.unanswered = 0;
            self.backoff.retry_at = self.backoff.retry_at.min(now);
        }
    }

    /// Hangs up on a stream that has been of no use since `down_since`.
    fn abandon(&mut self, why: &str, down_since: Moment, cx: &mut Context) {
        if let Some(serial) = self.serial() {
            cx.outbox.close(serial);
        }
        self.evictions = 0;
        self.schedule_reopening(why, down_since, cx);
        self.open_at(self.backoff.retry_at, cx);
    }

    fn schedule_reopening(&mut self, why: &str, down_since: Moment, cx: &mut Context) {
        let now = cx.now();
        if self.is_stable(now) {
            self.backoff = Backoff::default();
        }
        // The time that a stream lasted counts towards the wait, unless another process was
        // only backing off meanwhile.
        let waiting_since = match self.state {
            State::Open(stream) if self.evictions == 0 => stream.opened_at,
            _ => now,
        };
        self.backoff.on_failure(RETRY, waiting_since, &mut cx.rng);
        self.state = State::Closed;
        if self.reported == Connection::Up {
            self.reported = Connection::Down { since: down_since };
        }
        let allowed_at = cx.outbox.limiter.ready_at(CallKind::EventStream);
        cx.notify(Problem::Connection.notice(format!(
            "the event stream is down ({why}); reconnecting in {:.1} s",
            (self.backoff.retry_at.max(allowed_at) - now).as_secs_f64()
        )));
    }
}
