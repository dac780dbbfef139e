//! A view of the games that are running or promised, and the limits on more.

use crate::bot::context::Context;
use crate::bot::game::Opponent;
use crate::config::settings;
use crate::lichess::Id;
use crate::status::reasons::{Decline, Rule, RuleKey};

/// Live and correspondence games each have slots of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Live,
    Correspondence,
}

/// Derived by `Lobby::slots` whenever it is needed, and never kept.
#[derive(Clone)]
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

    /// Counts a game that is about to be accepted.
    pub fn promise(&mut self, opponent: Opponent, pace: Pace) {
        match pace {
            Pace::Live => self.promised.push(opponent),
            Pace::Correspondence => self.correspondence.push(opponent),
        }
    }

    pub fn playing_with(&self, user: &Id) -> usize {
        count_user(&self.playing, user)
    }

    pub fn promised_to_bots(&self) -> usize {
        self.promised.iter().filter(|opponent| opponent.bot).count()
    }

    /// Checks that a new game with this opponent would break neither Lichess's daily limit nor
    /// ours.
    pub fn check_daily_limits(&self, opponent: &Opponent, cx: &Context) -> Result<(), Decline> {
        if opponent.bot && cx.state.bot_games_left(cx.now()) <= self.promised_to_bots() {
            let values = "Lichess allows us no more games with bots today";
            return Err(Decline::later(Rule::BotGamesCap, values));
        }
        let limit = cx.settings.challenge.rules(opponent.bot).games_per_day;
        if let Some(user) = &opponent.id
            && limit > 0
        {
            let games =
                cx.state.games_today_with(user, cx.now()) + count_user(&self.promised, user);
            if games >= limit {
                let rule = Rule::of_section(opponent.bot, RuleKey::GamesPerDay);
                return Err(Decline::later(rule, format!("{games} of {limit} played")));
            }
        }
        Ok(())
    }

    /// Checks that a game with this opponent could start now.
    pub fn check_room(
        &self,
        opponent: &Opponent,
        pace: Pace,
        settings: &settings::Challenge,
    ) -> Result<(), Decline> {
        let limit = settings.rules(opponent.bot).games_at_once;
        let games = match (&opponent.id, pace) {
            (Some(user), Pace::Live) => self.playing_with(user) + count_user(&self.promised, user),
            (Some(user), Pace::Correspondence) => count_user(&self.correspondence, user),
            (None, _) => 0,
        };
        if limit > 0 && games >= limit {
            let rule = Rule::of_section(opponent.bot, RuleKey::GamesAtOnce);
            return Err(Decline::later(rule, format!("{games} of {limit} running")));
        }
        let (rule, used, total) = match pace {
            Pace::Live => (Rule::Concurrency, self.used(), self.total),
            Pace::Correspondence => (
                Rule::CorrespondenceGames,
                self.correspondence.len(),
                self.correspondence_total,
            ),
        };
        if used >= total {
            return Err(Decline::later(rule, format!("{used} of {total} in use")));
        }
        if opponent.bot && pace == Pace::Live && self.free_for_bots(settings) == 0 {
            let values = format!("{used} of {total} in use, and the rest kept for people");
            return Err(Decline::later(Rule::SlotsForHumans, values));
        }
        Ok(())
    }

    /// The slots kept for people count those that people already have.
    pub fn free_for_bots(&self, settings: &settings::Challenge) -> usize {
        if !settings.humans.accept {
            return self.free();
        }
        let kept = settings.slots_for_humans.min(self.total.saturating_sub(1));
        let opponents = self.playing.iter().chain(&self.promised);
        let humans = opponents.filter(|opponent| !opponent.bot).count();
        self.free().saturating_sub(kept.saturating_sub(humans))
    }
}

fn count_user(opponents: &[Opponent], user: &Id) -> usize {
    opponents
        .iter()
        .filter(|opponent| user.is_user(opponent.id.as_ref()))
        .count()
}
