//! The whole bot as one pure state machine: `handle(input, now)` gives actions. It only routes
//! between the connection, the lobby and the games.

mod connection;
pub mod context;
mod game;
pub mod lobby;
mod memory;
mod postgame;
pub mod recording;
pub mod runtime;
#[cfg(test)]
mod simulation;

use std::borrow::Cow;

use crate::bot::connection::{Connection, OngoingGames};
use crate::bot::context::Context;
use crate::bot::context::guard::{self, Guarded};
use crate::bot::context::message::{Action, Input, Serial};
use crate::bot::context::outbox::Answer;
use crate::bot::context::timers::Timers;
use crate::bot::game::GameSession;
use crate::bot::game::sessions::Games;
use crate::bot::lobby::Lobby;
use crate::bot::lobby::control::CommandHandler;
use crate::bot::lobby::shutdown::Shutdown;
use crate::bot::memory::persistent_state::{Remembered, StartupState};
use crate::bot::postgame::finished_games::FinishedGames;
use crate::bot::postgame::own_rating::OwnRating;
use crate::bot::postgame::reviews::Reviews;
use crate::lichess::account::Account;
use crate::lichess::wire::{Event, GameSummary};
use crate::lichess::{Call, CallKind, Failure, Id, StreamEvent};
use crate::status::Snapshot;
use crate::store::{Change, GameRecord, Outcome};
use crate::util::problem::Problem;
use crate::util::time::{Moment, Now};

pub struct Bot {
    pub(super) cx: Context,
    connection: Guarded<Connection>,
    lobby: Guarded<Lobby>,
    pub(super) games: Games,
    finished_games: Guarded<FinishedGames>,
    own_rating: Guarded<OwnRating>,
    reviews: Guarded<Reviews>,
    commands: Guarded<CommandHandler>,
    shutdown: Shutdown,
    /// Until what earlier runs stored has been read, nothing is saved over it.
    has_read_state: bool,
    /// It plays one game, beside any process that owns the event stream and the other games.
    single_game: bool,
}

impl Bot {
    pub fn new(cx: Context, startup: StartupState) -> Self {
        let mut bot = Self {
            cx,
            connection: Guarded::new("the connection", Connection::restarted),
            lobby: Guarded::new("the lobby", Lobby::restarted),
            games: Games::default(),
            finished_games: Guarded::new("the search for finished games", |_, _| {
                FinishedGames::default()
            }),
            own_rating: Guarded::new("our rating", |_, _| OwnRating::default()),
            reviews: Guarded::new("the reviews", |_, cx| {
                cx.outbox.push(Action::StopReview);
                Reviews::default()
            }),
            commands: Guarded::new("the operator's commands", |_, _| CommandHandler::default()),
            shutdown: Shutdown::default(),
            has_read_state: false,
            single_game: false,
        };
        bot.resume(startup);
        bot
    }

    fn resume(&mut self, startup: StartupState) {
        let cx = &mut self.cx;
        cx.experience = startup.experience;
        for record in startup.unfinished {
            let id = Id::try_from(record.info.id.clone()).ok();
            let Some(id) = id.filter(|id| !self.single_game && !self.games.knows(id, cx)) else {
                continue;
            };
            cx.enter_past_game(&record.info);
            if record.info.outcome == Outcome::Playing {
                self.games.add(GameSession::resumed(id, record, cx.now()));
            } else {
                let finished_games = self.finished_games.unguarded();
                finished_games.on_game_over(&id, Some(&record.info), cx.now());
            }
        }
    }

    /// The account that has signed in, if what earlier runs stored for it has yet to be read.
    pub fn account_with_unread_state(&self) -> Option<&Account> {
        self.cx.account.as_ref().filter(|_| !self.has_read_state)
    }

    /// Plays one game and exits, without touching the event stream.
    pub fn for_one_game(cx: Context, mut startup: StartupState, game: Id) -> Self {
        startup.unfinished.clear();
        let mut bot = Self::new(cx, startup);
        bot.games.add(GameSession::new(game, bot.cx.now()));
        bot.lobby.unguarded().stopping = true;
        bot.single_game = true;
        bot
    }

