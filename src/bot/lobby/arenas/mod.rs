//! Plays in the configured arenas, one at a time. Lichess pairs a bot that has joined again and
//! again until it withdraws, so a slot is held for as long as a pairing can come.

mod lookup;

use std::time::Duration;

use super::admission::admit;
use super::pairing::{Pace, Pairing, UNKNOWN_CLOCK};
use super::slots::Slots;
use crate::bot::context::Context;
use crate::bot::game::Opponent;
use crate::config::settings;
use crate::lichess::{Call, CallKind, Failure, Id, Reply};
use crate::status::reasons::{ArenaView, Decline, Idle};
use crate::util::backoff::{Backoff, Waits, seconds};
use crate::util::problem::Problem;
use crate::util::time::Moment;
use lookup::{Lookup, Status};

const JOIN_BEFORE_START: Duration = Duration::from_secs(25);
/// We withdraw from an arena whose start turns out to be further off than this, and join it again.
const STAY_BEFORE_START: Duration = Duration::from_secs(60);
/// After so many failed look-ups and no answer, an arena is joined without one.
const LOOKUPS_BEFORE_BLIND_JOIN: u32 = 2;
const JOIN_RETRY: Waits = seconds(5, 3600);
/// The longest that Lichess refuses a join after a withdrawal.
const PAUSE_AFTER_WITHDRAWAL: Duration = Duration::from_secs(120);
/// How long a slot is held when we cannot tell whether we are in the arena: after a join that got
/// no answer, and after a game in an arena that cannot be looked up.
const WAIT_FOR_PAIRING: Duration = Duration::from_secs(20);
/// An arena allows as little as 16 s for the first move.
const GAME_LIST_INTERVAL: Duration = Duration::from_secs(6);
const WITHDRAW_RETRY: Waits = seconds(1, 10);
const MAX_WITHDRAW_REFUSALS: u32 = 5;
const WITHDRAW_LIFETIME: Duration = Duration::from_secs(3600);
/// How long after a withdrawal a pairing may still appear.
const PAIRING_DELAY: Duration = Duration::from_secs(3);
/// How long after a withdrawal we wait for a list of running games that shows no such pairing.
const LONGEST_CONFIRMATION: Duration = Duration::from_secs(20);

/// An arena from the settings.
struct Entry {
    id: Id,
    lookup: Lookup,
    joins: Backoff,
    /// Since when its joins have been refused.
    refused_since: Option<Moment>,
}

/// Our place in the one arena that may pair us.
#[derive(Clone, Copy)]
enum Membership {
    /// A join has been sent. `may_be_in` if an earlier one may have taken effect.
    Joining {
        may_be_in: bool,
    },
    /// A join failed and may have taken effect, or an earlier run joined.
    Unconfirmed {
        since: Moment,
    },
    Joined,
    Withdrawing(Backoff),
    /// A pairing may have crossed with the withdrawal.
    Withdrawn {
        at: Moment,
    },
}

#[derive(Default)]
pub struct Arenas {
    entries: Vec<Entry>,
    current: Option<(Id, Membership)>,
    /// When an arena game was last seen running.
    last_game_at: Moment,
}

impl Arenas {
    /// Every wanted arena is looked up and tried again at once.
    pub fn follow_settings(&mut self, cx: &Context) {
        let entry = |id: &Id| {
            let status = match self.status_of(id) {
                Some(scheduled @ Status::Scheduled { .. }) => scheduled,
                _ => Status::Unknown,
            };
            Entry {
                id: id.clone(),
                lookup: Lookup {
                    status,
                    backoff: Backoff::default(),
                },
                joins: Backoff::default(),
                refused_since: None,
            }
        };
        self.entries = cx.settings.arena.join.iter().map(entry).collect();
    }

