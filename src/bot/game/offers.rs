//! Everything in a game but the moves: aborting, claiming, draws, takebacks and resigning.

use std::time::Duration;

use shakmaty::{Color, Position};

use crate::bot::context::Context;
use crate::config::settings;
use crate::lichess::wire::{GameState, OpponentGone};
use crate::lichess::{Call, GameAction, Id};
use crate::rules::Game;
use crate::store::MoveStats;
use crate::time::Moment;

/// An abort or a claim can be answered with 200 and have no effect.
const REPEAT: Duration = Duration::from_secs(5);
const ANSWER_LIFETIME: Duration = Duration::from_secs(10);
/// What `!wait` grants, and how often.
const EXTRA_WAIT: Duration = Duration::from_secs(60);
const MAX_WAITS: u32 = 3;
/// Lichess ignores a draw offer within this many plies of the last.
const OFFER_GAP: usize = 20;
const MOVES_TO_RESIGN: usize = 3;

#[derive(Default)]
pub struct OffersAndClaims {
    /// Nothing may be aborted in an arena.
    pub in_arena: bool,
    pub against_ai: bool,
    abort_at: Option<Moment>,
    waits: u32,
    claim_at: Option<Moment>,
    /// The opponent's standing offers, which have been answered.
    draw_offered: bool,
    takeback_offered: bool,
    our_last_offer: Option<usize>,
}

impl OffersAndClaims {
    pub fn on_new_position(
        &mut self,
        id: &Id,
        game: &Game,
        us: Color,
        against_bot: bool,
        cx: &mut Context,
    ) {
        // A late "yes" to an offer that has lapsed would become an offer of our own.
        cx.outbox.dequeue(|call| matches!(call, Call::Game(game, action) if game == id && *action != GameAction::Resign));
        let settings = &cx.settings.game;
        let patience = if against_bot {
            settings.abort_bot_after
        } else {
            settings.abort_human_after
        };
        let abortable =
            game.ply() < 2 && game.turn() != us && !self.in_arena && !patience.is_zero();
        self.abort_at = abortable.then_some(cx.now() + patience);
    }

    pub fn on_offers(
        &mut self,
        id: &Id,
        state: &GameState,
        us: Color,
        stats: &[MoveStats],
        cx: &mut Context,
    ) {
        let (draw, takeback) = us.fold_wb(
            (state.bdraw, state.btakeback),
            (state.wdraw, state.wtakeback),
        );
        let settings = cx.settings.clone();
        if draw && !self.draw_offered {
            let worse = last_scores(stats, 1, |score| score <= -settings.game.worse_score);
            let accept =
                settings.game.accept_draws && (worse || is_long_level(stats, &settings.game));
            cx.outbox.enqueue(
                Call::Game(id.clone(), GameAction::Draw(accept)),
                cx.now() + ANSWER_LIFETIME,
            );
        }
        if takeback && !self.takeback_offered {
            cx.outbox.enqueue(
                Call::Game(
                    id.clone(),
                    GameAction::Takeback(settings.game.accept_takebacks),
                ),
                cx.now() + ANSWER_LIFETIME,
            );
        }
        (self.draw_offered, self.takeback_offered) = (draw, takeback);
    }

    pub fn on_opponent_gone(&mut self, news: &OpponentGone, cx: &Context) {
        // Without a figure, claims are tried until one is no longer too early.
        let wait = news
            .claim_win_in_seconds
            .map_or(REPEAT * 2, |seconds| Duration::from_secs(seconds.into()));
        self.claim_at = (news.gone && cx.settings.game.claim_victory).then_some(cx.now() + wait);
    }

    /// Puts off the abort. Returns whether there was one to put off.
    pub fn wait_longer(&mut self, now: Moment) -> bool {
        let Some(at) = self.abort_at.as_mut().filter(|_| self.waits < MAX_WAITS) else {
            return false;
        };
        *at = (*at).max(now) + EXTRA_WAIT;
        self.waits += 1;
        true
    }

    pub fn poll(&mut self, id: &Id, game: &Game, us: Color, cx: &mut Context) {
        let may_claim = game.ply() >= 2 && game.turn() != us;
        for (due, action) in [
            (self.abort_at.as_mut(), GameAction::Abort),
            (
                self.claim_at.as_mut().filter(|_| may_claim),
                GameAction::ClaimVictory,
            ),
        ] {
            if let Some(due) = due.filter(|due| cx.timers.due_or_schedule(**due)) {
                cx.outbox
                    .enqueue(Call::Game(id.clone(), action), cx.now() + REPEAT);
                *due = cx.now() + REPEAT;
                cx.timers.schedule(*due);
            }
        }
    }

    /// Whether to offer a draw with this move. Also resigns, if it is time to.
    pub fn on_our_move(
        &mut self,
        id: &Id,
        game: &Game,
        stats: &[MoveStats],
        cx: &mut Context,
    ) -> bool {
        let settings = cx.settings.clone();
        if settings.game.resign
            && last_scores(stats, MOVES_TO_RESIGN, |score| {
                score <= -settings.game.resign_score
            })
        {
            cx.outbox.enqueue(
                Call::Game(id.clone(), GameAction::Resign),
                cx.now() + ANSWER_LIFETIME,
            );
        }
        // An offer to a bare king would end the game at once.
        let has_pieces = game.position().them().more_than_one();
        let may_offer = !self.against_ai
            && has_pieces
            && game.ply() >= self.our_last_offer.map_or(2, |ply| ply + OFFER_GAP + 2);
        let offer = settings.game.offer_draws && may_offer && is_long_level(stats, &settings.game);
        if offer {
            self.our_last_offer = Some(game.ply());
        }
        offer
    }
}

fn is_long_level(stats: &[MoveStats], settings: &settings::Game) -> bool {
    last_scores(stats, settings.level_moves, |score| {
        score.abs() <= settings.level_score
    })
}

/// Whether our last `count` searched moves all had such a score.
fn last_scores(stats: &[MoveStats], count: usize, such: impl Fn(i32) -> bool) -> bool {
    stats
        .iter()
        .rev()
        .filter_map(|stats| stats.score)
        .take(count)
        .filter(|&score| such(score))
        .count()
        == count
}
