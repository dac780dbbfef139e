//! The network between the client and the site: what is on its way, and when it arrives.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use serde_json::Value;
use shakmaty::variant::ThreeCheck;

use super::command::Command;
use super::faults::{Effect, Faults, Target};
use super::game::MoveOrigin;
use super::report::CallLog;
use super::request::Route;
use super::site::{Setup, Site};
use super::{Millis, Request};

/// How long a process that was paused may take to read what arrived meanwhile.
const CATCH_UP_AFTER_PAUSE: Millis = 250;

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

pub struct SentRequest {
    pub connection: Connection,
    pub route: Route,
    pub request: Request,
    pub effect: Option<Effect>,
    pub origin: MoveOrigin,
}

struct SentPacket {
    connection: Connection,
    packet: Packet,
    /// The position that the bot learns from it.
    shows: Option<Box<ThreeCheck>>,
}

/// A connection on which the client is still listening.
pub struct OpenConnection {
    pub route: Route,
    /// The game, challenge or user that its path names.
    subject: String,
    /// False once it is silent, or its last packet is on its way.
    pub can_send: bool,
    /// When a slow answer leaves the site.
    answers_at: Duration,
    /// When its latest packet reaches the client. No later one overtakes that.
    last_due: Duration,
}

/// Things on their way, by time of arrival and then in the order of sending.
type InTransit<T> = BTreeMap<(Duration, u64), T>;

fn first_due<T>(queue: &InTransit<T>) -> Option<Duration> {
    queue.first_key_value().map(|((due, _), _)| *due)
}

fn pop_due<T>(queue: &mut InTransit<T>, now: Duration) -> Option<T> {
    let first = queue.first_entry().filter(|first| first.key().0 <= now)?;
    Some(first.remove())
}

/// What commands have done to the network as a whole.
#[derive(Default)]
struct Conditions {
    /// The milliseconds of a round trip.
    latency: Millis,
    spike_latency: Millis,
    spike_until: Millis,
    down_until: Millis,
    held_until: Millis,
    /// Until then the client cannot have read what reaches it.
    paused_until: Millis,
    known_ports: HashSet<u64>,
    forgotten_ports: HashSet<u64>,
}

pub struct Standin {
    pub(super) site: Site,
    pub(super) faults: Faults,
    pub(super) calls: CallLog,
    pub(super) connections: BTreeMap<Connection, OpenConnection>,
    conditions: Conditions,
    requests: InTransit<SentRequest>,
    packets: InTransit<SentPacket>,
    counter: u64,
}

impl Standin {
    pub fn new(setup: Setup) -> Self {
        Self {
            site: Site::new(setup),
            faults: Faults::default(),
            calls: CallLog::default(),
            connections: BTreeMap::new(),
            conditions: Conditions::default(),
            requests: BTreeMap::new(),
            packets: BTreeMap::new(),
            counter: 0,
        }
    }

    /// The client sends a request.
    pub fn connect(&mut self, request: Request, now: Duration) -> Connection {
        self.site.clock = now;
        let connection = Connection(self.next_number());
        let (route, id) = request.route();
        self.calls.add(route, &request, self.site.now());
        self.site.limits.note_call(route, self.site.now());
        let is_forgotten = self.conditions.forgotten_ports.contains(&request.port);
        let open = OpenConnection {
            route,
            subject: id.to_owned(),
            can_send: !is_forgotten,
            answers_at: now,
            last_due: now,
        };
        self.connections.insert(connection, open);
        if is_forgotten {
            return connection;
        }
        self.conditions.known_ports.insert(request.port);

        let effect = self.request_effect(route, &request.path);
        let mut due = now + self.one_way_time();
        if let Some(Effect::Delay(millis)) = effect {
            due += Duration::from_millis(millis);
        }
        let origin = match self.site.running.get(id) {
            Some(game) if route == Route::Move => game.origin_of(request.last_segment()),
            _ => MoveOrigin::default(),
        };
        let key = (due, self.next_number());
        self.requests.insert(
            key,
            SentRequest {
                connection,
                route,
                request,
                effect,
                origin,
            },
        );
        connection
    }

    /// What goes wrong with a request that is being sent, if anything.
    fn request_effect(&mut self, route: Route, path: &str) -> Option<Effect> {
        if self.site.now() < self.conditions.down_until {
            return Some(Effect::Cut);
        }
        if self
            .site
            .limits
            .exceeds_budget(self.site.setup.calls_per_minute)
        {
            self.site.limits.over_budget += 1;
            return Some(Effect::Status(429));
        }
        self.draw_fault(Target::Route(route), path)
    }

    /// The client closes a connection. A request that it has sent still arrives.
    pub fn hang_up(&mut self, connection: Connection) {
        self.connections.remove(&connection);
        self.site.unsubscribe(connection);
    }

    /// Carries out one command (see `command.rs`) and gives its result.
    pub fn command(&mut self, command: Value, now: Duration) -> anyhow::Result<Value> {
        self.site.clock = now;
        let now = self.site.now();
        let after = |span: Millis| now.saturating_add(span);
        match serde_json::from_value(command)? {
            Command::Fault(rule) => self.faults.add(rule, now),
            Command::Heal => self.faults.clear(),
            Command::Latency(millis) => self.conditions.latency = millis,
            Command::Outage(span) => {
                self.conditions.down_until = after(span);
                let connections: Vec<Connection> = self.connections.keys().copied().collect();
                for connection in connections {
                    self.finish(connection, Packet::Cut);
                }
            }
            Command::Spike { latency, for_ms } => {
                self.conditions.spike_latency = latency;
                self.conditions.spike_until = after(for_ms);
            }
            Command::Hold(span) => {
                self.conditions.held_until = self.conditions.held_until.max(after(span));
            }
            Command::Forget => self.forget_connections(),
            Command::Paused(span) => {
                self.conditions.paused_until = after(span).saturating_add(CATCH_UP_AFTER_PAUSE);
            }
            Command::Site(command) => {
                return self.site.run_command(serde_json::from_value(command)?);
            }
        }
        Ok(Value::Null)
    }

