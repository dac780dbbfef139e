//! Plays games, answers challenges and finds opponents. Every decision is made by the pure
//! [`brain::Brain`]; `runtime` only carries inputs to it and its actions out.

pub mod account;
mod brain;
mod call_problems;
mod chat_commands;
mod connection;
mod context;
mod counted_games;
mod draws;
mod game;
mod games;
mod guard;
mod known_moves;
mod levels;
mod lobby;
pub mod message;
mod missed_games;
mod opponent_notes;
pub mod order;
mod outbox;
mod persistent_state;
mod ratings;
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
