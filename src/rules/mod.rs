//! Three-check as Lichess plays it: moves, check counts, outcomes, FEN and PGN.

mod fen;
mod game;
pub mod pgn;

pub use fen::{lichess_fen, parse_fen, write_fen};
pub use game::{Ending, Game, parse_move, uci};

#[cfg(test)]
pub mod testing;
