//! What the bot says is saved is saved, and commands that only look change nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::support::*;

/// As the first release stored them: four finished games and a running one.
const VERSION_1: &[u8] = include_bytes!("../fixtures/history-1.db");
/// As the second release stored them: three reviewed games, one of them at a level, and a book
/// entry. The account's state was cut short between two runs, so the second run kept its own under
/// a second key, with "pest" blocked and the level of "learner".
const VERSION_2: &[u8] = include_bytes!("../fixtures/history-2.db");
/// As the third release stored them: a win against Ann and a loss to the bot Robo, with "pest"
/// blocked and the bot Hasty resting because it declined as too fast.
const VERSION_3: &[u8] = include_bytes!("../fixtures/history-3.db");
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
    for stored in [
        None,
        Some(VERSION_1),
        Some(VERSION_2),
        Some(VERSION_3),
        Some(b"junk junk"),
    ] {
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
    assert_eq!(version, Ok(4));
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
            assert_eq!(home.status().blocked, ["pest"]);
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
fn the_third_releases_database_opens_whole() {
    let server = Standin::new();
    let home = server.home();
    home.write(DATABASE, VERSION_3);
    let exported = include_str!("../fixtures/history-3.pgn");
    assert_eq!(home.stored_pgn(2), exported);
    let bot = home.start().online();
    assert_a_block_lasts(&home, bot, &["pest", "troll"]);
    assert_eq!(number(&database(&home), "PRAGMA user_version"), 4);
    assert_eq!(home.stored_pgn(2), exported);
    assert_eq!(texts(&home, "SELECT id FROM reviews").len(), 2);
    assert!(texts(&home, "SELECT json FROM memory")[0].contains("hasty"));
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
    assert!(server.calls_to(Route::EventStream).is_empty());
}

fn await_saved_block(home: &Home, user: &str) {
    wait_for("the save", || {
        let saved = std::fs::read(home.path(DATABASE)).ok()?;
        String::from_utf8_lossy(&saved).find(&format!("\"{user}\""))
    });
}

/// Blocks a user, and checks that the next run has `expected`.
fn assert_a_block_lasts(home: &Home, bot: Bot, expected: &[&str]) {
    home.thrice(&["block", "troll"]).stdout();
    stop(bot);
    let _bot = home.start().online();
    assert_eq!(home.status().blocked, expected);
}

#[test]
fn damaged_state_is_set_aside() {
    let server = Standin::new();
    let home = server.home();
    home.write(DATABASE, VERSION_2);
    let damage = "DELETE FROM memory; INSERT INTO memory VALUES ('thrice', '{')";
    database(&home).execute_batch(damage).unwrap();
    let bot = home.start().online();
    home.thrice(&["block", "early"]).stdout();
    bot.logs("set_aside_memory");
    assert_a_block_lasts(&home, bot, &["early", "troll"]);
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
    home.thrice(&["block", "early"]).stdout();
    server.resign(&server.waiting_game("Guest"));
    let report = bot.logs("is kept as");
    let aside = report.split(' ').find(|word| word.contains(".damaged-"));
    let aside = home.path(aside.unwrap().trim_end_matches('.'));
    assert_eq!(std::fs::read_to_string(aside).unwrap(), junk);
    bot.logs("works again");
    assert_a_block_lasts(&home, bot, &["early", "troll"]);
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
        (home.status().blocked == ["early", "pest"]).then_some(())
    });
    assert_a_block_lasts(&home, bot, &["early", "pest", "troll"]);
}

#[test]
fn a_block_outlasts_the_deletion_of_the_database() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    home.thrice(&["block", "pest"]).stdout();
    await_saved_block(&home, "pest");
    std::fs::remove_file(home.path(DATABASE)).unwrap();
    stop(bot);
    let _bot = home.start().online();
    assert_eq!(home.status().blocked, ["pest"]);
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
        await_saved_block(&home, "troll");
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

/// A database of the current version with copies of a game, in which "pest" is blocked and
/// "learner" has a level.
fn home_with_games(server: &Standin, games: u32) -> Home {
    let home = server.home();
    home.write(DATABASE, VERSION_2);
    import_a_book(&home).stdout();
    let fill = format!(
        "CREATE TEMP TABLE game AS SELECT * FROM games WHERE id = 'g0000001';
        CREATE TEMP TABLE its_moves AS SELECT * FROM moves WHERE id = 'g0000001';
        CREATE TEMP TABLE copies (number);
        CREATE TEMP TRIGGER copy AFTER INSERT ON copies BEGIN
            UPDATE game SET id = 'copy' || new.number;
            UPDATE its_moves SET id = 'copy' || new.number;
            INSERT INTO games SELECT * FROM game;
            INSERT INTO moves SELECT * FROM its_moves;
        END;
        WITH numbers (number) AS (SELECT 4 UNION SELECT number + 1 FROM numbers LIMIT {games} - 3)
        INSERT INTO copies SELECT number FROM numbers"
    );
    database(&home).execute_batch(&fill).unwrap();
    home
}

