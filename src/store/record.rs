//! What is kept about a game.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use shakmaty::Color;
use shakmaty::variant::ThreeCheck;
use strum::{EnumString, IntoStaticStr};

use crate::engine::Score;
use crate::lichess::{AI_NAME, Ending};
use crate::rules::{Game, parse_fen, pgn};

/// How a game went for us.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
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
    pub fn word(self) -> &'static str {
        self.into()
    }

    pub fn score(self) -> Option<f32> {
        match self {
            Self::Win => Some(1.0),
            Self::Draw => Some(0.5),
            Self::Loss => Some(0.0),
            Self::Void | Self::Playing => None,
        }
    }
}

/// A game without its moves.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GameInfo {
    pub id: String,
    /// The game's address on the server. Empty for a game of `thrice play`.
    pub url: String,
    /// Milliseconds since the Unix epoch.
    pub started_ms: i64,
    /// None while the game is running, and until it is saved.
    pub ended_ms: Option<i64>,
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
    /// The game was saved as over before its stream gave the last state.
    #[serde(skip)]
    pub may_lack_moves: bool,
    /// The lowest level at which we moved. None for a game played at full strength.
    pub level: Option<u8>,
    pub in_arena: bool,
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

    pub fn is_against_a_person(&self) -> bool {
        !self.opponent_is_bot && !self.opponent.starts_with(AI_NAME)
    }

    /// Our rating less theirs, or 0 if either is unknown.
    pub fn rating_lead(&self) -> i32 {
        let ratings = self.rating.zip(self.opponent_rating);
        ratings.map_or(0, |(ours, theirs)| ours.saturating_sub(theirs))
    }

    /// How we came to lose, if it was for not moving.
    pub fn forfeit_cause(&self) -> Option<&'static str> {
        let cause = self.ending.as_ref()?.forfeit_cause();
        cause.filter(|_| self.outcome == Outcome::Loss)
    }

    pub fn loser(&self) -> Option<Color> {
        match self.outcome {
            Outcome::Win => Some(!self.color()),
            Outcome::Loss => Some(self.color()),
            Outcome::Draw | Outcome::Void | Outcome::Playing => None,
        }
    }

    /// We have moved at this level.
    pub fn note_level(&mut self, level: u8) {
        self.level = Some(self.level.map_or(level, |lowest| lowest.min(level)));
    }

    pub fn is_reviewable(&self) -> bool {
        self.outcome.score().is_some() && self.plies >= 2
    }

    pub fn awaits_rating_change(&self) -> bool {
        self.rated && self.is_reviewable() && self.rating_change.is_none()
    }

    /// Whether thrice took the game to be over without the server saying how it ended.
    pub fn has_guessed_ending(&self) -> bool {
        self.ending == Some(Ending::UnknownFinish)
    }

    pub fn has_known_ending(&self) -> bool {
        self.outcome != Outcome::Playing && !self.has_guessed_ending()
    }

    /// Gives a finished game its end time, unless it has one. News of the end can come long after
    /// it, so the time is no later than the clocks allow.
    pub(super) fn stamp_end(&mut self, now_ms: i64) {
        if self.outcome == Outcome::Playing {
            self.ended_ms = None;
        } else if self.ended_ms.is_none() {
            let latest = self.started_ms.saturating_add(self.longest_duration_ms());
            self.ended_ms = Some(now_ms.clamp(self.started_ms, latest));
        }
    }

    fn longest_duration_ms(&self) -> i64 {
        /// No clock runs for each side's first move.
        const FIRST_MOVES_SECONDS: i64 = 120;
        let Some(initial) = self.initial_seconds else {
            return i64::MAX;
        };
        let increments = i64::from(self.increment_seconds) * i64::from(self.plies);
        (2 * i64::from(initial) + increments + FIRST_MOVES_SECONDS) * 1000
    }

    /// As PGN has it.
    pub fn result(&self) -> &'static str {
        match self.outcome {
            Outcome::Void | Outcome::Playing => "*",
            _ => pgn::result_text(self.loser().map(Color::other)),
        }
    }

    pub fn clock(&self) -> String {
        clock_label(self.initial_seconds, self.increment_seconds)
    }

    /// How it ended, in plain words.
    pub fn ending_words(&self) -> &str {
        self.ending.as_ref().map_or("", Ending::in_plain_words)
    }

    /// The end in UTC, to the minute.
    pub fn ended(&self) -> String {
        utc(self.ended_ms.unwrap_or(self.started_ms), "%Y-%m-%d %H:%M")
    }
}

