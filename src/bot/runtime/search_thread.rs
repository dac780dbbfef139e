//! Runs one game's searches, on a thread of its own.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::Inbox;
use crate::bot::context::guard;
use crate::bot::context::message::{Input, SearchJob, SearchPriority, SearchReport};
use crate::engine::{Analysis, Control, Engine, Limits};
use crate::lichess::Id;
use crate::util::problem::Problem;

/// Stopped jobs end at once, so only a stuck thread lets this many pile up.
const MAX_JOBS: usize = 8;
/// The table for a search that cannot wait for the full one.
const STOPGAP_HASH_MB: usize = 2;
#[cfg(target_os = "linux")]
const NICENESS: i32 = 5;

type SearchFn = fn(&mut Engine, &SearchJob, &Control, &mut dyn FnMut(&Analysis)) -> Analysis;

pub fn search(
    engine: &mut Engine,
    job: &SearchJob,
    control: &Control,
    report: &mut dyn FnMut(&Analysis),
) -> Analysis {
    let limits = Limits::default();
    match job.level {
        Some((level, seed)) => engine.search_at_level(&job.game, level, seed, &limits, control),
        None => job.known.search(engine, &job.game, limits, control, report),
    }
}

#[derive(Clone)]
pub struct Setup {
    pub game: Id,
    pub hash_mb: usize,
    pub threads: usize,
    pub inbox: Inbox,
    pub search: SearchFn,
}

/// The thread ends when this is dropped.
pub struct SearchThread(SyncSender<(SearchJob, Arc<Control>)>);

impl SearchThread {
    pub fn spawn(setup: Setup) -> io::Result<Self> {
        let (sender, jobs) = sync_channel(MAX_JOBS);
        std::thread::Builder::new()
            .name("search".into())
            .spawn(move || serve(&setup, &jobs))?;
        Ok(Self(sender))
    }

    /// Returns false if the thread is stuck, and has no room for the job.
    pub fn submit(&self, job: SearchJob, control: Arc<Control>) -> bool {
        self.0.try_send((job, control)).is_ok()
    }
}

/// On Linux, lowers the priority of this thread and those that it starts, so that the network never
/// waits for a core.
pub fn yield_to_network() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(NICENESS);
}

fn serve(setup: &Setup, jobs: &Receiver<(SearchJob, Arc<Control>)>) {
    yield_to_network();
    let mut prepared = prepare_engine(setup);
    let mut kept: Option<Engine> = None;
    for (job, control) in jobs {
        let full_size = match job.priority {
            SearchPriority::Untimed => prepared.recv().ok(),
            _ => prepared.try_recv().ok(),
        };
        let engine = full_size.or(kept.take());
        // A panic takes the engine with it, so the next search starts from a sound one.
        match guard::catch(|| run_job(setup, engine, &job, &control)) {
            Some(Ok(engine)) => kept = Some(engine),
            Some(Err(error)) => report_shortage(format!("cannot get memory for a search: {error}")),
            None => {
                Problem::Bug
                    .notice("a bug struck a search; its game gets the best move found so far")
                    .in_game(&setup.game)
                    .publish();
                prepared = prepare_engine(setup);
            }
        }
        control.stop();
        setup.inbox.offer(Input::SearchEnded(job.serial));
    }
}

/// Touches all of an engine's memory on another thread. On a slow machine that takes seconds,
/// which a search would otherwise spend on the clock.
fn prepare_engine(setup: &Setup) -> Receiver<Engine> {
    let (sender, prepared) = sync_channel(1);
    let setup = setup.clone();
    let prepare = move || {
        match Engine::new(setup.hash_mb) {
            Ok(mut engine) => {
                engine.set_threads(setup.threads);
                engine.prefault();
                let _ = sender.send(engine);
            }
            Err(error) => report_shortage(format!(
                "cannot get memory for a hash table: {error}. Lower engine.hash_mb"
            )),
        }
        setup.inbox.offer(Input::EngineReady(setup.game));
    };
    let thread = std::thread::Builder::new().name("prefault".into());
    if let Err(error) = thread.spawn(prepare) {
        report_shortage(format!(
            "cannot start a thread to prepare a hash table: {error}"
        ));
    }
    prepared
}

fn report_shortage(text: String) {
    Problem::Resources.notice(text).publish();
}

fn run_job(
    setup: &Setup,
    engine: Option<Engine>,
    job: &SearchJob,
    control: &Control,
) -> io::Result<Engine> {
    let mut engine = match engine {
        Some(engine) => engine,
        None => Engine::new(STOPGAP_HASH_MB)?,
    };
    let mut report = |analysis: &Analysis| {
        if let Some(report) = SearchReport::of(analysis) {
            setup.inbox.offer(Input::SearchReport(job.serial, report));
        }
    };
    let analysis = (setup.search)(&mut engine, job, control, &mut report);
    report(&analysis);
    Ok(engine)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::bot::context::message::Serial;
    use crate::engine::time::TimeLimit;
    use crate::rules::Game;

    #[test]
    fn a_panic_costs_one_search() {
        let (inbox, mut inputs) = Inbox::new();
        let search: SearchFn = |engine, job, control, report| {
            let limits = Limits {
                depth: Some(3),
                ..Limits::default()
            };
            engine.search(&job.game, &limits, control, &mut |analysis| {
                assert_ne!(job.serial, Serial(1), "a simulated bug");
                report(analysis);
            })
        };
        let setup = Setup {
            game: Id::try_from("game".to_owned()).unwrap(),
            hash_mb: 4,
            threads: 1,
            inbox,
            search,
        };
        let thread = SearchThread::spawn(setup).unwrap();
        assert!(matches!(
            inputs.blocking_recv(),
            Some((Input::EngineReady(_), _))
        ));
        let mut reports_of = |serial: u64| {
            let job = SearchJob {
                serial: Serial(serial),
                game: Game::default(),
                known: Default::default(),
                time_limit: TimeLimit::exactly(Duration::from_secs(600)),
                priority: SearchPriority::OnMove,
                level: None,
            };
            assert!(thread.submit(job, Arc::new(Control::untimed())));
            std::iter::from_fn(|| inputs.blocking_recv())
                .take_while(|(input, _)| !matches!(input, Input::SearchEnded(_)))
                .filter(|(input, _)| matches!(input, Input::SearchReport(..)))
                .count()
        };
        assert_eq!([reports_of(1), reports_of(2)], [0, 4]);
    }
}
