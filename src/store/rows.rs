//! Turns games into rows of the database, and back.

use rusqlite::{Connection, OptionalExtension, Row, named_params};

use super::{GameInfo, GameRecord, Outcome};
use crate::lichess::Ending;

/// A cross join keeps SQLite from starting at the bulky table.
pub const SELECT_RECORDS: &str =
    "SELECT games.*, initial_fen, moves, clocks_ms, stats FROM games CROSS JOIN moves USING (id)";

pub fn read_info(row: &Row) -> rusqlite::Result<GameInfo> {
    let outcome = read_outcome(row)?;
    let ending: String = row.get("ending")?;
    let ended_ms: Option<i64> = row.get("ended_ms")?;
    Ok(GameInfo {
        id: row.get("id")?,
        url: row.get("url")?,
        started_ms: row.get("started_ms")?,
        ended_ms: ended_ms.filter(|_| outcome != Outcome::Playing),
        account: row.get("account")?,
        we_are_white: row.get("we_are_white")?,
        rating: row.get("rating")?,
        rating_change: row.get("rating_change")?,
        opponent: row.get("opponent")?,
        opponent_rating: row.get("opponent_rating")?,
        opponent_is_bot: row.get("opponent_is_bot")?,
        rated: row.get("rated")?,
        initial_seconds: row.get("initial_seconds")?,
        increment_seconds: row.get("increment_seconds")?,
        outcome,
        ending: (!ending.is_empty()).then(|| ending.as_str().into()),
        plies: row.get("plies")?,
        may_lack_moves: row.get("may_lack_moves")?,
        level: row.get("level")?,
        in_arena: row.get("in_arena")?,
    })
}

pub fn read_outcome(row: &Row) -> rusqlite::Result<Outcome> {
    let word: String = row.get("outcome")?;
    Ok(word.parse().unwrap_or(Outcome::Void))
}

/// Damaged clocks or statistics cost only themselves.
pub fn read_record(row: &Row) -> rusqlite::Result<GameRecord> {
    let clocks: String = row.get("clocks_ms")?;
    let stats: String = row.get("stats")?;
    Ok(GameRecord {
        info: read_info(row)?,
        initial_fen: row.get("initial_fen")?,
        moves: row.get("moves")?,
        clocks_ms: serde_json::from_str(&clocks).unwrap_or_default(),
        stats: serde_json::from_str(&stats).unwrap_or_default(),
    })
}

pub fn find_record(connection: &Connection, id: &str) -> rusqlite::Result<Option<GameRecord>> {
    let query = format!("{SELECT_RECORDS} WHERE id = ?");
    connection
        .prepare_cached(&query)?
        .query_row([id], read_record)
        .optional()
}

/// Replaces whatever was stored of the game.
pub fn write_record(connection: &Connection, record: &GameRecord) -> anyhow::Result<()> {
    let info = &record.info;
    let mut into_games = connection.prepare_cached(
        "INSERT OR REPLACE INTO games (
            id, url, started_ms, ended_ms, account, we_are_white, rating, rating_change,
            opponent, opponent_rating, opponent_is_bot, rated, initial_seconds, increment_seconds,
            outcome, ending, plies, may_lack_moves, level, in_arena
        ) VALUES (
            :id, :url, :started_ms, :ended_ms, :account, :we_are_white, :rating, :rating_change,
            :opponent, :opponent_rating, :opponent_is_bot, :rated, :initial_seconds,
            :increment_seconds, :outcome, :ending, :plies, :may_lack_moves, :level, :in_arena
        )",
    )?;
    into_games.execute(named_params! {
        ":id": info.id,
        ":url": info.url,
        ":started_ms": info.started_ms,
        ":ended_ms": info.ended_ms,
        ":account": info.account,
        ":we_are_white": info.we_are_white,
        ":rating": info.rating,
        ":rating_change": info.rating_change,
        ":opponent": info.opponent,
        ":opponent_rating": info.opponent_rating,
        ":opponent_is_bot": info.opponent_is_bot,
        ":rated": info.rated,
        ":initial_seconds": info.initial_seconds,
        ":increment_seconds": info.increment_seconds,
        ":outcome": info.outcome.word(),
        ":ending": info.ending.as_ref().map(Ending::to_string).unwrap_or_default(),
        ":plies": info.plies,
        ":may_lack_moves": info.may_lack_moves,
        ":level": info.level,
        ":in_arena": info.in_arena,
    })?;
    let mut into_moves = connection.prepare_cached(
        "INSERT OR REPLACE INTO moves (id, initial_fen, moves, clocks_ms, stats)
        VALUES (:id, :initial_fen, :moves, :clocks_ms, :stats)",
    )?;
    into_moves.execute(named_params! {
        ":id": info.id,
        ":initial_fen": record.initial_fen,
        ":moves": record.moves,
        ":clocks_ms": serde_json::to_string(&record.clocks_ms)?,
        ":stats": serde_json::to_string(&record.stats)?,
    })?;
    Ok(())
}
