//! How slow the server has lately been, so that timeouts grow with it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::lichess::CallKind;
use crate::time::Moment;

/// How long a response time says something about the next.
const RELEVANT_FOR: Duration = Duration::from_secs(120);

struct Response {
    took: Duration,
    at: Moment,
}

pub struct ResponseTimes {
    latest: BTreeMap<CallKind, Response>,
    /// What a move has cost in recent games, as a first guess for the next.
    pub usual_lag: Duration,
}

impl Default for ResponseTimes {
    fn default() -> Self {
        Self {
            latest: BTreeMap::new(),
            usual_lag: Duration::from_millis(100),
        }
    }
}

impl ResponseTimes {
    pub fn note(&mut self, kind: CallKind, sent_at: Moment, now: Moment) {
        let took = now - sent_at;
        self.latest.insert(kind, Response { took, at: now });
    }

    /// How long the last answer to this kind of call took, or zero if there was none lately.
    pub fn latest(&self, kind: CallKind, now: Moment) -> Duration {
        match self.latest.get(&kind) {
            Some(response) if now < response.at + RELEVANT_FOR => response.took,
            _ => Duration::ZERO,
        }
    }
}
