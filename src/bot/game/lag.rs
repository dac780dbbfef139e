//! Learns what a move costs on the server's clock beyond the time spent thinking.

use std::collections::VecDeque;
use std::time::Duration;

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

/// The medians of the latest moves' costs, which one spike does not move.
pub struct Lag {
    /// Newest first.
    costs: VecDeque<MoveCost>,
    pub typical: Duration,
    /// Only for sharing out the clock. A timeout that grew with our own waits would feed itself.
    pub with_retries: Duration,
}

impl Lag {
    pub fn new(first_guess: Duration) -> Self {
        let (lag, retrying) = (first_guess, Duration::ZERO);
        Self {
            costs: VecDeque::from([MoveCost { lag, retrying }]),
            typical: lag,
            with_retries: lag,
        }
    }

    pub fn observe(&mut self, cost: MoveCost) {
        self.costs.push_front(cost);
        self.costs.truncate(MOVES_KEPT);
        self.typical = self.median(|cost| cost.lag);
        self.with_retries = self.median(|cost| cost.lag + cost.retrying);
    }

    fn median(&self, part: impl Fn(&MoveCost) -> Duration) -> Duration {
        let mut samples = Vec::from_iter(self.costs.iter().map(part));
        samples.sort();
        samples[samples.len() / 2]
    }
}
