//! How slow the server has lately been, so that timeouts grow with it and games fit it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::lichess::CallKind;
use crate::util::time::Moment;

/// Older response times are ignored.
const RELEVANT_FOR: Duration = Duration::from_secs(120);
/// The round trip is the median of so many calls.
const ROUND_TRIPS_KEPT: usize = 5;
/// Assumed while no call has been answered lately.
const USUAL_ROUND_TRIP: Duration = Duration::from_millis(100);

struct Response {
    took: Duration,
    at: Moment,
}

#[derive(Default)]
pub struct ResponseTimes {
    latest: BTreeMap<CallKind, Response>,
    /// Newest first.
    round_trips: VecDeque<Response>,
}

impl ResponseTimes {
    pub fn note(&mut self, kind: CallKind, sent_at: Moment, now: Moment) {
        let took = now - sent_at;
        self.latest.insert(kind, Response { took, at: now });
        // The server takes its time over long lists, and holds back a move against its computer.
        if !matches!(
            kind,
            CallKind::OnlineBots | CallKind::ExportGame | CallKind::Move
        ) {
            self.round_trips.push_front(Response { took, at: now });
            self.round_trips.truncate(ROUND_TRIPS_KEPT);
        }
    }

    /// The median time of the latest small calls, which one slow answer does not change.
    pub fn round_trip(&self, now: Moment) -> Duration {
        let recent = self
            .round_trips
            .iter()
            .filter(|response| now < response.at + RELEVANT_FOR);
        let mut times = Vec::from_iter(recent.map(|response| response.took));
        times.sort();
        let median = times.get(times.len().saturating_sub(1) / 2);
        median.copied().unwrap_or(USUAL_ROUND_TRIP)
    }

    /// How long the last answer to this kind of call took, or zero if there was none lately.
    pub fn latest(&self, kind: CallKind, now: Moment) -> Duration {
        match self.latest.get(&kind) {
            Some(response) if now < response.at + RELEVANT_FOR => response.took,
            _ => Duration::ZERO,
        }
    }
}
