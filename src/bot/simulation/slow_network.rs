//! A network that is slow or confused rather than broken, and a machine that pauses.

use super::*;

#[test]
fn a_game_is_joined_and_played_however_slowly_its_stream_answers() {
    for effect in ["slow", "delay"] {
        for (millis, most_attempts) in [(3500, 1), (15_000, 2), (22_000, 3)] {
            let mut sim = Sim::new("");
            sim.fault("game_stream", json!({effect: millis}), 1000);
            let game = sim.order(json!({"start": {"initial_ms": 1_800_000, "lasts_plies": 10}}));
            sim.run(120.0);
            assert_eq!(sim.game(&game).status, "resign", "{effect} {millis}");
            assert!(
                sim.calls(Route::GameStream).len() <= most_attempts,
                "{effect} {millis}"
            );
        }
    }
}

#[test]
fn everything_works_when_every_answer_takes_15_s() {
    for effect in ["slow", "delay"] {
        let mut sim = Sim::stopped("", 1);
        sim.fault("any", json!({effect: 15_000}), 1000);
        sim.restart();
        let game = sim.order(json!({"challenge": {"initial_ms": 1_800_000, "lasts_plies": 20}}));
        sim.run(400.0);
        assert_eq!(sim.game(&game).status, "resign", "{effect}");
        assert_eq!(sim.calls(Route::EventStream).len(), 1, "{effect}");
        assert_eq!(sim.records[&game].info.outcome, Outcome::Win);
    }
}

#[test]
fn a_healthy_stream_is_kept_on_a_short_clock() {
    let mut sim = Sim::new("");
    let game = sim.game_in_progress(60_000);
    sim.in_game(
        &game,
        json!({"set_clocks": {"bot_ms": 8000, "opponent_ms": 60_000}}),
    );
    sim.run(40.0);
    sim.answers_within(&game, 0.1);
    assert_eq!(sim.calls(Route::GameStream).len(), 1);
}

#[test]
fn the_opponents_flag_is_seen_to_fall_even_with_no_list_of_games() {
    for list_works in [true, false] {
        let mut sim = Sim::new("");
        sim.fault(
            "playing",
            json!({"status": 502}),
            if list_works { 0 } else { 1000 },
        );
        let game = sim.game_in_progress(5000);
        sim.run(30.0);
        assert_eq!(sim.game(&game).status, "outoftime", "{list_works}");
        assert_eq!(sim.records[&game].info.outcome, Outcome::Win);
    }
}

#[test]
fn a_move_hidden_by_a_silent_stream_is_answered_on_6_s() {
    for list_status in [None, Some(429), Some(502), Some(404)] {
        let mut sim = Sim::new("");
        if let Some(status) = list_status {
            sim.fault("playing", json!({"status": status}), 1000);
        }
        let game = sim.game_in_progress(6000);
        sim.fault("game_line", json!("silence"), 1);
        sim.answers_within(&game, 4.0);
    }
}

#[test]
fn many_games_in_a_scramble_share_one_list_of_games() {
    let mut sim = Sim::new("challenge.concurrency = 12");
    let games: Vec<String> = (0..12).map(|_| sim.game_in_progress(600_000)).collect();
    for game in &games {
        sim.in_game(
            game,
            json!({"set_clocks": {"bot_ms": 6000, "opponent_ms": 600_000}}),
        );
    }
    sim.run(180.0);
    assert_eq!(sim.calls(Route::GameStream).len(), 12);
    assert!(sim.calls(Route::Playing).len() <= 182);
    let rule = json!({"on": "game_line", "effect": "silence", "containing": "f1c4", "times": 1});
    sim.order(json!({"fault": rule}));
    sim.answers_within(&games[5], 3.0);
}

#[test]
fn a_state_that_was_held_up_is_not_taken_for_fresh() {
    for held_by in ["network", "pause", "line"] {
        let mut sim = Sim::new("");
        sim.engine = Engine::Slow;
        let moves = "e2e4 e7e5 g1f3 b8c6";
        let terms =
            json!({"white": false, "initial_ms": 20_000, "increment_ms": 10_000, "moves": moves});
        let game = sim.start_manual(terms);
        sim.run(1.0);
        match held_by {
            "network" => {
                sim.order(json!({"hold": 16_000}));
            }
            // Nothing else gets through meanwhile either.
            "line" => {
                sim.fault("game_line", json!({"delay": 16_000}), 1);
                sim.fault_for("any", json!("hang"), 16);
            }
            _ => {}
        }
        sim.opponent_moves(&game, "f1c4");
        if held_by == "pause" {
            sim.pause(16.0);
        } else {
            sim.run(16.0);
        }
        sim.run(3.0);
        assert_eq!(sim.game(&game).plies, 6, "{held_by}");
    }
}

