//! What games with an opponent would do to our rating, and how long one who costs us points waits.
//! Names are in lower case here.

use std::time::Duration;

use super::Context;
use crate::lichess::FIRST_RATING;
use crate::lichess::limits::DAY;
use crate::util::time::Moment;

/// A pair of games with somebody whose rating is honest can seem to cost this much by chance.
const TOLERATED_COST: f32 = 2.0;
/// The wait for each point that a pair is expected to cost beyond that.
const WAIT_PER_POINT: Duration = Duration::from_hours(36);
/// Chance seldom makes a pair seem to cost this much.
const CLEAR_COST: f32 = 5.0;
/// A new account's rating swings by hundreds, whomever it plays.
const MOST_FOR_ONE_GAME: i32 = 24;
const MONTH: Duration = DAY.saturating_mul(30);

/// How long after a game somebody is not worth another, given the points expected of a pair.
pub fn wait_for(expected_points: f32) -> Duration {
    WAIT_PER_POINT.mul_f32((-expected_points - TOLERATED_COST).max(0.0))
}

impl Context {
    /// What a rated game with each colour is expected to do to our rating.
    pub fn expected_points(&self, user: &str) -> f32 {
        let ours = self.rating().unwrap_or(FIRST_RATING);
        let lead = match self.state.seen_bots.get(user) {
            Some(seen) => ours.saturating_sub(seen.rating),
            None => self
                .ledger
                .games_with(user)
                .last()
                .map_or(0, |game| game.rating_lead),
        };
        self.ledger.expected_points(user, lead)
    }

    /// Until when the user gets no rated game, for having taken `challenge.max_daily_loss`.
    pub fn casual_until(&self, user: &str) -> Option<Moment> {
        let limit = self.settings.challenge.max_daily_loss;
        let pardoned_at = self.state.pardoned_at(user);
        let games = self
            .ledger
            .points_against(user)
            .take_while(|&(at, _)| at >= pardoned_at);
        let (last, _) = games.clone().next().filter(|_| limit > 0)?;
        // `most_taken` is the largest net loss since any game of an earlier day.
        let (mut taken, mut in_a_day, mut most_taken) = (0, 0, 0);
        for (at, points) in games.take_while(|&(at, _)| at + MONTH > last) {
            taken -= points.clamp(-MOST_FOR_ONE_GAME, MOST_FOR_ONE_GAME);
            if at + DAY > last {
                in_a_day = taken;
            } else {
                most_taken = most_taken.max(taken);
            }
        }
        let mut wait = if in_a_day >= limit {
            DAY
        } else {
            Duration::ZERO
        };
        // Otherwise they could take as much again each day, or just under it.
        if most_taken >= limit
            && most_taken > in_a_day
            && let expected = self.expected_points(user)
            && expected <= -CLEAR_COST
        {
            wait = wait_for(expected);
        }
        Some(last + wait).filter(|&until| until > self.now())
    }
}