    fn forget_connections(&mut self) {
        let conditions = &mut self.conditions;
        conditions
            .forgotten_ports
            .extend(conditions.known_ports.drain());
        for open in self.connections.values_mut() {
            open.can_send = false;
        }
        self.requests.clear();
        self.packets.clear();
    }

    pub fn next_event(&self) -> Option<Duration> {
        let held_until = Duration::from_millis(self.conditions.held_until);
        let times = [
            (!self.site.output.is_empty()).then_some(self.site.clock),
            self.site.next_event().map(Duration::from_millis),
            first_due(&self.requests),
            first_due(&self.packets).map(|due| due.max(held_until)),
        ];
        times.into_iter().flatten().min()
    }

    /// Moves time on, and gives the packets that reach the client. Bytes that are due together on
    /// one connection come as one chunk.
    pub fn advance(&mut self, now: Duration) -> Vec<(Connection, Packet)> {
        self.site.clock = now;
        loop {
            self.site.tick();
            self.send_output();
            match pop_due(&mut self.requests, now) {
                Some(request) => self.serve(request),
                None => break,
            }
        }
        let mut arrived = Vec::new();
        while self.conditions.held_until <= self.site.now()
            && let Some(packet) = pop_due(&mut self.packets, now)
        {
            self.deliver(packet, &mut arrived);
        }
        arrived
    }

    fn deliver(&mut self, sent: SentPacket, arrived: &mut Vec<(Connection, Packet)>) {
        let connection = sent.connection;
        let Some(open) = self.connections.get(&connection) else {
            return;
        };
        if let Some(position) = sent.shows
            && let Some(game) = self.site.running.get_mut(&open.subject)
        {
            game.position_seen_by_bot = *position;
        }
        if let (Route::Playing, Packet::Reply { body, .. }) = (open.route, &sent.packet) {
            for game in self.site.running.values_mut() {
                if body.contains(&crate::rules::lichess_fen(game.chess.position())) {
                    game.position_seen_by_bot = game.chess.position().clone();
                }
            }
        }
        // The daily cap on games between bots says itself how long to wait.
        if let Packet::Reply {
            status: 429, body, ..
        } = &sent.packet
            && !body.contains("vsBot")
        {
            let now = self.site.now();
            let read_at = now.max(self.conditions.paused_until);
            self.site.limits.note_429(open.route, now, read_at);
        }
        if !matches!(sent.packet, Packet::Head | Packet::Bytes(_)) {
            self.connections.remove(&connection);
        }
        let previous = arrived
            .iter_mut()
            .rfind(|(earlier, _)| *earlier == connection);
        match (previous, sent.packet) {
            (Some((_, Packet::Bytes(chunk))), Packet::Bytes(more)) => chunk.extend(more),
            (_, packet) => arrived.push((connection, packet)),
        }
    }

    pub(super) fn draw_fault(&mut self, target: Target, text: &str) -> Option<Effect> {
        self.faults
            .draw(target, text, self.site.now(), &mut self.site.rng)
    }

    fn round_trip(&self) -> Millis {
        if self.site.now() < self.conditions.spike_until {
            self.conditions.spike_latency
        } else {
            self.conditions.latency
        }
    }

    fn one_way_time(&self) -> Duration {
        Duration::from_millis(self.round_trip()) / 2
    }

    pub(super) fn can_send(&self, connection: Connection) -> bool {
        self.connections
            .get(&connection)
            .is_some_and(|open| open.can_send)
    }

    pub(super) fn send(&mut self, connection: Connection, packet: Packet) {
        self.send_late(connection, packet, 0, None);
    }

    pub(super) fn send_late(
        &mut self,
        connection: Connection,
        packet: Packet,
        late_ms: Millis,
        shows: Option<Box<ThreeCheck>>,
    ) {
        let number = self.next_number();
        let travel_time = self.one_way_time() + Duration::from_millis(late_ms);
        if let Some(open) = self.connections.get_mut(&connection)
            && open.can_send
        {
            let leaves_at = self.site.clock.max(open.answers_at);
            open.last_due = open.last_due.max(leaves_at + travel_time);
            self.packets.insert(
                (open.last_due, number),
                SentPacket {
                    connection,
                    packet,
                    shows,
                },
            );
        }
    }

    /// Nothing leaves the site on this connection for a while.
    pub(super) fn delay_answer(&mut self, connection: Connection, millis: Millis) {
        if let Some(open) = self.connections.get_mut(&connection) {
            open.answers_at = self.site.clock + Duration::from_millis(millis);
        }
    }

    /// Ends a stream at once. One that has not answered yet ends with no line at all.
    pub(super) fn evict(&mut self, connection: Connection) {
        let now = self.site.clock;
        if let Some(open) = self.connections.get_mut(&connection)
            && open.can_send
            && now < open.answers_at
        {
            open.answers_at = now;
            open.last_due = now;
            self.packets.retain(|_, sent| sent.connection != connection);
            self.send(connection, Packet::Head);
        }
        self.finish(connection, Packet::End);
    }

    /// Neither end is told.
    pub(super) fn silence(&mut self, connection: Connection) {
        if let Some(open) = self.connections.get_mut(&connection) {
            open.can_send = false;
        }
    }

    pub(super) fn finish(&mut self, connection: Connection, last: Packet) {
        self.send(connection, last);
        self.silence(connection);
        self.site.unsubscribe(connection);
    }

    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }
}
