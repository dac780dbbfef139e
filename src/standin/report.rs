//! What tests can learn about the stand-in and the bot's conduct. None of it is Lichess's.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use serde_json::{Value, json};

use super::game::ServerGame;
use super::request::Route;
use super::site::Topic;
use super::{Millis, Request, Standin};

const MAX_CALLS_KEPT: usize = 5000;
const FORM_FIELDS_KEPT: [&str; 8] = [
    "password",
    "team",
    "reason",
    "room",
    "text",
    "color",
    "clock.limit",
    "offeringDraw",
];

#[derive(Clone, Serialize)]
pub struct CallReport {
    pub at: Millis,
    pub kind: Route,
    pub path: String,
    pub form: BTreeMap<&'static str, String>,
    port: u64,
}

/// The latest calls, and how many there were in all.
#[derive(Default)]
pub struct CallLog {
    latest: VecDeque<CallReport>,
    counts: BTreeMap<Route, u64>,
}

impl CallLog {
    pub fn add(&mut self, route: Route, request: &Request, now: Millis) {
        *self.counts.entry(route).or_default() += 1;
        let form = FORM_FIELDS_KEPT
            .into_iter()
            .filter_map(|name| Some((name, request.field(name)?)))
            .collect();
        if self.latest.len() == MAX_CALLS_KEPT {
            self.latest.pop_front();
        }
        self.latest.push_back(CallReport {
            at: now,
            kind: route,
            path: request.path.clone(),
            form,
            port: request.port,
        });
    }
}

/// A game as a spectator sees it.
#[cfg(feature = "lab")]
pub struct View {
    pub game: crate::rules::Game,
    pub clocks: shakmaty::ByColor<Millis>,
    pub status: String,
    pub winner: Option<shakmaty::Color>,
}

/// What has become of a challenge.
#[cfg(feature = "lab")]
pub enum Stage {
    /// It is still open.
    Challenge,
    Running,
    Finished,
    /// It was declined or cancelled.
    Gone,
}

impl Standin {
    #[cfg(feature = "lab")]
    pub fn stage(&self, id: &str) -> Stage {
        match self.site.game(id) {
            Some(game) if game.is_running() => Stage::Running,
            Some(_) => Stage::Finished,
            None if self.site.challenges.contains_key(id) => Stage::Challenge,
            None => Stage::Gone,
        }
    }

    /// Games running, challenges open, and games finished.
    #[cfg(test)]
    pub fn load(&self) -> (usize, usize, usize) {
        let site = &self.site;
        (
            site.running.len(),
            site.challenges.len(),
            site.finished.len(),
        )
    }

    /// Whether the bot has its event stream open.
    pub fn is_online(&self) -> bool {
        self.site.has_stream(&Topic::Events)
    }

    /// How a game stands.
    #[cfg(feature = "lab")]
    pub fn watch(&self, id: &str, now: std::time::Duration) -> Option<View> {
        let game = self.site.game(id)?;
        let now = now.as_millis() as Millis;
        Some(View {
            game: game.chess.clone(),
            clocks: shakmaty::ByColor::new_with(|color| game.clock(color, now)),
            status: game.status.clone(),
            winner: game.winner,
        })
    }

    pub fn report(&self) -> Value {
        json!(self.summary())
    }

    pub fn summary(&self) -> Report {
        let site = &self.site;
        let games = site.running.values().chain(site.finished.values());
        let arenas = site.arenas.iter();
        Report {
            games: games
                .map(|game| (game.id.clone(), GameReport::of(game, site.now())))
                .collect(),
            challenges: site.challenges.keys().cloned().collect(),
            arenas: arenas
                .map(|(id, arena)| (id.clone(), arena.report(site.now())))
                .collect(),
            over_budget: site.limits.over_budget,
            most_calls: site.limits.all_calls.peak,
            most_side_calls: site.limits.side_calls.peak,
            calls: self.calls.latest.clone(),
            call_counts: self.calls.counts.clone(),
            online: self.is_online(),
            violations: site.limits.violations.clone(),
            most_at_once: site.most_at_once,
            faults: self.faults.injected,
        }
    }
}

/// What has happened so far.
#[derive(Default, Serialize)]
pub struct Report {
    pub games: BTreeMap<String, GameReport>,
    /// Those that are open.
    pub challenges: Vec<String>,
    pub arenas: BTreeMap<String, ArenaReport>,
    /// Calls that were refused for being beyond the limit that all share.
    pub over_budget: u64,
    /// In one minute; and the same without moves.
    pub most_calls: usize,
    pub most_side_calls: usize,
    /// The latest, oldest first.
    pub calls: VecDeque<CallReport>,
    pub call_counts: BTreeMap<Route, u64>,
    pub online: bool,
    /// Limits that the bot broke.
    pub violations: Vec<String>,
    /// Of games with a real-time clock.
    pub most_at_once: usize,
    pub faults: u64,
}

#[derive(Serialize)]
pub struct ArenaReport {
    /// The bot can still be paired there.
    pub joined: bool,
    pub finished: bool,
    pub joins: u32,
    pub games: u32,
}

/// One game, from the bot's side.
#[derive(Debug, Default, Serialize)]
pub struct GameReport {
    pub status: String,
    pub won: Option<bool>,
    pub white: bool,
    pub opponent: String,
    pub moves: String,
    pub plies: usize,
    pub clock_ms: Millis,
    pub created_at: Millis,
    /// The bot has the game's stream open.
    pub attended: bool,
    pub illegal_moves: u32,
    pub stray_moves: u32,
    pub late_moves_played: u32,
    /// If the bot ran out of time or stayed away: its clock at the start of that turn.
    pub forfeit: Option<Millis>,
    pub forced_reply_micros: Vec<u64>,
}

impl GameReport {
    fn of(game: &ServerGame, now: Millis) -> Self {
        Self {
            status: game.status.clone(),
            won: game.winner.map(|winner| winner == game.bot_color()),
            white: game.terms.white,
            opponent: game.terms.opponent.id(),
            moves: game.move_list.clone(),
            plies: game.chess.ply(),
            clock_ms: game.clock(game.bot_color(), now),
            created_at: game.created_at,
            attended: game.absent_since.is_none(),
            illegal_moves: game.illegal_moves,
            stray_moves: game.stray_moves,
            late_moves_played: game.late_moves_played,
            forfeit: game.forfeited_with_clock,
            forced_reply_micros: game.forced_reply_micros.clone(),
        }
    }
}
