//! Lays a file and variables over the defaults, remembering where each value came from.

use std::collections::HashMap;

use anyhow::{anyhow, bail};
use toml::{Table, Value};

use super::environment::{CONFIG, TOKEN, TOKEN_FILE, Variables};
use super::settings::Settings;
use super::values::coerce;
use crate::text::nearest;

const DEFAULTS: &str = include_str!("../../config/default.toml");
const SHORT_NAMES: [(&str, &str); 2] = [
    ("LICHESS_URL", "lichess.url"),
    ("THRICE_DATA_DIR", "storage.data_dir"),
];

pub struct Layers {
    pub table: Table,
    /// Every setting's dotted key, with its default.
    defaults: Vec<(String, Value)>,
    origins: HashMap<String, String>,
}

impl Default for Layers {
    fn default() -> Self {
        let table: Table = DEFAULTS.parse().expect("a test checks the defaults");
        Self {
            defaults: flatten(&table),
            table,
            origins: HashMap::new(),
        }
    }
}

impl Layers {
    pub fn add_file(&mut self, name: &str, text: &str) -> anyhow::Result<()> {
        // The parser's own report quotes the line, which could hold a token.
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = error.span().map_or(&[][..], |span| {
                &text.as_bytes()[..span.start.min(text.len())]
            });
            let line = before.split(|&byte| byte == b'\n').count();
            anyhow!(
                "{name}, line {line}: {}; a setting looks like `level = \"info\"`",
                error.message()
            )
        })?;
        flatten(&table)
            .iter()
            .try_for_each(|(key, value)| self.set(key, value, name))
    }

    pub fn add_variables(&mut self, variables: &Variables) -> anyhow::Result<()> {
        let mut names: Vec<(String, String)> = self
            .defaults
            .iter()
            .map(|(key, _)| (variable_name(key), key.clone()))
            .collect();
        names.extend(SHORT_NAMES.map(|(name, key)| (name.to_owned(), key.to_owned())));
        let known = || {
            names
                .iter()
                .map(|(name, _)| name.as_str())
                .chain([TOKEN, TOKEN_FILE, CONFIG])
        };
        for (name, value) in &variables.values {
            let (origin, upper) = (
                format!("{name} in {}", variables.source),
                name.to_uppercase(),
            );
            if let Some((_, key)) = names.iter().find(|(known, _)| known == name) {
                if !value.is_empty() || self.may_be_empty(key) {
                    self.set(key, &value.as_str().into(), &origin)?;
                }
            } else if (upper.starts_with("THRICE_") || upper.starts_with("LICHESS_"))
                && !known().any(|known| known == name)
            {
                let closest = known()
                    .min_by_key(|known| strsim::damerau_levenshtein(&upper, known))
                    .unwrap_or_default();
                // Others may be innocent: Kubernetes sets THRICE_PORT and more for a service called thrice.
                if upper.starts_with("THRICE_") && upper.contains("__")
                    || strsim::damerau_levenshtein(&upper, closest) <= 2
                {
                    bail!("{origin} is no setting; did you mean {closest}?");
                }
            }
        }
        Ok(())
    }

    fn may_be_empty(&self, key: &str) -> bool {
        let is_list = self
            .defaults
            .iter()
            .any(|(known, default)| known == key && default.is_array());
        is_list || ["chat.greeting", "chat.goodbye", "status.listen"].contains(&key)
    }

    pub fn set(&mut self, key: &str, value: &Value, origin: &str) -> anyhow::Result<()> {
        let Some((_, default)) = self.defaults.iter().find(|(known, _)| known == key) else {
            if key.to_lowercase().contains("token") {
                bail!(
                    "{origin}: {key} is no setting; give the token as {TOKEN} in .env or the environment"
                );
            }
            let keys = || self.defaults.iter().map(|(key, _)| key.as_str());
            let leaf = |key: &str| key.rsplit('.').next().map(str::to_owned);
            let misplaced = nearest(key, keys().filter(|known| leaf(known) == leaf(key)));
            bail!(
                "{origin}: {key} is no setting; did you mean {}?",
                misplaced.or(nearest(key, keys())).unwrap_or_default()
            );
        };
        let value =
            coerce(value, default).map_err(|problem| anyhow!("{origin}: {key}: {problem}"))?;
        let (section, rest) = key.split_once('.').unwrap_or_default();
        if let Some(slot) = rest
            .split('.')
            .fold(self.table.get_mut(section), |value, part| {
                value?.get_mut(part)
            })
        {
            *slot = value;
        }
        self.origins.insert(key.to_owned(), origin.to_owned());
        Ok(())
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        let settings = serde_path_to_error::deserialize(self.table.clone()).map_err(|error| {
            let path = error.path().to_string();
            self.blame(
                path.split('[').next().unwrap_or_default(),
                error.inner().message(),
            )
        })?;
        super::checks::check(&settings).map_err(|(key, problem)| self.blame(&key, &problem))?;
        Ok(settings)
    }

    fn blame(&self, key: &str, problem: &str) -> anyhow::Error {
        anyhow!(
            "{}{key}: {problem}",
            self.origins
                .get(key)
                .map(|origin| format!("{origin}: "))
                .unwrap_or_default()
        )
    }
}

