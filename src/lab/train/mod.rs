//! `thrice lab train`: fits the net to self-play with AdamW.

mod data;
mod model;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use multiversion::multiversion;

use crate::engine::net::Net;
use data::{Dataset, Sample};
use model::{Model, WEIGHT_LIMIT};

#[derive(clap::Args)]
pub struct Args {
    /// Shards, or folders of them
    #[arg(required_unless_present = "starter")]
    data: Vec<PathBuf>,
    /// Where to write the net, after every epoch
    #[arg(long)]
    out: PathBuf,
    /// Continue from this net [default: random weights]
    #[arg(long)]
    from: Option<PathBuf>,
    /// Write the untrained net that the first generation plays with, and stop
    #[arg(long, conflicts_with_all = ["data", "from"])]
    starter: bool,
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    epochs: u16,
    #[arg(long, default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..))]
    batch: u32,
    /// The first learning rate, which falls linearly to zero
    #[arg(long, default_value_t = 0.002, value_parser = fraction)]
    rate: f32,
    /// Weight decay, as a share of the learning rate
    #[arg(long, default_value_t = 0.3, value_parser = fraction)]
    decay: f32,
    /// The share of a label that is the game's result rather than the search's score
    #[arg(long, default_value_t = 0.1, value_parser = fraction)]
    result_weight: f32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn fraction(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=1.0).contains(value))
        .ok_or("expected a number from 0 to 1")
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    if args.starter {
        return save(&Model::starter(), &args.out);
    }
    let mut rng = fastrand::Rng::with_seed(args.seed);
    let mut model = match &args.from {
        Some(path) => Model::from_net(&*Net::load(path)?),
        None => Model::random(&mut rng),
    };
    let mut data = Dataset::load(&args.data, args.result_weight)?;
    ensure!(
        !data.training.is_empty(),
        "found no positions to train on; make some with `thrice lab selfplay`"
    );
    say!(
        "{} games: {} positions to train on, {} held out",
        data.games,
        data.training.len(),
        data.held_out.len()
    );

    let batch = args.batch as usize;
    let steps = data.training.len().div_ceil(batch) * usize::from(args.epochs);
    let bar = super::progress_bar(Some(steps as u64), "batches");
    let mut adam = Adam {
        gradient: bytemuck::zeroed_box(),
        mean: bytemuck::zeroed_box(),
        square: bytemuck::zeroed_box(),
        steps: 0,
    };
    for epoch in 1..=args.epochs {
        rng.shuffle(&mut data.training);
        let mut loss = 0.0;
        for samples in data.training.chunks(batch) {
            loss += samples
                .iter()
                .map(|sample| f64::from(model::pass(&model, sample, Some(&mut adam.gradient))))
                .sum::<f64>();
            let rate = args.rate * (1.0 - adam.steps as f32 / steps as f32);
            step(&mut adam, &mut model, samples.len(), rate, args.decay);
            bar.inc(1);
        }
        save(&model, &args.out)?;
        let held_out = mean_loss(&model, &data.held_out)
            .map_or("none".to_owned(), |loss| format!("{loss:.6}"));
        bar.suspend(|| {
            say!(
                "epoch {epoch}: training loss {:.6}, held-out loss {held_out}",
                loss / data.training.len() as f64
            )
        });
    }
    bar.finish_and_clear();
    Ok(())
}

fn mean_loss(model: &Model, samples: &[Sample]) -> Option<f64> {
    let total: f64 = samples
        .iter()
        .map(|sample| f64::from(model::pass(model, sample, None)))
        .sum();
    (!samples.is_empty()).then(|| total / samples.len() as f64)
}

/// Replaces the file in one step, so that a kill leaves a whole net.
fn save(model: &Model, path: &Path) -> anyhow::Result<()> {
    let partial = path.with_added_extension("partial");
    std::fs::write(&partial, model.quantise().encode())
        .and_then(|()| std::fs::rename(&partial, path))
        .with_context(|| format!("cannot write the net to {}", path.display()))
}

struct Adam {
    gradient: Box<Model>,
    mean: Box<Model>,
    square: Box<Model>,
    steps: i32,
}

/// Applies the summed gradient of a batch, and clears it.
#[multiversion(targets("x86_64+avx2+fma"))]
fn step(adam: &mut Adam, model: &mut Model, batch: usize, rate: f32, decay: f32) {
    const MEAN_KEPT: f32 = 0.9;
    const SQUARE_KEPT: f32 = 0.999;
    // Keeps the moments of unused inputs from decaying into slow subnormal numbers.
    const FLOOR: f32 = 1e-15;
    adam.steps = adam.steps.saturating_add(1);
    let stride =
        rate * (1.0 - SQUARE_KEPT.powi(adam.steps)).sqrt() / (1.0 - MEAN_KEPT.powi(adam.steps));
    let moments = adam
        .mean
        .values_mut()
        .iter_mut()
        .zip(adam.square.values_mut());
    for ((weight, sum), (mean, square)) in model
        .values_mut()
        .iter_mut()
        .zip(adam.gradient.values_mut())
        .zip(moments)
    {
        let gradient = std::mem::take(sum) * (1.0 / batch as f32) + FLOOR;
        *mean += (gradient - *mean) * (1.0 - MEAN_KEPT);
        *square += (gradient * gradient - *square) * (1.0 - SQUARE_KEPT);
        *weight = (*weight * (1.0 - rate * decay) - stride * *mean / (square.sqrt() + 1e-7))
            .clamp(-WEIGHT_LIMIT, WEIGHT_LIMIT);
    }
}
