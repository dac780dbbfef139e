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
    for (answer, event) in [("ignore", "cancel"), ("later", "challenge")] {
        let server = with_rival(answer);
        let home = seeking(&server);
        let mut bot = home.start();
        server.await_calls(event, 1);
        wait_for("the challenge to close", || {
            (server.report()["challenges"] == json!([])).then_some(())
        });
        if answer == "later" {
            bot.logs("was declined");
        }
        bot.signal("TERM");
        assert_eq!(bot.exit_code(), Some(0));
        let bot = home.start();
        bot.logs("1 online bots");
        server.played_out(&server.order(json!({"challenge": {"opponent": {"resigns_at": 4}}})));
        assert_eq!(server.calls("challenge").len(), 1);
    }
}

#[test]
fn challenge_leaves_the_game_to_a_running_bot() {
    let server = with_rival("accept");
    let home = server.home();
    let _bot = home.start().online();
    assert!(
        home.thrice(&["challenge", "RIVAL", "--color", "black", "--clock", "1+0"])
            .stdout()
            .contains("The running bot plays")
    );
    assert!(home.stored_pgn(1).contains("[White \"Rival\"]"));
    assert_eq!(server.calls("event_stream").len(), 1);
}

#[test]
fn challenge_plays_the_game_itself_when_no_bot_runs() {
    let server = with_rival("accept");
    let home = server.home();
    assert!(
        home.thrice(&["challenge", "Rival", "--rated"])
            .stdout()
            .contains("this process plays")
    );
    assert!(home.stored_pgn(1).contains("Rated"));
    assert!(server.calls("event_stream").is_empty());
}

#[test]
fn a_challenge_that_leads_nowhere_says_why_and_is_not_left_open() {
    for (answer, user, why) in [
        ("ignore", "Rival", "cancelled"),
        ("noBot", "Rival", "declined"),
        ("refuse", "Rival", "does not accept"),
        ("accept", "Nobody", "no user"),
    ] {
        let server = with_rival(answer);
        server
            .home()
            .thrice(&["challenge", user, "--timeout", "1s"])
            .fails_with(why);
        assert_eq!(server.report()["challenges"], json!([]));
    }
}

#[test]
fn joins_an_arena_on_its_one_event_stream() {
    let server = Standin::new();
    server.order(json!({"arena": {"id": "Arena123", "terms": {"opponent": {"resigns_at": 4}}, "bots_allowed": true, "games": 2}}));
    let home = server.home().with("THRICE_ARENA__JOIN", "Arena123");
    let _bot = home.start();
    home.stored_pgn(2);
    assert!(server.calls("event_stream").len() <= 1);
}

#[test]
fn a_rematch_and_a_human_go_ahead_of_a_waiting_bot() {
    let server = Standin::new();
    let home = server.home().with("THRICE_CHALLENGE__CONCURRENCY", "1");
    let bot = home.start().online();
    let game = server.waiting_game("Guest");
    let ids = server.orders(&[("bot", None), ("human", None), ("human", Some(&game))].map(|(is, of)| json!({"challenge": {"opponent": {"is": is, "resigns_at": 2}, "rematch_of": of}})));
    bot.logs(&ids[2]);
    server.resign(&game);
    for (call, id) in server.await_calls("accept", 3).iter().zip(ids.iter().rev()) {
        assert!(call["path"].as_str().unwrap().contains(id));
    }
}
