//! Clocks, odd move lists, panics and chat.

use super::*;

#[test]
fn sixty_moves_at_one_minute_survive_600_ms_round_trips() {
    for opponent in ["human", "ai"] {
        let mut sim = Sim::new("");
        sim.engine = Engine::Slow;
        sim.order(json!({"latency": if opponent == "ai" { 100 } else { 600 }}));
        let script = "g1f3 g8f6 f3g1 f6g8 ".repeat(33);
        let game = sim.order(json!({"start": {"opponent": {"is": opponent}, "script": script}}));
        sim.run(200.0);
        let report = sim.game(&game);
        assert_eq!((report.status.as_str(), report.plies), ("resign", 133));
        assert!(sim.records[&game].stats[10].lag_ms.unwrap().abs_diff(600) <= 1);
    }
}

#[test]
fn a_stuck_search_gets_a_fallback_move_in_time() {
    let mut sim = Sim::new("");
    sim.engine = Engine::Stuck;
    let game = sim.order(
        json!({"start": {"initial_ms": 30_000, "script": "g1f3 g8f6 f3g1 f6g8 ".repeat(20)}}),
    );
    sim.run(100.0);
    assert_eq!(sim.game(&game).status, "resign");
}

#[test]
fn max_move_time_stops_a_search_but_does_not_make_it_settle_sooner() {
    let time_limit = |settings| {
        let mut sim = Sim::new(settings);
        sim.engine = Engine::Stuck;
        let game = sim.game_in_progress(60_000);
        sim.opponent_moves(&game, "f1c4");
        sim.run(0.1);
        sim.jobs.values().next().unwrap().time_limit
    };
    let limited = time_limit("engine.max_move_time = \"500ms\"");
    assert_eq!(limited.soft, time_limit("").soft);
    assert_eq!(limited.hard.as_millis(), 500);
    assert_eq!(limited.nodes_at(1000), 500);
}

#[test]
fn a_search_that_is_only_late_is_waited_for() {
    let mut sim = Sim::new("engine.max_move_time = \"20ms\"");
    sim.engine = Engine::Stuck;
    let game = sim.game_in_progress(60_000);
    sim.opponent_moves(&game, "f1c4");
    sim.run(0.5);
    let (id, job) = sim.jobs.clone().into_iter().next().unwrap();
    sim.finish_search(&id, job.serial);
    sim.run(0.1);
    assert_eq!(sim.records[&game].stats[0].depth, 9);
}

#[test]
fn a_forced_move_or_a_win_in_one_needs_no_search() {
    for (moves, white, expected) in [
        ("e2e4 f7f6 d1h5", false, "g7g6"),
        ("f2f3 e7e5 g2g4", false, "d8h4"),
        ("e2e4 e7e5 f1c4 a7a6 c4f7 e8f7 d1h5 g7g6", true, ""),
    ] {
        let mut sim = Sim::new("");
        sim.engine = Engine::Stuck;
        let game = sim.start_manual(json!({"moves": moves, "white": white}));
        sim.run(0.05);
        assert!(sim.game(&game).moves.ends_with(expected));
        assert_eq!(
            (
                sim.game(&game).status == "variantEnd",
                sim.calls(Route::Move).len()
            ),
            (white, 1)
        );
    }
}

#[test]
fn a_shorter_or_longer_move_list_discards_the_search() {
    for moves in ["e2e4", "e2e4 e7e5 g1f3 b8c6 f1c4 g8f6 c4f7"] {
        let mut sim = Sim::new("");
        sim.engine = Engine::Slow;
        let game = sim.game_in_progress(60_000);
        sim.opponent_moves(&game, "f1c4");
        sim.run(0.5);
        let stale = sim.jobs.values().next().unwrap().serial;
        sim.in_game(&game, json!({"set_moves": moves}));
        sim.run(0.1);
        sim.tell(Input::SearchEnded(stale));
        assert!(sim.calls(Route::Move).is_empty());
        sim.run(20.0);
        assert_eq!(
            (sim.game(&game).plies, sim.calls(Route::Move).len()),
            (moves.split(' ').count() + 1, 1)
        );
    }
}

#[test]
fn a_drawn_looking_game_is_played_while_the_server_says_started() {
    let mut sim = Sim::new("");
    let game = sim.start_manual(json!({"moves": "g1f3 g8f6 f3g1 f6g8 ".repeat(3)}));
    sim.run(1.0);
    assert_eq!(sim.game(&game).plies, 13);
}

#[test]
fn castling_as_king_takes_rook_is_followed() {
    let mut sim = Sim::new("");
    sim.start_manual(json!({"moves": "e2e4 e7e6 g1f3 g8f6 f1e2 f8e7 e1h1 e8h8", "white": false}));
    sim.run(1.0);
    assert_eq!(
        sim.snapshot().games[0].position.board,
        "rnbq1rk1/ppppbppp/4pn2/8/4P3/5N2/PPPPBPPP/RNBQ1RK1"
    );
}

#[test]
fn a_panic_in_one_game_harms_no_other_and_costs_no_move() {
    let mut sim = Sim::new("");
    let games = [sim.game_in_progress(60_000), sim.game_in_progress(60_000)];
    sim.order(json!({"emit": {"game": games[0], "line": "simulated bug"}}));
    sim.planted_panics = 1;
    for game in &games {
        sim.opponent_moves(game, "f1c4");
    }
    sim.run(0.5);
    assert_eq!(games.map(|game| sim.game(&game).plies), [6, 6]);
}

