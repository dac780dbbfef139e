//! Queries. They work while the bot is writing.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use rusqlite::{Connection, Row, ToSql};
use serde::Serialize;
use shakmaty::{ByColor, Color};

use super::ratings::{self, Point, RatedGame};
use super::record::clock_label;
use super::rows::{SELECT_RECORDS, find_record, read_info, read_outcome, read_record};
use super::{GameInfo, GameRecord, GameReview, Location, Outcome, book, review, unix_now_ms};
use crate::engine::book::Book;
use crate::engine::net::Net;

/// How long a guessed ending is worth asking the server about.
const GUESS_LIFETIME_MS: i64 = 24 * 3600 * 1000;

/// Chooses among the finished games.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// In any letter case.
    pub opponent: Option<String>,
    /// Any part of the opponent's name, in any letter case.
    pub opponent_part: Option<String>,
    pub outcome: Option<Outcome>,
    /// Ours.
    pub color: Option<Color>,
    pub ended_since_ms: Option<i64>,
    /// Leave out the games played at a level, and those without a result.
    pub scored_only: bool,
    /// Leave out the games played at full strength.
    pub levels_only: bool,
}

/// A game's place in the order of ends.
#[derive(Clone, Debug, PartialEq)]
pub struct ListPosition {
    ended_ms: i64,
    id: String,
}

impl ListPosition {
    pub fn of(info: &GameInfo) -> Self {
        Self {
            ended_ms: info.ended_ms.unwrap_or(info.started_ms),
            id: info.id.clone(),
        }
    }
}

impl Filter {
    /// The same, with `scored_only`.
    pub(super) fn scored(&self) -> Self {
        Self {
            scored_only: true,
            ..self.clone()
        }
    }

    /// A `WHERE` clause and its parameters.
    fn clause(&self) -> (String, Vec<&dyn ToSql>) {
        let mut clause = match self.outcome {
            Some(outcome) => format!("WHERE outcome = '{}'", outcome.word()),
            None => "WHERE outcome != 'playing'".to_owned(),
        };
        let mut parameters: Vec<&dyn ToSql> = Vec::new();
        if let Some(opponent) = &self.opponent {
            clause += " AND opponent = ?";
            parameters.push(opponent);
        }
        if let Some(part) = &self.opponent_part {
            clause += " AND instr(lower(opponent), lower(?))";
            parameters.push(part);
        }
        if let Some(color) = self.color {
            clause += &format!(" AND we_are_white = {}", color.is_white());
        }
        if self.scored_only {
            clause += " AND level IS NULL AND outcome != 'void'";
        }
        if self.levels_only {
            clause += " AND level IS NOT NULL";
        }
        if let Some(since) = &self.ended_since_ms {
            // The plus keeps SQLite on the index that suits the rest of the query. Seeking by time
            // and then fetching each row is far slower when most games match.
            clause += " AND +ended_ms >= ?";
            parameters.push(since);
        }
        (clause, parameters)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub wins: u32,
    pub draws: u32,
    pub losses: u32,
}

impl Tally {
    pub fn of(outcome: Outcome, games: u32) -> Self {
        let count = |counted| if outcome == counted { games } else { 0 };
        Self {
            wins: count(Outcome::Win),
            draws: count(Outcome::Draw),
            losses: count(Outcome::Loss),
        }
    }

    pub fn games(self) -> u32 {
        self.wins + self.draws + self.losses
    }

    /// The score. Not a number if there are no games.
    pub fn percent(self) -> f64 {
        (100.0 * f64::from(self.wins) + 50.0 * f64::from(self.draws)) / f64::from(self.games())
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.wins += other.wins;
        self.draws += other.draws;
        self.losses += other.losses;
    }
}

/// A game played at a level counts only in `by_level`.
#[derive(Debug, Default)]
pub struct Scores {
    pub total: Tally,
    pub by_color: ByColor<Tally>,
    /// Fastest first.
    pub by_clock: Vec<(String, Tally)>,
    pub by_level: BTreeMap<u8, Tally>,
}

#[derive(Serialize)]
pub struct OpponentScore {
    pub opponent: String,
    #[serde(flatten)]
    pub tally: Tally,
    pub rating_change: i64,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Points {
    pub games: u32,
    /// Net, for our rating.
    pub points: i64,
}

/// All our games with one bot that have a result.
#[derive(Default)]
pub struct BotRecord {
    pub name: String,
    /// In the latest.
    pub rating: Option<i32>,
    pub by_color: ByColor<Points>,
}

pub struct Reader {
    connection: Connection,
    location: Location,
}

impl Reader {
    /// None if nothing has been stored yet.
    pub fn open(location: &Location) -> anyhow::Result<Option<Self>> {
        let connection = location
            .open_to_query()
            .map_err(|error| location.explain(&error))?;
        Ok(connection.map(|connection| Self {
            connection,
            location: location.clone(),
        }))
    }

