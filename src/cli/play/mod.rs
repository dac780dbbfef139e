//! `thrice play`: a board in the browser, with the real bot as the opponent. The person sits at
//! the stand-in, and the bot meets them there as it would on Lichess.

mod local;
mod routes;
mod saved_game;
mod table;
mod view;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use crate::bot::runtime::{Remote, Runtime};
use crate::cli::control::{DataFolderLock, LockError};
use crate::cli::run::assemble;
use crate::cli::signals::stop_signal;
use crate::config::Settings;
use crate::status::{Connection, web};
use crate::store::Location;
pub use local::LocalLichess;
use saved_game::Saver;
use table::Table;

/// Nobody likes to wait longer, and no person could tell the difference in strength.
const LONGEST_MOVE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// The port of the page, on 127.0.0.1. If it is busy, a free one is taken
    #[arg(long, default_value_t = 8033)]
    port: u16,
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
}

pub async fn run(args: Args, own: Settings) -> anyhow::Result<()> {
    let LocalLichess {
        server,
        token,
        settings,
    } = LocalLichess::start(&own)?;
    let (mut bot, _logger) = assemble(for_a_person(settings), token)?;
    let folder = own.storage.data_dir.join("play");
    let (history, lock) = history_in(&folder);
    (bot.history, bot.is_local) = (history, true);

    let (remote, commands) = Remote::new();
    let table = Arc::new(Table::new(server, remote, Arc::clone(&bot.status)));
    let mut saver = lock.as_ref().and_then(|_| Saver::resume(&folder, &table));
    let listener = listen(args.port).context("cannot serve the board on 127.0.0.1")?;
    let address = format!("http://{}/", listener.local_addr()?);
    let history = web::History::new(bot.history.clone(), Arc::clone(&bot.status));
    let routes = routes::routes(Arc::clone(&table), history);
    let stop = stop_signal()?;
    let session = async {
        until_connected(&bot).await;
        web::serve("play", listener, routes).context("cannot serve the board")?;
        say!("Play thrice at {address}\nCtrl-C stops it.");
        if !args.no_browser && open::that_detached(&address).is_err() {
            say!("No browser could be started, so open that address yourself.");
        }
        match &mut saver {
            Some(saver) => saver.follow(&table, stop).await,
            None => stop.await,
        }
        table.pause();
        anyhow::Ok(())
    };
    let mut served = Ok(());
    bot.run(async { served = session.await }, commands).await?;
    if let Some(saver) = &mut saver {
        saver.save(&table).await;
    }
    served
}

/// The person has no limit on takebacks or on patience, and while they think no core is used.
fn for_a_person(mut settings: Settings) -> Settings {
    settings.engine.ponder = false;
    settings.engine.max_move_time = settings.engine.max_move_time.min(LONGEST_MOVE);
    settings.game.abort_human_after = Duration::ZERO;
    settings.game.at_board_for = Duration::MAX;
    settings.game.accept_takebacks = true;
    settings.game.takebacks_per_game = u32::MAX;
    settings
}

/// A folder that cannot be had never stops play.
fn history_in(folder: &Path) -> (Location, Option<DataFolderLock>) {
    let cause = match DataFolderLock::take(folder) {
        Ok(lock) => return (Location::in_folder(folder), Some(lock)),
        Err(LockError::Held(_)) => "another `thrice play` is using it".to_owned(),
        Err(error) => format!("{error}; set THRICE_DATA_DIR to a writable folder"),
    };
    say!(
        "These games and scores are not kept in {}: {cause}.",
        folder.display()
    );
    (Location::Memory, None)
}

fn listen(port: u16) -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .or_else(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))
}

/// Before that, the bot has not read the levels that it remembers.
async fn until_connected(bot: &Runtime) {
    while bot.status.snapshot().connection != Connection::Up {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
