//! The bot's actions, as they are recorded.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::lichess::Id;
use crate::store::Outcome;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionEntry {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub game: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    #[serde(rename = "does")]
    pub action: RecordedAction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordedAction {
    Move {
        uci: String,
        offers_draw: bool,
    },
    OpenGameStream,
    Close,
    PrepareEngine,
    Search {
        plies: usize,
        ponders: bool,
        aim_ms: Option<u64>,
        limit_ms: u64,
        level: Option<u8>,
    },
    PonderHit,
    StopSearch,
    ReleaseEngine,
    /// Such as `resign` or `draw/yes`. It waits its turn with those of the other games.
    Request(String),
    SaveResult {
        outcome: Outcome,
        ending: String,
    },
    /// A line of our own.
    Say(String),
    ListGames,
    /// Any other call or stream, by its path. Its form may hold a password.
    Call(String),
    DropIdleConnections,
    Exit(String),
}

impl fmt::Display for RecordedAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Move { uci, offers_draw } => {
                let offer = if *offers_draw {
                    ", offering a draw"
                } else {
                    ""
                };
                write!(f, "send {uci}{offer}")
            }
            Self::OpenGameStream => write!(f, "open the game's stream"),
            Self::Close => write!(f, "hang up"),
            Self::PrepareEngine => write!(f, "prepare the engine"),
            Self::Search {
                plies,
                ponders,
                aim_ms,
                limit_ms,
                level,
            } => {
                let verb = if *ponders { "ponder" } else { "search" };
                let aim = aim_ms.map_or(String::new(), |aim| format!("about {aim} ms, "));
                let level = level.map_or(String::new(), |level| format!(", at level {level}"));
                write!(f, "{verb} after {plies} plies ")?;
                write!(f, "({aim}at most {limit_ms} ms{level})")
            }
            Self::PonderHit => write!(f, "go on with the pondered search"),
            Self::StopSearch => write!(f, "stop the search"),
            Self::ReleaseEngine => write!(f, "release the engine"),
            Self::Request(what) => write!(f, "request {what}"),
            Self::SaveResult { outcome, ending } => {
                write!(f, "save the result: {} ({ending})", outcome.word())
            }
            Self::Say(text) => write!(f, "say {text:?}"),
            Self::ListGames => write!(f, "ask for the list of running games"),
            Self::Call(path) => write!(f, "call {path}"),
            Self::DropIdleConnections => write!(f, "drop the idle connections"),
            Self::Exit(why) => write!(f, "exit ({why})"),
        }
    }
}
