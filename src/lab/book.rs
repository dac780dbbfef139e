//! `thrice lab book`: grows the opening book, always searching next the position that
//! thrice is likeliest to reach.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Context;
use parking_lot::{Condvar, Mutex, MutexGuard};
use shakmaty::Color;

use crate::engine::board::Board;
use crate::engine::book::{Book, Choice, Entry, MARGIN};
use crate::engine::moves::Move;

use crate::engine::{Control, Engine, Limits};
use crate::rules::Game;

const HASH_MB: usize = 64;
const MAX_FILE: u64 = 64 << 20;
/// Moves kept for a position: at the start, after one move, and later.
const WIDTHS: [usize; 3] = [20, 5, 4];
/// Beyond this the game needs no book.
const DECIDED: i32 = 600;

// A line's cost is how unlikely it is. Two points that the opponent gives away cost 1.
const PLY_COST: i32 = 12;
/// For each point that a move of ours gives away beyond the book's margin.
const OWN_COST: i32 = 5;
/// Black needs the book more, so White's lines start behind.
const WHITE_COST: i32 = 30;

#[derive(clap::Args)]
pub struct Args {
    /// The book to write, after every position. One that is there already is extended
    #[arg(long)]
    out: PathBuf,
    /// Stop when the book has this many positions
    #[arg(long, default_value_t = 500)]
    positions: usize,
    /// Nodes a position after which no new depth is begun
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
    /// The positions being searched.
    in_progress: HashSet<u64>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let net = super::chosen_net(args.net.as_deref())?;
    let book = load(&args.out)?;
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
        while work.book.0.len() + work.in_progress.len() < args.positions {
            let Some((key, game)) = next_to_search(&work) else {
                if work.in_progress.is_empty() {
                    break;
                }
                grown.wait(&mut work);
                continue;
            };
            work.in_progress.insert(key);
            let entry = MutexGuard::unlocked(&mut work, || search(&mut engine, &game, args.nodes));
            work.in_progress.remove(&key);
            work.book.0.insert(key, entry);
            back_up(&mut work.book);
            grown.notify_all();
            save(&work.book, &args.out)?;
            bar.set_position(work.book.0.len() as u64);
        }
        Ok(())
    })?;
    bar.finish_and_clear();
    let entries = work.into_inner().book.0;
    let deepest = entries
        .values()
        .map(|entry| entry.ply + 1)
        .max()
        .unwrap_or(0);
    say!(
        "{} positions, up to {deepest} plies deep, in {}",
        entries.len(),
        args.out.display()
    );
    Ok(())
}

fn load(path: &Path) -> anyhow::Result<Book> {
    if !path.exists() {
        return Ok(Book::default());
    }
    let read = || {
        let book = Book::parse(&crate::text::read_file(path, MAX_FILE)?)?;
        anyhow::ensure!(
            Book::parse(&book.text())? == book,
            "some positions are not reached by the book's own moves, and would be lost; \
             add those moves or remove the lines"
        );
        Ok(book)
    };
    read().with_context(|| format!("cannot extend the book {}", path.display()))
}

fn save(book: &Book, path: &Path) -> anyhow::Result<()> {
    super::replace_file(path, book.text().as_bytes())
        .with_context(|| format!("cannot write the book to {}", path.display()))
}

fn search(engine: &mut Engine, game: &Game, nodes: u32) -> Entry {
    let width = WIDTHS[game.ply().min(WIDTHS.len() - 1)];
    let limits = Limits {
        soft_nodes: Some(u64::from(nodes) * width as u64 / WIDTHS[WIDTHS.len() - 1] as u64),
        extra_lines: width - 1,
        ..Limits::default()
    };
    let lines = engine
        .search(game, &limits, &Control::untimed(), &mut |_| ())
        .lines;
    Entry {
        ply: game.ply(),
        choices: lines
            .iter()
            .map(|line| Choice {
                mv: line.moves[0],
                score: line.score.0,
            })
            .collect(),
    }
}

/// Gives each move the score that the positions after it have shown, and puts the best first.
fn back_up(book: &mut Book) {
    let old = book.clone();
    let mut known = HashMap::new();
    let mut seen = HashSet::new();
    let mut pending = vec![Board::from(Game::default().position())];
    while let Some(board) = pending.pop() {
        let key = board.key();
        let (Some(before), Some(entry)) = (old.0.get(&key), book.0.get_mut(&key)) else {
            continue;
        };
        if !seen.insert(key) {
            continue;
        }
        for choice in &mut entry.choices {
            choice.score = old.minimax_score(&board, before, choice, &|_, _| false, &mut known);
            pending.push(board.after(choice.mv));
        }
        entry.choices.sort_by_key(|choice| Reverse(choice.score));
    }
}

/// The cheapest line, for thrice as either colour, that leads out of the book.
fn next_to_search(Work { book, in_progress }: &Work) -> Option<(u64, Game)> {
    let mut seen = HashSet::new();
    let mut pending: BinaryHeap<Reverse<(i32, bool, Vec<u16>)>> = [(0, false), (WHITE_COST, true)]
        .map(|(cost, white)| Reverse((cost, white, Vec::new())))
        .into();
    let start = Board::from(Game::default().position());
    while let Some(Reverse((cost, white, line))) = pending.pop() {
        let board = line.iter().fold(start, |board, &mv| board.after(Move(mv)));
        if in_progress.contains(&board.key()) || !seen.insert((white, board.key())) {
            continue;
        }
        let Some(entry) = book.0.get(&board.key()) else {
            let moves: Vec<String> = line.iter().map(|&mv| Move(mv).to_string()).collect();
            match Game::default().continued(&moves.join(" ")) {
                Ok(game) if game.outcome().is_none() => return Some((board.key(), game)),
                _ => continue,
            }
        };
        let best = entry.choices.iter().map(|choice| choice.score).max()?;
        for choice in entry
            .choices
            .iter()
            .filter(|choice| entry.ply == line.len() && choice.score.abs() < DECIDED)
        {
            let loss = best - choice.score;
            let move_cost = match line.len() {
                _ if board.turn() == Color::from_white(white) => {
                    loss / 2 + OWN_COST * (loss - MARGIN).max(0)
                }
                // People open with anything.
                0 => loss / 8,
                _ => loss / 2,
            };
            pending.push(Reverse((
                cost + PLY_COST + move_cost,
                white,
                [&line[..], &[choice.mv.0]].concat(),
            )));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refuted_move_is_scored_down_and_the_book_grows_elsewhere() {
        let mut book =
            Book::parse("thrice book 1\n: e2e4 50, b1c3 40\ne2e4: e7e6 200, e7e5 -300\n").unwrap();
        back_up(&mut book);
        assert!(book.text().contains("\n: b1c3 40, e2e4 -200\n"));
        let (_, game) = next_to_search(&Work {
            book,
            in_progress: HashSet::new(),
        })
        .unwrap();
        assert_eq!(game.move_list(shakmaty::CastlingMode::Standard), "b1c3");
    }
}
