use std::collections::BTreeSet;

use super::*;
use crate::engine::movegen::legal_moves;

const EFFORT: Effort = Effort { nodes: 100, net: 7 };

const VERSION_1: &str = "thrice book 1
: e2e4 30, b1c3 20, h2h4 -60
e2e4: e7e6 -30, e7e5 -300
e2e4 e7e6: g1f3 30, d2d4 -100
";

/// Every line gets [`EFFORT`] unless it has its own.
fn book(lines: &[&str]) -> Book {
    let mut text = "thrice book 2\n".to_owned();
    for line in lines {
        text += line;
        text += if line.contains(';') {
            "\n"
        } else {
            "; 100 7\n"
        };
    }
    Book::parse(&text).unwrap()
}

fn line(moves: &str) -> Vec<Move> {
    let game = Game::default().continued(moves).unwrap();
    game.moves().iter().map(|&mv| mv.into()).collect()
}

fn board(moves: &str) -> Board {
    board_after(&line(moves))
}

fn first_moves(book: &Book) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut moves = BTreeSet::new();
    for _ in 0..50 {
        let choice = book.choose(&board(""), &mut rng).unwrap();
        moves.insert(choice.mv.to_string());
    }
    moves.into_iter().collect()
}

#[cfg(feature = "lab")]
fn describe(task: &Task) -> String {
    task.game.move_list(shakmaty::CastlingMode::Standard)
}

#[cfg(feature = "lab")]
fn gap(book: &Book) -> Option<Task> {
    next_gap(book, EFFORT, &HashSet::new())
}

#[test]
fn version_1_is_read_whole_and_version_2_round_trips() {
    let text = Book::parse(VERSION_1).unwrap().text();
    let without_effort = text.replace("; 1000000 00000000", "");
    assert_eq!(without_effort, VERSION_1.replace("book 1", "book 2"));
    assert_eq!(Book::parse(&text).unwrap().text(), text);
    let embedded = include_str!("../book.txt");
    assert!(Book::embedded().text().lines().eq(embedded.lines()));
}

#[test]
fn the_embedded_book_answers_every_first_move() {
    for mv in legal_moves(&board("")) {
        assert!(
            Book::embedded().entry(&board("").after(mv)).is_some(),
            "{mv}"
        );
    }
}

#[test]
fn the_embedded_book_varies_its_lines() {
    for (variety, least) in [(Variety::Usual, 10), (Variety::Wide, 30)] {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut final_positions = HashSet::new();
        for _ in 0..100 {
            let mut board = board("");
            for ply in 0..10 {
                let choices = Book::embedded().choices(&board);
                let Some(choice) = draw(choices, ply, variety, &mut rng) else {
                    break;
                };
                board = board.after(choice.mv);
            }
            final_positions.insert(board.key());
        }
        assert!(final_positions.len() >= least, "{}", final_positions.len());
    }
}

#[test]
fn a_wrong_file_is_named_for_what_it_is() {
    for (text, complaint) in [
        ("", "not a thrice book"),
        ("thrice book 3\n", "format version"),
        ("thrice book 1\n\ne2e5: e7e6 0", "line 3"),
        ("thrice book 1\ne2e4:", "move and its score"),
        ("thrice book 1\n: e2e4 99999", "whole number"),
        ("thrice book 2\n: e2e4 9", "semicolon"),
        ("thrice book 2\n: e2e4 9; many 7", "nodes"),
    ] {
        let error = format!("{:#}", Book::parse(text).unwrap_err());
        assert!(error.contains(complaint), "{text}");
    }
}

#[test]
fn only_nearly_best_moves_are_played_and_a_refuted_one_is_not() {
    let sound = Book::parse(VERSION_1).unwrap();
    assert_eq!(first_moves(&sound), ["b1c3", "e2e4"]);
    let refuted = book(&[": e2e4 50, b1c3 40", "e2e4: e7e6 200"]);
    assert_eq!(first_moves(&refuted), ["b1c3"]);
    assert!(refuted.text().contains("\n: b1c3 40, e2e4 -194;"));
}

#[test]
fn the_side_that_is_behind_varies_less() {
    let ahead = book(&[": e2e4 300, b1c3 280, g1f3 260"]);
    assert_eq!(first_moves(&ahead), ["b1c3", "e2e4", "g1f3"]);
    let behind = book(&[": e2e4 -300, b1c3 -320, g1f3 -340"]);
    assert_eq!(first_moves(&behind), ["b1c3", "e2e4"]);
}

#[test]
fn the_side_that_is_behind_keeps_to_a_deep_line_whose_score_has_only_drifted() {
    let moves = [
        "e2e4", "e7e6", "b1c3", "b8c6", "g1f3", "a7a6", "d2d4", "f8b4",
    ];
    let answers = |last_score: i32| {
        let mut lines = vec!["e2e4: e7e6 0, h7h6 -450".to_owned()];
        for ply in 2..moves.len() {
            let before = moves[..ply].join(" ");
            lines.push(format!("{before}: {} {last_score}", moves[ply]));
        }
        let book = book(&Vec::from_iter(lines.iter().map(String::as_str)));
        let choices = book.choices(&board("e2e4"));
        Vec::from_iter(choices.iter().map(|c| format!("{} {}", c.mv, c.score)))
    };
    assert_eq!(answers(-500), ["e7e6 -419", "h7h6 -450"]);
    assert_eq!(answers(-600), ["h7h6 -450", "e7e6 -503"]);
    assert_eq!(answers(-31_990), ["h7h6 -450", "e7e6 -31990"]);
}

