//! Learns what a move costs on the server's clock beyond the time spent thinking.

use std::collections::VecDeque;
use std::time::Duration;

use arrayvec::ArrayVec;

/// Lichess holds each move against its AI for this long.
pub const AI_DELAY: Duration = Duration::from_millis(500);
const MOVES_KEPT: usize = 9;

#[derive(Clone, Copy, Default)]
pub struct MoveCost {
    /// What the attempt that was played cost, from its own start.
    pub lag: Duration,
    /// How long we waited on the attempts before it.
    pub retrying: Duration,
}

/// The latest moves' costs. It gives medians, which one spike does not move.
pub struct Lag(VecDeque<MoveCost>);

impl Lag {
    pub fn new(first_guess: Duration) -> Self {
        let retrying = Duration::ZERO;
        Self(VecDeque::from([MoveCost {
            lag: first_guess,
            retrying,
        }]))
    }

    pub fn observe(&mut self, cost: MoveCost) {
        self.0.push_front(cost);
        self.0.truncate(MOVES_KEPT);
    }

    pub fn typical(&self) -> Duration {
        self.median(|cost| cost.lag)
    }

    /// Only for sharing out the clock. A timeout that grew with our own waits would feed itself.
    pub fn with_retries(&self) -> Duration {
        self.median(|cost| cost.lag + cost.retrying)
    }

    fn median(&self, part: impl Fn(&MoveCost) -> Duration) -> Duration {
        let mut samples: ArrayVec<Duration, MOVES_KEPT> = self.0.iter().map(part).collect();
        samples.sort();
        samples[samples.len() / 2]
    }
}
