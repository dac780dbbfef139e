//! `thrice status`, `pause`, `resume`, `reload`, `block` and `unblock`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};

use crate::bot::context::operator_command::Report;
use crate::cli::control::{self, Request, Response};
use crate::config::Sources;
use crate::status::reasons::{ArenaView, IdleView};
use crate::status::{GameLine, JoiningGame, ListedProblem, StatusReport};
use crate::util::text::printable;

pub const TIMEOUT: Duration = Duration::from_secs(10);
/// Of each list in `thrice status`. `--json` has them all.
const SHOWN: usize = 5;

/// `config_flag` is the value of `--config`.
async fn ask(request: &Request, config_flag: Option<&Path>) -> anyhow::Result<Response> {
    let config = Sources::read().and_then(|sources| sources.config(config_flag));
    let data_dir = match &config {
        Ok(config) => config.settings.storage.data_dir.clone(),
        Err(_) => Sources::data_dir_despite_errors(config_flag),
    };
    let response = tokio::time::timeout(TIMEOUT, control::ask(&data_dir, request))
        .await
        .map_err(|_| anyhow!("the bot does not answer; is its process suspended?"))??;
    match (response, config) {
        (Some(response), _) => Ok(response),
        (None, Err(error)) => Err(error),
        (None, Ok(_)) => bail!(
            "no bot is running with the data folder {}. Start one with `thrice run`, or use the \
             running bot's working folder or THRICE_DATA_DIR",
            data_dir.display()
        ),
    }
}

pub async fn command(request: Request, config_flag: Option<&Path>) -> anyhow::Result<()> {
    match ask(&request, config_flag).await? {
        Response::Report(Report::Done(text)) => say!("{text}"),
        Response::Report(Report::Refused(text)) => bail!(text),
        _ => bail!("the running bot gave an unexpected answer; restart it with this version"),
    }
    Ok(())
}

pub async fn status(json: bool, config_flag: Option<&Path>) -> anyhow::Result<()> {
    let Response::Status(report) = ask(&Request::Status, config_flag).await? else {
        bail!("the running bot gave an unexpected answer; restart it with this version");
    };
    if json {
        let text = serde_json::to_string_pretty(&report).context("cannot write JSON")?;
        say!("{text}");
    } else {
        for line in describe(&report) {
            say!("{}", printable(&line, 1000));
        }
    }
    Ok(())
}

fn describe(report: &StatusReport) -> Vec<String> {
    let mut lines = vec![headline(report)];
    if let Some(reason) = &report.exit_reason {
        lines.push(format!("Exiting: {reason}"));
    }
    lines.push(format!(
        "Slots: {} of {} in use. Challenges waiting: {}. Games with bots left today: {}.",
        report.slots_used, report.slots, report.queued, report.bot_games_left
    ));
    if let Some(idle) = &report.idle {
        lines.extend(describe_idle(idle));
    }
    if !report.games.is_empty() || !report.joining.is_empty() {
        lines.push("Games:".to_owned());
        lines.extend(report.games.iter().map(describe_game));
        lines.extend(report.joining.iter().map(describe_joining));
    }
    let arenas = report.arenas.iter().map(describe_arena);
    lines.extend(section("Arenas", arenas.collect()));
    if !report.blocked.is_empty() {
        let names: Vec<&str> = report.blocked.iter().map(|user| user.as_str()).collect();
        lines.push(format!("Blocked: {}", names.join(", ")));
    }
    let declines = report.declines.iter().map(|decline| {
        let (time, challenger) = (utc(decline.at_ms), &decline.challenger);
        format!("{time}  {challenger}  {}: {}", decline.rule, decline.values)
    });
    lines.extend(section("Recent declines", declines.collect()));
    let problems = report.problems.iter().map(describe_problem);
    lines.extend(section("Problems", problems.collect()));
    if let Some(url) = &report.challenge_url {
        lines.push(format!("Challenge it: {url}"));
    }
    lines
}

fn headline(report: &StatusReport) -> String {
    let mut states = vec![if report.connected {
        "connected"
    } else {
        "not connected"
    }];
    if report.paused {
        states.push("paused");
    }
    if report.stopping {
        states.push("stopping");
    }
    let name = report.account.as_deref().unwrap_or("thrice");
    match report.rating {
        Some(rating) => format!("{name} ({rating}): {}", states.join(", ")),
        None => format!("{name}: {}", states.join(", ")),
    }
}

fn describe_idle(idle: &IdleView) -> Vec<String> {
    let resting = idle
        .resting
        .iter()
        .map(|bot| format!("{} until {}", bot.user, utc(bot.until_ms)));
    let mut lines = vec![format!("No live game: {}.", idle.text)];
    lines.extend(section("Resting", resting.collect()));
    lines
}

fn describe_arena(arena: &ArenaView) -> String {
    let ArenaView { id, text, .. } = arena;
    match arena.starts_at_ms {
        Some(start) => format!("{id}  {text}; starts {}", utc(start)),
        None => format!("{id}  {text}"),
    }
}

fn describe_game(game: &GameLine) -> String {
    let mode = if game.rated { "rated" } else { "casual" };
    let mut parts = vec![
        format!("{} against {}", game.color, game.opponent),
        format!("{} {mode}", game.clock),
        format!("move {}", game.plies / 2 + 1),
    ];
    if let Some(level) = game.level {
        parts.push(format!("level {level}"));
    }
    if let Some(millis) = game.our_time_ms {
        let left = humantime::format_duration(Duration::from_secs(millis / 1000));
        parts.push(format!("{left} left"));
    }
    if game.stream_failing {
        parts.push("its stream is failing".to_owned());
    }
    format!("  {}  {}", game.url, parts.join(", "))
}

fn describe_joining(game: &JoiningGame) -> String {
    let opponent = game.opponent.as_deref().unwrap_or("an unknown opponent");
    let state = if game.stream_failing {
        "its stream is failing, and our clock may be running"
    } else {
        "its stream is being opened"
    };
    format!("  {}  against {opponent}, {state}", game.url)
}

fn describe_problem(problem: &ListedProblem) -> String {
    let state = match problem.over_at_ms {
        Some(over_at_ms) => format!("[over at {}] ", utc(over_at_ms)),
        None if problem.ongoing => "[ongoing] ".to_owned(),
        None => String::new(),
    };
    format!("{}  {state}{}", utc(problem.at_ms), problem.text)
}

/// Nothing if there are no entries.
fn section(title: &str, entries: Vec<String>) -> Vec<String> {
    let mut lines = Vec::new();
    if !entries.is_empty() {
        lines.push(format!("{title}:"));
    }
    lines.extend(entries.iter().take(SHOWN).map(|entry| format!("  {entry}")));
    if entries.len() > SHOWN {
        lines.push(format!("  and {} more; see --json", entries.len() - SHOWN));
    }
    lines
}

fn utc(unix_ms: u64) -> String {
    let time = jiff::Timestamp::from_millisecond(unix_ms as i64).unwrap_or_default();
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}
