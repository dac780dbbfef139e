//! How long a game waits for anything. Each wait starts short, grows with each try, and never
//! passes its share of our clock, whatever has been learned about the network.

use std::time::Duration;

use crate::lichess::Failure;

const SECOND: Duration = Duration::from_secs(1);
/// A share of a very short clock is raised to this, as faster tries would only be refused.
const SMALLEST_SHARE: Duration = SECOND;
/// The longest wait in a game with no clock running, or with a very long one.
const LARGEST_SHARE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub enum Wait {
    /// For what takes one round trip: a move's echo, or the game after its stream's headers.
    RoundTrip,
    /// For a stream's headers or the list of running games, which last took this long.
    Answer(Duration),
    /// Before trying again after a failure.
    Retry,
    /// The same after a 429 or a 400, with any `Retry-After`.
    Refusal(Option<Duration>),
    /// Before trying a stream again, while the list of running games shows the moves.
    Reopen,
    /// Before checking that the stream has not lost the opponent's move.
    Check,
    /// Between two lists of running games, while the stream cannot be relied on.
    Poll,
}

impl Wait {
    pub fn after(failure: &Failure) -> Self {
        match failure {
            Failure::RateLimited { retry_after } => Self::Refusal(*retry_after),
            _ if failure.is_bad_request() => Self::Refusal(None),
            _ => Self::Retry,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// The time that we have left. None if waiting cannot lose the game on time.
    pub clock: Option<Duration>,
    pub lag: Duration,
}

impl Timeouts {
    pub fn wait(self, wait: Wait, earlier_tries: u32) -> Duration {
        let clock = self.clock.unwrap_or(Duration::MAX);
        let (first, growth, one_part_in): (_, u32, _) = match wait {
            Wait::RoundTrip => (SECOND * 2 / 5 + self.lag * 2, 2, 20),
            Wait::Answer(last) => {
                // A new connection takes several round trips.
                let usual = (clock / 30).clamp(SECOND * 3 / 2, SECOND * 5) + self.lag * 4;
                (usual.max(last * 3 / 2), 3, 4)
            }
            Wait::Retry => (SECOND / 4, 2, 30),
            Wait::Refusal(asked) => (asked.unwrap_or_default().max(SECOND), 2, 4),
            Wait::Reopen => (SECOND / 2, 4, 1),
            Wait::Check => (SECOND * 10, 1, 8),
            Wait::Poll => (SECOND * 10, 1, 60),
        };
        let share = (clock / one_part_in).clamp(SMALLEST_SHARE, LARGEST_SHARE);
        first
            .saturating_mul(growth.saturating_pow(earlier_tries))
            .min(share)
    }
}
