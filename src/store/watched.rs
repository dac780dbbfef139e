//! The writer's connection, which notices when its file is deleted or replaced. SQLite itself would
//! go on writing to a file that no longer has a name.

use std::time::SystemTime;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::database::{Integrity, companion};
use super::{Location, Refusal, damage};
use crate::util::problem::Problem;

#[derive(Clone, Copy, PartialEq, Eq)]
struct FileState {
    inode: u64,
    length: u64,
    modified: Option<SystemTime>,
}

impl FileState {
    fn of(location: &Location) -> Option<Self> {
        let Location::File(path) = location else {
            return None;
        };
        let metadata = std::fs::metadata(path).ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        // Windows lets nobody delete or rename a database that is open.
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self {
            inode,
            length: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }
}

pub struct WatchedDatabase {
    pub location: Location,
    connection: Option<Connection>,
    /// The file as we last left it. `integrity` holds for as long as it stays so.
    file: Option<FileState>,
    integrity: Integrity,
}

impl WatchedDatabase {
    pub fn new(location: Location) -> Self {
        Self {
            location,
            connection: None,
            file: None,
            integrity: Integrity::Unchecked,
        }
    }

    /// False before the first write, and after a failure or a replacement.
    pub fn is_open(&self) -> bool {
        self.connection.is_some()
    }

    /// Whether the write-ahead log holds changes, such as another command's, that the next write
    /// would copy into the file.
    pub fn has_changes_in_log(&self) -> bool {
        let Location::File(path) = &self.location else {
            return false;
        };
        let log = companion(path, "-wal").metadata();
        log.is_ok_and(|log| log.len() > 0)
    }

    /// Lets go of a file that someone else has deleted or replaced, and reports that.
    pub fn notice_replacement(&mut self) {
        let file = FileState::of(&self.location);
        if file == self.file {
            return;
        }
        self.file = file;
        self.integrity = Integrity::Unchecked;
        let Some(connection) = self.connection.take() else {
            return;
        };
        // Closing must not copy pages of the old database into the new one.
        let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        let (what, target) = match file {
            None => ("deleted or moved", "a new one"),
            Some(_) => (
                "replaced or changed by another program",
                "the file that is there now",
            ),
        };
        Problem::StorageReplaced
            .notice(format!(
                "the history database {} was {what}; games are saved to {target}",
                self.location
            ))
            .publish();
    }

    /// Does `work` in one transaction. A failure closes the connection, so the next try starts
    /// afresh. A damaged file is set aside only then, if it has not changed: it may have been a
    /// copy that was still being made.
    pub fn write(
        &mut self,
        work: impl FnOnce(&Transaction) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.notice_replacement();
        if let Location::File(path) = &self.location {
            if self.integrity == Integrity::Damaged {
                damage::set_aside(path)?;
                self.integrity = Integrity::Unchecked;
            }
            damage::finish_salvage(path)?;
        }
        let result = self.open_and_write(work);
        if result.as_ref().err().and_then(Refusal::of) == Some(Refusal::Damaged) {
            self.integrity = Integrity::Damaged;
        }
        // After a failure, a change in the file may as well be someone's repair.
        if result.is_ok() || self.integrity == Integrity::Sound {
            self.file = FileState::of(&self.location);
        }
        result
    }

    fn open_and_write(
        &mut self,
        work: impl FnOnce(&Transaction) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.location.open_to_write(&mut self.integrity)?,
        };
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        work(&transaction)?;
        transaction.commit()?;
        // With the write-ahead log empty, a file that is moved away is whole, and one put in its
        // place gets none of our pages. If a reader prevents this, the next write catches up.
        let _ = connection.pragma_update(None, "wal_checkpoint", "truncate");
        self.connection = Some(connection);
        Ok(())
    }
}
