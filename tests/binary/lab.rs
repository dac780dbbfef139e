use crate::support::*;

fn lab(home: &Home, line: &str) -> Output {
    home.thrice(&[&["lab"], &line.split(' ').collect::<Vec<_>>()[..]].concat())
}

fn only_file(home: &Home, folder: &str) -> std::path::PathBuf {
    std::fs::read_dir(home.path(folder))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
}

fn last_loss(text: &str) -> f64 {
    text.rsplit("training loss ")
        .next()
        .unwrap()
        .split(',')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn a_net_is_trained_from_nothing_and_continued() {
    let home = Home::empty();
    lab(&home, "train --starter --out 0.net").stdout();
    for folder in ["all/a", "all/copy"] {
        lab(
            &home,
            &format!("selfplay --net 0.net --out {folder} --games 40 --nodes 100 --seed 5"),
        )
        .stdout();
    }
    assert_eq!(
        std::fs::read(only_file(&home, "all/a")).unwrap(),
        std::fs::read(only_file(&home, "all/copy")).unwrap()
    );
    let first = lab(&home, "train all --out 1.net --epochs 2 --batch 128").stdout();
    let second = lab(
        &home,
        "train all --from 1.net --out 2.net --epochs 2 --batch 128",
    )
    .stdout();
    assert!(
        first.starts_with("40 games") && last_loss(&second) < last_loss(&first),
        "{first}{second}"
    );
    let text = home
        .piped(
            &["uci"],
            b"setoption name EvalFile value 2.net\ngo depth 2\n",
        )
        .stdout();
    assert!(text.contains("bestmove") && !text.contains("info string"));
    lab(&home, "train 1.net --out 3.net").fails_with("not a self-play shard");
}

#[test]
fn a_killed_selfplay_leaves_a_usable_shard() {
    let home = Home::empty();
    std::fs::create_dir(home.path("games")).unwrap();
    let player = Process(
        home.command(&[
            "lab",
            "selfplay",
            "--out",
            "games",
            "--nodes",
            "100",
            "--threads",
            "2",
        ])
        .spawn()
        .unwrap(),
    );
    wait_for("some games", || {
        let entry = std::fs::read_dir(home.path("games")).unwrap().next()?;
        // At first there is only the folder in which the shard's header is written.
        let found = entry.unwrap().metadata().ok()?;
        (found.is_file() && found.len() > 3000).then_some(())
    });
    drop(player);
    assert!(
        lab(&home, "train games --out 1.net --epochs 1")
            .stdout()
            .contains("epoch 1")
    );
}

fn lab_match(home: &Home, second: &str, flags: &str) -> Output {
    home.thrice(
        &[
            &["lab", "match", &format!("'{BINARY}' uci"), second],
            &flags.split(' ').collect::<Vec<_>>()[..],
        ]
        .concat(),
    )
}

#[test]
fn a_match_swaps_colours_and_an_sprt_ends_it() {
    let home = Home::empty();
    let thrice = format!("'{BINARY}' uci");
    // Two identical engines at fixed nodes play each pair as one game twice.
    assert!(
        lab_match(&home, &thrice, "--nodes 200 --games 8 --pgn out.pgn")
            .stdout()
            .contains("Elo +0")
    );
    assert_eq!(
        std::fs::read_to_string(home.path("out.pgn"))
            .unwrap()
            .matches("[Variant \"Three-check\"]")
            .count(),
        8
    );
    lab(&home, "train --starter --out 0.net").stdout();
    assert!(
        lab_match(
            &home,
            &thrice,
            "--nodes 200 --games 2000 --sprt 0,100 --second-option EvalFile=0.net --concurrency 2"
        )
        .stdout()
        .contains("passed")
    );
    lab_match(&home, &thrice, "--second-option Hush=1").fails_with("refused Hush=1");
    lab_match(&home, "no-such-engine", "--games 2").fails_with("cannot start");
    home.write(
        "bad.epd",
        "\u{feff}# note\r\n4k3/8/8/8/8/8/8/R3K3 w - - id \"a\";\r\nnonsense\r\n",
    );
    lab_match(&home, &thrice, "--openings bad.epd").fails_with("bad.epd, line 3");
}

#[test]
#[cfg(unix)]
fn a_match_counts_faults_against_the_engine_that_made_them() {
    let home = Home::empty();
    for (on_go, tally) in [
        ("echo bestmove a1a1", "2 illegal moves"),
        ("exit", "2 crashes"),
        (":", "2 flags"),
    ] {
        let script = format!(
            "while read -r word rest; do case $word in \
             uci) echo uciok;; isready) echo readyok;; go) {on_go};; esac; done"
        );
        home.write("engine.sh", script);
        let text = lab_match(&home, "/bin/sh engine.sh", "--games 2 --clock 1+0").stdout();
        assert!(
            text.contains("+2 =0 -0") && text.lines().last().unwrap().contains(tally),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_openings_are_read() {
    let flags = format!(
        "--nodes 100 --games 2 --openings {}",
        shared("data/openings.epd").display()
    );
    assert!(
        lab_match(&Home::empty(), &format!("'{BINARY}' uci"), &flags)
            .stdout()
            .contains("2 games")
    );
}

#[test]
fn a_short_soak_reports_its_games() {
    let text = lab(
        &Home::empty(),
        "soak --games 6 --concurrency 3 --play forced --no-faults",
    )
    .stdout();
    assert!(
        text.contains("6 won by resign") && text.contains("median reply to 6 forced moves"),
        "{text}"
    );
}

#[test]
fn a_book_is_built_and_extended() {
    let home = Home::empty();
    let positions = |flags: &str| {
        lab(&home, &format!("book --out b.txt --nodes 300 {flags}")).stdout();
        let text = std::fs::read_to_string(home.path("b.txt")).unwrap();
        text.lines()
            .skip(1)
            .map(|line| line.split(':').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let small = positions("--positions 5");
    let large = positions("--positions 30 --threads 2");
    assert_eq!((small.len(), large.len()), (5, 30));
    assert!(
        small
            .iter()
            .filter(|line| !line.contains(' '))
            .all(|line| large.contains(line))
    );
    home.write("b.txt", "thrice book 1\n: e2e4 10\nh2h4 h7h5: a2a4 0\n");
    assert!(positions("--positions 4").contains(&"h2h4 h7h5".to_owned()));
    home.write("notes.txt", "my notes");
    lab(&home, "book --out notes.txt").fails_with("not a thrice book");
    assert_eq!(std::fs::read(home.path("notes.txt")).unwrap(), b"my notes");
}

#[test]
fn spsa_moves_a_value_towards_the_winners() {
    let home = Home::empty();
    // One side gets about 0, and the other a ruinous -30000.
    let flags = "--nodes 300 --games 12 --rate 0.05 --seed 1";
    let text = lab(
        &home,
        &format!("spsa correction_weight=-15000,15000 {flags}"),
    )
    .stdout();
    let value = text
        .strip_prefix("after 12 games at nodes 300: correction_weight=")
        .and_then(|rest| rest.strip_suffix(",15000\n"));
    assert!(value.unwrap().parse::<i32>().unwrap() > -13_000, "{text}");
    lab(&home, "spsa luck=1").fails_with("no such parameter");
    lab(&home, "spsa time_scale=0").fails_with("a step of at least 1");
}

#[test]
#[cfg(unix)]
fn the_whole_bot_spars_with_an_engine() {
    let home = Home::empty();
    home.write(
        "weak.sh",
        format!("sed -u 's/^go .*/go depth 1/' | '{BINARY}' uci"),
    );
    let text = home
        .thrice(&[
            "lab",
            "spar",
            "/bin/sh weak.sh",
            "--games",
            "2",
            "--clock",
            "2+0.05",
            "--ponder",
        ])
        .stdout();
    assert!(
        text.contains("2 games: +") && text.contains("Flags: "),
        "{text}"
    );
}

#[test]
fn a_series_is_played_by_the_whole_bot_or_repeatably_by_nodes() {
    let series = |flags: &str| {
        let opponent = format!("'{BINARY}' uci");
        let mut arguments = vec!["lab", "spar", &opponent, "--series", "--games", "2"];
        arguments.extend(flags.split(' '));
        Home::empty().thrice(&arguments)
    };
    let whole_bot = series("--opponent-nodes 1 --clock 60+1 --move-time 5ms").stdout();
    assert!(whole_bot.contains("Games 1 to 2: ") && whole_bot.contains("Flags: 0 "));
    let by_nodes = || series("--opponent-nodes 1-9 --nodes 300").stdout();
    let text = by_nodes();
    assert!(
        text.contains("2 of 2\nDifferent first 20 plies: 2"),
        "{text}"
    );
    assert_eq!(text, by_nodes());
    let illegal = series("--opponent-nodes 1 --nodes 300 --opening e2e5");
    illegal.fails_with("give legal moves from the start");
    series("--opponent-nodes 9-1").fails_with("a range such as");
}

#[test]
#[cfg(unix)]
fn each_side_of_a_match_can_have_its_own_limit() {
    let home = Home::empty();
    home.write("logged.sh", format!("tee commands.txt | '{BINARY}' uci"));
    let flags = "--games 2 --from-start --first-limit nodes=50 \
                 --second-limit depth=2,movetime=9000";
    let text = lab_match(&home, "/bin/sh logged.sh", flags).stdout();
    assert!(
        text.contains("at nodes 50 against depth 2 movetime 9000\n2 games"),
        "{text}"
    );
    let commands = std::fs::read_to_string(home.path("commands.txt")).unwrap();
    assert!(commands.contains("RNBQKBNR w KQkq - 3+3 0 1 moves \ngo depth 2 movetime 9000\n"));

    std::fs::remove_file(home.path("commands.txt")).unwrap();
    let flags = "--games 2 --from-start --first-color black --clock 900+1 --first-limit nodes=50 \
                 --second-clock 0.3+0.002";
    lab_match(&home, "/bin/sh logged.sh", flags).stdout();
    let commands = std::fs::read_to_string(home.path("commands.txt")).unwrap();
    let first_move = " moves \ngo wtime 300 btime 900000 winc 2 binc 1000\n";
    assert_eq!(commands.matches(first_move).count(), 2, "{commands}");
    lab_match(&home, "unused", "--first-limit plies=3").fails_with("depth=5,movetime=50");
}

/// White takes a queen that is left hanging.
const SHORT_GAME: &str = "e2e4 e7e6 d1h5 d8g5 h5g5 f7f6 g5h5 e8e7 g1f3";

#[test]
fn agreement_counts_the_moves_that_match() {
    let home = Home::empty();
    let games = format!("\u{feff}# two games\r\n{SHORT_GAME}\r\n\r\nh2h4 h7h5\r\n");
    home.write("games.uci", games);
    let odd_moves = lab(&home, "agreement games.uci --levels 4,6 --games 2-2").stdout();
    assert_eq!(
        odd_moves,
        "Level 4: 0 of 2 moves, 0.0%\nLevel 6: 0 of 2 moves, 0.0%\n"
    );
    let all = lab(&home, "agreement games.uci --levels 5").stdout();
    assert!(
        all.contains(" of 11 moves") && !all.contains(": 0 of"),
        "{all}"
    );
    let thrice = format!("'{BINARY}' uci");
    let by_engine = home.thrice(&["lab", "agreement", "games.uci", "--engine", &thrice]);
    let by_engine = by_engine.stdout();
    assert!(by_engine.starts_with("thrice ") && by_engine.contains(" of 11 moves"));

    lab(&home, "agreement games.uci --games 2-3").fails_with("past game 2");
    lab(&home, "agreement games.uci --levels 9").fails_with("expected 1 to 8");
    home.write("bad.uci", "e2e4\ne2e5\n");
    lab(&home, "agreement bad.uci").fails_with("bad.uci, line 2");
    home.write("empty.uci", "");
    lab(&home, "prior empty.uci").fails_with("holds no games");
}

#[test]
fn the_prior_learns_what_the_players_like() {
    let home = Home::empty();
    home.write("games.uci", "g1h3 g8h6 b1a3 b8a6\n".repeat(5));
    let text = lab(&home, "prior games.uci").stdout();
    let weight = |name: &str| -> f64 {
        let line = text.lines().find_map(|line| line.strip_prefix(name));
        line.unwrap().trim_matches([' ', '=', ',']).parse().unwrap()
    };
    assert!(
        weight("KnightToEdge") > 1.0 && weight("PushesTwoSquares") < 0.0,
        "{text}"
    );
}

#[test]
#[ignore = "needs ../shared"]
fn shared_games_give_the_weights_of_the_prior() {
    let games = shared("data/human-games.uci");
    let line = format!("prior {} --games 1-50", games.display());
    let text = lab(&Home::empty(), &line).stdout();
    let source = include_str!("../../src/engine/level/prior.rs");
    assert!(text.lines().count() > 50);
    for weight in text.lines() {
        assert!(source.contains(weight), "{weight}");
    }
}
