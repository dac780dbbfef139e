//! What the bot reads from its history when it starts.

use std::sync::Arc;

use anyhow::bail;

use crate::bot::context::Context;
use crate::bot::lobby::preview;
use crate::bot::memory::persistent_state::{Remembered, StartupState, UnreadableState};
use crate::config::Settings;
use crate::engine::book::Book;
use crate::lichess::account::Account;
use crate::status::reasons::FieldRow;
use crate::store::{self, Filter, GameInfo, Location, Reader, Refusal, ledger};
use crate::util::problem::Problem;
use crate::util::time::Now;

/// Without an account, the unfinished games of any account are given.
pub fn read_startup_state(
    history: &Location,
    account: Option<&str>,
) -> anyhow::Result<StartupState> {
    let Some(reader) = Reader::open(history)? else {
        return Ok(StartupState::default());
    };
    Ok(StartupState {
        experience: or_without("what past games taught", reader.experience()),
        unfinished: or_without("the unfinished games", reader.unfinished(account)),
    })
}

/// Fails if a newer thrice has used this history. This one could neither obey nor save its
/// blocks and limits. Any other trouble with the history lets play go on.
pub fn refuse_newer_data(history: &Location) -> anyhow::Result<()> {
    let reader = match Reader::open(history) {
        Ok(Some(reader)) => reader,
        Err(error) if matches!(Refusal::of(&error), Some(Refusal::Newer(_))) => return Err(error),
        Ok(None) | Err(_) => return Ok(()),
    };
    for json in reader.memories().unwrap_or_default() {
        if let Err(newer @ UnreadableState::Newer(_)) = Remembered::from_json(&json, Now::read()) {
            bail!("cannot use the history database {history}: {newer}");
        }
    }
    Ok(())
}

/// What the account's earlier runs left. It is read on another thread, as the disk may be slow.
/// With `is_late` an earlier try has failed, so the startup state is read again too.
pub async fn read_remembered(
    history: &Location,
    account: &Account,
    is_late: bool,
) -> anyhow::Result<Remembered> {
    let (history, account) = (history.clone(), account.id.to_string());
    let read = move || {
        let Some(reader) = Reader::open(&history)? else {
            return Ok(Remembered::default());
        };
        let games = latest_games(&reader, &account)?;
        let state = match reader.memory(&account)? {
            Some(json) => parse_or_set_aside(&json, &history, &account)?,
            None => Remembered::default(),
        };
        let startup = is_late
            .then(|| read_startup_state(&history, Some(&account)))
            .transpose()?;
        Ok(Remembered {
            games,
            startup,
            ..state
        })
    };
    tokio::task::spawn_blocking(read).await?
}

/// For the ledger, newest first.
fn latest_games(reader: &Reader, account: &str) -> anyhow::Result<Vec<GameInfo>> {
    let mut games = reader.latest(&Filter::default(), ledger::MAX_GAMES as u32)?;
    games.retain(|game| game.account.eq_ignore_ascii_case(account));
    Ok(games)
}

/// Gives `cx` what the account's bot knows, so that a command can answer as that bot would.
pub fn read_knowledge(reader: &Reader, account: &str, cx: &mut Context) -> anyhow::Result<()> {
    if let Some(json) = reader.memory(account)? {
        *cx.state.edit() = Remembered::from_json(&json, cx.timers.both_clocks())?.state;
    }
    for game in latest_games(reader, account)?.iter().rev() {
        cx.enter_past_game(game);
    }
    Ok(())
}

/// The rows of `thrice rivals`, for the account that ran last.
pub fn read_field(reader: &Reader, settings: Arc<Settings>) -> anyhow::Result<Vec<FieldRow>> {
    let Some(account) = reader.latest_account()? else {
        return Ok(Vec::new());
    };
    let mut cx = Context::new(settings, fastrand::Rng::new(), Now::read());
    read_knowledge(reader, &account, &mut cx)?;
    Ok(preview::field(account, reader.bot_records()?, &cx))
}

/// Damaged state is set aside, and counts as none.
fn parse_or_set_aside(json: &str, history: &Location, account: &str) -> anyhow::Result<Remembered> {
    match Remembered::from_json(json, Now::read()) {
        Err(UnreadableState::Damaged(error)) => {
            store::set_memory_aside(history, account)?;
            let text = format!(
                "the blocks, levels and limits remembered for {account} are damaged ({error}), so \
                 they start afresh. The table set_aside_memory of {history} has the old text"
            );
            Problem::StorageReplaced.notice(text).publish();
            Ok(Remembered::default())
        }
        result => Ok(result?),
    }
}

/// The embedded book with the stored entries. None if there are none. The start has already
/// reported a history that cannot be opened.
pub fn read_book(history: &Location) -> Option<Book> {
    let reader = Reader::open(history).ok()??;
    or_without("the stored book", reader.book())
}

pub fn or_without<T: Default>(part: &str, read: anyhow::Result<T>) -> T {
    read.unwrap_or_else(|error| {
        let text = format!("starting without {part}: {error}");
        Problem::History.notice(text).publish();
        T::default()
    })
}
