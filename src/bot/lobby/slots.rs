//! A view of the games that are running or promised, and the limits on more.

use crate::bot::context::Context;
use crate::bot::game::Opponent;
use crate::config::settings;
use crate::lichess::Id;

/// Live and correspondence games each have slots of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Live,
    Correspondence,
}

/// Derived by `Lobby::slots` whenever it is needed, and never kept.
pub struct Slots {
    pub total: usize,
    pub playing: Vec<Opponent>,
    /// Those whose challenge we have accepted, and the one that we have challenged.
    pub promised: Vec<Opponent>,
    /// An arena may pair us at any moment.
    pub awaiting_arena: bool,
    pub correspondence_total: usize,
    /// Running or promised.
    pub correspondence: Vec<Opponent>,
}

impl Slots {
    pub fn used(&self) -> usize {
        self.playing.len() + self.promised.len() + usize::from(self.awaiting_arena)
    }

    pub fn free(&self) -> usize {
        self.total.saturating_sub(self.used())
    }

    pub fn free_at(&self, pace: Pace) -> usize {
        match pace {
            Pace::Live => self.free(),
            Pace::Correspondence => self
                .correspondence_total
                .saturating_sub(self.correspondence.len()),
        }
    }

    pub fn playing_with(&self, user: &Id) -> usize {
        count_user(&self.playing, user)
    }

    pub fn promised_to_bots(&self) -> usize {
        self.promised.iter().filter(|opponent| opponent.bot).count()
    }

    /// Whether a new game with this opponent would break Lichess's daily limit or ours.
    pub fn is_at_daily_limit(&self, opponent: &Opponent, cx: &Context) -> bool {
        if opponent.bot && cx.state.bot_games_left(cx.now()) <= self.promised_to_bots() {
            return true;
        }
        let Some(user) = &opponent.id else {
            return false;
        };
        let limit = cx.settings.challenge.rules(opponent.bot).games_per_day;
        limit > 0
            && cx.state.games_today_with(user, cx.now()) + count_user(&self.promised, user) >= limit
    }

    /// Whether this opponent has as many games at once as the settings allow.
    pub fn is_busy_with(
        &self,
        opponent: &Opponent,
        pace: Pace,
        settings: &settings::Challenge,
    ) -> bool {
        let Some(user) = &opponent.id else {
            return false;
        };
        let limit = settings.rules(opponent.bot).games_at_once;
        let games = match pace {
            Pace::Live => self.playing_with(user) + count_user(&self.promised, user),
            Pace::Correspondence => count_user(&self.correspondence, user),
        };
        limit > 0 && games >= limit
    }
}

fn count_user(opponents: &[Opponent], user: &Id) -> usize {
    opponents
        .iter()
        .filter(|opponent| user.is_user(opponent.id.as_ref()))
        .count()
}
