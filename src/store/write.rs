//! Saves changes on a thread of its own, holding them back while the database cannot be used.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use rusqlite::{Connection, OptionalExtension, named_params};

use super::merge::merge;
use super::watched::WatchedDatabase;
use super::{GameRecord, GameReview, Location, Refusal, memory, review, rows, unix_now_ms};
use crate::util::problem::Problem;

/// Changes on their way to the thread, and again changes that it is holding back.
const MAX_QUEUED: usize = 1024;
const MAX_STORED_DECLINES: u32 = 100_000;
const RETRY_INTERVAL: Duration = Duration::from_secs(3);
const REPORT_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// A game, running or finished. It is merged with what was saved of it before.
    Game(Box<GameRecord>),
    /// It may come before, between or after the saves of its game.
    Rating {
        game: String,
        change: i32,
    },
    Review {
        game: String,
        review: GameReview,
    },
    /// A challenge was declined by this rule.
    Decline {
        at_ms: i64,
        rule: String,
    },
    /// What the bot remembers about its limits and opponents.
    Memory {
        account: String,
        json: String,
    },
}

pub struct Writer {
    changes: SyncSender<Change>,
    ended: Receiver<()>,
}

impl Writer {
    pub fn start(location: Location) -> std::io::Result<Self> {
        let (changes, queue) = sync_channel(MAX_QUEUED);
        let (end, ended) = sync_channel(1);
        let backlog = Backlog {
            database: WatchedDatabase::new(location),
            changes: VecDeque::new(),
            memory: None,
            failed_at: None,
            reported_at: None,
        };
        std::thread::Builder::new()
            .name("store".into())
            .spawn(move || {
                backlog.serve(&queue);
                end.send(())
            })?;
        Ok(Self { changes, ended })
    }

    /// Never waits. A finished game with no end time gets one here.
    pub fn save(&self, mut change: Change) {
        if let Change::Game(record) = &mut change {
            record.info.stamp_end(unix_now_ms());
        }
        if self.changes.try_send(change).is_err() {
            Problem::History
                .notice(format!(
                    "the history database is {MAX_QUEUED} changes behind; dropping one"
                ))
                .publish();
        }
    }

    /// Saves what is queued, waiting no longer than `timeout` for it.
    pub fn close(self, timeout: Duration) {
        // The thread ends when its queue closes.
        drop(self.changes);
        let _ = self.ended.recv_timeout(timeout);
    }
}

struct Backlog {
    database: WatchedDatabase,
    changes: VecDeque<Change>,
    /// The latest remembered state. A file that takes the database's place gets it too.
    memory: Option<Change>,
    failed_at: Option<Instant>,
    reported_at: Option<Instant>,
}

