//! The three-check engine: board, search, net and time limits. It knows nothing of Lichess or
//! tokio.

pub mod analysis;
pub mod attacks;
pub mod bench;
pub mod board;
pub mod book;
mod control;
pub mod experience;
mod kogge_stone;
pub mod lanes;
pub mod level;
pub mod movegen;
pub mod moves;
pub mod net;
#[cfg(test)]
mod oracle_tests;
pub mod score;
mod search;
mod see;
pub mod simd;
mod sliders;
mod table;
pub mod time;
pub mod uci;
mod zobrist;

use std::io;

pub use control::Control;
pub use level::Level;
pub use score::Score;
pub use search::{Analysis, Limits, Params};

use crate::rules::Game;
use net::SharedNet;
use search::{SearchContext, Worker};
use simd::Kernel;
use table::Table;

/// Refuses sizes that the system may well grant, and then abort or kill the process for using.
/// `options` says what the user calls those sizes.
pub fn ensure_memory(
    threads: usize,
    hash_mb: usize,
    memory_mb: usize,
    options: &str,
) -> anyhow::Result<()> {
    // A thread's tables and stack take half of this, and the rest is room for the allocator.
    const THREAD_MB: usize = 8;
    let rest_of_program_mb = (memory_mb / 4).min(64);
    let needed = threads * THREAD_MB + hash_mb + rest_of_program_mb;
    anyhow::ensure!(
        needed <= memory_mb,
        "not enough memory: {threads} threads and {hash_mb} MiB of hash need {needed} of the \
         {memory_mb} MiB that this process may use; lower {options}"
    );
    Ok(())
}

pub struct Engine {
    table: Table,
    net: SharedNet,
    /// One for each search thread, never empty.
    workers: Vec<Worker>,
    pub params: Params,
    /// The fastest, except in tests.
    kernel: Kernel,
}

impl Engine {
    /// A one-thread engine with the embedded net. Fails if the memory cannot be had.
    pub fn new(hash_mebibytes: usize) -> io::Result<Self> {
        Self::with_net(hash_mebibytes, SharedNet::embedded()?)
    }

    pub fn with_net(hash_mebibytes: usize, net: SharedNet) -> io::Result<Self> {
        Ok(Self {
            table: Table::new(hash_mebibytes)?,
            workers: vec![Worker::new()?],
            net,
            params: Params::DEFAULT,
            kernel: Kernel::detect(),
        })
    }

    pub fn set_hash(&mut self, mebibytes: usize) -> io::Result<()> {
        self.table = Table::new(mebibytes)?;
        Ok(())
    }

    /// Makes do with fewer if memory runs out.
    pub fn set_threads(&mut self, threads: usize) {
        self.workers.truncate(threads.max(1));
        while self.workers.len() < threads
            && let Ok(worker) = Worker::new()
        {
            self.workers.push(worker);
        }
    }

    pub fn set_net(&mut self, net: SharedNet) {
        self.net = net;
        self.clear();
    }

    /// Has the system back the transposition table and every thread's tables with memory now, so
    /// that the first search takes no page faults for them. Nothing learned is lost.
    /// Call it after [`Self::set_threads`].
    pub fn prefault(&mut self) {
        self.table.prefault();
        for worker in &mut self.workers {
            worker.prefault();
        }
    }

    /// Forgets everything learned in earlier searches.
    pub fn clear(&mut self) {
        self.table.clear();
        for worker in &mut self.workers {
            worker.reset();
        }
    }

    /// Searches the game's current position on every thread (Lazy SMP), calling `report`
    /// after each depth. There is no line only when there is no legal move.
    pub fn search(
        &mut self,
        game: &Game,
        limits: &Limits,
        control: &Control,
        report: &mut dyn FnMut(&Analysis),
    ) -> Analysis {
        self.table.next_search();
        let context = SearchContext {
            game,
            limits,
            control,
            table: &self.table,
            net: &self.net,
            params: &self.params,
            kernel: self.kernel,
        };
        let (main, helpers) = self.workers.split_at_mut(1);
        let mut analysis = std::thread::scope(|scope| {
            // The scope waits for the helpers, so they must stop even if this thread panics.
            let _stop = StopOnDrop(control);
            for (index, worker) in helpers.iter_mut().enumerate() {
                let help = move || worker.search(context, index + 1, &mut |_| ());
                // A helper that the system refuses only makes the search slower.
                let _ = std::thread::Builder::new()
                    .name("search".into())
                    .spawn_scoped(scope, help);
            }
            let analysis = main[0].search(context, 0, report);
            if limits.infinite {
                control.wait_for_stop();
            }
            control.wait_for_ponder_end();
            analysis
        });
        analysis.nodes = control.nodes();
        analysis.time = control.elapsed();
        analysis
    }
}

struct StopOnDrop<'a>(&'a Control);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}
