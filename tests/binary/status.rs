use serde_json::json;

use crate::support::*;

#[test]
fn health_follows_the_event_stream() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_STATUS__UNHEALTHY_AFTER", "500ms")
        .with("THRICE_LICHESS__EVENT_SILENCE", "1500ms");
    let bot = home.start().online();
    let page = bot.page();
    let asker = Home::empty().with(
        "THRICE_STATUS__LISTEN",
        &page.replace("http://127.0.0.1", "0.0.0.0").replace('/', ""),
    );
    let health_becomes = |code: u16| {
        wait_for("health", || {
            (get(&format!("{page}healthz")).0 == code).then_some(())
        })
    };
    health_becomes(200);
    assert_eq!(asker.thrice(&["health"]).stdout(), "ok\n");
    server.orders(&[
        json!({"fault": {"on": "event_stream", "effect": {"status": 503}}}),
        json!({"fault": {"on": "event_line", "effect": "silence"}}),
    ]);
    health_becomes(503);
    asker
        .thrice(&["health"])
        .fails_with("event stream has been down");
    server.order(json!("heal"));
    health_becomes(200);
    drop(bot);
    asker.thrice(&["health"]).fails_with("no bot answers");
}

#[test]
fn metrics_count_what_happened() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    server.fault("move", json!({"status": 429}), 1);
    server.fault("game_stream", json!("cut"), 1);
    server.played_out(
        &server.order(json!({"challenge": {"opponent": {"is": "bot", "resigns_at": 5}}})),
    );
    let text = wait_for("the game to count", || {
        Some(get(&format!("{}metrics", bot.page())).1)
            .filter(|text| text.contains("resign") && text.contains("remaining 99"))
    });
    for line in [
        "thrice_games_total{result=\"win\",ending=\"resign\"} 1",
        "thrice_rate_limited_total{call=\"move\"} 1",
        "thrice_reconnects_total{stream=\"game_stream\"} 1",
        "thrice_think_seconds_count 3",
        "thrice_lag_seconds_count 3",
        "thrice_nodes_per_second_count",
        "thrice_connected 1",
    ] {
        assert!(text.contains(line), "{line}: {text}");
    }
    assert!(
        text.lines()
            .all(|line| line.starts_with("thrice_") || line.starts_with('#'))
    );
}

#[test]
fn a_taken_port_does_not_stop_play() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_STATUS__LISTEN", &server.url.replace("http://", ""));
    let bot = home.start().online();
    bot.logs("Playing without it");
    server.played_out(&server.order(json!({"challenge": {"opponent": {"resigns_at": 4}}})));
}

#[test]
fn the_page_is_read_only_and_serves_stored_games() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let (page, game) = (bot.page(), server.waiting_game("Guest"));
    server.resign(&game);
    wait_for("the rating change", || {
        home.stored_pgn(1).contains("RatingDiff").then_some(())
    });
    assert_eq!(
        get(&format!("{page}page/games/{game}/pgn")),
        (200, home.stored_pgn(1))
    );
    assert_eq!(get(&format!("{page}page/games/nothing")).0, 404);
    assert_eq!(http().post(&page).send("").unwrap().status(), 405);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn tools_the_page_works_in_a_browser() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let name = "<img src=x onerror=alert(1)>";
    for white in [true, false] {
        server.played_out(&server.order(
            json!({"challenge": {"opponent": {"name": name}, "white": white, "rated": true}}),
        ));
    }
    home.stored_pgn(2);
    server.waiting_game(name);
    server.order(json!({"close": {}}));
    assert_eq!(python("check_page.py", &[&bot.page(), name]).trim(), "ok");
}
