//! Reads what people write for a setting as the type that its default has.

use humantime::parse_duration;
use toml::Value;

use crate::lichess::BOT_GAMES_PER_DAY;
use crate::util::text::{excerpt, has_unreadable_bytes, nearest};

const MAX_NUMBER: i64 = 1_000_000;
/// The least and the most of each number that has limits of its own.
const NUMBER_LIMITS: [(&str, i64, i64); 9] = [
    // With fewer, chat and declines would not get through.
    ("lichess.calls_per_minute", 30, MAX_NUMBER),
    ("engine.threads", 0, 256),
    ("engine.hash_mb", 0, 262_144),
    // Lichess lists no more than 50 running games.
    ("challenge.concurrency", 0, 50),
    ("challenge.correspondence_games", 0, 40),
    ("challenge.queue_size", 0, 100),
    ("game.level_moves", 1, MAX_NUMBER),
    ("matchmaking.games_per_day", 0, BOT_GAMES_PER_DAY as i64),
    ("review.kilonodes", 1, MAX_NUMBER),
];
/// The least and the most of the times whose keys end so. No game could use more: Lichess's longest
/// clock is three hours, and its longest increment three minutes.
const TIME_LIMITS: [(&str, &str, &str); 13] = [
    ("lichess.event_silence", "1s", "10m"),
    ("lichess.poll_interval", "1s", "1h"),
    ("lichess.event_renewal", "1s", "365days"),
    ("engine.move_overhead", "0s", "5s"),
    ("engine.reserve", "0s", "5m"),
    ("engine.max_move_time", "1ms", "3h"),
    ("challenge.queue_time", "0s", "3h"),
    ("challenge.start_timeout", "0s", "10m"),
    (".min_initial", "0s", "3h"),
    (".min_increment", "0s", "3m"),
    ("game.abort_bot_after", "0s", "1h"),
    ("game.abort_human_after", "0s", "1h"),
    ("matchmaking.timeout", "100ms", "3h"),
];

pub fn not_among(text: &str, choices: &[&str]) -> String {
    let problem = format!("{} is not one of {}", excerpt(text), choices.join(", "));
    match nearest(text, choices.iter().copied()) {
        Some(meant) => format!("{problem}; did you mean {meant}?"),
        None => problem,
    }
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
            && !url.path().starts_with(super::types::ARENA_PATH)
            && (url.path() != "/" || url.query().is_some())
    })
}

/// `given` as a value like `default`. The environment has only strings, so those are parsed.
pub fn coerce(key: &str, given: &Value, default: &Value) -> Result<Value, String> {
    let text = match given {
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) if default.is_array() => {
            return items
                .iter()
                .map(|item| coerce(key, item, &"".into()))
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
            let limits = NUMBER_LIMITS.into_iter().find(|(name, ..)| *name == key);
            let (_, least, most) = limits.unwrap_or((key, 0, MAX_NUMBER));
            match text.parse() {
                Ok(number) if (least..=most).contains(&number) => Ok(Value::Integer(number)),
                _ => Err(format!(
                    "{} is not a whole number from {least} to {most}",
                    excerpt(&text)
                )),
            }
        }
        Value::Array(_) => {
            let items = text
                .trim_matches(['[', ']'])
                .split([',', '\n'])
                .map(|item| item.trim().trim_matches(['"', '\'']));
            Ok(items
                .filter(|item| !item.is_empty())
                .collect::<Vec<&str>>()
                .into())
        }
        Value::String(default) if parse_duration(default).is_ok() => {
            time_within_limits(key, &text).map(Value::String)
        }
        _ => Ok(with_home(&text).into()),
    }
}

/// The time with its unit, which for a bare number is seconds.
fn time_within_limits(key: &str, text: &str) -> Result<String, String> {
    let limits = TIME_LIMITS.into_iter().find(|(end, ..)| key.ends_with(end));
    let (_, least, most) = limits.unwrap_or((key, "0s", "365days"));
    let parse = |text: &str| parse_duration(text).ok();
    let is_allowed = |text: &str| (parse(least)..=parse(most)).contains(&parse(text));
    let is_bare = text.parse::<f64>().is_ok();
    let time = format!("{text}{}", if is_bare { "s" } else { "" });
    if is_allowed(&time) {
        return Ok(time);
    }
    let problem = if parse(&time).is_none() {
        "is not a time, such as \"500ms\", \"30s\" or \"5m\"".to_owned()
    } else if parse(&time) < parse(least) {
        format!("is too short; the least is {least}")
    } else if is_bare && is_allowed(&format!("{text}ms")) {
        format!("counts as seconds, and the most is {most}; for milliseconds, write \"{text}ms\"")
    } else {
        format!("is too long; the most is {most}")
    };
    Err(format!("{} {problem}", excerpt(text)))
}
