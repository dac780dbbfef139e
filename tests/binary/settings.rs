use crate::support::*;

#[test]
fn each_layer_overrides_the_one_below() {
    let home = Home::empty()
        .with("THRICE_CONFIG", "my.toml")
        .with("THRICE_GAME__WORSE_SCORE", "333")
        .with("LICHESS_BOT_TOKEN", TOKEN);
    home.write(
        "my.toml",
        "[game]\nresign_score = 111\nlevel_score = 111\nworse_score = 111",
    );
    home.write(
        ".env",
        "THRICE_GAME__LEVEL_SCORE=222\nTHRICE_GAME__WORSE_SCORE=222\nTHRICE_DATA_DIR=my games",
    );
    let text = home.thrice(&["config"]).stdout();
    for line in [
        "level_moves = 30",
        "resign_score = 111",
        "level_score = 222",
        "worse_score = 333",
        "data_dir = \"my games\"",
    ] {
        assert!(text.contains(line), "{line}");
    }
    // What it prints is a settings file that means the same, and `--config` beats the variable.
    let other = Home::empty().with("THRICE_CONFIG", "missing.toml");
    other.write("all.toml", &text);
    assert_eq!(
        other.thrice(&["config", "--config", "all.toml"]).stdout(),
        text
    );
    other
        .thrice(&["config"])
        .fails_with("cannot read the settings file missing.toml");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let server = Standin::new();
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', " \r\n")).into(),
        |text| {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for encode in encodings {
        for dotenv in [
            format!("export LICHESS_BOT_TOKEN = \"{TOKEN}\"\n"),
            "  LICHESS_BOT_TOKEN_FILE='token.txt' # a secret\n".to_owned(),
        ] {
            let home = Home::empty().with("LICHESS_URL", &server.url);
            home.write(".env", encode(&dotenv));
            home.write("token.txt", encode(&format!("{TOKEN}\n")));
            home.write("my.toml", encode("[challenge]\nconcurrency = 7\n"));
            assert!(
                home.thrice(&["--config", "my.toml", "check"])
                    .stdout()
                    .contains("7 games at once")
            );
        }
    }
}

#[test]
fn a_misplaced_token_is_never_shown() {
    let pasted = "lip_AbCdEfGhIjKlMnOpQrSt";
    let hides = |output: Output| {
        assert!(
            !format!("{}{}", output.out, output.err).contains(pasted),
            "{}",
            output.err
        );
    };
    for name in [
        "LICHESS_URL",
        "LICHESS_BOT_TOKEN_FILE",
        "THRICE_CONFIG",
        "THRICE_ENGINE__THREADS",
        "THRICE_CHAT__GREETING",
    ] {
        hides(Home::empty().with(name, pasted).thrice(&["check"]));
        hides(Home::empty().with(name, pasted).thrice(&["config"]));
        Home::empty()
            .with("LICHESS_BOT_TOKEN", TOKEN)
            .with(name, TOKEN)
            .thrice(&["config"]);
    }
    let home = Home::empty();
    for text in [
        pasted.to_owned(),
        format!("token = {pasted}"),
        format!("{pasted} = 1"),
    ] {
        home.write("my.toml", text);
        hides(home.thrice(&["config", "--config", "my.toml"]));
    }
    hides(home.thrice(&["run", pasted]));
}

#[test]
fn mistakes_and_oversized_files_are_refused() {
    Home::empty()
        .with("THRICE_CHALLENGE__CONCURENCY", "2")
        .thrice(&["config"])
        .fails_with("did you mean THRICE_CHALLENGE__CONCURRENCY?");
    let home = Home::empty();
    home.write("big.toml", "#".repeat(2 << 20));
    home.thrice(&["config", "--config", "big.toml"])
        .fails_with("larger than the limit of 1024 KiB");
    home.write("deep.toml", format!("a = {}", "[".repeat(100_000)));
    home.thrice(&["config", "--config", "deep.toml"])
        .fails_with("deep.toml, line 1");
}

#[test]
fn double_quotes_in_dotenv_lose_nothing() {
    let home = Home::empty().with("WISH", "Have fun");
    home.write(
        ".env",
        r#"THRICE_CHAT__GREETING="Win $5 now"
           THRICE_CHAT__GOODBYE="${WISH}, \"{opponent}\""
           THRICE_DATA_DIR="C:\data\new""#,
    );
    let settings: toml::Table = home.thrice(&["config"]).stdout().parse().unwrap();
    assert_eq!(settings["chat"]["greeting"], "Win $5 now".into());
    assert_eq!(
        settings["chat"]["goodbye"],
        "Have fun, \"{opponent}\"".into()
    );
    assert_eq!(settings["storage"]["data_dir"], r"C:\data\new".into());
}

#[test]
fn the_data_folder_is_the_one_that_was_meant() {
    let stray_byte = ["storage.data_dir = \"données\" # caf".as_bytes(), b"\xe9"].concat();
    let files: [(&str, &[u8], &str); 4] = [
        ("thrice.toml", &stray_byte, "données"),
        ("thrice.toml", b"storage.data_dir = '~/a'", "/home/me/a"),
        (".env", b"THRICE_DATA_DIR=${HOME}/a", "/home/me/a"),
        (".env", b"KEY=\"x\ny\"\nTHRICE_DATA_DIR='\"a\"'", "\"a\""),
    ];
    for (file, bytes, folder) in files {
        let home = Home::empty().with("HOME", "/home/me");
        home.write(file, bytes);
        let settings: toml::Table = home.thrice(&["config"]).stdout().parse().unwrap();
        assert_eq!(settings["storage"]["data_dir"], folder.into());
    }
    let home = Home::empty();
    home.write(".env", b"THRICE_DATA_DIR=donn\xe9es");
    home.thrice(&["config"])
        .fails_with("save the file as UTF-8");
}

#[test]
fn automatic_sizes_are_printed_as_automatic() {
    let home = Home::empty().with("THRICE_ENGINE__THREADS", "3");
    let text = home.thrice(&["config"]).stdout();
    for line in [
        "\nthreads = 3\n",
        "\nconcurrency = 0  # automatic: 3 on this machine\n",
        "\nhash_mb = 0  # automatic: ",
    ] {
        assert!(text.contains(line), "{line}: {text}");
    }
}

#[test]
fn with_no_arguments_a_pipe_gets_uci_and_no_input_gets_the_usage() {
    let home = Home::empty();
    let answer = home.piped(&[], b"uci\nisready\nquit\n").stdout();
    assert!(answer.contains("uciok\nreadyok"), "{answer}");
    let output = home
        .command(&[])
        .stdin(std::process::Stdio::null())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("Usage: thrice"));
}

