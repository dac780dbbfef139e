//! `thrice lab soak`: runs `thrice run` as a child process against the stand-in, and watches it.

use std::collections::BTreeMap;

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::child::Bot;
use super::duel::Pace;
use crate::standin::http::Server;
use crate::standin::{Setup, random_rules};

/// The bot's one legal reply to this is g7g6.
const FORCED_LINE: &str = "e2e4 f7f6 d1h5 g7g6";
const POLL: Duration = Duration::from_millis(50);
const SETTLE: Duration = Duration::from_secs(2);
const CHALLENGER_PATIENCE: Duration = Duration::from_secs(8);
/// No game ending for this long means that the bot is stuck.
const STALL: Duration = Duration::from_secs(900);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Play {
    /// Games against a weak opponent, to their end
    Normal,
    /// A level 65-move line, whatever the bot plays, to test its clock
    Long,
    /// A short line with a forced reply, to time that
    Forced,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Games at once
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..=50))]
    concurrency: u8,
    /// Seconds for the game plus seconds a move
    #[arg(long, default_value = "60+0")]
    clock: Pace,
    #[arg(long, value_enum, default_value_t = Play::Normal)]
    play: Play,
    /// The bot's engine.max_move_time
    #[arg(long, default_value = "15ms", value_parser = humantime::parse_duration)]
    move_time: Duration,
    /// Added to every round trip
    #[arg(long, default_value = "0ms", value_parser = humantime::parse_duration)]
    latency: Duration,
    /// Leave the network healthy
    #[arg(long)]
    no_faults: bool,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let server = Server::start(
        Setup {
            seed: args.seed,
            ..Setup::default()
        },
        0,
    )?;
    let folder = tempfile::Builder::new().prefix("thrice-soak-").tempdir()?;
    let settings = [
        (
            "THRICE_CHALLENGE__CONCURRENCY",
            args.concurrency.to_string(),
        ),
        (
            "THRICE_ENGINE__MAX_MOVE_TIME",
            humantime::format_duration(args.move_time).to_string(),
        ),
    ];
    let outcome = soak(
        args,
        &server,
        Bot::start(&server.url, folder.path(), &settings)?,
    );
    outcome.with_context(|| {
        format!(
            "the soak failed; the bot's log and history are in {}",
            folder.keep().display()
        )
    })
}

fn soak(args: &Args, server: &Server, mut bot: Bot) -> anyhow::Result<()> {
    std::thread::sleep(SETTLE);
    say!(
        "{:>12} {:>8} {:>8} {:>8} {:>6}\n{}",
        "after",
        "MiB",
        "peak MiB",
        "threads",
        "files",
        bot.usage_line("idling")
    );
    server.command(json!({"latency": args.latency.as_millis() as u64}))?;
    if !args.no_faults {
        for rule in random_rules() {
            server.command(rule)?;
        }
    }

    let games = args.games as usize;
    let bar = super::progress_bar(Some(args.games.into()), "games");
    let mut rng = fastrand::Rng::with_seed(args.seed);
    let step = games.div_ceil(10).max(100);
    for target in (step..games).step_by(step).chain([games]) {
        play_until(target, args, server, &mut bot, &mut rng, &bar)?;
        // Read with no game running, so that the rows compare. The peak covers the time between.
        std::thread::sleep(SETTLE);
        bar.suspend(|| say!("{}", bot.usage_line(&format!("{target} games"))));
    }
    bar.finish_and_clear();
    judge(args, &server.with(|standin, _| standin.report()))
}

/// Keeps the bot's slots full until `target` games have ended.
fn play_until(
    target: usize,
    args: &Args,
    server: &Server,
    bot: &mut Bot,
    rng: &mut fastrand::Rng,
    bar: &indicatif::ProgressBar,
) -> anyhow::Result<()> {
    let mut progress_at = Instant::now();
    let mut sent = BTreeMap::new();
    while (bar.position() as usize) < target {
        std::thread::sleep(POLL);
        bot.ensure_running()?;
        let (running, open, over) = server.with(|standin, _| standin.load());
        for _ in running + open..usize::from(args.concurrency).min(target.saturating_sub(over)) {
            sent.insert(
                Instant::now(),
                server.command(json!({"challenge": terms(args, rng)}))?,
            );
        }
        // Like a person, a challenger gives up on a challenge that was lost on the way.
        for (_, id) in sent.extract_if(.., |since, _| since.elapsed() > CHALLENGER_PATIENCE) {
            server.command(json!({"cancel": id}))?;
        }
        if over as u64 > bar.position() {
            progress_at = Instant::now();
            bar.set_position(over as u64);
        }
        ensure!(
            progress_at.elapsed() < STALL,
            "no game has ended for {} minutes",
            STALL.as_secs() / 60
        );
    }
    Ok(())
}

