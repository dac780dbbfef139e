//! Reads games between people, for `thrice lab agreement` and `thrice lab prior`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Context;
use shakmaty::Move;

use crate::rules::Game;

const MAX_FILE: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct HumanGames {
    /// A file with a game on each line, as UCI moves from the start position
    file: PathBuf,
    /// Use only these games, counted from 1 [default: all]
    #[arg(long, value_name = "FIRST-LAST", value_parser = range)]
    games: Option<RangeInclusive<usize>>,
}

fn range(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    match super::two_numbers(text, '-') {
        Some([first, last]) if (1..=last).contains(&first) => Ok(first..=last),
        _ => Err("expected the first and last game, such as 51-100"),
    }
}

impl HumanGames {
    pub fn read(&self) -> anyhow::Result<Vec<Game>> {
        let path = self.file.display();
        let parse = |line: &str| Ok(Game::default().continued(line)?);
        let games = super::read_list(&self.file, MAX_FILE, ["games", "in `e2e4 e7e6`"], parse)?;
        let Some(range) = &self.games else {
            return Ok(games);
        };
        let chosen = games.get(range.start() - 1..*range.end());
        let count = games.len();
        let chosen = chosen
            .with_context(|| format!("--games goes past game {count}, the last in {path}"))?;
        Ok(chosen.to_vec())
    }
}

/// Each move of a game, with the game as it stood before it.
pub fn decisions(game: &Game) -> impl Iterator<Item = (Game, Move)> {
    (0..game.ply()).map(|ply| (game.up_to(ply), game.moves()[ply]))
}
