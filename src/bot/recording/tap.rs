//! Describes each step of the brain. This is on the way to a move, so it only copies.

use std::collections::BTreeSet;
use std::time::Duration;

use super::act::{Serials, millis};
use super::entry::{Body, Earlier, Entry, Heard, Joined, List, Nanos, Shared, Step, Suggestion};
use crate::bot::brain::Brain;
use crate::bot::context::Context;
use crate::bot::message::{Action, Input, SearchReport, Serial};
use crate::engine::Level;
use crate::lichess::{CallKind, Id, StreamEvent};
use crate::store::GameRecord;
use crate::time::{Moment, Now};

/// Longer texts are left out. The longest real line is about 4 KiB, and a list of 50 games 40.
const MAX_LINE: usize = 16 << 10;
const MAX_LIST: usize = 64 << 10;
const LONG_STEP: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Tap {
    serials: Serials,
    games: BTreeSet<Id>,
    shared: Option<Shared>,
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
        let seed = brain.cx.rng.get_seed();

        let actions = brain.handle(input, now);

        let took = Moment::now() - now.moment;
        step.took_ms = (took >= LONG_STEP).then(|| millis(took));
        step.seed = (brain.cx.rng.get_seed() != seed).then_some(seed);
        for action in &actions {
            step.acts.extend(self.serials.note(action));
        }
        if let (Heard::Line(_), Some(game)) = (&step.heard, &step.game) {
            step.level = level_of_opponent(brain, game).map(Level::number);
        }
        self.add_joined(brain, &mut record);
        self.add_context(&mut brain.cx, &mut step);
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
                self.shared = None;
                record(Entry::Joined(Joined {
                    game: session.id.clone(),
                    at: Nanos::of(brain.cx.now()),
                    version: env!("CARGO_PKG_VERSION").to_owned(),
                    is_correspondence: session.is_correspondence(),
                    earlier: session.record().map(earlier),
                }));
            }
        }
    }

    fn add_context(&mut self, cx: &mut Context, step: &mut Step) {
        let notes = std::mem::take(&mut cx.notes);
        step.book = notes.book_move.as_ref().map(suggestion);
        step.list = notes.game_list.map(|(requested_at, after_failure)| List {
            requested_at: Nanos::of(requested_at),
            after_failure,
        });
        let times = &cx.outbox.response_times;
        let shared = Some(Shared {
            account: cx.account.as_ref().map(|account| account.id.clone()),
            usual_lag_ns: times.usual_lag.as_nanos() as u64,
            list_took_ns: times.latest(CallKind::Playing, cx.now()).as_nanos() as u64,
            requests_wait: !cx.outbox.may_send(CallKind::GameAction, cx.now()),
        });
        if shared != self.shared {
            step.shared.clone_from(&shared);
            self.shared = shared;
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

fn level_of_opponent(brain: &Brain, game: &Id) -> Option<Level> {
    let session = brain.games.sessions().find(|session| session.id == *game)?;
    let (levels, settings) = (brain.cx.state.levels(), &brain.cx.settings.levels);
    levels.level_of(session.opponent.id.as_ref(), settings)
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

fn earlier(record: &GameRecord) -> Earlier {
    Earlier {
        we_are_white: record.info.we_are_white,
        initial_seconds: record.info.initial_seconds,
        outcome: record.info.outcome,
        ending: record.info.ending.as_ref().map(ToString::to_string),
        clocks_ms: record.clocks_ms.clone(),
        stats: record.stats.clone(),
    }
}
