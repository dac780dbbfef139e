//! The whole bot as one pure state machine: `handle(input, now)` gives actions.

use std::collections::VecDeque;
use std::time::Duration;

use super::arena::Arenas;
use super::census::{Census, Count};
use super::context::Context;
use super::desk::Desk;
use super::game::Seat;
use super::link::Link;
use super::matchmaker::Matchmaker;
use super::message::{Action, Exit, Input, Serial};
use super::slots::Slots;
use crate::lichess::limits::{CHALLENGES_PER_DAY, DAY};
use crate::lichess::wire::{self, Challenge, Event, GameSummary};
use crate::lichess::{Call, CallKind, DeclineReason, Failure, Id, Reply, StreamEvent};
use crate::status::Snapshot;
use crate::store::{Change, GameRecord};
use crate::time::Moment;

/// Far more than Lichess lists or a bot could play.
const MAX_GAMES: usize = 256;
const MAX_FINISHED: usize = 512;
/// The list of running games can trail the streams by about this much.
const LIST_DELAY: Duration = Duration::from_secs(10);
/// An arena allows as little as 16 s for the first move.
const ARENA_CENSUS: Duration = Duration::from_secs(8);
const HEAD_START: Duration = Duration::from_secs(1);
const WARM_INTERVAL: Duration = Duration::from_secs(25);
/// How long an exit waits for a goodbye or a decline to be sent.
const LAST_WORDS: Duration = Duration::from_secs(2);

struct Finished {
    id: Id,
    /// Until then, the server's list of running games is not believed about it.
    ignored_until: Moment,
}

pub struct Brain {
    cx: Context,
    started_at: Moment,
    /// None when playing one game beside a process that may own the event stream.
    link: Option<Link>,
    census: Census,
    seats: Vec<Seat>,
    finished: VecDeque<Finished>,
    slots: Slots,
    desk: Desk,
    matchmaker: Matchmaker,
    arenas: Arenas,
    /// When the connection for moves was last used.
    warmed_at: Moment,
    /// A call got a 401, and the token has not been seen to work since.
    token_in_doubt: bool,
    exit_by: Option<Moment>,
    /// Since when a stopping bot has had no game.
    idle_since: Option<Moment>,
}

impl Brain {
    /// `unfinished` are the games that were running when the bot last stopped.
    pub fn new(mut cx: Context, mut unfinished: Vec<GameRecord>) -> Self {
        unfinished.sort_by_key(|record| record.our_last_clock_ms().unwrap_or(u64::MAX));
        let (arenas, matchmaker) = (
            Arenas::new(&cx.settings.arena.join),
            Matchmaker::start(&mut cx),
        );
        let mut brain = Self {
            link: Some(Link::default()),
            arenas,
            matchmaker,
            ..Self::idle(cx)
        };
        for record in unfinished {
            if let Ok(id) = Id::try_from(record.info.id.clone()) {
                brain.matchmaker.game_started(&id, &mut brain.cx);
                brain.seats.push(Seat::resume(id, record));
            }
        }
        brain
    }

    /// Plays one game and exits, without touching the event stream.
    pub fn for_one_game(cx: Context, game: Id) -> Self {
        let mut brain = Self::idle(cx);
        brain.cx.draining = true;
        brain.seats.push(Seat::new(game, None, None));
        brain
    }

    fn idle(cx: Context) -> Self {
        Self {
            started_at: cx.now,
            cx,
            link: None,
            census: Census::default(),
            seats: Vec::new(),
            finished: VecDeque::new(),
            slots: Slots::default(),
            desk: Desk::default(),
            matchmaker: Matchmaker::default(),
            arenas: Arenas::default(),
            warmed_at: Moment::EARLIEST,
            token_in_doubt: false,
            exit_by: None,
            idle_since: None,
        }
    }

