//! Stands in for `bot::runtime`: carries the bot's actions out, and its inputs back.

use std::sync::LazyLock;

use super::*;
use crate::bot::context::outbox::CALL_TIMEOUT;
use crate::lichess::ndjson::Framer;
use crate::lichess::{CallKind, Failure, StreamEvent};
use crate::standin::Request;
use crate::status::Measurement;

/// A request that has not ended.
pub enum Pending {
    Call(Serial, Socket),
    Stream(Serial, Framer),
}

impl Pending {
    fn serial(&self) -> Serial {
        match self {
            Self::Call(serial, _) | Self::Stream(serial, _) => *serial,
        }
    }
}

pub struct Socket {
    port: u64,
    for_moves: bool,
}

/// The client's sockets. As in the real pools, the one used last is used first.
#[derive(Default)]
pub struct Sockets {
    last_port: u64,
    /// Sockets up to this port are no longer kept.
    dropped_up_to: u64,
    idle: Vec<Socket>,
}

impl Sockets {
    fn new_port(&mut self) -> u64 {
        self.last_port += 1;
        self.last_port
    }

    fn take(&mut self, for_moves: bool) -> Socket {
        match self
            .idle
            .iter()
            .rposition(|idle| idle.for_moves == for_moves)
        {
            Some(index) => self.idle.remove(index),
            None => Socket {
                port: self.new_port(),
                for_moves,
            },
        }
    }

    fn keep(&mut self, socket: Socket) {
        if socket.port > self.dropped_up_to {
            self.idle.push(socket);
        }
    }

    pub fn drop_idle(&mut self) {
        self.idle.clear();
        self.dropped_up_to = self.last_port;
    }
}

pub enum Timer {
    Timeout(Connection),
    Search(Id, Serial),
    Report(Id, Serial),
    EngineReady(Id),
}

/// Prints an input, an action or an order to the server, if `SIMULATION_TRACE` is set.
pub fn trace(now: Duration, event: &dyn std::fmt::Debug) {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| std::env::var_os("SIMULATION_TRACE").is_some());
    if *IS_ON {
        println!("{:.3} {event:?}", (now - START).as_secs_f64());
    }
}

fn failure_of(packet: &Packet) -> Option<Failure> {
    match packet {
        Packet::Reply { status: 200, .. } | Packet::Head | Packet::Bytes(_) | Packet::End => None,
        Packet::Reply {
            status,
            headers,
            body,
        } => {
            let retry_after = headers.first().map(|(_, value)| value.as_str());
            Some(Failure::from_response(*status, retry_after, body))
        }
        Packet::Cut => Some(Failure::Indeterminate("connection lost".into())),
    }
}

impl Sim {
    pub(super) fn receive(&mut self, connection: Connection, packet: Packet) {
        let Some(pending) = self.pending.remove(&connection) else {
            return;
        };
        let failure = failure_of(&packet);
        let inputs = match (pending, packet) {
            (Pending::Call(serial, socket), Packet::Reply { body, .. }) => {
                self.sockets.keep(socket);
                vec![Input::Reply(serial, failure.map_or(Ok(body), Err))]
            }
            (Pending::Call(serial, _), _) => vec![Input::Reply(serial, Err(failure.unwrap()))],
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
        for input in inputs {
            self.tell(input);
        }
    }

    pub(super) fn tell(&mut self, input: Input) {
        let now = self.clocks();
        trace(self.now, &input);
        let actions = match (&mut self.bot, &mut self.reference) {
            (Some(bot), _) => match &mut self.recording {
                Some(recording) => recording.handle(bot, input, now),
                None => bot.handle(input, now),
            },
            (None, Some(reference)) => reference.handle(input, now.moment),
            (None, None) => return,
        };
        for action in actions {
            trace(self.now, &action);
            self.perform(action);
        }
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Call(serial, call) => self.call(serial, &call),
            Action::Open(serial, call) => {
                let port = self.sockets.new_port();
                let connection = self.connect(&call, port);
                self.pending
                    .insert(connection, Pending::Stream(serial, Framer::default()));
            }
            Action::Close(serial) => {
                let closed = self
                    .pending
                    .extract_if(.., |_, pending| pending.serial() == serial);
                for (connection, _) in closed {
                    self.server.hang_up(connection);
                }
            }
            Action::DropIdleConnections => self.sockets.drop_idle(),
            Action::PrepareEngine(game) => {
                self.set_timer(self.engine_takes_to_prepare, Timer::EngineReady(game));
            }
            Action::Search(game, job) => {
                let ponder = job.priority == SearchPriority::Ponder;
                self.jobs.insert(game.clone(), *job);
                if !ponder {
                    self.start_clock(game);
                }
            }
            Action::PonderHit(game) => {
                self.ponder_hits += 1;
                self.start_clock(game);
            }
            Action::StopSearch(game) | Action::ReleaseEngine(game) => {
                self.jobs.remove(&game);
            }
            Action::Save(Change::Game(record)) => {
                let id = record.info.id.clone();
                let change = record.info.rating_change;
                self.rating_changes
                    .extend(change.map(|change| (id.clone(), change)));
                let record = match self.records.remove(&id) {
                    Some(stored) => crate::store::merge(stored, *record),
                    None => *record,
                };
                self.records.insert(id, record);
            }
            Action::Save(Change::Memory { json, .. }) => self.memory = Some(json),
            Action::Save(Change::Rating { game, change }) => {
                if let Some(record) = self.records.get_mut(&game) {
                    record.info.rating_change = Some(change);
                }
                self.rating_changes.insert(game, change);
            }
            Action::StartReview(job) => assert_eq!(self.review.replace(*job), None),
            Action::StopReview => self.review = None,
            Action::Save(Change::Review { game, review }) => {
                self.reviews.insert(game, review);
            }
            Action::Measure(Measurement::GameOver(_)) => self.games_counted += 1,
            // `tests/binary` covers what is read from the history.
            Action::Save(Change::Decline { .. })
            | Action::FindUnreviewed(_)
            | Action::ReadBook
            | Action::Measure(_) => {}
            Action::Notify(notice) => self.notices.push(notice),
            Action::Report(request, report) => {
                self.reports.insert(request, report);
            }
            Action::Exit(exit) => {
                self.exit = Some(exit);
                self.kill();
            }
        }
    }

