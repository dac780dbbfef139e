//! `thrice lab spar`: the whole bot plays a UCI engine on the stand-in, which shows what
//! pondering, spare cores and learning are worth in real games.

mod series;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::json;
use shakmaty::{ByColor, CastlingMode, Color, Move};

use super::child::{self, Bot};
use super::matches::GameResult;
use super::pace::{Clock, MoveLimit};
use super::player::{self, Fault, Player};
use super::stats::Tally;
use crate::engine::Engine;
use crate::engine::book::Book;
use crate::engine::experience::Experience;
use crate::rules::{Game, uci};
use crate::standin::Setup;
use crate::standin::http::now;
use series::NodeLimited;

const HASH_MB: usize = 16;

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
    clock: Clock,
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
    #[arg(long, value_name = "N[-M]", value_parser = nodes)]
    opponent_nodes: Option<RangeInclusive<u64>>,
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
        value_parser = nodes,
        requires_all = ["series", "opponent_nodes"],
        conflicts_with_all = ["clock", "threads", "ponder", "move_time"],
    )]
    nodes: Option<RangeInclusive<u64>>,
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

fn nodes(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    match super::two_numbers(text, '-').or_else(|| Some([text.parse().ok()?; 2])) {
        Some([least, most]) if (1..=most).contains(&least) => Ok(least..=most),
        _ => Err("expected a number of nodes, or a range such as 60000-140000"),
    }
}

pub struct Opponent {
    player: Player,
    /// Its nodes for each move are drawn from these, in place of its clock.
    nodes: Option<RangeInclusive<u64>>,
    rng: fastrand::Rng,
}

impl Opponent {
    fn choose_move(&mut self, game: &Game, clocks: ByColor<Clock>) -> anyhow::Result<Move> {
        let nodes = self.nodes.clone().map(|range| self.rng.u64(range));
        let limit = nodes.map(MoveLimit::nodes);
        let mv = self.player.choose_move(game, limit.as_ref(), clocks);
        mv.context("the opponent failed")
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut opponent = Opponent {
        player: Player::start(&args.opponent, &args.option)?,
        nodes: args.opponent_nodes.clone(),
        rng: fastrand::Rng::with_seed(args.seed),
    };
    if let Some(nodes) = args.nodes.clone() {
        let mut us = NodeLimited {
            nodes,
            book: (!args.no_book).then(Book::embedded),
            learns: !args.no_learning,
            engine: Engine::new(HASH_MB)?,
            experience: Experience::default(),
            past_scores: Vec::new(),
            rng: opponent.rng.fork(),
        };
        return play_all(args, opponent, |opponent, opening, _| {
            us.play(opponent, opening)
        });
    }
    child::with_folder(|folder| {
        let setup = Setup {
            calls_per_minute: 0,
            ..Setup::default()
        };
        let mut bot = Bot::start(setup, folder, &bot_settings(args))?;
        play_all(args, opponent, |opponent, opening, color| {
            play_on_server(args, &mut bot, opponent, &opening, color)
        })
    })
}

fn bot_settings(args: &Args) -> Vec<(&'static str, String)> {
    let has_book = args.series && !args.no_book;
    let reserve_ms = args.clock.time.as_millis() / 20;
    let mut settings = vec![
        ("THRICE_ENGINE__THREADS", args.threads.to_string()),
        ("THRICE_ENGINE__PONDER", args.ponder.to_string()),
        ("THRICE_ENGINE__HASH_MB", HASH_MB.to_string()),
        ("THRICE_ENGINE__BOOK", has_book.to_string()),
        ("THRICE_CHALLENGE__CONCURRENCY", "1".into()),
        // The usual margins are made for clocks a hundred times as long.
        ("THRICE_ENGINE__MOVE_OVERHEAD", "3ms".into()),
        ("THRICE_ENGINE__RESERVE", format!("{reserve_ms}ms")),
    ];
    if let Some(time) = args.move_time {
        let time = humantime::format_duration(time).to_string();
        settings.push(("THRICE_ENGINE__MAX_MOVE_TIME", time));
    }
    settings
}

/// Plays the series or the pairs, and reports. `play` plays on from an opening, with thrice as the
/// given colour.
fn play_all(
    args: &Args,
    mut opponent: Opponent,
    mut play: impl FnMut(&mut Opponent, Game, Color) -> anyhow::Result<GameResult>,
) -> anyhow::Result<()> {
    let games = u64::from(args.games).next_multiple_of(if args.series { 1 } else { 2 });
    let bar = super::progress_bar(Some(games), "games");
    let mut results = Vec::new();
    let mut tally = Tally::default();
    for number in 0..games {
        let (opening, color) = if args.series {
            (args.opening.clone().unwrap_or_default(), Color::Black)
        } else {
            let opening = super::opening::for_pair(args.seed, (number / 2) as u32)?;
            (opening, Color::from_white(number % 2 == 0))
        };
        opponent.player.new_game().context("the opponent failed")?;
        results.push(play(&mut opponent, opening, color)?);
        if let (false, Color::Black, Some(pair)) = (args.series, color, results.last_chunk()) {
            tally.add_pair(pair.each_ref().map(GameResult::half_points));
            bar.set_message(tally.to_string());
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    let name = &opponent.player.name;
    if args.series {
        say!("Black against {name}");
        series::report(&results);
    } else {
        say!("The bot against {name} at {}\n{tally}", args.clock);
    }
    if args.nodes.is_none() {
        let flags = results.iter().filter_map(GameResult::fault_by_player);
        let [ours, theirs] = [0, 1].map(|side| flags.clone().filter(|flag| flag.0 == side).count());
        say!("Flags: {ours} for the bot, {theirs} for its opponent");
    }
    Ok(())
}

/// One game, in which the bot has `color`.
fn play_on_server(
    args: &Args,
    bot: &mut Bot,
    opponent: &mut Opponent,
    opening: &Game,
    color: Color,
) -> anyhow::Result<GameResult> {
    let Clock { time, increment } = args.clock;
    let id = bot.server.command(json!({"start": {
        "opponent": {"style": "manual"},
        "rated": args.series,
        "white": color.is_white(),
        "moves": opening.move_list(CastlingMode::Standard),
        "initial_ms": time.as_millis(),
        "increment_ms": increment.as_millis(),
    }}))?;
    let id = id.as_str().context("the stand-in started no game")?;
    loop {
        // The stand-in ends the game if the bot does not move.
        let view = bot.wait_for(Duration::MAX, |standin| {
            let view = standin.seat_view(id, now())?;
            (view.ending.is_some() || view.chess.turn() != color).then_some(view)
        })?;
        match view.ending.as_deref() {
            None => {}
            Some("timeout" | "noStart" | "aborted") => bail!("the bot abandoned a game"),
            Some(ending) => {
                return Ok(GameResult {
                    color,
                    winner: view.winner,
                    fault: (ending == "outoftime").then_some((view.chess.turn(), Fault::Flag)),
                    game: view.chess,
                });
            }
        }
        let times = view.clocks.unwrap_or_default();
        let mv = opponent.choose_move(&view.chess, times.map(|time| Clock { time, increment }))?;
        bot.server
            .command(json!({"in": [id, {"move": uci(mv)}]}))
            .context("the opponent's move was refused")?;
    }
}