    pub fn handle(&mut self, input: Input, now: Moment) -> Vec<Action> {
        self.cx.begin(now);
        match input {
            Input::Tick => {}
            Input::Stream(serial, event) => self.on_stream(serial, event),
            Input::Reply(call, reply) => self.on_reply(&call, &reply),
            Input::Thought(serial, thought) => self
                .seats
                .iter_mut()
                .for_each(|seat| seat.on_thought(serial, &thought)),
            Input::SearchEnded(serial) => self
                .seats
                .iter_mut()
                .for_each(|seat| seat.on_search_ended(serial)),
            Input::Stop => self.stop(),
        }
        self.poll_games();
        self.poll_lobby();
        self.poll_exit();
        self.cx.finish()
    }

    /// When `handle` must next be called, even with no news.
    pub fn wake_at(&self) -> Moment {
        self.cx.wake_at()
    }

    pub fn snapshot(&self, now: Moment) -> Snapshot {
        let memory = &self.cx.memory;
        Snapshot {
            taken_at: now,
            account: self.cx.account.name.clone(),
            connection: self.link.as_ref().map(Link::connection).unwrap_or_default(),
            draining: self.cx.draining,
            games: self
                .seats
                .iter()
                .filter_map(|seat| seat.view(now))
                .collect(),
            slots: self.cx.settings.challenge.concurrency,
            slots_used: self.slots.used(),
            queued: self.desk.waiting(),
            bot_games_left: memory.bot_games_left(now),
            challenges_left: CHALLENGES_PER_DAY
                .saturating_sub(memory.limiter.sent_since(CallKind::Challenge, now - DAY)),
        }
    }

    fn stop(&mut self) {
        let limit = self.cx.settings.shutdown.drain_limit;
        self.cx.draining = true;
        self.exit_by.get_or_insert(self.cx.now + limit);
        if !self.seats.is_empty() {
            let limit = humantime::format_duration(limit);
            tracing::info!(
                "stopping: finishing {} running games, for at most {limit}. A second signal exits at once",
                self.seats.len()
            );
        }
    }

    fn on_stream(&mut self, serial: Serial, event: StreamEvent) {
        let cx = &mut self.cx;
        self.token_in_doubt |= event == StreamEvent::Closed(Some(Failure::Unauthorized));
        let Some(link) = self.link.as_mut().filter(|link| link.owns(serial)) else {
            return self
                .seats
                .iter_mut()
                .filter(|seat| seat.owns(serial))
                .for_each(|seat| seat.on_stream(serial, &event, cx));
        };
        match event {
            StreamEvent::Opened => link.opened(cx),
            StreamEvent::Closed(failure) => link.closed(failure.as_ref(), cx),
            StreamEvent::Line(line) => {
                link.heard(cx.now);
                match line
                    .inspect_err(|error| tracing::warn!("skipping an event: {error}"))
                    .as_deref()
                {
                    Ok("") => {}
                    line => match line.ok().and_then(wire::parse) {
                        Some(event) => {
                            link.heard_event();
                            self.on_event(event);
                        }
                        // It could have been the start of a game.
                        None => self.census.wanted_at(self.cx.now),
                    },
                }
            }
        }
    }

    fn on_event(&mut self, event: Event) {
        match event {
            Event::GameStart { game } if game.id().is_none() => self.census.wanted_at(self.cx.now),
            Event::GameStart { game } => drop(self.adopt(&game)),
            Event::GameFinish { game } => self.on_game_finish(game),
            Event::Challenge { challenge } => self.on_challenge(&challenge),
            Event::ChallengeCanceled { challenge } => self.on_challenge_closed(&challenge, None),
            Event::ChallengeDeclined { challenge } => {
                self.on_challenge_closed(&challenge, Some(challenge.decline_reason()))
            }
            Event::Unknown => {}
        }
    }

