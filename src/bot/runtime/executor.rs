//! Carries out the bot's actions. None of them waits.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use super::remote::Command;
use super::search_pool::SearchPool;
use super::startup_state::{read_book, read_remembered};
use super::{Inbox, Runtime};
use crate::bot::Bot;
use crate::bot::context::guard;
use crate::bot::context::message::{Action, Exit, Input, Serial};
use crate::bot::context::operator_command::{Report, RequestId};
use crate::bot::context::outbox::CALL_TIMEOUT;
use crate::lichess::account::Account;
use crate::lichess::{Call, Client};
use crate::store::{Change, ListPosition, Reader, Writer};
use crate::util::problem::Problem;
use crate::util::time::Moment;

/// How long an exit waits for the last changes to be saved.
const SAVE_TIMEOUT: Duration = Duration::from_secs(5);
const READ_RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub struct Executor<'a> {
    runtime: &'a Runtime,
    client: Client,
    inbox: Inbox,
    search_pool: SearchPool,
    writer: Writer,
    /// The tasks that carry calls and streams.
    requests: HashMap<Serial, AbortHandle>,
    /// Where the reports on the operator's commands go.
    awaited_reports: HashMap<RequestId, oneshot::Sender<Report>>,
}

impl<'a> Executor<'a> {
    pub fn start(runtime: &'a Runtime, inbox: Inbox) -> std::io::Result<Self> {
        Ok(Self {
            runtime,
            client: runtime.client.clone(),
            search_pool: SearchPool::new(Arc::clone(&runtime.settings), inbox.clone()),
            writer: Writer::start(runtime.history.clone())?,
            requests: HashMap::new(),
            awaited_reports: HashMap::new(),
            inbox,
        })
    }

    /// Does the runtime's part of a command, and returns the bot's, if it has one.
    pub fn take_command(&mut self, command: Command, bot: &Bot) -> Option<Input> {
        match command {
            Command::Operator(request, command, report_to) => {
                self.awaited_reports.insert(request, report_to);
                Some(Input::Operator(request, command))
            }
            Command::Abandon(request) => {
                self.awaited_reports.remove(&request);
                Some(Input::RequestAbandoned(request))
            }
            Command::Reload(settings) => {
                self.search_pool.set_settings(Arc::clone(&settings));
                Some(Input::Reload(settings))
            }
            Command::Snapshot(on_published) => {
                self.publish_snapshot(bot);
                let _ = on_published.send(());
                None
            }
        }
    }

    pub fn publish_snapshot(&self, bot: &Bot) {
        match guard::catch(|| bot.snapshot(Moment::now())) {
            Some(snapshot) => self.runtime.status.publish(snapshot),
            None => Problem::Bug
                .notice("a bug struck the status; games go on, but it is out of date")
                .publish(),
        }
    }

    /// `since` is when the input that led to the actions arrived.
    pub fn perform(&mut self, actions: Vec<Action>, since: Instant) -> ControlFlow<Exit> {
        let mut flow = ControlFlow::Continue(());
        for action in actions {
            match action {
                Action::Call(serial, call) => self.call(serial, call),
                Action::Open(serial, call) => self.open(serial, call),
                Action::Close(serial) => {
                    if let Some(task) = self.requests.remove(&serial) {
                        task.abort();
                    }
                }
                Action::DropIdleConnections => {
                    if let Err(error) = self.client.drop_idle_connections() {
                        Problem::Resources.notice(format!("{error:#}")).publish();
                    }
                }
                Action::PrepareEngine(game) => self.search_pool.prepare(&game),
                Action::Search(game, job) => self.search_pool.start_search(&game, *job, since),
                Action::PonderHit(game) => self.search_pool.ponder_hit(&game),
                Action::StopSearch(game) => self.search_pool.stop(&game),
                Action::ReleaseEngine(game) => self.search_pool.release(&game),
                Action::StartReview(job) => self.search_pool.start_review(*job),
                Action::StopReview => self.search_pool.stop_review(),
                Action::FindUnreviewed(before) => self.find_unreviewed(before),
                Action::ReadBook => self.read_book(),
                Action::Save(change) => self.save(change),
                Action::Measure(measurement) => self.runtime.status.measure(&measurement),
                Action::Notify(notice) => notice.publish(),
                Action::Report(request, report) => {
                    if let Some(report_to) = self.awaited_reports.remove(&request) {
                        let _ = report_to.send(report);
                    }
                }
                Action::Exit(exit) => flow = ControlFlow::Break(exit),
            }
        }
        self.search_pool.share_cores();
        flow
    }

    fn save(&self, mut change: Change) {
        if let Change::Game(record) = &mut change
            && self.runtime.is_local
        {
            let info = &mut record.info;
            (info.url, info.rating, info.opponent_rating) = Default::default();
        }
        self.writer.save(change);
    }

    /// Tries until it succeeds.
    pub fn read_remembered_later(&self, account: &Account) {
        let (history, account) = (self.runtime.history.clone(), account.clone());
        let inbox = self.inbox.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(READ_RETRY_INTERVAL).await;
                if let Ok(remembered) = read_remembered(&history, &account, true).await {
                    return inbox
                        .send(Input::RememberedLate(Box::new(remembered)))
                        .await;
                }
            }
        });
    }

    /// A history that cannot be read has none. The writer reports such trouble.
    fn find_unreviewed(&self, before: Option<ListPosition>) {
        let history = self.runtime.history.clone();
        let inbox = self.inbox.clone();
        tokio::task::spawn_blocking(move || {
            let reader = Reader::open(&history).ok().flatten();
            let records = reader.and_then(|reader| reader.unreviewed(before.as_ref()).ok());
            inbox.send_from_thread(Input::Unreviewed(records.unwrap_or_default()));
        });
    }

    /// A large book takes most of a second, so play goes on meanwhile with the one in use.
    fn read_book(&self) {
        let history = self.runtime.history.clone();
        let inbox = self.inbox.clone();
        tokio::task::spawn_blocking(move || {
            if let Some(book) = read_book(&history) {
                inbox.send_from_thread(Input::BookRead(Box::new(book)));
            }
        });
    }

    fn call(&mut self, serial: Serial, call: Call) {
        let client = self.client.clone();
        let inbox = self.inbox.clone();
        self.spawn(serial, async move {
            let reply = client.call_within(&call, CALL_TIMEOUT).await;
            inbox.send(Input::Reply(serial, reply)).await;
        });
    }

    fn open(&mut self, serial: Serial, call: Call) {
        let client = self.client.clone();
        let inbox = self.inbox.clone();
        self.spawn(serial, async move {
            let mut events = std::pin::pin!(client.stream(&call));
            while let Some(event) = events.next().await {
                inbox.send(Input::Stream(serial, event)).await;
            }
        });
    }

    fn spawn(&mut self, serial: Serial, request: impl Future<Output = ()> + Send + 'static) {
        self.requests.retain(|_, task| !task.is_finished());
        self.requests
            .insert(serial, tokio::spawn(request).abort_handle());
    }

    pub fn shut_down(self) {
        for task in self.requests.values() {
            task.abort();
        }
        drop(self.search_pool);
        self.writer.close(SAVE_TIMEOUT);
    }
}
