//! One game, from hearing of it to writing down how it ended. Only the server ends a game.
//!
//! [`GameSession`] holds the parts. `watch` keeps its state known, `lines` reads its stream,
//! `listed` checks it against the list of running games, `play` makes the moves, and `finish` sees
//! it out. `patience` gives every wait.

mod absence;
mod chat;
mod clocks;
mod delivery;
mod finish;
mod instant_moves;
mod lag;
mod level;
mod lines;
mod listed;
mod move_time;
mod offers;
mod opponent;
mod patience;
mod play;
mod result;
mod scoresheet;
mod search;
mod stage;
mod turn;
mod watch;

use std::time::Duration;

use shakmaty::Color;

pub use chat::say;
pub use finish::EndedGame;
pub use opponent::Opponent;
pub use result::{GameResult, announce};

use super::context::Context;
use super::message::{Action, SearchReport, Serial};
use super::outbox::Answer;
use crate::lichess::Id;
use crate::lichess::wire::GameSummary;
use crate::problem::Problem;
use crate::status::{JoiningGame, LiveGame, PositionView};
use crate::store::GameRecord;
use crate::time::Moment;
use chat::Chat;
use play::{GameKind, Play};
use stage::{Finishing, Listing, Stage};
use watch::Watch;

#[derive(Clone, Copy, PartialEq, Eq)]
enum EngineState {
    Absent,
    Preparing,
    Ready,
}

pub struct GameSession {
    pub id: Id,
    pub opponent: Opponent,
    stage: Stage,
    kind: GameKind,
    watch: Watch,
    /// Since when the list of running games has left it out.
    unlisted_since: Option<Moment>,
    chat: Chat,
    engine: EngineState,
}

impl GameSession {
    pub fn new(id: Id, now: Moment) -> Self {
        Self {
            watch: Watch::new(id.clone(), now),
            id,
            opponent: Opponent::default(),
            stage: Stage::Joining(Box::default()),
            kind: GameKind::default(),
            unlisted_since: None,
            chat: Chat::default(),
            engine: EngineState::Absent,
        }
    }

    /// A game from the event stream or the list of running games.
    pub fn announced(id: Id, game: &GameSummary, cx: &mut Context) -> Self {
        let mut session = Self::new(id, cx.now());
        session.on_listed(game, cx.now(), cx.now());
        if session.kind.correspondence {
            session.watch.sleep(cx);
            if game.is_my_turn != Some(false) || !game.has_moved {
                session.watch.doubt(cx.now());
            }
        }
        session
    }

    /// A game whose challenge was accepted.
    pub fn promised(id: Id, opponent: Opponent, now: Moment) -> Self {
        Self {
            opponent,
            stage: Stage::Promised { times_not_found: 0 },
            ..Self::new(id, now)
        }
    }

    /// A game that was running when the bot last stopped, or whose last state had not come.
    pub fn resumed(id: Id, record: GameRecord, cx: &mut Context) -> Self {
        let mut session = Self::new(id, cx.now());
        let result = GameResult::of_record(&record.info);
        session.kind.correspondence = record.info.initial_seconds.is_none();
        session.stage = Stage::Joining(Box::new(Listing::of(record)));
        if result.is_some() {
            session.stage = Stage::Finishing(Finishing {
                before: session.stage.take_inner(),
                since: cx.now(),
                result,
                rating_change: None,
                is_saved: true,
            });
        } else if session.kind.correspondence {
            session.watch.sleep(cx);
            session.watch.doubt(cx.now());
        }
        session
    }

    pub fn owns(&self, serial: Serial) -> bool {
        self.watch.owns(serial)
    }

    pub fn is_running(&self) -> bool {
        matches!(
            self.stage,
            Stage::Promised { .. } | Stage::Joining(_) | Stage::Playing(_)
        )
    }

    /// It is running, and not one that the opponent never began and the server will not end.
    pub fn is_active(&self) -> bool {
        self.is_running() && !self.stage.play().is_some_and(|play| play.absence.is_idle())
    }

    fn is_our_turn(&self) -> bool {
        self.stage.play().is_some_and(|play| play.turn.is_some())
    }

    pub fn holds_slot(&self) -> bool {
        self.is_active() && !self.kind.correspondence
    }

    pub fn delays_exit(&self) -> bool {
        match &self.stage {
            Stage::Finishing(finishing) => !finishing.is_saved,
            _ => self.holds_slot(),
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done(_) | Stage::OtherVariant)
    }

    /// Nothing that the server says later can make it a game to play.
    pub fn is_settled(&self) -> bool {
        matches!(self.stage, Stage::OtherVariant)
            || self
                .record()
                .is_some_and(|record| record.info.has_known_ending())
    }

    pub fn is_in_arena(&self) -> bool {
        self.is_running() && self.kind.in_arena
    }

    pub fn is_correspondence(&self) -> bool {
        self.kind.correspondence
    }

    /// A correspondence game that is being read or thought about.
    pub fn is_busy_correspondence(&self) -> bool {
        let is_waiting = self.watch.is_asleep() || self.watch.is_current() && !self.is_our_turn();
        self.kind.correspondence && self.is_running() && !is_waiting
    }

