//! Plays games, answers challenges and finds opponents. Every decision is made by the pure
//! [`brain::Brain`]; `runtime` only carries inputs to it and its actions out.

pub mod account;
mod brain;
mod call_problems;
mod chat_commands;
mod connection;
mod context;
mod draws;
mod finished_games;
mod game;
mod games;
mod guard;
mod known_moves;
mod ledger;
mod levels;
mod lobby;
pub mod message;
mod opponent_notes;
pub mod order;
mod outbox;
mod own_rating;
mod persistent_state;
pub mod recording;
mod response_times;
mod reviews;
pub mod runtime;
mod shutdown;
#[cfg(test)]
mod simulation;
mod steering;
mod timers;

pub use lobby::preview;
