//! One game, from hearing of it to writing down how it ended. Only the server ends a game.
//!
//! [`GameSession`] holds the parts. `lines` reads its stream, `watch` checks that stream against
//! the list of running games, `play` makes the moves, and `finish` sees the game out.

mod absence;
mod chat;
mod clocks;
mod delivery;
mod finish;
mod instant_moves;
mod lag;
mod level;
mod lines;
mod missed_moves;
mod move_time;
mod offers;
mod opponent;
mod play;
mod pressure;
mod result;
mod scoresheet;
mod search;
mod stream;
mod turn;
mod watch;

use std::time::Duration;

use shakmaty::Color;

pub use chat::say;
pub use finish::EndedGame;
pub use opponent::Opponent;

use super::context::Context;
use super::message::{Action, SearchReport, Serial};
use super::outbox::Answer;
use crate::lichess::Id;
use crate::lichess::wire::{CORRESPONDENCE, GameSummary};
use crate::problem::Problem;
use crate::status::{LiveGame, PositionView};
use crate::store::GameRecord;
use crate::time::Moment;
use chat::Chat;
use finish::Finishing;
use missed_moves::MissedMoveCheck;
use play::{GameKind, Play};
use result::GameResult;
use stream::GameStream;

/// A correspondence game with less than this on its clock does not wait for another.
const SHORT_OF_TIME: Duration = Duration::from_secs(3600);

enum Stage {
    Playing,
    /// A correspondence game, waiting with no stream and no engine.
    Asleep {
        wants_to_wake: bool,
    },
    /// It is over, or seems to be, but its stream has not given the last state.
    Finishing(Finishing),
    Done,
    /// Not three-check, so not ours to play.
    OtherVariant,
}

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
    /// Our colour and clock as something other than the game's stream gave them.
    color: Option<Color>,
    listed_clock: Option<Duration>,
    /// We accepted its challenge, but nothing has shown that it began.
    only_promised: bool,
    stream: GameStream,
    missed_moves: MissedMoveCheck,
    /// Since when the list of running games has left it out, and how many times.
    unlisted: Option<(Moment, u32)>,
    chat: Chat,
    engine: EngineState,
    /// None until the stream has delivered the game.
    play: Option<Play>,
    /// The record from before a restart or a panic.
    earlier: Option<GameRecord>,
    panicked: bool,
    rating_change: Option<i32>,
    /// In the log and the metrics.
    result_announced: bool,
    /// To the lobby.
    end_reported: bool,
}

impl GameSession {
    pub fn new(id: Id, now: Moment) -> Self {
        Self {
            id,
            opponent: Opponent::default(),
            stage: Stage::Playing,
            kind: GameKind::default(),
            color: None,
            listed_clock: None,
            only_promised: false,
            stream: GameStream::default(),
            missed_moves: MissedMoveCheck::starting(now),
            unlisted: None,
            chat: Chat::default(),
            engine: EngineState::Absent,
            play: None,
            earlier: None,
            panicked: false,
            rating_change: None,
            result_announced: false,
            end_reported: false,
        }
    }

    /// A game from the event stream or the list of running games.
    pub fn announced(id: Id, game: &GameSummary, now: Moment) -> Self {
        let mut session = Self::new(id, now);
        session.note_summary(game);
        if session.kind.correspondence {
            let wants_to_wake = game.is_my_turn != Some(false);
            session.stage = Stage::Asleep { wants_to_wake };
        }
        session
    }

    /// A game whose challenge was accepted.
    pub fn promised(id: Id, opponent: Opponent, now: Moment) -> Self {
        Self {
            opponent,
            only_promised: true,
            ..Self::new(id, now)
        }
    }

    /// A game that was running when the bot last stopped, or whose last state had not come.
    pub fn resumed(id: Id, record: GameRecord, now: Moment) -> Self {
        let mut session = Self::new(id, now);
        session.color = Some(record.info.color());
        session.listed_clock = record.our_last_clock_ms().map(Duration::from_millis);
        if record.info.initial_seconds.is_none() {
            session.kind.correspondence = true;
            session.stage = Stage::Asleep {
                wants_to_wake: true,
            };
        }
        if let Some(result) = GameResult::of_record(&record.info) {
            session.stage = Stage::Finishing(Finishing::resumed(result, now));
            session.result_announced = true;
        }
        session.earlier = Some(record);
        session
    }

    fn note_summary(&mut self, game: &GameSummary) {
        self.color = game.color.parse().ok().or(self.color);
        self.listed_clock = game.seconds_left.map(Duration::from_secs);
        self.only_promised = false;
        self.kind.in_arena |= game.tournament_id.is_some();
        if self.play.is_none() && !game.speed.is_empty() {
            self.kind.correspondence = game.speed == CORRESPONDENCE;
        }
    }

