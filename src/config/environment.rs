//! Variables, from `.env` and from the process's environment.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::MAX_FILE;
use crate::lichess::Token;
use crate::text::read_file;

pub const TOKEN: &str = "LICHESS_BOT_TOKEN";
pub const TOKEN_FILE: &str = "LICHESS_BOT_TOKEN_FILE";
pub const CONFIG: &str = "THRICE_CONFIG";

#[derive(Default)]
pub struct Variables {
    /// Where they come from, for error messages.
    pub source: &'static str,
    pub values: BTreeMap<String, String>,
}

impl Variables {
    pub fn of_process() -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        // `docker run --env-file` passes on a file's quotes, carriage returns and byte order mark.
        let tidy = |(name, value)| {
            (
                text(name).trim_start_matches('\u{feff}').to_owned(),
                unquote(&text(value)).to_owned(),
            )
        };
        Self {
            source: "the environment",
            values: std::env::vars_os().map(tidy).collect(),
        }
    }

    /// No variables if there is no such file.
    pub fn of_file(path: &Path) -> anyhow::Result<Self> {
        // A Python virtual environment is often a folder by this name.
        if !path.exists() || path.is_dir() {
            return Ok(Self::default());
        }
        Self::parse(
            &read_file(path, MAX_FILE)
                .with_context(|| format!("cannot read {}", path.display()))?,
        )
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut values = BTreeMap::new();
        for (number, line) in (1..)
            .zip(text.lines().map(str::trim))
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        {
            // The line is not quoted, as it may hold the token.
            let (name, value) = assignment(line).with_context(|| {
                format!(".env, line {number}: expected NAME=value, with any quotes closed")
            })?;
            values.insert(name, unquote(&value).to_owned());
        }
        Ok(Self {
            source: ".env",
            values,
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
                read_file(Path::new(path), MAX_FILE).with_context(|| {
                    format!("cannot read the file named by {TOKEN_FILE} in {source}")
                })?,
            ),
        };
        let token = unquote(&text);
        let well_formed =
            (1..=512).contains(&token.len()) && token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            well_formed,
            "{name} in {source} does not give a token, which is one word such as Lichess shows when it is created; copy it again"
        );
        Ok(Some(Token::new(token)))
    }
}

fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once('=')?;
    let (name, value) = (name.trim_start_matches("export").trim(), value.trim());
    if value.starts_with(['"', '\'']) {
        return dotenvy::from_read_iter(line.as_bytes()).next()?.ok();
    }
    // Unlike a shell, Docker reads a bare value to the end of the line, spaces and backslashes included.
    let comment = value
        .match_indices('#')
        .find(|&(at, _)| at == 0 || value[..at].ends_with(char::is_whitespace));
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    is_name.then(|| {
        (
            name.to_owned(),
            value[..comment.map_or(value.len(), |(at, _)| at)].to_owned(),
        )
    })
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    let within = |(open, close): (char, char)| {
        text.strip_prefix(open)?
            .strip_suffix(close)
            .filter(|inner| !inner.contains(close))
    };
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')]
        .into_iter()
        .find_map(within)
        .map_or(text, str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assignments_read_as_people_write_them() {
        for line in [
            "A=b c",
            " export A = b c  # note",
            "A=\"b c\"",
            "A='b c' # note",
            "A=“b c”",
            "# note\n\nA=x\nA=b c\t",
        ] {
            assert_eq!(
                Variables::parse(line).unwrap().get("A"),
                Some("b c"),
                "{line}"
            );
        }
        assert_eq!(
            Variables::parse(r"A=C:\new\x#1").unwrap().get("A"),
            Some(r"C:\new\x#1")
        );
    }

    #[test]
    fn a_bad_line_is_numbered_but_not_shown() {
        for line in ["secret", "A=\"secret", "a secret=1"] {
            let error = Variables::parse(&format!("B=1\n{line}"))
                .err()
                .unwrap()
                .to_string();
            assert!(
                error.contains("line 2") && !error.contains("secret"),
                "{error}"
            );
        }
    }
}
