//! Whether a draw is worth more than playing on against a particular opponent.
//!
//! The engine's score assumes its own play from both sides. Here the score and the ratings each
//! give odds of winning, and the two are multiplied.

use std::f64::consts::LN_10;

use crate::engine::Score;
use crate::lichess::FIRST_RATING;
use crate::store::{GameInfo, GameRecord, MoveStats};

/// A score this early says more about the first move's advantage than about the game.
const OPENING_PLIES: usize = 20;
/// The score that gives odds of e to 1: between engines, and as fitted to people's games.
const ENGINE_SCALE: f64 = 400.0;
const PERSON_SCALE: f64 = 1400.0;
/// The difference of ratings that gives odds of 10 to 1.
const RATING_SCALE: f64 = 400.0;
/// Our own rating starts low and is earned against bots, so it understates our lead over a person.
const LEAST_LEAD_OVER_A_PERSON: i32 = 200;
/// Anyone who offers a draw is taken to see a forced win of so many moves. A longer one must still
/// be found, so it counts only as `LOWEST_SCORE`.
const PLAIN_WIN_MOVES: i32 = 3;
const LOWEST_SCORE: i32 = -3000;

/// Whether a draw is the better choice, in a game in which we are behind or about even. False
/// without a score for the position after `ply` moves, or for our move that led to it.
pub fn beats_playing_on(record: &GameRecord, ply: usize) -> bool {
    let latest = record.stats.last().filter(|last| last.ply + 1 >= ply);
    latest.is_some_and(|latest| is_likelier_lost_than_won(latest, &record.info))
}

fn is_likelier_lost_than_won(latest: &MoveStats, game: &GameInfo) -> bool {
    let is_from_book = latest.nodes == 0;
    let Some(score) = latest.score else {
        return false;
    };
    if latest.ply < OPENING_PLIES || is_from_book {
        return false;
    }
    let mate = Score(score).mate();
    if mate.is_some_and(|moves| (-PLAIN_WIN_MOVES..0).contains(&moves)) {
        return true;
    }
    let scale = if game.opponent_is_bot {
        ENGINE_SCALE
    } else {
        PERSON_SCALE
    };
    let from_position = f64::from(score.clamp(LOWEST_SCORE, 0)) / scale;
    let from_ratings = f64::from(rating_lead(game)) / RATING_SCALE * LN_10;
    from_position + from_ratings <= 0.0
}

fn rating_lead(game: &GameInfo) -> i32 {
    let ours = game.rating.unwrap_or(FIRST_RATING);
    let lead = ours.saturating_sub(game.opponent_rating.unwrap_or(FIRST_RATING));
    if game.level.is_some() {
        // The person has chosen a level that matches them, and our rating is not that level's.
        0
    } else if game.opponent_is_bot {
        lead
    } else {
        lead.max(LEAST_LEAD_OVER_A_PERSON)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::score::loss_in;

    fn searched(score: i32) -> MoveStats {
        MoveStats {
            ply: 40,
            score: Some(score),
            nodes: 50_000,
            ..MoveStats::default()
        }
    }

    /// We are rated 2000.
    fn against(bot: bool, rating: i32) -> GameInfo {
        GameInfo {
            rating: Some(2000),
            opponent_rating: Some(rating),
            opponent_is_bot: bot,
            ..GameInfo::default()
        }
    }

    #[test]
    fn the_weaker_the_opponent_the_worse_we_must_stand() {
        for (bot, rating, score, expected) in [
            (true, 2000, -200, true),
            (true, 2000, 10, true),
            (true, 1990, 0, false),
            (true, 1600, -500, false),
            (true, 1600, -1000, true),
            (false, 900, -2500, false),
            (false, 900, loss_in(16), false),
            (false, 900, loss_in(4), true),
            (false, 2600, -500, false),
            (false, 2600, -2000, true),
        ] {
            let verdict = is_likelier_lost_than_won(&searched(score), &against(bot, rating));
            assert_eq!(verdict, expected, "{score} against {rating}");
        }
    }

    #[test]
    fn the_opening_and_the_book_never_count() {
        let stronger = against(true, 3000);
        let lost = searched(-900);
        assert!(is_likelier_lost_than_won(&lost, &stronger));
        for stats in [
            MoveStats { ply: 19, ..lost },
            MoveStats { nodes: 0, ..lost },
        ] {
            assert!(!is_likelier_lost_than_won(&stats, &stronger));
        }
    }

    #[test]
    fn at_a_level_the_ratings_do_not_count() {
        let game = GameInfo {
            level: Some(2),
            ..against(false, 900)
        };
        assert!(is_likelier_lost_than_won(&searched(-200), &game));
    }
}
