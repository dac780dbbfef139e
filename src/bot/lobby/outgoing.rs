//! Sends one challenge at a time, and cancels it unless it is answered. Lichess keeps an unanswered
//! challenge acceptable for three hours.

use std::time::Duration;

use super::reservations::Reservations;
use super::slots::Pace;
use crate::bot::context::Context;
use crate::bot::game::Opponent;
use crate::bot::games::Games;
use crate::bot::order::Ticket;
use crate::bot::persistent_state::PersistentState;
use crate::lichess::wire::{self, Challenge};
use crate::lichess::{Call, DeclineReason, Failure, Id, Offer, Reply};
use crate::time::Moment;

const CANCEL_LIFETIME: Duration = Duration::from_secs(3 * 3600);
/// How long past its time a challenge that cannot be cancelled keeps its slot.
const CANCEL_WAIT: Duration = Duration::from_secs(120);

/// Who wants a challenge sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Matchmaking,
    /// Matchmaking, for the second game of a colour pair.
    ReturnGame,
    Operator(Ticket),
}

pub struct OurChallenge {
    pub offer: Offer,
    pub origin: Origin,
    pub timeout: Duration,
}

impl OurChallenge {
    pub fn opponent(&self) -> Opponent {
        Opponent {
            id: Some(self.offer.user.clone()),
            bot: !matches!(self.origin, Origin::Operator(_)),
        }
    }
}

pub enum ChallengeOutcome {
    Accepted(Id),
    Declined(DeclineReason),
    Unanswered,
    /// Before its time was up.
    Cancelled,
    Failed(Failure),
}

pub struct ClosedChallenge {
    pub sent: OurChallenge,
    pub outcome: ChallengeOutcome,
}

struct OpenChallenge {
    sent: OurChallenge,
    /// From the reply or from the event stream's echo, whichever comes first.
    id: Option<Id>,
    expires: Moment,
    withdrawn: bool,
    cancelling: bool,
}

impl OpenChallenge {
    fn outcome_if_cancelled(&self) -> ChallengeOutcome {
        match self.id {
            None => ChallengeOutcome::Failed(Failure::no_reply_in(self.sent.timeout)),
            Some(_) if self.withdrawn => ChallengeOutcome::Cancelled,
            Some(_) if self.cancelling => ChallengeOutcome::Unanswered,
            Some(_) => ChallengeOutcome::Cancelled,
        }
    }

    fn close(self, outcome: ChallengeOutcome) -> ClosedChallenge {
        ClosedChallenge {
            sent: self.sent,
            outcome,
        }
    }

    fn close_as_cancelled(self) -> ClosedChallenge {
        let outcome = self.outcome_if_cancelled();
        self.close(outcome)
    }
}

/// Cancels a challenge left open by an earlier run, unless it has become one of our games.
pub fn cancel_left_over(games: &Games, cx: &mut Context) {
    match cx.state.open_challenge().cloned() {
        Some(id) if games.knows(&id) => cx.state.set_open_challenge(None),
        Some(id) => cx
            .outbox
            .enqueue(Call::Cancel(id), cx.now() + CANCEL_LIFETIME),
        None => {}
    }
}

/// The methods that can close the challenge return it when they do.
#[derive(Default)]
pub struct OutgoingChallenge(Option<OpenChallenge>);

impl OutgoingChallenge {
    pub fn user(&self) -> Option<&Id> {
        Some(&self.0.as_ref()?.sent.offer.user)
    }

    pub fn opponent(&self) -> Option<Opponent> {
        Some(self.0.as_ref()?.sent.opponent())
    }

    pub fn origin(&self) -> Option<Origin> {
        Some(self.0.as_ref()?.sent.origin)
    }

    pub fn send(&mut self, challenge: OurChallenge, cx: &mut Context) {
        let offer = challenge.offer.clone();
        tracing::info!(to = %offer.user, clock = %offer.clock, "challenge sent");
        let call = Call::Challenge {
            offer,
            keep_alive: false,
        };
        cx.outbox.send(call, cx.now());
        self.0 = Some(OpenChallenge {
            expires: cx.now() + challenge.timeout,
            sent: challenge,
            id: None,
            withdrawn: false,
            cancelling: false,
        });
    }

