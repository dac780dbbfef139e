//! Chooses which bot to challenge when there is room, and knows why when it chooses none.

use std::time::Duration;

use super::opponent_back_off::{NoGame, back_off_opponent, leave_alone_for};
use super::outgoing::{ChallengeOutcome, Origin, OurChallenge};
use super::policy::{self, Section};
use super::slots::Slots;
use crate::bot::context::Context;
use crate::bot::game::{EndedGame, Opponent};
use crate::lichess::wire::{self, User};
use crate::lichess::{Call, CallKind, Failure, Id, Offer, Reply, TimeControl};
use crate::status::reasons::{Decline, Idle, RestingBot};
use crate::time::Moment;

const MINUTE: Duration = Duration::from_secs(60);
const LIST_LIFETIME: Duration = MINUTE.saturating_mul(5);
const MAX_ONLINE_BOTS: usize = 1024;
/// How long a bot is left alone after a pair of games.
const REST_AFTER_GAME: Duration = MINUTE.saturating_mul(10);

struct OnlineBot {
    id: Id,
    rating: i32,
}

/// What to do next.
enum Plan {
    ListBots,
    ReturnGame(Offer),
    /// Any one of these.
    Challenge(Vec<(Id, TimeControl)>),
}

#[derive(Default)]
pub struct Matchmaker {
    /// Those that play three-check. None while they cannot be listed.
    online_bots: Option<Vec<OnlineBot>>,
    list_expires: Moment,
    /// The games that came from our challenges, while they run.
    games: Vec<(Id, Offer)>,
    /// When the last game or challenge ended.
    idle_since: Moment,
    /// The last reason for sending no challenge that was logged.
    logged: &'static str,
}

impl Matchmaker {
    /// Why no challenge is being sent.
    pub fn idle(&self, slots: &Slots, cx: &Context) -> Idle {
        match self.plan(slots, cx) {
            Err(idle) => idle,
            Ok(Plan::ListBots) => Idle::ListingBots,
            Ok(_) => Idle::BetweenChallenges,
        }
    }

    /// Returns the challenge to send, if it is time for one.
    pub fn poll(&mut self, slots: &Slots, cx: &mut Context) -> Option<OurChallenge> {
        let now = cx.now();
        if cx.settings.matchmaking.enabled {
            cx.timers.schedule(self.next_challenge_at(cx));
            cx.timers.schedule(self.list_expires);
        }
        let (offer, origin) = match self.plan(slots, cx) {
            Ok(Plan::ReturnGame(offer)) => (offer, Origin::ReturnGame),
            Ok(Plan::Challenge(games)) => {
                let (user, clock) = cx.rng.choice(games)?;
                let offer = Offer {
                    user,
                    clock,
                    rated: cx.settings.matchmaking.rated,
                    white: Some(cx.rng.bool()),
                };
                (offer, Origin::Matchmaking)
            }
            Ok(Plan::ListBots) => {
                if cx.outbox.may_send(CallKind::OnlineBots, now) {
                    cx.outbox.send(Call::OnlineBots, now);
                }
                return None;
            }
            Err(idle) => {
                self.log_once(&idle);
                return None;
            }
        };
        self.logged = "";
        cx.state.set_return_game(None);
        Some(OurChallenge {
            offer,
            origin,
            timeout: cx.settings.matchmaking.timeout,
        })
    }

    fn log_once(&mut self, idle: &Idle) {
        if idle.lasts() && self.logged != idle.word() {
            self.logged = idle.word();
            tracing::info!(reason = %idle.word(), "sending no challenge; {idle}");
        }
    }

    fn next_challenge_at(&self, cx: &Context) -> Moment {
        self.idle_since + cx.settings.matchmaking.idle_time
    }

