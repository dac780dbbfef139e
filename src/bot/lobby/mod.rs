//! Decides which games are played: answers challenges, sends our own, and joins arenas.

mod abandoned;
mod admission;
mod arenas;
mod challenge_queue;
mod colors;
pub mod control;
mod matchmaker;
mod no_shows;
mod operator_challenges;
mod opponent_back_off;
mod outgoing;
mod pairing;
mod policy;
pub mod preview;
mod rivals;
pub mod shutdown;
mod slots;

use std::collections::BTreeMap;

use crate::bot::connection::{Connection, OngoingGames};
use crate::bot::context::Context;
use crate::bot::context::message::Action;
use crate::bot::context::operator_command::RequestId;
use crate::bot::context::outbox::Answer;
use crate::bot::game::sessions::Games;
use crate::bot::game::{self, GameSession, Opponent};
use crate::bot::memory::persistent_state::PersistentState;
use crate::lichess::wire::{Challenge, Event};
use crate::lichess::{Call, DeclineReason, Failure, Id, Room, VARIANT};
use crate::status::reasons::{ArenaView, Decline, Idle, Rule};
use crate::util::time::Moment;
use abandoned::AbandonedGames;
use admission::{admit, can_wait_for};
use arenas::Arenas;
use challenge_queue::ChallengeQueue;
use colors::ReversedOffers;
use matchmaker::Matchmaker;
use no_shows::Start;
use operator_challenges::OperatorChallenges;
use outgoing::{ChallengeOutcome, ClosedChallenge, Origin, OutgoingChallenge};
use pairing::{Agreement, Asker, Pace, Pairing, Reservations, UNKNOWN_CLOCK};
use slots::Slots;

#[derive(Default)]
pub struct Lobby {
    pub queue: ChallengeQueue,
    outgoing: OutgoingChallenge,
    matchmaker: Matchmaker,
    reversed_offers: ReversedOffers,
    operator_challenges: OperatorChallenges,
    pub arenas: Arenas,
    reservations: Reservations,
    /// The running games that came from a challenge, each with when it began.
    agreed_games: BTreeMap<Id, (Agreement, Moment)>,
    abandoned_games: AbandonedGames,
    /// When a call last failed, or the event stream was last down. Nobody is blamed for a
    /// challenge or a game that came to nothing meanwhile.
    last_outage: Moment,
    pub paused: bool,
    pub stopping: bool,
}

impl Lobby {
    /// Cancels an earlier run's open challenge, and takes over its place in an arena.
    pub fn take_over(&mut self, earlier: &PersistentState, games: &Games, cx: &mut Context) {
        if let Some(id) = &earlier.open_challenge {
            outgoing::cancel_left_over(id, games, cx);
        }
        if let Some(id) = &earlier.joined_arena {
            self.arenas.take_over(id.clone(), cx);
        }
    }

    /// After a panic the lobby forgets its challenges, and takes up its arenas afresh.
    pub fn restarted(&self, cx: &mut Context) -> Self {
        let mut lobby = Self {
            stopping: self.stopping,
            paused: self.paused,
            ..Self::default()
        };
        lobby.arenas.follow_settings(cx);
        if let Some(id) = cx.state.joined_arena.clone() {
            lobby.arenas.take_over(id, cx);
        }
        lobby
    }

    /// Whether it has been told to stop, and no game is running or can still begin.
    pub fn has_stopped(&self, games: &Games, cx: &Context) -> bool {
        self.stopping && self.arenas.is_in_none() && self.slots(games, cx).used() == 0
    }

    /// What rules out every new game, if anything does.
    fn refusal_of_all_games(&self) -> Option<Decline> {
        if self.stopping {
            Some(Decline::later(Rule::Stopping, "the bot is about to exit"))
        } else if self.paused {
            Some(Decline::later(Rule::Paused, "until `thrice resume`"))
        } else {
            None
        }
    }

