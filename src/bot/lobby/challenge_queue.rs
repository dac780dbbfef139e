//! Accepts and declines incoming challenges, and keeps those that must wait in a short queue.

use std::collections::VecDeque;
use std::time::Duration;

use super::policy;
use super::reservations::Reservations;
use super::slots::{Pace, Slots};
use crate::bot::context::Context;
use crate::bot::game::Opponent;
use crate::bot::outbox::CALL_TIMEOUT;
use crate::lichess::wire::Challenge;
use crate::lichess::{Call, CallKind, DeclineReason, Failure, Id, Reply};
use crate::time::Moment;

const DECLINE_LIFETIME: Duration = Duration::from_secs(300);
/// A repeat of an answered challenge is ignored for this long. One that comes later was
/// replayed because our answer never arrived.
const REPEAT_WINDOW: Duration = Duration::from_secs(30);
const MAX_ANSWERED: usize = 256;
const MAX_ATTEMPTS: u32 = 5;
const SLOW_ACCEPT: Duration = Duration::from_secs(15);

struct QueuedChallenge {
    id: Id,
    opponent: Opponent,
    pace: Pace,
    rematch: bool,
    received_at: Moment,
    /// Accepts that may or may not have arrived. Their slot stays reserved.
    indeterminate_accepts: u32,
}

#[derive(Default)]
pub struct ChallengeQueue {
    /// In the order in which they will be accepted.
    waiting: Vec<QueuedChallenge>,
    accepting: Option<QueuedChallenge>,
    answered: VecDeque<(Id, Moment)>,
}

impl ChallengeQueue {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn has_human(&self) -> bool {
        self.waiting
            .iter()
            .any(|queued| !queued.opponent.bot && queued.pace == Pace::Live)
    }

    fn is_repeat(&self, id: &Id, now: Moment) -> bool {
        let mut pending = self.waiting.iter().chain(&self.accepting);
        let mut answered = self.answered.iter();
        pending.any(|queued| queued.id == *id)
            || answered.any(|(answered, at)| answered == id && now < *at + REPEAT_WINDOW)
    }

    pub fn on_challenge(&mut self, id: Id, challenge: &Challenge, cx: &mut Context) {
        if self.is_repeat(&id, cx.now()) {
            return;
        }
        let challenger = &challenge.challenger;
        tracing::info!(challenge = %id, from = challenger.label(), "challenge received");
        match policy::decline_reason(challenge, &cx.settings.challenge) {
            Some(reason) => self.decline(id, reason, cx),
            None => self.enqueue(QueuedChallenge {
                id,
                opponent: Opponent::of(challenger),
                pace: if challenge.is_correspondence() {
                    Pace::Correspondence
                } else {
                    Pace::Live
                },
                rematch: challenge.rematch_of.is_some(),
                received_at: cx.now(),
                indeterminate_accepts: 0,
            }),
        }
    }

    /// The challenge was cancelled, or has become a game.
    pub fn remove(&mut self, id: &Id, cx: &mut Context) {
        self.waiting.retain(|queued| queued.id != *id);
        self.accepting.take_if(|queued| queued.id == *id);
        self.note_answered(id.clone(), cx.now());
        cx.outbox
            .dequeue(|call| matches!(call, Call::Decline(declined, _) if declined == id));
    }

    pub fn decline_all(&mut self, cx: &mut Context) {
        for queued in std::mem::take(&mut self.waiting) {
            self.decline(queued.id, DeclineReason::Later, cx);
        }
    }

    /// Declines the challenges that have waited too long, have no room in the queue, or would
    /// break a daily limit.
    pub fn decline_overdue(
        &mut self,
        slots: &Slots,
        reservations: &Reservations,
        cx: &mut Context,
    ) {
        let mut room = cx.settings.challenge.queue_size + slots.free();
        for queued in std::mem::take(&mut self.waiting) {
            let is_reserved = reservations.contains(&queued.id);
            let mut longest_wait = cx.settings.challenge.queue_time;
            // A challenge with a slot to go to gets its chance even if the queue's time is zero.
            if is_reserved || slots.free_at(queued.pace) > 0 {
                longest_wait = longest_wait.max(REPEAT_WINDOW);
            }
            let waited_too_long = cx.timers.due_or_schedule(queued.received_at + longest_wait);
            // No correspondence game will end while a challenge waits.
            let has_room = match queued.pace {
                Pace::Live => room > 0,
                Pace::Correspondence => slots.free_at(Pace::Correspondence) > 0,
            };
            let has_no_place =
                !is_reserved && (!has_room || slots.is_at_daily_limit(&queued.opponent, cx));
            if waited_too_long || has_no_place {
                self.decline(queued.id, DeclineReason::Later, cx);
            } else {
                room -= usize::from(!is_reserved && queued.pace == Pace::Live);
                self.waiting.push(queued);
            }
        }
    }

