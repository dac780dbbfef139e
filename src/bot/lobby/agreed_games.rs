//! The games that came from a challenge, from their start to their end.

use super::pairing::Pairing;
use crate::bot::game::Opponent;
use crate::bot::game::sessions::Games;
use crate::lichess::{Id, Offer};
use crate::util::time::Moment;

/// Who asked for a game.
#[derive(Clone)]
pub enum Asker {
    Opponent,
    /// We did, of our own accord.
    Lobby(Offer),
    Operator,
}

#[derive(Clone)]
pub struct Agreement {
    pub pairing: Pairing,
    pub asker: Asker,
}

pub struct AgreedGame {
    id: Id,
    pub agreement: Agreement,
    pub started_at: Moment,
}

#[derive(Default)]
pub struct AgreedGames(Vec<AgreedGame>);

impl AgreedGames {
    pub fn add(&mut self, id: Id, agreement: Agreement, now: Moment) {
        self.0.push(AgreedGame {
            id,
            agreement,
            started_at: now,
        });
    }

    fn find(&self, id: &Id) -> Option<&Agreement> {
        Some(&self.0.iter().find(|game| game.id == *id)?.agreement)
    }

    pub fn pairing(&self, id: &Id) -> Option<&Pairing> {
        Some(&self.find(id)?.pairing)
    }

    /// None for a user whom the operator named, who may or may not be a bot.
    pub fn opponent(&self, id: &Id) -> Option<&Opponent> {
        let agreement = self.find(id)?;
        let is_known = !matches!(agreement.asker, Asker::Operator);
        is_known.then_some(&agreement.pairing.opponent)
    }

    pub fn take(&mut self, id: &Id) -> Option<AgreedGame> {
        let index = self.0.iter().position(|game| game.id == *id)?;
        Some(self.0.swap_remove(index))
    }

    /// A quick game can be over before the reply that says that it came from our challenge.
    pub fn forget_finished(&mut self, games: &Games) {
        self.0.retain(|game| games.has_session(&game.id));
    }
}
