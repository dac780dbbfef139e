//! One game, from hearing of it to writing down how it ended. Only the server ends a game.
//!
//! [`GameSession`] holds the parts. `monitor` keeps a stream open, `lines` reads it, `listed`
//! checks the game against the list of running games, `play` makes the moves, and `finish` stores
//! the result. `timeouts` gives every wait.

mod absence;
mod chat;
pub mod chat_commands;
mod clocks;
mod delivery;
mod draws;
mod finish;
mod instant_moves;
mod known_moves;
mod lag;
mod level;
mod lines;
mod listed;
mod listed_moves;
mod monitor;
mod move_time;
mod offers;
mod opponent;
mod play;
mod progress;
mod result;
mod scoresheet;
pub mod sessions;
mod timeouts;
mod turn;

use std::time::Duration;

use shakmaty::Color;

pub use chat::say;
pub use move_time::MOVES_IN_A_LONG_GAME;
pub use opponent::Opponent;
pub use result::{GameResult, log_results, save_rating_change, save_result};
pub use scoresheet::describe_game;

use crate::bot::context::Context;
use crate::bot::context::message::Action;
use crate::bot::context::outbox::Answer;
use crate::lichess::Id;
use crate::lichess::wire::GameSummary;
use crate::status::{JoiningGame, LiveGame, PositionView};
use crate::store::GameRecord;
use crate::util::problem::Problem;
use crate::util::time::Moment;
use chat::Chat;
use monitor::StreamMonitor;
use play::{GameKind, Play};
use progress::{Listing, Progress};

#[derive(Clone, Copy, PartialEq, Eq)]
enum EngineState {
    Absent,
    Preparing,
    Ready,
}

pub struct GameSession {
    pub id: Id,
    pub opponent: Opponent,
    progress: Progress,
    /// What is known of the game until there is a `play`.
    listing: Listing,
    /// None until its stream has sent `gameFull`.
    play: Option<Box<Play>>,
    kind: GameKind,
    monitor: StreamMonitor,
    chat: Chat,
    engine: EngineState,
}

impl GameSession {
    pub fn new(id: Id, now: Moment) -> Self {
        Self {
            monitor: StreamMonitor::new(id.clone(), now),
            id,
            opponent: Opponent::default(),
            progress: Progress::Running,
            listing: Listing::default(),
            play: None,
            kind: GameKind::default(),
            chat: Chat::default(),
            engine: EngineState::Absent,
        }
    }

    /// A game from the event stream or the list of running games.
    pub fn announced(id: Id, game: &GameSummary, cx: &mut Context) -> Self {
        let mut session = Self::new(id, cx.now());
        session.on_listed(game, cx.now(), cx);
        if session.kind.correspondence {
            session.monitor.wait_to_wake();
        }
        session
    }

    /// A game whose challenge was accepted.
    pub fn promised(id: Id, opponent: Opponent, now: Moment) -> Self {
        Self {
            opponent,
            progress: Progress::Promised { times_not_found: 0 },
            ..Self::new(id, now)
        }
    }

    /// A game that was running when the bot last stopped.
    pub fn resumed(id: Id, record: GameRecord, now: Moment) -> Self {
        let mut session = Self::new(id, now);
        session.kind.correspondence = record.info.initial_seconds.is_none();
        session.listing = Listing::of(record);
        if session.kind.correspondence {
            session.monitor.wait_to_wake();
        }
        session
    }

    pub fn is_running(&self) -> bool {
        matches!(self.progress, Progress::Promised { .. } | Progress::Running)
    }

    /// It is running, and not one that the opponent never began and the server will not end.
    pub fn is_active(&self) -> bool {
        let play = self.play.as_deref();
        self.is_running() && !play.is_some_and(|play| play.absence.is_idle())
    }

    fn is_our_turn(&self) -> bool {
        self.play.as_deref().is_some_and(|play| play.turn.is_some())
    }

    pub fn holds_slot(&self) -> bool {
        self.is_active() && !self.kind.correspondence
    }

    pub fn delays_exit(&self) -> bool {
        self.holds_slot() || matches!(self.progress, Progress::Ending { .. })
    }

    pub fn is_asleep(&self) -> bool {
        self.monitor.is_asleep()
    }

    pub fn is_correspondence(&self) -> bool {
        self.kind.correspondence
    }

    /// A correspondence game that is being read or thought about.
    pub fn is_busy_correspondence(&self) -> bool {
        let is_waiting =
            self.monitor.is_asleep() || self.monitor.is_current() && !self.is_our_turn();
        self.kind.correspondence && self.is_running() && !is_waiting
    }

    pub fn our_clock(&self, now: Moment) -> Option<Duration> {
        match &self.play {
            Some(play) => play.sheet.our_clock(now),
            None => self.listing.clock,
        }
    }