    pub fn handle(&mut self, input: Input, now: Now) -> Vec<Action> {
        self.cx.timers = Timers::at(now);
        self.cx.outbox.recent_calls.forget_old(now.moment);
        self.on_input(input);
        for answer in self.cx.outbox.take_overdue(now.moment) {
            self.on_answer(&answer);
        }
        self.poll();
        if guard::catch(|| self.save_state_if_changed()).is_none() {
            let text = "a bug struck while saving what the bot remembers; games go on";
            self.cx.notify(Problem::Bug.notice(text));
        }
        self.cx.outbox.take_actions()
    }

    fn on_input(&mut self, input: Input) {
        let cx = &mut self.cx;
        let now = cx.now();
        match input {
            Input::Tick => {}
            Input::SignedIn(account, remembered) => self.on_signed_in(account, remembered),
            Input::RememberedLate(remembered) => self.on_remembered(*remembered),
            Input::Stream(serial, event) => self.on_stream(serial, event),
            Input::Reply(serial, reply) => {
                if let Some(answer) = cx.outbox.on_reply(serial, reply, now) {
                    self.on_answer(&answer);
                }
            }
            Input::EngineReady(game) => self.games.on_engine_ready(&game),
            Input::SearchReport(serial, report) => {
                if let Some(search) = self.games.search_mut(serial) {
                    search.report = Some(report);
                }
            }
            Input::SearchEnded(serial) => {
                if let Some(search) = self.games.search_mut(serial) {
                    search.ended = true;
                }
            }
            Input::Reviewed(serial, review) => {
                self.reviews
                    .update(cx, |reviews, cx| reviews.on_reviewed(serial, review, cx));
            }
            Input::Unreviewed(records) => {
                self.reviews
                    .update(cx, |reviews, _| reviews.on_unreviewed(records, now));
            }
            Input::ReviewWanted(record) => {
                self.reviews
                    .update(cx, |reviews, _| reviews.on_wanted(*record));
            }
            Input::BookRead(book) => cx.book = Cow::Owned(*book),
            Input::Operator(request, command) => {
                self.commands.update(cx, |commands, cx| {
                    commands.on_command(request, command, &mut self.lobby, &self.games, cx);
                });
            }
            Input::RequestAbandoned(request) => {
                self.commands.update(cx, |commands, cx| {
                    commands.on_abandoned(request, &mut self.lobby, cx);
                });
            }
            Input::Reload(settings) => {
                cx.settings = settings;
                if cx.account.is_some() {
                    self.lobby
                        .update(cx, |lobby, cx| lobby.arenas.follow_settings(cx));
                }
            }
            Input::Stop => {
                self.lobby.unguarded().stopping = true;
                self.shutdown.begin(self.games.to_finish(), cx);
            }
        }
    }

    /// When `handle` must next be called, even with no news.
    pub fn next_wake_up(&self) -> Moment {
        self.cx.timers.next_wake_up()
    }

    pub fn snapshot(&self, now: Moment) -> Snapshot {
        let lobby = &self.lobby;
        let idle = lobby.idle(&self.games, &self.connection, &self.cx);
        let (account, url) = (self.cx.account_name(), &self.cx.settings.lichess.url);
        Snapshot {
            taken_at: now,
            settings: Some(self.cx.settings.clone()),
            account: account.to_owned(),
            challenge_url: (!account.is_empty()).then(|| url.challenge_link(account)),
            rating: self.cx.rating(),
            exit_reason: None,
            connection: self.connection.event_stream.reported,
            draining: lobby.stopping,
            paused: lobby.paused,
            idle: idle.map(|idle| idle.view(&lobby.queue.challengers())),
            declines: lobby.queue.recent_declines.clone().into(),
            arenas: lobby.arena_views(&self.games, &self.cx),
            blocked: self.cx.state.blocked.iter().cloned().collect(),
            games: self.games.views(now, &self.cx),
            joining: self.games.joining_views(&self.cx),
            slots: self.cx.settings.challenge.concurrency,
            slots_used: lobby.slots(&self.games, &self.cx).used(),
            queued: lobby.queue.len(),
            bot_games_left: self.cx.bot_games_left(),
            challenges_left: self.cx.outbox.limiter.challenges_left(now),
            book_positions: self.cx.book.positions(),
        }
    }