    /// Accepts the first challenge that has a slot. The slot is reserved before the call is sent.
    pub fn accept_next(
        &mut self,
        slots: &Slots,
        reservations: &mut Reservations,
        cx: &mut Context,
    ) {
        let now = cx.now();
        let settings = &cx.settings.challenge;
        let has_slot = |queued: &QueuedChallenge| {
            reservations.contains(&queued.id)
                || slots.free_at(queued.pace) > 0
                    && !slots.is_busy_with(&queued.opponent, queued.pace, settings)
        };
        if self.accepting.is_none()
            && cx.outbox.may_send(CallKind::Accept, now)
            && let Some(index) = self.waiting.iter().position(has_slot)
        {
            let queued = self.waiting.remove(index);
            let call = Call::Accept(queued.id.clone());
            let expires = now + CALL_TIMEOUT + settings.start_timeout;
            reservations.reserve(
                queued.id.clone(),
                queued.opponent.clone(),
                queued.pace,
                expires,
            );
            cx.outbox.send(call, now);
            self.accepting = Some(queued);
        }
    }

    pub fn on_accept_reply(
        &mut self,
        id: &Id,
        reply: &Reply,
        reservations: &mut Reservations,
        cx: &mut Context,
    ) {
        let Some(mut queued) = self.accepting.take_if(|queued| queued.id == *id) else {
            return;
        };
        let in_doubt =
            queued.indeterminate_accepts > 0 || matches!(reply, Err(Failure::Indeterminate(_)));
        if reply.is_ok() || in_doubt {
            // An accept that is only slow may yet arrive.
            let grace = if reply.is_ok() {
                Duration::ZERO
            } else {
                SLOW_ACCEPT
            };
            let expires = cx.now() + cx.settings.challenge.start_timeout + grace;
            reservations.reserve(
                queued.id.clone(),
                queued.opponent.clone(),
                queued.pace,
                expires,
            );
        } else {
            reservations.release(&queued.id);
        }
        match reply {
            Ok(_) => self.note_answered(queued.id, cx.now()),
            Err(failure) if failure.is_daily_cap() => {
                self.decline(queued.id, DeclineReason::Later, cx);
            }
            Err(failure)
                if failure.is_transient() && queued.indeterminate_accepts < MAX_ATTEMPTS =>
            {
                queued.indeterminate_accepts += u32::from(in_doubt);
                self.enqueue(queued);
            }
            Err(failure) => {
                tracing::info!(challenge = %queued.id, "cannot accept the challenge: {failure}");
                self.note_answered(queued.id, cx.now());
            }
        }
    }

    /// Retries come first, then humans before bots, and rematches first within each.
    fn enqueue(&mut self, queued: QueuedChallenge) {
        self.waiting.push(queued);
        self.waiting.sort_by_key(|queued| {
            (
                queued.indeterminate_accepts == 0,
                queued.opponent.bot,
                !queued.rematch,
                queued.received_at,
            )
        });
    }

    fn decline(&mut self, id: Id, reason: DeclineReason, cx: &mut Context) {
        tracing::info!(challenge = %id, %reason, "challenge declined");
        let now = cx.now();
        cx.outbox
            .enqueue(Call::Decline(id.clone(), reason), now + DECLINE_LIFETIME);
        self.note_answered(id, now);
    }

    fn note_answered(&mut self, id: Id, now: Moment) {
        self.answered.push_back((id, now));
        self.answered
            .drain(..self.answered.len().saturating_sub(MAX_ANSWERED));
    }
}
