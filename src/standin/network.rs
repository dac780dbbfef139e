//! The network between the client and the site, with its latency and its faults.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::api::{OK_BODY, Response};
use super::command::Command;
use super::faults::{self, Effect, Faults, Target};
use super::report::CallLog;
use super::request::Route;
use super::site::{Output, Setup, Site};
use super::{Millis, Request};

/// One request and its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Connection(u64);

#[derive(Clone, Debug, PartialEq)]
pub enum Packet {
    Reply {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
    /// The 200 that opens a stream.
    Head,
    Bytes(Vec<u8>),
    End,
    Cut,
}

impl Packet {
    fn reply(status: u16, body: String) -> Self {
        Self::Reply {
            status,
            headers: Vec::new(),
            body,
        }
    }

    fn line(text: &str) -> Self {
        Self::Bytes([text.as_bytes(), b"\n"].concat())
    }
}

enum InTransit {
    Request(Box<Request>, Option<Effect>),
    Packet(Packet),
}

struct OpenConnection {
    route: Route,
    /// When its latest packet reaches the client. No later one overtakes that.
    last_due: Duration,
}

pub struct Standin {
    pub(super) site: Site,
    pub(super) faults: Faults,
    pub(super) calls: CallLog,
    latency: Duration,
    down_until: Millis,
    /// Those that are neither hung up nor silent.
    connections: BTreeMap<Connection, OpenConnection>,
    /// By time of arrival, then in the order of sending.
    in_transit: BTreeMap<(Duration, u64), (Connection, InTransit)>,
    counter: u64,
}

impl Standin {
    pub fn new(setup: Setup) -> Self {
        Self {
            site: Site::new(setup),
            faults: Faults::default(),
            calls: CallLog::default(),
            latency: Duration::ZERO,
            down_until: 0,
            connections: BTreeMap::new(),
            in_transit: BTreeMap::new(),
            counter: 0,
        }
    }

    /// The client sends a request.
    pub fn connect(&mut self, request: Request, now: Duration) -> Connection {
        self.site.clock = now;
        let connection = Connection(self.next_number());
        let (route, _) = request.route();
        self.connections.insert(
            connection,
            OpenConnection {
                route,
                last_due: now,
            },
        );
        self.calls.add(route, &request, self.site.now());
        self.site.limits.note_call(route, self.site.now());

        let effect = if self.site.now() < self.down_until {
            Some(Effect::Cut)
        } else {
            self.draw_fault(Target::Route(route), &request.path)
        };
        let mut due = now + self.latency / 2;
        if let Some(Effect::Delay(millis)) = effect {
            due += Duration::from_millis(millis);
        }
        let key = (due, self.next_number());
        let request = InTransit::Request(Box::new(request), effect);
        self.in_transit.insert(key, (connection, request));
        connection
    }

    pub fn hang_up(&mut self, connection: Connection) {
        self.connections.remove(&connection);
        self.site.unsubscribe(connection);
    }

    /// Carries out one command (see `command.rs`) and gives its result.
    pub fn command(&mut self, command: Value, now: Duration) -> anyhow::Result<Value> {
        self.site.clock = now;
        match serde_json::from_value(command)? {
            Command::Fault(rule) => self.faults.add(rule, self.site.now()),
            Command::Heal => self.faults.clear(),
            Command::Latency(millis) => self.latency = Duration::from_millis(millis),
            Command::Outage(millis) => {
                self.down_until = self.site.now().saturating_add(millis);
                let connections: Vec<Connection> = self.connections.keys().copied().collect();
                for connection in connections {
                    self.finish(connection, Packet::Cut);
                }
            }
            Command::Site(command) => {
                return self.site.run_command(serde_json::from_value(command)?);
            }
        }
        Ok(Value::Null)
    }

    pub fn next_event(&self) -> Option<Duration> {
        let times = [
            (!self.site.output.is_empty()).then_some(self.site.clock),
            self.site.next_event().map(Duration::from_millis),
            self.in_transit.keys().next().map(|key| key.0),
        ];
        times.into_iter().flatten().min()
    }

    /// Moves time on, and gives the packets that reach the client. Bytes that are due together
    /// come as one chunk.
    pub fn advance(&mut self, now: Duration) -> Vec<(Connection, Packet)> {
        self.site.clock = now;
        let mut arrived: Vec<(Connection, Packet)> = Vec::new();
        loop {
            self.site.tick();
            for (connection, output) in std::mem::take(&mut self.site.output) {
                match output {
                    Output::Line(line) => self.send_line(connection, &line),
                    Output::End => self.finish(connection, Packet::End),
                }
            }
            let Some(entry) = self
                .in_transit
                .first_entry()
                .filter(|entry| entry.key().0 <= now)
            else {
                return arrived;
            };
            match entry.remove() {
                (connection, InTransit::Request(request, effect)) => {
                    self.serve(connection, &request, effect);
                }
                (connection, InTransit::Packet(packet)) => {
                    if let Packet::Bytes(more) = &packet
                        && let Some((last, Packet::Bytes(chunk))) = arrived.last_mut()
                        && *last == connection
                    {
                        chunk.extend(more);
                    } else {
                        arrived.push((connection, packet));
                    }
                }
            }
        }
    }

