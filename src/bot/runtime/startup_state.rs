//! What the bot reads from its history when it starts.

use crate::bot::account::Account;
use crate::bot::losing_moves::{LosingMoves, MAX_LOSSES};
use crate::bot::persistent_state::PersistentState;
use crate::lichess::limits::Limiter;
use crate::store::{Filter, GameRecord, Location, Outcome, Reader};
use crate::time::Moment;

#[derive(Default)]
pub struct StartupState {
    pub state: PersistentState,
    pub limiter: Limiter,
    pub losing_moves: LosingMoves,
    pub unfinished: Vec<GameRecord>,
}

impl StartupState {
    /// A part that cannot be read is logged and left empty, as play must go on.
    pub fn read(history: &Location, account: &Account) -> Self {
        let Some(reader) = or_without("the history", Reader::open(history)) else {
            return Self::default();
        };
        let (state, limiter) = or_without("the remembered limits", state(&reader, account));
        Self {
            state,
            limiter,
            losing_moves: or_without("the moves that lost games", losing_moves(&reader)),
            unfinished: or_without("the unfinished games", reader.unfinished(&account.name)),
        }
    }
}

fn or_without<T: Default>(part: &str, read: anyhow::Result<T>) -> T {
    match read {
        Ok(value) => value,
        Err(error) => {
            tracing::warn!("starting without {part}: {error}");
            T::default()
        }
    }
}

fn state(reader: &Reader, account: &Account) -> anyhow::Result<(PersistentState, Limiter)> {
    match reader.memory(account.id.as_str())? {
        Some(json) => PersistentState::from_json(&json, Moment::now()),
        None => Ok(Default::default()),
    }
}

fn losing_moves(reader: &Reader) -> anyhow::Result<LosingMoves> {
    let mut losing_moves = LosingMoves::default();
    let losses = Filter {
        outcome: Some(Outcome::Loss),
        ..Filter::default()
    };
    reader.each_game(&losses, Some(MAX_LOSSES), |record| {
        losing_moves.learn(&record);
        Ok(())
    })?;
    Ok(losing_moves)
}
