//! Writes a file so that it appears whole or not at all.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir};

const DRAFT_PREFIX: &str = ".thrice-partial-";

/// Fails with `AlreadyExists` if the name is taken.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = Draft::of_new_file(path)?;
    draft.write_all(bytes)?;
    draft.publish()
}

/// Creates the file, or takes the place of the one that is there. That passes on its permissions,
/// and a link to it stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = match path.metadata() {
        // A device or a pipe, such as `/dev/stdout`, must stay what it is.
        Ok(there) if !there.is_file() => return fs::write(path, bytes),
        Ok(there) => {
            let draft = Draft::beside(path.canonicalize()?, true)?;
            draft.file.as_file().set_permissions(there.permissions())?;
            draft
        }
        Err(_) => Draft::beside(std::path::absolute(path)?, true)?,
    };
    draft.write_all(bytes)?;
    draft.publish()
}

/// Does nothing where the system has no such modes.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn restrict_to_owner(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(())
}

/// Removes the drafts in the folder of `target`. One that is still in use then fails to publish.
pub fn remove_drafts(target: &Path) -> io::Result<()> {
    for entry in fs::read_dir(target.with_file_name("."))? {
        let name = entry?.file_name();
        if name.to_string_lossy().starts_with(DRAFT_PREFIX) {
            let _ = fs::remove_dir_all(target.with_file_name(name));
        }
    }
    Ok(())
}

/// A file that gets its name only when it is published. Dropping it leaves nothing behind.
pub struct Draft {
    file: NamedTempFile,
    /// Hidden, beside the target. It also takes what SQLite puts next to a database.
    _folder: TempDir,
    target: PathBuf,
    may_replace: bool,
}

impl Draft {
    /// Fails with `AlreadyExists` if the name is taken.
    pub fn of_new_file(target: &Path) -> io::Result<Self> {
        if target.symlink_metadata().is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        Self::beside(std::path::absolute(target)?, false)
    }

    fn beside(target: PathBuf, may_replace: bool) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .tempdir_in(target.parent().unwrap_or(&target))
            // The full error names the hidden folder, which the user has never heard of.
            .map_err(|error| error.kind())?;
        // `File::create_new` gives the usual permissions, where `tempfile` gives private ones.
        let file = tempfile::Builder::new().make_in(&folder, |path| fs::File::create_new(path))?;
        Ok(Self {
            file,
            _folder: folder,
            target,
            may_replace,
        })
    }

    /// Absolute. The file is empty at first.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn publish(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        if self.may_replace {
            self.file.persist(&self.target)?;
        } else {
            self.file.persist_noclobber(&self.target)?;
        }
        Ok(())
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_has_no_name_until_it_is_published_and_never_takes_anothers() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("book");
        let mut draft = Draft::of_new_file(&path).unwrap();
        draft.write_all(b"half").unwrap();
        assert!(!path.exists());
        create(&path, b"first").unwrap();
        for result in [draft.publish(), create(&path, b"second")] {
            assert_eq!(result.unwrap_err().kind(), ErrorKind::AlreadyExists);
        }
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    #[cfg(unix)]
    fn replacing_keeps_links_and_permissions() {
        use std::os::unix::fs::{PermissionsExt, symlink};

        let folder = tempfile::tempdir().unwrap();
        let [path, link, plain] = ["net", "link", "plain"].map(|name| folder.path().join(name));
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        replace(&path, b"old").unwrap();
        fs::write(&plain, b"").unwrap();
        assert_eq!(mode(&path), mode(&plain));
        restrict_to_owner(&path).unwrap();
        symlink(&path, &link).unwrap();
        replace(&link, b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(mode(&path), 0o600);
    }
}
