mod salvage;

use std::time::Duration;

use rusqlite::Connection;

use super::database::{Integrity, migrate};
use super::watched::WatchedDatabase;
use super::*;
use crate::engine::score::win_in;
use crate::lichess::Ending;

fn won_game(id: &str, started_ms: i64) -> GameRecord {
    let info = GameInfo {
        id: id.into(),
        started_ms,
        ended_ms: Some(started_ms + 10),
        account: "Us".into(),
        we_are_white: false,
        rating: Some(2000),
        opponent: "Them".into(),
        rated: true,
        initial_seconds: Some(30),
        outcome: Outcome::Win,
        ending: Some(Ending::Mate),
        plies: 4,
        ..GameInfo::default()
    };
    let stats = |ply, score| MoveStats {
        ply,
        score: Some(score),
        depth: 9,
        nodes: 1000,
        think_ms: 20,
        lag_ms: Some(3),
    };
    let clocks_ms = vec![Some(30_000), Some(30_000), None, Some(28_500)];
    GameRecord {
        info,
        initial_fen: None,
        moves: "f2f3 e7e5 g2g4 d8h4".into(),
        clocks_ms,
        stats: vec![stats(1, 150), stats(3, win_in(1))],
    }
}

fn stored(changes: impl IntoIterator<Item = Change>) -> (tempfile::TempDir, Location) {
    let folder = tempfile::tempdir().unwrap();
    let location = Location::in_folder(folder.path());
    let writer = Writer::start(location.clone()).unwrap();
    for change in changes {
        writer.save(change);
    }
    writer.close(Duration::from_secs(60));
    (folder, location)
}

#[test]
fn a_game_comes_back_whole() {
    let mut game = won_game("a", 5);
    let (_folder, location) = stored([
        Change::Game(game.clone().into()),
        Change::Rating {
            game: "a".into(),
            change: 7,
        },
    ]);
    let reader = Reader::open(&location).unwrap().unwrap();
    game.info.rating_change = Some(7);
    assert_eq!(reader.game("a").unwrap(), Some(game));
    assert_eq!(reader.ratings(10).unwrap(), [(15, 2007)]);
    let scores = reader
        .scores(&Filter {
            opponent: Some("tHEM".into()),
            ..Filter::default()
        })
        .unwrap();
    let one_win = Tally {
        wins: 1,
        draws: 0,
        losses: 0,
    };
    assert_eq!(
        (scores.by_color.black, scores.by_clock),
        (one_win, vec![("0.5+0".to_owned(), one_win)])
    );
}

fn save(game: &GameRecord) -> Change {
    Change::Game(game.clone().into())
}

/// The won game "a" after `plies` moves, as saved with this outcome and ending.
fn cut_short(plies: usize, outcome: Outcome, ending: Option<Ending>) -> GameRecord {
    let mut game = won_game("a", 5);
    game.moves.truncate((5 * plies).saturating_sub(1));
    game.clocks_ms.truncate(plies);
    game.stats.retain(|stats| stats.ply < plies);
    game.info.plies = plies as u32;
    game.info.ended_ms = ending.as_ref().and(game.info.ended_ms);
    game.info.outcome = outcome;
    game.info.ending = ending;
    game
}

fn playing(plies: usize) -> GameRecord {
    cut_short(plies, Outcome::Playing, None)
}

fn guessed(plies: usize) -> GameRecord {
    cut_short(plies, Outcome::Void, Some(Ending::UnknownFinish))
}

fn without_notes(game: GameRecord) -> GameRecord {
    GameRecord {
        clocks_ms: Vec::new(),
        stats: Vec::new(),
        ..game
    }
}

/// The changes must give `expected` both when each is written in turn and when all are held back.
#[track_caller]
fn assert_saved(changes: &[Change], expected: &GameRecord) {
    let (_folder, location) = stored([]);
    let connection = location.open_to_write(&mut Integrity::Sound).unwrap();
    for change in changes {
        write::apply(&connection, change).unwrap();
    }
    let (_folder, held_back) = stored(changes.to_vec());
    for location in [location, held_back] {
        let reader = Reader::open(&location).unwrap().unwrap();
        assert_eq!(reader.game("a").unwrap().as_ref(), Some(expected));
    }
}

#[test]
fn a_guess_is_replaced_by_anything_later() {
    let won = won_game("a", 5);
    assert_saved(&[save(&guessed(2)), save(&playing(3))], &playing(3));
    assert_saved(&[save(&guessed(2)), save(&won)], &won);
    assert_saved(&[save(&playing(3)), save(&guessed(1))], &guessed(3));
}

