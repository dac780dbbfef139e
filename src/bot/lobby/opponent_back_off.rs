//! How long matchmaking leaves a bot alone after challenging it.

use std::time::Duration;

use crate::bot::context::Context;
use crate::lichess::limits::DAY;
use crate::lichess::{DeclineReason, Id, Offer, TimeControl};
use crate::util::backoff::doubled;

const HOUR: Duration = Duration::from_secs(3600);
const LONGEST_BACK_OFF: Duration = DAY.saturating_mul(30);

/// Why a challenge of ours led to no game.
#[derive(Clone, Copy)]
pub enum NoGame {
    Declined(DeclineReason),
    Unanswered,
    /// It accepted, and the game ended before both had moved.
    NoShow,
    RefusedByLichess,
}

impl NoGame {
    fn first_wait(self) -> Duration {
        use DeclineReason::*;
        match self {
            Self::Declined(Later) => HOUR / 2,
            Self::Declined(TooFast | TooSlow | TimeControl) | Self::Unanswered => HOUR,
            Self::Declined(Generic | OnlyBot) | Self::RefusedByLichess | Self::NoShow => HOUR * 6,
            Self::Declined(Rated | Casual) => DAY * 7,
            Self::Declined(Variant | Standard | NoBot) => DAY * 14,
        }
    }

    /// Whether a bot that answered so to the clock `offered` would decline `other` too.
    fn rules_out(self, other: TimeControl, offered: TimeControl) -> bool {
        match self {
            Self::Declined(DeclineReason::TooFast) => {
                other.estimated_seconds() <= offered.estimated_seconds()
            }
            Self::Declined(DeclineReason::TooSlow) => {
                other.estimated_seconds() >= offered.estimated_seconds()
            }
            Self::Declined(DeclineReason::TimeControl) => other == offered,
            _ => false,
        }
    }
}

pub fn leave_alone_for(user: &Id, wait: Duration, cx: &mut Context) {
    let until = cx.now() + wait;
    cx.state.edit().challenged_bot(user).wait_until = until;
}

/// Leaves a bot alone for as long as its answer suggests, and twice as long each time.
pub fn back_off_opponent(offer: &Offer, why: NoGame, cx: &mut Context) {
    let bot = cx.state.edit().challenged_bot(&offer.user);
    for &clock in &cx.settings.matchmaking.clocks {
        if why.rules_out(clock, offer.clock) && !bot.refused_clocks.contains(&clock) {
            bot.refused_clocks.push(clock);
        }
    }
    let wait = doubled(why.first_wait()..=LONGEST_BACK_OFF, bot.refusals);
    bot.refusals = bot.refusals.saturating_add(1);
    leave_alone_for(&offer.user, wait, cx);
}
