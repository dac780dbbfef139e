//! The bot's state at one moment.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shakmaty::{Color, Position};

use super::reasons::{ArenaView, IdleView, RecentDecline};
use crate::config::Settings;
use crate::config::settings::LevelChoice;
use crate::engine::Score;
use crate::engine::analysis::percent;
use crate::lichess::Id;
use crate::rules::Game;
use crate::store::GameInfo;
use crate::util::time::Moment;

/// The state of the event stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Connection {
    #[default]
    Starting,
    Up,
    Down {
        since: Moment,
    },
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Snapshot {
    #[serde(skip)]
    pub taken_at: Moment,
    #[serde(skip)]
    pub settings: Option<Arc<Settings>>,
    pub account: String,
    /// Fills in a three-check challenge to this bot. None until signed in.
    pub challenge_url: Option<String>,
    /// Our three-check rating, as the server last gave it.
    pub rating: Option<i32>,
    /// Why the bot is about to exit, if that is not the operator's wish.
    pub exit_reason: Option<String>,
    #[serde(skip)]
    pub connection: Connection,
    pub draining: bool,
    pub paused: bool,
    /// None while a live game is running.
    pub idle: Option<IdleView>,
    /// Newest first.
    pub declines: Vec<RecentDecline>,
    /// Those of `arena.join`.
    pub arenas: Vec<ArenaView>,
    #[serde(skip)]
    pub blocked: Vec<Id>,
    pub games: Vec<LiveGame>,
    pub joining: Vec<JoiningGame>,
    pub slots: usize,
    pub slots_used: usize,
    pub queued: usize,
    pub bot_games_left: usize,
    pub challenges_left: usize,
    pub book_positions: usize,
}

impl Snapshot {
    /// Why the bot is not healthy, if it is not.
    pub fn unhealthy_reason(&self, now: Moment, grace: Duration) -> Option<String> {
        match self.connection {
            Connection::Starting => Some("not connected yet".to_owned()),
            Connection::Down { since } if now >= since + grace => Some(format!(
                "the event stream has been down for {} s",
                (now - since).as_secs()
            )),
            _ => (now > self.taken_at + grace.max(Duration::from_secs(5)))
                .then(|| "the bot has stopped responding".to_owned()),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct LiveGame {
    pub info: GameInfo,
    pub clock: String,
    pub position: PositionView,
    /// None while neither clock runs.
    pub white_ticking: Option<bool>,
    pub depth: Option<i32>,
    /// What the opponent has chosen, and what that comes to now, which is never `auto`.
    pub level_choice: LevelChoice,
    pub level: LevelChoice,
    pub lag_ms: u64,
    /// The game's stream is down, so the position may be out of date.
    pub stream_failing: bool,
}

/// A running game whose stream has yet to give it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JoiningGame {
    pub id: String,
    pub url: String,
    pub opponent: Option<String>,
    pub stream_failing: bool,
}

/// A position as it is drawn. Pairs are White's, then Black's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PositionView {
    /// The first field of its FEN.
    pub board: String,
    pub ply: usize,
    pub last_move: Option<String>,
    pub checked_square: Option<String>,
    pub checks: [u32; 2],
    pub clocks_ms: [Option<u64>; 2],
    /// From White's side, as text and as White's expected result.
    pub eval: Option<String>,
    pub expectation: Option<f32>,
}

impl PositionView {
    pub fn of(game: &Game, clock: impl Fn(Color) -> Option<Duration>) -> Self {
        let (position, checks) = (game.position(), game.checks_given());
        Self {
            board: position.board().to_string(),
            ply: game.ply(),
            last_move: game.moves().last().map(|&mv| crate::rules::uci(mv)),
            checked_square: position
                .board()
                .king_of(game.turn())
                .filter(|_| position.is_check())
                .map(|king| king.to_string()),
            checks: [checks.white, checks.black],
            clocks_ms: [Color::White, Color::Black]
                .map(|color| clock(color).map(|clock| clock.as_millis() as u64)),
            eval: None,
            expectation: None,
        }
    }

    /// `game` is the one that this is a view of.
    pub fn set_eval(&mut self, for_white: Option<Score>, game: &Game) {
        self.eval = for_white
            .filter(|score| score.mate() != Some(0))
            .map(|score| score.to_string());
        self.expectation = for_white.map(|score| percent(score, game.position()) as f32 / 100.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn health_fails_after_the_grace_or_when_snapshots_stop() {
        let at = |seconds| Moment::after_epoch(Duration::from_secs(seconds));
        let healthy = |connection, taken_at, now| {
            Snapshot {
                connection,
                taken_at: at(taken_at),
                ..Snapshot::default()
            }
            .unhealthy_reason(at(now), Duration::from_secs(30))
            .is_none()
        };
        let down = Connection::Down { since: at(100) };
        assert!(healthy(Connection::Up, 100, 100) && healthy(down, 129, 129));
        assert!(
            !healthy(down, 130, 130)
                && !healthy(Connection::Starting, 0, 0)
                && !healthy(Connection::Up, 100, 131)
        );
    }
}
