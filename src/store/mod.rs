//! Game history, remembered state and book entries, in one SQLite file. Storage trouble never
//! stops play.

mod backup;
mod book;
mod damage;
mod database;
mod experience;
pub mod ledger;
mod loss;
mod memory;
mod merge;
mod period;
mod ratings;
mod read;
mod record;
mod refusal;
mod restore;
mod review;
mod rows;
#[cfg(test)]
mod tests;
mod watched;
mod write;

pub use backup::draft_backup;
pub use book::save_book_entries;
pub use database::{FILE_NAME, Location};
pub use experience::{OpeningScore, Summary};
pub use loss::LossCause;
pub use memory::set_memory_aside;
#[cfg(test)]
pub use merge::merge;
pub use period::Period;
pub use read::{BotRecord, Filter, ListPosition, OpponentScore, Points, Reader, Scores, Tally};
pub use record::{GameInfo, GameRecord, MoveStats, Outcome};
pub use refusal::Refusal;
pub use restore::{CheckedCopy, migration_backup_since};
pub use review::GameReview;
pub use write::{Change, Writer};

/// By the system's clock, as these times are shown as dates.
fn unix_now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
