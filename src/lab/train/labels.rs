//! What the net is taught about each position of a game.

use shakmaty::Color;

use crate::engine::score::Score;
use crate::lab::fraction;
use crate::lab::shard::Record;

#[derive(Clone, Copy, clap::Args)]
pub struct Labels {
    /// The share of a position's score that is taken from the positions after it
    #[arg(long, default_value_t = 0.5, value_parser = fraction)]
    pub later_weight: f32,
    /// The share of a label that is the game's result rather than the search's score
    #[arg(long, default_value_t = 0.1, value_parser = fraction)]
    pub result_weight: f32,
}

impl Labels {
    /// The mover's expected result before each move: the return of TD(λ), with
    /// `later_weight` as λ, mixed with the result.
    pub fn of(self, record: &Record) -> Vec<f32> {
        let mut labels = vec![0.0; record.moves.len()];
        // For the side that moves next.
        let mut later: Option<f32> = None;
        for (ply, &(_, score)) in record.moves.iter().enumerate().rev() {
            let Some(score) = score else {
                later = None;
                continue;
            };
            let mut expected = Score(score.into()).expectation();
            if let Some(later) = later {
                expected += (1.0 - later - expected) * self.later_weight;
            }
            later = Some(expected);
            let mover = Color::from_white(ply % 2 == 0);
            let result = record
                .winner
                .map_or(0.5, |winner| f32::from(winner == mover));
            labels[ply] = expected + (result - expected) * self.result_weight;
        }
        labels
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::moves::Move;

    fn labels(later_weight: f32, result_weight: f32) -> Vec<f32> {
        // An opening move, an even score for Black, then White sees a sure win.
        let scores = [None, Some(0), Some(9000)];
        let record = Record {
            remaining_checks: [3, 3],
            winner: Some(Color::White),
            moves: scores.map(|score| (Move::NONE, score)).to_vec(),
        };
        let labels = Labels {
            later_weight,
            result_weight,
        };
        let rounded = |label: &f32| (label * 1000.0).round() / 1000.0;
        labels.of(&record)[1..].iter().map(rounded).collect()
    }

    #[test]
    fn a_label_moves_towards_what_came_of_the_position_for_its_mover() {
        assert_eq!(labels(0.0, 0.0), [0.5, 1.0]);
        assert_eq!(labels(0.4, 0.0), [0.3, 1.0]);
        assert_eq!(labels(0.0, 0.1), [0.45, 1.0]);
    }
}
