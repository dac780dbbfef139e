//! The thin layer between the bot and the world: HTTP, search threads, storage and the clock.

mod executor;
mod remote;
mod review_thread;
mod search_pool;
mod search_thread;
mod sign_in;
mod startup_state;

use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use tokio::sync::mpsc;

pub use remote::{Commands, Remote};
pub use startup_state::{read_field, read_knowledge, refuse_newer_data};

use crate::bot::Bot;
use crate::bot::context::Context;
use crate::bot::context::message::{Action, Exit, Input};
use crate::bot::recording::Sink;
use crate::bot::recording::recorder::Recorder;
use crate::config::Settings;
use crate::lichess::account::{Account, AccountError};
use crate::lichess::{Client, Id, Token};
use crate::status::{Snapshot, Status};
use crate::store::{Location, Outcome};
use crate::util::time::{self, Moment, Now};
use executor::Executor;
use sign_in::sign_in;
use startup_state::{or_without, read_remembered, read_startup_state};

/// Inputs that may wait for the bot. Past this, streams are simply read more slowly.
const MAX_INPUTS: usize = 256;
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(200);
/// How long an open page gets to read why the bot is exiting.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// A page that is waiting to hear of a stop needs only this. Running games wait for a restart.
const TIME_TO_ANSWER_A_PAGE: Duration = Duration::from_millis(30);
/// If signing in takes longer than this, running games are resumed meanwhile.
const SIGN_IN_HEAD_START: Duration = Duration::from_millis(500);

/// The way in to the bot. Each input is stamped with its arrival, which deadlines count from.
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

    /// Waits for room.
    fn send_from_thread(&self, input: Input) {
        let _ = self.0.blocking_send((input, Instant::now()));
    }

    /// For search threads. If the input is dropped, the game's deadline covers for it.
    fn offer(&self, input: Input) {
        let _ = self.0.try_send((input, Instant::now()));
    }
}

pub struct Runtime {
    pub settings: Arc<Settings>,
    pub client: Client,
    pub status: Arc<Status>,
    pub history: Location,
    pub recorder: Option<Sink>,
    /// The server is a stand-in in this process, so its addresses and ratings are not stored.
    pub is_local: bool,
}

impl Runtime {
    pub fn new(settings: Settings, token: Token, status: Arc<Status>) -> anyhow::Result<Self> {
        Ok(Self {
            client: Client::new(settings.lichess.url.clone(), token)?,
            history: Location::in_folder(&settings.storage.data_dir),
            settings: Arc::new(settings),
            status,
            recorder: None,
            is_local: false,
        })
    }

    /// Plays until `stop` is done and the running games have ended.
    pub async fn run(
        &self,
        stop: impl Future<Output = ()>,
        commands: Commands,
    ) -> anyhow::Result<()> {
        refuse_newer_data(&self.history)?;
        let mut signing_in = pin!(sign_in(&self.client));
        let early = tokio::time::timeout(SIGN_IN_HEAD_START, &mut signing_in).await;
        let account = early.ok().transpose()?;
        let name = account.as_ref().map(|account| account.name.as_str());
        let startup = or_without("the history", read_startup_state(&self.history, name));
        let mut bot = Bot::new(self.context(), startup);
        let signed_in = async {
            match account {
                Some(account) => Ok(account),
                None => signing_in.await,
            }
        };
        self.drive(&mut bot, signed_in, stop, commands).await
    }

    /// Plays one game without opening the event stream.
    pub async fn play_one(
        &self,
        account: Account,
        game: Id,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<Outcome> {
        let name = Some(account.name.as_str());
        let startup = or_without("the history", read_startup_state(&self.history, name));
        let mut bot = Bot::for_one_game(self.context(), startup, game.clone());
        self.drive(&mut bot, async { Ok(account) }, stop, Commands::none())
            .await?;
        Ok(bot.cx.ledger.outcome(&game).unwrap_or(Outcome::Void))
    }

    fn context(&self) -> Context {
        let settings = Arc::clone(&self.settings);
        Context::new(settings, fastrand::Rng::new(), Now::read())
    }

    async fn drive(
        &self,
        bot: &mut Bot,
        signed_in: impl Future<Output = Result<Account, AccountError>>,
        stop: impl Future<Output = ()>,
        mut commands: Commands,
    ) -> anyhow::Result<()> {
        let (inbox, mut inputs) = Inbox::new();
        inbox.offer(Input::Tick);
        let mut executor = Executor::start(self, inbox)?;
        let signed_in = async {
            let account = signed_in.await?;
            let read = read_remembered(&self.history, &account, false)
                .await
                .map(Some);
            let remembered = or_without("the remembered blocks, levels and limits", read);
            Ok((account, remembered.map(Box::new)))
        };
        let mut signed_in = pin!(signed_in.fuse());
        let mut stop = pin!(stop.fuse());
        let mut snapshots = tokio::time::interval(SNAPSHOT_INTERVAL);
        snapshots.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut moment = Moment::EARLIEST;
        let mut recorder = Recorder::default();
        let result = loop {
            let idle_time = bot.next_wake_up() - Moment::now();
            let (input, arrived) = tokio::select! {
                biased;
                account = &mut signed_in => match account {
                    Ok((account, remembered)) => {
                        if remembered.is_none() {
                            executor.read_remembered_later(&account);
                        }
                        // Alerts and the page take the account's name from the snapshot.
                        snapshots.reset_immediately();
                        (Input::SignedIn(account, remembered), Instant::now())
                    }
                    Err(error) => break Err(error),
                },
                () = &mut stop => (Input::Stop, Instant::now()),
                _ = snapshots.tick() => {
                    executor.publish_snapshot(bot);
                    match self.status.take_wanted_review() {
                        Some(record) => (Input::ReviewWanted(Box::new(record)), Instant::now()),
                        None => continue,
                    }
                }
                Some(stamped) = inputs.recv() => stamped,
                Some(command) = commands.0.recv() => match executor.take_command(command, bot) {
                    Some(input) => (input, Instant::now()),
                    None => continue,
                },
                () = tokio::time::sleep(idle_time) => (Input::Tick, Instant::now()),
            };
            moment = moment.max(Moment::now() - arrived.elapsed());
            let unix_time = time::unix_time();
            let now = Now { moment, unix_time };
            let actions = match &self.recorder {
                Some(sink) => recorder.handle(bot, input, now, |entry| sink.add(entry)),
                None => bot.handle(input, now),
            };
            match executor.perform(actions, arrived) {
                ControlFlow::Continue(()) => {}
                ControlFlow::Break(Exit::Done) => break Ok(()),
                ControlFlow::Break(Exit::TokenRevoked) => break Err(AccountError::BadToken),
            }
        };
        // What this run has learned can be saved only together with what earlier ones left.
        if let Some(account) = bot.account_with_unread_state()
            && let Ok(remembered) = read_remembered(&self.history, account, false).await
        {
            let actions = bot.handle(Input::RememberedLate(Box::new(remembered)), Now::read());
            let saves = actions
                .into_iter()
                .filter(|action| matches!(action, Action::Save(_)));
            let _ = executor.perform(saves.collect(), Instant::now());
        }
        self.status.has_stopped.send_replace(result.is_ok());
        executor.shut_down();
        if result.is_ok() && self.status.page_visited_at().is_some() {
            tokio::time::sleep(TIME_TO_ANSWER_A_PAGE).await;
        }
        if let Err(error) = &result {
            self.status.publish(Snapshot {
                exit_reason: Some(error.to_string()),
                ..Snapshot::default()
            });
            tokio::time::sleep(LAST_WORDS).await;
        }
        Ok(result?)
    }
}
