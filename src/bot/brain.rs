//! The whole bot as one pure state machine: `handle(input, now)` gives actions. It only routes
//! between the connection, the lobby and the games.

use super::connection::{Connection, OngoingGames};
use super::context::Context;
use super::game::GameSession;
use super::games::Games;
use super::lobby::Lobby;
use super::message::{Action, Input, Serial};
use super::shutdown::Shutdown;
use super::timers::Timers;
use crate::lichess::wire::{Event, GameSummary};
use crate::lichess::{Call, CallKind, Id, Reply, StreamEvent};
use crate::status::Snapshot;
use crate::store::GameRecord;
use crate::time::Moment;

pub struct Brain {
    cx: Context,
    connection: Connection,
    lobby: Lobby,
    games: Games,
    shutdown: Shutdown,
}

impl Brain {
    /// `unfinished` are the games that were running when the bot last stopped.
    pub fn new(mut cx: Context, mut unfinished: Vec<GameRecord>) -> Self {
        let mut lobby = Lobby::start(&mut cx);
        let mut games = Games::default();
        unfinished.sort_by_key(|record| record.our_last_clock_ms().unwrap_or(u64::MAX));
        for record in unfinished {
            if let Ok(id) = Id::try_from(record.info.id.clone()) {
                lobby.on_game_start(&id, &mut cx);
                games.add(GameSession::resume(id, record));
            }
        }
        Self {
            connection: Connection::with_event_stream(cx.now()),
            lobby,
            games,
            shutdown: Shutdown::default(),
            cx,
        }
    }

    /// Plays one game and exits, without touching the event stream.
    pub fn for_one_game(cx: Context, game: Id) -> Self {
        let mut lobby = Lobby::default();
        lobby.stop();
        let mut games = Games::default();
        games.add(GameSession::new(game, None, None));
        Self {
            connection: Connection::default(),
            lobby,
            games,
            shutdown: Shutdown::default(),
            cx,
        }
    }

    pub fn handle(&mut self, input: Input, now: Moment) -> Vec<Action> {
        self.cx.timers = Timers::at(now);
        match input {
            Input::Tick => {}
            Input::Stream(serial, event) => self.on_stream(serial, event),
            Input::Reply(call, reply) => self.on_reply(&call, &reply),
            Input::SearchReport(serial, report) => self.games.on_search_report(serial, &report),
            Input::SearchEnded(serial) => self.games.on_search_ended(serial),
            Input::Stop => {
                self.lobby.stop();
                self.shutdown.begin(self.games.len(), &self.cx);
            }
        }
        self.poll();
        self.cx.flush()
    }

    /// When `handle` must next be called, even with no news.
    pub fn next_wake_up(&self) -> Moment {
        self.cx.timers.next_wake_up()
    }

    pub fn snapshot(&self, now: Moment) -> Snapshot {
        Snapshot {
            taken_at: now,
            account: self.cx.account.name.clone(),
            connection: self.connection.state(),
            draining: self.lobby.is_stopping(),
            games: self.games.views(now),
            slots: self.cx.settings.challenge.concurrency,
            slots_used: self.lobby.slots(&self.games, &self.cx).used(),
            queued: self.lobby.queued_challenges(),
            bot_games_left: self.cx.state.bot_games_left(now),
            challenges_left: self.cx.outbox.limiter().challenges_left(now),
        }
    }

    fn on_stream(&mut self, serial: Serial, event: StreamEvent) {
        if let StreamEvent::Closed(Some(failure)) = &event {
            self.connection.on_failure(failure);
        }
        if !self.connection.owns(serial) {
            self.games.on_stream(serial, &event, &mut self.cx);
        } else if let Some(event) = self.connection.on_stream(event, &mut self.cx) {
            self.on_event(event);
        }
    }

    fn on_event(&mut self, event: Event) {
        match event {
            Event::GameStart { game } => {
                self.join_if_new(&game);
            }
            Event::GameFinish { game } => {
                // A game can end before we hear that it began. It still belongs in the history.
                self.join_if_new(&game);
                self.games.on_game_finish(game, &mut self.cx);
            }
            Event::Challenge { challenge } => {
                self.lobby
                    .on_challenge(&challenge, &self.games, &mut self.cx);
            }
            Event::ChallengeCanceled { challenge } => {
                self.lobby
                    .on_challenge_closed(&challenge, None, &mut self.cx);
            }
            Event::ChallengeDeclined { challenge } => {
                let reason = Some(challenge.decline_reason());
                self.lobby
                    .on_challenge_closed(&challenge, reason, &mut self.cx);
            }
            Event::Unknown => {}
        }
    }

    /// Joins a game whatever the limit on games. Returns whether it was new.
    fn join_if_new(&mut self, game: &GameSummary) -> bool {
        let Some(id) = game.id() else { return false };
        if self.games.knows(id) || self.games.is_full() {
            return false;
        }
        let opponent = self.lobby.on_game_start(id, &mut self.cx);
        let session = GameSession::new(id.clone(), game.color.parse().ok(), opponent);
        session.count_towards_daily_limits(&mut self.cx);
        self.games.add(session);
        true
    }

    fn on_reply(&mut self, call: &Call, reply: &Reply) {
        self.cx.note_outcome(call, reply.as_ref().err());
        if let Some(ongoing) = self.connection.on_reply(call, reply, &mut self.cx) {
            self.on_ongoing_games(&ongoing);
        }
        if call.kind() == CallKind::Move {
            self.games.on_move_reply(call, reply, &mut self.cx);
        } else {
            self.lobby.on_reply(call, reply, &self.games, &mut self.cx);
        }
    }

    fn on_ongoing_games(&mut self, ongoing: &OngoingGames) {
        self.games.on_ongoing_games(ongoing, &mut self.cx);
        let mut discovered = false;
        for game in &ongoing.games {
            discovered |= self.join_if_new(game);
        }
        if discovered {
            self.connection.expect_game_start_event(self.cx.now());
        }
        self.lobby.on_ongoing_games(ongoing);
    }

    fn poll(&mut self) {
        let cx = &mut self.cx;
        // Without the list of running games, only a game's own stream can say whether it began.
        if self.connection.is_game_list_failing() {
            for (id, opponent) in self.lobby.take_expired_reservations(&mut cx.timers) {
                self.games.add(GameSession::new(id, None, Some(opponent)));
            }
        }
        self.games.poll(cx);
        for _ in self.games.remove_finished(cx.now()) {
            self.lobby.on_game_end(cx.now());
        }
        self.lobby.poll(&self.games, &self.connection, cx);
        if let Some(moment) = self.lobby.wants_game_list_at(cx.now()) {
            self.connection.request_game_list_at(moment);
        }
        self.connection.poll(self.games.len() > 0, cx);
        let may_exit = self.lobby.is_stopping() && self.lobby.slots(&self.games, cx).used() == 0;
        self.shutdown.poll(may_exit, self.games.len(), cx);
    }

    #[cfg(test)]
    pub fn panics(&self) -> u32 {
        self.games.panics()
    }
}
