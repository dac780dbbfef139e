//! The settings as types. `config/default.toml` documents each one.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::lichess::{Id, Password, TimeControl};

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub lichess: Lichess,
    pub engine: Engine,
    pub challenge: Challenge,
    pub game: Game,
    pub matchmaking: Matchmaking,
    pub arena: Arena,
    pub chat: Chat,
    pub shutdown: Shutdown,
    pub storage: Storage,
    pub status: Status,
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
    pub correspondence_games: usize,
    pub queue_size: usize,
    #[serde(with = "humantime_serde")]
    pub queue_time: Duration,
    #[serde(with = "humantime_serde")]
    pub start_timeout: Duration,
    pub allow_list: Vec<String>,
    pub block_list: Vec<String>,
    pub humans: Rules,
    pub bots: Rules,
}

impl Challenge {
    pub fn rules(&self, bot: bool) -> &Rules {
        if bot { &self.bots } else { &self.humans }
    }

    /// Whether the allow and block lists let us play this user.
    pub fn admits(&self, user: &str) -> bool {
        let names = |list: &[String]| {
            list.iter().any(|name| {
                name.trim()
                    .trim_start_matches('@')
                    .eq_ignore_ascii_case(user)
            })
        };
        !names(&self.block_list) && (self.allow_list.is_empty() || names(&self.allow_list))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Rules {
    pub accept: bool,
    pub rated: bool,
    pub casual: bool,
    pub rematches: bool,
    pub correspondence: bool,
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
    pub claim_victory: bool,
    pub accept_takebacks: bool,
    pub takebacks_for_bots: bool,
    pub takebacks_when_rated: bool,
    pub takebacks_per_game: u32,
    pub accept_draws: bool,
    pub offer_draws: bool,
    pub worse_score: i32,
    pub level_score: i32,
    pub level_moves: usize,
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
    #[serde(with = "humantime_serde")]
    pub idle_time: Duration,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub free_slots: usize,
    pub games_per_day: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Arena {
    pub join: Vec<Id>,
    pub passwords: Vec<ArenaPassword>,
    pub teams: Vec<ArenaTeam>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ArenaPassword {
    pub arena: Id,
    pub password: Password,
}

impl TryFrom<String> for ArenaPassword {
    type Error = &'static str;

    /// The error does not quote the text, which is a secret.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "write each as \"id:password\", with the id in the arena's address";
        let (arena, password) = text.split_once(':').ok_or(EXPECTED)?;
        Ok(Self {
            arena: arena.trim().to_owned().try_into().map_err(|_| EXPECTED)?,
            password: Password::new(password.trim()),
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ArenaTeam {
    pub arena: Id,
    pub team: Id,
}

impl TryFrom<String> for ArenaTeam {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (arena, team) = text
            .split_once(':')
            .ok_or("write each as \"id:team\", with the ids in the two addresses")?;
        Ok(Self {
            arena: arena.trim().to_owned().try_into()?,
            team: team.trim().to_owned().try_into()?,
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Chat {
    pub commands: bool,
    pub greeting: String,
    pub goodbye: String,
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
    #[serde(with = "humantime_serde")]
    pub unhealthy_after: Duration,
}

/// An address to serve on, or none.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub Option<SocketAddr>);

impl TryFrom<String> for Listen {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let address = (!text.is_empty())
            .then(|| text.replace("localhost", "127.0.0.1").parse())
            .transpose();
        address
            .map(Self)
            .map_err(|_| format!("{text:?} is not an address and port, such as \"127.0.0.1:8080\""))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Log {
    pub level: Level,
    pub format: Format,
}

/// An enum of words, whose error suggests the nearest.
macro_rules! choice {
    ($name:ident { $($variant:ident = $word:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name { $($variant),* }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                match text.to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(super::values::not_among(&text, &[$($word),*])),
                }
            }
        }
    };
}

choice!(Level { Error = "error", Warn = "warn", Info = "info", Debug = "debug" });
choice!(Format { Text = "text", Json = "json" });
