//! Points in time: monotonic for deadlines, and the system's clock for dates.

use std::ops::{Add, Sub};
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

/// Where the monotonic clock starts: late enough that anything remembered can lie before it.
const START: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
/// A system clock that is further behind a past date than this is wrong, or was wrong then.
pub const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);

/// The system's clock, as the time since the Unix epoch. It can be set at any time, so it dates
/// things and never times them.
pub fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// In words such as `5m 2s`, without the fraction of a second.
pub fn rounded(time: Duration) -> humantime::FormattedDuration {
    humantime::format_duration(Duration::from_secs(time.as_secs()))
}

/// Both clocks, read together.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Now {
    pub moment: Moment,
    pub unix_time: Duration,
}

impl Now {
    pub fn read() -> Self {
        Self {
            moment: Moment::now(),
            unix_time: unix_time(),
        }
    }

    /// The date of a moment that is not in the past, in milliseconds since the Unix epoch.
    pub fn unix_ms_at(self, moment: Moment) -> u64 {
        let unix_time = self.unix_time.saturating_add(moment - self.moment);
        u64::try_from(unix_time.as_millis()).unwrap_or(u64::MAX)
    }

    /// The moment of a past date. A date that is well in the future shows that the system's clock
    /// is wrong. Its age is then unknown, and it counts as long ago.
    pub fn moment_at(self, unix_ms: i64) -> Moment {
        let date = Duration::from_millis(unix_ms.try_into().unwrap_or(0));
        if date > self.unix_time + CLOCK_TOLERANCE {
            return Moment::EARLIEST;
        }
        self.moment - self.unix_time.saturating_sub(date)
    }
}

/// A point on this process's monotonic clock. Arithmetic on it saturates, so no duration from a
/// server can cause a panic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Moment(Duration);

impl Moment {
    /// Before every other moment: a timer set to it is due at once.
    pub const EARLIEST: Self = Self(Duration::ZERO);
    pub const NEVER: Self = Self(Duration::MAX);

    pub fn now() -> Self {
        static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
        Self(START + STARTED.elapsed())
    }

    #[cfg(test)]
    pub const fn after_epoch(time: Duration) -> Self {
        Self(time)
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
