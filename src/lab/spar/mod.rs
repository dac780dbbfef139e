//! `thrice lab spar`: the whole bot plays a UCI engine on the stand-in, which shows what
//! pondering, spare cores and learning are worth in real games.

mod series;

use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::json;
use shakmaty::{ByColor, CastlingMode, Color};

use super::child::{Bot, unlimited_calls};
use super::matches::Pace;
use super::player::{self, MoveLimit, Player};
use super::stats::{Tally, half_points_of};
use crate::engine::Engine;
use crate::engine::book::Book;
use crate::engine::experience::Experience;
use crate::rules::Game;
use crate::standin::Setup;
use crate::standin::http::Server;
use series::{NodeLimited, Nodes, Series};

const HASH_MB: usize = 16;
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
    /// Rounded up to whole pairs, except in a series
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
    /// The bot's engine.max_move_time, such as 12ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    move_time: Option<Duration>,
    /// The opponent's nodes for each move in place of its clock: a number, or a range to draw from
    #[arg(long, value_name = "N[-M]")]
    opponent_nodes: Option<Nodes>,
    /// Play rated games as Black from the start, with the book, and score each hundred
    #[arg(long)]
    series: bool,
    /// Play the series without the book
    #[arg(long, requires = "series")]
    no_book: bool,
    /// Start each game of the series with these moves, such as b1c3
    #[arg(long, value_name = "MOVES", requires = "series", value_parser = opening)]
    opening: Option<Game>,
    /// Play the series with these nodes for each of our moves, and with no server or clock
    #[arg(
        long,
        value_name = "N[-M]",
        requires_all = ["series", "opponent_nodes"],
        conflicts_with_all = ["clock", "threads", "ponder", "move_time"],
    )]
    nodes: Option<Nodes>,
    /// Forget each game of a series by nodes
    #[arg(long, requires = "nodes")]
    no_learning: bool,
    /// Chooses the openings, and the nodes from a range
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn opening(moves: &str) -> Result<Game, String> {
    let advice = |error| format!("{error}; give legal moves from the start, as in \"e2e4 e7e6\"");
    Game::default().continued(moves).map_err(advice)
}

struct Opponent {
    player: Player,
    nodes: Option<Nodes>,
    rng: fastrand::Rng,
}

impl Opponent {
    /// `clocks` are the words after `go`, and `time` is what they give it.
    fn choose_move(&mut self, game: &Game, clocks: &str, time: Duration) -> anyhow::Result<String> {
        let (limits, timeout) = match self.nodes {
            Some(nodes) => (
                format!("nodes {}", nodes.draw(&mut self.rng)),
                MoveLimit::TIMEOUT,
            ),
            None => (clocks.to_owned(), time + OPPONENT_GRACE),
        };
        let moves = game.move_list(CastlingMode::Standard);
        let commands = format!("position startpos moves {moves}\ngo {limits}");
        let text = self.player.best_move(&commands, timeout);
        text.context("the opponent failed")
    }

    fn new_game(&mut self) -> anyhow::Result<()> {
        self.player.new_game().context("the opponent failed")
    }
}

/// A game that the bot has played.
struct Played {
    game: Game,
    winner: Option<Color>,
    /// The side whose flag fell.
    flagged: Option<Color>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut opponent = Opponent {
        player: Player::start(&args.opponent, &args.option)?,
        nodes: args.opponent_nodes,
        rng: fastrand::Rng::with_seed(args.seed),
    };
    match args.nodes {
        Some(nodes) => play_series_by_nodes(args, nodes, &mut opponent),
        None => run_whole_bot(args, &mut opponent),
    }
}

fn play_series_by_nodes(args: &Args, nodes: Nodes, opponent: &mut Opponent) -> anyhow::Result<()> {
    let mut us = NodeLimited {
        nodes,
        book: (!args.no_book).then(Book::embedded),
        learns: !args.no_learning,
        engine: Engine::new(HASH_MB)?,
        experience: Experience::default(),
        rng: opponent.rng.fork(),
    };
    let bar = super::progress_bar(Some(args.games.into()), "games");
    let mut series = Series::default();
    for _ in 0..args.games {
        opponent.new_game()?;
        let opponents_move = |game: &Game| opponent.choose_move(game, "", Duration::ZERO);
        let (game, winner) = us.play(args.opening.clone().unwrap_or_default(), opponents_move)?;
        series.add(&game, winner);
        bar.inc(1);
    }
    bar.finish_and_clear();
    say!("Black against {}\n{series}", opponent.player.name);
    Ok(())
}

