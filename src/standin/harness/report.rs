//! What tests can learn about the stand-in and the bot's conduct.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use serde_json::{Value, json};

use crate::standin::game::ServerGame;
use crate::standin::site::Topic;
use crate::standin::{Millis, Request, Route, Standin};

const MAX_CALLS_KEPT: usize = 5000;

#[derive(Clone, Serialize)]
pub struct CallReport {
    pub at: Millis,
    pub kind: Route,
    pub path: String,
    pub form: BTreeMap<String, String>,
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
        // The body of a token test is the token, and no form.
        let fields = request.fields().filter(|_| route != Route::TokenTest);
        if self.latest.len() == MAX_CALLS_KEPT {
            self.latest.pop_front();
        }
        self.latest.push_back(CallReport {
            at: now,
            kind: route,
            path: request.path.clone(),
            form: fields.collect(),
            port: request.port,
        });
    }
}

impl Standin {
    /// Games running, challenges open, and games finished.
    pub fn load(&self) -> (usize, usize, usize) {
        let site = &self.site;
        let open = site.challenges.len();
        (site.running.len(), open, site.finished.len())
    }

    /// Whether the bot has its event stream open.
    pub fn is_online(&self) -> bool {
        self.site.has_stream(&Topic::Events)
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
            over_budget: self.harness.over_budget,
            most_calls: site.limits.all_calls.peak,
            most_side_calls: site.limits.side_calls.peak,
            calls: self.harness.calls.latest.clone(),
            call_counts: self.harness.calls.counts.clone(),
            online: self.is_online(),
            violations: site.limits.violations.clone(),
            most_at_once: site.most_at_once,
            faults: self.harness.faults.injected,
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
