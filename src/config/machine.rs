//! Sizes the automatic settings to the cores and memory available, container limits included.

use sysinfo::{
    MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System,
};

use super::Settings;

const MAX_HASH_MB: usize = 256;
const MAX_THREADS: usize = 64;
/// One of them is kept for people.
const MIN_GAMES: usize = 2;
const MAX_GAMES: usize = 8;
/// A running game's memory besides its hash table, for each thread, rounded well up.
const THREAD_MB: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub cores: usize,
    pub memory_mb: usize,
}

impl Machine {
    pub fn detect() -> Self {
        let memory = memory_limit().unwrap_or(1 << 30);
        Self {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            memory_mb: (memory >> 20) as usize,
        }
    }

    pub fn ensure_memory(self, settings: &Settings) -> anyhow::Result<()> {
        let (threads, hash_mb) = (settings.engine.threads, settings.engine.hash_mb);
        let keys = "engine.threads or engine.hash_mb";
        crate::engine::ensure_memory(threads, hash_mb, self.memory_mb, keys)
    }

    /// The values that this machine suits, for those of these keys that are 0.
    pub fn automatic(self, settings: &Settings) -> [(&'static str, usize); 3] {
        let thread_slots = self.memory_mb / 4 / THREAD_MB;
        let threads = match settings.engine.threads {
            0 => self.cores.min(thread_slots).clamp(1, MAX_THREADS),
            chosen => chosen,
        };
        let games = threads
            .min(thread_slots / threads)
            .clamp(MIN_GAMES, MAX_GAMES);
        [
            ("engine.threads", threads),
            ("engine.hash_mb", (self.memory_mb / 4).clamp(1, MAX_HASH_MB)),
            ("challenge.concurrency", games),
        ]
    }
}

/// In bytes. A container's limit is on the root control group, and a systemd unit's on the
/// process's own. `ulimit` sets two more.
fn memory_limit() -> Option<u64> {
    let mut system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    )
    .ok()?;
    let mut own_limits = None;
    if let Ok(pid) = sysinfo::get_current_pid() {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            false,
            ProcessRefreshKind::nothing(),
        );
        own_limits = system.process(pid).and_then(Process::cgroup_limits);
    }
    let limits = [own_limits, system.cgroup_limits()]
        .into_iter()
        .flatten()
        .map(|limits| limits.total_memory);
    #[cfg(unix)]
    let limits = {
        use rustix::process::{Resource, getrlimit};
        let ulimits = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
        limits.chain(ulimits.into_iter().flatten())
    };
    limits
        .chain([system.total_memory()])
        .filter(|&bytes| bytes > 0)
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::layers::Layers;

    #[test]
    fn sizes_follow_the_machine() {
        let settings = Layers::default().settings().unwrap();
        let sizes = |cores, memory_mb| {
            Machine { cores, memory_mb }
                .automatic(&settings)
                .map(|(_, value)| value)
        };
        assert_eq!(sizes(2, 24_000), [2, 256, 2]);
        assert_eq!(sizes(1, 128), [1, 32, 2]);
        assert_eq!(sizes(96, 256), [16, 64, 2]);
        assert_eq!(sizes(16, 64_000), [16, 256, 8]);
        for memory_mb in 16..3000 {
            let [threads, hash_mb, _] = sizes(96, memory_mb);
            crate::engine::ensure_memory(threads, hash_mb, memory_mb, "").unwrap();
        }
    }
}