    /// Why no game with a clock is running. None if one is.
    pub fn idle(&self, games: &Games, connection: &Connection, cx: &Context) -> Option<Idle> {
        let slots = self.slots(games, cx);
        if !slots.playing.is_empty() {
            return None;
        }
        Some(if self.stopping {
            Idle::Stopping
        } else if self.paused {
            Idle::Paused
        } else if !connection.event_stream.is_open() {
            Idle::NotConnected
        } else if let Some(failure) = self.queue.failure() {
            Idle::AcceptFailed(failure.clone())
        } else if let Some(idle) = self.outgoing.idle() {
            idle
        } else if !slots.promised.is_empty() {
            Idle::GameStarting
        } else if slots.awaited_arena.is_some() {
            self.arenas.idle()
        } else if !self.queue.is_empty() {
            Idle::AcceptWaiting
        } else {
            self.matchmaker.idle(&slots, cx)
        })
    }

    pub fn arena_views(&self, games: &Games, cx: &Context) -> Vec<ArenaView> {
        self.arenas
            .views(self.refusal_of_all_games(), &self.slots(games, cx), cx)
    }

    /// How the slots are used at this moment.
    pub fn slots(&self, games: &Games, cx: &Context) -> Slots {
        let live = games.sessions().filter(|session| session.holds_slot());
        let correspondence = abandoned::correspondence_games(games)
            .filter(|session| !abandoned::is_abandoned(&session.id, cx));
        let mut slots = Slots {
            total: cx.settings.challenge.concurrency,
            playing: live.map(|session| self.pairing_of(session, cx)).collect(),
            promised: Vec::new(),
            awaited_arena: self
                .arenas
                .awaited_game(cx.now())
                .filter(|_| !games.has_arena_game()),
            correspondence: correspondence
                .map(|session| self.pairing_of(session, cx))
                .collect(),
        };
        let offered = self.outgoing.sent().map(|sent| sent.agreement().pairing);
        let reserved = self.reservations.values();
        for pairing in reserved
            .map(|(agreed, _)| agreed.pairing.clone())
            .chain(offered)
        {
            slots.promise(pairing);
        }
        slots
    }

    /// Until a game's stream has sent `gameFull`, its challenge is all that is known of it.
    fn pairing_of(&self, session: &GameSession, cx: &Context) -> Pairing {
        let opponent = session.opponent.clone();
        let mut pairing = match (session.record(), self.agreed_games.get(&session.id)) {
            (Some(record), _) => Pairing::of_game(&record.info, opponent),
            (None, Some((agreed, _))) => agreed.pairing.clone(),
            _ if session.is_correspondence() => Pairing::new(opponent, Pace::Correspondence),
            _ => Pairing::new(opponent, Pace::Live(UNKNOWN_CLOCK)),
        };
        pairing.calls_made = cx.outbox.recent_calls.of_game(&session.id);
        pairing.is_at_board = !session.is_asleep();
        pairing
    }

    /// When the list of running games, last requested at `listed_at`, is needed to learn whether
    /// a promised game has begun.
    pub fn wants_game_list_at(&self, listed_at: Moment) -> Moment {
        let expiries = self.reservations.values().map(|(_, expires)| *expires);
        let wanted = expiries.chain([self.outgoing.wants_game_list_at()]);
        wanted
            .filter(|&at| at > listed_at)
            .fold(self.arenas.wants_game_list_at(listed_at), Moment::min)
    }

    /// Handles the event stream's events about challenges.
    pub fn on_event(&mut self, event: &Event, games: &Games, cx: &mut Context) {
        match event {
            Event::Challenge { challenge } => self.on_challenge(challenge, games, cx),
            Event::ChallengeCanceled { challenge } => self.on_challenge_closed(challenge, None, cx),
            Event::ChallengeDeclined { challenge } => {
                self.on_challenge_closed(challenge, Some(challenge.decline_reason()), cx);
            }
            _ => {}
        }
    }

