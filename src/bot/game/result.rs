//! Writes down and announces how a game ended.

use shakmaty::Color;

use crate::bot::context::Context;
use crate::bot::context::message::Action;
use crate::bot::memory::ledger::Known;
use crate::lichess::Ending;
use crate::status::Measurement;
use crate::store::{Change, GameInfo, GameRecord, Outcome};
use crate::util::problem::Problem;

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

    /// From Lichess's `status` and `winner`. None unless they say that the game is over.
    pub fn new(status: &str, winner: &str) -> Option<Self> {
        Some(Self {
            ending: Ending::of_game(status, !winner.is_empty())?,
            winner: winner.parse().ok(),
        })
    }

    pub fn write_on(&self, info: &mut GameInfo) {
        info.outcome = match self.winner {
            Some(winner) if winner == info.color() => Outcome::Win,
            Some(_) => Outcome::Loss,
            None if self.ending.is_draw_without_winner() => Outcome::Draw,
            None => Outcome::Void,
        };
        info.ending = Some(self.ending.clone());
    }
}

/// Stores a game that has ended. If its result is new to the ledger, the game is also counted and
/// announced, and true is returned.
pub fn save_result(record: &GameRecord, cx: &mut Context) -> bool {
    let info = &record.info;
    // A move that was chosen too late to be played is left out.
    let mut saved = record.clone();
    saved.stats.retain(|stats| stats.ply < info.plies as usize);
    cx.outbox.push(Action::Save(Change::Game(Box::new(saved))));
    let is_new = cx.ledger.known(&info.id) == Known::NoResult && Known::of(info) > Known::NoResult;
    cx.ledger.enter(info, cx.now());
    if is_new {
        announce(record, cx);
    }
    is_new
}

fn announce(record: &GameRecord, cx: &mut Context) {
    let info = &record.info;
    let ending = info.ending.clone().unwrap_or(Ending::UnknownFinish);
    tracing::info!(
        game = %info.id,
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
    cx.outbox
        .measure(Measurement::GameOver(Box::new(info.clone())));
    if let Some(cause) = record.loss_cause().filter(|_| info.rated) {
        cx.outbox.measure(Measurement::RatedLoss(cause));
    }
    record.add_to(&mut cx.experience);
}
