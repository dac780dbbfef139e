//! The transposition table, shared between threads without locks. A torn entry can
//! give a wrong score or move, so the search checks that a stored move is legal.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use memmap2::MmapMut;

use super::moves::Move;
use super::score::is_decisive;

pub const HUGE_PAGE: usize = 2 << 20;
/// The smallest page that any supported system uses.
const PAGE: usize = 4096;
const WAYS: usize = 3;
const AGES: u8 = 32;
/// Stored depths start here, so that an empty slot is all zeros.
const DEPTH_OFFSET: i32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Only the static evaluation is known.
    None,
    Lower,
    Upper,
    Exact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mv: Move,
    pub score: i32,
    pub eval: i32,
    pub depth: i32,
    pub bound: Bound,
    /// The position has been on a principal variation.
    pub was_pv: bool,
}

impl Entry {
    /// Whether the stored score says which side of `value` the true score is on.
    #[inline(always)]
    pub fn is_conclusive_for(&self, value: i32) -> bool {
        self.bound == Bound::Exact
            || self.bound
                == if self.score >= value {
                    Bound::Lower
                } else {
                    Bound::Upper
                }
    }

    #[inline(always)]
    fn pack(self, age: u8) -> u64 {
        let flags = self.bound as u8 | u8::from(self.was_pv) << 2 | age << 3;
        u64::from(self.mv.0)
            | u64::from(self.score as u16) << 16
            | u64::from(self.eval as u16) << 32
            | u64::from((self.depth + DEPTH_OFFSET) as u8) << 48
            | u64::from(flags) << 56
    }

    #[inline(always)]
    fn unpack(data: u64) -> Self {
        Self {
            mv: Move(data as u16),
            score: i32::from((data >> 16) as i16),
            eval: i32::from((data >> 32) as i16),
            depth: i32::from((data >> 48) as u8) - DEPTH_OFFSET,
            bound: match data >> 56 & 3 {
                0 => Bound::None,
                1 => Bound::Lower,
                2 => Bound::Upper,
                _ => Bound::Exact,
            },
            was_pv: data >> 58 & 1 == 1,
        }
    }
}

#[repr(C, align(32))]
struct Cluster {
    data: [AtomicU64; WAYS],
    /// Sixteen bits of each entry's key.
    keys: AtomicU64,
}

impl Cluster {
    /// An entry's depth, less for each search since it was stored.
    #[inline(always)]
    fn worth(&self, way: usize, age: u8) -> i32 {
        let data = self.data[way].load(Relaxed);
        Entry::unpack(data).depth - 4 * i32::from(age.wrapping_sub((data >> 59) as u8) % AGES)
    }

    /// Compares all the keys at once.
    #[inline(always)]
    fn find(&self, key: u64) -> Option<usize> {
        const ONES: u64 = 0x0001_0001_0001;
        let differences = self.keys.load(Relaxed) ^ (u64::from(key as u16) * ONES);
        let zeros = differences.wrapping_sub(ONES) & !differences & ONES << 15;
        Some(zeros.trailing_zeros() as usize / 16).filter(|&way| way < WAYS)
    }
}

/// Lives in its own mapping, so that dropping it gives the memory back to the system.
pub struct Table {
    memory: memmap2::MmapRaw,
    age: AtomicU8,
    /// Every page has been written to.
    resident: bool,
}

