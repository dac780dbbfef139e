//! What is kept about a game.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use shakmaty::Color;
use shakmaty::variant::ThreeCheck;

use crate::engine::Score;
use crate::lichess::Ending;
use crate::rules::{Game, parse_fen, pgn};

/// How a game went for us.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Win,
    Draw,
    Loss,
    /// Aborted, or ended in a way that Lichess did not tell us.
    Void,
    #[default]
    Playing,
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Win, Self::Draw, Self::Loss, Self::Void, Self::Playing];

    pub fn word(self) -> &'static str {
        ["win", "draw", "loss", "void", "playing"][self as usize]
    }
}

/// A game without its moves.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GameInfo {
    pub id: String,
    /// The game's address on the server.
    pub url: String,
    /// Milliseconds since the Unix epoch.
    pub started_ms: i64,
    /// Our name.
    pub account: String,
    pub we_are_white: bool,
    pub rating: Option<i32>,
    pub rating_change: Option<i32>,
    pub opponent: String,
    pub opponent_rating: Option<i32>,
    pub opponent_is_bot: bool,
    pub rated: bool,
    /// None without a real-time clock.
    pub initial_seconds: Option<u32>,
    pub increment_seconds: u32,
    pub outcome: Outcome,
    /// None while the game is running.
    pub ending: Option<Ending>,
    pub plies: u32,
}

/// One move of ours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MoveStats {
    /// Moves played before it.
    pub ply: usize,
    /// From our side. None if the move was not searched.
    pub score: Option<i32>,
    pub depth: i32,
    pub nodes: u64,
    pub think_ms: u64,
    /// What the server charged beyond the thinking.
    pub lag_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GameRecord {
    pub info: GameInfo,
    /// None for the standard start.
    pub initial_fen: Option<String>,
    /// Space-separated UCI moves.
    pub moves: String,
    /// The mover's clock after each move, where it was seen.
    pub clocks_ms: Vec<Option<u64>>,
    pub stats: Vec<MoveStats>,
}

impl GameInfo {
    pub fn color(&self) -> Color {
        Color::from_white(self.we_are_white)
    }

    /// As PGN has it.
    pub fn result(&self) -> &'static str {
        match self.outcome {
            Outcome::Win => pgn::result_text(Some(self.color())),
            Outcome::Loss => pgn::result_text(Some(!self.color())),
            Outcome::Draw => pgn::result_text(None),
            Outcome::Void | Outcome::Playing => "*",
        }
    }

    pub fn clock(&self) -> String {
        clock_label(self.initial_seconds, self.increment_seconds)
    }

    /// How it ended, in plain words.
    pub fn ending_words(&self) -> &str {
        self.ending.as_ref().map_or("", Ending::in_plain_words)
    }

    /// The start in UTC, in a `strftime` format.
    pub fn started(&self, format: &str) -> String {
        jiff::Timestamp::from_millisecond(self.started_ms)
            .unwrap_or_default()
            .strftime(format)
            .to_string()
    }
}

pub fn clock_label(initial_seconds: Option<u32>, increment_seconds: u32) -> String {
    initial_seconds.map_or("correspondence".to_owned(), |initial| {
        crate::text::clock(initial, increment_seconds)
    })
}

impl GameRecord {
    pub fn game(&self) -> anyhow::Result<Game> {
        let start = self
            .initial_fen
            .as_deref()
            .map_or(Ok(ThreeCheck::default()), parse_fen)?;
        Ok(Game::replay(start, &self.moves)?)
    }

    pub fn our_last_clock_ms(&self) -> Option<u64> {
        *self.clocks_ms.get(self.stats.last()?.ply)?
    }

    /// Our evaluation after the move at `ply`, from White's side.
    pub fn eval_after(&self, ply: usize) -> Option<Score> {
        let score = self.stats.iter().find(|stats| stats.ply == ply)?.score?;
        Some(Score(score).after_move().for_white(self.info.color()))
    }

    pub fn pgn(&self) -> anyhow::Result<String> {
        let (info, game) = (&self.info, self.game()?);
        let [us, them] = if info.we_are_white { [0, 1] } else { [1, 0] };
        let mut names = [info.account.clone(), info.opponent.clone()];
        names.swap(0, us);
        let [white, black] = names;
        let mut tags = vec![
            (
                "Event",
                format!(
                    "{} three-check game",
                    if info.rated { "Rated" } else { "Casual" }
                ),
            ),
            ("Site", info.url.clone()),
            ("Date", info.started("%Y.%m.%d")),
            ("Round", "-".to_owned()),
            ("White", white),
            ("Black", black),
            ("UTCDate", info.started("%Y.%m.%d")),
            ("UTCTime", info.started("%H:%M:%S")),
            (
                "TimeControl",
                info.initial_seconds.map_or("-".to_owned(), |initial| {
                    format!("{initial}+{}", info.increment_seconds)
                }),
            ),
            ("Termination", termination(info).to_owned()),
        ];
        tags.extend(
            info.rating
                .map(|rating| (["WhiteElo", "BlackElo"][us], rating.to_string())),
        );
        tags.extend(
            info.opponent_rating
                .map(|rating| (["WhiteElo", "BlackElo"][them], rating.to_string())),
        );
        tags.extend(info.rating_change.map(|change| {
            (
                ["WhiteRatingDiff", "BlackRatingDiff"][us],
                format!("{change:+}"),
            )
        }));
        let note = |ply: usize| pgn::Note {
            // A finished game has no evaluation.
            eval: self
                .eval_after(ply)
                .filter(|score| score.mate() != Some(0))
                .map(|score| score.to_string()),
            clock: self
                .clocks_ms
                .get(ply)
                .copied()
                .flatten()
                .map(Duration::from_millis),
        };
        Ok(pgn::write(
            &game,
            &tags,
            info.result(),
            &(0..game.ply()).map(note).collect::<Vec<_>>(),
        ))
    }
}

fn termination(info: &GameInfo) -> &'static str {
    match info.ending {
        _ if info.outcome == Outcome::Playing => "Unterminated",
        Some(Ending::OutOfTime) => "Time forfeit",
        Some(Ending::Timeout | Ending::Aborted | Ending::NoStart) => "Abandoned",
        Some(Ending::Cheat) => "Rules infraction",
        _ => "Normal",
    }
}
