//! The bot against the stand-in, through the real wire format, in simulated time.

mod admission;
mod arenas;
mod call_limit;
mod challenges;
mod comparison;
mod correspondence;
mod endings;
mod games;
mod levels;
mod matchmaking;
mod missed_games;
mod offers;
mod openings;
mod process;
mod random;
mod rating;
mod recording;
mod reference;
mod reviews;
mod rivals;
mod season;
mod slow_network;
mod steering;
mod stream_health;
mod streams;
mod waits;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use shakmaty::Position;

use crate::bot::Bot;
use crate::bot::context::Context;
use crate::bot::context::message::{
    Action, Exit, Input, ReviewJob, SearchJob, SearchPriority, SearchReport, Serial,
};
use crate::bot::context::operator_command::{OperatorCommand, Report, RequestId};
use crate::bot::memory::persistent_state::{Remembered, StartupState};
use crate::config::Settings;
use crate::engine::Score;
use crate::engine::experience::Experience;
use crate::lichess::account::Account;
use crate::lichess::{Call, Ending, Id};
use crate::rules::uci;
use crate::standin::{
    ArenaReport, CallReport, Connection, GameReport, Packet, Route, Setup, Standin,
};
use crate::status::Snapshot;
use crate::store::{Change, GameRecord, GameReview, Outcome};
use crate::util::problem::{Notice, Problem};
use crate::util::time::{Moment, Now};
use process::{Pending, Sockets, Timer};
use reference::Reference;

const START: Duration = Duration::from_secs(1_800_000_000);
const DAY: f64 = 24.0 * 3600.0;

/// How the stand-in for the engine behaves.
#[derive(Clone, Copy, PartialEq)]
enum Engine {
    Quick,
    /// Uses all the time that it may.
    Slow,
    /// Never answers.
    Stuck,
    /// Takes up to twice the time that it aims for.
    Typical,
    /// As `Typical`, but now and then hangs, fails or suggests nonsense.
    Erratic,
}

struct Sim {
    /// The true time, which the stand-in and the bot's monotonic clock follow.
    now: Duration,
    /// How far the system's clock on the bot's machine is behind, in seconds.
    clock_error: f64,
    rng: fastrand::Rng,
    settings: Arc<Settings>,
    server: Standin,
    /// None while the process is not running.
    bot: Option<Bot>,
    /// Plays in place of the bot.
    reference: Option<Reference>,
    recording: Option<recording::Recording>,
    engine: Engine,
    engine_takes_to_prepare: Duration,
    score: i32,
    sockets: Sockets,
    pending: BTreeMap<Connection, Pending>,
    timers: BTreeMap<(Duration, u64), Timer>,
    jobs: HashMap<Id, SearchJob>,
    ponder_hits: usize,
    /// Since when each game has been searching on its own clock, and for how long in all.
    thinking_since: HashMap<Id, Duration>,
    thought: HashMap<String, Duration>,
    /// It ends only when a test says so.
    review: Option<ReviewJob>,
    reviews: HashMap<String, GameReview>,
    memory: Option<String>,
    records: BTreeMap<String, GameRecord>,
    rating_changes: HashMap<String, i32>,
    /// The moves sent in each game, without immediate repeats.
    sent: HashMap<String, Vec<String>>,
    reports: HashMap<RequestId, Report>,
    exit: Option<Exit>,
    starts: u64,
    /// The results that were announced, in all runs.
    games_counted: usize,
    notices: Vec<Notice>,
    planted_panics: usize,
}

fn account() -> Account {
    Account {
        id: Id::try_from("thrice".to_owned()).unwrap(),
        name: "Thrice".into(),
        is_bot: true,
        rating: Some(2000),
    }
}

impl Sim {
    /// A stand-in, and a bot that has yet to start.
    fn stopped(settings: &str, seed: u64) -> Self {
        let mut server = Standin::new(Setup {
            seed,
            ..Setup::default()
        });
        server.command(json!({"latency": 20}), START).unwrap();
        Self {
            now: START,
            clock_error: 0.0,
            rng: fastrand::Rng::with_seed(seed),
            settings: Arc::new(crate::config::for_test(settings)),
            server,
            bot: None,
            reference: None,
            recording: None,
            engine: Engine::Quick,
            engine_takes_to_prepare: Duration::ZERO,
            score: 0,
            sockets: Sockets::default(),
            pending: BTreeMap::new(),
            timers: BTreeMap::new(),
            jobs: HashMap::new(),
            ponder_hits: 0,
            thinking_since: HashMap::new(),
            thought: HashMap::new(),
            review: None,
            reviews: HashMap::new(),
            memory: None,
            records: BTreeMap::new(),
            rating_changes: HashMap::new(),
            sent: HashMap::new(),
            reports: HashMap::new(),
            exit: None,
            starts: 0,
            games_counted: 0,
            notices: Vec::new(),
            planted_panics: 0,
        }
    }

