//! `thrice challenge`: games against one user, sent by the running bot if there is one.

mod direct;

use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use anyhow::bail;
use futures::FutureExt;

use super::signals::stop_signal;
use crate::bot::context::operator_command::{OperatorCommand, Report};
use crate::cli::control::{self, Request, Response};
use crate::config::{Settings, Sources};
use crate::lichess::{Id, Offer, TimeControl};
use crate::store::{Outcome, Tally};

/// The running bot may wait `--timeout` to send a challenge, and as long again for the answer. If
/// it has not reported this long after that, it never will.
const REPORT_GRACE: Duration = Duration::from_secs(150);

#[derive(clap::Args)]
pub struct Args {
    /// A Lichess user name
    #[arg(value_parser = Id::from_typed_name)]
    user: Id,
    /// Minutes plus seconds a move
    #[arg(long, default_value = "3+2")]
    clock: TimeControl,
    /// Play a rated game [default: casual]
    #[arg(long)]
    rated: bool,
    /// Our colour. In a series, random colours alternate
    #[arg(long, default_value = "random", value_parser = ["white", "black", "random"])]
    color: String,
    /// Cancel the challenge if it is not answered in this time
    #[arg(long, default_value = "1m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Play this many games, one after another, and give the score
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    games: Option<u32>,
}

impl Args {
    /// One for each game.
    fn offers(&self) -> Vec<Offer> {
        let games = self.games.unwrap_or(1);
        let white_first = fastrand::bool();
        let offer = |game: u32| Offer {
            user: self.user.clone(),
            clock: self.clock,
            rated: self.rated,
            white: match self.color.as_str() {
                "random" if games == 1 => None,
                "random" => Some(white_first == game.is_multiple_of(2)),
                color => Some(color == "white"),
            },
        };
        (0..games).map(offer).collect()
    }

    /// Prints a game's result and the score so far, in a series.
    fn add_result(&self, outcome: Outcome, score: &mut Tally) {
        *score += Tally::of(outcome, 1);
        if self.games.is_some() {
            let Tally {
                wins,
                draws,
                losses,
            } = score;
            let word = outcome.word();
            say!("Result: {word}. So far {wins} won, {draws} drawn, {losses} lost.");
        }
    }
}

pub async fn run(args: Args, settings: Settings, sources: Sources) -> anyhow::Result<()> {
    let data_dir = settings.storage.data_dir.clone();
    let mut stop = pin!(stop_signal()?.fuse());
    // A bot that only another user can reach is treated like one on another machine.
    let running_bot = tokio::select! {
        status = control::ask(&data_dir, &Request::Status) => status.ok().flatten(),
        () = &mut stop => bail!("interrupted"),
    };
    if running_bot.is_none() {
        return direct::run(&args, settings, sources.token()?, stop).await;
    }
    tokio::select! {
        result = through_running_bot(&args, &data_dir) => result,
        () = &mut stop => bail!("interrupted; an open challenge is cancelled, a game played out"),
    }
}

async fn through_running_bot(args: &Args, data_dir: &Path) -> anyhow::Result<()> {
    let (user, timeout) = (&args.user, args.timeout);
    let mut score = Tally::default();
    for offer in args.offers() {
        say!(
            "Challenging {user} to {} three-check; waiting for an answer.",
            offer.clock
        );
        let challenge = send(OperatorCommand::Challenge { offer, timeout }, data_dir);
        let limit = timeout.saturating_mul(2).saturating_add(REPORT_GRACE);
        let Ok(report) = tokio::time::timeout(limit, challenge).await else {
            bail!("the running bot does not answer; see its log");
        };
        let Report::GameStarted { id, url } = report? else {
            bail!("the running bot gave an unexpected answer; restart it with this version");
        };
        say!("{user} accepted: {url}\nThe running bot plays the game.");
        if args.games.is_some()
            && let Report::GameOver(outcome) =
                send(OperatorCommand::AwaitGame(id), data_dir).await?
        {
            args.add_result(outcome, &mut score);
        }
    }
    Ok(())
}

async fn send(command: OperatorCommand, data_dir: &Path) -> anyhow::Result<Report> {
    match control::ask(data_dir, &Request::Operator(command)).await? {
        Some(Response::Report(Report::Refused(why))) => bail!(why),
        Some(Response::Report(report)) => Ok(report),
        Some(Response::Status(_)) | None => bail!("the bot has stopped"),
    }
}
