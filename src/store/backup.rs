//! Copies the database as it is at one moment, even while the bot writes to it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, bail};
use rusqlite::Connection;

use super::Location;

/// Writes the copy to `target`, which must not exist, and gives the number of games in it.
pub fn back_up(location: &Location, target: &Path) -> anyhow::Result<u32> {
    let name = target.display();
    let source = location
        .open_to_read()
        .map_err(|error| location.explain(&error))?;
    let source = source.with_context(|| {
        format!(
            "nothing is stored in {location}. If the bot keeps its games elsewhere, set \
             THRICE_DATA_DIR"
        )
    })?;
    // Creating the file claims the name in one step. SQLite then fills it.
    let file = match File::create_new(target) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} already exists; name a new file, or remove that one first")
        }
        Err(error) => bail!("cannot create {name}: {error}; name a file in a writable folder"),
    };
    let games = copy(&source, target, &file);
    if games.is_err() {
        // Half a copy must not pass for a backup.
        let _ = fs::remove_file(target);
    }
    games.with_context(|| format!("cannot copy {location} to {name}"))
}

fn copy(source: &Connection, target: &Path, file: &File) -> anyhow::Result<u32> {
    // SQLite would take a relative path that starts with `file:` for a URI.
    let target = std::path::absolute(target)?;
    let path = target.to_str().context("its path is not valid Unicode")?;
    source.execute("VACUUM INTO ?", [path])?;
    file.sync_all()?;
    let count = "SELECT count(*) FROM games";
    Ok(Connection::open(path)?.query_row(count, [], |row| row.get(0))?)
}