    fn on_challenge(&mut self, challenge: &Challenge) {
        let Some(id) = challenge
            .id
            .clone()
            .filter(|id| !self.knows(id) && !self.slots.holds(id))
        else {
            return;
        };
        if self.cx.account.id.is_user(challenge.challenger.id.as_ref()) {
            self.matchmaker.echoed(challenge, &mut self.cx);
        } else {
            self.desk.receive(id, challenge, &mut self.cx);
        }
    }

    fn on_challenge_closed(&mut self, challenge: &Challenge, reason: Option<DeclineReason>) {
        if let Some(id) = &challenge.id {
            self.slots.release(id);
            self.desk.forget(id, &mut self.cx);
            self.matchmaker.answered(id, reason, &mut self.cx);
        }
    }

    fn knows(&self, id: &Id) -> bool {
        self.seats.iter().any(|seat| seat.id == *id)
            || self.finished.iter().any(|game| game.id == *id)
    }

    /// Takes a seat at a game, whatever the limit on games. Returns whether it was news.
    fn adopt(&mut self, game: &GameSummary) -> bool {
        let Some(id) = game
            .id()
            .filter(|id| !self.knows(id) && self.seats.len() < MAX_GAMES)
        else {
            return false;
        };
        self.desk.forget(id, &mut self.cx);
        let opponent = self
            .matchmaker
            .game_started(id, &mut self.cx)
            .or(self.slots.release(id));
        let seat = Seat::new(id.clone(), game.color.parse().ok(), opponent);
        seat.count_towards_limits(&mut self.cx);
        self.seats.push(seat);
        true
    }

    fn on_game_finish(&mut self, game: GameSummary) {
        let Some(id) = game.id().cloned() else { return };
        // A game can end before we hear that it began. It still belongs in the history.
        self.adopt(&game);
        match (
            self.seats.iter_mut().find(|seat| seat.id == id),
            game.rating_diff,
        ) {
            (Some(seat), _) => seat.on_finish(game, &mut self.cx),
            (None, Some(change)) => self.cx.act(Action::Save(Change::Rating {
                game: id.to_string(),
                change,
            })),
            (None, None) => {}
        }
    }

    fn on_reply(&mut self, call: &Call, reply: &Reply) {
        let cx = &mut self.cx;
        cx.note_outcome(call, reply.as_ref().err());
        self.token_in_doubt |= *reply == Err(Failure::Unauthorized);
        match call {
            Call::Account if *reply == Err(Failure::Unauthorized) => {
                cx.act(Action::Exit(Exit::TokenRevoked))
            }
            Call::Account => {
                self.token_in_doubt &= reply.as_ref().is_err_and(Failure::is_transient)
            }
            Call::Playing => self
                .census
                .replied(reply)
                .into_iter()
                .for_each(|count| self.on_count(&count)),
            Call::Move { game, uci, .. } => {
                self.warmed_at = cx.now;
                self.seats
                    .iter_mut()
                    .filter(|seat| seat.id == *game)
                    .for_each(|seat| seat.on_move_reply(uci, reply, cx));
            }
            Call::Accept(_) => self.desk.accept_replied(reply, &mut self.slots, cx),
            Call::OnlineBots => self.matchmaker.roster_replied(reply, cx),
            Call::Challenge { .. } => {
                self.matchmaker.challenge_replied(reply, cx);
                // A quick bot's game can start before the reply that gives us its id.
                if let Some(id) = self
                    .matchmaker
                    .open_id()
                    .cloned()
                    .filter(|id| self.knows(id))
                {
                    self.matchmaker.game_started(&id, &mut self.cx);
                }
            }
            Call::Cancel(id) => self
                .matchmaker
                .cancel_replied(id, reply, &mut self.slots, cx),
            Call::Arena(id) => self.arenas.looked_up(id, reply, cx.now),
            Call::JoinArena(id) => self.arenas.joined(id, reply, cx.now),
            _ => {}
        }
    }

