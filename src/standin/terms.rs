//! What a test chooses about a game.

use serde::Deserialize;

use super::Millis;
use super::player::Player;

/// The terms of a game, or of a challenge to one.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    pub opponent: Player,
    /// Whether the bot plays White.
    pub white: bool,
    /// None for no clock.
    pub initial_ms: Option<Millis>,
    pub increment_ms: Millis,
    pub rated: bool,
    pub variant: String,
    /// Moves already played when the game begins.
    pub moves: String,
    /// The line that the game follows, whichever legal moves the bot sends. At its end the
    /// opponent resigns.
    pub script: Option<String>,
    pub arena: Option<String>,
    pub rematch_of: Option<String>,
    /// Accepting the challenge succeeds, but no game starts.
    pub never_starts: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            opponent: Player::default(),
            white: true,
            initial_ms: Some(60_000),
            increment_ms: 0,
            rated: false,
            variant: "threeCheck".into(),
            moves: String::new(),
            script: None,
            arena: None,
            rematch_of: None,
            never_starts: false,
        }
    }
}

impl Terms {
    pub fn speed(&self) -> &'static str {
        let Some(initial) = self.initial_ms else {
            return "correspondence";
        };
        match (initial + 40 * self.increment_ms) / 1000 {
            0..30 => "ultraBullet",
            30..180 => "bullet",
            180..480 => "blitz",
            480..1500 => "rapid",
            _ => "classical",
        }
    }
}
