//! Lichess's endpoints.

use serde_json::{Value, json};

use super::limits::BOT_GAME;
use super::person::Species;
use super::table::Terms;
use super::world::{Topic, World};
use super::{Connection, Request, payloads};

pub enum Response {
    Whole {
        status: u16,
        body: String,
    },
    /// The stream's lines follow in the world's output.
    Stream,
}

type Outcome = Result<Response, Response>;

fn reply(status: u16, body: &Value) -> Response {
    Response::Whole {
        status,
        body: body.to_string(),
    }
}

fn ok() -> Outcome {
    Ok(reply(200, &json!({"ok": true})))
}

fn error(status: u16, message: &str) -> Response {
    reply(status, &json!({"error": message}))
}

fn not_found() -> Response {
    error(404, "Not found.")
}

fn capped(status: u16, seconds: u64) -> Response {
    reply(
        status,
        &json!({"error": "Too many games between bots today", "ratelimit": {"key": "bot.vsBot.day", "seconds": seconds}}),
    )
}

/// The name of the endpoint, by which faults and limits know it, with the id and the last word of its path.
pub fn route(request: &Request) -> (&'static str, &str, &str) {
    let parts: Vec<&str> = request.path.trim_start_matches('/').split('/').collect();
    let (kind, id) = match (request.post, &parts[..]) {
        (true, ["api", "token", "test"]) => ("token_test", ""),
        (false, ["api", "account"]) => ("account", ""),
        (true, ["api", "bot", "account", "upgrade"]) => ("upgrade", ""),
        (false, ["api", "account", "playing"]) => ("playing", ""),
        (false, ["api", "stream", "event"]) => ("event_stream", ""),
        (false, ["api", "bot", "online"]) => ("online_bots", ""),
        (false, ["api", "users", "status"]) => ("status", ""),
        (false, &["api", "bot", "game", "stream", id]) => ("game_stream", id),
        (true, &["api", "bot", "game", id, "move", _]) => ("move", id),
        (true, &["api", "bot", "game", id, "chat"]) => ("chat", id),
        (true, &["api", "bot", "game", id, "abort"]) => ("abort", id),
        (true, &["api", "bot", "game", id, "resign"]) => ("resign", id),
        (true, &["api", "bot", "game", id, "claim-victory"]) => ("claim", id),
        (true, &["api", "bot", "game", id, "draw", "yes" | "no"]) => ("draw", id),
        (true, &["api", "bot", "game", id, "takeback", "yes" | "no"]) => ("takeback", id),
        (true, &["api", "challenge", id, "accept"]) => ("accept", id),
        (true, &["api", "challenge", id, "decline"]) => ("decline", id),
        (true, &["api", "challenge", id, "cancel"]) => ("cancel", id),
        (true, &["api", "challenge", user]) => ("challenge", user),
        (false, &["api", "tournament", id]) => ("arena", id),
        (true, &["api", "tournament", id, "join"]) => ("join", id),
        _ => ("unknown", ""),
    };
    (kind, id, parts.last().unwrap_or(&""))
}

impl World {
    pub fn respond(&mut self, connection: Connection, request: &Request) -> Response {
        self.try_respond(connection, request)
            .unwrap_or_else(|refusal| refusal)
    }

