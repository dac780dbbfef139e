//! How long an engine may think: a clock, or a fixed limit for each move.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

#[derive(Clone, clap::Args)]
pub struct Pace {
    /// Seconds for the game plus seconds a move
    #[arg(long, default_value = "1+0.01")]
    pub clock: Clock,
    /// Nodes a move, in place of a clock
    #[arg(long = "nodes", value_name = "NODES", conflicts_with = "clock")]
    #[arg(value_parser = |text: &str| text.parse().map(MoveLimit::nodes))]
    pub move_limit: Option<MoveLimit>,
}

impl fmt::Display for Pace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.move_limit {
            Some(limit) => f.write_str(&limit.0),
            None => self.clock.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub time: Duration,
    pub increment: Duration,
}

/// Reads seconds, such as `10+0.1`.
impl FromStr for Clock {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let seconds = super::two_numbers(text, '+').or_else(|| Some([text.parse().ok()?, 0.0]));
        match seconds {
            Some([time @ 1e-9..1e6, increment @ 0.0..1e6]) => Ok(Self {
                time: Duration::from_secs_f64(time),
                increment: Duration::from_secs_f64(increment),
            }),
            _ => Err("expected seconds plus an increment, such as 10+0.1"),
        }
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, increment) = (self.time.as_secs_f64(), self.increment.as_secs_f64());
        write!(f, "{time}+{increment}")
    }
}

/// What an engine may spend on each move, as the words after UCI's `go`.
#[derive(Clone)]
pub struct MoveLimit(pub String);

impl MoveLimit {
    pub fn nodes(nodes: u64) -> Self {
        Self(format!("nodes {nodes}"))
    }
}

/// Reads a list such as `depth=5,movetime=50`.
impl FromStr for MoveLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut words = Vec::new();
        for part in text.split(',') {
            let (name, value) = part.split_once('=').unwrap_or_default();
            match (name.trim(), value.trim().parse::<u64>()) {
                (name @ ("depth" | "movetime" | "nodes"), Ok(number @ 1..)) => {
                    words.push(format!("{name} {number}"));
                }
                _ => return Err("expected depth, movetime or nodes, as in depth=5,movetime=50"),
            }
        }
        Ok(Self(words.join(" ")))
    }
}
