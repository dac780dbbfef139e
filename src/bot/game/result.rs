//! Writes down and announces how a game ended.

use shakmaty::Color;

use super::chat;
use crate::bot::context::Context;
use crate::bot::message::Action;
use crate::lichess::wire::{GameState, GameSummary};
use crate::lichess::{Ending, Id};
use crate::problem::Problem;
use crate::status::Measurement;
use crate::store::{Change, GameInfo, GameRecord, Outcome};

/// What the server has said about the end of a game.
#[derive(Clone)]
pub struct GameResult {
    ending: Ending,
    winner: Option<Color>,
}

impl GameResult {
    /// What is recorded for a game that seems to be over, until the server says how.
    pub const GUESS: Self = Self {
        ending: Ending::UnknownFinish,
        winner: None,
    };

    pub fn new(ending: Ending, winner: Option<Color>) -> Self {
        Self { ending, winner }
    }

    /// None while the game is running.
    pub fn of_state(state: &GameState) -> Option<Self> {
        Some(Self {
            ending: state.ending()?,
            winner: state.winner.parse().ok(),
        })
    }

    /// None if the event lacks the result.
    pub fn of_finish_event(game: &GameSummary) -> Option<Self> {
        Some(Self {
            ending: Ending::of_game(&game.status.name, !game.winner.is_empty())?,
            winner: game.winner.parse().ok(),
        })
    }

    /// None unless the server has said how the stored game ended.
    pub fn of_record(info: &GameInfo) -> Option<Self> {
        Some(Self {
            ending: info.ending.clone().filter(|_| info.has_known_ending())?,
            winner: info.loser().map(|loser| !loser),
        })
    }

    /// Puts the result in the record, and saves that.
    pub fn save(&self, record: &mut GameRecord, cx: &mut Context) {
        let info = &mut record.info;
        info.outcome = match self.winner {
            Some(winner) if winner == info.color() => Outcome::Win,
            Some(_) => Outcome::Loss,
            None if self.ending.is_draw_without_winner() => Outcome::Draw,
            None => Outcome::Void,
        };
        info.ending = Some(self.ending.clone());
        // A move that was chosen too late to be played is left out.
        let mut saved = record.clone();
        saved
            .stats
            .retain(|stats| stats.ply < record.info.plies as usize);
        cx.outbox.push(Action::Save(Change::Game(Box::new(saved))));
    }
}

/// Logs and counts a game that has been saved with its result.
pub fn announce(id: &Id, record: &GameRecord, says_goodbye: bool, cx: &mut Context) {
    let info = &record.info;
    let ending = info.ending.clone().unwrap_or(Ending::UnknownFinish);
    tracing::info!(
        game = %id,
        opponent = info.opponent,
        color = %info.color(),
        clock = %info.clock(),
        result = %info.result(),
        outcome = %info.outcome.word(),
        %ending,
        moves = info.plies.div_ceil(2),
        url = %info.url,
        "game over"
    );
    if info.outcome == Outcome::Loss
        && let Some(cause) = ending.forfeit_cause()
    {
        let (opponent, url) = (&info.opponent, &info.url);
        cx.notify(Problem::Forfeit.notice(format!("forfeited to {opponent} {cause}: {url}")));
    }
    if says_goodbye && info.outcome != Outcome::Void {
        chat::say_goodbye(id, info, cx);
    }
    cx.outbox.measure(Measurement::GameOver {
        outcome: info.outcome,
        ending,
    });
    record.add_to(&mut cx.experience);
}