#[test]
fn a_finished_game_is_completed_but_never_undone() {
    let won = won_game("a", 5);
    let won_early = |plies| cut_short(plies, Outcome::Win, Some(Ending::Mate));
    assert_saved(&[save(&won_early(2)), save(&won)], &won);
    assert_saved(&[save(&won_early(2)), save(&playing(4))], &won);
    assert_saved(&[save(&playing(4)), save(&won_early(0))], &won);
    for later in [
        guessed(4),
        playing(3),
        won_early(2),
        without_notes(won.clone()),
    ] {
        assert_saved(&[save(&won), save(&later)], &won);
    }
}

#[test]
fn evaluations_last_until_their_moves_are_taken_back() {
    let won = won_game("a", 5);
    assert_saved(
        &[save(&playing(4)), save(&without_notes(won.clone()))],
        &won,
    );
    let mut taken_back = playing(3);
    taken_back.moves = "f2f3 e7e5 e2e4".into();
    taken_back.clocks_ms.truncate(2);
    let saves = [save(&playing(4)), save(&without_notes(taken_back.clone()))];
    assert_saved(&saves, &taken_back);
}

#[test]
fn a_rating_change_is_kept_whenever_it_comes() {
    let mut expected = won_game("a", 5);
    expected.info.rating_change = Some(13);
    for place in 0..=3 {
        let mut changes = vec![
            save(&playing(2)),
            save(&guessed(2)),
            save(&won_game("a", 5)),
        ];
        let game = "a".into();
        changes.insert(place, Change::Rating { game, change: 13 });
        assert_saved(&changes, &expected);
    }
}

#[test]
fn an_end_is_stamped_no_later_than_the_clocks_allow() {
    let mut game = won_game("a", 1000);
    for (now, ended) in [(5000, 5000), (0, 1000), (9_000_000, 181_000)] {
        game.info.ended_ms = None;
        game.info.stamp_end(now);
        assert_eq!(game.info.ended_ms, Some(ended));
    }
}

#[test]
fn unfinished_games_include_the_last_days_guesses() {
    let hours_ago = |id: &str, hours: i64, mut game: GameRecord| {
        game.info.id = id.into();
        game.info.started_ms = unix_now_ms() - hours * 3_600_000;
        game.info.ended_ms = None;
        save(&game)
    };
    let (_folder, location) = stored([
        hours_ago("running", 99, playing(2)),
        hours_ago("guess", 23, guessed(2)),
        hours_ago("old guess", 25, guessed(2)),
        hours_ago("won", 1, won_game("a", 0)),
    ]);
    let games = Reader::open(&location)
        .unwrap()
        .unwrap()
        .unfinished(Some("us"))
        .unwrap();
    let ids: Vec<&str> = games.iter().map(|game| game.info.id.as_str()).collect();
    assert_eq!(ids, ["running", "guess"]);
}

#[test]
fn games_are_filtered_and_paged_in_the_order_of_their_ends() {
    let (_folder, location) = stored((0..6).map(|number| {
        let mut game = won_game(&number.to_string(), number);
        game.info.ended_ms = Some(100 - number);
        game.info.we_are_white = number % 2 == 0;
        save(&game)
    }));
    let reader = Reader::open(&location).unwrap().unwrap();
    let ids = |filter: &Filter, skip| -> String {
        let games = reader.page(filter, skip, 4).unwrap();
        games.into_iter().map(|game| game.id).collect()
    };
    assert_eq!(ids(&Filter::default(), 0), "0123");
    assert_eq!(ids(&Filter::default(), 4), "45");
    let recent_as_black = Filter {
        color: Some(shakmaty::Color::Black),
        ended_since_ms: Some(97),
        ..Filter::default()
    };
    assert_eq!(ids(&recent_as_black, 0), "13");
    assert_eq!(reader.count(&recent_as_black).unwrap(), 2);
}

#[test]
fn games_are_found_by_part_of_a_name_and_by_strength() {
    let games = [("Big_Rook", None), ("rookie", Some(2)), ("Knight", None)];
    let (_folder, location) = stored(games.map(|(name, level)| {
        let mut game = won_game(name, 5);
        game.info.opponent = name.into();
        game.info.level = level;
        save(&game)
    }));
    let reader = Reader::open(&location).unwrap().unwrap();
    let names = |part: &str, levels_only| -> Vec<String> {
        let filter = Filter {
            opponent_part: Some(part.into()),
            levels_only,
            ..Filter::default()
        };
        let games = reader.latest(&filter, 9).unwrap();
        games.into_iter().map(|game| game.opponent).collect()
    };
    assert_eq!(names("ROOK", false), ["rookie", "Big_Rook"]);
    assert_eq!(names("_", false), ["Big_Rook"]);
    assert_eq!(names("%", false), [""; 0]);
    assert_eq!(names("", true), ["rookie"]);
}

