//! The challenges that `thrice challenge` has asked for. They go before matchmaking's, and neither
//! the challenge rules nor the limit on games holds them back.

use std::collections::VecDeque;
use std::time::Duration;

use super::outgoing::{ChallengeOutcome, Origin, OurChallenge};
use crate::bot::context::Context;
use crate::bot::context::message::Action;
use crate::bot::context::operator_command::{Report, RequestId};
use crate::lichess::{CallKind, Failure, Offer};
use crate::status::reasons::Decline;
use crate::util::time::Moment;

struct Waiting {
    request: RequestId,
    offer: Offer,
    /// For it to be sent, and again for the answer.
    timeout: Duration,
    asked_at: Moment,
}

#[derive(Default)]
pub struct OperatorChallenges(VecDeque<Waiting>);

impl OperatorChallenges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, request: RequestId, offer: Offer, timeout: Duration, now: Moment) {
        self.0.push_back(Waiting {
            request,
            offer,
            timeout,
            asked_at: now,
        });
    }

    pub fn remove(&mut self, request: RequestId) {
        self.0.retain(|waiting| waiting.request != request);
    }

    pub fn refuse_all(&mut self, why: &Decline, cx: &mut Context) {
        for waiting in self.0.drain(..) {
            let report = Report::Refused(format!("the bot takes no games ({why})"));
            cx.outbox.push(Action::Report(waiting.request, report));
        }
    }

    pub fn refuse_overdue(&mut self, cx: &mut Context) {
        for waiting in std::mem::take(&mut self.0) {
            if cx
                .timers
                .due_or_schedule(waiting.asked_at + waiting.timeout)
            {
                let why = "the challenge could not be sent in time: the bot is not connected, has \
                           another open, or is at a limit on calls. See `thrice status`";
                let report = Report::Refused(why.to_owned());
                cx.outbox.push(Action::Report(waiting.request, report));
            } else {
                self.0.push_back(waiting);
            }
        }
    }

    /// The first, if Lichess's limits allow a challenge now.
    pub fn take_next(&mut self, cx: &Context) -> Option<OurChallenge> {
        if !cx.outbox.may_send(CallKind::Challenge, cx.now()) {
            return None;
        }
        let waiting = self.0.pop_front()?;
        Some(OurChallenge {
            offer: waiting.offer,
            origin: Origin::Operator(waiting.request),
            timeout: waiting.timeout,
        })
    }
}

pub fn report(
    request: RequestId,
    sent: &OurChallenge,
    outcome: ChallengeOutcome,
    cx: &mut Context,
) {
    let user = &sent.offer.user;
    let report = match outcome {
        ChallengeOutcome::Accepted(id) => Report::GameStarted {
            url: format!("{}/{id}", cx.settings.lichess.url),
            id,
        },
        ChallengeOutcome::Declined(reason) => Report::Refused(reason.explain(user)),
        ChallengeOutcome::Unanswered => Report::Refused(format!(
            "{user} did not answer in {}; the challenge is cancelled",
            humantime::format_duration(sent.timeout)
        )),
        ChallengeOutcome::Cancelled => {
            Report::Refused(format!("the challenge to {user} was cancelled"))
        }
        ChallengeOutcome::Failed(Failure::NotFound) => Report::Refused(format!(
            "cannot challenge {user}: that is this bot's own account"
        )),
        ChallengeOutcome::Failed(failure) => {
            Report::Refused(format!("cannot challenge {user}: {failure}"))
        }
    };
    cx.outbox.push(Action::Report(request, report));
}
