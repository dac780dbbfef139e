//! What a damaged file must still give is worked out from the pages of the sound one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rusqlite::config::DbConfig;

use super::*;
use crate::store::database::{companion, salvage_marker};

const PAGE: usize = 4096;
const VERSION_1: &[u8] = include_bytes!("../../../tests/fixtures/history-1.db");
const VERSION_2: &[u8] = include_bytes!("../../../tests/fixtures/history-2.db");

/// A database of 2,000 games, and where each of its rows lies.
struct Sample {
    bytes: Vec<u8>,
    pages: Vec<Page>,
    /// By table and key: the row's leaf, the pages above that, and its overflow pages.
    rows: BTreeMap<(&'static str, String), Vec<usize>>,
}

struct Page {
    number: usize,
    /// A table or an index.
    owner: String,
    kind: String,
    /// The way down from the root, as `dbstat` gives it.
    path: String,
    cells: usize,
}

/// Every 50th game needs overflow pages.
fn game(number: i64) -> GameRecord {
    let mut game = won_game(&number.to_string(), number);
    if number % 50 == 0 {
        game.clocks_ms = vec![Some(30_000); 2000];
    }
    game
}

static SAMPLE: LazyLock<Sample> = LazyLock::new(|| {
    let (folder, location) = stored([]);
    let mut connection = location.open_to_write(&mut Integrity::Sound).unwrap();
    let transaction = connection.transaction().unwrap();
    memory::write(&transaction, "us", "{}").unwrap();
    for number in 0..2000 {
        write::apply(&transaction, &save(&game(number))).unwrap();
        // A running game gets a new rowid with each move, which leaves gaps.
        for table in ["games", "moves"] {
            let spread = format!("UPDATE {table} SET rowid = rowid + ? WHERE id = ?");
            let values = (number * 7 % 60, number.to_string());
            transaction.execute(&spread, values).unwrap();
        }
    }
    transaction.commit().unwrap();
    let pages = pages(&connection);
    let mut rows = BTreeMap::new();
    for (table, key) in TABLES {
        let own = || pages.iter().filter(|page| page.owner == table);
        let mut keys = keys(&connection, table, key).into_iter();
        for leaf in own().filter(|page| page.kind == "leaf") {
            for cell in 0..leaf.cells {
                let overflow = format!("{}{cell:03x}+", leaf.path);
                let needed = own()
                    .filter(|page| {
                        leaf.path.starts_with(&page.path) || page.path.starts_with(&overflow)
                    })
                    .map(|page| page.number);
                rows.insert((table, keys.next().unwrap()), needed.collect());
            }
        }
    }
    drop(connection);
    let bytes = fs::read(folder.path().join("thrice.db")).unwrap();
    Sample { bytes, pages, rows }
});

const TABLES: [(&str, &str); 3] = [("games", "id"), ("moves", "id"), ("memory", "account")];

fn pages(connection: &Connection) -> Vec<Page> {
    let query = "SELECT pageno, name, pagetype, path, ncell FROM dbstat ORDER BY name, path";
    let mut statement = connection.prepare(query).unwrap();
    let pages = statement.query_map([], |row| {
        Ok(Page {
            number: row.get::<_, u32>(0)? as usize,
            owner: row.get(1)?,
            kind: row.get(2)?,
            path: row.get(3)?,
            cells: row.get::<_, u32>(4)? as usize,
        })
    });
    pages.unwrap().map(Result::unwrap).collect()
}

/// In the order in which the leaves hold them.
fn keys(connection: &Connection, table: &str, key: &str) -> Vec<String> {
    let query = format!("SELECT {key} FROM {table} ORDER BY rowid");
    let mut statement = connection.prepare(&query).unwrap();
    let keys = statement.query_map([], |row| row.get(0)).unwrap();
    keys.map(Result::unwrap).collect()
}

fn page_of(bytes: &[u8], number: usize) -> Option<&[u8]> {
    bytes.get((number - 1) * PAGE..number * PAGE)
}

fn zero(bytes: &mut [u8], page: usize) {
    bytes[(page - 1) * PAGE..page * PAGE].fill(0);
}

fn sample_pages(owner: &str, kind: &str) -> Vec<usize> {
    let pages = SAMPLE.pages.iter();
    let chosen = pages.filter(|page| page.owner == owner && page.kind == kind);
    chosen.map(|page| page.number).collect()
}

fn sample_without(pages: &[usize]) -> Vec<u8> {
    let mut bytes = SAMPLE.bytes.clone();
    for page in pages {
        zero(&mut bytes, *page);
    }
    bytes
}

struct Folder {
    folder: tempfile::TempDir,
    path: PathBuf,
    location: Location,
}

impl Folder {
    fn with(bytes: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("thrice.db");
        fs::write(&path, bytes).unwrap();
        let location = Location::File(path.clone());
        Self {
            folder,
            path,
            location,
        }
    }

