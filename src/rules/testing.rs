//! Games for tests.

use shakmaty::Position;

use super::Game;

/// A seeded random game of at most `plies` moves.
pub fn random_game(seed: u64, plies: usize) -> Game {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut game = Game::default();
    for _ in 0..rng.usize(0..=plies) {
        match rng.choice(game.position().legal_moves()) {
            Some(mv) => game.play(mv),
            None => break,
        }
    }
    game
}

pub fn game_at(fen: &str) -> Game {
    Game::new(super::parse_fen(fen).unwrap())
}