    /// Has the next poll cancel the challenge.
    pub fn withdraw(&mut self) {
        if let Some(open) = &mut self.0
            && !open.cancelling
        {
            open.withdrawn = true;
        }
    }

    pub fn poll(&mut self, cx: &mut Context) -> Option<ClosedChallenge> {
        let open = self.0.as_mut()?;
        let has_expired = cx.timers.due_or_schedule(open.expires);
        if let Some(id) = &open.id
            && !open.cancelling
            && (has_expired || open.withdrawn)
        {
            open.cancelling = true;
            cx.outbox
                .enqueue(Call::Cancel(id.clone()), cx.now() + CANCEL_LIFETIME);
        }
        if cx.timers.due_or_schedule(open.expires + CANCEL_WAIT) {
            return self.0.take().map(OpenChallenge::close_as_cancelled);
        }
        None
    }

    pub fn on_challenge_reply(
        &mut self,
        offer: &Offer,
        reply: &Reply,
        games: &Games,
        cx: &mut Context,
    ) -> Option<ClosedChallenge> {
        let open = self.0.as_ref()?;
        if open.id.is_some() || open.sent.offer != *offer {
            return None;
        }
        match reply {
            Ok(body) => {
                let id = wire::parse::<Challenge>(body)?.id?;
                self.set_id(&id, &mut cx.state);
                // A quick bot's game can start before the reply that gives us its id.
                if games.knows(&id) {
                    return self.on_game_start(&id, cx);
                }
                None
            }
            // It may have arrived; if so, its echo gives the id.
            Err(Failure::Indeterminate(_)) => None,
            Err(failure) => {
                tracing::info!(to = %offer.user, "cannot send the challenge: {failure}");
                let outcome = ChallengeOutcome::Failed(failure.clone());
                Some(self.0.take()?.close(outcome))
            }
        }
    }

    /// The event stream shows a challenge from our account, which another program may have sent.
    pub fn on_echo(&mut self, challenge: &Challenge, state: &mut PersistentState) {
        if let (Some(open), Some(id)) = (&self.0, &challenge.id)
            && open.id.is_none()
            && open
                .sent
                .offer
                .user
                .is_user(challenge.dest_user.id.as_ref())
        {
            self.set_id(id, state);
        }
    }

    fn set_id(&mut self, id: &Id, state: &mut PersistentState) {
        if let Some(open) = &mut self.0 {
            state.set_open_challenge(Some(id.clone()));
            open.id = Some(id.clone());
        }
    }

    /// A challenge was declined for `reason`, or without one, cancelled.
    pub fn on_challenge_closed(
        &mut self,
        id: &Id,
        reason: Option<DeclineReason>,
        cx: &mut Context,
    ) -> Option<ClosedChallenge> {
        let open = self.take_by_id(id, cx)?;
        let Some(reason) = reason else {
            return Some(open.close_as_cancelled());
        };
        tracing::info!(to = %open.sent.offer.user, %reason, "our challenge was declined");
        Some(open.close(ChallengeOutcome::Declined(reason)))
    }

    pub fn on_cancel_reply(
        &mut self,
        id: &Id,
        reply: &Reply,
        reservations: &mut Reservations,
        cx: &mut Context,
    ) -> Option<ClosedChallenge> {
        if reply.as_ref().is_err_and(Failure::is_transient) {
            return None;
        }
        let open = self.take_by_id(id, cx)?;
        // A challenge that could not be cancelled may have become a game.
        if reply.is_err() {
            reservations.reserve(id.clone(), open.sent.opponent(), Pace::Live, cx.now());
        }
        Some(open.close_as_cancelled())
    }

    pub fn on_game_start(&mut self, id: &Id, cx: &mut Context) -> Option<ClosedChallenge> {
        let open = self.take_by_id(id, cx)?;
        Some(open.close(ChallengeOutcome::Accepted(id.clone())))
    }

    /// Forgets the challenge with this id, and returns it if it was the current one.
    fn take_by_id(&mut self, id: &Id, cx: &mut Context) -> Option<OpenChallenge> {
        cx.outbox
            .dequeue(|call| matches!(call, Call::Cancel(cancelled) if cancelled == id));
        if cx.state.open_challenge() == Some(id) {
            cx.state.set_open_challenge(None);
        }
        self.0.take_if(|open| open.id.as_ref() == Some(id))
    }
}
