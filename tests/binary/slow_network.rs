//! A slow or confused network, over real sockets. The simulation covers the timing.

use serde_json::json;

use crate::support::*;

/// We are Black, and the opponent moves on command.
fn game_in_progress(server: &Standin, initial_ms: u64, increment_ms: u64) -> String {
    let game = server.order(json!({"start": {
        "opponent": {"style": "manual"},
        "white": false,
        "initial_ms": initial_ms,
        "increment_ms": increment_ms,
        "moves": "e2e4 e7e5 g1f3 b8c6",
    }}));
    server.wait_for_game(&game, |game| game.attended);
    game
}

/// Waits for our reply to the opponent's third move.
#[track_caller]
fn assert_answered(server: &Standin, game: &str) {
    let game = server.wait_for_game(game, |game| game.plies == 6 || game.status != "started");
    assert_eq!(game.status, "started", "{game:?}");
}

#[test]
fn a_stream_that_is_slow_to_answer_is_waited_for() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    server.fault("game_stream", json!({"slow": 3500}), 100);
    let game = server.order(json!({"start": {"initial_ms": 1_800_000, "lasts_plies": 6}}));
    server.played_out(&game);
}

#[test]
fn a_short_clock_keeps_a_healthy_stream_and_replaces_a_silent_one() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    let game = game_in_progress(&server, 60_000, 0);
    server.order(json!({"in": [game, {"set_clocks": {"bot_ms": 8000, "opponent_ms": 60_000}}]}));
    server.wait_for_calls(Route::Playing, 4);
    assert_eq!(server.calls_to(Route::GameStream).len(), 1);
    server.orders(&[
        json!({"fault": {"on": "game_line", "effect": "silence", "times": 1}}),
        json!({"in": [game, {"move": "f1c4"}]}),
    ]);
    assert_answered(&server, &game);
}

#[test]
#[cfg(unix)]
fn a_move_read_after_a_pause_is_answered_in_the_time_that_is_left() {
    let server = Standin::new();
    let home = server.home().with("THRICE_ENGINE__MAX_MOVE_TIME", "2m");
    let bot = home.start().online();
    let game = game_in_progress(&server, 20_000, 10_000);
    bot.logs("game resumed");
    bot.signal("STOP");
    server.order(json!({"in": [game, {"move": "f1c4"}]}));
    server.wait_for_game(&game, |game| game.clock_ms < 4500);
    bot.signal("CONT");
    assert_answered(&server, &game);
}

#[test]
fn after_a_router_forgets_every_connection_the_first_retry_uses_a_new_one() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    // Slow moves in three games at once leave three idle connections.
    server.fault("move", json!({"slow": 800}), 3);
    let games = ["a", "b", "c"].map(|name| server.waiting_game(name));
    let last_answer = server.calls_to(Route::Move)[2].at + 1000;
    wait_for("the answers", || {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
        (now > last_answer).then_some(())
    });
    let before = server.calls_to(Route::Move);
    server.orders(&[json!("forget"), json!({"in": [games[0], {"move": "a7a6"}]})]);
    server.wait_for_game(&games[0], |game| game.plies == 5);
    let on_old_connections = server.calls_to(Route::Move)[before.len()..]
        .iter()
        .filter(|call| before.iter().any(|old| old.port == call.port))
        .count();
    assert!(
        on_old_connections <= 1,
        "{:?}",
        server.calls_to(Route::Move)
    );
}

#[test]
fn a_run_of_404s_on_the_stream_ends_no_game() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    let game = game_in_progress(&server, 60_000, 0);
    server.orders(&[
        json!({"fault": {"on": "game_stream", "effect": {"status": 404}, "for_ms": 6000}}),
        json!({"close": {"game": game}}),
        json!({"in": [game, {"move": "f1c4"}]}),
    ]);
    assert_answered(&server, &game);
    server.resign(&game);
    let pgn = home.stored_pgn(1);
    assert!(
        pgn.contains("[Result \"0-1\"]") && pgn.contains("3. Bc4"),
        "{pgn}"
    );
}

#[test]
fn one_bad_answer_at_the_start_holds_up_no_running_game() {
    for (route, status) in [("token_test", 429), ("token_test", 404), ("account", 401)] {
        let server = Standin::new();
        let game = server.order(json!({"start": {
            "opponent": {"style": "manual"},
            "white": false,
            "initial_ms": 30_000,
            "moves": "e2e4 e7e5 g1f3 b8c6 f1c4",
        }}));
        server.fault(route, json!({"status": status}), 1);
        let home = server.home();
        let _bot = home.start();
        assert_answered(&server, &game);
    }
}

#[test]
fn an_event_stream_that_drops_challenges_is_renewed() {
    let server = Standin::new();
    let home = server.home().with("THRICE_LICHESS__EVENT_RENEWAL", "2s");
    let _bot = home.start().online();
    let rule = json!({"on": "event_line", "effect": "swallow", "containing": "type", "times": 1});
    server.orders(&[json!({"fault": rule}), json!({"challenge": {}})]);
    server.wait_for_calls(Route::Accept, 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_huge_reply_takes_little_more_memory_than_its_size() {
    let server = Standin::new();
    let home = server.home().with("THRICE_LICHESS__POLL_INTERVAL", "1s");
    let bot = home.start().online();
    let before = bot.peak_memory_mib();
    // About 1.8 MB, which is as much as the stand-in takes in one command.
    let games = vec![json!({"a": 0}); 220_000];
    let reply = json!({"reply": {"status": 200, "body": {"nowPlaying": games}}});
    server.fault("playing", reply, 1);
    server.wait_for_calls(Route::Playing, server.calls_to(Route::Playing).len() + 2);
    let growth = bot.peak_memory_mib() - before;
    assert!(growth < 16, "{growth} MiB");
}

#[test]
fn limits_remembered_from_the_future_block_nothing() {
    let far_future = json!({"secs": 4_000_000_000_u64, "nanos": 0});
    let usage = json!({"sent": vec![&far_future; 25], "paused_until": far_future});
    let json = json!({"version": 1, "limiter": {"event_stream": usage}}).to_string();
    let server = Standin::new();
    let home = server.home();
    home.piped(&["book", "import", "-"], b"thrice book 2\n")
        .stdout();
    let database = rusqlite::Connection::open(home.path("data/thrice.db")).unwrap();
    database
        .execute("INSERT INTO memory VALUES ('thrice', ?)", [json])
        .unwrap();
    let _bot = home.start().online();
    wait_for("the save", || {
        let query = "SELECT 1 FROM memory WHERE json LIKE '%saved_at%'";
        database.query_row(query, [], |_| Ok(())).ok()
    });
}

#[test]
fn with_no_setting_but_the_address_a_game_survives_posts_that_hang_and_empty_streams() {
    let server = Standin::at_real_pace();
    let home = Home::with_defaults(&server);
    let _bot = home.start().online();
    server.order(json!({"fault": {"on": "move", "effect": "hang", "first_tries": true}}));
    server.fault("game_line", json!("silence"), 2);
    let terms = json!({"initial_ms": 30_000, "lasts_plies": 6});
    let game = server.played_out(&server.order(json!({"challenge": terms})));
    assert_eq!(game.status, "resign");
    let summary = server.summary();
    assert_eq!((summary.over_budget, summary.violations), (0, vec![]));
}
