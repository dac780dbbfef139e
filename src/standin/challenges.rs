//! Challenges to the bot and from it.

use serde_json::json;

use super::api::{ApiResult, OK_BODY, error, not_found, reply, success};
use super::limits::Counter;
use super::player::{Player, PlayerKind};
use super::request::Route;
use super::site::{Output, Site, Topic};
use super::terms::Terms;
use super::{Connection, Millis, Packet, Request, payloads};

const AI_THINK_TIME: Millis = 400;

pub struct Challenge {
    pub id: String,
    pub terms: Terms,
    /// The bot sent it.
    pub outgoing: bool,
    /// When the opponent answers an outgoing one.
    pub answer_at: Option<Millis>,
    pub decline_reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ChallengeStatus {
    Created,
    Accepted,
    Declined,
    Canceled,
}

fn daily_cap_error(status: u16, seconds: u64) -> Packet {
    let body = json!({
        "error": "Too many games between bots today",
        "ratelimit": {"key": "bot.vsBot.day", "seconds": seconds},
    });
    reply(status, body)
}

impl Site {
    /// Gives the new challenge's id.
    pub fn add_challenge(&mut self, terms: Terms, outgoing: bool) -> String {
        let is_answered = outgoing && terms.opponent.answer != "ignore";
        let id = self.new_id();
        let challenge = Challenge {
            id: id.clone(),
            answer_at: is_answered.then_some(self.now() + terms.opponent.think_ms + 20),
            decline_reason: terms.opponent.answer.clone(),
            terms,
            outgoing,
        };
        let event = payloads::challenge_event(&challenge, &self.account, ChallengeStatus::Created);
        self.publish(&Topic::Events, &event);
        self.challenges.insert(id.clone(), challenge);
        id
    }

    pub fn close_challenge(&mut self, id: &str, status: ChallengeStatus) {
        let Some(challenge) = self.challenges.remove(id) else {
            return;
        };
        let topic = Topic::Challenge(id.to_owned());
        self.publish(&topic, &json!({"done": status.to_string()}).to_string());
        self.close_streams(&topic);
        if status != ChallengeStatus::Accepted {
            let event = payloads::challenge_event(&challenge, &self.account, status);
            self.publish(&Topic::Events, &event);
        } else if !challenge.terms.never_starts {
            // Terms with illegal moves start no game.
            let _ = self.start_game(challenge.id, challenge.terms);
        }
    }

    /// The opponents accept or decline the bot's challenges whose time has come.
    pub fn answer_due_challenges(&mut self) {
        let now = self.now();
        let is_due = |challenge: &&Challenge| challenge.answer_at.is_some_and(|at| at <= now);
        while let Some(challenge) = self.challenges.values().find(is_due) {
            let status = if challenge.terms.opponent.answer == "accept" {
                ChallengeStatus::Accepted
            } else {
                ChallengeStatus::Declined
            };
            self.close_challenge(&challenge.id.clone(), status);
        }
    }

    fn enforce_daily_cap(&mut self, opponent: &Player) -> Result<(), Packet> {
        if opponent.kind == PlayerKind::Bot {
            self.limits
                .enforce(Counter::BotGames, self.now())
                .map_err(|seconds| daily_cap_error(429, seconds))?;
        }
        if opponent.answer == "capped" {
            return Err(daily_cap_error(400, 7200));
        }
        Ok(())
    }

    /// The bot accepts, declines or cancels.
    pub fn answer_challenge(&mut self, route: Route, id: &str, request: &Request) -> ApiResult {
        let challenge = self
            .challenges
            .get_mut(id)
            .filter(|challenge| challenge.outgoing == (route == Route::Cancel))
            .ok_or_else(not_found)?;
        challenge.decline_reason = request.field("reason").unwrap_or_default();
        let status = match route {
            Route::Accept => {
                let opponent = challenge.terms.opponent.clone();
                self.enforce_daily_cap(&opponent)?;
                ChallengeStatus::Accepted
            }
            Route::Decline => ChallengeStatus::Declined,
            _ => ChallengeStatus::Canceled,
        };
        self.close_challenge(id, status);
        success(OK_BODY)
    }

    pub fn create_challenge(
        &mut self,
        connection: Connection,
        user: &str,
        request: &Request,
    ) -> ApiResult {
        if self.account.name.eq_ignore_ascii_case(user) {
            return Err(not_found());
        }
        let opponent = self
            .players
            .iter()
            .find(|player| player.name.eq_ignore_ascii_case(user))
            .ok_or_else(|| error(400, &format!("No such user: {user}")))?
            .clone();
        if opponent.kind != PlayerKind::Bot {
            // Challenging a human costs five points, of which the call itself was one.
            self.limits
                .spend(Counter::Calls(Route::Challenge), 4, self.now());
        }
        let terms = self.requested_terms(opponent, request);
        self.enforce_daily_cap(&terms.opponent)?;
        if terms.opponent.answer == "refuse" {
            return Err(error(400, "This player does not accept challenges"));
        }
        let id = self.add_challenge(terms, true);
        let status = ChallengeStatus::Created;
        let body = payloads::challenge(&self.challenges[&id], &self.account, status);
        if request.is_true("keepAliveStream") {
            let line = Output::Line(body.to_string(), None);
            self.subscribe(connection, Topic::Challenge(id), "", [line]);
            return Ok(Packet::Head);
        }
        success(body)
    }

    /// The AI plays as the player who `is` the `ai` does, if one was added.
    pub fn challenge_ai(&mut self, request: &Request) -> ApiResult {
        let Some(level @ 1..=8) = request.number("level") else {
            return Err(reply(400, json!({"error": {"level": ["Invalid value"]}})));
        };
        let added = self
            .players
            .iter()
            .find(|other| other.kind == PlayerKind::Ai);
        let opponent = added.cloned().unwrap_or(Player {
            kind: PlayerKind::Ai,
            think_ms: AI_THINK_TIME,
            ..Player::default()
        });
        let terms = Terms {
            ai_level: level as u8,
            rated: false,
            ..self.requested_terms(opponent, request)
        };
        let id = self.new_id();
        self.start_game(id.clone(), terms)
            .map_err(|why| error(400, &why.to_string()))?;
        Ok(reply(201, payloads::started_game(&self.running[&id])))
    }

    fn requested_terms(&mut self, opponent: Player, request: &Request) -> Terms {
        let number = |name: &str| request.field(name)?.parse::<u32>().ok().map(u64::from);
        let white = match request.field("color").as_deref() {
            None | Some("white") => true,
            Some("random") => self.rng.bool(),
            Some(_) => false,
        };
        Terms {
            opponent,
            white,
            random_color: request.field("color").as_deref() == Some("random"),
            initial_ms: number("clock.limit").map(|seconds| seconds * 1000),
            increment_ms: number("clock.increment").unwrap_or(0) * 1000,
            days_per_turn: request.field("days").and_then(|days| days.parse().ok()),
            rated: request.is_true("rated"),
            variant: request.field("variant").unwrap_or("standard".into()),
            ..Terms::default()
        }
    }
}
