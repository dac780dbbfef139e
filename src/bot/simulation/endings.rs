//! Only the server ends a game, and what thrice guessed is corrected.

use super::*;

/// A rated game in which we wait for the opponent.
fn rated_game(sim: &mut Sim) -> String {
    let terms = json!({"rated": true, "initial_ms": 1_800_000, "moves": "e2e4 e7e5"});
    let game = sim.start_manual(terms);
    sim.run(1.0);
    game
}

/// The opponent moves once more, and resigns.
fn move_and_resign(sim: &mut Sim, game: &str) {
    sim.opponent_moves(game, "a7a6");
    sim.in_game(game, json!({"end": {"status": "resign", "bot_wins": true}}));
}

#[test]
fn a_guessed_ending_is_corrected_with_its_moves_and_rating_change() {
    for restart in [false, true] {
        let mut sim = Sim::new("");
        let game = rated_game(&mut sim);
        sim.fault_for("game_stream", json!({"status": 404}), 200);
        sim.fault_for("export", json!({"status": 502}), 200);
        sim.swallow("event_line", "gameFinish", 1);
        sim.order(json!({"close": {"game": game}}));
        move_and_resign(&mut sim, &game);
        sim.run(100.0);
        assert_eq!(sim.records[&game].info.ending, Some(Ending::UnknownFinish));
        assert_eq!(sim.snapshot().slots_used, 0);
        if restart {
            sim.restart();
        }
        sim.run(600.0);
        let record = &sim.records[&game];
        assert_eq!((record.info.outcome, record.info.plies), (Outcome::Win, 4));
        assert_eq!(record.stats.len(), 1);
        assert!(sim.rating_changes[&game] > 0);
    }
}

#[test]
fn a_result_known_only_from_its_event_gets_its_last_moves_later() {
    let mut sim = Sim::new("");
    let game = rated_game(&mut sim);
    sim.fault_for("game_stream", json!({"status": 404}), 30);
    sim.order(json!({"close": {"game": game}}));
    move_and_resign(&mut sim, &game);
    for (seconds, plies) in [(6.0, 3), (90.0, 4)] {
        sim.run(seconds);
        let info = &sim.records[&game].info;
        assert_eq!((info.outcome, info.plies), (Outcome::Win, plies));
        assert_eq!(info.rating_change, Some(sim.rating_changes[&game]));
    }
}

#[test]
fn a_game_wrongly_guessed_to_be_over_is_played_on() {
    let mut sim = Sim::new("");
    let game = rated_game(&mut sim);
    sim.fault_for("game_stream", json!({"status": 404}), 100);
    sim.fault_for(
        "playing",
        json!({"reply": {"status": 200, "body": {"nowPlaying": []}}}),
        100,
    );
    sim.order(json!({"close": {"game": game}}));
    sim.opponent_moves(&game, "a7a6");
    sim.run(99.0);
    assert_eq!(sim.records[&game].info.outcome, Outcome::Void);
    sim.run(25.0);
    assert_eq!(sim.game(&game).plies, 5);
    assert_eq!(sim.records[&game].info.outcome, Outcome::Playing);
    assert_eq!(sim.snapshot().slots_used, 1);
}

#[test]
fn the_rating_is_the_servers_after_overlapping_games_and_an_outage() {
    let mut sim = Sim::new("challenge.concurrency = 3");
    let games = [(); 3].map(|()| rated_game(&mut sim));
    let before = sim.records[&games[0]].info.rating.unwrap();
    move_and_resign(&mut sim, &games[0]);
    sim.run(1.0);
    sim.order(json!({"outage": 30_000}));
    move_and_resign(&mut sim, &games[1]);
    move_and_resign(&mut sim, &games[2]);
    sim.run(180.0);
    let changes = games.map(|game| sim.rating_changes[&game]);
    assert!(changes.iter().all(|&change| change > 0));
    assert_eq!(
        sim.snapshot().rating,
        Some(before + changes.iter().sum::<i32>())
    );
}

#[test]
fn minutes_of_401_do_not_end_a_valid_token() {
    let mut sim = Sim::new("");
    sim.fault_for("any", json!({"status": 401}), 300);
    sim.order(json!({"close": {}}));
    sim.run(400.0);
    assert_eq!(sim.exit, None);
    assert!(sim.is_healthy());
    assert!(sim.calls(Route::TokenTest).len() < 10);
}

#[test]
fn moves_that_a_finished_game_lacks_are_read_after_a_restart() {
    let mut sim = Sim::new("");
    let game = rated_game(&mut sim);
    sim.fault_for("game_stream", json!({"status": 502}), 20);
    sim.order(json!({"close": {"game": game}}));
    move_and_resign(&mut sim, &game);
    sim.run(10.0);
    let stored = |sim: &Sim| {
        let info = &sim.records[&game].info;
        (info.outcome, info.plies, info.may_lack_moves)
    };
    assert_eq!(stored(&sim), (Outcome::Win, 3, true));
    sim.restart();
    sim.run(60.0);
    assert_eq!(stored(&sim), (Outcome::Win, 4, false));
}
