//! Keeps a panic in one part of the bot from stopping the games. Each game has a guard of its
//! own, in `game/sessions.rs`.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::bot::context::Context;
use crate::util::problem::Problem;
use crate::util::time::Moment;

/// How long a part does nothing after a panic, in case the bug strikes every time.
const SUSPENSION: Duration = Duration::from_secs(10);

/// Gives what `work` returns, or None if it panicked.
pub fn catch<R>(work: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// A part that can be read freely, but is changed only under the guard.
pub struct Guarded<T> {
    part: T,
    name: &'static str,
    /// Builds a replacement for a part that a panic may have left half changed.
    restart: fn(&T, &mut Context) -> T,
    suspended_until: Moment,
    /// Makes the next update panic.
    #[cfg(test)]
    pub has_planted_bug: bool,
}

impl<T: Default> Guarded<T> {
    pub fn new(name: &'static str, restart: fn(&T, &mut Context) -> T) -> Self {
        Self {
            part: T::default(),
            name,
            restart,
            suspended_until: Moment::EARLIEST,
            #[cfg(test)]
            has_planted_bug: false,
        }
    }

    /// Gives what `update` returns, or None if it panicked or the part is suspended.
    pub fn update<R>(
        &mut self,
        cx: &mut Context,
        update: impl FnOnce(&mut T, &mut Context) -> R,
    ) -> Option<R> {
        if !cx.timers.due_or_schedule(self.suspended_until) {
            return None;
        }
        let result = catch(|| {
            #[cfg(test)]
            assert!(!std::mem::take(&mut self.has_planted_bug), "a planted bug");
            update(&mut self.part, cx)
        });
        if result.is_none() {
            let name = self.name;
            cx.notify(Problem::Bug.notice(format!(
                "a bug struck {name}; games go on, and that part starts afresh shortly"
            )));
            self.suspended_until = cx.now() + SUSPENSION;
            cx.timers.schedule(self.suspended_until);
            self.part = catch(|| (self.restart)(&self.part, cx)).unwrap_or_default();
        }
        result
    }

    /// For setting a flag, which cannot panic and must not be lost while the part is suspended.
    pub fn unguarded(&mut self) -> &mut T {
        &mut self.part
    }
}

impl<T> Deref for Guarded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.part
    }
}
