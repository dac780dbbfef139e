//! Sets a damaged database aside, and starts a new one with the rows that can still be read.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Context;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::Location;
use super::database::{Integrity, companion};
use crate::problem::Problem;
use crate::whole_file::restrict_to_owner;

/// The remembered state comes first, as a bot that is starting may be about to read it.
const TABLES: [&str; 7] = [
    "memory",
    "games",
    "moves",
    "early_rating_changes",
    "reviews",
    "book",
    "set_aside_memory",
];

pub fn set_aside(path: &Path) -> anyhow::Result<()> {
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
    let aside = path.with_added_extension(format!("damaged-{time}"));
    // The database goes last, so that a new one never meets the old write-ahead log.
    for suffix in ["-shm", "-wal", ""] {
        match fs::rename(companion(path, suffix), companion(&aside, suffix)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            result => result.context("it is damaged, and cannot be renamed; move it aside")?,
        }
    }
    let _ = restrict_to_owner(&aside);
    let games = salvage(&aside, path).unwrap_or(0);
    let text = format!(
        "the history database was damaged, and is kept as {}. A new one has what could still be \
         read, with {games} games",
        aside.display()
    );
    Problem::StorageReplaced.notice(text).publish();
    Ok(())
}

/// Gives the number of games copied.
fn salvage(damaged: &Path, fresh: &Path) -> anyhow::Result<u32> {
    let Some(source) = Location::File(damaged.to_owned()).open_to_query()? else {
        return Ok(0);
    };
    let mut target = Location::File(fresh.to_owned()).open_to_write(&mut Integrity::Unchecked)?;
    for table in TABLES {
        let transaction = target.transaction()?;
        // Reading stops at a damaged page. The rows behind it are reached from the other end.
        if copy_rows(&source, table, "", &transaction).is_err() {
            let _ = copy_rows(&source, table, "ORDER BY rowid DESC", &transaction);
        }
        transaction.commit()?;
    }
    Ok(target.query_row("SELECT count(*) FROM games", [], |row| row.get(0))?)
}

/// A row that does not fit its table is left out.
fn copy_rows(
    source: &Connection,
    table: &str,
    order: &str,
    target: &Connection,
) -> rusqlite::Result<()> {
    let mut select = source.prepare(&format!("SELECT * FROM {table} {order}"))?;
    let columns = select.column_count();
    let names = Vec::from_iter(select.column_names()).join(", ");
    let places = vec!["?"; columns].join(", ");
    let mut insert = target.prepare(&format!("INSERT INTO {table} ({names}) VALUES ({places})"))?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let values: rusqlite::Result<Vec<Value>> =
            (0..columns).map(|column| row.get(column)).collect();
        let _ = values.and_then(|values| insert.execute(params_from_iter(values)));
    }
    Ok(())
}
