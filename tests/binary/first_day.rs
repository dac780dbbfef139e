//! `thrice check` and `thrice trial`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

/// The one line of `output` that starts with `start`.
#[track_caller]
fn line<'a>(output: &'a str, start: &str) -> &'a str {
    let lines: Vec<&str> = output
        .lines()
        .filter(|line| line.starts_with(start))
        .collect();
    assert_eq!(lines.len(), 1, "{start} in\n{output}");
    lines[0]
}

#[test]
fn check_on_the_defaults_is_ready_gives_the_link_and_changes_nothing() {
    let server = Standin::new();
    server.orders(&[
        json!({"person": {"name": "Listed", "is": "bot"}}),
        json!({"person": {"name": "Strong", "is": "bot", "rating": 2700}}),
        json!({"person": {"name": "NoBio", "is": "bot", "has_bio": false}}),
        json!({"person": {"name": "Standard", "is": "bot", "plays_three_check": false}}),
    ]);
    let home = Home::empty()
        .with("LICHESS_URL", &server.url)
        .with("LICHESS_BOT_TOKEN", TOKEN);
    let output = home.thrice(&["check"]).stdout();
    line(&output, "ok: the profile has a bio");
    line(&output, "Ready");
    assert!(
        output.contains("could challenge 2 of the 2 online bots"),
        "{output}"
    );
    let query = "user=Thrice&variant=threeCheck&time=realTime&minutesPerSide=3&increment=2";
    line(
        &output,
        &format!("  {}/?{query}&gameMode=casual#friend", server.url),
    );
    assert_eq!(std::fs::read_dir(home.path("")).unwrap().count(), 0);

    let picky = home.with("THRICE_MATCHMAKING__MIN_RATING", "2000");
    assert!(
        picky
            .thrice(&["check"])
            .stdout()
            .contains("challenge 1 of the 2")
    );
    let routes = Vec::from_iter(server.summary().call_counts.into_keys());
    assert_eq!(
        routes,
        [
            Route::TokenTest,
            Route::Account,
            Route::OnlineBots,
            Route::Status
        ]
    );
}

#[test]
fn check_names_each_thing_that_would_spoil_the_first_day() {
    let server = Standin::with(&["--no-bio"]);
    server.orders(&[
        json!({"latency": 400}),
        json!({"arena": {"id": "good", "starts_in_ms": 259_200_000, "team": "t", "password": "p"}}),
        json!({"arena": {"id": "chess", "terms": {"variant": "standard"}}}),
        json!({"arena": {"id": "people", "bots_allowed": false}}),
        json!({"arena": {"id": "locked", "password": "p"}}),
        json!({"arena": {"id": "battle", "team": "reds"}}),
        json!({"arena": {"id": "battle2", "team": "reds"}}),
        json!({"arena": {"id": "past", "games": 0}}),
    ]);
    let home = server.home();
    home.write(
        "thrice.toml",
        r#"
        matchmaking.enabled = true
        challenge.bots.rated = false
        chat.greeting = "Visit example.org"
        arena.join = ["good", "none", "chess", "people", "locked", "battle", "battle2", "past"]
        arena.passwords = ["good:open-sesame"]
        arena.teams = ["good:t", "battle2:blues"]
        "#,
    );
    let output = home.thrice(&["check"]);
    for (start, advice) in [
        ("warning: the profile has no bio", "/account/profile"),
        ("  I play only three-check", "!level"),
        ("problem: matchmaking", "challenge.bots.rated"),
        ("problem: chat.greeting", "link"),
        ("ok: arena good", "starts in 3days"),
        ("problem: arena none does not exist", "arena.join"),
        ("problem: arena chess is not three-check", "arena.join"),
        ("problem: arena people does not admit bots", "arena.join"),
        ("problem: arena locked needs a password", "arena.passwords"),
        ("problem: arena battle is a team battle", "reds"),
        ("problem: arena battle2 has no team blues", "reds"),
        ("warning: arena past is over", "arena.join"),
        ("warning: a round trip", "too slow for 0.5+0, 0.75+0, 1+0"),
    ] {
        assert!(line(&output.out, start).contains(advice), "{}", output.out);
    }
    assert!(!output.out.contains("Ready") && !output.out.contains("sesame"));
    output.fails_with("the 8 problems");
    assert!(server.calls_to(Route::Join).is_empty());
}

#[test]
fn a_bot_with_no_bio_is_ready() {
    let server = Standin::with(&["--no-bio"]);
    line(&server.home().thrice(&["check"]).stdout(), "Ready");
}

/// A server whose AI resigns after a few moves.
fn server_with_short_game() -> Standin {
    let server = Standin::new();
    server.order(json!({"person": {"is": "ai", "think_ms": 100, "resigns_at": 7}}));
    server
}

fn only_game(server: &Standin) -> Game {
    let mut games = server.summary().games;
    assert_eq!(games.len(), 1, "{games:?}");
    games.remove("g0000001").unwrap()
}

