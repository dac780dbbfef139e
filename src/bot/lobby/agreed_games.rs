//! The games that came from a challenge, from their start to their end.

use super::no_shows::Start;
use super::pairing::Pairing;
use crate::bot::game::{EndedGame, Opponent};
use crate::bot::games::Games;
use crate::lichess::{Id, Offer};
use crate::time::Moment;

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

struct AgreedGame {
    id: Id,
    agreement: Agreement,
    started_at: Moment,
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

    /// Our connection last failed at `last_outage`.
    pub fn take_ended(
        &mut self,
        ended: &EndedGame,
        last_outage: Moment,
        now: Moment,
    ) -> Option<(Agreement, Start)> {
        let index = self.0.iter().position(|game| game.id == ended.id)?;
        let game = self.0.swap_remove(index);
        let had_outage = last_outage > game.started_at;
        let start = Start::of(ended.info.as_ref(), now - game.started_at, had_outage);
        Some((game.agreement, start))
    }

    /// A quick game can be over before the reply that says that it came from our challenge.
    pub fn forget_finished(&mut self, games: &Games) {
        self.0.retain(|game| games.has_session(&game.id));
    }
}
