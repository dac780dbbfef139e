//! Study, and moving a book between machines.

use serde_json::{Value, json};

use crate::support::*;

/// No book goes this way.
const ODD_LINE: &str = "h2h4 a7a5 h1h3 a8a6 h3a3";

fn exported(home: &Home) -> String {
    home.thrice(&["book", "export"]).stdout()
}

/// Our answer to [`ODD_LINE`], in a game that we then lose.
fn answer_and_lose(server: &Standin) -> String {
    let terms = json!({"opponent": {"style": "manual"}, "white": false, "moves": ODD_LINE});
    let game = server.order(json!({"start": terms}));
    let moves = server.await_game(&game, |game| game["plies"] == 6)["moves"].take();
    server.order(json!({"in": [game, {"end": {"status": "resign", "bot_wins": false}}]}));
    moves.as_str().unwrap()[ODD_LINE.len() + 1..].to_owned()
}

#[test]
#[cfg(unix)]
fn a_loss_in_the_history_is_studied_and_the_results_survive_a_kill() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let lost_with = answer_and_lose(&server);
    home.stored_pgn(1);
    drop(bot);
    let before = exported(&home);
    assert!(!before.contains(ODD_LINE));

    let home = home
        .with("THRICE_STUDY__ENABLED", "true")
        .with("THRICE_STUDY__KILONODES", "20");
    let mut bot = home.start().online();
    let entry = wait_for("the lost line", || {
        let book = exported(&home);
        let entry = book
            .lines()
            .find(|line| line.starts_with(&format!("{ODD_LINE}:")));
        entry.map(str::to_owned)
    });
    assert!(
        entry.contains(&lost_with) && entry.contains(", "),
        "{entry}"
    );
    assert!(home.thrice(&["status"]).stdout().contains("\nStudying "));
    home.thrice(&["pause"]).stdout();
    let status = home.thrice(&["status", "--json"]).stdout();
    let status: Value = serde_json::from_str(&status).unwrap();
    assert!(status["study"]["purpose"].is_null(), "{status}");
    assert!(status["study"]["searches"].as_u64() >= Some(2), "{status}");
    bot.signal("KILL");
    bot.exit_code();
    assert!(exported(&home).contains(&format!("\n{ODD_LINE}: ")));
}

#[test]
#[cfg(target_os = "linux")]
fn study_has_the_lowest_priority_and_stands_still_during_a_game() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_STUDY__ENABLED", "true")
        .with("THRICE_STUDY__KILONODES", "1000000");
    let bot = home.start().online();
    let state = || bot.thread_state_and_niceness("study");
    let await_state = |letter| wait_for("study", || (state()? == (letter, 19)).then_some(()));
    await_state('R');
    let game = server.waiting_game("Guest");
    await_state('S');
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(state(), Some(('S', 19)));
    server.resign(&game);
    await_state('R');
    home.thrice(&["pause"]).stdout();
    wait_for("the thread's end", || state().is_none().then_some(()));
}

#[test]
#[cfg(unix)]
fn an_imported_book_is_played_at_once_and_exported_again() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    let book = format!("\u{feff}thrice book 1\r\n\r\n{ODD_LINE}: a6h6 -40 \r\n");
    let report = home
        .piped(&["book", "import", "-"], book.as_bytes())
        .stdout();
    assert!(report.starts_with("Added 1 positions") && report.contains("running bot uses"));
    let embedded = exported(&Home::empty()).lines().count() - 1;
    wait_for("the book", || {
        let status = home.thrice(&["status", "--json"]).stdout();
        let status: Value = serde_json::from_str(&status).unwrap();
        (status["book_positions"] == embedded + 1).then_some(())
    });
    assert_eq!(answer_and_lose(&server), "a6h6");

    home.thrice(&["book", "export", "book.txt"]).stdout();
    home.thrice(&["book", "export", "book.txt"])
        .fails_with("name a new file");
    let other = Home::empty();
    let file = home.path("book.txt");
    let import = || other.thrice(&["book", "import", file.to_str().unwrap()]);
    assert!(import().stdout().starts_with("Added 1 positions"));
    assert_eq!(exported(&other), exported(&home));
    let again = import().stdout();
    assert!(
        again.starts_with("Added 0 ") && again.contains("updated 0."),
        "{again}"
    );
}

#[test]
fn a_damaged_book_is_refused_whole() {
    let home = Home::empty();
    let before = exported(&home);
    home.write(
        "bad.txt",
        format!("thrice book 1\n{ODD_LINE}: a6h6 0\ne2e5: e7e6 0\n"),
    );
    home.thrice(&["book", "import", "bad.txt"])
        .fails_with("line 3 is damaged");
    home.thrice(&["book", "import", "none.txt"])
        .fails_with("cannot read the book none.txt");
    assert_eq!(exported(&home), before);
}
