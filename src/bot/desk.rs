//! Answers incoming challenges, and keeps those that must wait in a short queue.

use std::collections::VecDeque;
use std::time::Duration;

use super::context::Context;
use super::policy;
use super::slots::{Opponent, Slots};
use crate::lichess::wire::Challenge;
use crate::lichess::{Call, CallKind, DeclineReason, Failure, Id, Reply};
use crate::time::Moment;

const DECLINE_LIFETIME: Duration = Duration::from_secs(300);
/// A repeat of an answered challenge is ignored for this long. One that comes later was
/// replayed because our answer never arrived.
const REPEAT_WINDOW: Duration = Duration::from_secs(30);
const MAX_ANSWERED: usize = 256;
const MAX_ATTEMPTS: u32 = 5;

struct Waiting {
    id: Id,
    opponent: Opponent,
    rematch: bool,
    since: Moment,
    /// Accepts that may or may not have arrived. Their slot stays held.
    doubtful_attempts: u32,
}

#[derive(Default)]
pub struct Desk {
    /// In the order in which they will be accepted.
    queue: Vec<Waiting>,
    accepting: Option<Waiting>,
    answered: VecDeque<(Id, Moment)>,
}

impl Desk {
    pub fn waiting(&self) -> usize {
        self.queue.len()
    }

    pub fn has_human_waiting(&self) -> bool {
        self.queue.iter().any(|waiting| !waiting.opponent.bot)
    }

    pub fn receive(&mut self, id: Id, challenge: &Challenge, cx: &mut Context) {
        let is_repeat = self
            .answered
            .iter()
            .any(|(answered, at)| *answered == id && cx.now < *at + REPEAT_WINDOW);
        if is_repeat
            || self
                .queue
                .iter()
                .chain(&self.accepting)
                .any(|waiting| waiting.id == id)
        {
            return;
        }
        let challenger = &challenge.challenger;
        tracing::info!(challenge = %id, from = challenger.label(), "challenge received");
        match policy::objection(challenge, &cx.settings.challenge) {
            Some(reason) => self.decline(id, reason, cx),
            None => {
                let opponent = Opponent {
                    id: challenger.id.clone(),
                    bot: challenger.is_bot(),
                };
                self.enqueue(Waiting {
                    id,
                    opponent,
                    rematch: challenge.rematch_of.is_some(),
                    since: cx.now,
                    doubtful_attempts: 0,
                });
            }
        }
    }

    /// The challenge was cancelled, or has become a game.
    pub fn forget(&mut self, id: &Id, cx: &mut Context) {
        self.queue.retain(|waiting| waiting.id != *id);
        self.accepting.take_if(|waiting| waiting.id == *id);
        self.note_answered(id.clone(), cx.now);
        cx.withdraw(|call| matches!(call, Call::Decline(declined, _) if declined == id));
    }

    /// `may_accept` is false until the games already running are known.
    pub fn poll(&mut self, slots: &mut Slots, may_accept: bool, cx: &mut Context) {
        let queue_time = cx.settings.challenge.queue_time;
        let mut room = cx.settings.challenge.queue_size + slots.free(cx);
        for waiting in std::mem::take(&mut self.queue) {
            let has_slot = slots.holds(&waiting.id);
            // A challenge with a slot to go to gets its chance even if the queue's time is zero.
            let patience = if has_slot || slots.free(cx) > 0 {
                queue_time.max(REPEAT_WINDOW)
            } else {
                queue_time
            };
            if cx.draining
                || cx.reached(waiting.since + patience)
                || !has_slot && (room == 0 || is_over_daily_limit(&waiting.opponent, slots, cx))
            {
                self.decline(waiting.id, DeclineReason::Later, cx);
            } else if may_accept
                && (has_slot || slots.free(cx) > 0 && !is_busy_with(&waiting.opponent, slots, cx))
                && cx.may_call(CallKind::Accept)
            {
                room -= usize::from(!has_slot);
                self.accept(waiting, slots, cx);
            } else {
                room -= usize::from(!has_slot);
                self.queue.push(waiting);
            }
        }
    }

    fn accept(&mut self, waiting: Waiting, slots: &mut Slots, cx: &mut Context) {
        let call = Call::Accept(waiting.id.clone());
        slots.hold(
            waiting.id.clone(),
            waiting.opponent.clone(),
            cx.now + call.timeout() + cx.settings.challenge.start_timeout,
        );
        cx.try_call(call);
        self.accepting = Some(waiting);
    }

    pub fn accept_replied(&mut self, reply: &Reply, slots: &mut Slots, cx: &mut Context) {
        let Some(mut waiting) = self.accepting.take() else {
            return;
        };
        let in_doubt =
            waiting.doubtful_attempts > 0 || matches!(reply, Err(Failure::Indeterminate(_)));
        if reply.is_ok() || in_doubt {
            slots.hold(
                waiting.id.clone(),
                waiting.opponent.clone(),
                cx.now + cx.settings.challenge.start_timeout,
            );
        } else {
            slots.release(&waiting.id);
        }
        match reply {
            Err(
                Failure::Capped(_)
                | Failure::Refused {
                    opponent_capped_for: Some(_),
                    ..
                },
            ) => self.decline(waiting.id, DeclineReason::Later, cx),
            Err(failure) if failure.is_transient() && waiting.doubtful_attempts < MAX_ATTEMPTS => {
                waiting.doubtful_attempts += u32::from(in_doubt);
                self.enqueue(waiting);
            }
            Err(failure) => {
                tracing::info!(challenge = %waiting.id, "cannot accept the challenge: {failure}");
                self.note_answered(waiting.id, cx.now);
            }
            Ok(_) => self.note_answered(waiting.id, cx.now),
        }
    }

    fn enqueue(&mut self, waiting: Waiting) {
        self.queue.push(waiting);
        self.queue.sort_by_key(|waiting| {
            (
                waiting.doubtful_attempts == 0,
                waiting.opponent.bot,
                !waiting.rematch,
                waiting.since,
            )
        });
    }

    fn decline(&mut self, id: Id, reason: DeclineReason, cx: &mut Context) {
        tracing::info!(challenge = %id, %reason, "challenge declined");
        cx.post(Call::Decline(id.clone(), reason), DECLINE_LIFETIME);
        self.note_answered(id, cx.now);
    }

    fn note_answered(&mut self, id: Id, now: Moment) {
        self.answered.push_back((id, now));
        self.answered
            .drain(..self.answered.len().saturating_sub(MAX_ANSWERED));
    }
}

/// Whether a new game with this opponent would break Lichess's daily limit or ours.
pub fn is_over_daily_limit(opponent: &Opponent, slots: &Slots, cx: &Context) -> bool {
    let most = cx.settings.challenge.rules(opponent.bot).games_per_day;
    let played_enough = |id: &Id| {
        most > 0 && cx.memory.games_today_with(id, cx.now) + slots.promised_to(id) >= most
    };
    opponent.bot && cx.memory.bot_games_left(cx.now) <= slots.promised_to_bots()
        || opponent.id.as_ref().is_some_and(played_enough)
}

fn is_busy_with(opponent: &Opponent, slots: &Slots, cx: &Context) -> bool {
    let most = cx.settings.challenge.rules(opponent.bot).games_at_once;
    most > 0
        && opponent
            .id
            .as_ref()
            .is_some_and(|id| slots.playing_with(id) + slots.promised_to(id) >= most)
}
