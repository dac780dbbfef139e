//! Describes each step of the bot. This is on the way to a move, so it only copies.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::action::{ActionEntry, RecordedAction};
use super::entry::{Body, Entry, Joined, Nanos, RecordedInput, Shared, Step};
use crate::bot::Bot;
use crate::bot::context::message::{Action, Input, SearchJob, SearchPriority, Serial};
use crate::lichess::{Call, CallKind, Id, StreamEvent};
use crate::store::Change;
use crate::util::time::{Moment, Now};

/// Longer texts are left out. The longest real line is about 4 KiB, and a list of 50 games 40.
const MAX_LINE: usize = 16 << 10;
const MAX_LIST: usize = 64 << 10;
const LONG_STEP: Duration = Duration::from_millis(20);

/// What a serial number was given to.
#[derive(Clone, Default)]
struct Purpose {
    game: Option<Id>,
    /// None for a search.
    kind: Option<CallKind>,
}

#[derive(Default)]
pub struct Recorder {
    /// The calls, streams and searches that are under way.
    serials: BTreeMap<Serial, Purpose>,
    games: BTreeSet<Id>,
    /// The account has been recorded since the last game was joined.
    has_named_account: bool,
}

impl Recorder {
    /// As [`Bot::handle`], and gives `record` the step's entries.
    pub fn handle(
        &mut self,
        bot: &mut Bot,
        input: Input,
        now: Now,
        mut record: impl FnMut(Entry),
    ) -> Vec<Action> {
        self.add_joined(bot, &mut record);
        let mut step = self.note_input(&input);
        step.at = Nanos::of(now.moment);
        let wake_up = bot.next_wake_up();
        step.late_ms = (wake_up <= now.moment).then(|| millis(now.moment - wake_up));

        let actions = bot.handle(input, now);

        let took = Moment::now() - now.moment;
        step.took_ms = (took >= LONG_STEP).then(|| millis(took));
        for action in &actions {
            step.acts.extend(self.note_action(action));
        }
        self.add_joined(bot, &mut record);
        if !self.has_named_account
            && let Some(account) = &bot.cx.account
        {
            let account = Some(account.id.clone());
            step.shared = Some(Shared { account });
            self.has_named_account = true;
        }
        record(Entry::Step(Box::new(step)));
        for game in self.games.extract_if(.., |id| !bot.games.has_session(id)) {
            self.serials
                .retain(|_, purpose| purpose.game.as_ref() != Some(&game));
            record(Entry::Left(game));
        }
        actions
    }

    fn add_joined(&mut self, bot: &Bot, record: &mut impl FnMut(Entry)) {
        for session in bot.games.sessions() {
            if !self.games.contains(&session.id) {
                self.games.insert(session.id.clone());
                self.has_named_account = false;
                record(Entry::Joined(Joined {
                    game: session.id.clone(),
                    at: Nanos::of(bot.cx.now()),
                    version: env!("CARGO_PKG_VERSION").to_owned(),
                    is_correspondence: session.is_correspondence(),
                }));
            }
        }
    }

    fn note_input(&mut self, input: &Input) -> Step {
        let (serial, purpose) = match input {
            Input::Reply(serial, _)
            | Input::SearchEnded(serial)
            | Input::Stream(serial, StreamEvent::Closed(_)) => {
                (Some(serial), self.serials.remove(serial))
            }
            Input::Stream(serial, _) | Input::SearchReport(serial, _) => {
                (Some(serial), self.serials.get(serial).cloned())
            }
            _ => (None, None),
        };
        let Purpose { mut game, kind } = purpose.unwrap_or_default();
        let input = match input {
            Input::Stream(_, event) => on_stream(event, kind),
            Input::Reply(_, Ok(text)) if kind == Some(CallKind::Playing) => {
                RecordedInput::Reply(kind, copy(text, MAX_LIST))
            }
            Input::Reply(_, Ok(text)) => RecordedInput::Reply(kind, Body::Bytes(text.len())),
            Input::Reply(_, Err(failure)) => RecordedInput::Failed(kind, failure.clone()),
            Input::SearchReport(_, report) => RecordedInput::SearchReport(report.clone()),
            Input::SearchEnded(_) => RecordedInput::SearchEnded,
            Input::EngineReady(id) => {
                game = Some(id.clone());
                RecordedInput::EngineReady
            }
            Input::Tick => RecordedInput::Tick,
            Input::Reload(_) => RecordedInput::Reload,
            Input::SignedIn(account, _) => {
                RecordedInput::Told(format!("signed in as {}", account.name))
            }
            Input::Operator(_, command) => RecordedInput::Told(format!("{command:?}")),
            Input::Stop => RecordedInput::Told("stop".to_owned()),
            _ => RecordedInput::Background,
        };
        Step {
            serial: serial.map(|serial| serial.0),
            game,
            input,
            ..Step::default()
        }
    }

