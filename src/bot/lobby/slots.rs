//! A view of the games that are running or promised, and the limits on more.

use super::call_rate;
use super::pairing::{Pace, Pairing};
use crate::bot::context::Context;
use crate::bot::game::Opponent;
use crate::config::{Settings, settings};
use crate::lichess::{Id, TimeControl};
use crate::status::reasons::{Decline, Rule, RuleKey};

/// Derived by `Lobby::slots` whenever it is needed, and never kept.
#[derive(Clone)]
pub struct Slots {
    pub total: usize,
    /// The live games that are running.
    pub playing: Vec<Pairing>,
    /// The live games whose challenge we have accepted, and the one that we have offered.
    pub promised: Vec<Pairing>,
    /// The clock of an arena that may pair us at any moment.
    pub awaited_arena: Option<TimeControl>,
    /// Running or promised, and not abandoned.
    pub correspondence: Vec<Pairing>,
    /// In the last minute.
    pub calls_of_ended_games: u64,
}

impl Slots {
    pub fn used(&self) -> usize {
        self.live().count() + usize::from(self.awaited_arena.is_some())
    }

    pub fn free(&self) -> usize {
        self.total.saturating_sub(self.used())
    }

    fn live(&self) -> impl Iterator<Item = &Pairing> {
        self.playing.iter().chain(&self.promised)
    }

    /// Counts a game that is about to be accepted.
    pub fn promise(&mut self, game: Pairing) {
        match game.pace {
            Pace::Live(_) => self.promised.push(game),
            Pace::Correspondence => self.correspondence.push(game),
        }
    }

    /// Of either pace.
    pub fn games_with(&self, user: &Id) -> impl Iterator<Item = &Pairing> {
        let games = self.live().chain(&self.correspondence);
        games.filter(|game| game.is_with(user))
    }

    pub fn is_playing(&self, user: &Id) -> bool {
        self.playing.iter().any(|game| game.is_with(user))
    }

    pub fn promised_to_bots(&self) -> usize {
        let promised = self.promised.iter();
        promised.filter(|game| game.opponent.bot).count()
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
            let promised = self.promised.iter().filter(|game| game.is_with(user));
            let games = cx.state.games_today_with(user, cx.now()) + promised.count();
            if games >= limit {
                let rule = Rule::of_section(opponent.bot, RuleKey::GamesPerDay);
                return Err(Decline::later(rule, format!("{games} of {limit} played")));
            }
        }
        Ok(())
    }

    /// Checks that this game could start now.
    pub fn check_room(&self, game: &Pairing, settings: &Settings) -> Result<(), Decline> {
        let rules = &settings.challenge;
        self.check_games_at_once(game, rules)?;
        let Pace::Live(clock) = game.pace else {
            let (used, total) = (self.correspondence.len(), rules.correspondence_games);
            return check_free(Rule::CorrespondenceGames, used, total);
        };
        let (used, total) = (self.used(), self.total);
        check_free(Rule::Concurrency, used, total)?;
        if game.opponent.bot && self.free_for_bots(rules) == 0 {
            let values = format!("{used} of {total} in use, and the rest kept for people");
            return Err(Decline::later(Rule::SlotsForHumans, values));
        }
        self.check_calls(clock, &settings.lichess)
    }

    fn check_games_at_once(
        &self,
        game: &Pairing,
        settings: &settings::Challenge,
    ) -> Result<(), Decline> {
        let Opponent {
            id: Some(user),
            bot,
        } = &game.opponent
        else {
            return Ok(());
        };
        let limit = settings.rules(*bot).games_at_once;
        let has_same_pace = |other: &&Pairing| other.is_live() == game.is_live();
        let games = self.games_with(user).filter(has_same_pace).count();
        if limit > 0 && games >= limit {
            let rule = Rule::of_section(*bot, RuleKey::GamesAtOnce);
            return Err(Decline::later(rule, format!("{games} of {limit} running")));
        }
        Ok(())
    }

    /// Checks that the server's limit on calls can carry another game at this clock.
    pub fn check_calls(
        &self,
        clock: TimeControl,
        settings: &settings::Lichess,
    ) -> Result<(), Decline> {
        let clocks = self.live().filter_map(|game| game.pace.clock());
        let taken = clocks.chain(self.awaited_arena);
        call_rate::check_fits(clock, taken, self.calls_of_ended_games, settings)
    }

    /// The slots kept for people count those that people already have.
    pub fn free_for_bots(&self, settings: &settings::Challenge) -> usize {
        if !settings.humans.accept {
            return self.free();
        }
        let kept = settings.slots_for_humans.min(self.total.saturating_sub(1));
        let humans = self.live().filter(|game| !game.opponent.bot).count();
        self.free().saturating_sub(kept.saturating_sub(humans))
    }
}

fn check_free(rule: Rule, used: usize, total: usize) -> Result<(), Decline> {
    if used >= total {
        return Err(Decline::later(rule, format!("{used} of {total} in use")));
    }
    Ok(())
}
