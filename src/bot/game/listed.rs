//! Checks a game against the list of running games, and works out what its clock can afford.

use std::time::Duration;

use shakmaty::CastlingMode;

use super::patience::{Patience, Wait};
use super::{GameSession, Stage};
use crate::bot::connection::OngoingGames;
use crate::bot::context::Context;
use crate::lichess::wire::{CORRESPONDENCE, GameSummary};
use crate::time::Moment;

/// Assumed to be on our clock if nothing has given it.
const UNKNOWN_CLOCK: Duration = Duration::from_secs(30);
/// The least that an arena allows for a first move.
const ARENA_FIRST_MOVE: Duration = Duration::from_secs(16);
/// How long after both clocks should have run out a game is still treated as a race.
const FLAG_GRACE: Duration = Duration::from_secs(60);
/// How far the stream may trail the list before it is blamed, with a move and with the game's end.
const MOVE_GRACE: Duration = Duration::from_millis(100);
const END_GRACE: Duration = Duration::from_secs(1);
/// A game whose stream fails seems to be over once the list has left it out for this long.
const UNLISTED_UNTIL_OVER: Duration = Duration::from_secs(30);
/// A correspondence game with less than this on its clock does not wait for another.
const SHORT_OF_TIME_SECONDS: u64 = 3600;

impl GameSession {
    pub(super) fn patience(&self, cx: &Context) -> Patience {
        let usual_lag = cx.outbox.response_times.usual_lag;
        Patience {
            clock: self.clock_at_stake(cx.now()),
            lag: self
                .stage
                .play()
                .map_or(usual_lag, |play| play.lag.typical()),
        }
    }

    fn clock_at_stake(&self, now: Moment) -> Option<Duration> {
        let play = self.stage.play();
        let mut clock = self.our_clock(now).unwrap_or(UNKNOWN_CLOCK);
        let unconfirmed_for = now - self.watch.confirmed_at;
        let both_clocks = play.and_then(|play| play.sheet.clocks.both());
        let must_be_over = unconfirmed_for > both_clocks.unwrap_or(clock * 20) + FLAG_GRACE
            || play.is_some_and(|play| play.sheet.opponent_has_flagged());
        if self.kind.correspondence || !self.is_active() || must_be_over {
            return None;
        }
        if self.kind.in_arena && play.is_none_or(|play| play.sheet.clocks.running().is_none()) {
            clock = clock.min(ARENA_FIRST_MOVE);
        } else if self.is_our_turn() {
            return Some(clock);
        }
        // At worst the opponent moved just after the position was confirmed. Once that would have
        // lost us the game, only the cases in which the move came later still matter.
        Some(clock.saturating_sub(unconfirmed_for).max(clock / 4))
    }

    /// When the list of running games, last requested at `listed_at`, is next needed.
    pub fn wants_game_list_at(&self, listed_at: Moment, cx: &Context) -> Moment {
        if !self.is_running() || self.watch.is_asleep() || self.is_our_turn() {
            return Moment::NEVER;
        }
        self.watch.confirmed_at.max(listed_at) + self.patience(cx).wait(Wait::Check, 0)
    }

    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames, cx: &mut Context) {
        if ongoing.after_failure {
            self.watch.skip_back_off();
        }
        if ongoing.requested_at < self.watch.last_state_at && self.stage.play().is_some() {
            return;
        }
        let now = cx.now();
        match (ongoing.find(&self.id), self.unlisted_since) {
            (Some(game), _) => self.on_listed(game, ongoing.requested_at, now),
            (None, None) => {
                self.unlisted_since = Some(now);
                self.watch.doubt(now + END_GRACE);
            }
            (None, Some(since))
                if now >= since + UNLISTED_UNTIL_OVER && self.watch.is_failing() =>
            {
                self.await_last_state(None, cx);
            }
            (None, Some(_)) => {}
        }
    }

    /// The event stream or the list, requested at `requested_at`, shows the game running.
    pub(super) fn on_listed(&mut self, game: &GameSummary, requested_at: Moment, now: Moment) {
        self.unlisted_since = None;
        self.kind.in_arena |= game.tournament_id.is_some();
        if matches!(&self.stage, Stage::Finishing(finishing) if finishing.result.is_none()) {
            self.play_on();
            self.watch.skip_back_off();
            self.watch.doubt(now);
        }
        if matches!(self.stage, Stage::Promised { .. }) {
            self.stage = Stage::Joining(Box::default());
        }
        match &mut self.stage {
            Stage::Joining(listing) => {
                listing.color = game.color.parse().ok().or(listing.color);
                listing.clock = game.seconds_left.map(Duration::from_secs);
                listing.opponent = Some(crate::text::printable(&game.opponent.username, 64));
                self.watch.confirmed_at = requested_at;
                self.kind.correspondence |= game.speed == CORRESPONDENCE;
            }
            Stage::Playing(play) if play.turn.is_none() => {
                // The list can trail the stream, and still show the position before our move.
                let their_last_move = play.sheet.game.moves().iter().nth_back(1);
                let text = their_last_move.map(|mv| mv.to_uci(CastlingMode::Chess960).to_string());
                if text.is_some_and(|text| text.get(..4) == Some(&game.last_move)) {
                    return;
                }
            }
            _ => return,
        }
        if game.is_my_turn == Some(false) {
            self.watch.confirmed_at = requested_at;
        } else if game
            .seconds_left
            .is_some_and(|left| left < SHORT_OF_TIME_SECONDS)
            && self.watch.is_asleep()
        {
            self.watch.wake(now);
        } else {
            self.watch.doubt(now + MOVE_GRACE);
        }
    }
}
