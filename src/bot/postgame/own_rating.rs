//! Reads our rating from the server again after each rated game.

use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::context::outbox::Answer;
use crate::lichess::Call;
use crate::lichess::wire::User;
use crate::util::time::Moment;

/// How long the server may take to apply a result.
const SERVER_DELAY: Duration = Duration::from_secs(1);
const MIN_INTERVAL: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct OwnRating {
    /// From when the server has a newer rating than we do.
    changes_at: Option<Moment>,
    requested_at: Moment,
}

impl OwnRating {
    pub fn on_rated_game_over(&mut self, now: Moment) {
        self.changes_at = Some(now + SERVER_DELAY);
    }

    pub fn on_answer(&mut self, answer: &Answer, cx: &mut Context) {
        let Ok(body) = &answer.reply else { return };
        let user: User = cx.read("the account", body).unwrap_or_default();
        if let Some(account) = &mut cx.account {
            account.rating = user.three_check_rating().or(account.rating);
        }
        self.changes_at.take_if(|at| answer.sent_at >= *at);
    }

    pub fn poll(&mut self, cx: &mut Context) {
        if let Some(changes_at) = self.changes_at
            && cx.send_when_due(
                changes_at.max(self.requested_at + MIN_INTERVAL),
                Call::Account,
            )
        {
            self.requested_at = cx.now();
        }
    }
}