fn config_with(file: &str) -> Output {
    let home = Home::empty();
    home.write("thrice.toml", file);
    home.thrice(&["config"])
}

#[test]
fn a_refused_value_is_never_shown_whole() {
    let home = Home::empty();
    for value in ["abcd1234:sesame", "a:sesame", "a sesame", "open!sesame"] {
        home.write("thrice.toml", format!("arena.join = [\"{value}\"]"));
        let report = home.thrice(&["report", "-"]).stdout();
        assert!(
            report.contains("arena.join: \"") && !report.contains("sesame"),
            "{report}"
        );
    }
    let defaults: toml::Table = Home::empty().thrice(&["config"]).stdout().parse().unwrap();
    let mut refused = 0;
    for (section, keys) in &defaults {
        for key in keys.as_table().unwrap().keys() {
            let name = format!("THRICE_{section}__{key}").to_uppercase();
            let home = Home::empty().with(&name, "abcd1234:open.sesame");
            let output = home.thrice(&["config"]);
            refused += usize::from(!output.ok);
            assert!(!output.err.contains("sesame"), "{}", output.err);
        }
    }
    assert!(refused > 50);
}

#[test]
fn names_are_told_apart_however_they_are_listed() {
    let server = Standin::new();
    for list in [
        "'Alice Bob'",
        "'Alice; @Bob'",
        "'''\nAlice\nBob\n'''",
        "['Alice, Bob']",
        "['Alice\tBob', '']",
    ] {
        for (messy, plain) in [("allow", "block"), ("block", "allow")] {
            let home = server.home();
            let file = format!("[challenge]\n{messy}_list = {list}\n{plain}_list = 'alice, bob'");
            home.write("thrice.toml", file);
            let out = home.thrice(&["check"]).out.to_lowercase();
            for name in ["alice", "bob"] {
                assert!(
                    out.contains(&format!(": {name} is in both")),
                    "{list}: {out}"
                );
            }
        }
    }
    config_with("challenge.block_list = 'Alice & Bob'").fails_with("\"&\" is not a Lichess name");
    config_with("status.hosts = ['a.org b.org']").fails_with("status.hosts: \"a");
}

#[test]
fn a_time_that_no_game_could_use_is_refused_with_the_spelling_that_was_meant() {
    for (key, number) in [
        ("engine.move_overhead", 2000),
        ("engine.move_overhead", 100),
        ("engine.reserve", 3000),
        ("engine.max_move_time", 30_000),
        ("game.abort_bot_after", 30_000),
        ("game.abort_human_after", 60_000),
        ("challenge.start_timeout", 15_000),
        ("challenge.queue_time", 120_000),
        ("challenge.bots.min_initial", 60_000),
        ("challenge.humans.min_increment", 1000),
        ("matchmaking.timeout", 20_000),
        ("lichess.event_silence", 20_000),
        ("lichess.poll_interval", 20_000),
    ] {
        config_with(&format!("{key} = {number}")).fails_with(&format!("write \"{number}ms\""));
        config_with(&format!("{key} = '{number}ms'")).stdout();
    }
    config_with("engine.move_overhead = '20m'").fails_with("the most is 5s");
    config_with("lichess.poll_interval = 0").fails_with("the least is 1s");
}

