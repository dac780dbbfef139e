//! What a review found in a finished game.

use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, named_params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::analysis::{GraphPoint, Mistake, NO_TURNING_POINT, Review};
use crate::rules::uci;

/// A stored review of a lower version is shown until it has been made again. Version 1 has no
/// mistakes and no graph.
pub const VERSION: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GameReview {
    /// The length of the game when it was reviewed. One that has gained moves is reviewed again.
    pub plies: u32,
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
            summary: verdict.summary,
            turning_point: verdict.turning_point.map(|point| BetterMove {
                ply: point.ply as u32,
                better: uci(point.better),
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
