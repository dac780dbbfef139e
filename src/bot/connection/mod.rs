//! The account's connection to Lichess: the event stream, the list of running games, and the
//! token. Each game's own stream is in `game`.

mod event_stream;
mod ongoing_games;
mod token_check;

use std::time::Duration;

pub use ongoing_games::OngoingGames;

use crate::bot::context::Context;
use crate::bot::context::outbox::Answer;
use crate::lichess::ndjson::Line;
use crate::lichess::wire::{Event, Unreadable};
use crate::lichess::{Call, Failure, StreamEvent};
use crate::util::time::Moment;
use event_stream::EventStream;
use ongoing_games::OngoingGamesPoll;
use token_check::TokenCheck;

/// At a start, the event stream waits this long for the list of running games. Only the list lets
/// us resume the game with the shortest clock first.
const GAME_LIST_HEAD_START: Duration = Duration::from_secs(1);
/// During a game, the connection for moves is used at least this often, so that it stays open.
const WARM_UP_INTERVAL: Duration = Duration::from_secs(25);
const A_LINE: &str = "a line of the event stream";

#[derive(Default)]
pub struct Connection {
    pub event_stream: EventStream,
    /// The event stream stays closed while this is None: until signed in, and when playing one
    /// game beside a process that may own the stream.
    pub started_at: Option<Moment>,
    pub game_list: OngoingGamesPoll,
    move_connection_used_at: Moment,
    pub token_check: TokenCheck,
}

impl Connection {
    /// After a panic. The new event stream makes the server close the old one.
    pub fn restarted(&self, cx: &mut Context) -> Self {
        Self {
            started_at: self.started_at.map(|_| cx.now()),
            ..Self::default()
        }
    }

    /// Something happened on the event stream. Returns the event, if it was one.
    pub fn on_stream(&mut self, event: StreamEvent, cx: &mut Context) -> Option<Event> {
        let stream = &mut self.event_stream;
        match event {
            StreamEvent::Opened => stream.on_opened(cx),
            StreamEvent::Closed(failure) => stream.on_closed(failure.as_ref(), cx),
            StreamEvent::Line(line) => return self.on_line(line, cx),
        }
        None
    }

    fn on_line(&mut self, line: Line, cx: &mut Context) -> Option<Event> {
        self.event_stream.on_line(cx);
        let event = match line {
            Ok(text) if text.is_empty() => return None,
            Ok(text) => cx.read(A_LINE, &text),
            Err(too_long) => {
                cx.notify(Unreadable::from(too_long).notice(A_LINE));
                None
            }
        };
        if event.is_some() {
            self.event_stream.on_event(cx.now());
        }
        let may_hide_a_game = match &event {
            Some(Event::GameStart { game }) => game.id().is_none(),
            Some(_) => false,
            None => true,
        };
        if may_hide_a_game {
            self.game_list.due = Moment::EARLIEST;
        }
        event
    }

    /// Returns the list of running games, if that is what the answer holds.
    pub fn on_answer(&mut self, answer: &Answer, cx: &mut Context) -> Option<OngoingGames> {
        self.token_check.needs_test |= answer.reply == Err(Failure::Unauthorized);
        match answer.call {
            Call::TestToken => self.token_check.on_reply(&answer.reply, cx),
            Call::Move { .. } => self.move_connection_used_at = cx.now(),
            Call::Playing => {
                let ongoing = self.game_list.on_answer(answer, cx)?;
                if ongoing.after_failure {
                    self.event_stream.skip_back_off(cx.now());
                }
                return Some(ongoing);
            }
            _ => {}
        }
        None
    }

    /// `game_list_wanted_at` is when a game or the lobby next needs the list of running games.
    pub fn poll(&mut self, game_list_wanted_at: Moment, cx: &mut Context) {
        self.game_list.poll(game_list_wanted_at, cx);
        if let Some(started_at) = self.started_at
            && (self.game_list.has_been_tried
                || cx.timers.due_or_schedule(started_at + GAME_LIST_HEAD_START))
        {
            self.event_stream.poll(cx);
        }
        self.token_check.poll(cx);
    }

    /// Keeps a connection for moves open, with a cheap call, while a game is being played.
    pub fn warm_up(&mut self, is_playing: bool, cx: &mut Context) {
        let due = self.move_connection_used_at + WARM_UP_INTERVAL;
        if is_playing
            && let Some(account) = &cx.account
            && cx.send_when_due(due, Call::UserStatus(account.id.clone()))
        {
            self.move_connection_used_at = cx.now();
        }
    }
}
