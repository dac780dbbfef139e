//! Judges positions and games with the engine, for `thrice analyse`, the chat and the status page.
//! It knows nothing of Lichess or tokio.

mod expectation;
mod judgement;
mod reason;
mod review;
mod search;
#[cfg(test)]
mod tests;
mod verdict;

pub use expectation::expectation;
pub use judgement::{Judgement, Mistake, MoveReview};
pub use review::{GraphPoint, Review};
pub use search::{BestLines, Effort, Line, REVIEW_KILONODES, search};
pub use verdict::NO_TURNING_POINT;
