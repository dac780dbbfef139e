//! `thrice trial`: one short game on the real server, and a verdict on each assumption.

mod game;
mod verdicts;

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use futures::FutureExt;
use futures::future::FusedFuture;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::signals::{on_each_hang_up, stop_signal};
use crate::bot::recording::Sink;
use crate::bot::recording::entry::{Entry, Record};
use crate::bot::recording::private::Secrets;
use crate::bot::runtime::Runtime;
use crate::cli::control::{self, Request};
use crate::config::settings::LogLevel;
use crate::config::{Machine, Settings};
use crate::lichess::account::{self, Account};
use crate::lichess::wire::{self, UserStatus};
use crate::lichess::{Call, Token};
use crate::status::alerts::webhook;
use crate::store::Location;
use crate::util::text::printable;
use game::Trial;
use verdicts::{Evidence, Untested, Verdict};

/// Up to the verdicts. It leaves time to post them and end within two minutes.
const TIME_LIMIT: Duration = Duration::from_secs(110);
const SIGN_IN_LIMIT: Duration = Duration::from_secs(30);
/// Lichess sends one every 7 s.
const LONGEST_KEEP_ALIVE_GAP: Duration = Duration::from_secs(10);
const GREETING: &str = "This is a trial of thrice";
/// The records are read only at the end. A trial makes a few thousand.
const MAX_RECORDS: usize = 50_000;
/// The characters saved of one record.
const MAX_SAVED: usize = 8000;
/// In the data folder. It has the last trial in which something did not hold.
pub const FILE: &str = "trial.txt";

pub async fn run(settings: Settings, token: Token) -> anyhow::Result<()> {
    let began = Instant::now();
    let mut stop = pin!(stop_or_hang_up()?.fuse());
    let settings = for_trial(settings);
    Machine::detect().ensure_memory(&settings)?;
    let secrets = Secrets::new(Some(token.clone()), Some(&settings));
    let (sink, records) = Sink::with_capacity(MAX_RECORDS);
    let _logger = super::logging::start(&settings.log, {
        let sink = sink.clone();
        move |notice| sink.add(Entry::of_notice(&notice))
    })?;
    let mut bot = Runtime::new(settings, token, Arc::default())?;
    bot.recorder = Some(sink.clone());
    // The game stays out of the scores and the book.
    bot.history = Location::Memory;
    let trial = Arc::new(Trial { bot, sink, began });

    let (account, has_event_stream) = tokio::select! {
        signed_in = timeout(SIGN_IN_LIMIT, sign_in(&trial)) => {
            signed_in.context("Lichess does not answer; check LICHESS_URL and the network")??
        }
        () = &mut stop => bail!("interrupted"),
    };
    if has_event_stream {
        let trial = Arc::clone(&trial);
        tokio::spawn(async move { trial.listen(Call::EventStream, |_| false).await });
    }
    let game = trial.start().await?;
    let url = trial.bot.client.url();
    say!("Playing a short casual game against Lichess's computer: {url}/{game}");
    let played = trial.play(&account, &game, &mut stop).await;
    if stop.is_terminated() {
        return played;
    }
    let final_replies = tokio::select! {
        replies = trial.look_back(&account, &game) => replies,
        () = &mut stop => bail!("interrupted; the trial's game is over"),
    };

    let records: Vec<Record> = records.try_iter().map(|record| *record).collect();
    let evidence = Evidence {
        records: &records,
        final_replies,
        has_event_stream,
        game: &game,
        account: &account,
    };
    let mut verdicts = evidence.verdicts();
    verdicts.extend(played.err().map(|error| ("the game", Err(error))));
    let (lines, failed) = summarise(verdicts);
    say!("{lines}");
    let alerts_work = post_verdict(&failed, &account, &trial.bot.settings).await?;
    if failed.is_empty() {
        ensure!(
            alerts_work,
            "the game went well, but alerts would not arrive; check alerts.webhook"
        );
        say!("All held. Start with `thrice run`.");
        return Ok(());
    }
    let data_dir = &trial.bot.settings.storage.data_dir;
    let what_to_send = match save(&lines, records, &secrets, data_dir) {
        Ok(()) => format!("the recording in {}", data_dir.join(FILE).display()),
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

/// Also says whether the event stream can be opened without cutting off a running bot.
async fn sign_in(trial: &Trial) -> anyhow::Result<(Account, bool)> {
    let account = account::verify(&trial.bot.client).await?;
    let status = trial.call(Call::UserStatus(account.id.clone())).await;
    let users = wire::read::<Vec<UserStatus>>(&status.unwrap_or_default()).flawless();
    let is_offline = matches!(users.as_deref(), Ok([user]) if !user.online);
    let runs_here = control::ask(&trial.bot.settings.storage.data_dir, &Request::Status).await;
    Ok((account, is_offline && matches!(runs_here, Ok(None))))
}

/// A line for each verdict, and the subjects that were meant to hold and did not.
fn summarise(verdicts: Vec<(&str, Verdict)>) -> (String, Vec<&str>) {
    let (mut lines, mut failed) = (Vec::new(), Vec::new());
    for (subject, verdict) in verdicts {
        let (label, is_fine) = match verdict.as_ref().map_err(|error| error.downcast_ref()) {
            Ok(_) => ("ok", true),
            Err(Some(Untested::SkippedEventStream)) => ("skipped", true),
            Err(Some(Untested::NotShown(_))) => ("NOT SHOWN", false),
            Err(None) => ("FAILED", false),
        };
        if !is_fine {
            failed.push(subject);
        }
        let found = verdict.unwrap_or_else(|error| format!("{error:#}"));
        lines.push(format!("{label}: {subject}: {found}"));
    }
    (lines.join("\n"), failed)
}

/// Prints how that went, and returns false if there is a webhook that did not take it.
async fn post_verdict(
    failed: &[&str],
    account: &Account,
    settings: &Settings,
) -> anyhow::Result<bool> {
    let Some(address) = settings.alerts.webhook.url().cloned() else {
        say!("skipped: alerts: alerts.webhook is not set");
        return Ok(true);
    };
    let verdict = match failed {
        [] => "All held".to_owned(),
        _ => format!("Not all held: {}", failed.join(", ")),
    };
    let text = format!("thrice ({}): trial: {verdict}", account.name);
    let posted = tokio::task::spawn_blocking(move || webhook::post(&address, &text)).await?;
    match &posted {
        Ok(()) => say!("ok: alerts: the webhook took this verdict; see that it shows there"),
        Err(error) => say!("FAILED: alerts: {error:#}"),
    }
    Ok(posted.is_ok())
}

fn save(
    verdicts: &str,
    records: Vec<Record>,
    secrets: &Secrets,
    data_dir: &Path,
) -> std::io::Result<()> {
    let mut text = format!("thrice {}\n{verdicts}\n\n", env!("CARGO_PKG_VERSION"));
    for mut record in records {
        secrets.clean(&mut record.entry);
        text += &(printable(&secrets.hide(&record.to_line()), MAX_SAVED) + "\n");
    }
    std::fs::create_dir_all(data_dir)?;
    crate::util::whole_file::replace(&data_dir.join(FILE), text.as_bytes())
}
