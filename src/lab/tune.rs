//! `thrice lab tune`: tries two values for each of many search parameters in one match.
//! In every pair of games, chance gives each parameter's one value to one side and its
//! other to the other, so every game counts towards every parameter.

use std::path::PathBuf;

use parking_lot::Mutex;
use shakmaty::Color;

use super::playout::{self, Adjudication};
use super::shard::Writer;
use super::stats::{Tally, half_points_of};
use super::{Pairs, opening};
use crate::engine::{Engine, Params};

#[derive(clap::Args)]
pub struct Args {
    /// A name from src/engine/search/params.rs and two values, such as late_move_base=5,9
    #[arg(required = true, value_name = "NAME=OLD,NEW", value_parser = trial)]
    trials: Vec<(String, [i16; 2])>,
    /// Rounded up to whole pairs
    #[arg(long, default_value_t = 4000, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Nodes a move after which no new depth is begun
    #[arg(long, default_value_t = 8000, value_parser = clap::value_parser!(u32).range(1..))]
    nodes: u32,
    /// Also keep the games for training, as a shard in this folder
    #[arg(long)]
    out: Option<PathBuf>,
    #[command(flatten)]
    options: playout::Options,
}

fn trial(text: &str) -> Result<(String, [i16; 2]), &'static str> {
    const EXPECTED: &str = "expected a name and two whole numbers, such as late_move_base=5,9";
    let (name, values) = super::player::option(text).or(Err(EXPECTED))?;
    default_value(&name)?;
    Ok((name, super::two_numbers(&values, ',').ok_or(EXPECTED)?))
}

/// Of the search parameter called `name`.
pub fn default_value(name: &str) -> Result<i32, &'static str> {
    let mut defaults = Params::DEFAULT;
    let value = defaults.by_name(name).copied();
    value.ok_or("no such parameter; src/engine/search/params.rs lists them")
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let playout::Options { threads, seed, .. } = args.options;
    let net = super::chosen_net(args.options.net.as_deref())?;
    let create = |folder| Writer::create(folder, seed, args.nodes, &net);
    let writer = Mutex::new(args.out.as_deref().map(create).transpose()?);
    let pairs = Pairs::new(args.games);
    let tallies = Mutex::new(vec![Tally::default(); args.trials.len()]);
    super::in_parallel(threads, || {
        let new_engine = || Engine::with_net(2, net.clone());
        let mut engines = [new_engine()?, new_engine()?];
        while let Some(pair) = pairs.take() {
            let mut rng = playout::game_rng(seed, pair.into());
            let new_value_sides = assign_values(args, &mut engines, &mut rng);
            let opening = opening::balanced(&mut engines[0], &mut rng);
            // Each engine's, in each game.
            let mut half_points = [[0; 2]; 2];
            for (game, first_color) in Color::ALL.into_iter().enumerate() {
                for engine in &mut engines {
                    engine.clear();
                }
                let (nodes, until) = (args.nodes.into(), Adjudication::ClearLead);
                let record = playout::play(&mut engines, opening.clone(), nodes, until)?;
                engines.reverse();
                half_points[0][game] = half_points_of(first_color, record.winner);
                half_points[1][game] = half_points_of(!first_color, record.winner);
                if let Some(writer) = &mut *writer.lock() {
                    writer.append(&record)?;
                }
            }
            for (tally, side) in tallies.lock().iter_mut().zip(new_value_sides) {
                tally.add_pair(half_points[side]);
            }
            pairs.bar.inc(2);
        }
        Ok(())
    })?;
    pairs.bar.finish_and_clear();
    for ((name, [old, new]), tally) in args.trials.iter().zip(tallies.into_inner()) {
        say!("{name} {new} against {old}: {tally}");
    }
    Ok(())
}

/// Sets the engines' parameters, and returns for each trial which engine has the new value.
fn assign_values(args: &Args, engines: &mut [Engine; 2], rng: &mut fastrand::Rng) -> Vec<usize> {
    let mut sides = Vec::new();
    for (name, values) in &args.trials {
        let new_value_side = rng.usize(..2);
        for (index, engine) in engines.iter_mut().enumerate() {
            if let Some(value) = engine.params.by_name(name) {
                *value = values[usize::from(index == new_value_side)].into();
            }
        }
        sides.push(new_value_side);
    }
    sides
}
