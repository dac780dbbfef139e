//! Lichess's rate limits, and a record of every time the bot breaks one.

use std::collections::{HashMap, VecDeque};

use super::Millis;

const MINUTE: Millis = 60_000;
const DAY: Millis = 24 * 60 * MINUTE;
pub const BOT_GAME: &str = "bot_game";
/// What is counted, the most allowed, and in how long.
const LIMITS: [(&str, usize, Millis); 6] = [
    ("event_stream", 30, 10 * MINUTE),
    ("account", 30, 5 * MINUTE),
    ("challenge", 25, MINUTE),
    ("challenge", 200, DAY),
    ("join", 30, 10 * MINUTE),
    (BOT_GAME, 100, DAY),
];
const MAX_VIOLATIONS: usize = 1000;

#[derive(Default)]
pub struct Limits {
    used: HashMap<&'static str, VecDeque<Millis>>,
    told_to_wait: HashMap<&'static str, Millis>,
    pub violations: Vec<String>,
}

impl Limits {
    /// If `kind` is at a limit, the seconds until it is not. Asking then counts as a violation.
    pub fn exceeded(&mut self, kind: &str, now: Millis) -> Option<u64> {
        let used = self.used.get(kind)?;
        let frees_up = |&(_, most, span): &(&str, usize, Millis)| {
            Some(used[used.len().checked_sub(most)?] + span)
        };
        let until = LIMITS
            .iter()
            .filter(|limit| limit.0 == kind)
            .filter_map(frees_up)
            .max()
            .filter(|&until| until > now)?;
        self.violate(format!("{kind} over its limit at {now}"));
        Some((until - now).div_ceil(1000))
    }

    pub fn spend(&mut self, kind: &'static str, points: usize, now: Millis) {
        let used = self.used.entry(kind).or_default();
        used.extend(std::iter::repeat_n(now, points));
        used.drain(..used.len().saturating_sub(256));
    }

    /// After a 429, anything that a game can do without must wait a minute.
    pub fn note_429(&mut self, kind: &'static str, now: Millis) {
        if !matches!(kind, "move" | "game_stream") {
            self.told_to_wait.insert(kind, now + MINUTE);
        }
    }

    pub fn note_call(&mut self, kind: &str, now: Millis) {
        if self
            .told_to_wait
            .get(kind)
            .is_some_and(|&until| now < until)
        {
            self.violate(format!("{kind} less than a minute after a 429, at {now}"));
        }
    }

    pub fn violate(&mut self, what: String) {
        if self.violations.len() < MAX_VIOLATIONS {
            self.violations.push(what);
        }
    }
}
