//! What follows a game: completing its record, reading our new rating, and its review.

pub mod finished_games;
pub mod own_rating;
pub mod reviews;
