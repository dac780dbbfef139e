//! Challenges when no running bot can be reached. It never opens the event stream, which would cut
//! off a bot that runs elsewhere.

use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use futures::StreamExt;
use futures::future::FusedFuture;

use super::Args;
use crate::cli::run::assemble;
use crate::config::Settings;
use crate::lichess::account::{self, Account};
use crate::lichess::wire::{self, ChallengeProgress, GameSummary, Playing, UserStatus};
use crate::lichess::{Call, Client, Failure, Id, Offer, StreamEvent, Token};
use crate::store::Tally;

/// How long a bot elsewhere gets for its first move, and the opponent for one before that.
const OUR_FIRST_MOVE: Duration = Duration::from_secs(8);
const BOTH_FIRST_MOVES: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_secs(2);

pub async fn run(
    args: &Args,
    settings: Settings,
    token: Token,
    mut stop: Pin<&mut impl FusedFuture<Output = ()>>,
) -> anyhow::Result<()> {
    let (bot, _logger) = assemble(settings, token)?;
    crate::bot::runtime::refuse_newer_data(&bot.history)?;
    let client = &bot.client;
    let account = account::verify(client).await?;
    let mut may_run_elsewhere = is_online(&account, client).await;
    let mut score = Tally::default();
    for offer in args.offers() {
        if stop.is_terminated() {
            bail!("interrupted");
        }
        let game = challenge(client, offer, args.timeout, &mut stop).await?;
        say!("{} accepted: {}/{game}", args.user, client.url());
        if may_run_elsewhere && is_played_elsewhere(&game, client).await {
            say!("The running bot plays the game.");
            if args.games.is_some() {
                tokio::select! {
                    () = await_end(&game, client) => {}
                    () = &mut stop => bail!("interrupted"),
                }
            }
            continue;
        }
        may_run_elsewhere = false;
        say!("No bot is running, so this process plays the game.");
        let outcome = bot.play_one(account.clone(), game, &mut stop).await?;
        args.add_result(outcome, &mut score);
    }
    Ok(())
}

/// A running bot shows as online, but so does an account that is logged in from a browser. If
/// Lichess does not say, it may be.
async fn is_online(account: &Account, client: &Client) -> bool {
    let reply = client.call(&Call::UserStatus(account.id.clone())).await;
    let users: Option<Vec<UserStatus>> = reply.ok().and_then(|body| wire::read(&body).value);
    users.is_none_or(|users| users.iter().any(|user| user.online))
}

/// Waits to see whether something else makes our first move. No clock runs until then.
async fn is_played_elsewhere(game: &Id, client: &Client) -> bool {
    let mut deadline = Instant::now() + BOTH_FIRST_MOVES;
    while Instant::now() < deadline {
        tokio::time::sleep(POLL_INTERVAL).await;
        match listed(game, client).await {
            Ok(Some(game)) if game.has_moved => return true,
            Ok(Some(game)) if game.is_my_turn == Some(false) => {}
            Ok(None) => return true,
            Ok(Some(_)) | Err(_) => deadline = deadline.min(Instant::now() + OUR_FIRST_MOVE),
        }
    }
    false
}

async fn await_end(game: &Id, client: &Client) {
    while !matches!(listed(game, client).await, Ok(None)) {
        tokio::time::sleep(POLL_INTERVAL * 5).await;
    }
}

/// The game as the list of running games has it. None if it is over.
async fn listed(game: &Id, client: &Client) -> anyhow::Result<Option<GameSummary>> {
    let reply = client.call(&Call::Playing).await?;
    let games = wire::read(&reply).value.and_then(Playing::games);
    let games = games.ok_or_else(|| anyhow!("the reply is not a list of games"))?;
    Ok(games.into_iter().find(|other| other.id() == Some(game)))
}

/// Returns the game, once the challenge is accepted.
async fn challenge(
    client: &Client,
    offer: Offer,
    timeout: Duration,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<Id> {
    let user = offer.user.clone();
    let mut id = None;
    let waited = tokio::select! {
        answer = await_answer(client, offer, &mut id) => answer,
        () = tokio::time::sleep(timeout) => {
            Err(anyhow!("{user} did not answer in {}", humantime::format_duration(timeout)))
        }
        () = stop => Err(anyhow!("interrupted")),
    };
    match (waited, id) {
        (Ok(answer), Some(id)) if answer == "accepted" => Ok(id),
        (Ok(answer), _) if answer == "declined" => {
            bail!("the challenge to {user} was declined; Lichess tells only a running bot why")
        }
        (Ok(answer), _) => bail!(
            "the challenge to {user} was {}",
            crate::util::text::printable(&answer, 20)
        ),
        (Err(error), None) => Err(error),
        // Left alone, it could be accepted hours later with nobody to play it.
        (Err(error), Some(id)) => match client.call(&Call::Cancel(id.clone())).await {
            Ok(_) | Err(Failure::NotFound) => bail!("{error:#}; the challenge is cancelled"),
            Err(failure) => bail!(
                "{error:#}, and cancelling failed ({failure}); see {}/{id}",
                client.url()
            ),
        },
    }
}

/// Sends the challenge and gives Lichess's word for how it ended. Sets `id` as soon as it is known.
async fn await_answer(
    client: &Client,
    offer: Offer,
    id: &mut Option<Id>,
) -> anyhow::Result<String> {
    let (user, clock) = (offer.user.clone(), offer.clock);
    let call = Call::Challenge {
        offer,
        keep_alive: true,
    };
    let mut events = pin!(client.stream(&call));
    while let Some(event) = events.next().await {
        match event {
            StreamEvent::Line(Ok(line)) => match wire::read(&line).value.unwrap_or_default() {
                ChallengeProgress {
                    done: Some(answer), ..
                } => return Ok(answer),
                ChallengeProgress {
                    id: Some(created), ..
                } => {
                    say!("Challenged {user} to {clock} three-check; waiting for an answer.");
                    *id = Some(created);
                }
                _ => {}
            },
            StreamEvent::Closed(Some(Failure::NotFound)) => {
                bail!("cannot challenge {user}: that is this bot's own account")
            }
            StreamEvent::Closed(Some(failure)) => bail!("cannot challenge {user}: {failure}"),
            _ => {}
        }
    }
    bail!("the connection ended before {user} answered")
}
