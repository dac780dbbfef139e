//! Do we know this game's true state, and what do we do if not?
//!
//! The one remedy is to open the game's stream afresh, which gives the whole game. Lichess then
//! closes the stream before it, so that is done only on evidence.

use std::time::Duration;

use super::patience::{Patience, Wait};
use crate::bot::context::Context;
use crate::bot::message::Serial;
use crate::lichess::{Call, CallKind, Failure, Id};
use crate::problem::Problem;
use crate::status::Measurement;
use crate::time::Moment;

/// Lichess sends a keep-alive every 7 s.
const KEEP_ALIVE_OVERDUE: Duration = Duration::from_secs(9);
const MAX_REQUESTS: usize = 4;
/// A state that has been unknown for this long is reported as a problem.
const FAILING_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Knowledge {
    /// The stream has given the state, and nothing speaks against it.
    Current,
    /// A new stream is requested then, unless a state comes first.
    Doubted { ask_at: Moment },
    /// The newest request has yet to give the game. So many before it were given up on.
    Asking {
        since: Moment,
        has_headers: bool,
        given_up: u32,
    },
    /// A correspondence game with nobody at the board. It has no stream.
    Asleep { wants_to_wake: bool },
}

pub struct Watch {
    game: Id,
    knowledge: Knowledge,
    live: Option<Serial>,
    /// Streams that have yet to give the game, oldest first, each with when it was requested.
    requests: Vec<(Serial, Moment)>,
    /// Requests since a stream last proved itself, and the back-off that they have earned.
    tries: u32,
    not_before: Moment,
    /// How long the last stream took to give the game.
    took: Duration,
    last_heard: Moment,
    /// A list of running games that was requested before this says nothing new.
    pub last_state_at: Moment,
    /// When our position was last known to be the current one.
    pub confirmed_at: Moment,
    unknown_since: Option<Moment>,
    is_reported: bool,
}

impl Watch {
    pub fn new(game: Id, now: Moment) -> Self {
        Self {
            game,
            knowledge: Knowledge::Doubted { ask_at: now },
            live: None,
            requests: Vec::new(),
            tries: 0,
            not_before: now,
            took: Duration::ZERO,
            last_heard: now,
            last_state_at: now,
            confirmed_at: now,
            unknown_since: None,
            is_reported: false,
        }
    }

    pub fn owns(&self, serial: Serial) -> bool {
        self.live == Some(serial) || self.requested_at(serial).is_some()
    }

    /// When this stream was requested, if it has yet to give the game.
    pub fn requested_at(&self, serial: Serial) -> Option<Moment> {
        let request = self.requests.iter().find(|(other, _)| *other == serial);
        request.map(|(_, at)| *at)
    }

    pub fn is_current(&self) -> bool {
        self.knowledge == Knowledge::Current
    }

    pub fn is_failing(&self) -> bool {
        self.is_reported
    }

    pub fn is_asleep(&self) -> bool {
        matches!(self.knowledge, Knowledge::Asleep { .. })
    }

    pub fn wants_to_wake(&self) -> bool {
        self.knowledge
            == Knowledge::Asleep {
                wants_to_wake: true,
            }
    }

    /// Something speaks against the state that we know. A state by `ask_at` settles the doubt.
    pub fn doubt(&mut self, ask_at: Moment) {
        self.knowledge = match self.knowledge {
            Knowledge::Current => Knowledge::Doubted { ask_at },
            Knowledge::Asleep { .. } => Knowledge::Asleep {
                wants_to_wake: true,
            },
            Knowledge::Doubted { .. } | Knowledge::Asking { .. } => return,
        };
    }

    /// There is reason to think that the next request will work.
    pub fn skip_back_off(&mut self) {
        self.tries = 0;
        self.not_before = Moment::EARLIEST;
        if let Knowledge::Asking { given_up, .. } = &mut self.knowledge {
            *given_up = 0;
        }
    }

    /// A keep-alive does not prove that moves get through. So on the opponent's move, the position
    /// must also be confirmed now and then by the list of running games.
    pub fn poll(&mut self, is_their_move: bool, patience: Patience, cx: &mut Context) {
        let due = match self.knowledge {
            Knowledge::Current if is_their_move => {
                let list_took = cx.outbox.response_times.latest(CallKind::Playing, cx.now());
                let wait =
                    patience.wait(Wait::Check, 0) + patience.wait(Wait::Answer(list_took), 0);
                (self.confirmed_at + wait).min(self.last_heard + KEEP_ALIVE_OVERDUE)
            }
            Knowledge::Current => self.last_heard + KEEP_ALIVE_OVERDUE,
            Knowledge::Doubted { ask_at } => ask_at,
            Knowledge::Asking {
                since,
                has_headers,
                given_up,
            } => {
                let wait = if has_headers {
                    Wait::RoundTrip
                } else {
                    Wait::Answer(self.took)
                };
                since + patience.wait(wait, given_up)
            }
            Knowledge::Asleep { .. } => Moment::NEVER,
        };
        if cx.timers.due_or_schedule(due.max(self.not_before)) {
            self.request(patience, cx);
            self.poll(is_their_move, patience, cx);
        }
    }

