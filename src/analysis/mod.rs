//! Judges positions and games with the engine, for `thrice analyse`, the chat and the status page.
//! It knows nothing of Lichess or tokio.

mod judgement;
mod review;
mod search;
#[cfg(test)]
mod tests;
mod turning_point;

pub use judgement::{Judgement, MoveReview};
pub use review::Review;
pub use search::{BestLines, Effort, Line, search};
