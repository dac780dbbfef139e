//! Plays in the configured arenas, one at a time. Lichess pairs a bot that has joined again and
//! again, so a slot is kept from the join until the arena ends or we withdraw.

use std::time::Duration;

use super::call_rate::UNKNOWN_CLOCK;
use super::slots::Slots;
use crate::bot::context::Context;
use crate::config::settings;
use crate::lichess::limits::back_off;
use crate::lichess::wire::Arena;
use crate::lichess::{Call, CallKind, Failure, Id, Reply, TimeControl, VARIANT};
use crate::problem::Problem;
use crate::status::reasons::ArenaView;
use crate::time::Moment;

const SECOND: Duration = Duration::from_secs(1);
const JOIN_BEFORE_START: Duration = Duration::from_secs(25);
/// How long what a look-up said is trusted: before joining, and while in the arena.
const LOOKUP_INTERVAL: Duration = Duration::from_secs(600);
const LOOKUP_INTERVAL_WHILE_JOINED: Duration = Duration::from_secs(120);
/// A join soon after a withdrawal is refused for up to two minutes. After these quick tries, the
/// wait doubles.
const JOIN_RETRY: Duration = Duration::from_secs(20);
const QUICK_JOIN_RETRIES: u32 = 6;
const LONGEST_JOIN_RETRY: Duration = Duration::from_secs(24 * 3600);
/// Where look-ups fail, only another join can show whether an arena that has given no game for
/// this long is over.
const LONGEST_WAIT_FOR_GAME: Duration = Duration::from_secs(600);
/// An arena allows as little as 16 s for the first move.
const GAME_LIST_INTERVAL: Duration = Duration::from_secs(6);
const MAX_WITHDRAW_REFUSALS: u32 = 5;
/// How long after a withdrawal a pairing may still appear; and how long to wait for a list of
/// running games that rules one out.
const PAIRING_DELAY: Duration = Duration::from_secs(3);
const LONGEST_CONFIRMATION: Duration = Duration::from_secs(20);

/// An arena from the settings that is not known to be over.
struct Entry {
    id: Id,
    lookup_at: Moment,
    lookup_failed: bool,
    join_at: Moment,
    refusals: u32,
    starts_at: Moment,
    clock: TimeControl,
}

/// Our place in an arena.
#[derive(Default)]
enum Membership {
    #[default]
    None,
    /// The join has been sent, or is to be sent again, and may have taken effect.
    Joining(Id),
    Joined {
        id: Id,
        idle_since: Moment,
    },
    Withdrawing {
        id: Id,
        retry_at: Moment,
        refusals: u32,
    },
    /// A pairing may have crossed with the withdrawal.
    Withdrawn {
        at: Moment,
    },
}

#[derive(Default)]
pub struct Arenas {
    entries: Vec<Entry>,
    /// Those of the settings that will not be played in, and why.
    dropped: Vec<(Id, &'static str)>,
    membership: Membership,
}

impl Arenas {
    /// An arena that an earlier run was in is joined again, or left if it is no longer wanted.
    pub fn start(cx: &Context) -> Self {
        let mut arenas = Self::default();
        if let Some(id) = cx.state.joined_arena() {
            arenas.membership = Membership::Joining(id.clone());
        }
        arenas.follow_settings(&cx.settings.arena);
        arenas
    }

    /// Looks every wanted arena up afresh, and leaves one that is no longer wanted.
    pub fn follow_settings(&mut self, settings: &settings::Arena) {
        let entry = |id: &Id| Entry {
            id: id.clone(),
            lookup_at: Moment::EARLIEST,
            lookup_failed: false,
            join_at: Moment::EARLIEST,
            refusals: 0,
            starts_at: Moment::EARLIEST,
            clock: UNKNOWN_CLOCK,
        };
        self.entries = settings.join.iter().map(entry).collect();
        self.dropped.clear();
        if self.current().is_some_and(|id| !settings.join.contains(id)) {
            self.leave();
        }
    }

    /// The clock of the games to come, while an arena may pair us.
    pub fn awaited_clock(&self) -> Option<TimeControl> {
        if matches!(self.membership, Membership::None) {
            return None;
        }
        let is_current = |entry: &&Entry| self.current() == Some(&entry.id);
        let entry = self.entries.iter().find(is_current);
        Some(entry.map_or(UNKNOWN_CLOCK, |entry| entry.clock))
    }