    fn on_challenge(&mut self, challenge: &Challenge, games: &Games, cx: &mut Context) {
        let Some(id) = &challenge.id else { return };
        if games.knows(id, cx) || self.reservations.contains_key(id) {
            return;
        }
        if cx.is_own_account(challenge.challenger.id.as_ref()) {
            self.outgoing.on_echo(challenge, games, cx);
        } else {
            let challenger = &challenge.challenger;
            if let (Some(bot), Some(rating)) = (&challenger.id, challenger.rating)
                && challenger.is_bot()
                && challenge.variant.key == VARIANT
            {
                rivals::note_seen(bot, rating, cx);
            }
            self.queue.on_challenge(id.clone(), challenge, cx);
        }
    }

    /// A challenge was declined for `reason`, or without one, cancelled.
    fn on_challenge_closed(
        &mut self,
        challenge: &Challenge,
        reason: Option<DeclineReason>,
        cx: &mut Context,
    ) {
        if let Some(id) = &challenge.id {
            self.reservations.remove(id);
            self.queue.remove(id, cx);
            let closed = self.outgoing.on_challenge_closed(id, reason, cx);
            self.on_outgoing_closed(closed, cx);
        }
    }

    /// Returns the opponent, if the game comes from a challenge that the lobby knows.
    pub fn on_game_start(&mut self, id: &Id, cx: &mut Context) -> Option<Opponent> {
        self.queue.remove(id, cx);
        let closed = self.outgoing.on_game_start(id, cx);
        self.on_outgoing_closed(closed, cx);
        if let Some((agreement, _)) = self.reservations.remove(id) {
            self.agreed_games.insert(id.clone(), (agreement, cx.now()));
        }
        let (agreement, _) = self.agreed_games.get(id)?;
        // The operator names only a user, who may or may not be a bot.
        let is_known = !matches!(agreement.asker, Asker::Operator);
        is_known.then(|| agreement.pairing.opponent.clone())
    }

    /// Tells whoever had the challenge sent what came of it.
    fn on_outgoing_closed(&mut self, closed: Option<ClosedChallenge>, cx: &mut Context) {
        let Some((open, outcome)) = closed else {
            return;
        };
        let sent = open.sent;
        if let ChallengeOutcome::Accepted(id) = &outcome {
            self.agreed_games
                .insert(id.clone(), (sent.agreement(), cx.now()));
            if sent.origin == Origin::ColorsReversed {
                game::say(id, Room::Player, colors::EXPLANATION, cx);
            }
        }
        if let Origin::Operator(request) = sent.origin {
            let report = operator_challenges::report(&sent, outcome, cx);
            cx.outbox.push(Action::Report(request, report));
        } else {
            let had_outage = self.last_outage > open.sent_at;
            self.matchmaker.on_outcome(sent, outcome, had_outage, cx);
        }
    }

    pub fn withdraw_operator_challenge(&mut self, request: RequestId) {
        self.operator_challenges.remove(request);
        let origin = self.outgoing.sent().map(|sent| sent.origin);
        if origin == Some(Origin::Operator(request)) {
            self.outgoing.withdraw();
        }
    }

