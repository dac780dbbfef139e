//! `thrice run`, and the wiring that the other playing commands share with it.

use std::net::SocketAddr;
use std::sync::Arc;

use super::logging::{self, Logger};
use crate::bot::runtime::Bot;
use crate::config::Settings;
use crate::engine::simd::Kernel;
use crate::lichess::{Client, Token};
use crate::status::{self, Status};
use crate::store::Location;

/// The shell's code for a process ended by Ctrl-C.
const INTERRUPTED: i32 = 130;

pub async fn run(settings: Settings, token: Token) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    let (bot, _logger) = assemble(settings, token)?;
    let Settings {
        engine, challenge, ..
    } = &*bot.settings;
    tracing::info!(
        threads = engine.threads, hash_mb = engine.hash_mb, concurrency = challenge.concurrency, simd = %Kernel::detect().name(),
        history = %bot.history, "thrice {} starting", env!("CARGO_PKG_VERSION")
    );
    serve_status(&bot).inspect(|address| tracing::info!("the status page is at http://{address}/"));
    bot.run(stop).await?;
    tracing::info!("stopped");
    Ok(())
}

pub fn assemble(settings: Settings, token: Token) -> anyhow::Result<(Bot, Logger)> {
    let status = Arc::new(Status::default());
    let logger = logging::start(&settings.log, status.problems.clone())?;
    let client = Client::new(settings.lichess.url.clone(), token)?;
    let history = Location::in_folder(&settings.storage.data_dir);
    Ok((
        Bot {
            settings: Arc::new(settings),
            client,
            status,
            history,
        },
        logger,
    ))
}

/// The address taken, if any. A port that cannot be had never stops play.
pub fn serve_status(bot: &Bot) -> Option<SocketAddr> {
    let address = bot.settings.status.listen.0?;
    status::server::start(address, Arc::clone(&bot.status), bot.history.clone(), bot.settings.status.unhealthy_after)
        .inspect_err(|error| tracing::warn!("cannot serve the status page at {address}: {error}. Playing without it; set status.listen to a free port"))
        .ok()
}

/// Done at the first SIGTERM or Ctrl-C. The second ends the process there and then.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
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
