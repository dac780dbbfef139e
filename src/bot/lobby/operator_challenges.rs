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

/// Oldest first, each with when it is refused if it has not been sent.
#[derive(Default)]
pub struct OperatorChallenges(VecDeque<(RequestId, OurChallenge, Moment)>);

impl OperatorChallenges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `timeout` is for sending it, and again for the answer.
    pub fn add(&mut self, request: RequestId, offer: Offer, timeout: Duration, now: Moment) {
        let origin = Origin::Operator(request);
        let challenge = OurChallenge {
            offer,
            origin,
            timeout,
        };
        self.0.push_back((request, challenge, now + timeout));
    }

    pub fn remove(&mut self, request: RequestId) {
        self.0.retain(|(other, ..)| *other != request);
    }

    pub fn refuse_all(&mut self, why: &Decline, cx: &mut Context) {
        for (request, ..) in self.0.drain(..) {
            let report = Report::Refused(format!("the bot takes no games ({why})"));
            cx.outbox.push(Action::Report(request, report));
        }
    }

    pub fn refuse_overdue(&mut self, cx: &mut Context) {
        for (request, challenge, deadline) in std::mem::take(&mut self.0) {
            if cx.timers.due_or_schedule(deadline) {
                let why = "the challenge could not be sent in time: the bot is not connected, has \
                           another open, or is at a limit on calls. See `thrice status`";
                let report = Report::Refused(why.to_owned());
                cx.outbox.push(Action::Report(request, report));
            } else {
                self.0.push_back((request, challenge, deadline));
            }
        }
    }

    /// The first, if Lichess's limits allow a challenge now.
    pub fn take_next(&mut self, cx: &Context) -> Option<OurChallenge> {
        let (_, challenge, _) = self.0.pop_front_if(|_| cx.may_send(CallKind::Challenge))?;
        Some(challenge)
    }
}

/// What the operator is told of a challenge that was sent.
pub fn report(sent: &OurChallenge, outcome: ChallengeOutcome, cx: &Context) -> Report {
    let user = &sent.offer.user;
    Report::Refused(match outcome {
        ChallengeOutcome::Accepted(id) => {
            let url = format!("{}/{id}", cx.settings.lichess.url);
            return Report::GameStarted { url, id };
        }
        ChallengeOutcome::Declined(reason) => reason.explain(user),
        ChallengeOutcome::Unanswered => format!(
            "{user} did not answer in {}; the challenge is cancelled",
            humantime::format_duration(sent.timeout)
        ),
        ChallengeOutcome::Cancelled => format!("the challenge to {user} was cancelled"),
        ChallengeOutcome::Failed(Failure::NotFound) => {
            format!("cannot challenge {user}: that is this bot's own account")
        }
        ChallengeOutcome::Failed(failure) => format!("cannot challenge {user}: {failure}"),
    })
}
