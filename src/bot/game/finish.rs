//! Sees a game out. The last state on its stream has both the result and every move. Without that
//! state, thrice saves what it knows, keeps asking less and less often, and corrects the record.

use std::time::Duration;

use super::play::Play;
use super::result::{self, GameResult};
use super::stage::{Finishing, Listing};
use super::{GameSession, Stage};
use crate::bot::context::Context;
use crate::lichess::wire::GameSummary;
use crate::lichess::{Call, Id};
use crate::problem::Problem;
use crate::store::{GameInfo, Outcome};

/// How long to wait for the last state: before asking for it, before saving the game without it,
/// and before giving up.
pub const ASK_AFTER: Duration = Duration::from_millis(500);
const SAVE_AFTER: Duration = Duration::from_secs(5);
const GIVE_UP_AFTER: Duration = Duration::from_secs(3600);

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
        self.await_last_state(GameResult::of_finish_event(game), cx);
        if let Stage::Finishing(finishing) = &mut self.stage {
            finishing.rating_change = game.rating_diff.or(finishing.rating_change);
        }
    }

    /// The game is over, with this result if that is known.
    pub(super) fn await_last_state(&mut self, result: Option<GameResult>, cx: &mut Context) {
        let is_news = match &self.stage {
            Stage::Finishing(finishing) => finishing.result.is_none() && result.is_some(),
            _ => self.is_running(),
        };
        if !is_news {
            return;
        }
        self.stop_playing(cx);
        self.watch.wake(cx.now());
        self.watch.skip_back_off();
        self.watch.doubt(cx.now() + ASK_AFTER);
        self.stage = Stage::Finishing(Finishing {
            before: self.stage.take_inner(),
            since: cx.now(),
            result,
            rating_change: None,
            is_saved: false,
        });
    }

    fn stop_playing(&mut self, cx: &mut Context) {
        self.release_engine(cx);
        self.watch.end_failure("the game is over", cx);
        if let Some(delivery) = self.stage.play_mut().and_then(Play::delivery) {
            delivery.finish(cx);
        }
        cx.outbox
            .dequeue(|call| matches!(call, Call::Game(game, _) if *game == self.id));
    }

    /// A game that seemed to be over is running. It is joined afresh.
    pub(super) fn play_on(&mut self) {
        tracing::info!(game = %self.id, "the game is not over after all");
        self.stage = Stage::Joining(self.listing_to_rejoin());
        self.unlisted_since = None;
    }

    pub(super) fn listing_to_rejoin(&self) -> Box<Listing> {
        Box::new(self.record().cloned().map(Listing::of).unwrap_or_default())
    }

    pub(super) fn poll_finishing(&mut self, cx: &mut Context) {
        let Stage::Finishing(finishing) = &mut self.stage else {
            return;
        };
        let result = finishing.result.clone();
        if cx.timers.due_or_schedule(finishing.since + GIVE_UP_AFTER) {
            return self.finish(&result.unwrap_or(GameResult::GUESS), cx);
        }
        if !finishing.is_saved && cx.timers.due_or_schedule(finishing.since + SAVE_AFTER) {
            finishing.is_saved = true;
            if let Some(result) = result {
                self.save(&result, Moves::MayBeMissing, cx);
                self.announce(cx);
            } else {
                let text = "Lichess no longer lists the game, so it is over; still asking how";
                cx.notify(Problem::UnfinishedGame.notice(text).in_game(&self.id));
                self.save(&GameResult::GUESS, Moves::MayBeMissing, cx);
            }
        }
        self.watch.poll(true, self.patience(cx), cx);
    }

    /// Nothing more will be learned about the game.
    pub(super) fn finish(&mut self, result: &GameResult, cx: &mut Context) {
        self.save(result, Moves::Final, cx);
        let is_announced = matches!(
            self.stage,
            Stage::Finishing(Finishing {
                is_saved: true,
                result: Some(_),
                ..
            })
        );
        if !is_announced {
            self.announce(cx);
        }
        self.close(cx);
    }

    pub(super) fn close(&mut self, cx: &mut Context) {
        self.stop_playing(cx);
        self.watch.sleep(cx);
        self.stage = Stage::Done(self.stage.take_inner());
    }

    fn save(&mut self, result: &GameResult, moves: Moves, cx: &mut Context) {
        let rating_change = match &self.stage {
            Stage::Finishing(finishing) => finishing.rating_change,
            _ => None,
        };
        let record = match self.stage.inner_mut() {
            Stage::Playing(play) => Some(&mut play.sheet.record),
            Stage::Joining(listing) => listing.earlier.as_mut(),
            _ => None,
        };
        if let Some(record) = record {
            record.info.rating_change = rating_change;
            record.info.may_lack_moves = moves == Moves::MayBeMissing;
            result.save(record, cx);
        }
    }

    fn announce(&self, cx: &mut Context) {
        if let Some(play) = self.stage.play() {
            play.level_access.on_game_over(&play.sheet.record.info, cx);
        }
        if let Some(record) = self.record() {
            result::announce(&self.id, record, self.may_say_goodbye(), cx);
        }
    }

    /// We have moved in this process, and not in an arena, where the opponent sees no player chat.
    fn may_say_goodbye(&self) -> bool {
        let play = self.stage.play();
        !self.kind.in_arena && play.is_some_and(|play| play.last_report.is_some())
    }

    /// Whether a person has just lost this game to us, and can be told where.
    pub fn beat_a_person(&self) -> bool {
        let is_won = |play: &Play| play.sheet.record.info.outcome == Outcome::Win;
        let play = self.stage.play();
        self.may_say_goodbye()
            && play.is_some_and(|play| is_won(play) && play.level_access.is_person())
    }

    pub fn ended(&self) -> EndedGame {
        EndedGame {
            id: self.id.clone(),
            info: self.record().map(|record| record.info.clone()),
        }
    }
}
