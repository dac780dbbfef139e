//! How likely thrice is to play each of a position's moves.

use super::Choice;
use crate::engine::moves::Move;

/// Up to this ply thrice varies its openings. Later it only chooses among nearly equal moves, as
/// variety costs points and spreads the book thin.
pub const VARIED_PLIES: usize = 10;

// A temperature is the loss of score that makes a move e times less likely.
const VARIED_TEMPERATURE: f64 = 30.0;
const LATER_TEMPERATURE: f64 = 10.0;

/// The probability that thrice plays each choice, after `ply` moves.
pub fn own(choices: &[Choice], ply: usize) -> Vec<f64> {
    let temperature = if ply < VARIED_PLIES {
        VARIED_TEMPERATURE
    } else {
        LATER_TEMPERATURE
    };
    softmax(choices, temperature, |_| 1.0)
}

pub fn softmax(choices: &[Choice], temperature: f64, weight: fn(Move) -> f64) -> Vec<f64> {
    let best = choices.iter().map(|choice| choice.score).max().unwrap_or(0);
    let odds = |choice: &Choice| {
        let loss = f64::from(best - choice.score);
        weight(choice.mv) * (-loss / temperature).exp()
    };
    let total: f64 = choices.iter().map(odds).sum();
    choices.iter().map(|choice| odds(choice) / total).collect()
}
