//! The stand-in by itself, with a client that does only what each test says.

mod chat;
mod contract;
mod network;

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Connection, Millis, Packet, Request, Setup, Standin};

const START: Millis = 1_000_000_000;

struct Client {
    standin: Standin,
    now: Duration,
    /// The socket for the next request.
    port: u64,
    received: HashMap<Connection, Vec<Packet>>,
}

impl Client {
    fn new() -> Self {
        Self {
            standin: Standin::new(Setup::default()),
            now: Duration::from_millis(START),
            port: 1,
            received: HashMap::new(),
        }
    }

    fn command(&mut self, command: Value) -> String {
        let result = self.standin.command(command, self.now).unwrap();
        self.wait(0);
        result.as_str().unwrap_or_default().to_owned()
    }

    fn fault_once(&mut self, on: &str, effect: Value) {
        self.command(json!({"fault": {"on": on, "effect": effect, "times": 1}}));
    }

    /// The clocks are running, and the opponent moves on command. White is to move.
    fn start_game(&mut self, white: bool, initial_ms: Millis) -> String {
        self.command(json!({"start": {
            "opponent": {"style": "manual", "is": "bot"},
            "white": white,
            "initial_ms": initial_ms,
            "moves": "e2e4 e7e5",
            "rated": true,
        }}))
    }

    fn wait(&mut self, millis: Millis) {
        let end = self.now + Duration::from_millis(millis);
        while let Some(next) = self.standin.next_event().filter(|&next| next <= end) {
            self.now = self.now.max(next);
            for (connection, packet) in self.standin.advance(self.now) {
                self.received.entry(connection).or_default().push(packet);
            }
        }
        self.now = end;
        assert_eq!(self.standin.advance(end), []);
    }

    /// `line` is like `POST /path?query`.
    fn send(&mut self, line: &str) -> Connection {
        let (method, target) = line.split_once(' ').unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let token = Setup::default().token;
        let request = Request {
            post: method == "POST",
            path: path.into(),
            query: query.into(),
            body: if path == "/api/token/test" {
                token.clone()
            } else {
                String::new()
            },
            token: Some(token),
            accept: "application/json, application/x-ndjson".into(),
            port: self.port,
            ..Request::default()
        };
        let connection = self.standin.connect(request, self.now);
        self.wait(0);
        connection
    }

    /// The status and the JSON of a reply that comes at once.
    fn call(&mut self, line: &str) -> (u16, Value) {
        let connection = self.send(line);
        match &self.take(connection)[..] {
            [Packet::Reply { status, body, .. }] => {
                (*status, serde_json::from_str(body).unwrap_or_default())
            }
            other => panic!("{line} got {other:?}"),
        }
    }

    fn open(&mut self, game: &str) -> Connection {
        self.send(&format!("GET /api/bot/game/stream/{game}"))
    }

    fn send_move(&mut self, game: &str, uci: &str) -> Connection {
        self.send(&format!("POST /api/bot/game/{game}/move/{uci}"))
    }

    fn take(&mut self, connection: Connection) -> Vec<Packet> {
        self.received.remove(&connection).unwrap_or_default()
    }

    /// The lines that have arrived since the last look. A keep-alive is null.
    fn lines(&mut self, connection: Connection) -> Vec<Value> {
        let mut text = String::new();
        for packet in self.take(connection) {
            if let Packet::Bytes(bytes) = packet {
                text += str::from_utf8(&bytes).unwrap();
            }
        }
        text.lines()
            .map(|line| serde_json::from_str(line).unwrap_or_default())
            .collect()
    }

    fn game(&self, id: &str) -> Value {
        self.standin.report()["games"][id].take()
    }
}
