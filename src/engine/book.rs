//! The opening book: positions that `thrice lab book` has searched deeply, with their best
//! moves. `docs/openings.md` gives the format.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Context, bail, ensure};

use super::board::Board;
use super::moves::Move;
use crate::rules::{Game, parse_move};

const MAGIC: &str = "thrice book ";
const VERSION: &str = "1";
/// Moves this close to the best are played as often as it.
pub const MARGIN: i32 = 20;
/// What a move is marked down by once a game has been lost after it.
const LOSS_PENALTY: i32 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub mv: Move,
    /// For the mover.
    pub score: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub ply: usize,
    /// Never empty.
    pub choices: Vec<Choice>,
}

/// Entries by their position's hash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Book(pub HashMap<u64, Entry>);

impl Book {
    /// The book built into the binary.
    pub fn embedded() -> &'static Self {
        static BOOK: LazyLock<Book> = LazyLock::new(|| {
            Book::parse(include_str!("book.txt")).expect("a test checks the embedded book")
        });
        &BOOK
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut lines = (1..)
            .zip(text.lines().map(str::trim))
            .filter(|(_, line)| !line.is_empty());
        match lines.next().and_then(|(_, line)| line.strip_prefix(MAGIC)) {
            Some(VERSION) => {}
            Some(_) => {
                bail!("it has another format version than {VERSION}; use the release that wrote it")
            }
            None => bail!("it is not a thrice book; make one with `thrice lab book`"),
        }
        let entry = |(number, line): (usize, &str)| {
            parse_entry(line)
                .with_context(|| format!("line {number} is damaged; mend or remove it"))
        };
        lines.map(entry).collect::<anyhow::Result<_>>().map(Self)
    }

    /// Each position follows the one that it is first reached from.
    #[cfg(any(test, feature = "lab"))]
    pub fn text(&self) -> String {
        let mut text = format!("{MAGIC}{VERSION}\n");
        let mut written = std::collections::HashSet::new();
        let mut pending = vec![(Board::from(Game::default().position()), String::new())];
        while let Some((board, line)) = pending.pop() {
            let Some(entry) = self.0.get(&board.key()) else {
                continue;
            };
            if !written.insert(board.key()) {
                continue;
            }
            let choices: Vec<String> = entry
                .choices
                .iter()
                .map(|Choice { mv, score }| format!("{mv} {score}"))
                .collect();
            text += &format!("{}: {}\n", line.trim_start(), choices.join(", "));
            for choice in entry.choices.iter().rev() {
                let child = board.after(choice.mv);
                if self.child_entry(entry, &child).is_some() {
                    pending.push((child, format!("{line} {}", choice.mv)));
                }
            }
        }
        text
    }

    /// The entry of a position one move on. Counting plies keeps a line from going round in
    /// circles.
    pub fn child_entry(&self, parent: &Entry, child: &Board) -> Option<&Entry> {
        self.0
            .get(&child.key())
            .filter(|entry| entry.ply == parent.ply + 1)
    }

    pub fn offers(&self, board: &Board, mv: Move) -> bool {
        self.0
            .get(&board.key())
            .is_some_and(|entry| entry.choices.iter().any(|choice| choice.mv == mv))
    }

    /// One of the nearly best moves. `is_penalised` says, of a position's hash and a move, whether
    /// to mark it down. That counts against the moves leading there too, unless there is a
    /// good way round it later.
    pub fn choose(
        &self,
        board: &Board,
        is_penalised: &dyn Fn(u64, Move) -> bool,
        rng: &mut fastrand::Rng,
    ) -> Option<Choice> {
        let entry = self.0.get(&board.key())?;
        let mut known = HashMap::new();
        let mut scores = Vec::new();
        for choice in &entry.choices {
            scores.push(self.minimax_score(board, entry, choice, is_penalised, &mut known));
        }
        let best = *scores.iter().max()?;
        let good: Vec<&Choice> = entry
            .choices
            .iter()
            .zip(scores)
            .filter(|&(_, minimax_score)| minimax_score >= best - MARGIN)
            .map(|(choice, _)| choice)
            .collect();
        rng.choice(good).copied()
    }

    /// A move's score by minimax over the book. `known` holds the positions done so far.
    pub fn minimax_score(
        &self,
        board: &Board,
        entry: &Entry,
        choice: &Choice,
        is_penalised: &dyn Fn(u64, Move) -> bool,
        known: &mut HashMap<u64, i32>,
    ) -> i32 {
        let child = board.after(choice.mv);
        let mut score = choice.score;
        if let Some(next) = self.child_entry(entry, &child) {
            if !known.contains_key(&child.key()) {
                let mut best = i32::MIN;
                for reply in &next.choices {
                    best = best.max(self.minimax_score(&child, next, reply, is_penalised, known));
                }
                known.insert(child.key(), best);
            }
            score = -known[&child.key()];
        }
        score - LOSS_PENALTY * i32::from(is_penalised(board.key(), choice.mv))
    }
}

