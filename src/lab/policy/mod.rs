//! `thrice lab policy`: trains the move policy on games that it plays as it goes.

mod model;
mod samples;

use std::path::PathBuf;

use anyhow::Context;

use crate::engine::Engine;
use crate::engine::simd::{Kernel, compiled_for};
use model::Model;

/// Positions are shuffled, learned and reported this many at a time.
const CHUNK: usize = 200_000;
/// It falls linearly to zero.
const FIRST_RATE: f32 = 0.05;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the policy
    #[arg(long)]
    out: PathBuf,
    #[arg(long, default_value_t = 3_000_000, value_parser = clap::value_parser!(u32).range(1..))]
    positions: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The net whose scores it learns [default: the embedded one]
    #[arg(long)]
    net: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut engine = Engine::with_net(2, super::chosen_net(args.net.as_deref())?)?;
    let mut rng = fastrand::Rng::with_seed(args.seed);
    let mut model = Model::random(&mut rng);
    let total = args.positions as usize;
    let bar = super::progress_bar(Some(total as u64), "positions");
    let mut done = 0;
    while done < total {
        engine.clear();
        let wanted = CHUNK.min(total - done);
        let mut chunk = Vec::new();
        while chunk.len() < wanted {
            chunk.extend(samples::of_one_game(&mut engine, &mut rng)?);
            bar.set_position((done + chunk.len()) as u64);
        }
        chunk.truncate(wanted);
        rng.shuffle(&mut chunk);
        let (mut loss, mut moves) = (0.0, 0);
        for sample in &chunk {
            let rate = FIRST_RATE * (1.0 - done as f32 / total as f32);
            let learned = compiled_for!(Kernel::detect(), |simd| model.learn(simd, sample, rate));
            loss += f64::from(learned);
            moves += sample.gains.len();
            done += 1;
        }
        crate::util::whole_file::replace(&args.out, &model.quantise().encode())
            .with_context(|| format!("cannot write the policy to {}", args.out.display()))?;
        bar.suspend(|| say!("{done} positions: loss {:.5}", loss / moves.max(1) as f64));
    }
    bar.finish_and_clear();
    Ok(())
}
