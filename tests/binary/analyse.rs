//! `thrice analyse`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::people::{stored_review, win_a_queen};
use crate::support::{Home, Output, Process, Route, Standin, python, wait_for};

/// White leaves the queen to be taken, and Black then gives three checks.
const MOVES: &str = "1. e4 e6 2. Qg4 Nf6 3. a3 Nxg4 4. Nf3 Bc5 5. Be2 O-O 6. O-O Bxf2+ \
                     7. Rxf2 Nxf2 8. d4 Nh3+ 9. Kf1 Nc6 10. c3 Nxd4 11. Ke1 Nc2+ 0-1";
const TAGS: &str = "[Event \"Club\"]\n[White \"René\"]\n[Black \"b\"]\n[Result \"0-1\"]\n\
                    [Variant \"Three-check\"]\n";
/// White needs one more check.
const BOARD: &str = "4k3/8/8/8/8/8/4P3/R3K3 w - -";

fn clean_game() -> String {
    format!("{TAGS}\n{MOVES}\n\n")
}

fn analyse(input: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let home = Home::empty();
    home.write("input", input);
    home.thrice(&[&["analyse", "input", "--nodes", "1500"], flags].concat())
}

/// The report on each game or position, without its number.
fn reports(output: &str) -> Vec<&str> {
    let blocks = output.split_terminator("\n\n");
    blocks
        .map(|block| block.split_once(": ").unwrap().1)
        .collect()
}

#[test]
fn a_position_gets_a_board_and_its_best_lines() {
    let fen = format!("{BOARD} 1+3 0 9");
    let home = Home::empty().with("THRICE_ENGINE__HASH_MB", "not needed");
    let out = home.thrice(&["analyse", &fen, "--nodes", "5000"]).stdout();
    let lines: Vec<&str> = out.lines().collect();
    assert_eq!(lines[0], format!("Position 1: {fen}"));
    assert_eq!(
        (lines[1], lines[8]),
        ("8  . . . . k . . .", "1  R . . . K . . .")
    );
    assert_eq!(lines[10], "White to move. Checks given: White 2, Black 0.");
    assert_eq!(lines[12].trim(), "#1  99%  9.Ra8#");
    assert_eq!(lines.len(), 12 + 3 + 1);

    let mut unquoted = vec!["analyse", "--nodes", "5000"];
    unquoted.extend(fen.split(' '));
    assert_eq!(home.thrice(&unquoted).stdout(), out);
}

#[test]
fn every_fen_dialect_and_epd_read_alike() {
    let file = format!(
        "{BOARD} 1+3 0 9\r\n\r\n# a comment\r\n{BOARD} 0 9 +2+0\r\n{BOARD} 1+3 0 9;\r\n\
         \"{BOARD} 1+3 0 9\"\r\n{BOARD} +2+0 fmvn 9;\r\n{BOARD} 1+3 bm Ra8; id \"a b\"; fmvn 9;"
    );
    let out = analyse(file, &[]).stdout();
    assert_eq!(reports(&out), [reports(&out)[0]; 6]);
    assert!(
        out.contains(&format!("Position 6 (a b): {BOARD} 1+3 0 9")),
        "{out}"
    );
}

#[test]
fn a_finished_position_is_described_and_a_bad_one_named() {
    let output = analyse("8/8/8/8/8/8/8/8 w - -\nR3k3/8/8/8/8/8/8/4K3 b - - 0+3", &[]);
    assert!(
        output.out.contains("White has won by the third check."),
        "{}",
        output.out
    );
    output.fails_with("line 1: \"8/8/8/8/8/8/8/8 w");
}

#[test]
fn a_game_gets_its_errors_and_its_turning_point() {
    let arguments = ["analyse", "-", "--nodes", "1500"];
    // White is well until the one blunder, so that any net blames the same move.
    let game = format!("{TAGS}\n1. e4 e6 2. Nc3 Nf6 3. Qg4 Nxg4 0-1\n");
    let out = Home::empty().piped(&arguments, game.as_bytes()).stdout();
    assert!(out.starts_with("Game 1: René - b, 0-1\n"), "{out}");
    let row = out.lines().find(|row| row.contains("3.Qg4??")).expect(&out);
    assert!(
        row.contains("blunder") && out.contains("played: 3.Qg4 Nxg4") && out.contains("better: 3."),
        "{row}"
    );
    let verdict = "\n3.Qg4 was the turning point: it loses the queen, left hanging to 3...Nxg4";
    assert!(out.contains(verdict), "{out}");
}

