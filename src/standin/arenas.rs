//! Arena tournaments. A bot that has joined is paired again and again until it withdraws.

use anyhow::Context;
use serde::Deserialize;
use serde_json::json;

use super::api::{ApiResult, OK_BODY, error, not_found, success};
use super::limits::Counter;
use super::payloads::set_optional;
use super::site::Site;
use super::terms::{Terms, TimeControl};
use super::{ArenaReport, Millis, Request};

/// A pairing is decided this long before its game starts. A withdrawal does not undo it.
const PAIRING_LEAD: Millis = 300;
/// For this long after a withdrawal, joining gets a 400.
const REJOIN_PAUSE: Millis = 120_000;

/// What a test chooses about an arena.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArenaSetup {
    id: String,
    /// Of each of its games.
    terms: Terms,
    bots_allowed: bool,
    /// It finishes once the bot has been paired this often.
    games: Option<u32>,
    /// It can be joined before it starts.
    starts_in_ms: Millis,
    /// It finishes this long after it starts.
    lasts_ms: Option<Millis>,
    /// From joining, or from the end of a game, to the next game.
    pairing_ms: Millis,
    /// A bot that withdraws while it waits always gets one more game, 300 ms later at most.
    /// Otherwise only a game that was due within those 300 ms still starts.
    crosses_withdrawal: bool,
    /// Joining needs this `password`.
    password: Option<String>,
    /// Makes it a team battle, and joining needs this `team`.
    team: Option<String>,
}

impl Default for ArenaSetup {
    fn default() -> Self {
        Self {
            id: "arena".into(),
            terms: Terms::default(),
            bots_allowed: true,
            games: None,
            starts_in_ms: 0,
            lasts_ms: None,
            pairing_ms: 1000,
            crosses_withdrawal: false,
            password: None,
            team: None,
        }
    }
}

#[derive(Default)]
pub struct Arena {
    setup: ArenaSetup,
    starts_at: Millis,
    /// The bot has joined and not withdrawn since.
    joined: bool,
    games_started: u32,
    withdrew_at: Option<Millis>,
    /// When the bot's next game starts.
    pub pairs_at: Option<Millis>,
}

impl Arena {
    fn ends_at(&self) -> Option<Millis> {
        Some(self.starts_at.saturating_add(self.setup.lasts_ms?))
    }

    /// Lichess deletes an arena that ends with no game.
    fn is_deleted(&self, now: Millis) -> bool {
        self.games_started == 0 && self.ends_at().is_some_and(|end| end <= now)
    }

    fn is_finished(&self, now: Millis) -> bool {
        let has_had_its_games = self.setup.games.is_some_and(|n| self.games_started >= n);
        has_had_its_games || self.ends_at().is_some_and(|end| end <= now)
    }

    /// The bot is free for a game.
    pub fn queue_for_pairing(&mut self, now: Millis) {
        if self.joined && self.pairs_at.is_none() {
            self.pairs_at = Some(
                now.max(self.starts_at)
                    .saturating_add(self.setup.pairing_ms),
            );
        }
    }

    /// Why the bot cannot join, if it cannot.
    fn refusal(&self, request: &Request, now: Millis) -> Option<&'static str> {
        let setup = &self.setup;
        if !setup.bots_allowed || self.is_finished(now) {
            Some("You cannot join this tournament")
        } else if setup.password.is_some() && request.field("password") != setup.password {
            Some("Wrong entry code")
        } else if setup.team.is_some() && request.field("team") != setup.team {
            Some("Missing team")
        } else if self.withdrew_at.is_some_and(|at| now - at < REJOIN_PAUSE) {
            Some("Your pause is not over yet")
        } else {
            None
        }
    }

    pub fn report(&self, now: Millis) -> ArenaReport {
        ArenaReport {
            joined: self.joined && !self.is_finished(now),
            games: self.games_started,
        }
    }
}

