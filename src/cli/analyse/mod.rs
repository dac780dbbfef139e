//! `thrice analyse`.

mod annotate;
mod format;
mod report;
mod source;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use crate::config::{Machine, Settings};
use crate::engine::analysis::{self, BestLines, Effort, Review};
use crate::engine::{Engine, ensure_memory};
use crate::rules::Game;
use crate::rules::input::{Content, Entries, Entry, NamedPosition};
use crate::rules::pgn::{PgnError, PgnGame};
use crate::util::text::{escaped, printable};
use source::Source;

const NODES_FOR_A_POSITION: u64 = 3_000_000;
/// As much as a review gives to its turning point.
const NODES_AFTER_A_GAME: u64 = 600_000;
/// Notes between the games should not fill the screen.
const MOST_SKIPPED_LINES_SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// PGN or EPD files, FENs, startpos, moves, ids of stored games, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    input: Vec<PathBuf>,
    /// Write annotated PGN
    #[arg(long)]
    pgn: bool,
    /// Nodes for each position [default: up to 100000 in a game, 3000000 for a FEN or EPD]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    nodes: Option<u64>,
    /// Time for each position, such as 500ms or 10s
    #[arg(long, value_parser = parse_time)]
    time: Option<Duration>,
    /// Threads that search each position. Results repeat only on one
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: u16,
    /// Best lines to show for a FEN or EPD, and after an unfinished game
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
    fn effort(&self, default: Effort) -> Effort {
        if self.nodes.is_none() && self.time.is_none() {
            return default;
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
        (nodes.unwrap_or(0) / NODES_PER_MEBIBYTE).clamp(Review::HASH_MB as u64, 512) as usize
    }
}

pub fn run(args: &Args, settings: impl Fn() -> anyhow::Result<Settings>) -> anyhow::Result<()> {
    let sources = Source::all(&args.input, settings)?;
    let mut analyser = Analyser::new(args)?;
    if let [source] = &sources[..] {
        analyser.read(source)?;
        return analyser.finish(&source.name);
    }
    let mut unread = 0;
    for source in &sources {
        analyser.source_label = format!("{}, ", source.name);
        match analyser.read(source) {
            Err(error) if is_closed_pipe(&error) => return Err(error),
            Err(error) => {
                unread += 1;
                analyser.note(&format!("error: {error:#}"));
            }
            Ok(()) => {}
        }
    }
    analyser.finish("the input")?;
    ensure!(unread == 0, "{unread} of the files could not be read");
    Ok(())
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    kind == Some(io::ErrorKind::BrokenPipe)
}

struct Analyser<'a> {
    args: &'a Args,
    engine: Engine,
    /// Shown only on a terminal.
    progress: ProgressBar,
    started: Instant,
    counts: Counts,
    /// Comes before a line's number where there are several sources.
    source_label: String,
}

#[derive(Default)]
struct Counts {
    /// These two include the failures.
    games: u64,
    positions: u64,
    failures: u64,
    nodes: u64,
}

