//! The stages of a game. Each carries all that is known at that stage.

use std::time::Duration;

use shakmaty::Color;

use super::play::Play;
use super::result::GameResult;
use crate::store::GameRecord;
use crate::time::Moment;

pub enum Stage {
    /// We accepted its challenge, but nothing has shown that it began.
    Promised {
        times_not_found: u32,
    },
    /// Its stream has yet to give the game.
    Joining(Box<Listing>),
    Playing(Box<Play>),
    /// It is over, or seems to be, but its stream has not given the last state.
    Finishing(Finishing),
    /// With the stage that it ended in.
    Done(Box<Stage>),
    /// Not three-check, so not ours to play.
    OtherVariant,
}

/// What something other than its stream has told of a game.
#[derive(Default)]
pub struct Listing {
    pub color: Option<Color>,
    pub clock: Option<Duration>,
    pub opponent: Option<String>,
    /// The record from before a restart or a panic.
    pub earlier: Option<GameRecord>,
    pub after_panic: bool,
}

impl Listing {
    pub fn of(record: GameRecord) -> Self {
        Self {
            color: Some(record.info.color()),
            clock: record.our_last_clock_ms().map(Duration::from_millis),
            opponent: Some(record.info.opponent.clone()),
            earlier: Some(record),
            after_panic: false,
        }
    }
}

pub struct Finishing {
    /// The stage to go back to, if the game is not over after all.
    pub before: Box<Stage>,
    pub since: Moment,
    /// None while the end is only a guess.
    pub result: Option<GameResult>,
    pub rating_change: Option<i32>,
    /// A result is announced as it is saved.
    pub is_saved: bool,
}

impl Stage {
    /// The stage that holds the game itself, whether or not it has ended.
    pub fn inner(&self) -> &Self {
        match self {
            Self::Finishing(Finishing { before, .. }) | Self::Done(before) => before.inner(),
            stage => stage,
        }
    }

    pub fn inner_mut(&mut self) -> &mut Self {
        match self {
            Self::Finishing(Finishing { before, .. }) | Self::Done(before) => before.inner_mut(),
            stage => stage,
        }
    }

    /// Takes the inner stage out, for the caller to put another in this one's place.
    pub fn take_inner(&mut self) -> Box<Self> {
        Box::new(std::mem::replace(self.inner_mut(), Self::OtherVariant))
    }

    pub fn play(&self) -> Option<&Play> {
        match self.inner() {
            Self::Playing(play) => Some(play),
            _ => None,
        }
    }

    pub fn play_mut(&mut self) -> Option<&mut Play> {
        match self.inner_mut() {
            Self::Playing(play) => Some(play),
            _ => None,
        }
    }

    pub fn listing(&self) -> Option<&Listing> {
        match self.inner() {
            Self::Joining(listing) => Some(listing),
            _ => None,
        }
    }
}
