//! All the games being played, and those that ended lately.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::connection::OngoingGames;
use super::context::Context;
use super::game::{GameSession, Opponent};
use super::message::{Action, SearchReport, Serial};
use crate::lichess::wire::GameSummary;
use crate::lichess::{Call, Id, Reply, StreamEvent};
use crate::status::LiveGame;
use crate::store::Change;
use crate::time::Moment;

/// Far more than Lichess lists or a bot could play.
const MAX_GAMES: usize = 256;
const MAX_FINISHED: usize = 512;
/// The list of running games can trail the streams by about this much.
const LIST_DELAY: Duration = Duration::from_secs(10);

struct FinishedGame {
    id: Id,
    /// Until then, the list of running games is not believed about it.
    ignored_until: Moment,
}

#[derive(Default)]
pub struct Games {
    sessions: Vec<GameSession>,
    finished: VecDeque<FinishedGame>,
    panics: u32,
}

impl Games {
    pub fn len(&self) -> usize {
        self.sessions.len()
    }

    pub fn is_full(&self) -> bool {
        self.sessions.len() >= MAX_GAMES
    }

    /// Whether the game is being played, or ended lately.
    pub fn knows(&self, id: &Id) -> bool {
        self.sessions.iter().any(|session| session.id == *id)
            || self.finished.iter().any(|game| game.id == *id)
    }

    /// The opponent in each game that takes up a slot.
    pub fn opponents(&self) -> impl Iterator<Item = &Opponent> {
        self.sessions
            .iter()
            .filter(|session| session.holds_slot())
            .map(|session| &session.opponent)
    }

    pub fn has_arena_game(&self) -> bool {
        self.sessions.iter().any(GameSession::is_in_arena)
    }

    pub fn views(&self, now: Moment) -> Vec<LiveGame> {
        self.sessions
            .iter()
            .filter_map(|session| session.view(now))
            .collect()
    }

    #[cfg(test)]
    pub fn panics(&self) -> u32 {
        self.panics
    }

    pub fn add(&mut self, session: GameSession) {
        self.sessions.push(session);
    }

    pub fn on_stream(&mut self, serial: Serial, event: &StreamEvent, cx: &mut Context) {
        self.update_each(cx, |session, cx| {
            if session.owns(serial) {
                session.on_stream(serial, event, cx);
            }
        });
    }

    pub fn on_move_reply(&mut self, call: &Call, reply: &Reply, cx: &mut Context) {
        self.update_each(cx, |session, cx| session.on_move_reply(call, reply, cx));
    }

    pub fn on_search_report(&mut self, serial: Serial, report: &SearchReport) {
        for session in &mut self.sessions {
            session.on_search_report(serial, report);
        }
    }

    pub fn on_search_ended(&mut self, serial: Serial) {
        for session in &mut self.sessions {
            session.on_search_ended(serial);
        }
    }

    /// The event stream says that a game is over.
    pub fn on_game_finish(&mut self, game: GameSummary, cx: &mut Context) {
        let Some(id) = game.id() else { return };
        if let Some(session) = self.sessions.iter_mut().find(|session| session.id == *id) {
            session.on_game_finish(game, cx);
        } else if let Some(change) = game.rating_diff {
            let game = id.to_string();
            cx.outbox
                .push(Action::Save(Change::Rating { game, change }));
        }
    }

    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames, cx: &mut Context) {
        // A finished game that is still listed may be joined again.
        self.finished.retain(|game| {
            ongoing.requested_at < game.ignored_until || ongoing.find(&game.id).is_none()
        });
        self.update_each(cx, |session, cx| session.on_ongoing_games(ongoing, cx));
    }

    pub fn poll(&mut self, cx: &mut Context) {
        self.update_each(cx, GameSession::poll);
    }

    /// Gives the sessions that have nothing left to do.
    pub fn remove_finished(&mut self, now: Moment) -> Vec<GameSession> {
        let removed: Vec<GameSession> = self
            .sessions
            .extract_if(.., |session| session.is_done())
            .collect();
        for session in &removed {
            let ignored_until = if session.is_other_variant() {
                Moment::NEVER
            } else {
                now + LIST_DELAY
            };
            self.finished.push_back(FinishedGame {
                id: session.id.clone(),
                ignored_until,
            });
        }
        self.finished
            .drain(..self.finished.len().saturating_sub(MAX_FINISHED));
        removed
    }

    /// Runs `update` on every session. A panic harms only the session that it strikes.
    fn update_each(&mut self, cx: &mut Context, update: impl Fn(&mut GameSession, &mut Context)) {
        for session in &mut self.sessions {
            if catch_unwind(AssertUnwindSafe(|| update(session, cx))).is_err() {
                self.panics += 1;
                session.recover_from_panic(cx);
            }
        }
    }
}
