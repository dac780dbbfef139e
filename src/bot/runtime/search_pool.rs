//! Gives each game a search thread, and shares the cores among those and the review.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::Inbox;
use super::review_thread::ReviewThread;
use super::search_thread::{self, SearchThread};
use crate::bot::context::message::{Input, ReviewJob, SearchJob, SearchPriority};
use crate::config::Settings;
use crate::engine::Control;
use crate::lichess::Id;
use crate::util::problem::Problem;

const LEAST_HASH_MB: usize = 2;
/// An untimed game has a table of its own, so that it takes nothing from a game with a clock.
const UNTIMED_HASH_MB: usize = 16;

struct GameEngine {
    thread: SearchThread,
    /// Its share of `engine.hash_mb`.
    shared_hash_mb: usize,
    search: Option<RunningSearch>,
}

/// Dropping it stops the search.
struct RunningSearch {
    control: Arc<Control>,
    priority: SearchPriority,
}

impl Drop for RunningSearch {
    fn drop(&mut self) {
        self.control.stop();
    }
}

pub struct SearchPool {
    settings: Arc<Settings>,
    inbox: Inbox,
    by_game: HashMap<Id, GameEngine>,
    review: Option<ReviewThread>,
}

impl SearchPool {
    pub fn new(settings: Arc<Settings>, inbox: Inbox) -> Self {
        Self {
            settings,
            inbox,
            by_game: HashMap::new(),
            review: None,
        }
    }

    /// A running game keeps its hash table, and can use no more threads than it began with.
    pub fn set_settings(&mut self, settings: Arc<Settings>) {
        self.settings = settings;
    }

    /// Starts a live game's thread, which reports when its hash table is in memory.
    pub fn prepare(&mut self, game: &Id) {
        // Games resumed beyond the limit get what is left, so the total stays near the setting.
        let total = self.settings.engine.hash_mb;
        let used = self
            .by_game
            .values()
            .map(|engine| engine.shared_hash_mb)
            .sum();
        let share = total / self.settings.challenge.concurrency;
        let hash_mb = share.min(total.saturating_sub(used)).max(LEAST_HASH_MB);
        self.spawn_if_absent(game, hash_mb, hash_mb);
    }

    fn spawn_if_absent(&mut self, game: &Id, hash_mb: usize, shared_hash_mb: usize) {
        if self.by_game.contains_key(game) {
            return;
        }
        let setup = search_thread::Setup {
            game: game.clone(),
            hash_mb,
            threads: self.settings.engine.threads,
            inbox: self.inbox.clone(),
            search: search_thread::search,
        };
        match SearchThread::spawn(setup) {
            Ok(thread) => {
                let engine = GameEngine {
                    thread,
                    shared_hash_mb,
                    search: None,
                };
                self.by_game.insert(game.clone(), engine);
            }
            Err(error) => Problem::Resources
                .notice(format!("cannot start a search thread: {error}"))
                .in_game(game)
                .publish(),
        }
    }

    /// If no thread can take the job, the game's deadline still gets it a move.
    pub fn start_search(&mut self, game: &Id, job: SearchJob, since: Instant) {
        let priority = job.priority;
        // A game with a clock has been prepared, so this is for an untimed one.
        self.spawn_if_absent(game, UNTIMED_HASH_MB.min(self.settings.engine.hash_mb), 0);
        let Some(engine) = self.by_game.get_mut(game) else {
            return;
        };
        let mut control = Control::new(since, Some(job.time_limit));
        if priority == SearchPriority::Ponder {
            control = control.pondering();
        }
        control.allow_threads(usize::from(priority == SearchPriority::OnMove));
        let control = Arc::new(control);
        engine.search = None;
        if engine.thread.submit(job, Arc::clone(&control)) {
            engine.search = Some(RunningSearch { control, priority });
        }
    }

    pub fn ponder_hit(&mut self, game: &Id) {
        if let Some(engine) = self.by_game.get_mut(game)
            && let Some(search) = &mut engine.search
        {
            search.priority = SearchPriority::OnMove;
            search.control.ponder_hit();
        }
    }

    pub fn stop(&mut self, game: &Id) {
        if let Some(engine) = self.by_game.get_mut(game) {
            engine.search = None;
        }
    }

    pub fn release(&mut self, game: &Id) {
        self.by_game.remove(game);
    }

    pub fn start_review(&mut self, job: ReviewJob) {
        let serial = job.serial;
        self.review = ReviewThread::spawn(job, self.inbox.clone()).ok();
        if self.review.is_none() {
            self.inbox.offer(Input::Reviewed(serial, None));
        }
    }

    pub fn stop_review(&mut self) {
        self.review = None;
    }

    /// The searches of the highest priority share all the cores, and the others wait. A game on
    /// move gets a thread even if the cores run out.
    pub fn share_cores(&self) {
        let running = self
            .by_game
            .values()
            .filter_map(|engine| engine.search.as_ref())
            .filter(|search| !search.control.is_stopped());
        let review_priority = self.review.as_ref().map(|review| review.priority);
        let priorities = running.clone().map(|search| search.priority);
        let first = priorities.chain(review_priority).min();
        if let Some(review) = &self.review {
            review.set_has_core(review_priority == first);
        }
        let (served, waiting): (Vec<_>, Vec<_>) =
            running.partition(|search| Some(search.priority) == first);
        for search in waiting {
            search.control.allow_threads(0);
        }
        let mut cores = self.settings.engine.threads;
        if first == Some(SearchPriority::OnMove) {
            cores = cores.max(served.len());
        }
        for (index, search) in served.iter().enumerate() {
            let extra = usize::from(index < cores % served.len());
            search.control.allow_threads(cores / served.len() + extra);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::bot::context::message::Serial;
    use crate::engine::time::TimeLimit;

    #[test]
    fn untimed_games_take_no_hash_from_a_game_with_a_clock() {
        let settings = crate::config::for_test("engine.hash_mb = 8\nchallenge.concurrency = 2");
        let mut pool = SearchPool::new(Arc::new(settings), Inbox::new().0);
        let id = |name: &str| Id::try_from(name.to_owned()).unwrap();
        for untimed in ["ann", "bob"] {
            let job = SearchJob {
                serial: Serial(1),
                game: Default::default(),
                known: Default::default(),
                time_limit: TimeLimit::exactly(Duration::ZERO),
                priority: SearchPriority::OnMove,
                level: None,
            };
            pool.start_search(&id(untimed), job, Instant::now());
        }
        pool.prepare(&id("blitz"));
        assert_eq!(pool.by_game[&id("blitz")].shared_hash_mb, 4);
    }
}
