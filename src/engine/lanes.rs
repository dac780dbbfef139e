//! Four sets of squares, or four numbers, worked on at once.

use std::array::from_fn;

use super::simd;

pub type Sets = [u64; 4];

/// An instruction set, which makes lanes in its own registers.
pub trait Simd: simd::InstructionSet {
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
            count = count.plus(sets.eq_zero());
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
    fn xor(self, other: Self) -> Self;
    /// Shifts each lane towards h8, by less than 64.
    fn shift_up(self, by: Self) -> Self;
    fn shift_down(self, by: Self) -> Self;
    /// Wraps on overflow.
    fn plus(self, other: Self) -> Self;
    /// For numbers of at most 32 bits.
    fn times(self, factor: u32) -> Self;
    /// All ones in the lanes that are empty, and zero in the others.
    fn eq_zero(self) -> Self;
    /// Each lane's highest bit.
    fn sign_mask(self) -> usize;
    /// These lanes, in this order.
    fn permute(self, lanes: [usize; 4]) -> Self;
    /// Lane 0 of each, then lane 2 of each.
    fn evens(self, other: Self) -> Self;
    /// Lane 1 of each, then lane 3 of each.
    fn odds(self, other: Self) -> Self;
    /// The first half of `self` and the second of `other`.
    fn spliced(self, other: Self) -> Self;

    /// The numbers in the `wanted` lanes, which must have sixteen bits, and then anything.
    #[inline(always)]
    fn compact(self, wanted: usize) -> [u16; 4] {
        let numbers = self.store();
        WANTED[wanted & 15].map(|lane| numbers[usize::from(lane) / 2 % 4] as u16)
    }

    /// Exchanges the halves.
    #[inline(always)]
    fn swapped(self) -> Self {
        self.permute([2, 3, 0, 1])
    }

    /// A bit for each lane that is not empty.
    #[inline(always)]
    fn nonzero_mask(self) -> usize {
        self.eq_zero().sign_mask() ^ 15
    }
}

/// For each set of lanes, twice the number of each lane in it.
static WANTED: [[u8; 4]; 16] = {
    let mut wanted = [[0; 4]; 16];
    let mut index = 0_usize;
    while index < 64 {
        let set = index / 4;
        let lane = index % 4;
        if set >> lane & 1 == 1 {
            wanted[set][(set & ((1 << lane) - 1)).count_ones() as usize] = 2 * lane as u8;
        }
        index += 1;
    }
    wanted
};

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
    fn xor(self, other: Self) -> Self {
        from_fn(|lane| self[lane] ^ other[lane])
    }

    #[inline(always)]
    fn shift_up(self, by: Self) -> Self {
        from_fn(|lane| self[lane] << by[lane])
    }

    #[inline(always)]
    fn shift_down(self, by: Self) -> Self {
        from_fn(|lane| self[lane] >> by[lane])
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
    fn eq_zero(self) -> Self {
        from_fn(|lane| u64::from(self[lane] == 0).wrapping_neg())
    }

    #[inline(always)]
    fn sign_mask(self) -> usize {
        (0..4).map(|lane| (self[lane] >> 63 << lane) as usize).sum()
    }

    #[inline(always)]
    fn permute(self, lanes: [usize; 4]) -> Self {
        lanes.map(|lane| self[lane])
    }

    #[inline(always)]
    fn evens(self, other: Self) -> Self {
        [self[0], other[0], self[2], other[2]]
    }

    #[inline(always)]
    fn odds(self, other: Self) -> Self {
        [self[1], other[1], self[3], other[3]]
    }

    #[inline(always)]
    fn spliced(self, other: Self) -> Self {
        [self[0], self[1], other[2], other[3]]
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Lanes, Sets, Simd, WANTED, simd};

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
        fn xor(self, other: Self) -> Self {
            Self(avx2!(_mm256_xor_si256(self.0, other.0)))
        }

        #[inline(always)]
        fn shift_up(self, by: Self) -> Self {
            Self(avx2!(_mm256_sllv_epi64(self.0, by.0)))
        }

        #[inline(always)]
        fn shift_down(self, by: Self) -> Self {
            Self(avx2!(_mm256_srlv_epi64(self.0, by.0)))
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
        fn eq_zero(self) -> Self {
            Self(avx2!(_mm256_cmpeq_epi64(self.0, _mm256_setzero_si256())))
        }

        #[inline(always)]
        fn sign_mask(self) -> usize {
            avx2!(_mm256_movemask_pd(_mm256_castsi256_pd(self.0))) as usize
        }

        #[inline(always)]
        fn permute(self, lanes: [usize; 4]) -> Self {
            let halves = lanes.map(|lane| [2 * lane as u32, 2 * lane as u32 + 1]);
            Self(avx2!(_mm256_permutevar8x32_epi32(
                self.0,
                bytemuck::cast(halves)
            )))
        }

        #[inline(always)]
        fn evens(self, other: Self) -> Self {
            Self(avx2!(_mm256_unpacklo_epi64(self.0, other.0)))
        }

        #[inline(always)]
        fn odds(self, other: Self) -> Self {
            Self(avx2!(_mm256_unpackhi_epi64(self.0, other.0)))
        }

        #[inline(always)]
        fn spliced(self, other: Self) -> Self {
            Self(avx2!(_mm256_blend_epi32::<0xf0>(self.0, other.0)))
        }

        #[inline(always)]
        fn compact(self, wanted: usize) -> [u16; 4] {
            let order = avx2!(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(bytemuck::cast(
                WANTED[wanted & 15]
            ))));
            let numbers = avx2!(_mm256_castsi256_si128(_mm256_permutevar8x32_epi32(
                self.0,
                _mm256_zextsi128_si256(order)
            )));
            bytemuck::cast(avx2!(_mm_cvtsi128_si64(_mm_packus_epi32(numbers, numbers))))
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
        fn xor(self, other: Self) -> Self {
            neon!(|half| veorq_u64(self.0[half], other.0[half]))
        }

        #[inline(always)]
        fn shift_up(self, by: Self) -> Self {
            neon!(|half| vshlq_u64(self.0[half], vreinterpretq_s64_u64(by.0[half])))
        }

        #[inline(always)]
        fn shift_down(self, by: Self) -> Self {
            neon!(|half| vshlq_u64(self.0[half], vnegq_s64(vreinterpretq_s64_u64(by.0[half]))))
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
        fn eq_zero(self) -> Self {
            neon!(|half| vceqzq_u64(self.0[half]))
        }

        #[inline(always)]
        fn sign_mask(self) -> usize {
            self.store().sign_mask()
        }

        #[inline(always)]
        fn permute(self, lanes: [usize; 4]) -> Self {
            Self(bytemuck::cast(self.store().permute(lanes)))
        }

        #[inline(always)]
        fn evens(self, other: Self) -> Self {
            neon!(|half| vzip1q_u64(self.0[half], other.0[half]))
        }

        #[inline(always)]
        fn odds(self, other: Self) -> Self {
            neon!(|half| vzip2q_u64(self.0[half], other.0[half]))
        }

        #[inline(always)]
        fn spliced(self, other: Self) -> Self {
            Self([self.0[0], other.0[1]])
        }
    }
}
