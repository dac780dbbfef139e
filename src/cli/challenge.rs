//! `thrice challenge`: one game against one user. It never opens the event stream, which
//! would cut off a running bot.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures::StreamExt;

use super::run::{assemble, stop_signal};
use crate::bot::account;
use crate::config::Settings;
use crate::lichess::wire::{self, ChallengeProgress, UserStatus};
use crate::lichess::{Call, Client, Failure, Id, Offer, StreamEvent, TimeControl, Token};

#[derive(clap::Args)]
pub struct Args {
    /// A Lichess user name
    #[arg(value_parser = |name: &str| Id::try_from(name.trim_start_matches('@').to_owned()))]
    user: Id,
    /// Minutes plus seconds a move
    #[arg(long, default_value = "3+2")]
    clock: TimeControl,
    /// Play a rated game [default: casual]
    #[arg(long)]
    rated: bool,
    /// Our colour
    #[arg(long, default_value = "random", value_parser = ["white", "black", "random"])]
    color: String,
    /// Cancel the challenge if it is not answered in this time
    #[arg(long, default_value = "1m", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

pub async fn run(args: Args, settings: Settings, token: Token) -> anyhow::Result<()> {
    let (bot, _logger) = assemble(settings, token)?;
    let (client, user) = (&bot.client, &args.user);
    let account = account::verify(client).await?;
    // A bot shows as online only while a process holds its event stream.
    let status = client
        .call(&Call::UserStatus(account.id.clone()))
        .await
        .context("cannot tell whether the bot is already running")?;
    let is_running = wire::parse::<Vec<UserStatus>>(&status)
        .is_some_and(|users| users.iter().any(|user| user.online));

    let mut stop = pin!(futures::FutureExt::fuse(stop_signal()?));
    let white = (args.color != "random").then_some(args.color == "white");
    let offer = Offer {
        user: user.clone(),
        clock: args.clock,
        rated: args.rated,
        white,
    };
    let mut id = None;
    let waited = tokio::select! {
        answer = await_answer(client, offer, &mut id) => answer,
        () = tokio::time::sleep(args.timeout) => Err(anyhow!("{user} did not answer in {}", humantime::format_duration(args.timeout))),
        () = &mut stop => Err(anyhow!("interrupted")),
    };
    let game = match (waited, id) {
        (Ok(answer), Some(id)) if answer == "accepted" => id,
        (Ok(answer), _) => bail!(
            "the challenge to {user} was {}",
            crate::text::printable(&answer, 20)
        ),
        (Err(error), None) => return Err(error),
        // Left alone, it could be accepted hours later with nobody to play it.
        (Err(error), Some(id)) => match client.call(&Call::Cancel(id.clone())).await {
            Ok(_) | Err(Failure::NotFound) => bail!("{error:#}; the challenge is cancelled"),
            Err(failure) => bail!(
                "{error:#}, and cancelling failed ({failure}); see {}/{id}",
                client.url()
            ),
        },
    };
    say!("{user} accepted: {}/{game}", client.url());
    if is_running {
        say!("The running bot plays the game.");
        return Ok(());
    }
    say!("No bot is running, so this process plays the game.");
    bot.play_one(account, game, stop).await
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
            StreamEvent::Line(Ok(line)) => match wire::parse(&line).unwrap_or_default() {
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
            StreamEvent::Closed(Some(Failure::NotFound)) => bail!("there is no user called {user}"),
            StreamEvent::Closed(Some(failure)) => bail!("cannot challenge {user}: {failure}"),
            _ => {}
        }
    }
    bail!("the connection ended before {user} answered")
}
