//! Challenges other bots when idle.

use std::time::Duration;

use super::opponent_back_off::{NoGame, back_off_opponent, leave_alone_for};
use super::reservations::Reservations;
use super::slots::{Pace, Slots};
use crate::bot::context::Context;
use crate::bot::game::{EndedGame, Opponent};
use crate::bot::games::Games;
use crate::bot::persistent_state::PersistentState;
use crate::lichess::wire::{self, Challenge, User};
use crate::lichess::{Call, CallKind, DeclineReason, Failure, Id, Offer, Reply, TimeControl};
use crate::time::Moment;

const MINUTE: Duration = Duration::from_secs(60);
const CANDIDATES_LIFETIME: Duration = MINUTE.saturating_mul(5);
const MAX_CANDIDATES: usize = 1024;
/// Lichess keeps an unanswered challenge acceptable for three hours.
const CANCEL_LIFETIME: Duration = MINUTE.saturating_mul(180);
/// How long past its time a challenge that cannot be cancelled keeps its slot.
const CANCEL_WAIT: Duration = MINUTE.saturating_mul(2);
/// How long a bot is left alone after a pair of games.
const REST_AFTER_GAME: Duration = MINUTE.saturating_mul(10);

struct OpenChallenge {
    offer: Offer,
    is_return_game: bool,
    /// From the reply or from the event stream's echo, whichever comes first.
    id: Option<Id>,
    expires: Moment,
    cancelling: bool,
}

#[derive(Default)]
pub struct Matchmaker {
    /// Online bots that play three-check and suit the settings.
    candidates: Vec<Id>,
    candidates_expire: Moment,
    open: Option<OpenChallenge>,
    /// The games that came from our challenges, while they run.
    games: Vec<(Id, Offer)>,
    /// When the last game or challenge ended.
    idle_since: Moment,
}

impl Matchmaker {
    /// Cancels a challenge left open by an earlier run, unless it has become one of our games.
    pub fn start(games: &Games, cx: &mut Context) -> Self {
        match cx.state.open_challenge().cloned() {
            Some(id) if games.knows(&id) => cx.state.set_open_challenge(None),
            Some(id) => cx
                .outbox
                .enqueue(Call::Cancel(id), cx.now() + CANCEL_LIFETIME),
            None => {}
        }
        Self::default()
    }

    /// The opponent of our open challenge.
    pub fn challenged(&self) -> Option<Opponent> {
        Some(Opponent::bot(&self.open.as_ref()?.offer.user))
    }

    pub fn open_challenge_id(&self) -> Option<&Id> {
        self.open.as_ref()?.id.as_ref()
    }

    /// Cancels the open challenge when its time is up, or at once with `withdraw`.
    pub fn poll_open_challenge(&mut self, withdraw: bool, cx: &mut Context) {
        let Some(open) = &mut self.open else { return };
        let unanswered = cx.timers.due_or_schedule(open.expires);
        if let Some(id) = &open.id
            && !open.cancelling
            && (unanswered || withdraw)
        {
            open.cancelling = true;
            cx.outbox
                .enqueue(Call::Cancel(id.clone()), cx.now() + CANCEL_LIFETIME);
            if unanswered {
                back_off_opponent(&open.offer, NoGame::Unanswered, cx);
            }
        }
        if cx.timers.due_or_schedule(open.expires + CANCEL_WAIT) {
            self.close(cx.now());
        }
    }

    pub fn challenge_if_idle(&mut self, slots: &Slots, cx: &mut Context) {
        let now = cx.now();
        let idle_until = self.idle_since + cx.settings.matchmaking.idle_time;
        if !has_room(slots, cx) || !cx.timers.due_or_schedule(idle_until) {
            return;
        }
        let return_game = cx.state.return_game().cloned();
        if let Some(offer) = return_game.filter(|offer| may_play(&offer.user, slots, cx)) {
            // The return game waits for the first to end.
            if slots.playing_with(&offer.user) == 0 {
                self.send(offer, true, cx);
            }
        } else if cx.timers.due_or_schedule(self.candidates_expire) {
            if cx.outbox.may_send(CallKind::OnlineBots, now) {
                cx.outbox.send(Call::OnlineBots, now);
            }
        } else if let Some((user, clock)) = cx.rng.choice(self.possible_games(slots, cx)) {
            let offer = Offer {
                user,
                clock,
                rated: cx.settings.matchmaking.rated,
                white: Some(cx.rng.bool()),
            };
            self.send(offer, false, cx);
        }
    }

