//! The thread that writes the recordings. Nothing waits for it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::time::Duration;

use parking_lot::Mutex;

use super::entry::{Entry, Record};
use super::excerpt::GameExcerpt;
use super::files::Recordings;
use super::journal::Journal;
use super::private::Secrets;
use crate::config::Config;
use crate::lichess::{Id, Token};
use crate::util::problem::Problem;

/// The thread wakes by itself, so that handing it a record takes no system call.
pub const WRITE_INTERVAL: Duration = Duration::from_millis(200);
const MAX_WAITING: usize = 2048;
/// How long an exit waits for the last records to be written.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// The way in to the recorder, from any thread.
#[derive(Clone)]
pub struct Sink {
    queue: SyncSender<Box<Record>>,
    has_dropped: Arc<AtomicBool>,
}

impl Sink {
    /// Entries are dropped while `capacity` of them wait in the receiver.
    pub fn with_capacity(capacity: usize) -> (Self, Receiver<Box<Record>>) {
        let (queue, records) = sync_channel(capacity);
        let has_dropped = Arc::default();
        (Self { queue, has_dropped }, records)
    }

    pub fn add(&self, entry: Entry) {
        let had_dropped = self.has_dropped.swap(false, Ordering::Relaxed);
        for entry in had_dropped.then_some(Entry::Gap).into_iter().chain([entry]) {
            if self.queue.try_send(Box::new(Record::now(entry))).is_err() {
                return self.has_dropped.store(true, Ordering::Relaxed);
            }
        }
    }

    /// A panic's message is kept only if it is fixed text. Any other could quote chat.
    fn record_panics(self) {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let place = panic.location().map(ToString::to_string);
            let message = panic.payload().downcast_ref::<&str>();
            let words = message.map_or(String::new(), |message| format!(": {message}"));
            self.add(Entry::Panic(place.unwrap_or_default() + &words));
            print(panic);
        }));
    }
}

/// Dropping it writes what is left.
pub struct RecordingWriter {
    pub sink: Sink,
    /// Takes whether the process is ending in a panic.
    stop: Sender<bool>,
    stopped: Receiver<()>,
}

impl RecordingWriter {
    /// `config` has the settings in force.
    pub fn start(config: Arc<Mutex<Config>>, token: Token) -> io::Result<Self> {
        let (sink, records) = Sink::with_capacity(MAX_WAITING);
        let (stop, stop_signal) = channel();
        let (done, stopped) = channel();
        let files = Recordings::in_data_folder(&config.lock().settings.storage.data_dir);
        let mut writer = Writer {
            config,
            token,
            files,
            journal: Journal::default(),
            has_written: false,
            has_failed: false,
        };
        std::thread::Builder::new()
            .name("recorder".into())
            .spawn(move || {
                writer.run(&records, &stop_signal);
                let _ = done.send(());
            })?;
        sink.add(Entry::Started(env!("CARGO_PKG_VERSION").to_owned()));
        sink.clone().record_panics();
        Ok(Self {
            sink,
            stop,
            stopped,
        })
    }
}

impl Drop for RecordingWriter {
    fn drop(&mut self) {
        let _ = self.stop.send(std::thread::panicking());
        let _ = self.stopped.recv_timeout(CLOSE_TIMEOUT);
    }
}

struct Writer {
    config: Arc<Mutex<Config>>,
    token: Token,
    files: Recordings,
    journal: Journal,
    /// Whether the last write was this process's, and worked.
    has_written: bool,
    has_failed: bool,
}

impl Writer {
    fn run(&mut self, records: &Receiver<Box<Record>>, stop: &Receiver<bool>) {
        loop {
            let signal = stop.recv_timeout(WRITE_INTERVAL);
            let is_last = signal != Err(RecvTimeoutError::Timeout);
            let secrets =
                Secrets::new(Some(self.token.clone()), Some(&self.config.lock().settings));
            for mut record in records.try_iter().take(MAX_WAITING) {
                secrets.clean(&mut record.entry);
                self.journal.add(*record, || self.config.lock().to_toml());
            }
            if is_last {
                self.journal.close(signal == Ok(true));
            }
            if let Err(error) = self.write(&secrets) {
                self.on_failure(&error);
            }
            if is_last {
                return;
            }
        }
    }

    fn write(&mut self, secrets: &Secrets) -> io::Result<()> {
        // Whoever is deleting the data folder gets a moment to finish.
        if self.has_written && !self.files.ring.folder.exists() {
            self.has_written = false;
            return Ok(());
        }
        let records = self.journal.take_kept();
        let games = self.journal.take_games_to_save();
        if !records.is_empty() {
            // The file may end in half a line.
            let start = if self.has_written { "" } else { "\n" };
            let ring = secrets.hide(&lines(&records));
            self.files.ring.append(&format!("{start}{ring}"))?;
            self.has_written = true;
            let is_problem = |record: &&Record| record.entry.problem_in_words().is_some();
            let problems = lines(records.iter().filter(is_problem));
            if !problems.is_empty() {
                self.files.problems.append(&format!("{start}{problems}"))?;
            }
        }
        for (game, why) in games {
            self.save(game, why)?;
        }
        Ok(())
    }

    fn save(&self, game: Id, why: String) -> io::Result<()> {
        let mut excerpt = GameExcerpt::new(game.clone());
        excerpt.add(Record::now(Entry::Saved {
            game: game.clone(),
            why,
        }));
        self.files.ring.read(|record| excerpt.add(record))?;
        self.files.games.save_game(&game, &lines(&excerpt.records))
    }

    fn on_failure(&mut self, error: &io::Error) {
        self.has_written = false;
        self.journal.add(Record::now(Entry::Gap), String::new);
        if !std::mem::replace(&mut self.has_failed, true) {
            let folder = self.files.ring.folder.display();
            let text = format!(
                "cannot write to {folder}: {error}. Play goes on, but `thrice report` will lack \
                 what happens until that is mended"
            );
            Problem::Recording.notice(text).publish();
        }
    }
}

fn lines<'a>(records: impl IntoIterator<Item = &'a Record>) -> String {
    let line = |record: &Record| record.to_line() + "\n";
    records.into_iter().map(line).collect()
}
