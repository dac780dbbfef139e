//! Points in time, for deadlines and timers.

use std::ops::{Add, Sub};
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

/// A point in time. Arithmetic on it saturates, so no duration from a server can cause a panic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Moment(Duration);

impl Moment {
    /// Before every other moment: a timer set to it is due at once.
    pub const EARLIEST: Self = Self(Duration::ZERO);
    pub const NEVER: Self = Self(Duration::MAX);

    /// Follows the monotonic clock, so setting the system's time never moves a deadline.
    pub fn now() -> Self {
        static START: LazyLock<(Duration, Instant)> = LazyLock::new(|| {
            let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            (since_epoch, Instant::now())
        });
        Self(START.0 + START.1.elapsed())
    }

    #[cfg(test)]
    pub const fn after_epoch(time: Duration) -> Self {
        Self(time)
    }

    pub fn unix_millis(self) -> u64 {
        self.0.as_millis() as u64
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration))
    }
}

impl Sub<Duration> for Moment {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration))
    }
}

/// The time since `earlier`, or zero if that is in fact later.
impl Sub for Moment {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}
