//! Sends one challenge at a time, and cancels it unless it is answered. Lichess keeps an unanswered
//! challenge acceptable for three hours.

use std::time::Duration;

use super::pairing::{Agreement, Asker, Pairing, Reservations};
use crate::bot::context::Context;
use crate::bot::context::operator_command::RequestId;
use crate::bot::game::sessions::Games;
use crate::lichess::wire::Challenge;
use crate::lichess::{Call, DeclineReason, Failure, Id, Offer, Reply};
use crate::status::reasons::Idle;
use crate::util::time::Moment;

const CANCEL_LIFETIME: Duration = Duration::from_secs(3 * 3600);
/// How long a call whose outcome is unknown gets to take effect. A list of running games that is
/// requested after that shows whether it did.
const TIME_TO_SETTLE: Duration = Duration::from_secs(4);
/// How long a challenge whose call failed keeps its slot, if no such list comes.
const LONGEST_UNCERTAINTY: Duration = Duration::from_secs(15);
/// How late the reply or the event of a challenge that we took for lost may still come.
const LATEST_REPLY: Duration = Duration::from_secs(120);

/// Who wants a challenge sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Matchmaking,
    /// Matchmaking, for the second game of a colour pair.
    ReturnGame,
    /// The answer to a bot whose request for White was declined.
    ColorsReversed,
    Operator(RequestId),
}

pub struct OurChallenge {
    pub offer: Offer,
    pub origin: Origin,
    pub timeout: Duration,
}

