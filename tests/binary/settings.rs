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
