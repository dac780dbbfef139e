use serde_json::json;

use crate::support::*;

/// Two games won as White and one as Black, one of them against a hostile name.
fn three_games(server: &Standin, home: &Home) -> Bot {
    let bot = home.start().online();
    for (name, white, increment_ms) in [
        ("Guest", true, 0),
        ("Guest", false, 0),
        ("<b>\"]\n[x \\", true, 2000),
    ] {
        server.played_out(&server.order(json!({"challenge": {"opponent": {"name": name}, "white": white, "increment_ms": increment_ms, "rated": true}})));
    }
    home.stored_pgn(3);
    bot
}

#[test]
fn lists_and_scores_games_while_the_bot_runs_without_a_token() {
    let server = Standin::new();
    let home = server.home();
    assert!(
        home.thrice(&["history"])
            .err
            .contains("No games are stored")
            && !home.path("data").exists()
    );
    let _bot = three_games(&server, &home);
    let reader = Home::empty().with("THRICE_DATA_DIR", home.path("data").to_str().unwrap());
    let text = reader.thrice(&["history"]).stdout();
    let rows: Vec<String> = text
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    for row in [
        "Guest 2 2 0 0 100.0%",
        "white 2 2 0 0 100.0%",
        "black 1 1 0 0 100.0%",
        "1+0 2 2 0 0 100.0%",
        "1+2 1 1 0 0 100.0%",
    ] {
        assert!(rows.contains(&row.to_owned()), "{row}: {text}");
    }
    for (filter, games) in [
        (["--opponent", "gUEST"], 2),
        (["--result", "loss"], 0),
        (["--limit", "1"], 1),
    ] {
        assert_eq!(
            reader
                .thrice(&["history", "--pgn", filter[0], filter[1]])
                .stdout()
                .matches("[Event ")
                .count(),
            games
        );
    }
    assert!(
        reader
            .thrice(&["history", "--pgn", "--limit", "1"])
            .stdout()
            .contains("60+2")
    );
}

#[test]
fn the_move_that_lost_a_stored_game_is_not_played_after_a_restart() {
    let server = Standin::new();
    let home = server.home();
    for games in 1..=2 {
        let _bot = home.start().online();
        let game = server.order(json!({"start": {"opponent": {"style": "manual"}, "white": false, "moves": "e2e4 g8f6 d1h5"}}));
        server.await_game(&game, |game| game["plies"] == 4);
        server.order(json!({"in": [game, {"end": {"status": "variantEnd", "bot_wins": false}}]}));
        let pgn = home.stored_pgn(games);
        assert_eq!(pgn.matches("Nxh5").count(), 1, "{pgn}");
    }
}

#[test]
#[ignore = "needs python-chess"]
fn tools_python_chess_reads_the_export() {
    let server = Standin::new();
    let home = server.home();
    drop(three_games(&server, &home));
    home.write("games.pgn", home.stored_pgn(3));
    assert_eq!(
        python("read_pgn.py", &[home.path("games.pgn").to_str().unwrap()]).trim(),
        "3 games"
    );
}

#[test]
fn a_damaged_database_is_reported_and_left_alone_until_moved() {
    let server = Standin::new();
    let home = server.home();
    let junk = "not a database\n".repeat(500);
    home.write("data/thrice.db", &junk);
    let bot = home.start().online();
    server.played_out(&server.order(json!({"challenge": {}})));
    assert!(bot.logs("Play goes on").contains("move it aside"));
    home.thrice(&["history"]).fails_with("move it aside");
    assert_eq!(
        std::fs::read_to_string(home.path("data/thrice.db")).unwrap(),
        junk
    );
    std::fs::remove_file(home.path("data/thrice.db")).unwrap();
    home.stored_pgn(1);
}

#[test]
fn a_locked_database_delays_saving_but_not_play() {
    let server = Standin::new();
    let home = server.home();
    home.thrice(&["check"]).stdout();
    let lock = rusqlite::Connection::open(home.path("data/thrice.db")).unwrap();
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let bot = home.start().online();
    server.played_out(&server.order(json!({"challenge": {}})));
    assert!(bot.logs("Play goes on").contains("locked"));
    drop(lock);
    home.stored_pgn(1);
}

#[test]
fn a_data_folder_that_cannot_be_made_does_not_stop_play() {
    let server = Standin::new();
    let home = server.home();
    home.write("data", "a file in the way");
    assert!(home.thrice(&["check"]).stdout().contains("warning"));
    let bot = home.start().online();
    server.played_out(&server.order(json!({"challenge": {}})));
    assert!(bot.logs("Play goes on").contains("THRICE_DATA_DIR"));
}