fn terms(args: &Args, rng: &mut fastrand::Rng) -> Value {
    let [initial, increment] = args.clock.millis();
    let script = match args.play {
        Play::Normal => None,
        Play::Long => Some(long_line()),
        Play::Forced => Some(FORCED_LINE.to_owned()),
    };
    let opponent = json!({
        "name": format!("Guest{}", rng.u8(..)),
        "think_ms": rng.u64(20..150),
        "resigns_at": 200,
    });
    json!({
        "opponent": opponent,
        "white": args.play != Play::Forced && rng.bool(),
        "initial_ms": initial,
        "increment_ms": increment,
        "script": script,
        "rated": true,
    })
}

/// Knights go out and back between small pawn moves, so the position stays level and full.
fn long_line() -> String {
    let rounds = [
        "a2a3 a7a6",
        "h2h3 h7h6",
        "b2b3 b7b6",
        "d2d3 d7d6",
        "a3a4 a6a5",
        "e2e3 e7e6",
        "c1b2 c8b7",
        "b1d2 b8d7",
        "f1e2 f8e7",
        "c2c3 c7c6",
        "d1c2 d8c7",
        "a1d1 a8d8",
        "g2g3 g7g6",
    ];
    rounds
        .map(|round| format!("g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1 f6g8 {round}"))
        .join(" ")
}

fn judge(args: &Args, report: &Value) -> anyhow::Result<()> {
    let games: Vec<&Value> = report["games"]
        .as_object()
        .into_iter()
        .flat_map(|games| games.values())
        .collect();
    let mut endings: BTreeMap<String, usize> = BTreeMap::new();
    for game in &games {
        let verb = game["won"]
            .as_bool()
            .map_or("drawn", |won| if won { "won" } else { "lost" });
        *endings
            .entry(format!(
                "{verb} by {}",
                game["status"].as_str().unwrap_or_default()
            ))
            .or_default() += 1;
    }
    let numbers = |field: &'static str| games.iter().filter_map(move |game| game[field].as_u64());
    let mut forced: Vec<u64> = games
        .iter()
        .filter_map(|game| game["forced_reply_micros"].as_array())
        .flatten()
        .filter_map(Value::as_u64)
        .collect();
    forced.sort_unstable();
    say!(
        "{} games, at most {} at once, {} faults injected",
        games.len(),
        report["most_at_once"],
        report["faults"]
    );
    for (ending, count) in &endings {
        say!("{count:8} {ending}");
    }
    say!(
        "least time left: {:.1} s; longest game: {} plies",
        numbers("clock_ms").min().unwrap_or(0) as f64 / 1000.0,
        numbers("plies").max().unwrap_or(0)
    );
    if let Some(&median) = forced.get(forced.len() / 2) {
        say!(
            "median reply to {} forced moves: {:.2} ms",
            forced.len(),
            median as f64 / 1000.0
        );
    }
    let forfeits = games
        .iter()
        .filter(|game| {
            game["won"] != true
                && ["outoftime", "timeout", "noStart", "aborted"]
                    .iter()
                    .any(|status| game["status"] == *status)
        })
        .count();
    ensure!(
        forfeits == 0,
        "{forfeits} games were lost on time or abandoned"
    );
    ensure!(
        numbers("illegal_moves").sum::<u64>() == 0,
        "the bot sent an illegal move"
    );
    ensure!(
        report["most_at_once"].as_u64() <= Some(args.concurrency.into()),
        "the bot played too many games at once"
    );
    ensure!(
        report["violations"] == json!([]),
        "the bot broke rate limits: {}",
        report["violations"]
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_long_line_is_legal_and_long() {
        assert_eq!(
            crate::rules::Game::default()
                .continued(&super::long_line())
                .unwrap()
                .ply(),
            130
        );
    }
}