    /// Does what a bot's writer does, up to its first save.
    fn start(&self) {
        let mut database = WatchedDatabase::new(self.location.clone());
        // The first try finds the damage. Closing then copies any log into the file, and a file
        // that has changed is checked once more.
        let checks = if companion(&self.path, "-wal").exists() {
            2
        } else {
            1
        };
        for _ in 0..checks {
            if let Err(error) = database.write(|_| Ok(())) {
                assert_eq!(Refusal::of(&error), Some(Refusal::Damaged), "{error:#}");
            }
        }
        database.write(|_| Ok(())).unwrap();
        drop(database);
        self.location.check().unwrap();
        assert!(!salvage_marker(&self.path).exists());
    }

    fn reader(&self) -> Reader {
        Reader::open(&self.location).unwrap().unwrap()
    }

    fn files_with(&self, part: &str) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.folder).unwrap().map(Result::unwrap);
        let chosen = files.filter(|file| file.file_name().to_str().unwrap().contains(part));
        chosen.map(|file| file.path()).collect()
    }

    /// Leaves the change in the write-ahead log, as a kill does.
    fn change_in_log(&self, sql: &str) {
        let connection = Connection::open(&self.path).unwrap();
        let keep_log = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
        connection.set_db_config(keep_log, true).unwrap();
        connection.execute_batch(sql).unwrap();
    }
}

/// Gives the number of rows whose pages were spared.
#[track_caller]
fn assert_spared_rows_are_kept(damaged: &[u8]) -> usize {
    let folder = Folder::with(damaged);
    folder.start();
    let connection = Connection::open(&folder.path).unwrap();
    let mut kept = BTreeSet::new();
    for (table, key) in TABLES {
        let keys = keys(&connection, table, key);
        kept.extend(keys.into_iter().map(|key| (table, key)));
    }
    let is_spared = |page: &usize| page_of(damaged, *page) == page_of(&SAMPLE.bytes, *page);
    let mut spared = BTreeSet::new();
    for (row, pages) in &SAMPLE.rows {
        if pages.iter().all(is_spared) {
            assert!(kept.contains(row), "{row:?} was lost");
            spared.insert(row);
        }
    }
    let reader = folder.reader();
    for number in 0..2000 {
        let id = number.to_string();
        if spared.contains(&("games", id.clone())) && spared.contains(&("moves", id.clone())) {
            assert_eq!(reader.game(&id).unwrap(), Some(game(number)));
        }
    }
    spared.len()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(3),
        max_shrink_iters: 20,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_game_whose_pages_were_spared_is_kept(
        stretches in prop::collection::vec(
            (any::<Index>(), prop_oneof![Just(0), 0..PAGE], 1..4 * PAGE, 0..3),
            1..12,
        ),
        cut in prop_oneof![Just(0), 0..20 * PAGE],
        seed: u64,
    ) {
        let leaves = [sample_pages("games", "leaf"), sample_pages("moves", "leaf")].concat();
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut bytes = SAMPLE.bytes.clone();
        for (leaf, offset, length, filling) in stretches {
            let start = (leaf.get(&leaves) - 1) * PAGE + offset;
            let end = bytes.len().min(start + length);
            match filling {
                0 => bytes[start..end].fill(0),
                1 => bytes[start..end].fill(0xff),
                _ => rng.fill(&mut bytes[start..end]),
            }
        }
        bytes.truncate(bytes.len() - cut);
        assert_spared_rows_are_kept(&bytes);
    }
}

#[test]
fn damage_to_every_index_costs_nothing() {
    let is_index = |owner: &str| owner.contains("autoindex") || owner.starts_with("games_");
    let pages = SAMPLE.pages.iter().filter(|page| is_index(&page.owner));
    let damaged = sample_without(&Vec::from_iter(pages.map(|page| page.number)));
    assert_eq!(assert_spared_rows_are_kept(&damaged), 4001);
}

#[test]
fn an_interior_or_overflow_page_costs_only_the_rows_that_need_it() {
    let root = sample_pages("games", "internal");
    assert_eq!(assert_spared_rows_are_kept(&sample_without(&root)), 2001);
    let overflow = sample_pages("moves", "overflow");
    assert_eq!(
        assert_spared_rows_are_kept(&sample_without(&overflow)),
        3961
    );
}

#[test]
fn a_file_may_end_in_the_middle_of_any_kind_of_page() {
    for kind in ["leaf", "overflow"] {
        let last = sample_pages("moves", kind).into_iter().max().unwrap();
        assert!(assert_spared_rows_are_kept(&SAMPLE.bytes[..last * PAGE - 2000]) > 3800);
    }
}

#[test]
fn one_leaf_is_found_between_two_long_stretches_of_damage() {
    let mut leaves = sample_pages("moves", "leaf");
    leaves.remove(leaves.len() - 3);
    assert!(assert_spared_rows_are_kept(&sample_without(&leaves)) > 2001);
}