    pub fn wants_to_wake(&self) -> bool {
        self.watch.wants_to_wake()
    }

    pub fn wake(&mut self, now: Moment) {
        self.watch.wake(now);
    }

    pub fn our_clock(&self, now: Moment) -> Option<Duration> {
        match self.stage.play() {
            Some(play) => play.sheet.our_clock(now),
            None => self.stage.listing()?.clock,
        }
    }

    pub fn record(&self) -> Option<&GameRecord> {
        match self.stage.play() {
            Some(play) => Some(&play.sheet.record),
            None => self.stage.listing()?.earlier.as_ref(),
        }
    }

    pub fn count_towards_daily_limits(&self, cx: &mut Context) {
        let Opponent { id, bot } = &self.opponent;
        let is_limited = *bot || cx.settings.challenge.humans.games_per_day > 0;
        if is_limited && let Some(user) = id {
            cx.state.note_game(&self.id, user, *bot, cx.now());
        }
    }

    pub fn on_engine_ready(&mut self) {
        if self.engine == EngineState::Preparing {
            self.engine = EngineState::Ready;
        }
    }

    pub fn on_search_report(&mut self, serial: Serial, report: &SearchReport) {
        if let Some(search) = self
            .stage
            .play_mut()
            .and_then(|play| play.search_mut(serial))
        {
            search.report = Some(report.clone());
        }
    }

    pub fn on_search_ended(&mut self, serial: Serial) {
        if let Some(search) = self
            .stage
            .play_mut()
            .and_then(|play| play.search_mut(serial))
        {
            search.ended = true;
        }
    }

    pub fn on_move_answer(&mut self, answer: &Answer, cx: &mut Context) {
        let patience = self.patience(cx);
        if let Some(delivery) = self.stage.play_mut().and_then(Play::delivery) {
            delivery.on_answer(answer, &mut self.watch, patience, cx);
        }
    }

    fn release_engine(&mut self, cx: &mut Context) {
        if let Some(play) = self.stage.play_mut() {
            play.stop_search(cx);
        }
        self.engine = EngineState::Absent;
        cx.outbox.push(Action::ReleaseEngine(self.id.clone()));
    }

    pub fn poll(&mut self, cx: &mut Context) {
        if !self.is_running() {
            return self.poll_finishing(cx);
        }
        if self.engine == EngineState::Absent && !self.kind.correspondence {
            self.engine = EngineState::Preparing;
            cx.outbox.push(Action::PrepareEngine(self.id.clone()));
        }
        let patience = self.patience(cx);
        if let Stage::Playing(play) = &mut self.stage {
            play.poll(self.engine == EngineState::Ready, patience, cx);
            // The opponent can be called absent only in a position that is known to be current.
            if self.watch.is_current() && play.turn.is_none() {
                play.absence.poll(&self.id, cx);
                let left_at = play.opponent_seen_at + cx.settings.game.at_board_for;
                if self.kind.correspondence && cx.timers.due_or_schedule(left_at) {
                    self.watch.sleep(cx);
                    self.release_engine(cx);
                }
            }
        }
        self.watch.poll(!self.is_our_turn(), patience, cx);
        self.watch.report_if_failing(cx);
    }

    /// The game is rebuilt from the server, and its next move is made without a search.
    pub fn recover_from_panic(&mut self, cx: &mut Context) {
        let notice = Problem::Bug.notice("a bug struck this game; rebuilding it from the server");
        cx.notify(notice.in_game(&self.id));
        let mut listing = self.listing_to_rejoin();
        listing.after_panic = true;
        *self.stage.inner_mut() = Stage::Joining(listing);
        cx.outbox.push(Action::StopSearch(self.id.clone()));
        let soon = cx.now() + Duration::from_millis(10);
        self.watch.doubt(soon);
        cx.timers.schedule(soon);
    }

    /// For a game whose stream has yet to give it.
    pub fn joining_view(&self, cx: &Context) -> Option<JoiningGame> {
        match &self.stage {
            Stage::Joining(listing) if !self.watch.is_asleep() => Some(JoiningGame {
                id: self.id.to_string(),
                url: format!("{}/{}", cx.settings.lichess.url, self.id),
                opponent: listing.opponent.clone().filter(|name| !name.is_empty()),
                stream_failing: self.watch.is_failing(),
            }),
            _ => None,
        }
    }

    pub fn view(&self, now: Moment) -> Option<LiveGame> {
        if !self.is_running() && !self.delays_exit() {
            return None;
        }
        let play = self.stage.play()?;
        let sheet = &play.sheet;
        let report = play.last_report.as_ref();
        let mut position = PositionView::of(&sheet.game, |color| sheet.clocks.at(color, now));
        position.set_eval(report.map(|report| report.score.for_white(sheet.us)));
        Some(LiveGame {
            info: sheet.record.info.clone(),
            clock: sheet.record.info.clock(),
            position,
            white_ticking: sheet.clocks.running().map(Color::is_white),
            depth: report.map(|report| report.depth),
            lag_ms: play.lag.typical().as_millis() as u64,
            stream_failing: self.watch.is_failing(),
        })
    }
}
