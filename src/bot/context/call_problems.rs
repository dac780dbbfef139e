//! Reports the calls that fail and the waits that Lichess imposes, and the end of each.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::bot::context::timers::Timers;
use crate::lichess::{CallKind, Failure};
use crate::util::problem::{Notice, Problem};
use crate::util::time::Moment;

#[derive(Default)]
pub struct CallProblems {
    failing: BTreeSet<CallKind>,
    rate_limited_until: Option<Moment>,
    bot_games_capped_until: Option<Moment>,
}

impl CallProblems {
    pub fn is_failing(&self, kind: CallKind) -> bool {
        self.failing.contains(&kind)
    }

    pub fn on_rate_limited(&mut self, kind: CallKind, until: Moment, now: Moment) -> Notice {
        self.rate_limited_until = self.rate_limited_until.max(Some(until));
        Problem::RateLimit.notice(format!(
            "Lichess is rate limiting {kind} calls; pausing those for {} s",
            (until - now).as_secs()
        ))
    }

    pub fn on_bot_games_capped(&mut self, wait: Duration, now: Moment) -> Notice {
        self.bot_games_capped_until = Some(now + wait);
        Problem::BotGamesCap.notice(format!(
            "the daily limit of games against bots is reached; playing only humans for {} min",
            wait.as_secs().div_ceil(60)
        ))
    }

    /// Gives a notice when a kind of call starts to fail, and when it is answered again. A
    /// refusal is an answer.
    pub fn on_outcome(&mut self, kind: CallKind, failure: Option<&Failure>) -> Option<Notice> {
        // Moves and streams report their own failures, and the other kinds are tried again soon.
        let is_followed = matches!(
            kind,
            CallKind::Accept
                | CallKind::Challenge
                | CallKind::OnlineBots
                | CallKind::Account
                | CallKind::Playing
        );
        let notice = match failure {
            _ if !is_followed => return None,
            Some(Failure::RateLimited { .. }) => return None,
            Some(failure) if failure.is_transient() => {
                let is_new = self.failing.insert(kind);
                let text = format!("{kind} calls are failing: {failure}. Trying again");
                is_new.then(|| Problem::Call.notice(text))
            }
            _ => {
                let was_failing = self.failing.remove(&kind);
                was_failing.then(|| Problem::Call.over(format!("{kind} calls work again")))
            }
        };
        Some(notice?.about(kind))
    }

    /// Gives the notices of the waits that have ended.
    pub fn take_ended(&mut self, timers: &mut Timers) -> Vec<Notice> {
        let mut ended = Vec::new();
        if let Some(until) = self.rate_limited_until
            && timers.due_or_schedule(until)
        {
            self.rate_limited_until = None;
            ended.push(Problem::RateLimit.over("no kind of call is paused any more"));
        }
        if let Some(until) = self.bot_games_capped_until
            && timers.due_or_schedule(until)
        {
            self.bot_games_capped_until = None;
            ended.push(Problem::BotGamesCap.over("games with bots are allowed again"));
        }
        ended
    }
}
