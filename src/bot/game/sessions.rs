//! All the games being played.

use std::time::Duration;

use crate::bot::connection::OngoingGames;
use crate::bot::context::Context;
use crate::bot::context::guard;
use crate::bot::context::message::Serial;
use crate::bot::context::outbox::Answer;
use crate::bot::game::play::Search;
use crate::bot::game::{EngineState, GameSession, Progress};
use crate::lichess::wire::GameSummary;
use crate::lichess::{Id, StreamEvent};
use crate::status::{JoiningGame, LiveGame};
use crate::store::ledger::Known;
use crate::util::time::Moment;

/// Far more than Lichess lists or a bot could play.
const MAX_GAMES: usize = 256;

#[derive(Default)]
pub struct Games {
    /// Shortest clock first.
    sessions: Vec<GameSession>,
    /// The games that have stopped being played, since [`Self::take_ended`].
    ended: Vec<Id>,
}

impl Games {
    /// The games that a stopping bot waits for.
    pub fn to_finish(&self) -> usize {
        self.sessions().filter(|game| game.delays_exit()).count()
    }

    pub fn is_full(&self) -> bool {
        self.sessions.len() >= MAX_GAMES
    }

    /// Whether the game is being played, or its result has come.
    pub fn knows(&self, id: &Id, cx: &Context) -> bool {
        self.has_session(id) || cx.ledger.known(id.as_str()) > Known::NoResult
    }

    /// Whether the game is being played, or its end is still being found out.
    pub fn has_session(&self, id: &Id) -> bool {
        self.sessions.iter().any(|session| session.id == *id)
    }

    pub fn sessions(&self) -> impl Iterator<Item = &GameSession> {
        self.sessions.iter()
    }

    pub fn has_arena_game(&self) -> bool {
        self.sessions()
            .any(|game| game.is_running() && game.kind.in_arena)
    }

    /// When the list of running games, last requested at `listed_at`, is next needed.
    pub fn wants_game_list_at(&self, listed_at: Moment, cx: &Context) -> Moment {
        self.sessions()
            .map(|session| session.wants_game_list_at(listed_at, cx))
            .fold(Moment::NEVER, Moment::min)
    }

    /// In the order in which the games began.
    pub fn views(&self, now: Moment, cx: &Context) -> Vec<LiveGame> {
        let mut views = Vec::from_iter(self.sessions().filter_map(|session| session.view(now, cx)));
        views.sort_by_key(|view| (view.info.started_ms, view.info.id.clone()));
        views
    }

    pub fn joining_views(&self, cx: &Context) -> Vec<JoiningGame> {
        self.sessions()
            .filter_map(|session| session.joining_view(cx))
            .collect()
    }

    pub fn add(&mut self, session: GameSession) {
        self.sessions.push(session);
    }

    pub fn on_stream(&mut self, serial: Serial, event: &StreamEvent, cx: &mut Context) {
        self.update_each(cx, |session, cx| {
            if session.monitor.owns(serial) {
                session.on_stream(serial, event, cx);
            }
        });
    }

    pub fn on_move_answer(&mut self, answer: &Answer, cx: &mut Context) {
        self.update_each(cx, |session, cx| session.on_move_answer(answer, cx));
    }

    pub fn on_engine_ready(&mut self, id: &Id) {
        for session in &mut self.sessions {
            if session.id == *id && session.engine == EngineState::Preparing {
                session.engine = EngineState::Ready;
            }
        }
    }

    /// The search with this serial number, unless it has been stopped or replaced.
    pub fn search_mut(&mut self, serial: Serial) -> Option<&mut Search> {
        self.sessions
            .iter_mut()
            .filter_map(|game| game.play.as_mut()?.search.as_mut())
            .find(|search| search.serial == serial)
    }

    /// The event stream says that a game is over.
    pub fn on_game_finish(&mut self, game: &GameSummary, cx: &mut Context) {
        self.update_each(cx, |session, cx| {
            if game.id() == Some(&session.id) {
                session.on_game_finish(game, cx);
            }
        });
    }

    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames, cx: &mut Context) {
        self.update_each(cx, |session, cx| session.on_ongoing_games(ongoing, cx));
    }

    pub fn poll(&mut self, cx: &mut Context) {
        let now = cx.now();
        self.sessions
            .sort_by_key(|session| session.our_clock(now).unwrap_or(Duration::MAX));
        // Correspondence games are woken one at a time, as each needs a stream and an engine.
        if !self.sessions().any(GameSession::is_busy_correspondence)
            && let Some(session) = self
                .sessions
                .iter_mut()
                .find(|game| game.monitor.wants_to_wake())
        {
            session.monitor.wake(now);
        }
        let awake = self.sessions().filter(|session| !session.is_asleep());
        let must_save_calls = awake.count() > 1 && cx.outbox.is_at_server_limit();
        self.update_each(cx, |session, cx| session.poll(must_save_calls, cx));
    }

    pub fn take_ended(&mut self) -> impl Iterator<Item = &GameSession> {
        let ended = std::mem::take(&mut self.ended);
        self.sessions().filter(move |game| ended.contains(&game.id))
    }

    /// Removes the sessions that have nothing left to do. Gives those that were games of ours.
    pub fn remove_finished(&mut self) -> Vec<GameSession> {
        self.sessions
            .retain(|game| !matches!(game.progress, Progress::Dropped));
        self.sessions
            .extract_if(.., |game| matches!(game.progress, Progress::Over))
            .collect()
    }

    /// Runs `update` on every session. A panic harms only the session that it strikes.
    fn update_each(&mut self, cx: &mut Context, update: impl Fn(&mut GameSession, &mut Context)) {
        for session in &mut self.sessions {
            let was_active = session.is_active();
            if guard::catch(|| update(session, cx)).is_none() {
                session.recover_from_panic(cx);
            }
            if was_active && !session.is_active() {
                self.ended.push(session.id.clone());
            }
        }
    }
}
