//! Counts the last minute's calls of all kinds, to keep within the server's limit on them.

use std::collections::{BTreeMap, VecDeque};

use super::limits::MINUTE;
use super::{Call, CallKind, Id};
use crate::util::time::Moment;

struct SentCall {
    at: Moment,
    is_move: bool,
    game: Option<Id>,
}

/// The calls of the minute before the last [`Self::forget_old`], and any since.
#[derive(Default)]
pub struct RecentCalls {
    calls: VecDeque<SentCall>,
    // Totals of `calls`. They are read on the way to every move, where adding up would be slow.
    moves: usize,
    by_game: BTreeMap<Id, usize>,
}

impl RecentCalls {
    pub fn add(&mut self, call: &Call, at: Moment) {
        let (is_move, game) = (call.kind() == CallKind::Move, call.game().cloned());
        self.moves += usize::from(is_move);
        if let Some(game) = &game {
            *self.by_game.entry(game.clone()).or_default() += 1;
        }
        self.calls.push_back(SentCall { at, is_move, game });
    }

    pub fn forget_old(&mut self, now: Moment) {
        while let Some(old) = self.calls.pop_front_if(|call| call.at + MINUTE <= now) {
            self.moves -= usize::from(old.is_move);
            if let Some(count) = old.game.and_then(|game| self.by_game.get_mut(&game)) {
                *count -= 1;
            }
        }
        self.by_game.retain(|_, count| *count > 0);
    }

    pub fn all(&self) -> usize {
        self.calls.len()
    }

    pub fn besides_moves(&self) -> usize {
        self.calls.len() - self.moves
    }

    pub fn of_game(&self, game: &Id) -> usize {
        self.by_game.get(game).copied().unwrap_or(0)
    }

    /// The highest that the count will be in the next minute, if calls go at this steady rate.
    pub fn peak(&self, calls_a_minute: usize, now: Moment) -> usize {
        let before_it_expires = |(older, call): (usize, &SentCall)| {
            let minutes = (call.at + MINUTE - now).div_duration_f64(MINUTE);
            self.calls.len() - older + (calls_a_minute as f64 * minutes) as usize
        };
        let counts = self.calls.iter().enumerate().map(before_it_expires);
        counts.fold(calls_a_minute, usize::max)
    }

    /// When the count next falls.
    pub fn next_expiry(&self) -> Moment {
        let oldest = self.calls.front();
        oldest.map_or(Moment::NEVER, |call| call.at + MINUTE)
    }
}