    fn plan(&self, slots: &Slots, cx: &Context) -> Result<Plan, Idle> {
        if !cx.settings.matchmaking.enabled {
            return Err(Idle::MatchmakingOff);
        }
        let clocks = allowed_clocks(cx).map_err(Idle::MatchmakingBarred)?;
        check_room(slots, cx)?;
        if cx.now() < self.next_challenge_at(cx) {
            return Err(Idle::BetweenChallenges);
        }
        if let Some(offer) = cx.state.return_game()
            && may_play(&offer.user, slots, cx)
            && Section::bots(&cx.settings.challenge)
                .check_game(offer.rated, offer.clock)
                .is_ok()
        {
            // The return game waits for the first to end.
            if slots.playing_with(&offer.user) > 0 {
                return Err(Idle::BetweenChallenges);
            }
            return Ok(Plan::ReturnGame(offer.clone()));
        }
        if cx.now() >= self.list_expires {
            return Ok(Plan::ListBots);
        }
        let online_bots = self.online_bots.as_deref().ok_or(Idle::ListingBots)?;
        possible_games(online_bots, &clocks, slots, cx).map(Plan::Challenge)
    }

    pub fn on_online_bots(&mut self, reply: &Reply, cx: &Context) {
        let Ok(body) = reply else {
            self.online_bots = None;
            self.list_expires = cx.now() + MINUTE;
            return;
        };
        let if_it_plays = |user: User| {
            let perf = user.perfs.three_check.filter(|perf| perf.games > 0)?;
            let id = user.id.filter(|id| !cx.is_own_account(Some(id)))?;
            Some(OnlineBot {
                id,
                rating: perf.rating,
            })
        };
        let users = body.lines().filter_map(wire::parse);
        let bots: Vec<OnlineBot> = users
            .filter_map(if_it_plays)
            .take(MAX_ONLINE_BOTS)
            .collect();
        tracing::debug!("{} online bots play three-check", bots.len());
        self.online_bots = Some(bots);
        self.list_expires = cx.now() + LIST_LIFETIME;
    }

    pub fn on_outcome(&mut self, sent: OurChallenge, outcome: ChallengeOutcome, cx: &mut Context) {
        self.idle_since = cx.now();
        let offer = &sent.offer;
        match outcome {
            ChallengeOutcome::Accepted(game) => self.on_game_start(game, sent, cx),
            ChallengeOutcome::Declined(reason) => {
                back_off_opponent(offer, NoGame::Declined(reason), cx);
            }
            ChallengeOutcome::Unanswered => back_off_opponent(offer, NoGame::Unanswered, cx),
            ChallengeOutcome::Failed(Failure::Refused {
                opponent_capped_for: Some(wait),
                ..
            }) => leave_alone_for(&offer.user, wait, cx),
            ChallengeOutcome::Failed(Failure::Refused { .. } | Failure::NotFound) => {
                back_off_opponent(offer, NoGame::RefusedByLichess, cx);
            }
            ChallengeOutcome::Failed(_) | ChallengeOutcome::Cancelled => {}
        }
    }

    /// Plans the return game.
    fn on_game_start(&mut self, game: Id, sent: OurChallenge, cx: &mut Context) {
        let offer = sent.offer;
        self.games.push((game, offer.clone()));
        leave_alone_for(&offer.user, REST_AFTER_GAME, cx);
        if sent.origin != Origin::ReturnGame {
            cx.state.set_return_game(Some(Offer {
                white: offer.white.map(|white| !white),
                ..offer
            }));
        }
    }

    /// A bot that accepts and then never moves has not played, any more than one that declines.
    pub fn on_game_end(&mut self, game: &EndedGame, cx: &mut Context) {
        self.idle_since = cx.now();
        let Some(index) = self.games.iter().position(|(id, _)| *id == game.id) else {
            return;
        };
        let (_, offer) = self.games.remove(index);
        if game.info.as_ref().is_some_and(|info| info.plies >= 2) {
            cx.state.edit_challenged_bot(&offer.user).refusals = 0;
            return;
        }
        if cx
            .state
            .return_game()
            .is_some_and(|next| next.user == offer.user)
        {
            cx.state.set_return_game(None);
        }
        back_off_opponent(&offer, NoGame::NoShow, cx);
    }
}

