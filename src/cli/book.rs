//! `thrice book export` and `thrice book import`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::bot::context::operator_command::OperatorCommand;
use crate::cli::control::{self, Request};
use crate::config::Settings;
use crate::engine::book::{Book, MAX_FILE_BYTES, MAX_POSITIONS};
use crate::engine::net::Net;
use crate::store::{self, Location, Reader};
use crate::util::whole_file;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the built-in book, with all that is stored here
    Export {
        /// A new file [default: standard output]
        file: Option<PathBuf>,
    },
    /// Add a book's positions to this bot's, keeping the deeper search of each
    Import {
        /// A book, or - for standard input
        file: PathBuf,
    },
}

pub async fn run(command: Command, settings: Settings) -> anyhow::Result<()> {
    let data_dir = &settings.storage.data_dir;
    let location = Location::in_folder(data_dir);
    let stored = Reader::open(&location)?.map_or(Ok(None), |reader| reader.book())?;
    let book = stored.unwrap_or_else(|| Book::embedded().clone());
    match command {
        Command::Export { file: None } => Ok(io::stdout().write_all(book.text().as_bytes())?),
        Command::Export { file: Some(file) } => export(&book, &file),
        Command::Import { file } => {
            import(book, read(&file)?, &location)?;
            tell_running_bot(data_dir).await;
            Ok(())
        }
    }
}

fn export(book: &Book, path: &Path) -> anyhow::Result<()> {
    let name = path.display();
    whole_file::create(path, book.text().as_bytes())
        .with_context(|| format!("cannot create {name}; name a new file in a writable folder"))?;
    say!("Wrote {} positions to {name}.", book.positions());
    Ok(())
}

fn read(path: &Path) -> anyhow::Result<Book> {
    if path != Path::new("-") {
        return Book::read(path);
    }
    let read = || Book::parse(&crate::util::text::read(io::stdin(), MAX_FILE_BYTES)?);
    read().context("cannot read the book on standard input")
}

fn import(ours: Book, theirs: Book, location: &Location) -> anyhow::Result<()> {
    let mut room = MAX_POSITIONS.saturating_sub(ours.positions());
    let mut entries = Vec::new();
    let mut left_out = 0;
    for entry in theirs.into_entries() {
        if ours.entry(&entry.board()).is_some() {
            entries.push(entry);
        } else if room > 0 {
            room -= 1;
            entries.push(entry);
        } else {
            left_out += 1;
        }
    }
    let mut merged = ours.clone();
    merged.merge(entries, Net::embedded_checksum());
    let added = merged.positions() - ours.positions();
    let changed = merged.entries_that_differ_from(&ours);
    store::save_book_entries(location, &changed)?;
    say!(
        "Added {added} positions to {location}, and updated {}.",
        changed.len() - added
    );
    if left_out > 0 {
        say!("The deepest {left_out} are left out, as a book holds at most {MAX_POSITIONS}.");
    }
    Ok(())
}

/// A bot that cannot be reached reads the book when it next starts.
async fn tell_running_bot(data_dir: &Path) {
    match control::ask_briefly(data_dir, &Request::Operator(OperatorCommand::ReadBook)).await {
        Ok(Some(_)) => say!("The running bot uses them from now on."),
        Ok(None) => {}
        Err(_) => say!("The running bot did not answer; restart it to use them."),
    }
}
