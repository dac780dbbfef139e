//! How many calls a minute games make. Moves are never held back, so the only way to keep within
//! the server's limit is to take no more games than fit in it.

use crate::config::settings;
use crate::lichess::TimeControl;
use crate::status::reasons::{Decline, Rule};

/// The 40 moves by which Lichess ranks clocks; and the accept, the stream, the chat and the export.
const CALLS_A_GAME: u64 = 46;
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
    (CALLS_A_GAME * 60).div_ceil(clock.estimated_seconds().max(1))
}

/// Checks that a game at `clock` fits beside those at the clocks `taken`. One alone always does.
pub fn check_fits(
    clock: TimeControl,
    taken: impl Iterator<Item = TimeControl>,
    settings: &settings::Lichess,
) -> Result<(), Decline> {
    let limit = u64::from(settings.server_limit);
    let for_games = limit - limit / SPARE_PART;
    let in_use: u64 = taken.map(calls_per_minute).sum();
    let needed = in_use + calls_per_minute(clock);
    if in_use == 0 || needed <= for_games {
        return Ok(());
    }
    let values = format!(
        "with this {clock} game, the games would make about {needed} calls a minute, and they may \
         have {for_games} of the {limit}"
    );
    Err(Decline::later(Rule::ServerLimit, values))
}
