//! Queries. They work while the bot is writing.

use rusqlite::{Connection, OptionalExtension, Row, ToSql};
use serde::Serialize;

use super::record::clock_label;
use super::{GameInfo, GameRecord, Location, Outcome};

const WITH_MOVES: &str =
    "SELECT games.*, initial_fen, moves, clocks_ms, stats FROM games CROSS JOIN moves USING (id)";

#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// In any letter case.
    pub opponent: Option<String>,
    pub outcome: Option<Outcome>,
}

impl Filter {
    /// A `WHERE` clause that leaves out running games, and its parameters.
    fn clause(&self) -> (String, Vec<&dyn ToSql>) {
        let outcome = self.outcome.map_or("!= 'playing'".to_owned(), |outcome| {
            format!("= '{}'", outcome.word())
        });
        let opponent = if self.opponent.is_some() {
            "AND opponent = ?"
        } else {
            ""
        };
        (
            format!("WHERE outcome {outcome} {opponent}"),
            self.opponent
                .iter()
                .map(|name| name as &dyn ToSql)
                .collect(),
        )
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub wins: u32,
    pub draws: u32,
    pub losses: u32,
}

impl Tally {
    pub fn games(self) -> u32 {
        self.wins + self.draws + self.losses
    }

    fn add(&mut self, other: Self) {
        *self = Self {
            wins: self.wins + other.wins,
            draws: self.draws + other.draws,
            losses: self.losses + other.losses,
        };
    }
}

#[derive(Debug, Default)]
pub struct Scores {
    pub total: Tally,
    /// As White, then as Black.
    pub by_color: [Tally; 2],
    /// Fastest first.
    pub by_clock: Vec<(String, Tally)>,
}

const TALLY: &str = "sum(outcome = 'win'), sum(outcome = 'draw'), sum(outcome = 'loss')";

pub struct Reader {
    connection: Connection,
    location: Location,
}

impl Reader {
    /// None if nothing has been stored yet.
    pub fn open(location: &Location) -> anyhow::Result<Option<Self>> {
        let connection = location
            .open_to_read()
            .map_err(|error| location.explain(&error))?;
        Ok(connection.map(|connection| Self {
            connection,
            location: location.clone(),
        }))
    }

    /// Newest first.
    pub fn latest(&self, filter: &Filter, limit: u32) -> anyhow::Result<Vec<GameInfo>> {
        let (clause, parameters) = filter.clause();
        self.rows(
            &format!("SELECT * FROM games {clause} ORDER BY started_ms DESC LIMIT {limit}"),
            &parameters,
            info,
        )
    }

    pub fn game(&self, id: &str) -> anyhow::Result<Option<GameRecord>> {
        Ok(self
            .rows(&format!("{WITH_MOVES} WHERE id = ?"), &[&id], record)?
            .pop())
    }

    /// The games that were running when this account's bot last stopped.
    pub fn unfinished(&self, account: &str) -> anyhow::Result<Vec<GameRecord>> {
        self.rows(&format!("{WITH_MOVES} WHERE outcome = 'playing' AND account = ? COLLATE NOCASE ORDER BY started_ms DESC LIMIT 50"), &[&account], record)
    }

    /// Visits the last `limit` games, or all, oldest first and one at a time.
    pub fn each_game(
        &self,
        filter: &Filter,
        limit: Option<u32>,
        mut visit: impl FnMut(GameRecord) -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        let (clause, parameters) = filter.clause();
        let skip = match limit {
            Some(limit) => self.rows(
                &format!("SELECT count(*) FROM games {clause}"),
                &parameters,
                |row| row.get::<_, u32>(0),
            )?[0]
                .saturating_sub(limit),
            None => 0,
        };
        // Walking the index in order needs no sort, and so no memory.
        let from = WITH_MOVES.replace("FROM games", "FROM games INDEXED BY games_by_time");
        let mut statement = self.explained(self.connection.prepare(&format!(
            "{from} {clause} ORDER BY started_ms LIMIT -1 OFFSET {skip}"
        )))?;
        for game in self.explained(statement.query_map(&*parameters, record))? {
            visit(self.explained(game)?)?;
        }
        Ok(())
    }

