//! Answers requests as Lichess does. Challenges, arenas and chat have files of their own.

use serde_json::json;

use super::challenges::ChallengeStatus;
use super::game::{MoveOrigin, ServerGame};
use super::limits::Counter;
use super::player::PlayerKind;
use super::request::Route;
use super::site::{Output, Site, Topic};
use super::{Connection, Packet, Request, payloads};

/// The answer to a request that succeeds, or else the refusal. After a [`Packet::Head`], the
/// stream's lines follow in the site's output.
pub type ApiResult = Result<Packet, Packet>;

pub const OK_BODY: &str = r#"{"ok":true}"#;
/// A question about finished games with one of these goes to Lichess's search index, which is
/// minutes behind. The stand-in's never catches up.
const SEARCH_FIELDS: [&str; 4] = ["perfType", "rated", "color", "analysed"];
/// Games come as PGN unless JSON is asked for. The stand-in sends only the first line.
const PGN: &str = "[Event \"Three-check game\"]\n";

pub fn reply(status: u16, body: impl ToString) -> Packet {
    Packet::Reply {
        status,
        headers: Vec::new(),
        body: body.to_string(),
    }
}

pub fn success(body: impl ToString) -> ApiResult {
    Ok(reply(200, body))
}

pub fn error(status: u16, message: &str) -> Packet {
    reply(status, json!({"error": message}))
}

pub fn not_found() -> Packet {
    error(404, "Not found.")
}

impl Site {
    /// `origin` matters only for a move.
    pub fn respond(
        &mut self,
        connection: Connection,
        request: &Request,
        origin: MoveOrigin,
    ) -> ApiResult {
        let (route, id) = request.route();
        let now = self.now();
        self.authorise(route, request)?;
        if self.limits.enforce(Counter::Calls(route), now).is_err() {
            return Err(error(429, "Too many requests. Try again later."));
        }
        self.limits.spend(Counter::Calls(route), 1, now);
        match route {
            Route::TokenTest => self.test_token(&request.body),
            Route::Account => success(payloads::user(&self.account)),
            Route::Upgrade => self.upgrade(),
            Route::Playing => self.ongoing_games(request),
            Route::Status => self.user_status(),
            Route::OnlineBots => self.online_bots(),
            Route::EventStream => self.open_event_stream(connection),
            Route::GameStream => self.open_game_stream(connection, id, request),
            Route::Cancel if self.running.contains_key(id) => {
                self.act_in_game(Route::Abort, id, request)
            }
            Route::Accept | Route::Decline | Route::Cancel => {
                self.answer_challenge(route, id, request)
            }
            Route::Challenge => self.create_challenge(connection, id, request),
            Route::ChallengeAi => self.challenge_ai(request),
            #[cfg(any(test, feature = "lab"))]
            Route::Arena => self.show_arena(id),
            #[cfg(any(test, feature = "lab"))]
            Route::Join => self.join_arena(id, request),
            #[cfg(any(test, feature = "lab"))]
            Route::Withdraw => self.withdraw_from_arena(id),
            Route::Export if !request.accept.contains("application/json") => success(PGN),
            Route::UserGames if !request.accept.contains("application/x-ndjson") => success(PGN),
            Route::Export => {
                let game = self.game(id).ok_or_else(not_found)?;
                success(payloads::export(game, &self.account, true))
            }
            Route::UserGames => self.finished_games(id, request),
            Route::Chat => self.bot_says(id, request),
            Route::Move => self.make_move(id, request, origin),
            Route::Abort | Route::Resign | Route::Claim | Route::Draw | Route::Takeback => {
                self.act_in_game(route, id, request)
            }
            _ => Err(not_found()),
        }
    }

    fn is_valid_token(&self, token: &str) -> bool {
        !self.token_revoked && token == self.setup.token
    }

    fn authorise(&self, route: Route, request: &Request) -> Result<(), Packet> {
        let token = request.token.as_deref();
        match route {
            Route::TokenTest
            | Route::OnlineBots
            | Route::Status
            | Route::Arena
            | Route::Export
            | Route::Unknown => Ok(()),
            Route::UserGames if token.is_none() => Ok(()),
            _ if !token.is_some_and(|token| self.is_valid_token(token)) => {
                Err(error(401, "No such token"))
            }
            Route::Account | Route::Playing | Route::UserGames => Ok(()),
            _ if self.setup.scopes.contains("bot:play") => Ok(()),
            _ => Err(error(403, "Missing scope")),
        }
    }

    fn test_token(&self, token: &str) -> ApiResult {
        let info = json!({
            "userId": self.account.id(),
            "scopes": self.setup.scopes,
            "expires": null,
        });
        success(json!({token: self.is_valid_token(token).then_some(info)}))
    }

    fn upgrade(&mut self) -> ApiResult {
        if !self.finished.is_empty() || !self.running.is_empty() {
            return Err(error(400, "This account has already played games"));
        }
        self.account.kind = PlayerKind::Bot;
        success(OK_BODY)
    }

