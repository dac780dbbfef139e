//! What Lichess sends, as far as thrice reads it. A field that is missing or of an unexpected
//! shape has its default, and [`read`] names it unless it is one that may be missing.

use super::lenient::{self, FirstValue, Flaw, Keys, Presence, Text, wire};
use super::{DeclineReason, Ending, Id, TimeControl};

pub use super::lenient::Wire;
pub use super::unreadable::{Unreadable, may_be_chat, read};

wire! {
    TokenInfo { Always scopes: String, Maybe expires: Option<i64>, }
    /// Our account, or an online bot.
    User {
        Always id: Option<Id>,
        Always username: String,
        Maybe title: String,
        Maybe perfs: Perfs,
        Maybe profile: Profile,
    }
    Perfs { Maybe three_check: Option<Perf>, }
    Perf { Always games: u32, Always rating: i32, }
    Profile { Maybe bio: String, }
    UserStatus { Maybe online: bool, }
    Variant { Always key: String, }
    /// A challenger or a player. The AI has only a level, and an anonymous player nothing.
    Player {
        Maybe id: Option<Id>,
        Maybe name: String,
        Maybe title: String,
        Maybe rating: Option<i32>,
        Maybe ai_level: Option<u8>,
    }
    Challenge {
        Always id: Option<Id>,
        Maybe challenger: Player,
        Maybe dest_user: Player,
        Always variant: Variant,
        Always rated: bool,
        Always time_control: ChallengeClock,
        /// The challenger's wish: `white`, `black` or `random`.
        Always color: String,
        /// The challenger's colour, drawn already if the wish is `random`.
        Maybe final_color: String,
        Maybe rematch_of: Option<Id>,
        Maybe decline_reason_key: String,
    }
    /// In seconds. `limit` is absent in correspondence.
    ChallengeClock { Maybe limit: Option<u32>, Maybe increment: u32, }
    /// A line of a challenge that is being kept alive.
    ChallengeProgress { Maybe id: Option<Id>, Maybe done: Option<String>, }
    /// The reply to a challenge to Lichess's computer.
    StartedGame { Always id: Option<Id>, }
    /// A game on the event stream or in the list of running games.
    GameSummary {
        Always game_id: Option<Id>,
        Maybe id: Option<Id>,
        Always color: String,
        Always speed: String,
        Always opponent: Opponent,
        Maybe tournament_id: Option<Id>,
        Always is_my_turn: Option<bool>,
        Always has_moved: bool,
        /// The current position, with the checks given.
        Maybe fen: String,
        /// Its two squares. Castling is `e1h1`.
        Always last_move: String,
        /// Our clock, rounded to the nearest second.
        Maybe seconds_left: Option<u64>,
        Maybe status: Named,
        Maybe winner: String,
        Maybe rating_diff: Option<i32>,
    }
    /// `username` has any title in front. `ai` is the level of Lichess's computer.
    Opponent { Maybe username: String, Maybe ai: Option<u8>, }
    Named { Always name: String, }
    Playing { Always now_playing: Option<Vec<GameSummary>>, }
    GameFull {
        Always variant: Variant,
        Always speed: String,
        Always rated: bool,
        Always created_at: Option<u64>,
        Always white: Player,
        Always black: Player,
        Always initial_fen: String,
        Maybe clock: Option<GameClock>,
        Maybe tournament_id: Option<Id>,
        Always state: GameState,
    }
    /// In milliseconds.
    GameClock { Always initial: u64, Always increment: u64, }
    GameState {
        Always moves: Option<String>,
        Always wtime: Option<f64>,
        Always btime: Option<f64>,
        Always status: String,
        Maybe winner: String,
        Maybe wdraw: bool,
        Maybe bdraw: bool,
        Maybe wtakeback: bool,
        Maybe btakeback: bool,
        Maybe expiration: Option<Expiration>,
    }
    Expiration { Always idle_millis: u64, Always millis_to_move: u64, }
    ChatLine { Always room: String, Always username: String, Always text: String, }
    OpponentGone { Always gone: bool, Maybe claim_win_in_seconds: Option<u32>, }
    Arena {
        /// Its key, or an object that has the key.
        Always variant: Option<Text>,
        Maybe clock: ChallengeClock,
        Maybe bots_allowed: Option<bool>,
        /// Joining needs a password.
        Maybe private: bool,
        Maybe team_battle: Option<TeamBattle>,
        Maybe is_finished: bool,
        Maybe seconds_to_start: u32,
        Maybe seconds_to_finish: Option<u32>,
        Maybe me: ArenaPlayer,
    }
    TeamBattle { Maybe teams: Keys, }
    ArenaPlayer { Maybe withdraw: bool, }
    /// One game's export, or a line of a user's games.
    FinishedGame {
        Always id: Option<Id>,
        /// Its key.
        Always variant: String,
        Always rated: bool,
        Always speed: String,
        /// In milliseconds since the Unix epoch, as is the next.
        Always created_at: Option<u64>,
        Always last_move_at: Option<u64>,
        Always status: String,
        Maybe winner: String,
        Always players: ExportedPlayers,
        /// How the game came about, such as `friend` or `arena`.
        Maybe source: String,
        /// In SAN, with spaces between.
        Maybe moves: String,
        /// None without a real-time clock.
        Maybe clock: Option<ExportedClock>,
        /// The mover's clock after each move, in hundredths of a second. One more may follow.
        Maybe clocks: Vec<u64>,
    }
    /// In seconds.
    ExportedClock { Always initial: u32, Always increment: u32, }
    ExportedPlayers { Always white: ExportedPlayer, Always black: ExportedPlayer, }
    ExportedPlayer {
        /// Only its id, name and title.
        Maybe user: Player,
        Maybe ai_level: Option<u8>,
        /// Before the game.
        Maybe rating: Option<i32>,
        Maybe rating_diff: Option<i32>,
    }
    ErrorBody { Maybe error: Option<Text>, Maybe ratelimit: RateLimit, }
    RateLimit { Maybe key: String, Maybe seconds: Option<u32>, }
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
        let object = read::<Variant>(text).value;
        Some(object.map_or(text.clone(), |variant| variant.key))
    }

    pub fn time_control(&self) -> Option<TimeControl> {
        Some(TimeControl {
            initial_seconds: self.clock.limit?,
            increment_seconds: self.clock.increment,
        })
    }

    /// Lichess leaves `botsAllowed` out when it is false.
    pub fn admits_bots(&self) -> bool {
        self.bots_allowed == Some(true)
    }
}

