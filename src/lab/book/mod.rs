//! `thrice lab book`: grows an opening book in a file, on several threads.

mod sparring;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use parking_lot::Mutex;

use crate::engine::board::Board;
use crate::engine::book::{Book, Effort, Task, next_gap};
use crate::engine::{Control, Engine};
use sparring::Rival;

const HASH_MB: usize = 64;
/// A position is searched once this many games have left the book there.
const RECURRING_GAMES: u32 = 2;
const MAX_GAMES_FOR_A_SEARCH: usize = 50;
const SAVE_INTERVAL: Duration = Duration::from_secs(5);
/// While the book is so small that other threads are searching all its gaps.
const WAIT_FOR_WORK: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Args {
    /// The book to write, every few seconds. One that is there already is extended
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

/// What the threads share.
struct Builder {
    book: Mutex<Book>,
    effort: Effort,
    max_positions: usize,
    /// The hashes of the positions being searched. It is locked before the book.
    in_progress: Mutex<HashSet<u64>>,
    /// How many games have left the book at each position, by its hash.
    exits: Mutex<HashMap<u64, u32>>,
}

impl Builder {
    fn find_gap(&self) -> Option<Task> {
        let in_progress = self.in_progress.lock();
        next_gap(&self.book.lock(), self.effort, &in_progress)
    }

    /// Plays games until enough of them have left the book at one position.
    fn play_until_exit_recurs(&self, rival: &mut Rival) -> Option<Task> {
        for _ in 0..MAX_GAMES_FOR_A_SEARCH {
            let Some((line, board)) = rival.play_until_out_of_book(&self.book) else {
                continue;
            };
            let mut exits = self.exits.lock();
            let games = exits.entry(board.key()).or_default();
            *games += 1;
            if *games >= RECURRING_GAMES {
                return Task::new(&self.book.lock(), &line, self.effort);
            }
        }
        None
    }

    /// Does nothing if another thread is searching the position, or the book has become full.
    fn search(&self, task: &Task, engine: &mut Engine) -> anyhow::Result<()> {
        let key = Board::from(task.game.position()).key();
        if !self.in_progress.lock().insert(key) {
            return Ok(());
        }
        let entry = task.search(engine, &Control::untimed());
        let entry = entry.context("a search found no move")?;
        let mut in_progress = self.in_progress.lock();
        in_progress.remove(&key);
        let mut book = self.book.lock();
        if book.positions() < self.max_positions {
            book.insert(entry);
        }
        Ok(())
    }

    fn positions(&self) -> usize {
        self.book.lock().positions()
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let net = super::chosen_net(args.net.as_deref())?;
    let mut book = Book::default();
    if args.out.exists() {
        book = Book::read(&args.out)?;
    }
    save(&book, &args.out)?;
    let builder = Builder {
        book: Mutex::new(book),
        effort: Effort {
            nodes: args.nodes.into(),
            net: net.checksum(),
        },
        max_positions: args.positions,
        in_progress: Mutex::default(),
        exits: Mutex::default(),
    };
    let bar = super::progress_bar(Some(args.positions as u64), "positions");
    super::in_parallel(args.threads, || {
        let mut engine = Engine::with_net(HASH_MB, net.clone())?;
        let mut rival = Rival::new(net.clone())?;
        let mut saved_at = Instant::now();
        let mut is_turn_of_games = false;
        while builder.positions() < builder.max_positions {
            let exit = is_turn_of_games.then(|| builder.play_until_exit_recurs(&mut rival));
            is_turn_of_games = !is_turn_of_games;
            match exit.flatten().or_else(|| builder.find_gap()) {
                Some(task) => builder.search(&task, &mut engine)?,
                None if builder.in_progress.lock().is_empty() => break,
                None => std::thread::sleep(WAIT_FOR_WORK),
            }
            bar.set_position(builder.positions() as u64);
            if saved_at.elapsed() >= SAVE_INTERVAL {
                save(&builder.book.lock(), &args.out)?;
                saved_at = Instant::now();
            }
        }
        Ok(())
    })?;
    bar.finish_and_clear();
    let book = builder.book.into_inner();
    save(&book, &args.out)?;
    let entries = book.into_entries();
    let deepest = entries.last().map_or(0, |entry| entry.line.len() + 1);
    say!(
        "{} positions, up to {deepest} plies deep, in {}",
        entries.len(),
        args.out.display()
    );
    Ok(())
}

fn save(book: &Book, path: &Path) -> anyhow::Result<()> {
    crate::util::whole_file::replace(path, book.text().as_bytes())
        .with_context(|| format!("cannot write the book to {}", path.display()))
}
