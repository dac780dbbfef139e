//! `thrice backup -` and `thrice restore`.

use std::time::{Duration, SystemTime};

use crate::support::*;

const VERSION_1: &[u8] = include_bytes!("../fixtures/history-1.db");
const VERSION_2: &[u8] = include_bytes!("../fixtures/history-2.db");
const DATABASE: &str = "data/thrice.db";

fn home_with(database: &[u8]) -> Home {
    let home = Home::empty();
    home.write(DATABASE, database);
    home
}

/// The contents of the files in the data folder whose names start so.
fn files(home: &Home, start: &str) -> Vec<Vec<u8>> {
    let entries = std::fs::read_dir(home.path("data")).unwrap().flatten();
    let named = entries.filter(|entry| entry.file_name().to_str().unwrap().starts_with(start));
    named
        .map(|entry| std::fs::read(entry.path()).unwrap())
        .collect()
}

fn changed(database: &[u8], change: &str) -> Vec<u8> {
    let home = home_with(database);
    let connection = rusqlite::Connection::open(home.path(DATABASE)).unwrap();
    connection.execute_batch(change).unwrap();
    drop(connection);
    std::fs::read(home.path(DATABASE)).unwrap()
}

#[test]
fn a_backup_through_a_pipe_is_restored_and_what_it_replaces_is_kept() {
    let old_server = home_with(VERSION_2);
    let output = old_server.command(&["backup", "-"]).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
    assert!(!old_server.path("-").exists());
    assert_eq!(files(&old_server, ""), [VERSION_2]);

    for new_server in [Home::empty(), home_with(VERSION_1)] {
        let replaced = Vec::from_iter(std::fs::read(new_server.path(DATABASE)));
        let said = new_server.piped(&["restore", "-"], &output.stdout).stdout();
        assert!(said.contains("3 games"), "{said}");
        let exported = include_str!("../fixtures/history-2.pgn");
        assert_eq!(new_server.stored_pgn(3), exported);
        assert_eq!(files(&new_server, "thrice.db.replaced-"), replaced);
    }
}

#[test]
fn a_backup_that_nobody_reads_to_its_end_fails() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let home = home_with(VERSION_2);
    let output = home.command(&["backup", "-"]).stdout(writer).output();
    assert!(!output.unwrap().status.success());
}

#[test]
fn a_bad_copy_changes_nothing() {
    let length = VERSION_2.len();
    let mut zeroed = VERSION_2.to_vec();
    zeroed[4096..8192].fill(0);
    let newer_state = r#"UPDATE memory SET json = '{"version": 999}'"#;
    let with_a_log = [b"#1 building\n", VERSION_2].concat();
    for (copy, cause) in [
        (Vec::new(), "it is empty"),
        (VERSION_2[..length - 1].to_vec(), "cut short"),
        (VERSION_2[..length - 4096].to_vec(), "cut short"),
        (zeroed, "damaged"),
        (with_a_log, "damaged"),
        (changed(b"", "CREATE TABLE other (a)"), "another program"),
        (changed(VERSION_2, "PRAGMA user_version = 999"), "newer"),
        (changed(VERSION_2, newer_state), "newer"),
    ] {
        let home = home_with(VERSION_1);
        home.write("copy.db", copy);
        home.thrice(&["restore", "copy.db"]).fails_with(cause);
        assert_eq!(files(&home, "thrice.db"), [VERSION_1]);
        assert!(files(&home, ".").is_empty());
    }
    home_with(VERSION_1)
        .thrice(&["restore", "missing.db"])
        .fails_with("cannot read missing.db");
}

#[test]
fn the_log_beside_a_copy_is_restored_with_it() {
    let source = home_with(VERSION_2);
    let writer = rusqlite::Connection::open(source.path(DATABASE)).unwrap();
    let change = "PRAGMA journal_mode = wal; UPDATE games SET opponent = 'Latest'";
    writer.execute_batch(change).unwrap();
    let home = Home::empty();
    home.thrice(&["restore", source.path(DATABASE).to_str().unwrap()])
        .stdout();
    assert!(home.stored_pgn(3).contains("Latest"));
}

#[test]
fn nothing_is_restored_while_a_bot_runs() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    home.piped(&["restore", "-"], VERSION_2)
        .fails_with("stop it first");
    assert!(files(&home, "thrice.db.").is_empty());
}

#[test]
fn going_back_undoes_this_builds_migration_and_no_earlier_one() {
    let go_back = |home: &Home| home.thrice(&["restore", "--before-upgrade"]).stdout();
    let home = home_with(VERSION_2);
    assert!(go_back(&home).contains("has migrated nothing"));
    let long_ago = "data/thrice.db.version-1-20200101-000000.000";
    home.write(long_ago, VERSION_1);
    let file = std::fs::File::open(home.path(long_ago)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1))
        .unwrap();
    assert!(go_back(&home).contains("has migrated nothing"));
    assert!(std::fs::read(home.path(DATABASE)).unwrap() == VERSION_2);

    home.piped(&["book", "import", "-"], b"thrice book 2\n")
        .stdout();
    assert!(go_back(&home).contains("3 games"));
    let database = rusqlite::Connection::open(home.path(DATABASE)).unwrap();
    let version = database.pragma_query_value(None, "user_version", |row| row.get(0));
    assert_eq!(version, Ok(2));
}

#[test]
fn what_root_restores_belongs_to_the_owner_of_the_folder_alone() {
    use std::os::unix::fs::{MetadataExt, chown};

    let home = home_with(VERSION_1);
    // This works only for root. For anybody else, the owner is the same all along.
    let _ = chown(home.path("data"), Some(65532), Some(65532));
    home.piped(&["restore", "-"], VERSION_2).stdout();
    let metadata = |name| home.path(name).metadata().unwrap();
    for name in [DATABASE, "data/thrice.lock"] {
        assert_eq!(metadata(name).uid(), metadata("data").uid());
    }
    assert_eq!(metadata(DATABASE).mode() & 0o777, 0o600);
}
