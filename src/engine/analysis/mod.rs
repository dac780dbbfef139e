//! Judges positions and games with the engine, for `thrice analyse`, the chat and both pages.
//! It knows nothing of Lichess or tokio.

mod expectation;
mod judgement;
mod material;
mod reason;
mod review;
mod search;
mod settled;
mod short_win;
mod tactic;
#[cfg(test)]
mod tests;
mod verdict;
mod words;

pub use expectation::percent;
pub use judgement::{Judgement, Mark, Mistake, MoveReview};
pub use review::{GraphPoint, Review};
pub use search::{BestLines, Effort, Line, REVIEW_KILONODES, search};
pub use verdict::NO_TURNING_POINT;
