//! Sets a damaged database aside, and makes a new one with every row that SQLite can still reach.
//!
//! The damaged file is first renamed to `salvage_marker`, and the new one gets its name only when
//! it is whole. A marker without a database therefore means that the copy must start again.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::Context;
use rusqlite::ErrorCode::{ConstraintViolation, TooBig, Unknown};
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, Statement, params_from_iter};

use super::backup::{dated, draft_of_copy};
use super::database::{companion, create, salvage_marker};
use super::refusal::shows_damage;
use crate::util::problem::Problem;
use crate::util::whole_file::restrict_to_owner;

/// A table's rowids grow by one with each save, so this would take a century.
const MAX_ROWID: i64 = 1 << 32;
/// Each of the first so many rowids in a damaged stretch is tried. Then the steps grow.
const SINGLE_STEPS: i64 = 4096;

pub fn set_aside(path: &Path) -> anyhow::Result<()> {
    let renamed = rename(path, &salvage_marker(path));
    renamed.context("it is damaged, and cannot be renamed; move it aside")
}

/// Does what is left to do after `set_aside`, in this run or an earlier one.
pub fn finish_salvage(path: &Path) -> anyhow::Result<()> {
    let marker = salvage_marker(path);
    if !marker.exists() {
        return Ok(());
    }
    let _ = restrict_to_owner(&marker);
    let outcome = if path.try_exists()? {
        "Another has already taken its place".to_owned()
    } else {
        // A kill may have left the write-ahead log behind.
        set_aside(path)?;
        copy(&marker, path).context("it is damaged, and its games cannot be copied yet")?
    };
    let aside = dated(path, "damaged", jiff::Timestamp::now());
    rename(&marker, &aside)?;
    let aside = aside.display();
    let text = format!("the history database was damaged, and is kept as {aside}. {outcome}");
    Problem::StorageReplaced.notice(text).publish();
    Ok(())
}

/// Renames whichever of a database's files are there.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    for suffix in ["", "-wal", "-shm"] {
        match fs::rename(companion(from, suffix), companion(to, suffix)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            result => result?,
        }
    }
    Ok(())
}

/// The copy has the damaged file's schema version, and is migrated like any other file. Gives a
/// sentence on the games kept and lost.
fn copy(damaged: &Path, path: &Path) -> anyhow::Result<String> {
    let source = Connection::open_with_flags(damaged, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // Without this pragma, SQLite refuses the whole of a file that is cut short.
    source.execute_batch("PRAGMA writable_schema = ON; BEGIN")?;
    let number = |query| unless_damaged(source.query_row(query, [], |row| row.get::<_, u32>(0)));
    let draft = draft_of_copy(path)?;
    let target = create(draft.path(), number("PRAGMA user_version")?.unwrap_or(0))?;
    // A game's moves are worth keeping even if its row in `games` is lost.
    target.execute_batch("PRAGMA foreign_keys = OFF; BEGIN")?;
    copy_tables(&source, &target)?;
    target.execute_batch("COMMIT")?;
    let whole_games = "SELECT count(*) FROM games JOIN moves USING (id)";
    let kept: u32 = target.query_row(whole_games, [], |row| row.get(0))?;
    // SQLite counts in an index, and either table's may have been spared.
    let stored = number("SELECT count(*) FROM games")?.max(number("SELECT count(*) FROM moves")?);
    let lost = match stored {
        Some(stored) => stored.saturating_sub(kept).to_string(),
        None => "an unknown number".to_owned(),
    };
    drop(target);
    draft.publish()?;
    Ok(format!(
        "A new one has all that could be read. Games kept: {kept}; lost in whole or part: {lost}"
    ))
}

fn copy_tables(source: &Connection, target: &Connection) -> rusqlite::Result<()> {
    let mut list = target.prepare(
        "SELECT tbl_name, group_concat(columns.name), group_concat('?')
        FROM sqlite_schema, pragma_table_info(tbl_name) AS columns
        WHERE sqlite_schema.type = 'table' GROUP BY tbl_name",
    )?;
    for row in list.query_map([], |row| row.try_into())? {
        let (table, columns, places): (String, String, String) = row?;
        let query = format!("SELECT {columns}, rowid FROM {table} WHERE rowid >= ?");
        let Some(mut select) = unless_damaged(source.prepare(&query))? else {
            continue;
        };
        let mut insert = target.prepare(&format!(
            "INSERT INTO {table} ({columns}) VALUES ({places})"
        ))?;
        let mut next = 0;
        while next < MAX_ROWID
            && unless_damaged(copy_rows(&mut select, &mut insert, &mut next))?.is_none()
        {
            next = skip_damage(&mut select, next)?;
        }
    }
    Ok(())
}

/// Copies from the rowid `next` on, and advances it. Fails at the first row that cannot be reached.
fn copy_rows(
    select: &mut Statement,
    insert: &mut Statement,
    next: &mut i64,
) -> rusqlite::Result<()> {
    let (start, columns) = (*next, insert.parameter_count());
    let mut rows = select.query([start])?;
    while let Some(row) = rows.next()? {
        let values: rusqlite::Result<Vec<Value>> =
            (0..columns).map(|column| row.get(column)).collect();
        let inserted = values.and_then(|values| insert.execute(params_from_iter(values)));
        // A row that does not fit its table is garbage, so its rowid cannot be trusted.
        if unless_damaged(inserted)?.is_some() {
            *next = row.get::<_, i64>(columns)?.clamp(start, MAX_ROWID) + 1;
        }
    }
    Ok(())
}

/// Gives the rowid to go on from when reading at `start` has failed. Nothing tells where a damaged
/// stretch ends, so rowids are tried until one can be read.
fn skip_damage(select: &mut Statement, start: i64) -> rusqlite::Result<i64> {
    let mut failed = start;
    while failed < MAX_ROWID {
        let trial = failed + 1 + (failed - start) / SINGLE_STEPS;
        if unless_damaged(select.exists([trial]))?.is_some() {
            break;
        }
        failed = trial;
    }
    // The last step may have passed over good rows.
    Ok(failed + 1)
}

/// None if damaged data is the cause. Any other error, such as a full disk, may pass, and so must
/// stop the copy rather than leave rows out of it.
fn unless_damaged<T>(result: rusqlite::Result<T>) -> rusqlite::Result<Option<T>> {
    let Err(error) = &result else {
        return result.map(Some);
    };
    match error.sqlite_error_code() {
        // A value that does not fit its column, or a table that the schema has lost.
        None | Some(ConstraintViolation | TooBig | Unknown) => Ok(None),
        _ if shows_damage(error) => Ok(None),
        _ => result.map(Some),
    }
}