#[test]
fn a_number_is_held_to_its_limits() {
    config_with("engine.threads = 257").fails_with("from 0 to 256");
    config_with("lichess.calls_per_minute = 29").fails_with("from 30 to");
    config_with("game.level_moves = 0").fails_with("from 1 to");
    config_with("engine.threads = 256\nlichess.calls_per_minute = 30").stdout();
}

#[test]
fn the_settings_of_other_clients_are_pointed_to_their_table() {
    const TABLE: &str = "Coming from lichess-bot or BotLi";
    let home = Home::empty();
    for file in ["config.yml", "thrice.toml"] {
        home.write(
            file,
            format!("# Mine\ntoken: \"{TOKEN}\"\nengine:\n  dir: ./engines\n"),
        );
        home.thrice(&["config", "--config", file]).fails_with(TABLE);
    }
    let in_variable = Home::empty().with("THRICE_MATCHMAKING__ALLOW_MATCHMAKING", "true");
    let keys = [
        "allow_matchmaking",
        "matchmaking.allow_matchmaking",
        "greeting.hello",
        "challenge.min_base",
        "challenge.accept_bot",
        "engine.name",
        "abort_time",
    ];
    let outputs = keys.map(|key| config_with(&format!("{key} = 1")));
    for output in outputs.into_iter().chain([in_variable.thrice(&["config"])]) {
        assert!(!output.err.contains("did you mean"), "{}", output.err);
        output.fails_with(TABLE);
    }
    config_with("engine.hash = 1").fails_with("did you mean engine.hash_mb?");
    config_with("greeting.goodbye = ''").fails_with("did you mean chat.goodbye?");
    assert!(
        !config_with("log.level = 'verbose'")
            .err
            .contains("did you mean")
    );
    let guide = std::fs::read_to_string("docs/deployment.md").unwrap();
    assert!(guide.contains(&format!("## {TABLE}")));
}

#[test]
#[cfg(target_os = "linux")]
fn sizes_beyond_the_memory_are_refused_by_the_commands_that_play() {
    let server = Standin::new();
    for (name, value) in [("THREADS", "128"), ("HASH_MB", "1024")] {
        let home = server.home().with(&format!("THRICE_ENGINE__{name}"), value);
        for command in [&["check"][..], &["run"], &["challenge", "Guest"]] {
            home.in_little_memory(command, b"")
                .fails_with("lower engine.threads or engine.hash_mb");
        }
        home.in_little_memory(&["history"], b"").stdout();
    }
}

#[test]
fn a_stop_outlasts_the_longest_accepted_game_under_every_supervisor() {
    let defaults: toml::Table = include_str!("../../config/default.toml").parse().unwrap();
    let seconds = |text: &str| humantime::parse_duration(text).unwrap().as_secs();
    let setting = |value: &toml::Value| seconds(value.as_str().unwrap());
    let drain_limit = setting(&defaults["shutdown"]["drain_limit"]);
    for section in ["humans", "bots"] {
        let rules = &defaults["challenge"][section];
        // Lichess ends a game after 600 plies.
        let longest = 2 * setting(&rules["max_initial"]) + 600 * setting(&rules["max_increment"]);
        assert!(drain_limit > longest);
    }
    let after = |file: &'static str, key| file.split(key).nth(1).unwrap().lines().next().unwrap();
    let compose = after(include_str!("../../compose.yaml"), "stop_grace_period: ");
    let unit = after(include_str!("../../config/thrice.service"), "StopSec=");
    let pod = after(include_str!("../../config/kubernetes.yaml"), "Seconds: ");
    for wait in [seconds(compose), seconds(unit), pod.parse().unwrap()] {
        assert_eq!(wait, drain_limit + 60);
    }
}

#[test]
fn an_error_names_the_real_cause() {
    let home = Home::empty();
    home.thrice(&["block", &"a".repeat(65)])
        .fails_with("has 65 characters");
    for address in [
        "https://lichess.org/AbCd1234/black#12",
        "lichess.org/AbCd1234",
    ] {
        home.thrice(&["analyse", address])
            .fails_with("/game/export/AbCd1234");
    }
    home.thrice(&["analyse", "https://example.org/game/live/1"])
        .fails_with("as PGN");
}
