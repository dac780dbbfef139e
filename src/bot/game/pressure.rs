//! How much a delay would cost in one game. Every timeout of a game is a share of its clock.

use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct ClockPressure {
    /// The least that may be left on our clock. None if no clock is at stake.
    pub clock: Option<Duration>,
    /// What our latest moves have cost beyond thinking.
    pub lag: Duration,
}

impl ClockPressure {
    /// One part in `one_in` of our clock, within bounds.
    pub fn share(self, one_in: u32, least: Duration, most: Duration) -> Duration {
        self.clock
            .map_or(most, |clock| (clock / one_in).clamp(least, most))
    }

    /// How long to wait for the answer to a move, and then for its echo on the stream.
    pub fn move_patience(self) -> Duration {
        self.share(30, SECOND / 3, SECOND * 3 / 2) + self.lag * 2
    }

    /// The wait after a 429 on something that a game cannot do without: a second, or what the
    /// server asks for, as far as the clock can afford it.
    pub fn wait_after_429(self, retry_after: Option<Duration>) -> Duration {
        let asked = retry_after.unwrap_or_default().max(SECOND);
        asked.min(self.share(4, SECOND / 4, SECOND * 60))
    }
}