fn import_a_book(home: &Home) -> Output {
    home.piped(&["book", "import", "-"], b"thrice book 2\n")
}

fn number(database: &Connection, query: &str) -> u32 {
    database.query_row(query, [], |row| row.get(0)).unwrap()
}

fn whole_games(database: &Connection) -> u32 {
    number(database, "SELECT count(*) FROM games JOIN moves USING (id)")
}

/// Zeroes these leaves of a table or an index, and gives the number of rows that they held.
fn zero_leaves(home: &Home, name: &str, places: &[u32]) -> u32 {
    let mut bytes = std::fs::read(home.path(DATABASE)).unwrap();
    let mut rows = 0;
    for place in places {
        let leaf = format!(
            "FROM dbstat WHERE name = '{name}' AND pagetype = 'leaf'
            ORDER BY path LIMIT 1 OFFSET {place}"
        );
        let page = number(&database(home), &format!("SELECT pageno {leaf}"));
        rows += number(&database(home), &format!("SELECT ncell {leaf}"));
        bytes[(page as usize - 1) * 4096..][..4096].fill(0);
    }
    home.write(DATABASE, bytes);
    rows
}

/// The files in the data folder that have `part` in their names.
fn files_with(home: &Home, part: &str) -> Vec<PathBuf> {
    let files = std::fs::read_dir(home.path("data")).unwrap();
    let paths = files.map(|file| file.unwrap().path());
    let has_part = |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().contains(part);
    paths.filter(has_part).collect()
}

/// The system kills the process when it writes past the first 50 KiB of a file.
const KILLED_MIDWAY: &str = "ulimit -c 0; ulimit -f 100";
/// Such a write fails instead, as it does on a full disk.
const DISK_FULL_MIDWAY: &str = "trap '' XFSZ; ulimit -f 100";

fn spawn_limited(home: &Home, limit: &str, arguments: &[&str]) -> Process {
    let thrice = home.command(arguments);
    let variables = thrice
        .get_envs()
        .map(|(name, value)| (name, value.unwrap()));
    let log = std::fs::File::create(home.path("limited.log")).unwrap();
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", &format!(r#"{limit}; exec "$0" "$@""#), BINARY]);
    shell.args(arguments).env_clear().envs(variables);
    shell.stdout(log.try_clone().unwrap()).stderr(log);
    Process(shell.current_dir(home.path("")).spawn().unwrap())
}

fn await_limited_log(home: &Home, text: &str) {
    wait_for(text, || {
        let log = std::fs::read_to_string(home.path("limited.log")).unwrap();
        log.find(text)
    });
}

#[test]
fn a_database_that_is_cut_short_loses_only_its_last_page() {
    let server = Standin::new();
    let home = home_with_games(&server, 5001);
    let on_last_page = "SELECT ncell FROM dbstat ORDER BY pageno DESC LIMIT 1";
    let on_last_page = number(&database(&home), on_last_page);
    let bytes = std::fs::read(home.path(DATABASE)).unwrap();
    home.write(DATABASE, &bytes[..bytes.len() - 4096]);
    let bot = home.start();
    let report = bot.logs("is kept as");
    stop(bot);
    let kept = whole_games(&database(&home));
    assert!(kept >= 5001 - on_last_page && kept > 4901, "{report}");
    assert!(report.contains(&format!("kept: {kept};")), "{report}");
}

#[test]
fn two_zeroed_pages_far_apart_cost_only_their_own_games() {
    let server = Standin::new();
    let home = home_with_games(&server, 5001);
    let lost = zero_leaves(&home, "moves", &[100, 900]);
    let bot = home.start();
    let report = bot.logs("is kept as");
    stop(bot);
    let kept = whole_games(&database(&home));
    assert_eq!(kept, 5001 - lost);
    let counts = format!("kept: {kept}; lost in whole or part: {lost}");
    assert!(report.contains(&counts), "{report}");
}

/// Checks the running bot, and then what it saves.
fn assert_blocks_and_levels_hold(home: &Home, bot: Bot) {
    wait_for("the stored block", || {
        (home.status().blocked == ["early", "pest"]).then_some(())
    });
    assert_a_block_lasts(home, bot, &["early", "pest", "troll"]);
    assert!(texts(home, "SELECT json FROM memory")[0].contains("learner"));
}

