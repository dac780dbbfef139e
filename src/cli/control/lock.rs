//! Keeps a second `thrice run` off a data folder.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// The system lets go of it when the process ends, however that happens.
pub struct DataFolderLock {
    _file: File,
}

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error(
        "another `thrice run` is using the data folder {0}. Steer that one with `thrice status`, \
         or stop it; a bot for another account needs its own THRICE_DATA_DIR"
    )]
    Held(PathBuf),
    #[error(transparent)]
    Unavailable(#[from] io::Error),
}

impl DataFolderLock {
    pub const FILE_NAME: &str = "thrice.lock";

    pub fn take(folder: &Path) -> Result<Self, LockError> {
        std::fs::create_dir_all(folder)?;
        let file = File::options()
            .create(true)
            .append(true)
            .open(folder.join(Self::FILE_NAME))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _file: file }),
            Err(TryLockError::WouldBlock) => Err(LockError::Held(folder.to_owned())),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}
