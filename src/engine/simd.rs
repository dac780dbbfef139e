//! The instruction sets that hot code is compiled for, chosen at run time. All give the
//! scalar twin's results exactly.

use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kernel {
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
}

/// Runs anywhere.
#[derive(Clone, Copy)]
pub struct Scalar;

/// Exists only if the processor has AVX2 and the bit instructions that came with it.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2(());

/// Exists only if it has AVX-512 BW and VL as well.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx512(());

/// Exists only if it has NEON.
#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neon(());

/// Evaluates `$body` in a function compiled for `$kernel`, with `$simd` as its token.
/// Only what is inlined into that function gains, so mark what it calls `#[inline(always)]`.
macro_rules! compiled_for {
    ($kernel:expr, |$simd:pat_param| $body:expr) => {{
        use $crate::engine::simd::InstructionSet as _;
        match $kernel {
            $crate::engine::simd::Kernel::Scalar => $crate::engine::simd::Scalar.run(
                #[inline(always)]
                |$simd| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::engine::simd::Kernel::Avx2(simd) => simd.run(
                #[inline(always)]
                |$simd| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            $crate::engine::simd::Kernel::Avx512(simd) => simd.run(
                #[inline(always)]
                |$simd| $body,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::engine::simd::Kernel::Neon(simd) => simd.run(
                #[inline(always)]
                |$simd| $body,
            ),
        }
    }};
}
pub(crate) use compiled_for;

impl Kernel {
    /// The fastest kernel this processor can run.
    #[inline(always)]
    pub fn detect() -> Self {
        static FASTEST: LazyLock<Kernel> =
            LazyLock::new(|| Kernel::available().last().unwrap_or(Kernel::Scalar));
        *FASTEST
    }

    /// Slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        // VBMI2 marks the processors that no longer slow down for 512-bit work.
        #[cfg(target_arch = "x86_64")]
        let avx512 = avx2
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi2");
        [
            Some(Self::Scalar),
            #[cfg(target_arch = "x86_64")]
            avx2.then_some(Self::Avx2(Avx2(()))),
            #[cfg(target_arch = "x86_64")]
            avx512.then_some(Self::Avx512(Avx512(()))),
            #[cfg(target_arch = "aarch64")]
            std::arch::is_aarch64_feature_detected!("neon").then_some(Self::Neon(Neon(()))),
        ]
        .into_iter()
        .flatten()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A token that exists only if the processor has the instruction set.
pub trait InstructionSet: Copy {
    /// Calls `work` in a function of its own, compiled for the instruction set.
    fn run<R>(self, work: impl FnOnce(Self) -> R) -> R;
}

impl InstructionSet for Scalar {
    #[inline(never)]
    fn run<R>(self, work: impl FnOnce(Self) -> R) -> R {
        work(self)
    }
}

macro_rules! run_with {
    ($simd:ty, $features:literal) => {
        impl InstructionSet for $simd {
            // A caller with the same features would inline `enabled`, whatever its own attributes
            // said.
            #[inline(never)]
            #[allow(unsafe_code)]
            fn run<R>(self, work: impl FnOnce(Self) -> R) -> R {
                #[target_feature(enable = $features)]
                fn enabled<R>(simd: $simd, work: impl FnOnce($simd) -> R) -> R {
                    work(simd)
                }
                // SAFETY: only `Kernel::available` makes a token, after finding these features.
                unsafe { enabled(self, work) }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
run_with!(Avx2, "avx2,fma,bmi1,bmi2,lzcnt,popcnt");
#[cfg(target_arch = "x86_64")]
run_with!(Avx512, "avx512bw,avx512vl,bmi1,bmi2,lzcnt,popcnt");
#[cfg(target_arch = "aarch64")]
run_with!(Neon, "neon");

/// Evaluates `$body` in a function of its own, compiled for the instruction set of `$simd`.
/// That keeps a large or rare step out of its caller's loop. `$body` takes what it uses by value.
macro_rules! out_of_line {
    ($simd:expr, $body:expr) => {
        $crate::engine::simd::InstructionSet::run(
            $simd,
            #[inline(always)]
            move |_| $body,
        )
    };
}
pub(crate) use out_of_line;

/// Starts fetching `value` into the cache.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(value: &T) {
    let _address: *const T = value;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch only hints, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch only hints.
    unsafe {
        std::arch::asm!(
            "prfm pldl1keep, [{}]",
            in(reg) _address,
            options(nostack, readonly, preserves_flags),
        );
    }
}
