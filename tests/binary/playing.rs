use serde_json::{Value, json};

use crate::support::*;

#[test]
fn plays_every_kind_of_opponent_in_both_colours_up_to_its_limit() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_CHALLENGE__CONCURRENCY", "3")
        .with("THRICE_ENGINE__THREADS", "2");
    let bot = home.start().online();
    let terms = |species: &str, white: bool| {
        let opponent = json!({"name": format!("{species}-{white}"), "is": species, "think_ms": 20});
        json!({"opponent": opponent, "white": white, "rated": white})
    };
    let challenges = [
        ("human", true),
        ("human", false),
        ("bot", true),
        ("bot", false),
        ("anonymous", false),
    ]
    .map(|(is, white)| json!({"challenge": terms(is, white)}));
    let mut games = server.orders(&challenges);
    for game in &games {
        server.played_out(game);
    }
    games.push(server.order(json!({"start": terms("ai", false)})));
    for game in &games {
        assert_eq!(server.played_out(game).won, Some(true));
    }
    assert_eq!(server.summary().most_at_once, 3);
    home.stored_pgn(6);
    assert_eq!(bot.log().matches("game over").count(), 6);
}

#[test]
fn declines_with_the_right_reason() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_CHALLENGE__BOTS__RATED", "false")
        .with("THRICE_CHALLENGE__HUMANS__CORRESPONDENCE", "false")
        .with("THRICE_CHALLENGE__BLOCK_LIST", "PEST, other");
    let _bot = home.start().online();
    let cases = [
        (json!({"variant": "standard"}), "variant"),
        (json!({"initial_ms": null}), "timeControl"),
        (json!({"initial_ms": 15_000}), "tooFast"),
        (json!({"initial_ms": 3_600_000}), "tooSlow"),
        (json!({"rated": true, "opponent": {"is": "bot"}}), "casual"),
        (json!({"opponent": {"name": "Pest"}}), "generic"),
    ];
    server.orders(
        &cases
            .each_ref()
            .map(|(terms, _)| json!({"challenge": terms})),
    );
    let reasons: Vec<String> = server
        .wait_for_calls(Route::Decline, 6)
        .iter()
        .map(|call| call.form["reason"].clone())
        .collect();
    assert_eq!(reasons, cases.map(|(_, reason)| reason));
}

#[test]
fn a_bad_set_up_says_what_to_do() {
    for command in ["run", "check"] {
        Home::empty()
            .thrice(&[command])
            .fails_with("set LICHESS_BOT_TOKEN");
        Standin::new()
            .home()
            .with("LICHESS_BOT_TOKEN", "")
            .thrice(&[command])
            .fails_with("no token");
        for (flags, token, advice) in [
            (&[][..], "wrong", "invalid, expired or revoked"),
            (
                &["--scopes", "email:read"],
                TOKEN,
                "lacks the bot:play scope",
            ),
            (&["--human"], TOKEN, "thrice upgrade"),
        ] {
            let server = Standin::with(flags);
            server
                .home()
                .with("LICHESS_BOT_TOKEN", token)
                .thrice(&[command])
                .fails_with(advice);
        }
    }
    Home::empty()
        .with("LICHESS_BOT_TOKEN", TOKEN)
        .thrice(&["check"])
        .fails_with("Check LICHESS_URL and the network");
}

#[test]
fn upgrade_needs_a_yes_and_check_does_not_play() {
    let server = Standin::with(&["--human"]);
    let home = server.home();
    for answer in ["", "y\n", "no\n"] {
        home.piped(&["upgrade"], answer.as_bytes())
            .fails_with("nothing was changed");
    }
    assert!(server.calls_to(Route::Upgrade).is_empty());
    assert!(
        home.piped(&["upgrade"], b"yes\r\n")
            .stdout()
            .contains("is now a BOT")
    );
    assert!(
        home.thrice(&["upgrade", "--yes"])
            .stdout()
            .contains("already")
    );
    assert!(home.thrice(&["check"]).stdout().contains("Ready"));
    assert_eq!(
        [
            server.calls_to(Route::Upgrade).len(),
            server.calls_to(Route::EventStream).len()
        ],
        [1, 0]
    );
}

#[test]
fn the_demo_plays_a_game_and_leaves_nothing_behind() {
    let home = Home::empty().with("THRICE_CHALLENGE__HUMANS__ACCEPT", "false");
    let started = std::time::Instant::now();
    let text = home.thrice(&["demo"]).stdout();
    assert!(
        started.elapsed().as_secs() >= 30,
        "too short to open the page"
    );
    for part in [
        "Watch in a browser",
        "checks 0/3",
        "clock 1:00.0",
        "evaluation for White",
        "thrice wins",
        "[Variant \"Three-check\"]",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(text.ends_with("1-0\n") || text.ends_with("0-1\n"));
    assert!(!text.contains('\x1b') && !home.path("data").exists());
}

#[test]
fn chat_and_names_stay_text_in_json_logs() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_LOG__FORMAT", "json")
        .with("THRICE_CHAT__GREETING", "Hi from {me}");
    let bot = home.start().online();
    let game = server
        .order(json!({"start": {"opponent": {"name": "x\nERROR \u{1b}[2J", "style": "manual"}}}));
    server.wait_for_game(&game, |game| game.plies == 1);
    server.orders(
        &[("spectator", "!eval"), ("player", "!name")]
            .map(|(room, text)| json!({"in": [game, {"say": {"room": room, "text": text}}]})),
    );
    server.wait_for_calls(Route::Chat, 3);
    server.resign(&game);
    let said: Vec<String> = server
        .wait_for_calls(Route::Chat, 4)
        .iter()
        .map(|call| format!("{} {}", call.form["room"], call.form["text"]))
        .collect();
    for (line, start) in said.iter().zip([
        "player Hi from Thrice",
        "spectator My evaluation",
        "player Thrice runs thrice",
        "player Thanks",
    ]) {
        assert!(line.starts_with(start), "{said:?}");
    }
    let summary: Value = serde_json::from_str(&bot.logs("game over")).unwrap();
    assert_eq!(
        (&summary["result"], &summary["opponent"]),
        (&json!("1-0"), &json!("x ERROR  [2J"))
    );
}

#[test]
fn aborts_claims_and_turns_down_offers() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_GAME__ABORT_HUMAN_AFTER", "300ms");
    let _bot = home.start().online();
    let no_show = server.order(json!({"start": {"white": false, "opponent": {"style": "manual"}}}));
    server.wait_for_game(&no_show, |game| game.status == "aborted");
    let game = server.waiting_game("Leaver");
    server.orders(
        &[json!("offer_draw"), json!("ask_takeback")].map(|deed| json!({"in": [game, deed]})),
    );
    for route in [Route::Draw, Route::Takeback] {
        assert!(server.wait_for_calls(route, 1)[0].path.ends_with("/no"));
    }
    server.order(json!({"in": [game, {"leave": 1000}]}));
    server.wait_for_game(&game, |game| {
        game.status == "timeout" && game.won == Some(true)
    });
}