impl Player {
    pub fn is_bot(&self) -> bool {
        self.title == "BOT"
    }

    /// A name that is safe to log and store.
    pub fn label(&self) -> String {
        match (self.ai_level, &self.id) {
            (Some(level), _) => format!("{} {level}", super::AI_NAME),
            _ if !self.name.is_empty() => crate::util::text::printable(&self.name, 64),
            (_, Some(id)) => id.to_string(),
            _ => super::ANONYMOUS.to_owned(),
        }
    }
}

impl Challenge {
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
        self.now_playing
    }
}

impl GameState {
    /// None while the game is running.
    pub fn ending(&self) -> Option<Ending> {
        Ending::of_game(&self.status, !self.winner.is_empty())
    }
}

impl ExportedPlayer {
    /// As a game's stream gives a player.
    pub fn to_player(&self) -> Player {
        Player {
            rating: self.rating,
            ai_level: self.ai_level,
            ..self.user.clone()
        }
    }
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

impl Wire for Event {
    const SHAPE: &'static str = "an object";

    fn from_json<'a>(json: &'a str, flaws: &mut Vec<Flaw<'a>>) -> Option<Self> {
        let [kind, game, challenge] = lenient::find_fields(json, ["type", "game", "challenge"])?;
        let kind: String = lenient::field("type", Presence::Always, kind, flaws)?;
        let game = |flaws| lenient::field("game", Presence::Always, game, flaws);
        let challenge = |flaws| lenient::field("challenge", Presence::Always, challenge, flaws);
        match kind.as_str() {
            "gameStart" => game(flaws).map(|game| Self::GameStart { game }),
            "gameFinish" => game(flaws).map(|game| Self::GameFinish { game }),
            "challenge" => challenge(flaws).map(|challenge| Self::Challenge { challenge }),
            "challengeCanceled" => {
                challenge(flaws).map(|challenge| Self::ChallengeCanceled { challenge })
            }
            "challengeDeclined" => {
                challenge(flaws).map(|challenge| Self::ChallengeDeclined { challenge })
            }
            _ => Some(Self::Unknown),
        }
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

impl Wire for GameEvent {
    const SHAPE: &'static str = "an object";

    fn from_json<'a>(json: &'a str, flaws: &mut Vec<Flaw<'a>>) -> Option<Self> {
        let [kind] = lenient::find_fields(json, ["type"])?;
        let kind: String = lenient::field("type", Presence::Always, kind, flaws)?;
        Some(match kind.as_str() {
            "gameFull" => Self::GameFull(Box::new(GameFull::from_json(json, flaws)?)),
            "gameState" => Self::GameState(GameState::from_json(json, flaws)?),
            "chatLine" => Self::ChatLine(ChatLine::from_json(json, flaws)?),
            "opponentGone" => Self::OpponentGone(OpponentGone::from_json(json, flaws)?),
            _ => Self::Unknown,
        })
    }
}

#[cfg(test)]
#[path = "wire_tests.rs"]
mod tests;