/// Damage that only a full read would find shows whether there was one.
#[test]
fn a_retry_does_not_read_the_whole_file_again() {
    let (folder, location) = stored((0..300).map(|at| save(&won_game(&at.to_string(), at))));
    let path = folder.path().join("thrice.db");
    let mut database = WatchedDatabase::new(location.clone());
    assert!(
        database
            .write(|_| anyhow::bail!("the disk is full"))
            .is_err()
    );

    let modified = path.metadata().unwrap().modified().unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[80_000..90_000].fill(0xff);
    std::fs::write(&path, bytes).unwrap();
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_modified(modified).unwrap();
    database.write(|_| Ok(())).unwrap();

    let holder = Connection::open(&path).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let error = location
        .open_to_write(&mut Integrity::Unchecked)
        .unwrap_err();
    assert!(error.to_string().contains("locked"), "{error}");
    holder.execute_batch("ROLLBACK").unwrap();
    let error = location.check().unwrap_err().to_string();
    assert!(error.contains("damaged"), "{error}");
}

#[test]
fn pgn_scores_are_from_whites_side() {
    let pgn = won_game("a", 0).pgn().unwrap().replace('\n', " ");
    assert!(
        pgn.contains("[White \"Them\"] [Black \"Us\"] [Result \"0-1\"]")
            && pgn.contains("[BlackElo \"2000\"]"),
        "{pgn}"
    );
    assert!(
        pgn.contains("1... e5 { [%eval -1.50] [%clk 0:00:30] } 2. g4 Qh4# { [%clk 0:00:28] } 0-1"),
        "{pgn}"
    );
}

#[test]
fn version_1_is_read_as_it_is_and_migrates_whole() {
    let folder = tempfile::tempdir().unwrap();
    let location = Location::in_folder(folder.path());
    let released = include_bytes!("../../tests/fixtures/history-1.db");
    std::fs::write(folder.path().join("thrice.db"), released).unwrap();
    let contents = || {
        let reader = Reader::open(&location).unwrap().unwrap();
        let game = |number| reader.game(&format!("g000000{number}")).unwrap().unwrap();
        let mut games = [1, 2, 3, 4, 5].map(game);
        let mut durations = Vec::new();
        for game in &mut games {
            durations.push(game.info.ended_ms.map(|end| end - game.info.started_ms));
            game.info.ended_ms = None;
        }
        assert_eq!(reader.unfinished(Some("thrice")).unwrap(), games[4..]);
        let ratings: Vec<i32> = reader
            .ratings(9)
            .unwrap()
            .iter()
            .map(|point| point.1)
            .collect();
        assert_eq!(ratings, [2009, 2024, 2001]);
        (games, reader.memory("thrice").unwrap().unwrap(), durations)
    };
    let (games, memory, _) = contents();
    location.open_to_write(&mut Integrity::Unchecked).unwrap();
    // The first game's clocks began at 60 s, gained 19 s, and ended at 69.923 s and 66.275 s.
    let durations = vec![Some(2802), Some(1194), Some(39), Some(0), None];
    assert_eq!(contents(), (games, memory, durations));
}

