//! The options that a GUI can set.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use strum::{IntoEnumIterator, VariantNames};

use crate::engine::book::Book;
use crate::engine::net::SharedNet;
use crate::engine::{Engine, Level, ensure_memory};

pub const DEFAULT_HASH: usize = 16;
const DEFAULT_OVERHEAD: usize = 10;
const THREADS: RangeInclusive<usize> = 1..=256;
const HASH: RangeInclusive<usize> = 1..=65_536;
const MULTI_PV: RangeInclusive<usize> = 1..=256;
/// The levels, and then full strength.
const SKILL_LEVEL: RangeInclusive<usize> = 1..=9;
const OVERHEAD: RangeInclusive<usize> = 0..=5000;

/// In the order that they are announced.
#[derive(Clone, Copy, strum::Display, strum::EnumIter, strum::EnumString, strum::VariantNames)]
#[strum(ascii_case_insensitive)]
enum Name {
    Threads,
    Hash,
    MultiPV,
    #[strum(serialize = "Move Overhead")]
    MoveOverhead,
    #[strum(serialize = "Clear Hash")]
    ClearHash,
    Ponder,
    OwnBook,
    #[strum(serialize = "Skill Level")]
    SkillLevel,
    #[strum(serialize = "UCI_ShowWDL")]
    ShowWdl,
    #[strum(serialize = "UCI_Variant")]
    Variant,
    EvalFile,
    BookFile,
}

/// The options that a `go` needs besides the engine.
pub struct Options {
    pub threads: usize,
    hash_mb: usize,
    /// All that the process may use.
    memory_mb: usize,
    pub own_book: bool,
    /// None is the embedded one.
    pub book: Option<Arc<Book>>,
    /// None is full strength.
    pub level: Option<Level>,
    pub show_wdl: bool,
    pub multi_pv: usize,
    pub overhead: Duration,
}

pub fn announce() {
    let spin = |default: usize, range: RangeInclusive<usize>| {
        let (min, max) = range.into_inner();
        format!("spin default {default} min {min} max {max}")
    };
    for name in Name::iter() {
        let kind = match name {
            Name::Threads => spin(1, THREADS),
            Name::Hash => spin(DEFAULT_HASH, HASH),
            Name::MultiPV => spin(1, MULTI_PV),
            Name::MoveOverhead => spin(DEFAULT_OVERHEAD, OVERHEAD),
            Name::SkillLevel => spin(*SKILL_LEVEL.end(), SKILL_LEVEL),
            Name::ClearHash => "button".into(),
            Name::Ponder | Name::OwnBook | Name::ShowWdl => "check default false".into(),
            // BotLi tries every engine on a standard board, and stops if `chess` is not listed.
            Name::Variant => "combo default 3check var 3check var threecheck var chess".into(),
            Name::EvalFile | Name::BookFile => "string default <empty>".into(),
        };
        say!("option name {name} type {kind}");
    }
}

impl Options {
    pub fn new(memory_mb: usize) -> Self {
        Self {
            threads: 1,
            hash_mb: DEFAULT_HASH,
            memory_mb,
            own_book: false,
            book: None,
            level: None,
            show_wdl: false,
            multi_pv: 1,
            overhead: Duration::from_millis(DEFAULT_OVERHEAD as u64),
        }
    }

    pub fn set(&mut self, engine: &mut Engine, name: &str, value: &str) -> anyhow::Result<()> {
        #[cfg(feature = "lab")]
        if let Some(param) = engine.params.by_name(name) {
            let number = value.parse::<i16>().with_context(|| {
                format!("{name} takes a whole number within 32767, not {value:?}")
            })?;
            *param = number.into();
            return Ok(());
        }
        let Ok(name) = name.parse::<Name>() else {
            match crate::util::text::nearest(name, Name::VARIANTS.iter().copied()) {
                Some(meant) => bail!("unknown option {name:?}; did you mean {meant}?"),
                None => bail!("unknown option {name:?}; `uci` lists them"),
            }
        };
        match name {
            Name::Threads => {
                let threads = parse_spin(name, value, THREADS)?;
                ensure_memory(threads, self.hash_mb, self.memory_mb, "Threads or Hash")?;
                engine.set_threads(threads);
                self.threads = threads;
            }
            Name::Hash => {
                let hash_mb = parse_spin(name, value, HASH)?;
                ensure_memory(self.threads, hash_mb, self.memory_mb, "Threads or Hash")?;
                engine
                    .set_hash(hash_mb)
                    .context("cannot get that much memory; choose a smaller Hash")?;
                self.hash_mb = hash_mb;
            }
            Name::MultiPV => self.multi_pv = parse_spin(name, value, MULTI_PV)?,
            Name::MoveOverhead => {
                self.overhead = Duration::from_millis(parse_spin(name, value, OVERHEAD)? as u64);
            }
            Name::ClearHash => engine.clear(),
            // Pondering is the GUI's to start, with `go ponder`.
            Name::Ponder => {
                parse_check(name, value)?;
            }
            Name::OwnBook => self.own_book = parse_check(name, value)?,
            Name::SkillLevel => {
                self.level = Level::new(parse_spin(name, value, SKILL_LEVEL)? as u8);
            }
            Name::ShowWdl => self.show_wdl = parse_check(name, value)?,
            Name::Variant => ensure!(
                matches!(value.to_ascii_lowercase().as_str(), "3check" | "threecheck"),
                "unsupported variant {value:?}: thrice plays every position as 3check"
            ),
            Name::EvalFile => engine.set_net(match value {
                "" | "<empty>" => SharedNet::embedded()?,
                path => SharedNet::load(Path::new(path))?,
            }),
            Name::BookFile => {
                self.book = match value {
                    "" | "<empty>" => None,
                    path => Some(Arc::new(Book::read(Path::new(path))?)),
                };
            }
        }
        Ok(())
    }
}

fn parse_spin(name: Name, value: &str, range: RangeInclusive<usize>) -> anyhow::Result<usize> {
    let (min, max) = range.into_inner();
    match value.parse() {
        Ok(number) if (min..=max).contains(&number) => Ok(number),
        _ => bail!("{name} takes a number from {min} to {max}, not {value:?}"),
    }
}

fn parse_check(name: Name, value: &str) -> anyhow::Result<bool> {
    let parsed = value.to_ascii_lowercase().parse().ok();
    parsed.with_context(|| format!("{name} is true or false, not {value:?}"))
}