    /// A request reaches the site, or whatever answers in its place.
    fn serve(&mut self, connection: Connection, request: &Request, effect: Option<Effect>) {
        let (route, _) = request.route();
        let is_stream = matches!(route, Route::EventStream | Route::GameStream);
        let packet = match effect {
            Some(Effect::Hang) => return,
            Some(Effect::Cut) => Packet::Cut,
            Some(Effect::Status(status)) => Packet::reply(
                status,
                format!("<html><body><h1>{status}</h1></body></html>"),
            ),
            Some(Effect::Reply {
                status,
                body,
                headers,
            }) => Packet::Reply {
                status,
                headers,
                body: body.to_string(),
            },
            Some(Effect::Ignore) if is_stream => Packet::reply(200, String::new()),
            Some(Effect::Ignore) => Packet::reply(200, OK_BODY.to_owned()),
            _ => match (self.site.respond(connection, request), effect) {
                (_, Some(Effect::HoldReply)) => return self.silence(connection),
                (_, Some(Effect::LoseReply)) => Packet::Cut,
                (Response::Whole { status, body }, _) => Packet::reply(status, body),
                (Response::Stream, _) if self.connections.contains_key(&connection) => {
                    return self.send(connection, Packet::Head, 0);
                }
                (Response::Stream, _) => return self.hang_up(connection),
            },
        };
        if matches!(&packet, Packet::Reply { status: 429, body, .. } if !body.contains("vsBot")) {
            self.site.limits.note_429(route, self.site.now());
        }
        self.finish(connection, packet);
    }

    fn send_line(&mut self, connection: Connection, line: &str) {
        let target = match self.connections.get(&connection) {
            None => return,
            Some(open) if open.route == Route::EventStream => Target::EventLine,
            Some(_) => Target::GameLine,
        };
        let half = &line[..line.floor_char_boundary(line.len() / 2)];
        match self.draw_fault(target, line) {
            Some(Effect::Cut) => {
                self.send(connection, Packet::Bytes(half.into()), 0);
                self.finish(connection, Packet::Cut);
            }
            Some(Effect::Close) => self.finish(connection, Packet::End),
            Some(Effect::Silence) => self.silence(connection),
            Some(Effect::Swallow) => {}
            Some(Effect::Split) => {
                let size = self.site.rng.usize(1 + line.len() / 6..=1 + line.len());
                for (index, piece) in (0..).zip(format!("{line}\n").as_bytes().chunks(size)) {
                    self.send(connection, Packet::Bytes(piece.into()), 2 * index);
                }
            }
            Some(Effect::Duplicate) => {
                self.send(connection, Packet::line(&format!("{line}\n{line}")), 0);
            }
            Some(Effect::Junk) => {
                let lines = format!("{}{line}", faults::JUNK);
                self.send(connection, Packet::line(&lines), 0);
            }
            Some(Effect::Corrupt) => self.send(connection, Packet::line(half), 0),
            Some(Effect::Nulls) => {
                let line = faults::without_a_field(line, &mut self.site.rng);
                self.send(connection, Packet::line(&line), 0);
            }
            Some(Effect::Delay(millis)) => self.send(connection, Packet::line(line), millis),
            _ => self.send(connection, Packet::line(line), 0),
        }
    }

    fn draw_fault(&mut self, target: Target, text: &str) -> Option<Effect> {
        self.faults
            .draw(target, text, self.site.now(), &mut self.site.rng)
    }

    fn send(&mut self, connection: Connection, packet: Packet, late_ms: Millis) {
        let number = self.next_number();
        if let Some(open) = self.connections.get_mut(&connection) {
            let due = self.site.clock + self.latency / 2 + Duration::from_millis(late_ms);
            open.last_due = open.last_due.max(due);
            let packet = InTransit::Packet(packet);
            self.in_transit
                .insert((open.last_due, number), (connection, packet));
        }
    }

    /// Neither end is told.
    fn silence(&mut self, connection: Connection) {
        self.connections.remove(&connection);
    }

    fn finish(&mut self, connection: Connection, last: Packet) {
        self.send(connection, last, 0);
        self.hang_up(connection);
    }

    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }
}
