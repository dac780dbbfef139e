//! The handle by which the operator's commands reach the running brain.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{mpsc, oneshot};

use crate::bot::context::operator_command::{Order, Report, Ticket};
use crate::config::Settings;

pub(super) enum Command {
    Order(Ticket, Order, oneshot::Sender<Report>),
    Abandon(Ticket),
    Reload(Arc<Settings>),
}

/// The bot's end. The control socket's limit on clients bounds what can wait in it.
pub struct Commands {
    pub(super) for_brain: mpsc::UnboundedReceiver<Command>,
    /// Each is answered once a fresh snapshot is published.
    pub(super) snapshot_requests: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
}

impl Commands {
    /// For a bot that nobody steers.
    pub fn none() -> Self {
        let (_, commands) = Remote::new();
        commands
    }
}

#[derive(Clone)]
pub struct Remote {
    commands: mpsc::UnboundedSender<Command>,
    snapshot_requests: mpsc::UnboundedSender<oneshot::Sender<()>>,
    next_ticket: Arc<AtomicU64>,
}

impl Remote {
    pub fn new() -> (Self, Commands) {
        let (commands, for_brain) = mpsc::unbounded_channel();
        let (request_sender, snapshot_requests) = mpsc::unbounded_channel();
        let remote = Self {
            commands,
            snapshot_requests: request_sender,
            next_ticket: Arc::default(),
        };
        (
            remote,
            Commands {
                for_brain,
                snapshot_requests,
            },
        )
    }

    /// Dropping the future withdraws what is left of the order.
    pub async fn order(&self, order: Order) -> Report {
        let ticket = Ticket(self.next_ticket.fetch_add(1, Ordering::Relaxed));
        let (sender, report) = oneshot::channel();
        let _ = self.commands.send(Command::Order(ticket, order, sender));
        let _abandon = AbandonOnDrop(self, ticket);
        let exited = Report::Refused("the bot has exited".to_owned());
        report.await.unwrap_or(exited)
    }

    /// Has the bot publish its state as it is now.
    pub async fn refresh_snapshot(&self) {
        let (sender, published) = oneshot::channel();
        let _ = self.snapshot_requests.send(sender);
        let _ = published.await;
    }

    pub fn reload(&self, settings: Settings) {
        let _ = self.commands.send(Command::Reload(Arc::new(settings)));
    }
}

struct AbandonOnDrop<'a>(&'a Remote, Ticket);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        let _ = self.0.commands.send(Command::Abandon(self.1));
    }
}
