//! One block of `int8` sums, in each of the instruction sets of x86-64.

#![expect(
    unsafe_code,
    reason = "vector instructions that are chosen at run time"
)]

use std::arch::x86_64::*;

use super::Sums;
use crate::cpu::matmul::{LINE, prefetch};
use crate::cpu::tiled::{BLOCK, SIDE, Step, amx};

/// An extension that this processor has: only [`Self::available`] makes one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Extension(Kind);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Amx,
    Avx512Vnni,
    AvxVnni,
    Avx2,
}

impl Extension {
    /// The fastest comes first.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        let all = [
            (Kind::Amx, amx::is_available()),
            (Kind::Avx512Vnni, is_x86_feature_detected!("avx512vnni")),
            (Kind::AvxVnni, is_x86_feature_detected!("avxvnni")),
            (Kind::Avx2, is_x86_feature_detected!("avx2")),
        ];
        all.into_iter()
            .filter_map(|(kind, is_there)| is_there.then_some(Self(kind)))
    }

    /// VNNI multiplies unsigned bytes by signed ones.
    pub(super) fn input_offset(self) -> i32 {
        match self.0 {
            Kind::Avx512Vnni | Kind::AvxVnni => 128,
            Kind::Amx | Kind::Avx2 => 0,
        }
    }
}

/// An extension, ready for use on this thread.
pub(super) struct Kernel(Kind, Option<amx::Registers>);

impl Kernel {
    pub(super) fn new(Extension(kind): Extension) -> Self {
        Self(
            kind,
            (kind == Kind::Amx)
                .then(amx::Registers::configure)
                .flatten(),
        )
    }

    /// `turn` counts the blocks that have met this right operand.
    pub(super) fn sum(&self, operands: [&[Step]; 2], turn: usize, sums: &mut Sums) {
        // SAFETY: an `Extension` proves that the processor has its instructions.
        unsafe {
            match (self.0, &self.1) {
                (_, Some(registers)) => registers.sum_int8(operands, turn, &mut sums.0),
                (Kind::Avx512Vnni, _) => with_avx512_vnni(operands, turn, sums),
                (Kind::AvxVnni, _) => with_avx_vnni(operands, turn, sums),
                (Kind::Amx | Kind::Avx2, _) => with_avx2(operands, turn, sums),
            }
        }
    }
}

/// Sums `$rows` rows by two vectors of `$lanes` columns at a time, in registers.
macro_rules! sum_block {
    ($operands:expr, $turn:expr, $sums:expr, $rows:literal x $lanes:literal, $vector:ty, $splat:ident, $add_products:expr) => {{
        let [left, right] = $operands;
        // Weights come from memory, so the first four turns each fetch a quarter of the next block.
        let quarter = size_of_val(right) / size_of::<f32>() / 4;
        let end = right.as_ptr_range().end.cast::<f32>();
        let mut ahead = end.wrapping_add(quarter * $turn.min(3));
        for first_column in (0..BLOCK).step_by(2 * $lanes) {
            for first_row in (0..BLOCK).step_by($rows) {
                let mut sums = [[$splat(0); 2]; $rows];
                for (left, right) in left.iter().zip(right) {
                    let rows = &left[first_row / SIDE].0[first_row % SIDE..][..$rows];
                    // A quarter of a step is 8 lines, shared among the passes over it.
                    for _ in 0..usize::div_ceil(8 * $rows * 2 * $lanes, BLOCK * BLOCK) {
                        prefetch(ahead);
                        ahead = ahead.wrapping_add(LINE);
                    }
                    for word in 0..SIDE {
                        let mut weights = [$splat(0); 2];
                        for (half, weights) in weights.iter_mut().enumerate() {
                            let column = first_column + half * $lanes;
                            let words = &right[column / SIDE].0[word][column % SIDE..][..$lanes];
                            // SAFETY: the slice is one vector long.
                            *weights = unsafe { words.as_ptr().cast::<$vector>().read_unaligned() };
                        }
                        for (sums, row) in sums.iter_mut().zip(rows) {
                            let inputs = $splat(row[word].cast_signed());
                            sums[0] = $add_products(sums[0], inputs, weights[0]);
                            sums[1] = $add_products(sums[1], inputs, weights[1]);
                        }
                    }
                }
                for (row, sums) in sums.into_iter().enumerate() {
                    let target = &mut $sums.0[first_row + row][first_column..][..2 * $lanes];
                    // SAFETY: the slice is two vectors long.
                    unsafe {
                        target
                            .as_mut_ptr()
                            .cast::<[$vector; 2]>()
                            .write_unaligned(sums)
                    };
                }
            }
        }
    }};
}

#[target_feature(enable = "avx512vnni")]
fn with_avx512_vnni(operands: [&[Step]; 2], turn: usize, sums: &mut Sums) {
    sum_block!(operands, turn, sums, 8 x 16, __m512i, _mm512_set1_epi32, _mm512_dpbusd_epi32);
}

#[target_feature(enable = "avxvnni")]
fn with_avx_vnni(operands: [&[Step]; 2], turn: usize, sums: &mut Sums) {
    sum_block!(operands, turn, sums, 4 x 8, __m256i, _mm256_set1_epi32, _mm256_dpbusd_avx_epi32);
}

#[target_feature(enable = "avx2")]
fn with_avx2(operands: [&[Step]; 2], turn: usize, sums: &mut Sums) {
    // With the weight's sign moved to the input, a pair of products is at most 2 × 127², which fits.
    let add_products = |sums, inputs, weights| {
        let pairs =
            _mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(inputs, weights));
        _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
    };
    sum_block!(operands, turn, sums, 4 x 8, __m256i, _mm256_set1_epi32, add_products);
}
