//! Every request that thrice makes, as plain data.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use super::{Id, Password, TimeControl, VARIANT};

#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    TestToken,
    Account,
    Upgrade,
    Playing,
    EventStream,
    GameStream(Id),
    Move {
        game: Id,
        uci: String,
        offer_draw: bool,
    },
    /// Whether a user is online. It is cheap, so it also keeps the connection for moves open.
    UserStatus(Id),
    Game(Id, GameAction),
    Chat {
        game: Id,
        room: Room,
        text: String,
    },
    Accept(Id),
    Decline(Id, DeclineReason),
    Challenge {
        offer: Offer,
        keep_alive: bool,
    },
    /// Starts a casual game as White against Lichess's computer, at a level from 1 to 8.
    ChallengeAi {
        level: u8,
        clock: TimeControl,
    },
    Cancel(Id),
    OnlineBots,
    Arena(Id),
    JoinArena {
        arena: Id,
        password: Option<Password>,
        team: Option<Id>,
    },
    Withdraw(Id),
    /// A finished game.
    ExportGame(Id),
    /// A user's finished games of every variant, newest first, one on each line, but for aborted
    /// ones. Asking for one variant would go to a search index that is minutes behind.
    UserGames {
        user: Id,
        /// Only games that began at or after `since_ms` and before `until_ms`.
        since_ms: Option<i64>,
        until_ms: Option<i64>,
        max: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GameAction {
    Abort,
    Resign,
    ClaimVictory,
    Draw(bool),
    Takeback(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Room {
    Player,
    Spectator,
}

/// `Rated`, `Casual` and `Standard` name what the one who declines would play instead.
/// Lichess takes these words in camel case, and gives them back in lower case.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, Serialize, Deserialize,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum DeclineReason {
    #[default]
    Generic,
    Later,
    TooFast,
    TooSlow,
    TimeControl,
    Rated,
    Casual,
    Standard,
    Variant,
    NoBot,
    OnlyBot,
}

impl DeclineReason {
    /// Says that `user` declined our challenge, and why.
    pub fn explain(self, user: &Id) -> String {
        let words = match self {
            Self::Generic => "takes no challenges at the moment",
            Self::Later => "asks to be challenged later",
            Self::TooFast => "finds the clock too fast",
            Self::TooSlow => "finds the clock too slow",
            Self::TimeControl => "does not play this clock",
            Self::Rated => "wants a rated game",
            Self::Casual => "wants a casual game",
            Self::Standard => "plays no variants",
            Self::Variant => "does not play three-check",
            Self::NoBot => "does not play bots",
            Self::OnlyBot => "plays only bots",
        };
        format!("the challenge to {user} was declined ({self}): {user} {words}")
    }
}

/// A challenge of ours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub user: Id,
    pub clock: TimeControl,
    pub rated: bool,
    /// Whether we play White; none leaves it to chance.
    pub white: Option<bool>,
}

/// Calls of one kind share a rate limit and a back-off, and never hold up another kind.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CallKind {
    Account,
    Playing,
    EventStream,
    GameStream,
    Move,
    UserStatus,
    GameAction,
    Chat,
    Accept,
    Decline,
    Challenge,
    Cancel,
    OnlineBots,
    #[serde(rename = "arena")]
    #[strum(to_string = "arena")]
    JoinArena,
    ArenaLookup,
    Withdraw,
    ExportGame,
}

impl CallKind {
    /// Whether it may be held back near the limit on calls, as no game or slot depends on it.
    pub fn can_wait(self) -> bool {
        !matches!(
            self,
            Self::Move
                | Self::GameStream
                | Self::EventStream
                | Self::Playing
                | Self::GameAction
                | Self::Accept
                | Self::Cancel
                | Self::Withdraw
        )
    }
}

impl Call {
    /// The running game that it is made for.
    pub fn game(&self) -> Option<&Id> {
        match self {
            Self::GameStream(game)
            | Self::Move { game, .. }
            | Self::Game(game, _)
            | Self::Chat { game, .. } => Some(game),
            _ => None,
        }
    }

    pub fn kind(&self) -> CallKind {
        match self {
            Self::TestToken | Self::Account | Self::Upgrade => CallKind::Account,
            Self::Playing => CallKind::Playing,
            Self::EventStream => CallKind::EventStream,
            Self::GameStream(_) => CallKind::GameStream,
            Self::Move { .. } => CallKind::Move,
            Self::UserStatus(_) => CallKind::UserStatus,
            Self::Game(..) => CallKind::GameAction,
            Self::Chat { .. } => CallKind::Chat,
            Self::Accept(_) => CallKind::Accept,
            Self::Decline(..) => CallKind::Decline,
            Self::Challenge { .. } | Self::ChallengeAi { .. } => CallKind::Challenge,
            Self::Cancel(_) => CallKind::Cancel,
            Self::OnlineBots => CallKind::OnlineBots,
            Self::Arena(_) => CallKind::ArenaLookup,
            Self::JoinArena { .. } => CallKind::JoinArena,
            Self::Withdraw(_) => CallKind::Withdraw,
            Self::ExportGame(_) | Self::UserGames { .. } => CallKind::ExportGame,
        }
    }

