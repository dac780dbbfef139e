//! Keeps each kind of call within its rate limit, and backs off when it fails.
//! Moves and game streams are paced by their game instead.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{CallKind, Failure};
use crate::util::backoff::{Backoff, Waits, seconds};
use crate::util::time::Moment;

pub(super) const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(24 * 3600);
/// Lichess allows 200 points. The rest is left for `thrice challenge`, where a human costs 5.
const CHALLENGES_PER_DAY: usize = 170;
/// At least the minute that Lichess asks for after a 429, even with the jitter.
const PAUSE_AFTER_429: Waits = seconds(80, 600);
const PAUSE_AFTER_FAILURE: Waits = Duration::from_millis(500)..=Duration::from_secs(15);

/// At most so many calls in so long, a little under what Lichess allows.
fn windows(kind: CallKind) -> &'static [(usize, Duration)] {
    const FIVE_MINUTES: Duration = MINUTE.saturating_mul(5);
    const TEN_MINUTES: Duration = MINUTE.saturating_mul(10);
    match kind {
        CallKind::EventStream | CallKind::JoinArena => &[(25, TEN_MINUTES)],
        CallKind::Account => &[(20, FIVE_MINUTES)],
        CallKind::Challenge => &[(15, MINUTE), (CHALLENGES_PER_DAY, DAY)],
        _ => &[],
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Usage {
    /// When the calls still inside a window were sent, oldest first.
    sent: VecDeque<Moment>,
    paused_until: Moment,
    #[serde(skip)]
    failures: Backoff,
    #[serde(skip)]
    refusals: Backoff,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limiter(BTreeMap<CallKind, Usage>);

impl Limiter {
    /// The earliest moment for the next call of this kind.
    pub fn ready_at(&self, kind: CallKind) -> Moment {
        let Some(usage) = self.0.get(&kind) else {
            return Moment::EARLIEST;
        };
        let frees_up = |&(most, span): &(usize, Duration)| {
            Some(usage.sent[usage.sent.len().checked_sub(most)?] + span)
        };
        windows(kind)
            .iter()
            .filter_map(frees_up)
            .fold(usage.paused_until, Moment::max)
    }

    pub fn note_sent(&mut self, kind: CallKind, now: Moment) {
        if let Some(&(most, _)) = windows(kind).last() {
            let sent = &mut self.0.entry(kind).or_default().sent;
            sent.push_back(now);
            sent.drain(..sent.len().saturating_sub(most));
        }
    }

    pub fn note_outcome(
        &mut self,
        kind: CallKind,
        failure: Option<&Failure>,
        now: Moment,
        rng: &mut fastrand::Rng,
    ) {
        let usage = self.0.entry(kind).or_default();
        let retry_at = match failure {
            Some(Failure::RateLimited { retry_after }) => {
                usage.refusals.on_failure(PAUSE_AFTER_429, now, rng);
                let asked_for = now + retry_after.unwrap_or_default();
                usage.refusals.retry_at.max(asked_for)
            }
            // How soon the list of running games is needed again depends on the clocks.
            Some(_) if kind == CallKind::Playing => return,
            Some(failure) if failure.is_transient() => {
                usage.failures.on_failure(PAUSE_AFTER_FAILURE, now, rng);
                usage.failures.retry_at
            }
            _ => {
                (usage.failures, usage.refusals) = Default::default();
                return;
            }
        };
        usage.paused_until = usage.paused_until.max(retry_at);
    }

    /// When a kind of call that is held back next becomes free.
    pub fn next_release(&self, now: Moment) -> Moment {
        let releases = self.0.keys().map(|&kind| self.ready_at(kind));
        releases
            .filter(|&at| at > now)
            .min()
            .unwrap_or(Moment::NEVER)
    }

    /// What is left of the daily limit on challenges.
    pub fn challenges_left(&self, now: Moment) -> usize {
        let sent = self.0.get(&CallKind::Challenge).map_or(0, |usage| {
            usage.sent.iter().filter(|&&at| at + DAY > now).count()
        });
        CHALLENGES_PER_DAY.saturating_sub(sent)
    }

    /// Moves what an earlier process stored onto this one's clock.
    pub fn restore(&mut self, convert: impl Fn(Moment) -> Moment, now: Moment) {
        for usage in self.0.values_mut() {
            for at in &mut usage.sent {
                *at = convert(*at);
            }
            usage.sent.retain(|&at| at <= now);
            usage.paused_until = convert(usage.paused_until).min(now + MINUTE * 15);
        }
    }

    pub fn last_sent(&self) -> Option<Moment> {
        let last_of_each_kind = self.0.values().filter_map(|usage| usage.sent.back());
        last_of_each_kind.max().copied()
    }

    /// Takes in an earlier run's calls and pauses.
    pub fn add_earlier(&mut self, earlier: Self) {
        for (kind, mut theirs) in earlier.0 {
            let usage = self.0.entry(kind).or_default();
            usage.sent.append(&mut theirs.sent);
            usage.sent.make_contiguous().sort();
            usage.paused_until = usage.paused_until.max(theirs.paused_until);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Moment = Moment::after_epoch(DAY);

    #[test]
    fn an_eager_caller_stays_inside_every_window() {
        let mut limiter = Limiter::default();
        let mut now = START;
        let mut sent = Vec::new();
        while now < START + DAY * 3 {
            now = now.max(limiter.ready_at(CallKind::Challenge));
            limiter.note_sent(CallKind::Challenge, now);
            sent.push(now);
        }
        assert!(sent.len() > 3 * CHALLENGES_PER_DAY);
        assert!(sent.windows(26).all(|calls| calls[25] - calls[0] >= MINUTE));
        assert!(sent.windows(201).all(|calls| calls[200] - calls[0] >= DAY));
    }

    #[test]
    fn a_429_pauses_its_own_kind_for_at_least_a_minute() {
        for seed in 0..50 {
            let mut limiter = Limiter::default();
            limiter.note_outcome(
                CallKind::Accept,
                Some(&Failure::RateLimited { retry_after: None }),
                START,
                &mut fastrand::Rng::with_seed(seed),
            );
            assert!(limiter.ready_at(CallKind::Accept) >= START + MINUTE);
            assert_eq!(limiter.ready_at(CallKind::Decline), Moment::EARLIEST);
        }
    }
}
