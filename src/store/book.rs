//! The book entries that are stored beside the embedded book.

use rusqlite::{Connection, Row, named_params};

use super::Location;
use super::database::Integrity;
use crate::engine::book::{Effort, Entry};

pub fn write(connection: &Connection, entry: &Entry) -> rusqlite::Result<()> {
    let mut statement = connection.prepare_cached(
        "INSERT OR REPLACE INTO book (line, choices, nodes, net)
        VALUES (:line, :choices, :nodes, :net)",
    )?;
    statement.execute(named_params! {
        ":line": entry.line_text(),
        ":choices": entry.choices_text(),
        ":nodes": i64::try_from(entry.effort.nodes).unwrap_or(i64::MAX),
        ":net": entry.effort.net,
    })?;
    Ok(())
}

/// None if it is damaged, which costs only that entry.
pub fn read(row: &Row) -> rusqlite::Result<Option<Entry>> {
    let line: String = row.get("line")?;
    let choices: String = row.get("choices")?;
    let nodes: i64 = row.get("nodes")?;
    let net: i64 = row.get("net")?;
    let (Ok(nodes), Ok(net)) = (nodes.try_into(), net.try_into()) else {
        return Ok(None);
    };
    Ok(Entry::parse(&line, &choices, Effort { nodes, net }).ok())
}

/// Saves all the entries or none, even while the bot runs.
pub fn save_book_entries(location: &Location, entries: &[Entry]) -> anyhow::Result<()> {
    let save = || {
        let mut connection = location.open_to_write(&mut Integrity::Unchecked)?;
        let transaction = connection.transaction()?;
        for entry in entries {
            write(&transaction, entry)?;
        }
        anyhow::Ok(transaction.commit()?)
    };
    save().map_err(|error| location.explain(&error))
}
