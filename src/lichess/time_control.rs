//! A real-time clock.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TimeControl {
    pub initial_seconds: u32,
    pub increment_seconds: u32,
}

impl TimeControl {
    /// Lichess does not let bots play these.
    pub fn is_ultrabullet(self) -> bool {
        self.estimated_seconds() < 30
    }

    /// One side's time in a game of 40 moves, by which Lichess ranks clocks.
    pub fn estimated_seconds(self) -> u64 {
        u64::from(self.initial_seconds) + 40 * u64::from(self.increment_seconds)
    }
}

/// Reads minutes plus seconds, such as `3+2`, if a bot may ask Lichess for that clock.
impl FromStr for TimeControl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (minutes, increment) = text.split_once('+')?;
            let initial = minutes.trim().parse::<f64>().ok()? * 60.0;
            let offered = [15.0, 30.0, 45.0, 90.0].contains(&initial)
                || (0.0..=10_800.0).contains(&initial) && initial % 60.0 == 0.0;
            let clock = Self {
                initial_seconds: initial as u32,
                increment_seconds: increment.trim().parse().ok()?,
            };
            (offered && clock.increment_seconds <= 60 && !clock.is_ultrabullet()).then_some(clock)
        };
        parse().ok_or_else(|| {
            format!(
                "{} is not a clock open to bots; write minutes+seconds such as \"3+2\", \
                 with 0.25, 0.5, 0.75, 1.5 or up to 180 whole minutes, up to 60 seconds, \
                 and no faster than \"0.5+0\"",
                crate::util::text::excerpt(text)
            )
        })
    }
}

impl fmt::Display for TimeControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::util::text::clock(
            self.initial_seconds,
            self.increment_seconds,
        ))
    }
}

impl TryFrom<String> for TimeControl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<TimeControl> for String {
    fn from(clock: TimeControl) -> Self {
        clock.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_clocks_that_lichess_offers_to_bots_are_read() {
        for text in ["0.5+0", "0+1", "0.25+1", "1.5+0", "180+60"] {
            assert_eq!(text.parse::<TimeControl>().unwrap().to_string(), text);
        }
        for text in [
            "0.25+0", "0+0", "2.5+0", "181+0", "1+61", "-1+2", "nan+1", "3",
        ] {
            assert!(text.parse::<TimeControl>().is_err(), "{text}");
        }
    }
}