#[test]
fn a_fresher_clock_shortens_a_running_search() {
    let mut sim = Sim::new("");
    sim.engine = Engine::Slow;
    let game = sim.game_in_progress(600_000);
    sim.opponent_moves(&game, "f1c4");
    sim.run(1.0);
    sim.in_game(
        &game,
        json!({"set_clocks": {"bot_ms": 4000, "opponent_ms": 600_000}}),
    );
    sim.run(3.0);
    assert_eq!(sim.game(&game).plies, 6);
}

#[test]
fn a_held_state_that_its_clocks_cannot_date_is_taken_at_its_worst() {
    let mut sim = Sim::new("");
    sim.engine = Engine::Slow;
    let terms = json!({"initial_ms": 20_000, "increment_ms": 10_000});
    let game = sim.start_manual(terms);
    sim.run(4.0);
    sim.order(json!({"hold": 16_000}));
    // Black's first move is free, so its clock does not show when it was made.
    sim.opponent_moves(&game, "a7a6");
    sim.run(19.0);
    assert_eq!(sim.game(&game).plies, 3);
}

#[test]
fn the_time_kept_for_lag_lasts_150_moves() {
    for (initial_ms, latency, plies) in [(60_000, 150, 300), (30_000, 50, 300), (180_000, 500, 300)]
    {
        let mut sim = Sim::new("");
        sim.engine = Engine::Slow;
        sim.order(json!({"latency": latency}));
        let terms =
            json!({"initial_ms": initial_ms, "lasts_plies": plies, "opponent": {"think_ms": 400}});
        let game = sim.order(json!({"start": terms}));
        sim.run(0.1);
        let clocks = json!({"bot_ms": initial_ms, "opponent_ms": 600_000});
        sim.in_game(&game, json!({"set_clocks": clocks}));
        sim.run(500.0);
        assert_eq!(sim.game(&game).status, "resign", "{:?}", sim.game(&game));
    }
}

#[test]
fn after_a_router_forgets_every_connection_the_first_retry_uses_a_new_one() {
    let mut sim = Sim::new("challenge.concurrency = 6");
    // Moves in several games at once leave several idle connections.
    let games: Vec<String> = (0..6).map(|_| sim.game_in_progress(30_000)).collect();
    for game in &games {
        sim.opponent_moves(game, "f1c4");
    }
    sim.run(1.0);
    sim.opponent_moves(&games[0], "a2a3");
    sim.run(0.015);
    sim.order(json!("forget"));
    sim.run(1.5);
    assert_eq!(sim.game(&games[0]).plies, 8);
    assert_eq!(sim.calls(Route::Move).len(), 6 + 2);
}

#[test]
fn a_run_of_refusals_on_any_route_costs_only_its_length() {
    for on in ["game_stream", "move", "any"] {
        for status in [401, 403, 404, 429] {
            let mut sim = Sim::new("");
            let game = sim.game_in_progress(60_000);
            sim.fault_for(on, json!({"status": status}), 6);
            sim.order(json!({"close": {"game": game}}));
            sim.answers_within(&game, 10.0);
            sim.in_game(
                &game,
                json!({"end": {"status": "resign", "bot_wins": true}}),
            );
            sim.run(1.0);
            let info = &sim.records[&game].info;
            assert_eq!(
                (info.outcome, info.plies, sim.exit),
                (Outcome::Win, 6, None)
            );
        }
    }
}

#[test]
fn games_are_resumed_before_the_token_is_checked_and_no_new_one_is_taken() {
    let mut sim = Sim::new("");
    let known = sim.game_in_progress(60_000);
    sim.kill();
    let unknown = sim.game_in_progress(60_000);
    sim.order(json!({"challenge": {}}));
    sim.restart_without_signing_in();
    sim.tell(Input::Tick);
    sim.answers_within(&known, 0.2);
    sim.answers_within(&unknown, 0.2);
    assert_eq!(sim.records[&unknown].info.account, "Thrice");
    assert_eq!(sim.calls(Route::EventStream).len(), 1);
    sim.sign_in();
    sim.run(1.0);
    assert!(sim.is_healthy());
}

