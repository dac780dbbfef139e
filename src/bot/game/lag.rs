//! Learns what a move costs on the server's clock beyond the time spent thinking.

use std::time::Duration;

/// Lichess holds each move against its AI for this long.
pub const AI_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug)]
pub struct Lag(pub Duration);

impl Lag {
    /// Quick to rise and slow to fall. One outage does not pass for a slow network.
    pub fn observe(&mut self, sample: Duration) {
        let sample = sample.min(self.0 * 2 + Duration::from_millis(700));
        self.0 = if sample > self.0 {
            (self.0 + sample * 2) / 3
        } else {
            (self.0 * 4 + sample) / 5
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_lag_is_learned_and_an_outage_forgotten() {
        let mut lag = Lag(Duration::from_millis(20));
        (0..3).for_each(|_| lag.observe(Duration::from_millis(600)));
        assert!((570..=600).contains(&lag.0.as_millis()));
        lag.observe(Duration::from_secs(40));
        (0..12).for_each(|_| lag.observe(Duration::from_millis(600)));
        assert!((600..700).contains(&lag.0.as_millis()));
    }
}
