//! The transposition table, shared between threads without locks.
//!
//! A position belongs to one bucket, which is one cache line. A bucket keeps search results and
//! static evaluations apart, so the many leaves that are only evaluated never evict a result.
//! Each is a single atomic word that includes its part of the key, so threads cannot tear it.
//! Two positions can share that part, so the search checks that a stored move is legal.

use std::hint::select_unpredictable;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::MmapMut;

use super::moves::Move;
use super::net::{Evaluation, UNCERTAINTY_RANGE};
use super::score::is_decisive;

pub const HUGE_PAGE: usize = 2 << 20;
/// The smallest page that any supported system uses.
const PAGE: usize = 4096;

const RESULT_SLOTS: usize = 5;
const EVAL_SLOTS: usize = 6;
/// When choosing what to replace, a result counts this much shallower for each search since it
/// was stored.
const DEPTH_PER_GENERATION: i32 = 4;
/// A bound does not replace a result for the same position that is this much deeper, or on a
/// principal variation, this much more.
const KEEP_MARGIN: i32 = 4;
const KEEP_MARGIN_PV: i32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Exact = 1,
    Upper = 2,
    Lower = 3,
}

/// The result of searching a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mv: Move,
    pub score: i32,
    /// Zero for quiescence.
    pub depth: i32,
    pub bound: Bound,
    /// The position has been on a principal variation.
    pub was_pv: bool,
}

impl Entry {
    /// Whether the stored score says which side of `value` the true score is on.
    #[inline(always)]
    pub fn is_conclusive_for(&self, value: i32) -> bool {
        let conclusive = if self.score >= value {
            Bound::Lower
        } else {
            Bound::Upper
        };
        self.bound == Bound::Exact || self.bound == conclusive
    }
}

/// Some bits of a stored word.
#[derive(Clone, Copy)]
struct Field {
    shift: u32,
    bits: u32,
}

/// The low bits of the position's key. The high ones choose the bucket.
const TAG: Field = Field { shift: 0, bits: 18 };
const GENERATION: Field = TAG.followed_by(5);
const BOUND: Field = GENERATION.followed_by(2);
const MOVE: Field = BOUND.followed_by(15);
const WAS_PV: Field = MOVE.followed_by(1);
const SCORE: Field = WAS_PV.followed_by(16);
const DEPTH: Field = SCORE.followed_by(7);
const _: () = assert!(DEPTH.shift + DEPTH.bits == u64::BITS);

impl Field {
    const fn followed_by(self, bits: u32) -> Self {
        Self {
            shift: self.shift + self.bits,
            bits,
        }
    }

    #[inline(always)]
    const fn max(self) -> u64 {
        (1 << self.bits) - 1
    }

    #[inline(always)]
    fn read(self, word: u64) -> u64 {
        word >> self.shift & self.max()
    }

    #[inline(always)]
    fn place(self, value: u64) -> u64 {
        debug_assert!(value <= self.max());
        value << self.shift
    }
}

/// An [`Entry`] as it is stored. No bound is zero, so zero is an empty slot.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Packed(u64);

impl Packed {
    const EMPTY: Self = Self(0);

    #[inline(always)]
    fn new(key: u64, generation: u64, entry: Entry) -> Self {
        Self(
            TAG.place(TAG.read(key))
                | GENERATION.place(generation)
                | BOUND.place(entry.bound as u64)
                | MOVE.place(entry.mv.0.into())
                | WAS_PV.place(entry.was_pv.into())
                | SCORE.place((entry.score as u16).into())
                | DEPTH.place((entry.depth as u64).min(DEPTH.max())),
        )
    }

    #[inline(always)]
    fn entry(self) -> Option<Entry> {
        let bound = match BOUND.read(self.0) {
            0 => return None,
            1 => Bound::Exact,
            2 => Bound::Upper,
            _ => Bound::Lower,
        };
        Some(Entry {
            mv: Move(MOVE.read(self.0) as u16),
            score: (SCORE.read(self.0) as i16).into(),
            depth: DEPTH.read(self.0) as i32,
            bound,
            was_pv: WAS_PV.read(self.0) == 1,
        })
    }

    #[inline(always)]
    fn is_for(self, key: u64) -> bool {
        TAG.read(self.0) == TAG.read(key)
    }

    /// Its depth, less for each search since it was stored.
    #[inline(always)]
    fn aged_depth(self, generation: u64) -> i32 {
        let age = generation.wrapping_sub(GENERATION.read(self.0)) & GENERATION.max();
        DEPTH.read(self.0) as i32 - DEPTH_PER_GENERATION * age as i32
    }
}

#[repr(C, align(64))]
struct Bucket {
    /// Filled from the first on. A position's result may be in any of them.
    results: [AtomicU64; RESULT_SLOTS],
    /// See [`EvalSlot`].
    evals: [AtomicU32; EVAL_SLOTS],
}

impl Bucket {
    #[inline(always)]
    fn result(&self, slot: usize) -> Packed {
        Packed(self.results[slot].load(Relaxed))
    }

