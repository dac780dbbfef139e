//! Why a database cannot be used, and what the operator can do.

use rusqlite::ErrorCode;

use super::Location;

/// What is wrong with the file's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is damaged, so `thrice run` sets it aside and starts a new one")]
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
        match code(error) {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Some(Self::Damaged),
            _ => error.downcast_ref().copied(),
        }
    }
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
        let cause = match (refusal, error.downcast_ref::<rusqlite::Error>()) {
            (Some(refusal), _) => refusal.to_string(),
            (None, Some(error)) => error.to_string(),
            (None, None) => format!("{error:#}"),
        };
        let text = format!("cannot use the history database {self}: {cause}{advice}");
        Explained { text, refusal }.into()
    }
}
