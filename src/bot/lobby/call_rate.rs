//! How many calls a minute games make. Moves are never held back, so the only way to keep within
//! the server's limit is to take no more games than fit in it.

use std::time::Duration;

use crate::config::settings;
use crate::lichess::TimeControl;
use crate::status::reasons::{Decline, Rule};
use crate::time::Moment;

const MINUTE: Duration = Duration::from_secs(60);
/// The length of game by which Lichess ranks clocks.
const MOVES_A_GAME: u64 = 40;
/// The accept, the stream, the chat and the export.
const OTHER_CALLS_A_GAME: u64 = 6;
/// One part in so many of the limit is left for the calls that belong to no game, and for games
/// that run faster than their estimate.
const SPARE_PART: u64 = 6;
/// What a game counts as until its clock is known.
pub const UNKNOWN_CLOCK: TimeControl = TimeControl {
    initial_seconds: 60,
    increment_seconds: 0,
};

/// Against an opponent who replies at once, the whole game passes on our own clock.
fn calls_per_minute(clock: TimeControl) -> u64 {
    ((MOVES_A_GAME + OTHER_CALLS_A_GAME) * 60).div_ceil(clock.estimated_seconds().max(1))
}

struct EndedGame {
    started_at: Moment,
    ended_at: Moment,
    calls: u64,
}

/// The server still counts the calls of a game that has just ended. Without them, a run of short
/// games would make far more calls than their clocks suggest.
#[derive(Default)]
pub struct EndedGames(Vec<EndedGame>);

impl EndedGames {
    pub fn add(&mut self, started_at: Moment, plies: u32, now: Moment) {
        self.0.retain(|game| game.ended_at + MINUTE > now);
        self.0.push(EndedGame {
            started_at,
            ended_at: now,
            calls: u64::from(plies / 2) + OTHER_CALLS_A_GAME,
        });
    }

    /// A game's calls are taken to be spread evenly over it.
    pub fn calls_in_last_minute(&self, now: Moment) -> u64 {
        let since = now - MINUTE;
        let calls = |game: &EndedGame| {
            if game.started_at >= since {
                return game.calls;
            }
            let share = (game.ended_at - since).div_duration_f64(game.ended_at - game.started_at);
            (game.calls as f64 * share) as u64
        };
        let recent = self.0.iter().filter(|game| game.ended_at > since);
        recent.map(calls).sum()
    }
}

/// Checks that a game at `clock` fits beside those at the clocks `taken`. One alone always does.
pub fn check_fits(
    clock: TimeControl,
    taken: impl Iterator<Item = TimeControl>,
    calls_of_ended_games: u64,
    settings: &settings::Lichess,
) -> Result<(), Decline> {
    let limit = u64::from(settings.server_limit);
    let for_games = limit - limit / SPARE_PART;
    let in_use: u64 = taken.map(calls_per_minute).sum();
    let needed = in_use + calls_of_ended_games + calls_per_minute(clock);
    if in_use == 0 || needed <= for_games {
        return Ok(());
    }
    let values = format!(
        "with this {clock} game, the games would make about {needed} calls a minute, and they may \
         have {for_games} of the {limit}"
    );
    Err(Decline::later(Rule::ServerLimit, values))
}
