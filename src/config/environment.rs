//! Variables, from `.env` and from the process's environment.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::MAX_FILE;
use super::dotenv::{self, unquote};
use super::values::with_home;
use crate::lichess::Token;
use crate::util::text::read_file;

pub const TOKEN: &str = "LICHESS_BOT_TOKEN";
pub const TOKEN_FILE: &str = "LICHESS_BOT_TOKEN_FILE";
pub const CONFIG: &str = "THRICE_CONFIG";

/// Whether a variable's name has the form of those that thrice reads.
pub fn is_ours(name: &str) -> bool {
    let upper = name.to_uppercase();
    upper.starts_with("THRICE_") || upper.starts_with("LICHESS_")
}

#[derive(Default)]
pub struct Variables {
    /// Where they come from, for error messages.
    pub source: &'static str,
    pub values: BTreeMap<String, String>,
}

impl Variables {
    pub fn of_process() -> Self {
        let mut values = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            // `docker run --env-file` passes on a file's quotes, carriage returns and byte order
            // mark.
            values.insert(
                name.to_string_lossy()
                    .trim_start_matches('\u{feff}')
                    .to_owned(),
                unquote(&value.to_string_lossy()).to_owned(),
            );
        }
        Self {
            source: "the environment",
            values,
        }
    }

    /// No variables if there is no such file.
    pub fn of_file(path: &Path) -> anyhow::Result<Self> {
        // A Python virtual environment is often a folder by this name.
        if !path.exists() || path.is_dir() {
            return Ok(Self::default());
        }
        let text =
            read_file(path, MAX_FILE).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text)
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        Ok(Self {
            source: ".env",
            values: dotenv::parse(text)?,
        })
    }

    /// An empty variable counts as unset, as templates leave them so.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn token(&self) -> anyhow::Result<Option<Token>> {
        let source = self.source;
        let (name, text) = match (self.get(TOKEN), self.get(TOKEN_FILE)) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => bail!("{source} sets both {TOKEN} and {TOKEN_FILE}; remove one"),
            (Some(token), None) => (TOKEN, token.to_owned()),
            // The path is not shown: it is a common place to paste the token by mistake.
            (None, Some(path)) => (
                TOKEN_FILE,
                read_file(Path::new(&with_home(path)), MAX_FILE).with_context(|| {
                    format!("cannot read the file named by {TOKEN_FILE} in {source}")
                })?,
            ),
        };
        let token = unquote(&text);
        let well_formed =
            (1..=512).contains(&token.len()) && token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            well_formed,
            "{name} in {source} does not give a token, which is one word such as Lichess shows \
             when it is created; copy it again"
        );
        Ok(Some(Token::new(token)))
    }
}
