//! `thrice lab spsa`: tunes search parameters on the clock, by simultaneous perturbation.
//!
//! In each pair of games, one side has every parameter a step up or down at random, and the other
//! side the opposite. All the values then move a little towards the winner's.

use std::str::FromStr;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use shakmaty::{ByColor, Color};

use super::matches::{self, Pace};
use super::opening;
use super::player::{Fault, Player};
use super::stats::half_points_of;
use crate::engine::Params;
use crate::rules::Game;

const PAIRS_BETWEEN_REPORTS: usize = 250;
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
    /// Seconds for the game plus seconds a move
    #[arg(long, default_value = "1+0.01")]
    clock: Pace,
    /// Nodes a move, in place of a clock
    #[arg(long, conflicts_with = "clock")]
    nodes: Option<u64>,
    /// The share of its step that a value moves by for each game won. It falls linearly to zero
    #[arg(long, default_value_t = 0.02, value_parser = super::fraction)]
    rate: f32,
    /// Games at once
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: u16,
    /// Chooses the openings and the steps' directions [default: random]
    #[arg(long)]
    seed: Option<u64>,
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
        let (name, numbers) = text.split_once('=').ok_or(EXPECTED)?;
        let name = name.trim();
        let mut defaults = Params::DEFAULT;
        let default = *defaults
            .by_name(name)
            .ok_or("no such parameter; src/engine/search/params.rs lists them")?;
        let number = |text: &str| text.trim().parse::<i16>().or(Err(EXPECTED));
        let (value, step) = match numbers.split_once(',') {
            Some((start, step)) => (number(start)?.into(), number(step)?),
            None => (default.into(), number(numbers)?),
        };
        if step < 1 {
            return Err(EXPECTED);
        }
        Ok(Self {
            name: name.to_owned(),
            value,
            step: step.into(),
        })
    }
}

/// The values for one pair of games.
struct Trial {
    /// Counts from 0.
    pair: usize,
    /// For each parameter, 1 or -1: the way that the first side's value is stepped.
    directions: Vec<f64>,
    /// The first side's, then the second's.
    values: [Vec<i16>; 2],
}

struct Tuner {
    parameters: Vec<Parameter>,
    rate: f64,
    pairs: usize,
    begun: usize,
    rng: fastrand::Rng,
}

impl Tuner {
    fn take_trial(&mut self) -> Option<Trial> {
        if self.begun == self.pairs {
            return None;
        }
        let mut trial = Trial {
            pair: self.begun,
            directions: Vec::new(),
            values: Default::default(),
        };
        self.begun += 1;
        for Parameter { value, step, .. } in &self.parameters {
            let direction = if self.rng.bool() { 1.0 } else { -1.0 };
            trial.directions.push(direction);
            // Rounding at random lets a small whole number move by less than 1.
            let centre = (value + self.rng.f64()).floor();
            trial.values[0].push((centre + direction * step) as i16);
            trial.values[1].push((centre - direction * step) as i16);
        }
        Some(trial)
    }

    /// `lead` is the first side's wins less its losses.
    fn learn(&mut self, trial: &Trial, lead: f64) {
        let rate = self.rate * (1.0 - trial.pair as f64 / self.pairs as f64);
        for (parameter, direction) in self.parameters.iter_mut().zip(&trial.directions) {
            parameter.value += rate * lead * direction * parameter.step;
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
    let pace = args.nodes.map_or(args.clock, Pace::Nodes);
    let seed = args.seed.unwrap_or_else(|| fastrand::u64(..));
    let pairs = args.games.div_ceil(2) as usize;
    let tuner = Mutex::new(Tuner {
        parameters: args.parameters.clone(),
        rate: args.rate.into(),
        pairs,
        begun: 0,
        rng: fastrand::Rng::with_seed(seed),
    });
    let program = std::env::current_exe().context("cannot find thrice's own program")?;
    let command = format!("{} uci", shlex::try_quote(&program.to_string_lossy())?);
    let bar = super::progress_bar(Some(2 * pairs as u64), "games");
    super::in_parallel(args.concurrency.into(), || {
        while let Some(trial) = { tuner.lock().take_trial() } {
            let start = |values| Player::start(&command, &uci_options(&args.parameters, values));
            let players = [start(&trial.values[0])?, start(&trial.values[1])?];
            let lead = play_pair(players, &opening::for_pair(seed, trial.pair)?, pace)?;
            let mut tuner = tuner.lock();
            tuner.learn(&trial, lead);
            bar.inc(2);
            if (trial.pair + 1).is_multiple_of(PAIRS_BETWEEN_REPORTS) {
                bar.suspend(|| say!("so far: {}", tuner.values_text()));
            }
        }
        Ok(())
    })?;
    bar.finish_and_clear();
    let values = tuner.into_inner().values_text();
    say!("after {} games at {pace}: {values}", 2 * pairs);
    Ok(())
}

fn uci_options(parameters: &[Parameter], values: &[i16]) -> Vec<(String, String)> {
    let mut options = vec![("Move Overhead".to_owned(), MOVE_OVERHEAD_MS.to_string())];
    for (parameter, value) in parameters.iter().zip(values) {
        options.push((parameter.name.clone(), value.to_string()));
    }
    options
}

/// The first player's wins less its losses. A flag ends the pair as one loss, as that engine may
/// still be searching.
fn play_pair(mut players: [Player; 2], opening: &Game, pace: Pace) -> anyhow::Result<f64> {
    let mut lead = 0.0;
    for color in Color::ALL {
        let [first, second] = &mut players;
        let paces = ByColor::new_with(|_| pace);
        let result = matches::play(opening, matches::by_color(color, first, second), paces);
        lead += half_points_of(color, result.winner) as f64 - 1.0;
        match result.fault {
            None => {}
            Some(Fault::Flag) => break,
            Some(fault) => bail!("a game ended with an engine's {fault}; try smaller steps"),
        }
    }
    Ok(lead)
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
            pairs: 10_000,
            begun: 0,
            rng: fastrand::Rng::with_seed(1),
        };
        // A step away from 130 or from 5 costs half a point in a hundred.
        let cost = |values: &[i16]| {
            let steps = [f64::from(values[0] - 130) / 15.0, f64::from(values[1] - 5)];
            0.005 * (steps[0].powi(2) + steps[1].powi(2))
        };
        let mut rng = fastrand::Rng::with_seed(2);
        while let Some(trial) = tuner.take_trial() {
            let chance = 0.5 + cost(&trial.values[1]) - cost(&trial.values[0]);
            let mut game = || if rng.f64() < chance { 1.0 } else { -1.0 };
            tuner.learn(&trial, game() + game());
        }
        let found = tuner.values_text();
        assert!((tuner.parameters[0].value - 130.0).abs() < 15.0, "{found}");
        assert!((tuner.parameters[1].value - 5.0).abs() < 1.0, "{found}");
    }
}