    pub fn scores(&self, filter: &Filter) -> anyhow::Result<Scores> {
        let (clause, parameters) = filter.clause();
        let query = format!(
            "SELECT {TALLY}, initial_seconds, increment_seconds, we_are_white FROM games {clause} GROUP BY 4, 5, 6 ORDER BY 4, 5, 6"
        );
        let group = |row: &Row| {
            Ok((
                tally(row)?,
                clock_label(row.get(3)?, row.get(4)?),
                row.get::<_, bool>(5)?,
            ))
        };
        let mut scores = Scores::default();
        for (tally, clock, white) in self.rows(&query, &parameters, group)? {
            scores.total.add(tally);
            scores.by_color[usize::from(!white)].add(tally);
            match scores.by_clock.last_mut() {
                Some((last, sum)) if *last == clock => sum.add(tally),
                _ => scores.by_clock.push((clock, tally)),
            }
        }
        Ok(scores)
    }

    /// The most played first.
    pub fn scores_by_opponent(
        &self,
        filter: &Filter,
        limit: u32,
    ) -> anyhow::Result<Vec<(String, Tally)>> {
        let (clause, parameters) = filter.clause();
        let query = format!(
            "SELECT {TALLY}, opponent FROM games {clause} GROUP BY opponent ORDER BY count(*) DESC, opponent LIMIT {limit}"
        );
        self.rows(&query, &parameters, |row| Ok((row.get(3)?, tally(row)?)))
    }

    /// Our rating after rated games, as at most `points` + 1 pairs of time and rating, oldest first.
    pub fn ratings(&self, points: u32) -> anyhow::Result<Vec<(i64, i32)>> {
        const RATED: &str = "FROM games INDEXED BY games_rated WHERE rated AND rating IS NOT NULL AND outcome != 'playing'";
        // The last game before each of evenly spaced moments: a few hundred index seeks, however long the history.
        let query = format!(
            "WITH RECURSIVE span(first, last) AS (SELECT (SELECT min(started_ms) {RATED}), (SELECT max(started_ms) {RATED})),
                steps(step) AS (SELECT 0 UNION ALL SELECT step + 1 FROM steps WHERE step < ?1)
            SELECT started_ms, rating + coalesce(rating_change, 0) FROM games WHERE rowid IN (
                SELECT (SELECT rowid {RATED} AND started_ms <= first + (last - first) * step / ?1 ORDER BY started_ms DESC LIMIT 1) FROM steps, span)
            ORDER BY started_ms"
        );
        self.rows(&query, &[&points], |row| row.try_into())
    }

    pub fn memory(&self, account: &str) -> anyhow::Result<Option<String>> {
        self.explained(
            self.connection
                .query_row(
                    "SELECT json FROM memory WHERE account = ?",
                    [account],
                    |row| row.get(0),
                )
                .optional(),
        )
    }

    fn rows<T>(
        &self,
        query: &str,
        parameters: &[&dyn ToSql],
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        self.explained(
            self.connection
                .prepare(query)
                .and_then(|mut statement| statement.query_map(parameters, read)?.collect()),
        )
    }

    fn explained<T>(&self, result: rusqlite::Result<T>) -> anyhow::Result<T> {
        result.map_err(|error| self.location.explain(&error.into()))
    }
}

fn tally(row: &Row) -> rusqlite::Result<Tally> {
    Ok(Tally {
        wins: row.get(0)?,
        draws: row.get(1)?,
        losses: row.get(2)?,
    })
}

fn info(row: &Row) -> rusqlite::Result<GameInfo> {
    let outcome: String = row.get(13)?;
    let ending: String = row.get(14)?;
    Ok(GameInfo {
        id: row.get(0)?,
        url: row.get(1)?,
        started_ms: row.get(2)?,
        account: row.get(3)?,
        we_are_white: row.get(4)?,
        rating: row.get(5)?,
        rating_change: row.get(6)?,
        opponent: row.get(7)?,
        opponent_rating: row.get(8)?,
        opponent_is_bot: row.get(9)?,
        rated: row.get(10)?,
        initial_seconds: row.get(11)?,
        increment_seconds: row.get(12)?,
        outcome: Outcome::ALL
            .into_iter()
            .find(|known| known.word() == outcome)
            .unwrap_or(Outcome::Void),
        ending: (!ending.is_empty()).then(|| ending.as_str().into()),
        plies: row.get(15)?,
    })
}

/// Damaged clocks or statistics cost only themselves.
fn record(row: &Row) -> rusqlite::Result<GameRecord> {
    Ok(GameRecord {
        info: info(row)?,
        initial_fen: row.get(16)?,
        moves: row.get(17)?,
        clocks_ms: serde_json::from_str(&row.get::<_, String>(18)?).unwrap_or_default(),
        stats: serde_json::from_str(&row.get::<_, String>(19)?).unwrap_or_default(),
    })
}
