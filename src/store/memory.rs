//! Each account's remembered state. To the store it is only text.

use rusqlite::Connection;

use super::Location;

pub fn write(connection: &Connection, account: &str, json: &str) -> rusqlite::Result<()> {
    let insert = "INSERT OR REPLACE INTO memory (account, json) VALUES (?, ?)";
    connection.execute(insert, [account, json])?;
    Ok(())
}

/// Keeps a copy of state that cannot be understood, in the table `set_aside_memory`, and removes
/// it from use.
pub fn set_memory_aside(location: &Location, account: &str) -> anyhow::Result<()> {
    let set_aside = || {
        let mut connection = location.open_if_current()?;
        let transaction = connection.transaction()?;
        transaction.execute(
            "INSERT INTO set_aside_memory SELECT account, json FROM memory WHERE account = ?",
            [account],
        )?;
        transaction.execute("DELETE FROM memory WHERE account = ?", [account])?;
        anyhow::Ok(transaction.commit()?)
    };
    set_aside().map_err(|error| location.explain(&error))
}
