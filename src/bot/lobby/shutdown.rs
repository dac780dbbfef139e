//! Decides when a bot that has been told to stop may exit.

use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::context::message::{Action, Exit};
use crate::util::problem::Problem;
use crate::util::time::Moment;

/// How long an exit waits for queued calls, such as a goodbye or a decline.
const QUEUED_CALLS_WAIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Shutdown {
    /// When to exit even with games running.
    deadline: Option<Moment>,
    /// Since when there has been no game to finish.
    idle_since: Option<Moment>,
}

impl Shutdown {
    pub fn begin(&mut self, games: usize, cx: &Context) {
        let limit = cx.settings.shutdown.drain_limit;
        self.deadline.get_or_insert(cx.now() + limit);
        if games > 0 {
            tracing::info!(
                "stopping: finishing {games} running games, for at most {}. \
                 A second signal exits at once",
                humantime::format_duration(limit)
            );
        }
    }

    /// `may_exit` says that no new game is wanted, and none is promised.
    pub fn poll(&mut self, may_exit: bool, games: usize, cx: &mut Context) {
        let mut exit = false;
        if may_exit && games == 0 {
            let since = *self.idle_since.get_or_insert(cx.now());
            exit = !cx.outbox.has_queued_calls()
                || cx.timers.due_or_schedule(since + QUEUED_CALLS_WAIT);
        } else {
            self.idle_since = None;
        }
        if let Some(deadline) = self.deadline {
            exit |= cx.timers.due_or_schedule(deadline);
        }
        if exit {
            if games > 0 {
                cx.notify(Problem::UnfinishedGame.notice(format!(
                    "exiting with {games} games still running; a restart resumes them"
                )));
            }
            cx.outbox.push(Action::Exit(Exit::Done));
        }
    }
}