#[test]
fn a_machine_that_boots_60_days_behind_connects_at_once_and_dates_games_rightly() {
    let mut sim = Sim::new("");
    sim.run(6.0 * 3600.0);
    assert!(sim.calls(Route::EventStream).len() > 25);
    sim.kill();
    sim.clock_error = 60.0 * DAY;
    sim.restart();
    sim.run(1.0);
    assert!(sim.is_healthy());
    for clock_error in [60.0 * DAY, 0.0, -DAY] {
        sim.clock_error = clock_error;
        let game = sim.game_in_progress(60_000);
        sim.answers_within(&game, 0.1);
        assert_eq!(
            sim.game(&game).created_at as i64,
            sim.records[&game].info.started_ms
        );
    }
}

#[test]
fn an_event_stream_that_has_carried_no_event_for_ten_minutes_is_renewed() {
    let mut sim = Sim::new("");
    sim.run(300.0);
    sim.swallow("event_line", "challenge", 1);
    sim.order(json!({"challenge": {}}));
    sim.run(298.0);
    assert!(sim.calls(Route::Accept).is_empty());
    sim.run(2.0);
    assert_eq!(
        [
            sim.calls(Route::Accept).len(),
            sim.calls(Route::EventStream).len()
        ],
        [1, 2]
    );
    assert!(sim.is_healthy());
}

#[test]
fn retries_do_not_keep_the_servers_shared_limit_exceeded() {
    let mut sim = Sim::new("");
    let games: Vec<String> = (0..5).map(|_| sim.game_in_progress(60_000)).collect();
    sim.fault_for("any", json!({"status": 429}), 30);
    for game in &games {
        sim.opponent_moves(game, "h2h3");
        sim.order(json!({"close": {"game": game}}));
    }
    let calls = |sim: &Sim| sim.calls(Route::Move).len() + sim.calls(Route::GameStream).len();
    sim.run(5.0);
    let before = calls(&sim);
    sim.run(24.0);
    assert!(calls(&sim) - before <= 36, "{}", calls(&sim) - before);
    sim.run(8.0);
    for game in &games {
        assert!(!sim.game(game).moves.ends_with("h2h3"));
    }
}

#[test]
fn a_stream_that_opens_but_gives_no_game_is_replaced_though_the_last_was_slow() {
    let mut sim = Sim::new("");
    let game = sim.game_in_progress(600_000);
    sim.fault("game_stream", json!({"slow": 12_000}), 2);
    sim.order(json!({"close": {"game": game}}));
    sim.run(20.0);
    let clocks = json!({"bot_ms": 14_000, "opponent_ms": 60_000});
    sim.in_game(&game, json!({"set_clocks": clocks}));
    sim.run(0.1);
    sim.fault("game_line", json!("silence"), 1);
    sim.order(json!({"close": {"game": game}}));
    sim.run(0.5);
    sim.answers_within(&game, 5.0);
}

#[test]
fn a_game_that_comes_long_after_its_streams_headers_is_still_joined() {
    let mut sim = Sim::new("");
    sim.fault("game_line", json!({"delay": 12_000}), 1000);
    let game = sim.start_manual(json!({}));
    sim.run(20.0);
    assert_eq!(sim.game(&game).plies, 1);
}

#[test]
fn a_restart_before_our_first_move_needs_no_list_to_find_the_game() {
    let mut sim = Sim::new("");
    sim.engine_takes_to_prepare = Duration::from_secs(3);
    let game = sim.start_manual(json!({}));
    sim.run(0.5);
    assert_eq!(sim.game(&game).plies, 0);
    for route in ["playing", "event_stream"] {
        sim.fault(route, json!({"status": 429}), 1);
    }
    sim.restart();
    sim.run(5.0);
    assert_eq!(sim.game(&game).plies, 1);
}

#[test]
fn a_hidden_move_is_found_when_another_game_has_used_up_the_budget() {
    let mut sim = Sim::new("");
    let other = sim.game_in_progress(600_000);
    let game = sim.game_in_progress(600_000);
    for _ in 0..22 {
        sim.order(json!({"close": {"game": other}}));
        sim.run(0.2);
        sim.order(json!({"emit": {"game": other, "line": ""}}));
        sim.run(0.05);
    }
    let clocks = json!({"bot_ms": 8000, "opponent_ms": 60_000});
    sim.in_game(&game, json!({"set_clocks": clocks}));
    sim.run(0.1);
    sim.swallow("game_line", "gameState", 1);
    sim.answers_within(&game, 6.0);
}