impl Table {
    pub fn new(mebibytes: usize) -> io::Result<Self> {
        let memory = huge_pages(mebibytes.max(1).saturating_mul(1 << 20))?;
        Ok(Self {
            memory: memory.into(),
            age: AtomicU8::new(0),
            resident: false,
        })
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn clusters(&self) -> &[Cluster] {
        // SAFETY: the mapping is page-aligned, starts as zeros (a valid cluster), lives as
        // long as `self`, and is only ever reached through the atomics of this slice.
        unsafe {
            std::slice::from_raw_parts(
                self.memory.as_mut_ptr().cast(),
                self.memory.len() / size_of::<Cluster>(),
            )
        }
    }

    #[inline(always)]
    fn cluster(&self, key: u64) -> &Cluster {
        let clusters = self.clusters();
        &clusters[((u128::from(key) * clusters.len() as u128) >> 64) as usize]
    }

    pub fn clear(&self) {
        for cluster in self.clusters() {
            for data in &cluster.data {
                data.store(0, Relaxed);
            }
        }
        self.age.store(0, Relaxed);
    }

    /// Writes to every page, changing nothing.
    pub fn prefault(&mut self) {
        if self.resident {
            return;
        }
        for cluster in self.clusters().iter().step_by(PAGE / size_of::<Cluster>()) {
            // The compiler would turn the addition of a known zero into a read.
            cluster.data[0].fetch_add(std::hint::black_box(0), Relaxed);
        }
        self.resident = true;
    }

    /// Marks what is stored as belonging to an earlier search.
    pub fn next_search(&self) {
        self.age.store((self.age.load(Relaxed) + 1) % AGES, Relaxed);
    }

    #[inline(always)]
    pub fn prefetch(&self, key: u64) {
        super::simd::prefetch(self.cluster(key));
    }

    /// Looks up the position reached `ply` moves from the root.
    #[inline(always)]
    pub fn probe(&self, key: u64, ply: usize) -> Option<Entry> {
        let cluster = self.cluster(key);
        let way = cluster.find(key)?;
        let data = cluster.data[way].load(Relaxed);
        let entry = Entry::unpack(data);
        (data != 0).then(|| Entry {
            score: rebase(entry.score, -(ply as i32)),
            ..entry
        })
    }

    #[inline(always)]
    pub fn store(&self, key: u64, ply: usize, mut entry: Entry) {
        let cluster = self.cluster(key);
        let age = self.age.load(Relaxed);

        let way = if let Some(way) = cluster.find(key) {
            if entry.bound != Bound::Exact
                && entry.depth + 4 + 2 * i32::from(entry.was_pv) <= cluster.worth(way, age)
            {
                return;
            }
            if !entry.mv.is_some() {
                entry.mv = Entry::unpack(cluster.data[way].load(Relaxed)).mv;
            }
            way
        } else {
            let mut weakest = i32::MAX;
            for way in 0..WAYS {
                weakest = weakest.min(cluster.worth(way, age) << 2 | way as i32);
            }
            weakest as usize & 3
        };
        entry.score = rebase(entry.score, ply as i32);
        let others = cluster.keys.load(Relaxed) & !(0xffff << (16 * way));
        cluster
            .keys
            .store(others | u64::from(key as u16) << (16 * way), Relaxed);
        cluster.data[way].store(entry.pack(age), Relaxed);
    }

    /// How much of the table this search has filled, in thousandths.
    pub fn permille_full(&self) -> usize {
        let age = self.age.load(Relaxed);
        let slots = self
            .clusters()
            .iter()
            .flat_map(|cluster| &cluster.data)
            .take(1000);
        slots
            .map(|data| data.load(Relaxed))
            .filter(|&data| data != 0 && (data >> 59) as u8 == age)
            .count()
    }
}

/// Zeroed memory that goes back to the system when dropped, in huge pages where it allows them.
pub fn huge_pages(bytes: usize) -> io::Result<MmapMut> {
    let memory = MmapMut::map_anon(bytes)?;
    // They only make it faster, so a refusal is no error.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Ok(memory)
}

/// The table counts a forced win from the position, the search from the root.
#[inline(always)]
fn rebase(score: i32, plies: i32) -> i32 {
    if is_decisive(score) {
        std::hint::cold_path();
        score + plies * score.signum()
    } else {
        score
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::score::win_in;

    #[test]
    fn entries_come_back_with_wins_counted_from_the_new_root() {
        let table = Table::new(1).unwrap();
        let entry = Entry {
            mv: Move(777),
            score: win_in(9),
            eval: -45,
            depth: 7,
            bound: Bound::Lower,
            was_pv: true,
        };
        table.store(12345, 4, entry);
        assert_eq!(
            table.probe(12345, 2),
            Some(Entry {
                score: win_in(7),
                ..entry
            })
        );
        assert_eq!(table.probe(12346, 2), None);
        table.clear();
        assert_eq!(table.probe(12345, 2), None);
    }
}
