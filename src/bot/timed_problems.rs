//! Says in the log when a wait that Lichess imposed is over.

use super::timers::Timers;
use crate::problem::Problem;
use crate::time::Moment;

#[derive(Default)]
pub struct TimedProblems {
    pub rate_limited_until: Option<Moment>,
    pub bot_games_capped_until: Option<Moment>,
}

impl TimedProblems {
    pub fn poll(&mut self, timers: &mut Timers) {
        if let Some(until) = self.rate_limited_until
            && timers.due_or_schedule(until)
        {
            self.rate_limited_until = None;
            tracing::info!(resolved = %Problem::RateLimit, "no kind of call is paused any more");
        }
        if let Some(until) = self.bot_games_capped_until
            && timers.due_or_schedule(until)
        {
            self.bot_games_capped_until = None;
            tracing::info!(resolved = %Problem::BotGamesCap, "games with bots are allowed again");
        }
    }
}
