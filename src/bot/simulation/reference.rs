//! A plain client for thrice to be compared with: fixed short timeouts, a fixed retry, no learning
//! and no count of calls. It drives the same engine, as a bot that speaks UCI would.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde_json::Value;
use shakmaty::Color;

use crate::bot::context::message::{Action, Input, SearchJob, SearchPriority, Serial};
use crate::engine::time::{Clock, TimeLimit};
use crate::lichess::{Call, Failure, Id, StreamEvent};
use crate::rules::Game;
use crate::util::time::Moment;

/// After a failure; and how long a move waits for its echo.
const RETRY: Duration = Duration::from_secs(1);
/// How long a game's stream may take to give the game, and then to give each later state.
const OPEN_TIMEOUT: Duration = Duration::from_secs(5);
const STATE_TIMEOUT: Duration = Duration::from_secs(9);
/// How long the event stream may be silent.
const EVENT_TIMEOUT: Duration = Duration::from_secs(9);
/// A game whose stream has given nothing for this long is forgotten.
const GIVE_UP: Duration = Duration::from_secs(180);
/// As many as thrice takes at 1+0, the fastest clock in the comparison.
const MOST_GAMES: usize = 3;
const MOVE_OVERHEAD: Duration = Duration::from_millis(170);
const RESERVE: Duration = Duration::from_secs(3);

/// A stream or a call that is made afresh at `renew_at`.
#[derive(Default)]
struct Request {
    serial: Option<Serial>,
    renew_at: Moment,
}

#[derive(Default)]
struct PlainGame {
    stream: Request,
    give_up_at: Option<Moment>,
    is_white: bool,
    moves: Option<String>,
    search: Option<Serial>,
    best: String,
    /// Sent until the position changes.
    post: Option<Request>,
}

#[derive(Default)]
pub struct Reference {
    events: Request,
    games: BTreeMap<String, PlainGame>,
    /// The challenges that wait for a slot.
    queue: VecDeque<String>,
    /// An accept is sent again after a failure of the network.
    accepts: BTreeMap<String, Request>,
    out: Outbox,
}

#[derive(Default)]
struct Outbox {
    actions: Vec<Action>,
    last_serial: u64,
}

impl Outbox {
    fn new_serial(&mut self) -> Serial {
        self.last_serial += 1;
        Serial(self.last_serial)
    }

    fn renew_if_due(&mut self, request: &mut Request, call: Call, now: Moment) {
        if now < request.renew_at {
            return;
        }
        self.actions.extend(request.serial.map(Action::Close));
        let serial = self.new_serial();
        let (action, timeout) = match call {
            Call::EventStream => (Action::Open(serial, call), EVENT_TIMEOUT),
            Call::GameStream(_) => (Action::Open(serial, call), OPEN_TIMEOUT),
            _ => (Action::Call(serial, call), RETRY),
        };
        self.actions.push(action);
        request.serial = Some(serial);
        request.renew_at = now + timeout;
    }
}

fn id(text: &str) -> Id {
    Id::try_from(text.to_owned()).unwrap()
}

impl Reference {
    pub fn next_wake_up(&self) -> Moment {
        let games = self.games.values();
        let requests = games.flat_map(|game| game.post.iter().chain([&game.stream]));
        let times = requests.chain(self.accepts.values());
        times.fold(self.events.renew_at, |at, other| at.min(other.renew_at))
    }

    pub fn handle(&mut self, input: Input, now: Moment) -> Vec<Action> {
        match input {
            Input::Stream(serial, event) if self.events.serial == Some(serial) => {
                self.on_event(event, now);
            }
            Input::Reply(serial, reply) if !matches!(reply, Err(Failure::Indeterminate(_))) => {
                self.accepts.retain(|_, call| call.serial != Some(serial));
            }
            _ => self
                .games
                .retain(|name, game| game.on_input(name, &input, &mut self.out, now)),
        }
        while self.slots_used() < MOST_GAMES
            && let Some(challenge) = self.queue.pop_front()
        {
            self.accepts.entry(challenge).or_default();
        }
        let out = &mut self.out;
        out.renew_if_due(&mut self.events, Call::EventStream, now);
        for (name, accept) in &mut self.accepts {
            out.renew_if_due(accept, Call::Accept(id(name)), now);
        }
        for (name, game) in &mut self.games {
            out.renew_if_due(&mut game.stream, Call::GameStream(id(name)), now);
            if let Some(post) = &mut game.post {
                let (game, uci, offer_draw) = (id(name), game.best.clone(), false);
                out.renew_if_due(
                    post,
                    Call::Move {
                        game,
                        uci,
                        offer_draw,
                    },
                    now,
                );
            }
        }
        std::mem::take(&mut out.actions)
    }

