//! Asks which games are running, as a check on the event stream.

use std::time::Duration;

use super::context::Context;
use crate::lichess::wire::{self, GameSummary, Playing};
use crate::lichess::{Call, Reply};
use crate::time::Moment;

const LEAST_GAP: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Census {
    due: Moment,
    asked_at: Moment,
    /// Whether the last attempt worked; none before the first has ended.
    worked: Option<bool>,
}

pub struct Count {
    /// Shortest clock first.
    pub games: Vec<GameSummary>,
    /// The list is no older than this.
    pub asked_at: Moment,
    /// The attempt before this one failed.
    pub recovered: bool,
}

impl Census {
    /// Makes sure that a count is asked for once `moment` has come.
    pub fn wanted_at(&mut self, moment: Moment) {
        if moment > self.asked_at {
            self.due = self.due.min(moment.max(self.asked_at + LEAST_GAP));
        }
    }

    pub fn has_been_tried(&self) -> bool {
        self.worked.is_some()
    }

    pub fn is_failing(&self) -> bool {
        self.worked == Some(false)
    }

    pub fn poll(&mut self, cx: &mut Context) {
        if cx.reached(self.due) && cx.try_call(Call::Playing) {
            self.asked_at = cx.now;
            self.due = cx.now + cx.settings.lichess.poll_interval;
        }
    }

    pub fn replied(&mut self, reply: &Reply) -> Option<Count> {
        let games = reply
            .as_deref()
            .ok()
            .and_then(wire::parse)
            .and_then(Playing::games);
        let recovered = self.worked.replace(games.is_some()) == Some(false);
        if reply.as_ref().is_err_and(|failure| failure.is_transient()) {
            // The limiter spaces out the retries.
            self.due = self.asked_at + LEAST_GAP;
        }
        let mut games = games?;
        games.sort_by_key(|game| game.seconds_left.unwrap_or(u64::MAX));
        Some(Count {
            games,
            asked_at: self.asked_at,
            recovered,
        })
    }
}
