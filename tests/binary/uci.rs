use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::*;

fn uci(input: &str) -> String {
    Home::empty().piped(&["uci"], input.as_bytes()).stdout()
}

fn perft(position: &str, depth: &str) -> String {
    uci(&format!("position {position}\ngo perft {depth}\nquit\n"))
        .lines()
        .last()
        .unwrap()
        .strip_prefix("Nodes searched: ")
        .unwrap()
        .to_owned()
}

#[test]
fn announces_its_options_and_takes_only_its_variant() {
    let text = uci(
        "uci\nsetoption name UCI_Variant value 3check\nsetoption name UCI_Variant value threecheck\nsetoption name uci_variant value threeCheck\nisready\n",
    );
    for name in [
        "Threads",
        "Hash",
        "Ponder",
        "MultiPV",
        "Move Overhead",
        "UCI_Variant",
    ] {
        assert!(text.contains(&format!("option name {name} type")));
    }
    assert!(text.ends_with("uciok\nreadyok\n"));
    assert!(
        uci("setoption name UCI_Variant value chess\n")
            .starts_with("info string unsupported variant")
    );
}

#[test]
fn every_limit_ends_in_a_move() {
    for limit in [
        "depth 3",
        "depth 0",
        "nodes 1",
        "movetime 10",
        "wtime 100 btime 100 winc 1 binc 1 movestogo 3",
        "wtime -5",
        "infinite\nstop",
        "",
        "ponder wtime 50\nponderhit",
        "depth 4 nonsense 7",
    ] {
        let text = uci(&format!(
            "setoption name Threads value 2\nposition startpos\ngo {limit}\n"
        ));
        assert!(
            text.matches("bestmove").count() == 1
                && text.contains(" nps ")
                && !text.contains("bestmove 0000"),
            "{limit}: {text}"
        );
    }
    assert!(uci("go depth 5 searchmoves a2a3\n").contains("bestmove a2a3"));
    assert!(uci("setoption name MultiPV value 3\ngo depth 3\n").contains("multipv 3"));
}

#[test]
fn reads_both_dialects_and_reports_wins() {
    let board = "r1bqkb1r/ppp1pppp/2n2n2/3p4/Q7/2P2N2/PP1PPPPP/RNB1KB1R w KQkq -";
    assert!(!uci(&format!("position fen {board} 3 4\ngo depth 2\n")).contains("score mate"));
    for counters in ["1+3 3 4", "3 4 +2+0"] {
        let text = uci(&format!(
            "position fen {board} {counters}\ngo mate 1 depth 50\n"
        ));
        assert!(
            text.contains("score mate 1") && text.ends_with("bestmove a4c6\n"),
            "{text}"
        );
        assert!(
            uci(&format!(
                "position fen {board} {counters} moves a4c6\ngo depth 1\n"
            ))
            .ends_with("score mate 0\nbestmove 0000\n")
        );
    }
    let castled = |last: &str| {
        perft(
            &format!("startpos moves e2e4 e7e6 g1f3 g8f6 f1e2 f8e7 {last}"),
            "2",
        )
    };
    assert_eq!(castled("e1h1 e8h8"), castled("e1g1 e8g8"));
    assert_eq!(perft("startpos", "4"), "197281");
}

#[test]
fn the_book_is_used_only_when_asked_for() {
    let go = |options: &str, limits: &str| {
        uci(&format!(
            "{options}position startpos moves e2e4\ngo {limits}\n"
        ))
    };
    let own_book = "setoption name OwnBook value true\n";
    assert!(go(own_book, "depth 2").starts_with("info depth 0 "));
    assert!(go("", "depth 2").starts_with("info depth 1 "));
    assert!(go(own_book, "depth 2 searchmoves h7h5").contains("bestmove h7h5"));
}

#[test]
fn a_bad_line_gets_an_info_string() {
    let long = "x".repeat(3 << 20);
    for line in [
        &b"hello"[..],
        b"position fen 8/8 w",
        b"position startpos moves e2e5",
        b"setoption name Hash value 99999999999",
        b"setoption name Thread value 1",
        b"setoption name EvalFile value .",
        b"setoption name OwnBook value maybe",
        b"\xff\xfe",
        long.as_bytes(),
    ] {
        let text = Home::empty()
            .piped(&["uci"], &[line, b"\nisready\n"].concat())
            .stdout();
        assert!(
            text.starts_with("info string")
                && text.ends_with("\nreadyok\n")
                && text.lines().count() == 2,
            "{text}"
        );
    }
    assert!(uci("position startpos moves e2e5\ngo depth 1\n").ends_with("bestmove 0000\n"));
}

#[test]
fn pondering_holds_its_move_until_told() {
    let home = Home::empty();
    let mut engine = Process(
        home.command(&["uci"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut input = engine.0.stdin.take().unwrap();
    let mut lines = BufReader::new(engine.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    for (command, last) in [
        ("go ponder depth 2", "info depth 2"),
        ("isready", "readyok"),
        ("ponderhit", "bestmove"),
    ] {
        writeln!(input, "{command}").unwrap();
        assert!(
            lines
                .by_ref()
                .take_while(|line| !line.starts_with(last))
                .all(|line| !line.starts_with("bestmove"))
        );
    }
}

/// A change that alters the count alters how the engine plays, and needs a match.
#[test]
fn the_bench_repeats() {
    let text = Home::empty().thrice(&["bench", "--depth", "9"]).stdout();
    assert!(text.starts_with("151898 nodes "), "{text}");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_perft_counts_match() {
    let text = std::fs::read_to_string(shared("data/3check.perft")).unwrap();
    let mut fen = String::new();
    let mut checked = 0;
    for line in text.lines() {
        if let Some(epd) = line.strip_prefix("epd ") {
            fen = format!("fen {epd}");
        } else if let Some((depth, count)) = line
            .strip_prefix("perft ")
            .and_then(|rest| rest.split_once(' '))
        {
            assert_eq!(perft(&fen, depth), count);
            checked += 1;
        }
    }
    assert_eq!(checked, 6);
}
