//! The game of `thrice trial`. A running bot must leave it alone, and hears of it before the
//! trial has its id, so goes by its colour, level and speed. It plays any other game with the AI.

use super::wire::{FinishedGame, GameSummary};
use super::{Call, TimeControl};

pub const AI_LEVEL: u8 = 2;
pub const CLOCK: TimeControl = TimeControl {
    initial_seconds: 600,
    increment_seconds: 5,
};
/// Lichess's name for that clock, which is all that the list of games tells of it.
pub const SPEED: &str = "rapid";

/// We are White.
pub const START: Call = Call::ChallengeAi {
    level: AI_LEVEL,
    clock: CLOCK,
};

impl GameSummary {
    pub fn is_trial(&self) -> bool {
        self.color == "white" && self.opponent.ai == Some(AI_LEVEL) && self.speed == SPEED
    }
}

impl FinishedGame {
    pub fn is_trial(&self) -> bool {
        self.players.black.ai_level == Some(AI_LEVEL) && self.speed == SPEED
    }
}
