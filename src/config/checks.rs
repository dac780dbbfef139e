//! Limits on settings, and rules that tie several together.

use std::time::Duration;

use super::Settings;
use crate::lichess::{BOT_GAMES_PER_DAY, MAX_CHAT};

/// The key at fault and what is wrong with it.
type Fault = (String, String);

pub fn check(settings: &Settings) -> Result<(), Fault> {
    let Settings {
        lichess,
        engine,
        challenge,
        game,
        matchmaking,
        arena,
        chat,
        review,
        status,
        ..
    } = settings;
    require(
        lichess.allow_http || !lichess.url.is_exposed(),
        "lichess.url",
        "would send the token unencrypted; use https://, or set lichess.allow_http = true",
    )?;
    for (key, value, most) in [
        ("engine.threads", engine.threads, 256),
        ("engine.hash_mb", engine.hash_mb, 262_144),
        // Lichess lists no more than 50 running games.
        ("challenge.concurrency", challenge.concurrency, 50),
        (
            "challenge.correspondence_games",
            challenge.correspondence_games,
            40,
        ),
        ("challenge.queue_size", challenge.queue_size, 100),
        (
            "matchmaking.games_per_day",
            matchmaking.games_per_day,
            BOT_GAMES_PER_DAY,
        ),
    ] {
        require(
            value <= most,
            key,
            &format!("{value} is too high; the most is {most}"),
        )?;
    }
    for (key, value, least) in [
        ("lichess.event_silence", lichess.event_silence, 1000),
        ("lichess.poll_interval", lichess.poll_interval, 1000),
        ("lichess.event_renewal", lichess.event_renewal, 1000),
        ("engine.max_move_time", engine.max_move_time, 1),
        ("matchmaking.timeout", matchmaking.timeout, 100),
    ] {
        let least = Duration::from_millis(least);
        require(
            value >= least,
            key,
            &format!(
                "is too short; the least is {}",
                humantime::format_duration(least)
            ),
        )?;
    }
    for (key, text) in [
        ("chat.greeting", &chat.greeting),
        ("chat.goodbye", &chat.goodbye),
    ] {
        require(
            text.chars().count() <= MAX_CHAT,
            key,
            &format!("is longer than the {MAX_CHAT} characters that Lichess allows"),
        )?;
    }
    for (section, rules) in [
        ("challenge.humans", &challenge.humans),
        ("challenge.bots", &challenge.bots),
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
    require(
        lichess.calls_per_minute >= 30,
        "lichess.calls_per_minute",
        "is too low for chat and declines to get through; the least is 30",
    )?;
    let with_password = arena
        .passwords
        .iter()
        .map(|entry| ("arena.passwords", &entry.arena));
    let with_team = arena
        .teams
        .iter()
        .map(|entry| ("arena.teams", &entry.arena));
    for (key, id) in with_password.chain(with_team) {
        require(
            arena.join.contains(id),
            key,
            "names an arena that is not in arena.join; add it there, or remove it here",
        )?;
    }
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
    require(
        status
            .hosts
            .iter()
            .all(|host| host.chars().all(is_in_a_name)),
        "status.hosts",
        "give only the name, such as \"bot.example.org\", with no scheme, port or path",
    )?;
    require(
        review.kilonodes > 0,
        "review.kilonodes",
        "must be at least 1",
    )?;
    require(
        game.even_moves > 0,
        "game.level_moves",
        "must be at least 1",
    )?;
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