    /// A bot that is online.
    fn new(settings: &str) -> Self {
        let mut sim = Self::stopped(settings, 1);
        sim.restart();
        sim.run(1.0);
        sim
    }

    fn moment(&self) -> Moment {
        Moment::after_epoch(self.now)
    }

    fn clocks(&self) -> Now {
        Now {
            moment: self.moment(),
            unix_time: Duration::from_secs_f64(self.now.as_secs_f64() - self.clock_error),
        }
    }

    fn kill(&mut self) {
        for connection in std::mem::take(&mut self.pending).into_keys() {
            self.server.hang_up(connection);
        }
        self.sockets.drop_idle();
        self.jobs.clear();
        self.review = None;
        self.timers.clear();
        self.bot = None;
    }

    fn restart(&mut self) {
        self.restart_without_signing_in();
        self.sign_in();
    }

    fn restart_without_signing_in(&mut self) {
        self.kill();
        self.starts += 1;
        self.exit = None;
        let mut experience = Experience::default();
        let mut ledger = crate::store::ledger::Ledger::default();
        let mut unfinished = Vec::new();
        for record in self.records.values() {
            record.add_to(&mut experience, &ledger);
            ledger.enter(&record.info, Moment::EARLIEST);
            if !record.info.has_known_ending() || record.info.may_lack_moves {
                unfinished.push(record.clone());
            }
        }
        let settings = self.settings.clone();
        let context = Context::new(settings, self.rng.fork(), self.clocks());
        self.bot = Some(Bot::new(
            context,
            StartupState {
                experience,
                unfinished,
            },
        ));
    }

    fn sign_in(&mut self) {
        let remembered = self.remembered();
        self.tell(Input::SignedIn(account(), Some(Box::new(remembered))));
    }

    fn sign_in_without_the_history(&mut self) {
        self.tell(Input::SignedIn(account(), None));
    }

    fn read_the_history(&mut self) {
        self.tell(Input::RememberedLate(Box::new(self.remembered())));
    }

    fn remembered(&self) -> Remembered {
        let stored = self.memory.as_ref();
        let state = stored.map(|json| Remembered::from_json(json, self.clocks()).unwrap());
        let games = self.records.values().map(|record| record.info.clone());
        Remembered {
            games: games
                .filter(|info| info.outcome != Outcome::Playing)
                .collect(),
            ..state.unwrap_or_default()
        }
    }