#[test]
fn an_unfinished_game_ends_with_as_many_best_lines_as_are_asked_for() {
    for lines in [1, 4] {
        let flags = ["--lines", &lines.to_string()];
        let out = analyse("1. e4 e6", &flags).stdout();
        let (_, rows) = out.split_once("scored for White:\n").expect(&out);
        assert_eq!(rows.matches("%  2.").count(), lines, "{out}");
        let pgn = analyse("1. e4 e6", &[flags[0], flags[1], "--pgn"]).stdout();
        assert_eq!(
            pgn.replace('\n', " ").matches("( 1... e6 2. ").count(),
            lines,
            "{pgn}"
        );
        assert_eq!(analyse(&pgn, &[flags[0], flags[1], "--pgn"]).stdout(), pgn);
    }
    assert!(!analyse("1. e4 e6 1-0", &[]).stdout().contains("Best lines"));
}

/// The games of `human-games.uci`. One that did not end on the board is lost by the side to move.
fn human_games() -> String {
    let text = std::fs::read_to_string("../shared/data/human-games.uci").unwrap();
    let game = |moves: &str| {
        let result = ["0-1", "1-0"][moves.split(' ').count() % 2];
        format!("[Variant \"Three-check\"]\n\n{moves} {result}\n\n")
    };
    text.lines().map(game).collect()
}

#[test]
#[ignore = "needs ../shared and python-chess"]
fn shared_games_get_only_reasons_that_hold_on_the_board() {
    let home = Home::empty();
    home.write("out.pgn", analyse(human_games(), &["--pgn"]).stdout());
    let faults = python(
        "check_reasons.py",
        &[home.path("out.pgn").to_str().unwrap()],
    );
    assert!(
        faults.starts_with("100 games, ") && faults.ends_with(" 0 faults\n"),
        "{faults}"
    );
}

#[test]
#[ignore = "needs ../shared"]
fn shared_games_show_a_bigger_fall_for_a_bigger_mark() {
    let out = analyse(human_games(), &[]).stdout();
    let falls = |mark: &str| {
        let rows = out
            .lines()
            .filter_map(|row| row.split_once(mark)?.1.split_once("% -> "));
        let number = |text: &str| {
            text.split('%')
                .next()
                .unwrap()
                .trim()
                .parse::<i32>()
                .unwrap()
        };
        Vec::from_iter(rows.map(|(before, after)| number(before) - number(after)))
    };
    for pair in [" inaccuracy ", " mistake ", " blunder "]
        .map(falls)
        .windows(2)
    {
        assert!(pair[0].iter().max().unwrap() < pair[1].iter().min().unwrap());
    }
}

#[test]
fn time_and_threads_find_the_same_blunder() {
    let arguments = ["analyse", "-", "--time", "5ms", "--threads", "2"];
    let game = b"1. e4 e6 2. Qg4 Nf6 3. a3 Nxg4 0-1";
    let out = Home::empty().piped(&arguments, game).stdout();
    assert!(out.contains("3.a3??"), "{out}");
    let bare_number = Home::empty().thrice(&["analyse", "-", "--time", "5"]);
    bare_number.fails_with("such as 500ms");
}

#[test]
fn games_as_people_write_them_read_like_a_clean_one() {
    let clean = clean_game();
    let changed = |from: &str, to: &str| {
        assert!(clean.contains(from), "{from}");
        clean.replace(from, to)
    };
    let start = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -";
    let games = [
        changed("[Variant \"Three-check\"]\n", ""),
        clean.clone(),
        changed("Three-check", "3-CHECK"),
        changed("Three-check", "threeCheck"),
        changed("Three-check", "3check"),
        changed("[Variant", &format!("[FEN \"{start} 0 1 +0+0\"]\n[Variant")),
        changed("Nc2+", "Nc2#"),
        changed("+", ""),
        changed("O-O", "0-0"),
        changed(
            " e6 ",
            " { [%clk 0:01:00]\n\n[sic] 1-0 } e6!? $14 (1... e5 (1... c5) *) ; Ke7\n",
        ),
        changed(" 4. Nf3 Bc5", "\n\n4.♘f3 4…Bf8-c5 +-\n% an escape\n"),
        changed("Nxg4 4. Nf3", "Ng4 g1f3"),
        changed("Club", "The \"Club\" [1]"),
        changed(" 0-1\n\n", ""),
        changed("\n", " "),
        changed("\n", "\r\n"),
        changed("\n", "\r"),
        format!("\u{feff}{clean}"),
    ];
    let out = analyse(format!("My games\n\n{}", games.concat()), &[]).stdout();
    assert_eq!(reports(&out), vec![reports(&out)[0]; games.len()]);
}

