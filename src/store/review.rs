//! What a review found in a finished game.

use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, named_params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::engine::analysis::{GraphPoint, Mistake, NO_TURNING_POINT, Review};
use crate::rules::uci;

/// A stored review of a lower version is shown until it has been made again. Version 1 has no
/// mistakes and no graph, and version 2 no lines.
pub const VERSION: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GameReview {
    /// The length of the game when it was reviewed. One that has gained moves is reviewed again.
    pub plies: u32,
    /// It is of a lower version.
    pub is_outdated: bool,
    /// The verdict, in one line.
    pub summary: String,
    /// The move that the summary names, if any.
    pub turning_point: Option<BetterMove>,
    /// Of both sides, in order.
    pub mistakes: Vec<Mistake>,
    /// A point for each position.
    pub graph: Vec<GraphPoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BetterMove {
    /// Moves played before it.
    pub ply: u32,
    /// In UCI notation.
    pub better: String,
}

impl GameReview {
    /// `review` must be done.
    pub fn of(review: &Review) -> Self {
        let (moves, verdict) = (review.moves(), review.verdict());
        Self {
            plies: moves.len() as u32,
            is_outdated: false,
            summary: verdict.summary,
            turning_point: verdict.turning_ply.map(|ply| BetterMove {
                ply: ply as u32,
                better: uci(moves[ply].best.moves[0]),
            }),
            mistakes: moves.iter().filter_map(|mv| mv.mistake()).collect(),
            graph: review.graph(),
        }
    }
}

pub fn write(connection: &Connection, game: &str, review: &GameReview) -> rusqlite::Result<()> {
    let point = review.turning_point.as_ref();
    connection.execute(
        "INSERT OR REPLACE INTO reviews
            (id, version, plies, summary, turning_ply, better_move, words, mistakes, graph)
        VALUES (
            :id, :version, :plies, :summary, :turning_ply, :better_move, :words, :mistakes, :graph
        )",
        named_params! {
            ":id": game,
            ":version": VERSION,
            ":plies": review.plies,
            ":summary": review.summary,
            ":turning_ply": point.map(|point| point.ply),
            ":better_move": point.map(|point| &point.better),
            ":words": point.map(|_| &review.summary),
            ":mistakes": json!(review.mistakes).to_string(),
            ":graph": json!(review.graph).to_string(),
        },
    )?;
    Ok(())
}

pub fn find(connection: &Connection, game: &str) -> rusqlite::Result<Option<GameReview>> {
    let query = "SELECT reviews.* FROM reviews JOIN games USING (id, plies) WHERE id = ?";
    let review = connection.query_row(query, [game], |row| {
        // Version 1 may lack a summary, or have one that is not about its turning point.
        let summary: Option<String> = row.get("summary")?;
        let turning_point = match row.get("turning_ply")? {
            Some(ply) if summary == row.get("words")? => Some(BetterMove {
                ply,
                better: row.get("better_move")?,
            }),
            _ => None,
        };
        Ok(GameReview {
            plies: row.get("plies")?,
            is_outdated: row.get::<_, u32>("version")? < VERSION,
            summary: summary.unwrap_or_else(|| NO_TURNING_POINT.to_owned()),
            turning_point,
            mistakes: json_column(row, "mistakes")?,
            graph: json_column(row, "graph")?,
        })
    });
    review.optional()
}

fn json_column<T: DeserializeOwned>(row: &Row, name: &str) -> rusqlite::Result<T> {
    let index = row.as_ref().column_index(name)?;
    serde_json::from_str(&row.get::<_, String>(index)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::engine::analysis::Judgement;
    use crate::store::{Change, Location, Reader, Writer};

    #[test]
    fn an_older_review_is_shown_until_it_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("thrice.db");
        std::fs::write(&path, include_bytes!("../../tests/fixtures/history-1.db")).unwrap();
        let old = Connection::open(&path).unwrap();
        old.execute_batch(include_str!("schema_2.sql")).unwrap();
        old.execute_batch(
            "PRAGMA user_version = 2;
            INSERT INTO reviews SELECT id, plies, 'Old.', 7, 'd7d5', 'Old.' FROM games",
        )
        .unwrap();
        drop(old);

        let location = Location::in_folder(folder.path());
        let game = "g0000001";
        let stored = || {
            let reader = Reader::open(&location).unwrap().unwrap();
            let to_do = reader.unreviewed(None).unwrap();
            let is_to_do = to_do.iter().any(|record| record.info.id == game);
            (reader.review(game).unwrap().unwrap(), is_to_do)
        };
        let save = |game: &str, review| {
            let writer = Writer::start(location.clone()).unwrap();
            let game = game.to_owned();
            writer.save(Change::Review { game, review });
            writer.close(Duration::from_secs(60));
        };
        let (mut review, is_to_do) = stored();
        assert!(is_to_do && review.summary == "Old." && review.graph.is_empty());
        assert_eq!(review.turning_point.as_ref().unwrap().ply, 7);

        // Any write migrates the database.
        save("another", GameReview::default());
        assert_eq!(stored(), (review.clone(), true));

        review.graph.push(GraphPoint {
            eval: Some("0.31".to_owned()),
            expectation: 0.53,
        });
        review.mistakes.push(Mistake {
            ply: 7,
            judgement: Judgement::Blunder,
            symbol: "??".to_owned(),
            better: "d7d5".to_owned(),
            words: "New.".to_owned(),
            played_line: "d7d6 e2e4".to_owned(),
            better_line: "d7d5".to_owned(),
        });
        review.is_outdated = false;
        save(game, review.clone());
        assert_eq!(stored(), (review.clone(), false));

        // As version 2 wrote it.
        let as_version_2 = "UPDATE reviews SET version = 2,
            mistakes = json_remove(mistakes, '$[0].played_line', '$[0].better_line')";
        let database = Connection::open(&path).unwrap();
        database.execute_batch(as_version_2).unwrap();
        review.is_outdated = true;
        review.mistakes[0].played_line.clear();
        review.mistakes[0].better_line.clear();
        assert_eq!(stored(), (review, true));
    }
}