#[test]
fn of_two_equal_defences_the_one_that_is_harder_to_beat_is_preferred() {
    // After e7e5 one move keeps White's lead, and after e7e6 two do.
    let book = |second_best: i32| {
        book(&[
            "e2e4: e7e6 0, e7e5 0",
            "e2e4 e7e6: b1c3 0, g1f3 0",
            "e2e4 e7e6 b1c3: b8c6 -309",
            "e2e4 e7e6 g1f3: b8c6 -309",
            "e2e4 e7e5: b1c3 0, g1f3 0, a2a3 -900",
            "e2e4 e7e5 b1c3: b8c6 -309",
            &format!("e2e4 e7e5 g1f3: b8c6 {}", -second_best),
        ])
    };
    let scores = |book: &Book, moves| {
        let choices = book.choices(&board(moves));
        Vec::from_iter(choices.iter().map(|c| format!("{} {}", c.mv, c.score)))
    };
    assert_eq!(scores(&book(309), "e2e4"), ["e7e6 -291", "e7e5 -291"]);
    assert_eq!(scores(&book(103), "e2e4"), ["e7e5 -268", "e7e6 -291"]);
    assert_eq!(scores(&book(-700), "e2e4"), ["e7e5 -257", "e7e6 -291"]);
    // As White, thrice does not expect to miss anything.
    assert_eq!(scores(&book(103), "e2e4 e7e5")[0], "b1c3 300");
}

#[test]
#[cfg(feature = "lab")]
fn a_move_between_two_entries_can_be_followed() {
    let mut book = book(&[": e2e4 0", "d2d4: d7d5 -100"]);
    for mv in ["d2d4", "d2d4", "c2c4"] {
        book.follow(&board(""), line(mv)[0]);
    }
    assert!(book.text().contains("\n: d2d4 97, e2e4 0;"));
}

#[test]
fn a_worse_move_is_played_less_often_and_hardly_at_all_after_ten_plies() {
    let long_line = "a2a3 a7a6 b2b3 b7b6 c2c3 c7c6 g2g3 g7g6 h2h3 h7h6";
    // Thirty points are odds of e to 1 at first, and of e cubed to 1 later.
    for (moves, expected) in [("", 240..300), (long_line, 30..65)] {
        let book = book(&[&format!("{moves}: e2e4 0, d2d4 -30")]);
        let mut rng = fastrand::Rng::with_seed(1);
        let mut choose = || book.choose(&board(moves), &mut rng);
        let worse = (0..1000).filter(|_| choose().unwrap().score == -30).count();
        assert!(expected.contains(&worse), "{worse}");
    }
}

#[test]
fn a_line_that_goes_round_in_circles_ends() {
    let book = book(&[
        ": g1f3 0",
        "g1f3: g8f6 0",
        "g1f3 g8f6: f3g1 0",
        "g1f3 g8f6 f3g1: f6g8 0",
    ]);
    assert!(first_moves(&book).contains(&"g1f3".to_owned()));
}

#[test]
fn effort_adds_up_over_the_positions_that_follow() {
    let book = book(&[": e2e4 0", "e2e4: e7e6 0; 50 7", "d2d4: d7d5 0"]);
    assert!(book.has_searched(&board(""), 150) && !book.has_searched(&board(""), 151));
    assert!(!book.has_searched(&board("e2e4 e7e6"), 0));
}

#[test]
fn a_merge_keeps_the_greater_effort_and_all_followed_moves() {
    for (effort, leaf) in [("200 7", "h2h3"), ("50 7", "a2a3"), ("900 8", "a2a3")] {
        let mut ours = book(&[": e2e4 0, a2a3 -90", "e2e4: e7e6 -30"]);
        let theirs = book(&[&format!(": d2d4 0, h2h3 -90; {effort}"), "d2d4: d7d5 -20"]);
        ours.merge(theirs.into_entries(), EFFORT.net);
        let expected = format!("\n: e2e4 30, d2d4 20, {leaf} -90;");
        assert!(ours.text().contains(&expected), "{}", ours.text());
    }
}

#[test]
#[cfg(feature = "lab")]
fn the_likeliest_gap_is_filled_and_every_position_keeps_a_leaf() {
    let next = |lines: &[&str]| describe(&gap(&book(lines)).unwrap());
    let start = ": e2e4 50, b1c3 -50";
    assert_eq!(next(&[start]), "e2e4");
    assert_eq!(next(&[": e2e4 50", "e2e4: e7e6 -50"]), "");
    assert_eq!(next(&[start, "e2e4: e7e6 -50; 900 8"]), "e2e4");
}

#[test]
#[cfg(feature = "lab")]
fn a_forced_line_is_followed_before_a_shorter_one_among_equals() {
    let book = book(&[
        ": e2e4 0, b1c3 0, a2a3 -900",
        "b1c3: e7e5 0, e7e6 0, b8c6 0",
        "e2e4: e7e6 0, a7a6 -900",
        "e2e4 e7e6: g1f3 0, a2a3 -900",
    ]);
    let next = describe(&gap(&book).unwrap());
    assert_eq!(next, "e2e4 e7e6 g1f3");
}

#[test]
#[cfg(feature = "lab")]
fn a_usual_first_move_comes_before_a_slightly_better_rare_one() {
    let next = gap(&book(&[": a2a3 50, g1f3 40"])).unwrap();
    assert_eq!(describe(&next), "g1f3");
}