    /// An earlier run was in this arena. It is joined again, or left if it is no longer wanted.
    pub fn take_over(&mut self, id: Id, cx: &mut Context) {
        match &self.current {
            None => self.current = Some((id, Membership::Unconfirmed { since: cx.now() })),
            Some((current, _)) if *current == id => {}
            Some(_) => cx
                .outbox
                .enqueue(Call::Withdraw(id), cx.now() + WITHDRAW_LIFETIME),
        }
    }

    /// None if the arena is not in the settings.
    fn status_of(&self, id: &Id) -> Option<Status> {
        let entry = self.entries.iter().find(|entry| entry.id == *id)?;
        Some(entry.lookup.status)
    }

    fn membership_of(&self, id: &Id) -> Option<Membership> {
        let (current, membership) = self.current.as_ref()?;
        (current == id).then_some(*membership)
    }

    pub fn is_in_none(&self) -> bool {
        self.current.is_none()
    }

    /// The game that needs a slot, while a pairing can come.
    pub fn awaited_game(&self, now: Moment) -> Option<Pairing> {
        let (id, membership) = self.current.as_ref()?;
        let status = self.status_of(id).unwrap_or_default();
        let is_known = !matches!(status, Status::Unknown);
        let can_come = match *membership {
            _ if is_known && !status.is_on(STAY_BEFORE_START, now) => false,
            Membership::Unconfirmed { since } => now < since + WAIT_FOR_PAIRING,
            Membership::Joined if !is_known => now < self.last_game_at + WAIT_FOR_PAIRING,
            _ => true,
        };
        can_come.then(|| arena_game(status))
    }

    /// What the slot of `awaited_game` is held for.
    pub fn idle(&self) -> Idle {
        match self.current {
            Some((_, Membership::Joined)) => Idle::AwaitingArena,
            Some((_, Membership::Withdrawing(_) | Membership::Withdrawn { .. })) => {
                Idle::LeavingArena
            }
            _ => Idle::JoiningArena,
        }
    }

    /// `refusal` is what rules out every game, if anything does.
    pub fn views(&self, refusal: Option<Decline>, slots: &Slots, cx: &Context) -> Vec<ArenaView> {
        let view = |entry: &Entry| {
            let starts_at = match entry.lookup.status {
                Status::Scheduled { starts_at, .. } if starts_at > cx.now() => Some(starts_at),
                _ => None,
            };
            let not_joined = |why: &Decline| format!("not joined ({why})");
            let membership = self.membership_of(&entry.id);
            let text = match (entry.lookup.status, &refusal, membership) {
                (Status::Closed(why) | Status::NotFound { why, .. }, ..) => why,
                (_, Some(refusal), _) => &not_joined(refusal),
                (.., Some(Membership::Joined)) => "joined",
                (.., Some(Membership::Withdrawing(_) | Membership::Withdrawn { .. })) => {
                    "being left"
                }
                _ if entry.refused_since.is_some() => "refuses to let us join; trying again",
                (.., Some(_)) => "being joined",
                _ if starts_at.is_some() => "not started yet",
                _ if entry.lookup.backoff.failures > 0 => "cannot be looked up",
                _ if self.current.is_some() => "not joined, as thrice is in another arena",
                _ => match admit(&arena_game(entry.lookup.status), slots, cx) {
                    Err(decline) => &not_joined(&decline),
                    Ok(()) => "not joined yet",
                },
            };
            ArenaView {
                id: entry.id.clone(),
                text: text.to_owned(),
                starts_at_ms: starts_at.map(|at| cx.timers.both_clocks().unix_ms_at(at)),
            }
        };
        self.entries.iter().map(view).collect()
    }

    pub fn wants_game_list_at(&self, listed_at: Moment) -> Moment {
        match self.current {
            None => Moment::NEVER,
            Some((_, Membership::Withdrawn { at })) => at + PAIRING_DELAY,
            Some(_) => listed_at + GAME_LIST_INTERVAL,
        }
    }

