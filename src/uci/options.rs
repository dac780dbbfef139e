//! The options that a GUI can set.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};

use crate::engine::Engine;
use crate::engine::net::SharedNet;

pub const DEFAULT_HASH: usize = 16;
const DEFAULT_OVERHEAD: usize = 10;
const THREADS: RangeInclusive<usize> = 1..=256;
const HASH: RangeInclusive<usize> = 1..=65_536;
const MULTI_PV: RangeInclusive<usize> = 1..=256;
const OVERHEAD: RangeInclusive<usize> = 0..=5000;
const NAMES: [&str; 9] = [
    "Threads",
    "Hash",
    "Clear Hash",
    "Ponder",
    "OwnBook",
    "MultiPV",
    "Move Overhead",
    "UCI_Variant",
    "EvalFile",
];

/// The options that the engine itself does not hold.
pub struct Options {
    pub own_book: bool,
    pub multi_pv: usize,
    pub overhead: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            own_book: false,
            multi_pv: 1,
            overhead: Duration::from_millis(DEFAULT_OVERHEAD as u64),
        }
    }
}

pub fn announce() {
    for (name, default, range) in [
        ("Threads", 1, THREADS),
        ("Hash", DEFAULT_HASH, HASH),
        ("MultiPV", 1, MULTI_PV),
        ("Move Overhead", DEFAULT_OVERHEAD, OVERHEAD),
    ] {
        say!(
            "option name {name} type spin default {default} min {} max {}",
            range.start(),
            range.end()
        );
    }
    say!("option name Clear Hash type button");
    say!("option name Ponder type check default false");
    say!("option name OwnBook type check default false");
    say!("option name UCI_Variant type combo default 3check var 3check var threecheck");
    say!("option name EvalFile type string default <empty>");
}

impl Options {
    pub fn set(&mut self, engine: &mut Engine, name: &str, value: &str) -> anyhow::Result<()> {
        let spin = |range: RangeInclusive<usize>| {
            let number = value.parse().ok().filter(|number| range.contains(number));
            number.with_context(|| {
                format!(
                    "{name} takes a number from {} to {}, not {value:?}",
                    range.start(),
                    range.end()
                )
            })
        };
        let one_of = |choices: [&str; 2]| {
            choices
                .iter()
                .any(|choice| choice.eq_ignore_ascii_case(value))
        };
        let check = |name: &str| {
            ensure!(
                one_of(["true", "false"]),
                "{name} is true or false, not {value:?}"
            );
            Ok(value.eq_ignore_ascii_case("true"))
        };
        match name.to_ascii_lowercase().as_str() {
            "threads" => engine.set_threads(spin(THREADS)?),
            "hash" => engine
                .set_hash(spin(HASH)?)
                .context("cannot get that much memory; choose a smaller Hash")?,
            "clear hash" => engine.clear(),
            "multipv" => self.multi_pv = spin(MULTI_PV)?,
            "move overhead" => self.overhead = Duration::from_millis(spin(OVERHEAD)? as u64),
            // Pondering is the GUI's to start, with `go ponder`.
            "ponder" => drop(check("Ponder")?),
            "ownbook" => self.own_book = check("OwnBook")?,
            "uci_variant" => ensure!(
                one_of(["3check", "threecheck"]),
                "unsupported variant {value:?}: thrice plays only 3check"
            ),
            "evalfile" if matches!(value, "" | "<empty>") => engine.set_net(SharedNet::embedded()?),
            "evalfile" => engine.set_net(SharedNet::load(Path::new(value))?),
            _ => {
                #[cfg(feature = "lab")]
                if let Some(param) = engine.params.by_name(name) {
                    *param = value
                        .parse::<i16>()
                        .with_context(|| {
                            format!("{name} takes a whole number within 32767, not {value:?}")
                        })?
                        .into();
                    return Ok(());
                }
                bail!(
                    "unknown option {name:?}; did you mean {}?",
                    crate::text::nearest(name, NAMES).unwrap_or_default()
                );
            }
        }
        Ok(())
    }
}
