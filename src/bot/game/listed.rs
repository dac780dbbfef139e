//! Checks a game against the list of running games, and works out what its clock can afford.

use std::time::Duration;

use shakmaty::CastlingMode;

use super::timeouts::{Timeouts, Wait};
use super::{GameSession, Progress};
use crate::bot::connection::OngoingGames;
use crate::bot::context::Context;
use crate::lichess::wire::{CORRESPONDENCE, GameSummary};
use crate::util::time::Moment;

/// Assumed to be on our clock if nothing has given it.
const UNKNOWN_CLOCK: Duration = Duration::from_secs(30);
/// The least that an arena allows for a first move.
const ARENA_FIRST_MOVE: Duration = Duration::from_secs(16);
/// This long after both clocks should have run out, a game's timeouts stop being urgent.
const FLAG_GRACE: Duration = Duration::from_secs(60);
/// How long the stream may take to show a move, or the game's end, that the list has shown.
const MOVE_GRACE: Duration = Duration::from_millis(100);
const END_GRACE: Duration = Duration::from_secs(1);
/// A game whose stream fails seems to be over once the list has left it out for this long.
const UNLISTED_UNTIL_OVER: Duration = Duration::from_secs(30);
/// A correspondence game with less than this on its clock does not wait for another.
const SHORT_OF_TIME_SECONDS: u64 = 3600;

/// The time between two lists while they stand in for a game's stream. Near the server's limit it
/// is longer, which also slows the games down, as a 429 would stop the lists for a minute.
pub fn poll_interval(timeouts: Timeouts, cx: &Context) -> Duration {
    let limit = cx.settings.lichess.server_limit as usize;
    let factor = match cx.outbox.recent_calls.all() * 100 / limit.max(1) {
        ..70 => 1,
        70..85 => 2,
        85.. => 4,
    };
    timeouts.wait(Wait::Poll, 0) * factor
}

impl GameSession {
    pub(super) fn timeouts(&self, cx: &Context) -> Timeouts {
        let lag = self.play.as_deref().map(|play| play.lag.typical);
        Timeouts {
            clock: self.clock_at_stake(cx.now()),
            lag: lag.unwrap_or_else(|| cx.round_trip()),
        }
    }

    /// The time that we may have left. None if waiting cannot lose the game on time.
    fn clock_at_stake(&self, now: Moment) -> Option<Duration> {
        let play = self.play.as_deref();
        let mut clock = self.our_clock(now).unwrap_or(UNKNOWN_CLOCK);
        let unconfirmed_for = now - self.monitor.confirmed_at;
        let both_clocks = play.and_then(|play| play.sheet.clocks.both());
        let must_be_over = unconfirmed_for > both_clocks.unwrap_or(clock * 20) + FLAG_GRACE
            || play.is_some_and(|play| play.sheet.opponent_has_flagged());
        if self.kind.correspondence || !self.is_active() || must_be_over {
            return None;
        }
        if self.kind.in_arena && play.is_none_or(|play| play.sheet.clocks.running.is_none()) {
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
        if !self.is_running() || self.monitor.is_asleep() {
            return Moment::NEVER;
        }
        let play = self.play.as_deref();
        let needs_moves = play.is_some() && self.monitor.is_unreliable(cx.now());
        let since = match play.and_then(|play| play.turn.as_ref()) {
            None => self.monitor.confirmed_at,
            Some(turn) if needs_moves => turn.first_sent().unwrap_or(Moment::NEVER),
            Some(_) => Moment::NEVER,
        };
        let timeouts = self.timeouts(cx);
        let wait = if needs_moves {
            poll_interval(timeouts, cx)
        } else {
            timeouts.wait(Wait::Check, 0)
        };
        since.max(listed_at) + wait
    }

    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames, cx: &mut Context) {
        if ongoing.after_failure {
            self.monitor.skip_back_off();
        }
        if ongoing.requested_at < self.monitor.last_state_at && self.play.is_some() {
            return;
        }
        let now = cx.now();
        self.monitor.list_shows_moves = false;
        let listed = ongoing.games.iter().find(|it| it.id() == Some(&self.id));
        match (listed, self.monitor.unlisted_since) {
            (Some(game), _) => self.on_listed(game, ongoing.requested_at, cx),
            (None, _) if matches!(self.progress, Progress::OtherVariant) => {
                self.progress = Progress::Dropped;
            }
            (None, None) => {
                self.monitor.unlisted_since = Some(now);
                self.monitor.mark_stale(now + END_GRACE);
            }
            (None, Some(since))
                if now >= since + UNLISTED_UNTIL_OVER && self.monitor.is_failing() =>
            {
                self.await_last_state(None, cx);
            }
            (None, Some(_)) => {}
        }
    }

    /// The event stream or the list, requested at `requested_at`, shows the game running.
    pub(super) fn on_listed(&mut self, game: &GameSummary, requested_at: Moment, cx: &mut Context) {
        let now = cx.now();
        self.monitor.unlisted_since = None;
        self.kind.in_arena |= game.tournament_id.is_some();
        match self.progress {
            Progress::Promised { .. } | Progress::Running => self.progress = Progress::Running,
            Progress::Ending { result: None, .. } => {
                self.resume_play(cx);
                self.monitor.skip_back_off();
                self.monitor.mark_stale(now);
            }
            _ => return,
        }
        if self.monitor.is_unreliable(now) {
            self.follow_listed_position(game, requested_at, cx);
        }
        match &self.play {
            None => {
                let listing = &mut self.listing;
                listing.color = game.color.parse().ok().or(listing.color);
                listing.clock = game.seconds_left.map(Duration::from_secs);
                listing.opponent = crate::util::text::printable(&game.opponent.username, 64);
                self.monitor.confirmed_at = requested_at;
                self.kind.correspondence |= game.speed == CORRESPONDENCE;
            }
            Some(play) if play.turn.is_none() => {
                // The list can trail the stream, and still show the position before our move.
                let their_last_move = play.sheet.game.moves().iter().nth_back(1);
                let text = their_last_move.map(|mv| mv.to_uci(CastlingMode::Chess960).to_string());
                if text.is_some_and(|text| text.get(..4) == Some(&game.last_move)) {
                    return;
                }
            }
            Some(_) => return,
        }
        if game.is_my_turn == Some(false) {
            self.monitor.confirmed_at = requested_at;
        } else if game
            .seconds_left
            .is_some_and(|left| left < SHORT_OF_TIME_SECONDS)
            && self.monitor.is_asleep()
        {
            self.monitor.wake(now);
        } else {
            self.monitor.mark_stale(now + MOVE_GRACE);
        }
    }
}
