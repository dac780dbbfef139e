//! Rules on the settings as a whole. `values.rs` has the limits on numbers and times.

use super::Settings;
use crate::lichess::MAX_CHAT;

/// The key at fault and what is wrong with it.
type Fault = (String, String);

pub fn check(settings: &Settings) -> Result<(), Fault> {
    let (lichess, matchmaking) = (&settings.lichess, &settings.matchmaking);
    require(
        lichess.allow_http || !lichess.url.is_exposed(),
        "lichess.url",
        "would send the token unencrypted; use https://, or set lichess.allow_http = true",
    )?;
    for (key, text) in [
        ("chat.greeting", &settings.chat.greeting),
        ("chat.goodbye", &settings.chat.goodbye),
    ] {
        require(
            text.chars().count() <= MAX_CHAT,
            key,
            &format!("is longer than the {MAX_CHAT} characters that Lichess allows"),
        )?;
    }
    for (section, rules) in [
        ("challenge.humans", &settings.challenge.humans),
        ("challenge.bots", &settings.challenge.bots),
    ] {
        ordered(section, "initial", rules.min_initial <= rules.max_initial)?;
        ordered(
            section,
            "increment",
            rules.min_increment <= rules.max_increment,
        )?;
        ordered(section, "rating", rules.min_rating <= rules.max_rating)?;
    }
    ordered(
        "matchmaking",
        "rating",
        matchmaking.min_rating <= matchmaking.max_rating,
    )?;
    let is_joined = |arena| settings.arena.join.contains(arena);
    let not_joined = "names an arena that is not in arena.join; add it there, or remove it here";
    for entry in &settings.arena.passwords {
        require(is_joined(&entry.arena), "arena.passwords", not_joined)?;
    }
    for entry in &settings.arena.teams {
        require(is_joined(&entry.arena), "arena.teams", not_joined)?;
    }
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
    for host in &settings.status.hosts {
        require(
            host.chars().all(is_in_a_name),
            "status.hosts",
            &format!(
                "{} is not one name, such as \"bot.example.org\"; give only the name, with no \
                 scheme, port or path",
                crate::util::text::excerpt(host)
            ),
        )?;
    }
    require(
        !matchmaking.clocks.is_empty(),
        "matchmaking.clocks",
        "needs at least one clock, such as \"3+2\"",
    )
}

fn ordered(section: &str, quantity: &str, holds: bool) -> Result<(), Fault> {
    require(
        holds,
        &format!("{section}.min_{quantity}"),
        &format!("is above {section}.max_{quantity}; lower the one or raise the other"),
    )
}

fn require(holds: bool, key: &str, problem: &str) -> Result<(), Fault> {
    if holds {
        Ok(())
    } else {
        Err((key.to_owned(), problem.to_owned()))
    }
}
