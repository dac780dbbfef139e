//! `thrice rivals`, and what else the operator is told about rating.

use serde_json::{Value, json};

use crate::support::*;

/// A rated game that ends after our first move.
fn play(server: &Standin, name: &str, white: bool, change: i32) -> String {
    let opponent = json!({"name": name, "is": "bot", "style": "manual", "rating": 1800});
    let moves = if white { "e2e4 e7e5" } else { "e2e4" };
    let terms = json!({"opponent": opponent, "white": white, "rated": true, "moves": moves});
    let game = server.order(json!({"start": terms}));
    server.wait_for_game(&game, |game| game.moves.len() > moves.len());
    let end = json!({"status": "resign", "bot_wins": change > 0, "rating_diff": change});
    server.order(json!({"in": [game, {"end": end}]}));
    game
}

fn json_of(home: &Home, command: &str) -> Value {
    serde_json::from_str(&home.thrice(&[command, "--json"]).stdout()).unwrap()
}

#[test]
fn rivals_status_check_and_the_page_give_one_answer() {
    let server = Standin::new();
    server.orders(&[
        json!({"person": {"name": "Top", "is": "bot", "rating": 2400, "answer": "variant"}}),
        json!({"person": {"name": "Mute", "is": "bot", "rating": 1200, "answer": "ignore"}}),
    ]);
    let home = server
        .home()
        .with("THRICE_MATCHMAKING__ENABLED", "true")
        .with("THRICE_MATCHMAKING__IDLE_TIME", "0s")
        .with("THRICE_MATCHMAKING__TIMEOUT", "1s");
    assert_eq!(json_of(&home, "rivals"), json!([]));
    let bot = home.start().online();
    assert!(bot.logs("was not answered").contains("mute"));
    play(&server, "Gone", true, 3);
    let game = play(&server, "Gone", false, -9);
    let line = wait_for("the last game's line", || {
        let log = bot.log();
        let mut lines = log.lines().filter(|line| line.contains("game over"));
        lines.find(|line| line.contains(&game)).map(str::to_owned)
    });
    for part in [
        "mode=rated",
        " rating=2003",
        "opponent_rating=1800",
        "change=-9",
        "level=max",
    ] {
        assert!(line.contains(part), "{line}");
    }

    let rows = wait_for("our new rating", || {
        Some(json_of(&home, "rivals")).filter(|rows| rows[1]["rating"] == 1994)
    });
    let column = |key: &str| json!(Vec::from_iter((0..4).map(|row| &rows[row][key])));
    assert_eq!(column("name"), json!(["top", "thrice", "Gone", "mute"]));
    assert_eq!(column("rank"), json!([1, 2, 3, 4]));
    assert_eq!(column("is_us"), json!([false, true, false, false]));
    assert_eq!(
        column("last_answer"),
        json!(["declined: variant", null, null, "did not answer"])
    );
    assert_eq!(rows[2]["as_white"], json!({"games": 1, "points": 3}));
    assert_eq!(rows[2]["as_black"], json!({"games": 1, "points": -9}));
    assert_eq!(rows[2]["why"], "it is not online");

    let [table, status, check] =
        ["rivals", "status", "check"].map(|it| home.thrice(&[it]).stdout());
    let page = get(&format!("{}page/rivals", bot.page())).1;
    assert!(check.contains("could challenge 0 of the 2"), "{check}");
    for row in [0, 3] {
        let why = rows[row]["why"].as_str().unwrap();
        for output in [&table, &status, &check, &page] {
            assert!(output.contains(why), "{why} in {output}");
        }
    }
    let resting = &json_of(&home, "status")["idle"]["resting"][1];
    let until = [&resting["until_ms"], &rows[0]["next_try_ms"]].map(|ms| ms.as_u64().unwrap());
    assert!(until[0].abs_diff(until[1]) < 1000);
}

#[test]
fn a_bot_that_could_be_challenged_says_what_holds_matchmaking_back() {
    let server = Standin::new();
    server.order(json!({"person": {"name": "Keen", "is": "bot"}}));
    let home = server.home();
    let bot = home.start();
    wait_for("the list", || json_of(&home, "rivals").get(1).cloned());
    drop(bot);
    for (settings, why) in [
        ("enabled = false", "matchmaking is off"),
        ("enabled = true\ngames_per_day = 0", "used up"),
        ("min_rating = 1600", "matchmaking.min_rating rules out 1500"),
        ("enabled = true", "goes first"),
    ] {
        home.write("thrice.toml", format!("[matchmaking]\n{settings}"));
        let row = &json_of(&home, "rivals")[1];
        assert!(row["why"].to_string().contains(why), "{row}");
        assert_eq!(row["next_try_ms"].is_null(), why != "goes first");
    }
}

#[test]
fn two_rivals_with_one_score_are_told_apart_by_their_points() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    for (name, changes) in [("Costly", [2, -20]), ("Paying", [27, -2])] {
        for (white, change) in [true, false].into_iter().zip(changes) {
            play(&server, name, white, change);
        }
    }
    wait_for("the points", || {
        let rows = &json_of(&home, "history")["by_opponent"];
        (rows[0]["rating_change"] == -18 && rows[1]["rating_change"] == 25).then_some(())
    });
    let text = home.thrice(&["history"]).stdout();
    assert!(
        text.contains("50.0%  -18\n") && text.contains("50.0%  +25\n"),
        "{text}"
    );
}

#[test]
fn an_arena_game_is_marked_and_a_loss_is_explained_alike_everywhere() {
    let server = Standin::new();
    let terms = json!({"opponent": {"style": "manual"}, "moves": "e2e4 e7e5", "white": true});
    server.order(json!({"arena": {"id": "a", "games": 1, "terms": terms}}));
    let home = server.home().with("THRICE_ARENA__JOIN", "a");
    let bot = home.start().online();
    let game = "g0000001";
    server.wait_for_game(game, |game| game.plies >= 2 && game.attended);
    server.order(json!({"in": [game, {"end": {"status": "resign", "bot_wins": false}}]}));
    assert!(bot.logs("game over").contains("arena=true"));
    assert!(home.stored_pgn(1).contains("arena game"));
    let history = json_of(&home, "history");
    assert_eq!(history["games"][0]["in_arena"], true);
    let why = history["losses"][0]["why"].as_str().unwrap();
    assert!(why.starts_with("Lost"), "{why}");
    let table = home.thrice(&["history"]).stdout();
    assert!(table.contains("1+0 arena"), "{table}");
    let page = get(&format!("{}page/games/{game}", bot.page())).1;
    for output in [table, page, home.thrice(&["analyse", game]).stdout()] {
        assert!(output.contains(why), "{why} in {output}");
    }
}
