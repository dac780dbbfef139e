//! Compares settings that were read again with those in force.

use std::fmt;

use super::Config;
use super::layers::shown;

/// A running bot keeps these as they were when it started.
const FIXED_AT_START: [&str; 7] = [
    "lichess.url",
    "lichess.allow_http",
    "storage.data_dir",
    "status.listen",
    "status.hosts",
    "status.unhealthy_after",
    "log.format",
];

/// Each entry is a line for the operator.
#[derive(Debug, Default)]
pub struct Changes {
    pub applied: Vec<String>,
    pub need_restart: Vec<String>,
    /// Values that a stronger source overrides.
    pub overridden: Vec<String>,
}

impl Config {
    /// Takes on all of `fresh` that a running bot can.
    pub fn update(&mut self, mut fresh: Config) -> anyhow::Result<Changes> {
        let mut changes = Changes {
            overridden: fresh.layers.overridden.clone(),
            ..Changes::default()
        };
        let pairs = self.layers.values().into_iter().zip(fresh.layers.values());
        for ((key, old), (_, new)) in pairs {
            if old == new {
                continue;
            }
            let change = format!("{key}: {} -> {}", shown(&key, &old), shown(&key, &new));
            if FIXED_AT_START.contains(&key.as_str()) {
                fresh.layers.set(&key, &old, "the running bot")?;
                changes.need_restart.push(change);
            } else {
                changes.applied.push(change);
            }
        }
        fresh.settings = fresh.layers.settings()?;
        *self = fresh;
        Ok(changes)
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        if self.applied.is_empty() {
            lines.push("Nothing in force has changed.".to_owned());
        }
        for (label, entries) in [
            ("Changed", &self.applied),
            ("Needs a restart", &self.need_restart),
            ("Has no effect", &self.overridden),
        ] {
            lines.extend(entries.iter().map(|entry| format!("{label}: {entry}")));
        }
        f.write_str(&lines.join("\n"))
    }
}