#[test]
fn blocks_and_levels_outlast_damage_to_their_index() {
    let server = Standin::new();
    let home = home_with_games(&server, 4);
    zero_leaves(&home, "sqlite_autoindex_memory_1", &[0]);
    let bot = home.start().online();
    home.thrice(&["block", "early"]).stdout();
    bot.logs("is kept as");
    assert_blocks_and_levels_hold(&home, bot);
}

fn assert_the_next_start_finishes_the_salvage(home: &Home) {
    for command in [&["history"][..], &["backup", "copy.db"]] {
        home.thrice(command).fails_with("it is damaged");
    }
    import_a_book(home).fails_with("it is damaged");
    let bot = home.start().online();
    home.thrice(&["block", "early"]).stdout();
    bot.logs("kept: 1001; lost in whole or part: 0");
    assert_blocks_and_levels_hold(home, bot);
    assert_eq!(whole_games(&database(home)), 1001);
    assert_eq!(files_with(home, "damaged").len(), 1);
    assert!(files_with(home, "partial").is_empty());
}

#[test]
fn a_salvage_that_is_killed_is_finished_by_the_next_start() {
    let server = Standin::new();
    let home = home_with_games(&server, 1001);
    zero_leaves(&home, "games_by_end", &[0]);
    for _ in 0..2 {
        let mut bot = spawn_limited(&home, KILLED_MIDWAY, &["run"]);
        let exit = wait_for("the kill", || bot.0.try_wait().unwrap());
        assert_eq!(exit.code(), None);
    }
    assert_the_next_start_finishes_the_salvage(&home);
}

#[test]
fn a_salvage_waits_for_room_on_the_disk_while_games_go_on() {
    let server = Standin::new();
    let home = home_with_games(&server, 1001).with("THRICE_LOG__LEVEL", "info");
    zero_leaves(&home, "games_by_end", &[0]);
    let bot = spawn_limited(&home, DISK_FULL_MIDWAY, &["run"]);
    await_limited_log(&home, "check that the disk has free space");
    server.waiting_game("Guest");
    drop(bot);
    let server = Standin::new();
    assert_the_next_start_finishes_the_salvage(&home.with("LICHESS_URL", &server.url));
}

/// The schema with its version, the games and the remembered state.
fn dump(path: &Path) -> Vec<String> {
    let database = Connection::open(path).unwrap();
    let tables = ["games", "moves", "memory"];
    let mut rows = Vec::new();
    for source in [
        "pragma_user_version, pragma_application_id",
        "(SELECT sql FROM sqlite_schema ORDER BY name)",
    ]
    .iter()
    .chain(&tables)
    {
        let mut select = database
            .prepare(&format!("SELECT * FROM {source}"))
            .unwrap();
        let found = select.query_map([], |row| Ok(format!("{row:?}"))).unwrap();
        rows.extend(found.map(Result::unwrap));
    }
    rows
}

fn assert_one_backup_of(home: &Home, released: &[u8]) {
    use std::os::unix::fs::PermissionsExt;

    assert_eq!(number(&database(home), "PRAGMA user_version"), 4);
    let backups = files_with(home, "thrice.db.version-");
    assert_eq!(backups.len(), 1);
    let mode = backups[0].metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    home.write("released.db", released);
    assert_eq!(dump(&backups[0]), dump(&home.path("released.db")));
    assert!(files_with(home, "partial").is_empty());
}

#[test]
fn a_migration_first_leaves_a_backup_for_the_older_release() {
    let server = Standin::new();
    for released in [VERSION_1, VERSION_2, VERSION_3] {
        let [by_run, by_import] = [server.home(), server.home()];
        by_run.write(DATABASE, released);
        by_import.write(DATABASE, released);
        for user in ["first", "second"] {
            let _bot = by_run.start().online();
            by_run.thrice(&["block", user]).stdout();
            await_saved_block(&by_run, user);
            import_a_book(&by_import).stdout();
        }
        assert_one_backup_of(&by_run, released);
        assert_one_backup_of(&by_import, released);
    }
}

#[test]
fn nothing_is_migrated_until_its_backup_is_whole() {
    let home = Home::empty();
    home.write(DATABASE, VERSION_2);
    home.write("empty.book", "thrice book 2\n");
    for limit in [DISK_FULL_MIDWAY, KILLED_MIDWAY] {
        let mut import = spawn_limited(&home, limit, &["book", "import", "empty.book"]);
        assert!(!import.0.wait().unwrap().success());
        assert!(std::fs::read(home.path(DATABASE)).unwrap() == VERSION_2);
        assert!(files_with(&home, "version").is_empty());
        if limit == DISK_FULL_MIDWAY {
            await_limited_log(&home, "check that the disk has free space");
        }
    }
    import_a_book(&home).stdout();
    assert_one_backup_of(&home, VERSION_2);
}
