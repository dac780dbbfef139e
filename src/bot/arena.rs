//! Joins the configured arenas, and asks to be paired whenever there is a slot for it.

use std::time::Duration;

use super::context::Context;
use super::slots::Slots;
use crate::lichess::wire::{self, Arena};
use crate::lichess::{Call, Failure, Id, Reply, VARIANT};
use crate::time::Moment;

/// How long Lichess remembers a request to be paired.
const PAIRING_WINDOW: Duration = Duration::from_secs(60);
const REJOIN: Duration = Duration::from_secs(50);
const LOOK_AGAIN: Duration = Duration::from_secs(600);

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

    pub fn awaits_pairing(&self, cx: &mut Context) -> bool {
        !cx.reached(self.pairable_until)
    }

    /// `playing` says whether an arena game is running. One arena game is played at a time.
    pub fn poll(&mut self, slots: &Slots, playing: bool, cx: &mut Context) {
        if playing {
            self.pairable_until = Moment::EARLIEST;
            self.entries
                .iter_mut()
                .filter(|entry| entry.due <= cx.now + REJOIN)
                .for_each(|entry| entry.due = cx.now);
            return;
        }
        let has_slot = slots.awaiting_arena || slots.free(cx) > 0;
        for entry in &mut self.entries {
            if cx.draining || !cx.reached(entry.due) {
                continue;
            } else if cx.now >= entry.known_until {
                cx.try_call(Call::Arena(entry.id.clone()));
            } else if has_slot && cx.try_call(Call::JoinArena(entry.id.clone())) {
                entry.due = cx.now + REJOIN;
                self.pairable_until = cx.now + PAIRING_WINDOW;
            }
        }
    }

    /// A failed look-up does not stop the join, which has the last word.
    pub fn looked_up(&mut self, id: &Id, reply: &Reply, now: Moment) {
        let Some(at) = self.entries.iter().position(|entry| entry.id == *id) else {
            return;
        };
        let arena: Arena = reply
            .as_deref()
            .ok()
            .and_then(wire::parse)
            .unwrap_or_default();
        let variant = arena.variant.as_str().or(arena.variant["key"].as_str());
        if arena.is_finished {
            tracing::info!(arena = %id, "the arena is over");
            self.entries.remove(at);
        } else if variant.is_some_and(|variant| variant != VARIANT) {
            tracing::warn!(arena = %id, "the arena is not three-check; remove it from arena.join");
            self.entries.remove(at);
        } else {
            self.entries[at].known_until = now + LOOK_AGAIN;
            self.entries[at].due =
                now + Duration::from_secs(arena.seconds_to_start.into()).saturating_sub(REJOIN / 2);
        }
    }

    pub fn joined(&mut self, id: &Id, reply: &Reply, now: Moment) {
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == *id) else {
            return;
        };
        match reply {
            Ok(_) => entry.refusals = 0,
            Err(failure @ (Failure::Refused { .. } | Failure::NotFound)) => {
                tracing::warn!(arena = %id, "cannot join the arena: {failure}. Check that it is open and admits bots");
                entry.due = now + LOOK_AGAIN * (1 << entry.refusals.min(7));
                entry.refusals += 1;
                self.pairable_until = now;
            }
            Err(_) => entry.due = now,
        }
    }
}