    pub fn views(&self, cx: &Context) -> Vec<ArenaView> {
        let to_come = self.entries.iter().map(|entry| {
            let is_ahead = entry.starts_at > cx.now();
            let text = match &self.membership {
                Membership::Joined { id, .. } if *id == entry.id => "joined",
                _ if entry.refusals > 0 => "refuses to let us join; trying again",
                _ if is_ahead => "not started yet",
                _ if entry.lookup_failed => "cannot be looked up",
                _ => "not joined yet",
            };
            ArenaView {
                id: entry.id.clone(),
                text: text.to_owned(),
                starts_at_ms: is_ahead.then(|| cx.timers.both_clocks().unix_ms_at(entry.starts_at)),
            }
        });
        let dropped = self.dropped.iter().map(|(id, why)| ArenaView {
            id: id.clone(),
            text: (*why).to_owned(),
            starts_at_ms: None,
        });
        to_come.chain(dropped).collect()
    }

    /// The arena that we are in, or are entering.
    fn current(&self) -> Option<&Id> {
        match &self.membership {
            Membership::Joining(id) | Membership::Joined { id, .. } => Some(id),
            _ => None,
        }
    }

    pub fn wants_game_list_at(&self, listed_at: Moment) -> Moment {
        match self.membership {
            Membership::None => Moment::NEVER,
            Membership::Withdrawn { at } => at + PAIRING_DELAY,
            _ => listed_at + GAME_LIST_INTERVAL,
        }
    }

    /// Looks arenas up, and joins the first that is open once there is a slot for it.
    pub fn join_next(&mut self, slots: &Slots, playing: bool, cx: &mut Context) {
        let now = cx.now();
        for entry in &mut self.entries {
            if cx.timers.due_or_schedule(entry.lookup_at) {
                if cx.outbox.may_send(CallKind::Arena, now) {
                    cx.outbox.send(Call::Arena(entry.id.clone()), now);
                }
                continue;
            }
            let may_join = match &self.membership {
                Membership::None => {
                    let fits = slots.check_calls(entry.clock, &cx.settings.lichess).is_ok();
                    slots.free() > 0 && fits || playing
                }
                Membership::Joining(id) => *id == entry.id,
                Membership::Joined { id, idle_since } => {
                    *id == entry.id
                        && entry.lookup_failed
                        && now >= *idle_since + LONGEST_WAIT_FOR_GAME
                }
                Membership::Withdrawing { .. } | Membership::Withdrawn { .. } => false,
            };
            if may_join
                && cx.timers.due_or_schedule(entry.join_at)
                && cx.outbox.may_send(CallKind::Arena, now)
            {
                cx.outbox
                    .send(join_call(&entry.id, &cx.settings.arena), now);
                cx.state.set_joined_arena(Some(entry.id.clone()));
                self.membership = Membership::Joining(entry.id.clone());
            }
        }
    }

    /// Withdraws from the arena that we are in, if any. It stays on the list to be joined.
    pub fn leave(&mut self) {
        if let Some(id) = self.current() {
            self.membership = Membership::Withdrawing {
                id: id.clone(),
                retry_at: Moment::EARLIEST,
                refusals: 0,
            };
        }
    }

    /// `playing` says whether an arena game is running.
    pub fn poll(&mut self, playing: bool, cx: &mut Context) {
        let now = cx.now();
        if playing && let Membership::Joined { idle_since, .. } = &mut self.membership {
            *idle_since = now;
        }
        if let Membership::Withdrawing { id, retry_at, .. } = &self.membership
            && cx.timers.due_or_schedule(*retry_at)
            && cx.outbox.may_send(CallKind::Withdraw, now)
        {
            cx.outbox.send(Call::Withdraw(id.clone()), now);
        }
        if let Membership::Withdrawn { at } = self.membership
            && cx.timers.due_or_schedule(at + LONGEST_CONFIRMATION)
        {
            self.membership = Membership::None;
        }
    }

    pub fn on_game_list(&mut self, requested_at: Moment) {
        if let Membership::Withdrawn { at } = self.membership
            && requested_at >= at + PAIRING_DELAY
        {
            self.membership = Membership::None;
        }
    }

