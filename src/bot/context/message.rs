//! What the bot is told, and what it asks for.

use std::sync::Arc;

use shakmaty::Color;

use crate::bot::context::operator_command::{OperatorCommand, Report, RequestId};
use crate::bot::memory::persistent_state::Remembered;
use crate::config::Settings;
use crate::engine::book::Book;
use crate::engine::experience::KnownMoves;
use crate::engine::time::TimeLimit;
use crate::engine::{Analysis, Level, Score};
use crate::lichess::account::Account;
use crate::lichess::{Call, Id, Reply, StreamEvent};
use crate::rules::Game;
use crate::status::Measurement;
use crate::store::{Change, GameRecord, GameReview, ListPosition};
use crate::util::problem::Notice;

/// Identifies one call, stream or search, so that late input from an old one can be ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Serial(pub u64);

#[derive(Debug)]
pub enum Input {
    /// Only time has passed.
    Tick,
    Stream(Serial, StreamEvent),
    Reply(Serial, Reply),
    /// The token and its account have been checked. Until then only running games are played.
    /// With what earlier runs left, if that could be read.
    SignedIn(Account, Option<Box<Remembered>>),
    /// What could not be read on signing in.
    RememberedLate(Box<Remembered>),
    /// A game's hash table is in memory.
    EngineReady(Id),
    /// A search's best move so far.
    SearchReport(Serial, SearchReport),
    /// A search is over, or has failed.
    SearchEnded(Serial),
    /// None if the review failed.
    Reviewed(Serial, Option<GameReview>),
    /// Answers [`Action::FindUnreviewed`].
    Unreviewed(Vec<GameRecord>),
    /// Somebody has this game open on a page, and it lacks its review.
    ReviewWanted(Box<GameRecord>),
    /// Answers [`Action::ReadBook`], if entries are stored.
    BookRead(Box<Book>),
    Operator(RequestId, OperatorCommand),
    /// Nobody waits for the command's report any more.
    RequestAbandoned(RequestId),
    Reload(Arc<Settings>),
    /// Take no new game, and exit when the running ones end.
    Stop,
}

/// Recordings store it in this shape.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SearchReport {
    /// In UCI notation.
    pub best: String,
    pub reply: Option<String>,
    pub score: Score,
    pub depth: i32,
    pub nodes: u64,
    #[serde(rename = "nps")]
    pub nodes_per_second: u64,
}

impl SearchReport {
    pub fn of(analysis: &Analysis) -> Option<Self> {
        let line = analysis.lines.first()?;
        Some(Self {
            best: line.moves.first()?.to_string(),
            reply: line.moves.get(1).map(ToString::to_string),
            score: line.score,
            depth: analysis.depth,
            nodes: analysis.nodes,
            nodes_per_second: analysis.nodes_per_second(),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SearchJob {
    pub serial: Serial,
    pub game: Game,
    /// The moves from the book and from past games, which the search's move must beat.
    pub known: KnownMoves,
    /// It counts from the input that led to the job, or from the ponder hit.
    pub time_limit: TimeLimit,
    pub priority: SearchPriority,
    /// With a seed for its choices. None is full strength.
    pub level: Option<(Level, u64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReviewJob {
    pub serial: Serial,
    pub game: Game,
    pub loser: Option<Color>,
    pub kilonodes: u64,
    pub priority: SearchPriority,
}

/// Highest first. A search gets cores only while none of a higher priority is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SearchPriority {
    /// Our clock is running.
    OnMove,
    /// A move in a game with no real-time clock.
    Untimed,
    /// A review that a player is waiting for in the chat.
    ChatReview,
    Ponder,
    IdleReview,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Call(Serial, Call),
    Open(Serial, Call),
    /// Hangs up on a stream or a call.
    Close(Serial),
    /// The connections kept for later calls may be dead, so those calls are to open new ones.
    DropIdleConnections,
    /// Gets a game's engine ready before its clock runs.
    PrepareEngine(Id),
    /// Replaces the game's search, if it has one.
    Search(Id, Box<SearchJob>),
    /// The opponent played the move that the game's search was pondering on.
    PonderHit(Id),
    StopSearch(Id),
    /// The game's engine is no longer needed.
    ReleaseEngine(Id),
    /// Only one review runs at a time.
    StartReview(Box<ReviewJob>),
    StopReview,
    /// Reads a few games that lack a review, from those that ended before this one.
    FindUnreviewed(Option<ListPosition>),
    /// Reads the book entries that are stored in the history.
    ReadBook,
    Save(Change),
    Measure(Measurement),
    Notify(Notice),
    Report(RequestId, Report),
    Exit(Exit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    TokenRevoked,
}
