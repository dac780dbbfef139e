//! The one game that the person is playing, or played last.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shakmaty::{CastlingMode, Color};

use super::local::random_word;
use super::view::{GameView, TableView};
use crate::bot::context::operator_command::{OperatorCommand, Report};
use crate::bot::runtime::Remote;
use crate::config::settings::LevelChoice;
use crate::lichess::Id;
use crate::standin::http::{Server, now};
use crate::standin::{Seat, SeatAction, SeatView};
use crate::store::GameRecord;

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
}

/// How a game was set up.
#[derive(Clone, Serialize)]
pub struct Terms {
    pub id: String,
    /// As the person chose it.
    level_choice: LevelChoice,
    /// What that came to, which differs for `auto`.
    level: LevelChoice,
    clock: Option<Clock>,
    is_retry: bool,
}

pub struct Table {
    server: Arc<Server>,
    remote: Remote,
    terms: Mutex<Option<Terms>>,
    /// Held while a game is set up, so that two tabs cannot start one each.
    starting: tokio::sync::Mutex<()>,
}

impl Table {
    pub fn new(server: Arc<Server>, remote: Remote) -> Self {
        Self {
            server,
            remote,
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

    pub fn view(&self) -> TableView {
        let game = self.game().map(|(terms, seat)| GameView::of(terms, seat));
        TableView::of(game, now())
    }

    /// Waits until the view's revision is not `seen`.
    pub async fn until_changed(&self, seen: &str) {
        let mut changes = self.server.changes();
        while self.view().revision == seen && changes.changed().await.is_ok() {}
    }

    pub async fn start(&self, wanted: NewGame) -> anyhow::Result<()> {
        let color = match wanted.color {
            ColorChoice::White => Color::White,
            ColorChoice::Black => Color::Black,
            ColorChoice::Random => Color::from_white(fastrand::bool()),
        };
        let seconds = |count: u8| Duration::from_secs(count.into());
        let times = |clock: Clock| (seconds(clock.minutes.get()) * 60, seconds(clock.increment));
        let seat = Seat {
            name: PERSON.to_owned(),
            color,
            clock: wanted.clock.map(times),
            moves: String::new(),
        };
        let _starting = self.starting.lock().await;
        let terms = Terms {
            id: random_word(8),
            level_choice: wanted.level,
            level: self.set_level(&seat, wanted.level).await?,
            clock: wanted.clock,
            is_retry: false,
        };
        self.sit_down(terms, seat)
    }

    /// Plays on from the last game's position after `ply` moves, at its level and with no clock.
    pub async fn try_again(&self, ply: usize) -> anyhow::Result<()> {
        let _starting = self.starting.lock().await;
        let (last_terms, last) = self.game().context("there is no game to try again")?;
        let earlier = last.chess.up_to(ply);
        ensure!(earlier.outcome().is_none(), "the game is over there");
        let seat = Seat {
            name: PERSON_TRYING_AGAIN.to_owned(),
            color: last.color,
            clock: None,
            moves: earlier.move_list(CastlingMode::Standard),
        };
        self.set_level(&seat, last_terms.level).await?;
        let terms = Terms {
            id: random_word(8),
            is_retry: true,
            ..last_terms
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

    fn sit_down(&self, terms: Terms, seat: Seat) -> anyhow::Result<()> {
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

    /// The stand-in forgets its games when it stops. This lets the bot find that one of them, which
    /// it has stored as running, was aborted.
    pub fn abort_earlier(&self, record: GameRecord) -> anyhow::Result<()> {
        let GameRecord { info, moves, .. } = record;
        let seconds = |count: u32| Duration::from_secs(count.into());
        let increment = seconds(info.increment_seconds);
        let seat = Seat {
            color: !info.color(),
            name: info.opponent,
            clock: info
                .initial_seconds
                .map(|initial| (seconds(initial), increment)),
            moves,
        };
        self.server
            .with(|standin, now| standin.sit_down(&info.id, seat, now))?;
        self.act(&info.id, SeatAction::Leave)
    }

    /// Aborts the game, if one is running.
    pub fn leave(&self) {
        if let Some((terms, _)) = self.game() {
            let _ = self.act(&terms.id, SeatAction::Leave);
        }
    }
}
