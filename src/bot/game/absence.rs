//! An opponent who does not play: aborts a game with no first move, and claims one that was left.

use std::time::Duration;

use super::scoresheet::Scoresheet;
use crate::bot::context::Context;
use crate::lichess::wire::OpponentGone;
use crate::lichess::{Call, GameAction, Id};
use crate::util::backoff::{Backoff, Waits, seconds};
use crate::util::time::Moment;

/// An abort or a claim can be answered with 200 and have no effect, so it is repeated.
const REPEAT: Waits = seconds(5, 600);
/// The wait before a claim, if the server does not say.
const USUAL_SECONDS_TO_CLAIM: u32 = 10;
/// After so many aborts, the game is taken to be one that cannot be aborted.
const ABORTS_BEFORE_IDLE: u32 = 3;
/// The time that `!wait` adds before an abort, and how many times in a game.
const EXTRA_WAIT: Duration = Duration::from_secs(60);
const MAX_WAITS: u32 = 3;

#[derive(Default)]
pub struct Absence {
    abort: Option<Backoff>,
    waits: u32,
    claim: Option<Backoff>,
}

impl Absence {
    /// The opponent never moved, and the server will not end the game.
    pub fn is_idle(&self) -> bool {
        self.abort
            .as_ref()
            .is_some_and(|abort| abort.failures >= ABORTS_BEFORE_IDLE)
    }

    pub fn on_new_position(&mut self, sheet: &Scoresheet, may_abort: bool, cx: &Context) {
        let settings = &cx.settings.game;
        let wait = if sheet.record.info.opponent_is_bot {
            settings.abort_bot_after
        } else {
            settings.abort_human_after
        };
        let awaits_first_move = sheet.game.ply() < 2 && !sheet.is_our_move();
        self.abort = (may_abort && awaits_first_move && !wait.is_zero())
            .then(|| Backoff::due_at(cx.now() + wait));
        // A move is the only sign that an opponent who plays through the API is back.
        if sheet.is_our_move() {
            self.claim = None;
        }
    }

    pub fn on_opponent_gone(&mut self, news: &OpponentGone, cx: &Context) {
        // Without a figure, claims are tried until one is no longer too early.
        let seconds = news.claim_win_in_seconds.unwrap_or(USUAL_SECONDS_TO_CLAIM);
        let wait = Duration::from_secs(seconds.into());
        self.claim =
            (news.gone && cx.settings.game.claim_victory).then(|| Backoff::due_at(cx.now() + wait));
    }

    pub fn can_wait_longer(&self) -> bool {
        self.abort.is_some() && self.waits < MAX_WAITS
    }

    /// Puts off the abort.
    pub fn wait_longer(&mut self, now: Moment) {
        if let Some(abort) = &mut self.abort {
            abort.retry_at = abort.retry_at.max(now) + EXTRA_WAIT;
            self.waits += 1;
        }
    }

    pub fn poll(&mut self, id: &Id, cx: &mut Context) {
        let (backoff, action) = match (&mut self.abort, &mut self.claim) {
            (Some(abort), _) => (abort, GameAction::Abort),
            (None, Some(claim)) => (claim, GameAction::ClaimVictory),
            (None, None) => return,
        };
        if cx.timers.due_or_schedule(backoff.retry_at) {
            backoff.on_failure(REPEAT, cx.now(), &mut cx.rng);
            cx.outbox
                .enqueue(Call::Game(id.clone(), action), backoff.retry_at);
            cx.timers.schedule(backoff.retry_at);
        }
    }
}
