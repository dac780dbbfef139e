//! A series of rated games as Black from the start against one opponent, which shows what thrice
//! learns from them.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use anyhow::Context;
use shakmaty::{ByColor, Color};

use super::Opponent;
use crate::engine::board::Board;
use crate::engine::book::{Book, Choice, Variety};
use crate::engine::experience::{COMPARED_PLIES, Experience, FinishedGame, Pairing};
use crate::engine::{Control, Engine, Limits};
use crate::lab::matches::{GameResult, MAX_PLIES};
use crate::lichess::rating;
use crate::rules::Game;

const GAMES_IN_A_ROW: usize = 100;
const PAIRING: Pairing = Pairing {
    opponent: "rival",
    rated: true,
};

/// Prints the score of each hundred games, and how varied the games were.
pub fn report(results: &[GameResult]) {
    for (row, games) in results.chunks(GAMES_IN_A_ROW).enumerate() {
        let points = games.iter().map(GameResult::half_points).sum::<usize>() as f64 / 2.0;
        let (before, count) = (row * GAMES_IN_A_ROW, games.len());
        let (first, last) = (before + 1, before + count);
        say!("Games {first} to {last}: {points} of {count}");
    }
    let mut games = Vec::new();
    let mut repeats = 0;
    for GameResult { game, winner, .. } in results {
        let compared = (&game.moves()[..game.ply().min(COMPARED_PLIES)], winner);
        // Lichess does not rate a game that repeats one of the last two.
        repeats += usize::from(games[games.len().saturating_sub(2)..].contains(&compared));
        games.push(compared);
    }
    let openings: HashSet<_> = games.iter().map(|(opening, _)| opening).collect();
    say!("Different first {COMPARED_PLIES} plies: {}", openings.len());
    say!("Games that Lichess would not rate: {repeats}");
}

/// Chooses its moves as the bot does, but by nodes and with no server, so that a series does not
/// depend on the machine or its load.
pub struct NodeLimited {
    /// The nodes for each move are drawn from these.
    pub nodes: RangeInclusive<u64>,
    pub book: Option<&'static Book>,
    pub learns: bool,
    pub engine: Engine,
    pub experience: Experience,
    pub past_scores: Vec<f32>,
    pub rng: fastrand::Rng,
}

impl NodeLimited {
    /// Plays `game` to its end as Black.
    pub fn play(&mut self, opponent: &mut Opponent, mut game: Game) -> anyhow::Result<GameResult> {
        self.engine.clear();
        let mut scores = BTreeMap::new();
        while game.outcome().is_none() && game.ply() < MAX_PLIES {
            let mv = if game.turn() == Color::White {
                opponent.choose_move(&game, ByColor::default())?
            } else {
                let choice = self.choose(&game).context("the search gave no move")?;
                scores.insert(game.ply(), choice.score);
                choice.mv.to_uci().to_move(game.position())?
            };
            game.play(mv);
        }
        let result = GameResult::on_the_board(game, Color::Black);
        if self.learns {
            let score = result.half_points() as f32 / 2.0;
            self.experience.add(&FinishedGame {
                opponent: PAIRING.opponent,
                color: Color::Black,
                expected_score: rating::expected_score(0, self.past_scores.clone()),
                game: &result.game,
                scores: &scores,
                result: Some(score),
            });
            self.past_scores.push(score);
        }
        Ok(result)
    }

    fn choose(&mut self, game: &Game) -> Option<Choice> {
        let nodes = self.rng.u64(self.nodes.clone());
        let board = Board::from(game.position());
        let book = self.book.filter(|book| book.has_searched(&board, nodes));
        let known = self.experience.known_moves(game, PAIRING, book);
        if let Some(choice) = known.without_search(Variety::Usual, &mut self.rng) {
            return Some(choice);
        }
        let limits = Limits {
            nodes: Some(nodes),
            ..Limits::default()
        };
        let control = Control::untimed();
        let analysis = known.search(&mut self.engine, game, limits, &control, &mut |_| ());
        analysis.lines.first().map(Choice::from)
    }
}
