//! `thrice analyse`.

mod annotate;
mod report;
mod source;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressStyle};

use crate::analysis::{self, Effort, Review};
use crate::config::Settings;
use crate::engine::Engine;
use crate::rules::Game;
use crate::rules::input::{Content, Entries, Entry, NamedPosition};
use crate::rules::pgn::PgnGame;
use crate::text::printable;
use source::Source;

const NODES_IN_A_GAME: u64 = 300_000;
const NODES_FOR_A_POSITION: u64 = 3_000_000;
/// A file that is not chess at all should not fill the screen.
const MOST_SKIPPED_LINES_SHOWN: u64 = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A FEN, a PGN or EPD file, - for standard input, or the id of a stored game
    #[arg(required = true, value_name = "INPUT")]
    input: Vec<PathBuf>,
    /// Write annotated PGN
    #[arg(long)]
    pgn: bool,
    /// Nodes for each position [default: 300000 in a game, 3000000 for a FEN or EPD]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    nodes: Option<u64>,
    /// Time for each position, such as 500ms or 10s
    #[arg(long, value_parser = parse_time)]
    time: Option<Duration>,
    /// Threads that search each position. Results repeat only on one
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: u16,
    /// Best lines to show for a FEN or EPD
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    lines: u8,
}

fn parse_time(text: &str) -> Result<Duration, &'static str> {
    match humantime::parse_duration(text) {
        Ok(time) if !time.is_zero() => Ok(time),
        _ => Err("give a time above zero with its unit, such as 500ms or 10s"),
    }
}

impl Args {
    fn effort(&self, default_nodes: u64) -> Effort {
        if self.nodes.is_none() && self.time.is_none() {
            return Effort::nodes(default_nodes);
        }
        Effort {
            nodes: self.nodes,
            time: self.time,
        }
    }

    /// A table that is larger than the search needs only makes it slower.
    fn hash_mebibytes(&self) -> usize {
        const NODES_PER_MEBIBYTE: u64 = 200_000;
        const NODES_PER_MILLISECOND: u128 = 2000;
        let nodes_in_time = self.time.map(|time| {
            let nodes = time.as_millis() * NODES_PER_MILLISECOND * u128::from(self.threads);
            u64::try_from(nodes).unwrap_or(u64::MAX)
        });
        let nodes = [self.nodes, nodes_in_time].into_iter().flatten().min();
        (nodes.unwrap_or(0) / NODES_PER_MEBIBYTE).clamp(16, 512) as usize
    }
}

pub fn run(args: &Args, settings: impl FnOnce() -> anyhow::Result<Settings>) -> anyhow::Result<()> {
    let Source { name, bytes } = Source::open(&args.input, settings)?;
    let mut analyser = Analyser::new(args)?;
    for entry in Entries::new(bytes) {
        analyser.take(entry.with_context(|| format!("cannot read {name}"))?)?;
    }
    analyser.finish(&name)
}

struct Analyser<'a> {
    args: &'a Args,
    engine: Engine,
    /// Shown only on a terminal.
    progress: ProgressBar,
    started: Instant,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    /// These two include the failures.
    games: u64,
    positions: u64,
    failures: u64,
    skipped_lines: u64,
    nodes: u64,
}

impl<'a> Analyser<'a> {
    fn new(args: &'a Args) -> anyhow::Result<Self> {
        let mut engine = Engine::new(args.hash_mebibytes()).context("cannot start the engine")?;
        engine.set_threads(args.threads.into());
        let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}")?;
        Ok(Self {
            args,
            engine,
            progress: ProgressBar::new_spinner().with_style(style),
            started: Instant::now(),
            counts: Counts::default(),
        })
    }

    fn take(&mut self, entry: Entry) -> io::Result<()> {
        let line = entry.line;
        match entry.content {
            Content::Game(game) => {
                self.counts.games += 1;
                match game {
                    Ok(game) => return self.analyse_game(*game),
                    Err(error) => {
                        self.fail(&format!(
                            "game {} (line {line}): {error}",
                            self.counts.games
                        ));
                    }
                }
            }
            Content::Position(position) => {
                self.counts.positions += 1;
                match position {
                    Ok(position) => return self.analyse_position(&position),
                    Err(error) => self.fail(&format!("line {line}: {error}")),
                }
            }
            Content::Text(text) => {
                self.counts.skipped_lines += 1;
                if self.counts.skipped_lines <= MOST_SKIPPED_LINES_SHOWN {
                    let text = printable(text.trim(), 60);
                    self.note(&format!(
                        "skipping line {line}, which is not PGN or a FEN: {text}"
                    ));
                }
            }
        }
        Ok(())
    }

    fn analyse_game(&mut self, mut game: PgnGame) -> io::Result<()> {
        let number = self.counts.games;
        self.start_afresh();
        let mut review = Review::new(&game.game, game.loser(), self.args.effort(NODES_IN_A_GAME));
        while !review.is_done() {
            let (searched, positions) = review.progress();
            let message = format!("game {number}: {searched} of {positions} positions");
            self.progress.set_message(message);
            review.step(&mut self.engine, &review.control());
        }
        self.counts.nodes += review.nodes();
        if self.args.pgn {
            annotate::game(&mut game, &review);
            self.print(&game.to_string())
        } else {
            self.print(&report::game(number, &game, &review))
        }
    }

    fn analyse_position(&mut self, named: &NamedPosition) -> io::Result<()> {
        let number = self.counts.positions;
        self.start_afresh();
        self.progress.set_message(format!("position {number}"));
        let game = Game::new(named.position.clone());
        let mut best = analysis::BestLines::default();
        if game.outcome().is_none() {
            let effort = self.args.effort(NODES_FOR_A_POSITION);
            let lines = self.args.lines.into();
            best = analysis::search(&mut self.engine, &game, lines, effort, &effort.control())
                .unwrap_or_default();
        }
        self.counts.nodes += best.nodes;
        if self.args.pgn {
            self.print(&annotate::position(named, &best).to_string())
        } else {
            self.print(&report::position(number, named, &best))
        }
    }

    /// Each result is then the same wherever in the file its game stands.
    fn start_afresh(&mut self) {
        self.engine.clear();
        // Not before there is work, as someone may be typing the input.
        if !self.progress.is_hidden() {
            self.progress.enable_steady_tick(Duration::from_millis(200));
        }
    }

    fn print(&self, text: &str) -> io::Result<()> {
        self.progress.disable_steady_tick();
        self.progress
            .suspend(|| io::stdout().write_all(text.as_bytes()))
    }

    fn note(&self, text: &str) {
        let _ = self.progress.suspend(|| writeln!(io::stderr(), "{text}"));
    }

    fn fail(&mut self, problem: &str) {
        self.counts.failures += 1;
        self.note(&format!("error: {}", printable(problem, 400)));
    }

    fn finish(self, name: &str) -> anyhow::Result<()> {
        self.progress.finish_and_clear();
        let Counts {
            games,
            positions,
            failures,
            nodes,
            ..
        } = self.counts;
        let total = games + positions;
        if total == 0 {
            bail!("{name} holds no game in PGN and no position in FEN or EPD");
        }
        if nodes > 0 {
            let seconds = self.started.elapsed().as_secs_f64();
            let speed = nodes as f64 / seconds;
            self.note(&format!("{nodes} nodes in {seconds:.1} s, {speed:.0} nps"));
        }
        if failures > 0 {
            bail!("{failures} of {total} in {name} could not be analysed");
        }
        Ok(())
    }
}