    /// Each bot that may be challenged now, with each clock that it has not refused.
    fn possible_games(&self, slots: &Slots, cx: &Context) -> Vec<(Id, TimeControl)> {
        let mut games = Vec::new();
        for user in &self.candidates {
            let bot = cx.state.challenged_bot(user).cloned().unwrap_or_default();
            if bot.wait_until > cx.now()
                || slots.playing_with(user) > 0
                || !may_play(user, slots, cx)
            {
                continue;
            }
            for clock in &cx.settings.matchmaking.clocks {
                if !bot.refused_clocks.contains(clock) {
                    games.push((user.clone(), *clock));
                }
            }
        }
        games
    }

    fn send(&mut self, offer: Offer, is_return_game: bool, cx: &mut Context) {
        tracing::info!(to = %offer.user, clock = %offer.clock, "challenge sent");
        let call = Call::Challenge {
            offer: offer.clone(),
            keep_alive: false,
        };
        cx.outbox.send(call, cx.now());
        cx.state.set_return_game(None);
        self.open = Some(OpenChallenge {
            offer,
            is_return_game,
            id: None,
            expires: cx.now() + cx.settings.matchmaking.timeout,
            cancelling: false,
        });
    }

    pub fn on_online_bots(&mut self, reply: &Reply, cx: &Context) {
        let settings = &cx.settings.matchmaking;
        let id_if_suitable = |user: User| {
            let perf = user.perfs.three_check?;
            let suitable = perf.games > 0
                && (settings.min_rating..=settings.max_rating).contains(&perf.rating)
                && !cx.is_own_account(user.id.as_ref());
            user.id.filter(|_| suitable)
        };
        let (body, lifetime) = match reply {
            Ok(body) => (body.as_str(), CANDIDATES_LIFETIME),
            Err(_) => ("", MINUTE),
        };
        self.candidates = body
            .lines()
            .filter_map(wire::parse)
            .filter_map(id_if_suitable)
            .take(MAX_CANDIDATES)
            .collect();
        self.candidates_expire = cx.now() + lifetime;
        tracing::debug!(
            "{} online bots play three-check within the rating range",
            self.candidates.len()
        );
    }

    pub fn on_challenge_reply(&mut self, offer: &Offer, reply: &Reply, cx: &mut Context) {
        let is_awaited = |open: &OpenChallenge| open.id.is_none() && open.offer == *offer;
        if !self.open.as_ref().is_some_and(is_awaited) {
            return;
        }
        match reply {
            Ok(body) => {
                let challenge: Challenge = wire::parse(body).unwrap_or_default();
                self.set_id(challenge.id, &mut cx.state);
                return;
            }
            // It may have arrived; if so, its echo gives the id.
            Err(Failure::Indeterminate(_)) => return,
            Err(Failure::Refused {
                opponent_capped_for: Some(wait),
                ..
            }) => leave_alone_for(&offer.user, *wait, cx),
            Err(failure @ (Failure::Refused { .. } | Failure::NotFound)) => {
                tracing::info!(to = %offer.user, "cannot send the challenge: {failure}");
                back_off_opponent(offer, NoGame::RefusedByLichess, cx);
            }
            Err(_) => {}
        }
        self.close(cx.now());
    }

    /// The event stream shows a challenge from our account, which `thrice challenge` may have sent.
    pub fn on_echo(&mut self, challenge: &Challenge, state: &mut PersistentState) {
        if let Some(open) = &self.open
            && open.id.is_none()
            && open.offer.user.is_user(challenge.dest_user.id.as_ref())
        {
            self.set_id(challenge.id.clone(), state);
        }
    }