    pub fn record(&self) -> Option<&GameRecord> {
        match &self.play {
            Some(play) => Some(&play.sheet.record),
            None => self.listing.earlier.as_ref(),
        }
    }

    fn record_mut(&mut self) -> Option<&mut GameRecord> {
        match &mut self.play {
            Some(play) => Some(&mut play.sheet.record),
            None => self.listing.earlier.as_mut(),
        }
    }

    pub fn on_move_answer(&mut self, answer: &Answer, cx: &mut Context) {
        let timeouts = self.timeouts(cx);
        if let Some(delivery) = self.play.as_deref_mut().and_then(Play::delivery) {
            delivery.on_answer(answer, &mut self.monitor, timeouts, cx);
        }
    }

    /// A game with a clock gets its share of the hash table before it has to think.
    fn prepare_engine(&mut self, cx: &mut Context) {
        if self.engine == EngineState::Absent && !self.kind.correspondence {
            self.engine = EngineState::Preparing;
            cx.outbox.push(Action::PrepareEngine(self.id.clone()));
        }
    }

    fn release_engine(&mut self, cx: &mut Context) {
        if let Some(play) = &mut self.play {
            play.stop_search(cx);
        }
        self.engine = EngineState::Absent;
        cx.outbox.push(Action::ReleaseEngine(self.id.clone()));
    }

    /// `must_save_calls` is true while several games are being played at the limit on calls.
    pub fn poll(&mut self, must_save_calls: bool, cx: &mut Context) {
        if !self.is_running() {
            return self.poll_ending(cx);
        }
        self.prepare_engine(cx);
        let timeouts = self.timeouts(cx);
        if let Some(play) = &mut self.play {
            let should_wait = if self.kind.correspondence {
                must_save_calls
            } else {
                self.engine != EngineState::Ready
            };
            play.poll(should_wait, timeouts, cx);
            // The opponent can be called absent only in a position that is known to be current.
            if self.monitor.is_current() && play.turn.is_none() {
                play.absence.poll(&self.id, cx);
                let left_at = play.opponent_seen_at + cx.settings.game.at_board_for;
                if self.kind.correspondence && cx.timers.due_or_schedule(left_at) {
                    self.monitor.sleep(cx);
                    self.release_engine(cx);
                }
            }
        }
        self.monitor.poll(!self.is_our_turn(), timeouts, cx);
        self.monitor.report_if_failing(cx);
    }

    /// The game is rebuilt from the server, and its next move is made without a search.
    pub fn recover_from_panic(&mut self, cx: &mut Context) {
        let notice = Problem::Bug.notice("a bug struck this game; rebuilding it from the server");
        cx.notify(notice.in_game(&self.id));
        self.rejoin(true);
        cx.outbox.push(Action::StopSearch(self.id.clone()));
        let soon = cx.now() + Duration::from_millis(10);
        self.monitor.mark_stale(soon);
        cx.timers.schedule(soon);
    }

    /// Forgets all but the record, so that the next `gameFull` sets the game up afresh.
    fn rejoin(&mut self, after_panic: bool) {
        self.listing = self.record().cloned().map(Listing::of).unwrap_or_default();
        self.listing.after_panic = after_panic;
        self.play = None;
    }

    /// What the status page shows of a game whose stream has yet to send `gameFull`.
    pub fn joining_view(&self, cx: &Context) -> Option<JoiningGame> {
        let is_joining = matches!(self.progress, Progress::Running) && self.play.is_none();
        (is_joining && !self.is_asleep()).then(|| JoiningGame {
            id: self.id.to_string(),
            url: format!("{}/{}", cx.settings.lichess.url, self.id),
            opponent: Some(self.listing.opponent.clone()).filter(|name| !name.is_empty()),
            stream_failing: self.monitor.is_failing(),
        })
    }

    pub fn view(&self, now: Moment, cx: &Context) -> Option<LiveGame> {
        if !self.is_running() && !self.delays_exit() {
            return None;
        }
        let play = self.play.as_deref()?;
        let sheet = &play.sheet;
        let evaluation = sheet.record.last_evaluation();
        let mut position = PositionView::of(&sheet.game, |color| sheet.clocks.at(color, now));
        let score = evaluation.map(|(score, _)| score.for_white(sheet.us));
        position.set_eval(score, &sheet.game);
        Some(LiveGame {
            info: sheet.record.info.clone(),
            clock: sheet.record.info.clock(),
            position,
            white_ticking: sheet.clocks.running.map(Color::is_white),
            depth: evaluation.map(|(_, depth)| depth),
            level_choice: play.level_access.choice(cx),
            level: play.level_access.level(cx).into(),
            lag_ms: play.lag.typical.as_millis() as u64,
            stream_failing: self.monitor.is_failing(),
        })
    }
}
