//! Chooses which bot to challenge when there is room, and knows why when it chooses none.

use std::time::Duration;

use super::admission::{admit, can_wait_for};
use super::colors;
use super::no_shows::Start;
use super::opponent_back_off::note_answer;
use super::outgoing::{ChallengeOutcome, Origin, OurChallenge};
use super::pairing::{Pace, Pairing};
use super::policy::{self, Section};
use super::rivals::{self, Rival, Wait};
use super::slots::Slots;
use crate::bot::context::Context;
use crate::bot::game::Opponent;
use crate::bot::memory::persistent_state::BotAnswer;
use crate::config::Settings;
use crate::lichess::{Call, CallKind, Failure, Id, Offer, Reply, TimeControl};
use crate::status::reasons::{Decline, Idle, RestingBot, Rule};
use crate::util::time::Moment;

const LIST_LIFETIME: Duration = Duration::from_mins(5);
const LIST_RETRY: Duration = Duration::from_mins(1);
/// While no challenge is to be sent, the list is read only for `thrice rivals`.
const IDLE_LIST_LIFETIME: Duration = Duration::from_hours(1);

/// What to do next.
enum Plan {
    ListBots,
    ReturnGame(Offer),
    /// Challenge any one of these bots.
    Challenge(Vec<Rival>),
}

#[derive(Default)]
pub struct Matchmaker {
    /// When the list of online bots is too old to choose from.
    list_expires: Moment,
    /// Why they could not be listed.
    list_failure: Option<Failure>,
    /// To whom the last challenge could not be sent, and why.
    challenge_failure: Option<(Id, Failure)>,
    /// When the last game or challenge ended.
    pub idle_since: Moment,
    /// The last reason for sending no challenge that was logged.
    logged: &'static str,
}

impl Matchmaker {
    /// Why no challenge is being sent.
    pub fn idle(&self, slots: &Slots, cx: &Context) -> Idle {
        let idle = match self.plan(slots, cx) {
            Err(idle) => idle,
            Ok(Plan::ListBots) => match &self.list_failure {
                Some(failure) => Idle::ListingFailed(failure.clone()),
                None => Idle::ListingBots,
            },
            Ok(_) => Idle::BetweenChallenges,
        };
        match (idle, &self.challenge_failure) {
            (Idle::BetweenChallenges | Idle::ChallengesLimited, Some((user, failure))) => {
                Idle::ChallengeFailed(user.clone(), failure.clone())
            }
            (idle, _) => idle,
        }
    }

    /// Returns the challenge to send, if it is time for one.
    pub fn poll(&mut self, slots: &Slots, cx: &mut Context) -> Option<OurChallenge> {
        if cx.settings.matchmaking.enabled {
            cx.timers.schedule(self.next_challenge_at(cx));
            cx.timers.schedule(self.list_expires);
        }
        let (offer, origin) = match self.plan(slots, cx) {
            Ok(Plan::ReturnGame(offer)) => (offer, Origin::ReturnGame),
            Ok(Plan::Challenge(rivals)) => (first_game(&rivals, slots, cx)?, Origin::Matchmaking),
            Ok(Plan::ListBots) => {
                cx.send_when_due(self.list_expires, Call::OnlineBots);
                return None;
            }
            Err(idle) => {
                self.log_once(&idle);
                if slots.used() == 0 {
                    let extra = match self.list_failure {
                        Some(_) => Duration::ZERO,
                        None => IDLE_LIST_LIFETIME,
                    };
                    cx.send_when_due(self.list_expires + extra, Call::OnlineBots);
                }
                return None;
            }
        };
        self.logged = "";
        cx.state.edit().return_game = None;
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
        let clocks = allowed_clocks(&cx.settings).map_err(Idle::MatchmakingBarred)?;
        check_room(slots, cx)?;
        if cx.now() < self.next_challenge_at(cx) {
            return Err(Idle::BetweenChallenges);
        }
        if let Some(offer) = &cx.state.return_game {
            match admit_offer(offer, slots, cx) {
                Err(decline) if !can_wait_for(&decline, &Pairing::of_offer(offer, true)) => {}
                // The return game waits for the first to end.
                _ if slots.is_playing(&offer.user) => return Err(Idle::BetweenChallenges),
                Err(_) => return Err(Idle::NoFreeSlot),
                Ok(()) => return Ok(Plan::ReturnGame(offer.clone())),
            }
        }
        if cx.now() >= self.list_expires {
            return Ok(Plan::ListBots);
        }
        if let Some(failure) = &self.list_failure {
            return Err(Idle::ListingFailed(failure.clone()));
        }

        let clocks = passing(&clocks, |clock| admit_any_bot(clock, slots, cx));
        let clocks = clocks.map_err(|decline| match decline.rule {
            Rule::RoundTrip => Idle::MatchmakingBarred(decline),
            _ => Idle::NoFreeSlot,
        })?;
        free_rivals(&clocks, slots, cx).map(Plan::Challenge)
    }

