//! Random openings, for self-play and for matches without an openings file.

use std::ops::RangeInclusive;

use anyhow::Context;
use shakmaty::variant::ThreeCheck;
use shakmaty::{ByColor, CastlingMode, Position, RemainingChecks, Setup};

use crate::engine::{Control, Engine, Limits};
use crate::rules::Game;

/// The start position with each side needing the given checks, if those are 1 to 3.
pub fn start_with_remaining_checks(white: u8, black: u8) -> Option<ThreeCheck> {
    let count = |remaining_checks: u8| {
        (1..=3)
            .contains(&remaining_checks)
            .then(|| RemainingChecks::new(remaining_checks.into()))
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

/// The start position. One in eight has random check counts, so that quiet positions are met
/// with every count.
pub fn varied_start(rng: &mut fastrand::Rng) -> anyhow::Result<ThreeCheck> {
    let [white, black] = if rng.u8(..8) == 0 {
        [rng.u8(1..=3), rng.u8(1..=3)]
    } else {
        [3, 3]
    };
    start_with_remaining_checks(white, black).context("the check counts are out of range")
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

/// A few random moves that leave the game roughly level.
pub fn balanced(engine: &mut Engine, rng: &mut fastrand::Rng) -> Game {
    random(&ThreeCheck::default(), 4..=7, 200, engine, rng)
}

/// The opening of one pair of games in a match.
pub fn for_pair(seed: u64, pair: usize) -> std::io::Result<Game> {
    let mut rng = fastrand::Rng::with_seed(seed.rotate_left(32) ^ pair as u64);
    Ok(balanced(&mut Engine::new(1)?, &mut rng))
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
        let lines = engine
            .search(&game, &limits, &Control::untimed(), &mut |_| ())
            .lines;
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
