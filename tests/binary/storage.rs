//! What the bot says is saved is saved, and commands that only look change nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::*;

/// As the first release stored them: four finished games and a running one.
const VERSION_1: &[u8] = include_bytes!("../fixtures/history-1.db");
/// As the second release stored them: three reviewed games, one of them at a level, and a book
/// entry. The account's state was cut short between two runs, so the second run kept its own under
/// a second key, with "pest" blocked and the level of "learner".
const VERSION_2: &[u8] = include_bytes!("../fixtures/history-2.db");
const DATABASE: &str = "data/thrice.db";

fn database(home: &Home) -> Connection {
    Connection::open(home.path(DATABASE)).unwrap()
}

fn texts(home: &Home, query: &str) -> Vec<String> {
    let database = database(home);
    let mut statement = database.prepare(query).unwrap();
    let rows = statement.query_map([], |row| row.get(0)).unwrap();
    rows.map(Result::unwrap).collect()
}

fn blocked(home: &Home) -> Value {
    let status = home.thrice(&["status", "--json"]).stdout();
    serde_json::from_str::<Value>(&status).unwrap()["blocked"].take()
}

fn stop(mut bot: Bot) {
    bot.signal("TERM");
    assert_eq!(bot.exit_code(), Some(0));
}

/// Every file and folder, with its contents and its time of change.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<(Vec<u8>, std::time::SystemTime)>> {
    let mut found = BTreeMap::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(contents(&path));
        }
        let modified = path.metadata().unwrap().modified().unwrap();
        let bytes = std::fs::read(&path).ok();
        found.insert(path, bytes.map(|bytes| (bytes, modified)));
    }
    found
}

#[test]
fn commands_that_only_look_change_nothing() {
    let server = Standin::new();
    for stored in [None, Some(VERSION_1), Some(VERSION_2), Some(b"junk junk")] {
        let home = server.home();
        if let Some(stored) = stored {
            home.write(DATABASE, stored);
        }
        let before = contents(&home.path(""));
        for command in ["check", "history", "config", "status", "book export"] {
            let output = home.thrice(&Vec::from_iter(command.split(' ')));
            let may_fail = command == "status" || stored == Some(b"junk junk");
            assert!(output.ok || may_fail, "{command}: {}", output.err);
            assert!(contents(&home.path("")) == before, "{command}");
        }
    }
}

#[test]
fn reading_a_database_that_cannot_be_written_leaves_nothing_beside_it() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    let home = Home::empty();
    home.write(DATABASE, VERSION_2);
    for (name, mode) in [("", 0o755), ("data", 0o777), (DATABASE, 0o444)] {
        std::fs::set_permissions(home.path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    // Root can write any file, so it asks as another user, who needs a binary within reach.
    let mut command = home.command(&["history"]);
    if home.path(DATABASE).metadata().unwrap().uid() == 0 {
        std::fs::copy(BINARY, home.path("thrice")).unwrap();
        command = std::process::Command::new(home.path("thrice"));
        command.arg("history").env_clear();
        command.current_dir(home.path("")).uid(65534);
    }
    let output = command.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("Learner"));
    assert_eq!(std::fs::read_dir(home.path("data")).unwrap().count(), 1);
}

#[test]
fn the_first_releases_database_opens_whole() {
    let server = Standin::new();
    let home = server.home();
    home.write(DATABASE, VERSION_1);
    let exported = include_str!("../fixtures/history-1.pgn");
    assert_eq!(home.stored_pgn(4), exported);
    home.piped(&["book", "import", "-"], b"thrice book 2\n")
        .stdout();
    let version = database(&home).pragma_query_value(None, "user_version", |row| row.get(0));
    assert_eq!(version, Ok(3));
    assert_eq!(home.stored_pgn(4), exported);
    assert_eq!(texts(&home, "SELECT account FROM memory"), ["thrice"]);
}

#[test]
fn the_second_releases_database_opens_whole_under_either_key() {
    let only_the_usual_key = "DELETE FROM memory WHERE account = 'thrice';
        UPDATE memory SET account = 'thrice'";
    for (change, set_aside) in [("", 1), (only_the_usual_key, 0)] {
        let server = Standin::new();
        let home = server.home();
        home.write(DATABASE, VERSION_2);
        database(&home).execute_batch(change).unwrap();
        let is_whole = || {
            assert_eq!(
                home.stored_pgn(3),
                include_str!("../fixtures/history-2.pgn")
            );
            let book = home.thrice(&["book", "export"]).stdout();
            assert!(book.contains("h2h4 a7a5 h1h3 a8a6 h3a3: a6h6 0"));
            assert_eq!(texts(&home, "SELECT id FROM reviews").len(), 3);
        };
        is_whole();
        for _ in ["the run that migrates", "the next"] {
            let bot = home.start().online();
            assert_eq!(blocked(&home), json!(["pest"]));
            stop(bot);
        }
        is_whole();
        assert_eq!(texts(&home, "SELECT account FROM memory"), ["thrice"]);
        assert!(texts(&home, "SELECT json FROM memory")[0].contains("learner"));
        let kept = texts(&home, "SELECT json FROM set_aside_memory");
        assert_eq!(kept.len(), set_aside);
    }
}

