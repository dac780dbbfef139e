//! Joins the configured arenas, and asks to be paired whenever there is a slot for it.

use std::time::Duration;

use super::slots::Slots;
use crate::bot::context::Context;
use crate::bot::timers::Timers;
use crate::lichess::wire::{self, Arena};
use crate::lichess::{Call, CallKind, Failure, Id, Reply, VARIANT};
use crate::time::Moment;

/// How long Lichess remembers a request to be paired.
const PAIRING_WINDOW: Duration = Duration::from_secs(60);
const REJOIN_INTERVAL: Duration = Duration::from_secs(50);
const LOOKUP_INTERVAL: Duration = Duration::from_secs(600);

struct Entry {
    id: Id,
    /// Until then, what was last learned about the arena holds.
    known_until: Moment,
    due: Moment,
    refusals: u32,
}

#[derive(Default)]
pub struct Arenas {
    entries: Vec<Entry>,
    pairable_until: Moment,
}

impl Arenas {
    pub fn new(ids: &[Id]) -> Self {
        let entry = |id: &Id| Entry {
            id: id.clone(),
            known_until: Moment::EARLIEST,
            due: Moment::EARLIEST,
            refusals: 0,
        };
        Self {
            entries: ids.iter().map(entry).collect(),
            pairable_until: Moment::EARLIEST,
        }
    }

    pub fn awaits_pairing(&self, now: Moment) -> bool {
        now < self.pairable_until
    }

    pub fn schedule_pairing_expiry(&self, timers: &mut Timers) {
        timers.schedule(self.pairable_until);
    }

    /// One arena game is played at a time, and the next is asked for as soon as it ends.
    pub fn on_arena_game_running(&mut self, now: Moment) {
        self.pairable_until = Moment::EARLIEST;
        for entry in &mut self.entries {
            if entry.due <= now + REJOIN_INTERVAL {
                entry.due = now;
            }
        }
    }

    pub fn poll(&mut self, slots: &Slots, cx: &mut Context) {
        let now = cx.now();
        let has_slot = slots.awaiting_arena || slots.free() > 0;
        for entry in &mut self.entries {
            if !cx.timers.due_or_schedule(entry.due) || !cx.outbox.may_send(CallKind::Arena, now) {
                continue;
            }
            if now >= entry.known_until {
                cx.outbox.send(Call::Arena(entry.id.clone()), now);
            } else if has_slot {
                cx.outbox.send(Call::JoinArena(entry.id.clone()), now);
                entry.due = now + REJOIN_INTERVAL;
                self.pairable_until = now + PAIRING_WINDOW;
            }
        }
    }

    /// A failed look-up does not stop the join, which has the last word.
    pub fn on_lookup_reply(&mut self, id: &Id, reply: &Reply, now: Moment) {
        let Some(index) = self.entries.iter().position(|entry| entry.id == *id) else {
            return;
        };
        let body = reply.as_deref().unwrap_or_default();
        let arena: Arena = wire::parse(body).unwrap_or_default();
        let variant = arena.variant.as_str().or(arena.variant["key"].as_str());
        if arena.is_finished {
            tracing::info!(arena = %id, "the arena is over");
            self.entries.remove(index);
        } else if variant.is_some_and(|variant| variant != VARIANT) {
            tracing::warn!(arena = %id, "the arena is not three-check; remove it from arena.join");
            self.entries.remove(index);
        } else {
            let starts_in = Duration::from_secs(arena.seconds_to_start.into());
            self.entries[index].known_until = now + LOOKUP_INTERVAL;
            self.entries[index].due = now + starts_in.saturating_sub(REJOIN_INTERVAL / 2);
        }
    }

    pub fn on_join_reply(&mut self, id: &Id, reply: &Reply, now: Moment) {
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == *id) else {
            return;
        };
        match reply {
            Ok(_) => entry.refusals = 0,
            Err(failure @ (Failure::Refused { .. } | Failure::NotFound)) => {
                tracing::warn!(
                    arena = %id,
                    "cannot join the arena: {failure}. Check that it is open and admits bots"
                );
                entry.due = now + LOOKUP_INTERVAL * (1 << entry.refusals.min(7));
                entry.refusals += 1;
                self.pairable_until = now;
            }
            Err(_) => entry.due = now,
        }
    }
}
