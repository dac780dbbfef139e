//! Keeps the game in progress in a file, as the stand-in forgets its games when it stops.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::table::{Table, Terms};
use crate::standin::Seat;
use crate::util::{text, whole_file};

const FILE_NAME: &str = "game.json";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
/// What a running clock can get back if the process is killed.
const CLOCK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct SavedGame {
    pub terms: Terms,
    pub seat: Seat,
}

pub struct Saver {
    path: PathBuf,
    written: Value,
}

impl Saver {
    /// Sits down to the game that is saved in `folder`, if there is one. A file that cannot be read
    /// is left as it is, and then nothing is saved.
    pub fn resume(folder: &Path, table: &Table) -> Option<Self> {
        let path = folder.join(FILE_NAME);
        if let Err(error) = sit_down(&path, table) {
            say!(
                "The game in {} cannot be resumed: {error:#}. Until that file is moved away, no \
                 other game is kept over a restart.",
                path.display()
            );
            return None;
        }
        let written = Value::Null;
        Some(Self { path, written })
    }

    /// Saves each change, until `stop` is done.
    pub async fn follow(&mut self, table: &Table, stop: impl Future<Output = ()>) {
        let mut changes = table.server.changes();
        let mut stop = std::pin::pin!(stop);
        loop {
            self.save(table).await;
            tokio::select! {
                () = &mut stop => return,
                _ = tokio::time::timeout(CLOCK_INTERVAL, changes.changed()) => {}
            }
        }
    }

    /// The history is on the same disk, and says so if that fails.
    pub async fn save(&mut self, table: &Table) {
        let json = json!({"version": VERSION, "game": table.to_save()});
        if json != self.written {
            let (path, text) = (self.path.clone(), json.to_string());
            let write = move || whole_file::replace(&path, text.as_bytes());
            if let Ok(Ok(())) = tokio::task::spawn_blocking(write).await {
                self.written = json;
            }
        }
    }
}

fn sit_down(path: &Path, table: &Table) -> anyhow::Result<()> {
    if !path.exists() {
        return Ok(());
    }
    let file: Value = serde_json::from_str(&text::read_file(path, MAX_BYTES)?)?;
    ensure!(
        file["version"] == VERSION,
        "another version of thrice saved it"
    );
    match Option::deserialize(&file["game"])? {
        Some(SavedGame { terms, seat }) => table.sit_down(terms, seat),
        None => Ok(()),
    }
}
