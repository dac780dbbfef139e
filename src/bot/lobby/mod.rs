//! Decides which games are played: answers challenges, sends our own, and joins arenas.

mod arenas;
mod challenge_queue;
mod matchmaker;
mod operator_challenges;
mod opponent_back_off;
mod outgoing;
mod policy;
mod reservations;
mod slots;

use std::time::Duration;

use super::connection::{Connection, OngoingGames};
use super::context::Context;
use super::game::{EndedGame, Opponent};
use super::games::Games;
use super::order::Ticket;
use super::outbox::Answer;
use super::timers::Timers;
use crate::lichess::wire::Challenge;
use crate::lichess::{Call, DeclineReason, Id, Offer};
use crate::status::reasons::{Decline, Idle, RecentDecline, Rule};
use crate::time::Moment;
use arenas::Arenas;
use challenge_queue::ChallengeQueue;
use matchmaker::Matchmaker;
use operator_challenges::OperatorChallenges;
use outgoing::{ClosedChallenge, Origin, OutgoingChallenge};
use reservations::Reservations;
use slots::{Pace, Slots};

#[derive(Default)]
pub struct Lobby {
    queue: ChallengeQueue,
    outgoing: OutgoingChallenge,
    matchmaker: Matchmaker,
    operator_challenges: OperatorChallenges,
    arenas: Arenas,
    reservations: Reservations,
    paused: bool,
    stopping: bool,
}

impl Lobby {
    /// Takes up what an earlier run left: an open challenge, or a place in an arena.
    pub fn start(&mut self, games: &Games, cx: &mut Context) {
        outgoing::cancel_left_over(games, cx);
        self.arenas = Arenas::start(cx);
    }

    /// After a panic the lobby forgets its challenges, and takes up its arenas afresh.
    pub fn restarted(&self, cx: &mut Context) -> Self {
        Self {
            arenas: Arenas::start(cx),
            stopping: self.stopping,
            paused: self.paused,
            ..Self::default()
        }
    }

