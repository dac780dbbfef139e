//! What the stored games teach: the results of moves, and the score by opening.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use shakmaty::Color;

use super::ledger::Ledger;
use super::{Filter, GameInfo, GameRecord, OpponentScore, Outcome, Reader, Scores, Tally};
use crate::engine::experience::{Experience, FinishedGame, MAX_GAMES};
use crate::lichess::Ending;
use crate::rules::{Game, pgn};
use crate::util::time::Moment;

/// Games are grouped by this many plies.
const OPENING_PLIES: usize = 4;
const EXPLAINED_LOSSES: u32 = 5;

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

#[derive(Serialize)]
pub struct ExplainedLoss {
    pub id: String,
    pub why: String,
}

/// The tables of `thrice history` and of the status page.
#[derive(Default)]
pub struct Summary {
    pub scores: Scores,
    pub by_opponent: Vec<OpponentScore>,
    pub by_opening: Vec<OpeningScore>,
    pub preferred: Vec<Preference>,
    /// The latest few at full strength.
    pub losses: Vec<ExplainedLoss>,
}

impl Summary {
    pub fn by_color(&self) -> [(String, Tally); 2] {
        Color::ALL.map(|color| (color.to_string(), self.scores.by_color[color]))
    }
}

impl GameRecord {
    /// Adds this game, if it was played from the start at full strength and has a result. The
    /// ledger must not have that result yet.
    pub fn add_to(&self, experience: &mut Experience, ledger: &Ledger) {
        let info = &self.info;
        if info.level.is_some() || self.initial_fen.is_some() || !info.is_reviewable() {
            return;
        }
        let Ok(game) = self.game() else { return };
        let scores = self.stats.iter();
        let scores = scores.filter_map(|stats| Some((stats.ply, stats.score?)));
        experience.add(&FinishedGame {
            opponent: &info.opponent,
            color: info.color(),
            expected_score: ledger.expected_score(&info.opponent, info.color(), info.rating_lead()),
            game: &game,
            scores: &scores.collect(),
            result: result_over_the_board(info),
        });
    }
}

fn result_over_the_board(info: &GameInfo) -> Option<f32> {
    let ending = info.ending.as_ref()?;
    let is_by_chess =
        ending.is_over_the_board() || matches!(ending, Ending::Draw | Ending::Stalemate);
    info.outcome.score().filter(|_| is_by_chess)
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
            losses: self.explained_losses(filter, rows.min(EXPLAINED_LOSSES))?,
        })
    }

    fn explained_losses(&self, filter: &Filter, limit: u32) -> anyhow::Result<Vec<ExplainedLoss>> {
        let mut losses = Vec::new();
        let filter = Filter {
            outcome: filter.outcome.or(Some(Outcome::Loss)),
            ..filter.scored()
        };
        self.each_game(&filter, Some(limit), |record| {
            let id = record.info.id.clone();
            losses.splice(..0, record.why_lost().map(|why| ExplainedLoss { id, why }));
            Ok(())
        })?;
        Ok(losses)
    }

    pub fn experience(&self) -> anyhow::Result<Experience> {
        let (mut experience, mut ledger) = (Experience::default(), Ledger::default());
        let filter = Filter::default().scored();
        self.each_game(&filter, Some(MAX_GAMES), |record| {
            record.add_to(&mut experience, &ledger);
            ledger.enter(&record.info, Moment::EARLIEST);
            Ok(())
        })?;
        Ok(experience)
    }

    /// Against each of these opponents, for each colour in which results favour a line.
    fn preferences(&self, opponents: &[OpponentScore]) -> anyhow::Result<Vec<Preference>> {
        let experience = self.experience()?;
        let mut preferences = Vec::new();
        for OpponentScore { opponent, .. } in opponents {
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
        let filter = filter.scored();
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