impl OurChallenge {
    /// We do not know whether the operator's opponent is a bot, so it counts as a person.
    pub fn agreement(&self) -> Agreement {
        let (bot, asker) = match self.origin {
            Origin::Operator(_) => (false, Asker::Operator),
            _ => (true, Asker::Lobby(self.offer.clone())),
        };
        let pairing = Pairing::of_offer(&self.offer, bot);
        Agreement { pairing, asker }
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

pub type ClosedChallenge = (OpenChallenge, ChallengeOutcome);

pub struct OpenChallenge {
    pub sent: OurChallenge,
    /// From the reply or from the event stream's echo, whichever comes first.
    id: Option<Id>,
    pub sent_at: Moment,
    withdrawn: bool,
    cancelling: bool,
    /// When and how the call that sends or cancels it first failed. It may still have taken effect.
    failed_call: Option<(Moment, Failure)>,
}

impl OpenChallenge {
    fn set_id(&mut self, id: &Id, cx: &mut Context) {
        cx.state.edit().open_challenge = Some(id.clone());
        self.id = Some(id.clone());
        self.failed_call = None;
    }

    fn close_as_cancelled(self) -> ClosedChallenge {
        let outcome = match (&self.id, &self.failed_call) {
            (None, Some((_, failure))) => ChallengeOutcome::Failed(failure.clone()),
            (None, None) => ChallengeOutcome::Failed(Failure::no_reply_in(self.sent.timeout)),
            _ if self.cancelling && !self.withdrawn => ChallengeOutcome::Unanswered,
            _ => ChallengeOutcome::Cancelled,
        };
        (self, outcome)
    }
}

/// Cancels a challenge that nothing waits for any more, unless it has become one of our games.
pub fn cancel_left_over(id: &Id, games: &Games, cx: &mut Context) {
    if !games.knows(id, cx) {
        cx.outbox
            .enqueue(Call::Cancel(id.clone()), cx.now() + CANCEL_LIFETIME);
    }
}

/// The methods that can close the challenge return it when they do.
#[derive(Default)]
pub struct OutgoingChallenge {
    open: Option<OpenChallenge>,
    /// To whom a challenge was given up for lost, and until when it is cancelled if it turns up.
    lost: Option<(Id, Moment)>,
}

impl OutgoingChallenge {
    pub fn sent(&self) -> Option<&OurChallenge> {
        Some(&self.open.as_ref()?.sent)
    }

    /// How the open challenge stands, if there is one.
    pub fn idle(&self) -> Option<Idle> {
        let open = self.open.as_ref()?;
        let user = open.sent.offer.user.clone();
        Some(match (&open.failed_call, &open.id) {
            (None, _) => Idle::Challenging(user),
            (Some((_, failure)), None) => Idle::ChallengeFailed(user, failure.clone()),
            (Some((_, failure)), Some(_)) => Idle::CancelFailed(user, failure.clone()),
        })
    }

    fn failed_at(&self) -> Option<Moment> {
        Some(self.open.as_ref()?.failed_call.as_ref()?.0)
    }

    /// From when a list of running games would show whether a failed call has led to a game.
    pub fn wants_game_list_at(&self) -> Moment {
        self.failed_at()
            .map_or(Moment::NEVER, |at| at + TIME_TO_SETTLE)
    }

    pub fn on_game_list(&mut self, requested_at: Moment, now: Moment) -> Option<ClosedChallenge> {
        if requested_at < self.wants_game_list_at() {
            return None;
        }
        self.give_up(now)
    }

    /// Frees the slot. A cancel that is queued goes on being tried.
    fn give_up(&mut self, now: Moment) -> Option<ClosedChallenge> {
        let open = self.open.take()?;
        if open.id.is_none() {
            self.lost = Some((open.sent.offer.user.clone(), now + LATEST_REPLY));
        }
        Some(open.close_as_cancelled())
    }

    pub fn send(&mut self, challenge: OurChallenge, cx: &mut Context) {
        let offer = challenge.offer.clone();
        tracing::info!(to = %offer.user, clock = %offer.clock, "challenge sent");
        // Lichess cancels the earlier challenge to a user.
        self.lost.take_if(|(user, _)| *user == offer.user);
        let call = Call::Challenge {
            offer,
            keep_alive: false,
        };
        cx.outbox.send(call, cx.now());
        self.open = Some(OpenChallenge {
            sent: challenge,
            sent_at: cx.now(),
            id: None,
            withdrawn: false,
            cancelling: false,
            failed_call: None,
        });
    }

    /// Marks the challenge to be cancelled by the next poll.
    pub fn withdraw(&mut self) {
        if let Some(open) = &mut self.open
            && !open.cancelling
        {
            open.withdrawn = true;
        }
    }

    pub fn poll(&mut self, cx: &mut Context) -> Option<ClosedChallenge> {
        let open = self.open.as_mut()?;
        let expires = open.sent_at + open.sent.timeout;
        let has_expired = cx.timers.due_or_schedule(expires);
        if let Some(id) = &open.id
            && !open.cancelling
            && (has_expired || open.withdrawn)
        {
            if !open.withdrawn {
                let to = &open.sent.offer.user;
                tracing::info!(%to, "our challenge was not answered; cancelling it");
            }
            open.cancelling = true;
            cx.outbox
                .enqueue(Call::Cancel(id.clone()), cx.now() + CANCEL_LIFETIME);
        }
        let give_up_at = self.failed_at().unwrap_or(expires) + LONGEST_UNCERTAINTY;
        if cx.timers.due_or_schedule(give_up_at) {
            return self.give_up(cx.now());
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
        let body = reply.as_deref().ok();
        let created = body.and_then(|body| cx.read::<Challenge>("the reply to a challenge", body));
        let id = created.and_then(|challenge| challenge.id);
        if let Some(id) = &id {
            self.cancel_if_lost(id, &offer.user, games, cx);
        }
        let open = self.open.as_mut()?;
        if open.id.is_some() || open.sent.offer != *offer {
            return None;
        }
        match reply {
            Ok(_) => {
                let id = id?;
                open.set_id(&id, cx);
                // A quick bot's game can start before the reply that gives us its id.
                if games.knows(&id, cx) {
                    return self.on_game_start(&id, cx);
                }
                None
            }
            // It may have arrived; if so, its echo gives the id.
            Err(failure @ Failure::Indeterminate(_)) => {
                open.failed_call.get_or_insert((cx.now(), failure.clone()));
                None
            }
            Err(failure) => {
                tracing::info!(to = %offer.user, "cannot send the challenge: {failure}");
                let outcome = ChallengeOutcome::Failed(failure.clone());
                Some((self.open.take()?, outcome))
            }
        }
    }

    /// The event stream shows a challenge from our account, which another program may have sent.
    pub fn on_echo(&mut self, challenge: &Challenge, games: &Games, cx: &mut Context) {
        let (Some(id), Some(user)) = (&challenge.id, &challenge.dest_user.id) else {
            return;
        };
        self.cancel_if_lost(id, user, games, cx);
        if let Some(open) = &mut self.open
            && open.id.is_none()
            && open.sent.offer.user.is_user(Some(user))
        {
            open.set_id(id, cx);
        }
    }

    /// A challenge that turns up late has no slot any more.
    fn cancel_if_lost(&mut self, id: &Id, to: &Id, games: &Games, cx: &mut Context) {
        let is_it = |(user, until): &mut (Id, Moment)| user.is_user(Some(to)) && *until > cx.now();
        if self.lost.take_if(is_it).is_some() {
            cancel_left_over(id, games, cx);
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
        Some((open, ChallengeOutcome::Declined(reason)))
    }

    pub fn on_cancel_reply(
        &mut self,
        id: &Id,
        reply: &Reply,
        reservations: &mut Reservations,
        cx: &mut Context,
    ) -> Option<ClosedChallenge> {
        if let Err(failure) = reply
            && failure.is_transient()
        {
            if let Some(open) = &mut self.open
                && open.id.as_ref() == Some(id)
            {
                open.failed_call.get_or_insert((cx.now(), failure.clone()));
            }
            return None;
        }
        let open = self.take_by_id(id, cx)?;
        // A challenge that could not be cancelled may have become a game.
        if reply.is_err() {
            reservations.insert(id.clone(), (open.sent.agreement(), cx.now()));
        }
        Some(open.close_as_cancelled())
    }

    pub fn on_game_start(&mut self, id: &Id, cx: &mut Context) -> Option<ClosedChallenge> {
        let open = self.take_by_id(id, cx)?;
        Some((open, ChallengeOutcome::Accepted(id.clone())))
    }

    /// Forgets the challenge with this id, and returns it if it was the current one.
    fn take_by_id(&mut self, id: &Id, cx: &mut Context) -> Option<OpenChallenge> {
        cx.outbox
            .dequeue(|call| matches!(call, Call::Cancel(cancelled) if cancelled == id));
        if cx.state.open_challenge.as_ref() == Some(id) {
            cx.state.edit().open_challenge = None;
        }
        self.open.take_if(|open| open.id.as_ref() == Some(id))
    }
}
