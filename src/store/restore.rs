//! Puts a backup in the database's place. The caller keeps any bot away meanwhile.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, bail, ensure};
use rusqlite::Connection;

use super::backup::{dated, draft_of_copy};
use super::database::{FILE_NAME, companion, schema_version};
use super::{Location, Refusal, damage};
use crate::util::whole_file::Draft;

const DAMAGED: &str = "it is damaged, cut short or no database; make the backup again";

/// A sound backup, which is in the data folder but not yet in use. Dropping it changes nothing.
pub struct CheckedCopy {
    draft: Draft,
    /// The name that it has for a moment, between being a draft and being the database.
    whole: PathBuf,
    database: PathBuf,
    pub games: u32,
}

impl CheckedCopy {
    /// `path` is that of `source`, if it has one.
    pub fn read(mut source: impl Read, path: Option<&Path>, folder: &Path) -> anyhow::Result<Self> {
        let database = folder.join(FILE_NAME);
        let whole = dated(&database, "restored", jiff::Timestamp::now());
        let no_room = || format!("cannot copy it to {}", folder.display());
        let mut draft = draft_of_copy(&whole).with_context(no_room)?;
        let length = io::copy(&mut source, &mut draft).with_context(no_room)?;
        // A database that was not closed has its last changes in a write-ahead log.
        if let Some(log) = path
            .map(|path| companion(path, "-wal"))
            .filter(|log| log.exists())
        {
            let mut copy = File::create(companion(draft.path(), "-wal"))?;
            io::copy(&mut File::open(log)?, &mut copy).with_context(no_room)?;
        }
        let games = match check(draft.path(), length) {
            Ok(games) => games,
            Err(error) => match Refusal::of(&error) {
                Some(Refusal::Damaged) => bail!(DAMAGED),
                Some(Refusal::Foreign) => bail!("it belongs to another program"),
                Some(Refusal::Newer(_)) | None => return Err(error),
            },
        };
        Ok(Self {
            draft,
            whole,
            database,
            games,
        })
    }

    pub fn location(&self) -> Location {
        Location::File(self.draft.path().to_owned())
    }

    /// Gives the new name of the database that was there, if any.
    pub fn install(self) -> io::Result<Option<PathBuf>> {
        self.draft.publish()?;
        let replaced = dated(&self.database, "replaced", jiff::Timestamp::now());
        damage::rename(&self.database, &replaced)?;
        fs::rename(&self.whole, &self.database)?;
        Ok(replaced.exists().then_some(replaced))
    }
}

/// Gives the number of games. Any write-ahead log is copied into the file.
fn check(path: &Path, length: u64) -> anyhow::Result<u32> {
    let connection = Connection::open(path)?;
    ensure!(schema_version(&connection)? > 0, "it is empty");
    let query = "SELECT integrity_check, page_size, (SELECT count(*) FROM games)
        FROM pragma_integrity_check, pragma_page_size";
    let (verdict, page_size, games): (String, u32, u32) =
        connection.query_row(query, [], |row| row.try_into())?;
    // SQLite reads the missing end of a page as zeros, which may pass for data.
    ensure!(
        verdict == "ok" && length.is_multiple_of(page_size.into()),
        DAMAGED
    );
    connection.pragma_update(None, "wal_checkpoint", "truncate")?;
    Ok(games)
}

/// The backup that the last migration left, unless that was before `time`.
pub fn migration_backup_since(folder: &Path, time: SystemTime) -> io::Result<Option<PathBuf>> {
    let mut backups = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // SQLite's own files beside a backup end in letters.
        if name.starts_with(&format!("{FILE_NAME}.version-")) && name.ends_with(char::is_numeric) {
            backups.push((entry.metadata()?.modified()?, entry.path()));
        }
    }
    let latest = backups.into_iter().max();
    Ok(latest
        .filter(|(made, _)| *made >= time)
        .map(|(_, path)| path))
}
