//! Opens the database and keeps its schema current. A file that is damaged, newer or not
//! ours is refused and left exactly as it is.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

/// "3chk", which marks the file as ours.
const APPLICATION_ID: i32 = 0x3363_686b;
/// Entry `n` takes the schema from version `n` to `n + 1`. Released entries never change.
const MIGRATIONS: [&str; 3] = [
    include_str!("schema_1.sql"),
    include_str!("schema_2.sql"),
    include_str!("schema_3.sql"),
];
/// Only a writer migrates. A reader sees version `n + 1` through the views of entry `n`.
const VIEWS: [&str; MIGRATIONS.len() - 1] =
    [include_str!("views_1.sql"), include_str!("views_2.sql")];
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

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
        Self::File(folder.join("thrice.db"))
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

    /// None if nothing has been stored yet.
    pub(super) fn open_to_read(&self) -> anyhow::Result<Option<Connection>> {
        if let Self::File(path) = self
            && !path.try_exists()?
        {
            return Ok(None);
        }
        let connection = self.connect(OpenFlags::SQLITE_OPEN_READ_ONLY);
        match (unless_empty(connection), self) {
            // A write-ahead log needs files beside the database. Where none can be made, nothing
            // is writing either.
            (Err(error), Self::File(path))
                if matches!(
                    code(&error),
                    Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
                ) =>
            {
                let url =
                    url::Url::from_file_path(std::path::absolute(path)?).map_err(|()| error)?;
                unless_empty(Connection::open_with_flags(
                    format!("{url}?immutable=1"),
                    OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
                ))
            }
            (result, _) => result,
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
            std::fs::create_dir_all(path.parent().unwrap_or(path))
                .context("cannot create its folder; set THRICE_DATA_DIR to a writable one")?;
        }
        let mut connection =
            self.connect(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        schema_version(&connection)?;
        if *integrity == Integrity::Unchecked {
            // A file that is locked or read-only is not worth reading through yet.
            connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK")?;
            let verdict: String =
                connection.query_row("PRAGMA quick_check(1)", [], |row| row.get("quick_check"))?;
            *integrity = if verdict == "ok" {
                Integrity::Sound
            } else {
                Integrity::Damaged
            };
        }
        ensure!(
            *integrity == Integrity::Sound,
            "it is damaged; move it aside, and thrice starts a new one"
        );
        // Readers never block the writer, and a commit survives a kill.
        connection.pragma_update(None, "journal_mode", "wal")?;
        connection.pragma_update(None, "synchronous", "normal")?;
        migrate(&mut connection, &MIGRATIONS)?;
        Ok(connection)
    }

    /// Checks that games could be saved here, creating the database if there is none.
    pub fn check(&self) -> anyhow::Result<()> {
        self.open_to_write(&mut Integrity::Unchecked)
            .map_err(|error| self.explain(&error))?;
        Ok(())
    }

    /// An error that names the file and says what to do.
    pub(super) fn explain(&self, error: &anyhow::Error) -> anyhow::Error {
        let advice = match code(error) {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                "; check that the disk has free space"
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                "; give this user write access to the file and its folder"
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                "; close the program that holds it"
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                "; it is damaged, so move it aside, and thrice starts a new one"
            }
            _ => "",
        };
        let cause = error
            .downcast_ref::<rusqlite::Error>()
            .map_or_else(|| format!("{error:#}"), ToString::to_string);
        anyhow::anyhow!("cannot use the history database {self}: {cause}{advice}")
    }
}

fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

pub(super) fn is_damage(error: &anyhow::Error) -> bool {
    code(error) == Some(ErrorCode::DatabaseCorrupt)
}

fn unless_empty(connection: rusqlite::Result<Connection>) -> anyhow::Result<Option<Connection>> {
    let connection = connection?;
    Ok((schema_version(&connection)? > 0).then_some(connection))
}

/// 0 for an empty database.
fn schema_version(connection: &Connection) -> anyhow::Result<usize> {
    let query =
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) AS tables
        FROM pragma_application_id, pragma_user_version";
    let (owner, version, tables): (i32, u32, u32) = connection.query_row(query, [], |row| {
        Ok((
            row.get("application_id")?,
            row.get("user_version")?,
            row.get("tables")?,
        ))
    })?;
    ensure!(
        owner == APPLICATION_ID || tables == 0,
        "it belongs to another program; set THRICE_DATA_DIR to another folder"
    );
    ensure!(
        version as usize <= MIGRATIONS.len(),
        "it has schema version {version}, from a newer thrice; upgrade thrice"
    );
    Ok(version as usize)
}

/// Applies the missing migrations, all or none.
pub(super) fn migrate(connection: &mut Connection, migrations: &[&str]) -> anyhow::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (version, migration) in (1..).zip(migrations).skip(schema_version(&transaction)?) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    }
    Ok(transaction.commit()?)
}
