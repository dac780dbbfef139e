//! Opens the database and keeps its schema current. A file that is damaged, newer or not
//! ours is refused, and never written to.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

use super::backup::back_up_before_migration;
use super::refusal::{Refusal, code};
use crate::util::whole_file::restrict_to_owner;

pub const FILE_NAME: &str = "thrice.db";
/// "3chk", which marks the file as ours.
const APPLICATION_ID: i32 = 0x3363_686b;
/// Entry `n` takes the schema from version `n` to `n + 1`. Released entries never change.
const MIGRATIONS: [&str; 4] = [
    include_str!("schema_1.sql"),
    include_str!("schema_2.sql"),
    include_str!("schema_3.sql"),
    include_str!("schema_4.sql"),
];
/// Only a writer migrates. A reader sees version `n + 1` through the views of entry `n`.
const VIEWS: [&str; MIGRATIONS.len() - 1] = [
    include_str!("views_1.sql"),
    concat!(include_str!("views_2.sql"), include_str!("views_3.sql")),
    include_str!("views_3.sql"),
];
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const CHOOSE_A_FOLDER: &str = "cannot write to its folder; set THRICE_DATA_DIR to a writable one";

/// What checking a file found. The check reads all of it, so a retry reuses the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Integrity {
    Unchecked,
    Sound,
    Damaged,
}

#[derive(Clone, Debug)]
pub enum Location {
    File(PathBuf),
    /// Shared by the whole process, and gone with it.
    Memory,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Memory => f.write_str("memory"),
        }
    }
}

impl Location {
    pub fn in_folder(folder: &Path) -> Self {
        Self::File(folder.join(FILE_NAME))
    }

    fn connect(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        let connection = match self {
            Self::File(path) => Connection::open_with_flags(path, flags),
            Self::Memory => Connection::open_with_flags(
                "file:/thrice?vfs=memdb",
                flags | OpenFlags::SQLITE_OPEN_URI,
            ),
        }?;
        connection.busy_timeout(LOCK_TIMEOUT)?;
        connection.pragma_update(None, "cache_size", -512)?;
        // The container has no writable temporary folder.
        connection.pragma_update(None, "temp_store", "memory")?;
        Ok(connection)
    }

