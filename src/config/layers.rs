//! Lays a file and variables over the defaults, remembering where each value came from.

use std::collections::{BTreeMap, HashMap};

use anyhow::{anyhow, bail};
use toml::{Table, Value};

use super::environment::{CONFIG, TOKEN, TOKEN_FILE, Variables, is_ours};
use super::settings::Settings;
use super::values::{coerce, is_foreign_address};
use crate::util::text::nearest;

const DEFAULTS: &str = include_str!("../../config/default.toml");
/// The settings whose values are never printed.
pub const SECRETS: [&str; 2] = ["arena.passwords", "alerts.webhook"];
/// The origin of a size that thrice chose.
pub const AUTOMATIC: &str = "this machine";
const TABLE_OF_PEERS_KEYS: &str = "docs/deployment.md has ours for the keys of other clients, \
                                   under \"Coming from lichess-bot or BotLi\"";
const SHORT_NAMES: [(&str, &str); 2] = [
    ("LICHESS_URL", "lichess.url"),
    ("THRICE_DATA_DIR", "storage.data_dir"),
];

pub struct Layers {
    table: Table,
    /// Every setting's dotted key, with its default.
    defaults: Table,
    origins: HashMap<String, String>,
    /// A line for each value that a stronger source changes.
    pub overridden: Vec<String>,
}

