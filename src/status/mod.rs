//! The status page, health and metrics, all served from read-only snapshots.

mod clients;
mod history;
mod metrics;
mod problems;
mod replay;
pub mod server;
mod snapshot;

use std::sync::Arc;

use parking_lot::Mutex;

pub use metrics::Measurement;
pub use problems::Problems;
pub use replay::Replay;
pub use snapshot::{Connection, LiveGame, PositionView, Snapshot};

#[derive(Default)]
pub struct Status {
    snapshot: Mutex<Arc<Snapshot>>,
    metrics: metrics::Metrics,
    pub problems: Problems,
}

impl Status {
    pub fn publish(&self, snapshot: Snapshot) {
        *self.snapshot.lock() = Arc::new(snapshot);
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&self.snapshot.lock())
    }

    pub fn measure(&self, measurement: &Measurement) {
        self.metrics.record(measurement);
    }
}
