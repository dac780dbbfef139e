//! What Lichess sends. A field that is missing, null or of an unexpected type reads as its
//! default, and unknown fields are ignored, so one odd value never costs a whole event.

use std::fmt;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::lenient::{FirstItems, FirstValue, Text, lenient};
use super::{DeclineReason, Ending};

/// The id of a game, challenge or arena, or a user name. It is safe in a path and in a log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, serde::Serialize)]
#[serde(try_from = "String")]
pub struct Id(String);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if (1..=64).contains(&text.len())
            && text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        {
            Ok(Self(text))
        } else {
            Err(format!(
                "{:?} is not a Lichess name or id, which has only letters, digits, - and _",
                crate::text::printable(&text, 80)
            ))
        }
    }
}

impl Id {
    /// A user name as a person types it, perhaps with an `@`.
    pub fn from_typed_name(text: &str) -> Result<Self, String> {
        let name = text.trim().trim_start_matches('@');
        if let Some((_, in_profile)) = name.split_once("/@/") {
            let end = in_profile.find(['/', '?', '#']).unwrap_or(in_profile.len());
            let name = crate::text::printable(&in_profile[..end], 64);
            return Err(format!(
                "that is the address of a profile; give only the name, {name:?}"
            ));
        }
        name.to_owned().try_into()
    }

    pub fn to_lowercase(&self) -> Self {
        Self(self.0.to_ascii_lowercase())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// User ids are names in lower case, but not every field holds the lower-case form.
    pub fn is_user(&self, other: Option<&Self>) -> bool {
        other.is_some_and(|other| self.0.eq_ignore_ascii_case(&other.0))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

macro_rules! wire {
    ($(
        $(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$field_doc])* #[serde(deserialize_with = "lenient")] pub $field: $type,)*
        }
    )*};
}

wire! {
    TokenInfo { scopes: String, expires: Option<i64>, }
    /// Our account, or an online bot.
    User { id: Option<Id>, username: String, title: String, perfs: Perfs, }
    Perfs { three_check: Option<Perf>, }
    Perf { games: u32, rating: i32, }
    UserStatus { online: bool, }
    Variant { key: String, }
    /// A challenger or a player. The AI has only a level, and an anonymous player nothing.
    Player {
        id: Option<Id>,
        name: String,
        title: String,
        rating: Option<i32>,
        ai_level: Option<u8>,
    }
    Challenge {
        id: Option<Id>,
        challenger: Player,
        dest_user: Player,
        variant: Variant,
        rated: bool,
        time_control: ChallengeClock,
        rematch_of: Option<Id>,
        decline_reason_key: String,
    }
    /// In seconds. `limit` is absent in correspondence.
    ChallengeClock { limit: Option<u32>, increment: u32, }
    /// A line of a challenge that is being kept alive.
    ChallengeProgress { id: Option<Id>, done: Option<String>, }
    /// A game on the event stream or in the list of running games.
    GameSummary {
        game_id: Option<Id>,
        id: Option<Id>,
        color: String,
        speed: String,
        tournament_id: Option<Id>,
        is_my_turn: Option<bool>,
        has_moved: bool,
        /// Its two squares.
        last_move: String,
        seconds_left: Option<u64>,
        status: Named,
        winner: String,
        rating_diff: Option<i32>,
    }
    Named { name: String, }
    Playing { now_playing: Option<FirstItems<GameSummary>>, }
    GameFull {
        variant: Variant,
        speed: String,
        rated: bool,
        created_at: Option<u64>,
        white: Player,
        black: Player,
        initial_fen: String,
        clock: Option<GameClock>,
        tournament_id: Option<Id>,
        state: GameState,
    }
    /// In milliseconds.
    GameClock { initial: u64, increment: u64, }
    GameState {
        moves: Option<String>,
        wtime: Option<f64>,
        btime: Option<f64>,
        status: String,
        winner: String,
        wdraw: bool,
        bdraw: bool,
        wtakeback: bool,
        btakeback: bool,
        expiration: Option<Expiration>,
    }
    Expiration { idle_millis: u64, millis_to_move: u64, }
    ChatLine { room: String, username: String, text: String, }
    OpponentGone { gone: bool, claim_win_in_seconds: Option<u32>, }
    Arena {
        /// Its key, or an object that has the key.
        variant: Option<Text>,
        bots_allowed: Option<bool>,
        is_finished: bool,
        seconds_to_start: u32,
        seconds_to_finish: Option<u32>,
        me: ArenaPlayer,
    }
    ArenaPlayer { withdraw: bool, }
    ExportedGame { players: ExportedPlayers, }
    ExportedPlayers { white: ExportedPlayer, black: ExportedPlayer, }
    ExportedPlayer { rating_diff: Option<i32>, }
    ErrorBody { error: Option<Text>, ratelimit: RateLimit, }
    RateLimit { key: String, seconds: Option<u32>, }
}

/// The reply to a token test. Its one value is null if the token is not valid.
pub type TokenTest = FirstValue<Option<TokenInfo>>;

/// The `speed` of a game with days a move, or with no clock.
pub const CORRESPONDENCE: &str = "correspondence";

impl User {
    pub fn three_check_rating(&self) -> Option<i32> {
        Some(self.perfs.three_check.as_ref()?.rating)
    }
}

impl Arena {
    pub fn variant_key(&self) -> Option<String> {
        let Text(text) = self.variant.as_ref()?;
        Some(parse::<Variant>(text).map_or(text.clone(), |variant| variant.key))
    }
}

impl Player {
    pub fn is_bot(&self) -> bool {
        self.title == "BOT"
    }

