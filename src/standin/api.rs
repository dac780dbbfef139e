//! Answers requests as Lichess does. Challenges, arenas and chat have files of their own.

use serde_json::{Value, json};

use super::game::{MoveOrigin, ServerGame};
use super::limits::Counter;
use super::player::PlayerKind;
use super::request::Route;
use super::site::{Output, Site, Topic};
use super::{Connection, Millis, Request, payloads};

pub enum Response {
    Whole {
        status: u16,
        body: String,
    },
    /// The stream's lines follow in the site's output.
    Stream,
}

/// The response to a request that succeeds, or else the refusal.
pub type ApiResult = Result<Response, Response>;

pub const OK_BODY: &str = r#"{"ok":true}"#;
/// A question about finished games with one of these goes to the search index, which is behind.
const SEARCH_FIELDS: [&str; 4] = ["perfType", "rated", "color", "analysed"];
const SEARCH_INDEX_LAG: Millis = 300_000;
/// Games come as PGN unless JSON is asked for. The stand-in sends only the first line.
const PGN: &str = "[Event \"Three-check game\"]\n";

pub fn reply(status: u16, body: &Value) -> Response {
    Response::Whole {
        status,
        body: body.to_string(),
    }
}

pub fn success(body: impl ToString) -> ApiResult {
    Ok(Response::Whole {
        status: 200,
        body: body.to_string(),
    })
}

pub fn error(status: u16, message: &str) -> Response {
    reply(status, &json!({"error": message}))
}

pub fn not_found() -> Response {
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
        if self.rewrites.is_empty() {
            return self.answer(connection, request, origin);
        }
        let request = Request {
            body: self.rewritten(request.body.clone()),
            ..request.clone()
        };
        Ok(match self.answer(connection, &request, origin)? {
            Response::Whole { status, body } => Response::Whole {
                status,
                body: self.rewritten(body),
            },
            Response::Stream => Response::Stream,
        })
    }

    fn answer(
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
            Route::ShowChallenge => self.show_challenge(id),
            Route::Arena => self.show_arena(id),
            Route::Join => self.join_arena(id, request),
            Route::Withdraw => self.withdraw_from_arena(id),
            Route::Export if !request.accept.contains("application/json") => success(PGN),
            Route::UserGames if !request.accept.contains("application/x-ndjson") => success(PGN),
            Route::Export => {
                let game = self.game(id).ok_or_else(not_found)?;
                success(payloads::export(game, &self.account, true))
            }
            Route::UserGames => self.finished_games(id, request),
            Route::ReadChat => self.player_room(id),
            Route::Chat => self.bot_says(id, request),
            Route::Move => self.make_move(id, request, origin),
            Route::Abort | Route::Resign | Route::Claim | Route::Draw | Route::Takeback => {
                self.act_in_game(route, id, request)
            }
            Route::Unknown => Err(not_found()),
        }
    }

    fn is_valid_token(&self, token: &str) -> bool {
        !self.token_revoked && token == self.setup.token
    }

    fn authorise(&self, route: Route, request: &Request) -> Result<(), Response> {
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
            Route::ShowChallenge if self.setup.scopes.contains("challenge:read") => Ok(()),
            Route::ShowChallenge => Err(error(403, "Missing scope: challenge:read")),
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

    /// `since` and `until` go by when a game began, or in a search by its last move. Aborted games
    /// are left out.
    fn finished_games(&self, user: &str, request: &Request) -> ApiResult {
        if !self.account.name.eq_ignore_ascii_case(user) {
            return Err(not_found());
        }
        let since = request.number("since").unwrap_or(0);
        let until = request.number("until").unwrap_or(u64::MAX);
        let variant = request.field("perfType");
        let is_search = SEARCH_FIELDS
            .iter()
            .any(|name| request.field(name).is_some());
        let lag = if is_search { SEARCH_INDEX_LAG } else { 0 };
        let mut games: Vec<&ServerGame> = self.finished.values().collect();
        games.retain(|game| {
            let time = if is_search {
                game.turn_began
            } else {
                game.created_at
            };
            (since..until).contains(&time)
                && game.ended_at.is_some_and(|at| at + lag <= self.now())
                && game.status != "aborted"
                && variant
                    .as_ref()
                    .is_none_or(|key| *key == game.terms.variant)
        });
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
        for challenge in self.challenges.values() {
            if !challenge.outgoing {
                lines.push(payloads::challenge_created(challenge, &self.account));
            }
        }
        self.subscribe(connection, Topic::Events, "", lines);
        Ok(Response::Stream)
    }

    fn open_game_stream(
        &mut self,
        connection: Connection,
        id: &str,
        request: &Request,
    ) -> ApiResult {
        let now = self.now();
        let game = self.game_mut(id).ok_or_else(not_found)?;
        game.absent_since = None;
        let topic = Topic::Game(id.to_owned());
        self.subscribe(connection, topic.clone(), &request.agent, Vec::new());

        let game = self.game(id).ok_or_else(not_found)?;
        let full = self.rewritten(payloads::game_full(game, &self.account, now));
        let mut lines = vec![(
            connection,
            Output::State(full, Box::new(game.chess.position().clone())),
        )];
        if game.claimable_at.is_some() {
            lines.push((connection, Output::Line(payloads::opponent_gone(game, now))));
        }
        self.output.extend(lines);
        if self.finished.contains_key(id) {
            self.close_streams(&topic);
        }
        Ok(Response::Stream)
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
