//! A series of rated games as Black from the start against one opponent, which shows what thrice
//! learns from them.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use anyhow::Context;
use shakmaty::{Color, Move};

use crate::engine::board::Board;
use crate::engine::book::{Book, Choice};
use crate::engine::experience::{COMPARED_PLIES, Experience, FinishedGame, Pairing};
use crate::engine::{Control, Engine, Limits};
use crate::lab::stats::half_points_of;
use crate::rules::{Game, parse_move};

const GAMES_IN_A_ROW: usize = 100;
/// Lichess calls a game drawn here.
const MAX_PLIES: usize = 600;
const PAIRING: Pairing = Pairing {
    opponent: "rival",
    rated: true,
};

/// The nodes for a move, which are drawn afresh for each.
#[derive(Clone, Copy, Debug)]
pub struct Nodes(u64, u64);

impl Nodes {
    pub fn draw(self, rng: &mut fastrand::Rng) -> u64 {
        rng.u64(self.0..=self.1)
    }
}

impl std::str::FromStr for Nodes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (least, most) = text.split_once('-').unwrap_or((text, text));
        match (least.parse(), most.parse()) {
            (Ok(least @ 1..), Ok(most)) if least <= most => Ok(Self(least, most)),
            _ => Err("expected a number of nodes, or a range such as 60000-140000"),
        }
    }
}

/// Each game's first plies and its winner.
#[derive(Default)]
pub struct Series(Vec<(Vec<Move>, Option<Color>)>);

impl Series {
    pub fn add(&mut self, game: &Game, winner: Option<Color>) {
        let opening = game.moves().iter().copied().take(COMPARED_PLIES);
        self.0.push((opening.collect(), winner));
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (row, games) in self.0.chunks(GAMES_IN_A_ROW).enumerate() {
            let half_points = games
                .iter()
                .map(|game| half_points_of(Color::Black, game.1));
            let points = half_points.sum::<usize>() as f64 / 2.0;
            let (before, count) = (row * GAMES_IN_A_ROW, games.len());
            let (first, last) = (before + 1, before + count);
            writeln!(f, "Games {first} to {last}: {points} of {count}")?;
        }
        let openings: HashSet<_> = self.0.iter().map(|(opening, _)| opening).collect();
        let repeats =
            |&index: &usize| self.0[index.saturating_sub(2)..index].contains(&self.0[index]);
        write!(
            f,
            "Different first {COMPARED_PLIES} plies: {}\nGames that Lichess would not rate: {}",
            openings.len(),
            (0..self.0.len()).filter(repeats).count()
        )
    }
}

/// Chooses its moves as the bot does, but by nodes and with no server, so that a series does not
/// depend on the machine or its load.
pub struct NodeLimited {
    pub nodes: Nodes,
    pub book: Option<&'static Book>,
    pub learns: bool,
    pub engine: Engine,
    pub experience: Experience,
    pub rng: fastrand::Rng,
}

impl NodeLimited {
    /// Plays `game` to its end as Black, and returns it with its winner.
    pub fn play(
        &mut self,
        mut game: Game,
        mut opponents_move: impl FnMut(&Game) -> anyhow::Result<String>,
    ) -> anyhow::Result<(Game, Option<Color>)> {
        self.engine.clear();
        let mut scores = BTreeMap::new();
        while game.outcome().is_none() && game.ply() < MAX_PLIES {
            let text = if game.turn() == Color::White {
                opponents_move(&game)?
            } else {
                let choice = self.choose(&game).context("the search gave no move")?;
                scores.insert(game.ply(), choice.score);
                choice.mv.to_string()
            };
            game.play(parse_move(game.position(), &text)?);
        }
        let winner = game.outcome().and_then(|outcome| outcome.winner);
        if self.learns {
            self.experience.add(&FinishedGame {
                opponent: PAIRING.opponent,
                color: Color::Black,
                rating_lead: 0,
                game: &game,
                scores: &scores,
                result: Some(half_points_of(Color::Black, winner) as f32 / 2.0),
            });
        }
        Ok((game, winner))
    }

    fn choose(&mut self, game: &Game) -> Option<Choice> {
        let nodes = self.nodes.draw(&mut self.rng);
        let board = Board::from(game.position());
        let book = self.book.filter(|book| book.has_searched(&board, nodes));
        let known = self.experience.known_moves(game, PAIRING, book);
        if let Some(choice) = known.without_search(&mut self.rng) {
            return Some(choice);
        }
        let limits = Limits {
            nodes: Some(nodes),
            ..Limits::default()
        };
        let control = Control::untimed();
        let analysis = known.search(&mut self.engine, game, limits, &control, &mut |_| ());
        let line = analysis.lines.first()?;
        Some(Choice {
            mv: *line.moves.first()?,
            score: line.score.0,
        })
    }
}
