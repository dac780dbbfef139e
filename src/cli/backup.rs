//! `thrice backup` and `thrice restore`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};

use super::control::{DataFolderLock, LockError};
use crate::bot::runtime::refuse_newer_data;
use crate::store::{self, CheckedCopy, Location};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct RestoreArgs {
    /// A backup, or - for standard input
    file: Option<PathBuf>,
    /// Take the backup that this build left when it migrated the database, if it did
    #[arg(long)]
    before_upgrade: bool,
}

pub async fn back_up(target: &Path, data_dir: &Path) -> anyhow::Result<()> {
    let stop = super::signals::stop_signal()?;
    let copy = async {
        if target == "-" {
            back_up_to_output(data_dir).await
        } else {
            back_up_to_file(target, data_dir).await
        }
    };
    tokio::select! {
        result = copy => result,
        () = stop => bail!("interrupted, so no whole backup was written"),
    }
}

async fn back_up_to_file(target: &Path, data_dir: &Path) -> anyhow::Result<()> {
    let (location, name) = (Location::in_folder(data_dir), target.display());
    let (draft, games) = store::draft_backup(&location, target).await?;
    draft
        .publish()
        .with_context(|| format!("cannot write {name}"))?;
    say!("Copied {location}, with {}, to {name}.", count(games));
    Ok(())
}

/// It says nothing on success, as cron would mail that.
async fn back_up_to_output(data_dir: &Path) -> anyhow::Result<()> {
    ensure!(
        !io::stdout().is_terminal(),
        "a backup is no text; send it to a file with >, and give Compose the flag -T"
    );
    // SQLite copies only to a file, and a container can write nowhere but here.
    let scratch = data_dir.join("thrice.db.outgoing");
    let (draft, _) = store::draft_backup(&Location::in_folder(data_dir), &scratch).await?;
    let mut copy = File::open(draft.path())?;
    drop(draft);
    let write = move || io::copy(&mut copy, &mut io::stdout()).and_then(|_| io::stdout().flush());
    // The error becomes text, as a closed pipe would otherwise count as success.
    tokio::task::spawn_blocking(write)
        .await?
        .map_err(|error| anyhow!("the backup is not whole: {error}"))
}

pub fn restore(args: RestoreArgs, data_dir: &Path) -> anyhow::Result<()> {
    let folder = data_dir.display();
    let _lock = DataFolderLock::take(data_dir).map_err(|error| match error {
        LockError::Held(_) => anyhow!("a bot is running with the data in {folder}; stop it first"),
        LockError::Unavailable(error) => anyhow!(
            "cannot write to {folder}: {error}; run this as its owner, or set THRICE_DATA_DIR"
        ),
    })?;
    let file = if args.before_upgrade {
        let installed_at = std::env::current_exe()?.metadata()?.modified()?;
        store::migration_backup_since(data_dir, installed_at)?
    } else {
        args.file
    };
    let Some(file) = file else {
        say!(
            "This build has migrated nothing in {folder}, so nothing was restored. If the older \
             release refuses the database, restore the latest thrice.db.version-* by name."
        );
        return Ok(());
    };
    let copy = read_copy(&file, data_dir).with_context(|| {
        format!(
            "nothing was changed, as {} cannot be restored",
            file.display()
        )
    })?;
    let games = count(copy.games);
    let replaced = copy.install()?;
    #[cfg(unix)]
    give_files_to_owner_of(data_dir)?;
    say!("Restored {}, with {games}.", Location::in_folder(data_dir));
    if let Some(replaced) = replaced {
        say!("What was there is kept as {}.", replaced.display());
    }
    Ok(())
}

fn read_copy(file: &Path, data_dir: &Path) -> anyhow::Result<CheckedCopy> {
    let copy = if file == "-" {
        ensure!(!io::stdin().is_terminal(), "give the backup with <");
        CheckedCopy::read(io::stdin().lock(), None, data_dir)?
    } else {
        let source = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
        CheckedCopy::read(source, Some(file), data_dir)?
    };
    refuse_newer_data(&copy.location())?;
    Ok(copy)
}

/// Root restores for a service's user. Nobody else may change an owner, or needs to.
#[cfg(unix)]
fn give_files_to_owner_of(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, lchown};

    let owner = folder.metadata()?;
    for name in [store::FILE_NAME, DataFolderLock::FILE_NAME] {
        let _ = lchown(folder.join(name), Some(owner.uid()), Some(owner.gid()));
    }
    Ok(())
}

fn count(games: u32) -> String {
    format!("{games} game{}", if games == 1 { "" } else { "s" })
}
