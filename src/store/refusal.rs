//! Why a database cannot be used, and what the operator can do.

use rusqlite::{ErrorCode, ffi};

use super::Location;

/// What is wrong with the file's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is damaged; `thrice run` sets it aside and copies what it can to a new one")]
    Damaged,
    #[error("it belongs to another program; set THRICE_DATA_DIR to another folder")]
    Foreign,
    #[error(
        "it has schema version {0}, from a newer thrice; upgrade thrice, or restore a backup that \
         this version made"
    )]
    Newer(u32),
}

#[derive(Debug, thiserror::Error)]
#[error("{text}")]
struct Explained {
    text: String,
    refusal: Option<Refusal>,
}

impl Refusal {
    /// None for any other error, such as a full disk.
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        if let Some(explained) = error.downcast_ref::<Explained>() {
            return explained.refusal;
        }
        match error.downcast_ref::<rusqlite::Error>() {
            Some(error) => shows_damage(error).then_some(Self::Damaged),
            None => error.downcast_ref().copied(),
        }
    }
}

/// A short read means that the file ends in the middle of a row.
pub fn shows_damage(error: &rusqlite::Error) -> bool {
    let codes = [ErrorCode::DatabaseCorrupt, ErrorCode::NotADatabase];
    codes.map(Some).contains(&error.sqlite_error_code())
        || error.sqlite_extended_error_code() == Some(ffi::SQLITE_IOERR_SHORT_READ)
}

pub fn code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

impl Location {
    /// An error that names the file and says what to do.
    pub(super) fn explain(&self, error: &anyhow::Error) -> anyhow::Error {
        let advice = match code(error) {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                "; check that the disk has free space"
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                "; run thrice as the file's owner, with write access to the file and its folder"
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                "; close the program that holds it"
            }
            _ => "",
        };
        let refusal = Refusal::of(error);
        // SQLite's error code, the last in the chain, only repeats its message.
        let causes = error.chain().filter(|cause| !cause.is::<ffi::Error>());
        let cause = match refusal {
            Some(refusal) => refusal.to_string(),
            None => Vec::from_iter(causes.map(ToString::to_string)).join(": "),
        };
        let text = format!("cannot use the history database {self}: {cause}{advice}");
        Explained { text, refusal }.into()
    }
}
