//! Copies the database as it is at one moment, even while the bot writes to it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use rusqlite::Connection;

use super::Location;
use crate::util::whole_file::{Draft, remove_drafts, restrict_to_owner};

/// Writes the copy as a draft of `target`, which must not exist, and gives the number of games in
/// it too. Dropping the future leaves no file.
pub async fn draft_backup(location: &Location, target: &Path) -> anyhow::Result<(Draft, u32)> {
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
    let draft = match Draft::of_new_file(target) {
        Ok(draft) => draft,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} already exists; name a new file, or remove that one first")
        }
        Err(error) => bail!("cannot create {name}: {error}; name a file in a writable folder"),
    };
    let path = draft.path().to_owned();
    // Some file systems, such as a memory stick's, have no modes.
    let _ = restrict_to_owner(&path);
    let games = tokio::task::spawn_blocking(move || copy(&source, &path))
        .await?
        .with_context(|| format!("cannot copy {location} to {name}"))?;
    Ok((draft, games))
}

/// Leaves a copy that the older release can open, named by the database's last change. A migration
/// that fails changes nothing, so the next try finds the copy that is already there.
pub(super) fn back_up_before_migration(path: &Path, version: usize) -> anyhow::Result<()> {
    let changed = path.metadata()?.modified()?.try_into()?;
    let backup = dated(path, &format!("version-{version}"), changed);
    if !backup.exists() {
        let draft = draft_of_copy(&backup)?;
        copy(&Connection::open(path)?, draft.path())?;
        draft.publish()?;
    }
    tracing::info!("migrating the history; its backup is {}", backup.display());
    Ok(())
}

pub(super) fn dated(database: &Path, label: &str, time: jiff::Timestamp) -> PathBuf {
    database.with_added_extension(format!("{label}-{}", time.strftime("%Y%m%d-%H%M%S%.3f")))
}

/// For a copy in the data folder that starts again after a kill, and must not pile up drafts.
pub(super) fn draft_of_copy(target: &Path) -> io::Result<Draft> {
    remove_drafts(target)?;
    let draft = Draft::of_new_file(target)?;
    let _ = restrict_to_owner(draft.path());
    Ok(draft)
}

fn copy(source: &Connection, target: &Path) -> anyhow::Result<u32> {
    let path = target.to_str().context("its path is not valid Unicode")?;
    source.execute("VACUUM INTO ?", [path])?;
    let count = "SELECT count(*) FROM games";
    Ok(Connection::open(path)?.query_row(count, [], |row| row.get(0))?)
}