    pub fn stop(&mut self) {
        self.stopping = true;
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    pub fn on_reload(&mut self, cx: &Context) {
        self.arenas.follow_settings(&cx.settings.arena);
    }

    pub fn is_paused(&self) -> bool {
        self.paused
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping
    }

    pub fn queued_challenges(&self) -> usize {
        self.queue.len()
    }

    pub fn recent_declines(&self) -> Vec<RecentDecline> {
        self.queue.recent_declines()
    }

    /// What rules out every new game, if anything does.
    fn closure(&self) -> Option<Decline> {
        if self.stopping {
            Some(Decline::later(Rule::Stopping, "the bot is about to exit"))
        } else if self.paused {
            Some(Decline::later(Rule::Paused, "until `thrice resume`"))
        } else {
            None
        }
    }

    /// Why no live game is running. None if one is.
    pub fn idle(&self, games: &Games, connection: &Connection, cx: &Context) -> Option<Idle> {
        let slots = self.slots(games, cx);
        if !slots.playing.is_empty() {
            return None;
        }
        Some(if self.stopping {
            Idle::Stopping
        } else if self.paused {
            Idle::Paused
        } else if !connection.is_event_stream_open() {
            Idle::NotConnected
        } else if let Some(user) = self.outgoing.user() {
            Idle::Challenging(user.clone())
        } else if !slots.promised.is_empty() || !self.queue.is_empty() {
            Idle::GameStarting
        } else if slots.awaiting_arena {
            Idle::AwaitingArena
        } else {
            self.matchmaker.idle(&slots, cx)
        })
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
            promised: reserved.chain(self.outgoing.opponent()).collect(),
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
        let Some(id) = &challenge.id else { return };
        if games.knows(id) || self.reservations.contains(id) {
            return;
        }
        if cx.is_own_account(challenge.challenger.id.as_ref()) {
            self.outgoing.on_echo(challenge, &mut cx.state);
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
            let closed = self.outgoing.on_challenge_closed(id, reason, cx);
            self.on_outgoing_closed(closed, cx);
        }
    }

    /// Returns the opponent, if the game comes from a challenge that the lobby knows.
    pub fn on_game_start(&mut self, id: &Id, cx: &mut Context) -> Option<Opponent> {
        self.queue.remove(id, cx);
        let closed = self.outgoing.on_game_start(id, cx);
        let challenged = closed.as_ref().map(|closed| closed.sent.opponent());
        self.on_outgoing_closed(closed, cx);
        let reserved_for = self.reservations.release(id);
        // Nobody has said whether the user whom the operator named is a bot.
        challenged.filter(|opponent| opponent.bot).or(reserved_for)
    }

    /// Tells whoever had the challenge sent what came of it.
    fn on_outgoing_closed(&mut self, closed: Option<ClosedChallenge>, cx: &mut Context) {
        let Some(ClosedChallenge { sent, outcome }) = closed else {
            return;
        };
        match sent.origin {
            Origin::Operator(ticket) => operator_challenges::report(ticket, &sent, outcome, cx),
            Origin::Matchmaking | Origin::ReturnGame => {
                self.matchmaker.on_outcome(sent, outcome, cx);
            }
        }
    }

    pub fn on_operator_challenge(
        &mut self,
        ticket: Ticket,
        offer: Offer,
        timeout: Duration,
        cx: &Context,
    ) {
        self.operator_challenges
            .add(ticket, offer, timeout, cx.now());
    }

    pub fn withdraw_operator_challenge(&mut self, ticket: Ticket) {
        self.operator_challenges.remove(ticket);
        if self.outgoing.origin() == Some(Origin::Operator(ticket)) {
            self.outgoing.withdraw();
        }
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
                let closed = self.outgoing.on_challenge_reply(offer, reply, games, cx);
                self.on_outgoing_closed(closed, cx);
            }
            Call::Cancel(id) => {
                let closed = self
                    .outgoing
                    .on_cancel_reply(id, reply, &mut self.reservations, cx);
                self.on_outgoing_closed(closed, cx);
            }
            Call::Arena(id) => self.arenas.on_lookup_reply(id, reply, cx),
            Call::JoinArena { arena, .. } => self.arenas.on_join_reply(arena, reply, cx),
            Call::Withdraw(id) => self.arenas.on_withdraw_reply(id, reply, cx),
            _ => {}
        }
    }

    /// Arenas have first call on a free slot, then incoming challenges, then matchmaking.
    pub fn poll(&mut self, games: &Games, connection: &Connection, cx: &mut Context) {
        if let Some(closure) = self.closure() {
            self.arenas.leave();
            self.queue.decline_all(&closure, cx);
            self.operator_challenges.refuse_all(&closure, cx);
            self.outgoing.withdraw();
        }
        // No game is taken until those that are already running are known.
        let may_take_games = connection.has_tried_game_list() && self.closure().is_none();
        if may_take_games {
            self.arenas
                .join_next(&self.slots(games, cx), games.has_arena_game(), cx);
        }
        self.arenas.poll(games.has_arena_game(), cx);

        if !self.queue.is_empty() {
            let slots = self.slots(games, cx);
            self.queue
                .decline_those_that_cannot_wait(slots.clone(), &self.reservations, cx);
            if may_take_games {
                self.queue.accept_next(&slots, &mut self.reservations, cx);
            }
        }
        let may_challenge = may_take_games && connection.is_event_stream_open();
        self.poll_outgoing(games, may_challenge, cx);
    }

    fn poll_outgoing(&mut self, games: &Games, may_challenge: bool, cx: &mut Context) {
        if self.matchmaking_must_give_way(games, cx) {
            self.outgoing.withdraw();
        }
        let closed = self.outgoing.poll(cx);
        self.on_outgoing_closed(closed, cx);
        self.operator_challenges.refuse_overdue(cx);
        if !may_challenge || self.outgoing.user().is_some() {
            return;
        }
        let next = if !self.operator_challenges.is_empty() {
            self.operator_challenges.take_next(cx)
        } else if self.queue.is_empty() {
            self.matchmaker.poll(&self.slots(games, cx), cx)
        } else {
            None
        };
        if let Some(challenge) = next {
            self.outgoing.send(challenge, cx);
        }
    }

    /// Whether a challenge that matchmaking has open is in the way, or is no longer allowed.
    fn matchmaking_must_give_way(&self, games: &Games, cx: &Context) -> bool {
        if let None | Some(Origin::Operator(_)) = self.outgoing.origin() {
            return false;
        }
        let human_needs_slot = self.queue.has_human() && self.slots(games, cx).free() == 0;
        let user = policy::check_user(self.outgoing.user(), &cx.settings.challenge, &cx.state);
        human_needs_slot
            || !self.operator_challenges.is_empty()
            || !cx.settings.matchmaking.enabled
            || user.is_err()
    }
}
