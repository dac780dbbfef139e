//! `thrice lab match`: two UCI engines play each opening once with each colour.

mod game;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use parking_lot::Mutex;

use shakmaty::{ByColor, Color};

use super::player::{Fault, MoveLimit, Player, option};
use super::stats::{Tally, half_points_of};
use crate::rules::{Game, parse_fen, pgn};
use game::GameResult;
pub use game::{Pace, play};

const MAX_OPENINGS_FILE: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The command of the engine whose Elo is reported, such as "thrice uci"
    first: String,
    /// The command of its opponent
    second: String,
    /// A UCI option for the first engine; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = option)]
    first_option: Vec<(String, String)>,
    /// A UCI option for the second engine; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = option)]
    second_option: Vec<(String, String)>,
    /// Rounded up to whole pairs
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Seconds for the game plus seconds a move
    #[arg(long, default_value = "1+0.01")]
    clock: Pace,
    /// The second engine's own clock, for time odds
    #[arg(long, value_name = "CLOCK", conflicts_with_all = ["nodes", "second_limit"])]
    second_clock: Option<Pace>,
    /// Give the first engine this colour in every game
    #[arg(long, value_name = "white|black")]
    first_color: Option<Color>,
    /// Nodes a move, in place of a clock
    #[arg(long, conflicts_with = "clock")]
    nodes: Option<u64>,
    /// The first engine's own limit for each move, such as depth=5,movetime=50 or nodes=1000
    #[arg(long, value_name = "LIMIT")]
    first_limit: Option<MoveLimit>,
    /// The same for the second engine
    #[arg(long, value_name = "LIMIT")]
    second_limit: Option<MoveLimit>,
    /// Games at once
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: u16,
    /// A file with a FEN or EPD on each line [default: random, roughly even openings]
    #[arg(long)]
    openings: Option<PathBuf>,
    /// Begin every game from the start position, for engines that vary their own play
    #[arg(long, conflicts_with = "openings")]
    from_start: bool,
    /// Stop once the difference is shown to be nearer LOW or HIGH Elo
    #[arg(long, value_name = "LOW,HIGH", value_parser = bounds, allow_hyphen_values = true)]
    sprt: Option<[f64; 2]>,
    /// Append the games to this file
    #[arg(long)]
    pgn: Option<PathBuf>,
    /// Chooses the openings
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Args {
    /// The first engine's, then the second's.
    fn paces(&self) -> [Pace; 2] {
        let first = self.nodes.map_or(self.clock, Pace::Nodes);
        [first, self.second_clock.unwrap_or(first)]
    }

    /// Whether either engine has a limit or a clock of its own.
    fn is_uneven(&self) -> bool {
        self.first_limit.is_some() || self.second_limit.is_some() || self.second_clock.is_some()
    }

    /// What the engines played at, for the report.
    fn conditions(&self) -> String {
        let [first_pace, second_pace] = self.paces();
        if !self.is_uneven() {
            return first_pace.to_string();
        }
        let describe = |limit: &Option<MoveLimit>, pace: Pace| {
            limit
                .as_ref()
                .map_or(pace.to_string(), MoveLimit::to_string)
        };
        let first = describe(&self.first_limit, first_pace);
        let second = describe(&self.second_limit, second_pace);
        format!("{first} against {second}")
    }
}

fn bounds(text: &str) -> Result<[f64; 2], &'static str> {
    let numbers = text
        .split_once(',')
        .and_then(|(low, high)| Some([low.trim().parse().ok()?, high.trim().parse().ok()?]));
    numbers
        .filter(|[low, high]| low < high)
        .ok_or("expected two rising Elo figures, such as 0,15")
}

/// The state that the workers share.
struct Scoreboard {
    next_pair: usize,
    tally: Tally,
    /// Each fault, with the index of the engine that made it.
    faults: Vec<(usize, Fault)>,
    verdict: Option<bool>,
    pgn: Option<File>,
    names: [String; 2],
}