    fn on_count(&mut self, count: &Count) {
        let is_listed = |id: &Id| count.games.iter().any(|game| game.id() == Some(id));
        self.finished
            .retain(|game| count.asked_at < game.ignored_until || !is_listed(&game.id));
        self.seats
            .iter_mut()
            .for_each(|seat| seat.on_count(is_listed(&seat.id), &mut self.cx));
        let discovered = count.games.iter().filter(|game| self.adopt(game)).count();
        self.slots.release_expired(count.asked_at);
        if let Some(link) = &mut self.link {
            if count.recovered {
                link.hurry(self.cx.now);
            }
            if discovered > 0 {
                link.expect_event(self.cx.now);
            }
        }
    }

    fn poll_games(&mut self) {
        let cx = &mut self.cx;
        // Without the list of running games, only a promised game's own stream can say whether it began.
        if self.census.is_failing() {
            for (id, opponent) in self.slots.take_overdue(cx) {
                self.seats.push(Seat::new(id, None, Some(opponent)));
            }
        }
        self.seats.iter_mut().for_each(|seat| seat.poll(cx));
        for seat in self.seats.extract_if(.., |seat| seat.is_done()) {
            let ignored_until = if seat.is_foreign() {
                Moment::NEVER
            } else {
                cx.now + LIST_DELAY
            };
            self.finished.push_back(Finished {
                id: seat.id,
                ignored_until,
            });
            self.finished
                .drain(..self.finished.len().saturating_sub(MAX_FINISHED));
            self.matchmaker.game_ended(cx.now);
        }
        if !self.seats.is_empty()
            && cx.reached(self.warmed_at + WARM_INTERVAL)
            && cx.try_call(Call::UserStatus(cx.account.id.clone()))
        {
            self.warmed_at = cx.now;
        }
        if self.token_in_doubt {
            cx.try_call(Call::Account);
        }
    }

    fn poll_lobby(&mut self) {
        let (cx, slots) = (&mut self.cx, &mut self.slots);
        slots.playing = self
            .seats
            .iter()
            .filter(|seat| seat.is_running())
            .map(|seat| seat.opponent.clone())
            .collect();
        let Some(link) = &mut self.link else { return };
        let settled = self.census.has_been_tried();
        // The list of running games goes first, as only it puts the shortest clock first.
        if settled || cx.reached(self.started_at + HEAD_START) {
            link.poll(cx);
        }

        slots.challenged = self.matchmaker.challenged();
        if settled {
            slots.awaiting_arena = self.arenas.awaits_pairing(cx);
            self.arenas
                .poll(slots, self.seats.iter().any(Seat::is_in_arena), cx);
            slots.awaiting_arena = self.arenas.awaits_pairing(cx);
        }
        self.desk.poll(slots, settled, cx);
        let may_challenge = settled && self.desk.waiting() == 0 && link.is_open();
        self.matchmaker.poll(
            slots,
            may_challenge,
            self.desk.has_human_waiting() && slots.free(cx) == 0,
            cx,
        );
        slots.challenged = self.matchmaker.challenged();

        slots
            .next_expiry()
            .into_iter()
            .chain(slots.awaiting_arena.then_some(cx.now + ARENA_CENSUS))
            .for_each(|due| self.census.wanted_at(due));
        self.census.poll(cx);
    }

    fn poll_exit(&mut self) {
        let cx = &mut self.cx;
        let idle = cx.draining && self.seats.is_empty() && self.slots.used() == 0;
        self.idle_since = idle.then(|| self.idle_since.unwrap_or(cx.now));
        let all_said = self
            .idle_since
            .is_some_and(|since| !cx.has_letters() || cx.reached(since + LAST_WORDS));
        if all_said || self.exit_by.is_some_and(|by| cx.reached(by)) {
            if !self.seats.is_empty() {
                tracing::warn!(
                    "exiting with {} games still running; a restart resumes them",
                    self.seats.len()
                );
            }
            cx.act(Action::Exit(Exit::Done));
        }
    }
}
