//! Finds out whether a 401 means that the token is gone. A proxy can send one too, so only the
//! server's token test is believed.

use crate::bot::context::Context;
use crate::bot::context::message::{Action, Exit};
use crate::lichess::wire::{self, TokenTest};
use crate::lichess::{Call, Reply};
use crate::util::backoff::{Backoff, Waits, seconds};

const RETRY: Waits = seconds(5, 300);

#[derive(Default)]
pub struct TokenCheck {
    /// A call got a 401, and the token has not passed the test since.
    pub needs_test: bool,
    /// Spaces out tests that follow closely on one another.
    backoff: Backoff,
}

impl TokenCheck {
    pub fn poll(&mut self, cx: &mut Context) {
        let now = cx.now();
        if self.needs_test && cx.send_when_due(self.backoff.retry_at, Call::TestToken) {
            if now > self.backoff.retry_at + *RETRY.end() {
                self.backoff = Backoff::default();
            }
            self.backoff.on_failure(RETRY, now, &mut cx.rng);
        }
    }

    pub fn on_reply(&mut self, reply: &Reply, cx: &mut Context) {
        // The reply holds the token, so it is never reported.
        let read = |text| wire::read::<TokenTest>(text).value;
        let Some(tested) = reply.as_deref().ok().and_then(read) else {
            return;
        };
        match tested.0 {
            Some(_) => self.needs_test = false,
            None => cx.outbox.push(Action::Exit(Exit::TokenRevoked)),
        }
    }
}
