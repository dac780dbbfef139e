//! Asks for the list of running games, `/api/account/playing`. It is the check on every stream:
//! one call covers all games, and disturbs none.

use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::context::outbox::Answer;
use crate::lichess::Call;
use crate::lichess::wire::{GameSummary, Playing};
use crate::util::backoff::Backoff;
use crate::util::time::Moment;

/// The least time between two requests.
const MIN_INTERVAL: Duration = Duration::from_secs(1);

pub struct OngoingGames {
    /// Shortest clock first.
    pub games: Vec<GameSummary>,
    /// The list is no older than this.
    pub requested_at: Moment,
    /// The request before this one failed, so the network may have just come back.
    pub after_failure: bool,
}

#[derive(Default)]
pub struct OngoingGamesPoll {
    /// When to ask if nothing needs the list sooner.
    pub due: Moment,
    pub requested_at: Moment,
    /// When the newest list that has come was requested.
    newest: Moment,
    /// Until then, the games that are already running are not known.
    pub has_been_tried: bool,
    backoff: Backoff,
}

impl OngoingGamesPoll {
    pub fn is_failing(&self) -> bool {
        self.backoff.failures > 0
    }

    /// `wanted_at` is when a game or the lobby next needs the list.
    pub fn poll(&mut self, wanted_at: Moment, cx: &mut Context) {
        let now = cx.now();
        let due = self
            .due
            .min(wanted_at)
            .max(self.requested_at + MIN_INTERVAL);
        if cx.send_when_due(due, Call::Playing) {
            self.requested_at = now;
            self.due = now + cx.settings.lichess.poll_interval;
        }
    }

    /// Gives the list, unless the call failed or a later one has overtaken it.
    pub fn on_answer(&mut self, answer: &Answer, cx: &mut Context) -> Option<OngoingGames> {
        self.has_been_tried = true;
        if answer.sent_at < self.newest {
            return None;
        }
        let text = answer.reply.as_deref().ok();
        let playing = text.and_then(|text| cx.read("the list of running games", text));
        let Some(mut games) = playing.and_then(Playing::games) else {
            let waits = MIN_INTERVAL..=cx.settings.lichess.poll_interval;
            self.backoff
                .on_failure(waits, self.requested_at, &mut cx.rng);
            self.due = self.due.min(self.backoff.retry_at);
            return None;
        };
        games.sort_by_key(|game| game.seconds_left.unwrap_or(u64::MAX));
        let after_failure = self.is_failing() && answer.sent_at == self.requested_at;
        self.backoff = Backoff::default();
        self.newest = answer.sent_at;
        Some(OngoingGames {
            games,
            requested_at: answer.sent_at,
            after_failure,
        })
    }
}
