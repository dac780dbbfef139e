//! The limit that all calls share. Lichess's front end is thought to allow 180 a minute.

use std::collections::VecDeque;
use std::time::Duration;

use crate::time::Moment;

const MINUTE: Duration = Duration::from_secs(60);
/// This many 429s in a row are taken to come from the shared limit.
const REFUSALS_THAT_SHOW_THE_LIMIT: u32 = 2;
/// Refused calls may count against that limit too, so all the games together retry only this often.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// How much of the budget a call may use. A move is not asked: it is always sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// A clock may be running for want of it.
    Urgent,
    Normal,
    /// Nothing is lost if it waits.
    Background,
}

impl Priority {
    /// The tenths of a full burst that it may use up.
    fn tenths_of_burst(self) -> u32 {
        match self {
            Self::Urgent => 10,
            Self::Normal => 7,
            Self::Background => 5,
        }
    }

    /// With moves counted too, it waits once the last minute has had this many times the limit.
    fn ceiling_with_moves(self) -> Option<f64> {
        match self {
            Self::Urgent => None,
            Self::Normal => Some(2.75),
            Self::Background => Some(2.25),
        }
    }
}

/// A token bucket for every call but moves. It holds a third of a minute's calls, and the other
/// two thirds drip in, so no minute has more than the limit and no call waits long for a token.
pub struct CallBudget {
    per_minute: u32,
    full_at: Moment,
    /// When the calls of the last minute were sent, moves included.
    recent: VecDeque<Moment>,
    /// 429s, on any route, since a call last got through.
    refusals: u32,
}

impl CallBudget {
    pub fn new(per_minute: u32) -> Self {
        Self {
            per_minute,
            full_at: Moment::EARLIEST,
            recent: VecDeque::new(),
            refusals: 0,
        }
    }

    pub fn set_limit(&mut self, per_minute: u32) {
        self.per_minute = per_minute;
    }

    fn burst(&self) -> u32 {
        self.per_minute / 3
    }

    fn time_per_token(&self) -> Duration {
        MINUTE / (self.per_minute - self.burst())
    }

    /// The earliest moment for the next call of this priority.
    pub fn ready_at(&self, priority: Priority) -> Moment {
        let tokens = self.burst() / 10 * priority.tenths_of_burst();
        let has_token_at = self.full_at - self.time_per_token() * tokens.saturating_sub(1);
        let under_ceiling_at = priority.ceiling_with_moves().and_then(|times| {
            let ceiling = (f64::from(self.per_minute) * times) as usize;
            Some(self.recent[self.recent.len().checked_sub(ceiling)?] + MINUTE)
        });
        has_token_at
            .max(under_ceiling_at.unwrap_or_default())
            .max(self.retry_ready_at())
    }

    /// At once, unless the server is refusing everything. It binds a move that is sent again too.
    pub fn retry_ready_at(&self) -> Moment {
        match self.recent.back() {
            Some(&last) if self.refusals >= REFUSALS_THAT_SHOW_THE_LIMIT => last + RETRY_INTERVAL,
            _ => Moment::EARLIEST,
        }
    }

    pub fn note_refused(&mut self) {
        self.refusals = self.refusals.saturating_add(1);
    }

    pub fn note_served(&mut self) {
        self.refusals = 0;
    }

    /// When a priority that is held back next becomes free.
    pub fn next_release(&self, now: Moment) -> Moment {
        [Priority::Urgent, Priority::Normal, Priority::Background]
            .into_iter()
            .map(|priority| self.ready_at(priority))
            .filter(|&at| at > now)
            .min()
            .unwrap_or(Moment::NEVER)
    }

    pub fn note_call(&mut self, now: Moment) {
        self.full_at = self.full_at.max(now) + self.time_per_token();
        self.note_move(now);
    }

    pub fn note_move(&mut self, now: Moment) {
        while self.recent.front().is_some_and(|&at| at + MINUTE <= now) {
            self.recent.pop_front();
        }
        self.recent.push_back(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Moment = Moment::after_epoch(Duration::from_secs(1000));

    /// Sends all that may go at once, and counts them.
    fn use_up(budget: &mut CallBudget, priority: Priority) -> usize {
        let mut calls = 0;
        while budget.ready_at(priority) <= START {
            budget.note_call(START);
            calls += 1;
        }
        calls
    }

    #[test]
    fn an_eager_caller_gets_the_limit_and_no_more() {
        let mut budget = CallBudget::new(60);
        let mut now = START;
        let mut sent = Vec::new();
        for _ in 0..200 {
            now = now.max(budget.ready_at(Priority::Urgent));
            budget.note_call(now);
            sent.push(now);
        }
        assert_eq!(sent[59] - START, MINUTE);
        assert!(sent.windows(61).all(|calls| calls[60] - calls[0] > MINUTE));
    }

    #[test]
    fn lesser_calls_leave_tokens_for_urgent_ones() {
        let mut budget = CallBudget::new(60);
        assert_eq!(use_up(&mut budget, Priority::Background), 10);
        assert_eq!(use_up(&mut budget, Priority::Normal), 4);
        assert_eq!(use_up(&mut budget, Priority::Urgent), 6);
    }

    #[test]
    fn only_urgent_calls_go_when_moves_near_the_servers_limit() {
        let mut budget = CallBudget::new(60);
        for _ in 0..165 {
            budget.note_move(START);
        }
        assert_eq!(budget.ready_at(Priority::Normal), START + MINUTE);
        assert_eq!(use_up(&mut budget, Priority::Urgent), 20);
    }
}