    /// The games that ended last, newest first.
    pub fn latest(&self, filter: &Filter, limit: u32) -> anyhow::Result<Vec<GameInfo>> {
        self.page(filter, 0, limit)
    }

    /// As `latest`, after the first `skip`.
    pub fn page(&self, filter: &Filter, skip: u32, limit: u32) -> anyhow::Result<Vec<GameInfo>> {
        let (clause, parameters) = filter.clause();
        let query = format!(
            "SELECT * FROM games {clause}
            ORDER BY ended_ms DESC, id DESC LIMIT {limit} OFFSET {skip}"
        );
        self.rows(&query, &parameters, read_info)
    }

    pub fn count(&self, filter: &Filter) -> anyhow::Result<u32> {
        let (clause, parameters) = filter.clause();
        let query = format!("SELECT count(*) FROM games {clause}");
        Ok(self.rows(&query, &parameters, |row| row.get(0))?[0])
    }

    pub fn game(&self, id: &str) -> anyhow::Result<Option<GameRecord>> {
        self.explained(find_record(&self.connection, id))
    }

    pub fn review(&self, game: &str) -> anyhow::Result<Option<GameReview>> {
        self.explained(review::find(&self.connection, game))
    }

    /// A few of the games that lack a current review, newest first, from those that ended
    /// `before`.
    pub fn unreviewed(&self, before: Option<&ListPosition>) -> anyhow::Result<Vec<GameRecord>> {
        let query = format!(
            "{SELECT_RECORDS} WHERE (ended_ms, id) < (?, ?)
                AND outcome IN ('win', 'draw', 'loss') AND plies >= 2
                AND NOT EXISTS (
                    SELECT 1 FROM reviews
                    WHERE reviews.id = games.id AND reviews.plies = games.plies
                        AND reviews.version >= ?
                )
            ORDER BY ended_ms DESC, id DESC LIMIT 10"
        );
        let ended_ms = before.map_or(i64::MAX, |position| position.ended_ms);
        let id = before.map_or("", |position| &position.id);
        self.rows(&query, &[&ended_ms, &id, &review::VERSION], read_record)
    }

    /// This account's games with no last state from the server: those that were running when its
    /// bot last stopped, and those of the last day whose ending is a guess or may lack moves.
    pub fn unfinished(&self, account: Option<&str>) -> anyhow::Result<Vec<GameRecord>> {
        // The first condition is that of the index `games_unfinished`, word for word.
        let query = format!(
            "{SELECT_RECORDS}
            WHERE (outcome = 'playing' OR ending = 'unknownFinish' OR may_lack_moves)
                AND (outcome = 'playing' OR ended_ms >= ?)
                AND account = coalesce(?, account) COLLATE NOCASE
            ORDER BY outcome = 'playing' DESC, started_ms DESC LIMIT 50"
        );
        let since = unix_now_ms() - GUESS_LIFETIME_MS;
        self.rows(&query, &[&since, &account], read_record)
    }

    /// Visits the last `limit` games, or all, oldest first and one at a time.
    pub fn each_game(
        &self,
        filter: &Filter,
        limit: Option<u32>,
        mut visit: impl FnMut(GameRecord) -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        let (clause, parameters) = filter.clause();
        // An index gives this order, so nothing is sorted or held in memory.
        let query = match limit {
            None => format!("{SELECT_RECORDS} {clause} ORDER BY ended_ms, id"),
            Some(limit) => format!(
                "{SELECT_RECORDS} WHERE id IN (
                    SELECT id FROM games {clause} ORDER BY ended_ms DESC, id DESC LIMIT {limit}
                ) ORDER BY ended_ms, id"
            ),
        };
        let mut statement = self.explained(self.connection.prepare(&query))?;
        for game in self.explained(statement.query_map(&*parameters, read_record))? {
            visit(self.explained(game)?)?;
        }
        Ok(())
    }

    pub fn scores(&self, filter: &Filter) -> anyhow::Result<Scores> {
        const GROUP: &str = "initial_seconds, increment_seconds, we_are_white, outcome, level";
        let (clause, parameters) = filter.clause();
        let query = format!(
            "SELECT {GROUP}, count(*) AS games FROM games {clause}
            GROUP BY {GROUP} ORDER BY {GROUP}"
        );
        let mut scores = Scores::default();
        self.rows(&query, &parameters, |row| {
            let clock = clock_label(row.get("initial_seconds")?, row.get("increment_seconds")?);
            let tally = Tally::of(read_outcome(row)?, row.get("games")?);
            if let Some(level) = row.get("level")? {
                *scores.by_level.entry(level).or_default() += tally;
                return Ok(());
            }
            scores.total += tally;
            scores.by_color[Color::from_white(row.get("we_are_white")?)] += tally;
            match scores.by_clock.last_mut() {
                Some((last, sum)) if *last == clock => *sum += tally,
                _ => scores.by_clock.push((clock, tally)),
            }
            Ok(())
        })?;
        Ok(scores)
    }

