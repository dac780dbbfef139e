//! The brain against the stand-in, through the real wire format, in simulated time.

mod challenges;
mod games;
mod matchmaking;
mod openings;
mod random;
mod streams;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use shakmaty::Position;

use super::account::Account;
use super::brain::Brain;
use super::context::Context;
use super::losing_moves::LosingMoves;
use super::message::{Action, Exit, Input, SearchJob, SearchReport, Serial};
use super::outbox::Outbox;
use super::persistent_state::PersistentState;
use super::timers::Timers;
use crate::config::Settings;
use crate::engine::Score;
use crate::lichess::ndjson::Framer;
use crate::lichess::{Call, Failure, Id, StreamEvent};
use crate::rules::uci;
use crate::standin::{Connection, Packet, Request, Setup, Standin};
use crate::status::Snapshot;
use crate::store::{Change, GameRecord, Outcome};
use crate::time::Moment;

const START: Duration = Duration::from_secs(1_800_000_000);

/// How the stand-in for the engine behaves.
#[derive(Clone, Copy, PartialEq)]
enum Engine {
    Quick,
    /// Uses all the time that it may.
    Slow,
    /// Never answers.
    Stuck,
    /// Takes any time, and now and then hangs, fails or suggests nonsense.
    Erratic,
}

enum Pending {
    Call(Call),
    Stream(Serial, Framer),
}

enum Timer {
    Timeout(Connection),
    Search(Id, Serial),
}

struct Sim {
    now: Duration,
    rng: fastrand::Rng,
    settings: Arc<Settings>,
    server: Standin,
    /// None while the process is not running.
    brain: Option<Brain>,
    engine: Engine,
    score: i32,
    pending: BTreeMap<Connection, Pending>,
    timers: BTreeMap<(Duration, u64), Timer>,
    jobs: HashMap<Id, SearchJob>,
    ponder_hits: usize,
    memory: Option<String>,
    records: BTreeMap<String, GameRecord>,
    /// The moves sent in each game, without immediate repeats.
    sent: HashMap<String, Vec<String>>,
    exit: Option<Exit>,
    /// Panics that the brain caught, less those that the test planted.
    panics: i64,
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
            rng: fastrand::Rng::with_seed(seed),
            settings: Arc::new(crate::config::for_test(settings)),
            server,
            brain: None,
            engine: Engine::Quick,
            score: 0,
            pending: BTreeMap::new(),
            timers: BTreeMap::new(),
            jobs: HashMap::new(),
            ponder_hits: 0,
            memory: None,
            records: BTreeMap::new(),
            sent: HashMap::new(),
            exit: None,
            panics: 0,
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

    fn kill(&mut self) {
        std::mem::take(&mut self.pending)
            .into_keys()
            .for_each(|connection| self.server.hang_up(connection));
        self.jobs.clear();
        if let Some(brain) = self.brain.take() {
            self.panics += i64::from(brain.panics());
        }
    }

    fn restart(&mut self) {
        self.kill();
        let account = Account {
            id: Id::try_from("thrice".to_owned()).unwrap(),
            name: "Thrice".into(),
            is_bot: true,
        };
        let (state, limiter) = self
            .memory
            .as_ref()
            .map(|json| PersistentState::from_json(json, self.moment()).unwrap())
            .unwrap_or_default();
        let unfinished = self
            .records
            .values()
            .filter(|record| record.info.outcome == Outcome::Playing)
            .cloned()
            .collect();
        let mut losing_moves = LosingMoves::default();
        self.records
            .values()
            .for_each(|record| losing_moves.learn(record));
        self.brain = Some(Brain::new(
            Context {
                settings: self.settings.clone(),
                account,
                rng: self.rng.fork(),
                timers: Timers::at(self.moment()),
                outbox: Outbox::new(limiter),
                state,
                losing_moves,
            },
            unfinished,
        ));
        self.tell(Input::Tick);
    }

