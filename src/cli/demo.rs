//! `thrice demo`: the real client plays the built-in stand-in over HTTP.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Context;
use serde_json::json;

use super::run::{assemble, serve_status};
use crate::bot::runtime::Bot;
use crate::config::Settings;
use crate::config::settings::Level;
use crate::lichess::Token;
use crate::standin::{Setup, http::Server};
use crate::status::PositionView;
use crate::store::{Filter, GameRecord, Location, Reader};

const OPPONENT: &str = "Stand-in";
/// With these, even the longest game takes well under a minute.
const OUR_MOVE_TIME: Duration = Duration::from_millis(500);
const THEIR_MOVE_MS: u64 = 1100;
const RESIGNS_AT_PLY: usize = 50;
const TIME_LIMIT: Duration = Duration::from_secs(55);
/// The height of one drawing of the position.
const FRAME_LINES: usize = 13;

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
    serve_status(&bot).inspect(|address| say!("Watch in a browser at http://{address}/"));

    let opponent =
        json!({"name": OPPONENT, "think_ms": THEIR_MOVE_MS, "resigns_at": RESIGNS_AT_PLY});
    server.command(json!({"challenge": {"opponent": opponent, "white": fastrand::bool(), "rated": true, "increment_ms": 1000}}))?;
    let mut finished = None;
    let watching = async { finished = tokio::time::timeout(TIME_LIMIT, watch(&bot)).await.ok() };
    bot.run(watching).await?;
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

/// The defaults, so that no setting of the user's can decline the game, with their status and engine settings.
fn settings(own: Settings, url: &str) -> anyhow::Result<Settings> {
    let mut settings = Settings {
        status: own.status,
        engine: own.engine,
        ..crate::config::layers::Layers::default().settings()?
    };
    settings.lichess.url = url.to_owned().try_into().map_err(anyhow::Error::msg)?;
    (settings.engine.max_move_time, settings.engine.hash_mb) = (OUR_MOVE_TIME, 16);
    (settings.challenge.concurrency, settings.log.level) = (1, Level::Warn);
    settings.shutdown.drain_limit = Duration::from_secs(1);
    Ok(settings)
}

/// Draws the game until it is in the history.
async fn watch(bot: &Bot) -> anyhow::Result<GameRecord> {
    let mut screen = Screen {
        in_place: std::io::stdout().is_terminal()
            && std::env::var("TERM").is_ok_and(|term| term != "dumb"),
        drawn: None,
    };
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        if let Some(game) = bot.status.snapshot().games.first() {
            screen.draw(&game.position, game.info.we_are_white);
        } else if let Some(reader) = Reader::open(&bot.history)?
            && let Some(info) = reader.latest(&Filter::default(), 1)?.pop()
            && let Some(record) = reader.game(&info.id)?
        {
            PositionView::all_of(&record)?
                .last()
                .inspect(|last| screen.draw(last, info.we_are_white));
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
    fn draw(&mut self, position: &PositionView, we_are_white: bool) {
        let drawn = self.drawn.replace(position.ply);
        if !self.in_place && drawn == self.drawn {
            return;
        }
        let player = |side: usize| {
            let name = if (side == 0) == we_are_white {
                "thrice"
            } else {
                OPPONENT
            };
            let seconds = position.clocks_ms[side].unwrap_or(0) as f64 / 1000.0;
            format!(
                "{name:9} checks {}/3  clock {}:{:04.1}",
                position.checks[side],
                seconds as u64 / 60,
                (seconds * 10.0).floor() / 10.0 % 60.0
            )
        };
        let mut lines = vec![String::new(), player(1)];
        lines.extend(
            (0..)
                .zip(position.board.split('/'))
                .map(|(row, rank)| format!("{} {}", 8 - row, self.rank(rank, row))),
        );
        let (last, eval) = (
            position.last_move.as_deref().unwrap_or("-"),
            position.eval.as_deref().unwrap_or("-"),
        );
        lines.extend([
            "   a  b  c  d  e  f  g  h".to_owned(),
            player(0),
            format!(
                "move {}: {last}  evaluation for White: {eval}",
                position.ply.div_ceil(2)
            ),
        ]);
        let rewind = if self.in_place && drawn.is_some() {
            format!("\x1b[{FRAME_LINES}A\x1b[J")
        } else {
            String::new()
        };
        say!("{rewind}{}", lines.join("\n"));
    }

    fn rank(&self, fen: &str, row: usize) -> String {
        let squares = fen.chars().flat_map(|c| {
            c.to_digit(10).map_or(std::iter::repeat_n(c, 1), |gap| {
                std::iter::repeat_n('.', gap as usize)
            })
        });
        let coloured = self.in_place && std::env::var_os("NO_COLOR").is_none();
        let square = |(file, piece): (usize, char)| {
            if !coloured {
                return format!(" {piece} ");
            }
            let glyph = "kqrbnp"
                .find(piece.to_ascii_lowercase())
                .map_or(' ', |role| ['♚', '♛', '♜', '♝', '♞', '♟'][role]);
            let (ink, paper) = (
                if piece.is_uppercase() { 231 } else { 16 },
                if (file + row).is_multiple_of(2) {
                    180
                } else {
                    137
                },
            );
            format!("\x1b[38;5;{ink};48;5;{paper}m {glyph} \x1b[0m")
        };
        squares.enumerate().map(square).collect()
    }
}
