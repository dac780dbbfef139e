//! `thrice trial`: one short game on the real server, and a verdict on each assumption.

mod fields;
mod game;
mod transcript;
mod verdicts;

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use futures::FutureExt;
use futures::future::FusedFuture;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::signals::{on_each_hang_up, stop_signal};
use crate::bot::runtime::Runtime;
use crate::cli::control::{self, Request};
use crate::config::Settings;
use crate::config::settings::LogLevel;
use crate::lichess::account::{self, Account};
use crate::lichess::wire::{self, UserStatus};
use crate::lichess::{Call, Token};
use crate::store::Location;
use game::TrialGame;
use transcript::Recorder;
use verdicts::{Doubt, Evidence, Verdict};

/// All of it, with a little to spare for the process to start and end within two minutes.
const TIME_LIMIT: Duration = Duration::from_secs(115);
const SIGN_IN_LIMIT: Duration = Duration::from_secs(30);
/// Lichess sends one every 7 s.
const LONGEST_KEEP_ALIVE_GAP: Duration = Duration::from_secs(10);
const GREETING: &str = "This is a trial of thrice";
/// In the data folder. It has the last trial in which something did not hold.
pub const TRANSCRIPT_FILE: &str = "trial.txt";

pub async fn run(settings: Settings, token: Token) -> anyhow::Result<()> {
    let began = Instant::now();
    let mut stop = pin!(stop_or_hang_up()?.fuse());
    let data_dir = settings.storage.data_dir.clone();
    let (mut bot, _logger) = super::run::assemble(for_trial(settings), token)?;
    let recorder = Arc::new(Recorder::default());
    bot.observer = Some(recorder.clone());
    // The game stays out of the scores and the book.
    bot.history = Location::Memory;

    let account = tokio::select! {
        signed_in = timeout(SIGN_IN_LIMIT, sign_in(&bot, &recorder)) => {
            signed_in.context("Lichess does not answer; check LICHESS_URL and the network")??
        }
        () = &mut stop => bail!("interrupted"),
    };
    let trial = TrialGame {
        bot: &bot,
        account: &account,
        recorder: &recorder,
        began,
    };
    let game = trial.start().await?;
    say!(
        "Playing a short casual game against Lichess's computer: {}/{game}",
        bot.client.url()
    );
    let played = trial.play(&game, &mut stop).await;
    if stop.is_terminated() {
        return played;
    }
    tokio::select! {
        () = trial.look_back(&game) => {}
        () = &mut stop => bail!("interrupted; the trial's game is over"),
    }

    let transcript = recorder.transcript();
    let mut verdicts = Evidence::new(&transcript, &game, &account).verdicts();
    if let Err(error) = played {
        verdicts.push(("the game", Err(Doubt::Failed(format!("{error:#}")))));
    }
    let (lines, doubts) = summarise(verdicts);
    say!("{lines}");
    if doubts == 0 {
        say!("All held. Start with `thrice run`.");
        return Ok(());
    }
    let version = env!("CARGO_PKG_VERSION");
    let text = format!(
        "thrice {version}\n{lines}\n\n{}",
        transcript.to_text(&account.name)
    );
    let what_to_send = match save(&text, &data_dir) {
        Ok(file) => format!("{}, which has all that Lichess sent", file.display()),
        Err(error) => format!("this output (the details cannot be saved: {error})"),
    };
    bail!(
        "not all held. If a second trial says the same, please send thrice's maintainers \
         {what_to_send}"
    )
}

/// Quick moves on one core, so as to take little from a running bot, and a line of chat.
fn for_trial(mut settings: Settings) -> Settings {
    let engine = &mut settings.engine;
    engine.max_move_time = engine.max_move_time.min(Duration::from_millis(300));
    engine.hash_mb = engine.hash_mb.min(16);
    engine.threads = 1;
    engine.ponder = false;
    settings.challenge.concurrency = 1;
    settings.chat.greeting = GREETING.to_owned();
    settings.chat.goodbye = String::new();
    settings.review.chat = false;
    settings.review.games = false;
    if settings.log.level == LogLevel::Info {
        settings.log.level = LogLevel::Warn;
    }
    settings
}

/// Closing the terminal must not leave the game running either.
fn stop_or_hang_up() -> std::io::Result<impl Future<Output = ()>> {
    let stop = stop_signal()?;
    let hang_up = Arc::new(Notify::new());
    let notifier = Arc::clone(&hang_up);
    on_each_hang_up(move || {
        notifier.notify_one();
        std::future::ready(())
    })?;
    Ok(async move {
        tokio::select! { () = stop => {}, () = hang_up.notified() => {} }
    })
}

/// Also opens the event stream, unless that could cut off a running bot.
async fn sign_in(bot: &Runtime, recorder: &Arc<Recorder>) -> anyhow::Result<Account> {
    let client = bot.client.clone();
    let account = account::verify(&client).await?;
    let _ = recorder.call(&client, Call::Account).await;
    let status = recorder
        .call(&client, Call::UserStatus(account.id.clone()))
        .await;
    let users = status
        .ok()
        .and_then(|body| wire::read::<Vec<UserStatus>>(&body).flawless().ok());
    let is_offline = matches!(users.as_deref(), Some([user]) if !user.online);
    let runs_here = control::ask(&bot.settings.storage.data_dir, &Request::Status).await;
    if is_offline && matches!(runs_here, Ok(None)) {
        let recorder = Arc::clone(recorder);
        tokio::spawn(async move { recorder.listen(&client, Call::EventStream, |_| false).await });
    }
    Ok(account)
}

/// A line for each verdict, and how many of them leave a doubt.
fn summarise(verdicts: Vec<(&str, Verdict)>) -> (String, usize) {
    let mut lines = Vec::new();
    let mut doubts = 0;
    for (subject, verdict) in verdicts {
        doubts += usize::from(matches!(
            verdict,
            Err(Doubt::Failed(_) | Doubt::NotShown(_))
        ));
        lines.push(match verdict {
            Ok(found) => format!("ok: {subject}: {found}"),
            Err(Doubt::Failed(found)) => format!("FAILED: {subject}: {found}"),
            Err(Doubt::NotShown(why)) => format!("NOT SHOWN: {subject}: {why}"),
            Err(Doubt::Skipped(why)) => format!("skipped: {subject}: {why}"),
        });
    }
    (lines.join("\n"), doubts)
}

fn save(text: &str, data_dir: &Path) -> std::io::Result<PathBuf> {
    std::fs::create_dir_all(data_dir)?;
    let file = data_dir.join(TRANSCRIPT_FILE);
    crate::util::whole_file::replace(&file, text.as_bytes())?;
    Ok(file)
}
