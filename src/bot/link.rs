//! Keeps the event stream open.

use std::time::Duration;

use super::context::Context;
use super::message::{Action, Serial};
use crate::lichess::limits::back_off;
use crate::lichess::{Call, CallKind, Failure};
use crate::status::{Connection, Measurement};
use crate::time::Moment;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Longer than the longest wait, so that a stream that lasts only while a rival
/// process backs off does not count as stable.
const STABLE: Duration = Duration::from_secs(120);
const EVENT_DELAY: Duration = Duration::from_secs(5);
/// This many streams in a row, each soon ended in good order, suggest a rival process.
const EVICTIONS_TO_REPORT: u32 = 3;

#[derive(Default)]
pub struct Link {
    stream: Option<Serial>,
    opened_at: Option<Moment>,
    last_heard: Moment,
    /// When to give up on a stream that has still not announced a game found elsewhere.
    owes_event_by: Option<Moment>,
    next_open: Moment,
    failures: u32,
    evictions: u32,
    connection: Connection,
}

impl Link {
    pub fn owns(&self, serial: Serial) -> bool {
        self.stream == Some(serial)
    }

    pub fn connection(&self) -> Connection {
        self.connection
    }

    pub fn poll(&mut self, cx: &mut Context) {
        if self.stream.is_some() && cx.reached(self.last_heard + cx.settings.lichess.event_silence)
        {
            self.abandon("it went silent", cx);
        }
        if self.owes_event_by.is_some_and(|by| cx.reached(by)) {
            self.abandon("it sends keep-alives but no events", cx);
        }
        if self.stream.is_none() && cx.reached(self.next_open) && cx.may_call(CallKind::EventStream)
        {
            if self.failures > 0 {
                cx.measure(Measurement::Reconnect(CallKind::EventStream));
            }
            self.stream = Some(cx.open(Call::EventStream));
            self.last_heard = cx.now;
            cx.reached(self.last_heard + cx.settings.lichess.event_silence);
        }
    }

    pub fn opened(&mut self, cx: &mut Context) {
        tracing::info!(
            "connected to {} as {}",
            cx.settings.lichess.url,
            cx.account.name
        );
        self.opened_at = Some(cx.now);
        self.last_heard = cx.now;
        // A stream that is closed as soon as it opens must not keep the bot looking healthy.
        if self.failures <= 1 {
            self.connection = Connection::Up;
        }
    }

    pub fn heard(&mut self, now: Moment) {
        self.last_heard = now;
        self.connection = Connection::Up;
    }

    pub fn heard_event(&mut self) {
        self.owes_event_by = None;
    }

    /// A game was found that the stream has not announced. Usually its event is just behind.
    /// If none comes, reopening also brings back any challenges that were missed.
    pub fn expect_event(&mut self, now: Moment) {
        if self.opened_at.is_some() {
            self.owes_event_by.get_or_insert(now + EVENT_DELAY);
        }
    }

    pub fn closed(&mut self, failure: Option<&Failure>, cx: &mut Context) {
        // A proper stream resets the pause that 429s build up; merely opening one does not.
        if failure.is_some() || self.is_stable(cx.now) {
            cx.note_outcome(&Call::EventStream, failure);
        }
        self.evictions = if failure.is_none() && !self.is_stable(cx.now) {
            self.evictions + 1
        } else {
            0
        };
        if self.evictions % 20 == EVICTIONS_TO_REPORT {
            tracing::warn!(
                "the server keeps closing the event stream: another instance is probably using the same token. Stop one of them"
            );
        }
        self.last_heard = cx.now;
        self.lose(
            &failure.map_or("the server closed it".to_owned(), ToString::to_string),
            cx,
        );
    }

    /// Gives up on a stream that is open but of no use.
    fn abandon(&mut self, why: &str, cx: &mut Context) {
        if let Some(serial) = self.stream {
            cx.act(Action::Close(serial));
            self.evictions = 0;
            self.lose(why, cx);
        }
    }

    /// The server is reachable again after an outage, so there is no point in waiting.
    pub fn hurry(&mut self, now: Moment) {
        if self.evictions == 0 {
            self.next_open = self.next_open.min(now);
        }
    }

    pub fn is_open(&self) -> bool {
        self.opened_at.is_some()
    }

    fn is_stable(&self, now: Moment) -> bool {
        self.opened_at.is_some_and(|at| now >= at + STABLE)
    }

    fn lose(&mut self, why: &str, cx: &mut Context) {
        self.failures = if self.is_stable(cx.now) {
            1
        } else {
            self.failures + 1
        };
        // The time that a stream lasted counts towards the wait, unless a rival was only backing off meanwhile.
        let lasted = self
            .opened_at
            .filter(|_| self.evictions == 0)
            .map_or(Duration::ZERO, |at| cx.now - at);
        self.next_open = cx.now
            + back_off(FIRST_WAIT, LONGEST_WAIT, self.failures, &mut cx.rng).saturating_sub(lasted);
        (self.stream, self.opened_at, self.owes_event_by) = (None, None, None);
        if self.connection == Connection::Up {
            self.connection = Connection::Down {
                since: self.last_heard,
            };
        }
        let wait = self
            .next_open
            .max(cx.memory.limiter.ready_at(CallKind::EventStream))
            - cx.now;
        tracing::warn!(
            "the event stream is down ({why}); reconnecting in {:.1} s",
            wait.as_secs_f64()
        );
    }
}
