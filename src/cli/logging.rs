//! Sends the log to standard error, without ever waiting for it.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::channel;
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::Layer;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, reload};

use crate::config::settings::{self, LogFormat};
use crate::lichess::redact;
use crate::util::problem::{self, Notice};

/// Lines that may wait for a slow reader of the log. Later ones are dropped, as a move must not
/// wait.
const MAX_LINES: usize = 4096;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Writes out the remaining lines when dropped.
pub struct Logger {
    guard: Option<WorkerGuard>,
    pub level: LevelHandle,
}

impl Drop for Logger {
    fn drop(&mut self) {
        // With a full queue the guard complains on standard output, which may be the very pipe
        // that nobody reads. On a thread of its own, it cannot hold up the exit.
        let guard = self.guard.take();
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
        let text = redact(&String::from_utf8_lossy(line));
        // ESC starts the log's own colours. The formatter has escaped any that was in a message.
        let parts = Vec::from_iter(text.split('\x1b').map(crate::util::text::escaped));
        io::stderr().write_all(parts.join("\x1b").as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Changes the level of a log that has started.
#[derive(Clone)]
pub struct LevelHandle(reload::Handle<Targets, Registry>);

impl LevelHandle {
    pub fn set(&self, level: settings::LogLevel) {
        let _ = self.0.reload(ours_from(level));
    }
}

/// Only our own events: a dependency's could show request headers.
fn ours_from(level: settings::LogLevel) -> Targets {
    let filter = match level {
        settings::LogLevel::Error => LevelFilter::ERROR,
        settings::LogLevel::Warn => LevelFilter::WARN,
        settings::LogLevel::Info => LevelFilter::INFO,
        settings::LogLevel::Debug => LevelFilter::DEBUG,
    };
    Targets::new().with_target("thrice", filter)
}

/// `on_notice` gets every problem and its end, whatever the level.
pub fn start(
    settings: &settings::Log,
    on_notice: impl Fn(Notice) + Send + Sync + 'static,
) -> anyhow::Result<Logger> {
    let (queue, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_LINES)
        .lossy(true)
        .thread_name("log")
        .finish(RedactedStderr);
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_writer(queue);
    let lines = match settings.format {
        LogFormat::Text => lines
            .with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
            .boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    let (filter, handle) = reload::Layer::new(ours_from(settings.level));
    tracing_subscriber::registry()
        .with(lines.with_filter(filter))
        .try_init()?;
    problem::set_listener(move |notice| {
        let text = redact(&notice.text);
        on_notice(Notice { text, ..notice });
    });
    Ok(Logger {
        guard: Some(guard),
        level: LevelHandle(handle),
    })
}
