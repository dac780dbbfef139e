//! Accepts and declines incoming challenges, and keeps those that must wait in a short queue.

use std::collections::VecDeque;
use std::time::Duration;

use super::admission::{admit, can_wait_for};
use super::colors::ReversedOffers;
use super::pairing::{Agreement, Asker, Pairing, Reservations};
use super::policy;
use super::slots::Slots;
use crate::bot::context::Context;
use crate::bot::context::message::Action;
use crate::lichess::wire::Challenge;
use crate::lichess::{Call, CallKind, Failure, Id, Reply};
use crate::status::Measurement;
use crate::status::reasons::{Decline, RecentDecline, Rule, in_words};
use crate::store::Change;
use crate::util::time::Moment;

const DECLINE_LIFETIME: Duration = Duration::from_secs(300);
/// A repeat of an answered challenge is ignored for this long. One that comes later was
/// replayed because our answer never arrived.
const REPEAT_WINDOW: Duration = Duration::from_secs(30);
/// A challenge that has a slot gets this long to be accepted, even if `queue_time` is zero.
const LEAST_TIME_TO_ACCEPT: Duration = Duration::from_secs(30);
const MAX_ANSWERED: usize = 256;
const MAX_RECENT_DECLINES: usize = 20;
const MAX_ATTEMPTS: u32 = 5;

struct QueuedChallenge {
    id: Id,
    challenge: Challenge,
    pairing: Pairing,
    received_at: Moment,
    /// Accepts that may or may not have arrived. Their slot stays reserved.
    indeterminate_accepts: u32,
    /// Why the last accept failed.
    failure: Option<Failure>,
}

impl QueuedChallenge {
    fn reserve_until(&self, expires: Moment, reservations: &mut Reservations) {
        let agreement = Agreement {
            pairing: self.pairing.clone(),
            asker: Asker::Opponent,
        };
        reservations.insert(self.id.clone(), (agreement, expires));
    }
}

#[derive(Default)]
pub struct ChallengeQueue {
    /// In the order in which they will be accepted.
    waiting: Vec<QueuedChallenge>,
    accepting: Option<QueuedChallenge>,
    answered: VecDeque<(Id, Moment)>,
    /// Newest first.
    pub recent_declines: VecDeque<RecentDecline>,
}

impl ChallengeQueue {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// The names of those who wait, in their order.
    pub fn challengers(&self) -> Vec<String> {
        let waiting = self.waiting.iter();
        waiting
            .map(|queued| queued.challenge.challenger.label())
            .collect()
    }

    /// The first live game that a person is waiting for.
    pub fn persons_game(&self) -> Option<&Pairing> {
        let mut games = self.waiting.iter().map(|queued| &queued.pairing);
        games.find(|game| !game.opponent.bot && game.is_live())
    }