#[test]
fn data_from_a_newer_thrice_is_refused_and_left_alone() {
    let server = Standin::new();
    for change in [
        "PRAGMA user_version = 999",
        r#"UPDATE memory SET json = '{"version": 999, "games": 0}'"#,
    ] {
        let home = server.home();
        home.write(DATABASE, VERSION_2);
        database(&home).execute_batch(change).unwrap();
        let before = std::fs::read(home.path(DATABASE)).unwrap();
        home.thrice(&["run"])
            .fails_with("version 999, from a newer thrice; upgrade");
        assert!(std::fs::read(home.path(DATABASE)).unwrap() == before);
    }
    assert!(server.calls("event_stream").is_empty());
}

/// Blocks a user, and checks that the next run has `expected`.
fn assert_a_block_lasts(home: &Home, bot: Bot, expected: &[&str]) {
    home.thrice(&["block", "troll"]).stdout();
    stop(bot);
    let _bot = home.start().online();
    assert_eq!(blocked(home), json!(expected));
}

#[test]
fn damaged_state_is_set_aside() {
    let server = Standin::new();
    let home = server.home();
    home.write(DATABASE, VERSION_2);
    let damage = "DELETE FROM memory; INSERT INTO memory VALUES ('thrice', '{')";
    database(&home).execute_batch(damage).unwrap();
    let bot = home.start().online();
    bot.logs("set_aside_memory");
    assert_a_block_lasts(&home, bot, &["troll"]);
    assert_eq!(texts(&home, "SELECT json FROM set_aside_memory"), ["{"]);
}

#[test]
fn a_damaged_database_is_set_aside_and_all_is_saved_in_a_new_one() {
    let server = Standin::new();
    let home = server.home();
    let junk = "not a database\n".repeat(500);
    home.write(DATABASE, &junk);
    home.thrice(&["history"]).fails_with("it is damaged");
    let bot = home.start().online();
    server.resign(&server.waiting_game("Guest"));
    let report = bot.logs("is kept as");
    let aside = report.split(' ').find(|word| word.contains(".damaged-"));
    let aside = home.path(aside.unwrap().trim_end_matches('.'));
    assert_eq!(std::fs::read_to_string(aside).unwrap(), junk);
    bot.logs("works again");
    assert_a_block_lasts(&home, bot, &["troll"]);
    home.stored_pgn(1);
}

#[test]
fn state_that_cannot_be_read_at_the_start_is_read_later_and_not_overwritten() {
    let server = Standin::new();
    let home = server.home();
    std::fs::create_dir_all(home.path(DATABASE)).unwrap();
    let bot = home.start().online();
    home.thrice(&["block", "early"]).stdout();
    home.write("restored.db", VERSION_2);
    // Stopped, the bot cannot find the name free between the two steps.
    bot.signal("STOP");
    std::fs::remove_dir(home.path(DATABASE)).unwrap();
    std::fs::rename(home.path("restored.db"), home.path(DATABASE)).unwrap();
    bot.signal("CONT");
    wait_for("the stored block", || {
        (blocked(&home) == json!(["early", "pest"])).then_some(())
    });
    assert_a_block_lasts(&home, bot, &["early", "pest", "troll"]);
}

#[test]
fn a_block_outlasts_the_deletion_of_the_database() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    home.thrice(&["block", "pest"]).stdout();
    wait_for("the save", || {
        let saved = std::fs::read(home.path(DATABASE)).ok()?;
        String::from_utf8_lossy(&saved).find("\"pest\"")
    });
    std::fs::remove_file(home.path(DATABASE)).unwrap();
    stop(bot);
    let _bot = home.start().online();
    assert_eq!(blocked(&home), json!(["pest"]));
}

#[test]
fn the_database_and_its_backups_are_for_their_owner_only() {
    use std::os::unix::fs::PermissionsExt;

    let server = Standin::new();
    for stored in [None, Some(VERSION_2)] {
        let home = server.home();
        if let Some(stored) = stored {
            home.write(DATABASE, stored);
            let for_all = PermissionsExt::from_mode(0o644);
            std::fs::set_permissions(home.path(DATABASE), for_all).unwrap();
        }
        let _bot = home.start().online();
        home.thrice(&["block", "troll"]).stdout();
        wait_for("the save", || {
            let saved = std::fs::read(home.path(DATABASE)).ok()?;
            String::from_utf8_lossy(&saved).find("\"troll\"")
        });
        home.thrice(&["backup", "copy.db"]).stdout();
        for name in [DATABASE, "data/thrice.db-wal", "copy.db"] {
            let mode = home.path(name).metadata().unwrap().permissions().mode();
            assert_eq!(mode & 0o777, 0o600, "{name}");
        }
    }
}

#[test]
fn an_interrupted_backup_leaves_a_whole_file_or_nothing() {
    let home = Home::empty();
    home.write(DATABASE, VERSION_2);
    let bulk = "CREATE TABLE bulk AS SELECT zeroblob(100000000)";
    database(&home).execute_batch(bulk).unwrap();
    std::fs::create_dir(home.path("backups")).unwrap();
    let files = || std::fs::read_dir(home.path("backups")).unwrap().count();
    let mut command = home.command(&["backup", "backups/copy.db"]);
    let mut backup = Process(command.stderr(std::process::Stdio::null()).spawn().unwrap());
    wait_for("the copy to begin", || (files() > 0).then_some(()));
    let interrupt = format!("kill -INT {}", backup.0.id());
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &interrupt]).status().unwrap();
    if backup.0.wait().unwrap().success() {
        let copy = home.path("backups/copy.db").metadata().unwrap();
        assert!(files() == 1 && copy.len() > 100_000_000);
    } else {
        assert_eq!(files(), 0);
    }
}