    /// The position's result, or an empty one. Its slot cannot be predicted, so all are read.
    #[inline(always)]
    fn find(&self, key: u64) -> Packed {
        let mut found = Packed::EMPTY;
        for slot in (0..RESULT_SLOTS).rev() {
            let result = self.result(slot);
            found = select_unpredictable(result.is_for(key), result, found);
        }
        found
    }

    /// The slot that has the position, or else an empty one, or else the one of least aged depth.
    #[inline(always)]
    fn slot_to_replace(&self, key: u64, generation: u64) -> usize {
        let mut chosen = 0;
        let mut lowest = i32::MAX;
        for slot in 0..RESULT_SLOTS {
            let result = self.result(slot);
            // The position cannot come after an empty slot, so the first of either will do.
            let free = result.is_for(key) | (result == Packed::EMPTY);
            let priority = select_unpredictable(free, i32::MIN, result.aged_depth(generation));
            chosen = select_unpredictable(priority < lowest, slot, chosen);
            lowest = lowest.min(priority);
        }
        chosen
    }
}

/// The one place for a position's static evaluation, which the newest always takes.
pub struct EvalSlot<'a> {
    word: &'a AtomicU32,
    tag: u64,
}

impl EvalSlot<'_> {
    const TAG: Field = Field { shift: 0, bits: 15 };
    /// Counted from the lowest.
    const UNCERTAINTY: Field = Self::TAG.followed_by(4);
    /// Plus [`Self::OFFSET`].
    const SCORE: Field = Self::UNCERTAINTY.followed_by(13);
    /// Makes every score that is kept positive, so that zero is an empty slot.
    const OFFSET: i32 = 4096;

    #[inline(always)]
    pub fn get(&self) -> Option<Evaluation> {
        let word = u64::from(self.word.load(Relaxed));
        let found = Self::TAG.read(word) == self.tag && word != 0;
        found.then_some(Evaluation {
            score: Self::SCORE.read(word) as i32 - Self::OFFSET,
            uncertainty: Self::UNCERTAINTY.read(word) as i32 + UNCERTAINTY_RANGE.start(),
        })
    }

    /// The rare score that is too large for the slot is not kept.
    #[inline(always)]
    pub fn set(&self, eval: Evaluation) {
        if eval.score.abs() < Self::OFFSET {
            let word = Self::TAG.place(self.tag)
                | Self::UNCERTAINTY.place((eval.uncertainty - UNCERTAINTY_RANGE.start()) as u64)
                | Self::SCORE.place((eval.score + Self::OFFSET) as u64);
            self.word.store(word as u32, Relaxed);
        }
    }
}

/// Lives in its own mapping, so that dropping it gives the memory back to the system.
pub struct Table {
    memory: memmap2::MmapRaw,
    /// Counts searches, and wraps around.
    generation: u64,
    /// Every page has been written to.
    resident: bool,
}

impl Table {
    pub fn new(mebibytes: usize) -> io::Result<Self> {
        let memory = huge_pages(mebibytes.max(1).saturating_mul(1 << 20))?;
        Ok(Self {
            memory: memory.into(),
            generation: 0,
            resident: false,
        })
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn buckets(&self) -> &[Bucket] {
        // SAFETY: the mapping is page-aligned, starts as zeros (a valid bucket), lives as
        // long as `self`, and while shared is reached only through the atomics of this slice.
        unsafe {
            std::slice::from_raw_parts(
                self.memory.as_mut_ptr().cast(),
                self.memory.len() / size_of::<Bucket>(),
            )
        }
    }

    #[inline(always)]
    fn bucket(&self, key: u64) -> &Bucket {
        let buckets = self.buckets();
        &buckets[((u128::from(key) * buckets.len() as u128) >> 64) as usize]
    }

    #[allow(unsafe_code)]
    pub fn clear(&mut self) {
        // SAFETY: these are the mapping's own bounds, and `&mut self` rules out any other access.
        unsafe { self.memory.as_mut_ptr().write_bytes(0, self.memory.len()) };
        self.generation = 0;
        self.resident = true;
    }

    /// Writes to every page, changing nothing.
    pub fn prefault(&mut self) {
        if self.resident {
            return;
        }
        for bucket in self.buckets().iter().step_by(PAGE / size_of::<Bucket>()) {
            // The compiler would turn the addition of a known zero into a read.
            bucket.results[0].fetch_add(std::hint::black_box(0), Relaxed);
        }
        self.resident = true;
    }

    /// Marks what is stored as belonging to an earlier search.
    pub fn next_search(&mut self) {
        self.generation = (self.generation + 1) & GENERATION.max();
    }

    #[inline(always)]
    pub fn prefetch(&self, key: u64) {
        super::simd::prefetch(self.bucket(key));
    }

    /// Looks up the position reached `ply` moves from the root.
    #[inline(always)]
    pub fn probe(&self, key: u64, ply: usize) -> Option<Entry> {
        let mut entry = self.bucket(key).find(key).entry()?;
        entry.score = rebase(entry.score, -(ply as i32));
        Some(entry)
    }

    #[inline(always)]
    pub fn store(&self, key: u64, ply: usize, mut entry: Entry) {
        let bucket = self.bucket(key);
        let slot = bucket.slot_to_replace(key, self.generation);
        let old = bucket.result(slot);
        if old.is_for(key) {
            let margin = KEEP_MARGIN + KEEP_MARGIN_PV * i32::from(entry.was_pv);
            if entry.bound != Bound::Exact
                && entry.depth + margin <= old.aged_depth(self.generation)
            {
                return;
            }
            if !entry.mv.is_some() {
                entry.mv = Move(MOVE.read(old.0) as u16);
            }
        }
        entry.score = rebase(entry.score, ply as i32);
        let packed = Packed::new(key, self.generation, entry);
        bucket.results[slot].store(packed.0, Relaxed);
    }

    #[inline(always)]
    pub fn eval_slot(&self, key: u64) -> EvalSlot<'_> {
        let fraction = usize::from((key >> 16) as u16);
        EvalSlot {
            word: &self.bucket(key).evals[(fraction * EVAL_SLOTS) >> 16],
            tag: EvalSlot::TAG.read(key),
        }
    }

