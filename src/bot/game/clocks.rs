//! The two clocks, corrected for how long ago the server read them.
//!
//! A state carries no time stamp, and may have been held up in the network or behind a paused
//! process. But the clocks in it say how long after the previous state it was made.

use std::time::Duration;

use shakmaty::{ByColor, Color};

use crate::lichess::wire::GameState;
use crate::util::time::Moment;

/// Lichess gives this as the clock of a game that has none.
const UNLIMITED_MS: f64 = 2_147_483_647.0;
/// Lichess keeps its clocks in hundredths of a second.
const ROUNDING: Duration = Duration::from_millis(20);

/// When a state came, and the earliest that it could have come with no delay beyond the usual.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub at: Moment,
    /// The state cannot be older than this, as it answers a request or a move that we sent then.
    pub not_before: Moment,
    /// When the position before it was last known to be current. Used if the clocks cannot tell.
    pub confirmed_at: Moment,
}

pub struct Clocks {
    pub increment: Duration,
    /// The clocks as they stood at `as_of`, after `ply` moves.
    remaining: ByColor<Option<Duration>>,
    /// When the latest state would have come with no delay.
    pub as_of: Moment,
    ply: usize,
    /// The side whose clock is running. Each side's first move is free.
    pub running: Option<Color>,
}

impl Clocks {
    pub fn new(initial: Option<Duration>, increment: Duration) -> Self {
        Self {
            increment,
            remaining: ByColor::new_with(|_| initial),
            as_of: Moment::EARLIEST,
            ply: 0,
            running: None,
        }
    }

    /// The clock as the latest state gave it, whatever time has passed since.
    pub fn told(&self, color: Color) -> Option<Duration> {
        self.remaining[color]
    }

    /// Both sides' time together, as the latest state gave it.
    pub fn both(&self) -> Option<Duration> {
        Some(self.remaining.white? + self.remaining.black?)
    }

    pub fn at(&self, color: Color, now: Moment) -> Option<Duration> {
        let remaining = self.remaining[color]?;
        if self.running == Some(color) {
            Some(remaining.saturating_sub(now - self.as_of))
        } else {
            Some(remaining)
        }
    }

    /// Takes the clocks from a state in which `ply` moves are played and `turn` is to move.
    pub fn update(&mut self, state: &GameState, ply: usize, turn: Color, arrival: Arrival) {
        let told = ByColor {
            white: state.wtime,
            black: state.btime,
        };
        let remaining = ByColor::new_with(|color| match told[color] {
            Some(millis) => (millis < UNLIMITED_MS).then(|| Duration::from_millis(millis as u64)),
            None => self.at(color, arrival.at),
        });
        let has_both = told.white.is_some() && told.black.is_some();
        let made_at = match self.time_used_until(remaining, ply).filter(|_| has_both) {
            Some(used) => self.as_of + used,
            None => arrival.confirmed_at,
        };
        self.as_of = made_at.max(arrival.not_before).min(arrival.at);
        self.remaining = remaining;
        self.ply = ply;
        self.running = (ply >= 2).then_some(turn);
    }

    /// The time that both sides have used between the latest state and a later one. None if the
    /// clocks were not running, a move was taken back, or time was added.
    fn time_used_until(&self, later: ByColor<Option<Duration>>, ply: usize) -> Option<Duration> {
        let first_mover = self.running?;
        let plies = ply.checked_sub(self.ply)? as u32;
        let used_by = |color: Color| {
            let moves = (plies + u32::from(color == first_mover)) / 2;
            let available = self.remaining[color]? + self.increment * moves;
            let left = later[color]?;
            (left <= available + ROUNDING).then(|| available.saturating_sub(left))
        };
        Some(used_by(Color::White)? + used_by(Color::Black)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> Moment {
        Moment::after_epoch(Duration::from_secs(seconds))
    }

    /// White's clock in seconds when Black's reply comes at 130 s. Black has been thinking since
    /// 100 s, with 60 s + 2 each, and the position was last confirmed at 114 s.
    fn white_clock_on_arrival(black_seconds: f64) -> u64 {
        let state = |btime: f64| GameState {
            wtime: Some(60_000.0),
            btime: Some(btime * 1000.0),
            ..GameState::default()
        };
        let arrival = |seconds, confirmed| Arrival {
            at: at(seconds),
            not_before: at(100),
            confirmed_at: at(confirmed),
        };
        let mut clocks = Clocks::new(None, Duration::from_secs(2));
        clocks.update(&state(60.0), 3, Color::Black, arrival(100, 100));
        clocks.update(&state(black_seconds), 4, Color::White, arrival(130, 114));
        clocks.at(Color::White, at(130)).unwrap().as_secs()
    }

    #[test]
    fn the_opponents_clock_dates_a_state() {
        assert_eq!(white_clock_on_arrival(32.0), 60);
        assert_eq!(white_clock_on_arrival(57.0), 35);
    }

    #[test]
    fn after_added_time_the_last_confirmation_dates_it() {
        assert_eq!(white_clock_on_arrival(75.0), 44);
    }
}
