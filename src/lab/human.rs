//! Reads games between people, for `thrice lab agreement` and `thrice lab prior`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use shakmaty::Move;
use shakmaty::variant::ThreeCheck;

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
    let ends = text
        .split_once('-')
        .and_then(|(first, last)| Some(first.trim().parse().ok()?..=last.trim().parse().ok()?));
    ends.filter(|range| *range.start() >= 1 && !range.is_empty())
        .ok_or("expected the first and last game, such as 51-100")
}

impl HumanGames {
    pub fn read(&self) -> anyhow::Result<Vec<Game>> {
        let path = self.file.display();
        let text = crate::util::text::read_file(&self.file, MAX_FILE)
            .with_context(|| format!("cannot read the games in {path}"))?;
        let mut games = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                let game = Game::replay(ThreeCheck::default(), line);
                games.push(game.with_context(|| format!("{path}, line {number}"))?);
            }
        }
        ensure!(
            !games.is_empty(),
            "{path} holds no games; give one on each line, as in `e2e4 e7e6`"
        );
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
pub fn decisions(game: &Game) -> Vec<(Game, Move)> {
    let mut before = Game::new(game.start().clone());
    let mut decisions = Vec::new();
    for &mv in game.moves() {
        decisions.push((before.clone(), mv));
        before.play(mv);
    }
    decisions
}
