//! What every part of the brain shares.

use std::sync::Arc;

use super::account::Account;
use super::losing_moves::LosingMoves;
use super::message::Action;
use super::outbox::Outbox;
use super::persistent_state::PersistentState;
use super::timers::Timers;
use crate::config::Settings;
use crate::lichess::{Call, Failure};
use crate::store::Change;
use crate::time::Moment;

pub struct Context {
    pub settings: Arc<Settings>,
    pub account: Account,
    pub rng: fastrand::Rng,
    pub timers: Timers,
    pub outbox: Outbox,
    pub state: PersistentState,
    pub losing_moves: LosingMoves,
}

impl Context {
    pub fn now(&self) -> Moment {
        self.timers.now()
    }

    /// Takes note of how a call, or the opening of a stream, went.
    pub fn note_outcome(&mut self, call: &Call, failure: Option<&Failure>) {
        let now = self.now();
        self.outbox.note_outcome(call, failure, now, &mut self.rng);
        if let Some(&Failure::Capped(wait)) = failure {
            tracing::warn!(
                "the daily limit of games against bots is reached; playing only humans for {} min",
                wait.as_secs().div_ceil(60)
            );
            self.state.pause_bot_games_until(now + wait);
        }
    }

    /// Ends the handling of one input: sends what is queued, saves what has changed, and gives
    /// all the actions.
    pub fn flush(&mut self) -> Vec<Action> {
        let now = self.now();
        self.outbox.send_queued_calls(now);
        self.timers.schedule(self.outbox.next_release(now));
        let limiter_unsaved = self.outbox.take_limiter_unsaved();
        let state_unsaved = self.state.take_unsaved();
        if limiter_unsaved || state_unsaved {
            self.state.prune(now);
            self.outbox.push(Action::Save(Change::Memory {
                account: self.account.id.to_string(),
                json: self.state.to_json(self.outbox.limiter()),
            }));
        }
        self.outbox.take_actions()
    }
}
