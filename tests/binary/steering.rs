#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::*;

/// Gives the rule that declines this challenger.
fn declined(server: &Standin, bot: &Bot, opponent: Value) -> String {
    let id = server.order(json!({"challenge": {"opponent": opponent}}));
    let line = bot.logs(&format!("challenge declined challenge={id}"));
    line.split_once("rule=").unwrap().1.to_owned()
}

fn short_game(server: &Standin, name: &str) {
    let opponent = json!({"name": name, "resigns_at": 2});
    server.played_out(&server.order(json!({"challenge": {"opponent": opponent}})));
}

#[test]
fn a_paused_bot_plays_on_declines_and_says_so() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    assert_eq!(home.status().idle.unwrap().reason, "matchmaking_off");
    let game = server.waiting_game("Guest");
    assert!(home.thrice(&["pause"]).stdout().contains("to finish: 1"));
    let status = home.status();
    assert!(status.paused);
    assert_eq!(status.games[0].id, game);
    assert_eq!(
        declined(&server, &bot, json!({})),
        "paused: until `thrice resume`"
    );
    assert_eq!(
        server.wait_for_calls(Route::Decline, 1)[0].form["reason"],
        "later"
    );
    home.thrice(&["challenge", "Guest"]).fails_with("paused");
    server.order(json!({"in": [game, {"move": "a7a6"}]}));
    server.wait_for_game(&game, |game| game.plies == 5);
    server.resign(&game);

    let text = wait_for("the game to end", || {
        Some(home.thrice(&["status"]).stdout()).filter(|text| text.contains("No live game: paused"))
    });
    assert!(text.contains("connected, paused") && text.contains("Guest  paused"));
    let metrics = get(&format!("{}metrics", bot.page())).1;
    for line in [
        "thrice_paused 1",
        "thrice_declines_total{rule=\"paused\"} 1",
        "thrice_idle{reason=\"paused\"} 1",
    ] {
        assert!(metrics.contains(line), "{line}: {metrics}");
    }
    home.thrice(&["resume"]).stdout();
    short_game(&server, "Guest");
}

#[test]
fn a_block_outlasts_a_restart() {
    let server = Standin::new();
    let home = server.home().with("THRICE_CHALLENGE__BLOCK_LIST", "Listed");
    let mut bot = home.start().online();
    home.thrice(&["block", "https://lichess.org/@/Pest"])
        .fails_with("give only the name, \"Pest\"");
    home.thrice(&["block", "@PEST"]).stdout();
    bot.signal("TERM");
    assert_eq!(bot.exit_code(), Some(0));

    let bot = home.start().online();
    assert_eq!(home.status().blocked, ["pest"]);
    assert!(declined(&server, &bot, json!({"name": "Pest"})).starts_with("blocked"));
    assert_eq!(
        home.thrice(&["unblock", "Pest"]).stdout(),
        "Unblocked Pest.\n"
    );
    short_game(&server, "Pest");
    home.thrice(&["unblock", "Listed"])
        .fails_with("challenge.block_list");
}

#[test]
fn a_reload_says_what_changed_and_a_bad_file_changes_nothing() {
    let server = Standin::new();
    let home = server.home();
    let write = |more: &str| home.write("thrice.toml", format!("storage.data_dir = \"d\"\n{more}"));
    write("");
    let bot = home.start().online();
    let game = server.waiting_game("Guest");
    let weak = || declined(&server, &bot, json!({"rating": 900}));

    write("challenge.humans.min_rating = 1000\nlog.format = \"json\"\nengine.hash_mb = 99");
    assert_eq!(
        home.thrice(&["reload"]).stdout(),
        "Changed: challenge.humans.min_rating: 0 -> 1000\n\
         Needs a restart: log.format: \"text\" -> \"json\"\n\
         Has no effect: engine.hash_mb from thrice.toml, which THRICE_ENGINE__HASH_MB in the \
         environment overrides\n"
    );
    assert_eq!(weak(), "challenge.humans.min_rating: 900 < 1000");

    for bad in [
        "challenge.humans.min_ratign = 5",
        "challenge.humans.min_rating = 5\n[oops",
    ] {
        write(bad);
        home.thrice(&["reload"])
            .fails_with("The settings are unchanged");
        assert_eq!(weak(), "challenge.humans.min_rating: 900 < 1000");
        assert!(home.status().problems[0].ongoing);
    }

    write("challenge.humans.min_rating = 950");
    bot.signal("HUP");
    bot.logs("1000 -> 950");
    assert!(home.status().problems[0].over_at_ms.is_some());
    assert_eq!(weak(), "challenge.humans.min_rating: 900 < 950");
    server.order(json!({"in": [game, {"move": "a7a6"}]}));
    server.wait_for_game(&game, |game| game.plies == 5);
    assert_eq!(server.calls_to(Route::GameStream).len(), 1);
}

#[test]
fn one_bot_has_a_data_folder_and_only_its_user_can_steer_it() {
    let server = Standin::new();
    // Longer than a socket's path may be.
    let folder = "a long name ".repeat(12) + "x";
    let home = server.home().with("THRICE_DATA_DIR", &folder);
    home.thrice(&["pause"]).fails_with("no bot is running");
    let bot = home.start().online();
    let socket = home.path(&folder).join("thrice.sock");
    assert_eq!(
        socket.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    home.thrice(&["run"])
        .fails_with("another `thrice run` is using the data folder");
    assert_eq!(server.calls_to(Route::TokenTest).len(), 1);
    assert!(home.status().connected);

    // A killed bot leaves its socket behind.
    drop(bot);
    home.thrice(&["status"]).fails_with("no bot is running");
    let _bot = home.start().online();
    assert_eq!(home.status().account.unwrap(), "Thrice");
}

#[test]
fn a_failing_game_stream_is_listed_until_it_works_and_chat_is_logged_as_text() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let game = server.waiting_game("Guest");
    let say = json!({"room": "player", "text": "hi\n2026 ERROR \u{1b}[2J"});
    server.order(json!({"in": [game, {"say": say}]}));
    assert!(
        bot.logs("chat game=")
            .ends_with("text=\"hi 2026 ERROR  [2J\"")
    );

    server.orders(&[
        json!({"fault": {"on": "game_stream", "effect": {"status": 503}}}),
        json!({"close": {"game": game}}),
    ]);
    assert!(bot.logs("stream is failing").contains("WARN"));
    wait_for("the board to be marked", || {
        home.status().games.first()?.stream_failing.then_some(())
    });
    assert!(
        home.thrice(&["status"])
            .stdout()
            .contains("[ongoing] the game's stream")
    );
    server.order(json!("heal"));
    bot.logs("stream works again");
    assert!(home.thrice(&["status"]).stdout().contains("[over at "));
}

#[test]
fn a_reload_names_what_a_long_list_gained_and_lost() {
    let server = Standin::new();
    let home = server.home();
    let block = |numbers: std::ops::Range<u32>, separator: &str| {
        let names = Vec::from_iter(numbers.map(|number| format!("UnwelcomeUser{number}")));
        let list = names.join(separator);
        home.write("thrice.toml", format!("challenge.block_list = ['{list}']"));
    };
    block(0..16, "', '");
    let _bot = home.start().online();
    for (numbers, separator, change) in [
        (0..17, "', '", "added UnwelcomeUser16"),
        (1..18, " ", "added UnwelcomeUser17; removed UnwelcomeUser0"),
    ] {
        block(numbers, separator);
        let said = home.thrice(&["reload"]).stdout();
        assert_eq!(said, format!("Changed: challenge.block_list: {change}\n"));
    }
}
