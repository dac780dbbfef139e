//! Settings: the embedded defaults, then a file, then `.env`, then the environment.

mod checks;
mod dotenv;
pub mod environment;
pub mod layers;
mod machine;
mod reload;
pub mod settings;
mod types;
mod values;

use std::path::{Path, PathBuf};

use anyhow::Context;

pub use settings::Settings;

use crate::lichess::{TOKEN_PAGE, Token};
use environment::Variables;
use layers::Layers;
pub use machine::Machine;
use values::with_home;

/// The largest settings, `.env` or token file read, in bytes.
const MAX_FILE: u64 = 1 << 20;
/// It is read from the working folder when no file is named.
const USUAL_FILE: &str = "thrice.toml";

/// The variables of the environment and of `.env`, the stronger first.
pub struct Sources([Variables; 2]);

pub struct Config {
    pub settings: Settings,
    /// The settings file that was read, if any.
    pub file: Option<PathBuf>,
    layers: Layers,
}

impl Config {
    pub fn to_toml(&self) -> String {
        self.layers.to_toml()
    }
}

impl Sources {
    pub fn read() -> anyhow::Result<Self> {
        Ok(Self([
            Variables::of_process(),
            Variables::of_file(Path::new(".env"))?,
        ]))
    }

    pub fn token(&self) -> anyhow::Result<Token> {
        for variables in &self.0 {
            if let Some(token) = variables.token()? {
                return Ok(token);
            }
        }
        anyhow::bail!(
            "no token: set LICHESS_BOT_TOKEN in .env or the environment. Create one for the bot's \
             account at {TOKEN_PAGE}"
        )
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|variables| variables.get(name))
    }

    /// `flag` is the value of `--config`.
    fn settings_file(&self, flag: Option<&Path>) -> Option<PathBuf> {
        let in_variable = self.variable(environment::CONFIG).map(with_home);
        let usual = Some(Path::new(USUAL_FILE)).filter(|path| path.is_file());
        flag.or(in_variable.as_deref().map(Path::new))
            .or(usual)
            .map(Path::to_owned)
    }

    pub fn config(&self, flag: Option<&Path>) -> anyhow::Result<Config> {
        let mut layers = Layers::default();
        let file = self.settings_file(flag);
        if let Some(path) = &file {
            let text = crate::util::text::read_file(path, MAX_FILE)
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
            file,
            layers,
        })
    }

    /// The data folder as far as it can be made out when other settings are wrong, so that a
    /// running bot can be reached while its file is being mended.
    pub fn data_dir_despite_errors(flag: Option<&Path>) -> PathBuf {
        let sources = Self([
            Variables::of_process(),
            Variables::of_file(Path::new(".env")).unwrap_or_default(),
        ]);
        let in_variables = sources.0.iter().find_map(|variables| {
            let short_name = variables.get("THRICE_DATA_DIR");
            variables.get("THRICE_STORAGE__DATA_DIR").or(short_name)
        });
        let in_file = || {
            let text =
                crate::util::text::read_file(&sources.settings_file(flag)?, MAX_FILE).ok()?;
            let (table, _errors) = toml::de::DeTable::parse_recoverable(&text);
            let folder = table.get_ref().get("storage")?.get_ref().get("data_dir")?;
            folder.get_ref().as_str().map(with_home)
        };
        in_variables
            .map(with_home)
            .or_else(in_file)
            .map_or_else(Layers::default_data_dir, PathBuf::from)
    }
}

/// The defaults for a two-core machine, with `overrides` in TOML over them.
#[cfg(test)]
pub fn for_test(overrides: &str) -> Settings {
    let base = "engine = {threads = 2, hash_mb = 16, book = false}\nchallenge.concurrency = 2";
    let mut layers = Layers::default();
    layers.add_file("base", base).unwrap();
    layers.add_file("test", overrides).unwrap();
    layers.settings().unwrap()
}
