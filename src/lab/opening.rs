//! Random openings, for self-play and for matches without an openings file.

use std::ops::RangeInclusive;

use shakmaty::variant::ThreeCheck;
use shakmaty::{ByColor, CastlingMode, Position, RemainingChecks, Setup};

use super::search;
use crate::engine::{Engine, Limits};
use crate::rules::Game;

/// The start position with White and Black needing these numbers of checks, each from 1 to 3.
pub fn start_with_remaining_checks(counts: [u8; 2]) -> ThreeCheck {
    let [white, black] = counts.map(|count| RemainingChecks::new(count.into()));
    let mut setup = Setup::initial();
    setup.remaining_checks = Some(ByColor { white, black });
    let position = setup.position(CastlingMode::Standard);
    position.expect("the start position is legal while both sides need a check")
}

/// Plays random moves from `start` until they give a position that a short search scores
/// within `max_score` of level. A lopsided `start` may have none, so the limit slowly widens.
pub fn random(
    start: &ThreeCheck,
    plies: RangeInclusive<usize>,
    mut max_score: i32,
    engine: &mut Engine,
    rng: &mut fastrand::Rng,
) -> Game {
    let limits = Limits {
        soft_nodes: Some(300),
        nodes: Some(5000),
        ..Limits::default()
    };
    loop {
        let mut game = Game::new(start.clone());
        for _ in 0..rng.usize(plies.clone()) {
            if let Some(mv) = rng.choice(game.position().legal_moves()) {
                game.play(mv);
            }
        }
        if let Some(line) = search(engine, &game, &limits).lines.first()
            && line.score.0.abs() <= max_score
        {
            return game;
        }
        max_score += 5;
    }
}

/// The opening of one pair of games in a match: a few random moves that leave it roughly level.
pub fn for_pair(seed: u64, pair: u32) -> std::io::Result<Game> {
    let mut rng = fastrand::Rng::with_seed(seed.rotate_left(32) ^ u64::from(pair));
    let start = ThreeCheck::default();
    Ok(random(&start, 4..=7, 200, &mut Engine::new(1)?, &mut rng))
}

/// Plays `plies` moves from `start`, each drawn from those that a short search finds nearly best.
pub fn plausible(
    start: &ThreeCheck,
    plies: usize,
    engine: &mut Engine,
    rng: &mut fastrand::Rng,
) -> Game {
    const MARGIN: i32 = 70;
    let limits = Limits {
        depth: Some(2),
        extra_lines: 6,
        ..Limits::default()
    };
    let mut game = Game::new(start.clone());
    for _ in 0..plies {
        let lines = search(engine, &game, &limits).lines;
        let good = lines
            .iter()
            .take_while(|line| line.score.0 >= lines[0].score.0 - MARGIN)
            .count();
        match rng
            .choice(&lines[..good])
            .and_then(|line| line.moves[0].to_uci().to_move(game.position()).ok())
        {
            Some(mv) => game.play(mv),
            None => break,
        }
    }
    game
}
