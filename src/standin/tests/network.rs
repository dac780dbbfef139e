//! Slowness, late moves, and faults that repeat.

use super::*;

#[test]
fn a_slow_stream_evicts_the_old_one_before_it_answers() {
    let mut client = Client::new();
    let game = client.start_game(true, 60_000);
    let first = client.open(&game);
    client.take(first);
    client.command(json!({"fault": {"on": "game_stream", "effect": {"slow": 3500}}}));
    let second = client.open(&game);
    assert_eq!(client.take(first), [Packet::End]);
    client.wait(3000);
    let third = client.open(&game);
    assert_eq!(client.take(second), [Packet::Head, Packet::End]);
    client.wait(3499);
    assert_eq!(client.take(third), []);
    client.wait(1);
    assert_eq!(client.lines(third)[0]["state"]["wtime"], 57_000);
    assert_eq!(client.take(second), []);
}

#[test]
fn held_lines_and_replies_arrive_together() {
    let mut client = Client::new();
    let game = client.start_game(true, 60_000);
    let stream = client.open(&game);
    client.take(stream);
    client.command(json!({"hold": 16_000}));
    let call = client.send_move(&game, "g1f3");
    assert_eq!(client.game(&game)["plies"], 3);
    client.wait(15_999);
    assert!(client.received.is_empty());
    client.wait(1);
    assert_eq!(client.take(call).len(), 1);
    assert_eq!(client.received[&stream].len(), 1);
    assert_eq!(client.lines(stream).len(), 3, "a state and two keep-alives");
}

#[test]
fn a_spike_passes() {
    let mut client = Client::new();
    client.command(json!({"spike": {"latency": 2000, "for_ms": 1500}}));
    let call = client.send("GET /api/account");
    client.wait(1999);
    assert_eq!(client.take(call), []);
    client.wait(1);
    assert_eq!(client.take(call).len(), 1);
    assert_eq!(client.call("GET /api/account").0, 200);
}

#[test]
fn forgotten_ports_hang_and_new_ones_work() {
    let mut client = Client::new();
    let events = client.send("GET /api/stream/event");
    client.take(events);
    client.command(json!("forget"));
    client.send("GET /api/account");
    client.wait(60_000);
    assert!(client.received.is_empty() && client.standin.is_online());
    client.port = 2;
    assert_eq!(client.call("GET /api/account").0, 200);
}

#[test]
fn forgetting_tells_real_sockets_apart() {
    let server = crate::standin::http::Server::start(Setup::default()).unwrap();
    let url = format!("{}/api/users/status", server.url);
    let new_pool = || ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let pool = new_pool();
    pool.get(&url)
        .call()
        .unwrap()
        .body_mut()
        .read_to_string()
        .unwrap();
    server.command(json!("forget")).unwrap();
    let limit = Some(Duration::from_millis(300));
    let on_old_socket = pool.get(&url).config().timeout_global(limit).build().call();
    assert!(matches!(on_old_socket, Err(ureq::Error::Timeout(_))));
    assert!(new_pool().get(&url).call().is_ok());
}

#[test]
fn the_minute_after_a_429_counts_from_its_arrival() {
    let mut client = Client::new();
    client.fault_once("playing", json!({"status": 429}));
    client.command(json!({"hold": 5000}));
    client.send("GET /api/account/playing");
    client.wait(1000);
    client.send("GET /api/account/playing");
    assert_eq!(client.standin.report()["violations"], json!([]));
    client.wait(63_000);
    client.send("GET /api/account/playing");
    assert_eq!(
        client.standin.report()["violations"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_late_move_is_not_illegal_and_may_be_played() {
    let mut client = Client::new();
    let game = client.start_game(true, 60_000);
    for late in ["g1e2", "a2a3"] {
        client.fault_once("move", json!({"delay": 1000}));
        client.send_move(&game, late);
    }
    client.send_move(&game, "g1f3");
    client.command(json!({"in": [game, {"move": "b8c6"}]}));
    client.send_move(&game, "g1f3");
    client.send_move(&game, "a1a5");
    client.wait(1000);
    let report = client.game(&game);
    assert_eq!(report["moves"], "e2e4 e7e5 g1f3 b8c6 a2a3");
    assert_eq!(report["late_moves_played"], 1);
    assert_eq!(report["stray_moves"], 2);
    assert_eq!(report["illegal_moves"], 1);
}

#[test]
fn a_retry_that_the_next_move_overtakes_is_not_illegal() {
    let mut client = Client::new();
    let game = client.start_game(true, 60_000);
    client.open(&game);
    client.send_move(&game, "g1f3");
    client.fault_once("move", json!({"delay": 1000}));
    client.send_move(&game, "g1f3");
    client.command(json!({"in": [game, {"move": "b8c6"}]}));
    client.send_move(&game, "a2a3");
    client.command(json!({"in": [game, {"move": "a7a6"}]}));
    client.wait(1000);
    let report = client.game(&game);
    assert_eq!(report["stray_moves"], 1);
    assert_eq!(report["illegal_moves"], 0);
}

#[test]
fn a_retry_is_not_played_twice_in_a_long_game() {
    let mut client = Client::new();
    let game = client.command(json!({"start": {"lasts_plies": 100}}));
    client.open(&game);
    client.command(json!({"hold": 1000}));
    client.send_move(&game, "b1c3");
    client.send_move(&game, "b1c3");
    assert_eq!(client.game(&game)["plies"], 2);
    assert_eq!(client.game(&game)["illegal_moves"], 0);
}

#[test]
fn a_rule_on_first_tries_spares_the_retry() {
    let mut client = Client::new();
    let game = client.start_game(true, 60_000);
    client.command(json!({"fault": {"on": "move", "effect": "hang", "first_tries": true}}));
    let before = client.game(&game)["plies"].as_u64().unwrap();
    for played in [0, 1] {
        client.send_move(&game, "a2a3");
        assert_eq!(client.game(&game)["plies"], before + played);
    }
}
