//! Sees a game out. The last state on its stream has both the result and every move. Without that
//! state, thrice saves what it knows, keeps asking less and less often, and corrects the record.

use std::time::Duration;

use super::missed_moves::MissedMoveCheck;
use super::play::Play;
use super::result::{self, GameResult};
use super::stream::Demand;
use super::{GameSession, Stage};
use crate::bot::context::Context;
use crate::bot::ratings::RatedGame;
use crate::lichess::wire::GameSummary;
use crate::lichess::{Call, Id};
use crate::problem::Problem;
use crate::store::{GameInfo, Outcome};
use crate::time::Moment;

/// How long to wait for the last state: before asking for it, before saving the game without it,
/// and before giving up.
const ASK_AFTER: Duration = Duration::from_millis(500);
const SAVE_AFTER: Duration = Duration::from_secs(5);
const GIVE_UP_AFTER: Duration = Duration::from_secs(3600);
/// A promised game whose stream gets this many 404s is taken never to have begun. If it did, the
/// list of running games will show it.
const NOT_FOUND_LIMIT: u32 = 5;

pub struct Finishing {
    since: Moment,
    /// None while the end is only a guess.
    result: Option<GameResult>,
    saved: bool,
}

impl Finishing {
    /// For a game that an earlier run saved with its result, but without its last state.
    pub fn resumed(result: GameResult, now: Moment) -> Self {
        Self {
            since: now,
            result: Some(result),
            saved: true,
        }
    }

    pub fn is_guess(&self) -> bool {
        self.result.is_none()
    }

    pub fn is_saved(&self) -> bool {
        self.saved
    }

    /// Whether a state that says "started" is news, given when its stream was requested.
    pub fn is_disproved_by_state(&self, requested_at: Option<Moment>) -> bool {
        requested_at.is_some_and(|at| at >= self.since)
    }
}

#[derive(PartialEq, Eq)]
enum Moves {
    Final,
    MayBeMissing,
}

/// A game that is no longer being played.
pub struct EndedGame {
    pub id: Id,
    pub info: Option<GameInfo>,
}

impl GameSession {
    /// The event stream says that the game is over.
    pub fn on_game_finish(&mut self, game: &GameSummary, cx: &mut Context) {
        self.rating_change = game.rating_diff.or(self.rating_change);
        self.await_last_state(GameResult::of_finish_event(game), cx);
    }

    /// The game is over, with this result if that is known.
    pub(super) fn await_last_state(&mut self, result: Option<GameResult>, cx: &mut Context) {
        let is_news = match &self.stage {
            Stage::Finishing(finishing) => finishing.is_guess() && result.is_some(),
            _ => self.is_running(),
        };
        if !is_news {
            return;
        }
        self.stop_playing(cx);
        self.stream.skip_back_off();
        self.stream.request_resync(cx.now() + ASK_AFTER);
        self.stage = Stage::Finishing(Finishing {
            since: cx.now(),
            result,
            saved: false,
        });
    }

    fn stop_playing(&mut self, cx: &mut Context) {
        self.release_engine(cx);
        if let Some(delivery) = self.play.as_mut().and_then(Play::delivery) {
            delivery.finish(cx);
        }
        cx.outbox
            .dequeue(|call| matches!(call, Call::Game(game, _) if *game == self.id));
    }

    /// A game that seemed to be over is running. The next state is taken as a new position.
    pub(super) fn play_on(&mut self, now: Moment) {
        tracing::info!(game = %self.id, "the game is not over after all");
        if let Some(play) = &mut self.play {
            play.reopen();
        }
        self.stage = Stage::Playing;
        self.result_announced = false;
        self.unlisted = None;
        self.missed_moves = MissedMoveCheck::starting(now);
    }

    pub(super) fn give_up_if_never_begun(&mut self, cx: &mut Context) {
        if self.only_promised && self.stream.times_not_found() >= NOT_FOUND_LIMIT {
            self.close(cx);
        }
    }

    pub(super) fn poll_finishing(&mut self, cx: &mut Context) {
        let Stage::Finishing(finishing) = &mut self.stage else {
            return;
        };
        let result = finishing.result.clone();
        if cx.timers.due_or_schedule(finishing.since + GIVE_UP_AFTER) {
            return self.finish(&result.unwrap_or(GameResult::GUESS), cx);
        }
        if !finishing.saved && cx.timers.due_or_schedule(finishing.since + SAVE_AFTER) {
            finishing.saved = true;
            match result {
                Some(result) => {
                    self.save(&result, Moves::MayBeMissing, cx);
                    self.announce(cx);
                }
                None => {
                    cx.notify(
                        Problem::UnfinishedGame
                            .notice("the game seems to be over; still asking how")
                            .in_game(&self.id),
                    );
                    self.save(&GameResult::GUESS, Moves::MayBeMissing, cx);
                }
            }
        }
        self.stream
            .poll(&self.id, Demand::Relaxed, self.pressure(cx), cx);
    }

    /// Nothing more will be learned about the game.
    pub(super) fn finish(&mut self, result: &GameResult, cx: &mut Context) {
        self.save(result, Moves::Final, cx);
        if !self.result_announced {
            self.announce(cx);
        }
        self.close(cx);
    }

    fn close(&mut self, cx: &mut Context) {
        self.stop_playing(cx);
        self.stream.close(&self.id, cx);
        self.stage = Stage::Done;
    }

    fn save(&mut self, result: &GameResult, moves: Moves, cx: &mut Context) {
        let current = self.play.as_mut().map(|play| &mut play.sheet.record);
        if let Some(record) = current.or(self.earlier.as_mut()) {
            record.info.rating_change = self.rating_change;
            record.info.may_lack_moves = moves == Moves::MayBeMissing;
            result.save(record, cx);
        }
    }

    fn announce(&mut self, cx: &mut Context) {
        if let Some(play) = &self.play {
            play.level_access.on_game_over(&play.sheet.record.info, cx);
        }
        if let Some(record) = self.record() {
            result::announce(&self.id, record, self.we_moved(), cx);
            self.result_announced = true;
        }
    }

    /// In this process.
    fn we_moved(&self) -> bool {
        self.play
            .as_ref()
            .is_some_and(|play| play.last_report.is_some())
    }

    /// Whether a person has just lost this game to us.
    pub fn beat_a_person(&self) -> bool {
        let is_won = |play: &Play| play.sheet.record.info.outcome == Outcome::Win;
        let play = self.play.as_ref();
        self.we_moved() && play.is_some_and(|play| is_won(play) && play.level_access.is_person())
    }

    /// Gives the game once, when it is no longer being played.
    pub fn take_end(&mut self) -> Option<EndedGame> {
        if self.end_reported || self.is_running() && !self.is_idle() {
            return None;
        }
        self.end_reported = true;
        Some(EndedGame {
            id: self.id.clone(),
            info: self.record().map(|record| record.info.clone()),
        })
    }

    /// None unless the game was rated and has a result.
    pub fn rated_result(&self) -> Option<RatedGame> {
        let info = &self.record()?.info;
        let has_result = matches!(info.outcome, Outcome::Win | Outcome::Draw | Outcome::Loss);
        (info.rated && has_result).then(|| RatedGame {
            id: self.id.clone(),
            color: info.color(),
            change: self.rating_change,
        })
    }
}
