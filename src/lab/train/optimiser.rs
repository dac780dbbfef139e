//! AdamW over factorised rows. A row of the model is the sum of its own parameters and of
//! those it shares with its family, so a rare row only has to learn how it differs.

use super::model::{Model, Row, RowConfig, add};
use crate::engine::net::WIDTH;

const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Parameter {
    value: Row,
    mean: Row,
    square: Row,
    /// `BETA_2` to the power of the steps taken, which unbiases `square`.
    beta_2_power: f32,
}

pub struct Optimiser {
    configs: Vec<RowConfig>,
    own: Vec<Parameter>,
    shared: Vec<Parameter>,
    shared_gradient: Vec<Row>,
    /// The sum of the gradients since the last step.
    pub gradient: Box<Model>,
}

impl Optimiser {
    /// A family's shared row starts as the mean of its members.
    pub fn new(model: &Model) -> Self {
        let configs: Vec<RowConfig> = Model::row_configs().collect();
        let members = || {
            configs
                .iter()
                .enumerate()
                .filter_map(|(row, config)| Some((row, config.family?)))
        };
        let families = members().map(|(_, family)| family + 1).max().unwrap_or(0);
        let mut own = model.rows().to_vec();
        let mut shared = vec![[0.0; WIDTH]; families];
        let mut sizes = vec![0.0; families];
        for (_, family) in members() {
            sizes[family] += 1.0;
        }
        for (row, family) in members() {
            add(
                &mut shared[family],
                &own[row].map(|value| value / sizes[family]),
            );
        }
        for (row, family) in members() {
            add(&mut own[row], &shared[family].map(|value| -value));
        }
        let parameter = |value: Row| Parameter {
            value,
            mean: [0.0; WIDTH],
            square: [0.0; WIDTH],
            beta_2_power: 1.0,
        };
        Self {
            own: own.into_iter().map(parameter).collect(),
            shared: shared.into_iter().map(parameter).collect(),
            shared_gradient: vec![[0.0; WIDTH]; families],
            gradient: bytemuck::zeroed_box(),
            configs,
        }
    }

    /// Applies the summed gradient of a batch to the model, and clears it.
    #[inline(always)]
    pub fn step(&mut self, model: &mut Model, batch: usize, rate: f32, decay: f32) {
        let scale = 1.0 / batch as f32;
        let gradients = self.gradient.rows_mut();
        for (index, config) in self.configs.iter().enumerate() {
            let (parameter, gradient) = (&mut self.own[index], &mut gradients[index]);
            if is_used(gradient) {
                if let Some(family) = config.family {
                    add(&mut self.shared_gradient[family], gradient);
                }
                update(parameter, gradient, scale, rate, decay, config.limit);
                model.rows_mut()[index] = parameter.value;
            }
        }
        for (parameter, gradient) in self.shared.iter_mut().zip(&mut self.shared_gradient) {
            if is_used(gradient) {
                update(parameter, gradient, scale, rate, decay, f32::MAX);
            }
        }
        for ((row, own), config) in model
            .rows_mut()
            .iter_mut()
            .zip(&self.own)
            .zip(&self.configs)
        {
            if let Some(family) = config.family {
                let shared = &self.shared[family];
                for ((weight, own), shared) in row.iter_mut().zip(&own.value).zip(&shared.value) {
                    *weight = (own + shared).max(-config.limit).min(config.limit);
                }
            }
        }
    }
}

/// A row that no sample of the batch used is left alone, so a rare input takes no outsized steps.
#[inline(always)]
fn is_used(gradient: &Row) -> bool {
    gradient
        .iter()
        .fold(0, |bits, value| bits | value.to_bits())
        != 0
}

#[inline(always)]
fn update(
    parameter: &mut Parameter,
    gradient: &mut Row,
    scale: f32,
    rate: f32,
    decay: f32,
    limit: f32,
) {
    // Keeps the moments of a dead neuron from decaying into slow subnormal numbers.
    const FLOOR: f32 = 1e-15;
    parameter.beta_2_power = (parameter.beta_2_power * BETA_2).max(FLOOR);
    let step_size = rate * (1.0 - parameter.beta_2_power).sqrt();
    let Parameter {
        value,
        mean,
        square,
        ..
    } = parameter;
    for neuron in 0..WIDTH {
        let gradient = std::mem::take(&mut gradient[neuron]) * scale + FLOOR;
        mean[neuron] += (gradient - mean[neuron]) * (1.0 - BETA_1);
        square[neuron] += (gradient * gradient - square[neuron]) * (1.0 - BETA_2);
        let moved = value[neuron] * (1.0 - rate * decay)
            - step_size * mean[neuron] / (square[neuron].sqrt() + 1e-7);
        value[neuron] = moved.max(-limit).min(limit);
    }
}
