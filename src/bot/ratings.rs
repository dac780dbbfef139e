//! Keeps our rating, and each game's change of rating, as the server has them.

use std::collections::VecDeque;
use std::time::Duration;

use shakmaty::Color;

use super::context::Context;
use super::message::Action;
use super::outbox::Answer;
use crate::lichess::wire::{FinishedGame, GameSummary, User};
use crate::lichess::{Call, CallKind, Id};
use crate::store::{Change, GameInfo, Outcome};
use crate::time::Moment;

/// How long after a game's last state its change of rating may still come as an event.
const EVENT_DELAY: Duration = Duration::from_secs(10);
/// The wait before asking again. It doubles each time.
const RETRY: Duration = Duration::from_secs(30);
const MAX_ATTEMPTS: u32 = 8;
const MAX_MISSING: usize = 64;
/// How long the server may take to apply a result, and the least time between two readings.
const SETTLE: Duration = Duration::from_secs(1);
const MIN_INTERVAL: Duration = Duration::from_secs(20);

/// A rated game whose change of rating has not come.
struct MissingChange {
    id: Id,
    color: Color,
    ask_at: Moment,
    attempts: u32,
}

#[derive(Default)]
pub struct Ratings {
    /// When the last rated game ended, until a later reading of the account has come.
    outdated_since: Option<Moment>,
    read_at: Moment,
    missing: VecDeque<MissingChange>,
}

impl Ratings {
    pub fn on_game_over(&mut self, info: &GameInfo, now: Moment) {
        let has_result = matches!(info.outcome, Outcome::Win | Outcome::Draw | Outcome::Loss);
        if !info.rated || !has_result {
            return;
        }
        self.outdated_since = Some(now);
        if info.rating_change.is_none()
            && self.missing.len() < MAX_MISSING
            && let Ok(id) = Id::try_from(info.id.clone())
        {
            self.missing.push_back(MissingChange {
                id,
                color: info.color(),
                ask_at: now + EVENT_DELAY,
                attempts: 0,
            });
        }
    }

    pub fn on_game_finish(&mut self, game: &GameSummary, cx: &mut Context) {
        if let (Some(id), Some(change)) = (game.id(), game.rating_diff) {
            self.save_change(id, change, cx);
        }
    }

    pub fn on_answer(&mut self, answer: &Answer, cx: &mut Context) {
        let Ok(body) = &answer.reply else { return };
        match &answer.call {
            Call::Account => {
                let user: User = cx.read("the account", body).unwrap_or_default();
                if let Some(account) = &mut cx.account {
                    account.rating = user.three_check_rating().or(account.rating);
                }
                self.outdated_since
                    .take_if(|since| answer.sent_at >= *since + SETTLE);
            }
            Call::ExportGame(id) => {
                let Some(missing) = self.missing.iter().find(|other| other.id == *id) else {
                    return;
                };
                let Some(FinishedGame { players, .. }) = cx.read("a finished game", body) else {
                    return;
                };
                let us = missing.color.fold_wb(players.white, players.black);
                match us.rating_diff {
                    Some(change) => self.save_change(id, change, cx),
                    // Lichess leaves some rated games unrated.
                    None => self.missing.retain(|other| other.id != *id),
                }
            }
            _ => {}
        }
    }

    fn save_change(&mut self, id: &Id, change: i32, cx: &mut Context) {
        self.missing.retain(|missing| missing.id != *id);
        let game = id.to_string();
        cx.outbox
            .push(Action::Save(Change::Rating { game, change }));
    }

    pub fn poll(&mut self, cx: &mut Context) {
        let now = cx.now();
        if let Some(since) = self.outdated_since
            && cx
                .timers
                .due_or_schedule((since + SETTLE).max(self.read_at + MIN_INTERVAL))
            && cx.outbox.may_send(CallKind::Account, now)
        {
            cx.outbox.send(Call::Account, now);
            self.read_at = now;
        }
        self.missing
            .retain(|missing| missing.attempts <= MAX_ATTEMPTS);
        for missing in &mut self.missing {
            if cx.timers.due_or_schedule(missing.ask_at)
                && cx.outbox.may_send(CallKind::ExportGame, now)
            {
                cx.outbox.send(Call::ExportGame(missing.id.clone()), now);
                missing.ask_at = now + RETRY * (1 << missing.attempts);
                missing.attempts += 1;
            }
        }
    }
}
