//! `thrice check`: finds what would spoil the first day. It changes nothing, here or on Lichess,
//! and never opens the event stream, so it is safe beside a running bot.

mod arenas;
mod round_trip;

use anyhow::bail;

use crate::bot::context::Context;
use crate::bot::lobby::preview::{accepts_clock, contradictions, obstacles_to_online_bots};
use crate::bot::runtime::{read_knowledge, refuse_newer_data};
use crate::config::{Machine, Settings};
use crate::lichess::account::{self, Account};
use crate::lichess::wire::{self, User};
use crate::lichess::{Call, Client, LINK_CLOCK, Token};
use crate::store::{Location, Reader, Refusal};
use crate::util::time::Now;

/// Each says what was found and, if that is wrong, what to do.
#[derive(Debug, PartialEq, strum::Display)]
enum Finding {
    #[strum(to_string = "ok: {0}")]
    Fine(String),
    /// thrice can play as the settings ask, but less well; or something could not be checked.
    #[strum(to_string = "warning: {0}")]
    Warning(String),
    /// Something that the operator wants would not happen.
    #[strum(to_string = "problem: {0}")]
    Problem(String),
}

pub async fn run(settings: &Settings, token: Token) -> anyhow::Result<()> {
    Machine::detect().ensure_memory(settings)?;
    let _logger = super::logging::start(&settings.log, |_| {})?;
    let mut problems = 0;
    let mut report = |finding: Finding| {
        problems += usize::from(matches!(finding, Finding::Problem(_)));
        say!("{}", super::without_tokens(&finding.to_string()));
    };
    for finding in check_settings(settings) {
        report(finding);
    }
    report(check_history(settings));

    let url = &settings.lichess.url;
    let client = Client::new(url.clone(), token)?;
    let account = account::verify(&client).await?;
    let name = &account.name;
    report(Finding::Fine("the token has the bot:play scope".to_owned()));
    report(Finding::Fine(format!("{name} is a BOT account on {url}")));
    report(check_bio(&client, settings).await);
    let mut arena_clocks = Vec::new();
    for id in &settings.arena.join {
        match arenas::check(&client, id, &settings.arena).await {
            Ok((found, clock)) => {
                report(Finding::Fine(found));
                arena_clocks.extend(clock);
            }
            Err(finding) => report(finding),
        }
    }
    report(round_trip::check(&client, &account, settings, arena_clocks).await);
    report(check_online_bots(&client, &account, settings).await);

    let link = url.challenge_link(name);
    say!("\nTo challenge {name} from another account, or to share:\n  {link}");
    let humans = &settings.challenge.humans;
    if !(humans.accept && humans.casual && accepts_clock(settings, LINK_CLOCK)) {
        say!("  It offers a casual game at {LINK_CLOCK}, which [challenge.humans] declines.");
    }
    say!("");
    match problems {
        0 => say!("Ready. Play a test game with `thrice trial`, and start with `thrice run`."),
        1 => bail!("not ready: mend the problem above, and check again"),
        count => bail!("not ready: mend the {count} problems above, and check again"),
    }
    Ok(())
}

fn check_settings(settings: &Settings) -> Vec<Finding> {
    let problems = contradictions(settings);
    if !problems.is_empty() {
        return problems.into_iter().map(Finding::Problem).collect();
    }
    vec![Finding::Fine(format!(
        "settings ({} threads, {} MiB of hash, {} games at once)",
        settings.engine.threads, settings.engine.hash_mb, settings.challenge.concurrency
    ))]
}

fn check_history(settings: &Settings) -> Finding {
    let history = Location::in_folder(&settings.storage.data_dir);
    if let Err(error) = refuse_newer_data(&history) {
        return Finding::Problem(format!("{error:#}"));
    }
    match history.check() {
        Ok(()) => Finding::Fine(format!("games can be saved in {history}")),
        Err(error) if Refusal::of(&error) == Some(Refusal::Damaged) => {
            Finding::Warning(error.to_string())
        }
        Err(error) => Finding::Warning(format!(
            "{error}. thrice would play without saving its games"
        )),
    }
}

async fn check_bio(client: &Client, settings: &Settings) -> Finding {
    let read = async || -> anyhow::Result<User> {
        Ok(wire::read(&client.call(&Call::Account).await?).flawless()?)
    };
    match read().await {
        Err(error) => Finding::Warning(format!("cannot check the profile's bio: {error}")),
        Ok(user) if user.profile.bio.trim().is_empty() => Finding::Warning(format!(
            "the profile has no bio, so Lichess leaves this bot out of its list of bots, where \
             people and other bots would find it. Logged in as the bot, paste this under \
             Biography at {}/account/profile\n  {}",
            client.url(),
            suitable_bio(settings)
        )),
        Ok(_) => Finding::Fine(
            "the profile has a bio, so Lichess lists the bot while it runs".to_owned(),
        ),
    }
}

fn suitable_bio(settings: &Settings) -> String {
    let mut bio = "I play only three-check chess, with the engine thrice.".to_owned();
    let humans = &settings.challenge.humans;
    if humans.accept {
        bio += " To challenge me, choose the variant Three-check.";
    }
    if humans.accept && humans.casual && settings.levels.enabled && settings.chat.commands {
        bio += " In a casual game, type !level 1 to !level 8 in the chat for an easier opponent.";
    }
    bio
}

async fn check_online_bots(client: &Client, account: &Account, settings: &Settings) -> Finding {
    let body = match client.call(&Call::OnlineBots).await {
        Ok(body) => body,
        Err(failure) => return Finding::Warning(format!("cannot list the online bots: {failure}")),
    };
    let mut lines = body.lines().filter(|line| !line.trim().is_empty());
    if let Some(unreadable) = lines.find_map(|line| wire::read::<User>(line).unreadable) {
        return Finding::Warning(format!("cannot understand an online bot: {unreadable}"));
    }
    let mut cx = Context::new(settings.clone().into(), fastrand::Rng::new(), Now::read());
    // `check_history` has reported a history that cannot be read.
    if let Ok(Some(reader)) = Reader::open(&Location::in_folder(&settings.storage.data_dir)) {
        let _ = read_knowledge(&reader, account.id.as_str(), &mut cx);
    }
    cx.account = Some(account.clone());
    let (online, obstacles) = obstacles_to_online_bots(&body, &mut cx);
    let allowed = online - obstacles.len();
    let found = format!(
        "with these settings, matchmaking could challenge {allowed} of the {online} online bots \
         that play three-check"
    );
    let others = String::from_iter(obstacles.iter().map(|line| format!("\n  {line}")));
    match (settings.matchmaking.enabled, online, allowed) {
        (false, ..) => Finding::Fine(format!(
            "{found}. It is off; set THRICE_MATCHMAKING__ENABLED=true to have more games{others}"
        )),
        (true, 0, _) => Finding::Warning(format!("{found}. It will wait until one comes")),
        (true, _, 0) => Finding::Warning(found + &others),
        (true, ..) => Finding::Fine(found + &others),
    }
}
