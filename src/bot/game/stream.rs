//! Keeps one game's stream open. Lichess closes a game's stream as soon as another is requested,
//! so it is reopened only on evidence, and an attempt gets as long as the clock allows.

use std::time::Duration;

use super::pressure::ClockPressure;
use crate::bot::context::Context;
use crate::bot::message::Serial;
use crate::lichess::limits::back_off;
use crate::lichess::{Call, CallKind, Failure, Id, Priority};
use crate::problem::Problem;
use crate::status::Measurement;
use crate::time::Moment;

const SECOND: Duration = Duration::from_secs(1);
/// Lichess sends a keep-alive every 7 s.
const KEEP_ALIVE_OVERDUE: Duration = Duration::from_secs(9);
/// Lines that come closer together than this may have been held up together.
const BURST: Duration = Duration::from_millis(100);
/// After a line that cannot be read, how long a state may take to make up for it.
const BAD_LINE_GRACE: Duration = Duration::from_millis(30);
const MAX_ATTEMPTS_AT_ONCE: usize = 4;
/// A stream that has been down for this long is reported.
const FAILING_AFTER: Duration = Duration::from_secs(10);
const LONGEST_RELAXED_WAIT: Duration = Duration::from_secs(300);

/// What the rest of the game knows about its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    /// No clock depends on it, so retries can be far apart.
    Relaxed,
    /// It is to be kept open.
    Usual,
    /// Nothing has confirmed for a while that it delivers moves.
    Recheck,
    /// It has failed to deliver a move.
    Urgent,
}

/// A stream that has yet to deliver the game.
struct Attempt {
    serial: Serial,
    requested_at: Moment,
    /// When the server answered with the stream's headers.
    opened_at: Option<Moment>,
}

#[derive(Default)]
pub struct GameStream {
    live: Option<Serial>,
    /// Oldest first.
    attempts: Vec<Attempt>,
    last_requested: Option<Moment>,
    last_heard: Moment,
    heard_before_burst: Moment,
    /// When to ask for the whole game afresh, unless a state comes first.
    resync_at: Option<Moment>,
    /// Streams requested since one last proved itself.
    reopen_count: u32,
    /// Attempts in a row that had not answered when the next was made.
    unanswered: u32,
    /// Attempts in a row that had answered, but not given the game.
    opened_in_vain: u32,
    /// How long after its headers the last stream gave the game.
    game_came_after: Duration,
    /// Drawn anew for each attempt, so that games do not reconnect in step.
    jitter_seed: u64,
    rate_limited_until: Moment,
    /// 404s in a row.
    not_found: u32,
    down_since: Option<Moment>,
    reported_failing: bool,
}

impl GameStream {
    pub fn owns(&self, serial: Serial) -> bool {
        self.live == Some(serial) || self.attempt(serial).is_some()
    }