    pub fn owns(&self, serial: Serial) -> bool {
        self.stream.owns(serial)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Playing | Stage::Asleep { .. })
    }

    fn is_idle(&self) -> bool {
        self.play
            .as_ref()
            .is_some_and(|play| play.absence.is_idle())
    }

    pub fn holds_slot(&self) -> bool {
        self.is_running() && !self.kind.correspondence && !self.is_idle()
    }

    pub fn delays_exit(&self) -> bool {
        match &self.stage {
            Stage::Finishing(finishing) => !finishing.is_saved(),
            _ => self.holds_slot(),
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done | Stage::OtherVariant)
    }

    pub fn is_other_variant(&self) -> bool {
        matches!(self.stage, Stage::OtherVariant)
    }

    pub fn is_in_arena(&self) -> bool {
        self.is_running() && self.kind.in_arena
    }

    pub fn is_correspondence(&self) -> bool {
        self.kind.correspondence
    }

    pub fn is_awake_correspondence(&self) -> bool {
        self.kind.correspondence && matches!(self.stage, Stage::Playing)
    }

    pub fn wants_to_wake(&self) -> bool {
        matches!(
            self.stage,
            Stage::Asleep {
                wants_to_wake: true
            }
        )
    }

    pub fn is_short_of_time(&self, now: Moment) -> bool {
        self.our_clock(now)
            .is_some_and(|clock| clock < SHORT_OF_TIME)
    }

    pub fn our_clock(&self, now: Moment) -> Option<Duration> {
        match &self.play {
            Some(play) if !self.kind.correspondence => play.sheet.our_clock(now),
            _ => self.listed_clock,
        }
    }

    pub fn record(&self) -> Option<&GameRecord> {
        let current = self.play.as_ref().map(|play| &play.sheet.record);
        current.or(self.earlier.as_ref())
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
        if let Some(search) = self.play.as_mut().and_then(|play| play.search_mut(serial)) {
            search.report = Some(report.clone());
        }
    }

    pub fn on_search_ended(&mut self, serial: Serial) {
        if let Some(search) = self.play.as_mut().and_then(|play| play.search_mut(serial)) {
            search.ended = true;
        }
    }

    pub fn on_move_answer(&mut self, answer: &Answer, cx: &mut Context) {
        let pressure = self.pressure(cx);
        if let Some(delivery) = self.play.as_mut().and_then(Play::delivery) {
            delivery.on_reply(answer.serial, &answer.reply, pressure, cx);
        }
    }

    pub fn wake(&mut self, now: Moment) {
        self.stage = Stage::Playing;
        self.missed_moves = MissedMoveCheck::starting(now);
    }

    fn fall_asleep(&mut self, cx: &mut Context) {
        self.stream.close(&self.id, cx);
        self.release_engine(cx);
        self.stage = Stage::Asleep {
            wants_to_wake: false,
        };
    }

    fn release_engine(&mut self, cx: &mut Context) {
        if let Some(play) = &mut self.play {
            play.stop_search(cx);
        }
        self.engine = EngineState::Absent;
        cx.outbox.push(Action::ReleaseEngine(self.id.clone()));
    }

    pub fn poll(&mut self, cx: &mut Context) {
        match self.stage {
            Stage::Playing => self.poll_playing(cx),
            Stage::Finishing(_) => self.poll_finishing(cx),
            Stage::Asleep { .. } | Stage::Done | Stage::OtherVariant => {}
        }
    }

    fn poll_playing(&mut self, cx: &mut Context) {
        if self.engine == EngineState::Absent && !self.kind.correspondence {
            self.engine = EngineState::Preparing;
            cx.outbox.push(Action::PrepareEngine(self.id.clone()));
        }
        if let Some(play) = &mut self.play {
            play.poll(self.engine == EngineState::Ready, cx);
        }
        let demand = self.poll_stream_demand(cx);
        self.stream.poll(&self.id, demand, self.pressure(cx), cx);
    }

    /// The game is rebuilt from the server, and its next move is made without a search.
    pub fn recover_from_panic(&mut self, cx: &mut Context) {
        cx.notify(
            Problem::Bug
                .notice("a bug struck this game; rebuilding it from the server")
                .in_game(&self.id),
        );
        if let Some(play) = self.play.take() {
            self.earlier = Some(play.sheet.record);
        }
        self.panicked = true;
        cx.outbox.push(Action::StopSearch(self.id.clone()));
        let soon = cx.now() + Duration::from_millis(10);
        self.stream.request_resync(soon);
        cx.timers.schedule(soon);
    }

    pub fn view(&self, now: Moment) -> Option<LiveGame> {
        if !self.is_running() && !self.delays_exit() {
            return None;
        }
        let play = self.play.as_ref()?;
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
            lag_ms: play.lag.recent().as_millis() as u64,
            stream_failing: self.stream.is_failing(now),
        })
    }
}
