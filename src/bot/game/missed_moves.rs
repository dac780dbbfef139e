//! While we wait for the opponent, checks that the stream has not lost their move. Keep-alives
//! come too seldom for a short clock, and do not prove that moves get through, so the list of
//! running games is asked instead.

use std::time::Duration;

use super::pressure::ClockPressure;
use super::stream::Demand;
use crate::bot::context::Context;
use crate::lichess::CallKind;
use crate::time::Moment;

const SECOND: Duration = Duration::from_secs(1);
/// How far the stream may trail the list before it is blamed.
const STREAM_GRACE: Duration = Duration::from_millis(100);

pub struct MissedMoveCheck {
    /// When the stream last gave a state. An earlier list says nothing.
    last_state_at: Moment,
    /// When the position that we know was last known to be the current one.
    confirmed_at: Moment,
    /// When the list showed that it is our move.
    missed_at: Option<Moment>,
}

impl MissedMoveCheck {
    /// A state has come, or nothing is known yet.
    pub fn starting(now: Moment) -> Self {
        Self {
            last_state_at: now,
            confirmed_at: now,
            missed_at: None,
        }
    }

    /// Our clock may have been running since then.
    pub fn confirmed_at(&self) -> Moment {
        self.confirmed_at
    }

    /// Whether the list was requested after the stream last gave a state.
    pub fn is_fresh(&self, requested_at: Moment) -> bool {
        requested_at >= self.last_state_at
    }

    /// The list, requested at `requested_at`, says whose move it is.
    pub fn on_listed(&mut self, is_our_move: bool, requested_at: Moment, now: Moment) {
        if is_our_move {
            self.missed_at.get_or_insert(now);
        } else {
            self.confirmed_at = requested_at;
            self.missed_at = None;
        }
    }

    pub fn wants_game_list_at(&self, listed_at: Moment, pressure: ClockPressure) -> Moment {
        if self.missed_at.is_some() {
            return Moment::NEVER;
        }
        self.confirmed_at.max(listed_at) + interval(pressure)
    }

    /// What this means for the stream. If the list keeps failing, reopening it is the only check.
    pub fn poll(&self, pressure: ClockPressure, cx: &mut Context) -> Demand {
        if let Some(missed_at) = self.missed_at
            && cx.timers.due_or_schedule(missed_at + STREAM_GRACE)
        {
            return Demand::Urgent;
        }
        let list_takes = cx.outbox.response_times.latest(CallKind::Playing, cx.now());
        let unconfirmed = self.confirmed_at + interval(pressure) + SECOND * 2 + list_takes * 2;
        let deadline = if cx.is_rate_limited(CallKind::Playing) {
            self.confirmed_at + interval(pressure) + SECOND
        } else {
            unconfirmed + pressure.lag * 2
        };
        if cx.timers.due_or_schedule(deadline) {
            Demand::Recheck
        } else {
            Demand::Usual
        }
    }
}

/// How long our clock may be left to run unnoticed.
fn interval(pressure: ClockPressure) -> Duration {
    pressure.share(6, SECOND, SECOND * 60)
}
