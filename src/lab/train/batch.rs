//! Shares one batch's forward and backward passes among threads.

use anyhow::anyhow;

use super::data::Sample;
use super::model::{Model, add};
use super::passes::total_loss;

/// A gradient for each thread but the calling one. All are zero between batches.
pub struct Helpers(Vec<Box<Model>>);

impl Helpers {
    pub fn new(threads: usize) -> Self {
        Self((1..threads).map(|_| bytemuck::zeroed_box()).collect())
    }

    /// Adds the samples' gradients to `total`, and returns the sum of their losses.
    pub fn add_gradients(
        &mut self,
        model: &Model,
        samples: &[Sample],
        total: &mut Model,
    ) -> anyhow::Result<f64> {
        let share_size = samples.len().div_ceil(self.0.len() + 1).max(1);
        let mut shares = samples.chunks(share_size);
        let own_share = shares.next().unwrap_or_default();
        let loss = std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for (share, gradient) in shares.zip(&mut self.0) {
                threads.push(scope.spawn(move || total_loss(model, share, Some(gradient))));
            }
            let mut loss = total_loss(model, own_share, Some(total));
            for thread in threads {
                loss += thread.join().map_err(|_| anyhow!("a worker panicked"))?;
            }
            anyhow::Ok(loss)
        })?;
        for gradient in &mut self.0 {
            for (sum, row) in total.rows_mut().iter_mut().zip(gradient.rows_mut()) {
                add(sum, row);
                row.fill(0.0);
            }
        }
        Ok(loss)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::board::Board;
    use crate::rules::testing::random_game;

    #[test]
    fn any_number_of_threads_gives_the_same_gradient() {
        let model = Model::random(&mut fastrand::Rng::with_seed(1));
        let sample = |seed| Sample::new(&Board::from(random_game(seed, 20).position()), 0.9);
        let samples: Vec<Sample> = (0..10).map(sample).collect();
        let after_two_batches = |threads| {
            let mut helpers = Helpers::new(threads);
            let mut total: Box<Model> = bytemuck::zeroed_box();
            let mut loss = 0.0;
            for batch in samples.chunks(8) {
                loss += helpers.add_gradients(&model, batch, &mut total).unwrap();
            }
            (loss, total.rows().as_flattened().to_vec())
        };
        let (expected_loss, expected) = after_two_batches(1);
        assert!(expected.iter().any(|value| value.abs() > 0.01));
        for threads in [2, 3, 16] {
            let (loss, gradient) = after_two_batches(threads);
            assert!((loss - expected_loss).abs() < 1e-9);
            for (value, expected) in gradient.iter().zip(&expected) {
                assert!((value - expected).abs() < 1e-5);
            }
        }
    }
}
