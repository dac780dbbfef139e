//! The account's latest games, in memory. Which results have been counted, the games of the last
//! day, each bot's colours and what to expect of each opponent are all read from here.

use std::collections::{HashMap, VecDeque};

use shakmaty::Color;

use super::{GameInfo, Outcome};
use crate::lichess::limits::DAY;
use crate::lichess::{Id, rating};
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

struct Start {
    id: Box<str>,
    /// In lower case.
    opponent: Box<str>,
    opponent_is_bot: bool,
    /// `started_ms` is by the server's clock, and `started_at` by our monotonic one.
    started_ms: i64,
    started_at: Moment,
}

pub struct Entry {
    id: Box<str>,
    pub started_at: Moment,
    /// Ours.
    color: Color,
    /// Until both sides have moved a game can be aborted, and so does not count as rated.
    is_rated: bool,
    pub rating_lead: i32,
    rating_change: Option<i32>,
    /// False for a game at a level, and for one that we forfeited.
    shows_strength: bool,
    known: Known,
    outcome: Outcome,
    pub level: Option<u8>,
}

impl Entry {
    /// What it did to our rating, which is a guess until the server has said.
    fn points(&self) -> Option<i32> {
        let score = self.outcome.score().filter(|_| self.is_rated)?;
        let guess = rating::points_for(score, self.rating_lead).round() as i32;
        Some(self.rating_change.unwrap_or(guess))
    }
}

/// Each list is in the order in which the games began.
#[derive(Default)]
pub struct Ledger {
    starts: VecDeque<Start>,
    by_opponent: HashMap<Box<str>, Vec<Entry>>,
}

impl Ledger {
    /// Adds a game, or what has been learned of it since. Nothing that was known is lost.
    pub fn enter(&mut self, info: &GameInfo, started_at: Moment) {
        let mut entry = Entry {
            id: info.id.as_str().into(),
            started_at,
            color: info.color(),
            is_rated: info.rated && info.plies >= 2,
            rating_lead: info.rating_lead(),
            rating_change: info.rating_change,
            shows_strength: info.level.is_none() && info.forfeit_cause().is_none(),
            known: Known::of(info),
            outcome: info.outcome,
            level: info.level,
        };
        let opponent: Box<str> = info.opponent.to_ascii_lowercase().into();
        let games = self.by_opponent.entry(opponent.clone()).or_default();
        if let Some(old) = games.iter_mut().rfind(|old| old.id == entry.id) {
            if entry.known >= old.known {
                entry.started_at = old.started_at;
                entry.rating_change = entry.rating_change.or(old.rating_change);
                *old = entry;
            }
            return;
        }
        let start = Start {
            id: entry.id.clone(),
            opponent,
            opponent_is_bot: info.opponent_is_bot,
            started_ms: info.started_ms,
            started_at,
        };
        games.insert(
            games.partition_point(|old| old.started_at <= started_at),
            entry,
        );
        // Making room first keeps even a game that is older than all the others, such as a long
        // correspondence game that has just ended.
        if self.starts.len() == MAX_GAMES {
            self.forget_oldest();
        }
        let place = self
            .starts
            .partition_point(|old| old.started_ms <= start.started_ms);
        self.starts.insert(place, start);
    }

    fn forget_oldest(&mut self) {
        if let Some(oldest) = self.starts.pop_front()
            && let Some(games) = self.by_opponent.get_mut(&oldest.opponent)
        {
            games.retain(|game| game.id != oldest.id);
            if games.is_empty() {
                self.by_opponent.remove(&oldest.opponent);
            }
        }
    }

    /// Returns the opponent, if the change was not known yet.
    pub fn set_rating_change(&mut self, game: &str, change: i32) -> Option<String> {
        let start = self.starts.iter().rfind(|start| *start.id == *game)?;
        let games = self.by_opponent.get_mut(&start.opponent)?;
        let entry = games.iter_mut().rfind(|entry| entry.id == start.id)?;
        let is_new = entry.rating_change.replace(change).is_none();
        is_new.then(|| start.opponent.to_string())
    }

    pub fn get(&self, game: &str) -> Option<&Entry> {
        let start = self.starts.iter().rfind(|start| *start.id == *game)?;
        let games = self.games_with(&start.opponent);
        games.iter().rfind(|entry| entry.id == start.id)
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
        (self.starts.len() == MAX_GAMES).then(|| self.starts[1].started_ms)
    }

    /// Running and aborted ones included, here and in the next two.
    pub fn games_with(&self, user: &str) -> &[Entry] {
        let games = self.by_opponent.get(user.to_ascii_lowercase().as_str());
        games.map_or(&[], Vec::as_slice)
    }

    /// In the last 24 hours.
    pub fn games_today_with(&self, user: &Id, now: Moment) -> &[Entry] {
        let games = self.games_with(user.as_str());
        &games[games.partition_point(|game| game.started_at + DAY <= now)..]
    }

    pub fn bot_games_today(&self, now: Moment) -> usize {
        let newest_first = self.starts.iter().rev();
        let today = newest_first.take_while(|start| start.started_at + DAY > now);
        today.filter(|start| start.opponent_is_bot).count()
    }

    /// How many more Whites than Blacks the user has had in rated games with us.
    pub fn extra_whites(&self, user: &Id) -> i32 {
        let rated = self
            .games_with(user.as_str())
            .iter()
            .filter(|game| game.is_rated);
        rated.map(|game| game.color.fold_wb(-1, 1)).sum()
    }

    /// Ours, with `color` and a rating that is `lead` above the user's.
    pub fn expected_score(&self, user: &str, color: Color, lead: i32) -> f32 {
        let games = self.games_with(user).iter();
        let telling = games.filter(|game| game.color == color && game.shows_strength);
        rating::expected_score(lead, telling.filter_map(|game| game.outcome.score()))
    }

    /// What one rated game with each colour is expected to do to our rating.
    pub fn expected_points(&self, user: &str, lead: i32) -> f32 {
        let scores = Color::ALL.map(|color| self.expected_score(user, color, lead));
        scores
            .iter()
            .map(|&score| rating::points_for(score, lead))
            .sum()
    }

    /// When each rated game with the user began, and what it did to our rating, newest first.
    pub fn points_against(&self, user: &str) -> impl Iterator<Item = (Moment, i32)> + Clone {
        let newest_first = self.games_with(user).iter().rev();
        newest_first.filter_map(|game| Some((game.started_at, game.points()?)))
    }
}
