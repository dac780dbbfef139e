//! Reads what people write for a setting as the type that its default has.

use std::time::Duration;

use toml::Value;

use crate::text::{has_unreadable_bytes, nearest};

const MAX_NUMBER: i64 = 1_000_000;
const MAX_TIME: Duration = Duration::from_secs(365 * 24 * 3600);

pub fn not_among(text: &str, choices: &[&str]) -> String {
    let nearest = nearest(text, choices.iter().copied()).unwrap_or_default();
    format!(
        "{text:?} is not one of {}; did you mean {nearest}?",
        choices.join(", ")
    )
}

/// A leading `~/` means the home folder, as it does to a shell.
pub fn with_home(text: &str) -> String {
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest).display().to_string(),
        _ => text.to_owned(),
    }
}

/// Whether `text` is a web address that could be a webhook's. Those of Lichess are not.
pub fn is_foreign_address(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    url::Url::parse(text).is_ok_and(|url| {
        ["http", "https"].contains(&url.scheme())
            && url.host_str() != Some("lichess.org")
            && (url.path() != "/" || url.query().is_some())
    })
}

/// `given` as a value like `default`. The environment has only strings, so those are parsed.
pub fn coerce(given: &Value, default: &Value) -> Result<Value, String> {
    let text = match given {
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) if default.is_array() => {
            return items
                .iter()
                .map(|item| coerce(item, &"".into()))
                .collect::<Result<_, _>>()
                .map(Value::Array);
        }
        Value::Array(_) | Value::Table(_) => {
            return Err(format!(
                "expected a value like {default}, not a list or a section"
            ));
        }
        other => other.to_string(),
    };
    if has_unreadable_bytes(&text) {
        return Err("has a character that cannot be read; save the file as UTF-8".to_owned());
    }
    match default {
        Value::Boolean(_) => match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true.into()),
            "false" | "no" | "off" | "0" => Ok(false.into()),
            _ => Err(not_among(&text, &["true", "false"])),
        },
        Value::Integer(_) => {
            let number = text
                .parse()
                .ok()
                .filter(|number| (0..=MAX_NUMBER).contains(number));
            number
                .map(Value::Integer)
                .ok_or_else(|| format!("{text:?} is not a whole number from 0 to {MAX_NUMBER}"))
        }
        Value::Array(_) => {
            let items = text
                .trim_matches(['[', ']'])
                .split(',')
                .map(|item| item.trim().trim_matches(['"', '\'']));
            Ok(items
                .filter(|item| !item.is_empty())
                .collect::<Vec<&str>>()
                .into())
        }
        Value::String(default) if humantime::parse_duration(default).is_ok() => {
            let text = if text.parse::<f64>().is_ok() {
                format!("{text}s")
            } else {
                text
            };
            match humantime::parse_duration(&text) {
                Ok(time) if time <= MAX_TIME => Ok(text.into()),
                _ => Err(format!(
                    "{text:?} is not a time of up to a year, such as \"500ms\", \"30s\" or \"5m\""
                )),
            }
        }
        _ => Ok(with_home(&text).into()),
    }
}
