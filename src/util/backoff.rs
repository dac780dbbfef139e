//! Exponential back-off, for every retry that no game's clock depends on.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::util::time::Moment;

/// From the wait after the first failure to the longest wait.
pub type Waits = RangeInclusive<Duration>;

pub const fn seconds(first: u64, longest: u64) -> Waits {
    Duration::from_secs(first)..=Duration::from_secs(longest)
}

/// The first of `waits`, doubled so many times, and no more than the longest.
pub fn doubled(waits: Waits, times: u32) -> Duration {
    let factor = 2_u32.saturating_pow(times);
    waits.start().saturating_mul(factor).min(*waits.end())
}

/// The default has had no failure, and is due at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Backoff {
    /// Since the last success.
    pub failures: u32,
    pub retry_at: Moment,
}

impl Backoff {
    /// No failure, and the next try is due at `retry_at`.
    pub fn due_at(retry_at: Moment) -> Self {
        Self {
            failures: 0,
            retry_at,
        }
    }

    /// Puts off the next try by a wait that doubles with each failure, give or take a quarter.
    pub fn on_failure(&mut self, waits: Waits, now: Moment, rng: &mut fastrand::Rng) {
        self.retry_at = now + doubled(waits, self.failures).mul_f64(0.75 + rng.f64() / 2.0);
        self.failures = self.failures.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_the_longest() {
        let (mut backoff, mut rng) = (Backoff::default(), fastrand::Rng::with_seed(1));
        for expected in [4.0, 8.0, 16.0].into_iter().chain([20.0; 100]) {
            backoff.on_failure(seconds(4, 20), Moment::EARLIEST, &mut rng);
            let wait = (backoff.retry_at - Moment::EARLIEST).as_secs_f64();
            assert!((wait - expected).abs() <= expected / 4.0, "{wait}");
        }
    }
}
