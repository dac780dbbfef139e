//! `thrice lab prior`: fits the weights of the levels' move prior to games between people, by
//! maximum likelihood.

use super::human::{HumanGames, decisions};
use crate::engine::board::Board;
use crate::engine::level::prior::{Feature, Prior};
use crate::engine::movegen::legal_moves;

const STEPS: usize = 300;
/// The strength of the L2 penalty, which keeps the weights of rare features small.
const PENALTY: f64 = 1.0;
/// AdaGrad's learning rate.
const RATE: f64 = 0.5;

struct Example {
    /// The features of each legal move.
    moves: Vec<Vec<Feature>>,
    played: Vec<Feature>,
}

pub fn run(games: &HumanGames) -> anyhow::Result<()> {
    let mut examples = Vec::new();
    for game in games.read()? {
        for (before, played) in decisions(&game) {
            // The prior is not asked where there is a win in one.
            if before.winning_move().is_none() {
                let prior = Prior::new(&before);
                let moves = legal_moves(&Board::from(before.position()));
                examples.push(Example {
                    moves: moves.iter().map(|&mv| prior.features(mv)).collect(),
                    played: prior.features(played.into()),
                });
            }
        }
    }
    for (feature, weight) in Feature::ALL.iter().zip(fit(&examples)) {
        say!("{feature:?} = {weight:.2},");
    }
    Ok(())
}

fn fit(examples: &[Example]) -> Vec<f64> {
    let mut weights = vec![0.0; Feature::ALL.len()];
    let mut squared_slopes = vec![1e-9; weights.len()];
    for _ in 0..STEPS {
        for (index, slope) in gradient(examples, &weights).into_iter().enumerate() {
            squared_slopes[index] += slope * slope;
            weights[index] += RATE * slope / squared_slopes[index].sqrt();
        }
    }
    weights
}

/// Of the penalised log-likelihood: how often each feature was played, less how often the weights
/// expect it to be.
fn gradient(examples: &[Example], weights: &[f64]) -> Vec<f64> {
    let mut gradient: Vec<f64> = weights.iter().map(|weight| -PENALTY * weight).collect();
    let odds_of = |features: &Vec<Feature>| {
        let logit: f64 = features.iter().map(|&each| weights[each as usize]).sum();
        logit.exp()
    };
    for example in examples {
        for &feature in &example.played {
            gradient[feature as usize] += 1.0;
        }
        let odds: Vec<f64> = example.moves.iter().map(odds_of).collect();
        let total: f64 = odds.iter().sum();
        for (features, odds) in example.moves.iter().zip(odds) {
            for &feature in features {
                gradient[feature as usize] -= odds / total;
            }
        }
    }
    gradient
}
