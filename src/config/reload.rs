//! Compares settings that were read again with those in force.

use std::collections::BTreeSet;

use toml::Value;

use super::Config;
use super::layers::SECRETS;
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

impl Config {
    /// Takes on all of `fresh` that a running bot can, and gives a line for each change.
    pub fn update(&mut self, mut fresh: Config, has_new_token: bool) -> anyhow::Result<String> {
        let (mut applied, mut need_restart) = (Vec::new(), Vec::new());
        let overridden = fresh.layers.overridden.iter();
        let overridden = Vec::from_iter(overridden.map(|value| format!("Has no effect: {value}")));
        let pairs = self.layers.values().into_iter().zip(fresh.layers.values());
        for ((key, old), (_, new)) in pairs {
            if old == new {
                continue;
            }
            let change = describe_change(&key, &old, &new);
            if FIXED_AT_START.contains(&key.as_str()) {
                fresh.layers.set(&key, &old, "the running bot")?;
                need_restart.push(format!("Needs a restart: {key}: {change}"));
            } else {
                applied.push(format!("Changed: {key}: {change}"));
            }
        }
        if applied.is_empty() {
            applied.push("Nothing in force has changed.".to_owned());
        }
        if has_new_token {
            need_restart.push("Needs a restart: the token".to_owned());
        }
        fresh.settings = fresh.layers.settings()?;
        *self = fresh;
        Ok([applied, need_restart, overridden].concat().join("\n"))
    }
}

/// A list may be too long to show, so only what it gained and lost is.
fn describe_change(key: &str, old: &Value, new: &Value) -> String {
    if SECRETS.contains(&key) {
        return "[secret] -> [secret]".to_owned();
    }
    if !new.is_array() {
        let shown = |value: &Value| printable(&value.to_string(), 200);
        return format!("{} -> {}", shown(old), shown(new));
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
