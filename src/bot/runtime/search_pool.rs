//! Runs each game's searches on a thread of its own, and shares the cores among them.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Instant;

use super::Inbox;
use crate::bot::message::{Input, SearchJob, SearchReport};
use crate::config::Settings;
use crate::engine::{Analysis, Control, Engine, Limits};
use crate::lichess::Id;

/// Stopped jobs end at once, so only a stuck thread lets this many pile up.
const MAX_JOBS: usize = 8;
const LEAST_HASH_MB: usize = 2;
const SEARCH_NICENESS: i32 = 5;

type Search = fn(&mut Engine, &SearchJob, &Control, &mut dyn FnMut(&Analysis)) -> Analysis;

struct SearchThread {
    jobs: SyncSender<(SearchJob, Arc<Control>)>,
    control: Option<Arc<Control>>,
    hash_mb: usize,
}

impl SearchThread {
    fn stop(&mut self) {
        self.control
            .take()
            .iter()
            .for_each(|control| control.stop());
    }
}

impl Drop for SearchThread {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct SearchPool {
    settings: Arc<Settings>,
    inbox: Inbox,
    by_game: HashMap<Id, SearchThread>,
    search: Search,
}

impl SearchPool {
    pub fn new(settings: Arc<Settings>, inbox: Inbox) -> Self {
        let search: Search = |engine, job, control, report| {
            let limits = Limits {
                only: job.only.clone(),
                ..Limits::default()
            };
            engine.search(&job.game, &limits, control, report)
        };
        Self {
            settings,
            inbox,
            by_game: HashMap::new(),
            search,
        }
    }

    /// If no thread can take the job, the game's deadline still gets it a move.
    pub fn start_search(&mut self, game: Id, job: SearchJob, since: Instant) {
        if !self.by_game.contains_key(&game) {
            match self.spawn() {
                Ok(thread) => drop(self.by_game.insert(game.clone(), thread)),
                Err(error) => tracing::error!(%game, "cannot start a search thread: {error}"),
            }
        }
        let Some(thread) = self.by_game.get_mut(&game) else {
            return;
        };
        thread.stop();
        let control = Control::new(since, Some(job.budget));
        let control = Arc::new(if job.ponder {
            control.pondering()
        } else {
            control
        });
        control.allow_threads(usize::from(!job.ponder));
        if thread.jobs.try_send((job, Arc::clone(&control))).is_ok() {
            thread.control = Some(control);
        }
    }

    pub fn ponder_hit(&self, game: &Id) {
        self.by_game
            .get(game)
            .and_then(|thread| thread.control.as_ref())
            .iter()
            .for_each(|control| control.ponder_hit());
    }

    pub fn stop(&mut self, game: &Id) {
        self.by_game
            .get_mut(game)
            .into_iter()
            .for_each(SearchThread::stop);
    }

    pub fn release(&mut self, game: &Id) {
        self.by_game.remove(game);
    }

    /// Games on move share all the cores, with at least one each. Pondering gets them only when no game is on move.
    pub fn share_cores(&self) {
        let running = self
            .by_game
            .values()
            .filter_map(|thread| thread.control.as_deref())
            .filter(|control| !control.is_stopped());
        let (pondering, on_move): (Vec<&Control>, Vec<&Control>) =
            running.partition(|control| control.is_pondering());
        let cores = self.settings.engine.threads;
        let spare = if on_move.is_empty() { cores } else { 0 };
        for (searches, cores) in [(&on_move, cores.max(on_move.len())), (&pondering, spare)] {
            for (index, control) in searches.iter().enumerate() {
                control.allow_threads(
                    cores / searches.len() + usize::from(index < cores % searches.len()),
                );
            }
        }
    }

    fn spawn(&self) -> std::io::Result<SearchThread> {
        // Games resumed beyond the limit get what is left, so the total stays near the setting.
        let total = self.settings.engine.hash_mb;
        let left = total.saturating_sub(self.by_game.values().map(|thread| thread.hash_mb).sum());
        let hash_mb = (total / self.settings.challenge.concurrency)
            .min(left)
            .max(LEAST_HASH_MB);
        let (jobs, queue) = sync_channel(MAX_JOBS);
        let (threads, inbox, search) = (
            self.settings.engine.threads,
            self.inbox.clone(),
            self.search,
        );
        std::thread::Builder::new()
            .name("search".into())
            .spawn(move || serve(&queue, hash_mb, threads, &inbox, search))?;
        Ok(SearchThread {
            jobs,
            control: None,
            hash_mb,
        })
    }
}

fn serve(
    queue: &Receiver<(SearchJob, Arc<Control>)>,
    hash_mb: usize,
    threads: usize,
    inbox: &Inbox,
    search: Search,
) {
    // On Linux this lowers only this thread and the helpers it starts, so the network never waits for a core.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(SEARCH_NICENESS);
    let mut kept: Option<Engine> = None;
    for (job, control) in queue {
        let mut report = |analysis: &Analysis| {
            SearchReport::of(analysis)
                .into_iter()
                .for_each(|report| inbox.offer(Input::SearchReport(job.serial, report)))
        };
        // A panic takes the engine with it, so the next search starts from a sound one.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut engine = kept
                .take()
                .map_or_else(|| Engine::new(hash_mb).or_else(|_| Engine::new(1)), Ok)?;
            engine.set_threads(threads);
            let analysis = search(&mut engine, &job, &control, &mut report);
            report(&analysis);
            std::io::Result::Ok(engine)
        }));
        match outcome {
            Ok(Ok(engine)) => kept = Some(engine),
            Ok(Err(error)) => {
                tracing::error!("cannot get memory for a search: {error}. Lower engine.hash_mb")
            }
            Err(_) => {
                tracing::error!("a bug struck a search; its game gets the best move found so far")
            }
        }
        control.stop();
        inbox.offer(Input::SearchEnded(job.serial));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bot::message::Serial;
    use crate::engine::time::Budget;
    use crate::rules::Game;
    use std::time::Duration;

    #[test]
    fn a_panic_costs_one_search() {
        let (inbox, mut inputs) = Inbox::new();
        let mut search_pool = SearchPool::new(Arc::new(crate::config::for_test("")), inbox);
        search_pool.search = |engine, job, control, report| {
            engine.search(
                &job.game,
                &Limits {
                    depth: Some(3),
                    ..Limits::default()
                },
                control,
                &mut |analysis| {
                    assert_ne!(job.serial, Serial(1), "a simulated bug");
                    report(analysis);
                },
            )
        };
        let mut thoughts_of = |serial: u64| {
            let job = SearchJob {
                serial: Serial(serial),
                game: Game::default(),
                only: Vec::new(),
                budget: Budget::exactly(Duration::from_secs(600)),
                ponder: false,
            };
            search_pool.start_search(
                Id::try_from("game".to_owned()).unwrap(),
                job,
                Instant::now(),
            );
            std::iter::from_fn(|| inputs.blocking_recv())
                .take_while(|(input, _)| !matches!(input, Input::SearchEnded(_)))
                .count()
        };
        assert_eq!([thoughts_of(1), thoughts_of(2)], [0, 4]);
    }
}
