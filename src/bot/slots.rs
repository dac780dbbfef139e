//! Counts the games that are running or promised.

use super::context::Context;
use crate::lichess::Id;
use crate::time::Moment;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Opponent {
    /// None for the AI and for anonymous players.
    pub id: Option<Id>,
    pub bot: bool,
}

/// A slot kept for a game that may be about to start.
struct Hold {
    game: Id,
    opponent: Opponent,
    until: Moment,
}

#[derive(Default)]
pub struct Slots {
    holds: Vec<Hold>,
    /// The opponents of the running games.
    pub playing: Vec<Opponent>,
    /// The opponent of our open challenge.
    pub challenged: Option<Opponent>,
    /// An arena may pair us at any moment.
    pub awaiting_arena: bool,
}

impl Slots {
    fn promised(&self) -> impl Iterator<Item = &Opponent> {
        self.holds
            .iter()
            .map(|hold| &hold.opponent)
            .chain(&self.challenged)
    }

    pub fn used(&self) -> usize {
        self.playing.len() + self.promised().count() + usize::from(self.awaiting_arena)
    }

    pub fn free(&self, cx: &Context) -> usize {
        cx.settings
            .challenge
            .concurrency
            .saturating_sub(self.used())
    }

    pub fn playing_with(&self, user: &Id) -> usize {
        self.playing
            .iter()
            .filter(|opponent| user.is_user(opponent.id.as_ref()))
            .count()
    }

    pub fn promised_to(&self, user: &Id) -> usize {
        self.promised()
            .filter(|opponent| user.is_user(opponent.id.as_ref()))
            .count()
    }

    pub fn promised_to_bots(&self) -> usize {
        self.promised().filter(|opponent| opponent.bot).count()
    }

    pub fn holds(&self, game: &Id) -> bool {
        self.holds.iter().any(|hold| hold.game == *game)
    }

    pub fn hold(&mut self, game: Id, opponent: Opponent, until: Moment) {
        self.release(&game);
        self.holds.push(Hold {
            game,
            opponent,
            until,
        });
    }

    pub fn release(&mut self, game: &Id) -> Option<Opponent> {
        let at = self.holds.iter().position(|hold| hold.game == *game)?;
        Some(self.holds.swap_remove(at).opponent)
    }

    /// When the first hold runs out. It is let go only once a later count shows no such game.
    pub fn next_expiry(&self) -> Option<Moment> {
        self.holds.iter().map(|hold| hold.until).min()
    }

    pub fn release_expired(&mut self, counted_at: Moment) {
        self.holds.retain(|hold| hold.until > counted_at);
    }

    /// Gives up the holds that have run out, for the caller to find out about.
    pub fn take_overdue(&mut self, cx: &mut Context) -> Vec<(Id, Opponent)> {
        self.holds
            .extract_if(.., |hold| cx.reached(hold.until))
            .map(|hold| (hold.game, hold.opponent))
            .collect()
    }
}