    /// Takes note of what the action begins or ends. Gives nothing for one that is not recorded.
    fn note_action(&mut self, action: &Action) -> Option<ActionEntry> {
        let entry = |game: Option<&Id>, serial: Option<Serial>, action| ActionEntry {
            game: game.cloned(),
            serial: serial.map(|serial| serial.0),
            action,
        };
        Some(match action {
            Action::Call(serial, call) | Action::Open(serial, call) => {
                let (game, kind) = (call.game().cloned(), Some(call.kind()));
                self.serials.insert(*serial, Purpose { game, kind });
                entry(call.game(), Some(*serial), describe_call(call))
            }
            Action::Search(id, job) => {
                let (game, kind) = (Some(id.clone()), None);
                self.serials.insert(job.serial, Purpose { game, kind });
                entry(Some(id), Some(job.serial), describe_search(job))
            }
            Action::Close(serial) => {
                let purpose = self.serials.remove(serial).unwrap_or_default();
                entry(purpose.game.as_ref(), Some(*serial), RecordedAction::Close)
            }
            Action::PrepareEngine(game) => entry(Some(game), None, RecordedAction::PrepareEngine),
            Action::PonderHit(game) => entry(Some(game), None, RecordedAction::PonderHit),
            Action::StopSearch(game) => entry(Some(game), None, RecordedAction::StopSearch),
            Action::ReleaseEngine(game) => entry(Some(game), None, RecordedAction::ReleaseEngine),
            Action::Save(Change::Game(record)) => {
                let action = RecordedAction::SaveResult {
                    ending: record.info.ending.as_ref()?.to_string(),
                    outcome: record.info.outcome,
                };
                let game = Id::try_from(record.info.id.clone()).ok();
                entry(game.as_ref(), None, action)
            }
            Action::DropIdleConnections => entry(None, None, RecordedAction::DropIdleConnections),
            Action::Exit(exit) => entry(None, None, RecordedAction::Exit(format!("{exit:?}"))),
            _ => return None,
        })
    }
}

fn describe_call(call: &Call) -> RecordedAction {
    match call {
        Call::Move {
            uci, offer_draw, ..
        } => RecordedAction::Move {
            uci: uci.clone(),
            offers_draw: *offer_draw,
        },
        Call::GameStream(_) => RecordedAction::OpenGameStream,
        Call::Game(game, _) => {
            RecordedAction::Request(call.path().replace(&format!("/api/bot/game/{game}/"), ""))
        }
        Call::Chat { text, .. } => RecordedAction::Say(text.clone()),
        Call::Playing => RecordedAction::ListGames,
        _ => RecordedAction::Call(call.path()),
    }
}

fn describe_search(job: &SearchJob) -> RecordedAction {
    RecordedAction::Search {
        plies: job.game.ply(),
        ponders: job.priority == SearchPriority::Ponder,
        aim_ms: job.time_limit.soft.map(|_| millis(job.time_limit.aim())),
        limit_ms: millis(job.time_limit.hard),
        level: job.level.map(|(level, _)| level.number()),
    }
}

fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

pub fn on_stream(event: &StreamEvent, kind: Option<CallKind>) -> RecordedInput {
    match event {
        StreamEvent::Opened => RecordedInput::Opened,
        StreamEvent::Line(Ok(line)) if line.is_empty() => RecordedInput::KeepAlive,
        StreamEvent::Line(Ok(line)) if kind == Some(CallKind::EventStream) => {
            RecordedInput::Event(copy(line, MAX_LINE))
        }
        StreamEvent::Line(Ok(line)) => RecordedInput::Line(copy(line, MAX_LINE)),
        StreamEvent::Line(Err(_)) => RecordedInput::TooLong,
        StreamEvent::Closed(None) => RecordedInput::Closed,
        StreamEvent::Closed(Some(failure)) => RecordedInput::Broken(failure.clone()),
    }
}

fn copy(text: &str, limit: usize) -> Body {
    if text.len() > limit {
        Body::Bytes(text.len())
    } else {
        Body::Text(text.to_owned())
    }
}
