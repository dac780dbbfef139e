//! One turn of ours, from the position's arrival until the move is seen to be played.

use std::time::Duration;

use super::delivery::Delivery;
use super::lag::MoveCost;
use super::scoresheet::Scoresheet;
use crate::engine::Level;
use crate::engine::time::TimeLimit;
use crate::util::time::Moment;

/// How late a search may be before its best move so far is played.
const GRACE: Duration = Duration::from_millis(40);
/// The longest further wait for a search that has found no move at all.
const LAST_RESORT_WAIT: Duration = Duration::from_secs(2);

pub struct Turn {
    pub began: Moment,
    /// Our clock when the turn began, if it was running.
    clock: Option<Duration>,
    /// None at full strength.
    pub level: Option<Level>,
    /// When to play the search's best move so far, and when to move even if it has none.
    pub deadline: Moment,
    pub last_resort: Moment,
    /// None while thinking.
    pub delivery: Option<Delivery>,
}

impl Turn {
    pub fn begin(sheet: &Scoresheet, level: Option<Level>, now: Moment) -> Self {
        let is_timed = sheet.clocks.running.is_some() && sheet.has_real_time_clock();
        Self {
            began: now,
            clock: sheet.clocks.told(sheet.us).filter(|_| is_timed),
            level,
            deadline: Moment::NEVER,
            last_resort: Moment::NEVER,
            delivery: None,
        }
    }

    /// Brings the deadlines forward to suit a time limit that starts now. They never move back.
    pub fn limit_to(&mut self, time_limit: TimeLimit, clock: Option<Duration>, now: Moment) {
        let deadline = now + time_limit.hard + GRACE;
        // A fallback move is likely to lose the game, so it is worth some clock to avoid one.
        let last_resort = deadline + LAST_RESORT_WAIT.min(clock.unwrap_or(Duration::MAX) / 30);
        self.deadline = self.deadline.min(deadline);
        self.last_resort = self.last_resort.min(last_resort);
    }

    pub fn first_sent(&self) -> Option<Moment> {
        self.delivery.as_ref()?.first_sent()
    }

    /// What the move cost beyond thinking, once the scoresheet shows it played: by the server's
    /// clock, or failing that by the time until its echo. None if time was added to our clock.
    pub fn cost(&self, sheet: &Scoresheet, now: Moment) -> Option<MoveCost> {
        let sent = self.delivery.as_ref()?.played_attempt_sent()?;
        let mut lag = now - sent;
        if let (Some(before), Some(after)) = (self.clock, sheet.clocks.told(sheet.us)) {
            let charged = (before + sheet.clocks.increment).checked_sub(after)?;
            lag = charged.saturating_sub(sent - self.began);
        }
        let retrying = sent - self.first_sent()?;
        Some(MoveCost { lag, retrying })
    }
}
