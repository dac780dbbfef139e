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
    assert_eq!(sim.game(&game).moves, record.moves);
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

#[test]
fn a_game_that_ends_before_a_slow_sign_in_counts_once() {
    let mut sim = Sim::new("");
    let game = rated_game(&mut sim);
    sim.run(1.0);
    sim.kill();
    forfeit(&mut sim, &game);
    sim.restart_without_signing_in();
    sim.tell(Input::Tick);
    sim.run(1.0);
    assert_eq!(sim.games_counted, 1);
    sim.sign_in();
    reconnect_and_restart(&mut sim);
    assert_eq!(sim.problems(Problem::Forfeit).len(), 1);
    assert_eq!(sim.games_counted, 1);
}

#[test]
fn a_game_lost_in_a_short_outage_is_found_although_the_search_index_lags() {
    let mut sim = Sim::new("");
    sim.order(json!({"outage": 6000}));
    let game = forfeited_game(&mut sim);
    let other = sim.start_manual(json!({"variant": "standard"}));
    forfeit(&mut sim, &other);
    sim.run(120.0);
    assert_eq!(Vec::from_iter(sim.records.keys()), [&game]);
    assert_eq!(sim.problems(Problem::Forfeit).len(), 1);
}

#[test]
fn a_long_game_beside_a_short_one_counts_once_however_often_the_list_is_read() {
    let mut sim = Sim::new("challenge.concurrency = 2");
    let long = sim.game_in_progress(3_600_000);
    sim.run(1200.0);
    sim.answers_within(&long, 1.0);
    let short = rated_game(&mut sim);
    sim.run(1.0);
    sim.in_game(
        &short,
        json!({"end": {"status": "resign", "bot_wins": true}}),
    );
    forfeit(&mut sim, &long);
    sim.run(300.0);
    for _ in 0..4 {
        sim.order(json!({"close": {}}));
        sim.run(130.0);
    }
    assert_eq!(sim.problems(Problem::Forfeit).len(), 1);
    assert_eq!(sim.games_counted, 2);
}

#[test]
fn games_that_began_in_the_same_millisecond_are_found_across_pages() {
    let mut sim = Sim::new("");
    sim.kill();
    for _ in 0..40 {
        for _ in 0..3 {
            forfeited_game(&mut sim);
        }
        sim.run(1.0);
    }
    sim.restart();
    sim.run(60.0);
    assert_eq!([sim.records.len(), sim.games_counted], [120; 2]);
}

#[test]
fn a_missed_game_counts_towards_the_colours_and_the_day() {
    let mut sim = Sim::new("");
    sim.kill();
    let farmer = json!({"name": "Farmer", "is": "bot", "rating": 2000});
    let terms = json!({"opponent": farmer, "rated": true, "white": false, "moves": "e2e4 e7e5"});
    for _ in 0..2 {
        let game = sim.start_manual(terms.clone());
        forfeit(&mut sim, &game);
    }
    sim.restart();
    sim.run(5.0);
    assert_eq!(sim.snapshot().bot_games_left, 98);
    sim.order(json!({"challenge": terms}));
    sim.run(1.0);
    assert_eq!(sim.snapshot().declines[0].rule, "colors");
}

#[test]
fn what_is_read_late_still_has_the_open_challenge_the_return_game_and_the_arena() {
    let mut sim = Sim::stopped("arena.join = [\"a\"]", 1);
    sim.order(json!({"arena": {"id": "a", "pairing_ms": 600_000}}));
    sim.order(json!({"person": {"name": "Rival", "is": "bot", "answer": "ignore"}}));
    sim.restart();
    sim.run(5.0);
    let mut memory: Value = serde_json::from_str(sim.memory.as_ref().unwrap()).unwrap();
    memory["open_challenge"] = json!("left");
    memory["return_game"] = json!({"user": "rival", "clock": "7+7", "rated": true, "white": true});
    sim.memory = Some(memory.to_string());

    sim.settings = Arc::new(crate::config::for_test("[matchmaking]\nenabled = true"));
    sim.fault("online_bots", json!({"status": 500}), 100);
    sim.restart_without_signing_in();
    sim.sign_in_without_the_history();
    sim.run(5.0);
    sim.read_the_history();
    sim.run(15.0);
    assert!(!sim.arena("a").joined);
    assert!(
        sim.calls(Route::Cancel)[0]
            .path
            .to_string()
            .contains("/left/")
    );
    assert_eq!(sim.fields(Route::Challenge, "clock.limit"), ["420"]);
}

#[test]
fn a_game_older_than_all_in_the_ledger_counts_once() {
    let mut sim = Sim::new("");
    let game = sim.start_manual(json!({"initial_ms": null, "moves": "e2e4 e7e5"}));
    sim.run(20.0);
    for number in 1..=crate::store::ledger::MAX_GAMES {
        let mut later = sim.records[&game].clone();
        later.info.id = format!("later{number}");
        later.info.started_ms += number as i64;
        later.info.outcome = Outcome::Draw;
        later.info.ending = Some(Ending::Draw);
        sim.records.insert(later.info.id.clone(), later);
    }
    sim.restart();
    sim.run(20.0);
    forfeit(&mut sim, &game);
    sim.run(20.0);
    let summary = json!({"gameId": game, "status": {"name": "outoftime"}, "winner": "black"});
    sim.order(json!({"emit": {"line": {"type": "gameFinish", "game": summary}}}));
    reconnect_and_restart(&mut sim);
    assert_eq!(sim.games_counted, 1);
}