    fn set_id(&mut self, id: Option<Id>, state: &mut PersistentState) {
        if let Some(open) = &mut self.open {
            state.set_open_challenge(id.clone());
            open.id = id;
        }
    }

    /// A challenge was declined for `reason`, or without one, cancelled.
    pub fn on_challenge_closed(
        &mut self,
        id: &Id,
        reason: Option<DeclineReason>,
        cx: &mut Context,
    ) {
        let closed = self.close_by_id(id, cx);
        if let (Some(closed), Some(reason)) = (closed, reason) {
            tracing::info!(to = %closed.offer.user, %reason, "our challenge was declined");
            back_off_opponent(&closed.offer, NoGame::Declined(reason), cx);
        }
    }

    pub fn on_cancel_reply(
        &mut self,
        id: &Id,
        reply: &Reply,
        reservations: &mut Reservations,
        cx: &mut Context,
    ) {
        if reply.as_ref().is_err_and(Failure::is_transient) {
            return;
        }
        let closed = self.close_by_id(id, cx);
        // A challenge that could not be cancelled may have become a game.
        if let (Some(closed), Err(_)) = (closed, reply) {
            reservations.reserve(
                id.clone(),
                Opponent::bot(&closed.offer.user),
                Pace::Live,
                cx.now(),
            );
        }
    }

    /// If the game came from our challenge, plans the return game and returns the opponent.
    pub fn on_game_start(&mut self, id: &Id, cx: &mut Context) -> Option<Opponent> {
        let challenge = self.close_by_id(id, cx)?;
        let offer = challenge.offer;
        let opponent = Opponent::bot(&offer.user);
        self.games.push((id.clone(), offer.clone()));
        leave_alone_for(&offer.user, REST_AFTER_GAME, cx);
        if !challenge.is_return_game {
            cx.state.set_return_game(Some(Offer {
                white: offer.white.map(|white| !white),
                ..offer
            }));
        }
        Some(opponent)
    }

    /// A bot that accepts and then never moves has not played, any more than one that declines.
    pub fn on_game_end(&mut self, game: &EndedGame, cx: &mut Context) {
        self.idle_since = cx.now();
        let Some(index) = self.games.iter().position(|(id, _)| *id == game.id) else {
            return;
        };
        let (_, offer) = self.games.remove(index);
        if game.both_moved {
            cx.state.edit_challenged_bot(&offer.user).refusals = 0;
            return;
        }
        if cx
            .state
            .return_game()
            .is_some_and(|next| next.user == offer.user)
        {
            cx.state.set_return_game(None);
        }
        back_off_opponent(&offer, NoGame::NoShow, cx);
    }

    /// Closes the challenge with this id, and returns it if it was the current one.
    fn close_by_id(&mut self, id: &Id, cx: &mut Context) -> Option<OpenChallenge> {
        cx.outbox
            .dequeue(|call| matches!(call, Call::Cancel(cancelled) if cancelled == id));
        if cx.state.open_challenge() == Some(id) {
            cx.state.set_open_challenge(None);
        }
        if self.open_challenge_id() == Some(id) {
            self.close(cx.now())
        } else {
            None
        }
    }

    fn close(&mut self, now: Moment) -> Option<OpenChallenge> {
        self.idle_since = now;
        self.open.take()
    }
}

/// Whether the settings, the slots and the daily caps allow another challenge.
fn has_room(slots: &Slots, cx: &Context) -> bool {
    let now = cx.now();
    let settings = &cx.settings.matchmaking;
    settings.enabled
        && (slots.used() == 0 || slots.free() > settings.free_slots)
        && cx.state.bot_games_today(now) + slots.promised_to_bots() < settings.games_per_day
        && cx.state.bot_games_left(now) > 0
        && cx.outbox.may_send(CallKind::Challenge, now)
}

fn may_play(user: &Id, slots: &Slots, cx: &Context) -> bool {
    cx.settings.challenge.admits(user.as_str())
        && !slots.is_at_daily_limit(&Opponent::bot(user), cx)
}
