//! The bots that matchmaking can challenge, and which of them it prefers.

use super::policy::{self, Section};
use crate::bot::context::Context;
use crate::bot::memory::persistent_state::PersistentState;
use crate::config::Settings;
use crate::lichess::wire::User;
use crate::lichess::{FIRST_RATING, Id, TimeControl};

const MAX_ONLINE_BOTS: usize = 1024;

#[derive(Clone)]
pub struct OnlineBot {
    pub id: Id,
    rating: i32,
}

/// A bot that may be challenged now, with the clocks that it has not refused.
pub struct Rival {
    pub bot: OnlineBot,
    pub clocks: Vec<TimeControl>,
}

/// The bots among `users` that have played three-check, apart from ourselves.
pub fn three_check_bots(users: Vec<User>, me: &Id) -> Vec<OnlineBot> {
    let if_it_plays = |user: User| {
        let perf = user.perfs.three_check.filter(|perf| perf.games > 0)?;
        Some(OnlineBot {
            id: user.id.filter(|id| !me.is_user(Some(id)))?,
            rating: perf.rating,
        })
    };
    users
        .into_iter()
        .filter_map(if_it_plays)
        .take(MAX_ONLINE_BOTS)
        .collect()
}

impl OnlineBot {
    /// Whether the settings allow a game with it. Until we have a three-check rating, none is too
    /// far from ours.
    pub fn suits(&self, ours: Option<i32>, settings: &Settings, state: &PersistentState) -> bool {
        let (matchmaking, rules) = (&settings.matchmaking, &settings.challenge);
        let is_near_ours = match (ours, matchmaking.max_rating_difference) {
            (None, _) | (_, 0) => true,
            (Some(ours), most) => ours.abs_diff(self.rating) <= most,
        };
        is_near_ours
            && (matchmaking.min_rating..=matchmaking.max_rating).contains(&self.rating)
            && Section::bots(rules).check_rating(self.rating).is_ok()
            && policy::check_user(Some(&self.id), rules, state).is_ok()
    }

    /// The rating that a win would gain, as a share of the most that one can.
    fn gain(&self, ours: i32) -> f64 {
        let lead = (f64::from(ours) - f64::from(self.rating)).clamp(-4000.0, 4000.0);
        1.0 / (1.0 + 10_f64.powf(lead / 400.0))
    }
}

/// Draws a rival by lot. Its chance is in proportion to the rating that a win would gain, and
/// falls with each game that it has had today.
pub fn choose<'a>(rivals: &'a [Rival], cx: &mut Context) -> Option<&'a Rival> {
    let weight = |Rival { bot, .. }: &Rival| {
        let gain = if cx.settings.matchmaking.rated {
            bot.gain(cx.rating().unwrap_or(FIRST_RATING))
        } else {
            1.0
        };
        gain / (1 + cx.ledger.games_today_with(&bot.id, cx.now())) as f64
    };
    let weights: Vec<f64> = rivals.iter().map(weight).collect();
    let mut lot = cx.rng.f64() * weights.iter().sum::<f64>();
    for (rival, weight) in rivals.iter().zip(weights) {
        if lot < weight {
            return Some(rival);
        }
        lot -= weight;
    }
    rivals.last()
}
