//! The handle by which other threads steer a running search.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::time::TimeLimit;

const PONDERING: u64 = u64::MAX;

#[derive(Debug)]
pub struct Control {
    started: Instant,
    time_limit: Option<TimeLimit>,
    /// Microseconds from the start until our clock began to run.
    clock_started: AtomicU64,
    /// Microseconds that the main thread has spent waiting for a core.
    waited: AtomicU64,
    stopped: AtomicBool,
    /// Threads beyond this count wait.
    threads: AtomicUsize,
    nodes: AtomicU64,
    changed: Condvar,
    lock: Mutex<()>,
}

impl Control {
    /// The time limit counts from `started`, which may be before the search begins.
    pub fn new(started: Instant, time_limit: Option<TimeLimit>) -> Self {
        Self {
            started,
            time_limit,
            clock_started: AtomicU64::new(0),
            waited: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
            threads: AtomicUsize::new(usize::MAX),
            nodes: AtomicU64::new(0),
            changed: Condvar::new(),
            lock: Mutex::new(()),
        }
    }

    pub fn untimed() -> Self {
        Self::new(Instant::now(), None)
    }

    /// The time limit does not apply until [`Self::ponder_hit`].
    pub fn pondering(self) -> Self {
        self.clock_started.store(PONDERING, Relaxed);
        self
    }

    /// Starts the clock. Time spent pondering counts towards the soft limit but not the hard one.
    pub fn ponder_hit(&self) {
        let now = self.elapsed().as_micros() as u64;
        let _ = self
            .clock_started
            .compare_exchange(PONDERING, now, Relaxed, Relaxed);
        self.wake();
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
        self.wake();
    }

    /// Lends cores to the search or takes them back, within about a millisecond.
    pub fn allow_threads(&self, threads: usize) {
        if self.threads.swap(threads, Relaxed) < threads {
            self.wake();
        }
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    pub fn is_pondering(&self) -> bool {
        self.clock_started.load(Relaxed) == PONDERING
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Blocks while the search is pondering and has not been stopped.
    pub(super) fn wait_for_ponder_end(&self) {
        self.wait_until(|| !self.is_pondering());
    }

    /// Blocks until the search is stopped.
    pub(super) fn wait_for_stop(&self) {
        self.wait_until(|| false);
    }

    pub(super) fn wait_for_core(&self, thread: usize) {
        let has_core = || thread < self.threads.load(Relaxed);
        if !has_core() {
            let since = Instant::now();
            self.wait_until(has_core);
            if thread == 0 {
                self.waited
                    .fetch_add(since.elapsed().as_micros() as u64, Relaxed);
            }
        }
    }

    /// Adds one thread's newly searched nodes.
    pub(super) fn add_nodes(&self, nodes: u64) {
        self.nodes.fetch_add(nodes, Relaxed);
    }

    /// The nodes that all threads have added.
    pub(super) fn nodes(&self) -> u64 {
        self.nodes.load(Relaxed)
    }

    /// The time limit in force, and when it came into force.
    fn running_time_limit(&self) -> Option<(TimeLimit, Duration)> {
        let since = self.clock_started.load(Relaxed);
        self.time_limit
            .filter(|_| since != PONDERING)
            .map(|time_limit| (time_limit, Duration::from_micros(since)))
    }

    pub(super) fn has_soft_limit(&self) -> bool {
        self.running_time_limit()
            .is_some_and(|(time_limit, _)| time_limit.soft.is_some())
    }

    pub(super) fn past_hard_limit(&self) -> bool {
        self.running_time_limit()
            .is_some_and(|(time_limit, since)| {
                self.elapsed().saturating_sub(since) >= time_limit.hard
            })
    }

    /// The search began as pondering, and has had twice the time that the move deserves.
    pub(super) fn pondered_enough(&self) -> bool {
        self.clock_started.load(Relaxed) > 0 && self.past_soft_limit(2.0)
    }

    pub(super) fn past_soft_limit(&self, stretch: f64) -> bool {
        let soft = self
            .running_time_limit()
            .and_then(|(time_limit, _)| time_limit.soft);
        let worked = || {
            self.elapsed()
                .saturating_sub(Duration::from_micros(self.waited.load(Relaxed)))
        };
        soft.is_some_and(|soft| worked().as_secs_f64() >= soft.as_secs_f64() * stretch)
    }

    fn wake(&self) {
        let _guard = self.lock.lock();
        self.changed.notify_all();
    }

    fn wait_until(&self, done: impl Fn() -> bool) {
        if !done() {
            self.changed
                .wait_while(&mut self.lock.lock(), |()| !done() && !self.is_stopped());
        }
    }
}
