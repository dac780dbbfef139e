//! What signals mean to a playing process.

use std::io;

/// The shell's code for a process ended by Ctrl-C.
const INTERRUPTED: i32 = 130;

/// Done at the first SIGTERM or Ctrl-C. The second ends the process there and then.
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
        let mut first = Some(first);
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if first.take().is_none() {
                std::process::exit(INTERRUPTED);
            }
        }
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
