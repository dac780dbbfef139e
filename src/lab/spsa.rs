//! `thrice lab spsa`: tunes search parameters on the clock, by simultaneous perturbation.
//!
//! In each pair of games, one side has every parameter a step up or down at random, and the other
//! side the opposite. All the values then move a little towards the winner's.

use std::str::FromStr;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use shakmaty::Color;

use super::pace::Pace;
use super::player::{self, Fault, Player};
use super::{Pairs, matches, opening};
use crate::engine::Params;

const PAIRS_BETWEEN_REPORTS: u32 = 250;
/// Enough for a pipe. The engine sets aside its default for every move to come, which would
/// leave nothing of a clock under a second.
const MOVE_OVERHEAD_MS: u32 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// A name from src/engine/search/params.rs and a step that costs a few Elo, such as
    /// time_scale=15, or time_scale=120,15 to start from 120
    #[arg(required = true, value_name = "NAME=[START,]STEP")]
    parameters: Vec<Parameter>,
    /// Rounded up to whole pairs
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    #[command(flatten)]
    pace: Pace,
    /// The share of its step that a value moves by for each game won. It falls linearly to zero
    #[arg(long, default_value_t = 0.02, value_parser = super::fraction)]
    rate: f32,
    /// Games at once
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: u16,
    /// Chooses the openings and the steps' directions [default: random]
    #[arg(long, default_value_t = fastrand::u64(..), hide_default_value = true)]
    seed: u64,
}

#[derive(Clone)]
struct Parameter {
    name: String,
    value: f64,
    step: f64,
}

impl FromStr for Parameter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a name and a step of at least 1, such as time_scale=15";
        let (name, numbers) = player::option(text).or(Err(EXPECTED))?;
        let mut defaults = Params::DEFAULT;
        let Some(&mut default) = defaults.by_name(&name) else {
            return Err("no such parameter; src/engine/search/params.rs lists them");
        };
        let (value, step): (f64, i16) = match super::two_numbers::<i16>(&numbers, ',') {
            Some([start, step]) => (start.into(), step),
            None => (default.into(), numbers.parse().or(Err(EXPECTED))?),
        };
        let step = (step >= 1).then_some(step.into()).ok_or(EXPECTED)?;
        Ok(Self { name, value, step })
    }
}

/// The values for one pair of games: the first side's, then the second's.
type Trial = [Vec<i16>; 2];

struct Tuner {
    parameters: Vec<Parameter>,
    rate: f64,
    rng: fastrand::Rng,
}

impl Tuner {
    fn draw_trial(&mut self) -> Trial {
        let mut trial = Trial::default();
        for Parameter { value, step, .. } in &self.parameters {
            let direction = if self.rng.bool() { 1.0 } else { -1.0 };
            // Rounding at random lets a small whole number move by less than 1.
            let centre = (value + self.rng.f64()).floor();
            trial[0].push((centre + direction * step) as i16);
            trial[1].push((centre - direction * step) as i16);
        }
        trial
    }

    /// `lead` is the first side's wins less its losses. `progress` goes from 0 to 1 over the run.
    fn learn(&mut self, trial: &Trial, lead: f64, progress: f64) {
        let rate = self.rate * (1.0 - progress);
        for (index, parameter) in self.parameters.iter_mut().enumerate() {
            let step = (f64::from(trial[0][index]) - f64::from(trial[1][index])) / 2.0;
            parameter.value += rate * lead * step;
        }
    }

    /// As the arguments that go on from here.
    fn values_text(&self) -> String {
        let text =
            |Parameter { name, value, step }: &Parameter| format!("{name}={value:.0},{step}");
        Vec::from_iter(self.parameters.iter().map(text)).join(" ")
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let tuner = Mutex::new(Tuner {
        parameters: args.parameters.clone(),
        rate: args.rate.into(),
        rng: fastrand::Rng::with_seed(args.seed),
    });
    let program = std::env::current_exe().context("cannot find thrice's own program")?;
    let command = format!("{} uci", shlex::try_quote(&program.to_string_lossy())?);
    let pairs = Pairs::new(args.games);
    super::in_parallel(args.concurrency, || {
        while let Some(pair) = pairs.take() {
            let trial = tuner.lock().draw_trial();
            let start = |values| Player::start(&command, &uci_options(&args.parameters, values));
            let mut players = [start(&trial[0])?, start(&trial[1])?];
            let opening = opening::for_pair(args.seed, pair)?;
            let mut lead = 0.0;
            for color in Color::ALL {
                let result = matches::play(&opening, &mut players, [&args.pace; 2], color)?;
                if let Some((_, fault @ (Fault::Illegal | Fault::Crash))) = result.fault {
                    bail!("a game ended with an engine's {fault}; try smaller steps");
                }
                lead += result.half_points() as f64 - 1.0;
            }
            let mut tuner = tuner.lock();
            tuner.learn(&trial, lead, f64::from(pair) / f64::from(pairs.count));
            pairs.bar.inc(2);
            if (pair + 1).is_multiple_of(PAIRS_BETWEEN_REPORTS) {
                pairs
                    .bar
                    .suspend(|| say!("so far: {}", tuner.values_text()));
            }
        }
        Ok(())
    })?;
    pairs.bar.finish_and_clear();
    let (games, values) = (pairs.bar.position(), tuner.into_inner().values_text());
    say!("after {games} games at {}: {values}", args.pace);
    Ok(())
}

fn uci_options(parameters: &[Parameter], values: &[i16]) -> Vec<(String, String)> {
    let mut options = vec![("Move Overhead".to_owned(), MOVE_OVERHEAD_MS.to_string())];
    for (parameter, value) in parameters.iter().zip(values) {
        options.push((parameter.name.clone(), value.to_string()));
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_player_gets_its_values_and_an_overhead_that_suits_short_clocks() {
        let parameters = ["time_scale=15", "razor_base=40"].map(|text| text.parse().unwrap());
        let options = uci_options(&parameters, &[115, 360]);
        let set = |(name, value): &(String, String)| format!("{name}={value}");
        assert_eq!(
            Vec::from_iter(options.iter().map(set)),
            ["Move Overhead=1", "time_scale=115", "razor_base=360"]
        );
    }

    #[test]
    fn values_find_the_best_through_the_noise_of_single_games() {
        let parameters = ["time_scale=60,15", "aspiration_depth=9,1"];
        let mut tuner = Tuner {
            parameters: parameters.map(|text| text.parse().unwrap()).into(),
            rate: 0.02,
            rng: fastrand::Rng::with_seed(1),
        };
        // A step away from 130 or from 5 costs half a point in a hundred.
        let cost = |values: &[i16]| {
            let steps = [f64::from(values[0] - 130) / 15.0, f64::from(values[1] - 5)];
            0.005 * (steps[0].powi(2) + steps[1].powi(2))
        };
        let mut rng = fastrand::Rng::with_seed(2);
        for pair in 0..10_000 {
            let trial = tuner.draw_trial();
            let chance = 0.5 + cost(&trial[1]) - cost(&trial[0]);
            let mut game = || if rng.f64() < chance { 1.0 } else { -1.0 };
            tuner.learn(&trial, game() + game(), f64::from(pair) / 10_000.0);
        }
        let found = tuner.values_text();
        assert!((tuner.parameters[0].value - 130.0).abs() < 15.0, "{found}");
        assert!((tuner.parameters[1].value - 5.0).abs() < 1.0, "{found}");
    }
}
