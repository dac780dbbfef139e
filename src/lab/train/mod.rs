//! `thrice lab train`: fits the net to self-play with AdamW.

mod batch;
mod data;
mod labels;
mod model;
mod optimiser;
mod passes;
mod starter;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::engine::net::SharedNet;
use crate::engine::simd::{Kernel, compiled_for};
use batch::Helpers;
use data::Dataset;
use labels::Labels;
use model::Model;
use optimiser::Optimiser;
use passes::total_loss;

/// The share of the steps over which the learning rate rises to its height.
const WARM_UP: f32 = 0.03;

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
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u16).range(1..))]
    epochs: u16,
    #[arg(long, default_value_t = 8192, value_parser = clap::value_parser!(u32).range(1..))]
    batch: u32,
    /// The highest learning rate, which falls linearly to zero
    #[arg(long, default_value_t = 0.002, value_parser = super::fraction)]
    rate: f32,
    /// Weight decay, as a share of the learning rate
    #[arg(long, default_value_t = 0.5, value_parser = super::fraction)]
    decay: f32,
    #[command(flatten)]
    labels: Labels,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// [default: one for each core]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    if args.starter {
        return save(&starter::model(), &args.out);
    }
    let mut rng = fastrand::Rng::with_seed(args.seed);
    let mut model = match &args.from {
        Some(path) => {
            let mut model = Model::from_net(&*SharedNet::load(path)?);
            model.randomise_unused_neurons(&mut rng);
            model
        }
        None => Model::random(&mut rng),
    };

    let mut data = Dataset::load(&args.data, args.labels)?;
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
    let mut optimiser = Optimiser::new(&model);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut helpers = Helpers::new(args.threads.map_or(cores, usize::from));
    let mut done = 0.0;

    for epoch in 1..=args.epochs {
        rng.shuffle(&mut data.training);
        let mut loss = 0.0;
        for samples in data.training.chunks(batch) {
            loss += helpers.add_gradients(&model, samples, &mut optimiser.gradient)?;
            let warm_up = ((done + 1.0) / (steps as f32 * WARM_UP)).min(1.0);
            let rate = args.rate * warm_up * (1.0 - done / steps as f32);
            compiled_for!(Kernel::detect(), |_| {
                optimiser.step(&mut model, samples.len(), rate, args.decay);
            });
            done += 1.0;
            bar.inc(1);
        }
        save(&model, &args.out)?;
        let held_out = match data.held_out.len() {
            0 => "none".to_owned(),
            count => format!(
                "{:.6}",
                total_loss(&model, &data.held_out, None) / count as f64
            ),
        };
        bar.suspend(|| {
            say!(
                "epoch {epoch}: training loss {:.6}, held-out loss {held_out}",
                loss / data.training.len() as f64
            );
        });
    }
    bar.finish_and_clear();
    Ok(())
}

fn save(model: &Model, path: &Path) -> anyhow::Result<()> {
    crate::util::whole_file::replace(path, &model.quantise().encode())
        .with_context(|| format!("cannot write the net to {}", path.display()))
}
