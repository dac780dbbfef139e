//! What the stored games teach: the results of moves, and the score by opening.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use shakmaty::Color;

use super::{Filter, GameInfo, GameRecord, Outcome, Reader, Scores, Tally};
use crate::engine::experience::{Experience, FinishedGame, MAX_GAMES};
use crate::lichess::Ending;
use crate::rules::{Game, pgn};

/// Games are grouped by this many plies.
const OPENING_PLIES: usize = 4;

#[derive(Debug, PartialEq, Serialize)]
pub struct OpeningScore {
    /// Ours.
    pub color: String,
    /// In SAN.
    pub opening: String,
    #[serde(flatten)]
    pub tally: Tally,
}

/// The line that thrice now steers for.
#[derive(Debug, PartialEq, Serialize)]
pub struct Preference {
    pub opponent: String,
    /// Ours.
    pub color: String,
    /// In SAN.
    pub line: String,
}

/// The tables of `thrice history` and of the status page.
#[derive(Default)]
pub struct Summary {
    pub scores: Scores,
    pub by_opponent: Vec<(String, Tally)>,
    pub by_opening: Vec<OpeningScore>,
    pub preferred: Vec<Preference>,
}

impl Summary {
    pub fn by_color(&self) -> [(String, Tally); 2] {
        Color::ALL.map(|color| (color.to_string(), self.scores.by_color[color]))
    }
}

impl GameRecord {
    /// Adds this game, if it was played from the start at full strength and has a result.
    pub fn add_to(&self, experience: &mut Experience) {
        let info = &self.info;
        if info.level.is_some() || self.initial_fen.is_some() || !info.is_reviewable() {
            return;
        }
        let Ok(game) = self.game() else { return };
        let scores = self.stats.iter();
        let scores = scores.filter_map(|stats| Some((stats.ply, stats.score?)));
        let ratings = info.rating.zip(info.opponent_rating);
        experience.add(&FinishedGame {
            opponent: &info.opponent,
            color: info.color(),
            rating_lead: ratings.map_or(0, |(ours, theirs)| ours.saturating_sub(theirs)),
            game: &game,
            scores: &scores.collect(),
            result: result_over_the_board(info),
        });
    }
}

fn result_over_the_board(info: &GameInfo) -> Option<f32> {
    let ending = info.ending.as_ref()?;
    match info.outcome {
        Outcome::Win if ending.is_over_the_board() => Some(1.0),
        Outcome::Loss if ending.is_over_the_board() => Some(0.0),
        Outcome::Draw if matches!(ending, Ending::Draw | Ending::Stalemate) => Some(0.5),
        _ => None,
    }
}

impl Reader {
    /// With at most `rows` opponents, and as many openings.
    pub fn summary(&self, filter: &Filter, rows: u32) -> anyhow::Result<Summary> {
        let by_opponent = self.scores_by_opponent(filter, rows)?;
        Ok(Summary {
            scores: self.scores(filter)?,
            by_opening: self.scores_by_opening(filter, rows)?,
            preferred: self.preferences(&by_opponent)?,
            by_opponent,
        })
    }

    pub fn experience(&self) -> anyhow::Result<Experience> {
        let mut experience = Experience::default();
        let filter = Filter {
            scored_only: true,
            ..Filter::default()
        };
        self.each_game(&filter, Some(MAX_GAMES), |record| {
            record.add_to(&mut experience);
            Ok(())
        })?;
        Ok(experience)
    }

    /// Against each of these opponents, for each colour in which results favour a line.
    fn preferences(&self, opponents: &[(String, Tally)]) -> anyhow::Result<Vec<Preference>> {
        let experience = self.experience()?;
        let mut preferences = Vec::new();
        for (opponent, _) in opponents {
            for color in Color::ALL {
                let game = experience.preferred_line(opponent, color);
                if game.ply() > 0 {
                    preferences.push(Preference {
                        opponent: opponent.clone(),
                        color: color.to_string(),
                        line: pgn::numbered_line(game.start(), game.moves()),
                    });
                }
            }
        }
        Ok(preferences)
    }

    /// Of the latest [`MAX_GAMES`] at full strength, the most played first.
    fn scores_by_opening(&self, filter: &Filter, limit: u32) -> anyhow::Result<Vec<OpeningScore>> {
        let filter = Filter {
            scored_only: true,
            ..filter.clone()
        };
        let mut tallies: BTreeMap<(String, bool), Tally> = BTreeMap::new();
        self.each_game(&filter, Some(MAX_GAMES), |record| {
            let moves = Vec::from_iter(record.moves.split_whitespace().take(OPENING_PLIES));
            if record.initial_fen.is_none() && record.info.is_reviewable() {
                let key = (moves.join(" "), record.info.we_are_white);
                *tallies.entry(key).or_default() += Tally::of(record.info.outcome, 1);
            }
            Ok(())
        })?;
        let mut tallies = Vec::from_iter(tallies);
        tallies.sort_by_key(|(_, tally)| Reverse(tally.games()));
        let scores = tallies
            .into_iter()
            .filter_map(|((moves, as_white), tally)| {
                let game = Game::default().continued(&moves).ok()?;
                Some(OpeningScore {
                    color: Color::from_white(as_white).to_string(),
                    opening: pgn::numbered_line(game.start(), game.moves()),
                    tally,
                })
            });
        Ok(scores.take(limit as usize).collect())
    }
}