    pub fn on_online_bots(&mut self, reply: &Reply, cx: &mut Context) {
        self.list_failure = reply.as_ref().err().cloned();
        let Ok(body) = reply else {
            self.list_expires = cx.now() + LIST_RETRY;
            return;
        };
        rivals::note_online_bots(body, cx);
        tracing::debug!(
            "{} online bots play three-check",
            rivals::online_bots(cx).count()
        );
        self.list_expires = cx.now() + LIST_LIFETIME;
    }

    /// `had_outage` says that our connection failed while the challenge was open.
    pub fn on_outcome(
        &mut self,
        sent: OurChallenge,
        outcome: ChallengeOutcome,
        had_outage: bool,
        cx: &mut Context,
    ) {
        self.idle_since = cx.now();
        let offer = &sent.offer;
        self.challenge_failure = match &outcome {
            ChallengeOutcome::Failed(failure) => Some((offer.user.clone(), failure.clone())),
            _ => None,
        };
        let answer = match outcome {
            ChallengeOutcome::Accepted(_) => BotAnswer::Accepted,
            ChallengeOutcome::Declined(reason) => BotAnswer::Declined(reason),
            ChallengeOutcome::Unanswered if !had_outage => BotAnswer::Unanswered,
            ChallengeOutcome::Failed(Failure::Refused {
                opponent_capped_for: Some(wait),
                ..
            }) => BotAnswer::Capped(wait),
            ChallengeOutcome::Failed(Failure::Refused { .. } | Failure::NotFound) => {
                BotAnswer::RefusedByLichess
            }
            _ => return,
        };
        note_answer(offer, answer, cx);
        if answer == BotAnswer::Accepted && sent.origin == Origin::Matchmaking {
            cx.state.edit().return_game = Some(Offer {
                white: offer.white.map(|white| !white),
                ..sent.offer
            });
        }
    }
}

/// The first of a pair of games. Whoever has had White less often has it now.
fn first_game(rivals: &[Rival], slots: &Slots, cx: &mut Context) -> Option<Offer> {
    let rival = rivals::choose(rivals, cx)?;
    let white = match colors::extra_whites(&rival.id, slots, cx) {
        0 => cx.rng.bool(),
        extra => extra > 0,
    };
    Some(Offer {
        user: rival.id.clone(),
        clock: *cx.rng.choice(&rival.clocks)?,
        rated: cx.settings.matchmaking.rated,
        white: Some(white),
    })
}

/// Checks that the settings allow this challenge to a bot, and that its game could start now.
pub fn admit_offer(offer: &Offer, slots: &Slots, cx: &Context) -> Result<(), Decline> {
    policy::check_offer(offer, cx)?;
    admit(&Pairing::of_offer(offer, true), slots, cx)
}

