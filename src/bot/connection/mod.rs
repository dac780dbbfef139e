//! The account's connection to Lichess: the event stream, the list of running games, and the
//! token. Each game's own stream is in `game`.

mod event_stream;
mod ongoing_games;
mod token_check;

use std::time::Duration;

pub use ongoing_games::OngoingGames;

use crate::bot::context::Context;
use crate::bot::context::message::Serial;
use crate::bot::context::outbox::Answer;
use crate::lichess::ndjson::Line;
use crate::lichess::wire::{Event, Unreadable};
use crate::lichess::{Call, CallKind, Failure, StreamEvent};
use crate::status;
use crate::util::time::Moment;
use event_stream::EventStream;
use ongoing_games::OngoingGamesPoll;
use token_check::TokenCheck;

/// How long the event stream waits for the first list of running games, which alone can put the
/// shortest clock first.
const GAME_LIST_HEAD_START: Duration = Duration::from_secs(1);
/// During a game, the connection for moves is used at least this often, so that it stays open.
const WARM_UP_INTERVAL: Duration = Duration::from_secs(25);
const A_LINE: &str = "a line of the event stream";

#[derive(Default)]
pub struct Connection {
    /// None until signed in, and when playing one game beside a process that may own it.
    event_stream: Option<EventStream>,
    started_at: Moment,
    ongoing_games: OngoingGamesPoll,
    move_connection_used_at: Moment,
    token_check: TokenCheck,
}

impl Connection {
    pub fn start_event_stream(&mut self, now: Moment) {
        self.event_stream = Some(EventStream::default());
        self.started_at = now;
    }

    /// After a panic. The new event stream makes the server close the old one.
    pub fn restarted(&self, cx: &mut Context) -> Self {
        let mut connection = Self::default();
        if self.event_stream.is_some() {
            connection.start_event_stream(cx.now());
        }
        connection
    }

    pub fn state(&self) -> status::Connection {
        self.event_stream
            .as_ref()
            .map(EventStream::state)
            .unwrap_or_default()
    }

    pub fn is_event_stream_open(&self) -> bool {
        self.event_stream.as_ref().is_some_and(EventStream::is_open)
    }

    pub fn owns(&self, serial: Serial) -> bool {
        self.event_stream
            .as_ref()
            .is_some_and(|stream| stream.owns(serial))
    }

    /// Until then, the games that are already running are not known.
    pub fn has_tried_game_list(&self) -> bool {
        self.ongoing_games.has_been_tried()
    }

    pub fn is_game_list_failing(&self) -> bool {
        self.ongoing_games.is_failing()
    }

    pub fn game_list_requested_at(&self) -> Moment {
        self.ongoing_games.requested_at()
    }

    /// A game was found that the event stream has not announced.
    pub fn expect_game_start_event(&mut self, now: Moment) {
        if let Some(stream) = &mut self.event_stream {
            stream.expect_event(now);
        }
    }

    /// Any call or stream has failed.
    pub fn on_failure(&mut self, failure: &Failure) {
        if *failure == Failure::Unauthorized {
            self.token_check.on_unauthorized();
        }
    }

    /// Something happened on the event stream. Returns the event, if it was one.
    pub fn on_stream(&mut self, event: StreamEvent, cx: &mut Context) -> Option<Event> {
        let stream = self.event_stream.as_mut()?;
        match event {
            StreamEvent::Opened => stream.on_opened(cx),
            StreamEvent::Closed(failure) => stream.on_closed(failure.as_ref(), cx),
            StreamEvent::Line(line) => return self.on_line(line, cx),
        }
        None
    }

    fn on_line(&mut self, line: Line, cx: &mut Context) -> Option<Event> {
        let stream = self.event_stream.as_mut()?;
        stream.on_line(cx);
        let event = match line {
            Ok(text) if text.is_empty() => return None,
            Ok(text) => cx.read(A_LINE, &text),
            Err(too_long) => {
                cx.notify(Unreadable::from(too_long).notice(A_LINE));
                None
            }
        };
        if event.is_some() {
            stream.on_event(cx.now());
        }
        let may_hide_a_game = match &event {
            Some(Event::GameStart { game }) => game.id().is_none(),
            Some(_) => false,
            None => true,
        };
        if may_hide_a_game {
            self.ongoing_games.request_soon();
        }
        event
    }

    /// Returns the list of running games, if that is what the answer holds.
    pub fn on_answer(&mut self, answer: &Answer, cx: &mut Context) -> Option<OngoingGames> {
        if let Err(failure) = &answer.reply {
            self.on_failure(failure);
        }
        match answer.call {
            Call::TestToken => self.token_check.on_reply(&answer.reply, cx),
            Call::Move { .. } => self.move_connection_used_at = cx.now(),
            Call::Playing => return self.on_game_list(answer, cx),
            _ => {}
        }
        None
    }

    fn on_game_list(&mut self, answer: &Answer, cx: &mut Context) -> Option<OngoingGames> {
        let ongoing = self.ongoing_games.on_answer(answer, cx)?;
        if ongoing.after_failure
            && let Some(stream) = &mut self.event_stream
        {
            stream.skip_back_off(cx.now());
        }
        Some(ongoing)
    }

    /// `game_list_wanted_at` is when a game or the lobby next needs the list of running games.
    pub fn poll(&mut self, game_list_wanted_at: Moment, cx: &mut Context) {
        self.ongoing_games.poll(game_list_wanted_at, cx);
        if let Some(stream) = &mut self.event_stream
            && (self.ongoing_games.has_been_tried()
                || cx
                    .timers
                    .due_or_schedule(self.started_at + GAME_LIST_HEAD_START))
        {
            stream.poll(cx);
        }
        self.token_check.poll(cx);
    }

    /// Keeps a connection for moves open, with a cheap call, while a game is being played.
    pub fn warm_up(&mut self, is_playing: bool, cx: &mut Context) {
        let now = cx.now();
        if is_playing
            && let Some(account) = &cx.account
            && cx
                .timers
                .due_or_schedule(self.move_connection_used_at + WARM_UP_INTERVAL)
            && cx.outbox.may_send(CallKind::UserStatus, now)
        {
            cx.outbox.send(Call::UserStatus(account.id.clone()), now);
            self.move_connection_used_at = now;
        }
    }
}
