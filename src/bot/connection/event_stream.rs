//! Keeps the event stream open, and reopens it with a back-off.

use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::message::Serial;
use crate::lichess::limits::back_off;
use crate::lichess::{Call, CallKind, Failure};
use crate::problem::Problem;
use crate::status::{Connection, Measurement};
use crate::time::Moment;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Longer than the longest wait, so that a stream that lasts only while another process with
/// our token backs off does not count as stable.
const STABLE: Duration = Duration::from_secs(120);
/// After repeated failures, how long a stream must stay open for the bot to count as connected.
const PROVEN_AFTER: Duration = Duration::from_millis(500);
/// How far a game's event may trail the list of running games.
const EVENT_DELAY: Duration = Duration::from_secs(5);
/// This many streams in a row, each soon ended in good order, suggest another process.
const EVICTIONS_TO_REPORT: u32 = 3;
const EVICTIONS_BETWEEN_REPORTS: u32 = 20;

#[derive(Default)]
pub struct EventStream {
    serial: Option<Serial>,
    opened_at: Option<Moment>,
    last_heard: Moment,
    /// When it last carried more than a keep-alive, or was requested.
    last_event: Moment,
    /// Streams in a row that were given up before they answered.
    unanswered: u32,
    /// When to give up on a stream that has still not announced a game found elsewhere.
    event_deadline: Option<Moment>,
    reopen_at: Moment,
    failures: u32,
    evictions: u32,
    state: Connection,
}

impl EventStream {
    pub fn owns(&self, serial: Serial) -> bool {
        self.serial == Some(serial)
    }

    pub fn state(&self) -> Connection {
        self.state
    }

    pub fn is_open(&self) -> bool {
        self.opened_at.is_some()
    }

    fn is_stable(&self, now: Moment) -> bool {
        self.opened_at.is_some_and(|at| now >= at + STABLE)
    }

    /// When a stream that sends nothing more counts as dead. One that is slow to answer gets
    /// longer each time.
    fn silence_deadline(&self, cx: &Context) -> Moment {
        self.last_heard + cx.settings.lichess.event_silence * (1 << self.unanswered.min(3))
    }

    pub fn poll(&mut self, cx: &mut Context) {
        let now = cx.now();
        if self.serial.is_some() && cx.timers.due_or_schedule(self.silence_deadline(cx)) {
            self.unanswered += u32::from(!self.is_open());
            self.abandon("it went silent", cx);
        }
        if let Some(deadline) = self.event_deadline
            && cx.timers.due_or_schedule(deadline)
        {
            self.abandon("it sends keep-alives but no events", cx);
        }
        // A stream that is closed as soon as it opens must not make the bot look healthy.
        if let Some(opened_at) = self.opened_at
            && self.state != Connection::Up
            && cx.timers.due_or_schedule(opened_at + PROVEN_AFTER)
        {
            self.set_up(cx);
        }
        let due = match self.serial {
            None => self.reopen_at,
            // An idle bot has no other way to tell that its stream drops challenges. A new one
            // replays them.
            Some(_) if self.is_open() => self.last_event + cx.settings.lichess.event_renewal,
            Some(_) => Moment::NEVER,
        };
        if cx.timers.due_or_schedule(due) && cx.outbox.may_send(CallKind::EventStream, now) {
            self.open(cx);
        }
    }

    fn open(&mut self, cx: &mut Context) {
        let now = cx.now();
        if let Some(old) = self.serial {
            tracing::debug!("renewing the event stream");
            cx.outbox.close(old);
            self.opened_at = None;
            self.event_deadline = None;
            self.failures = 0;
        } else if self.failures > 0 {
            cx.outbox
                .measure(Measurement::Reconnect(CallKind::EventStream));
        }
        self.serial = Some(cx.outbox.open_stream(Call::EventStream, now));
        self.last_heard = now;
        self.last_event = now;
        cx.timers.schedule(self.silence_deadline(cx));
    }

    pub fn on_opened(&mut self, cx: &mut Context) {
        self.opened_at = Some(cx.now());
        self.unanswered = 0;
        self.last_heard = cx.now();
        if self.failures <= 1 {
            self.set_up(cx);
        }
    }

    fn set_up(&mut self, cx: &mut Context) {
        if self.state != Connection::Up {
            self.state = Connection::Up;
            let (url, name) = (&cx.settings.lichess.url, cx.account_name());
            cx.notify(Problem::Connection.over(format!("connected to {url} as {name}")));
        }
    }

    /// Any line has arrived, if only a keep-alive.
    pub fn on_line(&mut self, cx: &mut Context) {
        self.last_heard = cx.now();
        self.set_up(cx);
    }

    pub fn on_event(&mut self, now: Moment) {
        self.last_event = now;
        self.event_deadline = None;
    }

    /// A game was found that the stream has not announced. Usually its event is just behind.
    /// If none comes, reopening also brings back any challenges that were missed.
    pub fn expect_event(&mut self, now: Moment) {
        if self.is_open() {
            self.event_deadline.get_or_insert(now + EVENT_DELAY);
        }
    }

    pub fn on_closed(&mut self, failure: Option<&Failure>, cx: &mut Context) {
        let was_stable = self.is_stable(cx.now());
        // A stable stream resets the pause that 429s build up; merely opening one does not.
        if failure.is_some() || was_stable {
            cx.note_outcome(&Call::EventStream, failure);
            self.evictions = 0;
        } else {
            self.evictions += 1;
        }
        if self.evictions % EVICTIONS_BETWEEN_REPORTS == EVICTIONS_TO_REPORT {
            cx.notify(Problem::OtherInstance.notice(
                "the server keeps closing the event stream: another instance is probably using \
                 the same token. Stop one of them",
            ));
        }
        self.last_heard = cx.now();
        let why = failure.map_or("the server closed it".to_owned(), ToString::to_string);
        self.schedule_reopening(&why, cx);
    }

    /// The server is reachable again after an outage, so there is no point in waiting.
    pub fn skip_back_off(&mut self, now: Moment) {
        self.unanswered = 0;
        if self.evictions == 0 {
            self.reopen_at = self.reopen_at.min(now);
        }
    }

    /// Gives up on a stream that is open but of no use.
    fn abandon(&mut self, why: &str, cx: &mut Context) {
        if let Some(serial) = self.serial {
            cx.outbox.close(serial);
            self.evictions = 0;
            self.schedule_reopening(why, cx);
        }
    }

    fn schedule_reopening(&mut self, why: &str, cx: &mut Context) {
        let now = cx.now();
        if self.is_stable(now) {
            self.failures = 0;
        }
        self.failures += 1;
        let mut wait = back_off(FIRST_WAIT, LONGEST_WAIT, self.failures, &mut cx.rng);
        // The time that a stream lasted counts towards the wait, unless another process was
        // only backing off meanwhile.
        if let Some(opened_at) = self.opened_at
            && self.evictions == 0
        {
            wait = wait.saturating_sub(now - opened_at);
        }
        self.reopen_at = now + wait;
        self.serial = None;
        self.opened_at = None;
        self.event_deadline = None;
        if self.state == Connection::Up {
            self.state = Connection::Down {
                since: self.last_heard,
            };
        }
        let allowed_at = cx.outbox.limiter().ready_at(CallKind::EventStream);
        cx.notify(Problem::Connection.notice(format!(
            "the event stream is down ({why}); reconnecting in {:.1} s",
            (self.reopen_at.max(allowed_at) - now).as_secs_f64()
        )));
    }
}