    /// A name that is safe to log and store.
    pub fn label(&self) -> String {
        match (self.ai_level, &self.id) {
            (Some(level), _) => format!("Lichess AI level {level}"),
            _ if !self.name.is_empty() => crate::text::printable(&self.name, 64),
            (_, Some(id)) => id.to_string(),
            _ => "Anonymous".to_owned(),
        }
    }
}

impl Challenge {
    pub fn is_correspondence(&self) -> bool {
        self.time_control.limit.is_none()
    }

    /// As on Lichess, a reason that is not known counts as generic.
    pub fn decline_reason(&self) -> DeclineReason {
        self.decline_reason_key.parse().unwrap_or_default()
    }
}

impl GameSummary {
    pub fn id(&self) -> Option<&Id> {
        self.game_id.as_ref().or(self.id.as_ref())
    }
}

impl Playing {
    /// The games, or none if the reply was not such a list.
    pub fn games(self) -> Option<Vec<GameSummary>> {
        Some(self.now_playing?.0)
    }
}

impl GameState {
    /// None while the game is running.
    pub fn ending(&self) -> Option<Ending> {
        Ending::of_game(&self.status, !self.winner.is_empty())
    }
}

/// The field that tells the lines of a stream apart. serde's own tagged enums would first copy
/// the whole line into a tree.
#[derive(Deserialize)]
struct Tag {
    r#type: String,
}

/// A line of the event stream.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    GameStart { game: GameSummary },
    GameFinish { game: GameSummary },
    Challenge { challenge: Challenge },
    ChallengeCanceled { challenge: Challenge },
    ChallengeDeclined { challenge: Challenge },
    Unknown,
}

impl Event {
    fn from_line(line: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Payload {
            game: Option<GameSummary>,
            challenge: Option<Challenge>,
        }
        let game = || parse::<Payload>(line)?.game;
        let challenge = || parse::<Payload>(line)?.challenge;
        Some(match parse::<Tag>(line)?.r#type.as_str() {
            "gameStart" => Self::GameStart { game: game()? },
            "gameFinish" => Self::GameFinish { game: game()? },
            "challenge" => Self::Challenge {
                challenge: challenge()?,
            },
            "challengeCanceled" => Self::ChallengeCanceled {
                challenge: challenge()?,
            },
            "challengeDeclined" => Self::ChallengeDeclined {
                challenge: challenge()?,
            },
            _ => Self::Unknown,
        })
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let line = <&RawValue>::deserialize(deserializer)?;
        Self::from_line(line.get()).ok_or_else(|| D::Error::custom("not an event"))
    }
}

/// A line of a game stream.
#[derive(Clone, Debug, PartialEq)]
pub enum GameEvent {
    GameFull(Box<GameFull>),
    GameState(GameState),
    ChatLine(ChatLine),
    OpponentGone(OpponentGone),
    Unknown,
}

impl GameEvent {
    fn from_line(line: &str) -> Option<Self> {
        Some(match parse::<Tag>(line)?.r#type.as_str() {
            "gameFull" => Self::GameFull(parse(line)?),
            "gameState" => Self::GameState(parse(line)?),
            "chatLine" => Self::ChatLine(parse(line)?),
            "opponentGone" => Self::OpponentGone(parse(line)?),
            _ => Self::Unknown,
        })
    }
}

impl<'de> Deserialize<'de> for GameEvent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let line = <&RawValue>::deserialize(deserializer)?;
        Self::from_line(line.get()).ok_or_else(|| D::Error::custom("not a game event"))
    }
}

/// None unless the text is JSON of the right overall shape.
pub fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text).ok()
}

#[cfg(test)]
#[path = "wire_tests.rs"]
mod tests;
