//! The network between the client and the site: what is on its way, and when it arrives.

use std::collections::BTreeMap;
use std::time::Duration;

use shakmaty::variant::ThreeCheck;

use super::game::MoveOrigin;
use super::site::{Output, Setup, Site};
use super::{Millis, Request, Route};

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
    #[allow(dead_code, reason = "only the harness breaks connections")]
    Cut,
}

impl Packet {
    pub(super) fn line(text: &str) -> Self {
        Self::Bytes([text.as_bytes(), b"\n"].concat())
    }
}

pub struct SentRequest {
    pub connection: Connection,
    pub request: Request,
    origin: MoveOrigin,
}

pub struct SentPacket {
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
    pub answers_at: Duration,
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

#[derive(Default)]
pub struct Standin {
    pub(super) site: Site,
    #[cfg(any(test, feature = "lab"))]
    pub(super) harness: super::harness::Harness,
    pub(super) connections: BTreeMap<Connection, OpenConnection>,
    pub(super) requests: InTransit<SentRequest>,
    pub(super) packets: InTransit<SentPacket>,
    /// The milliseconds of a round trip.
    pub(super) latency: Millis,
    /// The same during a spike, and when that ends.
    pub(super) spike: (Millis, Millis),
    /// Until then nothing reaches the client.
    pub(super) held_until: Millis,
    /// Until then the client cannot have read what reaches it.
    pub(super) paused_until: Millis,
    counter: u64,
}

impl Standin {
    pub fn new(setup: Setup) -> Self {
        Self {
            site: Site::new(setup),
            ..Self::default()
        }
    }

    /// The client sends a request.
    pub fn connect(&mut self, request: Request, now: Duration) -> Connection {
        self.site.clock = now;
        let connection = Connection(self.next_number());
        let (route, id) = request.route();
        self.site.limits.note_call(route, self.site.now());
        let open = OpenConnection {
            route,
            subject: id.to_owned(),
            can_send: true,
            answers_at: now,
            last_due: now,
        };
        self.connections.insert(connection, open);
        let due = now + self.one_way_time();
        #[cfg(any(test, feature = "lab"))]
        let Some(due) = self.intercept_sending(connection, &request, due) else {
            return connection;
        };
        let origin = match self.site.running.get(id) {
            Some(game) if route == Route::Move => game.origin_of(request.last_segment()),
            _ => MoveOrigin::default(),
        };
        let sent = SentRequest {
            connection,
            request,
            origin,
        };
        self.requests.insert((due, connection.0), sent);
        connection
    }

    /// The client closes a connection. A request that it has sent still arrives.
    pub fn hang_up(&mut self, connection: Connection) {
        self.connections.remove(&connection);
        self.site.unsubscribe(connection);
    }

    pub fn next_event(&self) -> Option<Duration> {
        let held_until = Duration::from_millis(self.held_until);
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
        while self.held_until <= self.site.now()
            && let Some(packet) = pop_due(&mut self.packets, now)
        {
            self.deliver(packet, &mut arrived);
        }
        arrived
    }

    /// A request reaches the site.
    fn serve(&mut self, sent: SentRequest) {
        let connection = sent.connection;
        #[cfg(any(test, feature = "lab"))]
        let Some(sent) = self.intercept_arrival(sent) else {
            return;
        };
        let (Ok(answer) | Err(answer)) = self.site.respond(connection, &sent.request, sent.origin);
        #[cfg(any(test, feature = "lab"))]
        let Some(answer) = self.intercept_answer(connection, answer) else {
            return;
        };
        let open = self.connections.get(&connection);
        match answer {
            Packet::Head if open.is_some_and(|open| open.can_send) => self.send(connection, answer),
            Packet::Head => self.site.unsubscribe(connection),
            reply => self.finish(connection, reply),
        }
    }

    /// Puts what the site has written on its way to the client.
    fn send_output(&mut self) {
        for (connection, output) in std::mem::take(&mut self.site.output) {
            match output {
                Output::Line(line, shows) => {
                    #[cfg(any(test, feature = "lab"))]
                    let Some(line) = self.intercept_line(connection, line, &shows) else {
                        continue;
                    };
                    self.send_late(connection, Packet::line(&line), 0, shows);
                }
                Output::End => self.finish(connection, Packet::End),
                Output::Evict => self.evict(connection),
            }
        }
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
            let read_at = now.max(self.paused_until);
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

    fn one_way_time(&self) -> Duration {
        let round_trip = match self.spike {
            (latency, until) if self.site.now() < until => latency,
            _ => self.latency,
        };
        Duration::from_millis(round_trip) / 2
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
            let sent = SentPacket {
                connection,
                packet,
                shows,
            };
            self.packets.insert((open.last_due, number), sent);
        }
    }

    /// Ends a stream at once. One that has not answered yet ends with no line at all.
    fn evict(&mut self, connection: Connection) {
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
