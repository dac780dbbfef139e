//! Decides which games are played: answers challenges, sends our own, and joins arenas.

mod arenas;
mod challenge_queue;
mod matchmaker;
mod opponent_back_off;
mod policy;
mod reservations;
mod slots;

use std::time::Duration;

use super::connection::{Connection, OngoingGames};
use super::context::Context;
use super::game::Opponent;
use super::games::Games;
use super::timers::Timers;
use crate::lichess::wire::Challenge;
use crate::lichess::{Call, DeclineReason, Id, Reply};
use crate::time::Moment;
use arenas::Arenas;
use challenge_queue::ChallengeQueue;
use matchmaker::Matchmaker;
use reservations::Reservations;
use slots::Slots;

/// How often the list of running games is read while an arena may pair us. An arena allows as
/// little as 16 s for the first move.
const ARENA_POLL_INTERVAL: Duration = Duration::from_secs(8);

#[derive(Default)]
pub struct Lobby {
    queue: ChallengeQueue,
    matchmaker: Matchmaker,
    arenas: Arenas,
    reservations: Reservations,
    /// New games are no longer wanted.
    stopping: bool,
}

impl Lobby {
    pub fn start(cx: &mut Context) -> Self {
        Self {
            matchmaker: Matchmaker::start(cx),
            arenas: Arenas::new(&cx.settings.arena.join),
            ..Self::default()
        }
    }

    pub fn stop(&mut self) {
        self.stopping = true;
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping
    }

    pub fn queued_challenges(&self) -> usize {
        self.queue.len()
    }

    /// How the slots are used at this moment.
    pub fn slots(&self, games: &Games, cx: &Context) -> Slots {
        let reserved = self.reservations.opponents().cloned();
        Slots {
            total: cx.settings.challenge.concurrency,
            playing: games.opponents().cloned().collect(),
            promised: reserved.chain(self.matchmaker.challenged()).collect(),
            awaiting_arena: self.arenas.awaits_pairing(cx.now()),
        }
    }

    /// When the list of running games is needed, to learn whether a promised game has begun.
    pub fn wants_game_list_at(&self, now: Moment) -> Option<Moment> {
        let for_arena = self
            .arenas
            .awaits_pairing(now)
            .then_some(now + ARENA_POLL_INTERVAL);
        [self.reservations.next_expiry(), for_arena]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn on_challenge(&mut self, challenge: &Challenge, games: &Games, cx: &mut Context) {
        let Some(id) = &challenge.id else { return };
        if games.knows(id) || self.reservations.contains(id) {
            return;
        }
        if cx.account.id.is_user(challenge.challenger.id.as_ref()) {
            self.matchmaker.on_echo(challenge, &mut cx.state);
        } else {
            self.queue.on_challenge(id.clone(), challenge, cx);
        }
    }

    /// A challenge was declined for `reason`, or without one, cancelled.
    pub fn on_challenge_closed(
        &mut self,
        challenge: &Challenge,
        reason: Option<DeclineReason>,
        cx: &mut Context,
    ) {
        if let Some(id) = &challenge.id {
            self.reservations.release(id);
            self.queue.remove(id, cx);
            self.matchmaker.on_challenge_closed(id, reason, cx);
        }
    }

    /// Returns the opponent, if the game comes from a challenge that the lobby knows.
    pub fn on_game_start(&mut self, id: &Id, cx: &mut Context) -> Option<Opponent> {
        self.queue.remove(id, cx);
        let challenged = self.matchmaker.on_game_start(id, cx);
        let reserved_for = self.reservations.release(id);
        challenged.or(reserved_for)
    }

    pub fn on_game_end(&mut self, now: Moment) {
        self.matchmaker.on_game_end(now);
    }

    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames) {
        self.reservations.release_expired(ongoing.requested_at);
    }

    /// Gives up the reservations that have run out, for the caller to find out about.
    pub fn take_expired_reservations(&mut self, timers: &mut Timers) -> Vec<(Id, Opponent)> {
        let expired = self.reservations.take_expired(timers.now());
        if let Some(expiry) = self.reservations.next_expiry() {
            timers.schedule(expiry);
        }
        expired
    }

    pub fn on_reply(&mut self, call: &Call, reply: &Reply, games: &Games, cx: &mut Context) {
        match call {
            Call::Accept(_) => self
                .queue
                .on_accept_reply(reply, &mut self.reservations, cx),
            Call::OnlineBots => self.matchmaker.on_online_bots(reply, cx),
            Call::Challenge { .. } => {
                self.matchmaker.on_challenge_reply(reply, cx);
                // A quick bot's game can start before the reply that gives us its id.
                if let Some(id) = self.matchmaker.open_challenge_id().cloned()
                    && games.knows(&id)
                {
                    self.matchmaker.on_game_start(&id, cx);
                }
            }
            Call::Cancel(id) => {
                self.matchmaker
                    .on_cancel_reply(id, reply, &mut self.reservations, cx);
            }
            Call::Arena(id) => self.arenas.on_lookup_reply(id, reply, cx.now()),
            Call::JoinArena(id) => self.arenas.on_join_reply(id, reply, cx.now()),
            _ => {}
        }
    }

    /// Arenas have first call on a free slot, then incoming challenges, then matchmaking.
    pub fn poll(&mut self, games: &Games, connection: &Connection, cx: &mut Context) {
        // No game is taken until those that are already running are known.
        let may_take_games = connection.has_tried_game_list() && !self.stopping;
        if games.has_arena_game() {
            self.arenas.on_arena_game_running(cx.now());
        } else if may_take_games {
            self.arenas.poll(&self.slots(games, cx), cx);
        }
        self.arenas.schedule_pairing_expiry(&mut cx.timers);

        if self.stopping {
            self.queue.decline_all(cx);
        } else if !self.queue.is_empty() {
            let slots = self.slots(games, cx);
            self.queue.decline_overdue(&slots, &self.reservations, cx);
            if may_take_games {
                self.queue.accept_next(&slots, &mut self.reservations, cx);
            }
        }

        let slots = self.slots(games, cx);
        let human_needs_slot = self.queue.has_human() && slots.free() == 0;
        if self.matchmaker.challenged().is_some() {
            self.matchmaker
                .poll_open_challenge(human_needs_slot || self.stopping, cx);
        } else if may_take_games && self.queue.is_empty() && connection.is_event_stream_open() {
            self.matchmaker.challenge_if_idle(&slots, cx);
        }
    }
}
