//! `thrice check`.

use crate::bot::account;
use crate::config::Settings;
use crate::lichess::{Client, Token};
use crate::store::Location;

/// Never opens the event stream, so it is safe beside a running bot.
pub async fn run(settings: &Settings, token: Token) -> anyhow::Result<()> {
    let _logger = super::logging::start(&settings.log, |_| {})?;
    let Settings {
        engine, challenge, ..
    } = settings;
    say!(
        "ok: settings ({} threads, {} MiB of hash, {} games at once)",
        engine.threads,
        engine.hash_mb,
        challenge.concurrency
    );
    let account = account::verify(&Client::new(settings.lichess.url.clone(), token)?).await?;
    say!(
        "ok: the token has the bot:play scope\nok: {} is a BOT account on {}",
        account.name,
        settings.lichess.url
    );
    let history = Location::in_folder(&settings.storage.data_dir);
    match history.check() {
        Ok(()) => say!("ok: games will be saved in {history}"),
        Err(error) => say!("warning: {error}. thrice would play without saving its games"),
    }
    say!("Ready. Start with `thrice run`.");
    Ok(())
}