#[test]
fn a_panic_in_any_other_part_stops_no_game_and_the_part_recovers() {
    let mut sim = Sim::new("");
    let game = sim.game_in_progress(60_000);
    sim.planted_panics = sim.bot.as_mut().unwrap().plant_a_bug_in_every_part();
    sim.answers_within(&game, 0.1);
    sim.run(11.0);
    let opponent = json!({"name": "Next", "style": "manual"});
    let next = sim.order(json!({"challenge": {"opponent": opponent}}));
    sim.run(1.0);
    assert_eq!(sim.game(&next).status, "started");
}

#[test]
fn the_first_move_waits_for_the_hash_table_but_not_for_long_and_no_later_move_does() {
    for (moves, prepare_s, plies_after_2_4_and_6_s) in [
        ("", 3, [0, 1, 1]),
        ("", 60, [0, 0, 1]),
        ("e2e4 e7e5", 60, [3, 3, 3]),
    ] {
        let mut sim = Sim::new("");
        sim.engine_takes_to_prepare = Duration::from_secs(prepare_s);
        let game = sim.start_manual(json!({"moves": moves}));
        for plies in plies_after_2_4_and_6_s {
            sim.run(2.0);
            assert_eq!(sim.game(&game).plies, plies, "{moves} {prepare_s}");
        }
    }
}

#[test]
fn pondering_is_kept_on_a_hit_and_dropped_on_a_miss() {
    for hit in [true, false] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(60_000);
        sim.opponent_moves(&game, "d2d3");
        sim.run(1.0);
        let job = sim.jobs.values().next().unwrap().clone();
        let expected = uci(*job.game.moves().last().unwrap());
        sim.in_game(&game, json!({"move": if hit { &expected } else { "c1d2" }}));
        sim.run(1.0);
        assert_eq!(
            (
                job.priority == SearchPriority::Ponder,
                sim.ponder_hits,
                sim.game(&game).plies
            ),
            (true, usize::from(hit), 8)
        );
    }
}

#[test]
fn the_connection_for_moves_is_kept_warm_only_during_games() {
    let mut sim = Sim::new("");
    sim.run(100.0);
    assert!(sim.calls(Route::Status).is_empty());
    sim.game_in_progress(600_000);
    sim.run(90.0);
    assert_eq!(sim.calls(Route::Status).len(), 4);
}

#[test]
fn chat_greets_once_answers_commands_and_is_throttled() {
    let mut sim = Sim::new(&format!("chat.greeting = \"{}\"", "{opponent}".repeat(14)));
    sim.score = 42;
    let game = sim.start_manual(json!({"opponent": {"name": "A_rather_long_name"}, "rated": true}));
    sim.run(1.0);
    sim.restart();
    sim.run(1.0);
    assert_eq!(
        sim.fields(Route::Chat, "text")
            .iter()
            .map(String::len)
            .collect::<Vec<_>>(),
        [140]
    );

    let mut sim = Sim::new("");
    sim.score = 42;
    sim.start_manual(json!({}));
    sim.run(1.0);
    for (room, text) in [
        ("player", "!eval"),
        ("spectator", "!EVAL"),
        ("player", "hello"),
        ("player", "!wait"),
    ] {
        sim.in_game(&game, json!({"say": {"room": room, "text": text}}));
        sim.run(0.1);
    }
    let told: Vec<bool> = sim
        .fields(Route::Chat, "text")
        .iter()
        .map(|text| text.contains("0.42"))
        .collect();
    assert_eq!(
        (told, sim.fields(Route::Chat, "room")[2].as_str()),
        (vec![false, false, true, false], "spectator")
    );
    for number in 0..100 {
        let text = format!("!help {number}{number}{number}");
        sim.in_game(&game, json!({"say": {"room": "player", "text": text}}));
        sim.run(0.05);
    }
    assert_eq!(sim.calls(Route::Chat).len(), 6);
    sim.run(100.0);
    assert_eq!(sim.game(&game).status, "started");
    sim.run(20.0);
    assert_eq!(sim.game(&game).status, "aborted");
}

#[test]
fn a_game_of_another_variant_is_aborted_once_and_left() {
    let mut sim = Sim::new("");
    sim.order(json!({"start": {"variant": "atomic", "moves": "e2e4 e7e5", "initial_ms": null}}));
    sim.run(300.0);
    assert_eq!(
        [Route::Abort, Route::GameStream, Route::Move].map(|route| sim.calls(route).len()),
        [1, 1, 0]
    );
    assert_eq!(sim.snapshot().slots_used, 0);
}

#[test]
fn a_game_with_the_computer_is_played_unless_it_has_the_trials_clock() {
    for (minutes, increment, is_played) in [(10, 5, true), (20, 7, true), (24, 1, false)] {
        let mut sim = Sim::new("");
        let game = sim.order(json!({"start": {
            "opponent": {"is": "ai", "resigns_at": 4}, "ai_level": 2,
            "initial_ms": minutes * 60_000, "increment_ms": increment * 1000,
        }}));
        sim.run(25.0);
        assert_eq!(sim.game(&game).plies > 0, is_played, "{minutes}");
    }
}
