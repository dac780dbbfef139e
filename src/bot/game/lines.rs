//! Reads what a game's stream delivers.

use std::time::Duration;

use shakmaty::Color;

use super::finish::REOPEN_AFTER;
use super::level::LevelAccess;
use super::play::{Play, StateSource};
use super::progress::Listing;
use super::result::GameResult;
use super::scoresheet::Scoresheet;
use super::{EngineState, GameSession, Opponent, Progress, chat};
use crate::bot::context::Context;
use crate::bot::context::message::Serial;
use crate::lichess::wire::{CORRESPONDENCE, GameEvent, GameFull, GameState, Unreadable};
use crate::lichess::{Call, Failure, GameAction, StreamEvent, VARIANT};
use crate::util::problem::Problem;

const ABORT_LIFETIME: Duration = Duration::from_secs(20);
/// A promised game whose stream gets this many 404s is taken never to have begun. If it did, the
/// list of running games will show it.
const NOT_FOUND_LIMIT: u32 = 5;
const BAD_MOVES: BadLine = "its moves are missing or not legal";
const A_LINE: &str = "a line of a game's stream";

/// Why a line of the right shape makes no sense.
type BadLine = &'static str;

impl GameSession {
    pub fn on_stream(&mut self, serial: Serial, event: &StreamEvent, cx: &mut Context) {
        let (now, call) = (cx.now(), Call::GameStream(self.id.clone()));
        match event {
            StreamEvent::Opened => self.monitor.on_headers(serial, now),
            StreamEvent::Line(Ok(line)) if line.is_empty() => {
                self.monitor.on_valid_line(serial, cx);
            }
            StreamEvent::Line(Ok(line)) => self.on_line(serial, line, cx),
            StreamEvent::Line(Err(too_long)) => {
                cx.notify(Unreadable::from(too_long.clone()).notice(A_LINE));
                self.monitor.on_bad_line(now);
            }
            StreamEvent::Closed(failure) => {
                cx.note_outcome(&call, failure.as_ref());
                self.monitor.on_closed(serial, failure.as_ref(), now);
                if let Progress::Promised { times_not_found } = &mut self.progress {
                    *times_not_found += u32::from(*failure == Some(Failure::NotFound));
                    if *times_not_found == NOT_FOUND_LIMIT {
                        self.close(Progress::Dropped, cx);
                    }
                }
            }
        }
    }

    fn on_line(&mut self, serial: Serial, line: &str, cx: &mut Context) {
        #[cfg(test)]
        assert!(!line.contains("simulated bug"));
        let Some(event) = cx.read(A_LINE, line) else {
            return self.monitor.on_bad_line(cx.now());
        };
        match self.on_event(serial, event, cx) {
            Ok(()) => self.monitor.on_valid_line(serial, cx),
            Err(reason) => {
                cx.notify(Unreadable::new(line, reason).notice(A_LINE));
                self.monitor.on_bad_line(cx.now());
            }
        }
    }

