//! Settings: the embedded defaults, then a file, then `.env`, then the environment.

mod checks;
mod dotenv;
pub mod environment;
pub mod layers;
mod machine;
pub mod settings;
mod values;

use std::path::{Path, PathBuf};

use anyhow::Context;

pub use settings::Settings;

use crate::lichess::Token;
use environment::Variables;
use layers::Layers;
use machine::Machine;

/// The largest settings, `.env` or token file read, in bytes.
const MAX_FILE: u64 = 1 << 20;

/// The variables of the environment and of `.env`, the stronger first.
pub struct Sources([Variables; 2]);

pub struct Config {
    pub settings: Settings,
    /// The same settings as TOML.
    pub text: String,
}

impl Sources {
    pub fn read() -> anyhow::Result<Self> {
        Ok(Self([
            Variables::of_process(),
            Variables::of_file(Path::new(".env"))?,
        ]))
    }

    pub fn token(&self) -> anyhow::Result<Token> {
        self.0.iter().find_map(|variables| variables.token().transpose()).unwrap_or_else(|| {
            anyhow::bail!(
                "no token: set LICHESS_BOT_TOKEN in .env or the environment. Create one for the bot's account at {}",
                crate::lichess::TOKEN_PAGE
            )
        })
    }

    pub fn config(&self, file: Option<&Path>) -> anyhow::Result<Config> {
        let mut layers = Layers::default();
        let named = self
            .0
            .iter()
            .find_map(|variables| variables.get(environment::CONFIG))
            .map(PathBuf::from);
        if let Some(path) = file.or(named.as_deref()) {
            let text = crate::text::read_file(path, MAX_FILE)
                .with_context(|| format!("cannot read the settings file {}", path.display()))?;
            layers.add_file(&path.display().to_string(), &text)?;
        }
        for variables in self.0.iter().rev() {
            layers.add_variables(variables)?;
        }
        for (key, value) in Machine::detect().automatic(&layers.settings()?) {
            layers.set_automatic(key, value)?;
        }
        Ok(Config {
            settings: layers.settings()?,
            text: layers.to_toml(),
        })
    }
}

/// The defaults for a two-core machine, with `overrides` in TOML over them.
#[cfg(test)]
pub fn for_test(overrides: &str) -> Settings {
    let mut layers = Layers::default();
    layers
        .add_file(
            "base",
            "engine.threads = 2\nengine.hash_mb = 16\nengine.book = false\nchallenge.concurrency = 2",
        )
        .unwrap();
    layers.add_file("test", overrides).unwrap();
    layers.settings().unwrap()
}
