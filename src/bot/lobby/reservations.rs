//! Slots kept for games that may be about to start.

use super::agreed_games::Agreement;
use super::pairing::Pairing;
use crate::lichess::Id;
use crate::util::time::Moment;

struct Reservation {
    game: Id,
    agreement: Agreement,
    expires: Moment,
}

#[derive(Default)]
pub struct Reservations(Vec<Reservation>);

impl Reservations {
    pub fn pairings(&self) -> impl Iterator<Item = &Pairing> {
        self.0
            .iter()
            .map(|reservation| &reservation.agreement.pairing)
    }

    pub fn contains(&self, game: &Id) -> bool {
        self.0.iter().any(|reservation| reservation.game == *game)
    }

    pub fn next_expiry_after(&self, moment: Moment) -> Moment {
        let expiries = self.0.iter().map(|reservation| reservation.expires);
        expiries
            .filter(|&at| at > moment)
            .fold(Moment::NEVER, Moment::min)
    }

    /// Replaces any reservation for the same game.
    pub fn reserve(&mut self, game: Id, agreement: Agreement, expires: Moment) {
        self.release(&game);
        self.0.push(Reservation {
            game,
            agreement,
            expires,
        });
    }

    pub fn release(&mut self, game: &Id) -> Option<Agreement> {
        let index = self.0.iter().position(|other| other.game == *game)?;
        Some(self.0.swap_remove(index).agreement)
    }

    /// An expired reservation is let go only once a later list of running games lacks its game.
    pub fn release_expired(&mut self, listed_at: Moment) {
        self.0.retain(|reservation| reservation.expires > listed_at);
    }

    pub fn take_expired(&mut self, now: Moment) -> Vec<(Id, Agreement)> {
        self.0
            .extract_if(.., |reservation| reservation.expires <= now)
            .map(|reservation| (reservation.game, reservation.agreement))
            .collect()
    }
}