#[test]
fn migrations_keep_the_data_and_fail_whole() {
    let (_folder, location) = stored([Change::Game(won_game("a", 5).into())]);
    let mut connection = location.open_to_write(&mut Integrity::Unchecked).unwrap();
    let state = |connection: &Connection| -> (u32, u32) {
        connection
            .query_row(
                "SELECT user_version, (SELECT count(*) FROM moves) FROM pragma_user_version",
                [],
                |row| row.try_into(),
            )
            .unwrap()
    };
    let (current, _) = state(&connection);
    let after_current = |more: &[&'static str]| [&vec![""; current as usize], more].concat();
    let failing = after_current(&["DELETE FROM moves", "nonsense"]);
    assert!(migrate(connection.transaction().unwrap(), &failing).is_err());
    assert_eq!(state(&connection), (current, 1));
    let sound = after_current(&["ALTER TABLE games ADD COLUMN extra TEXT"]);
    migrate(connection.transaction().unwrap(), &sound).unwrap();
    assert_eq!(state(&connection), (current + 1, 1));
    assert!(
        location
            .check()
            .unwrap_err()
            .to_string()
            .contains("newer thrice")
    );
}

#[test]
fn checking_leaves_a_foreign_or_damaged_file_alone() {
    let (folder, location) =
        stored((0..300).map(|at| Change::Game(won_game(&at.to_string(), at).into())));
    let path = folder.path().join("thrice.db");
    let mut damaged = std::fs::read(&path).unwrap();
    damaged[40_000..60_000].fill(0xff);
    Connection::open(folder.path().join("other"))
        .unwrap()
        .execute_batch("CREATE TABLE t (x)")
        .unwrap();
    let foreign = std::fs::read(folder.path().join("other")).unwrap();
    for (bytes, advice) in [
        (damaged, "sets it aside"),
        (b"not a database".repeat(99), "sets it aside"),
        (foreign, "another program"),
    ] {
        std::fs::write(&path, &bytes).unwrap();
        let error = location.check().unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
        assert!(std::fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn a_damaged_page_costs_only_its_own_rows() {
    let state = Change::Memory {
        account: "us".into(),
        json: "{}".into(),
    };
    let games = (0..300).map(|at| save(&won_game(&at.to_string(), at)));
    let (folder, location) = stored(games.chain([state]));
    let path = folder.path().join("thrice.db");
    let query = "SELECT pageno, ncell FROM dbstat
        WHERE name = 'games' AND pagetype = 'leaf' ORDER BY path LIMIT 1 OFFSET 1";
    let (page, rows): (u32, u32) = Connection::open(&path)
        .unwrap()
        .query_row(query, [], |row| row.try_into())
        .unwrap();
    let mut damaged = std::fs::read(&path).unwrap();
    damaged[(page as usize - 1) * 4096..][..4096].fill(0xff);
    std::fs::write(&path, &damaged).unwrap();

    let mut database = WatchedDatabase::new(location.clone());
    assert!(database.write(|_| Ok(())).is_err());
    database.write(|_| Ok(())).unwrap();
    location.check().unwrap();
    let reader = Reader::open(&location).unwrap().unwrap();
    assert_eq!(reader.count(&Filter::default()).unwrap(), 300 - rows);
    assert_eq!(reader.game("299").unwrap(), Some(won_game("299", 299)));
    assert_eq!(reader.memory("us").unwrap().unwrap(), "{}");
    let mut files = std::fs::read_dir(&folder).unwrap();
    assert!(files.any(|file| std::fs::read(file.unwrap().path()).unwrap() == damaged));
}

/// `thrice book import` writes through such a connection.
#[test]
fn another_commands_large_write_is_not_taken_for_a_replacement() {
    let (_folder, location) = stored([]);
    let mut database = WatchedDatabase::new(location.clone());
    database.write(|_| Ok(())).unwrap();
    let other = location.open_to_write(&mut Integrity::Unchecked).unwrap();
    memory::write(&other, "us", &"x".repeat(6_000_000)).unwrap();
    drop(other);
    database.notice_replacement();
    assert!(database.is_open() && database.has_changes_in_log());
    database.write(|_| Ok(())).unwrap();
    assert!(!database.has_changes_in_log());
}

#[test]
fn full_and_read_only_databases_say_what_to_do() {
    let (_folder, location) = stored([]);
    let big = Change::Memory {
        account: "us".into(),
        json: "x".repeat(100_000),
    };
    for (pragma, advice) in [
        ("max_page_count", "free space"),
        ("query_only", "write access"),
    ] {
        let connection = location.open_to_write(&mut Integrity::Unchecked).unwrap();
        connection.pragma_update(None, pragma, 1).unwrap();
        let error = location
            .explain(&write::apply(&connection, &big).unwrap_err())
            .to_string();
        assert!(error.contains(advice), "{error}");
    }
}

#[test]
fn games_without_a_result_crowd_nobody_out_of_the_scores() {
    let aborted = (1..=600).map(|number| {
        let mut game = cut_short(0, Outcome::Void, Some(Ending::Aborted));
        game.info.id = format!("aborted{number}");
        game.info.opponent = format!("Ghost{}", number % 10);
        game.info.ended_ms = Some(100 + number);
        save(&game)
    });
    let (_folder, location) = stored(aborted.chain([save(&won_game("a", 5))]));
    let reader = Reader::open(&location).unwrap().unwrap();
    let summary = reader.summary(&Filter::default(), 10).unwrap();
    assert_eq!(
        (summary.by_opponent.len(), summary.by_opening.len()),
        (1, 1)
    );
}
