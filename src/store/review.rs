//! What a review found in a finished game.

use rusqlite::{Connection, OptionalExtension, named_params};
use serde::Serialize;

/// A stored review of a lower version is shown until it has been made again.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GameReview {
    /// The length of the game when it was reviewed. One that has gained moves is reviewed again.
    pub plies: u32,
    /// One line for the players. None if there is nothing to say.
    pub summary: Option<String>,
    /// None if no move stands out.
    pub turning_point: Option<BetterMove>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BetterMove {
    /// Moves played before it.
    pub ply: u32,
    /// In UCI notation.
    pub better: String,
    /// Such as "14...Nf6 lost it; 14...Qe7 held."
    pub words: String,
}

pub fn write(connection: &Connection, game: &str, review: &GameReview) -> rusqlite::Result<()> {
    let point = review.turning_point.as_ref();
    connection.execute(
        "INSERT OR REPLACE INTO reviews (id, plies, summary, turning_ply, better_move, words)
        VALUES (:id, :plies, :summary, :turning_ply, :better_move, :words)",
        named_params! {
            ":id": game,
            ":plies": review.plies,
            ":summary": review.summary,
            ":turning_ply": point.map(|point| point.ply),
            ":better_move": point.map(|point| &point.better),
            ":words": point.map(|point| &point.words),
        },
    )?;
    Ok(())
}

pub fn find(connection: &Connection, game: &str) -> rusqlite::Result<Option<GameReview>> {
    let query = "SELECT reviews.* FROM reviews JOIN games USING (id, plies) WHERE id = ?";
    let review = connection.query_row(query, [game], |row| {
        let turning_point = match row.get("turning_ply")? {
            Some(ply) => Some(BetterMove {
                ply,
                better: row.get("better_move")?,
                words: row.get("words")?,
            }),
            None => None,
        };
        Ok(GameReview {
            plies: row.get("plies")?,
            summary: row.get("summary")?,
            turning_point,
        })
    });
    review.optional()
}
