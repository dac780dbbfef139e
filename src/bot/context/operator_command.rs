//! What the operator can tell a running bot, and what it reports back.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::settings::LevelChoice;
use crate::lichess::{Id, Offer};
use crate::store::Outcome;

/// Matches a report to its command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(pub u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OperatorCommand {
    Pause,
    Resume,
    Block(Id),
    Unblock(Id),
    /// As if that user had typed `!level`. The report is the level in force: `1` to `8`, or `max`.
    Level(Id, LevelChoice),
    /// Reported once it is accepted, or has come to nothing.
    Challenge {
        offer: Offer,
        timeout: Duration,
    },
    /// Reported once the game is over.
    AwaitGame(Id),
    /// After an import.
    ReadBook,
}

/// The text is for the operator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Done(String),
    Refused(String),
    GameStarted { id: Id, url: String },
    GameOver(Outcome),
}
