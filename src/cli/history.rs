//! `thrice history`.

use std::io::{self, BufWriter, Write};

use jiff::Timestamp;
use jiff::tz::Offset;
use serde::Serialize;
use serde_json::{Value, json};

use super::table::table;
use crate::config::Settings;
use crate::store::{
    Filter, GameInfo, Location, OpeningScore, OpponentScore, Period, Reader, Summary, Tally,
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
    /// Say in one screen how it went: rating, scores, people, losses and declines
    #[arg(long, conflicts_with_all = ["pgn", "opponent", "result", "limit"])]
    summary: bool,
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
            "give a date such as 2026-03-31, a time such as \"2026-03-31 18:00\", or a span such \
             as 12h or 7d",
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
        if args.json && args.summary {
            write_period(&Period::default(), true, &mut out)?;
        } else if args.json {
            write_json(&Summary::default(), std::iter::empty(), &mut out)?;
        }
        return Ok(out.flush()?);
    };
    let filter = Filter {
        opponent: args.opponent.clone(),
        outcome: args.result.as_deref().map(str::parse).transpose()?,
        ended_since_ms: args.since.map(Timestamp::as_millisecond),
        ..Filter::default()
    };
    let rows = args.limit.unwrap_or(DEFAULT_ROWS);
    if args.summary {
        let period = reader.period(filter.ended_since_ms.unwrap_or(i64::MIN))?;
        write_period(&period, args.json, &mut out)?;
    } else if args.pgn {
        reader.each_game(&filter, args.limit, |game| match game.pgn() {
            Ok(pgn) => out.write_all(pgn.as_bytes()),
            Err(error) => writeln!(
                io::stderr(),
                "skipping game {:?}, which is damaged: {error}",
                game.info.id
            ),
        })?;
    } else {
        let summary = reader.summary(&filter, rows)?;
        let mut pages = latest_games(&reader, &filter, rows).peekable();
        if args.json {
            write_json(&summary, pages, &mut out)?;
        } else if pages.peek().is_none() && rows > 0 {
            writeln!(out, "No games found.")?;
        } else {
            write_games(pages, &mut out)?;
            write_scores(&summary, &mut out)?;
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

fn write_period(period: &Period, as_json: bool, out: &mut impl Write) -> anyhow::Result<()> {
    if as_json {
        writeln!(out, "{}", escaped(&serde_json::to_string_pretty(period)?))?;
    } else {
        let rows = period.rows().into_iter();
        table(out, &[], rows.map(|(label, text)| [label.to_owned(), text]))?;
    }
    Ok(())
}

fn write_json(
    summary: &Summary,
    games: impl Iterator<Item = Page>,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let scores = &summary.scores;
    writeln!(out, "{{")?;
    write_list(out, "games", games)?;
    write_list(out, "by_opponent", [Ok(&summary.by_opponent)])?;
    for (key, tallies) in [
        ("color", &summary.by_color()[..]),
        ("clock", &scores.by_clock),
    ] {
        let entries = tallies.iter().map(|(name, tally)| named(tally, key, name));
        write_list(out, &format!("by_{key}"), [Ok(entries)])?;
    }
    let by_level = scores.by_level.iter();
    let by_level = by_level.map(|(level, tally)| named(tally, "level", level));
    write_list(out, "by_level", [Ok(by_level)])?;
    write_list(out, "by_opening", [Ok(&summary.by_opening)])?;
    write_list(out, "losses", [Ok(&summary.losses)])?;
    write_list(out, "preferred", [Ok(&summary.preferred)])?;
    Ok(writeln!(out, "  \"total\": {}\n}}", json!(scores.total))?)
}

fn write_scores(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    for loss in &summary.losses {
        let line = printable(&format!("{}: {}", loss.id, loss.why), 400);
        writeln!(out, "\n{line}")?;
    }
    let opponent_row = |row: &OpponentScore| {
        let mut cells = score_row(&row.opponent, row.tally);
        cells.push(format!("{:+}", row.rating_change));
        cells
    };
    let mut header = score_header("Opponent");
    header.push("Net rating");
    writeln!(out)?;
    table(out, &header, summary.by_opponent.iter().map(opponent_row))?;
    let scores = &summary.scores;
    let mut by_color = summary.by_color().to_vec();
    by_color.push(("total".to_owned(), scores.total));
    let level_row = |(level, tally): (&u8, &Tally)| (level.to_string(), *tally);
    let by_level = Vec::from_iter(scores.by_level.iter().map(level_row));
    let opening_row = |row: &OpeningScore| (format!("{}: {}", row.color, row.opening), row.tally);
    let by_opening = Vec::from_iter(summary.by_opening.iter().map(opening_row));
    let mut tables = vec![
        ("Colour", &by_color),
        ("Clock", &scores.by_clock),
        ("Recent opening", &by_opening),
    ];
    if !by_level.is_empty() {
        tables.push(("Level (scored apart)", &by_level));
    }
    for (title, tallies) in tables {
        let played = tallies.iter().filter(|(_, tally)| tally.games() > 0);
        let rows = played.map(|(name, tally)| score_row(name, *tally));
        writeln!(out)?;
        table(out, &score_header(title), rows)?;
    }
    if !summary.preferred.is_empty() {
        writeln!(out)?;
    }
    for preferred in &summary.preferred {
        let (color, line) = (&preferred.color, &preferred.line);
        let opponent = printable(&preferred.opponent, 64);
        writeln!(out, "As {color} against {opponent}, thrice prefers {line}")?;
    }
    Ok(())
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
            let entry = escaped(&serde_json::to_string(&entry)?);
            write!(out, "{comma}\n    {entry}")?;
            comma = ",";
        }
    }
    Ok(writeln!(out, "\n  ],")?)
}

fn write_games(pages: impl Iterator<Item = Page>, out: &mut impl Write) -> anyhow::Result<()> {
    let mut header: &[&str] = &[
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
    ];
    for page in pages {
        table(out, header, page?.iter().map(game_row))?;
        header = &[];
    }
    Ok(())
}

fn game_row(game: &GameInfo) -> [String; 11] {
    [
        game.ended(),
        game.id.clone(),
        game.opponent.clone(),
        or_blank(game.opponent_rating),
        game.color().to_string(),
        game.clock() + if game.in_arena { " arena" } else { "" },
        format!("{} {}", game.outcome.word(), game.result()),
        game.ending_words().to_owned(),
        game.plies.div_ceil(2).to_string(),
        or_blank(game.rating_change.map(|change| format!("{change:+}"))),
        or_blank(game.level),
    ]
}

fn or_blank(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

fn score_header(title: &str) -> Vec<&str> {
    vec![title, "Games", "Won", "Drawn", "Lost", "Score"]
}

fn score_row(name: &str, tally: Tally) -> Vec<String> {
    let mut row = vec![name.to_owned()];
    row.extend([tally.games(), tally.wins, tally.draws, tally.losses].map(|it| it.to_string()));
    row.push(format!("{:.1}%", tally.percent()));
    row
}
