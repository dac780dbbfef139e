//! Keeps one game's stream alive. A replacement is opened before the old stream is let go,
//! so doubting a healthy stream costs nothing.

use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::message::{Action, Serial};
use crate::lichess::limits::back_off;
use crate::lichess::{Call, CallKind, Failure, Id};
use crate::status::Measurement;
use crate::time::Moment;

const SECOND: Duration = Duration::from_secs(1);
/// Lichess sends a keep-alive every 7 s.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// This many refusals in a row mean that the game is not ours to play.
const MAX_REFUSALS: u32 = 5;

/// How much a late message would cost.
#[derive(Clone, Copy)]
pub struct ClockPressure {
    /// Our clock, if there is one.
    pub clock: Option<Duration>,
    pub lag: Duration,
    /// Our clock could start, or be running, without our knowing.
    pub waiting: bool,
}

impl ClockPressure {
    /// A share of our clock, within bounds.
    pub fn share(self, one_in: u32, least: Duration, most: Duration) -> Duration {
        self.clock
            .map_or(most, |clock| (clock / one_in).clamp(least, most))
    }
}

#[derive(Default)]
pub struct GameStream {
    live: Option<Serial>,
    /// A stream that has yet to deliver the game.
    opening: Option<Serial>,
    opened_at: Option<Moment>,
    last_heard: Moment,
    last_state: Moment,
    resync_requested: bool,
    /// Streams opened since one last proved itself.
    reopen_count: u32,
    /// Streams in a row that took too long to deliver the game.
    stalls: u32,
    /// Drawn anew for each stream so that games do not reconnect in step.
    jitter_seed: u64,
    refused_until: Moment,
    refusals: u32,
}

impl GameStream {
    pub fn owns(&self, serial: Serial) -> bool {
        self.live == Some(serial) || self.opening == Some(serial)
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    pub fn is_refused(&self) -> bool {
        self.refusals >= MAX_REFUSALS
    }

    /// When the newest stream was asked for. What it first says is no older than that.
    pub fn opened_at(&self) -> Moment {
        self.opened_at.unwrap_or_default()
    }

    /// Asks for the whole game afresh.
    pub fn request_resync(&mut self) {
        self.resync_requested = true;
    }

    pub fn poll(&mut self, game: &Id, pressure: ClockPressure, cx: &mut Context) {
        // A new connection takes several round trips, and a slow server gets longer each time.
        let open_timeout = pressure.share(30, SECOND * 2 / 3, SECOND * 2)
            * (1 + self.stalls.min(3))
            + pressure.lag * 4;
        if let Some(serial) = self.opening {
            if !cx.timers.due_or_schedule(self.opened_at() + open_timeout) {
                return;
            }
            cx.outbox.push(Action::Close(serial));
            (self.opening, self.resync_requested, self.stalls) =
                (None, true, self.stalls.saturating_add(1));
        }
        if self.live.is_some() && !self.resync_requested && !self.is_suspect(pressure, cx) {
            return;
        }
        let longest_gap = pressure.share(40, SECOND / 2, SECOND * 5);
        let gap = back_off(
            SECOND / 20,
            longest_gap,
            self.reopen_count,
            &mut fastrand::Rng::with_seed(self.jitter_seed),
        );
        if cx.timers.due_or_schedule(
            self.opened_at
                .map_or(Moment::EARLIEST, |at| at + gap)
                .max(self.refused_until),
        ) {
            if self.opened_at.replace(cx.now()).is_some() {
                tracing::debug!(%game, "reopening the game stream");
                cx.outbox
                    .measure(Measurement::Reconnect(CallKind::GameStream));
            }
            self.opening = Some(
                cx.outbox
                    .open_stream(Call::GameStream(game.clone()), cx.now()),
            );
            (self.resync_requested, self.reopen_count, self.jitter_seed) =
                (false, self.reopen_count.saturating_add(1), cx.rng.u64(..));
            cx.timers.schedule(cx.now() + open_timeout);
        }
    }

    fn is_suspect(&self, pressure: ClockPressure, cx: &mut Context) -> bool {
        if !pressure.waiting {
            return cx
                .timers
                .due_or_schedule(self.last_heard + LONGEST_SILENCE + pressure.lag);
        }
        // Keep-alives show that the connection works, but not that moves are coming through it.
        cx.timers.due_or_schedule(
            self.last_heard + pressure.share(10, SECOND * 2 / 3, LONGEST_SILENCE) + pressure.lag,
        ) || cx.timers.due_or_schedule(
            self.last_state + pressure.share(5, SECOND, SECOND * 60) + pressure.lag,
        )
    }

    pub fn heard(&mut self, serial: Serial, now: Moment) {
        if self.live == Some(serial) {
            self.last_heard = now;
        }
    }

    /// A stream has delivered the state of the game. A new one then takes over.
    pub fn delivered(&mut self, serial: Serial, cx: &mut Context) {
        if self.opening == Some(serial) {
            if let Some(old) = std::mem::replace(&mut self.live, self.opening.take()) {
                cx.outbox.push(Action::Close(old));
            }
            // Streams that follow hard on one another keep their back-off.
            if cx.now() > self.last_state + SECOND * 5 {
                self.reopen_count = 1;
            }
        } else {
            self.reopen_count = 0;
        }
        (self.last_heard, self.last_state, self.refusals, self.stalls) = (cx.now(), cx.now(), 0, 0);
    }

    pub fn closed(
        &mut self,
        serial: Serial,
        failure: Option<&Failure>,
        pressure: ClockPressure,
        now: Moment,
    ) {
        self.live.take_if(|live| *live == serial);
        self.resync_requested |= self.opening.take_if(|opening| *opening == serial).is_some();
        match failure {
            Some(&Failure::RateLimited { retry_after }) => {
                self.refused_until = now + refusal_wait(retry_after, pressure)
            }
            Some(Failure::NotFound | Failure::Refused { .. }) => {
                self.refusals += 1;
                self.refused_until = now + SECOND / 2 * self.refusals;
            }
            _ => {}
        }
    }

    pub fn close(&mut self, cx: &mut Context) {
        self.live
            .take()
            .into_iter()
            .chain(self.opening.take())
            .for_each(|serial| cx.outbox.push(Action::Close(serial)));
    }
}

/// The wait after a 429 on something a game cannot do without: a second, or what the
/// server asks for, as far as the clock can afford it.
pub fn refusal_wait(retry_after: Option<Duration>, pressure: ClockPressure) -> Duration {
    retry_after
        .unwrap_or_default()
        .max(SECOND)
        .min(pressure.share(4, SECOND / 4, SECOND * 60))
}
