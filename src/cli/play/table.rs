//! The one game that the person is playing, or played last.

use std::sync::Arc;

use anyhow::{bail, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::local::random_word;
use super::saved_game::SavedGame;
use super::view::{GameView, TableView};
use crate::bot::context::operator_command::{OperatorCommand, Report};
use crate::bot::runtime::Remote;
use crate::config::settings::LevelChoice;
use crate::lichess::Id;
use crate::standin::http::{Server, now};
use crate::standin::{Seat, SeatAction, SeatView};
use crate::status::Status;

/// The page asks for the scores of this name.
const PERSON: &str = "Guest";
/// A game that begins in the middle of another is played under this name, so that it moves neither
/// the scores nor `auto`.
const PERSON_TRYING_AGAIN: &str = "Guest-again";

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ColorChoice {
    White,
    Black,
    Random,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    minutes: std::num::NonZeroU8,
    /// In seconds.
    increment: u8,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewGame {
    level: LevelChoice,
    color: ColorChoice,
    clock: Option<Clock>,
    /// The moves that lead to a position to try again from, in UCI notation.
    retry_after: Option<String>,
}

/// How a game was set up.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub id: String,
    /// As the person last chose it, in the dialog or in the chat.
    level_choice: LevelChoice,
    /// What that came to, which differs for `auto`.
    pub level: LevelChoice,
    clock: Option<Clock>,
    is_retry: bool,
}

pub struct Table {
    pub server: Arc<Server>,
    remote: Remote,
    status: Arc<Status>,
    terms: Mutex<Option<Terms>>,
    /// Held while a game is set up, so that two tabs cannot start one each.
    starting: tokio::sync::Mutex<()>,
}

impl Table {
    pub fn new(server: Arc<Server>, remote: Remote, status: Arc<Status>) -> Self {
        Self {
            server,
            remote,
            status,
            terms: Mutex::default(),
            starting: tokio::sync::Mutex::default(),
        }
    }

    fn game(&self) -> Option<(Terms, SeatView)> {
        let terms = self.terms.lock().clone()?;
        let seat = self
            .server
            .read(|standin| standin.seat_view(&terms.id, now()))?;
        Some((terms, seat))
    }

    pub async fn view(&self) -> TableView {
        self.follow_level().await;
        let game = self.game().map(|(terms, seat)| GameView::of(terms, seat));
        TableView::of(game, now())
    }

    /// Only the bot knows what a line of chat has done to the level.
    async fn follow_level(&self) {
        self.remote.refresh_snapshot().await;
        let games = &self.status.snapshot().games;
        if let Some(terms) = self.terms.lock().as_mut()
            && let Some(live) = games.iter().find(|game| game.info.id == terms.id)
        {
            (terms.level_choice, terms.level) = (live.level_choice, live.level);
        }
    }

    /// Waits until the view's revision is not `seen`.
    pub async fn until_changed(&self, seen: &str) {
        let mut changes = self.server.changes();
        while self.view().await.revision == seen && changes.changed().await.is_ok() {}
    }

    pub async fn start(&self, wanted: NewGame) -> anyhow::Result<()> {
        let is_retry = wanted.retry_after.is_some();
        let in_ms = |Clock { minutes, increment }| {
            (
                u32::from(minutes.get()) * 60_000,
                u32::from(increment) * 1000,
            )
        };
        let seat = Seat {
            name: if is_retry {
                PERSON_TRYING_AGAIN
            } else {
                PERSON
            }
            .to_owned(),
            is_white: match wanted.color {
                ColorChoice::White => true,
                ColorChoice::Black => false,
                ColorChoice::Random => fastrand::bool(),
            },
            clock_ms: wanted.clock.map(in_ms),
            moves: wanted.retry_after.unwrap_or_default(),
            clocks: None,
        };
        let _starting = self.starting.lock().await;
        let terms = Terms {
            id: random_word(8),
            level_choice: wanted.level,
            level: self.set_level(&seat, wanted.level).await?,
            clock: wanted.clock,
            is_retry,
        };
        self.sit_down(terms, seat)
    }

    /// Does what `!level` would, but before the bot can move. Returns the level now in force.
    async fn set_level(&self, seat: &Seat, choice: LevelChoice) -> anyhow::Result<LevelChoice> {
        let is_free = self.game().is_none_or(|(_, last)| last.ending.is_some());
        ensure!(is_free, "a game is still running");
        let person = Id::from_typed_name(&seat.name).map_err(anyhow::Error::msg)?;
        match self
            .remote
            .command(OperatorCommand::Level(person, choice))
            .await
        {
            Report::Done(level) => level.parse().map_err(anyhow::Error::msg),
            _ => bail!("thrice is stopping"),
        }
    }

    pub fn sit_down(&self, terms: Terms, seat: Seat) -> anyhow::Result<()> {
        // Whoever is woken by the new game waits here until it is the table's.
        let mut current = self.terms.lock();
        self.server
            .with(|standin, now| standin.sit_down(&terms.id, seat, now))?;
        *current = Some(terms);
        Ok(())
    }

    pub fn act(&self, id: &str, action: SeatAction) -> anyhow::Result<()> {
        self.server
            .with(|standin, now| standin.act(id, action, now))
    }

    /// None unless a game is running.
    pub fn to_save(&self) -> Option<SavedGame> {
        let terms = self.terms.lock().clone()?;
        let seat = self.server.read(|standin| standin.seat(&terms.id, now()))?;
        Some(SavedGame { terms, seat })
    }

    pub fn pause(&self) {
        if let Some((terms, _)) = self.game() {
            let _ = self.act(&terms.id, SeatAction::Pause);
        }
    }
}