fn utc(unix_ms: i64, format: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(unix_ms).unwrap_or_default();
    time.strftime(format).to_string()
}

pub fn clock_label(initial_seconds: Option<u32>, increment_seconds: u32) -> String {
    initial_seconds.map_or("correspondence".to_owned(), |initial| {
        crate::util::text::clock(initial, increment_seconds)
    })
}

impl GameRecord {
    pub fn game(&self) -> anyhow::Result<Game> {
        let start = match &self.initial_fen {
            Some(fen) => parse_fen(fen)?,
            None => ThreeCheck::default(),
        };
        Ok(Game::replay(start, &self.moves)?)
    }

    pub fn our_last_clock_ms(&self) -> Option<u64> {
        self.clock_ms_after(self.stats.last()?.ply)
    }

    fn clock_ms_after(&self, ply: usize) -> Option<u64> {
        *self.clocks_ms.get(ply)?
    }

    /// Our score and depth for the last of our moves that has them.
    pub fn last_evaluation(&self) -> Option<(Score, i32)> {
        let mut latest_first = self.stats.iter().rev();
        latest_first.find_map(|stats| Some((Score(stats.score?), stats.depth)))
    }

    /// Our evaluation after the move at `ply`, from White's side.
    pub fn eval_after(&self, ply: usize) -> Option<Score> {
        let score = self.stats.iter().find(|stats| stats.ply == ply)?.score?;
        Some(Score(score).after_move().for_white(self.info.color()))
    }

    pub fn pgn(&self) -> anyhow::Result<String> {
        let game = self.game()?;
        let note = |ply: usize| {
            // A finished game has no evaluation.
            let eval = self.eval_after(ply).filter(|score| score.mate() != Some(0));
            pgn::Annotation::of(eval, self.clock_ms_after(ply).map(Duration::from_millis))
        };
        let notes = Vec::from_iter((0..game.ply()).map(note));
        let tags = pgn_tags(&self.info);
        Ok(pgn::write(&game, &tags, self.info.result(), &notes))
    }
}

fn pgn_tags(info: &GameInfo) -> Vec<(&'static str, String)> {
    let us = info.color();
    let mode = if info.rated { "Rated" } else { "Casual" };
    let kind = if info.in_arena { "arena game" } else { "game" };
    let date = utc(info.started_ms, "%Y.%m.%d");
    let time_control = match info.initial_seconds {
        Some(initial) => format!("{initial}+{}", info.increment_seconds),
        None => "-".to_owned(),
    };
    let site = if info.url.is_empty() { "?" } else { &info.url };
    let mut tags = vec![
        ("Event", format!("{mode} three-check {kind}")),
        ("Site", site.to_owned()),
        ("Date", date.clone()),
        ("Round", "-".to_owned()),
        ("White", us.fold_wb(&info.account, &info.opponent).clone()),
        ("Black", us.fold_wb(&info.opponent, &info.account).clone()),
        ("UTCDate", date),
        ("UTCTime", utc(info.started_ms, "%H:%M:%S")),
        ("TimeControl", time_control),
        ("Termination", termination(info).to_owned()),
    ];
    for (color, rating) in [(us, info.rating), (!us, info.opponent_rating)] {
        if let Some(rating) = rating {
            tags.push((color.fold_wb("WhiteElo", "BlackElo"), rating.to_string()));
        }
    }
    if let Some(level) = info.level {
        tags.push((us.fold_wb("WhiteLevel", "BlackLevel"), level.to_string()));
    }
    if let Some(change) = info.rating_change {
        let name = us.fold_wb("WhiteRatingDiff", "BlackRatingDiff");
        tags.push((name, format!("{change:+}")));
    }
    tags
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
