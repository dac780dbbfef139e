//! `thrice lab replay`: what happened in a recorded game.

mod clock;
mod timeline;

use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::bot::recording::entry::{Entry, HEADER, Record};
use crate::bot::recording::excerpt::GameExcerpt;
use crate::lichess::Id;
use crate::util::text::printable;

const MAX_FILE_BYTES: u64 = 128 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A file from `thrice report`, or one of those in the data folder's `recordings`
    file: PathBuf,
    /// The game's id [default: the last that was saved, or else the last in the ring]
    #[arg(long, value_parser = |id: &str| Id::try_from(id.to_owned()))]
    game: Option<Id>,
}

#[derive(Default)]
struct Contents {
    /// Each game's excerpt, with the reason that it was saved.
    saved: Vec<(Id, String, Vec<Record>)>,
    ring: Vec<Record>,
}

impl Contents {
    fn parse(text: &str) -> anyhow::Result<Self> {
        let mut recordings: Vec<Vec<Record>> = Vec::new();
        for line in text.lines().map(str::trim) {
            if line == HEADER {
                recordings.push(Vec::new());
            } else if let Some(version) = line.strip_prefix("thrice recording ") {
                let version = printable(version, 20);
                bail!("it has a recording of version {version}; upgrade thrice");
            } else if let Some(recording) = recordings.last_mut() {
                recording.extend(Record::from_line(line));
            }
        }
        let mut contents = Self::default();
        for records in recordings {
            match records.first().map(|record| record.entry.clone()) {
                Some(Entry::Saved { game, why }) => contents.saved.push((game, why, records)),
                _ => contents.ring.extend(records),
            }
        }
        Ok(contents)
    }

    /// Those that were not saved too, oldest first.
    fn games_in_ring(&self) -> Vec<&Id> {
        let mut games = Vec::new();
        for record in &self.ring {
            let game = match &record.entry {
                Entry::Joined(joined) => Some(&joined.game),
                Entry::Step(step) => step.game.as_ref(),
                _ => None,
            };
            let is_saved = |game| self.saved.iter().any(|(saved, ..)| saved == game);
            games.extend(game.filter(|&game| !games.contains(&game) && !is_saved(game)));
        }
        games
    }

    fn excerpt_of(&self, game: &Id) -> Vec<Record> {
        if let Some((.., records)) = self.saved.iter().find(|(saved, ..)| saved == game) {
            return records.clone();
        }
        let mut excerpt = GameExcerpt::new(game.clone());
        for record in &self.ring {
            excerpt.add(record.clone());
        }
        excerpt.records
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let name = args.file.display();
    let read = || Contents::parse(&crate::util::text::read_file(&args.file, MAX_FILE_BYTES)?);
    let contents = read().with_context(|| format!("cannot read {name}"))?;
    let in_ring = contents.games_in_ring();
    let last_saved = contents.saved.last().map(|(game, ..)| game);
    let Some(game) = args
        .game
        .as_ref()
        .or(last_saved)
        .or(in_ring.last().copied())
    else {
        bail!("{name} has no recorded game; give a file from `thrice report`");
    };

    let mut lines = Vec::new();
    for (game, why, _) in &contents.saved {
        lines.push(format!("Saved: {game}, after {why}"));
    }
    if !in_ring.is_empty() {
        let ids: Vec<&str> = in_ring.iter().map(|game| game.as_str()).collect();
        lines.push(format!("In the ring: {}", ids.join(" ")));
    }
    let excerpt = contents.excerpt_of(game);
    if excerpt.is_empty() {
        bail!("{name} does not have the game {game}; leave out --game to see which it has");
    }
    lines.push(String::new());
    lines.extend(timeline::lines(game, &excerpt));
    lines.push(String::new());
    lines.extend(clock::lines(&excerpt));
    for line in lines {
        say!("{}", printable(&line, 4000));
    }
    Ok(())
}
