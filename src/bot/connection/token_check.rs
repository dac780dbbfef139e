//! Finds out whether a 401 means that the token is gone. A proxy can send one too, so only the
//! server's token test is believed.

use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::message::{Action, Exit};
use crate::lichess::limits::back_off;
use crate::lichess::wire::{self, TokenTest};
use crate::lichess::{Call, CallKind, Reply};
use crate::time::Moment;

const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct TokenCheck {
    /// A call got a 401, and the token has not passed the test since.
    in_doubt: bool,
    next_test: Moment,
    /// Tests that have followed closely on one another.
    tests: u32,
}

impl TokenCheck {
    pub fn on_unauthorized(&mut self) {
        self.in_doubt = true;
    }

    pub fn poll(&mut self, cx: &mut Context) {
        let now = cx.now();
        if self.in_doubt
            && cx.timers.due_or_schedule(self.next_test)
            && cx.outbox.may_send(CallKind::Account, now)
        {
            if now > self.next_test + LONGEST_WAIT {
                self.tests = 0;
            }
            self.tests += 1;
            self.next_test = now + back_off(FIRST_WAIT, LONGEST_WAIT, self.tests, &mut cx.rng);
            cx.outbox.send(Call::TestToken, now);
        }
    }

    pub fn on_reply(&mut self, reply: &Reply, cx: &mut Context) {
        // The reply holds the token, so it is never reported.
        let read = |text| wire::read::<TokenTest>(text).value;
        let Some(tested) = reply.as_deref().ok().and_then(read) else {
            return;
        };
        match tested.0 {
            Some(_) => self.in_doubt = false,
            None => cx.outbox.push(Action::Exit(Exit::TokenRevoked)),
        }
    }
}
