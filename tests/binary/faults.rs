//! Faults over real sockets. The simulation in `src/bot/simulation` covers their timing.

use serde_json::json;

use crate::support::*;

fn short_game(server: &Standin) -> String {
    server.order(json!({"challenge": {"initial_ms": 30_000, "opponent": {"resigns_at": 8}}}))
}

#[test]
fn every_fault_of_a_game_stream_is_survived() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    for effect in [
        "cut",
        "close",
        "silence",
        "corrupt",
        "split",
        "duplicate",
        "junk",
        "nulls",
    ] {
        server.order(json!({"fault": {
            "on": "game_line",
            "effect": effect,
            "containing": "\"moves\":\"",
            "times": if effect == "silence" { 1 } else { 3 },
        }}));
        server.played_out(&short_game(&server));
    }
}

#[test]
fn every_fault_of_a_call_is_survived() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    server.fault("chat", json!("hang"), 100);
    for effect in [json!({"status": 502}), json!("cut"), json!("lose_reply")] {
        for kind in ["accept", "game_stream", "move"] {
            server.fault(kind, effect.clone(), 1);
        }
        server.played_out(&short_game(&server));
    }
    for effect in [json!({"status": 429}), json!("hang"), json!("ignore")] {
        for kind in ["game_stream", "move"] {
            server.fault(kind, effect.clone(), 1);
        }
        server.played_out(&short_game(&server));
    }
}

#[test]
fn an_outage_at_the_start_or_in_a_game_is_waited_out() {
    let server = Standin::new();
    server.order(json!({"outage": 700}));
    let home = server.home();
    let _bot = home.start().online();
    let game = server.waiting_game("Guest");
    server.orders(&[
        json!({"outage": 1500}),
        json!({"in": [game, {"move": "a7a6"}]}),
    ]);
    server.wait_for_game(&game, |game| game.plies == 5);
}

#[test]
fn oversized_and_deeply_nested_lines_are_refused() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    server.order(json!({"emit": {"line": "x".repeat(1_500_000)}}));
    server.order(json!({"emit": {"line": "[".repeat(500_000)}}));
    bot.logs("longer than the limit of 1024 KiB");
    server.played_out(&short_game(&server));
}

#[test]
fn a_revoked_token_ends_in_a_clear_error() {
    let server = Standin::new();
    let home = server.home();
    let mut bot = home.start().online();
    server.orders(&[json!("revoke"), json!({"close": {}})]);
    assert_eq!(bot.exit_code(), Some(1));
    bot.logs("invalid, expired or revoked");
}

#[test]
fn a_server_that_echoes_the_token_does_not_get_it_logged() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    server.fault(
        "accept",
        json!({"reply": {"status": 400, "body": {"error": format!("bad {TOKEN}")}}}),
        1,
    );
    server.order(json!({"challenge": {"opponent": {"name": TOKEN}}}));
    bot.logs("bad [token]");
}

#[test]
fn two_instances_are_reported_and_back_off() {
    let server = Standin::new();
    let homes = [server.home(), server.home()];
    let bots = homes.each_ref().map(Home::start);
    wait_for("the warning", || {
        bots.iter()
            .find(|bot| bot.log().contains("another instance"))
    });
    assert!(server.calls_to(Route::EventStream).len() <= 8);
}