    pub fn on_game_end(&mut self, game: &GameSession, cx: &mut Context) {
        self.matchmaker.idle_since = cx.now();
        let Some((agreement, started_at)) = self.agreed_games.remove(&game.id) else {
            return;
        };
        let (info, now) = (game.record().map(|record| &record.info), cx.now());
        let start = Start::of(info, now - started_at, self.last_outage > started_at);
        match (&agreement.asker, &agreement.pairing.opponent.id) {
            (Asker::Lobby(offer), _) => matchmaker::note_rivals_start(offer, start, cx),
            (Asker::Opponent, Some(user)) => no_shows::note_challengers_start(user, start, cx),
            (Asker::Opponent | Asker::Operator, _) => {}
        }
    }

    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames, cx: &mut Context) {
        // An expired reservation is let go only once a later list lacks its game.
        self.reservations
            .retain(|_, (_, expires)| *expires > ongoing.requested_at);
        self.arenas.on_game_list(ongoing.requested_at);
        let closed = self.outgoing.on_game_list(ongoing.requested_at, cx.now());
        self.on_outgoing_closed(closed, cx);
    }

    /// Turns each expired reservation into a session, whose stream shows whether the game began.
    pub fn join_expired_reservations(&mut self, games: &mut Games, cx: &mut Context) {
        let now = cx.now();
        let has_expired =
            |_: &Id, (_, at): &mut (Agreement, Moment)| cx.timers.due_or_schedule(*at);
        for (id, (agreement, _)) in Vec::from_iter(self.reservations.extract_if(.., has_expired)) {
            // A repeated accept reserves a slot again, even if the game has been joined since.
            if !games.knows(&id, cx) {
                let opponent = agreement.pairing.opponent.clone();
                games.add(GameSession::promised(id.clone(), opponent, now));
                self.agreed_games.insert(id, (agreement, now));
            }
        }
    }

    pub fn on_answer(&mut self, answer: &Answer, games: &Games, cx: &mut Context) {
        let reply = &answer.reply;
        if matches!(reply, Err(Failure::Indeterminate(_))) {
            self.last_outage = cx.now();
        }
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

    /// A free slot goes first to arenas, then incoming challenges, then matchmaking.
    pub fn poll(&mut self, games: &Games, connection: &Connection, cx: &mut Context) {
        if !connection.event_stream.is_open() {
            self.last_outage = cx.now();
        }
        // A quick game can be over before the reply that says that it came from our challenge.
        self.agreed_games.retain(|id, _| games.has_session(id));
        let refusal = self.refusal_of_all_games();
        if let Some(refusal) = &refusal {
            self.arenas.leave();
            self.queue.decline_all(refusal, cx);
            self.operator_challenges.refuse_all(refusal, cx);
            self.outgoing.withdraw();
        }
        self.arenas.poll(games.has_arena_game(), cx);
        // No game is taken until those that are already running are known.
        let may_take_games = connection.game_list.has_been_tried && refusal.is_none();
        if may_take_games {
            self.abandoned_games.poll(games, cx);
            self.arenas
                .join_next(self.slots(games, cx), games.has_arena_game(), cx);
        }

        if !self.queue.is_empty() {
            let slots = self.slots(games, cx);
            self.queue.decline_those_that_cannot_wait(
                slots.clone(),
                &self.reservations,
                &mut self.reversed_offers,
                cx,
            );
            if may_take_games {
                self.queue.accept_next(&slots, &mut self.reservations, cx);
            }
        }
        let may_challenge = may_take_games && connection.event_stream.is_open();
        self.poll_outgoing(games, may_challenge, cx);
    }

    fn poll_outgoing(&mut self, games: &Games, may_challenge: bool, cx: &mut Context) {
        if self.own_challenge_must_give_way(games, cx) {
            self.outgoing.withdraw();
        }
        let closed = self.outgoing.poll(cx);
        self.on_outgoing_closed(closed, cx);
        self.operator_challenges.refuse_overdue(cx);
        if !may_challenge || self.outgoing.sent().is_some() {
            return;
        }
        let next = if !self.operator_challenges.is_empty() {
            self.operator_challenges.take_next(cx)
        } else if self.queue.is_empty() {
            let slots = self.slots(games, cx);
            let reversed = self.reversed_offers.take_next(&slots, cx);
            reversed.or_else(|| self.matchmaker.poll(&slots, cx))
        } else {
            None
        };
        if let Some(challenge) = next {
            self.outgoing.send(challenge, cx);
        }
    }

    /// Whether a challenge that the lobby sent of its own accord is in the way, or is no longer
    /// allowed.
    fn own_challenge_must_give_way(&self, games: &Games, cx: &Context) -> bool {
        let Some(sent) = self.outgoing.sent() else {
            return false;
        };
        let is_wanted = match sent.origin {
            Origin::Operator(_) => return false,
            Origin::ColorsReversed => true,
            Origin::Matchmaking | Origin::ReturnGame => cx.settings.matchmaking.enabled,
        };
        let lacks_room = |game: &Pairing| {
            let admission = admit(game, &self.slots(games, cx), cx);
            admission.is_err_and(|decline| can_wait_for(&decline, game))
        };
        !is_wanted
            || self.queue.persons_game().is_some_and(lacks_room)
            || !self.operator_challenges.is_empty()
            || policy::check_offer(&sent.offer, cx).is_err()
    }
}
