//! Runs an HTTP server on a thread of its own, where it can never hold up a move.

use std::io;

use crate::util::problem::Problem;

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
                Problem::Service
                    .notice(format!("the {name} server has stopped: {error}"))
                    .publish();
            }
        })?;
    Ok(())
}
