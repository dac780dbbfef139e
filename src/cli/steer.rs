//! `thrice status`, `pause`, `resume`, `reload`, `block` and `unblock`.

use std::path::Path;
use std::time::Duration;

use anyhow::bail;

use crate::bot::context::operator_command::Report;
use crate::cli::control::{self, Request, Response};
use crate::config::Sources;
use crate::status::reasons::{ArenaView, RecentDecline, RestingBot};
use crate::status::{GameLine, JoiningGame, ListedProblem, StatusReport};
use crate::util::text::printable;
use crate::util::time::rounded;

/// Of each list in `thrice status`. `--json` has them all.
const SHOWN: usize = 5;

/// `config_flag` is the value of `--config`.
async fn ask(request: &Request, config_flag: Option<&Path>) -> anyhow::Result<Response> {
    let config = Sources::read().and_then(|sources| sources.config(config_flag));
    let data_dir = Sources::data_dir(&config, config_flag);
    match (control::ask_briefly(&data_dir, request).await?, config) {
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
        say!("{}", serde_json::to_string_pretty(&report)?);
    } else {
        show_status(&report);
    }
    Ok(())
}

fn show_status(report: &StatusReport) {
    show(headline(report));
    if let Some(reason) = &report.exit_reason {
        show(format!("Exiting: {reason}"));
    }
    show(format!(
        "Slots: {} of {} in use. Challenges waiting: {}. Games with bots left today: {}.",
        report.slots_used, report.slots, report.queued, report.bot_games_left
    ));
    if let Some(idle) = &report.idle {
        show(format!("No live game: {}.", idle.text));
        let describe =
            |bot: &RestingBot| format!("{} until {}: {}", bot.user, utc(bot.until_ms), bot.why);
        show_section("Resting", &idle.resting, describe);
    }
    if !report.games.is_empty() || !report.joining.is_empty() {
        show("Games:".to_owned());
        let games = report.games.iter().map(describe_game);
        for line in games.chain(report.joining.iter().map(describe_joining)) {
            show(line);
        }
    }
    show_section("Arenas", &report.arenas, describe_arena);
    if !report.blocked.is_empty() {
        let names: Vec<&str> = report.blocked.iter().map(|user| user.as_str()).collect();
        show(format!("Blocked: {}", names.join(", ")));
    }
    show_section("Recent declines", &report.declines, describe_decline);
    show_section("Problems", &report.problems, describe_problem);
    if let Some(url) = &report.challenge_url {
        show(format!("Challenge it: {url}"));
    }
}

fn headline(report: &StatusReport) -> String {
    let name = report.account.as_deref().unwrap_or("thrice");
    let rating = report.rating.map_or(String::new(), |it| format!(" ({it})"));
    let connection = if report.connected {
        "connected"
    } else {
        "not connected"
    };
    let paused = if report.paused { ", paused" } else { "" };
    let stopping = if report.stopping { ", stopping" } else { "" };
    format!("{name}{rating}: {connection}{paused}{stopping}")
}

fn describe_decline(decline: &RecentDecline) -> String {
    let (time, challenger) = (utc(decline.at_ms), &decline.challenger);
    format!("{time}  {challenger}  {}: {}", decline.rule, decline.values)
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
        parts.push(format!("{} left", rounded(Duration::from_millis(millis))));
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
fn show_section<T>(title: &str, entries: &[T], describe: impl Fn(&T) -> String) {
    if !entries.is_empty() {
        show(format!("{title}:"));
    }
    for entry in entries.iter().take(SHOWN) {
        show(format!("  {}", describe(entry)));
    }
    if entries.len() > SHOWN {
        show(format!("  and {} more; see --json", entries.len() - SHOWN));
    }
}

fn show(line: String) {
    say!("{}", printable(&line, 1000));
}

fn utc(unix_ms: u64) -> String {
    let time = jiff::Timestamp::from_millisecond(unix_ms as i64).unwrap_or_default();
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}
