//! Correspondence games that the opponent has left. Lichess lets nobody claim one, and without a
//! clock nothing ends it. Such a game gives up its place, and is still played if they come back.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::game::sessions::Games;
use crate::bot::game::{self, GameSession};
use crate::bot::memory::persistent_state::LastMove;
use crate::lichess::{Call, GameAction, Id, Room};
use crate::util::time::Moment;

/// Lichess lists no more than 50 running games, live ones included.
const MOST_OPEN: usize = 40;
const RESIGN_INTERVAL: Duration = Duration::from_secs(60);
const FAREWELL: &str = "I need room for new games, so I am ending this one. Challenge me again!";

pub fn correspondence_games(games: &Games) -> impl Iterator<Item = &GameSession> {
    games
        .sessions()
        .filter(|session| session.is_running() && session.is_correspondence())
}

fn last_move(game: &Id, cx: &Context) -> Option<LastMove> {
    cx.state.opponents.last_moves.get(game).copied()
}

pub fn is_abandoned(game: &Id, cx: &Context) -> bool {
    let longest_wait = cx.settings.challenge.abandoned_after;
    last_move(game, cx).is_some_and(|last| last.at + longest_wait <= cx.now())
}

fn note_last_moves(games: &Games, cx: &mut Context) {
    let mut last_moves = BTreeMap::new();
    for session in correspondence_games(games) {
        let plies = session.record().map_or(0, |record| record.info.plies);
        let known = last_move(&session.id, cx).filter(|last| last.plies == plies);
        let at = known.map_or(cx.now(), |last| last.at);
        last_moves.insert(session.id.clone(), LastMove { plies, at });
    }
    if last_moves != cx.state.opponents.last_moves {
        cx.state.edit().opponents.last_moves = last_moves;
    }
}

#[derive(Default)]
pub struct AbandonedGames {
    next_resignation: Moment,
}

impl AbandonedGames {
    /// Notes when each game last had a move. With too many games open, resigns the casual one that
    /// has been abandoned longest.
    pub fn poll(&mut self, games: &Games, cx: &mut Context) {
        let now = cx.now();
        note_last_moves(games, cx);
        if correspondence_games(games).count() <= MOST_OPEN || now < self.next_resignation {
            return;
        }
        let is_casual =
            |session: &GameSession| session.record().is_none_or(|record| !record.info.rated);
        let longest_abandoned = correspondence_games(games)
            .filter(|session| is_casual(session) && is_abandoned(&session.id, cx))
            .min_by_key(|session| last_move(&session.id, cx).map(|last| last.at));
        if let Some(session) = longest_abandoned {
            tracing::info!(game = %session.id, "resigning an abandoned game to make room");
            self.next_resignation = now + RESIGN_INTERVAL;
            game::say(&session.id, Room::Player, FAREWELL, cx);
            let resign = Call::Game(session.id.clone(), GameAction::Resign);
            cx.outbox.enqueue(resign, self.next_resignation);
        }
    }
}
