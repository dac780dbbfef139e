//! `thrice lab spar`: the whole bot plays a UCI engine on the stand-in, which shows what
//! pondering and spare cores are worth in real games.

use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::json;
use shakmaty::{CastlingMode, Color};

use super::child::{Bot, unlimited_calls};
use super::matches::Pace;
use super::player::{self, Player};
use super::stats::{Tally, half_points_of};
use crate::rules::Game;
use crate::standin::Setup;
use crate::standin::http::Server;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How long past its flag the opponent may take to answer at all.
const OPPONENT_GRACE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// The opponent's command, such as "thrice uci"
    opponent: String,
    /// A UCI option for the opponent; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = player::option)]
    option: Vec<(String, String)>,
    /// Rounded up to whole pairs
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Seconds for the game plus seconds a move
    #[arg(long, default_value = "1+0.01")]
    clock: Pace,
    /// The bot's engine.threads
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    threads: u8,
    /// Let the bot think on the opponent's time
    #[arg(long)]
    ponder: bool,
    /// Chooses the openings
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let setup = Setup {
        calls_per_minute: 0,
        ..Setup::default()
    };
    let server = Server::start(setup, 0)?;
    let mut opponent = Player::start(&args.opponent, &args.option)?;
    let folder = tempfile::Builder::new().prefix("thrice-spar-").tempdir()?;
    let settings = [
        unlimited_calls(),
        ("THRICE_ENGINE__THREADS", args.threads.to_string()),
        ("THRICE_ENGINE__PONDER", args.ponder.to_string()),
        ("THRICE_ENGINE__HASH_MB", "16".into()),
        ("THRICE_ENGINE__BOOK", "false".into()),
        ("THRICE_CHALLENGE__CONCURRENCY", "1".into()),
        // The usual margins are made for clocks a hundred times as long.
        ("THRICE_ENGINE__MOVE_OVERHEAD", "3ms".into()),
        (
            "THRICE_ENGINE__RESERVE",
            format!("{}ms", args.clock.millis()[0] / 20),
        ),
    ];
    let mut bot = Bot::start(&server.url, folder.path(), &settings)?;
    spar(args, &server, &mut bot, &mut opponent).with_context(|| {
        format!(
            "the match failed; the bot's log and history are in {}",
            folder.keep().display()
        )
    })
}

fn spar(args: &Args, server: &Server, bot: &mut Bot, opponent: &mut Player) -> anyhow::Result<()> {
    while server
        .wait_for(POLL_INTERVAL, |standin, _| {
            standin.is_online().then_some(())
        })
        .is_none()
    {
        bot.ensure_running()?;
    }
    let pairs = args.games.div_ceil(2) as usize;
    let bar = super::progress_bar(Some(2 * pairs as u64), "games");
    let mut tally = Tally::default();
    let mut flags = [0; 2];
    for pair in 0..pairs {
        let opening = super::opening::for_pair(args.seed, pair)?;
        let mut half_points = [0; 2];
        for (points, color) in half_points.iter_mut().zip(Color::ALL) {
            let (winner, flagged) = play(args, server, bot, opponent, &opening, color)?;
            *points = half_points_of(color, winner);
            if let Some(side) = flagged {
                flags[usize::from(side != color)] += 1;
            }
            bar.inc(1);
        }
        tally.add_pair(half_points);
        bar.set_message(tally.to_string());
    }
    bar.finish_and_clear();
    say!(
        "The bot against {} at {}\n{tally}\nFlags: {} for the bot, {} for its opponent",
        opponent.name,
        args.clock,
        flags[0],
        flags[1]
    );
    Ok(())
}

/// The winner of a game in which the bot has `color`, and the side whose flag fell, if one did.
fn play(
    args: &Args,
    server: &Server,
    bot: &mut Bot,
    opponent: &mut Player,
    opening: &Game,
    color: Color,
) -> anyhow::Result<(Option<Color>, Option<Color>)> {
    opponent.new_game().context("the opponent failed")?;
    let [initial, increment] = args.clock.millis();
    let id = server.command(json!({"start": {
        "opponent": {"style": "manual"},
        "white": color.is_white(),
        "moves": opening.move_list(CastlingMode::Standard),
        "initial_ms": initial,
        "increment_ms": increment,
    }}))?;
    let id = id.as_str().context("the stand-in started no game")?;
    loop {
        bot.ensure_running()?;
        let view = server.wait_for(POLL_INTERVAL, |standin, now| {
            standin
                .watch(id, now)
                .filter(|view| view.status != "started" || view.game.turn() != color)
        });
        let Some(view) = view else { continue };
        match view.status.as_str() {
            "started" => {}
            "outoftime" => return Ok((view.winner, Some(view.game.turn()))),
            "timeout" | "noStart" | "aborted" => bail!("the bot abandoned a game"),
            _ => return Ok((view.winner, None)),
        }
        let commands = format!(
            "position startpos moves {}\ngo wtime {} btime {} winc {increment} binc {increment}",
            view.game.move_list(CastlingMode::Standard),
            view.clocks.white,
            view.clocks.black
        );
        let text = opponent
            .best_move(
                &commands,
                Duration::from_millis(view.clocks[!color]) + OPPONENT_GRACE,
            )
            .context("the opponent failed")?;
        server
            .command(json!({"in": [id, {"move": text}]}))
            .context("the opponent's move was refused")?;
    }
}