#[test]
fn utf_16_reads_like_utf_8_and_latin_1_is_named() {
    let game = format!("{TAGS}\n1. e4 0-1\n");
    let expected = analyse(&game, &[]).stdout();
    let marked = format!("\u{feff}{}", game.replace('\n', "\r\n"));
    let files: [Vec<u8>; 2] = [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for file in files {
        assert_eq!(analyse(file, &[]).stdout(), expected);
    }
    let latin_1 = analyse(Vec::from_iter(game.chars().map(|c| c as u8)), &[]);
    assert!(latin_1.err.contains("input is not UTF-8 at line 2"));
    assert_eq!(latin_1.stdout(), expected.replace('é', "\u{fffd}"));
}

#[test]
fn games_without_tags_are_told_apart() {
    let out = analyse("1. e4 e6 1-0 1. d4 *\n1. c4 e6\n\n1. Nf3\n", &["--pgn"]).stdout();
    assert_eq!(out.matches("[Variant").count(), 4, "{out}");
}

#[test]
fn an_untagged_game_after_a_tagged_one_is_standard_chess() {
    let untagged = "[Event \"Standard\"]\n\n1. e4 e6 *\n\n";
    let output = analyse(format!("{TAGS}\n1. e4 *\n\n{untagged}"), &["--pgn"]);
    assert_eq!(output.out.matches("[Event").count(), 1, "{}", output.out);
    assert!(!output.err.contains("assumed"), "{}", output.err);
    output.fails_with("game 2 (line 9): it has no Variant tag");

    let output = analyse(untagged.repeat(2), &[]);
    assert_eq!(output.err.matches("three-check is assumed").count(), 1);
    assert_eq!(reports(&output.stdout()).len(), 2);
}

#[test]
fn a_promotion_is_read_in_any_spelling() {
    let spellings = "e8=Q e8Q e8q e8=q e7e8q e7-e8Q e7e8=Q e8♕ exd8N exd8=n e7xd8n e7d8n e8b";
    let game = |mv| format!("[FEN \"3r4/4P3/8/8/8/1k6/8/6K1 w - - 0 1\"]\n1. {mv} *\n\n");
    let pgn = analyse(
        String::from_iter(spellings.split(' ').map(game)),
        &["--pgn"],
    )
    .stdout();
    let count = |san| pgn.matches(&format!("\n\n1. {san} ")).count();
    assert_eq!(["e8=Q", "exd8=N", "e8=B"].map(count), [8, 4, 1], "{pgn}");
}

#[test]
fn a_chapter_without_moves_gets_the_lines_of_its_position() {
    let fen = format!("{BOARD} 2+3 0 9");
    let chapter = format!("[Event \"One\"]\n[FEN \"{fen}\"]\n\n{{ White to play }} *\n");
    let alone = analyse(&fen, &[]).stdout();
    assert_eq!(reports(&analyse(&chapter, &[]).stdout()), reports(&alone));
    let pgn = analyse(&chapter, &["--pgn"]).stdout();
    assert!(pgn.contains("\n{ White to play } 9. "), "{pgn}");
}

#[test]
fn several_inputs_of_any_kind_are_read_in_order() {
    let home = Home::empty();
    home.write("data/thrice.db", include_bytes!("../fixtures/history-1.db"));
    home.write("a.pgn", format!("{TAGS}\n1. e4 *\n"));
    home.write("b.gz", b"\x1f\x8b");
    let run = |inputs: &[&str]| home.thrice(&[&["analyse", "--nodes", "200"], inputs].concat());
    let address = "https://lichess.org/g0000001/black";
    let output = run(&["a.pgn", "b.gz", "g0000001", address, "1. e4 e5", "startpos"]);
    let titles: Vec<_> = output.out.split_terminator("\n\n").collect();
    let expected = [
        "Game 1: René - b",
        "Game 2: Thrice - Rival",
        "Game 3: Thrice - Rival",
        "Game 4: White - Black",
        "Position 1: rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 3+3 0 1",
    ];
    assert_eq!(titles.len(), expected.len(), "{}", output.err);
    for (title, expected) in titles.iter().zip(expected) {
        assert!(title.starts_with(expected), "{title}");
    }
    output.fails_with("b.gz is compressed");

    let quoted = run(&["--pgn", "1. e4 e5 2. Bc4"]).stdout();
    assert!(quoted.contains("2. Bc4"), "{quoted}");
    for typed in [
        "--pgn 1. e4 e5 2. Bc4",
        "--pgn startpos moves e2e4 e7e5 f1c4",
    ] {
        assert_eq!(run(&Vec::from_iter(typed.split(' '))).stdout(), quoted);
    }
}

#[test]
fn long_comments_and_many_glyphs_are_kept_whole() {
    let comment = "é long ".repeat(9000) + "end";
    let game = format!("1. e4 {}{{{comment}}} *", "$14 ".repeat(200_000));
    let pgn = analyse(game, &["--pgn"]).stdout();
    assert_eq!(pgn.matches("$14").count(), 200_000);
    assert!(pgn.contains(&format!("{{ {comment} }}")));
}

#[test]
#[ignore = "needs ../shared"]
fn shared_inputs_get_their_answers() {
    for (file, expected) in [
        (
            "mixed-archive.pgn",
            "game 2 (line 6): it has no Variant tag",
        ),
        ("promotion-no-equals.pgn", "Game 1: White - Black"),
        ("position-only-chapter.pgn", "Best lines at depth"),
        ("game.pgn.zst", "is compressed; use `zstd -dc"),
        ("lichess-export.ndjson", "is JSON"),
    ] {
        let bytes = std::fs::read(format!("../shared/inputs/{file}")).unwrap();
        let Output { out, err, .. } = analyse(bytes, &[]);
        assert!(
            out.contains(expected) || err.contains(expected),
            "{out}{err}"
        );
    }
}

#[test]
fn a_bad_game_is_named_and_the_others_are_analysed() {
    let shuffle = "Nf3 Nf6 Ng1 Ng8 ".repeat(501);
    let cases = [
        ("[Variant \"Atomic\"]\n1. e4 *", "its variant is \"Atomic\""),
        ("1. e4 e6 2. Nf3 Ke6 *", "2...Ke6 is not a legal move"),
        (
            "1. e4 e6 2. Sf3 Sf6 *",
            "cannot read \"Sf3\" at White's move 2",
        ),
        (
            "1. d4 e6 2. Nf3 a6 3. Nd2 *",
            "3.Nd2 could be either of two",
        ),
        (
            &MOVES.replace("0-1", "12. Kd1 *"),
            "12.Kd1 comes after the third check",
        ),
        ("[FEN \"8/8 w\"]\n*", "its FEN tag"),
        (
            "1. e4 { open e6",
            "the comment before Black's move 1 has no closing }",
        ),
        (
            "1. e4 ( 1. d4 e6",
            "the variation before Black's move 1 has no closing )",
        ),
        (&shuffle, "it is over the limit for one game"),
        (
            &format!("1. e4 {{{}}} *", "x".repeat(1 << 20)),
            "it is over the limit",
        ),
    ];
    let mut file = String::new();
    let mut messages = Vec::new();
    for (index, (movetext, message)) in cases.iter().enumerate() {
        let line = file.lines().count() + 1;
        messages.push(format!("game {} (line {line}): {message}", 2 * index + 1));
        let tag = "[Variant \"3check\"]";
        file += &format!("[Event \"bad\"] {tag}\n{movetext}\n\n");
        file += &format!("[Event \"good\"] {tag}\n\n1. e4 *\n\n");
    }
    let output = analyse(file, &[]);
    for message in messages {
        assert!(output.err.contains(&message), "{message}\n{}", output.err);
    }
    assert_eq!(reports(&output.out).len(), cases.len());
    output.fails_with("10 of 20 in input could not be analysed");
}

#[test]
fn input_that_is_no_chess_says_what_to_give() {
    analyse("", &[]).fails_with("holds no game");
    let json = r#"{"id":"abcd1234","moves":"e4 e6"}"#;
    let files: [(&[u8], &str); 9] = [
        (b"Dear all,\nhello\n", "is text that starts \"Dear all,\""),
        (
            b"\x28\xb5\x2f\xfd\x04",
            "`zstd -dc input | thrice analyse -`",
        ),
        (
            b"\x50\x2a\x4d\x18\x04",
            "`zstd -dc input | thrice analyse -`",
        ),
        (b"\x1f\x8b\x08\0", "`gzip -dc input | thrice analyse -`"),
        (json.as_bytes(), "is JSON; export the games as PGN"),
        (b"[\n  {\n    \"id\": 1", "is JSON"),
        (b"<!DOCTYPE html>\n1. e4", "is a web page"),
        (b"GIF89a\x01\0\x01\n1. e4", "is not text"),
        (include_bytes!("../fixtures/history-1.db"), "is a database"),
    ];
    for (file, message) in files {
        let output = analyse(file, &[]);
        assert_eq!(output.err.lines().count(), 1, "{}", output.err);
        output.fails_with(message);
    }
    let home = Home::empty();
    home.thrice(&["analyse", "games.pgn"])
        .fails_with("there is no file \"games.pgn\"");
    home.thrice(&["analyse", "abcd1234"])
        .fails_with("`thrice history` lists the ids");
    home.thrice(&["analyse", "."]).fails_with("cannot read .");
}

#[test]
fn names_and_comments_cannot_steer_the_terminal() {
    let game = "[White \"a\u{1b}[2J\"]\n\n1. e4 {\u{1b}[2J} (1. d4 {\u{1b}[2J}) *\n1. \u{1b}c";
    for flags in [&[][..], &["--pgn"]] {
        let output = analyse(game, flags);
        assert!(output.out.contains("a [2J"), "{}", output.out);
        assert!(!(output.out + &output.err).contains('\u{1b}'));
    }
}

fn annotated_game() -> String {
    let notes = "3. a3! $18 { [%eval 9.99] [%clk 0:00:42] } { Why not? } \
                 (3. Qh5 { or } (3. Qh4 Be7) Nxh5)";
    clean_game().replace("3. a3", notes)
}

#[test]
fn annotated_pgn_keeps_what_the_game_had_and_can_be_annotated_again() {
    let pgn = analyse(annotated_game(), &["--pgn"]).stdout();
    assert!(
        pgn.starts_with(TAGS.split("[Variant").next().unwrap()),
        "{pgn}"
    );
    let text = pgn.replace('\n', " ");
    for kept in [
        "3. a3 $4 $18 { [%eval -",
        "] [%clk 0:00:42] } { Why not? } { 3.a3 was a blunder: ",
        "( 3. Qh5 { or } ( 3. Qh4 Be7 ) 3... Nxh5 ) ( 3. a3 Nxg4 ",
    ] {
        assert!(text.contains(kept), "{kept}\n{pgn}");
    }
    // Every move but the one that ended the game.
    assert_eq!(text.matches("[%eval ").count(), 21, "{pgn}");
    assert_eq!(analyse(&pgn, &["--pgn"]).stdout(), pgn);
}

#[test]
#[ignore = "needs python-chess"]
fn tools_python_chess_reads_the_annotations() {
    let file = format!("{}{BOARD} 2+3 0 9\n", annotated_game());
    let home = Home::empty();
    home.write("out.pgn", analyse(file, &["--pgn"]).stdout());
    let read = python(
        "read_analysis.py",
        &[home.path("out.pgn").to_str().unwrap()],
    );
    assert!(
        read.starts_with("game René 0-1\n") && read.ends_with("game ? *\n"),
        "{read}"
    );
    assert!(
        read.contains("blunder a3 clock 42.0 leader Black"),
        "{read}"
    );
}

#[test]
fn a_stored_game_is_found_by_its_id() {
    let home = Home::empty();
    home.write("data/thrice.db", include_bytes!("../fixtures/history-1.db"));
    let out = home
        .thrice(&["analyse", "g0000001", "--nodes", "1500"])
        .stdout();
    assert!(out.starts_with("Game 1: Thrice - Rival, 1-0\n"), "{out}");
    assert!(
        out.contains("\nBlack: ") && out.contains("  4...Nxe4?"),
        "{out}"
    );
}

#[test]
fn the_chat_the_page_and_the_command_give_one_verdict() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_REVIEW__CHAT", "true")
        .with("THRICE_REVIEW__KILONODES", "300");
    let bot = home.start().online();
    let game = win_a_queen(&server);
    let review = stored_review(&bot, &game);
    let summary = review["summary"].as_str().unwrap();
    assert!(summary.starts_with("4...Qd4 was the turning point: it loses the queen"));
    let pgn = home.thrice(&["analyse", &game, "--pgn"]).stdout();
    assert!(pgn.contains(&format!("{{ {summary} }}")), "{pgn}");
    for point in &review["graph"].as_array().unwrap()[1..] {
        let eval = format!("[%eval {}]", point["eval"].as_str().unwrap());
        assert!(pgn.contains(&eval), "{eval}\n{pgn}");
    }
    wait_for("the verdict in the chat", || {
        let chat = server.calls_to(Route::Chat);
        chat.into_iter()
            .find(|call| call.form["text"].contains(summary))
    });
}

