//! The bot's actions, as they are recorded.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bot::context::message::{Action, SearchJob, SearchPriority, Serial};
use crate::lichess::{Call, CallKind, Id};
use crate::store::{Change, Outcome};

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

/// What a serial number was given to.
#[derive(Clone, Default)]
pub struct Purpose {
    pub game: Option<Id>,
    /// None for a search.
    pub kind: Option<CallKind>,
}

/// The calls, streams and searches that are under way.
#[derive(Default)]
pub struct Serials(BTreeMap<Serial, Purpose>);

impl Serials {
    pub fn purpose(&self, serial: Serial) -> Purpose {
        self.0.get(&serial).cloned().unwrap_or_default()
    }

    pub fn end(&mut self, serial: Serial) -> Purpose {
        self.0.remove(&serial).unwrap_or_default()
    }

    pub fn end_game(&mut self, game: &Id) {
        self.0
            .retain(|_, purpose| purpose.game.as_ref() != Some(game));
    }

    /// Takes note of what the action begins or ends. Gives nothing for one that is not recorded.
    pub fn note(&mut self, action: &Action) -> Option<ActionEntry> {
        let (game, serial, action) = match action {
            Action::Call(serial, call) | Action::Open(serial, call) => {
                let game = call.game().cloned();
                self.begin(*serial, game.clone(), Some(call.kind()));
                (game, Some(*serial), describe_call(call))
            }
            Action::Search(game, job) => {
                self.begin(job.serial, Some(game.clone()), None);
                (Some(game.clone()), Some(job.serial), describe_search(job))
            }
            Action::Close(serial) => (self.end(*serial).game, Some(*serial), RecordedAction::Close),
            Action::PrepareEngine(game) => {
                (Some(game.clone()), None, RecordedAction::PrepareEngine)
            }
            Action::PonderHit(game) => (Some(game.clone()), None, RecordedAction::PonderHit),
            Action::StopSearch(game) => (Some(game.clone()), None, RecordedAction::StopSearch),
            Action::ReleaseEngine(game) => {
                (Some(game.clone()), None, RecordedAction::ReleaseEngine)
            }
            Action::Save(Change::Game(record)) => {
                let action = RecordedAction::SaveResult {
                    ending: record.info.ending.as_ref()?.to_string(),
                    outcome: record.info.outcome,
                };
                (record.info.id.clone().try_into().ok(), None, action)
            }
            Action::DropIdleConnections => (None, None, RecordedAction::DropIdleConnections),
            Action::Exit(exit) => (None, None, RecordedAction::Exit(format!("{exit:?}"))),
            _ => return None,
        };
        let serial = serial.map(|serial| serial.0);
        Some(ActionEntry {
            game,
            serial,
            action,
        })
    }

    fn begin(&mut self, serial: Serial, game: Option<Id>, kind: Option<CallKind>) {
        self.0.insert(serial, Purpose { game, kind });
    }
}

fn describe_call(call: &Call) -> RecordedAction {
    match call {
        Call::Move {
            uci, offer_draw, ..
        } => RecordedAction::Move {
            uci: uci.clone(),
            offers_draw: *offer_draw,
        },
        Call::GameStream(_) => RecordedAction::OpenGameStream,
        Call::Game(game, _) => {
            RecordedAction::Request(call.path().replace(&format!("/api/bot/game/{game}/"), ""))
        }
        Call::Chat { text, .. } => RecordedAction::Say(text.clone()),
        Call::Playing => RecordedAction::ListGames,
        _ => RecordedAction::Call(call.path()),
    }
}

fn describe_search(job: &SearchJob) -> RecordedAction {
    RecordedAction::Search {
        plies: job.game.ply(),
        ponders: job.priority == SearchPriority::Ponder,
        aim_ms: job.time_limit.soft.map(|_| millis(job.time_limit.aim())),
        limit_ms: millis(job.time_limit.hard),
        level: job.level.map(|(level, _)| level.number()),
    }
}

pub fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}
