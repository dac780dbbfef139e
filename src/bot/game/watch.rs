//! Weighs the evidence that a game's stream has failed: an overdue echo of our move, or what the
//! list of running games shows.

use std::time::Duration;

use super::pressure::ClockPressure;
use super::stream::Demand;
use super::{GameSession, Stage};
use crate::bot::connection::OngoingGames;
use crate::bot::context::Context;
use crate::lichess::wire::GameSummary;
use crate::time::Moment;

/// The most that is assumed to be on our clock until the stream has given it.
const UNKNOWN_CLOCK: Duration = Duration::from_secs(30);
/// A game with no stream seems to be over once the list has left it out for this long.
const UNLISTED_UNTIL_OVER: Duration = Duration::from_secs(30);
/// How long after both clocks should have run out a game is still treated as a race.
const FLAG_GRACE: Duration = Duration::from_secs(60);

impl GameSession {
    /// Unless it is known to be our move, this assumes the worst: that the opponent moved just
    /// after the position was last confirmed.
    pub(super) fn pressure(&self, cx: &Context) -> ClockPressure {
        self.pressure_at(cx.now(), cx.outbox.response_times.usual_lag)
    }

    fn pressure_at(&self, now: Moment, usual_lag: Duration) -> ClockPressure {
        let unconfirmed_for = now - self.missed_moves.confirmed_at();
        let mut pressure = match &self.play {
            Some(play) => play.pressure(now),
            None => ClockPressure {
                clock: Some(
                    self.listed_clock
                        .unwrap_or(UNKNOWN_CLOCK)
                        .min(UNKNOWN_CLOCK),
                ),
                lag: usual_lag,
            },
        };
        let both_clocks = self.play.as_ref().and_then(|play| play.sheet.clocks.both());
        let must_be_over = unconfirmed_for > both_clocks.unwrap_or(UNKNOWN_CLOCK * 20) + FLAG_GRACE;
        if self.kind.correspondence || !self.is_running() || must_be_over {
            pressure.clock = None;
        } else if self.play.as_ref().is_some_and(|play| play.turn.is_none()) {
            pressure.clock = pressure
                .clock
                .map(|clock| clock.saturating_sub(unconfirmed_for));
        }
        pressure
    }

    /// When the list of running games, last requested at `listed_at`, is next needed.
    pub fn wants_game_list_at(&self, listed_at: Moment, now: Moment) -> Moment {
        if !matches!(self.stage, Stage::Playing) || self.kind.correspondence {
            return Moment::NEVER;
        }
        match self.play.as_ref().and_then(|play| play.turn.as_ref()) {
            Some(turn)
                if turn.may_be_stale && turn.delivery.is_none() && listed_at < turn.began =>
            {
                now
            }
            Some(_) => Moment::NEVER,
            None => {
                let pressure = self.pressure_at(now, Duration::ZERO);
                self.missed_moves.wants_game_list_at(listed_at, pressure)
            }
        }
    }

    pub(super) fn poll_stream_demand(&self, cx: &mut Context) -> Demand {
        let pressure = self.pressure(cx);
        let turn = self.play.as_ref().and_then(|play| play.turn.as_ref());
        let echo_overdue_at = turn
            .and_then(|turn| turn.delivery.as_ref())
            .map_or(Moment::NEVER, |delivery| delivery.echo_overdue_at(pressure));
        let echo_is_overdue = cx.timers.due_or_schedule(echo_overdue_at);
        match turn {
            _ if self.kind.correspondence && echo_is_overdue => Demand::Recheck,
            _ if self.kind.correspondence => Demand::Relaxed,
            _ if echo_is_overdue => Demand::Urgent,
            Some(_) => Demand::Usual,
            None => match self.missed_moves.poll(pressure, cx) {
                Demand::Recheck if self.awaits_opponents_flag(cx) => Demand::Usual,
                demand => demand,
            },
        }
    }

    /// The server looks at the flag only after a stream has been open for 7 s.
    fn awaits_opponents_flag(&self, cx: &mut Context) -> bool {
        let is_down = self.play.as_ref().is_some_and(|play| {
            play.sheet.clocks.at(!play.sheet.us, cx.now()) == Some(Duration::ZERO)
        });
        is_down
            && !cx
                .timers
                .due_or_schedule(self.missed_moves.confirmed_at() + Duration::from_secs(10))
    }

    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames, cx: &mut Context) {
        if ongoing.after_failure {
            self.stream.skip_back_off();
        }
        if !self.missed_moves.is_fresh(ongoing.requested_at) && self.play.is_some() {
            return;
        }
        match ongoing.find(&self.id) {
            Some(game) => self.on_listed(game, ongoing.requested_at, cx),
            None => self.on_unlisted(cx),
        }
    }

    fn on_listed(&mut self, game: &GameSummary, requested_at: Moment, cx: &mut Context) {
        self.unlisted = None;
        self.note_summary(game);
        if self.is_behind_us(game) {
            return;
        }
        let is_our_move = game.is_my_turn;
        match (&mut self.stage, &mut self.play) {
            (Stage::Asleep { wants_to_wake }, _) => {
                *wants_to_wake |= is_our_move != Some(false) || !self.kind.correspondence;
            }
            (Stage::Finishing(finishing), _) if finishing.is_guess() => {
                self.play_on(cx.now());
                self.stream.skip_back_off();
                self.stream.request_resync(cx.now());
            }
            (Stage::Playing, Some(play)) if play.turn.is_some() => {
                if let (Some(true), Some(seconds)) = (is_our_move, game.seconds_left) {
                    play.sheet
                        .clocks
                        .lower_running_clock(seconds, requested_at, cx.now());
                    play.shorten_search(cx);
                }
            }
            (Stage::Playing, _) => {
                if let Some(is_our_move) = is_our_move {
                    self.missed_moves
                        .on_listed(is_our_move, requested_at, cx.now());
                }
            }
            _ => {}
        }
    }

    /// Whether the list still shows the position before our last move.
    fn is_behind_us(&self, game: &GameSummary) -> bool {
        let Some(play) = self.play.as_ref().filter(|play| play.turn.is_none()) else {
            return false;
        };
        let their_last_move = play.sheet.game.moves().iter().nth_back(1);
        their_last_move.is_some_and(|&mv| crate::rules::uci(mv).get(..4) == Some(&game.last_move))
    }

    /// The game may have ended unseen. Its stream is asked, less and less often.
    fn on_unlisted(&mut self, cx: &mut Context) {
        let now = cx.now();
        let (since, times) = self.unlisted.get_or_insert((now, 0));
        *times += 1;
        let ask_stream = times.is_power_of_two();
        let seems_over = now >= *since + UNLISTED_UNTIL_OVER && !self.stream.is_live();
        match &mut self.stage {
            Stage::Asleep { wants_to_wake } => *wants_to_wake |= ask_stream,
            Stage::Playing if seems_over => self.await_last_state(None, cx),
            Stage::Playing if ask_stream && self.stream.is_live() => {
                // The last state is usually just behind.
                self.stream.request_resync(now + Duration::from_secs(1));
            }
            _ => {}
        }
    }
}
