//! Decides which games are played: answers challenges, sends our own, and joins arenas.

mod arenas;
mod challenge_queue;
mod guard;
mod matchmaker;
mod opponent_back_off;
mod policy;
mod reservations;
mod slots;

pub use guard::GuardedLobby;

use super::connection::{Connection, OngoingGames};
use super::context::Context;
use super::game::{EndedGame, Opponent};
use super::games::Games;
use super::outbox::Answer;
use super::timers::Timers;
use crate::lichess::wire::Challenge;
use crate::lichess::{Call, DeclineReason, Id};
use crate::time::Moment;
use arenas::Arenas;
use challenge_queue::ChallengeQueue;
use matchmaker::Matchmaker;
use reservations::Reservations;
use slots::{Pace, Slots};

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
    /// Takes up what an earlier run left: an open challenge, or a place in an arena.
    pub fn start(&mut self, games: &Games, cx: &mut Context) {
        self.matchmaker = Matchmaker::start(games, cx);
        self.arenas = Arenas::start(cx);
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
        let reserved = self.reservations.opponents(Pace::Live).cloned();
        let correspondence = games
            .correspondence_opponents()
            .chain(self.reservations.opponents(Pace::Correspondence));
        Slots {
            total: cx.settings.challenge.concurrency,
            playing: games.live_opponents().cloned().collect(),
            promised: reserved.chain(self.matchmaker.challenged()).collect(),
            awaiting_arena: self.arenas.may_be_paired() && !games.has_arena_game(),
            correspondence_total: cx.settings.challenge.correspondence_games,
            correspondence: correspondence.cloned().collect(),
        }
    }

    /// When the list of running games, last requested at `listed_at`, is needed to learn whether
    /// a promised game has begun.
    pub fn wants_game_list_at(&self, listed_at: Moment) -> Moment {
        let for_reservations = self.reservations.next_expiry_after(listed_at);
        for_reservations.min(self.arenas.wants_game_list_at(listed_at))
    }

    pub fn on_challenge(&mut self, challenge: &Challenge, games: &Games, cx: &mut Context) {
        #[cfg(test)]
        assert_ne!(challenge.challenger.name, "simulated-bug");
        let Some(id) = &challenge.id else { return };
        if games.knows(id) || self.reservations.contains(id) {
            return;
        }
        if cx.is_own_account(challenge.challenger.id.as_ref()) {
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

    pub fn on_game_end(&mut self, game: &EndedGame, cx: &mut Context) {
        self.matchmaker.on_game_end(game, cx);
    }

    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames) {
        self.reservations.release_expired(ongoing.requested_at);
        self.arenas.on_game_list(ongoing.requested_at);
    }

    /// Gives up the reservations that have run out, for the caller to find out about.
    pub fn take_expired_reservations(&mut self, timers: &mut Timers) -> Vec<(Id, Opponent)> {
        let expired = self.reservations.take_expired(timers.now());
        timers.schedule(self.reservations.next_expiry_after(timers.now()));
        expired
    }

    pub fn on_answer(&mut self, answer: &Answer, games: &Games, cx: &mut Context) {
        let reply = &answer.reply;
        match &answer.call {
            Call::Accept(id) => self
                .queue
                .on_accept_reply(id, reply, &mut self.reservations, cx),
            Call::OnlineBots => self.matchmaker.on_online_bots(reply, cx),
            Call::Challenge { offer, .. } => {
                self.matchmaker.on_challenge_reply(offer, reply, cx);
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
            Call::Arena(id) => self.arenas.on_lookup_reply(id, reply, cx),
            Call::JoinArena { arena, .. } => self.arenas.on_join_reply(arena, reply, cx),
            Call::Withdraw(id) => self.arenas.on_withdraw_reply(id, reply, cx),
            _ => {}
        }
    }

    /// Arenas have first call on a free slot, then incoming challenges, then matchmaking.
    pub fn poll(&mut self, games: &Games, connection: &Connection, cx: &mut Context) {
        // No game is taken until those that are already running are known.
        let may_take_games = connection.has_tried_game_list() && !self.stopping;
        if self.stopping {
            self.arenas.leave();
        } else if may_take_games {
            self.arenas
                .join_next(&self.slots(games, cx), games.has_arena_game(), cx);
        }
        self.arenas.poll(games.has_arena_game(), cx);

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
