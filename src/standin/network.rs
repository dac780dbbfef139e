//! The network between the client and the world, with its latency and its faults.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use serde_json::{Value, json};

use super::api::{Response, route};
use super::command::Command;
use super::faults::{self, Effect, Faults};
use super::world::{Setup, Topic, World};
use super::{Millis, payloads};

const MAX_CALLS_KEPT: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Connection(u64);

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub post: bool,
    pub path: String,
    pub query: String,
    pub body: String,
    pub token: Option<String>,
    pub agent: String,
    /// The client's port, which tells its sockets apart.
    pub port: u16,
}

impl Request {
    /// A field of the form or of the query.
    pub fn field(&self, name: &str) -> Option<String> {
        let mut fields = [&self.body, &self.query]
            .into_iter()
            .flat_map(|text| url::form_urlencoded::parse(text.as_bytes()));
        fields
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }
}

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

enum Transit {
    Request(Box<Request>, Option<Effect>),
    Packet(Packet),
}

pub struct Standin {
    world: World,
    faults: Faults,
    latency: Duration,
    down_until: Millis,
    /// The connections that are neither hung up nor silent, each with when its last packet is due.
    lines: BTreeMap<Connection, Duration>,
    in_transit: BTreeMap<(Duration, u64), (Connection, Transit)>,
    counter: u64,
    calls: VecDeque<Value>,
    call_counts: HashMap<&'static str, u64>,
}

impl Standin {
    pub fn new(setup: Setup) -> Self {
        Self {
            world: World::new(setup),
            faults: Faults::default(),
            latency: Duration::ZERO,
            down_until: 0,
            lines: BTreeMap::new(),
            in_transit: BTreeMap::new(),
            counter: 0,
            calls: VecDeque::new(),
            call_counts: HashMap::new(),
        }
    }

    pub fn connect(&mut self, request: Request, now: Duration) -> Connection {
        self.world.clock = now;
        let (connection, kind) = (Connection(self.next_number()), route(&request).0);
        self.lines.insert(connection, now);
        *self.call_counts.entry(kind).or_default() += 1;
        let form: HashMap<&str, String> = ["reason", "room", "text", "color", "offeringDraw"]
            .into_iter()
            .filter_map(|name| Some((name, request.field(name)?)))
            .collect();
        self.calls.push_back(json!({"at": self.world.now(), "kind": kind, "path": request.path, "form": form, "port": request.port}));
        self.calls
            .drain(..self.calls.len().saturating_sub(MAX_CALLS_KEPT));
        self.world.limits.note_call(kind, self.world.now());

        let effect = if self.world.now() < self.down_until {
            Some(Effect::Cut)
        } else {
            self.strike(kind, &request.path)
        };
        let delay = if let Some(Effect::Delay(millis)) = effect {
            Duration::from_millis(millis)
        } else {
            Duration::ZERO
        };
        let key = (now + self.latency / 2 + delay, self.next_number());
        self.in_transit.insert(
            key,
            (connection, Transit::Request(Box::new(request), effect)),
        );
        connection
    }

    pub fn hang_up(&mut self, connection: Connection) {
        self.lines.remove(&connection);
        self.world.unsubscribe(connection);
    }

