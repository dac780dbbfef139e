//! Everything that passed between thrice and the server during a trial.

use std::fmt::Write;
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;

use crate::bot::context::message::{Action, Input, Serial};
use crate::bot::runtime::Observer;
use crate::lichess::wire::{self, GameEvent, GameState};
use crate::lichess::{Call, CallKind, Client, Reply, StreamEvent, redact};
use crate::util::text::printable;
use crate::util::time::{Moment, Now};

const CALL_TIMEOUT: Duration = Duration::from_secs(8);
/// The characters saved of one line or reply.
const MAX_SAVED: usize = 8000;

/// A call with its reply, or a stream with all that happened on it.
#[derive(Clone)]
pub struct Exchange {
    /// None if the trial itself asked, and not the bot.
    serial: Option<Serial>,
    pub call: Call,
    pub sent_at: Moment,
    pub reply: Option<(Moment, Reply)>,
    pub events: Vec<(Moment, StreamEvent)>,
}

impl Exchange {
    /// With the keep-alives, which are empty.
    pub fn lines(&self) -> impl Iterator<Item = (Moment, &str)> {
        self.events.iter().filter_map(|(at, event)| match event {
            StreamEvent::Line(Ok(line)) => Some((*at, line.as_str())),
            _ => None,
        })
    }

    /// The server itself said no.
    pub fn was_refused(&self) -> bool {
        matches!(&self.reply, Some((_, Err(failure))) if failure.is_bad_request())
    }

    /// The body of the reply, or why there is none.
    pub fn body(&self) -> Result<&str, String> {
        let path = self.call.path();
        match &self.reply {
            Some((_, Ok(body))) => Ok(body),
            Some((_, Err(failure))) => Err(format!("{path}: {failure}")),
            None => Err(format!("{path}: no reply")),
        }
    }
}

/// A state of the game, as one of its streams gave it.
pub struct HeardState {
    pub at: Moment,
    pub state: GameState,
    pub line: String,
    /// It came in a `gameFull`, as a stream opened.
    pub is_first_line: bool,
}

impl HeardState {
    pub fn moves(&self) -> &str {
        self.state.moves.as_deref().unwrap_or_default()
    }

    pub fn plies(&self) -> usize {
        self.moves().split_whitespace().count()
    }
}

/// The exchanges in the order of sending.
#[derive(Clone, Default)]
pub struct Transcript(Vec<Exchange>);

impl Transcript {
    pub fn such(&self, is_wanted: impl Fn(&Call) -> bool) -> impl Iterator<Item = &Exchange> {
        self.0.iter().filter(move |other| is_wanted(&other.call))
    }

    pub fn of_kind(&self, kind: CallKind) -> impl Iterator<Item = &Exchange> {
        self.such(move |call| call.kind() == kind)
    }

    /// The lines of all streams of a kind but the keep-alives, in the order of arrival.
    pub fn lines(&self, kind: CallKind) -> Vec<(Moment, &str)> {
        let mut lines: Vec<_> = self.of_kind(kind).flat_map(Exchange::lines).collect();
        lines.retain(|(_, line)| !line.is_empty());
        lines.sort_by_key(|(at, _)| *at);
        lines
    }

    pub fn states(&self) -> Vec<HeardState> {
        let heard = |(at, line): (Moment, &str)| {
            let (state, is_first_line) = match wire::read(line).value? {
                GameEvent::GameFull(full) => (full.state, true),
                GameEvent::GameState(state) => (state, false),
                _ => return None,
            };
            Some(HeardState {
                at,
                state,
                line: line.to_owned(),
                is_first_line,
            })
        };
        let lines = self.lines(CallKind::GameStream);
        lines.into_iter().filter_map(heard).collect()
    }

    /// One line for each thing sent or heard, with no token and no chat of anyone but `account`.
    pub fn to_text(&self, account: &str) -> String {
        let ours = format!(r#""username":"{account}""#);
        let mut entries = Vec::new();
        for (number, exchange) in self.0.iter().enumerate() {
            let mut add = |at: Moment, text: String| entries.push((at, number, text));
            add(exchange.sent_at, format!("> {}", exchange.call.path()));
            match &exchange.reply {
                Some((at, Ok(body))) => add(*at, format!("< {body}")),
                Some((at, Err(failure))) => add(*at, format!("! {failure}")),
                None => {}
            }
            for (at, event) in &exchange.events {
                let text = match event {
                    StreamEvent::Line(Ok(line))
                        if wire::may_be_chat(line) && !line.contains(&ours) =>
                    {
                        "< (someone's chat)".to_owned()
                    }
                    StreamEvent::Line(Ok(line)) => format!("< {line}"),
                    other => format!("  {other:?}"),
                };
                add(*at, text);
            }
        }
        entries.sort_by_key(|(at, ..)| *at);
        let start = entries.first().map_or(Moment::EARLIEST, |(at, ..)| *at);
        let mut text = String::new();
        for (at, number, entry) in entries {
            let seconds = (at - start).as_secs_f64();
            let entry = printable(&redact(&entry), MAX_SAVED);
            let _ = writeln!(text, "{seconds:7.3} #{number:<3} {entry}");
        }
        text
    }
}

/// Writes the transcript: the bot's part as its observer, and the trial's own calls.
#[derive(Default)]
pub struct Recorder(Mutex<Transcript>);

impl Recorder {
    pub fn transcript(&self) -> Transcript {
        self.0.lock().clone()
    }

    pub async fn call(&self, client: &Client, call: Call) -> Reply {
        let index = self.begin(None, &call, Moment::now());
        let reply = client.call_within(&call, CALL_TIMEOUT).await;
        self.0.lock().0[index].reply = Some((Moment::now(), reply.clone()));
        reply
    }

    /// Reads a stream until it closes, or up to the first event that `is_last`.
    pub async fn listen(&self, client: &Client, call: Call, is_last: fn(&StreamEvent) -> bool) {
        let index = self.begin(None, &call, Moment::now());
        let mut events = pin!(client.stream(&call));
        while let Some(event) = events.next().await {
            let was_last = is_last(&event);
            self.0.lock().0[index].events.push((Moment::now(), event));
            if was_last {
                break;
            }
        }
    }

    fn begin(&self, serial: Option<Serial>, call: &Call, sent_at: Moment) -> usize {
        let exchanges = &mut self.0.lock().0;
        exchanges.push(Exchange {
            serial,
            call: call.clone(),
            sent_at,
            reply: None,
            events: Vec::new(),
        });
        exchanges.len() - 1
    }

    fn add_to(&self, serial: Serial, add: impl FnOnce(&mut Exchange)) {
        let exchanges = &mut self.0.lock().0;
        if let Some(exchange) = exchanges
            .iter_mut()
            .rfind(|other| other.serial == Some(serial))
        {
            add(exchange);
        }
    }
}

impl Observer for Recorder {
    fn on_input(&self, input: &Input, now: Now) {
        match input {
            Input::Reply(serial, reply) => self.add_to(*serial, |exchange| {
                exchange.reply = Some((now.moment, reply.clone()));
            }),
            Input::Stream(serial, event) => self.add_to(*serial, |exchange| {
                exchange.events.push((now.moment, event.clone()));
            }),
            _ => {}
        }
    }

    fn on_actions(&self, actions: &[Action], now: Now) {
        for action in actions {
            if let Action::Call(serial, call) | Action::Open(serial, call) = action {
                self.begin(Some(*serial), call, now.moment);
            }
        }
    }
}
