//! `thrice play`.

use std::io::{BufRead, BufReader, Lines};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::*;

struct Play {
    process: Process,
    /// With a trailing slash.
    address: String,
    /// What it printed before the address.
    notes: String,
    _output: Lines<BufReader<ChildStdout>>,
}

fn quick_home() -> Home {
    Home::empty()
        .with("THRICE_ENGINE__MAX_MOVE_TIME", "50ms")
        .with("THRICE_REVIEW__KILONODES", "150")
}

impl Play {
    fn start(home: &Home) -> Self {
        Self::with(home, &["--no-browser", "--port", "0"])
    }

    fn with(home: &Home, flags: &[&str]) -> Self {
        let mut command = home.command(&["play"]);
        let mut child = command.args(flags).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut notes = String::new();
        let address = loop {
            let line = output.next().expect(&notes).unwrap();
            match line.strip_prefix("Play thrice at ") {
                Some(address) => break address.to_owned(),
                None => notes += &line,
            }
        };
        Self {
            process: Process(child),
            address,
            notes,
            _output: output,
        }
    }

    fn origin(&self) -> &str {
        self.address.trim_end_matches('/')
    }

    fn post_with(&self, route: &str, body: &Value, headers: &[(&str, &str)]) -> (u16, String) {
        let mut request = http().post(format!("{}{route}", self.address));
        for &(name, value) in headers {
            request = request.header(name, value);
        }
        let request = request.content_type("application/json");
        let mut response = request.send(body.to_string()).unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        (response.status().as_u16(), text)
    }

    fn post(&self, route: &str, body: Value) -> (u16, String) {
        self.post_with(route, &body, &[("Origin", self.origin())])
    }

    fn read(&self, route: &str) -> Value {
        serde_json::from_str(&get(&format!("{}{route}", self.address)).1).unwrap_or_default()
    }

    #[track_caller]
    fn await_game(&self, such: impl Fn(&Value) -> bool) -> Value {
        wait_for("the game", || {
            Some(self.read("play/table")["game"].take()).filter(&such)
        })
    }

    /// Gives the route for the game's actions.
    #[track_caller]
    fn start_game(&self, level: &str, color: &str) -> String {
        self.start_with(json!({"level": level, "color": color}))
    }

    #[track_caller]
    fn start_with(&self, wanted: Value) -> String {
        let (status, text) = self.post("play/start", wanted);
        assert_eq!(status, 200, "{text}");
        let table: Value = serde_json::from_str(&text).unwrap();
        format!("play/games/{}", table["game"]["id"].as_str().unwrap())
    }

    fn await_plies(&self, plies: usize) -> Value {
        self.await_game(|game| game["moves"].as_array().unwrap().len() == plies)
    }

    /// Gives the game as the bot stored it.
    fn lose_a_game(&self, level: &str) -> Value {
        let game = self.start_game(level, "black");
        self.await_plies(1);
        self.post(&game, json!({"move": {"ply": 1, "uci": "g8f6"}}));
        self.await_plies(3);
        self.post(&game, json!("resign"));
        self.await_stored(&game, "win")
    }

    /// `game` is the route for its actions, and `outcome` is the bot's.
    #[track_caller]
    fn await_stored(&self, game: &str, outcome: &str) -> Value {
        wait_for("the stored game", || {
            let info = self.read(&game.replace("play/", "page/"))["game"]["info"].take();
            Some(info).filter(|info| info["outcome"] == outcome)
        })
    }

    #[cfg(unix)]
    fn interrupt(mut self) {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.process.0), Signal::INT).unwrap();
        let status = wait_for("the exit", || self.process.0.try_wait().unwrap());
        assert!(status.success());
    }
}

#[test]
fn only_its_own_page_is_served() {
    let home = quick_home();
    let play = Play::start(&home);
    let wanted = json!({"level": "1", "color": "white"});
    for headers in [
        &[][..],
        &[("Origin", "null")],
        &[("Origin", "http://other.example")],
        &[("Origin", "http://127.0.0.1:1")],
        &[
            ("Origin", "http://other.example"),
            ("Host", "other.example"),
        ],
    ] {
        assert_eq!(play.post_with("play/start", &wanted, headers).0, 403);
    }
    for route in ["", "play/table", "page/games", "board/main.js"] {
        let request = http().get(format!("{}{route}", play.address));
        let response = request.header("Host", "other.example").call().unwrap();
        assert_eq!(response.status(), 403, "{route}");
    }
    assert_eq!(play.read("play/table").get("game"), Some(&Value::Null));
    assert_eq!(play.post("standin", json!(["revoke"])).0, 404);
}

