//! Asks for the list of running games, `/api/account/playing`, as a check on the event stream.

use std::time::Duration;

use crate::bot::context::Context;
use crate::lichess::wire::{self, GameSummary, Playing};
use crate::lichess::{Call, CallKind, Failure, Id, Reply};
use crate::time::Moment;

const MIN_INTERVAL: Duration = Duration::from_secs(1);

pub struct OngoingGames {
    /// Shortest clock first.
    pub games: Vec<GameSummary>,
    /// The list is no older than this.
    pub requested_at: Moment,
}

impl OngoingGames {
    pub fn find(&self, id: &Id) -> Option<&GameSummary> {
        self.games.iter().find(|game| game.id() == Some(id))
    }
}

#[derive(Default)]
pub struct OngoingGamesPoll {
    due: Moment,
    requested_at: Moment,
    /// Whether the last attempt worked; none before the first has ended.
    worked: Option<bool>,
}

impl OngoingGamesPoll {
    /// Makes sure that the list is requested once `moment` has come.
    pub fn request_at(&mut self, moment: Moment) {
        if moment > self.requested_at {
            self.due = self.due.min(moment.max(self.requested_at + MIN_INTERVAL));
        }
    }

    pub fn has_been_tried(&self) -> bool {
        self.worked.is_some()
    }

    pub fn is_failing(&self) -> bool {
        self.worked == Some(false)
    }

    pub fn poll(&mut self, cx: &mut Context) {
        let now = cx.now();
        if cx.timers.due_or_schedule(self.due) && cx.outbox.may_send(CallKind::Playing, now) {
            cx.outbox.send(Call::Playing, now);
            self.requested_at = now;
            self.due = now + cx.settings.lichess.poll_interval;
        }
    }

    pub fn on_reply(&mut self, reply: &Reply) -> Option<OngoingGames> {
        let playing: Option<Playing> = reply.as_deref().ok().and_then(wire::parse);
        let games = playing.and_then(Playing::games);
        self.worked = Some(games.is_some());
        if reply.as_ref().is_err_and(Failure::is_transient) {
            // The limiter spaces out the retries.
            self.due = self.requested_at + MIN_INTERVAL;
        }
        let mut games = games?;
        games.sort_by_key(|game| game.seconds_left.unwrap_or(u64::MAX));
        Some(OngoingGames {
            games,
            requested_at: self.requested_at,
        })
    }
}
