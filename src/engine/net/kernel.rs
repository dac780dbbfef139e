//! The net's last step, in AVX2 and in a scalar twin that gives identical results.
//! Everything wraps on overflow, so the two agree for any weights.

use super::{HIDDEN_ONE, RowPair};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
}

/// Proof that the processor has AVX2 and the bit instructions that came with it.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2(());

impl Kernel {
    /// The fastest kernel this processor can run.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
        {
            return Self::Avx2(Avx2(()));
        }
        Self::Scalar
    }

    pub fn name(self) -> &'static str {
        if self == Self::Scalar {
            "scalar"
        } else {
            "avx2"
        }
    }
}

/// Clips and squares the hidden layer, and weighs it with a head.
#[inline(always)]
pub fn output_scalar(hidden: &RowPair, head: &RowPair) -> i32 {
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

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
pub fn output_avx2(hidden: &RowPair, head: &RowPair) -> i32 {
    use std::arch::x86_64::*;
    let (hidden, head): (&[__m256i], &[__m256i]) =
        (bytemuck::cast_slice(hidden), bytemuck::cast_slice(head));
    let (zero, one) = (_mm256_setzero_si256(), _mm256_set1_epi16(HIDDEN_ONE as i16));
    let mut sums = zero;
    for (&values, &weights) in hidden.iter().zip(head) {
        let widened = _mm256_slli_epi16::<4>(_mm256_min_epi16(_mm256_max_epi16(values, zero), one));
        sums = _mm256_add_epi32(
            sums,
            _mm256_madd_epi16(_mm256_mulhi_epi16(widened, widened), weights),
        );
    }
    bytemuck::cast::<__m256i, [i32; 8]>(sums)
        .into_iter()
        .fold(0, i32::wrapping_add)
}
