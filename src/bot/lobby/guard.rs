//! Keeps a panic in the lobby from stopping the games.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::Lobby;
use super::arenas::Arenas;
use crate::bot::context::Context;
use crate::time::Moment;

/// How long the lobby does nothing after a panic, in case the bug strikes every time.
const SUSPENSION: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct GuardedLobby {
    lobby: Lobby,
    suspended_until: Moment,
    panics: u32,
}

impl GuardedLobby {
    pub fn get(&self) -> &Lobby {
        &self.lobby
    }

    #[cfg(test)]
    pub fn panics(&self) -> u32 {
        self.panics
    }

    pub fn stop(&mut self) {
        self.lobby.stopping = true;
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.lobby.paused = paused;
    }

    /// After a panic the lobby forgets its challenges, and takes up its arenas afresh.
    pub fn update(&mut self, cx: &mut Context, update: impl FnOnce(&mut Lobby, &mut Context)) {
        if !cx.timers.due_or_schedule(self.suspended_until) {
            return;
        }
        if catch_unwind(AssertUnwindSafe(|| update(&mut self.lobby, cx))).is_err() {
            tracing::error!("a bug struck the lobby; games go on, and it starts afresh shortly");
            self.panics += 1;
            self.suspended_until = cx.now() + SUSPENSION;
            cx.timers.schedule(self.suspended_until);
            self.lobby = Lobby {
                arenas: Arenas::start(cx),
                stopping: self.lobby.stopping,
                paused: self.lobby.paused,
                ..Lobby::default()
            };
        }
    }
}
