//! The handle by which the operator's commands reach the running bot.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{mpsc, oneshot};

use crate::bot::context::operator_command::{OperatorCommand, Report, RequestId};
use crate::config::Settings;

pub(super) enum Command {
    Operator(RequestId, OperatorCommand, oneshot::Sender<Report>),
    Abandon(RequestId),
    Reload(Arc<Settings>),
    /// Answered once a fresh snapshot is published.
    Snapshot(oneshot::Sender<()>),
}

/// The bot's end. The control socket's limit on clients bounds what can wait in it.
pub struct Commands(pub(super) mpsc::UnboundedReceiver<Command>);

impl Commands {
    /// For a bot that has no control socket.
    pub fn none() -> Self {
        let (_, commands) = Remote::new();
        commands
    }
}

#[derive(Clone)]
pub struct Remote {
    commands: mpsc::UnboundedSender<Command>,
    next_request: Arc<AtomicU64>,
}

impl Remote {
    pub fn new() -> (Self, Commands) {
        let (commands, for_bot) = mpsc::unbounded_channel();
        let remote = Self {
            commands,
            next_request: Arc::default(),
        };
        (remote, Commands(for_bot))
    }

    /// Dropping the future cancels the command, such as a challenge that is still open.
    pub async fn command(&self, command: OperatorCommand) -> Report {
        let request = RequestId(self.next_request.fetch_add(1, Ordering::Relaxed));
        let (sender, report) = oneshot::channel();
        let _ = self
            .commands
            .send(Command::Operator(request, command, sender));
        let _abandon = AbandonOnDrop(self, request);
        let exited = Report::Refused("the bot has exited".to_owned());
        report.await.unwrap_or(exited)
    }

    /// Has the bot publish its state as it is now.
    pub async fn refresh_snapshot(&self) {
        let (sender, published) = oneshot::channel();
        let _ = self.commands.send(Command::Snapshot(sender));
        let _ = published.await;
    }

    pub fn reload(&self, settings: Settings) {
        let _ = self.commands.send(Command::Reload(Arc::new(settings)));
    }
}

struct AbandonOnDrop<'a>(&'a Remote, RequestId);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        let _ = self.0.commands.send(Command::Abandon(self.1));
    }
}
