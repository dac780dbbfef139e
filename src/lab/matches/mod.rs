//! `thrice lab match`: two UCI engines play each opening once with each colour.

mod game;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use parking_lot::Mutex;
use shakmaty::Color;

use super::Pairs;
use super::pace::{Clock, MoveLimit, Pace};
use super::player::{Fault, Player, option};
use super::stats::Tally;
use crate::rules::{Game, parse_epd, pgn};
pub use game::{GameResult, MAX_PLIES, play};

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
    #[command(flatten)]
    pace: Pace,
    /// The second engine's own clock, for time odds
    #[arg(long, value_name = "CLOCK", conflicts_with_all = ["move_limit", "second_limit"])]
    second_clock: Option<Clock>,
    /// Give the first engine this colour in every game
    #[arg(long, value_name = "white|black")]
    first_color: Option<Color>,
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
        let pace = |clock: Option<Clock>, limit: &Option<MoveLimit>| Pace {
            clock: clock.unwrap_or(self.pace.clock),
            move_limit: limit.clone().or(self.pace.move_limit.clone()),
        };
        let first = pace(None, &self.first_limit);
        [first, pace(self.second_clock, &self.second_limit)]
    }

    /// What the engines play at, in words.
    fn conditions(&self) -> String {
        match self.paces().map(|pace| pace.to_string()) {
            [first, second] if first == second => first,
            [first, second] => format!("{first} against {second}"),
        }
    }

    /// Empty if they are to be made at random.
    fn openings(&self) -> anyhow::Result<Vec<Game>> {
        let Some(path) = &self.openings else {
            return Ok(Vec::from_iter(self.from_start.then(Game::default)));
        };
        let parse = |line: &str| Ok(Game::new(parse_epd(line)?.0));
        let mut openings = super::read_list(path, MAX_OPENINGS_FILE, ["openings", "a FEN"], parse)?;
        fastrand::Rng::with_seed(self.seed).shuffle(&mut openings);
        Ok(openings)
    }
}

fn bounds(text: &str) -> Result<[f64; 2], &'static str> {
    super::two_numbers(text, ',')
        .filter(|[low, high]| low < high)
        .ok_or("expected two rising Elo figures, such as 0,15")
}

/// The state that the workers share.
#[derive(Default)]
struct Scoreboard {
    tally: Tally,
    /// The first engine's, then the second's.
    faults: [Vec<Fault>; 2],
    verdict: Option<bool>,
    pgn: Option<File>,
    names: [String; 2],
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let paces = args.paces();
    let colors = args.first_color.map_or(Color::ALL, |color| [color; 2]);
    let openings = args.openings()?;
    let scoreboard = Mutex::new(Scoreboard::default());
    if let Some(path) = &args.pgn {
        let file = File::options().create(true).append(true).open(path);
        let file = file.with_context(|| format!("cannot write to {}", path.display()))?;
        scoreboard.lock().pgn = Some(file);
    }
    let pairs = Pairs::new(args.games);
    super::in_parallel(args.concurrency, || {
        let mut players = [
            Player::start(&args.first, &args.first_option)?,
            Player::start(&args.second, &args.second_option)?,
        ];
        scoreboard.lock().name_players(&players);
        while scoreboard.lock().verdict.is_none()
            && let Some(pair) = pairs.take()
        {
            let opening = match openings.len() {
                0 => super::opening::for_pair(args.seed, pair)?,
                count => openings[pair as usize % count].clone(),
            };
            let mut play_as = |color| play(&opening, &mut players, paces.each_ref(), color);
            let results = [play_as(colors[0])?, play_as(colors[1])?];
            let mut scoreboard = scoreboard.lock();
            scoreboard.record(&results, pair, args)?;
            pairs.bar.set_message(scoreboard.tally.to_string());
            pairs.bar.inc(2);
        }
        Ok(())
    })?;
    pairs.bar.finish_and_clear();
    scoreboard.into_inner().report(args);
    Ok(())
}

impl Scoreboard {
    fn name_players(&mut self, players: &[Player; 2]) {
        self.names = players.each_ref().map(|player| player.name.clone());
        if self.names[0] == self.names[1] {
            self.names[1] += " (second)";
        }
    }

    fn record(&mut self, results: &[GameResult; 2], pair: u32, args: &Args) -> anyhow::Result<()> {
        let half_points = results.each_ref().map(GameResult::half_points);
        self.tally.add_pair(half_points);
        self.verdict = self.verdict.or_else(|| self.tally.verdict(args.sprt?));
        for result in results {
            if let Some((engine, fault)) = result.fault_by_player() {
                self.faults[engine].push(fault);
            }
            if let Some(file) = &mut self.pgn {
                let pgn = pgn_of(result, &self.names, pair, args);
                write!(file, "{pgn}").context("cannot write the PGN")?;
            }
        }
        Ok(())
    }

    fn report(&self, args: &Args) {
        let ([first, second], tally) = (&self.names, self.tally);
        say!("{first} against {second} at {}\n{tally}", args.conditions());
        for (name, faults) in self.names.iter().zip(&self.faults) {
            let count = |kind| faults.iter().filter(|&&fault| fault == kind).count();
            let [illegal, crashes, flags] = [Fault::Illegal, Fault::Crash, Fault::Flag].map(count);
            say!("{name}: {illegal} illegal moves, {crashes} crashes, {flags} flags");
        }
        if let Some(bounds @ [low, high]) = args.sprt {
            let verdict = match self.verdict {
                Some(true) => "passed",
                Some(false) => "failed",
                None => "undecided",
            };
            let llr = tally.llr(bounds);
            say!("SPRT [{low}, {high}]: {verdict}, LLR {llr:.2}");
        }
    }
}

fn pgn_of(result: &GameResult, names: &[String; 2], pair: u32, args: &Args) -> String {
    let name = |side: Color| names[usize::from(side != result.color)].clone();
    let date = jiff::Timestamp::now().strftime("%Y.%m.%d").to_string();
    let round = format!("{}.{}", pair + 1, result.color.fold_wb(1, 2));
    // The tag can only say that both sides had one and the same clock.
    let clock = Some(args.pace.clock.to_string()).filter(|clock| *clock == args.conditions());
    let fault = result.fault.map(|(_, fault)| fault.to_string());
    let tags = [
        ("Event", "thrice lab match".to_owned()),
        ("Site", "?".to_owned()),
        ("Date", date),
        ("Round", round),
        ("White", name(Color::White)),
        ("Black", name(Color::Black)),
        ("TimeControl", clock.unwrap_or("-".to_owned())),
        ("Termination", fault.unwrap_or("normal".to_owned())),
    ];
    pgn::write(&result.game, &tags, pgn::result_text(result.winner), &[])
}