    fn slots_used(&self) -> usize {
        let promised = self
            .accepts
            .keys()
            .filter(|id| !self.games.contains_key(*id));
        self.games.len() + promised.count()
    }

    fn on_event(&mut self, event: StreamEvent, now: Moment) {
        let is_closed = matches!(event, StreamEvent::Closed(_));
        self.events.renew_at = now + if is_closed { RETRY } else { EVENT_TIMEOUT };
        let StreamEvent::Line(Ok(line)) = event else {
            return;
        };
        let event: Value = serde_json::from_str(&line).unwrap_or_default();
        if let Some(challenge) = event["challenge"]["id"].as_str() {
            self.queue.retain(|waiting| waiting != challenge);
            if event["type"] == "challenge" {
                self.queue.push_back(challenge.into());
            }
        } else if let Some(game) = event["game"]["gameId"].as_str() {
            self.games.entry(game.into()).or_default();
            self.games
                .retain(|name, _| name != game || event["type"] != "gameFinish");
        }
    }
}

impl PlainGame {
    /// Takes an input, if it is this game's. Returns whether the game is still on.
    fn on_input(&mut self, name: &str, input: &Input, out: &mut Outbox, now: Moment) -> bool {
        match input {
            Input::Stream(serial, event) if self.stream.serial == Some(*serial) => match event {
                StreamEvent::Line(Ok(line)) => return self.on_line(name, line, out, now),
                StreamEvent::Closed(_) => self.stream.renew_at = now + RETRY,
                _ => {}
            },
            Input::SearchReport(serial, report) if self.search == Some(*serial) => {
                self.best.clone_from(&report.best);
            }
            Input::SearchEnded(serial) if self.search == Some(*serial) => {
                self.post = Some(Request::default());
            }
            _ => {}
        }
        now < *self.give_up_at.get_or_insert(now + GIVE_UP)
    }

    fn on_line(&mut self, name: &str, line: &str, out: &mut Outbox, now: Moment) -> bool {
        let line: Value = serde_json::from_str(line).unwrap_or_default();
        self.is_white |= line["white"]["id"] == "thrice";
        let state = line.get("state").unwrap_or(&line);
        let (Some(moves), Some(status)) = (state["moves"].as_str(), state["status"].as_str())
        else {
            return true;
        };
        self.stream.renew_at = now + STATE_TIMEOUT;
        self.give_up_at = None;
        if self.moves.replace(moves.into()).as_deref() == Some(moves) || status != "started" {
            return status == "started";
        }
        (self.post, self.search) = (None, None);
        if moves.split_whitespace().count().is_multiple_of(2) == self.is_white {
            let game = Game::default().continued(moves).unwrap();
            let keys =
                Color::from_white(self.is_white).fold_wb(["wtime", "winc"], ["btime", "binc"]);
            let [clock, increment] =
                keys.map(|key| Duration::from_millis(state[key].as_u64().unwrap_or(0)));
            let time_limit = TimeLimit::for_clock(Clock {
                remaining: clock.saturating_sub(RESERVE),
                increment,
                moves_to_go: None,
                overhead: MOVE_OVERHEAD,
                moves_played: game.ply() as u32 / 2,
            });
            let (serial, priority) = (out.new_serial(), SearchPriority::OnMove);
            let job = SearchJob {
                serial,
                game,
                known: Default::default(),
                time_limit,
                priority,
                level: None,
            };
            self.search = Some(serial);
            out.actions.push(Action::Search(id(name), Box::new(job)));
        }
        true
    }
}