    fn call(&mut self, serial: Serial, call: &Call) {
        if let Call::Move { game, uci, .. } = call {
            if let Some(since) = self.thinking_since.remove(game) {
                *self.thought.entry(game.to_string()).or_default() += self.now - since;
            }
            let sent = self.sent.entry(game.to_string()).or_default();
            if sent.last() != Some(uci) {
                sent.push(uci.clone());
            }
        }
        let for_moves = matches!(call.kind(), CallKind::Move | CallKind::UserStatus);
        let socket = self.sockets.take(for_moves);
        let connection = self.connect(call, socket.port);
        self.set_timer(CALL_TIMEOUT, Timer::Timeout(connection));
        self.pending
            .insert(connection, Pending::Call(serial, socket));
    }

    fn connect(&mut self, call: &Call, port: u64) -> Connection {
        let target = call.path();
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let form = call.form();
        let token = Setup::default().token;
        let body = if *call == Call::TestToken {
            token.clone()
        } else {
            url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(form.iter().flatten())
                .finish()
        };
        let request = Request {
            post: form.is_some(),
            path: path.into(),
            query: query.into(),
            body,
            token: Some(token),
            accept: call.accept().into(),
            port,
            ..Request::default()
        };
        self.server.connect(request, self.now)
    }

    fn set_timer(&mut self, after: Duration, timer: Timer) {
        self.timers
            .insert((self.now + after, self.rng.u64(..)), timer);
    }

    pub(super) fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Timeout(connection) => self.receive(connection, Packet::Cut),
            Timer::Search(game, serial) => self.finish_search(&game, serial),
            Timer::Report(game, serial) => self.report_move(&game, serial),
            Timer::EngineReady(game) => self.tell(Input::EngineReady(game)),
        }
    }

    fn start_clock(&mut self, game: Id) {
        let SearchJob {
            serial, time_limit, ..
        } = self.jobs[&game];
        self.thinking_since.insert(game.clone(), self.now);
        let time = match self.engine {
            Engine::Quick => time_limit.hard.min(Duration::from_millis(10)),
            Engine::Slow => {
                // As a real search does, it has a move to offer long before it ends.
                self.set_timer(
                    Duration::from_millis(5),
                    Timer::Report(game.clone(), serial),
                );
                time_limit.hard
            }
            Engine::Stuck => return,
            Engine::Erratic if self.rng.u8(..50) == 0 => return,
            Engine::Typical | Engine::Erratic => {
                self.set_timer(
                    Duration::from_millis(5),
                    Timer::Report(game.clone(), serial),
                );
                time_limit
                    .soft
                    .unwrap()
                    .mul_f64(self.rng.f64() * 2.0)
                    .min(time_limit.hard)
            }
        };
        self.set_timer(time, Timer::Search(game, serial));
    }

    pub(super) fn finish_search(&mut self, game: &Id, serial: Serial) {
        self.report_move(game, serial);
        self.tell(Input::SearchEnded(serial));
    }

    /// Suggests a random move, and expects the first legal reply.
    fn report_move(&mut self, game: &Id, serial: Serial) {
        let Some(job) = self.jobs.get(game).filter(|job| job.serial == serial) else {
            return;
        };
        let mut position = job.game.position().clone();
        let best = self.rng.choice(position.legal_moves()).unwrap();
        position.play_unchecked(best);
        let mut report = SearchReport {
            best: uci(best),
            reply: position.legal_moves().first().map(|&mv| uci(mv)),
            score: Score(self.score),
            depth: 9,
            nodes: 1,
            nodes_per_second: 1,
        };
        if self.engine == Engine::Erratic {
            match self.rng.u8(..50) {
                0 => return,
                1 => report.best = "a1a1".into(),
                _ => {}
            }
        }
        self.tell(Input::SearchReport(serial, report));
    }
}
