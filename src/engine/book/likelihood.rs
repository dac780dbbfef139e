//! How likely each of a position's moves is to be played, by thrice and by an opponent.

use super::Choice;
use crate::engine::moves::Move;

/// Up to this ply thrice varies its openings. Later it only chooses among nearly equal moves, as
/// variety costs points and spreads the book thin.
const VARIED_PLIES: usize = 10;

// A temperature is the loss of score that makes a move e times less likely.
const VARIED_TEMPERATURE: f64 = 30.0;
const LATER_TEMPERATURE: f64 = 10.0;
const OPPONENT_TEMPERATURE: f64 = 50.0;
/// People open with anything.
const FIRST_MOVE_TEMPERATURE: f64 = 400.0;

const USUAL_FIRST_MOVES: [&str; 3] = ["e2e4", "b1c3", "g1f3"];
/// How many times likelier they are than another first move with the same score.
const USUAL_FIRST_MOVE_WEIGHT: f64 = 10.0;

/// The probability that thrice plays each choice, after `ply` moves.
pub fn own(choices: &[Choice], ply: usize) -> Vec<f64> {
    let temperature = if ply < VARIED_PLIES {
        VARIED_TEMPERATURE
    } else {
        LATER_TEMPERATURE
    };
    softmax(choices, temperature, |_| 1.0)
}

/// The probability that an opponent plays each choice, after `ply` moves.
pub fn opponents(choices: &[Choice], ply: usize) -> Vec<f64> {
    if ply == 0 {
        softmax(choices, FIRST_MOVE_TEMPERATURE, first_move_weight)
    } else {
        softmax(choices, OPPONENT_TEMPERATURE, |_| 1.0)
    }
}

fn first_move_weight(mv: Move) -> f64 {
    if USUAL_FIRST_MOVES.contains(&mv.to_string().as_str()) {
        USUAL_FIRST_MOVE_WEIGHT
    } else {
        1.0
    }
}

fn softmax(choices: &[Choice], temperature: f64, weight: fn(Move) -> f64) -> Vec<f64> {
    let best = choices.iter().map(|choice| choice.score).max().unwrap_or(0);
    let odds = |choice: &Choice| {
        let loss = f64::from(best - choice.score);
        weight(choice.mv) * (-loss / temperature).exp()
    };
    let total: f64 = choices.iter().map(odds).sum();
    choices.iter().map(|choice| odds(choice) / total).collect()
}
