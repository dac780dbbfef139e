//! The budget for calls that can wait, such as chat and matchmaking. Every call counts towards it,
//! but it never holds back one that a game depends on. The lobby keeps those within the server's
//! limit, by taking fewer games.

use std::collections::VecDeque;
use std::time::Duration;

use super::CallKind;
use crate::time::Moment;

const MINUTE: Duration = Duration::from_secs(60);

pub struct CallBudget {
    pub per_minute: u32,
    /// When the calls of the last minute were sent: all of them, and all but the moves.
    all: VecDeque<Moment>,
    besides_moves: VecDeque<Moment>,
}

impl CallBudget {
    pub fn new(per_minute: u32) -> Self {
        Self {
            per_minute,
            all: VecDeque::new(),
            besides_moves: VecDeque::new(),
        }
    }

    /// The earliest moment for the next call of this kind.
    pub fn ready_at(&self, kind: CallKind) -> Moment {
        match kind {
            CallKind::Move
            | CallKind::GameStream
            | CallKind::EventStream
            | CallKind::Playing
            | CallKind::GameAction
            | CallKind::Accept
            | CallKind::Cancel
            | CallKind::Withdraw => Moment::EARLIEST,
            _ => self.has_room_at(),
        }
    }

    /// Moves count too, against two and a half times the budget: 150 of the server's 180.
    pub fn has_room_at(&self) -> Moment {
        let under = |sent: &VecDeque<Moment>, most: usize| match sent.len().checked_sub(most) {
            Some(index) => sent[index] + MINUTE,
            None => Moment::EARLIEST,
        };
        let most = self.per_minute as usize;
        under(&self.besides_moves, most).max(under(&self.all, most * 5 / 2))
    }

    pub fn note_sent(&mut self, kind: CallKind, now: Moment) {
        for sent in [&mut self.all, &mut self.besides_moves] {
            sent.drain(..sent.partition_point(|&at| at + MINUTE <= now));
        }
        self.all.push_back(now);
        if kind != CallKind::Move {
            self.besides_moves.push_back(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_holds_back_chat_but_no_stream() {
        let start = Moment::after_epoch(MINUTE);
        for (kind, calls) in [(CallKind::Chat, 60), (CallKind::Move, 150)] {
            let mut budget = CallBudget::new(60);
            for _ in 0..calls {
                assert!(budget.ready_at(CallKind::Chat) <= start);
                budget.note_sent(kind, start);
            }
            assert_eq!(budget.ready_at(CallKind::Chat), start + MINUTE);
            assert!(budget.ready_at(CallKind::GameStream) <= start);
        }
    }
}