    /// How many of the slots for results this search has filled, in thousandths.
    pub fn permille_full(&self) -> usize {
        let sample = self
            .buckets()
            .iter()
            .flat_map(|bucket| &bucket.results)
            .take(1000);
        sample
            .map(|result| result.load(Relaxed))
            .filter(|&word| word != 0 && GENERATION.read(word) == self.generation)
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
    use crate::engine::score::{loss_in, win_in};
    use shakmaty::{Role, Square};

    // Small keys all belong to the first bucket.

    fn at_depth(depth: i32) -> Entry {
        Entry {
            mv: Move(777),
            score: -45,
            depth,
            bound: Bound::Lower,
            was_pv: false,
        }
    }

    fn stored_keys(table: &Table) -> Vec<u64> {
        (0..20)
            .filter(|&key| table.probe(key, 0).is_some())
            .collect()
    }

    #[test]
    fn entries_come_back_with_wins_counted_from_the_new_root() {
        let mut table = Table::new(1).unwrap();
        let entry = Entry {
            score: win_in(9),
            ..at_depth(7)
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

    #[test]
    fn every_field_holds_its_extremes() {
        let highest = Entry {
            mv: Move::promote(Square::H8, Square::H8, Role::Queen),
            score: win_in(0),
            depth: 127,
            bound: Bound::Lower,
            was_pv: true,
        };
        let lowest = Entry {
            mv: Move::NONE,
            score: loss_in(0),
            depth: 0,
            bound: Bound::Exact,
            was_pv: false,
        };
        let zero = Entry {
            score: 0,
            bound: Bound::Upper,
            ..lowest
        };
        for key in [0, u64::MAX] {
            for (entry, score, uncertainty) in [
                (highest, 4095, *UNCERTAINTY_RANGE.end()),
                (lowest, -4095, *UNCERTAINTY_RANGE.start()),
                (zero, 0, 0),
            ] {
                let eval = Evaluation { score, uncertainty };
                let table = Table::new(1).unwrap();
                assert_eq!(
                    (table.probe(key, 0), table.eval_slot(key).get()),
                    (None, None)
                );
                table.store(key, 0, entry);
                table.eval_slot(key).set(eval);
                assert_eq!(table.probe(key, 0), Some(entry));
                assert_eq!(table.eval_slot(key).get(), Some(eval));
            }
        }
    }

    #[test]
    fn an_evaluation_too_large_for_its_slot_is_not_kept() {
        let table = Table::new(1).unwrap();
        for score in [-4096, 4096] {
            let uncertainty = 0;
            table.eval_slot(1).set(Evaluation { score, uncertainty });
            assert_eq!(table.eval_slot(1).get(), None);
        }
    }

    #[test]
    fn a_full_bucket_gives_up_the_shallowest_result_and_none_to_evaluations() {
        let mut table = Table::new(1).unwrap();
        for (key, depth) in (1..).zip([5, 2, 9, 4, 6]) {
            table.store(key, 0, at_depth(depth));
        }
        for key in 0..1000 {
            table.eval_slot(key << 24).set(Evaluation::default());
        }
        assert_eq!(stored_keys(&table), [1, 2, 3, 4, 5]);
        table.store(6, 0, at_depth(0));
        assert_eq!(stored_keys(&table), [1, 3, 4, 5, 6]);

        // Results of an earlier search count as shallower.
        table.next_search();
        for key in [7, 8, 9] {
            table.store(key, 0, at_depth(2));
        }
        assert_eq!(stored_keys(&table), [3, 5, 7, 8, 9]);
    }

    #[test]
    fn a_position_keeps_its_move_and_a_much_deeper_bound() {
        let table = Table::new(1).unwrap();
        table.store(1, 0, at_depth(9));
        table.store(1, 0, at_depth(5));
        assert_eq!(table.probe(1, 0), Some(at_depth(9)));
        table.store(
            1,
            0,
            Entry {
                mv: Move::NONE,
                ..at_depth(6)
            },
        );
        assert_eq!(table.probe(1, 0), Some(at_depth(6)));
    }
}