/// `first` has `first_color`, and `second` the other.
pub fn by_color<T>(first_color: Color, first: T, second: T) -> ByColor<T> {
    let (white, black) = match first_color {
        Color::White => (first, second),
        Color::Black => (second, first),
    };
    ByColor { white, black }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let [first_pace, second_pace] = args.paces();
    let colors = args.first_color.map_or(Color::ALL, |color| [color; 2]);
    let pairs = args.games.div_ceil(2) as usize;
    let mut openings = args
        .openings
        .as_deref()
        .map(read_openings)
        .transpose()?
        .unwrap_or_default();
    if args.from_start {
        openings.push(Game::default());
    }
    fastrand::Rng::with_seed(args.seed).shuffle(&mut openings);
    let append = |path: &Path| {
        File::options()
            .create(true)
            .append(true)
            .open(path)
            .with_context(|| format!("cannot write to {}", path.display()))
    };
    let pgn = args.pgn.as_deref().map(append).transpose()?;
    let scoreboard = Mutex::new(Scoreboard {
        next_pair: 0,
        tally: Tally::default(),
        faults: Vec::new(),
        verdict: None,
        pgn,
        names: Default::default(),
    });
    let bar = super::progress_bar(Some(2 * pairs as u64), "games");

    super::in_parallel(args.concurrency.into(), || {
        let start = || {
            let mut first = Player::start(&args.first, &args.first_option)?;
            let mut second = Player::start(&args.second, &args.second_option)?;
            first.limit = args.first_limit.clone();
            second.limit = args.second_limit.clone();
            anyhow::Ok([first, second])
        };
        let mut players = start()?;
        scoreboard.lock().name_players(&players);
        while let Some(pair) = { scoreboard.lock().take_pair(pairs) } {
            let opening = if openings.is_empty() {
                super::opening::for_pair(args.seed, pair)?
            } else {
                openings[pair % openings.len()].clone()
            };
            let mut half_points = [0; 2];
            for (points, color) in half_points.iter_mut().zip(colors) {
                let [first, second] = &mut players;
                let paces = by_color(color, first_pace, second_pace);
                let result = game::play(&opening, by_color(color, first, second), paces);
                *points = half_points_of(color, result.winner);
                scoreboard.lock().record(&result, color, pair, args)?;
                bar.inc(1);
                if result.fault.is_some() {
                    players = start()?;
                }
            }
            let mut scoreboard = scoreboard.lock();
            scoreboard.tally.add_pair(half_points);
            scoreboard.verdict = scoreboard
                .verdict
                .or_else(|| scoreboard.tally.verdict(args.sprt?));
            bar.set_message(scoreboard.tally.to_string());
        }
        Ok(())
    })?;
    bar.finish_and_clear();
    scoreboard.into_inner().report(args);
    Ok(())
}

impl Scoreboard {
    fn name_players(&mut self, [first, second]: &[Player; 2]) {
        let suffix = if first.name == second.name {
            " (second)"
        } else {
            ""
        };
        self.names = [first.name.clone(), format!("{}{suffix}", second.name)];
    }

    fn take_pair(&mut self, pairs: usize) -> Option<usize> {
        self.next_pair += 1;
        (self.next_pair <= pairs && self.verdict.is_none()).then_some(self.next_pair - 1)
    }

    /// `color` is the first engine's.
    fn record(
        &mut self,
        result: &GameResult,
        color: Color,
        pair: usize,
        args: &Args,
    ) -> anyhow::Result<()> {
        if let Some(fault) = result.fault {
            let loser = usize::from(result.winner == Some(color));
            self.faults.push((loser, fault));
        }
        let Some(file) = &mut self.pgn else {
            return Ok(());
        };
        let name = |side: Color| self.names[usize::from(side != color)].clone();
        let tags = [
            ("Event", "thrice lab match".to_owned()),
            ("Site", "?".to_owned()),
            (
                "Date",
                jiff::Timestamp::now().strftime("%Y.%m.%d").to_string(),
            ),
            ("Round", format!("{}.{}", pair + 1, color.fold_wb(1, 2))),
            ("White", name(Color::White)),
            ("Black", name(Color::Black)),
            (
                "TimeControl",
                if args.nodes.is_some() || args.is_uneven() {
                    "-".to_owned()
                } else {
                    args.clock.to_string()
                },
            ),
            (
                "Termination",
                result
                    .fault
                    .map_or("normal".to_owned(), |fault| fault.to_string()),
            ),
        ];
        file.write_all(
            pgn::write(&result.game, &tags, pgn::result_text(result.winner), &[]).as_bytes(),
        )
        .context("cannot write the PGN")
    }

    fn report(&self, args: &Args) {
        say!(
            "{} against {} at {}\n{}",
            self.names[0],
            self.names[1],
            args.conditions(),
            self.tally
        );
        for (engine, name) in self.names.iter().enumerate() {
            let count = |fault: Fault| {
                self.faults
                    .iter()
                    .filter(|&&made| made == (engine, fault))
                    .count()
            };
            say!(
                "{name}: {} illegal moves, {} crashes, {} flags",
                count(Fault::Illegal),
                count(Fault::Crash),
                count(Fault::Flag)
            );
        }
        if let Some(bounds @ [low, high]) = args.sprt {
            let verdict =
                self.verdict.map_or(
                    "undecided",
                    |passed| if passed { "passed" } else { "failed" },
                );
            say!(
                "SPRT [{low}, {high}]: {verdict}, LLR {:.2}",
                self.tally.llr(bounds)
            );
        }
    }
}

fn read_openings(path: &Path) -> anyhow::Result<Vec<Game>> {
    let text = crate::util::text::read_file(path, MAX_OPENINGS_FILE)
        .with_context(|| format!("cannot read the openings in {}", path.display()))?;
    let mut openings = Vec::new();
    for (number, line) in (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
    {
        // After an EPD's four fields come counters, or operations, which start with a letter.
        let fields = line
            .split(';')
            .next()
            .unwrap_or(line)
            .split_whitespace()
            .enumerate();
        let fen: Vec<&str> = fields
            .take_while(|(index, field)| *index < 4 || !field.starts_with(char::is_alphabetic))
            .map(|(_, field)| field)
            .collect();
        openings
            .push(Game::new(parse_fen(&fen.join(" ")).with_context(|| {
                format!("{}, line {number}", path.display())
            })?));
    }
    ensure!(
        !openings.is_empty(),
        "{} holds no openings; give one FEN on each line",
        path.display()
    );
    Ok(openings)
}
