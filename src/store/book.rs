//! The book entries that are stored beside the embedded book.

use rusqlite::Row;

use super::Location;
use super::database::Integrity;
use crate::engine::book::{Effort, Entry};

const INSERT: &str = "INSERT OR REPLACE INTO book (line, choices, nodes, net) VALUES (?, ?, ?, ?)";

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
            let nodes = i64::try_from(entry.effort.nodes).unwrap_or(i64::MAX);
            let values = (
                entry.line_text(),
                entry.choices_text(),
                nodes,
                entry.effort.net,
            );
            transaction.prepare_cached(INSERT)?.execute(values)?;
        }
        anyhow::Ok(transaction.commit()?)
    };
    save().map_err(|error| location.explain(&error))
}