    /// Carries out one command (see `command.rs`) and gives its result.
    pub fn command(&mut self, command: Value, now: Duration) -> anyhow::Result<Value> {
        self.world.clock = now;
        match serde_json::from_value(command)? {
            Command::Fault(rule) => self.faults.add(rule, self.world.now()),
            Command::Heal => self.faults.clear(),
            Command::Latency(millis) => self.latency = Duration::from_millis(millis),
            Command::Outage(millis) => {
                self.down_until = self.world.now().saturating_add(millis);
                self.lines
                    .keys()
                    .copied()
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|connection| self.finish(connection, Packet::Cut));
            }
            Command::World(command) => return self.world.obey(serde_json::from_value(command)?),
        }
        Ok(Value::Null)
    }

    pub fn next_event(&self) -> Option<Duration> {
        let pending = (!self.world.output.is_empty()).then_some(self.world.clock);
        [
            pending,
            self.world.next_event().map(Duration::from_millis),
            self.in_transit.keys().next().map(|key| key.0),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Moves time on, and gives the packets that reach the client. Bytes due together come as one chunk.
    pub fn advance(&mut self, now: Duration) -> Vec<(Connection, Packet)> {
        self.world.clock = now;
        let mut arrived: Vec<(Connection, Packet)> = Vec::new();
        loop {
            self.world.tick();
            std::mem::take(&mut self.world.output)
                .into_iter()
                .for_each(|(connection, topic, line)| self.carry(connection, &topic, line));
            let Some(entry) = self
                .in_transit
                .first_entry()
                .filter(|entry| entry.key().0 <= now)
            else {
                return arrived;
            };
            match (entry.remove(), arrived.last_mut()) {
                ((connection, Transit::Request(request, effect)), _) => {
                    self.serve(connection, &request, effect)
                }
                (
                    (connection, Transit::Packet(Packet::Bytes(more))),
                    Some((last, Packet::Bytes(chunk))),
                ) if *last == connection => chunk.extend(more),
                ((connection, Transit::Packet(packet)), _) => arrived.push((connection, packet)),
            }
        }
    }

    fn serve(&mut self, connection: Connection, request: &Request, effect: Option<Effect>) {
        let kind = route(request).0;
        let whole = |status: u16, body: String| Packet::Reply {
            status,
            headers: Vec::new(),
            body,
        };
        let packet = match effect {
            Some(Effect::Hang) => return,
            Some(Effect::Cut) => Packet::Cut,
            Some(Effect::Status(status)) => whole(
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
            Some(Effect::Ignore) => whole(
                200,
                if kind.ends_with("_stream") {
                    ""
                } else {
                    "{\"ok\":true}"
                }
                .to_owned(),
            ),
            _ => match (self.world.respond(connection, request), effect) {
                (_, Some(Effect::HoldReply)) => return self.silence(connection),
                (_, Some(Effect::LoseReply)) => Packet::Cut,
                (Response::Whole { status, body }, _) => whole(status, body),
                (Response::Stream, _) if self.lines.contains_key(&connection) => {
                    return self.send(connection, Packet::Head, 0);
                }
                (Response::Stream, _) => return self.hang_up(connection),
            },
        };
        if matches!(&packet, Packet::Reply { status: 429, body, .. } if !body.contains("vsBot")) {
            self.world.limits.note_429(kind, self.world.now());
        }
        self.finish(connection, packet);
    }

    fn carry(&mut self, connection: Connection, topic: &Topic, line: Option<String>) {
        let Some(line) = line else {
            return self.finish(connection, Packet::End);
        };
        let effect = self.strike(
            if *topic == Topic::Events {
                "event_line"
            } else {
                "game_line"
            },
            &line,
        );
        let bytes = |text: &str| Packet::Bytes(format!("{text}\n").into_bytes());
        let half = &line[..line.floor_char_boundary(line.len() / 2)];
        match effect {
            Some(Effect::Cut) => {
                self.send(connection, Packet::Bytes(half.into()), 0);
                self.finish(connection, Packet::Cut);
            }
            Some(Effect::Close) => self.finish(connection, Packet::End),
            Some(Effect::Silence) => self.silence(connection),
            Some(Effect::Swallow) => {}
            Some(Effect::Split) => {
                let size = self.world.rng.usize(1 + line.len() / 6..=1 + line.len());
                (0..)
                    .zip(format!("{line}\n").as_bytes().chunks(size))
                    .for_each(|(late, piece)| {
                        self.send(connection, Packet::Bytes(piece.into()), 2 * late)
                    });
            }
            Some(Effect::Duplicate) => self.send(connection, bytes(&format!("{line}\n{line}")), 0),
            Some(Effect::Junk) => {
                self.send(connection, bytes(&format!("{}{line}", faults::JUNK)), 0)
            }
            Some(Effect::Corrupt) => self.send(connection, bytes(half), 0),
            Some(Effect::Nulls) => {
                let line = faults::with_a_hole(&line, &mut self.world.rng);
                self.send(connection, bytes(&line), 0);
            }
            Some(Effect::Delay(millis)) => self.send(connection, bytes(&line), millis),
            _ => self.send(connection, bytes(&line), 0),
        }
    }

    fn strike(&mut self, target: &str, text: &str) -> Option<Effect> {
        self.faults
            .strike(target, text, self.world.now(), &mut self.world.rng)
    }

    fn send(&mut self, connection: Connection, packet: Packet, late_ms: Millis) {
        let number = self.next_number();
        if let Some(due) = self.lines.get_mut(&connection) {
            *due = (*due).max(self.world.clock + self.latency / 2 + Duration::from_millis(late_ms));
            self.in_transit
                .insert((*due, number), (connection, Transit::Packet(packet)));
        }
    }

    /// Neither end is told.
    fn silence(&mut self, connection: Connection) {
        self.lines.remove(&connection);
    }

    fn finish(&mut self, connection: Connection, last: Packet) {
        self.send(connection, last, 0);
        self.hang_up(connection);
    }

    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    /// Games running, challenges open, and games over.
    #[cfg(any(test, feature = "lab"))]
    pub fn load(&self) -> (usize, usize, usize) {
        (
            self.world.running.len(),
            self.world.challenges.len(),
            self.world.over.len(),
        )
    }

    /// Whether the bot has its event stream open.
    pub fn is_online(&self) -> bool {
        self.world
            .streams
            .values()
            .any(|stream| stream.topic == Topic::Events)
    }

    /// How a game stands.
    #[cfg(feature = "lab")]
    pub fn watch(&self, id: &str, now: Duration) -> Option<super::table::View> {
        let table = self
            .world
            .running
            .get(id)
            .or_else(|| self.world.over.get(id))?;
        Some(table.view(now.as_millis() as Millis))
    }

    /// What has happened so far.
    pub fn report(&self) -> Value {
        let world = &self.world;
        let games = world
            .running
            .iter()
            .chain(&world.over)
            .map(|(id, table)| (id, payloads::report(table, world.now())));
        json!({
            "games": games.collect::<BTreeMap<_, _>>(),
            "challenges": world.challenges.keys().collect::<Vec<_>>(),
            "calls": self.calls,
            "call_counts": self.call_counts,
            "online": self.is_online(),
            "violations": world.limits.violations,
            "most_at_once": world.most_at_once,
            "faults": self.faults.struck,
        })
    }
}