    pub fn path(&self) -> String {
        match self {
            Self::TestToken => "/api/token/test".to_owned(),
            Self::Account => "/api/account".to_owned(),
            Self::Upgrade => "/api/bot/account/upgrade".to_owned(),
            Self::Playing => "/api/account/playing?nb=50".to_owned(),
            Self::EventStream => "/api/stream/event".to_owned(),
            Self::GameStream(game) => format!("/api/bot/game/stream/{game}"),
            Self::Move {
                game,
                uci,
                offer_draw,
            } => format!(
                "/api/bot/game/{game}/move/{uci}{}",
                if *offer_draw {
                    "?offeringDraw=true"
                } else {
                    ""
                }
            ),
            Self::UserStatus(user) => format!("/api/users/status?ids={user}"),
            Self::Game(game, action) => {
                let action = match action {
                    GameAction::Abort => "abort",
                    GameAction::Resign => "resign",
                    GameAction::ClaimVictory => "claim-victory",
                    GameAction::Draw(true) => "draw/yes",
                    GameAction::Draw(false) => "draw/no",
                    GameAction::Takeback(true) => "takeback/yes",
                    GameAction::Takeback(false) => "takeback/no",
                };
                format!("/api/bot/game/{game}/{action}")
            }
            Self::Chat { game, .. } => format!("/api/bot/game/{game}/chat"),
            Self::Accept(id) => format!("/api/challenge/{id}/accept"),
            Self::Decline(id, _) => format!("/api/challenge/{id}/decline"),
            Self::Challenge { offer, .. } => format!("/api/challenge/{}", offer.user),
            Self::ChallengeAi { .. } => "/api/challenge/ai".to_owned(),
            Self::Cancel(id) => format!("/api/challenge/{id}/cancel"),
            Self::OnlineBots => "/api/bot/online?nb=512".to_owned(),
            Self::Arena(id) => format!("/api/tournament/{id}"),
            Self::JoinArena { arena, .. } => format!("/api/tournament/{arena}/join"),
            Self::Withdraw(id) => format!("/api/tournament/{id}/withdraw"),
            Self::ExportGame(id) => format!("/game/export/{id}?clocks=true&evals=false"),
            Self::UserGames {
                user,
                since_ms,
                until_ms,
                max,
            } => {
                let since = since_ms.map_or(String::new(), |ms| format!("&since={ms}"));
                let until = until_ms.map_or(String::new(), |ms| format!("&until={ms}"));
                let query = format!("clocks=true&max={max}{since}{until}");
                format!("/api/games/user/{user}?{query}")
            }
        }
    }

    /// The `Accept` header. Without it, games would come as PGN.
    pub fn accept(&self) -> &'static str {
        match self {
            Self::ExportGame(_) => "application/json",
            Self::UserGames { .. } => "application/x-ndjson",
            _ => "*/*",
        }
    }

    /// The body of a POST, or none for a GET.
    pub fn form(&self) -> Option<Vec<(&'static str, String)>> {
        Some(match self {
            Self::Account
            | Self::Playing
            | Self::EventStream
            | Self::GameStream(_)
            | Self::UserStatus(_)
            | Self::OnlineBots
            | Self::ExportGame(_)
            | Self::UserGames { .. }
            | Self::Arena(_) => return None,
            Self::Chat { room, text, .. } => {
                vec![("room", room.to_string()), ("text", text.clone())]
            }
            Self::Decline(_, reason) => vec![("reason", reason.to_string())],
            Self::Challenge { offer, keep_alive } => vec![
                ("variant", VARIANT.into()),
                ("rated", offer.rated.to_string()),
                (
                    "color",
                    offer
                        .white
                        .map_or("random", |white| if white { "white" } else { "black" })
                        .into(),
                ),
                ("clock.limit", offer.clock.initial_seconds.to_string()),
                ("clock.increment", offer.clock.increment_seconds.to_string()),
                ("keepAliveStream", keep_alive.to_string()),
            ],
            Self::ChallengeAi { level, clock } => vec![
                ("variant", VARIANT.into()),
                ("level", level.to_string()),
                ("color", "white".into()),
                ("clock.limit", clock.initial_seconds.to_string()),
                ("clock.increment", clock.increment_seconds.to_string()),
            ],
            Self::JoinArena { password, team, .. } => {
                let mut form = vec![("pairMeAsap", "true".into())];
                if let Some(password) = password {
                    form.push(("password", password.expose().to_owned()));
                }
                if let Some(team) = team {
                    form.push(("team", team.to_string()));
                }
                form
            }
            _ => Vec::new(),
        })
    }
}