    fn attempt(&self, serial: Serial) -> Option<&Attempt> {
        self.attempts
            .iter()
            .find(|attempt| attempt.serial == serial)
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    pub fn is_failing(&self, now: Moment) -> bool {
        self.down_since
            .is_some_and(|since| now >= since + FAILING_AFTER)
    }

    pub fn times_not_found(&self) -> u32 {
        self.not_found
    }

    /// When this stream was requested, if it has yet to deliver the game.
    pub fn requested_at(&self, serial: Serial) -> Option<Moment> {
        Some(self.attempt(serial)?.requested_at)
    }

    /// When the live stream was last heard, before the line being read and any that came with it.
    pub fn heard_before_burst(&self) -> Moment {
        self.heard_before_burst
    }

    /// Asks for the whole game afresh at `moment`, unless a state comes first.
    pub fn request_resync(&mut self, moment: Moment) {
        self.resync_at.get_or_insert(moment);
    }

    /// It could have been the opponent's move.
    pub fn on_bad_line(&mut self, now: Moment) {
        self.request_resync(now + BAD_LINE_GRACE);
    }

    /// There is reason to think that the next attempt will work.
    pub fn skip_back_off(&mut self) {
        self.reopen_count = 0;
        self.unanswered = 0;
    }

    pub fn poll(&mut self, game: &Id, demand: Demand, pressure: ClockPressure, cx: &mut Context) {
        let now = cx.now();
        if demand != Demand::Relaxed {
            self.report_if_failing(game, cx);
        }
        let needed_at = self.needed_at(demand, pressure, cx);
        if !cx.timers.due_or_schedule(needed_at) {
            return;
        }
        self.down_since.get_or_insert(now);
        let priority = match demand {
            Demand::Urgent => Priority::Urgent,
            Demand::Usual if self.reopen_count == 0 => Priority::Urgent,
            Demand::Relaxed if self.reopen_count > 0 => Priority::Background,
            _ => Priority::Normal,
        };
        if cx
            .timers
            .due_or_schedule(self.back_off_until(demand, pressure))
            && cx.outbox.has_budget(priority, now)
        {
            self.open(game, cx);
            cx.timers.schedule(self.needed_at(demand, pressure, cx));
        }
    }

    /// When a new stream is needed.
    fn needed_at(&self, demand: Demand, pressure: ClockPressure, cx: &Context) -> Moment {
        let resync_at = self.resync_at.unwrap_or(Moment::NEVER);
        if let Some(newest) = self.attempts.last() {
            let overdue_at = match newest.opened_at {
                Some(opened_at) => opened_at + self.patience_once_opened(pressure),
                None => newest.requested_at + self.patience(pressure, cx),
            };
            resync_at.min(overdue_at)
        } else if self.live.is_none() || demand >= Demand::Recheck {
            cx.now()
        } else {
            resync_at.min(self.last_heard + KEEP_ALIVE_OVERDUE + pressure.lag * 2)
        }
    }

    /// How long an attempt may take before another is made beside it. The clock shrinks while we
    /// wait, so even the longest patience leaves time for one more.
    fn patience(&self, pressure: ClockPressure, cx: &Context) -> Duration {
        let by_clock =
            pressure.share(6, SECOND / 2, SECOND * 5) * 4_u32.pow(self.unanswered.min(3));
        let observed = cx
            .outbox
            .response_times
            .latest(CallKind::GameStream, cx.now());
        // A new connection takes several round trips.
        by_clock.max(observed * 3 / 2) + pressure.lag * 4
    }

    /// The game usually comes with the headers, however slow those were.
    fn patience_once_opened(&self, pressure: ClockPressure) -> Duration {
        let by_attempts = SECOND * 4_u32.pow(self.opened_in_vain.min(3));
        by_attempts.max(self.game_came_after * 3 / 2) + pressure.lag * 2
    }

    fn back_off_until(&self, demand: Demand, pressure: ClockPressure) -> Moment {
        let Some(last_requested) = self.last_requested else {
            return Moment::EARLIEST;
        };
        let (first, longest) = match demand {
            Demand::Relaxed => (SECOND / 2, LONGEST_RELAXED_WAIT),
            _ => (SECOND / 10, pressure.share(30, SECOND, SECOND * 30)),
        };
        let mut jitter = fastrand::Rng::with_seed(self.jitter_seed);
        let wait = back_off(first, longest, self.reopen_count, &mut jitter);
        (last_requested + wait).max(self.rate_limited_until)
    }

    fn open(&mut self, game: &Id, cx: &mut Context) {
        let now = cx.now();
        if self.last_requested.is_some() {
            tracing::debug!(%game, "reopening the game stream");
            cx.outbox
                .measure(Measurement::Reconnect(CallKind::GameStream));
        }
        if let Some(last) = self.attempts.last()
            && Some(last.requested_at) == self.last_requested
            && self.resync_at.is_none()
        {
            match last.opened_at {
                Some(_) => self.opened_in_vain += 1,
                None => self.unanswered += 1,
            }
        }
        if self.attempts.len() == MAX_ATTEMPTS_AT_ONCE {
            cx.outbox.close(self.attempts.remove(0).serial);
        }
        self.attempts.push(Attempt {
            serial: cx.outbox.open_stream(Call::GameStream(game.clone()), now),
            requested_at: now,
            opened_at: None,
        });
        self.last_requested = Some(now);
        self.resync_at = None;
        self.reopen_count = self.reopen_count.saturating_add(1);
        self.jitter_seed = cx.rng.u64(..);
    }

    fn report_if_failing(&mut self, game: &Id, cx: &mut Context) {
        if let Some(since) = self.down_since
            && !self.reported_failing
            && cx.timers.due_or_schedule(since + FAILING_AFTER)
        {
            self.reported_failing = true;
            cx.notify(
                Problem::GameStream
                    .notice("the game's stream is failing; trying again")
                    .in_game(game),
            );
        }
    }

    pub fn on_opened(&mut self, serial: Serial, now: Moment) {
        let mut attempts = self.attempts.iter_mut();
        if let Some(attempt) = attempts.find(|attempt| attempt.serial == serial) {
            attempt.opened_at = Some(now);
        }
    }

    /// Any line has come, if only a keep-alive.
    pub fn on_line(&mut self, serial: Serial, now: Moment) {
        if self.live != Some(serial) {
            return;
        }
        if now > self.last_heard + BURST {
            self.heard_before_burst = self.last_heard;
        }
        self.last_heard = now;
        if self.attempts.is_empty() {
            self.skip_back_off();
            self.down_since = None;
        }
    }

    /// A stream has delivered the state of the game. It takes over from all older ones.
    pub fn on_state(&mut self, game: &Id, serial: Serial, cx: &mut Context) {
        let now = cx.now();
        self.resync_at = None;
        let Some(attempt) = self.attempt(serial) else {
            return;
        };
        let requested_at = attempt.requested_at;
        self.game_came_after = now - attempt.opened_at.unwrap_or(now);
        if let Some(old) = self.live.replace(serial) {
            cx.outbox.close(old);
        }
        for older in self
            .attempts
            .extract_if(.., |attempt| attempt.serial <= serial)
        {
            if older.serial != serial {
                cx.outbox.close(older.serial);
            }
        }
        cx.outbox
            .response_times
            .note(CallKind::GameStream, requested_at, now);
        // What follows at once may have been held up as long as the game itself.
        self.heard_before_burst = requested_at;
        self.last_heard = now;
        self.unanswered = 0;
        self.opened_in_vain = 0;
        self.not_found = 0;
        self.down_since = None;
        if std::mem::take(&mut self.reported_failing) {
            cx.notify(
                Problem::GameStream
                    .over("the game's stream works again")
                    .in_game(game),
            );
        }
    }

    pub fn on_closed(
        &mut self,
        serial: Serial,
        failure: Option<&Failure>,
        pressure: ClockPressure,
        now: Moment,
    ) {
        self.live.take_if(|live| *live == serial);
        let is_newest = self
            .attempts
            .last()
            .is_some_and(|last| last.serial == serial);
        self.attempts.retain(|attempt| attempt.serial != serial);
        if is_newest {
            // Whatever called for this attempt is still unanswered.
            self.request_resync(now);
        }
        match failure {
            Some(&Failure::RateLimited { retry_after }) => {
                self.rate_limited_until = now + pressure.wait_after_429(retry_after);
            }
            Some(Failure::NotFound) => self.not_found += 1,
            _ => {}
        }
    }

    /// Hangs up, and forgets everything.
    pub fn close(&mut self, game: &Id, cx: &mut Context) {
        let closed = std::mem::take(self);
        if closed.reported_failing {
            cx.notify(
                Problem::GameStream
                    .over("the stream is no longer needed")
                    .in_game(game),
            );
        }
        let attempts = closed.attempts.iter().map(|attempt| attempt.serial);
        for serial in attempts.chain(closed.live) {
            cx.outbox.close(serial);
        }
    }
}
