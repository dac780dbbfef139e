//! The status page, health and metrics, all served from read-only snapshots.

pub mod alerts;
mod clients;
mod history;
mod hosts;
mod metrics;
mod problems;
pub mod reasons;
mod replay;
mod report;
pub mod server;
mod snapshot;
pub mod web;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

pub use metrics::Measurement;
pub use problems::ListedProblem;
pub use replay::Replay;
pub use report::{GameLine, StatusReport};
pub use snapshot::{Connection, JoiningGame, LiveGame, PositionView, Snapshot};

use crate::store::GameRecord;
use crate::util::problem::{Notice, Problem};
use crate::util::time::Moment;

#[derive(Default)]
pub struct Status {
    snapshot: Mutex<Arc<Snapshot>>,
    metrics: metrics::Metrics,
    page_visited_at: Mutex<Option<Moment>>,
    /// A game that is open on a page, and lacks its review.
    wanted_review: Mutex<Option<GameRecord>>,
    /// True once the bot has stopped because it was told to.
    pub has_stopped: watch::Sender<bool>,
    pub problems: problems::Problems,
}

impl Status {
    pub fn publish(&self, snapshot: Snapshot) {
        *self.snapshot.lock() = Arc::new(snapshot);
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&self.snapshot.lock())
    }

    /// When an open page last asked for the bot's state.
    pub fn page_visited_at(&self) -> Option<Moment> {
        *self.page_visited_at.lock()
    }

    /// Returns whether the settings let the bot review it.
    fn ask_for_review(&self, game: &GameRecord) -> bool {
        *self.wanted_review.lock() = Some(game.clone());
        let settings = &self.snapshot().settings;
        settings
            .as_ref()
            .is_some_and(|settings| settings.review.games)
    }

    pub fn take_wanted_review(&self) -> Option<GameRecord> {
        self.wanted_review.lock().take()
    }

    pub fn measure(&self, measurement: &Measurement) {
        self.metrics.record(measurement);
    }

    pub fn on_notice(&self, notice: &Notice) {
        let is_about_storage =
            matches!(notice.problem, Problem::Storage | Problem::StorageReplaced);
        if is_about_storage && !notice.is_over {
            self.measure(&Measurement::StorageFailure);
        }
        let now_ms = crate::util::time::unix_time().as_millis() as u64;
        self.problems.record(notice, now_ms);
    }
}
