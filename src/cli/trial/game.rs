//! The course of the trial's game. The bot plays it; around that, the trial makes the calls that a
//! short game might not need, and sees to it that the game ends.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures::future::FusedFuture;
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::{LONGEST_KEEP_ALIVE_GAP, TIME_LIMIT};
use crate::bot::recording::Sink;
use crate::bot::recording::entry::{Body, Entry, Nanos, RecordedInput, Step};
use crate::bot::recording::recorder::on_stream;
use crate::bot::runtime::Runtime;
use crate::lichess::account::Account;
use crate::lichess::wire::{self, GameSummary, Playing, StartedGame};
use crate::lichess::{Call, Failure, GameAction, Id, Reply, StreamEvent, trial_game};
use crate::store::Outcome;
use crate::util::time::Moment;

/// From the start of the trial: when play is cut short, and when resigning is given up.
const PLAY_UNTIL: Duration = Duration::from_secs(70);
const RESIGN_UNTIL: Duration = Duration::from_secs(95);
/// A game in which nobody has moved for this long has shown all that it will.
const STALLED_AFTER: Duration = Duration::from_secs(15);
/// How long the end of the game may take to show on a stream.
const END_DELAY: Duration = Duration::from_secs(3);
const CALL_TIMEOUT: Duration = Duration::from_secs(8);
/// Lichess's lists follow a game with some delay, so they get this many tries.
const TRIES: usize = 4;
const RETRY: Duration = Duration::from_secs(1);
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

pub struct Trial {
    pub bot: Runtime,
    /// The trial's own calls and streams are recorded beside the bot's, with no serial number.
    pub sink: Sink,
    pub began: Instant,
}

/// What the server says of the game once it is over.
pub struct FinalReplies {
    pub export: Reply,
    pub finished_games: Reply,
}

impl Trial {
    fn record(&self, call: &Call, input: RecordedInput) {
        self.sink.add(Entry::Step(Box::new(Step {
            at: Nanos::of(Moment::now()),
            game: call.game().cloned(),
            input,
            ..Step::default()
        })));
    }

    pub async fn call(&self, call: Call) -> Reply {
        let reply = self.bot.client.call_within(&call, CALL_TIMEOUT).await;
        let input = match reply.clone() {
            Ok(body) => RecordedInput::Reply(Some(call.kind()), Body::of(body)),
            Err(failure) => RecordedInput::Failed(Some(call.kind()), failure),
        };
        self.record(&call, input);
        reply
    }

    /// Reads a stream until it closes, or up to the first event that `is_last`.
    pub async fn listen(&self, call: Call, is_last: fn(&StreamEvent) -> bool) {
        let mut events = pin!(self.bot.client.stream(&call));
        while let Some(event) = events.next().await {
            self.record(&call, on_stream(&event, Some(call.kind())));
            if is_last(&event) {
                break;
            }
        }
    }

    /// Empty if the list cannot be had.
    async fn running_games(&self) -> Vec<GameSummary> {
        let reply = self.call(Call::Playing).await.unwrap_or_default();
        let games = wire::read(&reply).value.and_then(Playing::games);
        games.unwrap_or_default()
    }

    async fn is_listed_as_running(&self, game: &Id) -> bool {
        let games = self.running_games().await;
        games.iter().any(|listed| listed.id() == Some(game))
    }

    /// A call that failed may still have started the game, which the list of games then shows.
    pub async fn start(&self) -> anyhow::Result<Id> {
        let why = match self.call(trial_game::START).await {
            Ok(body) => match wire::read::<StartedGame>(&body).flawless() {
                Ok(started) => return started.id.context("the game has no id"),
                Err(unreadable) => unreadable.to_string(),
            },
            Err(Failure::Indeterminate(why)) => why,
            Err(failure) => bail!(
                "cannot start a game against Lichess's computer: {failure}. Lichess allows 20 a day"
            ),
        };
        let games = self.running_games().await;
        let started = games.iter().find(|game| game.is_trial() && !game.has_moved);
        started
            .and_then(GameSummary::id)
            .cloned()
            .with_context(|| format!("cannot start a game against Lichess's computer: {why}"))
    }