impl Backlog {
    fn serve(mut self, queue: &Receiver<Change>) {
        self.flush();
        loop {
            match queue.recv_timeout(RETRY_INTERVAL) {
                Ok(change) => {
                    self.hold(change);
                    for change in queue.try_iter().take(MAX_QUEUED / 2) {
                        self.hold(change);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            self.database.notice_replacement();
            let may_try = self
                .failed_at
                .is_none_or(|at| at.elapsed() >= RETRY_INTERVAL);
            if may_try && self.has_work() {
                self.flush();
            }
        }
        self.database.notice_replacement();
        if self.has_work() {
            self.reported_at = None;
            self.flush();
        }
    }

    fn has_work(&self) -> bool {
        !self.changes.is_empty() || !self.database.is_open() || self.database.has_changes_in_log()
    }

    /// A game or the remembered state takes one place, however often it is saved.
    fn hold(&mut self, change: Change) {
        if matches!(change, Change::Memory { .. }) {
            self.memory = Some(change.clone());
        }
        for held in &mut self.changes {
            match (held, &change) {
                (Change::Game(older), Change::Game(newer)) if older.info.id == newer.info.id => {
                    **older = merge(std::mem::take(older), GameRecord::clone(newer));
                    return;
                }
                (held @ Change::Memory { .. }, Change::Memory { .. }) => {
                    *held = change;
                    return;
                }
                _ => {}
            }
        }
        // What can be made again or done without never takes a game's place.
        let is_minor = matches!(change, Change::Review { .. } | Change::Decline { .. });
        if self.changes.len() >= MAX_QUEUED / 2 && is_minor {
            return;
        }
        if self.changes.len() == MAX_QUEUED {
            let oldest = self.changes.pop_front();
            if let Some(Change::Game(lost)) = oldest {
                Problem::History
                    .notice("too many games are waiting to be saved; dropping the oldest")
                    .in_game(&lost.info.id)
                    .publish();
            }
        }
        self.changes.push_back(change);
    }

    fn flush(&mut self) {
        let memory = self.memory.as_ref().filter(|_| !self.database.is_open());
        let result = self.database.write(|transaction| {
            for change in self.changes.iter().chain(memory) {
                apply(transaction, change)?;
            }
            Ok(())
        });
        match result {
            Ok(()) => self.on_saved(),
            Err(error) => self.on_failure(&error),
        }
    }

    fn on_saved(&mut self) {
        if self.failed_at.is_some() {
            Problem::Storage
                .over("the history database works again, and all that was held back is saved")
                .publish();
        }
        self.changes.clear();
        self.failed_at = None;
        self.reported_at = None;
    }

    fn on_failure(&mut self, error: &anyhow::Error) {
        self.failed_at = Some(Instant::now());
        if self
            .reported_at
            .is_none_or(|at| at.elapsed() >= REPORT_INTERVAL)
        {
            // Damage is dealt with at the next try, and a failure of that must not go unreported.
            let is_damage = Refusal::of(error) == Some(Refusal::Damaged);
            self.reported_at = self.failed_at.filter(|_| !is_damage);
            Problem::Storage
                .notice(format!(
                    "{}. Play goes on; games are held in memory until they can be saved",
                    self.database.location.explain(error)
                ))
                .publish();
        }
    }
}

pub(super) fn apply(connection: &Connection, change: &Change) -> anyhow::Result<()> {
    match change {
        Change::Game(record) => save_game(connection, GameRecord::clone(record)),
        Change::Rating { game, change } => save_rating_change(connection, game, *change),
        Change::Review { game, review } => Ok(review::write(connection, game, review)?),
        Change::Decline { at_ms, rule } => Ok(save_decline(connection, *at_ms, rule)?),
        Change::Memory { account, json } => Ok(memory::write(connection, account, json)?),
    }
}

fn save_game(connection: &Connection, mut record: GameRecord) -> anyhow::Result<()> {
    if let Some(stored) = rows::find_record(connection, &record.info.id)? {
        record = merge(stored, record);
    }
    let early_change = connection
        .prepare_cached("DELETE FROM early_rating_changes WHERE id = ? RETURNING rating_change")?
        .query_row([&record.info.id], |row| row.get("rating_change"))
        .optional()?;
    record.info.rating_change = record.info.rating_change.or(early_change);
    rows::write_record(connection, &record)
}

fn save_rating_change(connection: &Connection, game: &str, change: i32) -> anyhow::Result<()> {
    let values = named_params! {":id": game, ":change": change};
    let updated = connection.execute(
        "UPDATE games SET rating_change = :change WHERE id = :id",
        values,
    )?;
    if updated == 0 {
        connection.execute(
            "INSERT OR REPLACE INTO early_rating_changes (id, rating_change) VALUES (:id, :change)",
            values,
        )?;
    }
    Ok(())
}

fn save_decline(connection: &Connection, at_ms: i64, rule: &str) -> rusqlite::Result<()> {
    connection.execute("INSERT INTO declines VALUES (?, ?)", (at_ms, rule))?;
    let oldest = "DELETE FROM declines WHERE rowid <= last_insert_rowid() - ?";
    connection.execute(oldest, [MAX_STORED_DECLINES])?;
    Ok(())
}
