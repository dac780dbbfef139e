//! Describes each step of the brain. This is on the way to a move, so it only copies.

use std::collections::BTreeSet;
use std::time::Duration;

use super::act::{Serials, millis};
use super::entry::{Body, Entry, Heard, Joined, Nanos, Shared, Step, Suggestion};
use crate::bot::Brain;
use crate::bot::context::message::{Action, Input, SearchReport, Serial};
use crate::lichess::{CallKind, Id, StreamEvent};
use crate::util::time::{Moment, Now};

/// Longer texts are left out. The longest real line is about 4 KiB, and a list of 50 games 40.
const MAX_LINE: usize = 16 << 10;
const MAX_LIST: usize = 64 << 10;
const LONG_STEP: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Tap {
    serials: Serials,
    games: BTreeSet<Id>,
    /// The account has been recorded since the last game was joined.
    has_named_account: bool,
}

impl Tap {
    /// As [`Brain::handle`], and gives `record` the step's entries.
    pub fn handle(
        &mut self,
        brain: &mut Brain,
        input: Input,
        now: Now,
        mut record: impl FnMut(Entry),
    ) -> Vec<Action> {
        self.add_joined(brain, &mut record);
        let mut step = self.describe(&input);
        step.at = Nanos::of(now.moment);
        let wake_up = brain.next_wake_up();
        step.late_ms = (wake_up <= now.moment).then(|| millis(now.moment - wake_up));

        let actions = brain.handle(input, now);

        let took = Moment::now() - now.moment;
        step.took_ms = (took >= LONG_STEP).then(|| millis(took));
        for action in &actions {
            step.acts.extend(self.serials.note(action));
        }
        self.add_joined(brain, &mut record);
        if !self.has_named_account
            && let Some(account) = &brain.cx.account
        {
            let account = Some(account.id.clone());
            step.shared = Some(Shared { account });
            self.has_named_account = true;
        }
        record(Entry::Step(Box::new(step)));
        for game in self.games.extract_if(.., |id| !brain.games.has_session(id)) {
            self.serials.end_game(&game);
            record(Entry::Left(game));
        }
        actions
    }

    fn add_joined(&mut self, brain: &Brain, record: &mut impl FnMut(Entry)) {
        for session in brain.games.sessions() {
            if !self.games.contains(&session.id) {
                self.games.insert(session.id.clone());
                self.has_named_account = false;
                record(Entry::Joined(Joined {
                    game: session.id.clone(),
                    at: Nanos::of(brain.cx.now()),
                    version: env!("CARGO_PKG_VERSION").to_owned(),
                    is_correspondence: session.is_correspondence(),
                }));
            }
        }
    }

    fn describe(&mut self, input: &Input) -> Step {
        let from = |serial: Serial, game: Option<Id>, heard: Heard| Step {
            serial: Some(serial.0),
            game,
            heard,
            ..Step::default()
        };
        let heard = match input {
            Input::Stream(serial, event) => {
                let purpose = match event {
                    StreamEvent::Closed(_) => self.serials.end(*serial),
                    _ => self.serials.purpose(*serial),
                };
                return from(*serial, purpose.game, on_stream(event, purpose.kind));
            }
            Input::Reply(serial, reply) => {
                let purpose = self.serials.end(*serial);
                let heard = match (purpose.kind, reply) {
                    (kind @ Some(CallKind::Playing), Ok(text)) => {
                        Heard::Reply(kind, copy(text, MAX_LIST))
                    }
                    (kind, Ok(text)) => Heard::Reply(kind, Body::Bytes(text.len())),
                    (kind, Err(failure)) => Heard::Failed(kind, failure.clone()),
                };
                return from(*serial, purpose.game, heard);
            }
            Input::SearchReport(serial, report) => {
                let heard = Heard::SearchReport(suggestion(report));
                return from(*serial, self.serials.purpose(*serial).game, heard);
            }
            Input::SearchEnded(serial) => {
                return from(*serial, self.serials.end(*serial).game, Heard::SearchEnded);
            }
            Input::EngineReady(game) => {
                return Step {
                    game: Some(game.clone()),
                    heard: Heard::EngineReady,
                    ..Step::default()
                };
            }
            Input::Tick => Heard::Tick,
            Input::Reload(_) => Heard::Reload,
            Input::SignedIn(account, _) => Heard::Told(format!("signed in as {}", account.name)),
            Input::Order(_, order) => Heard::Told(format!("{order:?}")),
            Input::Stop => Heard::Told("stop".to_owned()),
            _ => Heard::Background,
        };
        Step {
            heard,
            ..Step::default()
        }
    }
}

fn on_stream(event: &StreamEvent, kind: Option<CallKind>) -> Heard {
    match event {
        StreamEvent::Opened => Heard::Opened,
        StreamEvent::Line(Ok(line)) if line.is_empty() => Heard::KeepAlive,
        StreamEvent::Line(Ok(line)) if kind == Some(CallKind::EventStream) => {
            Heard::Event(copy(line, MAX_LINE))
        }
        StreamEvent::Line(Ok(line)) => Heard::Line(copy(line, MAX_LINE)),
        StreamEvent::Line(Err(_)) => Heard::TooLong,
        StreamEvent::Closed(None) => Heard::Closed,
        StreamEvent::Closed(Some(failure)) => Heard::Broken(failure.clone()),
    }
}

fn copy(text: &str, limit: usize) -> Body {
    if text.len() > limit {
        Body::Bytes(text.len())
    } else {
        Body::Text(text.to_owned())
    }
}

fn suggestion(report: &SearchReport) -> Suggestion {
    Suggestion {
        best: report.best.clone(),
        reply: report.reply.clone(),
        score: report.score.0,
        depth: report.depth,
        nodes: report.nodes,
        nps: report.nodes_per_second,
    }
}
