//! What the bot reads from its history when it starts.

use crate::bot::account::Account;
use crate::bot::lessons::{Lessons, MAX_LOSSES};
use crate::bot::memory::Memory;
use crate::store::{Filter, GameRecord, Location, Outcome, Reader};
use crate::time::Moment;

#[derive(Default)]
pub struct Recalled {
    pub memory: Memory,
    pub lessons: Lessons,
    pub unfinished: Vec<GameRecord>,
}

impl Recalled {
    /// A part that cannot be read is logged and left empty, as play must go on.
    pub fn read(history: &Location, account: &Account) -> Self {
        let Some(reader) = or_without("the history", Reader::open(history)) else {
            return Self::default();
        };
        Self {
            memory: or_without("the remembered limits", memory(&reader, account)),
            lessons: or_without("the lessons of lost games", lessons(&reader)),
            unfinished: or_without("the unfinished games", reader.unfinished(&account.name)),
        }
    }
}

fn or_without<T: Default>(part: &str, read: anyhow::Result<T>) -> T {
    read.inspect_err(|error| tracing::warn!("starting without {part}: {error}"))
        .unwrap_or_default()
}

fn memory(reader: &Reader, account: &Account) -> anyhow::Result<Memory> {
    Ok(match reader.memory(account.id.as_str())? {
        Some(json) => Memory::from_json(&json, Moment::now())?,
        None => Memory::default(),
    })
}

fn lessons(reader: &Reader) -> anyhow::Result<Lessons> {
    let mut lessons = Lessons::default();
    let losses = Filter {
        outcome: Some(Outcome::Loss),
        ..Filter::default()
    };
    reader.each_game(&losses, Some(MAX_LOSSES), |record| {
        lessons.learn(&record);
        Ok(())
    })?;
    Ok(lessons)
}
