//! The account's latest games, as the history has them. Which results have been counted, the
//! games of the last day and each bot's colours are all read from here.

use std::collections::VecDeque;

use shakmaty::Color;

use crate::lichess::Id;
use crate::lichess::limits::DAY;
use crate::store::{GameInfo, Outcome};
use crate::util::time::Moment;

/// Seven weeks of a bot that plays all the games with bots that Lichess allows.
pub const MAX_GAMES: usize = 5000;

/// How much the server has told of a game's end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    NoResult,
    /// The result has come, but the last moves may be missing.
    Result,
    ResultAndMoves,
}

impl Known {
    pub fn of(info: &GameInfo) -> Self {
        match (info.outcome, info.may_lack_moves) {
            (Outcome::Playing, _) => Self::NoResult,
            (_, true) if info.has_guessed_ending() => Self::NoResult,
            (_, true) => Self::Result,
            (_, false) => Self::ResultAndMoves,
        }
    }
}

pub struct Entry {
    id: Box<str>,
    /// `started_ms` is by the server's clock, and `started_at` by our monotonic one.
    started_ms: i64,
    started_at: Moment,
    opponent: Box<str>,
    opponent_is_bot: bool,
    /// The opponent's colour, if the game counts towards the balance of colours.
    counted_color: Option<Color>,
    known: Known,
    outcome: Outcome,
    pub level: Option<u8>,
}

impl Entry {
    fn is_with(&self, user: &Id) -> bool {
        self.opponent.eq_ignore_ascii_case(user.as_str())
    }
}

/// In the order in which the games began.
#[derive(Default)]
pub struct Ledger(VecDeque<Entry>);

impl Ledger {
    /// Adds a game, or what has been learned of it since. Nothing that was known is lost.
    pub fn enter(&mut self, info: &GameInfo, started_at: Moment) {
        let entry = Entry {
            id: info.id.as_str().into(),
            started_ms: info.started_ms,
            started_at,
            opponent: info.opponent.as_str().into(),
            opponent_is_bot: info.opponent_is_bot,
            // Until both sides have moved it can be aborted, and that must not earn a bot a White.
            counted_color: (info.rated && info.plies >= 2).then(|| !info.color()),
            known: Known::of(info),
            outcome: info.outcome,
            level: info.level,
        };
        match self.0.iter_mut().rfind(|old| old.id == entry.id) {
            Some(old) if old.known > entry.known => {}
            Some(old) => {
                *old = Entry {
                    started_ms: old.started_ms,
                    started_at: old.started_at,
                    ..entry
                }
            }
            None => {
                // Making room first keeps even a game that is older than all the others, such as a
                // long correspondence game that has just ended.
                if self.0.len() == MAX_GAMES {
                    self.0.pop_front();
                }
                let place = self
                    .0
                    .partition_point(|old| old.started_ms <= entry.started_ms);
                self.0.insert(place, entry);
            }
        }
    }

    pub fn get(&self, game: &str) -> Option<&Entry> {
        self.0.iter().rfind(|entry| *entry.id == *game)
    }

    pub fn outcome(&self, game: &Id) -> Option<Outcome> {
        Some(self.get(game.as_str())?.outcome)
    }

    pub fn known(&self, game: &str) -> Known {
        self.get(game).map_or(Known::NoResult, |entry| entry.known)
    }

    /// Games that began before this may have been dropped to make room. The first entry does not
    /// count, as it may be older than some that were.
    pub fn remembers_since_ms(&self) -> Option<i64> {
        (self.0.len() == MAX_GAMES).then(|| self.0[1].started_ms)
    }

    fn games_today(&self, now: Moment) -> impl Iterator<Item = &Entry> {
        let newest_first = self.0.iter().rev();
        newest_first.take_while(move |entry| entry.started_at + DAY > now)
    }

    /// In the last 24 hours, running and aborted ones included.
    pub fn games_today_with(&self, user: &Id, now: Moment) -> usize {
        self.games_today(now)
            .filter(|entry| entry.is_with(user))
            .count()
    }

    pub fn bot_games_today(&self, now: Moment) -> usize {
        self.games_today(now)
            .filter(|entry| entry.opponent_is_bot)
            .count()
    }

    /// How many more Whites than Blacks the user has had in rated games with us.
    pub fn extra_whites(&self, user: &Id) -> i32 {
        let games = self.0.iter().filter(|entry| entry.is_with(user));
        let colors = games.filter_map(|entry| entry.counted_color);
        colors.map(|color| color.fold_wb(1, -1)).sum()
    }
}
