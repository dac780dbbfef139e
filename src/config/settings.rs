//! The settings as types. `config/default.toml` documents each one.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::types::{ArenaPassword, ArenaTeam, Listen, UserList, Webhook};
pub use super::types::{LevelChoice, LogFormat, LogLevel};
use crate::lichess::{Id, TimeControl};

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub lichess: Lichess,
    pub engine: Engine,
    pub challenge: Challenge,
    pub game: Game,
    pub matchmaking: Matchmaking,
    pub arena: Arena,
    pub chat: Chat,
    pub levels: Levels,
    pub review: Review,
    pub shutdown: Shutdown,
    pub storage: Storage,
    pub status: Status,
    pub alerts: Alerts,
    pub log: Log,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Lichess {
    pub url: crate::lichess::ServerUrl,
    pub allow_http: bool,
    #[serde(with = "humantime_serde")]
    pub event_silence: Duration,
    #[serde(with = "humantime_serde")]
    pub poll_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub event_renewal: Duration,
    pub calls_per_minute: u32,
    pub server_limit: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Engine {
    pub threads: usize,
    pub hash_mb: usize,
    pub ponder: bool,
    pub book: bool,
    #[serde(with = "humantime_serde")]
    pub move_overhead: Duration,
    #[serde(with = "humantime_serde")]
    pub reserve: Duration,
    #[serde(with = "humantime_serde")]
    pub max_move_time: Duration,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Challenge {
    pub concurrency: usize,
    pub slots_for_humans: usize,
    pub correspondence_games: usize,
    #[serde(with = "humantime_serde")]
    pub abandoned_after: Duration,
    pub queue_size: usize,
    #[serde(with = "humantime_serde")]
    pub queue_time: Duration,
    #[serde(with = "humantime_serde")]
    pub start_timeout: Duration,
    pub max_daily_loss: i32,
    pub allow_list: UserList,
    pub block_list: UserList,
    pub humans: Rules,
    pub bots: Rules,
}

impl Challenge {
    pub fn rules(&self, bot: bool) -> &Rules {
        if bot { &self.bots } else { &self.humans }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Rules {
    pub accept: bool,
    pub rated: bool,
    pub casual: bool,
    pub rematches: bool,
    pub correspondence: bool,
    pub rated_correspondence: bool,
    #[serde(with = "humantime_serde")]
    pub min_initial: Duration,
    #[serde(with = "humantime_serde")]
    pub max_initial: Duration,
    #[serde(with = "humantime_serde")]
    pub min_increment: Duration,
    #[serde(with = "humantime_serde")]
    pub max_increment: Duration,
    pub min_rating: i32,
    pub max_rating: i32,
    pub games_at_once: usize,
    pub games_per_day: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Game {
    #[serde(with = "humantime_serde")]
    pub abort_bot_after: Duration,
    #[serde(with = "humantime_serde")]
    pub abort_human_after: Duration,
    #[serde(with = "humantime_serde")]
    pub at_board_for: Duration,
    pub claim_victory: bool,
    pub accept_takebacks: bool,
    pub takebacks_for_bots: bool,
    pub takebacks_when_rated: bool,
    pub takebacks_per_game: u32,
    pub accept_draws: bool,
    pub offer_draws: bool,
    pub worse_score: i32,
    #[serde(rename = "level_score")]
    pub even_score: i32,
    #[serde(rename = "level_moves")]
    pub even_moves: usize,
    pub resign: bool,
    pub resign_score: i32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Matchmaking {
    pub enabled: bool,
    pub clocks: Vec<TimeControl>,
    pub rated: bool,
    pub min_rating: i32,
    pub max_rating: i32,
    pub max_rating_difference: u32,
    #[serde(with = "humantime_serde")]
    pub idle_time: Duration,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub free_slots: usize,
    pub games_per_day: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Arena {
    #[serde(deserialize_with = "super::types::arena_ids")]
    pub join: Vec<Id>,
    pub passwords: Vec<ArenaPassword>,
    pub teams: Vec<ArenaTeam>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Chat {
    pub commands: bool,
    pub greeting: String,
    pub goodbye: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Levels {
    pub enabled: bool,
    pub default: LevelChoice,
    pub takebacks: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Review {
    pub chat: bool,
    pub games: bool,
    pub kilonodes: u64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Shutdown {
    #[serde(with = "humantime_serde")]
    pub drain_limit: Duration,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Storage {
    pub data_dir: PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Status {
    pub listen: Listen,
    /// In any letter case.
    pub hosts: Vec<String>,
    #[serde(with = "humantime_serde")]
    pub unhealthy_after: Duration,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Alerts {
    pub webhook: Webhook,
    #[serde(with = "humantime_serde")]
    pub outage_after: Duration,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Log {
    pub level: LogLevel,
    pub format: LogFormat,
}
