//! `thrice lab soak`: runs `thrice run` as child processes against stand-ins, and watches them.
//!
//! By default the games are paced to fit Lichess's budget of calls. With `--no-faults` the soak is
//! for measuring: it has no budget and plays as fast as it can.

mod games;
mod instance;
mod verdict;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use indicatif::ProgressBar;

use self::instance::Instance;
use super::pace::Clock;
use crate::standin::Standin;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long a bot is left idle before its resources are read.
const SETTLE: Duration = Duration::from_secs(2);
/// No game ending for this long means that the bots are stuck.
const STALL: Duration = Duration::from_secs(900);
/// About what one bot plays in twelve minutes within the budget of calls.
const GAMES_PER_BOT: u32 = 22;
const MAX_DEFAULT_BOTS: u32 = 48;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Play {
    /// An even 65-move line, whatever the bot plays, to test its clock
    Long,
    /// A short line with a forced reply, to time that
    Forced,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Bot processes that share the games [default: one for 22 games, up to 48; --no-faults: 1]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..))]
    #[arg(default_value_if("no_faults", "true", "1"))]
    bots: Option<u8>,
    /// Games at once for each bot; 16 with --no-faults
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=50))]
    #[arg(default_value = "4", default_value_if("no_faults", "true", "16"))]
    concurrency: u8,
    /// Seconds for the game plus seconds a move; 60+0 with --no-faults
    #[arg(
        long,
        default_value = "180+3",
        default_value_if("no_faults", "true", "60+0")
    )]
    clock: Clock,
    /// What to play with --no-faults [default: quick games against a weak opponent]
    #[arg(long, value_enum, requires = "no_faults")]
    play: Option<Play>,
    /// The bot's engine.max_move_time; 15ms with --no-faults
    #[arg(long, value_parser = humantime::parse_duration)]
    #[arg(default_value = "3ms", default_value_if("no_faults", "true", "15ms"))]
    move_time: Duration,
    /// Added to every round trip
    #[arg(long, default_value = "0ms", value_parser = humantime::parse_duration)]
    latency: Duration,
    /// Leave the network healthy, for measuring: no pacing and no budget of calls
    #[arg(long)]
    no_faults: bool,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    #[cfg(unix)]
    raise_file_limit();
    super::child::with_folder(|folder| soak(args, folder))
}

/// This process holds the other end of every bot's sockets, which can pass the usual 1,024.
#[cfg(unix)]
fn raise_file_limit() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
}

fn soak(args: &Args, folder: &Path) -> anyhow::Result<()> {
    let usual_bots = args.games.div_ceil(GAMES_PER_BOT).min(MAX_DEFAULT_BOTS);
    let mut instances = Vec::new();
    for number in 1..=args.bots.map_or(usual_bots, u32::from) {
        let seed = args.seed.wrapping_add(u64::from(number - 1) << 32);
        let instance = Instance::start(args, seed, &folder.join(format!("bot-{number}")));
        instances.push(instance.with_context(|| format!("bot {number}"))?);
    }
    std::thread::sleep(SETTLE);
    if instances.len() > 1 {
        say!("The most that any of {} bots holds:", instances.len());
    }
    say!("       after      MiB peak MiB  threads  files");
    print_usage("idling", &instances);

    let games = args.games as usize;
    let bar = super::progress_bar(Some(games as u64), "games");
    let step = games.div_ceil(10).max(100);
    for target in (step..games).step_by(step).chain([games]) {
        // Rows compare best if they are read with no game running. Paced games are too long to
        // wait for at each row, so only their last row is read like that.
        let limit = if args.no_faults { target } else { games };
        play_until(target, limit, &mut instances, &bar)?;
        if limit == target {
            std::thread::sleep(SETTLE);
        }
        bar.suspend(|| print_usage(&format!("{target} games"), &instances));
    }
    bar.finish_and_clear();
    let report = |instance: &Instance| instance.bot.server.read(Standin::summary);
    let reports: Vec<_> = instances.iter().map(report).collect();
    verdict::judge(&reports, args.concurrency.into())
}

/// Keeps the bots' slots full until `target` games have ended, beginning no more than `limit`.
fn play_until(
    target: usize,
    limit: usize,
    instances: &mut [Instance],
    bar: &ProgressBar,
) -> anyhow::Result<()> {
    let mut progress_at = Instant::now();
    while (bar.position() as usize) < target {
        std::thread::sleep(POLL_INTERVAL);
        // A challenge that came to nothing is in neither count, so another takes its place.
        let (mut begun, mut ended) = (0, 0);
        for instance in &*instances {
            let (running, open, finished) = instance.bot.server.read(Standin::load);
            begun += running + open + finished;
            ended += finished as u64;
        }
        for (number, instance) in (1..).zip(&mut *instances) {
            instance.poll().with_context(|| format!("bot {number}"))?;
            while begun < limit && instance.is_ready_for_a_game() {
                instance.challenge(begun);
                begun += 1;
            }
        }
        if ended > bar.position() {
            progress_at = Instant::now();
            bar.set_position(ended);
        }
        let is_stuck = progress_at.elapsed() >= STALL;
        ensure!(!is_stuck, "no game has ended for {STALL:?}");
    }
    Ok(())
}

fn print_usage(label: &str, instances: &[Instance]) {
    let usages = instances.iter().filter_map(|instance| instance.bot.usage());
    match usages.reduce(|a, b| std::array::from_fn(|column| a[column].max(b[column]))) {
        Some([resident, peak, threads, files]) => {
            let [resident, peak] = [resident, peak].map(|kib| kib as f64 / 1024.0);
            say!("{label:>12} {resident:8.1} {peak:8.1} {threads:8} {files:6}");
        }
        None => say!("{label:>12}  (resources can be read only on Linux)"),
    }
}
