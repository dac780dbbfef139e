//! The format of a recording. After [`HEADER`], each line has a date and an [`Entry`] as JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::action::ActionEntry;
use crate::bot::context::message::SearchReport;
use crate::lichess::{CallKind, Failure, Id};
use crate::util::problem::Notice;
use crate::util::time::{Moment, unix_time};

/// It ends with the format's version.
pub const HEADER: &str = "thrice recording 1";

#[derive(Clone, Debug)]
pub struct Record {
    pub unix_ms: i64,
    pub entry: Entry,
}

impl Record {
    pub fn now(entry: Entry) -> Self {
        let unix_ms = unix_time().as_millis() as i64;
        Self { unix_ms, entry }
    }

    /// Without the line's end.
    pub fn to_line(&self) -> String {
        let json = serde_json::to_string(&self.entry).unwrap_or_default();
        format!("{} {json}", self.date())
    }

    /// None for a line that is no record, such as one that a crash cut short.
    pub fn from_line(line: &str) -> Option<Self> {
        let (date, json) = line.trim().split_once(' ')?;
        Some(Self {
            unix_ms: date.parse::<jiff::Timestamp>().ok()?.as_millisecond(),
            entry: serde_json::from_str(json).ok()?,
        })
    }

    pub fn date(&self) -> String {
        let date = jiff::Timestamp::from_millisecond(self.unix_ms).unwrap_or_default();
        format!("{date:.3}")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The bot has started, with this version of thrice.
    Started(String),
    /// With the error, if it was for one.
    Stopped(Option<String>),
    /// Those in force from here on, as `thrice config` prints them.
    Settings(String),
    /// The bot takes on a game, in the next step or before it.
    Joined(Joined),
    Step(Box<Step>),
    /// The bot is done with the game.
    Left(Id),
    Problem {
        kind: String,
        game: Option<Id>,
        is_over: bool,
        text: String,
    },
    /// Where in the source it happened.
    Panic(String),
    /// Entries were dropped here, as they came faster than they could be written.
    Gap,
    /// Begins a game's part that was saved.
    Saved {
        game: Id,
        why: String,
    },
}

impl Entry {
    pub fn of_notice(notice: &Notice) -> Self {
        Self::Problem {
            kind: notice.problem.to_string(),
            game: notice.game().and_then(|id| id.to_owned().try_into().ok()),
            is_over: notice.is_over,
            text: notice.text.clone(),
        }
    }

    /// None unless it belongs in a list of problems. The starts and stops do: they show which run
    /// had a problem, and whether that run ended in good order.
    pub fn problem_in_words(&self) -> Option<String> {
        Some(match self {
            Self::Started(version) => format!("thrice {version} started"),
            Self::Stopped(None) => "thrice stopped".to_owned(),
            Self::Stopped(Some(error)) => format!("thrice stopped: {error}"),
            Self::Panic(place) => format!("a panic at {place}"),
            Self::Problem {
                kind,
                game,
                is_over,
                text,
            } => {
                let state = if *is_over { ", over" } else { "" };
                let game = game.as_ref().map(|game| format!(" (game {game})"));
                format!("[{kind}{state}] {text}{}", game.unwrap_or_default())
            }
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Joined {
    pub game: Id,
    pub at: Nanos,
    pub version: String,
    pub is_correspondence: bool,
}

/// A moment on the monotonic clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Nanos(u64);

impl Nanos {
    pub fn of(moment: Moment) -> Self {
        Self((moment - Moment::EARLIEST).as_nanos() as u64)
    }

    pub fn moment(self) -> Moment {
        Moment::EARLIEST + Duration::from_nanos(self.0)
    }
}

/// One input, and the actions that it led to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// When the input arrived.
    pub at: Nanos,
    /// The game that the input is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub game: Option<Id>,
    /// Of the call, stream or search that the input is from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    #[serde(rename = "heard")]
    pub input: RecordedInput,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub acts: Vec<ActionEntry>,
    /// If a timer was due, for how long it had been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_ms: Option<u64>,
    /// From the input's arrival to the actions, if that was long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub took_ms: Option<u64>,
    /// Given when a game is joined, and on signing in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<Shared>,
}

/// An input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordedInput {
    #[default]
    Tick,
    Opened,
    KeepAlive,
    /// A line of the event stream.
    Event(Body),
    /// A line of any other stream.
    Line(Body),
    /// A line that the client skipped.
    TooLong,
    Closed,
    Broken(Failure),
    /// Only the list of running games has its text.
    Reply(Option<CallKind>, Body),
    Failed(Option<CallKind>, Failure),
    EngineReady,
    SearchReport(SearchReport),
    SearchEnded,
    Reload,
    /// The operator's command, signing in or the signal to stop, in words.
    Told(String),
    /// News of reviews or the history.
    Background,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Json(Box<RawValue>),
    Text(String),
    /// The length of a text that was left out.
    Bytes(usize),
}

impl Body {
    /// JSON is embedded as it is, where it reads better than as a string.
    pub fn of(text: String) -> Self {
        match serde_json::from_str(&text) {
            Ok(json) if !text.contains(['\n', '\r']) => Self::Json(json),
            _ => Self::Text(text),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Json(json) => Some(json.get()),
            Self::Text(text) => Some(text),
            Self::Bytes(_) => None,
        }
    }
}

/// What holds for all the games.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shared {
    pub account: Option<Id>,
}
