//! Lichess's rate limits, and a record of every time the bot breaks one.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::Millis;
use super::request::Route;

const MINUTE: Millis = 60_000;
const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;
/// What is counted, the most allowed, and in how long.
const LIMITS: [(Counter, usize, Millis); 9] = [
    (Counter::Calls(Route::EventStream), 30, 10 * MINUTE),
    (Counter::Calls(Route::Account), 30, 5 * MINUTE),
    (Counter::Calls(Route::Challenge), 25, MINUTE),
    (Counter::Calls(Route::Challenge), 200, DAY),
    (Counter::Calls(Route::ChallengeAi), 20, DAY),
    (Counter::Calls(Route::Join), 30, 10 * MINUTE),
    (Counter::FirstJoins, 4, HOUR),
    (Counter::FirstJoins, 15, DAY),
    (Counter::BotGames, 100, DAY),
];
/// More than any limit allows.
const MAX_USES_KEPT: usize = 256;
const MAX_VIOLATIONS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Counter {
    #[strum(to_string = "{0}")]
    Calls(Route),
    /// Of arenas that the bot has not been in before.
    FirstJoins,
    BotGames,
}

/// The calls of the last 60 seconds.
#[derive(Default)]
pub struct CallRate {
    pub times: VecDeque<Millis>,
    /// The most that there have ever been.
    pub peak: usize,
}

impl CallRate {
    fn add(&mut self, now: Millis) {
        let expired = self.times.partition_point(|&at| at + MINUTE <= now);
        self.times.drain(..expired);
        self.times.push_back(now);
        self.peak = self.peak.max(self.times.len());
    }
}

#[derive(Default)]
pub struct Limits {
    uses: BTreeMap<Counter, VecDeque<Millis>>,
    /// When each route must not be called, after a 429.
    back_offs: BTreeMap<Route, Range<Millis>>,
    pub all_calls: CallRate,
    /// All but moves.
    pub side_calls: CallRate,
    pub violations: Vec<String>,
}

impl Limits {
    /// At a limit, notes a violation and fails with the seconds until there is room.
    pub fn enforce(&mut self, counter: Counter, now: Millis) -> Result<(), u64> {
        let mut free_at = now;
        for (limited, most, span) in LIMITS {
            if limited == counter
                && let Some(uses) = self.uses.get(&counter)
                && uses.len() >= most
            {
                free_at = free_at.max(uses[uses.len() - most] + span);
            }
        }
        if free_at == now {
            return Ok(());
        }
        self.note_violation(format!("{counter} over its limit at {now}"));
        Err((free_at - now).div_ceil(1000))
    }

    pub fn spend(&mut self, counter: Counter, points: usize, now: Millis) {
        let uses = self.uses.entry(counter).or_default();
        uses.extend(std::iter::repeat_n(now, points));
        uses.drain(..uses.len().saturating_sub(MAX_USES_KEPT));
    }

    /// After a 429, anything that a game can do without must wait a minute. The 429 reaches the
    /// client `now`, but a paused client learns of it only at `read_at`. In that same millisecond
    /// it may still be acting on what came just before.
    pub fn note_429(&mut self, route: Route, now: Millis, read_at: Millis) {
        if !matches!(route, Route::Move | Route::GameStream) {
            self.back_offs.insert(route, read_at + 1..now + MINUTE);
        }
    }

    /// Counts a call as the client sends it. One that is refused or lost counts too.
    pub fn note_call(&mut self, route: Route, now: Millis) {
        self.all_calls.add(now);
        if route != Route::Move {
            self.side_calls.add(now);
        }
        if self
            .back_offs
            .get(&route)
            .is_some_and(|wait| wait.contains(&now))
        {
            self.note_violation(format!("{route} less than a minute after a 429, at {now}"));
        }
    }

    pub fn note_violation(&mut self, what: String) {
        if self.violations.len() < MAX_VIOLATIONS {
            self.violations.push(what);
        }
    }
}