impl<'a> Analyser<'a> {
    fn new(args: &'a Args) -> anyhow::Result<Self> {
        let memory_mb = Machine::detect().memory_mb;
        let hash_mb = args.hash_mebibytes().min(memory_mb / 4);
        ensure_memory(args.threads.into(), hash_mb, memory_mb, "--threads")?;
        let mut engine = Engine::new(hash_mb).context("cannot start the engine")?;
        engine.set_threads(args.threads.into());
        let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}")?;
        Ok(Self {
            args,
            engine,
            progress: ProgressBar::new_spinner().with_style(style),
            started: Instant::now(),
            counts: Counts::default(),
            source_label: String::new(),
        })
    }

    fn read(&mut self, source: &Source) -> anyhow::Result<()> {
        let name = &source.name;
        let mut entries = Entries::new(source.open()?);
        let mut skipped = Vec::new();
        let (mut has_chess, mut has_said_variant) = (false, false);
        while let Some(entry) = entries.next() {
            let Entry { line, content } = entry.with_context(|| format!("cannot read {name}"))?;
            let place = format!("{}line {line}", self.source_label);
            has_chess |= !matches!(content, Content::Text(_));
            match content {
                Content::Game(game) => {
                    if game.is_ok() && !entries.has_named_variant() && !has_said_variant {
                        self.note(&format!("{place}: no Variant tag; three-check is assumed"));
                        has_said_variant = true;
                    }
                    self.take_game(game, source, &place)?;
                }
                Content::Position(Ok(position)) => {
                    self.analyse_position(&position, PgnGame::default())?;
                }
                Content::Position(Err(error)) => {
                    self.counts.positions += 1;
                    self.fail(&format!("{place}: {error}"));
                }
                Content::Text(text) if skipped.len() < MOST_SKIPPED_LINES_SHOWN => {
                    skipped.push((place, printable(text.trim(), 60)));
                }
                Content::Text(_) => {}
            }
        }
        if !has_chess {
            let what = match skipped.first() {
                Some((_, text)) => format!("is text that starts {text:?}, and "),
                None => String::new(),
            };
            bail!(
                "{name} {what}holds no game in PGN and no position in FEN or EPD; give a PGN export"
            );
        }
        for (place, text) in skipped {
            self.note(&format!(
                "skipped {place}, which is not PGN or a FEN: {text}"
            ));
        }
        if let Some(line) = entries.first_unreadable_line() {
            self.note(&format!(
                "{name} is not UTF-8 at line {line}, so some letters show as \u{fffd}; to keep \
                 them, save it as UTF-8, or use `iconv -f windows-1252 -t utf-8`"
            ));
        }
        Ok(())
    }

    fn take_game(
        &mut self,
        game: Result<Box<PgnGame>, PgnError>,
        source: &Source,
        place: &str,
    ) -> io::Result<()> {
        match game {
            Ok(game) if game.is_only_a_position() => {
                let named = NamedPosition {
                    position: game.game.start().clone(),
                    name: game.tag("Event").map(str::to_owned),
                };
                self.analyse_position(&named, *game)
            }
            Ok(game) => self.analyse_game(*game, source),
            Err(error) => {
                self.counts.games += 1;
                self.fail(&format!("game {} ({place}): {error}", self.counts.games));
                Ok(())
            }
        }
    }

    fn analyse_game(&mut self, mut game: PgnGame, source: &Source) -> io::Result<()> {
        let effort = self
            .args
            .effort(Effort::for_review(&game.game, source.review_kilonodes));
        self.counts.games += 1;
        let number = self.counts.games;
        self.start_afresh();
        let mut review = Review::new(&game.game, game.loser(), effort);
        while !review.is_done() {
            let (searched, positions) = review.progress();
            let message = format!("game {number}: {searched} of {positions} positions");
            self.progress.set_message(message);
            review.step(&mut self.engine, &review.control());
        }
        self.counts.nodes += review.nodes();
        let verdict = source
            .why_lost
            .clone()
            .unwrap_or_else(|| review.verdict().summary);
        let mut next_moves = BestLines::default();
        if game.result == "*" && game.game.ply() > 0 {
            next_moves = self.best_lines(&game.game, NODES_AFTER_A_GAME);
        }
        if self.args.pgn {
            annotate::game(&mut game, &review, verdict, &next_moves);
            self.print(&game.to_string())
        } else {
            self.print(&report::game(number, &game, &review, verdict, &next_moves))
        }
    }

    /// There are none if the game is over.
    fn best_lines(&mut self, game: &Game, default_nodes: u64) -> BestLines {
        if game.outcome().is_some() {
            return BestLines::default();
        }
        let effort = self.args.effort(Effort::nodes(default_nodes));
        let lines = self.args.lines.into();
        let best = analysis::search(&mut self.engine, game, lines, effort, &effort.control());
        let best = best.unwrap_or_default();
        self.counts.nodes += best.nodes;
        best
    }

    /// `chapter` has the tags and comments that came with the position.
    fn analyse_position(&mut self, named: &NamedPosition, chapter: PgnGame) -> io::Result<()> {
        self.counts.positions += 1;
        let number = self.counts.positions;
        self.start_afresh();
        self.progress.set_message(format!("position {number}"));
        let best = self.best_lines(&Game::new(named.position.clone()), NODES_FOR_A_POSITION);
        if self.args.pgn {
            self.print(&annotate::position(named, chapter, &best).to_string())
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
        let text = escaped(text);
        let _ = self.progress.suspend(|| writeln!(io::stderr(), "{text}"));
    }

    fn fail(&mut self, problem: &str) {
        self.counts.failures += 1;
        self.note(&format!("error: {}", printable(problem, 400)));
    }

    fn finish(self, name: &str) -> anyhow::Result<()> {
        self.progress.finish_and_clear();
        let (nodes, failures) = (self.counts.nodes, self.counts.failures);
        if nodes > 0 {
            let seconds = self.started.elapsed().as_secs_f64();
            let speed = nodes as f64 / seconds;
            self.note(&format!("{nodes} nodes in {seconds:.1} s, {speed:.0} nps"));
        }
        if failures > 0 {
            let total = self.counts.games + self.counts.positions;
            bail!("{failures} of {total} in {name} could not be analysed");
        }
        Ok(())
    }
}
