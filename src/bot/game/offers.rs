//! Draws, takebacks and resigning.

use std::time::Duration;

use shakmaty::Position;

use super::scoresheet::Scoresheet;
use crate::bot::context::Context;
use crate::bot::draws;
use crate::config::settings;
use crate::lichess::wire::GameState;
use crate::lichess::{Call, GameAction, Id};
use crate::store::{GameInfo, GameRecord, MoveStats};

const ANSWER_LIFETIME: Duration = Duration::from_secs(10);
/// Lichess ignores a draw offer within this many plies of the last.
const OFFER_GAP: usize = 20;
const MOVES_TO_RESIGN: usize = 3;

#[derive(Default)]
pub struct Offers {
    /// The opponent's standing offers.
    draw_offered: bool,
    takeback_offered: bool,
    takebacks_granted: u32,
    our_last_draw_offer: Option<usize>,
}

/// What goes with one of our moves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DrawDecision {
    PlayOn,
    Offer,
    Accept,
}

impl Offers {
    /// An offer is judged on the position in which it stands. With `is_thinking`, that has no score
    /// yet, so a draw offer is left for [`Self::decide_draw`].
    pub fn on_state(
        &mut self,
        id: &Id,
        state: &GameState,
        sheet: &Scoresheet,
        is_thinking: bool,
        cx: &mut Context,
    ) {
        let draw = sheet.us.fold_wb(state.bdraw, state.wdraw);
        let takeback = sheet.us.fold_wb(state.btakeback, state.wtakeback);
        if draw && !self.draw_offered && !is_thinking {
            let accept = accepts_draw(&sheet.record, sheet.game.ply(), &cx.settings.game);
            request(id, GameAction::Draw(accept), cx);
        }
        if takeback && !self.takeback_offered {
            let grant = self.grants_takeback(&sheet.record.info, &cx.settings.game);
            self.takebacks_granted += u32::from(grant);
            request(id, GameAction::Takeback(grant), cx);
        }
        self.draw_offered = draw;
        self.takeback_offered = takeback;
    }

    fn grants_takeback(&self, info: &GameInfo, settings: &settings::Game) -> bool {
        settings.accept_takebacks
            && (settings.takebacks_for_bots || !info.opponent_is_bot)
            && (settings.takebacks_when_rated || !info.rated)
            && self.takebacks_granted < settings.takebacks_per_game
    }

    /// For the move that we have just chosen. Playing it declines any standing offer.
    pub fn decide_draw(
        &mut self,
        sheet: &Scoresheet,
        against_ai: bool,
        settings: &settings::Game,
    ) -> DrawDecision {
        let ply = sheet.game.ply();
        let record = &sheet.record;
        if self.draw_offered && accepts_draw(record, ply, settings) {
            return DrawDecision::Accept;
        }
        // An offer to a bare king would end the game at once.
        let has_pieces = sheet.game.position().them().more_than_one();
        let earliest_ply = self
            .our_last_draw_offer
            .map_or(2, |last| last + OFFER_GAP + 2);
        let may_offer = !against_ai && has_pieces && ply >= earliest_ply;
        if settings.offer_draws
            && may_offer
            && is_long_even(&record.stats, settings)
            && draws::beats_playing_on(record, ply)
        {
            self.our_last_draw_offer = Some(ply);
            return DrawDecision::Offer;
        }
        DrawDecision::PlayOn
    }
}

pub fn request(id: &Id, action: GameAction, cx: &mut Context) {
    cx.outbox
        .enqueue(Call::Game(id.clone(), action), cx.now() + ANSWER_LIFETIME);
}

pub fn should_resign(stats: &[MoveStats], settings: &settings::Game) -> bool {
    settings.resign
        && last_scores(stats, MOVES_TO_RESIGN, |score| {
            score <= -settings.resign_score
        })
}

fn accepts_draw(record: &GameRecord, ply: usize, settings: &settings::Game) -> bool {
    let is_worse = last_scores(&record.stats, 1, |score| score <= -settings.worse_score);
    settings.accept_draws
        && (is_worse || is_long_even(&record.stats, settings))
        && draws::beats_playing_on(record, ply)
}

fn is_long_even(stats: &[MoveStats], settings: &settings::Game) -> bool {
    last_scores(stats, settings.even_moves, |score| {
        score.abs() <= settings.even_score
    })
}

/// Whether our last `count` searched moves all had such a score.
fn last_scores(stats: &[MoveStats], count: usize, such: impl Fn(i32) -> bool) -> bool {
    let latest = stats
        .iter()
        .rev()
        .filter_map(|stats| stats.score)
        .take(count);
    latest.filter(|&score| such(score)).count() == count
}