/// Checks that a game with some bot could start now.
fn admit_any_bot(clock: TimeControl, slots: &Slots, cx: &Context) -> Result<(), Decline> {
    let opponent = Opponent {
        id: None,
        bot: true,
    };
    admit(&Pairing::new(opponent, Pace::Live(clock)), slots, cx)
}

/// A bot that accepts and then never moves has not played, any more than one that declines.
pub fn note_rivals_start(offer: &Offer, start: Start, cx: &mut Context) {
    match start {
        Start::BothMoved => {
            cx.state.edit().challenged_bot(&offer.user).refusals = 0;
            return;
        }
        Start::NoShow => note_answer(offer, BotAnswer::NoShow, cx),
        Start::Excused => {}
    }
    cx.state
        .edit()
        .return_game
        .take_if(|next| next.user == offer.user);
}

/// Those of `matchmaking.clocks` that `[challenge.bots]` allows, or the rule that leaves none.
pub fn allowed_clocks(settings: &Settings) -> Result<Vec<TimeControl>, Decline> {
    let rules = Section::bots(&settings.challenge);
    let matchmaking = &settings.matchmaking;
    passing(&matchmaking.clocks, |clock| {
        rules.check_game(matchmaking.rated, clock)
    })
}

/// The clocks that pass a check, or the rule that leaves none.
fn passing(
    clocks: &[TimeControl],
    check: impl Fn(TimeControl) -> Result<(), Decline>,
) -> Result<Vec<TimeControl>, Decline> {
    let mut allowed = clocks.to_vec();
    allowed.retain(|&clock| check(clock).is_ok());
    match clocks.last().map(|&last| check(last)) {
        Some(Err(decline)) if allowed.is_empty() => Err(decline),
        _ => Ok(allowed),
    }
}

/// Checks Lichess's daily cap on games with bots, and matchmaking's own. `promised` games are not
/// in the ledger yet.
pub fn check_daily_caps(promised: usize, cx: &Context) -> Result<(), Idle> {
    let most = cx.settings.matchmaking.games_per_day;
    if cx.bot_games_left() == 0 {
        Err(Idle::BotGamesCapped)
    } else if cx.ledger.bot_games_today(cx.now()) + promised >= most {
        Err(Idle::MatchmakingCapped(most))
    } else {
        Ok(())
    }
}

/// Checks that the daily caps and the slots allow another challenge.
fn check_room(slots: &Slots, cx: &Context) -> Result<(), Idle> {
    check_daily_caps(slots.promised_to_bots(), cx)?;
    let leaves_slots_free = slots.used() == 0 || slots.free() > cx.settings.matchmaking.free_slots;
    if !leaves_slots_free || slots.free_for_bots(&cx.settings.challenge) == 0 {
        Err(Idle::NoFreeSlot)
    } else if cx.is_rate_limited(CallKind::Challenge) {
        Err(Idle::ChallengesLimited)
    } else if !cx.may_send(CallKind::Challenge) {
        Err(Idle::BudgetSpent)
    } else {
        Ok(())
    }
}

/// Each bot that may be challenged now.
fn free_rivals(clocks: &[TimeControl], slots: &Slots, cx: &Context) -> Result<Vec<Rival>, Idle> {
    let (mut rivals, mut resting) = (Vec::new(), Vec::new());
    for id in rivals::online_bots(cx).filter(|id| slots.games_with(id).all(|game| !game.is_live()))
    {
        match rivals::assess(id, cx) {
            Ok(mut rival) => {
                rival.clocks.retain(|clock| clocks.contains(clock));
                rivals.extend((!rival.clocks.is_empty()).then_some(rival));
            }
            Err(Wait { until, why }) => resting.extend(until.map(|until| RestingBot {
                user: id.clone(),
                until_ms: cx.timers.both_clocks().unix_ms_at(until),
                why,
            })),
        }
    }
    if rivals.is_empty() {
        resting.sort_by_key(|bot| bot.until_ms);
        let online = rivals::online_bots(cx).count();
        return Err(Idle::NobodyEligible { online, resting });
    }
    Ok(rivals)
}
