//! `thrice lab tune`: tries two values for each of many search parameters in one match.
//! In every pair of games, chance gives each parameter's one value to one side and its
//! other to the other, so every game counts towards every parameter.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use shakmaty::{ByColor, Color};

use super::opening;
use super::playout::{self, Adjudication};
use super::shard::{Header, Writer};
use super::stats::{Tally, half_points_of};

use crate::engine::{Engine, Params};

#[derive(clap::Args)]
pub struct Args {
    /// A name from src/engine/search/params.rs and two values, such as late_move_base=5,9
    #[arg(required = true, value_name = "NAME=OLD,NEW")]
    trials: Vec<Trial>,
    /// Rounded up to whole pairs
    #[arg(long, default_value_t = 4000, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Nodes a move after which no new depth is begun
    #[arg(long, default_value_t = 8000, value_parser = clap::value_parser!(u32).range(1..))]
    nodes: u32,
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// Chooses the openings and which side has each new value [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Also keep the games for training, as a shard in this folder
    #[arg(long)]
    out: Option<PathBuf>,
    /// The net to play with [default: the embedded one]
    #[arg(long)]
    net: Option<PathBuf>,
}

#[derive(Clone)]
struct Trial {
    name: String,
    values: [i16; 2],
}

impl FromStr for Trial {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (name, values) = text.split_once('=')?;
            let (old, new) = values.split_once(',')?;
            Some(Self {
                name: name.trim().to_owned(),
                values: [old.trim().parse().ok()?, new.trim().parse().ok()?],
            })
        };
        let trial =
            read().ok_or("expected a name and two whole numbers, such as late_move_base=5,9")?;
        let mut params = Params::DEFAULT;
        params
            .by_name(&trial.name)
            .ok_or("no such parameter; src/engine/search/params.rs lists them")?;
        Ok(trial)
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let net = super::chosen_net(args.net.as_deref())?;
    let header = Header::new(
        args.seed.unwrap_or_else(|| fastrand::u64(..)),
        args.nodes,
        &net,
    );
    let writer = match &args.out {
        Some(folder) => Some(Mutex::new(Writer::create(folder, header)?)),
        None => None,
    };
    let pairs = u64::from(args.games.div_ceil(2));
    let bar = super::progress_bar(Some(2 * pairs), "games");
    let next_pair = AtomicU64::new(0);
    let tallies = Mutex::new(vec![Tally::default(); args.trials.len()]);
    super::in_parallel(args.threads.into(), || {
        let mut engines = [
            Engine::with_net(2, net.clone())?,
            Engine::with_net(2, net.clone())?,
        ];
        loop {
            let pair = next_pair.fetch_add(1, Relaxed);
            if pair >= pairs {
                return Ok(());
            }
            let mut rng = playout::game_rng(header.seed, pair);
            let new_value_sides = assign_values(&args.trials, &mut engines, &mut rng);
            let opening = opening::balanced(&mut engines[0], &mut rng);
            let mut half_points = [0; 2];
            for (points, first) in half_points.iter_mut().zip(Color::ALL) {
                for engine in &mut engines {
                    engine.clear();
                }
                let engine_index = ByColor::new_with(|color| usize::from(color != first));
                let record = playout::play(
                    &mut engines,
                    engine_index,
                    opening.clone(),
                    args.nodes.into(),
                    Adjudication::ClearLead,
                )?;
                *points = half_points_of(first, record.winner);
                if let Some(writer) = &writer {
                    writer.lock().append(&record)?;
                }
                bar.inc(1);
            }
            for (tally, new_value_side) in tallies.lock().iter_mut().zip(new_value_sides) {
                tally.add_pair(half_points.map(|points| {
                    if new_value_side == 0 {
                        points
                    } else {
                        2 - points
                    }
                }));
            }
        }
    })?;
    bar.finish_and_clear();
    for (trial, tally) in args.trials.iter().zip(tallies.into_inner()) {
        let Trial {
            name,
            values: [old, new],
        } = trial;
        say!("{name} {new} against {old}: {tally}");
    }
    Ok(())
}

/// Sets the engines' parameters, and returns for each trial which engine has the new value.
fn assign_values(
    trials: &[Trial],
    engines: &mut [Engine; 2],
    rng: &mut fastrand::Rng,
) -> Vec<usize> {
    let mut sides = Vec::new();
    for trial in trials {
        let new_value_side = rng.usize(..2);
        for (index, engine) in engines.iter_mut().enumerate() {
            if let Some(value) = engine.params.by_name(&trial.name) {
                *value = trial.values[usize::from(index == new_value_side)].into();
            }
        }
        sides.push(new_value_side);
    }
    sides
}