#[test]
fn a_salvage_goes_on_after_a_kill_between_any_two_renames() {
    for renamed in [&[][..], &[""], &["", "-wal"], &["", "-wal", "-shm"]] {
        let folder = Folder::with(&sample_without(&sample_pages("games_by_end", "leaf")));
        folder.change_in_log("UPDATE memory SET json = 'in the log'");
        let marker = salvage_marker(&folder.path);
        for suffix in renamed {
            fs::rename(companion(&folder.path, suffix), companion(&marker, suffix)).unwrap();
        }
        if !renamed.is_empty() {
            let refusals = [
                Reader::open(&folder.location).err(),
                folder.location.check().err(),
                save_book_entries(&folder.location, &[]).err(),
            ];
            for error in refusals {
                assert_eq!(Refusal::of(&error.unwrap()), Some(Refusal::Damaged));
            }
        }
        folder.start();
        assert_eq!(folder.reader().memory("us").unwrap().unwrap(), "in the log");
        assert_eq!(folder.reader().count(&Filter::default()).unwrap(), 2000);
        assert_eq!(folder.files_with("damaged").len(), 1);
    }
}

#[test]
fn a_database_that_is_restored_during_a_salvage_stays() {
    let folder = Folder::with(VERSION_2);
    fs::write(salvage_marker(&folder.path), &SAMPLE.bytes).unwrap();
    folder.start();
    assert_eq!(folder.reader().count(&Filter::default()).unwrap(), 3);
    assert!(fs::read(&folder.files_with("damaged")[0]).unwrap() == SAMPLE.bytes);
}

#[test]
fn a_second_damage_is_salvaged_like_the_first() {
    let folder = Folder::with(&SAMPLE.bytes);
    for times in 1..=2 {
        let pages = pages(&Connection::open(&folder.path).unwrap());
        let index = pages.iter().find(|page| page.owner == "games_by_end");
        let mut bytes = fs::read(&folder.path).unwrap();
        zero(&mut bytes, index.unwrap().number);
        fs::write(&folder.path, bytes).unwrap();
        folder.start();
        assert_eq!(folder.reader().count(&Filter::default()).unwrap(), 2000);
        assert_eq!(folder.files_with("damaged").len(), times);
    }
}

#[test]
fn a_lost_schema_version_is_damage_and_not_an_empty_file() {
    let folder = Folder::with(&SAMPLE.bytes);
    folder.change_in_log("PRAGMA user_version = 0");
    assert!(Reader::open(&folder.location).is_err());
    folder.start();
    assert_eq!(folder.reader().count(&Filter::default()).unwrap(), 2000);
}

#[test]
fn a_damaged_file_of_an_older_version_ends_as_the_sound_one_does() {
    for released in [VERSION_1, VERSION_2] {
        let sound = Folder::with(released);
        let mut bytes = released.to_vec();
        for page in pages(&Connection::open(&sound.path).unwrap()) {
            if page.owner.contains("autoindex") {
                zero(&mut bytes, page.number);
            }
        }
        let damaged = Folder::with(&bytes);
        let [expected, found] = [&sound, &damaged].map(|folder| {
            folder.start();
            let reader = folder.reader();
            let ids = (1..=5).map(|number| format!("g000000{number}"));
            let games = ids.map(|id| (reader.game(&id).unwrap(), reader.review(&id).unwrap()));
            (Vec::from_iter(games), reader.memory("thrice").unwrap())
        });
        assert_eq!(found, expected);
        assert_eq!(damaged.files_with("version").len(), 1);
    }
}

#[test]
fn each_state_of_an_older_file_gets_one_backup_however_often_its_migration_fails() {
    let folder = Folder::with(VERSION_2);
    let fail_twice = || {
        for _ in 0..2 {
            let error = save_book_entries(&folder.location, &[]).unwrap_err();
            assert!(error.to_string().contains("already exists"), "{error}");
        }
    };
    folder.change_in_log("CREATE TABLE set_aside_memory (in_the_way)");
    fail_twice();
    let first = folder.files_with("version-2");
    assert_eq!(first.len(), 1);
    let backed_up = fs::read(&first[0]).unwrap();

    // The older release plays on, and is killed.
    folder.change_in_log("DELETE FROM games WHERE id = 'g0000001'");
    fail_twice();
    assert_eq!(folder.files_with("version-2").len(), 2);
    assert!(fs::read(&first[0]).unwrap() == backed_up);
}

/// It runs on the thread that makes the moves.
#[test]
fn setting_state_aside_leaves_the_migration_to_the_writer() {
    let folder = Folder::with(VERSION_2);
    assert!(set_memory_aside(&folder.location, "thrice").is_err());
    assert!(fs::read(&folder.path).unwrap() == VERSION_2);
    folder.start();
    set_memory_aside(&folder.location, "thrice").unwrap();
}