#[test]
fn results_come_while_the_input_is_open_and_a_closed_pipe_is_no_error() {
    let home = Home::empty();
    let mut command = home.command(&["analyse", "-", "--nodes", "100"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut process = Process(command.spawn().unwrap());
    let mut input = process.0.stdin.take().unwrap();
    input.write_all(clean_game().repeat(2).as_bytes()).unwrap();
    let mut output = BufReader::new(process.0.stdout.take().unwrap());
    let mut first = String::new();
    output.read_line(&mut first).unwrap();
    assert_eq!(first, "Game 1: René - b, 0-1\n");
    drop(output);
    drop(input);
    assert!(wait_for("the exit", || process.0.try_wait().unwrap()).success());
}

#[test]
fn the_games_after_an_overlong_comment_are_read() {
    let long = "é long ".repeat(400_000);
    let game = "[White \"René\"] 1. e4 *";
    for file in [
        format!("[White \"a\"]\n\n1. e4 {{{long}}} e6 *\n\n{game}\n\n{game}\n"),
        format!("1. e4 {{{long}}} e6 * {game} {game}"),
        format!("1. e4 ;{long} {{ 1-0 1. d4\ne6 *\n\n{game}\n\n{game}\n"),
        format!("# {long} 1. d4\n1. e4 {{{long}}} *\n%{long}\n{game}\n%{long} 1. d4\n{game}"),
    ] {
        let output = analyse(file, &[]);
        assert_eq!(
            output.out.matches("René - Black").count(),
            2,
            "{}",
            output.err
        );
        assert!(
            output.err.contains("): it is over the limit"),
            "{}",
            output.err
        );
        assert!(!output.err.contains("UTF-8"), "{}", output.err);
        output.fails_with("1 of 3 in input");
    }
}

#[test]
fn a_line_may_hold_more_games_than_one_game_may_take() {
    let game = format!("[White \"René\"] 1. e4 {{{}}} e6 * ", "é ".repeat(50_000));
    let out = analyse(game.repeat(20), &[]).stdout();
    assert_eq!(out.matches("René - Black").count(), 20);
}

#[test]
fn a_position_of_another_variant_is_refused_as_such() {
    for (line, expected) in [
        (
            format!("{BOARD} 0 1;variant atomic"),
            "its variant is \"atomic\"",
        ),
        (
            format!("{BOARD} id \"a\"; Variant\t\"chess\";"),
            "its variant is \"chess\"",
        ),
        (
            format!("[FEN \"{BOARD} 0 1;variant atomic\"] *"),
            "its variant is \"atomic\"",
        ),
        ("4k3/8/8/8/8/8/8/4K3[Qn] w - - 0 1".into(), "pieces in hand"),
    ] {
        analyse(line, &[]).fails_with(expected);
    }
    analyse(format!("{BOARD} 1+3 0 1;variant 3check"), &[]).stdout();
}

#[test]
fn a_refused_fen_is_given_its_real_cause() {
    for (line, expected) in [
        (
            format!("{BOARD} 5+5 0 1"),
            "\"5+5\" counts more than three checks",
        ),
        (
            format!("{BOARD} 0 1 +4+0"),
            "\"+4+0\" counts more than three checks",
        ),
        ("4k3/8/8/8/8/8/8/4K3 w - – 0 1".into(), "the character '–'"),
    ] {
        analyse(line, &[]).fails_with(expected);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_epd_of_another_variant_is_named() {
    let file = std::fs::read("../shared/inputs/other-variant.epd").unwrap();
    analyse(file, &[]).fails_with("its variant is \"kingofthehill\"");
}

#[test]
#[cfg(target_os = "linux")]
fn more_threads_than_the_memory_holds_are_refused() {
    let home = Home::empty();
    let run = |words: &str| home.in_little_memory(&Vec::from_iter(words.split(' ')), b"");
    run("analyse startpos --threads 128").fails_with("lower --threads");
    run("bench --threads 128").fails_with("lower --threads");
    run("analyse startpos --threads 4 --nodes 50000").stdout();
    // The table that this time calls for is cut down to fit.
    let won = format!("{BOARD} 1+3 0 9");
    let arguments = ["analyse", &won, "--lines", "1", "--time", "1h"];
    home.in_little_memory(&arguments, b"").stdout();
}