impl Default for Layers {
    fn default() -> Self {
        let table: Table = DEFAULTS.parse().expect("a test checks the defaults");
        Self {
            defaults: flatten(&table),
            table,
            origins: HashMap::new(),
            overridden: Vec::new(),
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
            let is_yaml = |line: &str| {
                let first_word = line.split_whitespace().next().unwrap_or_default();
                first_word == "---" || first_word.ends_with(':')
            };
            let advice = match text.lines().nth(line - 1) {
                Some(text) if is_yaml(text) => {
                    return anyhow!(
                        "{name}, line {line}: that is YAML, and thrice reads TOML, such as \
                         `level = \"info\"`; {TABLE_OF_PEERS_KEYS}"
                    );
                }
                Some(text) if text.starts_with("```") => "remove the lines of backticks",
                Some(text) if text.contains(['“', '‘']) => "use straight quotes",
                Some(text) if text.contains('\\') => "put a Windows path in single quotes",
                _ => "a setting looks like `level = \"info\"`",
            };
            anyhow!("{name}, line {line}: {}; {advice}", error.message())
        })?;
        for (key, value) in flatten(&table) {
            self.set(&key, &value, name)?;
        }
        Ok(())
    }

    pub fn add_variables(&mut self, variables: &Variables) -> anyhow::Result<()> {
        let with_variable = |key: &String| (variable_name(key), key.clone());
        let mut keys = BTreeMap::from_iter(self.defaults.keys().map(with_variable));
        keys.extend(SHORT_NAMES.map(|(name, key)| (name.to_owned(), key.to_owned())));
        let mut known: Vec<&str> = keys.keys().map(String::as_str).collect();
        known.extend([TOKEN, TOKEN_FILE, CONFIG]);
        for (name, value) in &variables.values {
            let origin = format!("{name} in {}", variables.source);
            if let Some(key) = keys.get(name) {
                if !value.is_empty() || self.may_be_empty(key) {
                    self.set(key, &value.as_str().into(), &origin)?;
                }
            } else if is_ours(name) && !known.contains(&name.as_str()) {
                // Others may be innocent: Kubernetes sets `THRICE_PORT` and more for a service
                // called thrice.
                let upper = name.to_uppercase();
                let misspelt = closest(&upper, known.iter().copied())
                    .filter(|known| strsim::damerau_levenshtein(&upper, known) <= 2);
                if misspelt.is_some() || upper.starts_with("THRICE_") && upper.contains("__") {
                    let key = upper["THRICE_".len()..].replace("__", ".").to_lowercase();
                    let similar = self.similar_key(&key).map(variable_name);
                    return Err(no_setting(&origin, misspelt.or(similar.as_deref())));
                }
            }
        }
        Ok(())
    }

    /// The setting that an unknown key was meant to be, though it may be in the wrong section.
    fn similar_key(&self, key: &str) -> Option<&str> {
        let keys = || self.defaults.keys().map(String::as_str);
        let meant = nearest(last_part(key), keys().map(last_part))?;
        closest(key, keys().filter(|known| last_part(known) == meant))
    }

    fn may_be_empty(&self, key: &str) -> bool {
        let texts = [
            "chat.greeting",
            "chat.goodbye",
            "status.listen",
            "alerts.webhook",
        ];
        self.defaults.get(key).is_some_and(Value::is_array) || texts.contains(&key)
    }

    pub fn set(&mut self, key: &str, value: &Value, origin: &str) -> anyhow::Result<()> {
        if key.contains("://") {
            bail!("{origin}: a web address is no setting; a webhook goes in alerts.webhook");
        }
        let Some(default) = self.defaults.get(key) else {
            if key.to_lowercase().contains("token") {
                bail!(
                    "{origin}: {key} is no setting; give the token as {TOKEN} in .env or the \
                     environment"
                );
            }
            let meant = self.similar_key(key);
            return Err(no_setting(&format!("{origin}: {key}"), meant));
        };
        if !SECRETS.contains(&key) && holds_foreign_address(value, default) {
            bail!(
                "{origin}: {key}: is not the place for this web address, which may be a secret and \
                 is not shown; a webhook goes in alerts.webhook"
            );
        }
        let value =
            coerce(key, value, default).map_err(|problem| anyhow!("{origin}: {key}: {problem}"))?;
        let (section, rest) = key.split_once('.').unwrap_or_default();
        let mut slot = &mut self.table[section];
        for part in rest.split('.') {
            slot = &mut slot[part];
        }
        if let Some(weaker) = self.origins.get(key)
            && *slot != value
            && origin != AUTOMATIC
        {
            self.overridden
                .push(format!("{key} from {weaker}, which {origin} overrides"));
        }
        *slot = value;
        self.origins.insert(key.to_owned(), origin.to_owned());
        Ok(())
    }

    /// Every setting's dotted key and value, always in the same order.
    pub fn values(&self) -> Table {
        flatten(&self.table)
    }

    /// A settings file that means the same on any machine: automatic sizes stay 0.
    pub fn to_toml(&self) -> String {
        let mut text = String::new();
        let mut current_section = String::new();
        for (key, value) in flatten(&self.table) {
            let is_default = self.defaults.get(&key) == Some(&value);
            let (section, name) = key.rsplit_once('.').unwrap_or_default();
            if section != current_section {
                text += &format!("\n[{section}]\n");
                current_section = section.to_owned();
            }
            if self.origins.get(&key).is_some_and(|it| it == AUTOMATIC) {
                text += &format!("{name} = 0  # automatic: {value} on this machine\n");
            } else if SECRETS.contains(&key.as_str()) && !is_default {
                text += &format!("# {name} is set, but is a secret and not shown\n");
            } else {
                text += &format!("{name} = {value}\n");
            }
        }
        text.trim_start().to_owned()
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        let settings = serde_path_to_error::deserialize(self.table.clone()).map_err(|error| {
            let path = error.path().to_string();
            let key = path.split('[').next().unwrap_or_default();
            self.blame(key, error.inner().message())
        })?;
        super::checks::check(&settings).map_err(|(key, problem)| self.blame(&key, &problem))?;
        Ok(settings)
    }

    fn blame(&self, key: &str, problem: &str) -> anyhow::Error {
        match self.origins.get(key) {
            Some(origin) => anyhow!("{origin}: {key}: {problem}"),
            None => anyhow!("{key}: {problem}"),
        }
    }
}

