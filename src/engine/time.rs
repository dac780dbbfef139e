//! How long to think about one move.

use std::time::Duration;

/// The moves over which the clock is spread. Three-check is decided early, so this is short.
const HORIZON: u32 = 18;
/// The moves that are planned for, unless the caller knows better.
const LONG_GAME: u32 = 75;
/// A game that goes on always has the overhead set aside for this many more moves.
const MOVES_IN_RESERVE: u32 = 30;
/// A clock that cannot cover its future overhead still has this much treated as free, which
/// allows a move up to 20 ms.
const LEAST_FREE_TIME: Duration = Duration::from_millis(90);

/// The mover's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    pub remaining: Duration,
    pub increment: Duration,
    pub moves_to_go: Option<u32>,
    /// What each move costs beyond the search: the round trip to whoever keeps the clock.
    pub overhead: Duration,
    /// Moves this side has made.
    pub moves_played: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeLimit {
    /// The search stretches or shortens this by how settled its choice is.
    /// Without one it uses all the time up to the hard limit.
    pub soft: Option<Duration>,
    /// The search stops here, whatever it is doing.
    pub hard: Duration,
}

impl TimeLimit {
    pub fn exactly(time: Duration) -> Self {
        Self {
            soft: None,
            hard: time,
        }
    }

    pub fn for_clock(clock: Clock) -> Self {
        Self::for_planned_moves(LONG_GAME, clock)
    }

    /// The overhead is set aside for a game of `planned` moves of ours, and always for some more.
    pub fn for_planned_moves(planned: u32, clock: Clock) -> Self {
        let moves_left = planned.saturating_sub(clock.moves_played);
        let moves_left = moves_left.max(MOVES_IN_RESERVE);
        let Clock {
            remaining,
            increment,
            moves_to_go,
            overhead,
            ..
        } = clock;
        let to_pay_for = moves_left.min(moves_to_go.unwrap_or(u32::MAX));
        let spendable = remaining.saturating_sub(overhead);
        let owed = overhead
            .saturating_sub(increment)
            .saturating_mul(to_pay_for);
        let least_free = LEAST_FREE_TIME.min(spendable / 150);
        let free = spendable.saturating_sub(owed).max(least_free);
        let horizon = moves_to_go.unwrap_or(HORIZON).clamp(1, HORIZON);
        let share = (free / horizon).saturating_add(increment.saturating_sub(overhead) / 4 * 3);
        let most = if horizon == 1 {
            free / 10 * 9
        } else {
            free / 2
        };
        let hard = share.saturating_mul(4).min(most);
        Self {
            soft: Some(share.min(hard)),
            hard,
        }
    }

    /// The soft limit, or the hard one if that comes first.
    pub fn aim(self) -> Duration {
        self.soft.unwrap_or(self.hard).min(self.hard)
    }

    /// What a search that meets its aim gets through.
    pub fn nodes_at(self, nodes_per_second: u64) -> u64 {
        (self.aim().as_secs_f64() * nodes_per_second as f64) as u64
    }

    /// Stops a search that gets to `most`, and shortens no other.
    pub fn cut_off_at(self, most: Duration) -> Self {
        Self {
            hard: self.hard.min(most),
            ..self
        }
    }

    /// Neither limit is beyond `most`, so a settled search stops well before it.
    pub fn capped(self, most: Duration) -> Self {
        Self {
            soft: self.soft.map(|soft| soft.min(most)),
            hard: self.hard.min(most),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn seventy_slow_round_trips_fit_in_a_minute_at_the_hard_limit() {
        let mut clock = Clock {
            remaining: Duration::from_secs(60),
            overhead: Duration::from_millis(600),
            ..Clock::default()
        };
        for moves_played in 0..70 {
            clock.moves_played = moves_played;
            let spent = TimeLimit::for_clock(clock).hard + clock.overhead;
            assert!(spent < clock.remaining, "flagged on move {moves_played}");
            clock.remaining -= spent;
        }
    }

    #[test]
    fn the_planned_moves_fit_at_the_hard_limit_whenever_their_overhead_does() {
        for (seconds, overhead_ms) in [(30, 20), (30, 190), (60, 390), (180, 1190), (600, 3900)] {
            let mut clock = Clock {
                remaining: Duration::from_secs(seconds),
                overhead: Duration::from_millis(overhead_ms),
                ..Clock::default()
            };
            for moves_played in 0..150 {
                clock.moves_played = moves_played;
                // The bot's overhead is its lag plus a margin, 20 ms by default.
                let lag = clock.overhead - Duration::from_millis(20);
                let spent = TimeLimit::for_planned_moves(150, clock).hard + lag;
                assert!(spent < clock.remaining, "{seconds} s, move {moves_played}");
                clock.remaining -= spent;
            }
        }
    }

    proptest! {
        #[test]
        fn a_time_limit_never_exceeds_the_clock(
            remaining: u32,
            increment: u32,
            overhead in 0..5000u64,
            moves_to_go: Option<u8>,
        ) {
            let clock = Clock {
                remaining: Duration::from_millis(remaining.into()),
                increment: Duration::from_millis(increment.into()),
                overhead: Duration::from_millis(overhead),
                moves_to_go: moves_to_go.map(u32::from),
                moves_played: 10,
            };
            let time_limit = TimeLimit::for_clock(clock);
            prop_assert!(time_limit.soft.unwrap() <= time_limit.hard);
            prop_assert!(time_limit.hard <= clock.remaining.saturating_sub(clock.overhead));
        }
    }
}
