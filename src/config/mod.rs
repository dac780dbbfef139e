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
use crate::util::text::read_file;
use environment::{CONFIG, Variables};
use layers::{AUTOMATIC, Layers};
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

    /// `flag` is the value of `--config`.
    fn settings_file(&self, flag: Option<&Path>) -> Option<PathBuf> {
        let in_variable = self.0.iter().find_map(|variables| variables.get(CONFIG));
        let in_variable = in_variable.map(with_home);
        let usual = Some(Path::new(USUAL_FILE)).filter(|path| path.is_file());
        flag.or(in_variable.as_deref().map(Path::new))
            .or(usual)
            .map(Path::to_owned)
    }

    pub fn config(&self, flag: Option<&Path>) -> anyhow::Result<Config> {
        let mut layers = Layers::default();
        let file = self.settings_file(flag);
        if let Some(path) = &file {
            let text = read_file(path, MAX_FILE)
                .with_context(|| format!("cannot read the settings file {}", path.display()))?;
            layers.add_file(&path.display().to_string(), &text)?;
        }
        for variables in self.0.iter().rev() {
            layers.add_variables(variables)?;
        }
        // A size that the user has left at 0 gets its value for this machine.
        for (key, size) in Machine::detect().automatic(&layers.settings()?) {
            if layers.values()[key].as_integer() == Some(0) {
                layers.set(key, &(size as i64).into(), AUTOMATIC)?;
            }
        }
        Ok(Config {
            settings: layers.settings()?,
            file,
            layers,
        })
    }

    /// The data folder of `config`. If that has errors, the folder as far as it can be made out, so
    /// that a running bot can be reached while its file is being mended.
    pub fn data_dir(config: &anyhow::Result<Config>, flag: Option<&Path>) -> PathBuf {
        if let Ok(config) = config {
            return config.settings.storage.data_dir.clone();
        }
        let sources = Self([
            Variables::of_process(),
            Variables::of_file(Path::new(".env")).unwrap_or_default(),
        ]);
        let in_variables = sources.0.iter().find_map(|variables| {
            let short_name = variables.get("THRICE_DATA_DIR");
            variables.get("THRICE_STORAGE__DATA_DIR").or(short_name)
        });
        let in_file = || {
            let text = read_file(&sources.settings_file(flag)?, MAX_FILE).ok()?;
            let (table, _errors) = toml::de::DeTable::parse_recoverable(&text);
            let folder = table.get_ref().get("storage")?.get_ref().get("data_dir")?;
            folder.get_ref().as_str().map(with_home)
        };
        let default = &Layers::default().values()["storage.data_dir"];
        let folder = in_variables.map(with_home).or_else(in_file);
        PathBuf::from(folder.as_deref().or(default.as_str()).unwrap_or_default())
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
