//! Saves changes on a thread of its own, holding them back while the database cannot be used.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior, params};

use super::{GameRecord, Location};

/// Changes on their way to the thread, and again changes that it is holding back.
const MAX_QUEUED: usize = 1024;
const RETRY_INTERVAL: Duration = Duration::from_secs(3);
const REPORT_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// A game, running or finished. It replaces what was saved of it.
    Game(Box<GameRecord>),
    Rating {
        game: String,
        change: i32,
    },
    /// What the bot remembers about its limits and opponents.
    Memory {
        account: String,
        json: String,
    },
}

impl Change {
    fn replaces(&self, older: &Self) -> bool {
        match (self, older) {
            (Self::Game(new), Self::Game(old)) => new.info.id == old.info.id,
            (Self::Memory { .. }, Self::Memory { .. }) => true,
            _ => false,
        }
    }
}

pub struct Writer {
    changes: SyncSender<Change>,
    /// Disconnects when the thread ends.
    ended: Receiver<()>,
}

impl Writer {
    pub fn start(location: Location) -> std::io::Result<Self> {
        let (changes, queue) = sync_channel(MAX_QUEUED);
        let (alive, ended) = sync_channel(0);
        std::thread::Builder::new()
            .name("store".into())
            .spawn(move || {
                Backlog {
                    location,
                    connection: None,
                    changes: VecDeque::new(),
                    failed_at: None,
                    reported_at: None,
                }
                .serve(&queue);
                drop(alive);
            })?;
        Ok(Self { changes, ended })
    }

    /// Never waits.
    pub fn save(&self, change: Change) {
        if self.changes.try_send(change).is_err() {
            tracing::warn!("the history database is {MAX_QUEUED} changes behind; dropping one");
        }
    }

    /// Saves what is queued, waiting no longer than `patience` for it.
    pub fn close(self, patience: Duration) {
        drop(self.changes);
        let _ = self.ended.recv_timeout(patience);
    }
}

struct Backlog {
    location: Location,
    connection: Option<Connection>,
    changes: VecDeque<Change>,
    failed_at: Option<Instant>,
    reported_at: Option<Instant>,
}

impl Backlog {
    fn serve(mut self, queue: &Receiver<Change>) {
        self.flush();
        loop {
            match queue.recv_timeout(RETRY_INTERVAL) {
                Ok(change) => std::iter::once(change)
                    .chain(queue.try_iter().take(MAX_QUEUED / 2))
                    .for_each(|change| self.hold(change)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if !self.changes.is_empty()
                && self
                    .failed_at
                    .is_none_or(|at| at.elapsed() >= RETRY_INTERVAL)
            {
                self.flush();
            }
        }
        if !self.changes.is_empty() {
            self.reported_at = None;
            self.flush();
        }
    }

    fn hold(&mut self, change: Change) {
        if let Some(older) = self.changes.iter_mut().find(|older| change.replaces(older)) {
            *older = change;
            return;
        }
        if self.changes.len() == MAX_QUEUED
            && let Some(Change::Game(lost)) = self.changes.pop_front()
        {
            tracing::warn!(
                game = lost.info.id,
                "too many games are waiting to be saved; dropping the oldest"
            );
        }
        self.changes.push_back(change);
    }

    fn flush(&mut self) {
        match self.write() {
            Ok(()) => {
                self.changes.clear();
                self.reported_at = None;
                if self.failed_at.take().is_some() {
                    tracing::info!(
                        "the history database works again, and the games held back are saved"
                    );
                }
            }
            Err(error) => {
                self.failed_at = Some(Instant::now());
                if self
                    .reported_at
                    .is_none_or(|at| at.elapsed() >= REPORT_INTERVAL)
                {
                    self.reported_at = self.failed_at;
                    tracing::error!(
                        "{}. Play goes on; games are held in memory until they can be saved",
                        self.location.explain(&error)
                    );
                }
            }
        }
    }

    /// A failure drops the connection, so that the next try sees a file that was replaced.
    fn write(&mut self) -> anyhow::Result<()> {
        let mut connection = self
            .connection
            .take()
            .map_or_else(|| self.location.open_to_write(), Ok)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        self.changes
            .iter()
            .try_for_each(|change| apply(&transaction, change))?;
        transaction.commit()?;
        self.connection = Some(connection);
        Ok(())
    }
}

pub(super) fn apply(connection: &Connection, change: &Change) -> anyhow::Result<()> {
    match change {
        Change::Game(record) => {
            let info = &record.info;
            let upsert = "INSERT INTO games VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
                rating_change = coalesce(excluded.rating_change, rating_change), outcome = excluded.outcome,
                ending = excluded.ending, plies = excluded.plies WHERE outcome = 'playing'";
            let changed = connection.prepare_cached(upsert)?.execute(params![
                info.id,
                info.url,
                info.started_ms,
                info.account,
                info.we_are_white,
                info.rating,
                info.rating_change,
                info.opponent,
                info.opponent_rating,
                info.opponent_is_bot,
                info.rated,
                info.initial_seconds,
                info.increment_seconds,
                info.outcome.word(),
                info.ending
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
                info.plies,
            ])?;
            // A finished game is final: announcing it again must not wipe its evaluations.
            if changed > 0 {
                let (clocks, stats) = (
                    serde_json::to_string(&record.clocks_ms)?,
                    serde_json::to_string(&record.stats)?,
                );
                let mut replace = connection
                    .prepare_cached("INSERT OR REPLACE INTO moves VALUES (?, ?, ?, ?, ?)")?;
                replace.execute(params![
                    info.id,
                    record.initial_fen,
                    record.moves,
                    clocks,
                    stats
                ])?;
            }
        }
        Change::Rating { game, change } => {
            connection.execute(
                "UPDATE games SET rating_change = ? WHERE id = ?",
                params![change, game],
            )?;
        }
        Change::Memory { account, json } => {
            connection.execute(
                "INSERT OR REPLACE INTO memory VALUES (?, ?)",
                params![account, json],
            )?;
        }
    }
    Ok(())
}
