//! The thin layer between the brain and the world: HTTP, search threads, storage and the clock.

mod search_pool;
mod startup_state;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::account::{self, Account, AccountError};
use super::brain::Brain;
use super::context::Context;
use super::message::{Action, Exit, Input, Serial};
use super::outbox::Outbox;
use super::timers::Timers;
use crate::config::Settings;
use crate::lichess::limits::back_off;
use crate::lichess::{Client, Failure, Id};
use crate::status::Status;
use crate::store::{GameRecord, Location, Writer};
use crate::time::Moment;
use search_pool::SearchPool;
use startup_state::StartupState;

/// Inputs that may wait for the brain. Past this, streams are simply read more slowly.
const MAX_INPUTS: usize = 256;
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(200);
const SAVE_PATIENCE: Duration = Duration::from_secs(5);

/// The way in to the brain. Each input is stamped with its arrival, which deadlines count from.
#[derive(Clone)]
struct Inbox(mpsc::Sender<(Input, Instant)>);

impl Inbox {
    fn new() -> (Self, mpsc::Receiver<(Input, Instant)>) {
        let (sender, receiver) = mpsc::channel(MAX_INPUTS);
        (Self(sender), receiver)
    }

    async fn send(&self, input: Input) {
        let _ = self.0.send((input, Instant::now())).await;
    }

    /// For search threads. If the input is dropped, the game's deadline covers for it.
    fn offer(&self, input: Input) {
        let _ = self.0.try_send((input, Instant::now()));
    }
}

pub struct Bot {
    pub settings: Arc<Settings>,
    pub client: Client,
    pub status: Arc<Status>,
    pub history: Location,
}

impl Bot {
    /// Plays until `stop` is done and the running games have ended.
    pub async fn run(&self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let mut stop = std::pin::pin!(stop);
        let account = tokio::select! {
            account = self.sign_in() => account?,
            () = &mut stop => return Ok(()),
        };
        let (context, unfinished) = self.resume(account);
        self.drive(Brain::new(context, unfinished), stop).await
    }

    /// Plays one game without opening the event stream.
    pub async fn play_one(
        &self,
        account: Account,
        game: Id,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let (context, _) = self.resume(account);
        self.drive(Brain::for_one_game(context, game), stop).await
    }

    /// Carries on from what the history holds, and gives the games that were left unfinished.
    fn resume(&self, account: Account) -> (Context, Vec<GameRecord>) {
        let startup = StartupState::read(&self.history, &account);
        let context = Context {
            settings: Arc::clone(&self.settings),
            account,
            rng: fastrand::Rng::new(),
            timers: Timers::at(Moment::now()),
            outbox: Outbox::new(startup.limiter),
            state: startup.state,
            losing_moves: startup.losing_moves,
        };
        (context, startup.unfinished)
    }

    /// Waits out an outage, as a bot that starts with its machine may have no network yet.
    async fn sign_in(&self) -> Result<Account, AccountError> {
        let mut failures = 0;
        loop {
            failures += 1;
            let pause = back_off(
                Duration::from_secs(1),
                Duration::from_secs(30),
                failures,
                &mut fastrand::Rng::new(),
            );
            let result = account::verify(&self.client).await;
            let pause = match &result {
                Err(AccountError::Unreachable {
                    failure: Failure::Indeterminate(_),
                    ..
                }) => pause,
                Err(AccountError::Unreachable {
                    failure: Failure::RateLimited { retry_after },
                    ..
                }) => retry_after
                    .unwrap_or_default()
                    .max(Duration::from_secs(60) + pause),
                _ => return result,
            };
            result.err().iter().for_each(|error| {
                tracing::warn!("{error}; trying again in {:.0} s", pause.as_secs_f64())
            });
            tokio::time::sleep(pause).await;
        }
    }

    async fn drive(&self, mut brain: Brain, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let (inbox, mut inputs) = Inbox::new();
        let mut executor = Executor {
            bot: self,
            search_pool: SearchPool::new(Arc::clone(&self.settings), inbox.clone()),
            writer: Writer::start(self.history.clone())?,
            streams: HashMap::new(),
            inbox,
        };
        let mut stop = std::pin::pin!(futures::FutureExt::fuse(stop));
        let mut snapshots = tokio::time::interval(SNAPSHOT_INTERVAL);
        snapshots.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut now = Moment::EARLIEST;
        executor.inbox.offer(Input::Tick);
        let exit = loop {
            let idle_time = brain.next_wake_up() - Moment::now();
            let (input, arrived) = tokio::select! {
                biased;
                () = &mut stop => (Input::Stop, Instant::now()),
                _ = snapshots.tick() => {
                    self.status.publish(brain.snapshot(Moment::now()));
                    continue;
                }
                Some(stamped) = inputs.recv() => stamped,
                () = tokio::time::sleep(idle_time) => (Input::Tick, Instant::now()),
            };
            now = now.max(Moment::now() - arrived.elapsed());
            if let Some(exit) = brain
                .handle(input, now)
                .into_iter()
                .fold(None, |exit, action| {
                    executor.perform(action, arrived).or(exit)
                })
            {
                break exit;
            }
            executor.search_pool.share_cores();
        };
        executor.streams.values().for_each(AbortHandle::abort);
        drop(executor.search_pool);
        executor.writer.close(SAVE_PATIENCE);
        match exit {
            Exit::Done => Ok(()),
            Exit::TokenRevoked => Err(AccountError::BadToken.into()),
        }
    }
}

/// Carries out actions. None of them waits.
struct Executor<'a> {
    bot: &'a Bot,
    inbox: Inbox,
    search_pool: SearchPool,
    writer: Writer,
    streams: HashMap<Serial, AbortHandle>,
}

impl Executor<'_> {
    fn perform(&mut self, action: Action, since: Instant) -> Option<Exit> {
        match action {
            Action::Call(call) => {
                let (client, inbox) = (self.bot.client.clone(), self.inbox.clone());
                tokio::spawn(async move {
                    let reply = client.call(&call).await;
                    inbox.send(Input::Reply(call, reply)).await;
                });
            }
            Action::Open(serial, call) => {
                let (client, inbox) = (self.bot.client.clone(), self.inbox.clone());
                let task = tokio::spawn(async move {
                    let mut events = std::pin::pin!(client.stream(&call));
                    while let Some(event) = futures::StreamExt::next(&mut events).await {
                        inbox.send(Input::Stream(serial, event)).await;
                    }
                });
                self.streams.retain(|_, task| !task.is_finished());
                self.streams.insert(serial, task.abort_handle());
            }
            Action::Close(serial) => self
                .streams
                .remove(&serial)
                .iter()
                .for_each(AbortHandle::abort),
            Action::Search(game, job) => self.search_pool.start_search(game, *job, since),
            Action::PonderHit(game) => self.search_pool.ponder_hit(&game),
            Action::StopSearch(game) => self.search_pool.stop(&game),
            Action::ReleaseEngine(game) => self.search_pool.release(&game),
            Action::Save(change) => self.writer.save(change),
            Action::Measure(measurement) => self.bot.status.measure(&measurement),
            Action::Exit(exit) => return Some(exit),
        }
        None
    }
}