fn run_whole_bot(args: &Args, opponent: &mut Opponent) -> anyhow::Result<()> {
    let setup = Setup {
        calls_per_minute: 0,
        ..Setup::default()
    };
    let server = Server::start(setup, 0)?;
    let folder = tempfile::Builder::new().prefix("thrice-spar-").tempdir()?;
    let mut settings = vec![
        ("THRICE_ENGINE__THREADS", args.threads.to_string()),
        ("THRICE_ENGINE__PONDER", args.ponder.to_string()),
        ("THRICE_ENGINE__HASH_MB", HASH_MB.to_string()),
        (
            "THRICE_ENGINE__BOOK",
            (args.series && !args.no_book).to_string(),
        ),
        ("THRICE_CHALLENGE__CONCURRENCY", "1".into()),
        // The usual margins are made for clocks a hundred times as long.
        ("THRICE_ENGINE__MOVE_OVERHEAD", "3ms".into()),
        (
            "THRICE_ENGINE__RESERVE",
            format!("{}ms", args.clock.millis()[0] / 20),
        ),
    ];
    settings.extend(unlimited_calls());
    if let Some(time) = args.move_time {
        let time = humantime::format_duration(time).to_string();
        settings.push(("THRICE_ENGINE__MAX_MOVE_TIME", time));
    }
    let mut bot = Bot::start(&server.url, folder.path(), &settings)?;
    spar(args, &server, &mut bot, opponent).with_context(|| {
        format!(
            "the match failed; the bot's log and history are in {}",
            folder.keep().display()
        )
    })
}

fn spar(
    args: &Args,
    server: &Server,
    bot: &mut Bot,
    opponent: &mut Opponent,
) -> anyhow::Result<()> {
    while server
        .wait_for(POLL_INTERVAL, |standin, _| {
            standin.is_online().then_some(())
        })
        .is_none()
    {
        bot.ensure_running()?;
    }
    if args.series {
        play_series(args, server, bot, opponent)
    } else {
        play_pairs(args, server, bot, opponent)
    }
}

fn play_series(
    args: &Args,
    server: &Server,
    bot: &mut Bot,
    opponent: &mut Opponent,
) -> anyhow::Result<()> {
    let bar = super::progress_bar(Some(args.games.into()), "games");
    let mut series = Series::default();
    let mut flags = ByColor::<u32>::default();
    for _ in 0..args.games {
        let start = args.opening.clone().unwrap_or_default();
        let played = play(args, server, bot, opponent, &start, Color::Black)?;
        series.add(&played.game, played.winner);
        if let Some(side) = played.flagged {
            flags[side] += 1;
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    say!(
        "Black against {}\n{series}\nFlags: {} for the bot, {} for its opponent",
        opponent.player.name,
        flags.black,
        flags.white
    );
    Ok(())
}

fn play_pairs(
    args: &Args,
    server: &Server,
    bot: &mut Bot,
    opponent: &mut Opponent,
) -> anyhow::Result<()> {
    let pairs = args.games.div_ceil(2) as usize;
    let bar = super::progress_bar(Some(2 * pairs as u64), "games");
    let mut tally = Tally::default();
    let mut flags = [0; 2];
    for pair in 0..pairs {
        let opening = super::opening::for_pair(args.seed, pair)?;
        let mut half_points = [0; 2];
        for (points, color) in half_points.iter_mut().zip(Color::ALL) {
            let played = play(args, server, bot, opponent, &opening, color)?;
            *points = half_points_of(color, played.winner);
            if let Some(side) = played.flagged {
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
        opponent.player.name,
        args.clock,
        flags[0],
        flags[1]
    );
    Ok(())
}

/// One game, in which the bot has `color`.
fn play(
    args: &Args,
    server: &Server,
    bot: &mut Bot,
    opponent: &mut Opponent,
    opening: &Game,
    color: Color,
) -> anyhow::Result<Played> {
    opponent.new_game()?;
    let [initial, increment] = args.clock.millis();
    let id = server.command(json!({"start": {
        "opponent": {"style": "manual"},
        "rated": args.series,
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
            "timeout" | "noStart" | "aborted" => bail!("the bot abandoned a game"),
            status => {
                return Ok(Played {
                    winner: view.winner,
                    flagged: (status == "outoftime").then(|| view.game.turn()),
                    game: view.game,
                });
            }
        }
        let clocks = format!(
            "wtime {} btime {} winc {increment} binc {increment}",
            view.clocks.white, view.clocks.black
        );
        let time = Duration::from_millis(view.clocks[!color]);
        let text = opponent.choose_move(&view.game, &clocks, time)?;
        server
            .command(json!({"in": [id, {"move": text}]}))
            .context("the opponent's move was refused")?;
    }
}
