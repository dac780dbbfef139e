//! What the bot reads from its history when it starts.

use crate::bot::account::Account;
use crate::bot::losing_moves::{LosingMoves, MAX_LOSSES};
use crate::bot::message::StoredOpenings;
use crate::bot::persistent_state::{Remembered, VERSION};
use crate::bot::study::played_game;
use crate::engine::book::PlayedGames;
use crate::problem::Problem;
use crate::store::{Filter, GameRecord, Location, Outcome, Reader};
use crate::time::Now;

#[derive(Default)]
pub struct StartupState {
    pub losing_moves: LosingMoves,
    pub unfinished: Vec<GameRecord>,
}

impl StartupState {
    /// A part that cannot be read is logged and left empty, as play must go on. Without an
    /// account, the unfinished games of any account are given.
    pub fn read(history: &Location, account: Option<&Account>) -> Self {
        let Some(reader) = or_without("the history", Reader::open(history)) else {
            return Self::default();
        };
        let name = account.map(|account| account.name.as_str());
        Self {
            losing_moves: or_without("the moves that lost games", losing_moves(&reader)),
            unfinished: or_without("the unfinished games", reader.unfinished(name)),
        }
    }
}

/// State that is damaged, or from a newer thrice, is left as it is. This version then keeps its
/// own under another key.
pub fn read_remembered(history: &Location, account: &Account) -> Remembered {
    let keys = [account.id.to_string(), format!("{}@{VERSION}", account.id)];
    for key in &keys {
        match remembered_under(key, history) {
            Ok(remembered) => return remembered,
            Err(error) => {
                let text = format!("cannot read the limits remembered for {key}: {error}");
                Problem::History.notice(text).publish();
            }
        }
    }
    Remembered::default()
}

fn remembered_under(key: &str, history: &Location) -> anyhow::Result<Remembered> {
    let json = match Reader::open(history)? {
        Some(reader) => reader.memory(key)?,
        None => None,
    };
    match json {
        Some(json) => Remembered::from_json(key, &json, Now::read()),
        None => Ok(Remembered {
            key: Some(key.to_owned()),
            ..Remembered::default()
        }),
    }
}

/// The start has already reported a history that cannot be opened.
pub fn read_openings(history: &Location) -> StoredOpenings {
    let Ok(Some(reader)) = Reader::open(history) else {
        return StoredOpenings::default();
    };
    StoredOpenings {
        book: or_without("the studied book", reader.book()),
        played: or_without("the games to study", played_games(&reader)),
    }
}

fn played_games(reader: &Reader) -> anyhow::Result<PlayedGames> {
    let mut played = PlayedGames::default();
    let mut filter = Filter {
        full_strength_only: true,
        ..Filter::default()
    };
    reader.each_game(&filter, Some(PlayedGames::MAX_OPENINGS as u32), |record| {
        if let Some(game) = played_game(&record) {
            played.add(&game);
        }
        Ok(())
    })?;
    filter.outcome = Some(Outcome::Loss);
    reader.each_game(&filter, Some(PlayedGames::MAX_LOSSES as u32), |record| {
        if let Some(game) = played_game(&record) {
            played.add_loss(&game);
        }
        Ok(())
    })?;
    Ok(played)
}

fn or_without<T: Default>(part: &str, read: anyhow::Result<T>) -> T {
    match read {
        Ok(value) => value,
        Err(error) => {
            Problem::History
                .notice(format!("starting without {part}: {error}"))
                .publish();
            T::default()
        }
    }
}

fn losing_moves(reader: &Reader) -> anyhow::Result<LosingMoves> {
    let mut losing_moves = LosingMoves::default();
    let losses = Filter {
        outcome: Some(Outcome::Loss),
        full_strength_only: true,
        ..Filter::default()
    };
    reader.each_game(&losses, Some(MAX_LOSSES), |record| {
        losing_moves.learn(&record);
        Ok(())
    })?;
    Ok(losing_moves)
}