    /// Joins the first arena that is on, if its games are admitted. With `is_playing` an arena game
    /// is running already, so no further slot is needed.
    pub fn join_next(&mut self, mut slots: Slots, is_playing: bool, cx: &mut Context) {
        let now = cx.now();
        slots.awaited_arena = None;
        for entry in &self.entries {
            let (id, lookup) = (&entry.id, &entry.lookup);
            let may_be_in = match &self.current {
                None => false,
                Some((current, Membership::Unconfirmed { .. })) if current == id => true,
                Some(_) => continue,
            };
            let is_open = match lookup.status {
                Status::Unknown => lookup.backoff.failures >= LOOKUPS_BEFORE_BLIND_JOIN,
                Status::Scheduled { starts_at, .. } => {
                    cx.timers.schedule(starts_at - JOIN_BEFORE_START);
                    lookup.status.is_on(JOIN_BEFORE_START, now)
                }
                Status::NotFound { .. } | Status::Closed(_) => false,
            };
            if is_open
                && cx.timers.due_or_schedule(entry.joins.retry_at)
                && (is_playing || admit(&arena_game(lookup.status), &slots, cx).is_ok())
                && cx.may_send(CallKind::JoinArena)
            {
                cx.outbox.send(join_call(id, &cx.settings.arena), now);
                cx.state.edit().joined_arena = Some(id.clone());
                self.current = Some((id.clone(), Membership::Joining { may_be_in }));
            }
        }
    }

    /// Withdraws from the arena that we are in, if any. It stays on the list to be joined.
    pub fn leave(&mut self) {
        match &mut self.current {
            None | Some((_, Membership::Withdrawing(_) | Membership::Withdrawn { .. })) => {}
            Some((_, membership)) => *membership = Membership::Withdrawing(Backoff::default()),
        }
    }

    fn forget_membership(&mut self, cx: &mut Context) {
        self.current = None;
        cx.state.edit().joined_arena = None;
    }

    /// `is_playing` says whether an arena game is running.
    pub fn poll(&mut self, is_playing: bool, cx: &mut Context) {
        let now = cx.now();
        if is_playing {
            self.last_game_at = now;
        }
        // The longest overdue goes first, so that a slow one does not starve the others.
        let is_followed = |entry: &&Entry| !matches!(entry.lookup.status, Status::Closed(_));
        let followed = self.entries.iter().filter(is_followed);
        if let Some(entry) = followed.min_by_key(|entry| entry.lookup.backoff.retry_at) {
            cx.send_when_due(entry.lookup.backoff.retry_at, Call::Arena(entry.id.clone()));
        }
        let Some((id, _)) = &self.current else { return };
        match self.status_of(id) {
            Some(Status::Closed(_)) => self.forget_membership(cx),
            Some(Status::Scheduled { starts_at, .. }) if starts_at > now + STAY_BEFORE_START => {
                self.leave();
            }
            Some(_) => {}
            None => self.leave(),
        }
        match &self.current {
            Some((id, Membership::Withdrawing(backoff))) => {
                cx.send_when_due(backoff.retry_at, Call::Withdraw(id.clone()));
            }
            Some((_, Membership::Withdrawn { at }))
                if cx.timers.due_or_schedule(*at + LONGEST_CONFIRMATION) =>
            {
                self.current = None;
            }
            _ => {}
        }
    }

    pub fn on_game_list(&mut self, requested_at: Moment) {
        if let Some((_, Membership::Withdrawn { at })) = self.current
            && requested_at >= at + PAIRING_DELAY
        {
            self.current = None;
        }
    }