    fn ongoing_games(&self, request: &Request) -> ApiResult {
        let asked_for = request.field("nb").and_then(|count| count.parse().ok());
        let games = self.running.values().take(asked_for.unwrap_or(9).min(50));
        success(payloads::now_playing(games, self.now()))
    }

    fn user_status(&self) -> ApiResult {
        let mut user = json!({"id": self.account.id()});
        if self.browser_tab || self.has_stream(&Topic::Events) {
            user["online"] = true.into();
        }
        success(json!([user]))
    }

    /// `since` and `until` go by when a game began. Aborted games are left out.
    fn finished_games(&self, user: &str, request: &Request) -> ApiResult {
        if !self.account.name.eq_ignore_ascii_case(user) {
            return Err(not_found());
        }
        let is_given = |name: &&str| request.field(name).is_some();
        if SEARCH_FIELDS.iter().any(is_given) {
            return success("");
        }
        let since = request.number("since").unwrap_or(0);
        let until = request.number("until").unwrap_or(u64::MAX);
        let mut games: Vec<&ServerGame> = self.finished.values().collect();
        games.retain(|game| (since..until).contains(&game.created_at) && game.status != "aborted");
        games.sort_by_key(|game| game.created_at);
        let newest = games.into_iter().rev();
        let lines = newest
            .take(request.number("max").map_or(usize::MAX, |max| max as usize))
            .map(|game| payloads::export(game, &self.account, request.is_true("clocks")))
            .map(|game| game.to_string() + "\n");
        success(lines.collect::<String>())
    }

    /// A bot with no bio is left out.
    fn online_bots(&self) -> ApiResult {
        let is_online = self.has_stream(&Topic::Events);
        let players = self
            .players
            .iter()
            .chain(is_online.then_some(&self.account));
        let lines: Vec<String> = players
            .filter(|player| player.kind == PlayerKind::Bot && player.has_bio)
            .map(|bot| payloads::user(bot).to_string())
            .collect();
        success(lines.join("\n"))
    }

    fn open_event_stream(&mut self, connection: Connection) -> ApiResult {
        let mut lines = Vec::new();
        for game in self.running.values() {
            lines.push(payloads::game_event("gameStart", game, self.now()));
        }
        for challenge in self.challenges.values().filter(|each| !each.outgoing) {
            let status = ChallengeStatus::Created;
            lines.push(payloads::challenge_event(challenge, &self.account, status));
        }
        let lines = lines.into_iter().map(|line| Output::Line(line, None));
        self.subscribe(connection, Topic::Events, "", lines);
        Ok(Packet::Head)
    }

    fn open_game_stream(
        &mut self,
        connection: Connection,
        id: &str,
        request: &Request,
    ) -> ApiResult {
        let now = self.now();
        self.game_mut(id).ok_or_else(not_found)?.absent_since = None;
        let game = self.game(id).ok_or_else(not_found)?;
        let full = payloads::game_full(game, &self.account, now);
        let position = Box::new(game.chess.position().clone());
        let mut lines = vec![Output::Line(full, Some(position))];
        if game.claimable_at.is_some() {
            lines.push(Output::Line(payloads::opponent_gone(game, now), None));
        }
        let topic = Topic::Game(id.to_owned());
        self.subscribe(connection, topic.clone(), &request.agent, lines);
        if self.finished.contains_key(id) {
            self.close_streams(&topic);
        }
        Ok(Packet::Head)
    }

    fn make_move(&mut self, id: &str, request: &Request, origin: MoveOrigin) -> ApiResult {
        let clock = self.clock;
        let now = self.now();
        let game = self.game_mut(id).ok_or_else(not_found)?;
        game.receive_move(request.last_segment(), origin, clock)
            .map_err(|why| error(400, why))?;
        if game.is_running() && request.is_true("offeringDraw") {
            game.offer_draw(now);
        }
        self.publish_state(id);
        success(OK_BODY)
    }

    fn act_in_game(&mut self, route: Route, id: &str, request: &Request) -> ApiResult {
        let now = self.now();
        let game = self.game_mut(id).ok_or_else(not_found)?;
        let bot = game.bot_color();
        match route {
            _ if !game.is_running() => return Err(error(400, "This game is already over")),
            Route::Abort | Route::Resign if game.is_abortable() => game.end("aborted", None, now),
            Route::Resign => game.end("resign", Some(!bot), now),
            Route::Claim if game.is_claimable(now) => game.forfeit("timeout", !bot, now),
            Route::Draw if request.last_segment() == "no" => game.draw_offers[!bot] = false,
            Route::Draw => game.offer_draw(now),
            Route::Takeback if request.last_segment() == "yes" && game.takeback_offered => {
                game.take_back(now);
            }
            Route::Takeback => game.takeback_offered = false,
            _ => return Err(error(400, "This is not possible now")),
        }
        self.publish_state(id);
        success(OK_BODY)
    }
}
