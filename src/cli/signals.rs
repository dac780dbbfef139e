//! What signals mean to a playing process.

use std::io;
use std::time::{Duration, Instant};

/// The shell's code for a process ended by Ctrl-C.
const INTERRUPTED: i32 = 130;
/// A host may signal every process while a wrapper also passes its own signal on. Signals this
/// close together are one request to stop.
const SAME_STOP: Duration = Duration::from_millis(500);

/// Done at the first SIGTERM or Ctrl-C. A later one ends the process there and then.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        )
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (
        tokio::signal::windows::ctrl_c()?,
        tokio::signal::windows::ctrl_break()?,
    );
    let (first, received) = tokio::sync::oneshot::channel::<()>();
    tokio::spawn(async move {
        let mut next_signal = async || {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            Instant::now()
        };
        let stopped_at = next_signal().await;
        drop(first);
        while next_signal().await < stopped_at + SAME_STOP {}
        std::process::exit(INTERRUPTED)
    });
    Ok(async { drop(received.await) })
}

/// Has SIGHUP start `react`, where it would have ended the process.
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn on_each_hang_up<F>(react: impl Fn() -> F + Send + 'static) -> io::Result<()>
where
    F: Future + Send,
{
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut hang_ups = signal(SignalKind::hangup())?;
        tokio::spawn(async move {
            while hang_ups.recv().await.is_some() {
                react().await;
            }
        });
    }
    Ok(())
}