    fn request(&mut self, patience: Patience, cx: &mut Context) {
        let now = cx.now();
        if self.tries > 0 || !self.took.is_zero() {
            tracing::debug!(game = %self.game, "reopening the game stream");
            cx.outbox
                .measure(Measurement::Reconnect(CallKind::GameStream));
        }
        // The oldest is the likeliest to be merely slow, so it is kept.
        if self.requests.len() == MAX_REQUESTS {
            cx.outbox.close(self.requests.remove(1).0);
        }
        let call = Call::GameStream(self.game.clone());
        self.requests.push((cx.outbox.open_stream(call, now), now));
        let given_up = match self.knowledge {
            Knowledge::Asking { given_up, .. } => given_up + 1,
            _ => 0,
        };
        self.knowledge = Knowledge::Asking {
            since: now,
            has_headers: false,
            given_up,
        };
        self.not_before = now + patience.wait(Wait::Retry, self.tries);
        self.tries += 1;
        self.unknown_since.get_or_insert(now);
    }

    fn is_newest(&self, serial: Serial) -> bool {
        self.requests
            .last()
            .is_some_and(|(last, _)| *last == serial)
    }

    pub fn on_headers(&mut self, serial: Serial, now: Moment) {
        if self.is_newest(serial)
            && let Knowledge::Asking {
                since, has_headers, ..
            } = &mut self.knowledge
        {
            (*since, *has_headers) = (now, true);
        }
    }

    /// Any line has come, if only a keep-alive. One after the first proves its stream.
    pub fn on_line(&mut self, serial: Serial, now: Moment) {
        if self.live != Some(serial) {
            return;
        }
        self.last_heard = now;
        if self.requests.is_empty() {
            self.skip_back_off();
        }
    }

    /// A stream has given the state of the game. It takes over from all older ones.
    pub fn on_state(&mut self, serial: Serial, cx: &mut Context) {
        if let Some(requested_at) = self.requested_at(serial) {
            self.close_streams_before(serial, cx);
            self.requests.remove(0);
            self.live = Some(serial);
            self.took = cx.now() - requested_at;
            self.last_heard = cx.now();
        }
        if self.requests.is_empty() {
            self.knowledge = Knowledge::Current;
        }
        self.end_failure("the game's stream works again", cx);
    }

    pub fn on_closed(
        &mut self,
        serial: Serial,
        failure: Option<&Failure>,
        patience: Patience,
        now: Moment,
    ) {
        if self.is_newest(serial) || self.requests.is_empty() {
            self.knowledge = Knowledge::Doubted { ask_at: now };
        }
        if self.is_newest(serial)
            && let Some(failure) = failure
        {
            let earlier_tries = self.tries.saturating_sub(1);
            self.not_before = now + patience.wait(Wait::after(failure), earlier_tries);
        }
        self.live.take_if(|live| *live == serial);
        self.requests.retain(|(other, _)| *other != serial);
    }

    pub fn report_if_failing(&mut self, cx: &mut Context) {
        if let Some(since) = self.unknown_since
            && !self.is_reported
            && cx.timers.due_or_schedule(since + FAILING_AFTER)
        {
            self.is_reported = true;
            let notice = Problem::GameStream.notice("the game's stream is failing; trying again");
            cx.notify(notice.in_game(&self.game));
        }
    }

    pub fn end_failure(&mut self, why: &str, cx: &mut Context) {
        self.unknown_since = None;
        if std::mem::take(&mut self.is_reported) {
            cx.notify(Problem::GameStream.over(why).in_game(&self.game));
        }
    }

    /// Hangs up, and requests nothing more.
    pub fn sleep(&mut self, cx: &mut Context) {
        self.close_streams_before(Serial(u64::MAX), cx);
        self.knowledge = Knowledge::Asleep {
            wants_to_wake: false,
        };
    }

    pub fn wake(&mut self, now: Moment) {
        if self.is_asleep() {
            *self = Self::new(self.game.clone(), now);
        }
    }

    fn close_streams_before(&mut self, serial: Serial, cx: &mut Context) {
        let older = self.requests.extract_if(.., |(other, _)| *other < serial);
        for old in older.map(|(old, _)| old).chain(self.live.take()) {
            cx.outbox.close(old);
        }
    }
}