    /// Why an accept that is being tried again failed.
    pub fn failure(&self) -> Option<&Failure> {
        let mut pending = self.waiting.iter().chain(&self.accepting);
        pending.find_map(|queued| queued.failure.as_ref())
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
        let queued = QueuedChallenge {
            id,
            challenge: challenge.clone(),
            pairing: Pairing::of_challenge(challenge),
            received_at: cx.now(),
            indeterminate_accepts: 0,
            failure: None,
        };
        match policy::check_challenge(challenge, &cx.settings.challenge, &cx.state) {
            Ok(()) => self.enqueue(queued),
            Err(decline) => self.decline(queued, decline, cx),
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

    pub fn decline_all(&mut self, decline: &Decline, cx: &mut Context) {
        for queued in std::mem::take(&mut self.waiting) {
            self.decline(queued, decline.clone(), cx);
        }
    }

    /// Declines the challenges that have waited too long or have no room in the queue, and those
    /// that the colours, a rest, a daily limit, a new block or new settings rule out.
    pub fn decline_those_that_cannot_wait(
        &mut self,
        mut slots: Slots,
        reservations: &Reservations,
        reversed_offers: &mut ReversedOffers,
        cx: &mut Context,
    ) {
        let mut places = cx.settings.challenge.queue_size;
        for queued in std::mem::take(&mut self.waiting) {
            let verdict = if reservations.contains_key(&queued.id) {
                poll_waiting_time(&queued, None, cx)
            } else {
                admit_or_queue(&queued, &mut slots, &mut places, cx)
            };
            match verdict {
                Ok(()) => self.waiting.push(queued),
                Err(decline) => {
                    if decline.rule == Rule::Colors {
                        reversed_offers.add(&queued.pairing, cx.now());
                    }
                    self.decline(queued, decline, cx);
                }
            }
        }
    }

    /// Accepts the first challenge that has a slot. The slot is reserved before the call is sent,
    /// and until it is answered or overdue.
    pub fn accept_next(
        &mut self,
        slots: &Slots,
        reservations: &mut Reservations,
        cx: &mut Context,
    ) {
        let now = cx.now();
        let has_slot = |queued: &QueuedChallenge| {
            reservations.contains_key(&queued.id) || admit(&queued.pairing, slots, cx).is_ok()
        };
        if self.accepting.is_none()
            && cx.may_send(CallKind::Accept)
            && let Some(index) = self.waiting.iter().position(has_slot)
        {
            let queued = self.waiting.remove(index);
            queued.reserve_until(Moment::NEVER, reservations);
            cx.outbox.send(Call::Accept(queued.id.clone()), now);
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
        let may_have_arrived =
            queued.indeterminate_accepts > 0 || matches!(reply, Err(Failure::Indeterminate(_)));
        // An accept that got no answer may only be slow, and still start the game.
        if reply.is_ok() || may_have_arrived {
            queued.reserve_until(cx.now() + cx.settings.challenge.start_timeout, reservations);
        } else {
            reservations.remove(&queued.id);
        }
        match reply {
            Ok(_) => self.note_answered(queued.id, cx.now()),
            Err(failure) if failure.is_daily_cap() => {
                let decline = Decline::later(Rule::BotGamesCap, failure.to_string());
                self.decline(queued, decline, cx);
            }
            Err(failure)
                if failure.is_transient() && queued.indeterminate_accepts < MAX_ATTEMPTS =>
            {
                queued.indeterminate_accepts += u32::from(may_have_arrived);
                queued.failure = Some(failure.clone());
                self.enqueue(queued);
            }
            Err(failure) if failure.is_transient() => {
                let decline = Decline::later(Rule::AcceptFailed, failure.to_string());
                self.decline(queued, decline, cx);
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
                queued.challenge.challenger.is_bot(),
                queued.challenge.rematch_of.is_none(),
                queued.received_at,
            )
        });
    }

    fn decline(&mut self, queued: QueuedChallenge, decline: Decline, cx: &mut Context) {
        let now = cx.now();
        let from = queued.challenge.challenger.label();
        let reason = decline.reason;
        tracing::info!(
            challenge = %queued.id, from, %reason, rule = %decline, "challenge declined"
        );
        let call = Call::Decline(queued.id.clone(), reason);
        cx.outbox.enqueue(call, now + DECLINE_LIFETIME);
        cx.outbox.measure(Measurement::Decline(decline.rule));
        self.note_answered(queued.id, now);
        let at_ms = cx.timers.both_clocks().unix_ms_at(now);
        cx.outbox.push(Action::Save(Change::Decline {
            at_ms: at_ms as i64,
            rule: decline.rule.to_string(),
        }));
        self.recent_declines.push_front(RecentDecline {
            at_ms,
            challenger: from,
            rule: decline.rule.to_string(),
            values: decline.values,
            reason: reason.to_string(),
            told: in_words(reason).to_owned(),
        });
        self.recent_declines.truncate(MAX_RECENT_DECLINES);
    }

    fn note_answered(&mut self, id: Id, now: Moment) {
        self.answered.push_back((id, now));
        self.answered
            .drain(..self.answered.len().saturating_sub(MAX_ANSWERED));
    }
}

/// Gives a challenge one of `slots`, or failing that one of the `places` left in the queue.
fn admit_or_queue(
    queued: &QueuedChallenge,
    slots: &mut Slots,
    places: &mut usize,
    cx: &mut Context,
) -> Result<(), Decline> {
    let settings = &cx.settings.challenge;
    let game = &queued.pairing;
    policy::check_challenge(&queued.challenge, settings, &cx.state)?;
    match admit(game, slots, cx) {
        Ok(()) => {
            poll_waiting_time(queued, None, cx)?;
            slots.promise(game.clone());
        }
        Err(decline) if !can_wait_for(&decline, game) => return Err(decline),
        Err(mut no_room) if *places == 0 => {
            let size = settings.queue_size;
            no_room.values += &format!("; the queue is full (challenge.queue_size = {size})");
            return Err(no_room);
        }
        Err(no_room) => {
            poll_waiting_time(queued, Some(no_room), cx)?;
            *places -= 1;
        }
    }
    Ok(())
}

/// Fails once a challenge has waited too long, and until then schedules a wake-up for that.
fn poll_waiting_time(
    queued: &QueuedChallenge,
    no_room: Option<Decline>,
    cx: &mut Context,
) -> Result<(), Decline> {
    let mut longest_wait = cx.settings.challenge.queue_time;
    if no_room.is_none() {
        longest_wait = longest_wait.max(LEAST_TIME_TO_ACCEPT);
    }
    if !cx.timers.due_or_schedule(queued.received_at + longest_wait) {
        return Ok(());
    }
    let waited = humantime::format_duration(longest_wait);
    Err(match (no_room, &queued.failure) {
        (Some(no_room), _) => {
            Decline::later(Rule::QueueTime, format!("waited {waited} for {no_room}"))
        }
        (None, Some(failure)) => Decline::later(Rule::AcceptFailed, failure.to_string()),
        (None, None) => Decline::later(
            Rule::QueueTime,
            format!("could not be accepted in {waited}"),
        ),
    })
}
