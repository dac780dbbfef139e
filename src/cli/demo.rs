//! `thrice demo`: the real client plays the built-in stand-in over HTTP.

use std::io::Write;
use std::time::Duration;

use anyhow::Context;
use shakmaty::{Board, Color};

use super::board;
use super::run::{assemble, serve_status};
use crate::bot::runtime::{Commands, Runtime};
use crate::cli::play::LocalLichess;
use crate::config::Settings;
use crate::standin::http::Server;
use crate::standin::{Player, Terms};
use crate::status::{PositionView, Replay};
use crate::store::{GameRecord, Location, Outcome, Reader};
use crate::util::time::Moment;

const OPPONENT: &str = "Stand-in";
/// With these, even the longest game takes well under a minute.
const OUR_MOVE_TIME: Duration = Duration::from_millis(350);
const THEIR_MOVE_MS: u64 = 1100;
const RESIGNS_AT_PLY: usize = 50;
const GAME_TIME_LIMIT: Duration = Duration::from_secs(90);
/// Games go on for this long after the start, and after the page was last open.
const TIME_TO_OPEN_THE_PAGE: Duration = Duration::from_secs(30);
/// To look at the last position.
const BETWEEN_GAMES: Duration = Duration::from_secs(2);

pub async fn run(own: Settings) -> anyhow::Result<()> {
    let LocalLichess {
        server,
        token,
        mut settings,
    } = LocalLichess::start(&own)?;
    settings.status = own.status;
    settings.engine.max_move_time = OUR_MOVE_TIME;
    settings.review.chat = false;
    let (mut bot, _logger) = assemble(settings, token)?;
    bot.history = Location::Memory;
    say!("thrice is playing a stand-in for Lichess. To play it yourself, run `thrice play`.");
    let page = serve_status(&bot).map(|address| format!("http://{address}/"));

    let mut played = Ok(());
    let playing = async { played = play_games(&server, &bot, page.as_deref()).await };
    bot.run(playing, Commands::none()).await?;
    played
}

/// Without a page, one game is enough.
async fn play_games(server: &Server, bot: &Runtime, page: Option<&str>) -> anyhow::Result<()> {
    let started_at = Moment::now();
    loop {
        if let Some(page) = page {
            say!("Watch in a browser at {page}. Games go on while that page is open.");
        }
        let record = tokio::time::timeout(GAME_TIME_LIMIT, play_game(server, bot))
            .await
            .context("the game did not end in time; is this machine overloaded?")??;
        say_result(&record)?;
        let wanted_at = bot.status.page_visited_at().unwrap_or(started_at);
        if page.is_none() || Moment::now() >= wanted_at + TIME_TO_OPEN_THE_PAGE {
            return Ok(());
        }
        say!("");
        tokio::time::sleep(BETWEEN_GAMES).await;
    }
}

/// Draws the game until it is in the history.
async fn play_game(server: &Server, bot: &Runtime) -> anyhow::Result<GameRecord> {
    let id = server.challenge(Terms {
        opponent: Player {
            name: OPPONENT.to_owned(),
            think_ms: THEIR_MOVE_MS,
            resigns_at: Some(RESIGNS_AT_PLY),
            ..Player::default()
        },
        white: fastrand::bool(),
        rated: true,
        increment_ms: 1000,
        ..Terms::default()
    });
    let mut screen = Screen {
        in_place: board::output_takes_escapes(),
        drawn: None,
    };
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        if let Some(game) = bot.status.snapshot().games.first() {
            screen.draw(&game.position, game.info.color())?;
        } else if let Some(reader) = Reader::open(&bot.history)?
            && let Some(record) = reader.game(&id)?
            && record.info.outcome != Outcome::Playing
        {
            if let Some(last) = Replay::of(&record)?.positions.last() {
                screen.draw(last, record.info.color())?;
            }
            return Ok(record);
        }
    }
}

fn say_result(record: &GameRecord) -> anyhow::Result<()> {
    let verdict = match record.info.outcome {
        Outcome::Win => "thrice wins by",
        _ => "the game ends by",
    };
    say!(
        "Result: {} ({verdict} {})\n\n{}",
        record.info.result(),
        record.info.ending_words(),
        record.pgn()?.trim_end()
    );
    Ok(())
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
        // `say!` would escape the colours.
        let _ = writeln!(std::io::stdout(), "{rewind}{}", lines.join("\n"));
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
