//! Game history and remembered limits, in one SQLite file. Storage trouble never stops play.

mod database;
mod read;
mod record;
#[cfg(test)]
mod tests;
mod write;

pub use database::Location;
pub use read::{Filter, Reader, Tally};
pub use record::{GameInfo, GameRecord, MoveStats, Outcome};
pub use write::{Change, Writer};
