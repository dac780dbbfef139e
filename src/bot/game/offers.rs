//! Draws, takebacks and resigning.

use std::time::Duration;

use shakmaty::{Color, Position};

use super::chat;
use super::level::LevelAccess;
use super::scoresheet::Scoresheet;
use crate::bot::context::Context;
use crate::bot::game::draws;
use crate::config::settings;
use crate::lichess::wire::GameState;
use crate::lichess::{Call, GameAction, Id, Room};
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
    takebacks_asked: u32,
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
    pub fn has_new_offer(&self, state: &GameState, us: Color) -> bool {
        us.fold_wb(state.bdraw, state.wdraw) && !self.draw_offered
            || us.fold_wb(state.btakeback, state.wtakeback) && !self.takeback_offered
    }

    /// An offer is judged on the position in which it stands. With `is_thinking`, that has no score
    /// yet, so a draw offer is left for [`Self::decide_draw`].
    pub fn on_state(
        &mut self,
        id: &Id,
        state: &GameState,
        sheet: &Scoresheet,
        level_access: &LevelAccess,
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
            self.answer_takeback(id, &sheet.record.info, level_access, cx);
        }
        self.draw_offered = draw;
        self.takeback_offered = takeback;
    }

    fn answer_takeback(
        &mut self,
        id: &Id,
        info: &GameInfo,
        access: &LevelAccess,
        cx: &mut Context,
    ) {
        let (settings, at_levels) = (&cx.settings.game, cx.settings.levels.takebacks);
        let at_full_strength = settings.accept_takebacks
            && (settings.takebacks_for_bots || !info.opponent_is_bot)
            && (settings.takebacks_when_rated || !info.rated)
            && self.takebacks_asked < settings.takebacks_per_game;
        let grant = at_full_strength || at_levels && access.level(cx).is_some();
        request(id, GameAction::Takeback(grant), cx);
        if !grant && self.takebacks_asked == 0 && at_levels && access.can_choose(cx) {
            let line = "I grant takebacks at a level. Type !level 1 to !level 8, and ask again.";
            chat::say(id, Room::Player, line, cx);
        }
        self.takebacks_asked += 1;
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

/// Whether the scores of our last `count` searched moves all pass the test.
fn last_scores(stats: &[MoveStats], count: usize, test: impl Fn(i32) -> bool) -> bool {
    let latest = stats
        .iter()
        .rev()
        .filter_map(|stats| stats.score)
        .take(count);
    latest.filter(|&score| test(score)).count() == count
}