impl Site {
    pub fn add_arena(&mut self, setup: ArenaSetup) -> anyhow::Result<()> {
        setup.terms.validate()?;
        let starts_at = self.now().saturating_add(setup.starts_in_ms);
        let arena = Arena {
            starts_at,
            setup,
            ..Arena::default()
        };
        self.arenas.insert(arena.setup.id.clone(), arena);
        Ok(())
    }

    pub fn move_arena(&mut self, id: &str, starts_in: Millis) -> anyhow::Result<()> {
        let now = self.now();
        let arena = self.arenas.get_mut(id).context("there is no such arena")?;
        arena.starts_at = now.saturating_add(starts_in);
        arena.pairs_at = None;
        arena.queue_for_pairing(now);
        Ok(())
    }

    pub fn show_arena(&self, id: &str) -> ApiResult {
        let now = self.now();
        let arena = self.arenas.get(id).filter(|arena| !arena.is_deleted(now));
        let arena = arena.ok_or_else(not_found)?;
        let setup = &arena.setup;
        let mut object =
            json!({"id": id, "variant": setup.terms.variant, "rated": setup.terms.rated});
        if let TimeControl::Clock { initial, increment } = setup.terms.time_control() {
            object["clock"] = json!({"limit": initial / 1000, "increment": increment / 1000});
        }
        if arena.is_finished(now) {
            object["isFinished"] = true.into();
        } else if now < arena.starts_at {
            object["secondsToStart"] = ((arena.starts_at - now) / 1000).into();
        } else {
            object["isStarted"] = true.into();
            let seconds = arena.ends_at().map(|end| (end - now) / 1000);
            set_optional(&mut object, "secondsToFinish", seconds);
        }
        set_optional(&mut object, "botsAllowed", setup.bots_allowed);
        set_optional(&mut object, "private", setup.password.is_some());
        if let Some(team) = &setup.team {
            object["teamBattle"] = json!({"teams": {team: [team, null]}});
        }
        success(object)
    }

    pub fn join_arena(&mut self, id: &str, request: &Request) -> ApiResult {
        let now = self.now();
        let arena = self.arenas.get_mut(id).ok_or_else(not_found)?;
        if let Some(why) = arena.refusal(request, now) {
            return Err(error(400, why));
        }
        if !arena.joined && arena.withdrew_at.is_none() {
            self.limits
                .enforce(Counter::FirstJoins, now)
                .map_err(|_| error(400, "You are joining too many tournaments"))?;
            self.limits.spend(Counter::FirstJoins, 1, now);
        }
        arena.joined = true;
        let mut games = self.running.values();
        if !games.any(|game| game.terms.arena.as_deref() == Some(id)) {
            arena.queue_for_pairing(now);
        }
        success(OK_BODY)
    }

    pub fn withdraw_from_arena(&mut self, id: &str) -> ApiResult {
        let now = self.now();
        let arena = self.arenas.get_mut(id).ok_or_else(not_found)?;
        if arena.joined {
            arena.joined = false;
            arena.withdrew_at = Some(now);
            let latest = now + PAIRING_LEAD;
            arena.pairs_at = if arena.setup.crosses_withdrawal && arena.starts_at <= now {
                arena.pairs_at.map(|at| at.min(latest))
            } else {
                arena.pairs_at.filter(|&at| at <= latest)
            };
        }
        success(OK_BODY)
    }

    pub fn start_due_pairings(&mut self) {
        let now = self.now();
        let mut pairings = Vec::new();
        for (id, arena) in &mut self.arenas {
            if arena.pairs_at.is_none_or(|at| now < at) {
                continue;
            }
            arena.pairs_at = None;
            if !arena.is_finished(now) {
                arena.games_started += 1;
                pairings.push(Terms {
                    arena: Some(id.clone()),
                    ..arena.setup.terms.clone()
                });
            }
        }
        for terms in pairings {
            let id = self.new_id();
            // Terms with illegal moves start no game.
            let _ = self.start_game(id, terms);
        }
    }
}
