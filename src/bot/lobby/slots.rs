//! A view of the games that are running or promised.

use super::pairing::{Pace, Pairing};
use crate::config::settings;
use crate::lichess::Id;

/// Derived by `Lobby::slots` whenever it is needed, and never kept.
#[derive(Clone)]
pub struct Slots {
    pub total: usize,
    /// The live games that are running.
    pub playing: Vec<Pairing>,
    /// The live games whose challenge we have accepted, and the one that we have offered.
    pub promised: Vec<Pairing>,
    /// The game that an arena may pair us for at any moment.
    pub awaited_arena: Option<Pairing>,
    /// Running or promised, and not abandoned.
    pub correspondence: Vec<Pairing>,
}

impl Slots {
    pub fn used(&self) -> usize {
        self.live().count() + self.awaited_arena.iter().count()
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

    /// Both live and correspondence games.
    pub fn games_with(&self, user: &Id) -> impl Iterator<Item = &Pairing> {
        let games = self.live().chain(&self.correspondence);
        games.filter(|game| game.is_with(user))
    }

    pub fn is_playing(&self, user: &Id) -> bool {
        self.playing.iter().any(|game| game.is_with(user))
    }

    /// The games with bots that the ledger does not have yet.
    pub fn promised_to_bots(&self) -> usize {
        let games = self.live().chain(&self.correspondence);
        games
            .filter(|game| game.opponent.bot && !game.is_in_ledger)
            .count()
    }

    pub fn has_untimed_game_at_board(&self) -> bool {
        self.correspondence.iter().any(|game| game.is_at_board)
    }

    /// The calls a minute that the games with a clock are expected to make, less those just made.
    pub fn calls_to_reserve(&self) -> usize {
        let games = self.live().chain(&self.awaited_arena);
        games
            .map(|game| game.calls_a_minute() - game.calls_made)
            .sum()
    }

    /// The calls a minute that all the games together are expected to make.
    pub fn calls_a_minute(&self) -> usize {
        let games = self
            .live()
            .chain(&self.awaited_arena)
            .chain(&self.correspondence);
        games.map(Pairing::calls_a_minute).sum()
    }

    /// The free slots, less those of `slots_for_humans` that no person is using yet.
    pub fn free_for_bots(&self, settings: &settings::Challenge) -> usize {
        if !settings.humans.accept {
            return self.free();
        }
        let kept = settings.slots_for_humans.min(self.total.saturating_sub(1));
        let humans = self.live().filter(|game| !game.opponent.bot).count();
        self.free().saturating_sub(kept.saturating_sub(humans))
    }
}
