//! One decision admits a game: it weighs slots, calls a minute and the network's round trip.

use super::matchmaking::seeking;
use super::*;

const EIGHT_SLOTS: &str = "challenge.concurrency = 8";

/// From a person who replies in `think_ms`, for 45 moves, or for 150 with no clock.
fn terms(name: &str, initial_ms: Option<u64>, think_ms: u64) -> Value {
    let opponent = json!({"name": name, "think_ms": think_ms});
    let plies = if initial_ms.is_some() { 90 } else { 300 };
    json!({"opponent": opponent, "initial_ms": initial_ms, "lasts_plies": plies})
}

#[test]
fn people_at_untimed_games_and_bullet_games_keep_within_the_limit_together() {
    for (command, untimed_first) in [("challenge", true), ("challenge", false), ("start", true)] {
        let mut sim = Sim::new(EIGHT_SLOTS);
        let untimed = (0..5).map(|n| terms(&format!("Slow{n}"), None, 2000));
        let bullet = (0..3).map(|n| terms(&format!("Fast{n}"), Some(60_000), 1400));
        let mut games = Vec::from_iter(untimed.chain(bullet));
        if !untimed_first {
            games.reverse();
        }
        for game in games {
            sim.order(json!({command: game}));
            sim.run(1.0);
        }
        sim.run(1200.0);
        let report = sim.server.summary();
        assert!(report.most_calls <= 180, "{command}: {}", report.most_calls);
        assert!(report.games.len() >= 6);
        assert!(report.games.values().all(|game| game.won == Some(true)));
    }
}

#[test]
fn declines_wait_for_the_calls_that_a_game_needs() {
    let mut sim = Sim::new("lichess.server_limit = 60");
    sim.order(json!({"challenge": terms("Ann", Some(60_000), 1400)}));
    for _ in 0..50 {
        sim.order(json!({"challenge": {"variant": "standard"}}));
        sim.run(2.0);
    }
    sim.run(200.0);
    let most_calls = sim.server.summary().most_calls;
    assert!(most_calls <= 60, "{most_calls}");
    assert_eq!(sim.calls(Route::Decline).len(), 50);
}

#[test]
fn a_move_goes_at_once_whatever_the_count() {
    for initial_ms in [Some(60_000), None] {
        let mut sim = Sim::new("lichess.server_limit = 10");
        let game = sim.order(json!({"challenge": terms("Ann", initial_ms, 1000)}));
        sim.run(35.0);
        assert!(sim.game(&game).plies >= 60);
    }
}

#[test]
fn the_calls_of_a_game_that_has_ended_count_whoever_started_it() {
    let mut sim = Sim::new(EIGHT_SLOTS);
    sim.game_in_progress(600_000);
    let mut arena_game = terms("Ann", Some(60_000), 50);
    arena_game["arena"] = json!("a");
    arena_game["lasts_plies"] = json!(220);
    sim.order(json!({"start": arena_game}));
    sim.run(20.0);
    assert_eq!(sim.server.load().2, 1);
    sim.order(json!({"challenge": terms("Bob", Some(60_000), 1000)}));
    sim.run(5.0);
    assert_eq!(sim.snapshot().queued, 1);
    sim.run(45.0);
    assert_eq!(sim.calls(Route::Accept).len(), 1);
}

#[test]
fn a_clock_that_the_round_trip_would_use_up_is_declined_until_the_network_is_quick_again() {
    let mut sim = Sim::new(EIGHT_SLOTS);
    let is_played = |sim: &mut Sim, initial_ms: u64| {
        let opponent = json!({"resigns_at": 4});
        let terms = json!({"opponent": opponent, "rated": true, "initial_ms": initial_ms});
        let game = sim.order(json!({"challenge": terms}));
        sim.run(20.0);
        sim.has_game(&game)
    };
    sim.order(json!({"latency": 600}));
    sim.run(70.0);
    assert!(!is_played(&mut sim, 30_000));
    assert_eq!(sim.fields(Route::Decline, "reason"), ["tooFast"]);
    assert!(is_played(&mut sim, 60_000));
    sim.order(json!({"latency": 20}));
    sim.run(70.0);
    assert!(is_played(&mut sim, 30_000));
}

#[test]
fn such_a_clock_is_neither_offered_nor_joined_in_an_arena() {
    let settings = "matchmaking.clocks = [\"0.5+0\"]\narena.join = [\"a\"]";
    let mut sim = seeking(settings, &[json!({})]);
    sim.order(json!({"arena": {"id": "a", "terms": {"initial_ms": 30_000}}}));
    sim.order(json!({"latency": 600}));
    sim.restart();
    sim.run(300.0);
    assert_eq!(
        [
            sim.calls(Route::Challenge).len(),
            sim.calls(Route::Join).len()
        ],
        [0; 2]
    );
    sim.order(json!({"latency": 20}));
    sim.run(70.0);
    assert_eq!(sim.calls(Route::Join).len(), 1);
}

#[test]
fn one_person_cannot_take_every_slot() {
    let mut sim = Sim::new("challenge.concurrency = 4");
    for name in ["Ann", "Ann", "Ann", "Ann", "Bob"] {
        let mut terms = terms(name, Some(1_800_000), 20_000);
        terms["increment_ms"] = json!(30_000);
        sim.order(json!({"challenge": terms}));
        sim.run(1.0);
    }
    let games = sim.server.summary().games.into_values();
    assert_eq!(
        Vec::from_iter(games.map(|game| game.opponent)),
        ["ann", "bob"]
    );
}

#[test]
fn a_person_at_an_untimed_game_gets_the_cores_after_a_game_with_a_clock() {
    let mut sim = Sim::new("");
    // As a search is while others have every core.
    sim.engine = Engine::Stuck;
    let untimed = sim.order(json!({"challenge": terms("Ann", None, 2000)}));
    let timed = sim.start_manual(json!({"moves": "e2e4 e7e5"}));
    sim.run(1.0);
    let priority = |game: &String| sim.jobs[&Id::try_from(game.clone()).unwrap()].priority;
    assert!(priority(&timed) < priority(&untimed));
    sim.engine = Engine::Quick;
    sim.run(3.0);
    assert_eq!(sim.records[&untimed].stats[0].depth, 9);
}
