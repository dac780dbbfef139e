use std::time::Duration;

use rusqlite::Connection;

use super::database::migrate;
use super::*;
use crate::engine::score::win_in;

fn won_game(id: &str, started_ms: i64) -> GameRecord {
    let info = GameInfo {
        id: id.into(),
        started_ms,
        account: "Us".into(),
        we_are_white: false,
        rating: Some(2000),
        opponent: "Them".into(),
        rated: true,
        initial_seconds: Some(30),
        outcome: Outcome::Win,
        ending: Some(crate::lichess::Ending::Mate),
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
    changes.into_iter().for_each(|change| writer.save(change));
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
    assert_eq!(reader.ratings(10).unwrap(), [(5, 2007)]);
    let scores = reader
        .scores(&Filter {
            opponent: Some("tHEM".into()),
            outcome: None,
        })
        .unwrap();
    let one_win = Tally {
        wins: 1,
        draws: 0,
        losses: 0,
    };
    assert_eq!(
        (scores.by_color[1], scores.by_clock),
        (one_win, vec![("0.5+0".to_owned(), one_win)])
    );
}

#[test]
fn a_finished_game_is_final() {
    let (_folder, location) = stored([Change::Game(won_game("a", 5).into())]);
    let again = GameRecord {
        stats: Vec::new(),
        ..won_game("a", 5)
    };
    write::apply(
        &location.open_to_write().unwrap(),
        &Change::Game(again.into()),
    )
    .unwrap();
    assert_eq!(
        Reader::open(&location).unwrap().unwrap().game("a").unwrap(),
        Some(won_game("a", 5))
    );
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
fn the_rating_graph_is_thinned_but_keeps_its_ends() {
    let (_folder, location) =
        stored((0..300).map(|at| Change::Game(won_game(&at.to_string(), at).into())));
    let ratings = Reader::open(&location)
        .unwrap()
        .unwrap()
        .ratings(20)
        .unwrap();
    assert_eq!((ratings.len(), ratings[0].0, ratings[20].0), (21, 0, 299));
}

#[test]
fn migrations_keep_the_data_and_fail_whole() {
    let (_folder, location) = stored([Change::Game(won_game("a", 5).into())]);
    let mut connection = location.open_to_write().unwrap();
    let state = |connection: &Connection| -> (u32, u32) {
        connection
            .query_row(
                "SELECT user_version, (SELECT count(*) FROM moves) FROM pragma_user_version",
                [],
                |row| row.try_into(),
            )
            .unwrap()
    };
    assert!(migrate(&mut connection, &["", "DELETE FROM moves", "nonsense"]).is_err());
    assert_eq!(state(&connection), (1, 1));
    migrate(
        &mut connection,
        &["", "ALTER TABLE games ADD COLUMN extra TEXT"],
    )
    .unwrap();
    assert_eq!(state(&connection), (2, 1));
    assert!(
        location
            .check()
            .unwrap_err()
            .to_string()
            .contains("newer thrice")
    );
}

#[test]
fn a_foreign_or_damaged_file_is_left_alone() {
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
        (damaged, "move it aside"),
        (b"not a database".repeat(99), "move it aside"),
        (foreign, "another program"),
    ] {
        std::fs::write(&path, &bytes).unwrap();
        let error = location.check().unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
        assert!(std::fs::read(&path).unwrap() == bytes);
    }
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
        let connection = location.open_to_write().unwrap();
        connection.pragma_update(None, pragma, 1).unwrap();
        let error = location
            .explain(&write::apply(&connection, &big).unwrap_err())
            .to_string();
        assert!(error.contains(advice), "{error}");
    }
}
