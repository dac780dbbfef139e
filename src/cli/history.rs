//! `thrice history`.

use std::io::{self, BufWriter, Write};

use crate::config::Settings;
use crate::store::{Filter, GameInfo, Location, Outcome, Reader, Tally};
use crate::text::printable;

const DEFAULT_ROWS: u32 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Write the games as PGN, oldest first
    #[arg(long)]
    pgn: bool,
    /// Only games against this user
    #[arg(long, value_name = "USER")]
    opponent: Option<String>,
    /// Only games with this result for us
    #[arg(long, value_parser = ["win", "draw", "loss"])]
    result: Option<String>,
    /// The latest games and the most played opponents to show [default: 20, or every game as PGN]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

pub fn run(args: &Args, settings: &Settings) -> anyhow::Result<()> {
    let location = Location::in_folder(&settings.storage.data_dir);
    let Some(reader) = Reader::open(&location)? else {
        eprintln!(
            "No games are stored in {location}. If the bot keeps them elsewhere, set THRICE_DATA_DIR."
        );
        return Ok(());
    };
    let outcome = Outcome::ALL
        .into_iter()
        .find(|outcome| args.result.as_deref() == Some(outcome.word()));
    let filter = Filter {
        opponent: args.opponent.clone(),
        outcome,
    };
    let mut out = BufWriter::new(io::stdout().lock());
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
        summarise(
            &reader,
            &filter,
            args.limit.unwrap_or(DEFAULT_ROWS),
            &mut out,
        )?;
    }
    Ok(out.flush()?)
}

fn summarise(
    reader: &Reader,
    filter: &Filter,
    rows: u32,
    out: &mut impl Write,
) -> anyhow::Result<()> {
    let games = reader.latest(filter, rows)?;
    if games.is_empty() && rows > 0 {
        return Ok(writeln!(out, "No games found.")?);
    }
    let header = [
        "Started (UTC)",
        "Game",
        "Opponent",
        "Rating",
        "Colour",
        "Clock",
        "Result",
        "Ending",
        "Moves",
        "Change",
    ];
    table(out, header, games.iter().map(game_row))?;
    let scores = reader.scores(filter)?;
    let [white, black] = scores.by_color;
    for (title, tallies) in [
        ("Opponent", reader.scores_by_opponent(filter, rows)?),
        (
            "Colour",
            vec![
                ("white".to_owned(), white),
                ("black".to_owned(), black),
                ("total".to_owned(), scores.total),
            ],
        ),
        ("Clock", scores.by_clock),
    ] {
        writeln!(out)?;
        table(
            out,
            [title, "Games", "Won", "Drawn", "Lost", "Score"],
            tallies
                .into_iter()
                .filter(|(_, tally)| tally.games() > 0)
                .map(score_row),
        )?;
    }
    Ok(())
}

fn game_row(game: &GameInfo) -> [String; 10] {
    [
        game.started("%Y-%m-%d %H:%M"),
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
    ]
}

fn score_row((name, tally): (String, Tally)) -> [String; 6] {
    let score = (f64::from(tally.wins) + f64::from(tally.draws) / 2.0) / f64::from(tally.games());
    let [games, wins, draws, losses] =
        [tally.games(), tally.wins, tally.draws, tally.losses].map(|count| count.to_string());
    [
        name,
        games,
        wins,
        draws,
        losses,
        format!("{:.1}%", 100.0 * score),
    ]
}

fn table<const N: usize>(
    out: &mut impl Write,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows: Vec<[String; N]> = [header.map(str::to_owned)]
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
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        writeln!(out, "{}", cells.join("  ").trim_end())
    })
}
