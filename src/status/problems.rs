//! Keeps the latest warnings and errors from the log.

use std::collections::VecDeque;
use std::fmt::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

const KEPT: usize = 30;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Problem {
    at_ms: u64,
    is_error: bool,
    text: String,
}

#[derive(Clone, Default)]
pub struct Problems(Arc<Mutex<VecDeque<Problem>>>);

impl Problems {
    /// Newest first.
    pub fn latest(&self) -> VecDeque<Problem> {
        self.0.lock().clone()
    }
}

impl<S: Subscriber> Layer<S> for Problems {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = *event.metadata().level();
        if level > Level::WARN {
            return;
        }
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            let _ = if field.name() == "message" {
                write!(text, "{value:?}")
            } else {
                write!(text, " ({field} {value:?})")
            };
        });
        let mut problems = self.0.lock();
        problems.push_front(Problem {
            at_ms: crate::time::unix_time().as_millis() as u64,
            is_error: level == Level::ERROR,
            text: crate::lichess::redact(&text),
        });
        problems.truncate(KEPT);
    }
}
