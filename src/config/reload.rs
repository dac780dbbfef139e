//! Compares settings that were read again with those in force.

use std::collections::BTreeSet;
use std::fmt;

use toml::Value;

use super::Config;
use super::layers::{SECRETS, shown};
use super::types::names_in;
use crate::util::text::printable;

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
            let change = format!("{key}: {}", describe_change(&key, &old, &new));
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

/// A list may be too long to show, so only what it gained and lost is.
fn describe_change(key: &str, old: &Value, new: &Value) -> String {
    if !new.is_array() || SECRETS.contains(&key) {
        return format!("{} -> {}", shown(key, old), shown(key, new));
    }
    let mut parts = Vec::new();
    for (verb, list, other) in [("added", new, old), ("removed", old, new)] {
        let others = BTreeSet::from_iter(names(other));
        let only_here = Vec::from_iter(names(list).filter(|name| !others.contains(name)));
        if !only_here.is_empty() {
            parts.push(format!("{verb} {}", printable(&only_here.join(", "), 2000)));
        }
    }
    if parts.is_empty() {
        "the same entries, written another way".to_owned()
    } else {
        parts.join("; ")
    }
}

fn names(list: &Value) -> impl Iterator<Item = &str> {
    let entries = list.as_array().into_iter().flatten();
    entries.filter_map(Value::as_str).flat_map(names_in)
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
