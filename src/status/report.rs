//! What `thrice status` shows. Its JSON is documented, so keys may be added but never changed.

use serde::{Deserialize, Serialize};

use super::reasons::{ArenaView, IdleView, RecentDecline};
use super::{Connection, JoiningGame, ListedProblem, LiveGame, Status};
use crate::config::settings::LevelChoice;
use crate::lichess::Id;

#[derive(Debug, Serialize, Deserialize)]
pub struct StatusReport {
    pub version: String,
    /// None until signed in.
    pub account: Option<String>,
    /// Fills in a three-check challenge to this bot. None until signed in.
    pub challenge_url: Option<String>,
    pub rating: Option<i32>,
    pub connected: bool,
    pub paused: bool,
    pub stopping: bool,
    pub slots: usize,
    pub slots_used: usize,
    pub queued: usize,
    pub bot_games_left: usize,
    pub games: Vec<GameLine>,
    /// Running games whose streams have yet to give them.
    pub joining: Vec<JoiningGame>,
    /// Why the bot is about to exit, if that is not the operator's wish.
    pub exit_reason: Option<String>,
    /// None while a live game is running.
    pub idle: Option<IdleView>,
    pub arenas: Vec<ArenaView>,
    pub blocked: Vec<Id>,
    pub declines: Vec<RecentDecline>,
    pub problems: Vec<ListedProblem>,
    pub book_positions: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GameLine {
    pub id: String,
    pub url: String,
    pub opponent: String,
    pub color: String,
    pub clock: String,
    pub rated: bool,
    /// None at full strength.
    pub level: Option<u8>,
    pub plies: usize,
    pub our_time_ms: Option<u64>,
    pub stream_failing: bool,
}

impl GameLine {
    fn of(game: &LiveGame) -> Self {
        let info = &game.info;
        let [white_time, black_time] = game.position.clocks_ms;
        Self {
            id: info.id.clone(),
            url: info.url.clone(),
            opponent: info.opponent.clone(),
            color: info.color().to_string(),
            clock: game.clock.clone(),
            rated: info.rated,
            level: match game.level {
                LevelChoice::Fixed(level) => Some(level.number()),
                _ => None,
            },
            plies: game.position.ply,
            our_time_ms: info.color().fold_wb(white_time, black_time),
            stream_failing: game.stream_failing,
        }
    }
}

impl StatusReport {
    pub fn of(status: &Status) -> Self {
        let bot = status.snapshot();
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            account: Some(bot.account.clone()).filter(|name| !name.is_empty()),
            challenge_url: bot.challenge_url.clone(),
            rating: bot.rating,
            connected: bot.connection == Connection::Up,
            paused: bot.paused,
            stopping: bot.draining,
            slots: bot.slots,
            slots_used: bot.slots_used,
            queued: bot.queued,
            bot_games_left: bot.bot_games_left,
            games: bot.games.iter().map(GameLine::of).collect(),
            joining: bot.joining.clone(),
            exit_reason: bot.exit_reason.clone(),
            idle: bot.idle.clone(),
            arenas: bot.arenas.clone(),
            blocked: bot.blocked.clone(),
            declines: bot.declines.clone(),
            problems: status.problems.latest(),
            book_positions: bot.book_positions,
        }
    }
}
