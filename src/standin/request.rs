//! A client's request, and the route that it is for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub post: bool,
    pub path: String,
    pub query: String,
    pub body: String,
    pub token: Option<String>,
    pub agent: String,
    pub accept: String,
    /// Tells the client's sockets apart: each has a number that no other has had.
    #[allow(dead_code, reason = "only the harness reads it")]
    pub port: u64,
}

/// An endpoint. Faults and the report name it in snake case: `game_stream`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Route {
    TokenTest,
    Account,
    Upgrade,
    Playing,
    EventStream,
    OnlineBots,
    Status,
    GameStream,
    Move,
    Chat,
    Abort,
    Resign,
    Claim,
    Draw,
    Takeback,
    Accept,
    Decline,
    Cancel,
    Challenge,
    ChallengeAi,
    Arena,
    Join,
    Withdraw,
    Export,
    UserGames,
    Unknown,
}

impl Request {
    /// The names and values in the form and the query.
    pub(super) fn fields(&self) -> impl Iterator<Item = (String, String)> {
        let parse = url::form_urlencoded::parse;
        let form = parse(self.body.as_bytes()).into_owned();
        form.chain(parse(self.query.as_bytes()).into_owned())
    }

    pub fn field(&self, name: &str) -> Option<String> {
        Some(self.fields().find(|(key, _)| key == name)?.1)
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.parse().ok()
    }

    pub(super) fn is_true(&self, name: &str) -> bool {
        self.field(name).is_some_and(|value| value == "true")
    }

    /// The end of the path: a move, `yes` or `no`.
    pub(super) fn last_segment(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The route, with the game, challenge, arena or user that the path names.
    pub(super) fn route(&self) -> (Route, &str) {
        let segments: Vec<&str> = self.path.trim_start_matches('/').split('/').collect();
        match (self.post, &segments[..]) {
            (true, ["api", "token", "test"]) => (Route::TokenTest, ""),
            (false, ["api", "account"]) => (Route::Account, ""),
            (true, ["api", "bot", "account", "upgrade"]) => (Route::Upgrade, ""),
            (false, ["api", "account", "playing"]) => (Route::Playing, ""),
            (false, ["api", "stream", "event"]) => (Route::EventStream, ""),
            (false, ["api", "bot", "online"]) => (Route::OnlineBots, ""),
            (false, ["api", "users", "status"]) => (Route::Status, ""),
            (false, &["api", "bot", "game", "stream", id]) => (Route::GameStream, id),
            (true, &["api", "bot", "game", id, "move", _]) => (Route::Move, id),
            (true, &["api", "bot", "game", id, "chat"]) => (Route::Chat, id),
            (true, &["api", "bot", "game", id, "abort"]) => (Route::Abort, id),
            (true, &["api", "bot", "game", id, "resign"]) => (Route::Resign, id),
            (true, &["api", "bot", "game", id, "claim-victory"]) => (Route::Claim, id),
            (true, &["api", "bot", "game", id, "draw", "yes" | "no"]) => (Route::Draw, id),
            (true, &["api", "bot", "game", id, "takeback", "yes" | "no"]) => (Route::Takeback, id),
            (true, &["api", "challenge", id, "accept"]) => (Route::Accept, id),
            (true, &["api", "challenge", id, "decline"]) => (Route::Decline, id),
            (true, &["api", "challenge", id, "cancel"]) => (Route::Cancel, id),
            (true, ["api", "challenge", "ai"]) => (Route::ChallengeAi, ""),
            (true, &["api", "challenge", user]) => (Route::Challenge, user),
            (false, &["api", "tournament", id]) => (Route::Arena, id),
            (true, &["api", "tournament", id, "join"]) => (Route::Join, id),
            (true, &["api", "tournament", id, "withdraw"]) => (Route::Withdraw, id),
            (false, &["game", "export", id]) => (Route::Export, id),
            (false, &["api", "games", "user", user]) => (Route::UserGames, user),
            _ => (Route::Unknown, ""),
        }
    }
}
