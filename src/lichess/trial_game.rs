//! The game of `thrice trial`. A running bot must leave it alone, and hears of it before the
//! trial has its id, so goes by its colour, level and clock. It plays any other game with the AI.

use super::wire::{FinishedGame, GameSummary};
use super::{Call, TimeControl};

pub const AI_LEVEL: u8 = 2;
/// Lichess's form cannot start this clock: after 20 minutes it offers 25, which is classical.
pub const CLOCK: TimeControl = TimeControl {
    initial_seconds: 24 * 60,
    increment_seconds: 1,
};
/// The list of games gives only this name for the clock, and our time left.
pub const SPEED: &str = "rapid";
/// A trial is over within two minutes.
const LEAST_SECONDS_LEFT: u64 = CLOCK.initial_seconds as u64 - 120;

/// We are White.
pub const START: Call = Call::ChallengeAi {
    level: AI_LEVEL,
    clock: CLOCK,
};

impl GameSummary {
    pub fn is_trial(&self) -> bool {
        self.color == "white"
            && self.opponent.ai == Some(AI_LEVEL)
            && self.speed == SPEED
            && self
                .seconds_left
                .is_none_or(|left| left >= LEAST_SECONDS_LEFT)
    }
}

impl FinishedGame {
    pub fn is_trial(&self) -> bool {
        let clock = self
            .clock
            .as_ref()
            .map(|clock| (clock.initial, clock.increment));
        self.players.black.ai_level == Some(AI_LEVEL)
            && clock == Some((CLOCK.initial_seconds, CLOCK.increment_seconds))
    }
}