    /// Plays until the game is over or has shown enough, or until `stop`, and then resigns.
    pub async fn play(
        &self,
        account: &Account,
        game: &Id,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let bot = self.bot.play_one(account.clone(), game.clone(), pending());
        let mut bot = pin!(bot.fuse());
        let mut bot_has_begun = false;
        let playing = async {
            self.look_before_first_move(game).await;
            bot_has_begun = true;
            tokio::select! {
                outcome = &mut bot => outcome,
                () = self.watch_until_stalled() => Ok(Outcome::Playing),
            }
        };
        let played = tokio::select! {
            biased;
            () = stop => Err(anyhow!("interrupted; the trial's game is over")),
            () = sleep_until(self.began + PLAY_UNTIL) => Ok(Outcome::Playing),
            played = playing => played,
        };
        let has_result = matches!(played, Ok(Outcome::Win | Outcome::Draw | Outcome::Loss));
        if !has_result && timeout_at(self.began + RESIGN_UNTIL, self.resign(game)).await != Ok(true)
        {
            let url = self.bot.client.url();
            bail!("cannot resign the trial's game; please do so at {url}/{game}");
        }
        played?;
        if bot_has_begun && !bot.is_terminated() {
            let _ = timeout(END_DELAY, bot).await;
        }
        Ok(())
    }

    /// No clock runs yet, and the game itself could end before the first keep-alive.
    async fn look_before_first_move(&self, game: &Id) {
        let is_keep_alive = |event: &StreamEvent| *event == StreamEvent::Line(Ok(String::new()));
        let listening = self.listen(Call::GameStream(game.clone()), is_keep_alive);
        let _ = timeout(LONGEST_KEEP_ALIVE_GAP, listening).await;
        self.running_games().await;
    }

    /// Meanwhile it asks for the list of games once, when the clocks have started.
    async fn watch_until_stalled(&self) {
        let (mut plies, mut moved_at) = (0, Instant::now());
        while moved_at.elapsed() < STALLED_AFTER {
            sleep(WATCH_INTERVAL).await;
            let snapshot = self.bot.status.snapshot();
            let latest = snapshot.games.first().map_or(0, |game| game.position.ply);
            if plies < 3 && latest >= 3 {
                self.running_games().await;
            }
            if latest > plies {
                (plies, moved_at) = (latest, Instant::now());
            }
        }
    }

    /// Returns whether the game is over. Before both sides have moved, resigning aborts it.
    async fn resign(&self, game: &Id) -> bool {
        let resignation = Call::Game(game.clone(), GameAction::Resign);
        for _ in 0..TRIES {
            // Lichess refuses it if the game is over.
            let failure = self.call(resignation.clone()).await.err();
            let has_arrived = failure.is_none_or(|failure| failure.is_bad_request());
            if has_arrived && !self.is_listed_as_running(game).await {
                return true;
            }
            sleep(RETRY).await;
        }
        false
    }

    /// Asks for all that tells of a finished game. None if the trial's time runs out.
    pub async fn look_back(&self, account: &Account, game: &Id) -> Option<FinalReplies> {
        let look = async {
            let listening = self.listen(Call::GameStream(game.clone()), |_| false);
            let _ = timeout(LONGEST_KEEP_ALIVE_GAP / 2, listening).await;
            for _ in 0..TRIES {
                if !self.is_listed_as_running(game).await {
                    break;
                }
                sleep(RETRY).await;
            }
            FinalReplies {
                finished_games: self.finished_games_with(account, game).await,
                export: self.call(Call::ExportGame(game.clone())).await,
            }
        };
        timeout_at(self.began + TIME_LIMIT, look).await.ok()
    }

    /// Asks again while the list lacks the game.
    async fn finished_games_with(&self, account: &Account, game: &Id) -> Reply {
        let call = Call::UserGames {
            user: account.id.clone(),
            since_ms: None,
            until_ms: None,
            max: 10,
        };
        for _ in 1..TRIES {
            let body = self.call(call.clone()).await?;
            if body.contains(game.as_str()) {
                return Ok(body);
            }
            sleep(RETRY).await;
        }
        self.call(call).await
    }
}
