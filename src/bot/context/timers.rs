//! The current time, and when the bot must next be woken.

use crate::util::time::{Moment, Now};

/// Timers are not stored. After every input each part of the bot looks at its own deadlines,
/// and schedules a wake-up for those still to come.
pub struct Timers {
    now: Now,
    next_wake_up: Moment,
}

impl Timers {
    /// The time is `now`, and no wake-up is scheduled.
    pub fn at(now: Now) -> Self {
        Self {
            now,
            next_wake_up: Moment::NEVER,
        }
    }

    pub fn now(&self) -> Moment {
        self.now.moment
    }

    pub fn both_clocks(&self) -> Now {
        self.now
    }

    pub fn next_wake_up(&self) -> Moment {
        self.next_wake_up
    }

    /// Has the bot woken at `moment`, if that is still to come.
    pub fn schedule(&mut self, moment: Moment) {
        if moment > self.now() {
            self.next_wake_up = self.next_wake_up.min(moment);
        }
    }

    /// Returns true if `deadline` has come, and otherwise schedules a wake-up for it.
    pub fn due_or_schedule(&mut self, deadline: Moment) -> bool {
        self.schedule(deadline);
        deadline <= self.now()
    }
}