#[test]
fn a_local_game_is_exported_with_no_ratings_and_no_address() {
    let home = quick_home();
    let play = Play::start(&home);
    let stored = play.lose_a_game("1");
    let route = format!(
        "{}page/games/{}/pgn",
        play.address,
        stored["id"].as_str().unwrap()
    );
    let pgn = get(&route).1;
    assert!(
        pgn.contains("[Site \"?\"]") && !pgn.contains("Elo "),
        "{pgn}"
    );
}

#[test]
fn trying_again_is_a_whole_game_at_its_level() {
    let home = quick_home();
    let play = Play::start(&home);
    let retry = |moves: &str| json!({"level": "2", "color": "white", "retry_after": moves});
    assert_eq!(play.post("play/start", retry("f2f3 e7e5 g2g4 d8h4")).0, 409);
    let game = play.start_with(retry("e2e4 e7e6 b1c3 b8c6"));
    play.await_stored(&game, "playing");
    // None of these makes a move, which would wake a game that is asleep.
    play.post(&game, json!({"say": "!name"}));
    play.await_game(|game| game["chat"].to_string().contains("a three-check engine"));
    play.post(&game, json!("ask_takeback"));
    play.await_plies(2);
    play.post(&game, json!("resign"));
    assert_eq!(play.await_stored(&game, "win")["level"], 2);
}

#[test]
fn a_level_set_in_the_chat_is_the_level_of_the_page() {
    let home = quick_home();
    let play = Play::start(&home);
    let game = play.start_game("2", "white");
    for (answers, (line, choice, level)) in [
        ("!level 5", "5", "5"),
        ("!level 9 please", "5", "5"),
        ("!level auto", "auto", "5"),
        ("!level max now", "max", "max"),
    ]
    .into_iter()
    .enumerate()
    {
        play.await_game(|game| game["chat"].as_array().unwrap().len() == 2 * answers + 1);
        play.post(&game, json!({"say": line}));
        let game =
            play.await_game(|game| game["chat"].as_array().unwrap().len() == 2 * answers + 3);
        assert_eq!(
            [&game["level_choice"], &game["level"]],
            [choice, level],
            "{game}"
        );
    }
}

#[test]
#[cfg(unix)]
fn a_game_in_progress_survives_a_stop_and_a_kill_with_its_clocks() {
    let home = quick_home();
    let play = Play::start(&home);
    let clock = json!({"minutes": 30, "increment": 0});
    let game = play.start_with(json!({"level": "1", "color": "white", "clock": clock}));
    play.post(&game, json!({"move": {"ply": 0, "uci": "e2e4"}}));
    let white_ms = |game: &Value| game["clocks_ms"][0].as_u64().unwrap();
    let before = play.await_game(|game| white_ms(game) < 1_799_000);
    play.interrupt();

    let play = Play::start(&home);
    let after = play.await_plies(2);
    assert_eq!(
        [&after["id"], &after["moves"]],
        [&before["id"], &before["moves"]]
    );
    assert!(
        (1_700_000..=white_ms(&before)).contains(&white_ms(&after)),
        "{after}"
    );
    assert_eq!(
        play.await_plies(2)["clocks_ms"],
        after["clocks_ms"],
        "it waits for the page"
    );
    play.post(&game, json!({"move": {"ply": 2, "uci": "b1c3"}}));
    let before = play.await_plies(4);
    assert_eq!(before["white_ticking"], true);
    wait_for("the file", || {
        let file = std::fs::read(home.path("data/play/game.json")).unwrap();
        let moves = serde_json::from_slice::<Value>(&file).unwrap()["game"]["seat"]["moves"].take();
        (moves.as_str()?.split(' ').count() == 4).then_some(())
    });
    drop(play);

    let play = Play::start(&home);
    assert_eq!(play.await_plies(4)["moves"], before["moves"]);
    play.post(&game, json!("resign"));
    let stored = play.await_stored(&game, "win");
    assert_eq!([&stored["plies"], &stored["level"]], [4, 1]);
    play.interrupt();
    assert_eq!(Play::start(&home).read("play/table")["game"], Value::Null);
}

#[test]
fn a_saved_game_that_cannot_be_read_is_named_and_kept() {
    for text in ["{\"version\": 2}", "{\"version\": 1, \"game\": {\"te"] {
        let home = quick_home();
        home.write("data/play/game.json", text);
        let play = Play::start(&home);
        assert!(
            play.notes.contains("game.json cannot be resumed"),
            "{}",
            play.notes
        );
        play.lose_a_game("1");
        assert_eq!(
            std::fs::read_to_string(home.path("data/play/game.json")).unwrap(),
            text
        );
    }
}

