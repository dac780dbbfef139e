//! Stores how a game ended. The last state on its stream has both the result and every move. If
//! that state does not come soon, what is known is stored, and the game's export completes it.

use std::time::Duration;

use super::play::Play;
use super::result::{GameResult, save_result};
use super::{GameSession, Progress, chat};
use crate::bot::context::Context;
use crate::lichess::Call;
use crate::lichess::wire::GameSummary;
use crate::store::Outcome;
use crate::util::problem::Problem;

/// How long to wait for a finished game's last state before opening a new stream for it.
pub const REOPEN_AFTER: Duration = Duration::from_millis(500);
/// How long to wait for it in all.
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);

impl GameSession {
    /// The event stream says that the game is over.
    pub fn on_game_finish(&mut self, game: &GameSummary, cx: &mut Context) {
        self.await_last_state(GameResult::new(&game.status.name, &game.winner), cx);
        if let Some(record) = self.record_mut() {
            record.info.rating_change = game.rating_diff.or(record.info.rating_change);
        }
    }

    /// The game is over, with this result if that is known.
    pub(super) fn await_last_state(&mut self, result: Option<GameResult>, cx: &mut Context) {
        if let Progress::Ending { result: known, .. } = &mut self.progress {
            *known = known.take().or(result);
        } else if self.is_running() {
            let since = cx.now();
            self.stop_playing(cx);
            self.monitor.wake(since);
            self.monitor.skip_back_off();
            self.monitor.mark_stale(since + REOPEN_AFTER);
            self.progress = Progress::Ending { since, result };
        }
    }

    fn stop_playing(&mut self, cx: &mut Context) {
        self.release_engine(cx);
        self.monitor.end_failure("the game is over", cx);
        if let Some(delivery) = self.play.as_deref_mut().and_then(Play::delivery) {
            delivery.finish(cx);
        }
        cx.outbox
            .dequeue(|call| matches!(call, Call::Game(game, _) if *game == self.id));
    }

    /// Goes back to playing a game that had seemed to be over.
    pub(super) fn resume_play(&mut self, cx: &mut Context) {
        tracing::info!(game = %self.id, "the game is not over after all");
        self.progress = Progress::Running;
        self.rejoin(false);
        self.prepare_engine(cx);
    }

    pub(super) fn poll_ending(&mut self, cx: &mut Context) {
        let Progress::Ending { since, result } = &self.progress else {
            return;
        };
        if !cx.timers.due_or_schedule(*since + GIVE_UP_AFTER) {
            return self.monitor.poll(true, self.timeouts(cx), cx);
        }
        let result = result.clone();
        if result.is_none() {
            let text = "Lichess no longer lists the game, so it is over; still asking how";
            cx.notify(Problem::UnfinishedGame.notice(text).in_game(&self.id));
        }
        if let Some(record) = self.record_mut() {
            record.info.may_lack_moves = true;
        }
        self.finish(&result.unwrap_or(GameResult::GUESS), cx);
    }

    pub(super) fn finish(&mut self, result: &GameResult, cx: &mut Context) {
        self.close(Progress::Over, cx);
        // A game in which we made no move counts at the level that we would have played.
        if let Some(play) = &mut self.play
            && play.sheet.record.stats.is_empty()
            && let Some(level) = play.level_access.level(cx)
        {
            play.sheet.record.info.note_level(level.number());
        }
        let Some(record) = self.record_mut() else {
            return;
        };
        result.write_on(&mut record.info);
        if save_result(record, cx)
            && let Some(play) = &self.play
        {
            let info = &play.sheet.record.info;
            play.level_access.on_game_over(info, cx);
            if self.may_say_goodbye() && info.outcome != Outcome::Void {
                chat::say_goodbye(&self.id, info, cx);
            }
        }
    }

    /// Gives up the game's stream and its engine for good.
    pub(super) fn close(&mut self, progress: Progress, cx: &mut Context) {
        self.stop_playing(cx);
        self.monitor.sleep(cx);
        self.progress = progress;
    }

    /// We have moved in this process, and not in an arena, where the opponent sees no player chat.
    fn may_say_goodbye(&self) -> bool {
        let play = self.play.as_deref();
        !self.kind.in_arena && play.is_some_and(|play| play.last_report.is_some())
    }

    /// Whether a person has just lost this game to us, and can be told where.
    pub fn beat_a_person(&self) -> bool {
        let is_won = |play: &Play| play.sheet.record.info.outcome == Outcome::Win;
        let play = self.play.as_deref();
        self.may_say_goodbye()
            && play.is_some_and(|play| is_won(play) && play.level_access.is_person())
    }
}
