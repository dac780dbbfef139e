//! The net's layers after the hidden one, in each instruction set. Everything wraps on overflow,
//! so they all agree with the scalar twin for any weights.

use super::{
    ACTIVE_ONE, HEAD_ONE, HIDDEN_ONE, Head, OUTPUTS, RowPair, SCORE_SCALE, SECOND_WIDTH,
    SecondWeights, WIDTH,
};
use crate::engine::lanes::Simd;
use crate::engine::simd;

/// A sum of activations times weights that stands for 1.
const SUM_ONE: i32 = ACTIVE_ONE * HEAD_ONE;

/// The hidden layer's activations, two at a time.
type Activations = [[i16; 2]; WIDTH];

pub trait Output: Simd {
    /// The weighted sum for each neuron of the second layer.
    #[inline(always)]
    fn second_sums(self, active: &Activations, weights: &SecondWeights) -> [i32; SECOND_WIDTH] {
        let mut sums = [[0_i32; 2]; SECOND_WIDTH];
        for (values, weights) in active.iter().zip(weights) {
            for (sum, weights) in sums.iter_mut().zip(weights) {
                for half in 0..2 {
                    let product = i32::from(values[half]) * i32::from(weights[half]);
                    sum[half] = sum[half].wrapping_add(product);
                }
            }
        }
        sums.map(|[even, odd]| even.wrapping_add(odd))
    }

    /// The net's outputs in score units, given the hidden layer's sums.
    #[inline(always)]
    fn outputs(self, hidden: &RowPair, head: &Head) -> [i32; OUTPUTS] {
        let mut active: Activations = bytemuck::cast(*hidden);
        for value in active.as_flattened_mut() {
            *value = activate(*value);
        }
        let sums = self.second_sums(&active, &head.second);
        let mut second = [0; SECOND_WIDTH];
        for neuron in 0..SECOND_WIDTH {
            let input = sums[neuron] >> (SUM_ONE / HIDDEN_ONE).ilog2();
            let input = (input + i32::from(head.second_biases[neuron])).clamp(0, HIDDEN_ONE);
            second[neuron] = activate(input as i16);
        }
        let mut outputs = [0; OUTPUTS];
        for output in 0..OUTPUTS {
            let mut sum = sums[output];
            for (&value, &weight) in second.iter().zip(&head.outputs[output]) {
                sum = sum.wrapping_add(i32::from(value) * i32::from(weight));
            }
            let points = i64::from(sum) * i64::from(SCORE_SCALE) / i64::from(SUM_ONE);
            outputs[output] = points as i32 + i32::from(head.output_biases[output]);
        }
        outputs
    }
}

/// Clips and squares. The shifts make that the high half of a 16-bit product, one instruction.
#[inline(always)]
fn activate(input: i16) -> i16 {
    let widened = i32::from(input.clamp(0, HIDDEN_ONE as i16) << 4);
    ((widened * widened) >> 16) as i16
}

impl Output for simd::Scalar {}

#[cfg(target_arch = "aarch64")]
impl Output for simd::Neon {}

#[cfg(target_arch = "x86_64")]
impl Output for simd::Avx2 {
    #[inline(always)]
    #[allow(unsafe_code)]
    fn second_sums(self, active: &Activations, weights: &SecondWeights) -> [i32; SECOND_WIDTH] {
        use std::arch::x86_64::*;
        // Broadcasts are cheaper from memory than from the registers that the compiler would use.
        let active = std::hint::black_box(active);
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe {
            let mut sums = [_mm256_setzero_si256(); 2];
            for (&values, &weights) in active.iter().zip(weights) {
                let values = _mm256_set1_epi32(bytemuck::cast(values));
                let weights: [__m256i; 2] = bytemuck::cast(weights);
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(values, weights));
                }
            }
            bytemuck::cast(sums)
        }
    }
}

#[cfg(target_arch = "x86_64")]
impl Output for simd::Avx512 {
    #[inline(always)]
    #[allow(unsafe_code)]
    fn second_sums(self, active: &Activations, weights: &SecondWeights) -> [i32; SECOND_WIDTH] {
        use std::arch::x86_64::*;
        // As for AVX2.
        let active = std::hint::black_box(active);
        // SAFETY: `self` proves that the processor has AVX-512 BW.
        unsafe {
            // Two running sums, so that an addition need not wait for the last.
            let mut sums = [_mm512_setzero_si512(); 2];
            for first in (0..WIDTH).step_by(2) {
                for (sum, pair) in sums.iter_mut().zip(first..) {
                    let values = _mm512_set1_epi32(bytemuck::cast(active[pair]));
                    let weights = bytemuck::cast(weights[pair]);
                    *sum = _mm512_add_epi32(*sum, _mm512_madd_epi16(values, weights));
                }
            }
            bytemuck::cast(_mm512_add_epi32(sums[0], sums[1]))
        }
    }
}