    fn on_signed_in(&mut self, account: Account, remembered: Option<Box<Remembered>>) {
        let cx = &mut self.cx;
        cx.account = Some(account);
        if !self.single_game {
            self.connection.unguarded().started_at = Some(cx.now());
            self.lobby
                .update(cx, |lobby, cx| lobby.arenas.follow_settings(cx));
        }
        if let Some(remembered) = remembered {
            self.on_remembered(*remembered);
        }
    }

    /// Adds what earlier runs left to what this one has learned.
    fn on_remembered(&mut self, earlier: Remembered) {
        if let Some(startup) = earlier.startup {
            self.resume(startup);
        }
        let cx = &mut self.cx;
        for game in earlier.games.iter().rev() {
            cx.enter_past_game(game);
        }
        if !self.single_game {
            self.lobby.update(cx, |lobby, cx| {
                lobby.take_over(&earlier.state, &self.games, cx);
            });
            self.reviews
                .update(cx, |reviews, cx| reviews.start_backlog(cx.now()));
        }
        cx.state.edit().add_earlier(earlier.state);
        cx.outbox.limiter.add_earlier(earlier.limiter);
        cx.outbox.push(Action::ReadBook);
        self.finished_games.unguarded().read_again();
        self.has_read_state = true;
    }

    fn on_stream(&mut self, serial: Serial, event: StreamEvent) {
        let cx = &mut self.cx;
        if event == StreamEvent::Closed(Some(Failure::Unauthorized)) {
            self.connection.unguarded().token_check.needs_test = true;
        }
        if self.connection.event_stream.serial() != Some(serial) {
            return self.games.on_stream(serial, &event, cx);
        }
        let event = self
            .connection
            .update(cx, |connection, cx| connection.on_stream(event, cx));
        if let Some(event) = event.flatten() {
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
                self.games.on_game_finish(&game, &mut self.cx);
                if let (Some(id), Some(change)) = (game.id(), game.rating_diff) {
                    self.finished_games.update(&mut self.cx, |finished, cx| {
                        finished.on_rating_change(id, change, cx);
                    });
                }
            }
            _ => {
                self.lobby.update(&mut self.cx, |lobby, cx| {
                    lobby.on_event(&event, &self.games, cx);
                });
            }
        }
    }

    /// Joins a game whatever the limit on games. Returns whether it was new.
    fn join_if_new(&mut self, game: &GameSummary) -> bool {
        let Some(id) = game.id() else { return false };
        if self.single_game
            || game.is_trial()
            || self.games.knows(id, &self.cx)
            || self.games.is_full()
        {
            return false;
        }
        let mut session = GameSession::announced(id.clone(), game, &mut self.cx);
        self.lobby.update(&mut self.cx, |lobby, cx| {
            session.opponent = lobby.on_game_start(id, cx).unwrap_or_default();
        });
        self.games.add(session);
        true
    }

    fn on_answer(&mut self, answer: &Answer) {
        let cx = &mut self.cx;
        cx.note_outcome(&answer.call, answer.reply.as_ref().err());
        let ongoing = self
            .connection
            .update(cx, |connection, cx| connection.on_answer(answer, cx));
        match answer.call {
            Call::Move { .. } => self.games.on_move_answer(answer, cx),
            Call::Account => {
                self.own_rating
                    .update(cx, |rating, cx| rating.on_answer(answer, cx));
            }
            Call::UserGames { .. } | Call::ExportGame(_) => {
                let stored = self.finished_games.update(cx, |finished, cx| {
                    finished.on_answer(answer, &self.games, cx)
                });
                for record in stored.into_iter().flatten() {
                    self.on_game_stored(record, false);
                }
            }
            _ => {
                self.lobby
                    .update(cx, |lobby, cx| lobby.on_answer(answer, &self.games, cx));
            }
        }
        if let Some(ongoing) = ongoing.flatten() {
            self.on_ongoing_games(&ongoing);
        }
    }

    fn on_ongoing_games(&mut self, ongoing: &OngoingGames) {
        let mut discovered = false;
        for game in &ongoing.games {
            discovered |= self.join_if_new(game);
        }
        if discovered {
            self.connection.update(&mut self.cx, |connection, cx| {
                connection.event_stream.expect_event(cx.now());
            });
        }
        self.games.on_ongoing_games(ongoing, &mut self.cx);
        self.lobby.update(&mut self.cx, |lobby, cx| {
            lobby.on_ongoing_games(ongoing, cx);
        });
    }

    fn poll(&mut self) {
        let cx = &mut self.cx;
        let for_games = self.lobby.slots(&self.games, cx).calls_to_reserve();
        cx.outbox.reserve_calls(for_games, &cx.settings.lichess);
        let listed_at = self.connection.game_list.requested_at;
        let for_games = self.games.wants_game_list_at(listed_at, cx);
        let for_lobby = self
            .lobby
            .update(cx, |lobby, _| lobby.wants_game_list_at(listed_at));
        let wanted_at = for_games.min(for_lobby.unwrap_or(Moment::NEVER));
        self.connection
            .update(cx, |connection, cx| connection.poll(wanted_at, cx));

        // Without the list of running games, only a game's own stream can say whether it began.
        if self.connection.game_list.is_failing() || cx.is_rate_limited(CallKind::Playing) {
            self.lobby.update(cx, |lobby, cx| {
                lobby.join_expired_reservations(&mut self.games, cx);
            });
        }
        self.games.poll(cx);
        for game in self.games.take_ended() {
            self.lobby
                .update(cx, |lobby, cx| lobby.on_game_end(game, cx));
        }
        for game in self.games.remove_finished() {
            let info = game.record().map(|record| &record.info);
            self.finished_games.update(&mut self.cx, |finished, cx| {
                finished.on_game_over(&game.id, info, cx.now());
            });
            if let Some(record) = game.record() {
                self.on_game_stored(record.clone(), game.beat_a_person());
            }
        }
        let cx = &mut self.cx;
        self.reviews.update(cx, Reviews::poll);

        self.lobby.update(cx, |lobby, cx| {
            lobby.poll(&self.games, &self.connection, cx);
        });
        cx.outbox.send_queued_calls(cx.now());
        let is_playing = self.games.to_finish() > 0;
        self.connection
            .update(cx, |connection, cx| connection.warm_up(is_playing, cx));
        self.own_rating.update(cx, OwnRating::poll);
        let is_connected = self.connection.event_stream.is_open();
        self.finished_games.update(cx, |finished, cx| {
            finished.poll(is_connected, cx);
        });
        self.commands
            .update(cx, |commands, cx| commands.poll(&self.games, cx));
        game::log_results(cx);
        cx.report_ended_waits();
        cx.timers.schedule(cx.outbox.next_deadline(cx.now()));

        let may_exit = self.lobby.has_stopped(&self.games, cx) && cx.results_to_log.is_empty();
        self.shutdown.poll(may_exit, self.games.to_finish(), cx);
    }

    /// A finished game has been stored. `beat_a_person` if this process has just done so in it.
    fn on_game_stored(&mut self, record: GameRecord, beat_a_person: bool) {
        let cx = &mut self.cx;
        if record.info.rated && record.info.is_reviewable() {
            self.own_rating
                .update(cx, |rating, cx| rating.on_rated_game_over(cx.now()));
        }
        if !record.info.may_lack_moves {
            self.reviews.update(cx, |reviews, cx| {
                reviews.on_game_over(record, beat_a_person, cx);
            });
        }
    }

    fn save_state_if_changed(&mut self) {
        let cx = &mut self.cx;
        if cx.state.rating != cx.rating() {
            cx.state.edit().rating = cx.rating();
        }
        if !cx.outbox.limiter_unsaved && !cx.state.is_unsaved {
            return;
        }
        let now = cx.timers.both_clocks();
        cx.state.edit().prune(now.moment);
        (cx.outbox.limiter_unsaved, cx.state.is_unsaved) = (false, false);
        if self.has_read_state
            && let Some(account) = &cx.account
        {
            let json = cx.state.to_json(&cx.outbox.limiter, now);
            let account = account.id.to_string();
            cx.outbox
                .push(Action::Save(Change::Memory { account, json }));
        }
    }

    /// Makes each guarded part panic when it is next updated. Returns how many there are.
    #[cfg(test)]
    pub fn plant_a_bug_in_every_part(&mut self) -> usize {
        let bugs = [
            &mut self.connection.has_planted_bug,
            &mut self.lobby.has_planted_bug,
            &mut self.finished_games.has_planted_bug,
            &mut self.own_rating.has_planted_bug,
            &mut self.reviews.has_planted_bug,
            &mut self.commands.has_planted_bug,
        ];
        let count = bugs.len();
        for bug in bugs {
            *bug = true;
        }
        count
    }
}
