//! Four sets of squares, or four numbers, worked on at once.

use std::array::from_fn;

use super::simd;

pub type Sets = [u64; 4];

/// An instruction set, which makes lanes in its own registers.
pub trait Simd: Copy {
    type Lanes: Lanes;

    fn load(self, sets: Sets) -> Self::Lanes;

    #[inline(always)]
    fn splat(self, set: impl Into<u64>) -> Self::Lanes {
        self.load([set.into(); 4])
    }

    /// How many squares each set has, or `most` if it has more.
    #[inline(always)]
    fn count(self, mut sets: Self::Lanes, most: u64) -> Self::Lanes {
        let mut count = self.splat(most);
        for _ in 0..most {
            count = count.plus(sets.if_empty());
            sets = sets.and(sets.plus(self.splat(u64::MAX)));
        }
        count
    }
}

pub trait Lanes: Copy {
    fn store(self) -> Sets;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn without(self, other: Self) -> Self;
    /// Towards h8 if `by` is positive.
    fn shift(self, by: i32) -> Self;
    /// Wraps on overflow.
    fn plus(self, other: Self) -> Self;
    /// For numbers of at most 32 bits.
    fn times(self, factor: u32) -> Self;
    /// All ones in the lanes that are empty, and zero in the others.
    fn if_empty(self) -> Self;
    /// A bit for each lane that is not empty.
    fn filled(self) -> usize;
}

impl Simd for simd::Scalar {
    type Lanes = Sets;

    #[inline(always)]
    fn load(self, sets: Sets) -> Sets {
        sets
    }
}

impl Lanes for Sets {
    #[inline(always)]
    fn store(self) -> Sets {
        self
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        from_fn(|lane| self[lane] & other[lane])
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        from_fn(|lane| self[lane] | other[lane])
    }

    #[inline(always)]
    fn without(self, other: Self) -> Self {
        from_fn(|lane| self[lane] & !other[lane])
    }

    #[inline(always)]
    fn shift(self, by: i32) -> Self {
        from_fn(|lane| {
            if by > 0 {
                self[lane] << by
            } else {
                self[lane] >> -by
            }
        })
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        from_fn(|lane| self[lane].wrapping_add(other[lane]))
    }

    #[inline(always)]
    fn times(self, factor: u32) -> Self {
        from_fn(|lane| self[lane] * u64::from(factor))
    }

    #[inline(always)]
    fn if_empty(self) -> Self {
        from_fn(|lane| u64::from(self[lane] == 0).wrapping_neg())
    }

    #[inline(always)]
    fn filled(self) -> usize {
        (0..4)
            .map(|lane| usize::from(self[lane] != 0) << lane)
            .sum()
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Lanes, Sets, Simd, simd};

    #[derive(Clone, Copy)]
    pub struct Wide(__m256i);

    macro_rules! avx2 {
        ($work:expr) => {
            // SAFETY: a `Wide` is only made from a proof of AVX2.
            unsafe { $work }
        };
    }

    impl Simd for simd::Avx2 {
        type Lanes = Wide;

        #[inline(always)]
        fn load(self, sets: Sets) -> Wide {
            Wide(bytemuck::cast(sets))
        }
    }

    /// The compiler fuses the same steps into fewer instructions.
    impl Simd for simd::Avx512 {
        type Lanes = Wide;

        #[inline(always)]
        fn load(self, sets: Sets) -> Wide {
            Wide(bytemuck::cast(sets))
        }
    }

    impl Lanes for Wide {
        #[inline(always)]
        fn store(self) -> Sets {
            bytemuck::cast(self.0)
        }

        #[inline(always)]
        fn and(self, other: Self) -> Self {
            Self(avx2!(_mm256_and_si256(self.0, other.0)))
        }

        #[inline(always)]
        fn or(self, other: Self) -> Self {
            Self(avx2!(_mm256_or_si256(self.0, other.0)))
        }

        #[inline(always)]
        fn without(self, other: Self) -> Self {
            Self(avx2!(_mm256_andnot_si256(other.0, self.0)))
        }

        #[inline(always)]
        fn shift(self, by: i32) -> Self {
            let count = avx2!(_mm_cvtsi32_si128(by.abs()));
            Self(if by > 0 {
                avx2!(_mm256_sll_epi64(self.0, count))
            } else {
                avx2!(_mm256_srl_epi64(self.0, count))
            })
        }

        #[inline(always)]
        fn plus(self, other: Self) -> Self {
            Self(avx2!(_mm256_add_epi64(self.0, other.0)))
        }

        #[inline(always)]
        fn times(self, factor: u32) -> Self {
            Self(avx2!(_mm256_mul_epu32(
                self.0,
                _mm256_set1_epi64x(factor.into())
            )))
        }

        #[inline(always)]
        fn if_empty(self) -> Self {
            Self(avx2!(_mm256_cmpeq_epi64(self.0, _mm256_setzero_si256())))
        }

        #[inline(always)]
        fn filled(self) -> usize {
            avx2!(_mm256_movemask_pd(_mm256_castsi256_pd(self.if_empty().0))) as usize ^ 15
        }
    }
}

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
mod arm {
    use std::arch::aarch64::*;

    use super::{Lanes, Sets, Simd, simd};

    #[derive(Clone, Copy)]
    pub struct Halves([uint64x2_t; 2]);

    /// Works on each half in turn.
    macro_rules! neon {
        (|$half:ident| $work:expr) => {
            // SAFETY: a `Halves` is only made from a proof of NEON.
            Halves(std::array::from_fn(|$half| unsafe { $work }))
        };
    }

    impl Simd for simd::Neon {
        type Lanes = Halves;

        #[inline(always)]
        fn load(self, sets: Sets) -> Halves {
            Halves(bytemuck::cast(sets))
        }
    }

    impl Lanes for Halves {
        #[inline(always)]
        fn store(self) -> Sets {
            bytemuck::cast(self.0)
        }

        #[inline(always)]
        fn and(self, other: Self) -> Self {
            neon!(|half| vandq_u64(self.0[half], other.0[half]))
        }

        #[inline(always)]
        fn or(self, other: Self) -> Self {
            neon!(|half| vorrq_u64(self.0[half], other.0[half]))
        }

        #[inline(always)]
        fn without(self, other: Self) -> Self {
            neon!(|half| vbicq_u64(self.0[half], other.0[half]))
        }

        #[inline(always)]
        fn shift(self, by: i32) -> Self {
            neon!(|half| vshlq_u64(self.0[half], vdupq_n_s64(by.into())))
        }

        #[inline(always)]
        fn plus(self, other: Self) -> Self {
            neon!(|half| vaddq_u64(self.0[half], other.0[half]))
        }

        #[inline(always)]
        fn times(self, factor: u32) -> Self {
            neon!(|half| vmull_n_u32(vmovn_u64(self.0[half]), factor))
        }

        #[inline(always)]
        fn if_empty(self) -> Self {
            neon!(|half| vceqzq_u64(self.0[half]))
        }

        #[inline(always)]
        fn filled(self) -> usize {
            self.store().filled()
        }
    }
}
