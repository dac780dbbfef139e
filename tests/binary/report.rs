use serde_json::json;

use crate::support::*;

fn report(home: &Home) -> String {
    home.thrice(&["report", "-"]).stdout()
}

#[track_caller]
fn report_with(home: &Home, text: &str) -> String {
    wait_for(text, || Some(report(home)).filter(|it| it.contains(text)))
}

fn section<'a>(report: &'a str, title: &str) -> &'a str {
    let (_, rest) = report.split_once(&format!("\n== {title}\n")).expect(report);
    rest.split("\n== ").next().unwrap()
}

#[test]
fn a_report_has_the_forfeit_and_no_secret_whether_the_bot_runs_or_was_killed() {
    const PASSWORD: &str = "open-sesame";
    const HOOK: &str = "hook-s3cret";
    const CHAT: &str = "my-phone-number";
    let server = Standin::new();
    let webhook = format!("{}/{HOOK}", server.url);
    let home = server
        .home()
        .with("THRICE_ALERTS__WEBHOOK", &webhook)
        .with("THRICE_CHAT__GOODBYE", &format!("pasted {TOKEN}"))
        .with("THRICE_ARENA__JOIN", "a")
        .with("THRICE_ARENA__PASSWORDS", &format!("a:{PASSWORD}"));
    server.order(json!({"arena": {"id": "a", "password": PASSWORD}}));
    let refusal = json!({"status": 400, "body": {"error": format!("not {PASSWORD}!")}});
    server.order(
        json!({"fault": {"on": "any", "containing": "/join", "effect": {"reply": refusal}}}),
    );
    let bot = home.start().online();
    bot.logs("not open");

    let game = server.waiting_game("Ann");
    let say = |text: String| json!({"in": [game, {"say": {"room": "player", "text": text}}]});
    let emit = |line: String| json!({"emit": {"game": game, "line": line}});
    server.orders(&[
        say(CHAT.to_owned()),
        say(format!("!name {CHAT}")),
        emit(format!(r#"{{"type":"chatLine","text":"{CHAT}"#)),
        emit(json!({"type": "echo", "token": TOKEN, "url": webhook}).to_string()),
    ]);
    report_with(&home, r#""type":"echo""#);
    server.order(json!({"in": [game, {"end": {"status": "timeout", "bot_wins": false}}]}));
    let running = report_with(&home, r#""why":"a forfeit"#);
    assert!(section(&running, "The running bot").contains(r#""connected": true"#));
    home.write("data/trial.txt", "FAILED: keep-alives");
    drop(bot);

    home.thrice(&["report", "bug.txt"]).stdout();
    home.thrice(&["report", "bug.txt"])
        .fails_with("already exists");
    let stopped = std::fs::read_to_string(home.path("bug.txt")).unwrap();
    assert_eq!(section(&stopped, "The running bot").trim(), "None.");
    assert!(stopped.contains("FAILED: keep-alives"));
    for text in [&running, &stopped] {
        for (title, expected) in [
            ("Version", env!("CARGO_PKG_VERSION")),
            ("Machine", " cores, "),
            ("Settings", "max_move_time = \"20ms\""),
            ("Problems", "[forfeit] forfeited to Ann"),
            ("Problems", "not [password]!"),
            ("Saved games", r#""text":"!name""#),
            ("Saved games", r#""status":"timeout""#),
            ("The ring", "/api/stream/event"),
        ] {
            assert!(
                section(text, title).contains(expected),
                "{expected}: {text}"
            );
        }
    }

    let recordings = std::fs::read_dir(home.path("data/recordings")).unwrap();
    let paths = recordings.map(|entry| entry.unwrap().path());
    for path in paths
        .filter(|path| path.is_file())
        .chain([home.path("bug.txt")])
    {
        let text = std::fs::read_to_string(&path).unwrap() + &running;
        for secret in [TOKEN, PASSWORD, HOOK, CHAT] {
            assert!(!text.contains(secret), "{secret} in {path:?}: {text}");
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}

#[test]
fn a_report_is_written_with_broken_settings_and_no_bot() {
    let home = Home::empty();
    home.write("thrice.toml", "[engine]\nthreds = 2");
    let output = home.thrice(&["report", "bug.txt"]).stdout();
    assert!(output.contains("It has no recording"), "{output}");
    let text = std::fs::read_to_string(home.path("bug.txt")).unwrap();
    assert!(section(&text, "Settings").contains("engine.threds is no setting"));
}

#[test]
fn play_goes_on_when_nothing_can_be_recorded() {
    let server = Standin::new();
    let home = server.home();
    home.write("data/recordings", "a file");
    let bot = home.start().online();
    bot.logs("`thrice report` will lack");
    server.waiting_game("Ann");
    assert!(section(&report(&home), "The running bot").contains("cannot write to"));
}

#[test]
#[cfg(feature = "lab")]
fn the_replay_of_a_forfeit_shows_where_the_clock_went() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let game = server.waiting_game("Ann");
    bot.logs("game resumed");
    server.order(json!({"fault": {"on": "move", "effect": "hang"}}));
    server.order(json!({"in": [game, {"move": "h7h6"}]}));
    server.wait_for_calls(Route::Move, 3);
    server.order(json!({"in": [game, {"set_clocks": {"bot_ms": 1, "opponent_ms": 9000}}]}));
    let text = report_with(&home, r#""why":"a forfeit on time"#);
    // As Windows PowerShell saves it.
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    home.write(
        "bug.txt",
        Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes)),
    );

    let shown = home.thrice(&["lab", "replay", "bug.txt"]).stdout();
    for expected in ["ply 4 h7h6", "outoftime, black wins"] {
        assert!(shown.contains(expected), "{expected}: {shown}");
    }
    let row = shown.lines().find(|line| line.contains("unplayed"));
    let cells: Vec<&str> = row.expect(&shown).split_whitespace().collect();
    let number = |column: usize| cells[column].parse::<f64>().unwrap();
    assert!(
        number(3) > 1.0 && number(6) > 0.0 && number(7) >= 2.0,
        "{shown}"
    );
    assert_eq!((cells[0], number(8)), ("3", 0.0));

    home.write(
        "newer.txt",
        text.replace("thrice recording 1", "thrice recording 2"),
    );
    home.thrice(&["lab", "replay", "newer.txt"])
        .fails_with("upgrade thrice");
    home.thrice(&["lab", "replay", "bug.txt", "--game", "other"])
        .fails_with("does not have");
}

#[test]
#[cfg(feature = "lab")]
fn a_flag_behind_a_dead_stream_is_shown_as_time_unheard() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    let game = server.waiting_game("Ann");
    report_with(&home, r#""moves":"e2e4 e7e5 "#);
    server.orders(&[
        json!({"fault": {"on": "game_line", "effect": "swallow"}}),
        json!({"in": [game, {"move": "h7h6"}]}),
        json!({"in": [game, {"set_clocks": {"bot_ms": 1, "opponent_ms": 9000}}]}),
    ]);
    home.write("bug.txt", report_with(&home, r#""why":"a forfeit on time"#));
    let shown = home.thrice(&["lab", "replay", "bug.txt"]).stdout();
    let row = shown.lines().find(|line| line.starts_with("3 none sent"));
    let cells: Vec<&str> = row.expect(&shown).split_whitespace().collect();
    assert!(cells[3] != "0.00" && cells[3] == cells[4], "{shown}");
}

#[test]
fn no_output_has_a_character_that_steers_the_terminal() {
    const STEERING: [char; 3] = ['\u{9b}', '\u{202e}', '\u{200f}'];
    let name = format!("Ann{}2J", String::from_iter(STEERING));
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_LOG__FORMAT", "json")
        .with("THRICE_CHAT__GOODBYE", &name);
    let bot = home.start().online();
    let game = server.waiting_game(&name);
    let status = home.thrice(&["status", "--json"]).stdout();
    server.resign(&game);
    let pgn = home.stored_pgn(1);
    let history = home.thrice(&["history", "--json"]).stdout();
    let parsed: serde_json::Value = serde_json::from_str(&history).unwrap();
    assert!(
        parsed["games"][0]["opponent"]
            .as_str()
            .unwrap()
            .starts_with("Ann")
    );
    let outputs = [
        ("report", report_with(&home, "gameFinish")),
        ("status", status),
        ("pgn", pgn),
        ("history", history),
        ("config", home.thrice(&["config"]).stdout()),
        ("error", home.thrice(&["config", "--config", &name]).err),
        ("usage", home.thrice(&[&name]).err),
        ("log", bot.log()),
    ];
    let raw = outputs.iter().filter(|(_, text)| text.contains(STEERING));
    assert_eq!(Vec::from_iter(raw.map(|(what, _)| *what)), [""; 0]);
}

#[test]
fn a_flood_of_long_lines_keeps_the_ring_to_its_size() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    let game = server.waiting_game("Ann");
    let line = json!({"type": "unknown", "padding": "x".repeat(15_000)}).to_string();
    for _ in 0..60 {
        server.orders(&vec![json!({"emit": {"game": game, "line": line}}); 50]);
    }
    server.order(json!({"in": [game, {"move": "h7h6"}]}));
    server.wait_for_game(&game, |game| game.plies == 5);
    // What comes while the recorder is behind is dropped, so it has caught up once this is in.
    let ring = wait_for("the recorder", || {
        server.order(json!({"emit": {"game": game, "line": r#"{"type":"marker"}"#}}));
        let ring = section(&report(&home), "The ring").to_owned();
        assert!(!ring.contains("larger than the limit"), "{ring:.200}");
        ring.contains("marker").then_some(ring)
    });
    assert!(ring.len() <= 4 << 20, "{}", ring.len());
    for file in std::fs::read_dir(home.path("data/recordings")).unwrap() {
        let size = file.unwrap().metadata().map_or(0, |file| file.len());
        assert!(size <= 512 << 10, "{size}");
    }
}

#[test]
fn one_file_that_cannot_be_read_leaves_the_others_in_the_report() {
    let home = Home::empty();
    home.write("data/recordings/ring-1.txt", "x".repeat(17 << 20));
    home.write("data/recordings/ring-2.txt", "the latest");
    let text = report(&home);
    let ring = section(&text, "The ring");
    assert!(
        ring.contains("larger than the limit") && ring.contains("the latest"),
        "{ring}"
    );
}