    pub fn on_lookup_reply(&mut self, id: &Id, reply: &Reply, cx: &mut Context) {
        let is_joined = matches!(self.membership_of(id), Some(Membership::Joined));
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == *id) else {
            return;
        };
        let arena = entry.lookup.on_reply(id, reply, cx);
        // Lichess withdraws a player who misses a game.
        if is_joined && arena.is_some_and(|arena| arena.me.withdraw) {
            self.forget_membership(cx);
        }
    }

    pub fn on_join_reply(&mut self, id: &Id, reply: &Reply, cx: &mut Context) {
        let may_be_in = match (self.membership_of(id), reply) {
            (Some(Membership::Joining { may_be_in }), _) => may_be_in,
            (Some(Membership::Unconfirmed { .. }), _) => true,
            // The join was slow, and may have overtaken our withdrawal.
            (None | Some(Membership::Withdrawn { .. }), Ok(_)) => {
                self.current.take_if(|(current, _)| current == id);
                self.take_over(id.clone(), cx);
                cx.state.edit().joined_arena = self.current.as_ref().map(|(id, _)| id.clone());
                return;
            }
            _ => return,
        };
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == *id) else {
            return;
        };
        let Err(failure) = reply else {
            tracing::info!(arena = %id, "joined the arena");
            (entry.joins, entry.refused_since) = Default::default();
            self.current = Some((id.clone(), Membership::Joined));
            return;
        };
        entry.on_failed_join(failure, cx);
        if matches!(failure, Failure::Indeterminate(_)) || may_be_in && failure.is_transient() {
            self.current = Some((id.clone(), Membership::Unconfirmed { since: cx.now() }));
        } else {
            self.forget_membership(cx);
        }
    }

    pub fn on_withdraw_reply(&mut self, arena: &Id, reply: &Reply, cx: &mut Context) {
        let Some(Membership::Withdrawing(mut backoff)) = self.membership_of(arena) else {
            return;
        };
        let mut membership = Membership::Withdrawn { at: cx.now() };
        match reply {
            Ok(_) => {
                tracing::info!(%arena, "withdrew from the arena");
                cx.state.edit().joined_arena = None;
            }
            // The limiter spaces out the next try.
            Err(failure) if failure.is_transient() => return,
            Err(_) if backoff.failures < MAX_WITHDRAW_REFUSALS => {
                backoff.on_failure(WITHDRAW_RETRY, cx.now(), &mut cx.rng);
                membership = Membership::Withdrawing(backoff);
            }
            Err(failure) => {
                let text = format!(
                    "cannot withdraw from the arena {arena}: {failure}. If it is still on, leave \
                     it by hand"
                );
                cx.notify(Problem::Arena.notice(text).about(arena));
            }
        }
        self.current = Some((arena.clone(), membership));
    }
}

impl Entry {
    fn on_failed_join(&mut self, failure: &Failure, cx: &mut Context) {
        let (id, now) = (&self.id, cx.now());
        self.joins.on_failure(JOIN_RETRY, now, &mut cx.rng);
        if failure.is_transient() {
            return;
        }
        let pause_ends_at = *self.refused_since.get_or_insert(now) + PAUSE_AFTER_WITHDRAWAL;
        if now < pause_ends_at {
            self.joins.retry_at = self.joins.retry_at.min(pause_ends_at);
        }
        let text = format!(
            "cannot join the arena {id}: {failure}. Trying again; check that it is open, and \
             arena.passwords and arena.teams"
        );
        cx.notify(Problem::Arena.notice(text).about(id));
    }
}

fn arena_game(status: Status) -> Pairing {
    let clock = match status {
        Status::Scheduled { clock, .. } => clock,
        _ => UNKNOWN_CLOCK,
    };
    Pairing::new(Opponent::default(), Pace::Live(clock))
}

fn join_call(id: &Id, settings: &settings::Arena) -> Call {
    let password = settings.passwords.iter().find(|entry| entry.arena == *id);
    let team = settings.teams.iter().find(|entry| entry.arena == *id);
    Call::JoinArena {
        arena: id.clone(),
        password: password.map(|entry| entry.password.clone()),
        team: team.map(|entry| entry.team.clone()),
    }
}