    /// A failed look-up does not stop the join, which has the last word.
    pub fn on_lookup_reply(&mut self, id: &Id, reply: &Reply, cx: &mut Context) {
        let now = cx.now();
        let is_current = self.current() == Some(id);
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == *id) else {
            return;
        };
        let found: Option<Arena> = reply
            .as_deref()
            .ok()
            .and_then(|body| cx.read("an arena", body));
        entry.lookup_failed = found.is_none();
        let objection = found.as_ref().and_then(objection_to);
        let arena = found.unwrap_or_default();
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        let starts_in = seconds(arena.seconds_to_start);
        entry.join_at = entry.join_at.max(now + starts_in - JOIN_BEFORE_START);
        if let Some(initial_seconds) = arena.clock.limit {
            entry.clock = TimeControl {
                initial_seconds,
                increment_seconds: arena.clock.increment,
            };
        }
        if !entry.lookup_failed {
            entry.starts_at = now + starts_in;
        }
        let mut next_lookup = if is_current {
            LOOKUP_INTERVAL_WHILE_JOINED
        } else {
            starts_in.max(LOOKUP_INTERVAL)
        };
        if let Some(left) = arena.seconds_to_finish {
            next_lookup = next_lookup.min((seconds(left) + SECOND).max(SECOND * 5));
        }
        entry.lookup_at = now + next_lookup;

        if arena.is_finished {
            tracing::info!(arena = %id, "the arena is over");
            self.remove(id, "over", cx);
        } else if let Some(objection) = objection {
            let text = format!("the arena {id} {objection}");
            cx.notify(Problem::Arena.notice(text).about(id));
            self.remove(id, objection, cx);
        } else if is_current && arena.me.withdraw {
            // Lichess withdraws a player who misses a game.
            self.membership = Membership::Joining(id.clone());
        }
    }

    fn remove(&mut self, id: &Id, why: &'static str, cx: &mut Context) {
        self.dropped.push((id.clone(), why));
        self.entries.retain(|entry| entry.id != *id);
        if self.current() == Some(id) {
            self.membership = Membership::None;
            cx.state.set_joined_arena(None);
        }
    }

    pub fn on_join_reply(&mut self, id: &Id, reply: &Reply, cx: &mut Context) {
        let now = cx.now();
        let is_current = self.current() == Some(id);
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == *id) else {
            return;
        };
        match reply {
            Ok(_) if is_current => {
                tracing::info!(arena = %id, "joined the arena");
                entry.refusals = 0;
                entry.lookup_at = entry.lookup_at.min(now + LOOKUP_INTERVAL_WHILE_JOINED);
                self.membership = Membership::Joined {
                    id: id.clone(),
                    idle_since: now,
                };
            }
            // The join was slow, and may have overtaken our withdrawal.
            Ok(_)
                if matches!(
                    self.membership,
                    Membership::None | Membership::Withdrawn { .. }
                ) =>
            {
                cx.state.set_joined_arena(Some(id.clone()));
                self.membership = Membership::Joining(id.clone());
            }
            Err(failure @ (Failure::Refused { .. } | Failure::NotFound)) if is_current => {
                entry.refusals += 1;
                if entry.refusals == 1 || entry.refusals > QUICK_JOIN_RETRIES {
                    let text = format!(
                        "cannot join the arena {id}: {failure}. Trying again; check that it is \
                         open, and arena.passwords and arena.teams"
                    );
                    cx.notify(Problem::Arena.notice(text).about(id));
                }
                let doublings = entry.refusals.saturating_sub(QUICK_JOIN_RETRIES);
                let wait = JOIN_RETRY * (1 << doublings.min(16));
                entry.join_at = now + wait.min(LONGEST_JOIN_RETRY);
                self.membership = Membership::None;
                cx.state.set_joined_arena(None);
            }
            // After a transient failure the limiter spaces out the next join.
            Ok(_) | Err(_) => {}
        }
    }

    pub fn on_withdraw_reply(&mut self, arena: &Id, reply: &Reply, cx: &mut Context) {
        let Membership::Withdrawing {
            id,
            retry_at,
            refusals,
        } = &mut self.membership
        else {
            return;
        };
        match reply {
            _ if id != arena => return,
            Ok(_) => {
                tracing::info!(%arena, "withdrew from the arena");
                cx.state.set_joined_arena(None);
            }
            Err(failure) if failure.is_transient() => return,
            Err(_) if *refusals < MAX_WITHDRAW_REFUSALS => {
                *refusals += 1;
                *retry_at = cx.now() + back_off(SECOND, SECOND * 10, *refusals, &mut cx.rng);
                return;
            }
            Err(failure) => {
                let text = format!(
                    "cannot withdraw from the arena {arena}: {failure}. If it is still on, leave \
                     it by hand"
                );
                cx.notify(Problem::Arena.notice(text).about(arena));
            }
        }
        self.membership = Membership::Withdrawn { at: cx.now() };
    }
}

fn objection_to(arena: &Arena) -> Option<&'static str> {
    if arena.variant_key().is_some_and(|key| key != VARIANT) {
        Some("is not three-check; remove it from arena.join")
    } else if !arena.admits_bots() {
        Some("does not admit bots; remove it from arena.join")
    } else {
        None
    }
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
