//! PGN. `scan` finds where a game ends and checks its words, `read` has pgn-reader parse it, and
//! `write` writes it.

mod read;
mod scan;
mod spelling;
mod write;

use shakmaty::Color;

use super::Game;

pub use read::PgnError;
pub use scan::starts_game;
pub(super) use scan::{MAX_GAME_BYTES, Scanner};
pub use write::{line_words, numbered_line, numbered_san, result_text, san_moves, write};

/// A game with everything that PGN says about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PgnGame {
    /// In order. `Result`, `Variant`, `SetUp` and `FEN` are left out, as other fields imply them.
    pub tags: Vec<(String, String)>,
    pub game: Game,
    /// `1-0`, `0-1`, `1/2-1/2` or `*`.
    pub result: String,
    /// The comments before the first move.
    pub comments: Vec<String>,
    /// One for each move.
    pub annotations: Vec<Annotation>,
}

/// What follows a move.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotation {
    /// Numeric annotation glyphs, such as 4 for `??`.
    pub nags: Vec<u8>,
    pub comments: Vec<String>,
    /// The words of each variation, without its outer brackets. A move and its number are one word.
    pub variations: Vec<Vec<String>>,
}

impl PgnGame {
    pub fn tag(&self, name: &str) -> Option<&str> {
        let (_, value) = self.tags.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// Such as a study's chapter that sets up a position, and has no moves.
    pub fn is_only_a_position(&self) -> bool {
        self.game.ply() == 0 && self.game != Game::default()
    }

    /// The board's word counts for more than the result's.
    pub fn loser(&self) -> Option<Color> {
        let winner = self.game.outcome().and_then(|outcome| outcome.winner);
        let named = Color::ALL
            .into_iter()
            .find(|&color| self.result == result_text(Some(color)));
        winner.or(named).map(Color::other)
    }
}
