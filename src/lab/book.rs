//! `thrice lab book`: grows an opening book in a file, on several threads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::engine::board::Board;
use crate::engine::book::{Book, Effort, GapSearch, Task, next_gap};
use crate::engine::{Control, Engine};

const HASH_MB: usize = 64;

#[derive(clap::Args)]
pub struct Args {
    /// The book to write, after every search. One that is there already is extended
    #[arg(long)]
    out: PathBuf,
    /// Stop when the book has this many positions
    #[arg(long, default_value_t = 500)]
    positions: usize,
    /// Nodes a search after which no new depth is begun
    #[arg(long, default_value_t = 4_000_000, value_parser = clap::value_parser!(u32).range(1..))]
    nodes: u32,
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// The net to search with [default: the embedded one]
    #[arg(long)]
    net: Option<PathBuf>,
}

struct Work {
    book: Book,
    /// The hashes of the positions being searched.
    in_progress: HashSet<u64>,
}

impl Work {
    fn next_task(&self, effort: Effort) -> Option<Task> {
        let search = GapSearch {
            effort,
            may_add: true,
            played: &HashSet::new(),
            in_progress: &self.in_progress,
        };
        next_gap(&self.book, &search)
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let net = super::chosen_net(args.net.as_deref())?;
    let effort = Effort {
        nodes: args.nodes.into(),
        net: net.checksum(),
    };
    let mut book = Book::default();
    if args.out.exists() {
        book = Book::read(&args.out)?;
    }
    save(&book, &args.out)?;
    let bar = super::progress_bar(Some(args.positions as u64), "positions");
    let work = Mutex::new(Work {
        book,
        in_progress: HashSet::new(),
    });
    let grown = Condvar::new();
    super::in_parallel(args.threads.into(), || {
        let mut engine = Engine::with_net(HASH_MB, net.clone())?;
        let mut work = work.lock();
        while work.book.positions() + work.in_progress.len() < args.positions {
            let Some(task) = work.next_task(effort) else {
                if work.in_progress.is_empty() {
                    break;
                }
                grown.wait(&mut work);
                continue;
            };
            let key = Board::from(task.game.position()).key();
            work.in_progress.insert(key);
            let search = || task.search(&mut engine, &Control::untimed());
            let entry = MutexGuard::unlocked(&mut work, search);
            work.in_progress.remove(&key);
            grown.notify_all();
            work.book.insert(entry.context("a search found no move")?);
            save(&work.book, &args.out)?;
            bar.set_position(work.book.positions() as u64);
        }
        Ok(())
    })?;
    bar.finish_and_clear();
    let entries = work.into_inner().book.into_entries();
    let deepest = entries.last().map_or(0, |entry| entry.line.len() + 1);
    say!(
        "{} positions, up to {deepest} plies deep, in {}",
        entries.len(),
        args.out.display()
    );
    Ok(())
}

fn save(book: &Book, path: &Path) -> anyhow::Result<()> {
    crate::whole_file::replace(path, book.text().as_bytes())
        .with_context(|| format!("cannot write the book to {}", path.display()))
}
