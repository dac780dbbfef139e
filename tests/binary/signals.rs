#![cfg(unix)]

use std::time::Duration;

use serde_json::json;

use crate::support::*;

#[test]
fn a_signal_lets_running_games_finish() {
    for signal in ["TERM", "INT"] {
        let server = Standin::new();
        let home = server.home();
        let mut bot = home.start().online();
        let game = server.waiting_game("Guest");
        bot.signal(signal);
        bot.logs("stopping");
        server.orders(&[
            json!({"challenge": {}}),
            json!({"in": [game, {"move": "a7a6"}]}),
        ]);
        assert_eq!(
            server.wait_for_calls(Route::Decline, 1)[0].form["reason"],
            "later"
        );
        server.wait_for_game(&game, |game| game.plies == 5);
        assert!(bot.exit_status().is_none());
        server.resign(&game);
        assert_eq!(bot.exit_code(), Some(0));
        home.stored_pgn(1);
    }
}

#[test]
fn the_drain_limit_or_a_second_signal_exits_without_resigning() {
    for (limit, signals, code) in [("300ms", 1, 0), ("1h", 2, 130)] {
        let server = Standin::new();
        let home = server.home().with("THRICE_SHUTDOWN__DRAIN_LIMIT", limit);
        let mut bot = home.start().online();
        let game = server.waiting_game("Guest");
        bot.signal("TERM");
        bot.logs("stopping");
        if signals == 2 {
            std::thread::sleep(Duration::from_secs(1));
            bot.signal("TERM");
        }
        assert_eq!(
            (
                bot.exit_code(),
                server.summary().games[&game].status.as_str()
            ),
            (Some(code), "started")
        );
    }
}

#[test]
fn a_signal_ends_the_wait_for_an_unreachable_server() {
    let home = Home::empty().with("LICHESS_BOT_TOKEN", TOKEN);
    let mut bot = home.start();
    bot.logs("trying again");
    bot.signal("TERM");
    assert_eq!(bot.exit_code(), Some(0));
}

#[test]
fn after_a_kill_every_game_is_resumed_and_none_forgotten() {
    let server = Standin::new();
    let home = server.home().with("THRICE_CHALLENGE__CONCURRENCY", "1");
    let bot = home.start().online();
    let games = ["a", "b", "c", "d"].map(|name| server.waiting_game(name));
    server.resign(&games[0]);
    home.stored_pgn(1);
    drop(bot);
    for game in &games[1..] {
        server.order(json!({"in": [game, {"move": "a7a6"}]}));
    }
    let _bot = home.start();
    for game in &games[1..] {
        server.wait_for_game(game, |game| game.plies == 5);
        server.resign(game);
    }
    assert_eq!(home.stored_pgn(4).matches("[Result \"1-0\"]").count(), 4);
}

#[test]
fn a_signal_withdraws_from_an_arena_whose_password_is_never_shown() {
    const PASSWORD: &str = "open-sesame";
    let server = Standin::new();
    let arena = json!({"id": "a", "password": PASSWORD, "team": "bots", "pairing_ms": 600_000});
    server.order(json!({"arena": arena}));
    let home = server
        .home()
        .with("THRICE_ARENA__JOIN", "a")
        .with("THRICE_ARENA__PASSWORDS", &format!("a:{PASSWORD}"))
        .with("THRICE_ARENA__TEAMS", "a:bots");
    let mut bot = home.start();
    bot.logs("joined the arena");
    bot.signal("TERM");
    assert_eq!(bot.exit_code(), Some(0));
    assert!(!server.summary().arenas["a"].joined);
    let config = home.thrice(&["config"]).stdout();
    let mistake = home
        .with("THRICE_ARENA__PASSWORDS", PASSWORD)
        .thrice(&["config"]);
    assert!(!format!("{}{config}{}", bot.log(), mistake.err).contains(PASSWORD));
    mistake.fails_with("id:password");
}

#[test]
fn a_correspondence_game_does_not_delay_the_exit() {
    let server = Standin::new();
    let home = server.home();
    let mut bot = home.start().online();
    let terms = json!({"days_per_turn": 3, "moves": "a2a3 h7h6", "opponent": {"style": "manual"}});
    let game = server.order(json!({"start": terms}));
    server.wait_for_game(&game, |game| game.plies == 3);
    bot.signal("TERM");
    assert_eq!(bot.exit_code(), Some(0));
    assert!(!bot.log().contains("fallback"));
}

#[test]
fn a_signal_that_a_wrapper_passes_on_as_well_is_one_stop() {
    for signals in [["TERM", "TERM"], ["INT", "TERM"]] {
        let server = Standin::new();
        let home = server.home();
        let mut bot = home.start().online();
        let game = server.waiting_game("Guest");
        for signal in signals {
            bot.signal(signal);
            // The system merges two that are both waiting.
            std::thread::sleep(Duration::from_millis(20));
        }
        server.resign(&game);
        assert_eq!(bot.exit_code(), Some(0));
    }
}
