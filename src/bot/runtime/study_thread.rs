//! Runs the searches of study, at the system's lowest priority and on the cores that the search
//! pool lends it.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::Inbox;
use crate::bot::message::{Input, StudyJob};
use crate::engine::book::Entry;
use crate::engine::{Control, Engine};
use crate::problem::Problem;

#[cfg(target_os = "linux")]
const LOWEST_PRIORITY: i32 = 19;

struct Request {
    job: StudyJob,
    threads: usize,
    control: Arc<Control>,
}

/// Dropping it stops the search and frees the engine. The brain asks for one search at a time.
pub struct StudyThread {
    requests: Sender<Request>,
    control: Arc<Control>,
}

impl StudyThread {
    pub fn spawn(hash_mb: usize, inbox: Inbox) -> io::Result<Self> {
        let (requests, receiver) = channel();
        std::thread::Builder::new()
            .name("study".into())
            .spawn(move || serve(hash_mb, &receiver, &inbox))?;
        Ok(Self {
            requests,
            control: Arc::new(Control::untimed()),
        })
    }

    /// The search waits until it is given cores.
    pub fn submit(&mut self, job: StudyJob, threads: usize) {
        self.control.stop();
        self.control = Arc::new(Control::untimed());
        self.control.allow_threads(0);
        let _ = self.requests.send(Request {
            job,
            threads,
            control: Arc::clone(&self.control),
        });
    }

    pub fn allow_threads(&self, threads: usize) {
        self.control.allow_threads(threads);
    }
}

impl Drop for StudyThread {
    fn drop(&mut self) {
        self.control.stop();
    }
}

fn serve(hash_mb: usize, requests: &Receiver<Request>, inbox: &Inbox) {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(LOWEST_PRIORITY);
    // One position's search helps its neighbours', so the engine is kept.
    let mut engine = None;
    for request in requests {
        let search = || search(&mut engine, hash_mb, &request);
        let entry = catch_unwind(AssertUnwindSafe(search)).unwrap_or_else(|_| {
            Problem::Bug
                .notice("a bug struck a search for the book; study goes on later")
                .publish();
            None
        });
        if entry.is_none() {
            engine = None;
        }
        inbox.send_from_thread(Input::Studied(request.job.serial, entry));
    }
}

fn search(engine: &mut Option<Engine>, hash_mb: usize, request: &Request) -> Option<Entry> {
    if engine.is_none() {
        match Engine::new(hash_mb) {
            Ok(new) => *engine = Some(new),
            Err(error) => Problem::Resources
                .notice(format!("cannot get memory for study: {error}"))
                .publish(),
        }
    }
    let engine = engine.as_mut()?;
    engine.set_threads(request.threads);
    request.job.task.search(engine, &request.control)
}
