//! The status page, health and metrics, all served from read-only snapshots.

mod metrics;
mod problems;
pub mod server;
mod snapshot;

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

pub use metrics::Measurement;
pub use problems::Problems;
pub use snapshot::{Connection, LiveGame, PositionView, Snapshot};

/// The time since the Unix epoch. It follows the monotonic clock, so setting the system's
/// time never moves a deadline.
pub fn now() -> Duration {
    static START: LazyLock<(Duration, Instant)> = LazyLock::new(|| {
        (
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            Instant::now(),
        )
    });
    START.0 + START.1.elapsed()
}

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
