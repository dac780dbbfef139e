//! Keeps the colours about even in rated games with each bot. Between engines White wins over nine
//! games in ten, so a bot that always had White would drain our rating. People choose freely.

use std::time::Duration;

use super::matchmaker::admit_offer;
use super::outgoing::{Origin, OurChallenge};
use super::pairing::{Pace, Pairing};
use super::slots::Slots;
use crate::bot::context::Context;
use crate::lichess::{CallKind, Id, Offer};
use crate::status::reasons::{Decline, Rule};
use crate::util::time::Moment;

/// A bot that has had this many more Whites than Blacks gets no further White.
const MOST_EXTRA_WHITES: i32 = 2;
/// The same for a White that it drew by chance. A challenger sees the draw at once, and could
/// cancel every Black.
const MOST_EXTRA_WHITES_BY_CHANCE: i32 = 4;
/// How long an offer with the colours reversed may wait for a slot.
const OFFER_LIFETIME: Duration = Duration::from_secs(600);
const MAX_OFFERS: usize = 8;
/// A decline can carry no words of ours, so they are said in the game that we offer instead.
pub const EXPLANATION: &str =
    "I declined your challenge as White because I keep the colours about even in rated games.";

/// How many more Whites than Blacks the bot has had against us, with running and promised games.
pub fn extra_whites(bot: &Id, slots: &Slots, cx: &Context) -> i32 {
    let unfinished: i32 = slots.games_with(bot).map(|game| game.extra_whites).sum();
    cx.ledger.extra_whites(bot) + unfinished
}

pub fn check(game: &Pairing, slots: &Slots, cx: &Context) -> Result<(), Decline> {
    let most = if game.is_color_drawn {
        MOST_EXTRA_WHITES_BY_CHANCE
    } else {
        MOST_EXTRA_WHITES
    };
    if let Some(bot) = &game.opponent.id
        && game.opponent.bot
        && game.extra_whites > 0
        && let extra = extra_whites(bot, slots, cx)
        && extra >= most
    {
        let values = format!("it would have White, and has had {extra} more Whites than Blacks");
        return Err(Decline::later(Rule::Colors, values));
    }
    Ok(())
}

/// The games to offer, as White, to bots whose request for White was declined.
#[derive(Default)]
pub struct ReversedOffers(Vec<(Offer, Moment)>);

impl ReversedOffers {
    pub fn add(&mut self, declined: &Pairing, now: Moment) {
        let (Some(user), Pace::Live(clock)) = (&declined.opponent.id, declined.pace) else {
            return;
        };
        self.0
            .retain(|(offer, expires)| offer.user != *user && *expires > now);
        if self.0.len() < MAX_OFFERS {
            let offer = Offer {
                user: user.clone(),
                clock,
                rated: true,
                white: Some(true),
            };
            self.0.push((offer, now + OFFER_LIFETIME));
        }
    }

    /// The first that may be sent now. A bot that turned the last one down is not asked again until
    /// it has rested.
    pub fn take_next(&mut self, slots: &Slots, cx: &Context) -> Option<OurChallenge> {
        let now = cx.now();
        self.0.retain(|(offer, expires)| {
            let bot = cx.state.challenged_bots.get(&offer.user);
            let is_resting = bot.is_some_and(|bot| bot.refusals > 0 && bot.wait_until > now);
            *expires > now && !is_resting && cx.ledger.extra_whites(&offer.user) > 0
        });
        let index = self.0.iter().position(|(offer, _)| {
            admit_offer(offer, slots, cx).is_ok() && cx.may_send(CallKind::Challenge)
        })?;
        Some(OurChallenge {
            offer: self.0.remove(index).0,
            origin: Origin::ColorsReversed,
            timeout: cx.settings.matchmaking.timeout,
        })
    }
}
