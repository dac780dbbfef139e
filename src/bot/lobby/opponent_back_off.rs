//! How long matchmaking leaves a bot alone after challenging it.

use std::time::Duration;

use super::rivals::Wait;
use crate::bot::context::Context;
use crate::bot::memory::persistent_state::{BotAnswer, LastAnswer, REFUSAL_MEMORY};
use crate::lichess::limits::DAY;
use crate::lichess::{DeclineReason, Id, Offer, TimeControl};
use crate::util::backoff::doubled;

const HOUR: Duration = Duration::from_secs(3600);
const LONGEST_BACK_OFF: Duration = DAY.saturating_mul(30);
/// From the start of each game.
const REST_AFTER_GAME: Duration = Duration::from_mins(10);

impl BotAnswer {
    fn first_wait(self) -> Duration {
        use DeclineReason::*;
        match self {
            Self::Accepted => REST_AFTER_GAME,
            Self::Capped(wait) => wait,
            Self::Declined(Later) => HOUR / 2,
            Self::Declined(TooFast | TooSlow | TimeControl) | Self::Unanswered => HOUR,
            Self::Declined(Generic | OnlyBot) | Self::RefusedByLichess | Self::NoShow => HOUR * 6,
            Self::Declined(Rated | Casual) => DAY * 7,
            Self::Declined(Variant | Standard | NoBot) => DAY * 14,
        }
    }
}

impl LastAnswer {
    /// Whether the bot would decline this clock too.
    fn rules_out(&self, clock: TimeControl) -> bool {
        let offered = self.offer.clock;
        match self.answer {
            BotAnswer::Declined(DeclineReason::TooFast) => {
                clock.estimated_seconds() <= offered.estimated_seconds()
            }
            BotAnswer::Declined(DeclineReason::TooSlow) => {
                clock.estimated_seconds() >= offered.estimated_seconds()
            }
            BotAnswer::Declined(DeclineReason::TimeControl) => clock == offered,
            _ => false,
        }
    }

    /// Whether the settings have changed so that a game at this clock meets the bot's objection.
    fn is_met_by(&self, clock: TimeControl, rated: bool) -> bool {
        match self.answer {
            BotAnswer::Declined(DeclineReason::Rated | DeclineReason::Casual) => {
                rated != self.offer.rated
            }
            _ => self.rules_out(self.offer.clock) && !self.clocks.contains(&clock),
        }
    }
}

/// Leaves a bot alone for as long as its answer suggests, and after a refusal twice as long each
/// time.
pub fn note_answer(offer: &Offer, answer: BotAnswer, cx: &mut Context) {
    let (now, clocks) = (cx.now(), cx.settings.matchmaking.clocks.clone());
    let bot = cx.state.edit().challenged_bot(&offer.user);
    let offer = offer.clone();
    let last = LastAnswer {
        answer,
        offer,
        clocks,
    };
    for &clock in &last.clocks {
        if last.rules_out(clock) && !bot.refused_clocks.contains(&clock) {
            bot.refused_clocks.push(clock);
        }
    }
    let mut wait = answer.first_wait();
    if !matches!(answer, BotAnswer::Accepted | BotAnswer::Capped(_)) {
        wait = doubled(wait..=LONGEST_BACK_OFF, bot.refusals);
        bot.refusals = bot.refusals.saturating_add(1);
    }
    (bot.wait_until, bot.last_answer) = (now + wait, Some(last));
}

/// Those of `clocks` that the bot's answers let us offer it now.
pub fn clocks_to_offer(
    id: &Id,
    clocks: &[TimeControl],
    cx: &Context,
) -> Result<Vec<TimeControl>, Wait> {
    let mut clocks = clocks.to_vec();
    let bot = cx.state.challenged_bots.get(id);
    let Some(bot) = bot.filter(|bot| bot.wait_until + REFUSAL_MEMORY > cx.now()) else {
        return Ok(clocks);
    };
    let (last, mut until) = (bot.last_answer.as_ref(), bot.wait_until);
    clocks.retain(|clock| !bot.refused_clocks.contains(clock));
    clocks.retain(|&clock| !last.is_some_and(|last| last.rules_out(clock)));
    let why = match last.map(|last| last.answer) {
        _ if clocks.is_empty() => {
            until = until + REFUSAL_MEMORY;
            "it has declined every clock in matchmaking.clocks".to_owned()
        }
        Some(BotAnswer::Accepted) => "it rests for 10 minutes from the start of a game".into(),
        Some(answer) => format!("it {answer}"),
        None => "our last challenge led to no game".to_owned(),
    };
    if until > cx.now() {
        let rated = cx.settings.matchmaking.rated;
        clocks.retain(|&clock| last.is_some_and(|last| last.is_met_by(clock, rated)));
    }
    if clocks.is_empty() {
        return Err(Wait::new(Some(until), why));
    }
    Ok(clocks)
}