fn variable_name(key: &str) -> String {
    format!("THRICE_{}", key.to_uppercase().replace('.', "__"))
}

fn flatten(table: &Table) -> Vec<(String, Value)> {
    let entries = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) => flatten(inner)
            .into_iter()
            .map(|(rest, value)| (format!("{key}.{rest}"), value))
            .collect(),
        _ => vec![(key.clone(), value.clone())],
    };
    table.iter().flat_map(entries).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, variables: &str) -> Result<Settings, String> {
        let mut layers = Layers::default();
        let result = layers
            .add_file("my.toml", file)
            .and_then(|()| layers.add_variables(&Variables::parse(variables)?));
        result
            .and_then(|()| layers.settings())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn variables_override_the_file_and_take_its_types() {
        let file = "[challenge]\nconcurrency = 3\nqueue_time = 90\nqueue_size = 7";
        let variables = "THRICE_CHALLENGE__CONCURRENCY=5\nTHRICE_CHALLENGE__BOTS__RATED=No\nTHRICE_CHALLENGE__BLOCK_LIST=\"a\", \"123\"\nTHRICE_PORT=tcp://x";
        let challenge = load(file, &variables.replace('"', "")).unwrap().challenge;
        assert_eq!(
            (
                challenge.concurrency,
                challenge.queue_size,
                challenge.queue_time.as_secs()
            ),
            (5, 7, 90)
        );
        assert!(!challenge.bots.rated && challenge.humans.rated);
        assert_eq!(challenge.block_list, ["a", "123"]);
    }

    #[test]
    fn errors_name_the_source_the_key_and_the_nearest_choice() {
        for (file, variables, expected) in [
            (
                "[challenge]\nconcurency = 2",
                "",
                "my.toml: challenge.concurency is no setting; did you mean challenge.concurrency?",
            ),
            ("concurrency = 2", "", "did you mean challenge.concurrency?"),
            (
                "",
                "THRICE_CHALLENGE_CONCURRENCY=2",
                "did you mean THRICE_CHALLENGE__CONCURRENCY?",
            ),
            (
                "",
                "THRICE_LOG__FORMAT=jsno",
                "THRICE_LOG__FORMAT in .env: log.format: \"jsno\" is not one of text, json; did you mean json?",
            ),
            ("", "THRICE_ENGINE__PONDER=ture", "did you mean true?"),
            (
                "",
                "THRICE_ENGINE__THREADS=-1",
                "engine.threads: \"-1\" is not a whole number",
            ),
            (
                "[shutdown]\ndrain_limit = \"soon\"",
                "",
                "shutdown.drain_limit: \"soon\" is not a time",
            ),
            (
                "[matchmaking]\nclocks = [\"3+2\", \"2.2+0\"]",
                "",
                "my.toml: matchmaking.clocks: \"2.2+0\"",
            ),
            (
                "[challenge.bots]\nmin_rating = 5000",
                "",
                "challenge.bots.min_rating: is above challenge.bots.max_rating",
            ),
            ("", "LICHESS_URL=http://example.org", "lichess.allow_http"),
            ("\n\n[log", "", "my.toml, line 3"),
            ("token = \"x\"", "", "give the token as LICHESS_BOT_TOKEN"),
        ] {
            let error = load(file, variables).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