    fn try_respond(&mut self, connection: Connection, request: &Request) -> Outcome {
        let ((kind, id, word), now) = (route(request), self.now());
        self.authorise(kind, request)?;
        if self.limits.exceeded(kind, now).is_some() {
            return Err(error(429, "Too many requests. Try again later."));
        }
        self.limits.spend(kind, 1, now);
        let json = |body: Value| Ok(reply(200, &body));
        match kind {
            "token_test" => {
                let info = (request.body == self.setup.token).then(|| json!({"userId": self.me.id(), "scopes": self.setup.scopes, "expires": null}));
                json(json!({&request.body: info}))
            }
            "account" => json(payloads::user(&self.me)),
            "upgrade" if !self.over.is_empty() || !self.running.is_empty() => {
                Err(error(400, "This account has already played games"))
            }
            "upgrade" => {
                self.me.is = Species::Bot;
                ok()
            }
            "playing" => json(
                json!({"nowPlaying": self.running.values().take(50).map(|table| payloads::summary(table, now)).collect::<Vec<_>>()}),
            ),
            "status" => {
                let online = self
                    .streams
                    .values()
                    .any(|stream| stream.topic == Topic::Events);
                json(json!([if online {
                    json!({"id": self.me.id(), "online": true})
                } else {
                    json!({"id": self.me.id()})
                }]))
            }
            "online_bots" => {
                let bots = self
                    .people
                    .iter()
                    .chain([&self.me])
                    .filter(|person| person.is == Species::Bot);
                Ok(Response::Whole {
                    status: 200,
                    body: bots
                        .map(|bot| payloads::user(bot).to_string())
                        .collect::<Vec<_>>()
                        .join("\n"),
                })
            }
            "event_stream" => self.open_events(connection),
            "game_stream" => self.open_game(connection, id, request),
            "accept" | "decline" | "cancel" => self.answer_challenge(kind, id, request),
            "challenge" => self.create_challenge(connection, id, request),
            "arena" | "join" => self.arena(kind, id),
            "chat" => self.chat(id, request),
            "unknown" => Err(not_found()),
            _ => self.act_in_game(kind, id, word, request),
        }
    }

    fn authorise(&self, kind: &str, request: &Request) -> Result<(), Response> {
        if matches!(
            kind,
            "token_test" | "online_bots" | "status" | "arena" | "unknown"
        ) {
            Ok(())
        } else if request.token.as_ref() != Some(&self.setup.token) {
            Err(error(401, "No such token"))
        } else if !matches!(kind, "account" | "playing") && !self.setup.scopes.contains("bot:play")
        {
            Err(error(403, "Missing scope"))
        } else {
            Ok(())
        }
    }

    fn open_events(&mut self, connection: Connection) -> Outcome {
        let games = self.running.values().map(
            |table| json!({"type": "gameStart", "game": payloads::summary(table, self.now())}),
        );
        let incoming = self
            .challenges
            .iter()
            .filter(|(_, challenge)| !challenge.ours);
        let incoming = incoming.map(|(id, challenge)| json!({"type": "challenge", "challenge": payloads::challenge(id, challenge, &self.me, "created")}));
        self.subscribe(
            connection,
            Topic::Events,
            "",
            games.chain(incoming).collect::<Vec<_>>(),
        );
        Ok(Response::Stream)
    }

    fn open_game(&mut self, connection: Connection, id: &str, request: &Request) -> Outcome {
        let (now, topic) = (self.now(), Topic::Game(id.to_owned()));
        let table = self
            .running
            .get_mut(id)
            .or(self.over.get_mut(id))
            .ok_or_else(not_found)?;
        table.unattended_since = None;
        let first = [
            Some(payloads::full(table, &self.me, now)),
            table
                .claimable_at
                .map(|_| payloads::opponent_gone(table, now)),
        ];
        self.subscribe(
            connection,
            topic.clone(),
            &request.agent,
            first.into_iter().flatten(),
        );
        if self.over.contains_key(id) {
            self.close(|stream| stream.topic == topic);
        }
        Ok(Response::Stream)
    }

    fn check_bot_games(&mut self, terms: &Terms) -> Result<(), Response> {
        match (terms.opponent.is == Species::Bot).then(|| {
            self.limits
                .exceeded(BOT_GAME, self.clock.as_millis() as u64)
        }) {
            Some(Some(seconds)) => Err(capped(429, seconds)),
            _ if terms.opponent.answer == "capped" => Err(capped(400, 7200)),
            _ => Ok(()),
        }
    }

    fn answer_challenge(&mut self, kind: &str, id: &str, request: &Request) -> Outcome {
        if kind == "cancel" && self.running.contains_key(id) {
            return self.act_in_game("abort", id, "", request);
        }
        let challenge = self
            .challenges
            .get_mut(id)
            .filter(|challenge| challenge.ours == (kind == "cancel"))
            .ok_or_else(not_found)?;
        challenge.decline_reason = request.field("reason").unwrap_or_default();
        let terms = challenge.terms.clone();
        match kind {
            "accept" => self
                .check_bot_games(&terms)
                .map(|()| self.settle(id, "accepted"))?,
            "decline" => self.settle(id, "declined"),
            _ => self.settle(id, "canceled"),
        };
        ok()
    }

