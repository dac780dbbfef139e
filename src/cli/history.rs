//! `thrice history` and `thrice backup`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::Offset;
use serde::Serialize;
use serde_json::{Value, json};
use shakmaty::Color;

use crate::config::Settings;
use crate::store::{
    self, Filter, GameInfo, Location, OpeningScore, Outcome, Preference, Reader, Scores, Tally,
};
use crate::util::text::{escaped, printable};

const DEFAULT_ROWS: u32 = 20;
/// So many games are in memory at once, however many are listed.
const PAGE_SIZE: u32 = 10_000;

type Page = anyhow::Result<Vec<GameInfo>>;

#[derive(clap::Args)]
pub struct Args {
    /// Write the games as PGN, oldest first
    #[arg(long)]
    pgn: bool,
    /// Write the games and scores as JSON
    #[arg(long, conflicts_with = "pgn")]
    json: bool,
    /// Only games against this user
    #[arg(long, value_name = "USER")]
    opponent: Option<String>,
    /// Only games with this result for us
    #[arg(long, value_parser = ["win", "draw", "loss"])]
    result: Option<String>,
    /// Only games that ended since a date or time (UTC unless it has an offset), or within a span
    /// such as 12h or 7d
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// The latest games and the most played opponents and openings to show [default: 20, or every
    /// game as PGN]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    if let Ok(time) = text
        .parse()
        .and_then(|civil| Offset::UTC.to_timestamp(civil))
    {
        return Ok(time);
    }
    match humantime::parse_duration(text) {
        Ok(span) => Ok(Timestamp::now().checked_sub(span).unwrap_or(Timestamp::MIN)),
        Err(_) => Err(
            "give a date such as 2026-03-31, a time such as \"2026-03-31 18:00\", or a \
                       span such as 12h or 7d",
        ),
    }
}

pub fn run(args: &Args, settings: &Settings) -> anyhow::Result<()> {
    let location = Location::in_folder(&settings.storage.data_dir);
    let mut out = BufWriter::new(io::stdout().lock());
    let Some(reader) = Reader::open(&location)? else {
        eprintln!(
            "No games are stored in {location}. If the bot keeps them elsewhere, set \
             THRICE_DATA_DIR."
        );
        if args.json {
            Summary::default().write_json(std::iter::empty(), &mut out)?;
        }
        return Ok(out.flush()?);
    };
    let filter = Filter {
        opponent: args.opponent.clone(),
        outcome: args
            .result
            .as_deref()
            .map(str::parse::<Outcome>)
            .transpose()?,
        ended_since_ms: args.since.map(Timestamp::as_millisecond),
        ..Filter::default()
    };
    let rows = args.limit.unwrap_or(DEFAULT_ROWS);
    if args.pgn {
        reader.each_game(&filter, args.limit, |game| match game.pgn() {
            Ok(pgn) => out.write_all(pgn.as_bytes()),
            Err(error) => writeln!(
                io::stderr(),
                "skipping game {:?}, which is damaged: {error}",
                game.info.id
            ),
        })?;
    } else {
        let summary = Summary::read(&reader, &filter, rows)?;
        let mut pages = latest_games(&reader, &filter, rows).peekable();
        if args.json {
            summary.write_json(pages, &mut out)?;
        } else if pages.peek().is_none() && rows > 0 {
            writeln!(out, "No games found.")?;
        } else {
            write_games(pages, &mut out)?;
            summary.write_tables(&mut out)?;
        }
    }
    Ok(out.flush()?)
}

/// Newest first.
fn latest_games(reader: &Reader, filter: &Filter, limit: u32) -> impl Iterator<Item = Page> {
    let mut last_id = None;
    let pages = (0..limit).step_by(PAGE_SIZE as usize).map(move |skip| {
        let mut games = reader.page(filter, skip, PAGE_SIZE.min(limit - skip))?;
        // A game that has ended meanwhile pushes the end of the last page into this one.
        if let Some(at) = games
            .iter()
            .position(|game| Some(&game.id) == last_id.as_ref())
        {
            games.drain(..=at);
        }
        last_id = games.last().map(|game| game.id.clone());
        Ok(games)
    });
    pages.take_while(|page: &Page| !page.as_ref().is_ok_and(Vec::is_empty))
}

/// `thrice backup`.
pub fn back_up(target: &Path, settings: &Settings) -> anyhow::Result<()> {
    let location = Location::in_folder(&settings.storage.data_dir);
    super::block_on(async {
        let stop = super::signals::stop_signal()?;
        let games = tokio::select! {
            games = store::back_up(&location, target) => games?,
            () = stop => anyhow::bail!("interrupted, so no backup was written"),
        };
        let plural = if games == 1 { "" } else { "s" };
        say!(
            "Copied {location}, with {games} game{plural}, to {}.",
            target.display()
        );
        Ok(())
    })
}

#[derive(Default)]
struct Summary {
    scores: Scores,
    by_opponent: Vec<(String, Tally)>,
    by_opening: Vec<OpeningScore>,
    preferred: Vec<Preference>,
}

impl Summary {
    fn read(reader: &Reader, filter: &Filter, rows: u32) -> anyhow::Result<Self> {
        let by_opponent = reader.scores_by_opponent(filter, rows)?;
        Ok(Self {
            scores: reader.scores(filter)?,
            by_opening: reader.scores_by_opening(filter, rows)?,
            preferred: reader.preferences(&by_opponent)?,
            by_opponent,
        })
    }

