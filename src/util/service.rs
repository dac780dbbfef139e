//! Runs async work: on this thread, or for an HTTP server on a thread of its own.

use std::io;

use crate::util::problem::Problem;

/// One thread carries all the network traffic; the searches have their own.
pub fn block_on(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    // A hung name look-up must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// On its own thread, a server can never hold up a move.
pub fn spawn(
    name: &'static str,
    listener: std::net::TcpListener,
    serve: impl AsyncFnOnce(tokio::net::TcpListener) -> io::Result<()> + Send + 'static,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(2)
        .build()?;
    std::thread::Builder::new()
        .name(name.into())
        .spawn(move || {
            let serving = async { serve(tokio::net::TcpListener::from_std(listener)?).await };
            if let Err(error) = runtime.block_on(serving) {
                let text = format!("the {name} server has stopped: {error}");
                Problem::Service.notice(text).publish();
            }
        })?;
    Ok(())
}