    fn create_challenge(
        &mut self,
        connection: Connection,
        user: &str,
        request: &Request,
    ) -> Outcome {
        let opponent = self
            .people
            .iter()
            .find(|person| person.name.eq_ignore_ascii_case(user))
            .ok_or_else(not_found)?
            .clone();
        if opponent.is != Species::Bot {
            self.limits.spend("challenge", 4, self.now());
        }
        let millis = |name: &str| {
            request
                .field(name)?
                .parse::<u32>()
                .ok()
                .map(|seconds| u64::from(seconds) * 1000)
        };
        let terms = Terms {
            opponent,
            white: request
                .field("color")
                .is_none_or(|color| color == "white" || color == "random" && self.rng.bool()),
            initial_ms: millis("clock.limit"),
            increment_ms: millis("clock.increment").unwrap_or(0),
            rated: request.field("rated").is_some_and(|rated| rated == "true"),
            variant: request.field("variant").unwrap_or("standard".into()),
            ..Terms::default()
        };
        self.check_bot_games(&terms)?;
        if terms.opponent.answer == "refuse" {
            return Err(error(400, "This player does not accept challenges"));
        }
        let id = self.add_challenge(terms, true);
        let challenge = payloads::challenge(&id, &self.challenges[&id], &self.me, "created");
        if request
            .field("keepAliveStream")
            .is_some_and(|keep| keep == "true")
        {
            self.subscribe(connection, Topic::Challenge(id), "", [challenge]);
            return Ok(Response::Stream);
        }
        Ok(reply(200, &challenge))
    }

    fn arena(&mut self, kind: &str, id: &str) -> Outcome {
        let is_paired = self
            .running
            .values()
            .any(|table| table.terms.arena.as_deref() == Some(id));
        let arena = self.arenas.get_mut(id).ok_or_else(not_found)?;
        if kind == "arena" {
            return Ok(reply(
                200,
                &json!({"id": id, "variant": arena.terms.variant, "isFinished": arena.games_left == 0}),
            ));
        } else if !arena.bots_allowed || arena.games_left == 0 {
            return Err(error(400, "You cannot join this tournament"));
        } else if !is_paired {
            arena.games_left -= 1;
            let (terms, game) = (
                Terms {
                    arena: Some(id.to_owned()),
                    ..arena.terms.clone()
                },
                self.new_id(),
            );
            let _ = self.start_game(game, terms);
        }
        ok()
    }

    fn chat(&mut self, id: &str, request: &Request) -> Outcome {
        let text = request.field("text").unwrap_or_default();
        if text.is_empty() || text.encode_utf16().count() > 140 {
            self.limits.violate(format!(
                "a chat line of {} characters",
                text.chars().count()
            ));
            return Err(reply(
                400,
                &json!({"error": {"text": ["Maximum length is 140"]}}),
            ));
        }
        self.publish(&Topic::Game(id.to_owned()), &json!({"type": "chatLine", "room": request.field("room"), "username": self.me.name, "text": text}));
        ok()
    }

    fn act_in_game(&mut self, kind: &str, id: &str, word: &str, request: &Request) -> Outcome {
        let now = self.now();
        let table = self
            .running
            .get_mut(id)
            .or(self.over.get_mut(id))
            .ok_or_else(not_found)?;
        let bot = table.bot();
        match kind {
            "move" => {
                table
                    .receive(word, self.clock)
                    .map_err(|why| error(400, why))?;
                table.draw_offers[bot] |= request.field("offeringDraw").is_some();
            }
            _ if !table.is_running() => return Err(error(400, "This game is already over")),
            "abort" | "resign" if table.is_abortable() => table.end("aborted", None, now),
            "resign" => table.end("resign", Some(!bot), now),
            "claim"
                if table.claimable_at.is_some_and(|at| at <= now) && table.game.turn() != bot =>
            {
                table.forfeit("timeout", !bot, now)
            }
            "draw" if word == "no" => table.draw_offers[!bot] = false,
            "draw" if table.draw_offers[!bot] => table.end("draw", None, now),
            "draw" => table.draw_offers[bot] = true,
            "takeback" => table.takeback_offered = false,
            _ => return Err(error(400, "This is not possible now")),
        }
        self.changed(id);
        ok()
    }
}
