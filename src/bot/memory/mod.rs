//! What the bot knows that outlasts a restart, besides its games.

pub mod levels;
pub mod persistent_state;
