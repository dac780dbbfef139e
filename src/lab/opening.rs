//! Random openings, for self-play and for matches without an openings file.

use std::ops::RangeInclusive;

use shakmaty::variant::ThreeCheck;
use shakmaty::{ByColor, CastlingMode, Position, RemainingChecks, Setup};

use crate::engine::{Control, Engine, Limits};
use crate::rules::Game;

/// The start position with each side needing the given checks, if those are 1 to 3.
pub fn start_needing(white: u8, black: u8) -> Option<ThreeCheck> {
    let count = |needed: u8| {
        (1..=3)
            .contains(&needed)
            .then(|| RemainingChecks::new(needed.into()))
    };
    let remaining_checks = Some(ByColor {
        white: count(white)?,
        black: count(black)?,
    });
    Setup {
        remaining_checks,
        ..Setup::initial()
    }
    .position(CastlingMode::Standard)
    .ok()
}

/// Plays random moves from `start` until they give a position that a short search scores
/// within `max_score` of level. A lopsided `start` may have none, so the limit slowly widens.
pub fn random(
    start: &ThreeCheck,
    plies: RangeInclusive<usize>,
    max_score: i32,
    engine: &mut Engine,
    rng: &mut fastrand::Rng,
) -> Game {
    let limits = Limits {
        soft_nodes: Some(300),
        nodes: Some(5000),
        ..Limits::default()
    };
    let mut max_score = max_score;
    loop {
        let mut game = Game::new(start.clone());
        for _ in 0..rng.usize(plies.clone()) {
            if let Some(mv) = rng.choice(game.position().legal_moves()) {
                game.play(mv);
            }
        }
        let analysis = engine.search(&game, &limits, &Control::untimed(), &mut |_| ());
        if analysis
            .lines
            .first()
            .is_some_and(|line| line.score.0.abs() <= max_score)
        {
            return game;
        }
        max_score += 5;
    }
}
