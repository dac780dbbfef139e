//! `thrice lab soak`: runs `thrice run` as child processes against stand-ins, and watches them.
//!
//! By default the games are paced to fit Lichess's budget of calls. With `--no-faults` or another
//! `--play` the soak is measuring: it has no budget and plays as fast as it can.

mod games;
mod instance;
mod verdict;

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use indicatif::ProgressBar;

use self::games::PlannedGame;
use self::instance::Instance;
use super::child::Usage;
use super::matches::Pace;

/// How long a bot is left idle before its resources are read.
const SETTLE: Duration = Duration::from_secs(2);
/// No game ending for this long means that the bots are stuck.
const STALL: Duration = Duration::from_secs(900);
/// About what one bot plays in twelve minutes within the budget of calls.
const GAMES_PER_BOT: u32 = 22;
const MAX_DEFAULT_BOTS: u32 = 48;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Play {
    /// Full-length games; with --no-faults, quick games against a weak opponent
    Normal,
    /// An even 65-move line, whatever the bot plays, to test its clock
    Long,
    /// A short line with a forced reply, to time that
    Forced,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Bot processes that share the games [default: one for 22 games, up to 48; measuring: 1]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..))]
    bots: Option<u8>,
    /// Games at once for each bot [default: 4; measuring: 16]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=50))]
    concurrency: Option<u8>,
    /// Seconds for the game plus seconds a move [default: 180+3; measuring: 60+0]
    #[arg(long)]
    clock: Option<Pace>,
    /// Any but normal is for measuring: no pacing, no budget of calls, and only single faults
    #[arg(long, value_enum, default_value_t = Play::Normal)]
    play: Play,
    /// The bot's engine.max_move_time [default: 3ms; measuring: 15ms]
    #[arg(long, value_parser = humantime::parse_duration)]
    move_time: Option<Duration>,
    /// Added to every round trip
    #[arg(long, default_value = "0ms", value_parser = humantime::parse_duration)]
    latency: Duration,
    /// Leave the network healthy, for measuring: no pacing and no budget of calls
    #[arg(long)]
    no_faults: bool,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// The flags, with the defaults of the mode filled in.
struct Options {
    /// Full-length games within the budget of calls, under every kind of fault.
    paced: bool,
    games: usize,
    bots: usize,
    concurrency: usize,
    /// The initial time and the increment.
    clock_ms: [u64; 2],
    play: Play,
    move_time: Duration,
    latency: Duration,
    faults: bool,
    seed: u64,
}

impl Options {
    fn new(args: &Args) -> Self {
        let mut options = Self {
            paced: args.play == Play::Normal && !args.no_faults,
            games: args.games as usize,
            bots: 1,
            concurrency: 16,
            clock_ms: [60_000, 0],
            play: args.play,
            move_time: Duration::from_millis(15),
            latency: args.latency,
            faults: !args.no_faults,
            seed: args.seed,
        };
        if options.paced {
            options.bots = args.games.div_ceil(GAMES_PER_BOT).min(MAX_DEFAULT_BOTS) as usize;
            options.concurrency = 4;
            options.clock_ms = [180_000, 3000];
            options.move_time = Duration::from_millis(3);
        }
        Self {
            bots: args.bots.map_or(options.bots, usize::from),
            concurrency: args.concurrency.map_or(options.concurrency, usize::from),
            clock_ms: args.clock.map_or(options.clock_ms, Pace::millis),
            move_time: args.move_time.unwrap_or(options.move_time),
            ..options
        }
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    #[cfg(unix)]
    raise_file_limit();
    let folder = tempfile::Builder::new().prefix("thrice-soak-").tempdir()?;
    soak(&Options::new(args), folder.path()).with_context(|| {
        format!(
            "the soak failed; each bot's log and history are under {}",
            folder.keep().display()
        )
    })
}

/// This process holds the other end of every bot's sockets, which can pass the usual 1,024.
#[cfg(unix)]
fn raise_file_limit() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
}

fn soak(options: &Options, folder: &Path) -> anyhow::Result<()> {
    let mut instances = Vec::new();
    for number in 1..=options.bots {
        instances.push(Instance::start(number, options, folder)?);
    }
    std::thread::sleep(SETTLE);
    if options.bots > 1 {
        say!("The most that any of {} bots holds:", options.bots);
    }
    say!("       after      MiB peak MiB  threads  files");
    let mut soak = Soak {
        instances,
        unplayed: games::plan(options),
        bar: super::progress_bar(Some(options.games as u64), "games"),
    };
    soak.print_usage("idling");

    let step = options.games.div_ceil(10).max(100);
    for target in (step..options.games).step_by(step).chain([options.games]) {
        // Rows compare best if they are read with no game running. Paced games are too long to
        // wait for at each row, so only their last row is read like that.
        let limit = if options.paced { options.games } else { target };
        soak.play_until(target, limit, options)?;
        if limit == target {
            soak.settle()?;
        }
        soak.print_usage(&format!("{target} games"));
    }
    soak.bar.finish_and_clear();
    let reports: Vec<_> = soak.instances.iter().map(Instance::report).collect();
    verdict::judge(options, &reports)
}

struct Soak {
    instances: Vec<Instance>,
    /// The games that no bot has been challenged to.
    unplayed: VecDeque<PlannedGame>,
    bar: ProgressBar,
}

impl Soak {
    /// Keeps the bots' slots full until `target` games have ended, beginning no more than `limit`.
    fn play_until(&mut self, target: usize, limit: usize, options: &Options) -> anyhow::Result<()> {
        let poll_interval = Duration::from_millis(if options.paced { 50 } else { 5 });
        let mut progress_at = Instant::now();
        while (self.bar.position() as usize) < target {
            std::thread::sleep(poll_interval);
            for instance in &mut self.instances {
                self.unplayed.extend(instance.poll()?);
                while options.games - self.unplayed.len() < limit
                    && let Some(game) = self
                        .unplayed
                        .pop_front_if(|game| instance.has_room_for(game))
                {
                    instance.challenge(game)?;
                }
            }
            let finished: u64 = self.instances.iter().map(Instance::games_finished).sum();
            if finished > self.bar.position() {
                progress_at = Instant::now();
                self.bar.set_position(finished);
            }
            ensure!(
                progress_at.elapsed() < STALL,
                "no game has ended for {} minutes",
                STALL.as_secs() / 60
            );
        }
        Ok(())
    }

    fn settle(&mut self) -> anyhow::Result<()> {
        for instance in &mut self.instances {
            instance.resume()?;
        }
        std::thread::sleep(SETTLE);
        Ok(())
    }

    fn print_usage(&self, label: &str) {
        let usages = self.instances.iter().filter_map(Instance::usage);
        let most = usages.reduce(|a, b| Usage {
            resident_mib: a.resident_mib.max(b.resident_mib),
            peak_mib: a.peak_mib.max(b.peak_mib),
            threads: a.threads.max(b.threads),
            files: a.files.max(b.files),
        });
        let figures = match most {
            Some(most) => format!(
                "{:8.1} {:8.1} {:8} {:6}",
                most.resident_mib, most.peak_mib, most.threads, most.files
            ),
            None => " (resources can be read only on Linux)".into(),
        };
        self.bar.suspend(|| say!("{label:>12} {figures}"));
    }
}
