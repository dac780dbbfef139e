//! How far a game has got, and what we know of it. The two change independently.

use std::time::Duration;

use shakmaty::Color;

use super::result::GameResult;
use crate::store::GameRecord;
use crate::util::time::Moment;

pub enum Progress {
    /// We accepted its challenge, but nothing has shown that it began.
    Promised {
        times_not_found: u32,
    },
    Running,
    /// It is over, or seems to be, but its stream has not given the last state.
    Ending {
        since: Moment,
        /// None while the end is only a guess.
        result: Option<GameResult>,
    },
    Over,
    /// Not three-check. The session stays while the game is listed, so that it is not joined again.
    OtherVariant,
    /// It turned out to be no game of ours.
    Dropped,
}

/// What the event stream, the list of running games or the history says of a game.
#[derive(Default)]
pub struct Listing {
    pub color: Option<Color>,
    pub clock: Option<Duration>,
    /// Empty if it is not known.
    pub opponent: String,
    /// The record from before a restart or a panic.
    pub earlier: Option<GameRecord>,
    pub after_panic: bool,
}

impl Listing {
    pub fn of(record: GameRecord) -> Self {
        Self {
            color: Some(record.info.color()),
            clock: record.our_last_clock_ms().map(Duration::from_millis),
            opponent: record.info.opponent.clone(),
            earlier: Some(record),
            after_panic: false,
        }
    }
}
