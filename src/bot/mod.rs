//! Plays games, answers challenges and finds opponents. Every decision is made by the pure
//! [`brain::Brain`]; `runtime` only carries inputs to it and its actions out.

pub mod account;
mod arena;
mod brain;
mod census;
mod context;
mod desk;
mod game;
mod lessons;
mod link;
mod matchmaker;
mod memory;
mod message;
mod policy;
pub mod runtime;
#[cfg(test)]
mod simulation;
mod slots;
