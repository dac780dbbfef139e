use serde_json::json;

use crate::support::*;

fn with_rival(answer: &str) -> Standin {
    let server = Standin::new();
    server.order(
        json!({"person": {"name": "Rival", "is": "bot", "answer": answer, "resigns_at": 6}}),
    );
    server
}

fn seeking(server: &Standin) -> Home {
    server
        .home()
        .with("THRICE_MATCHMAKING__ENABLED", "true")
        .with("THRICE_MATCHMAKING__IDLE_TIME", "100ms")
        .with("THRICE_MATCHMAKING__TIMEOUT", "1s")
}

#[test]
fn matchmaking_plays_a_colour_pair() {
    let server = with_rival("accept");
    let home = seeking(&server).with("THRICE_MATCHMAKING__CLOCKS", "[\"0.5+1\"]");
    let _bot = home.start();
    let pgn = home.stored_pgn(2);
    assert!(
        pgn.contains("[White \"Rival\"]")
            && pgn.contains("[Black \"Rival\"]")
            && pgn.contains("[TimeControl \"30+1\"]")
    );
}

#[test]
fn a_rival_who_ignored_or_declined_us_is_remembered_across_a_restart() {
    for (answer, route) in [("ignore", Route::Cancel), ("later", Route::Challenge)] {
        let server = with_rival(answer);
        let home = seeking(&server);
        let mut bot = home.start();
        server.wait_for_calls(route, 1);
        wait_for("the challenge to close", || {
            server.summary().challenges.is_empty().then_some(())
        });
        if answer == "later" {
            bot.logs("was declined");
        }
        bot.signal("TERM");
        assert_eq!(bot.exit_code(), Some(0));
        let bot = home.start();
        bot.logs("1 online bots");
        server.played_out(&server.order(json!({"challenge": {"opponent": {"resigns_at": 4}}})));
        assert_eq!(server.calls_to(Route::Challenge).len(), 1);
    }
}

#[test]
#[cfg(unix)]
fn challenge_goes_through_a_running_bot_and_needs_no_token_then() {
    let server = with_rival("accept");
    let home = server.home();
    let bot = home.start().online();
    let home = home.with("LICHESS_BOT_TOKEN", "");
    let arguments = ["challenge", "RIVAL", "--color", "black", "--clock", "1+0"];
    assert!(
        home.thrice(&arguments)
            .stdout()
            .contains("The running bot plays")
    );
    assert!(home.stored_pgn(1).contains("[White \"Rival\"]"));
    assert_eq!(server.calls_to(Route::EventStream).len(), 1);
    bot.logs("challenge sent");
}

#[test]
fn challenge_leaves_the_game_to_a_bot_that_runs_elsewhere() {
    let server = with_rival("accept");
    let elsewhere = server.home();
    let _bot = elsewhere.start().online();
    let output = server.home().thrice(&["challenge", "Rival"]).stdout();
    assert!(output.contains("The running bot plays"));
    elsewhere.stored_pgn(1);
    assert_eq!(server.calls_to(Route::EventStream).len(), 1);
}

#[test]
fn challenge_plays_the_game_itself_when_no_bot_runs_even_with_a_browser_logged_in() {
    for browser_tab in [false, true] {
        let server = with_rival("accept");
        server.order(json!({"browser_tab": browser_tab}));
        let home = server.home();
        let output = home.thrice(&["challenge", "Rival", "--rated"]).stdout();
        assert!(output.contains("this process plays"));
        assert!(home.stored_pgn(1).contains("Rated"));
        assert!(server.calls_to(Route::EventStream).is_empty());
    }
}

#[test]
#[cfg(unix)]
fn a_series_alternates_colours_and_gives_the_score() {
    for is_running in [false, true] {
        let server = with_rival("accept");
        let home = server.home();
        let _bot = is_running.then(|| home.start().online());
        let output = home
            .thrice(&["challenge", "Rival", "--games", "2"])
            .stdout();
        assert!(
            output.ends_with("So far 2 won, 0 drawn, 0 lost.\n"),
            "{output}"
        );
        let pgn = home.stored_pgn(2);
        assert!(pgn.contains("[White \"Rival\"]") && pgn.contains("[Black \"Rival\"]"));
        assert_eq!(server.summary().most_at_once, 1);
    }
}

#[test]
#[cfg(unix)]
fn a_challenge_that_leads_nowhere_says_why_and_is_not_left_open() {
    for (answer, user, why) in [
        (
            "ignore",
            "Rival",
            "did not answer in 1s; the challenge is cancelled",
        ),
        (
            "noBot",
            "Rival",
            "declined (noBot): Rival does not play bots",
        ),
        ("refuse", "Rival", "does not accept"),
        ("accept", "Nobody", "No such user"),
    ] {
        for is_running in [false, true] {
            let server = with_rival(answer);
            let home = server.home();
            let _bot = is_running.then(|| home.start().online());
            // The reason for a decline comes only on the event stream.
            let why = match answer {
                "noBot" if !is_running => "was declined",
                _ => why,
            };
            home.thrice(&["challenge", user, "--timeout", "1s"])
                .fails_with(why);
            assert_eq!(server.summary().challenges, [""; 0]);
        }
    }
}

#[test]
fn joins_an_arena_on_its_one_event_stream() {
    let server = Standin::new();
    let terms = json!({"opponent": {"resigns_at": 4}});
    let arena = json!({"id": "Arena123", "terms": terms, "bots_allowed": true, "games": 2});
    server.order(json!({"arena": arena}));
    let home = server.home().with("THRICE_ARENA__JOIN", "Arena123");
    let _bot = home.start();
    home.stored_pgn(2);
    assert!(server.calls_to(Route::EventStream).len() <= 1);
}

#[test]
fn a_rematch_and_a_human_go_ahead_of_a_waiting_bot() {
    let server = Standin::new();
    let home = server.home().with("THRICE_CHALLENGE__CONCURRENCY", "1");
    let bot = home.start().online();
    let game = server.waiting_game("Guest");
    let challenge = |is: &str, rematch_of: Option<&str>| json!({"challenge": {"opponent": {"is": is, "resigns_at": 2}, "rematch_of": rematch_of}});
    let ids = server.orders(&[
        challenge("bot", None),
        challenge("human", None),
        challenge("human", Some(&game)),
    ]);
    bot.logs(&ids[2]);
    server.resign(&game);
    for (call, id) in server
        .wait_for_calls(Route::Accept, 3)
        .iter()
        .zip(ids.iter().rev())
    {
        assert!(call.path.contains(id));
    }
}
