//! Levels and reviews.

use serde_json::{Value, json};

use crate::support::*;

/// The bot's first line in this game that has `text` in it.
#[track_caller]
fn says(server: &Standin, game: &str, text: &str) -> String {
    wait_for(text, || {
        let calls = server.calls_to(Route::Chat);
        let in_game = calls.iter().filter(|call| call.path.contains(game));
        let mut lines = in_game.map(|call| call.form["text"].clone());
        lines.find(|line| line.contains(text))
    })
}

fn tell(server: &Standin, game: &str, text: &str) {
    server.order(json!({"in": [game, {"say": {"room": "player", "text": text}}]}));
}

fn start_as_black(server: &Standin, rated: bool) -> String {
    let terms = json!({"opponent": {"style": "manual"}, "white": false, "rated": rated});
    server.order(json!({"start": terms}))
}

fn play_one_move_and_win(server: &Standin, game: &str) {
    server.order(json!({"in": [game, {"move": "e2e4"}]}));
    server.wait_for_game(game, |game| game.plies == 2);
    server.resign(game);
}

#[test]
#[cfg(unix)]
fn a_level_is_remembered_over_a_restart_refused_when_rated_and_scored_apart() {
    let server = Standin::new();
    let home = server.home();
    let mut bot = home.start().online();
    let game = start_as_black(&server, false);
    says(&server, &game, "type !level 1");
    tell(&server, &game, "!level 3");
    says(&server, &game, "level 3 of 8");
    play_one_move_and_win(&server, &game);
    bot.signal("TERM");
    assert_eq!(bot.exit_code(), Some(0));

    let _bot = home.start().online();
    let game = start_as_black(&server, false);
    says(&server, &game, "I play at level 3 of 8. Type !level");
    play_one_move_and_win(&server, &game);
    let game = start_as_black(&server, true);
    assert!(!says(&server, &game, "Good luck").contains("level"));
    tell(&server, &game, "!level 1 please");
    says(&server, &game, "Play casual");
    play_one_move_and_win(&server, &game);

    assert_eq!(home.stored_pgn(3).matches("[BlackLevel \"3\"]").count(), 2);
    let history = home.thrice(&["history", "--json"]).stdout();
    let history: Value = serde_json::from_str(&history).unwrap();
    assert_eq!(history["total"]["wins"], 1);
    assert_eq!(history["by_opponent"][0]["wins"], 1);
    assert_eq!(
        history["by_level"],
        json!([{"level": 3, "wins": 2, "draws": 0, "losses": 0}])
    );
    assert!(
        home.thrice(&["history"])
            .stdout()
            .contains("Level (scored apart)")
    );
}

/// Black leaves the queen to be taken with 4...Qd4, and resigns once it is gone.
pub fn win_a_queen(server: &Standin) -> String {
    let moves = "e2e4 e7e6 b1c3 b8c6 g1f3 d8f6 f1e2 f6d4";
    let game = server.order(json!({"start": {"opponent": {"style": "manual"}, "moves": moves}}));
    server.wait_for_game(&game, |game| game.plies == 9);
    server.resign(&game);
    game
}

pub fn stored_review(bot: &Bot, game: &str) -> Value {
    wait_for("the review", || {
        let replay = get(&format!("{}page/games/{game}", bot.page())).1;
        let mut replay: Value = serde_json::from_str(&replay).ok()?;
        Some(replay["review"].take()).filter(|review| !review.is_null())
    })
}

#[test]
fn a_person_who_lost_is_told_where() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_REVIEW__CHAT", "true")
        .with("THRICE_REVIEW__KILONODES", "300");
    let bot = home.start().online();
    let game = win_a_queen(&server);
    let line = says(&server, &game, "4...Qd4 ");
    assert!(line.contains("; 4..."), "{line}");
    assert_eq!(stored_review(&bot, &game)["summary"], line);
}

#[test]
fn games_of_the_history_are_reviewed_later_and_in_silence() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let game = win_a_queen(&server);
    home.stored_pgn(1);
    drop(bot);
    let home = home
        .with("THRICE_REVIEW__CHAT", "true")
        .with("THRICE_REVIEW__GAMES", "true")
        .with("THRICE_REVIEW__KILONODES", "300");
    let bot = home.start();
    assert_eq!(stored_review(&bot, &game)["turning_point"]["ply"], 7);
    let chat = server.calls_to(Route::Chat);
    assert!(!chat.iter().any(|call| call.form["text"].contains("Qd4")));
}
