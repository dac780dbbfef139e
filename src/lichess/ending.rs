//! How a game ended.

use serde::{Serialize, Serializer};

use super::Id;

/// Lichess's status of a finished game. It is written and stored as Lichess spells it.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "camelCase")]
pub enum Ending {
    Aborted,
    Mate,
    Resign,
    Stalemate,
    /// A player left the game.
    Timeout,
    Draw,
    #[strum(serialize = "outoftime")]
    OutOfTime,
    Cheat,
    /// A player made no first move in time.
    NoStart,
    /// Also what thrice records until the server has said how a game ended.
    UnknownFinish,
    InsufficientMaterialClaim,
    /// The third check.
    VariantEnd,
    /// A status that Lichess has not documented.
    #[strum(default)]
    Other(String),
}

impl Ending {
    /// The ending of a game that is known to be over.
    pub fn from_status(status: &str) -> Self {
        // Only a plain word is safe to log and store.
        Id::try_from(status.to_owned()).map_or(Self::UnknownFinish, |word| word.as_str().into())
    }

    /// None for a running game. An undocumented status ends a game only together with a winner.
    pub fn of_game(status: &str, has_winner: bool) -> Option<Self> {
        if matches!(status, "created" | "started") {
            return None;
        }
        let is_documented = !matches!(status.into(), Self::Other(_));
        (is_documented || has_winner).then(|| Self::from_status(status))
    }

    /// Whether a game that ended so, with no winner, is a draw rather than void.
    pub fn is_draw_without_winner(&self) -> bool {
        matches!(
            self,
            Self::Draw
                | Self::Stalemate
                | Self::Timeout
                | Self::OutOfTime
                | Self::InsufficientMaterialClaim
        )
    }

    /// Whether the position decided the game, and not the clock or an absence.
    pub fn is_over_the_board(&self) -> bool {
        matches!(self, Self::Mate | Self::VariantEnd | Self::Resign)
    }

    /// How the loser came to lose, if it was for not moving.
    pub fn forfeit_cause(&self) -> Option<&'static str> {
        match self {
            Self::OutOfTime => Some("on time"),
            Self::Timeout => Some("by being away from the game"),
            Self::NoStart => Some("by making no first move"),
            _ => None,
        }
    }

    pub fn in_plain_words(&self) -> &str {
        match self {
            Self::Aborted => "aborted",
            Self::Mate => "mate",
            Self::Resign => "resignation",
            Self::Stalemate => "stalemate",
            Self::Timeout => "player left",
            Self::Draw => "draw",
            Self::OutOfTime => "time",
            Self::Cheat => "cheat",
            Self::NoStart => "no first move",
            Self::UnknownFinish => "unknown",
            Self::InsufficientMaterialClaim => "bare king",
            Self::VariantEnd => "third check",
            Self::Other(word) => word,
        }
    }
}

impl Serialize for Ending {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_documented_status_ends_a_game_and_keeps_its_spelling() {
        let statuses = "aborted mate resign stalemate timeout draw outoftime cheat noStart \
                        unknownFinish insufficientMaterialClaim variantEnd";
        for status in statuses.split(' ') {
            assert_eq!(Ending::of_game(status, false).unwrap().to_string(), status);
        }
    }

    #[test]
    fn another_status_ends_a_game_only_with_a_winner() {
        assert_eq!(Ending::of_game("started", true), None);
        assert_eq!(Ending::of_game("paused", false), None);
        assert_eq!(Ending::of_game("", false), None);
        assert_eq!(Ending::of_game("ruled", true).unwrap().to_string(), "ruled");
        assert_eq!(Ending::of_game("a\nb", true), Some(Ending::UnknownFinish));
    }
}
