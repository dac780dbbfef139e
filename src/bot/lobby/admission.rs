//! The one decision on whether a game may start now, whoever proposes it: a challenger,
//! matchmaking or an arena. Only the operator's `thrice challenge` goes round it.

use std::time::Duration;

use super::pairing::{Pace, Pairing};
use super::slots::Slots;
use super::{colors, no_shows};
use crate::bot::context::Context;
use crate::bot::game::MOVES_IN_A_LONG_GAME;
use crate::lichess::limits::DAY;
use crate::lichess::{BOT_GAMES_PER_DAY, DeclineReason, Id, TimeControl};
use crate::status::reasons::{Decline, Rule, RuleKey};

/// A new game must leave 1/6 of the server's limit for the calls that belong to no game, and for
/// games that run faster than expected.
const SPARE_PART: usize = 6;
/// A pair of games that is expected to bring fewer points than this gains nothing.
const LEAST_GAIN: f32 = 1.0;

/// Lasting reasons to decline are checked before those that [`can_wait_for`] lets a game wait out.
pub fn admit(game: &Pairing, slots: &Slots, cx: &Context) -> Result<(), Decline> {
    if let Pace::Live(clock) = game.pace {
        check_round_trip(clock, cx.round_trip())?;
    }
    if game.opponent.bot && cx.bot_games_left() <= slots.promised_to_bots() {
        let values = "Lichess allows us no more games with bots today";
        return Err(Decline::later(Rule::BotGamesCap, values));
    }
    if let Some(user) = &game.opponent.id {
        let promised = slots.games_with(user).filter(|game| !game.is_in_ledger);
        check_opponent(user, game.opponent.bot, game.rated, promised.count(), cx)?;
    }
    colors::check(game, slots, cx)?;
    check_games_at_once(game, slots, cx)?;
    check_slot(game, slots, cx)?;
    check_calls(game, slots, cx)
}

/// Whether the reason for declining the game may pass within minutes, as other games end.
pub fn can_wait_for(decline: &Decline, game: &Pairing) -> bool {
    match decline.rule {
        Rule::Concurrency | Rule::SlotsForHumans | Rule::ServerLimit => true,
        Rule::Humans(RuleKey::GamesAtOnce) | Rule::Bots(RuleKey::GamesAtOnce) => game.is_live(),
        _ => false,
    }
}

/// Lichess charges a bot a whole round trip for each move.
fn check_round_trip(clock: TimeControl, round_trip: Duration) -> Result<(), Decline> {
    let increment = Duration::from_secs(clock.increment_seconds.into());
    let lost = round_trip.saturating_sub(increment) * MOVES_IN_A_LONG_GAME;
    if lost <= Duration::from_secs(clock.initial_seconds.into()) {
        return Ok(());
    }
    let values = format!(
        "calls take {} ms, which is too long for {MOVES_IN_A_LONG_GAME} moves at {clock}",
        round_trip.as_millis()
    );
    Err(Decline::new(
        Rule::RoundTrip,
        values,
        DeclineReason::TooFast,
    ))
}

/// The limits that follow from a user's own games. `promised` games are not in the ledger yet.
pub fn check_opponent(
    user: &Id,
    bot: bool,
    rated: bool,
    promised: usize,
    cx: &Context,
) -> Result<(), Decline> {
    let user = &user.to_lowercase();
    no_shows::check_rested(user, cx)?;
    let today = cx.ledger.games_today_with(user, cx.now());
    let most = cx.settings.challenge.rules(bot).games_per_day;
    let mut limit = most;
    if bot && !(rated && cx.expected_points(user.as_str()) >= LEAST_GAIN) {
        let left_by_others = (cx.bot_games_left() + today.len()).min(BOT_GAMES_PER_DAY);
        limit = (most * left_by_others).div_ceil(BOT_GAMES_PER_DAY).max(1);
    }
    let games = today.len() + promised;
    if most > 0 && games >= limit {
        let rule = Rule::of_section(bot, RuleKey::GamesPerDay);
        let mut decline = Decline::later(rule, format!("{games} of {limit} played"));
        decline.until = today.get(games - limit).map(|game| game.started_at + DAY);
        return Err(decline);
    }
    if rated && let Some(until) = cx.casual_until(user.as_str()) {
        let limit = cx.settings.challenge.max_daily_loss;
        let values = format!("has taken {limit} rating points or more");
        return Err(Decline::new(Rule::MaxDailyLoss, values, DeclineReason::Casual).until(until));
    }
    Ok(())
}

fn check_games_at_once(game: &Pairing, slots: &Slots, cx: &Context) -> Result<(), Decline> {
    let limit = cx.settings.challenge.rules(game.opponent.bot).games_at_once;
    let Some(user) = game.opponent.id.as_ref().filter(|_| limit > 0) else {
        return Ok(());
    };
    let has_same_pace = |other: &&Pairing| other.is_live() == game.is_live();
    let games = slots.games_with(user).filter(has_same_pace).count();
    if games >= limit {
        let rule = Rule::of_section(game.opponent.bot, RuleKey::GamesAtOnce);
        return Err(Decline::later(rule, format!("{games} of {limit} running")));
    }
    Ok(())
}

fn check_slot(game: &Pairing, slots: &Slots, cx: &Context) -> Result<(), Decline> {
    let settings = &cx.settings.challenge;
    if !game.is_live() {
        let (used, total) = (slots.correspondence.len(), settings.correspondence_games);
        return check_free(Rule::CorrespondenceGames, used, total);
    }
    let (used, total) = (slots.used(), slots.total);
    check_free(Rule::Concurrency, used, total)?;
    if game.opponent.bot && slots.free_for_bots(settings) == 0 {
        let values = format!("{used} of {total} in use, and the rest kept for people");
        return Err(Decline::later(Rule::SlotsForHumans, values));
    }
    Ok(())
}

fn check_free(rule: Rule, used: usize, total: usize) -> Result<(), Decline> {
    if used >= total {
        return Err(Decline::later(rule, format!("{used} of {total} in use")));
    }
    Ok(())
}

/// A move on a running clock is never held back, so the only way to keep within the server's limit
/// is to take no more games than fit in it. One game with a clock is always taken, and so is an
/// untimed game while no other is being played.
fn check_calls(game: &Pairing, slots: &Slots, cx: &Context) -> Result<(), Decline> {
    let limit = cx.settings.lichess.server_limit as usize;
    let usable = limit - limit / SPARE_PART;
    let rate = slots.calls_a_minute() + game.calls_a_minute();
    let needed = cx.outbox.recent_calls.peak(rate, cx.now());
    let is_alone = slots.used() == 0 && (game.is_live() || !slots.has_untimed_game_at_board());
    if is_alone || needed <= usable {
        return Ok(());
    }
    let values = format!(
        "with this game there would be about {needed} calls a minute, and new games may have \
         {usable} of the {limit}"
    );
    Err(Decline::later(Rule::ServerLimit, values))
}
