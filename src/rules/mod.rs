//! Three-check as Lichess plays it: moves, check counts, outcomes, FEN and PGN.

mod fen;
mod game;
pub mod input;
pub mod pgn;

pub use fen::{lichess_fen, looks_like_fen, parse_epd, parse_fen, write_fen};
pub use game::{Ending, Game, checks_given, parse_move, position_after, side_name, uci};

#[cfg(test)]
pub mod testing;