    /// None if nothing has been stored yet. The folder is left as it was found.
    pub(super) fn open_to_read(&self) -> anyhow::Result<Option<Connection>> {
        let Self::File(path) = self else {
            return unless_empty(self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY));
        };
        if !exists(path)? {
            return Ok(None);
        }
        // To read, SQLite needs a write-ahead log, and makes an empty one if there is none. Only
        // a connection that may write removes the log again, after copying it into the database.
        let flags = if companion(path, "-wal").exists() {
            OpenFlags::SQLITE_OPEN_READ_ONLY
        } else if Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?
            .is_readonly("main")?
        {
            return open_without_log(path);
        } else {
            OpenFlags::SQLITE_OPEN_READ_WRITE
        };
        match unless_empty(self.connect(flags)) {
            // Where no log can be made, nothing is writing either.
            Err(error)
                if matches!(
                    code(&error),
                    Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
                ) =>
            {
                open_without_log(path).map_err(|_| error)
            }
            result => result,
        }
    }

    /// As `open_to_read`, with the current columns.
    pub(super) fn open_to_query(&self) -> anyhow::Result<Option<Connection>> {
        let Some(connection) = self.open_to_read()? else {
            return Ok(None);
        };
        if let Some(views) = VIEWS.get(schema_version(&connection)?.saturating_sub(1)) {
            connection.pragma_update(None, "temp_store", "memory")?;
            connection.execute_batch(views)?;
        }
        Ok(Some(connection))
    }

    pub(super) fn open_to_write(&self, integrity: &mut Integrity) -> anyhow::Result<Connection> {
        if let Self::File(path) = self {
            fs::create_dir_all(path.parent().unwrap_or(path)).context(CHOOSE_A_FOLDER)?;
            // A file made during a salvage would take the place of its copy.
            exists(path)?;
        }
        let mut connection =
            self.connect(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        let version = schema_version(&connection)?;
        self.restrict_to_owner();
        if *integrity == Integrity::Unchecked {
            // A file that is locked or read-only is not worth reading through yet.
            connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK")?;
            check_integrity(&connection)?;
            *integrity = Integrity::Sound;
        }
        ensure!(*integrity == Integrity::Sound, Refusal::Damaged);
        if is_outdated(version) {
            // The backup is named by the file's last change, so the log must hold no later one.
            connection.pragma_update(None, "wal_checkpoint", "truncate")?;
        }
        // Readers never block the writer, and a commit survives a kill.
        connection.pragma_update(None, "journal_mode", "wal")?;
        connection.pragma_update(None, "synchronous", "normal")?;
        // While a bot runs, only its writer copies the log into the file. It can then tell that any
        // other change to the file did not come through SQLite.
        connection.pragma_update(None, "wal_autocheckpoint", 0)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have migrated it before this one had the lock.
        if let Self::File(path) = self
            && is_outdated(schema_version(&transaction)?)
        {
            back_up_before_migration(path, version).context("it needs a backup to be migrated")?;
        }
        migrate(transaction, &MIGRATIONS)?;
        Ok(connection)
    }

    /// For a small change that cannot wait for a check or a migration. Those are the writer's job.
    pub(super) fn open_if_current(&self) -> anyhow::Result<Connection> {
        let connection = self.connect(OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let version = schema_version(&connection)?;
        ensure!(!is_outdated(version), "it has yet to be migrated");
        Ok(connection)
    }

    /// A file system without modes, or a file of another user, is no reason to stop saving.
    fn restrict_to_owner(&self) {
        if let Self::File(path) = self {
            for suffix in ["", "-wal", "-shm"] {
                let _ = restrict_to_owner(&companion(path, suffix));
            }
        }
    }

    /// Checks that games could be saved here, and changes nothing.
    pub fn check(&self) -> anyhow::Result<()> {
        let check = || {
            if let Self::File(path) = self {
                check_write_access(path)?;
            }
            if let Some(connection) = self.open_to_read()? {
                check_integrity(&connection)?;
            }
            Ok(())
        };
        check().map_err(|error| self.explain(&error))
    }
}

/// One of the files that SQLite keeps beside a database.
pub(super) fn companion(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The name that a damaged database has until its rows have been copied to a new one.
pub(super) fn salvage_marker(database: &Path) -> PathBuf {
    companion(database, ".salvage")
}

/// Fails during a salvage, when a missing file does not mean that nothing is stored.
fn exists(database: &Path) -> anyhow::Result<bool> {
    if database.try_exists()? {
        return Ok(true);
    }
    ensure!(!salvage_marker(database).exists(), Refusal::Damaged);
    // A salvage may have ended between those two looks.
    Ok(database.exists())
}

fn check_write_access(database: &Path) -> anyhow::Result<()> {
    let database = std::path::absolute(database)?;
    // Folders that are missing would be made in the nearest one that is there.
    if let Some(folder) = database.ancestors().skip(1).find(|path| path.exists()) {
        // The file has no name, so it leaves no trace.
        tempfile::tempfile_in(folder)
            .map_err(|error| std::io::Error::from(error.kind()))
            .context(CHOOSE_A_FOLDER)?;
    }
    if database.exists() {
        let opened = File::options().write(true).open(&database);
        opened.context("give this user write access to it")?;
    }
    Ok(())
}

/// Reads the whole file.
fn check_integrity(connection: &Connection) -> anyhow::Result<()> {
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    ensure!(verdict == "ok", Refusal::Damaged);
    Ok(())
}

/// Takes no lock, so it is only for a file that nothing is writing.
fn open_without_log(path: &Path) -> anyhow::Result<Option<Connection>> {
    let url = url::Url::from_file_path(std::path::absolute(path)?)
        .map_err(|()| anyhow::anyhow!("its path cannot be written as a URL"))?;
    unless_empty(Connection::open_with_flags(
        format!("{url}?immutable=1"),
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    ))
}

fn unless_empty(connection: rusqlite::Result<Connection>) -> anyhow::Result<Option<Connection>> {
    let connection = connection?;
    Ok((schema_version(&connection)? > 0).then_some(connection))
}

/// 0 for an empty database.
pub(super) fn schema_version(connection: &Connection) -> anyhow::Result<usize> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
        FROM pragma_application_id, pragma_user_version";
    let (owner, version, tables): (i32, u32, u32) =
        connection.query_row(query, [], |row| row.try_into())?;
    ensure!(owner == APPLICATION_ID || tables == 0, Refusal::Foreign);
    ensure!(version > 0 || tables == 0, Refusal::Damaged);
    ensure!(
        version as usize <= MIGRATIONS.len(),
        Refusal::Newer(version)
    );
    Ok(version as usize)
}

fn is_outdated(version: usize) -> bool {
    (1..MIGRATIONS.len()).contains(&version)
}

/// Gives an empty file the tables of a schema version, or for 0 those of the current one.
pub(super) fn create(path: &Path, version: u32) -> anyhow::Result<Connection> {
    let migrations = match version as usize {
        0 => &MIGRATIONS[..],
        count => MIGRATIONS.get(..count).ok_or(Refusal::Newer(version))?,
    };
    let mut connection = Location::File(path.to_owned()).connect(OpenFlags::default())?;
    migrate(connection.transaction()?, migrations)?;
    Ok(connection)
}

/// Applies the missing migrations, all or none.
pub(super) fn migrate(transaction: Transaction, migrations: &[&str]) -> anyhow::Result<()> {
    for (version, migration) in (1..).zip(migrations).skip(schema_version(&transaction)?) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    Ok(transaction.commit()?)
}
