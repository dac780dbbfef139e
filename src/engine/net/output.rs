//! The net's last step in each instruction set. Everything wraps on overflow, so they all
//! agree with the scalar twin for any weights.

use super::{HIDDEN_ONE, RowPair};
use crate::engine::lanes::Simd;
use crate::engine::simd;

pub trait Output: Simd {
    /// Clips and squares the hidden layer, and weighs it with a head.
    fn output(self, hidden: &RowPair, head: &RowPair) -> i32;
}

impl Output for simd::Scalar {
    #[inline(always)]
    fn output(self, hidden: &RowPair, head: &RowPair) -> i32 {
        let (hidden, head): (&[i16], &[i16]) =
            (bytemuck::cast_slice(hidden), bytemuck::cast_slice(head));
        hidden
            .iter()
            .zip(head)
            .fold(0_i32, |sum, (&value, &weight)| {
                let widened = i32::from(value).clamp(0, HIDDEN_ONE) << 4;
                sum.wrapping_add(((widened * widened) >> 16) * i32::from(weight))
            })
    }
}

#[cfg(target_arch = "x86_64")]
impl Output for simd::Avx2 {
    #[inline(always)]
    #[allow(unsafe_code)]
    fn output(self, hidden: &RowPair, head: &RowPair) -> i32 {
        use std::arch::x86_64::*;
        let (hidden, head): (&[__m256i], &[__m256i]) =
            (bytemuck::cast_slice(hidden), bytemuck::cast_slice(head));
        // SAFETY: `self` proves that the processor has AVX2.
        let sums = unsafe {
            let zero = _mm256_setzero_si256();
            let one = _mm256_set1_epi16(HIDDEN_ONE as i16);
            let mut sums = zero;
            for (&values, &weights) in hidden.iter().zip(head) {
                let widened =
                    _mm256_slli_epi16::<4>(_mm256_min_epi16(_mm256_max_epi16(values, zero), one));
                sums = _mm256_add_epi32(
                    sums,
                    _mm256_madd_epi16(_mm256_mulhi_epi16(widened, widened), weights),
                );
            }
            sums
        };
        bytemuck::cast::<__m256i, [i32; 8]>(sums)
            .into_iter()
            .fold(0, i32::wrapping_add)
    }
}

#[cfg(target_arch = "x86_64")]
impl Output for simd::Avx512 {
    #[inline(always)]
    #[allow(unsafe_code)]
    fn output(self, hidden: &RowPair, head: &RowPair) -> i32 {
        use std::arch::x86_64::*;
        let (hidden, head): (&[__m512i], &[__m512i]) =
            (bytemuck::cast_slice(hidden), bytemuck::cast_slice(head));
        // SAFETY: `self` proves that the processor has AVX-512 BW.
        unsafe {
            let zero = _mm512_setzero_si512();
            let one = _mm512_set1_epi16(HIDDEN_ONE as i16);
            let mut sums = zero;
            for (&values, &weights) in hidden.iter().zip(head) {
                let widened =
                    _mm512_slli_epi16::<4>(_mm512_min_epi16(_mm512_max_epi16(values, zero), one));
                sums = _mm512_add_epi32(
                    sums,
                    _mm512_madd_epi16(_mm512_mulhi_epi16(widened, widened), weights),
                );
            }
            _mm512_reduce_add_epi32(sums)
        }
    }
}

#[cfg(target_arch = "aarch64")]
impl Output for simd::Neon {
    #[inline(always)]
    #[allow(unsafe_code)]
    fn output(self, hidden: &RowPair, head: &RowPair) -> i32 {
        use std::arch::aarch64::*;
        let (hidden, head): (&[int16x8_t], &[int16x8_t]) =
            (bytemuck::cast_slice(hidden), bytemuck::cast_slice(head));
        // SAFETY: `self` proves that the processor has NEON.
        unsafe {
            let zero = vdupq_n_s16(0);
            let one = vdupq_n_s16(HIDDEN_ONE as i16);
            let mut low = vdupq_n_s32(0);
            let mut high = vdupq_n_s32(0);
            for (&values, &weights) in hidden.iter().zip(head) {
                let clipped = vminq_s16(vmaxq_s16(values, zero), one);
                // This multiply doubles, so one factor is widened by a bit less.
                let squared = vqdmulhq_s16(vshlq_n_s16::<4>(clipped), vshlq_n_s16::<3>(clipped));
                low = vmlal_s16(low, vget_low_s16(squared), vget_low_s16(weights));
                high = vmlal_high_s16(high, squared, weights);
            }
            vaddvq_s32(vaddq_s32(low, high))
        }
    }
}