#[test]
fn the_seat_allows_only_what_lichess_would() {
    let home = quick_home();
    let play = Play::start(&home);
    let no_time = json!({"minutes": 0, "increment": 0});
    for wanted in [
        json!({"level": "9", "color": "white"}),
        json!({"level": "1", "color": "white", "clock": no_time}),
        json!({"level": "1", "color": "white", "moves": "e2e4"}),
    ] {
        assert_eq!(play.post("play/start", wanted).0, 422);
    }
    let game = play.start_game("max", "white");
    let refused = [
        json!({"move": {"ply": 0, "uci": "e2e5"}}),
        json!({"move": {"ply": 2, "uci": "e2e4"}}),
        json!("ask_takeback"),
        json!("offer_draw"),
        json!("call_flag"),
        json!({"say": "a".repeat(141)}),
    ];
    for action in refused {
        assert_eq!(play.post(&game, action.clone()).0, 409, "{action}");
    }
    assert_eq!(play.post(&game, json!({"end": {"status": "mate"}})).0, 422);
    let second = play.post("play/start", json!({"level": "1", "color": "white"}));
    assert_eq!(second, (409, "a game is still running".to_owned()));

    // More than Lichess's visitors get at full strength.
    for _ in 0..4 {
        play.post(&game, json!({"move": {"ply": 0, "uci": "e2e4"}}));
        play.await_plies(2);
        play.post(&game, json!("ask_takeback"));
        play.await_plies(0);
    }
    play.post(&game, json!("resign"));
    play.await_game(|game| game["ending"] == "aborted");
}

#[test]
#[cfg(unix)]
fn levels_and_scores_outlast_a_restart_apart_from_the_bots_history() {
    let home = quick_home();
    let play = Play::start(&home);
    assert_eq!(play.lose_a_game("4")["level"], 4);
    assert_eq!(play.lose_a_game("auto")["level"], 4);
    let left = play.start_game("auto", "black");
    assert_eq!(play.await_plies(1)["level"], "3");
    play.await_stored(&left, "playing");
    play.interrupt();

    let play = Play::start(&home);
    let scores = play.read("page/history?opponent=Guest");
    assert_eq!(scores["by_level"]["4"]["wins"], 2);
    play.post(&left, json!("resign"));
    assert_eq!(play.await_stored(&left, "void")["ending"], "aborted");
    assert_eq!(play.lose_a_game("auto")["level"], 3);
    assert!(!home.path("data/thrice.db").exists());
}

#[test]
fn it_runs_beside_a_bot_and_beside_itself() {
    let server = Standin::new();
    let home = server.home().with("THRICE_LEVELS__ENABLED", "false");
    let _bot = home.start().online();
    let first = Play::start(&home);
    let busy_port = first.origin().rsplit(':').next().unwrap();
    let second = Play::with(&home, &["--no-browser", "--port", busy_port]);
    assert_ne!(first.address, second.address);
    assert_eq!(first.notes, "");
    assert!(second.notes.contains("not kept"), "{}", second.notes);
    for play in [&first, &second] {
        assert_eq!(play.lose_a_game("2")["level"], 2);
    }
    assert_eq!(server.calls_to(Route::EventStream).len(), 1);
    assert_eq!(home.thrice(&["history", "--pgn"]).stdout(), "");
}

#[test]
#[cfg(target_os = "linux")]
fn it_opens_the_browser_and_then_uses_no_core_while_the_person_thinks() {
    use std::os::unix::fs::PermissionsExt;

    let home = quick_home();
    home.write("bin/xdg-open", "#!/bin/sh\necho \"$1\" > opened\n");
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(home.path("bin/xdg-open"), executable).unwrap();
    let path = home.path("bin");
    let home = home
        .with("PATH", path.to_str().unwrap())
        .with("THRICE_ENGINE__BOOK", "false");
    let play = Play::with(&home, &["--port", "0"]);
    wait_for("the browser", || {
        let opened = std::fs::read_to_string(home.path("opened")).ok()?;
        (opened.trim() == play.address).then_some(())
    });

    let wanted =
        json!({"level": "max", "color": "black", "clock": {"minutes": 30, "increment": 0}});
    play.post("play/start", wanted);
    play.await_plies(1);
    let ticks = || -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", play.process.0.id())).unwrap();
        let times = stat.split(' ').skip(13).take(2);
        times.map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    };
    let before = ticks();
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert!(ticks() - before < 10, "a whole core would be 200");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn tools_whole_games_are_played_by_mouse_touch_and_keyboard() {
    let home = quick_home();
    let play = Play::start(&home);
    assert_eq!(
        python("check_play.py", &[&play.address, BINARY]).trim(),
        "ok"
    );
}
