//! What a test chooses about a game.

use serde::Deserialize;

use super::Millis;
use super::limits::DAY;
use super::player::{Player, PlayerKind};

/// The terms of a game, or of a challenge to one.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    pub opponent: Player,
    /// Whether the bot plays White.
    pub white: bool,
    /// A challenge says that it leaves the colours to chance, though `white` has settled them.
    pub random_color: bool,
    /// None for no clock.
    pub initial_ms: Option<Millis>,
    pub increment_ms: Millis,
    /// Makes it a correspondence game, whatever `initial_ms` and `increment_ms` say.
    pub days_per_turn: Option<u8>,
    pub rated: bool,
    pub variant: String,
    /// Moves already played when the game begins.
    pub moves: String,
    /// The line that the game follows, whichever legal moves the bot sends. At its end the
    /// opponent resigns.
    pub script: Option<String>,
    /// Like `script`, with a built-in quiet line: the opponent resigns in its first turn once this
    /// many plies are played, up to 600. It cannot be combined with `moves` or `script`.
    pub lasts_plies: Option<usize>,
    /// If the opponent `is` the `ai`.
    pub ai_level: u8,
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
            random_color: false,
            initial_ms: Some(60_000),
            increment_ms: 0,
            days_per_turn: None,
            rated: false,
            variant: "threeCheck".into(),
            moves: String::new(),
            script: None,
            lasts_plies: None,
            ai_level: 3,
            arena: None,
            rematch_of: None,
            never_starts: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimeControl {
    Clock { initial: Millis, increment: Millis },
    Correspondence { days: u8 },
    Unlimited,
}

impl Terms {
    pub fn validate(&self) -> anyhow::Result<()> {
        if let Some(plies) = self.lasts_plies {
            anyhow::ensure!(plies <= 600, "lasts_plies can be at most 600");
            anyhow::ensure!(
                self.moves.is_empty() && self.script.is_none(),
                "lasts_plies cannot be combined with moves or script"
            );
        }
        Ok(())
    }

    pub fn time_control(&self) -> TimeControl {
        match (self.days_per_turn, self.initial_ms) {
            (Some(days), _) => TimeControl::Correspondence { days },
            (None, Some(initial)) => TimeControl::Clock {
                initial,
                increment: self.increment_ms,
            },
            (None, None) => TimeControl::Unlimited,
        }
    }

    pub fn is_real_time(&self) -> bool {
        matches!(self.time_control(), TimeControl::Clock { .. })
    }

    pub fn increment(&self) -> Millis {
        if self.is_real_time() {
            self.increment_ms
        } else {
            0
        }
    }

    /// What both clocks show at the start.
    pub fn starting_time(&self) -> Millis {
        match self.time_control() {
            TimeControl::Clock {
                initial: 0,
                increment,
            } => increment.max(3000),
            TimeControl::Clock { initial, .. } => initial,
            TimeControl::Correspondence { days } => Millis::from(days) * DAY,
            TimeControl::Unlimited => i32::MAX as Millis,
        }
    }

    /// In an arena, how long each side has for its first move.
    pub fn first_move_limit(&self) -> Option<Millis> {
        self.arena.as_ref()?;
        Some(match self.speed() {
            "ultraBullet" | "bullet" => 16_000,
            "blitz" => 21_000,
            "rapid" => 25_000,
            _ => 30_000,
        })
    }

    pub fn source(&self) -> &'static str {
        if self.arena.is_some() {
            "arena"
        } else if self.opponent.kind == PlayerKind::Ai {
            "ai"
        } else {
            "friend"
        }
    }

    pub fn speed(&self) -> &'static str {
        let TimeControl::Clock { initial, increment } = self.time_control() else {
            return "correspondence";
        };
        match (initial + 40 * increment) / 1000 {
            0..30 => "ultraBullet",
            30..180 => "bullet",
            180..480 => "blitz",
            480..1500 => "rapid",
            _ => "classical",
        }
    }
}
