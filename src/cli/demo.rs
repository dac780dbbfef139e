//! `thrice demo`: the real client plays the built-in stand-in over HTTP.

use std::time::Duration;

use anyhow::Context;
use serde_json::json;
use shakmaty::{Board, Color};

use super::board;
use super::run::{assemble, serve_status};
use crate::bot::runtime::{Bot, Commands};
use crate::config::Settings;
use crate::config::settings::LogLevel;
use crate::lichess::Token;
use crate::standin::{Setup, http::Server};
use crate::status::{PositionView, Replay};
use crate::store::{Filter, GameRecord, Location, Reader};

const OPPONENT: &str = "Stand-in";
/// With these, even the longest game takes well under a minute.
const OUR_MOVE_TIME: Duration = Duration::from_millis(500);
const THEIR_MOVE_MS: u64 = 1100;
const RESIGNS_AT_PLY: usize = 50;
const TIME_LIMIT: Duration = Duration::from_secs(55);

pub async fn run(own: Settings) -> anyhow::Result<()> {
    let setup = Setup {
        seed: fastrand::u64(..),
        ..Setup::default()
    };
    let token = Token::new(&setup.token);
    let server = Server::start(setup, 0).context("cannot start the stand-in server on loopback")?;
    let (mut bot, _logger) = assemble(settings(own, &server.url)?, token)?;
    bot.history = Location::Memory;
    say!(
        "thrice is playing a stand-in for Lichess at {}.",
        server.url
    );
    if let Some(address) = serve_status(&bot) {
        say!("Watch in a browser at http://{address}/");
    }

    let opponent =
        json!({"name": OPPONENT, "think_ms": THEIR_MOVE_MS, "resigns_at": RESIGNS_AT_PLY});
    server.command(json!({"challenge": {
        "opponent": opponent,
        "white": fastrand::bool(),
        "rated": true,
        "increment_ms": 1000,
    }}))?;
    let mut finished = None;
    let watching = async { finished = tokio::time::timeout(TIME_LIMIT, watch(&bot)).await.ok() };
    bot.run(watching, Commands::none()).await?;
    let record =
        finished.context("the game did not end in time; is this machine overloaded?")??;
    let verdict = if record.info.outcome == crate::store::Outcome::Win {
        "thrice wins by"
    } else {
        "the game ends by"
    };
    say!(
        "Result: {} ({verdict} {})\n\n{}",
        record.info.result(),
        record.info.ending_words(),
        record.pgn()?.trim_end()
    );
    Ok(())
}

/// The user's status and engine settings. The rest are the defaults, so that none can decline the
/// game.
fn settings(own: Settings, url: &str) -> anyhow::Result<Settings> {
    let mut settings = Settings {
        status: own.status,
        engine: own.engine,
        ..crate::config::layers::Layers::default().settings()?
    };
    settings.lichess.url = url.to_owned().try_into().map_err(anyhow::Error::msg)?;
    settings.engine.max_move_time = OUR_MOVE_TIME;
    settings.engine.hash_mb = 16;
    settings.challenge.concurrency = 1;
    settings.review.chat = false;
    settings.review.games = false;
    settings.log.level = LogLevel::Warn;
    settings.shutdown.drain_limit = Duration::from_secs(1);
    Ok(settings)
}

/// Draws the game until it is in the history.
async fn watch(bot: &Bot) -> anyhow::Result<GameRecord> {
    let mut screen = Screen {
        in_place: board::output_takes_escapes(),
        drawn: None,
    };
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        if let Some(game) = bot.status.snapshot().games.first() {
            screen.draw(&game.position, game.info.color())?;
        } else if let Some(reader) = Reader::open(&bot.history)?
            && let Some(info) = reader.latest(&Filter::default(), 1)?.pop()
            && let Some(record) = reader.game(&info.id)?
        {
            if let Some(last) = Replay::of(&record)?.positions.last() {
                screen.draw(last, info.color())?;
            }
            return Ok(record);
        }
    }
}

struct Screen {
    /// Redraw over the last frame, rather than print one frame for each move.
    in_place: bool,
    /// The ply last drawn.
    drawn: Option<usize>,
}

impl Screen {
    fn draw(&mut self, position: &PositionView, us: Color) -> anyhow::Result<()> {
        if !self.in_place && self.drawn == Some(position.ply) {
            return Ok(());
        }
        let board: Board = position.board.parse()?;
        let mut lines = vec![String::new(), player_line(position, Color::Black, us)];
        lines.extend(board::draw(&board));
        lines.push(player_line(position, Color::White, us));
        lines.push(format!(
            "move {}: {}  evaluation for White: {}",
            position.ply.div_ceil(2),
            position.last_move.as_deref().unwrap_or("-"),
            position.eval.as_deref().unwrap_or("-"),
        ));
        let rewind = if self.in_place && self.drawn.is_some() {
            format!("\x1b[{}A\x1b[J", lines.len())
        } else {
            String::new()
        };
        say!("{rewind}{}", lines.join("\n"));
        self.drawn = Some(position.ply);
        Ok(())
    }
}

fn player_line(position: &PositionView, color: Color, us: Color) -> String {
    let name = if color == us { "thrice" } else { OPPONENT };
    let side = color.fold_wb(0, 1);
    let tenths = position.clocks_ms[side].unwrap_or(0) / 100;
    format!(
        "{name:9} checks {}/3  clock {}:{:02}.{}",
        position.checks[side],
        tenths / 600,
        tenths / 10 % 60,
        tenths % 10,
    )
}