    /// Gives the stand-in a command, and returns the id that it made, if any.
    fn order(&mut self, command: Value) -> String {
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

    fn deed(&mut self, game: &str, deed: Value) {
        self.order(json!({"in": [game, deed]}));
    }

    /// A game in which we are Black, have replied to `e2e4 e7e5 g1f3`, and wait for an opponent who moves on command.
    fn game_in_progress(&mut self, initial_ms: u64) -> String {
        let game = self.order(json!({"start": {"opponent": {"style": "manual"}, "white": false, "initial_ms": initial_ms, "moves": "e2e4 e7e5 g1f3 b8c6"}}));
        self.run(0.5);
        game
    }

    fn run(&mut self, seconds: f64) {
        let end = self.now + Duration::from_secs_f64(seconds);
        for step in 0_u64.. {
            assert!(
                step < 20_000 + (seconds * 2000.0) as u64,
                "time has stopped at {:?}",
                self.now - START
            );
            let due = [
                self.server.next_event(),
                self.brain
                    .as_ref()
                    .map(|brain| brain.next_wake_up() - Moment::EARLIEST),
                self.timers.keys().next().map(|key| key.0),
            ];
            let Some(next) = due.into_iter().flatten().min().filter(|&next| next <= end) else {
                break;
            };
            self.now = self.now.max(next);
            self.server
                .advance(self.now)
                .into_iter()
                .for_each(|(connection, packet)| self.receive(connection, packet));
            while let Some(entry) = self
                .timers
                .first_entry()
                .filter(|entry| entry.key().0 <= self.now)
            {
                match entry.remove() {
                    Timer::Timeout(connection) => self.receive(connection, Packet::Cut),
                    Timer::Search(game, serial) => self.finish_search(&game, serial),
                }
            }
            if self
                .brain
                .as_ref()
                .is_some_and(|brain| brain.next_wake_up() <= self.moment())
            {
                self.tell(Input::Tick);
            }
        }
        self.now = end;
    }

    fn receive(&mut self, connection: Connection, packet: Packet) {
        let Some(pending) = self.pending.remove(&connection) else {
            return;
        };
        let failure = match &packet {
            Packet::Reply { status: 200, .. } | Packet::Head | Packet::Bytes(_) | Packet::End => {
                None
            }
            Packet::Reply {
                status,
                headers,
                body,
            } => Some(Failure::from_response(
                *status,
                headers.first().map(|(_, value)| value.as_str()),
                body,
            )),
            Packet::Cut => Some(Failure::Indeterminate("connection lost".into())),
        };
        let inputs: Vec<Input> = match (pending, packet) {
            (Pending::Call(call), Packet::Reply { body, .. }) => {
                vec![Input::Reply(call, failure.map_or(Ok(body), Err))]
            }
            (Pending::Call(call), _) => vec![Input::Reply(call, Err(failure.unwrap()))],
            (Pending::Stream(serial, mut framer), packet) => {
                let events = match &packet {
                    Packet::Head => vec![StreamEvent::Opened],
                    Packet::Bytes(bytes) => framer.push(bytes).map(StreamEvent::Line).collect(),
                    Packet::Reply { status: 200, .. } => {
                        vec![StreamEvent::Opened, StreamEvent::Closed(None)]
                    }
                    _ => vec![StreamEvent::Closed(failure)],
                };
                if matches!(packet, Packet::Head | Packet::Bytes(_)) {
                    self.pending
                        .insert(connection, Pending::Stream(serial, framer));
                }
                events
                    .into_iter()
                    .map(|event| Input::Stream(serial, event))
                    .collect()
            }
        };
        if !self.pending.contains_key(&connection) {
            self.server.hang_up(connection);
        }
        inputs.into_iter().for_each(|input| self.tell(input));
    }

    fn tell(&mut self, input: Input) {
        let now = self.moment();
        let actions = self
            .brain
            .as_mut()
            .map(|brain| brain.handle(input, now))
            .unwrap_or_default();
        actions.into_iter().for_each(|action| self.perform(action));
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Call(call) => {
                if let Call::Move { game, uci, .. } = &call {
                    let sent = self.sent.entry(game.to_string()).or_default();
                    sent.push(uci.clone());
                    sent.dedup();
                }
                let connection = self.connect(&call);
                self.set_timer(call.timeout(), Timer::Timeout(connection));
                self.pending.insert(connection, Pending::Call(call));
            }
            Action::Open(serial, call) => {
                let connection = self.connect(&call);
                self.pending
                    .insert(connection, Pending::Stream(serial, Framer::default()));
            }
            Action::Close(serial) => {
                let closed = self.pending.extract_if(
                    ..,
                    |_, pending| matches!(pending, Pending::Stream(open, _) if *open == serial),
                );
                closed.for_each(|(connection, _)| self.server.hang_up(connection));
            }
            Action::Search(game, job) => {
                let ponder = job.ponder;
                self.jobs.insert(game.clone(), *job);
                if !ponder {
                    self.start_clock(game);
                }
            }
            Action::PonderHit(game) => {
                self.ponder_hits += 1;
                self.start_clock(game);
            }
            Action::StopSearch(game) | Action::ReleaseEngine(game) => drop(self.jobs.remove(&game)),
            Action::Save(Change::Game(record)) => {
                drop(self.records.insert(record.info.id.clone(), *record))
            }
            Action::Save(Change::Memory { json, .. }) => self.memory = Some(json),
            Action::Save(Change::Rating { .. }) | Action::Measure(_) => {}
            Action::Exit(exit) => {
                self.exit = Some(exit);
                self.kill();
            }
        }
    }

