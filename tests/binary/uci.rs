use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crate::support::*;

fn uci(input: &str) -> String {
    Home::empty().piped(&["uci"], input.as_bytes()).stdout()
}

/// An engine whose input stays open, as under a GUI.
struct Gui {
    engine: Process,
    lines: Receiver<String>,
    _home: Home,
}

impl Gui {
    fn start() -> Self {
        let home = Home::empty();
        let mut command = home.command(&["uci"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut engine = Process(command.spawn().unwrap());
        let output = BufReader::new(engine.0.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            for line in output.lines() {
                let _ = sender.send(line.unwrap());
            }
        });
        Self {
            engine,
            lines,
            _home: home,
        }
    }

    /// The output up to the first line that starts with `until`. The timeout only ends a hung test.
    #[track_caller]
    fn ask(&mut self, commands: &str, until: &str) -> String {
        writeln!(self.engine.0.stdin.as_mut().unwrap(), "{commands}").unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        let mut text = String::new();
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let Ok(line) = self.lines.recv_timeout(left) else {
                panic!("no {until:?} after {commands:?}:\n{text}");
            };
            text += &format!("{line}\n");
            if line.starts_with(until) {
                return text;
            }
        }
    }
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
    let text = uci("uci\nsetoption name UCI_Variant value 3check\n\
         setoption name UCI_Variant value threecheck\n\
         setoption name uci_variant value threeCheck\nisready\n");
    for name in [
        "Threads",
        "Hash",
        "Ponder",
        "MultiPV",
        "Move Overhead",
        "UCI_ShowWDL",
        "UCI_Variant",
    ] {
        assert!(text.contains(&format!("option name {name} type")));
    }
    assert!(text.ends_with("uciok\nreadyok\n"));
    assert!(text.contains(" var chess\n"));
    let standard = uci("setoption name UCI_Variant value chess\nposition startpos\ngo depth 2\n");
    assert!(standard.starts_with("info string unsupported variant"));
    assert!(standard.contains("bestmove") && !standard.contains("bestmove 0000"));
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
fn a_book_file_is_used_unless_the_time_buys_a_deeper_search() {
    let home = Home::empty();
    home.write("b.txt", "thrice book 2\n: h2h4 0; 1000000 0\n");
    let go = |file: &str, limits: &str| {
        let options =
            format!("setoption name OwnBook value true\nsetoption name BookFile value {file}");
        let input = format!("{options}\ngo depth 2 {limits}\n");
        home.piped(&["uci"], input.as_bytes()).stdout()
    };
    assert!(go("b.txt", "movetime 100").ends_with("bestmove h2h4\n"));
    assert!(go("b.txt", "movetime 10000").starts_with("info depth 1 "));
    assert!(go("none.txt", "").contains("cannot read the book none.txt"));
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
    let mut gui = Gui::start();
    let text = gui.ask("go ponder depth 2", "info depth 2") + &gui.ask("isready", "readyok");
    assert!(!text.contains("bestmove"), "{text}");
    gui.ask("ponderhit", "bestmove");
}

#[test]
fn ponderhit_starts_the_clock() {
    let mut gui = Gui::start();
    let move_time = Duration::from_millis(200);
    gui.ask("go ponder movetime 200", "info depth 1");
    std::thread::sleep(2 * move_time);
    let text = gui.ask("isready", "readyok");
    assert!(!text.contains("bestmove"), "the clock ran early: {text}");

    // Only the clock can end this search, and it must give the whole time from the hit on.
    let hit = Instant::now();
    gui.ask("ponderhit", "bestmove");
    assert!(hit.elapsed() >= move_time, "{:?}", hit.elapsed());
}

#[test]
fn isready_stop_and_quit_act_whatever_waits_for_the_search() {
    for waiting in ["go depth 60", "setoption name Hash value 1", "ucinewgame"] {
        let mut gui = Gui::start();
        let commands = format!("go depth 60\n{waiting}\nisready");
        assert!(!gui.ask(&commands, "readyok").contains("bestmove"));
        let text = gui.ask("stop\nisready", "readyok");
        assert_eq!(
            text.matches("bestmove").count(),
            commands.matches("go ").count(),
            "{text}"
        );

        gui.ask(&commands, "readyok");
        gui.ask("quit", "bestmove");
        let status = wait_for("the exit", || gui.engine.0.try_wait().unwrap());
        assert!(status.success());
    }
}

#[test]
fn a_long_perft_can_be_stopped() {
    let mut gui = Gui::start();
    gui.ask("go perft 30\nisready", "readyok");
    gui.ask("stop", "info string perft was stopped");
    gui.ask("go perft 2", "Nodes searched: 400");
}

#[test]
fn a_script_gets_each_whole_search_with_the_position_and_options_before_it() {
    let text = uci("go depth 9\n\
         setoption name MultiPV value 2\nposition startpos moves e2e4\n\
         go depth 6 searchmoves a7a6 h7h6\n\
         ucinewgame\nposition startpos\ngo infinite\ngo movetime 100\ngo movetime 100\n");
    let searches: Vec<&str> = text.split("bestmove").collect();
    assert_eq!(searches.len(), 6, "{text}");
    assert!(searches[0].contains("info depth 9 ") && !searches[0].contains("multipv 2"));
    assert!(searches[1].contains("info depth 6 ") && searches[1].contains("multipv 2"));
    assert!(searches[1].contains(" pv a7a6") && searches[1].contains(" pv h7h6"));
    let millis = |search: &str| -> u64 {
        let (_, rest) = search.rsplit_once(" time ").unwrap();
        rest.split(' ').next().unwrap().parse().unwrap()
    };
    assert!(millis(searches[4]) >= 100, "{text}");
}

#[test]
fn win_draw_and_loss_are_shown_when_asked_for() {
    assert!(!uci("go depth 2\n").contains("wdl"));
    let go = |commands: &str| {
        uci(&format!(
            "setoption name UCI_ShowWDL value true\n{commands}\ngo depth 3\n"
        ))
    };
    for text in [go(""), go("setoption name OwnBook value true")] {
        let (_, rest) = text.rsplit_once("score cp ").unwrap();
        let words: Vec<&str> = rest.split(' ').collect();
        assert_eq!(words[1], "wdl");
        let [score, win, draw, loss] = [0, 2, 3, 4].map(|at| words[at].parse::<f64>().unwrap());
        let expected = 1000.0 / (1.0 + (-score / 400.0).exp());
        assert_eq!(win + draw + loss, 1000.0);
        assert!((win + draw / 2.0 - expected).abs() < 1.0, "{text}");
    }
    for (position, expected) in [
        ("4k3/8/8/8/8/8/8/R3K3 w - - 1+3", "mate 1 wdl 1000 0 0 "),
        ("R3k3/8/8/8/8/8/8/4K3 b - - 0+3", "mate 0 wdl 0 0 1000\n"),
        ("k7/8/1Q6/8/8/8/8/K7 b - - 3+3", "cp 0 wdl 0 1000 0\n"),
    ] {
        let text = go(&format!("position fen {position}"));
        assert!(text.contains(expected), "{text}");
    }
}

/// A change that alters the count alters how the engine plays, and needs a match.
#[test]
fn the_bench_repeats() {
    let text = Home::empty().thrice(&["bench", "--depth", "9"]).stdout();
    assert!(text.starts_with("153884 nodes "), "{text}");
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

/// The moves that 30 searches of a position give.
fn moves_played(options: &str, position: &str, go: &str) -> std::collections::BTreeSet<String> {
    let searches = format!("position {position}\n{go}\n").repeat(30);
    let text = uci(&format!("{options}\n{searches}"));
    assert!(!text.contains("info string"), "{text}");
    let moves: Vec<&str> = text
        .lines()
        .filter_map(|line| line.strip_prefix("bestmove ")?.split(' ').next())
        .collect();
    assert_eq!(moves.len(), 30);
    moves.into_iter().map(str::to_owned).collect()
}

#[test]
fn skill_level_is_announced_and_nine_is_full_strength() {
    assert!(uci("uci\n").contains("option name Skill Level type spin default 9 min 1 max 9\n"));
    for value in ["0", "10", "max"] {
        let text = uci(&format!("setoption name Skill Level value {value}\n"));
        assert!(text.contains("Skill Level takes a number from 1 to 9"));
    }
    let search = |options: &str| {
        let text = uci(&format!("{options}go depth 7\n"));
        let last_info = text.lines().rfind(|line| line.starts_with("info"));
        last_info.unwrap().split(" nps ").next().unwrap().to_owned()
    };
    let level = "setoption name Skill Level value 3\n";
    let full = format!("{level}setoption name Skill Level value 9\n");
    assert!(search(level).starts_with("info depth 1 "));
    assert_eq!(search(&full), search(""));
}

#[test]
fn a_level_varies_its_moves_takes_a_win_and_obeys_searchmoves() {
    let level = "setoption name Skill Level value 2";
    let open_game = "startpos moves e2e4 e7e6 g1f3 b8c6";
    assert!(moves_played(level, open_game, "go").len() >= 2);
    let win = "fen 6k1/5ppp/8/8/8/2q5/1P3PPP/R5K1 w - - 1+3 0 1";
    assert!(
        moves_played(level, win, "go movetime 1000")
            .iter()
            .eq(["a1a8"])
    );
    assert!(
        moves_played(level, "startpos", "go searchmoves h2h4")
            .iter()
            .eq(["h2h4"])
    );
}

#[test]
fn a_level_that_ponders_waits_for_ponderhit() {
    let mut gui = Gui::start();
    gui.ask("setoption name Skill Level value 1\nisready", "readyok");
    gui.ask("go ponder wtime 1000 btime 1000\nisready", "readyok");
    std::thread::sleep(Duration::from_millis(100));
    assert_eq!(gui.ask("isready", "readyok"), "readyok\n");
    gui.ask("ponderhit", "bestmove");
}

/// The last lines that a search printed are those of one whole depth, best first.
fn assert_ends_in_a_whole_set(search: &str, count: usize) {
    let field = |line: &str, name: &str| {
        let (_, rest) = line.split_once(&format!(" {name} ")).expect(line);
        rest.split(' ').next().unwrap().to_owned()
    };
    let lines = Vec::from_iter(search.lines().filter(|line| line.starts_with("info depth")));
    let last = &lines[lines.len() - count..];
    let scores = last.iter().map(|line| field(line, "cp").parse::<i32>());
    assert!(scores.map(Result::unwrap).rev().is_sorted(), "{search}");
    let depth = field(last[0], "depth");
    let of_that_depth = lines.iter().filter(|line| field(line, "depth") == depth);
    for (line, last) in of_that_depth.zip(last) {
        for name in ["multipv", "cp", "pv"] {
            assert_eq!(field(line, name), field(last, name), "{search}");
        }
    }
}

#[test]
fn a_search_that_is_cut_short_ends_in_a_whole_set_of_lines() {
    for level in [9, 7] {
        let mut input =
            format!("setoption name MultiPV value 3\nsetoption name Skill Level value {level}\n");
        input += "position startpos moves e2e4 e7e6 g1f3 b8c6\n";
        for nodes in (1000..20_000).step_by(1000) {
            input += &format!("go nodes {nodes}\n");
        }
        for search in uci(&input).split("bestmove").take(19) {
            assert_ends_in_a_whole_set(search, 3);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_multipv_lines_are_in_order() {
    let input = std::fs::read_to_string(shared("inputs/multipv-order.uci")).unwrap();
    assert_ends_in_a_whole_set(&uci(&input), 3);
}

#[test]
fn an_overlong_line_is_answered_and_gets_no_move_for_another_position() {
    let (moves, spaces) = (" g1f3 g8f6 f3g1 f6g8".repeat(60_000), " ".repeat(1 << 20));
    for (lines, answer) in [
        (
            format!("position startpos moves{moves}\ngo depth 1"),
            "bestmove 0000",
        ),
        (
            format!("{spaces}position startpos moves e2e4\ngo depth 1"),
            "bestmove 0000",
        ),
        (format!("go searchmoves{moves} depth 1"), "bestmove 0000"),
        (format!("isready{spaces}"), "readyok"),
        (
            format!("setoption name {moves}\ngo depth 1 searchmoves a2a3"),
            "bestmove a2a3",
        ),
    ] {
        let text = uci(&format!("position startpos\n{lines}\n"));
        assert!(text.contains("longer than 1 MiB"), "{text}");
        assert!(text.lines().last().unwrap().starts_with(answer), "{text}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn sizes_beyond_the_memory_are_refused_and_the_engine_goes_on() {
    for option in ["Threads value 128", "Hash value 200"] {
        let input = format!("setoption name {option}\nisready\ngo depth 8\n");
        let text = Home::empty()
            .in_little_memory(&["uci"], input.as_bytes())
            .stdout();
        assert!(
            text.contains("of the 256 MiB") && text.contains("bestmove"),
            "{text}"
        );
    }
}
