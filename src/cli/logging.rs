//! Sends the log to standard error, without ever waiting for it.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::channel;
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::settings::{Format, Level, Log};
use crate::lichess::redact;
use crate::status::Problems;

/// Lines that may wait for a slow reader of the log. Later ones are dropped, as a move must not
/// wait.
const MAX_LINES: usize = 4096;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Writes out the remaining lines when dropped.
pub struct Logger(Option<WorkerGuard>);

impl Drop for Logger {
    fn drop(&mut self) {
        // With a full queue the guard complains on standard output, which may be the very pipe
        // that nobody reads. On a thread of its own, it cannot hold up the exit.
        let guard = self.0.take();
        let (done, flushed) = channel();
        let _ = std::thread::Builder::new().spawn(move || {
            drop(guard);
            done.send(())
        });
        let _ = flushed.recv_timeout(FLUSH_TIMEOUT);
    }
}

/// The queue hands over whole lines, so a token is never split between two writes.
struct RedactedStderr;

impl Write for RedactedStderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(redact(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(settings: &Log, problems: Problems) -> anyhow::Result<Logger> {
    let (queue, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_LINES)
        .lossy(true)
        .thread_name("log")
        .finish(RedactedStderr);
    let level = match settings.level {
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
    };
    // Only our own events: a dependency's could show request headers.
    let ours = |level: LevelFilter| Targets::new().with_target("thrice", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_writer(queue);
    let lines = match settings.format {
        Format::Text => lines
            .with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
            .boxed(),
        Format::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry()
        .with(lines.with_filter(ours(level)))
        .with(problems.with_filter(ours(LevelFilter::WARN)))
        .try_init()?;
    Ok(Logger(Some(guard)))
}
