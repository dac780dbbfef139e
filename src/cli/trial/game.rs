//! The course of the trial's game. The bot plays it; around that, the trial makes the calls that a
//! short game might not need, and sees to it that the game ends.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, bail};
use futures::FutureExt;
use futures::future::FusedFuture;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::transcript::{HeardState, Recorder};
use super::{LONGEST_KEEP_ALIVE_GAP, TIME_LIMIT};
use crate::bot::runtime::Runtime;
use crate::lichess::account::Account;
use crate::lichess::wire::{self, GameSummary, Playing, StartedGame};
use crate::lichess::{Call, Failure, GameAction, Id, Reply, StreamEvent, trial_game};

/// From the start of the trial: when play is cut short, and when resigning is given up.
const PLAY_UNTIL: Duration = Duration::from_secs(70);
const RESIGN_UNTIL: Duration = Duration::from_secs(95);
/// A game in which nobody has moved for this long has shown all that it will.
const STALLED_AFTER: Duration = Duration::from_secs(15);
/// How long the end of the game may take to show on a stream.
const END_DELAY: Duration = Duration::from_secs(3);
/// Lichess's lists follow a game with some delay, so they get this many tries.
const TRIES: usize = 4;
const RETRY: Duration = Duration::from_secs(1);
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

pub struct TrialGame<'a> {
    pub bot: &'a Runtime,
    pub account: &'a Account,
    pub recorder: &'a Recorder,
    pub began: Instant,
}

impl TrialGame<'_> {
    async fn call(&self, call: Call) -> Reply {
        self.recorder.call(&self.bot.client, call).await
    }

    /// None if the list cannot be had.
    async fn running_games(&self) -> Option<Vec<GameSummary>> {
        let reply = self.call(Call::Playing).await.ok()?;
        wire::read::<Playing>(&reply).value?.games()
    }

    async fn is_listed_as_running(&self, game: &Id) -> bool {
        let games = self.running_games().await.unwrap_or_default();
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
        let games = self.running_games().await.unwrap_or_default();
        let started = games.iter().find(|game| game.is_trial() && !game.has_moved);
        started
            .and_then(GameSummary::id)
            .cloned()
            .with_context(|| format!("cannot start a game against Lichess's computer: {why}"))
    }

    /// Plays until the game is over or has shown enough, or until `stop`, and then resigns.
    pub async fn play(&self, game: &Id, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let mut bot = pin!(
            self.bot
                .play_one(self.account.clone(), game.clone(), pending())
                .fuse()
        );
        let mut bot_has_begun = false;
        let playing = async {
            self.look_before_first_move(game).await;
            bot_has_begun = true;
            tokio::select! {
                outcome = &mut bot => outcome.map(drop),
                () = self.list_in_mid_game() => Ok(()),
                () = self.await_stall() => Ok(()),
            }
        };
        let played = tokio::select! {
            biased;
            () = stop => Err(anyhow::anyhow!("interrupted; the trial's game is over")),
            () = sleep_until(self.began + PLAY_UNTIL) => Ok(()),
            played = playing => played,
        };
        let resigned = timeout_at(self.began + RESIGN_UNTIL, self.resign_if_running(game)).await;
        if resigned != Ok(true) {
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
        let stream = Call::GameStream(game.clone());
        let listening = self
            .recorder
            .listen(&self.bot.client, stream, is_keep_alive);
        let _ = timeout(LONGEST_KEEP_ALIVE_GAP, listening).await;
        self.running_games().await;
    }

    fn latest_state(&self) -> Option<HeardState> {
        self.recorder.transcript().states().pop()
    }

    fn plies(&self) -> usize {
        self.latest_state().map_or(0, |heard| heard.plies())
    }

    /// Asks once, when the clocks have started. It never finishes.
    async fn list_in_mid_game(&self) {
        while self.plies() < 3 {
            sleep(WATCH_INTERVAL).await;
        }
        self.running_games().await;
        pending::<()>().await;
    }

    async fn await_stall(&self) {
        let (mut plies, mut moved_at) = (0, Instant::now());
        while moved_at.elapsed() < STALLED_AFTER {
            sleep(RETRY).await;
            if self.plies() > plies {
                (plies, moved_at) = (self.plies(), Instant::now());
            }
        }
    }

    /// Returns whether the game is over. Before both sides have moved, resigning aborts it.
    async fn resign_if_running(&self, game: &Id) -> bool {
        if self
            .latest_state()
            .is_some_and(|heard| heard.state.ending().is_some())
        {
            return true;
        }
        for _ in 0..TRIES {
            // Lichess refuses it if the game is over.
            let reply = self
                .call(Call::Game(game.clone(), GameAction::Resign))
                .await;
            let has_arrived = reply.err().is_none_or(|failure| failure.is_bad_request());
            if has_arrived && !self.is_listed_as_running(game).await {
                return true;
            }
            sleep(RETRY).await;
        }
        false
    }

    /// Asks for all that tells of a finished game, for as long as the trial's time allows.
    pub async fn look_back(&self, game: &Id) {
        let look = async {
            let stream = Call::GameStream(game.clone());
            let listening = self.recorder.listen(&self.bot.client, stream, |_| false);
            let _ = timeout(LONGEST_KEEP_ALIVE_GAP / 2, listening).await;
            for _ in 0..TRIES {
                if !self.is_listed_as_running(game).await {
                    break;
                }
                sleep(RETRY).await;
            }
            let finished_games = Call::UserGames {
                user: self.account.id.clone(),
                since_ms: None,
                until_ms: None,
                max: 10,
            };
            for _ in 0..TRIES {
                let reply = self.call(finished_games.clone()).await;
                if !reply.is_ok_and(|body| !body.contains(game.as_str())) {
                    break;
                }
                sleep(RETRY).await;
            }
            let _ = self.call(Call::ExportGame(game.clone())).await;
        };
        let _ = timeout_at(self.began + TIME_LIMIT, look).await;
    }
}
