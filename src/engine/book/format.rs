//! A book as text. `docs/internals/openings.md` gives the format.

use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::{Book, Choice, Effort, Entry, Minimax};
use crate::engine::moves::Move;
use crate::engine::score::WIN;
use crate::rules::{Game, parse_move};

pub const MAX_FILE_BYTES: u64 = 64 << 20;
const MAGIC: &str = "thrice book ";
const VERSION: u32 = 2;
/// Far deeper than any book, and shallow enough to walk by recursion.
const MAX_PLIES: usize = 200;
/// Version 1 recorded none. By default it shared four million nodes among four moves.
const VERSION_1_EFFORT: Effort = Effort {
    nodes: 1_000_000,
    net: 0,
};

impl Book {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || Self::parse(&crate::util::text::read_file(path, MAX_FILE_BYTES)?);
        read().with_context(|| format!("cannot read the book {}", path.display()))
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let mut lines = (1..)
            .zip(text.lines().map(str::trim))
            .filter(|(_, line)| !line.is_empty());
        let header = lines.next().and_then(|(_, line)| line.strip_prefix(MAGIC));
        let version = match header.map(|version| version.trim().parse()) {
            Some(Ok(version @ 1..=VERSION)) => version,
            Some(_) => bail!("its format version is not 1 to {VERSION}; upgrade thrice"),
            None => bail!("it is not a thrice book; make one with `thrice book export`"),
        };
        let mut book = Self::default();
        for (number, line) in lines {
            let entry = parse_line(line, version)
                .with_context(|| format!("line {number} is damaged; mend or remove it"))?;
            book.0.insert(entry.board().key(), entry);
        }
        Ok(book)
    }

    /// With the scores backed up. Each position comes after those on its line.
    pub fn text(&self) -> String {
        let mut minimax = Minimax::new(self);
        let mut lines = Vec::new();
        for entry in self.0.values() {
            let board = entry.board();
            let backed_up = Entry {
                choices: minimax.choices(board.turn(), &board),
                ..entry.clone()
            };
            lines.push((entry.line_text(), backed_up.choices_text(), entry.effort));
        }
        lines.sort_by(|a, b| a.0.cmp(&b.0));
        let mut text = format!("{MAGIC}{VERSION}\n");
        for (line, choices, Effort { nodes, net }) in lines {
            text += &format!("{line}: {choices}; {nodes} {net:08x}\n");
        }
        text
    }
}

fn parse_line(text: &str, version: u32) -> anyhow::Result<Entry> {
    let (line, rest) = text.split_once(':').context("it has no colon")?;
    if version == 1 {
        return Entry::parse(line, rest, VERSION_1_EFFORT);
    }
    let (choices, effort) = rest.split_once(';').context("it has no semicolon")?;
    let effort = parse_effort(effort).context("expected the nodes and the net's checksum")?;
    Entry::parse(line, choices, effort)
}

fn parse_effort(text: &str) -> Option<Effort> {
    let (nodes, net) = text.trim().split_once(char::is_whitespace)?;
    Some(Effort {
        nodes: nodes.parse().ok()?,
        net: u32::from_str_radix(net.trim(), 16).ok()?,
    })
}

impl Entry {
    /// Reads what [`Self::line_text`] and [`Self::choices_text`] write, and checks every move.
    pub fn parse(line: &str, choices: &str, effort: Effort) -> anyhow::Result<Self> {
        let game = Game::default().continued(line)?;
        ensure!(
            game.ply() <= MAX_PLIES,
            "it is longer than {MAX_PLIES} plies"
        );
        let parse_choice = |text: &str| {
            let (mv, score) = text
                .trim()
                .split_once(char::is_whitespace)
                .context("expected a move and its score")?;
            let score: i16 = score.trim().parse().context("a score is a whole number")?;
            anyhow::Ok(Choice {
                mv: parse_move(game.position(), mv)?.into(),
                score: i32::from(score).clamp(-WIN, WIN),
            })
        };
        let choices = choices.split(',').map(parse_choice);
        Ok(Self {
            line: game.moves().iter().map(|&mv| mv.into()).collect(),
            choices: choices.collect::<anyhow::Result<_>>()?,
            effort,
        })
    }

    pub fn line_text(&self) -> String {
        line_text(&self.line)
    }

    pub fn choices_text(&self) -> String {
        let text = |Choice { mv, score }: &Choice| format!("{mv} {score}");
        Vec::from_iter(self.choices.iter().map(text)).join(", ")
    }
}

pub(super) fn line_text(line: &[Move]) -> String {
    Vec::from_iter(line.iter().map(Move::to_string)).join(" ")
}