#[test]
fn a_trial_holds_on_a_sound_server_and_stores_nothing() {
    let server = Standin::new();
    let home = server.home();
    let output = home.thrice(&["trial"]).stdout();
    assert_eq!(output.matches("\nok: ").count(), 12, "{output}");
    line(&output, "skipped: alerts");
    line(&output, "All held");
    let game = only_game(&server);
    assert!(game.status != "started" && game.plies > 4, "{game:?}");
    assert_eq!(std::fs::read_dir(home.path("")).unwrap().count(), 0);
}

#[test]
fn a_trial_names_each_assumption_that_a_server_breaks() {
    let rewrite = |old: &str, new: &str| json!([{"rewrite": [old, new]}]);
    let fault = |on: &str, effect: Value| json!([{"fault": {"on": on, "effect": effect}}]);
    let lose_line = |on: &str, text: &str| json!([{"fault": {"on": on, "effect": "swallow", "containing": text, "times": 1}}]);
    let no_keep_alives = json!([
        {"fault": {"on": "game_line", "effect": "swallow"}},
        {"fault": {"on": "game_line", "effect": {"delay": 0}, "containing": "{"}},
    ]);
    let no_games = json!({"reply": {"status": 200, "body": {"nowPlaying": []}}});
    let stream = "the game stream's fields";
    let list = "the list of games";
    let cases = [
        (
            rewrite(r#""games":25"#, r#""games":"25""#),
            "the account",
            "`perfs.threeCheck.games` is",
        ),
        (
            fault("challenge_ai", json!("lose_reply")),
            "the start of the game",
            "/api/challenge/ai",
        ),
        (no_keep_alives, "keep-alives", "no keep-alive came"),
        (
            rewrite("btime", "blackTime"),
            stream,
            "`state.btime` is missing",
        ),
        (
            rewrite("aiLevel", "level"),
            stream,
            "`black.aiLevel` is missing",
        ),
        (
            rewrite(r#""initial":1440000"#, r#""initial":1440"#),
            stream,
            "`clock.initial` is 1440,",
        ),
        (
            lose_line("game_line", r#"{"type":"gameState""#),
            "the echo of a move",
            "no gameState",
        ),
        (
            rewrite("clock.increment=1", "clock.increment=6"),
            "the lag charged",
            "of our clock",
        ),
        (
            rewrite("secondsLeft", "timeLeft"),
            list,
            "`secondsLeft` is missing",
        ),
        (
            rewrite(r#""lastMove":"""#, r#""lastMove":"-""#),
            list,
            "`lastMove`",
        ),
        (
            rewrite(r#""ai":2"#, r#""level":2"#),
            list,
            "`opponent.ai` is missing",
        ),
        (fault("playing", no_games), list, ""),
        (fault("chat", json!("ignore")), "chat", "never came back"),
        (
            rewrite(r#""room":"player""#, r#""room":"players""#),
            "chat",
            "`room`",
        ),
        (
            rewrite(r#""winner""#, r#""victor""#),
            "the ending",
            "`winner` should be",
        ),
        (
            rewrite("lastMoveAt", "endedAt"),
            "the export",
            "`lastMoveAt` is missing",
        ),
        (fault("export", json!({"status": 404})), "the export", "404"),
        (
            fault("user_games", json!("ignore")),
            "the list of finished games",
            "not in it",
        ),
        (
            lose_line("event_line", "gameFinish"),
            "the event stream",
            "no gameFinish",
        ),
    ];
    std::thread::scope(|scope| {
        for (commands, subject, found) in &cases {
            scope.spawn(move || {
                let server = server_with_short_game();
                server.orders(commands.as_array().unwrap());
                let home = server.home();
                let output = home.thrice(&["trial"]);
                let verdict = line(&output.out, &format!("FAILED: {subject}: ")).to_owned();
                assert!(verdict.contains(found), "{commands}\n{}", output.out);
                output.fails_with("trial.txt");
                assert_ne!(only_game(&server).status, "started");
                let saved = std::fs::read_to_string(home.path("data/trial.txt")).unwrap();
                assert!(saved.contains(&verdict) && saved.contains("gameFull"));
            });
        }
    });
}

/// Starts a trial whose opponent makes one move and no more, and waits for our reply to it.
fn trial_that_stalls(server: &Standin, home: &Home) -> Process {
    server.order(json!({"person": {"is": "ai", "style": "manual"}}));
    let mut command = home.command(&["trial"]);
    let trial = Process(
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    server.wait_for_game("g0000001", |game| game.plies == 1);
    server.order(json!({"in": ["g0000001", {"move": "e7e6"}]}));
    server.wait_for_game("g0000001", |game| game.plies == 3);
    trial
}

/// Both wait for the same 15 s, so they run side by side.
#[test]
fn a_trial_gives_up_on_a_game_that_has_stalled() {
    std::thread::scope(|scope| {
        scope.spawn(a_trial_resigns_a_game_that_does_not_end_and_saves_nobodys_chat);
        scope.spawn(a_trial_that_cannot_resign_says_so_with_its_verdicts);
    });
}

fn a_trial_resigns_a_game_that_does_not_end_and_saves_nobodys_chat() {
    let server = Standin::new();
    server.fault("export", json!({"status": 500}), 1);
    let home = server.home();
    let mut trial = trial_that_stalls(&server, &home);
    let chat = json!({"type": "chatLine", "room": "spectator", "username": "a", "text": "private"});
    server.order(json!({"emit": {"game": "g0000001", "line": chat}}));
    let output = std::io::read_to_string(trial.0.stdout.take().unwrap()).unwrap();
    line(&output, "ok: the ending: we lost (resign)");
    line(&output, "FAILED: ");
    assert_eq!(only_game(&server).status, "resign");
    let saved = std::fs::read_to_string(home.path("data/trial.txt")).unwrap();
    assert!(
        saved.contains(r#""username":"a""#) && !saved.contains("private"),
        "{saved}"
    );
    assert!(!saved.contains(TOKEN));
}

fn a_trial_that_cannot_resign_says_so_with_its_verdicts() {
    let server = Standin::new();
    server.fault("resign", json!({"status": 404}), 100);
    let home = server.home();
    let mut trial = trial_that_stalls(&server, &home);
    let output = std::io::read_to_string(trial.0.stdout.take().unwrap()).unwrap();
    let link = format!("{}/g0000001", server.url);
    assert!(line(&output, "FAILED: the game: cannot resign").ends_with(&link));
    line(&output, "NOT SHOWN: the ending");
    assert_eq!(trial.0.wait().unwrap().code(), Some(1));
}

#[test]
#[cfg(unix)]
fn an_interrupted_trial_leaves_no_game_running() {
    for signal in ["INT", "HUP"] {
        let server = Standin::new();
        server.fault("resign", json!({"status": 502}), 1);
        let home = server.home();
        let mut trial = trial_that_stalls(&server, &home);
        let kill = format!("kill -{signal} {}", trial.0.id());
        let mut shell = std::process::Command::new("sh");
        assert!(shell.args(["-c", &kill]).status().unwrap().success());
        assert_eq!(trial.0.wait().unwrap().code(), Some(1));
        assert_eq!(only_game(&server).status, "resign");
    }
}

#[test]
fn a_running_bot_plays_on_beside_a_trial_and_leaves_its_game_alone() {
    let server = server_with_short_game();
    let home = server.home().with("THRICE_LICHESS__POLL_INTERVAL", "1s");
    let bot = home.start().online();
    let own_game = server.waiting_game("Ann");
    // The second is as on another machine, where only Lichess can tell of the bot.
    for beside in [&home, &server.home()] {
        let output = beside.thrice(&["trial"]).stdout();
        line(&output, "skipped: the event stream");
    }
    server.resign(&own_game);
    assert!(home.stored_pgn(1).contains("Ann"));
    assert_eq!(server.calls_to(Route::EventStream).len(), 1);
    let log = bot.log();
    assert!(
        !log.contains("g0000002") && !log.contains("g0000003"),
        "{log}"
    );
}

#[test]
fn a_line_that_makes_no_sense_is_in_the_status_with_its_text_and_the_reason() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    let game = server.waiting_game("Ann");
    let state = json!({"type": "gameState", "moves": ["e2e4"], "wtime": 1, "btime": 1});
    server.orders(&[
        json!({"emit": {"line": {"type": "somethingNew"}}}),
        json!({"emit": {"line": format!("<html>{TOKEN}</html>")}}),
        json!({"emit": {"game": game, "line": state}}),
    ]);
    let status = wait_for("both problems", || {
        let status = home.thrice(&["status"]).out;
        (status.matches("cannot understand").count() >= 2).then_some(status)
    });
    for part in [
        "it is not JSON",
        "<html>[token]</html>",
        r#"`moves` is ["e2e4"], not a string; `status` is missing"#,
        &state.to_string(),
    ] {
        assert!(status.contains(part), "{part} in\n{status}");
    }
    assert!(!status.contains("somethingNew"), "{status}");
}

#[test]
fn a_bot_that_fetches_the_games_it_missed_leaves_out_the_trials() {
    let server = server_with_short_game();
    let home = server.home();
    let mut bot = home.start().online();
    server.wait_for_calls(Route::UserGames, 1);
    server.resign(&server.waiting_game("Ann"));
    home.stored_pgn(1);
    bot.signal("TERM");
    bot.exit_code();
    home.thrice(&["trial"]).stdout();
    let terms = json!({"opponent": {"name": "Bob"}, "moves": "e2e4 e7e5"});
    server.resign(&server.order(json!({"start": terms})));
    let _bot = home.start();
    let pgn = wait_for("the missed game", || {
        Some(home.thrice(&["history", "--pgn"]).out).filter(|pgn| pgn.contains("Bob"))
    });
    assert_eq!(pgn.matches("[Event ").count(), 2, "{pgn}");
}
