//! Reads what a game's stream delivers.

use std::time::Duration;

use shakmaty::Color;

use super::level::LevelAccess;
use super::missed_moves::MissedMoveCheck;
use super::play::{Play, StateSource};
use super::result::GameResult;
use super::scoresheet::Scoresheet;
use super::{GameSession, Opponent, Stage, chat};
use crate::bot::context::Context;
use crate::bot::message::Serial;
use crate::lichess::wire::{self, CORRESPONDENCE, GameEvent, GameFull, GameState};
use crate::lichess::{Call, GameAction, StreamEvent, VARIANT};
use crate::problem::Problem;

const ABORT_LIFETIME: Duration = Duration::from_secs(20);

/// A line that could not be made sense of.
struct BadLine;

impl GameSession {
    pub fn on_stream(&mut self, serial: Serial, event: &StreamEvent, cx: &mut Context) {
        match event {
            StreamEvent::Opened => {
                cx.note_outcome(&Call::GameStream(self.id.clone()), None);
                self.stream.on_opened(serial, cx.now());
            }
            StreamEvent::Line(Ok(line)) => {
                self.stream.on_line(serial, cx.now());
                if self.on_line(serial, line, cx).is_err() {
                    tracing::debug!(game = %self.id, "cannot read a line of the game stream");
                    self.stream.on_bad_line(cx.now());
                }
            }
            StreamEvent::Line(Err(error)) => {
                cx.notify(
                    Problem::Unreadable
                        .notice(format!("skipping part of the game stream: {error}"))
                        .in_game(&self.id),
                );
                self.stream.on_bad_line(cx.now());
            }
            StreamEvent::Closed(failure) => {
                let failure = failure.as_ref();
                if failure.is_some() {
                    cx.note_outcome(&Call::GameStream(self.id.clone()), failure);
                }
                self.stream
                    .on_closed(serial, failure, self.pressure(cx), cx.now());
                self.give_up_if_never_begun(cx);
            }
        }
    }

    fn on_line(&mut self, serial: Serial, line: &str, cx: &mut Context) -> Result<(), BadLine> {
        #[cfg(test)]
        assert!(!line.contains("simulated bug"));
        if line.is_empty() {
            return Ok(());
        }
        match (wire::parse(line).ok_or(BadLine)?, &mut self.play) {
            (GameEvent::GameFull(full), _) => return self.on_full(serial, &full, cx),
            (GameEvent::GameState(state), _) => return self.on_state(serial, &state, cx),
            (GameEvent::ChatLine(line), Some(play)) => self.chat.on_line(&self.id, &line, play, cx),
            (GameEvent::OpponentGone(news), Some(play)) => play.absence.on_opponent_gone(&news, cx),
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
        if self.play.is_none() {
            self.begin_play(full, cx).ok_or(BadLine)?;
        }
        self.on_state(serial, &full.state, cx)
    }

    fn begin_play(&mut self, full: &GameFull, cx: &mut Context) -> Option<()> {
        let player = |color: Color| color.fold_wb(&full.white, &full.black);
        let is_us = |color: &Color| cx.is_own_account(player(*color).id.as_ref());
        let us = Color::ALL.into_iter().find(is_us).or(self.color)?;
        let sheet = Scoresheet::new(&self.id, us, full, self.earlier.as_ref(), cx)?;
        let info = &sheet.record.info;
        let level_access = LevelAccess::of(player(!us), full.rated);
        let is_new = sheet.read(&full.state)?.ply() < 2 && self.earlier.is_none();
        if full.state.ending().is_none() {
            tracing::info!(
                game = %self.id,
                opponent = info.opponent,
                color = %us,
                clock = %info.clock(),
                "game {}",
                if is_new { "started" } else { "resumed" }
            );
            if is_new {
                chat::greet(&self.id, info, &level_access, cx);
            }
        }
        self.opponent = Opponent::of(player(!us));
        self.count_towards_daily_limits(cx);
        self.only_promised = false;
        self.kind.in_arena |= full.tournament_id.is_some();
        self.kind.against_ai = player(!us).ai_level.is_some();
        self.kind.correspondence = match full.speed.as_str() {
            "" => full.clock.is_none(),
            speed => speed == CORRESPONDENCE,
        };
        let mut play = Play::new(self.id.clone(), sheet, self.kind, level_access, cx);
        play.without_search = self.panicked;
        self.play = Some(play);
        Some(())
    }

    fn on_state(
        &mut self,
        serial: Serial,
        state: &GameState,
        cx: &mut Context,
    ) -> Result<(), BadLine> {
        let source = StateSource {
            requested_at: self.stream.requested_at(serial),
            stream_heard_at: self.stream.heard_before_burst(),
        };
        let play = self.play.as_mut().ok_or(BadLine)?;
        let game = play.sheet.read(state);
        if let Some(result) = GameResult::of_state(state) {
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
        let game = game.ok_or(BadLine)?;
        self.stream.on_state(&self.id, serial, cx);
        // A stream that was slow to answer tells of a time that we may have seen pass.
        let is_shorter = game.ply() < play.sheet.game.ply();
        let is_outdated = source
            .requested_at
            .is_some_and(|at| !self.missed_moves.is_fresh(at));
        if is_shorter && is_outdated {
            return Ok(());
        }
        if let Stage::Finishing(finishing) = &self.stage {
            if !finishing.is_disproved_by_state(source.requested_at) {
                return Ok(());
            }
            self.play_on(cx.now());
        }
        // A shorter list is a takeback, or an old message out of its turn. The whole game tells.
        if is_shorter && source.requested_at.is_none() {
            self.stream.request_resync(cx.now());
        }
        self.missed_moves = MissedMoveCheck::starting(cx.now());
        let play = self.play.as_mut().ok_or(BadLine)?;
        play.on_state(state, game, source, cx);
        if self.kind.correspondence && !play.sheet.is_our_move() {
            self.fall_asleep(cx);
        }
        Ok(())
    }

    fn leave_other_variant(&mut self, full: &GameFull, cx: &mut Context) {
        if full.state.ending().is_none() {
            let text = "this account has a game that is not three-check; aborting it if that is \
                        still allowed";
            cx.notify(Problem::OtherVariant.notice(text).in_game(&self.id));
            let abort = Call::Game(self.id.clone(), GameAction::Abort);
            cx.outbox.enqueue(abort, cx.now() + ABORT_LIFETIME);
        }
        self.stream.close(&self.id, cx);
        self.release_engine(cx);
        self.stage = Stage::OtherVariant;
    }
}
