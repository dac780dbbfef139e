//! `thrice run`, and the wiring that the other playing commands share with it.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::logging::{self, Logger};
use super::operator::Operator;
use super::signals::{on_each_hang_up, stop_signal};
use crate::bot::recording::RecordingWriter;
use crate::bot::recording::entry::Entry;
use crate::bot::runtime::{Remote, Runtime, read_field};
use crate::cli::control::{self, DataFolderLock, LockError};
use crate::config::{Config, Machine, Settings, Sources};
use crate::engine::simd::Kernel;
use crate::lichess::Token;
use crate::status::alerts::Alerts;
use crate::status::{self, Status};
use crate::util::problem::Problem;

/// `config_flag` is the value of `--config`.
pub async fn run(config_flag: Option<PathBuf>) -> anyhow::Result<()> {
    let sources = Sources::read()?;
    let config = sources.config(config_flag.as_deref())?;
    let token = sources.token()?;
    Machine::detect().ensure_memory(&config.settings)?;
    let data_dir = config.settings.storage.data_dir.clone();
    let lock = match DataFolderLock::take(&data_dir) {
        Err(held @ LockError::Held(_)) => return Err(held.into()),
        lock => lock,
    };

    let status = Arc::new(Status::default());
    let settings = config.settings.clone();
    let config = Arc::new(Mutex::new(config));
    let recorder = RecordingWriter::start(Arc::clone(&config), token.clone())?;
    let alerts = Alerts::start(settings.alerts.clone(), Arc::clone(&status))?;
    let logger = logging::start(&settings.log, {
        let (status, alerts, sink) = (Arc::clone(&status), alerts.clone(), recorder.sink.clone());
        move |notice| {
            sink.add(Entry::of_notice(&notice));
            status.on_notice(&notice);
            alerts.on_notice(notice);
        }
    })?;
    let played = async {
        let mut bot = Runtime::new(settings, token.clone(), Arc::clone(&status))?;
        bot.recorder = Some(recorder.sink.clone());
        let stop = stop_signal()?;
        log_start(&bot, &config.lock());
        let (remote, commands) = Remote::new();
        let operator = Operator {
            config,
            config_flag,
            token,
            remote,
            status,
            alerts: alerts.clone(),
            log_level: logger.level.clone(),
        };
        let _listener = take_commands(operator, &data_dir, &lock)?;
        if let Some(address) = serve_status(&bot) {
            tracing::info!("the status page is at http://{address}/");
        }
        bot.run(stop, commands).await
    };
    let result = played.await;
    if result.is_ok() {
        tracing::info!("stopped");
    }
    let fatal_error = result.as_ref().err();
    let last_words = fatal_error.map(|error| super::without_tokens(&format!("{error:#}")));
    recorder.sink.add(Entry::Stopped(last_words.clone()));
    alerts.finish(last_words, &data_dir);
    result
}

fn log_start(bot: &Runtime, config: &Config) {
    let settings = &config.settings;
    tracing::info!(
        threads = settings.engine.threads,
        hash_mb = settings.engine.hash_mb,
        concurrency = settings.challenge.concurrency,
        simd = %Kernel::detect().name(),
        history = %bot.history,
        settings = config.file.as_ref().map(|path| path.display().to_string()),
        "thrice {} starting",
        env!("CARGO_PKG_VERSION")
    );
}

/// Takes SIGHUP, and commands on the control socket for as long as the result is kept. A data
/// folder that cannot be used never stops play.
fn take_commands(
    operator: Operator,
    data_dir: &Path,
    lock: &Result<DataFolderLock, LockError>,
) -> std::io::Result<Option<control::Listener>> {
    let reloader = operator.clone();
    on_each_hang_up(move || reloader.clone().reload())?;
    let respond = move |request| operator.clone().respond(request);
    let cause = match lock {
        Ok(lock) => match control::listen(data_dir, lock, respond) {
            Ok(listener) => return Ok(Some(listener)),
            Err(error) => error.to_string(),
        },
        Err(error) => error.to_string(),
    };
    Problem::Service
        .notice(format!(
            "cannot take commands such as `thrice pause` in {}: {cause}. Playing without them; set \
         THRICE_DATA_DIR to a writable, local folder",
            data_dir.display()
        ))
        .publish();
    Ok(None)
}

/// A bot with its log, but with no lock, commands or alerts.
pub fn assemble(settings: Settings, token: Token) -> anyhow::Result<(Runtime, Logger)> {
    Machine::detect().ensure_memory(&settings)?;
    let status = Arc::new(Status::default());
    let logger = logging::start(&settings.log, {
        let status = Arc::clone(&status);
        move |notice| status.on_notice(&notice)
    })?;
    Ok((Runtime::new(settings, token, status)?, logger))
}

/// The address taken, if any. A port that cannot be had never stops play.
pub fn serve_status(bot: &Runtime) -> Option<SocketAddr> {
    let settings = &bot.settings.status;
    let address = settings.listen.0?;
    let status = Arc::clone(&bot.status);
    let history = bot.history.clone();
    match status::server::start(address, status, history, read_field, settings) {
        Ok(address) => Some(address),
        Err(error) => {
            Problem::Service
                .notice(format!(
                    "cannot serve the status page at {address}: {error}. Playing without it; set \
                 status.listen to a free port"
                ))
                .publish();
            None
        }
    }
}
