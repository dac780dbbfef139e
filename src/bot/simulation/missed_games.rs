//! After an outage or a restart, the history agrees with the server, and each game counts once.

use super::*;

/// A rated game in which it is our move, with castling on both sides.
fn rated_game(sim: &mut Sim) -> String {
    let moves = "e2e4 e7e6 g1f3 g8f6 f1e2 f8e7 e1h1 e8h8";
    sim.start_manual(json!({"rated": true, "moves": moves, "opponent": {"name": "Rival"}}))
}

fn forfeit(sim: &mut Sim, game: &str) {
    let end = json!({"end": {"status": "outoftime", "bot_wins": false}});
    sim.in_game(game, end);
}

fn forfeited_game(sim: &mut Sim) -> String {
    let game = rated_game(sim);
    forfeit(sim, &game);
    game
}

/// Has the list of finished games read again, in this run and in the next.
fn reconnect_and_restart(sim: &mut Sim) {
    sim.order(json!({"close": {}}));
    sim.run(60.0);
    sim.restart();
    sim.run(60.0);
}

#[test]
fn a_game_within_an_outage_is_stored_reported_and_rated_once() {
    let mut sim = Sim::new("");
    sim.order(json!({"outage": 100_000}));
    let game = rated_game(&mut sim);
    sim.run(200.0);
    let record = sim.records[&game].clone();
    let info = &record.info;
    assert_eq!(sim.game(&game)["moves"], record.moves);
    assert_eq!(info.outcome, Outcome::Loss);
    assert_eq!(info.ending, Some(Ending::Timeout));
    assert_eq!((info.opponent.as_str(), info.plies), ("Rival", 8));
    assert_eq!((info.we_are_white, info.initial_seconds), (true, Some(60)));
    let change = info.rating_change.unwrap();
    assert!(change < 0);
    assert_eq!(sim.snapshot().rating, Some(info.rating.unwrap() + change));
    reconnect_and_restart(&mut sim);
    assert_eq!(sim.problems(Problem::Forfeit).len(), 1);
}

#[test]
fn a_game_that_ends_while_the_bot_is_down_has_its_rating_change_at_once() {
    let mut sim = Sim::new("");
    let game = rated_game(&mut sim);
    sim.run(1.0);
    sim.kill();
    forfeit(&mut sim, &game);
    sim.restart();
    sim.run(1.0);
    assert_eq!(sim.records[&game].info.outcome, Outcome::Loss);
    assert!(sim.rating_changes[&game] < 0);
    reconnect_and_restart(&mut sim);
    assert_eq!(sim.problems(Problem::Forfeit).len(), 1);
}

#[test]
fn games_from_before_the_first_run_stay_out_of_the_history() {
    let mut sim = Sim::stopped("", 1);
    forfeited_game(&mut sim);
    sim.run(1.0);
    sim.restart();
    sim.run(1.0);
    reconnect_and_restart(&mut sim);
    assert!(sim.records.is_empty());
}

#[test]
fn many_missed_games_are_all_found_through_failures_and_a_restart() {
    let mut sim = Sim::new("");
    sim.kill();
    for _ in 0..120 {
        forfeited_game(&mut sim);
        sim.run(60.0);
    }
    sim.restart();
    for _ in 0..200 {
        if sim.records.is_empty() {
            sim.run(0.005);
        }
    }
    assert_eq!(sim.records.len(), 50, "one page");
    sim.fault("user_games", json!({"status": 500}), 3);
    sim.restart();
    sim.run(120.0);
    assert_eq!(sim.records.len(), 120);
    reconnect_and_restart(&mut sim);
    assert_eq!(sim.problems(Problem::Forfeit).len(), 120);
}

#[test]
fn a_late_event_does_not_count_a_found_game_again() {
    let mut sim = Sim::new("");
    sim.kill();
    let game = forfeited_game(&mut sim);
    sim.restart();
    sim.run(1.0);
    assert_eq!(sim.problems(Problem::Forfeit).len(), 1);
    let summary = json!({"gameId": game, "status": {"name": "outoftime"}, "winner": "black"});
    sim.order(json!({"emit": {"line": {"type": "gameFinish", "game": summary}}}));
    sim.run(60.0);
    assert_eq!(sim.problems(Problem::Forfeit).len(), 1);
}