    fn connect(&mut self, call: &Call) -> Connection {
        let (target, form) = (call.path(), call.form());
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let body = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(form.iter().flatten())
            .finish();
        let request = Request {
            post: form.is_some(),
            path: path.into(),
            query: query.into(),
            body,
            token: Some(Setup::default().token),
            ..Request::default()
        };
        self.server.connect(request, self.now)
    }

    fn set_timer(&mut self, after: Duration, timer: Timer) {
        self.timers
            .insert((self.now + after, self.rng.u64(..)), timer);
    }

    fn start_clock(&mut self, game: Id) {
        let SearchJob { serial, budget, .. } = self.jobs[&game];
        let time = match self.engine {
            Engine::Quick => budget.hard.min(Duration::from_millis(10)),
            Engine::Slow => budget.hard,
            Engine::Erratic if self.rng.u8(..50) > 0 => budget
                .soft
                .unwrap()
                .mul_f64(self.rng.f64() * 2.0)
                .min(budget.hard),
            Engine::Stuck | Engine::Erratic => return,
        };
        self.set_timer(time, Timer::Search(game, serial));
    }

    /// Suggests a random move that ends nothing, and expects the first legal reply.
    fn finish_search(&mut self, game: &Id, serial: Serial) {
        let Some(job) = self.jobs.get(game).filter(|job| job.serial == serial) else {
            return;
        };
        let mut position = job.game.position().clone();
        let best = self.rng.choice(position.legal_moves()).unwrap();
        position.play_unchecked(best);
        let reply = position.legal_moves().first().map(|&mv| uci(mv));
        let report = SearchReport {
            best: uci(best),
            reply,
            score: Score(self.score),
            depth: 9,
            nodes: 1,
            nodes_per_second: 1,
        };
        match if self.engine == Engine::Erratic {
            self.rng.u8(..50)
        } else {
            u8::MAX
        } {
            0 => {}
            1 => self.tell(Input::SearchReport(
                serial,
                SearchReport {
                    best: "a1a1".into(),
                    ..report
                },
            )),
            _ => self.tell(Input::SearchReport(serial, report)),
        }
        self.tell(Input::SearchEnded(serial));
    }

    fn snapshot(&self) -> Snapshot {
        self.brain.as_ref().unwrap().snapshot(self.moment())
    }

    fn is_healthy(&self) -> bool {
        self.snapshot()
            .unhealthy_reason(self.moment(), self.settings.status.unhealthy_after)
            .is_none()
    }

    fn game(&self, id: &str) -> Value {
        self.server.report()["games"][id].take()
    }

    fn calls(&self, kind: &str) -> Vec<Value> {
        self.server.report()["calls"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|call| call["kind"] == kind)
            .cloned()
            .collect()
    }

    /// The game or user at the end of the path of each call of a kind.
    fn targets(&self, kind: &str) -> Vec<String> {
        let target = |call: &Value| Some(call["path"].as_str()?.rsplit('/').next()?.to_owned());
        self.calls(kind)
            .iter()
            .map(|call| target(call).unwrap())
            .collect()
    }

    /// One form field of each call of a kind.
    fn fields(&self, kind: &str, field: &str) -> Vec<String> {
        self.calls(kind)
            .iter()
            .map(|call| call["form"][field].as_str().unwrap_or_default().to_owned())
            .collect()
    }
}

/// Whatever else a test is about, nothing may panic, break a limit or send an illegal move.
impl Drop for Sim {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.kill();
            assert_eq!(self.panics, 0, "panics in the brain");
            let report = self.server.report();
            assert_eq!(report["violations"], json!([]));
            assert!(
                report["games"]
                    .as_object()
                    .unwrap()
                    .values()
                    .all(|game| game["illegal_moves"] == 0)
            );
        }
    }
}
