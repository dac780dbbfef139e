use serde_json::{Value, json};

use crate::support::*;

/// Two games won as White and one as Black, one of them against a hostile name.
fn three_games(server: &Standin, home: &Home) -> Bot {
    let bot = home.start().online();
    for (name, white, increment_ms) in [
        ("Guest", true, 0),
        ("Guest", false, 0),
        ("<b>\"]\n[x \\", true, 2000),
    ] {
        server.played_out(&server.order(json!({"challenge": {
            "opponent": {"name": name},
            "white": white,
            "increment_ms": increment_ms,
            "rated": true,
        }})));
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
        "Guest 2 2 0 0 100.0% +2",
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
fn the_answer_that_won_is_played_again_after_a_restart_and_is_shown() {
    let server = Standin::new();
    let home = server.home();
    for games in 1..=4 {
        let _bot = home.start().online();
        let game = server.order(json!({"start": {
            "opponent": {"style": "manual", "name": "Rival", "rating": 2500},
            "white": false,
            "moves": "b1c3",
        }}));
        server.wait_for_game(&game, |game| game.plies == 2);
        server.order(json!({"in": [game, {"end": {"status": "resign", "bot_wins": true}}]}));
        home.stored_pgn(games);
    }
    let history = history_json(&home, &[]);
    let line = history["by_opening"][0]["opening"].as_str().unwrap();
    assert!(line.starts_with("1.Nc3 "), "{line}");
    assert_eq!(
        history["by_opening"],
        json!([{"color": "black", "opening": line, "wins": 4, "draws": 0, "losses": 0}])
    );
    assert_eq!(
        history["preferred"],
        json!([{"opponent": "Rival", "color": "black", "line": line}])
    );
    let text = home.thrice(&["history"]).stdout();
    assert!(text.contains(&format!("black: {line} ")), "{text}");
    let preference = format!("As black against Rival, thrice prefers {line}\n");
    assert!(text.ends_with(&preference), "{text}");
}

#[test]
#[ignore = "needs python-chess"]
fn tools_python_chess_reads_the_export() {
    let server = Standin::new();
    let home = server.home();
    let _bot = three_games(&server, &home);
    home.write("games.pgn", home.stored_pgn(3));
    assert_eq!(
        python("read_pgn.py", &[home.path("games.pgn").to_str().unwrap()]).trim(),
        "3 games"
    );
}

#[test]
fn a_locked_database_delays_saving_but_not_play() {
    let server = Standin::new();
    let home = server.home();
    home.piped(&["book", "import", "-"], b"thrice book 2\n")
        .stdout();
    let lock = rusqlite::Connection::open(home.path("data/thrice.db")).unwrap();
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let bot = home.start().online();
    server.played_out(&server.order(json!({"challenge": {}})));
    assert!(bot.logs("Play goes on").contains("locked"));
    lock.execute_batch("ROLLBACK").unwrap();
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

/// Four finished games and a running one, as the first release stored them.
const VERSION_1: &[u8] = include_bytes!("../fixtures/history-1.db");

fn history_json(home: &Home, flags: &[&str]) -> Value {
    let arguments = [&["history", "--json"], flags].concat();
    serde_json::from_str(&home.thrice(&arguments).stdout()).unwrap()
}

#[test]
fn history_is_given_as_json_and_since_a_time() {
    let home = Home::empty();
    assert_eq!(history_json(&home, &[])["games"], json!([]));
    home.write("data/thrice.db", VERSION_1);
    let all = history_json(&home, &[]);
    assert_eq!(all["total"], json!({"wins": 2, "draws": 0, "losses": 1}));
    assert_eq!(
        all["by_opponent"][0],
        json!({"opponent": "Guest", "wins": 1, "draws": 0, "losses": 1, "rating_change": -8})
    );
    let loss = &all["games"][1];
    assert_eq!(loss["ending"], "resign");
    assert_eq!(loss["rating_change"], -23);
    for (since, games) in [
        ("2026-12-25", 4),
        ("2026-12-25 17:47:07", 2),
        ("2026-12-25T18:47:07+01:00", 2),
        ("2026-12-26", 0),
        ("100years", 4),
    ] {
        let found = history_json(&home, &["--since", since]);
        assert_eq!(found["games"].as_array().unwrap().len(), games, "{since}");
    }
    home.thrice(&["history", "--since", "01/02/2026"])
        .fails_with("a date such as 2026-03-31");
}

fn win_a_game(server: &Standin) -> String {
    let game = server.waiting_game("Guest");
    server.resign(&game);
    game
}

#[test]
fn games_that_end_while_the_bot_is_down_are_stored_with_their_rating_changes() {
    let server = Standin::new();
    let home = server.home();
    let mut bot = home.start().online();
    server.wait_for_calls(Route::UserGames, 1);
    win_a_game(&server);
    home.stored_pgn(1);
    bot.signal("TERM");
    bot.exit_code();
    let terms = json!({"opponent": {"style": "manual"}, "rated": true, "moves": "e2e4 e7e5"});
    let game = server.order(json!({"start": terms}));
    server.order(json!({"in": [game, {"end": {"status": "outoftime", "bot_wins": false}}]}));
    let bot = home.start().online();
    assert!(bot.logs("forfeited").contains(&game));
    home.stored_pgn(2);
    let lost = &history_json(&home, &["--result", "loss"])["games"][0];
    assert_eq!((&lost["id"], &lost["plies"]), (&json!(game), &json!(2)));
    assert!(lost["rating_change"].as_i64().unwrap() < 0);
    assert_eq!(bot.log().matches("game over").count(), 1);
}

#[test]
fn a_backup_is_whole_and_overwrites_nothing() {
    let server = Standin::new();
    let home = server.home();
    home.thrice(&["backup", "copy.db"])
        .fails_with("nothing is stored");
    let _bot = home.start().online();
    win_a_game(&server);
    let pgn = wait_for("the rating change", || {
        Some(home.stored_pgn(1)).filter(|pgn| pgn.contains("RatingDiff"))
    });
    // In the middle of someone's write, the copy has what was there before it.
    let writer = rusqlite::Connection::open(home.path("data/thrice.db")).unwrap();
    writer
        .execute_batch("BEGIN IMMEDIATE; DELETE FROM moves")
        .unwrap();
    assert!(
        home.thrice(&["backup", "copy.db"])
            .stdout()
            .contains("with 1 game,")
    );
    for taken in ["copy.db", "data/thrice.db"] {
        home.thrice(&["backup", taken]).fails_with("already exists");
    }
    home.thrice(&["backup", "missing/copy.db"])
        .fails_with("writable folder");
    let restored = Home::empty();
    restored.write(
        "data/thrice.db",
        std::fs::read(home.path("copy.db")).unwrap(),
    );
    assert_eq!(restored.stored_pgn(1), pgn);
}

#[test]
#[cfg(unix)]
fn a_database_moved_deleted_or_replaced_is_reported_and_later_games_are_saved() {
    let server = Standin::new();
    let home = server.home();
    let path = home.path("data/thrice.db");
    let bot = home.start().online();
    let wins_and_stores = |games: usize, reports: usize| {
        let game = win_a_game(&server);
        wait_for("the game to be stored", || {
            let pgn = home.thrice(&["history", "--pgn"]).out;
            let last = pgn.rsplit("[Event ").next().unwrap();
            (last.contains(&game) && last.contains("RatingDiff")).then_some(())
        });
        home.stored_pgn(games);
        let reported = || bot.log().matches("games are saved to").count();
        wait_for("the report", || (reported() == reports).then_some(()));
        // The file is changed between the bot's writes, not during one.
        wait_for("the log to be written back", || {
            (home.path("data/thrice.db-wal").metadata().unwrap().len() == 0).then_some(())
        });
    };
    wins_and_stores(1, 0);
    let first = home.path("first.db");
    std::fs::rename(&path, &first).unwrap();
    wins_and_stores(1, 1);
    bot.logs("was deleted or moved");

    std::fs::remove_dir_all(home.path("data")).unwrap();
    wins_and_stores(1, 2);

    std::fs::copy(&first, home.path("restored.db")).unwrap();
    std::fs::rename(home.path("restored.db"), &path).unwrap();
    wins_and_stores(2, 3);
    bot.logs("was replaced");

    // Copying keeps the file and changes only its contents.
    std::fs::copy(&first, &path).unwrap();
    wins_and_stores(2, 4);
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_history_is_listed_in_little_memory() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    win_a_game(&server);
    home.stored_pgn(1);
    drop(bot);
    let copy_the_game = "CREATE TEMP TABLE copies AS
            WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT 99999)
            SELECT games.* FROM games, numbers;
        UPDATE copies SET id = 'c' || rowid, ended_ms = ended_ms - rowid, opponent = 'o' || rowid;
        INSERT INTO games SELECT * FROM copies";
    let database = rusqlite::Connection::open(home.path("data/thrice.db")).unwrap();
    database.execute_batch(copy_the_game).unwrap();
    let list = |flags: &[&str]| {
        let arguments = [&["history", "--limit"], flags].concat();
        home.in_little_memory(&arguments, b"").stdout()
    };
    let all: Value = serde_json::from_str(&list(&["1000000", "--json"])).unwrap();
    let games = all["games"].as_array().unwrap();
    assert_eq!(games.len(), 100_000);
    assert!((1..100_000).all(|index| games[index]["id"] == format!("c{index}")));
    assert_eq!(list(&["25000", "--json"]).matches("\"id\"").count(), 25_000);
    let table = list(&["1000000"]);
    assert_eq!(table.split("\n\n").next().unwrap().lines().count(), 100_001);
}