fn holds_foreign_address(value: &Value, default: &Value) -> bool {
    match value {
        Value::String(list) if default.is_array() => list.split(',').any(is_foreign_address),
        Value::String(text) => is_foreign_address(text),
        Value::Array(items) => items
            .iter()
            .any(|item| holds_foreign_address(item, default)),
        _ => false,
    }
}

fn no_setting(what: &str, meant: Option<&str>) -> anyhow::Error {
    match meant {
        Some(meant) => anyhow!("{what} is no setting; did you mean {meant}?"),
        None => anyhow!(
            "{what} is no setting; config/default.toml lists them, and {TABLE_OF_PEERS_KEYS}"
        ),
    }
}

fn closest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    known.min_by_key(|known| strsim::damerau_levenshtein(name, known))
}

fn last_part(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}

fn variable_name(key: &str) -> String {
    format!("THRICE_{}", key.to_uppercase().replace('.', "__"))
}

/// With dotted keys in place of sections.
fn flatten(table: &Table) -> Table {
    let mut entries = Table::new();
    for (key, value) in table {
        if let Value::Table(section) = value {
            for (rest, value) in flatten(section) {
                entries.insert(format!("{key}.{rest}"), value);
            }
        } else {
            entries.insert(key.clone(), value.clone());
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lichess::Id;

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
        let variables = "THRICE_CHALLENGE__CONCURRENCY=5
            THRICE_CHALLENGE__BOTS__RATED=No
            THRICE_CHALLENGE__BLOCK_LIST=a, 123
            THRICE_PORT=tcp://x";
        let challenge = load(file, variables).unwrap().challenge;
        assert_eq!(
            (
                challenge.concurrency,
                challenge.queue_size,
                challenge.queue_time.as_secs()
            ),
            (5, 7, 90)
        );
        assert!(!challenge.bots.rated && challenge.humans.rated);
        let is_listed = |name| {
            challenge
                .block_list
                .names(&Id::from_typed_name(name).unwrap())
        };
        assert_eq!(["A", "123", "b"].map(is_listed), [true, true, false]);
    }

    #[test]
    fn a_webhook_under_any_other_key_is_refused_and_not_shown() {
        let address = "https://hooks.example/api/SECRET";
        let mut cases = vec![(format!("[alerts]\n\"{address}\" = 1"), String::new())];
        for (key, _) in Layers::default().values() {
            if !SECRETS.contains(&key.as_str()) {
                cases.push((format!("{key} = \"{address}\""), String::new()));
                cases.push((format!("{key} = [\"{address}\"]"), String::new()));
                cases.push((String::new(), format!("{}={address}", variable_name(&key))));
            }
        }
        for (file, variables) in cases {
            let error = load(&file, &variables).unwrap_err();
            assert!(error.contains("goes in alerts.webhook"), "{error}");
            assert!(!error.contains("SECRET"), "{error}");
        }
        assert!(load(&format!("alerts.webhook = \"{address}\""), "").is_ok());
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
                "THRICE_LOG__FORMAT in .env: log.format: \"jsno\" is not one of text, json; \
                 did you mean json?",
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
            (
                "challenge.block_list = [\"https://lichess.org/@/Pest/all\"]",
                "",
                "challenge.block_list: that is the address of a profile; give only the name, \
                 \"Pest\"",
            ),
            (
                "",
                "THRICE_CHALLENGE__ALLOW_LIST=a, lichess.org/Friend",
                "is not a Lichess name",
            ),
            ("```toml\n[log]\n```", "", "remove the lines of backticks"),
            ("log.level = “info”", "", "use straight quotes"),
            ("storage.data_dir = \"C:\\data\"", "", "in single quotes"),
            ("\n\n[log", "", "my.toml, line 3"),
            ("token = \"x\"", "", "give the token as LICHESS_BOT_TOKEN"),
        ] {
            let error = load(file, variables).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
