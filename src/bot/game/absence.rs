//! An opponent who does not play: aborts a game with no first move, and claims one that was left.

use std::time::Duration;

use super::scoresheet::Scoresheet;
use crate::bot::context::Context;
use crate::lichess::wire::OpponentGone;
use crate::lichess::{Call, GameAction, Id};
use crate::time::Moment;

/// An abort or a claim can be answered with 200 and have no effect. The wait doubles each time.
const FIRST_REPEAT: Duration = Duration::from_secs(5);
const MAX_DOUBLINGS: u32 = 7;
/// After so many aborts, the game is taken to be one that cannot be aborted.
const ABORTS_BEFORE_IDLE: u32 = 3;
/// What `!wait` grants, and how often.
const EXTRA_WAIT: Duration = Duration::from_secs(60);
const MAX_WAITS: u32 = 3;

/// A request that is made until the game ends or the opponent moves.
struct Repeated {
    due: Moment,
    times: u32,
}

impl Repeated {
    fn from(due: Moment) -> Self {
        Self { due, times: 0 }
    }

    fn poll(&mut self, game: &Id, action: GameAction, cx: &mut Context) {
        if cx.timers.due_or_schedule(self.due) {
            self.due = cx.now() + FIRST_REPEAT * (1 << self.times.min(MAX_DOUBLINGS));
            self.times += 1;
            cx.outbox
                .enqueue(Call::Game(game.clone(), action), self.due);
            cx.timers.schedule(self.due);
        }
    }
}

#[derive(Default)]
pub struct Absence {
    abort: Option<Repeated>,
    waits: u32,
    claim: Option<Repeated>,
}

impl Absence {
    /// The opponent never moved, and the server will not end the game.
    pub fn is_idle(&self) -> bool {
        self.abort
            .as_ref()
            .is_some_and(|abort| abort.times >= ABORTS_BEFORE_IDLE)
    }

    pub fn on_new_position(&mut self, sheet: &Scoresheet, may_abort: bool, cx: &Context) {
        let settings = &cx.settings.game;
        let patience = if sheet.record.info.opponent_is_bot {
            settings.abort_bot_after
        } else {
            settings.abort_human_after
        };
        let awaits_first_move = sheet.game.ply() < 2 && !sheet.is_our_move();
        self.abort = (may_abort && awaits_first_move && !patience.is_zero())
            .then(|| Repeated::from(cx.now() + patience));
        // A move is the only sign that an opponent who plays through the API is back.
        if sheet.is_our_move() {
            self.claim = None;
        }
    }

    pub fn on_opponent_gone(&mut self, news: &OpponentGone, cx: &Context) {
        // Without a figure, claims are tried until one is no longer too early.
        let wait = news
            .claim_win_in_seconds
            .map_or(FIRST_REPEAT * 2, |seconds| {
                Duration::from_secs(seconds.into())
            });
        self.claim =
            (news.gone && cx.settings.game.claim_victory).then(|| Repeated::from(cx.now() + wait));
    }

    pub fn can_wait_longer(&self) -> bool {
        self.abort.is_some() && self.waits < MAX_WAITS
    }

    /// Puts off the abort.
    pub fn wait_longer(&mut self, now: Moment) {
        if let Some(abort) = &mut self.abort {
            abort.due = abort.due.max(now) + EXTRA_WAIT;
            self.waits += 1;
        }
    }

    pub fn poll(&mut self, id: &Id, cx: &mut Context) {
        if let Some(abort) = &mut self.abort {
            abort.poll(id, GameAction::Abort, cx);
        } else if let Some(claim) = &mut self.claim {
            claim.poll(id, GameAction::ClaimVictory, cx);
        }
    }
}
