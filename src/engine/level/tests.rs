use std::collections::HashSet;
use std::time::{Duration, Instant};

use shakmaty::Position;

use super::*;
use crate::engine::time::TimeLimit;
use crate::rules::parse_move;
use crate::rules::testing::{game_at, random_game};

const MIDDLEGAME: &str = "r2qk2r/ppp2ppp/2nbbn2/3pp3/4P3/2PP1N2/PP1NBPPP/R1BQK2R b KQkq - 3+3 2 7";

fn levels(numbers: std::ops::RangeInclusive<u8>) -> impl Iterator<Item = Level> {
    numbers.map(|number| Level::new(number).unwrap())
}

fn analyse(engine: &mut Engine, game: &Game, level: Level, seed: u64) -> Analysis {
    engine.search_at_level(game, level, seed, &Limits::default(), &Control::untimed())
}

fn choose(engine: &mut Engine, game: &Game, level: Level, seed: u64) -> String {
    analyse(engine, game, level, seed).lines[0].moves[0].to_string()
}

/// In how many of 40 seeds the level plays one of `moves`.
fn times_played(game: &Game, level: u8, moves: &[&str]) -> usize {
    let mut engine = Engine::new(1).unwrap();
    let mut count = 0;
    for seed in 0..40 {
        let mv = choose(&mut engine, game, Level::new(level).unwrap(), seed);
        count += usize::from(moves.contains(&mv.as_str()));
    }
    count
}

#[test]
fn levels_run_from_one_to_eight() {
    let numbers: Vec<u8> = (0..=255)
        .filter_map(Level::new)
        .map(Level::number)
        .collect();
    assert_eq!(numbers, [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn a_win_in_one_is_taken_from_level_two() {
    let mut engine = Engine::new(1).unwrap();
    let mut games = vec![game_at("6k1/5ppp/8/8/8/2q5/1P3PPP/R5K1 w - - 3+3")];
    games.extend((0..300).map(|seed| random_game(seed, 80)));
    games.retain(|game| game.winning_move().is_some());
    assert!(games.len() > 10);
    for (seed, game) in (0..).zip(games) {
        for level in levels(2..=8) {
            let mv = choose(&mut engine, &game, level, seed);
            let outcome = game.clone().continued(&mv).unwrap().outcome();
            assert_eq!(outcome.unwrap().winner, Some(game.turn()), "{level} {mv}");
        }
    }
}

#[test]
fn no_level_puts_a_piece_where_it_is_simply_taken() {
    // Each of these gives a piece to a pawn, for a pawn at most.
    let game = game_at("r1bq1rk1/pp3ppp/2p1pn2/3p4/8/1BN2N2/PPPPQPPP/R1B2RK1 w - - 3+3");
    let drops = [
        "b3d5", "b3c4", "c3d5", "c3b5", "c3e4", "e2e6", "e2e4", "e2c4", "e2b5", "e2a6",
    ];
    for level in 1..=7 {
        assert_eq!(times_played(&game, level, &drops), 0, "level {level}");
    }
}

#[test]
fn the_lower_levels_overlook_a_threat_that_the_upper_ones_parry() {
    // Black threatens the last check with the knight, and only taking it helps.
    let game = game_at("r1bq1rk1/ppp2ppp/3p4/4p3/3nP3/1N1P4/PPP2PPP/R1BQ1RK1 w - - 3+1");
    assert!(times_played(&game, 1, &["b3d4"]) < 35);
    assert_eq!(times_played(&game, 7, &["b3d4", "g1h1"]), 40);
}

#[test]
fn a_seed_gives_the_same_move_whatever_was_searched_before() {
    let game = game_at(MIDDLEGAME);
    let mut used = Engine::new(2).unwrap();
    used.set_threads(2);
    let limits = Limits {
        depth: Some(9),
        ..Limits::default()
    };
    used.search(&game, &limits, &Control::untimed(), &mut |_| ());
    for level in levels(1..=8) {
        let summary = |engine: &mut Engine| {
            let mut analysis = analyse(engine, &game, level, 7);
            let line = analysis.lines.remove(0);
            (line.moves, line.score, analysis.nodes)
        };
        let fresh = summary(&mut Engine::new(1).unwrap());
        assert_eq!(summary(&mut used), fresh, "level {level}");
    }
}

#[test]
fn games_vary_with_the_seed() {
    let mut engine = Engine::new(1).unwrap();
    for level in levels(1..=7) {
        let mut openings = HashSet::new();
        for seed in 0..10 {
            let mut game = Game::default();
            for _ in 0..8 {
                let mv = choose(&mut engine, &game, level, seed);
                game = game.continued(&mv).unwrap();
            }
            openings.insert(game.move_list(shakmaty::CastlingMode::Standard));
        }
        assert!(openings.len() >= 7, "level {level}: {openings:?}");
    }
}

#[test]
fn a_stopped_or_late_search_gives_a_legal_move_from_few_nodes() {
    let mut engine = Engine::new(1).unwrap();
    for seed in 0..12 {
        let game = random_game(seed, 120);
        let legal_moves = game.position().legal_moves().len();
        for level in levels(1..=8) {
            let stopped = Control::untimed();
            stopped.stop();
            let late = Control::new(Instant::now(), Some(TimeLimit::exactly(Duration::ZERO)));
            for control in [stopped, late] {
                let limits = Limits::default();
                let analysis = engine.search_at_level(&game, level, seed, &limits, &control);
                assert_eq!(analysis.lines.len(), legal_moves.min(1));
                assert!(analysis.nodes < 2500, "level {level}: {}", analysis.nodes);
                for line in analysis.lines {
                    parse_move(game.position(), &line.moves[0].to_string()).unwrap();
                }
            }
        }
    }
}