fn parse_entry(line: &str) -> anyhow::Result<(u64, Entry)> {
    /// Far deeper than any book, and shallow enough to walk by recursion.
    const MAX_PLIES: usize = 200;
    let (moves, choices) = line.split_once(':').context("it has no colon")?;
    let game = Game::default().continued(moves)?;
    ensure!(
        game.ply() <= MAX_PLIES,
        "it is longer than {MAX_PLIES} plies"
    );
    let choice = |text: &str| {
        let (mv, score) = text
            .trim()
            .split_once(' ')
            .context("expected a move and its score")?;
        anyhow::Ok(Choice {
            mv: parse_move(game.position(), mv)?.into(),
            score: score
                .trim()
                .parse::<i16>()
                .context("a score is a whole number")?
                .into(),
        })
    };
    let entry = Entry {
        ply: game.ply(),
        choices: choices
            .split(',')
            .map(choice)
            .collect::<anyhow::Result<_>>()?,
    };
    Ok((Board::from(game.position()).key(), entry))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    const SMALL: &str = "thrice book 1
: e2e4 50, b1c3 40, h2h4 -30
e2e4: e7e6 -50, e7e5 -300
e2e4 e7e6: g1f3 50, d2d4 -100
";

    fn board(moves: &str) -> Board {
        Board::from(Game::default().continued(moves).unwrap().position())
    }

    fn played(text: &str, is_penalised: &dyn Fn(u64, Move) -> bool) -> Vec<String> {
        let book = Book::parse(text).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let moves: BTreeSet<_> = (0..50)
            .map(|_| {
                book.choose(&board(""), is_penalised, &mut rng)
                    .unwrap()
                    .mv
                    .to_string()
            })
            .collect();
        moves.into_iter().collect()
    }

    #[test]
    fn version_1_and_the_embedded_book_round_trip() {
        assert_eq!(Book::parse(SMALL).unwrap().text(), SMALL);
        assert!(
            Book::embedded()
                .text()
                .lines()
                .eq(include_str!("book.txt").lines())
        );
    }

    #[test]
    fn only_nearly_best_moves_are_played() {
        assert_eq!(played(SMALL, &|_, _| false), ["b1c3", "e2e4"]);
    }

    #[test]
    fn a_penalised_line_is_left_where_that_costs_least() {
        let key = board("e2e4 e7e6").key();
        let is_penalised = |at: u64, mv: Move| at == key && mv.to_string() == "g1f3";
        assert_eq!(played(SMALL, &is_penalised), ["b1c3"]);
        assert_eq!(
            played(&SMALL.replace("d2d4 -100", "d2d4 45"), &is_penalised),
            ["b1c3", "e2e4"]
        );
    }

    #[test]
    fn a_line_that_goes_round_in_circles_ends() {
        let text =
            "thrice book 1\n: g1f3 0\ng1f3: g8f6 0\ng1f3 g8f6: f3g1 0\ng1f3 g8f6 f3g1: f6g8 0\n";
        assert_eq!(played(text, &|_, _| false), ["g1f3"]);
        assert_eq!(Book::parse(text).unwrap().text(), text);
    }

    #[test]
    fn a_wrong_file_is_named_for_what_it_is() {
        for (text, complaint) in [
            ("", "not a thrice book"),
            ("thrice book 2\n", "format version"),
            ("thrice book 1\n\ne2e5: e7e6 0", "line 3"),
            ("thrice book 1\ne2e4:", "move and its score"),
            ("thrice book 1\n: e2e4 99999", "whole number"),
        ] {
            assert!(
                format!("{:#}", Book::parse(text).unwrap_err()).contains(complaint),
                "{text}"
            );
        }
    }
}
