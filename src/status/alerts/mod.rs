//! Posts forfeits, long outages, storage failures and fatal exits to `alerts.webhook`. It has a
//! thread of its own, which nothing waits for.

mod digest;
pub mod webhook;

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, SystemTime};

use crate::config::settings;
use crate::status::Status;
use crate::util::problem::{Notice, Problem};
use crate::util::time::Moment;
use digest::Digest;

const MAX_QUEUED: usize = 256;
/// A supervisor starts a bot that cannot run again and again. Its exits get one alert in this time.
const FATAL_EXIT_INTERVAL: Duration = Duration::from_secs(3600);
/// An empty file in the data folder, dated by the last such alert.
const FATAL_EXIT_FILE: &str = "thrice.alerted";

enum Message {
    Notice(Notice),
    Settings(settings::Alerts),
    /// Post what is waiting, with these last words if any, and say if that worked.
    Exit(Option<String>, SyncSender<()>),
}

#[derive(Clone)]
pub struct Alerts(SyncSender<Message>);

impl Alerts {
    /// `status` gives the account's name.
    pub fn start(settings: settings::Alerts, status: Arc<Status>) -> std::io::Result<Self> {
        let (sender, messages) = sync_channel(MAX_QUEUED);
        let poster = Poster {
            settings,
            status,
            digest: Digest::default(),
            is_failing: false,
        };
        std::thread::Builder::new()
            .name("alerts".into())
            .spawn(move || poster.serve(&messages))?;
        Ok(Self(sender))
    }

    /// Never waits.
    pub fn on_notice(&self, notice: Notice) {
        let _ = self.0.try_send(Message::Notice(notice));
    }

    pub fn set_settings(&self, settings: settings::Alerts) {
        let _ = self.0.try_send(Message::Settings(settings));
    }

    /// Gives waiting alerts, and one for a `fatal_error`, a few seconds to go out.
    pub fn finish(&self, fatal_error: Option<String>, data_dir: &Path) {
        let marker = data_dir.join(FATAL_EXIT_FILE);
        let last_words = fatal_error
            .filter(|_| !is_recent(&marker))
            .map(|error| format!("exited: {error}"));
        let is_fatal = last_words.is_some();
        let (on_posted, posted) = sync_channel(1);
        let _ = self.0.try_send(Message::Exit(last_words, on_posted));
        if posted.recv_timeout(webhook::TIMEOUT).is_ok() && is_fatal {
            let _ =
                std::fs::File::create(marker).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }
}

fn is_recent(marker: &Path) -> bool {
    let modified = std::fs::metadata(marker).and_then(|file| file.modified());
    modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < FATAL_EXIT_INTERVAL))
}

struct Poster {
    settings: settings::Alerts,
    status: Arc<Status>,
    digest: Digest,
    is_failing: bool,
}

impl Poster {
    fn serve(mut self, messages: &Receiver<Message>) {
        loop {
            let outage_after = self.settings.outage_after;
            let wait = self.digest.next_deadline(outage_after) - Moment::now();
            match messages.recv_timeout(wait) {
                Ok(Message::Notice(notice)) => self.digest.on_notice(&notice, Moment::now()),
                Ok(Message::Settings(settings)) => self.settings = settings,
                Ok(Message::Exit(last_words, on_posted)) => {
                    if let Some(line) = last_words {
                        self.digest.add_last(line);
                    }
                    if !self.digest.is_empty() && self.post() {
                        let _ = on_posted.send(());
                    }
                    return;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.digest.check_outage(outage_after, Moment::now());
            if self.digest.is_due(Moment::now()) {
                let is_settled = self.post() || self.settings.webhook.url().is_none();
                self.digest.on_post(is_settled, Moment::now());
            }
        }
    }

    /// Returns whether the webhook took it.
    fn post(&mut self) -> bool {
        let Some(address) = self.settings.webhook.url() else {
            return false;
        };
        let text = self.digest.text(&self.status.snapshot().account);
        let result = webhook::post(address, &text);
        match &result {
            Err(error) if !self.is_failing => Problem::Webhook
                .notice(format!(
                    "cannot post an alert: {error:#}. Trying again; check alerts.webhook"
                ))
                .publish(),
            Ok(()) if self.is_failing => {
                Problem::Webhook.over("alerts are posted again").publish();
            }
            _ => {}
        }
        self.is_failing = result.is_err();
        result.is_ok()
    }
}
