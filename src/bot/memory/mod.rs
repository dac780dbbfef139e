//! What the bot knows that outlasts a restart: the ledger of its games, and the rest of its state.

pub mod levels;
pub mod persistent_state;
