//! Moving a book between machines.

use serde_json::json;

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
    let moves = server.wait_for_game(&game, |game| game.plies == 6).moves;
    server.order(json!({"in": [game, {"end": {"status": "resign", "bot_wins": false}}]}));
    moves[ODD_LINE.len() + 1..].to_owned()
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
        (home.status().book_positions == embedded + 1).then_some(())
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