    /// At full strength, the most played first.
    pub(super) fn scores_by_opponent(
        &self,
        filter: &Filter,
        limit: u32,
    ) -> anyhow::Result<Vec<OpponentScore>> {
        let filter = filter.scored();
        let (clause, parameters) = filter.clause();
        let query = format!(
            "SELECT opponent, sum(outcome = 'win') AS wins, sum(outcome = 'draw') AS draws,
                sum(outcome = 'loss') AS losses, coalesce(sum(rating_change), 0) AS change
            FROM games {clause}
            GROUP BY opponent ORDER BY count(*) DESC, opponent LIMIT {limit}"
        );
        self.rows(&query, &parameters, |row| {
            let tally = Tally {
                wins: row.get("wins")?,
                draws: row.get("draws")?,
                losses: row.get("losses")?,
            };
            Ok(OpponentScore {
                opponent: row.get("opponent")?,
                tally,
                rating_change: row.get("change")?,
            })
        })
    }

    pub fn bot_records(&self) -> anyhow::Result<Vec<BotRecord>> {
        // SQLite takes the name and the rating from the row that has the maximum.
        let query = "SELECT opponent, opponent_rating, sum(we_are_white), sum(NOT we_are_white),
                coalesce(sum(rating_change * we_are_white), 0),
                coalesce(sum(rating_change * NOT we_are_white), 0), max(ended_ms)
            FROM games WHERE opponent_is_bot AND outcome IN ('win', 'draw', 'loss')
            GROUP BY opponent";
        self.rows(query, &[], |row| {
            let (name, rating, whites, blacks, white_points, black_points) = row.try_into()?;
            let [white, black] = [(whites, white_points), (blacks, black_points)]
                .map(|(games, points)| Points { games, points });
            let by_color = ByColor { white, black };
            Ok(BotRecord {
                name,
                rating,
                by_color,
            })
        })
    }

    /// Our rating after rated games, oldest first, as at most `steps` + 1 points.
    pub fn ratings(&self, steps: usize) -> anyhow::Result<Vec<Point>> {
        let query = "SELECT started_ms, ended_ms, rating, rating_change FROM games
            WHERE rated AND rating IS NOT NULL AND outcome != 'playing'
            ORDER BY ended_ms, started_ms";
        // By position, as looking up the names in each of 100,000 rows would take most of the time.
        let games = self.rows(query, &[], |row| {
            Ok(RatedGame {
                started_ms: row.get(0)?,
                ended_ms: row.get(1)?,
                rating_at_start: row.get(2)?,
                change: row.get::<_, Option<i32>>(3)?.unwrap_or(0),
            })
        })?;
        Ok(ratings::thin(ratings::series(&games), steps))
    }

    /// The embedded book with the stored entries. None if there are none.
    pub fn book(&self) -> anyhow::Result<Option<Book>> {
        let rows = self.rows("SELECT * FROM book", &[], book::read)?;
        let entries = Vec::from_iter(rows.into_iter().flatten());
        if entries.is_empty() {
            return Ok(None);
        }
        let mut book = Book::embedded().clone();
        book.merge(entries, Net::embedded_checksum());
        Ok(Some(book))
    }

    pub fn memory(&self, account: &str) -> anyhow::Result<Option<String>> {
        // The plus keeps SQLite off the index, which if damaged could wrongly say "none".
        let query = "SELECT json FROM memory WHERE +account = ? LIMIT 1";
        Ok(self.rows(query, &[&account], |row| row.get("json"))?.pop())
    }

    /// The one whose state was saved last.
    pub fn latest_account(&self) -> anyhow::Result<Option<String>> {
        let query = "SELECT account FROM memory WHERE json_valid(json)
            ORDER BY json ->> '$.saved_at.unix_time.secs'";
        Ok(self.rows(query, &[], |row| row.get(0))?.pop())
    }

    /// Every account's.
    pub fn memories(&self) -> anyhow::Result<Vec<String>> {
        self.rows("SELECT json FROM memory", &[], |row| row.get("json"))
    }

    pub(super) fn rows<T>(
        &self,
        query: &str,
        parameters: &[&dyn ToSql],
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        let mut statement = self.explained(self.connection.prepare(query))?;
        let rows = self.explained(statement.query_map(parameters, read))?;
        self.explained(rows.collect())
    }

    fn explained<T>(&self, result: rusqlite::Result<T>) -> anyhow::Result<T> {
        result.map_err(|error| self.location.explain(&error.into()))
    }
}