    fn on_event(
        &mut self,
        serial: Serial,
        event: GameEvent,
        cx: &mut Context,
    ) -> Result<(), BadLine> {
        match (event, &mut self.play) {
            (GameEvent::GameFull(full), _) => return self.on_full(serial, &full, cx),
            (GameEvent::GameState(state), _) => return self.on_state(serial, &state, cx),
            (GameEvent::ChatLine(line), Some(play)) => self.chat.on_line(&self.id, &line, play, cx),
            (GameEvent::OpponentGone(news), Some(play)) => {
                play.absence.on_opponent_gone(&news, cx);
                if !news.gone {
                    play.opponent_seen_at = cx.now();
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn on_full(
        &mut self,
        serial: Serial,
        full: &GameFull,
        cx: &mut Context,
    ) -> Result<(), BadLine> {
        if ![VARIANT, ""].contains(&full.variant.key.as_str()) {
            self.leave_other_variant(full, cx);
            return Ok(());
        }
        if let Progress::Ending { since, .. } = self.progress
            && full.state.ending().is_none()
            && self.monitor.requested_at(serial) >= Some(since)
        {
            self.resume_play(cx);
        }
        self.begin_play(full, cx)?;
        self.on_state(serial, &full.state, cx)
    }

    /// Sets the game up from its first `gameFull`. Does nothing for a later one.
    fn begin_play(&mut self, full: &GameFull, cx: &mut Context) -> Result<(), BadLine> {
        if self.play.is_some() {
            return Ok(());
        }
        let earlier = self.listing.earlier.as_ref();
        let player = |color: Color| color.fold_wb(&full.white, &full.black);
        let is_us = |color: &Color| cx.is_own_account(player(*color).id.as_ref());
        let us = Color::ALL.into_iter().find(is_us).or(self.listing.color);
        let us = us.ok_or("neither player is this account")?;
        let sheet = Scoresheet::new(&self.id, us, full, earlier, cx)
            .ok_or("its start position is not one of three-check")?;
        let info = &sheet.record.info;
        self.kind.in_arena |= full.tournament_id.is_some();
        let level_access = LevelAccess::of(player(!us), full.rated, self.kind.in_arena);
        let is_first_sight = earlier.is_none();
        let is_new = sheet.read(&full.state).ok_or(BAD_MOVES)?.ply() < 2 && is_first_sight;
        if full.state.ending().is_none() {
            tracing::info!(
                game = %self.id,
                opponent = info.opponent,
                color = %us,
                clock = %info.clock(),
                "game {}",
                if is_new { "started" } else { "resumed" }
            );
            self.chat.owes_spectators_a_greeting = is_new;
            if is_new && !self.kind.in_arena {
                chat::greet(&self.id, info, &level_access, cx);
            }
        }
        self.opponent = Opponent::of(player(!us));
        self.kind.against_ai = player(!us).ai_level.is_some();
        self.kind.correspondence = match full.speed.as_str() {
            "" => full.clock.is_none(),
            speed => speed == CORRESPONDENCE,
        };
        if self.kind.correspondence && self.engine != EngineState::Absent {
            self.release_engine(cx);
        }
        let mut play = Play::new(self.id.clone(), sheet, self.kind, level_access, cx);
        play.without_search = self.listing.after_panic;
        if is_first_sight {
            play.opponent_seen_at = cx.now();
        }
        self.play = Some(Box::new(play));
        self.listing = Listing::default();
        if let Progress::Promised { .. } = self.progress {
            self.progress = Progress::Running;
        }
        Ok(())
    }

    fn on_state(
        &mut self,
        serial: Serial,
        state: &GameState,
        cx: &mut Context,
    ) -> Result<(), BadLine> {
        let source = StateSource {
            requested_at: self.monitor.requested_at(serial),
            confirmed_at: self.monitor.confirmed_at,
            has_exact_clocks: true,
        };
        let Some(play) = &mut self.play else {
            return Ok(());
        };
        let game = play.sheet.read(state);
        if let Some(result) = GameResult::new(&state.status, &state.winner) {
            match game {
                Some(game) if !state.status.is_empty() => {
                    play.record_state(state, game, source, cx);
                    self.finish(&result, cx);
                }
                // Something is missing, so the game is read again.
                _ => self.await_last_state(Some(result), cx),
            }
            return Ok(());
        }
        let game = game.ok_or(BAD_MOVES)?;
        let is_shorter = game.ply() < play.sheet.game.ply();
        let list_is_ahead = is_shorter && !play.sheet.has_exact_clocks;
        self.monitor.on_state(serial, cx);
        // A stream that was slow to open can start with an older state than we already have.
        if is_shorter
            && source
                .requested_at
                .is_some_and(|at| at < self.monitor.last_state_at)
        {
            return Ok(());
        }
        if let Progress::Ending { since, .. } = self.progress {
            self.monitor.mark_stale(since + REOPEN_AFTER);
            return Ok(());
        }
        // Fewer moves mean a takeback or a stale message. A new `gameFull` will show which.
        if is_shorter && source.requested_at.is_none() {
            self.monitor.mark_stale(cx.now());
            if list_is_ahead {
                return Ok(());
            }
        }
        (self.monitor.last_state_at, self.monitor.confirmed_at) = (cx.now(), cx.now());
        if let Some(play) = &mut self.play {
            self.chat.greet_spectators(&self.id, game.ply(), cx);
            play.on_state(state, game, source, cx);
        }
        Ok(())
    }

    fn leave_other_variant(&mut self, full: &GameFull, cx: &mut Context) {
        self.close(Progress::OtherVariant, cx);
        if full.state.ending().is_none() {
            let text = "this account has a game that is not three-check; aborting it if that is \
                        still allowed";
            cx.notify(Problem::OtherVariant.notice(text).in_game(&self.id));
            let abort = Call::Game(self.id.clone(), GameAction::Abort);
            cx.outbox.enqueue(abort, cx.now() + ABORT_LIFETIME);
        }
    }
}
