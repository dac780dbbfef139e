//! Learns what a move costs on the server's clock beyond the time spent thinking.

use std::collections::VecDeque;
use std::time::Duration;

/// Lichess holds each move against its AI for this long.
pub const AI_DELAY: Duration = Duration::from_millis(500);
const SAMPLES_KEPT: usize = 9;

pub struct Lag {
    recent: Duration,
    samples: VecDeque<Duration>,
}

impl Lag {
    pub fn new(first_guess: Duration) -> Self {
        Self {
            recent: first_guess,
            samples: VecDeque::from([first_guess]),
        }
    }

    /// For the next move: quick to rise and slow to fall.
    pub fn recent(&self) -> Duration {
        self.recent
    }

    /// For the rest of the game: the median, which one spike does not move.
    pub fn typical(&self) -> Duration {
        let mut samples = Vec::from(self.samples.clone());
        samples.sort();
        samples[samples.len() / 2]
    }

    pub fn observe(&mut self, sample: Duration) {
        // One outage must not pass for a slow network.
        let capped = sample.min(self.recent * 2 + Duration::from_millis(700));
        self.recent = if capped > self.recent {
            (self.recent + capped * 2) / 3
        } else {
            (self.recent * 4 + capped) / 5
        };
        self.samples.push_front(capped);
        self.samples.truncate(SAMPLES_KEPT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_lag_is_learned_and_an_outage_forgotten() {
        let steady = Duration::from_millis(600);
        let mut lag = Lag::new(Duration::from_millis(20));
        for _ in 0..3 {
            lag.observe(steady);
        }
        assert!((570..=600).contains(&lag.recent().as_millis()));
        lag.observe(Duration::from_secs(40));
        assert_eq!(lag.typical(), steady);
        for _ in 0..12 {
            lag.observe(steady);
        }
        assert!((600..700).contains(&lag.recent().as_millis()));
    }
}
