//! The running bot's side of `thrice status`, `thrice reload` and the other steering commands.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::logging::LevelHandle;
use crate::bot::context::operator_command::{OperatorCommand, Report};
use crate::bot::runtime::Remote;
use crate::cli::control::{Request, Response};
use crate::config::{Config, Machine, Sources};
use crate::lichess::{Token, redact};
use crate::status::alerts::Alerts;
use crate::status::{Status, StatusReport};
use crate::util::problem::Problem;

#[derive(Clone)]
pub struct Operator {
    /// The settings in force.
    pub config: Arc<Mutex<Config>>,
    /// The value of `--config`.
    pub config_flag: Option<PathBuf>,
    pub token: Token,
    pub remote: Remote,
    pub status: Arc<Status>,
    pub alerts: Alerts,
    pub log_level: LevelHandle,
}

impl Operator {
    pub async fn respond(self, request: Request) -> Response {
        match request {
            Request::Status => {
                self.remote.refresh_snapshot().await;
                Response::Status(Box::new(StatusReport::of(&self.status)))
            }
            Request::Reload => Response::Report(self.reload().await),
            Request::Operator(command) => Response::Report(self.command(command).await),
        }
    }

    async fn command(&self, command: OperatorCommand) -> Report {
        let must_be_saved = matches!(
            command,
            OperatorCommand::Block(_) | OperatorCommand::Unblock(_)
        );
        let mut report = self.remote.command(command).await;
        if let Report::Done(text) = &mut report
            && must_be_saved
            && self.status.problems.is_ongoing(Problem::Storage)
        {
            *text += " The database cannot be written, so a restart may forget this.";
        }
        report
    }

    /// Files are read on another thread, where a slow disk holds up no move.
    pub async fn reload(self) -> Report {
        let reloading = tokio::task::spawn_blocking(move || self.reload_and_log());
        reloading
            .await
            .unwrap_or_else(|error| Report::Refused(error.to_string()))
    }

    fn reload_and_log(&self) -> Report {
        let without_tokens = |text: String| redact(&self.token.scrub(&text));
        match self.apply_settings() {
            Ok(changes) => {
                let changes = without_tokens(changes);
                let in_one_line = changes.replace('\n', "; ");
                Problem::Settings
                    .over(format!("settings reloaded. {in_one_line}"))
                    .publish();
                Report::Done(changes)
            }
            Err(error) => {
                let text = without_tokens(format!("{error:#}. The settings are unchanged"));
                Problem::Settings
                    .notice(format!("cannot reload: {text}"))
                    .publish();
                Report::Refused(text)
            }
        }
    }

    /// Returns what changed, in words.
    fn apply_settings(&self) -> anyhow::Result<String> {
        let mut config = self.config.lock();
        let sources = Sources::read()?;
        let fresh = sources.config(self.config_flag.as_deref())?;
        Machine::detect().ensure_memory(&fresh.settings)?;
        let has_new_token = sources.token().is_ok_and(|token| token != self.token);
        let changes = config.update(fresh, has_new_token)?;
        self.remote.reload(config.settings.clone());
        self.alerts.set_settings(config.settings.alerts.clone());
        self.log_level.set(config.settings.log.level);
        Ok(changes)
    }
}
