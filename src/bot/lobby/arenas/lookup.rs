//! What we know of an arena's schedule. Its owner can move or delete it at any time, so it is
//! looked up again until it is over.

use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::lobby::pairing::UNKNOWN_CLOCK;
use crate::lichess::wire::Arena;
use crate::lichess::{Failure, Id, Reply, TimeControl, VARIANT};
use crate::util::backoff::{Backoff, Waits, seconds};
use crate::util::problem::Problem;
use crate::util::time::Moment;

const INTERVAL: Duration = Duration::from_secs(120);
const RETRY: Waits = seconds(5, 120);
/// A proxy can answer 404 too, so it takes this many in a row, over about a minute, to be final.
const NOT_FOUND_LIMIT: u32 = 5;
const OVER: &str = "over";

#[derive(Clone, Copy, Default)]
pub enum Status {
    /// No look-up has been answered.
    #[default]
    Unknown,
    Scheduled {
        starts_at: Moment,
        ends_at: Moment,
        clock: TimeControl,
    },
    /// The latest look-ups got 404, as they do once Lichess has deleted an arena.
    NotFound { times: u32, why: &'static str },
    /// It will not be played in, for this reason.
    Closed(&'static str),
}

impl Status {
    /// Whether the arena is running, or starts within `lead`.
    pub fn is_on(self, lead: Duration, now: Moment) -> bool {
        matches!(self, Self::Scheduled { starts_at, ends_at, .. }
            if starts_at <= now + lead && now < ends_at)
    }
}

#[derive(Default)]
pub struct Lookup {
    pub status: Status,
    pub backoff: Backoff,
}

impl Lookup {
    /// Gives the arena, if the reply holds one.
    pub fn on_reply(&mut self, id: &Id, reply: &Reply, cx: &mut Context) -> Option<Arena> {
        let body = reply.as_deref().ok();
        let arena = body.and_then(|body| cx.read("an arena", body));
        match &arena {
            Some(arena) => self.on_found(id, arena, cx),
            None => self.backoff.on_failure(RETRY, cx.now(), &mut cx.rng),
        }
        if *reply == Err(Failure::NotFound) {
            self.on_not_found(id, cx);
        }
        arena
    }

    fn on_found(&mut self, id: &Id, arena: &Arena, cx: &mut Context) {
        let now = cx.now();
        if arena.is_finished {
            return self.close(id, OVER, cx);
        } else if arena.variant_key().is_some_and(|key| key != VARIANT) {
            return self.close(id, "is not three-check; remove it from arena.join", cx);
        } else if !arena.admits_bots() {
            return self.close(id, "does not admit bots; remove it from arena.join", cx);
        }
        let after = |seconds: u32| now + Duration::from_secs(seconds.into());
        // The seconds are rounded down.
        let ends_at = arena
            .seconds_to_finish
            .map_or(Moment::NEVER, |left| after(left.saturating_add(1)));
        self.status = Status::Scheduled {
            starts_at: after(arena.seconds_to_start),
            ends_at,
            clock: arena.time_control().unwrap_or(UNKNOWN_CLOCK),
        };
        self.backoff = Backoff::due_at(ends_at.clamp(now + *RETRY.start(), now + INTERVAL));
    }

    fn on_not_found(&mut self, id: &Id, cx: &mut Context) {
        let (times, why) = match self.status {
            Status::NotFound { times, why } => (times + 1, why),
            Status::Unknown => (1, "does not exist, or no longer does; check arena.join"),
            _ => (1, OVER),
        };
        self.status = Status::NotFound { times, why };
        if times == NOT_FOUND_LIMIT {
            self.close(id, why, cx);
        }
    }

    fn close(&mut self, id: &Id, why: &'static str, cx: &mut Context) {
        self.status = Status::Closed(why);
        if why == OVER {
            tracing::info!(arena = %id, "the arena is over");
        } else {
            let text = format!("the arena {id} {why}");
            cx.notify(Problem::Arena.notice(text).about(id));
        }
    }
}
