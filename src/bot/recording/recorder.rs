//! Describes each step of the bot. This is on the way to a move, so it only copies.

use std::collections::BTreeSet;
use std::time::Duration;

use super::action::{Purpose, Serials, millis};
use super::entry::{Body, Entry, Joined, Nanos, RecordedInput, Shared, Step};
use crate::bot::Bot;
use crate::bot::context::message::{Action, Input};
use crate::lichess::{CallKind, Id, StreamEvent};
use crate::util::time::{Moment, Now};

/// Longer texts are left out. The longest real line is about 4 KiB, and a list of 50 games 40.
const MAX_LINE: usize = 16 << 10;
const MAX_LIST: usize = 64 << 10;
const LONG_STEP: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Recorder {
    serials: Serials,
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
        let mut step = self.describe(&input);
        step.at = Nanos::of(now.moment);
        let wake_up = bot.next_wake_up();
        step.late_ms = (wake_up <= now.moment).then(|| millis(now.moment - wake_up));

        let actions = bot.handle(input, now);

        let took = Moment::now() - now.moment;
        step.took_ms = (took >= LONG_STEP).then(|| millis(took));
        for action in &actions {
            step.acts.extend(self.serials.note(action));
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
            self.serials.end_game(&game);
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

    fn describe(&mut self, input: &Input) -> Step {
        let (serial, is_last) = match input {
            Input::Reply(serial, _)
            | Input::SearchEnded(serial)
            | Input::Stream(serial, StreamEvent::Closed(_)) => (Some(*serial), true),
            Input::Stream(serial, _) | Input::SearchReport(serial, _) => (Some(*serial), false),
            _ => (None, false),
        };
        let Purpose { mut game, kind } = match serial {
            Some(serial) if is_last => self.serials.end(serial),
            Some(serial) => self.serials.purpose(serial),
            None => Purpose::default(),
        };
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