    /// Gives the stand-in a command, and returns the id that it made, if any.
    fn order(&mut self, command: Value) -> String {
        process::trace(self.now, &command);
        self.server
            .command(command, self.now)
            .unwrap()
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    fn fault(&mut self, on: &str, effect: Value, times: u32) {
        self.order(json!({"fault": {"on": on, "effect": effect, "times": times}}));
    }

    /// A fault that hits every request or line for a while.
    fn fault_for(&mut self, on: &str, effect: Value, seconds: u64) {
        self.order(json!({"fault": {"on": on, "effect": effect, "for_ms": seconds * 1000}}));
    }

    /// Loses the next `times` lines of a kind of stream that have `text` in them.
    fn swallow(&mut self, on: &str, text: &str, times: u32) {
        let rule = json!({"on": on, "effect": "swallow", "containing": text, "times": times});
        self.order(json!({"fault": rule}));
    }

    fn in_game(&mut self, game: &str, command: Value) {
        self.order(json!({"in": [game, command]}));
    }

    fn opponent_moves(&mut self, game: &str, mv: &str) {
        self.in_game(game, json!({"move": mv}));
    }

    /// Starts a game against an opponent who moves only on command.
    fn start_manual(&mut self, mut terms: Value) -> String {
        terms["opponent"]["style"] = json!("manual");
        self.order(json!({"start": terms}))
    }

    /// A game in which we are Black, and wait for an opponent who moves on command, after
    /// `e2e4 e7e5 g1f3 b8c6`.
    fn game_in_progress(&mut self, initial_ms: u64) -> String {
        let moves = "e2e4 e7e5 g1f3 b8c6";
        let game =
            self.start_manual(json!({"white": false, "initial_ms": initial_ms, "moves": moves}));
        self.run(0.5);
        game
    }

    /// In such a game the opponent moves, and the bot must have answered within `seconds`.
    #[track_caller]
    fn answers_within(&mut self, game: &str, seconds: f64) {
        self.opponent_moves(game, "f1c4");
        self.run(seconds);
        assert_eq!(self.game(game).plies, 6, "{:?}", self.game(game));
    }

    fn run(&mut self, seconds: f64) {
        let end = self.now + Duration::from_secs_f64(seconds);
        for step in 0_u64.. {
            let most_steps = 20_000 + (seconds * 2000.0) as u64;
            assert!(
                step < most_steps,
                "time has stopped at {:?}",
                self.now - START
            );
            let wake_up = Some(self.next_wake_up() - Moment::EARLIEST);
            let timer = self.timers.keys().next().map(|key| key.0);
            let next = [self.server.next_event(), wake_up, timer]
                .into_iter()
                .flatten()
                .min();
            let Some(next) = next.filter(|&next| next <= end) else {
                break;
            };
            self.now = self.now.max(next);
            for (connection, packet) in self.server.advance(self.now) {
                self.receive(connection, packet);
            }
            while let Some(entry) = self.timers.first_entry()
                && entry.key().0 <= self.now
            {
                let timer = entry.remove();
                self.fire(timer);
            }
            if self.next_wake_up() <= self.moment() {
                self.tell(Input::Tick);
            }
        }
        self.now = end;
    }

    fn next_wake_up(&self) -> Moment {
        match (&self.bot, &self.reference) {
            (Some(bot), _) => bot.next_wake_up(),
            (None, Some(reference)) => reference.next_wake_up(),
            (None, None) => Moment::NEVER,
        }
    }

    /// Stops the bot's process for a while. What arrives meanwhile waits in its sockets.
    fn pause(&mut self, seconds: f64) {
        let length = Duration::from_secs_f64(seconds);
        self.order(json!({"paused": length.as_millis() as u64}));
        let end = self.now + length;
        let mut unread = Vec::new();
        while let Some(next) = self.server.next_event().filter(|&next| next <= end) {
            self.now = self.now.max(next);
            unread.extend(self.server.advance(self.now));
        }
        self.now = end;
        // A timer may be noticed before the sockets are.
        if self.rng.bool() {
            self.tell(Input::Tick);
        }
        for (connection, packet) in unread {
            self.receive(connection, packet);
        }
    }

    fn snapshot(&self) -> Snapshot {
        self.bot.as_ref().unwrap().snapshot(self.moment())
    }

    /// The text of each report of this problem, leaving out those of its end.
    fn problems(&self, problem: Problem) -> Vec<&str> {
        self.notices
            .iter()
            .filter(|notice| notice.problem == problem && !notice.is_over)
            .map(|notice| notice.text.as_str())
            .collect()
    }

    fn is_healthy(&self) -> bool {
        self.snapshot()
            .unhealthy_reason(self.moment(), self.settings.status.unhealthy_after)
            .is_none()
    }

    fn has_game(&self, id: &str) -> bool {
        self.server.summary().games.contains_key(id)
    }

    #[track_caller]
    fn game(&self, id: &str) -> GameReport {
        self.server.summary().games.remove(id).unwrap()
    }

    #[track_caller]
    fn arena(&self, id: &str) -> ArenaReport {
        self.server.summary().arenas.remove(id).unwrap()
    }

    fn calls(&self, route: Route) -> Vec<CallReport> {
        let calls = self.server.summary().calls.into_iter();
        calls.filter(|call| call.kind == route).collect()
    }

    /// The game or user at the end of the path of each call to a route.
    fn targets(&self, route: Route) -> Vec<String> {
        self.calls(route)
            .iter()
            .map(|call| call.path.rsplit('/').next().unwrap().to_owned())
            .collect()
    }

    /// One form field of each call to a route. Each must have it.
    fn fields(&self, route: Route, field: &str) -> Vec<String> {
        self.calls(route)
            .iter()
            .map(|call| call.form[field].clone())
            .collect()
    }
}

/// Whatever else a test is about, nothing may panic, break a limit or send an illegal move.
impl Drop for Sim {
    fn drop(&mut self) {
        if !std::thread::panicking() && self.reference.is_none() {
            self.kill();
            assert_eq!(
                self.problems(Problem::Bug).len(),
                self.planted_panics,
                "panics in the bot"
            );
            let report = self.server.summary();
            assert_eq!(report.violations, [""; 0]);
            for (id, game) in &report.games {
                assert_eq!(game.illegal_moves, 0, "{id}: {game:?}");
            }
        }
    }
}
