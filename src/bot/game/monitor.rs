//! Judges whether a game's stream is giving us the game's true state, and opens a new one if not.
//!
//! A new stream begins with the whole game. Lichess closes the old one as soon as it is requested,
//! so that is done only on evidence. A stream is healthy once it has kept working, not when it has
//! opened: only that resets the back-off and ends the warning.

use std::time::Duration;

use super::timeouts::{Timeouts, Wait};
use crate::bot::context::Context;
use crate::bot::context::message::Serial;
use crate::lichess::{Call, CallKind, Failure, Id};
use crate::status::Measurement;
use crate::util::problem::Problem;
use crate::util::time::Moment;

/// Lichess sends a keep-alive every 7 s.
const KEEP_ALIVE_OVERDUE: Duration = Duration::from_secs(9);
const MAX_REQUESTS: usize = 4;
/// With a clock, the opponent can claim the game once we have had no stream for as little as 10 s.
const LONGEST_ABSENCE: Duration = Duration::from_secs(8);
/// A stream is healthy when it sends a valid line this long after `gameFull` or its last bad line.
const HEALTHY_AFTER: Duration = Duration::from_secs(5);
/// After a line that cannot be used, how long a state may take to make up for it.
const BAD_LINE_GRACE: Duration = Duration::from_millis(30);
/// A problem is reported when a stream fails, and none has been healthy for this long.
const FAILING_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum SyncState {
    /// The stream has sent the state, and nothing suggests that it is out of date.
    Current,
    /// The stream may have missed something. It is reopened then, unless a state comes first.
    Stale { reopen_at: Moment },
    /// A new stream has yet to send `gameFull`. `since` its request, or since its headers.
    Reconnecting { since: Moment, has_headers: bool },
    /// A correspondence game with nobody at the board. It has no stream.
    Asleep { wants_to_wake: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Healthy,
    /// No stream has kept working since this moment.
    Unproven(Moment),
    /// That has been reported as a problem.
    Failing,
}

pub struct StreamMonitor {
    game: Id,
    state: SyncState,
    live: Option<Serial>,
    /// Streams that have yet to send `gameFull`, oldest first, each with when it was requested.
    requests: Vec<(Serial, Moment)>,
    health: Health,
    /// From when a valid line shows that the live stream is healthy.
    healthy_from: Moment,
    /// The requests since a stream was last healthy.
    attempts: u32,
    /// When the back-off for the last of them began, and its kind.
    backoff: (Moment, Wait),
    /// While reconnecting, how many requests in a row have timed out.
    timed_out_requests: u32,
    /// How long the last stream took to send `gameFull`.
    took: Duration,
    last_line_at: Moment,
    /// A list of running games that was requested before this says nothing new.
    pub last_state_at: Moment,
    /// When our position was last known to be the current one.
    pub confirmed_at: Moment,
    /// Since when the list of running games has left the game out.
    pub unlisted_since: Option<Moment>,
    /// The latest list of running games showed a position that we could reach from ours.
    pub list_shows_moves: bool,
}

impl StreamMonitor {
    pub fn new(game: Id, now: Moment) -> Self {
        Self {
            game,
            state: SyncState::Stale { reopen_at: now },
            live: None,
            requests: Vec::new(),
            health: Health::Healthy,
            healthy_from: now,
            attempts: 0,
            timed_out_requests: 0,
            backoff: (now, Wait::Retry),
            took: Duration::ZERO,
            last_line_at: now,
            last_state_at: now,
            confirmed_at: now,
            unlisted_since: None,
            list_shows_moves: false,
        }
    }

    /// For a new correspondence game, which gets a stream only when [`Self::wake`] is called.
    pub fn wait_to_wake(&mut self) {
        self.state = SyncState::Asleep {
            wants_to_wake: true,
        };
    }

    pub fn owns(&self, serial: Serial) -> bool {
        self.live == Some(serial) || self.requested_at(serial).is_some()
    }

    /// When this stream was requested, if it has yet to send `gameFull`.
    pub fn requested_at(&self, serial: Serial) -> Option<Moment> {
        let request = self.requests.iter().find(|(other, _)| *other == serial);
        request.map(|(_, at)| *at)
    }

    pub fn is_current(&self) -> bool {
        self.state == SyncState::Current
    }

    /// Whether the opponent's move may well not come by the stream: there is none, or the last
    /// ones failed.
    pub fn is_unreliable(&self, now: Moment) -> bool {
        match self.state {
            SyncState::Reconnecting { .. } => true,
            SyncState::Stale { reopen_at } if reopen_at <= now => true,
            SyncState::Stale { .. } | SyncState::Current => self.attempts > 1,
            SyncState::Asleep { .. } => false,
        }
    }

    pub fn is_failing(&self) -> bool {
        self.health == Health::Failing
    }

    pub fn is_asleep(&self) -> bool {
        matches!(self.state, SyncState::Asleep { .. })
    }

    pub fn wants_to_wake(&self) -> bool {
        matches!(self.state, SyncState::Asleep { wants_to_wake } if wants_to_wake)
    }

    /// Our state may be out of date. The stream is reopened at `reopen_at`, unless one comes first.
    pub fn mark_stale(&mut self, reopen_at: Moment) {
        match &mut self.state {
            SyncState::Current => self.state = SyncState::Stale { reopen_at },
            SyncState::Asleep { wants_to_wake } => *wants_to_wake = true,
            SyncState::Stale { .. } | SyncState::Reconnecting { .. } => {}
        }
    }

    /// There is reason to think that the next request will work.
    pub fn skip_back_off(&mut self) {
        self.attempts = 0;
        self.timed_out_requests = 0;
    }

    pub fn poll(&mut self, is_their_move: bool, timeouts: Timeouts, cx: &mut Context) {
        let due = self.next_request_at(is_their_move, timeouts, cx);
        if cx.timers.due_or_schedule(due) {
            self.request(cx);
            cx.timers
                .schedule(self.next_request_at(is_their_move, timeouts, cx));
        }
    }

    fn next_request_at(&self, is_their_move: bool, timeouts: Timeouts, cx: &Context) -> Moment {
        let silent_at = self.last_line_at + KEEP_ALIVE_OVERDUE;
        let wanted_at = match self.state {
            // A keep-alive does not prove that moves get through, so the list of running games
            // must also confirm the position now and then.
            SyncState::Current if is_their_move => {
                let list_took = cx.outbox.response_times.latest(CallKind::Playing, cx.now());
                let wait =
                    timeouts.wait(Wait::Check, 0) + timeouts.wait(Wait::Answer(list_took), 0);
                (self.confirmed_at + wait).min(silent_at)
            }
            SyncState::Current => silent_at,
            SyncState::Stale { reopen_at } => reopen_at,
            SyncState::Reconnecting { since, has_headers } => {
                let wait = if has_headers {
                    Wait::RoundTrip
                } else {
                    Wait::Answer(self.took)
                };
                since + timeouts.wait(wait, self.timed_out_requests)
            }
            SyncState::Asleep { .. } => Moment::NEVER,
        };
        let Some(earlier_attempts) = self.attempts.checked_sub(1) else {
            return wanted_at;
        };
        let can_play_from_list = self.list_shows_moves
            && !cx.failing_calls.contains(&CallKind::Playing)
            && !cx.is_rate_limited(CallKind::Playing);
        let (since, wait) = match self.backoff {
            (since, Wait::Retry) if can_play_from_list => (since, Wait::Reopen),
            backoff => backoff,
        };
        let longest = timeouts.clock.map_or(Duration::MAX, |_| LONGEST_ABSENCE);
        wanted_at.max(since + timeouts.wait(wait, earlier_attempts).min(longest))
    }

    fn request(&mut self, cx: &mut Context) {
        let now = cx.now();
        if self.attempts > 0 || !self.took.is_zero() {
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
        self.timed_out_requests = match self.state {
            SyncState::Reconnecting { .. } => self.timed_out_requests + 1,
            _ => 0,
        };
        self.state = SyncState::Reconnecting {
            since: now,
            has_headers: false,
        };
        self.backoff = (now, Wait::Retry);
        self.attempts += 1;
        if self.health == Health::Healthy {
            self.health = Health::Unproven(now);
        }
    }

    fn is_newest(&self, serial: Serial) -> bool {
        self.requests
            .last()
            .is_some_and(|(last, _)| *last == serial)
    }

    pub fn on_headers(&mut self, serial: Serial, now: Moment) {
        if self.is_newest(serial)
            && let SyncState::Reconnecting { since, has_headers } = &mut self.state
        {
            (*since, *has_headers) = (now, true);
        }
    }

    /// A line could be read, even if it was only a keep-alive.
    pub fn on_valid_line(&mut self, serial: Serial, cx: &mut Context) {
        if self.live != Some(serial) {
            return;
        }
        self.last_line_at = cx.now();
        if self.is_current() && cx.now() >= self.healthy_from {
            self.attempts = 0;
            self.end_failure("the game's stream works again", cx);
        }
    }

    /// A line that cannot be used could have been the opponent's move.
    pub fn on_bad_line(&mut self, now: Moment) {
        self.healthy_from = now + HEALTHY_AFTER;
        self.mark_stale(now + BAD_LINE_GRACE);
    }

    /// A stream has given the state of the game. It takes over from all older ones.
    pub fn on_state(&mut self, serial: Serial, cx: &mut Context) {
        if let Some(requested_at) = self.requested_at(serial) {
            self.close_streams_before(serial, cx);
            self.requests.remove(0);
            self.live = Some(serial);
            self.took = cx.now() - requested_at;
            self.healthy_from = cx.now() + HEALTHY_AFTER;
        }
        if self.requests.is_empty() {
            self.state = SyncState::Current;
        }
    }

    pub fn on_closed(&mut self, serial: Serial, failure: Option<&Failure>, now: Moment) {
        if self.is_newest(serial) || self.requests.is_empty() {
            self.state = SyncState::Stale { reopen_at: now };
        }
        if self.is_newest(serial)
            && let Some(failure) = failure
        {
            self.backoff = (now, Wait::after(failure));
            self.attempts = self.attempts.max(1);
        }
        self.live.take_if(|live| *live == serial);
        self.requests.retain(|(other, _)| *other != serial);
    }

    pub fn report_if_failing(&mut self, cx: &mut Context) {
        if let Health::Unproven(since) = self.health
            && cx.timers.due_or_schedule(since + FAILING_AFTER)
            && self.is_unreliable(cx.now())
        {
            self.health = Health::Failing;
            let notice = Problem::GameStream.notice("the game's stream is failing; trying again");
            cx.notify(notice.in_game(&self.game));
        }
    }

    pub fn end_failure(&mut self, why: &str, cx: &mut Context) {
        if self.is_failing() {
            cx.notify(Problem::GameStream.over(why).in_game(&self.game));
        }
        self.health = Health::Healthy;
    }

    /// Hangs up, and requests nothing more.
    pub fn sleep(&mut self, cx: &mut Context) {
        self.end_failure("the game needs no stream for now", cx);
        self.close_streams_before(Serial(u64::MAX), cx);
        self.state = SyncState::Asleep {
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