    fn by_color(&self) -> Vec<(String, Tally)> {
        let row = |color: Color| (color.to_string(), self.scores.by_color[color]);
        vec![row(Color::White), row(Color::Black)]
    }

    fn write_json(
        &self,
        games: impl Iterator<Item = Page>,
        out: &mut impl Write,
    ) -> anyhow::Result<()> {
        let scores = &self.scores;
        writeln!(out, "{{")?;
        write_list(out, "games", games)?;
        for (key, tallies) in [
            ("opponent", &self.by_opponent),
            ("color", &self.by_color()),
            ("clock", &scores.by_clock),
        ] {
            let entries = tallies.iter().map(|(name, tally)| named(tally, key, name));
            write_list(out, &format!("by_{key}"), [Ok(entries)])?;
        }
        let by_level = scores.by_level.iter();
        let by_level = by_level.map(|(level, tally)| named(tally, "level", level));
        write_list(out, "by_level", [Ok(by_level)])?;
        write_list(out, "by_opening", [Ok(&self.by_opening)])?;
        write_list(out, "preferred", [Ok(&self.preferred)])?;
        Ok(writeln!(out, "  \"total\": {}\n}}", json!(scores.total))?)
    }

    fn write_tables(&self, out: &mut impl Write) -> io::Result<()> {
        let mut by_color = self.by_color();
        by_color.push(("total".to_owned(), self.scores.total));
        let levels = self.scores.by_level.iter();
        let by_level: Vec<(String, Tally)> = levels
            .map(|(level, tally)| (level.to_string(), *tally))
            .collect();
        let opening_row =
            |row: &OpeningScore| (format!("{}: {}", row.color, row.opening), row.tally);
        let by_opening = Vec::from_iter(self.by_opening.iter().map(opening_row));
        let mut tables = vec![
            ("Opponent", &self.by_opponent),
            ("Colour", &by_color),
            ("Clock", &self.scores.by_clock),
            ("Recent opening", &by_opening),
        ];
        if !by_level.is_empty() {
            tables.push(("Level (scored apart)", &by_level));
        }
        for (title, tallies) in tables {
            let played = tallies.iter().filter(|(_, tally)| tally.games() > 0);
            let header = [title, "Games", "Won", "Drawn", "Lost", "Score"];
            writeln!(out)?;
            table(out, Some(header), played.map(score_row))?;
        }
        if !self.preferred.is_empty() {
            writeln!(out)?;
        }
        for Preference {
            opponent,
            color,
            line,
        } in &self.preferred
        {
            let opponent = printable(opponent, 64);
            writeln!(out, "As {color} against {opponent}, thrice prefers {line}")?;
        }
        Ok(())
    }
}

fn named(tally: &Tally, key: &str, name: impl Serialize) -> Value {
    let mut entry = json!(tally);
    entry[key] = json!(name);
    entry
}

/// One field of a JSON object, with each entry on a line of its own.
fn write_list(
    out: &mut impl Write,
    name: &str,
    pages: impl IntoIterator<Item = anyhow::Result<impl IntoIterator<Item: Serialize>>>,
) -> anyhow::Result<()> {
    write!(out, "  \"{name}\": [")?;
    let mut comma = "";
    for page in pages {
        for entry in page? {
            write!(
                out,
                "{comma}\n    {}",
                escaped(&serde_json::to_string(&entry)?)
            )?;
            comma = ",";
        }
    }
    Ok(writeln!(out, "\n  ],")?)
}

fn write_games(pages: impl Iterator<Item = Page>, out: &mut impl Write) -> anyhow::Result<()> {
    let mut header = Some([
        "Ended (UTC)",
        "Game",
        "Opponent",
        "Rating",
        "Colour",
        "Clock",
        "Result",
        "Ending",
        "Moves",
        "Change",
        "Level",
    ]);
    for page in pages {
        table(out, header.take(), page?.iter().map(game_row))?;
    }
    Ok(())
}

fn game_row(game: &GameInfo) -> [String; 11] {
    [
        game.ended(),
        game.id.clone(),
        game.opponent.clone(),
        game.opponent_rating
            .map(|rating| rating.to_string())
            .unwrap_or_default(),
        game.color().to_string(),
        game.clock(),
        format!("{} {}", game.outcome.word(), game.result()),
        game.ending_words().to_owned(),
        game.plies.div_ceil(2).to_string(),
        game.rating_change
            .map(|change| format!("{change:+}"))
            .unwrap_or_default(),
        game.level
            .map(|level| level.to_string())
            .unwrap_or_default(),
    ]
}

fn score_row((name, tally): &(String, Tally)) -> [String; 6] {
    let score = (f64::from(tally.wins) + f64::from(tally.draws) / 2.0) / f64::from(tally.games());
    let [games, wins, draws, losses] =
        [tally.games(), tally.wins, tally.draws, tally.losses].map(|count| count.to_string());
    [
        name.clone(),
        games,
        wins,
        draws,
        losses,
        format!("{:.1}%", 100.0 * score),
    ]
}

fn table<const N: usize>(
    out: &mut impl Write,
    header: Option<[&str; N]>,
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<[String; N]> = header
        .map(|header| header.map(str::to_owned))
        .into_iter()
        .chain(rows)
        .map(|row| row.map(|cell| printable(&cell, 64)))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    for row in &rows {
        let cells: Vec<String> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}
