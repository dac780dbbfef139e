//! Writes down and announces how a game ended.

use std::time::Duration;

use shakmaty::Color;

use crate::bot::context::Context;
use crate::bot::context::message::Action;
use crate::lichess::Ending;
use crate::status::Measurement;
use crate::store::ledger::Known;
use crate::store::{Change, GameInfo, GameRecord, Outcome};
use crate::util::problem::Problem;
use crate::util::time::Moment;

/// The change comes on the event stream, usually just after the game's last state.
const WAIT_FOR_RATING_CHANGE: Duration = Duration::from_secs(2);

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
    if is_new {
        record.add_to(&mut cx.experience, &cx.ledger);
    }
    cx.ledger.enter(info, cx.now());
    if is_new {
        announce(record, cx);
    }
    is_new
}

fn announce(record: &GameRecord, cx: &mut Context) {
    let info = &record.info;
    cx.results_to_log
        .push((info.clone(), cx.now() + WAIT_FOR_RATING_CHANGE));
    if let Some(cause) = info.forfeit_cause() {
        let (opponent, url) = (&info.opponent, &info.url);
        cx.notify(Problem::Forfeit.notice(format!("forfeited to {opponent} {cause}: {url}")));
    }
    cx.outbox
        .measure(Measurement::GameOver(Box::new(info.clone())));
    if let Some(cause) = record.loss_cause().filter(|_| info.rated) {
        cx.outbox.measure(Measurement::RatedLoss(cause));
    }
}

pub fn save_rating_change(game: String, change: i32, cx: &mut Context) {
    let opponent = cx.ledger.set_rating_change(&game, change);
    if let Some((info, _)) = cx
        .results_to_log
        .iter_mut()
        .find(|(info, _)| info.id == game)
    {
        info.rating_change = Some(change);
    } else if let Some(opponent) = opponent {
        report_if_casual_only(&opponent, cx);
    }
    cx.outbox
        .push(Action::Save(Change::Rating { game, change }));
}

/// Logs each result that has its rating change, or has waited long enough for it.
pub fn log_results(cx: &mut Context) {
    let is_ready = |(info, deadline): &mut (GameInfo, Moment)| {
        !info.awaits_rating_change() || cx.timers.due_or_schedule(*deadline)
    };
    for (info, _) in Vec::from_iter(cx.results_to_log.extract_if(.., is_ready)) {
        tracing::info!(
            game = %info.id,
            opponent = info.opponent,
            color = %info.color(),
            clock = %info.clock(),
            result = %info.result(),
            outcome = %info.outcome.word(),
            ending = %info.ending.clone().unwrap_or(Ending::UnknownFinish),
            moves = info.plies.div_ceil(2),
            mode = %if info.rated { "rated" } else { "casual" },
            rating = info.rating,
            opponent_rating = info.opponent_rating,
            change = info.rating_change,
            played_at_level = %info.level.map_or("max".to_owned(), |level| level.to_string()),
            arena = info.in_arena,
            url = %info.url,
            "game over"
        );
        if info.rated {
            report_if_casual_only(&info.opponent, cx);
        }
    }
}

fn report_if_casual_only(opponent: &str, cx: &mut Context) {
    let now = cx.now();
    cx.reported_as_casual.retain(|_, until| *until > now);
    let user = opponent.to_lowercase();
    if let Some(until) = cx.casual_until(&user)
        && cx.reported_as_casual.insert(user, until).is_none()
    {
        cx.notify(Problem::RatingLoss.notice(format!(
            "{opponent} has taken {} rating points or more (challenge.max_daily_loss), and gets \
             only casual games for {} hours. `thrice unblock {opponent}` lifts that",
            cx.settings.challenge.max_daily_loss,
            (until - now).as_secs().div_ceil(3600)
        )));
    }
}