/// Those of `matchmaking.clocks` that `[challenge.bots]` allows, or the rule that leaves none.
fn allowed_clocks(cx: &Context) -> Result<Vec<TimeControl>, Decline> {
    let settings = &cx.settings.matchmaking;
    let rules = Section::bots(&cx.settings.challenge);
    let mut allowed = Vec::new();
    let mut broken_rule = None;
    for &clock in &settings.clocks {
        match rules.check_game(settings.rated, clock) {
            Ok(()) => allowed.push(clock),
            Err(decline) => broken_rule = Some(decline),
        }
    }
    match broken_rule {
        Some(decline) if allowed.is_empty() => Err(decline),
        _ => Ok(allowed),
    }
}

/// Checks that the daily caps and the slots allow another challenge.
fn check_room(slots: &Slots, cx: &Context) -> Result<(), Idle> {
    let now = cx.now();
    let settings = &cx.settings.matchmaking;
    let leaves_slots_free = slots.used() == 0 || slots.free() > settings.free_slots;
    if cx.state.bot_games_left(now) == 0 {
        Err(Idle::BotGamesCapped)
    } else if cx.state.bot_games_today(now) + slots.promised_to_bots() >= settings.games_per_day {
        Err(Idle::MatchmakingCapped(settings.games_per_day))
    } else if !leaves_slots_free || slots.free_for_bots(&cx.settings.challenge) == 0 {
        Err(Idle::NoFreeSlot)
    } else if !cx.outbox.may_send(CallKind::Challenge, now) {
        Err(Idle::ChallengesLimited)
    } else {
        Ok(())
    }
}

/// Each bot that may be challenged now, with each clock that it has not refused.
fn possible_games(
    online_bots: &[OnlineBot],
    clocks: &[TimeControl],
    slots: &Slots,
    cx: &Context,
) -> Result<Vec<(Id, TimeControl)>, Idle> {
    let mut games = Vec::new();
    let mut resting = Vec::new();
    for OnlineBot { id, rating } in online_bots {
        if !rating_suits(*rating, cx) || !may_play(id, slots, cx) || slots.playing_with(id) > 0 {
            continue;
        }
        let bot = cx.state.challenged_bot(id).cloned().unwrap_or_default();
        if bot.wait_until > cx.now() {
            resting.push(RestingBot {
                user: id.clone(),
                until_ms: cx.timers.both_clocks().unix_ms_at(bot.wait_until),
            });
            continue;
        }
        for clock in clocks {
            if !bot.refused_clocks.contains(clock) {
                games.push((id.clone(), *clock));
            }
        }
    }
    if games.is_empty() {
        resting.sort_by_key(|bot| bot.until_ms);
        let online = online_bots.len();
        return Err(Idle::NobodyEligible { online, resting });
    }
    Ok(games)
}

/// Until we have a three-check rating, none is too far from it.
fn rating_suits(rating: i32, cx: &Context) -> bool {
    let settings = &cx.settings.matchmaking;
    let is_near_ours = match (cx.rating(), settings.max_rating_difference) {
        (None, _) | (_, 0) => true,
        (Some(ours), most) => ours.abs_diff(rating) <= most,
    };
    let rules = Section::bots(&cx.settings.challenge);
    is_near_ours
        && (settings.min_rating..=settings.max_rating).contains(&rating)
        && rules.check_rating(rating).is_ok()
}

fn may_play(user: &Id, slots: &Slots, cx: &Context) -> bool {
    policy::check_user(Some(user), &cx.settings.challenge, &cx.state).is_ok()
        && slots.check_daily_limits(&Opponent::bot(user), cx).is_ok()
}
