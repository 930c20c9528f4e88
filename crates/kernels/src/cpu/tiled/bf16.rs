//! Products of operands rounded to `bf16`, summed in `f32`. A word holds two terms.

#![expect(
    unsafe_code,
    reason = "vector instructions that are chosen at run time"
)]

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::mem::transmute;

use super::{BLOCK, SIDE, Step, Tile, Tiles, amx};
use crate::cpu::matmul::{Mode, View};

/// The terms of a sum that one step covers.
const TERMS: usize = 2 * SIDE;
/// How far ahead packing fetches its input.
const PREFETCH_TERMS: usize = 1536;

/// Whether the processor has the instructions. Everything else here panics without them.
pub(crate) fn is_available() -> bool {
    is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw")
}

pub(crate) fn is_faster() -> bool {
    let is_amd = __cpuid(0).ebx.to_le_bytes() == *b"Auth";
    is_available() && (amx::is_available() || is_amd)
}

/// Replaces `tiles` with a right operand, `[terms, columns]`.
pub(in crate::cpu) fn pack_right(right: View, tiles: &mut Tiles) {
    assert!(is_available());
    // SAFETY: the instructions are there.
    unsafe { pack(right.transposed(), true, tiles) }
}

/// `left · right` into `output`, whose rows are `stride` apart.
pub(in crate::cpu) fn multiply(
    output: &mut [f32],
    stride: usize,
    left: View,
    right: &Tiles,
    mode: Mode,
) {
    multiply_on(
        amx::Registers::configure(),
        output,
        stride,
        left,
        right,
        mode,
    );
}

fn multiply_on(
    amx: Option<amx::Registers>,
    output: &mut [f32],
    stride: usize,
    left: View,
    right: &Tiles,
    mode: Mode,
) {
    thread_local!(static LEFT: RefCell<Tiles> = RefCell::default());
    assert!(is_available());
    LEFT.with_borrow_mut(|tiles| {
        // SAFETY: the instructions are there.
        unsafe {
            pack(left, false, tiles);
            product(amx, output, stride, [tiles, right], mode == Mode::Add);
        }
    });
}

#[target_feature(enable = "avx512bf16,avx512bw")]
fn product(
    amx: Option<amx::Registers>,
    output: &mut [f32],
    stride: usize,
    [left, right]: [&Tiles; 2],
    add: bool,
) {
    let mut edge = [0.0; BLOCK * BLOCK];
    for (first_column, right_steps) in right.blocks() {
        let columns = BLOCK.min(right.lines - first_column);
        for (first_row, left_steps) in left.blocks() {
            let rows = BLOCK.min(left.lines - first_row);
            let output = &mut output[first_row * stride + first_column..];
            let operands = [left_steps, right_steps];
            let sum = |sums: &mut [f32], stride| match &amx {
                Some(registers) => {
                    registers.sum_bf16(operands, first_row / BLOCK, (sums, stride), add)
                }
                None => sum_with_vectors(operands, sums, stride, add),
            };
            if rows == BLOCK && columns == BLOCK {
                sum(output, stride);
            } else {
                for row in (0..rows).filter(|_| add) {
                    edge[row * BLOCK..][..columns]
                        .copy_from_slice(&output[row * stride..][..columns]);
                }
                sum(&mut edge, BLOCK);
                for row in 0..rows {
                    output[row * stride..][..columns]
                        .copy_from_slice(&edge[row * BLOCK..][..columns]);
                }
            }
        }
    }
}

/// One block without AMX, eight rows at a time.
#[target_feature(enable = "avx512bf16,avx512bw")]
fn sum_with_vectors([left, right]: [&[Step]; 2], output: &mut [f32], stride: usize, add: bool) {
    const ROWS: usize = 8;
    // SAFETY: both are 512 bits, and any bits are valid.
    let as_pairs = |words| unsafe { transmute::<__m512i, __m512bh>(words) };
    for first in (0..BLOCK).step_by(ROWS) {
        let mut sums = [[_mm512_setzero_ps(); 2]; ROWS];
        for (row, sums) in sums.iter_mut().enumerate().filter(|_| add) {
            let old = &output[(first + row) * stride..][..BLOCK];
            *sums = [padded(old, 0), padded(old, SIDE)];
        }
        for (left, [low, high]) in left.iter().zip(right) {
            let rows = &left[first / SIDE].0[first % SIDE..][..ROWS];
            for word in 0..SIDE {
                let (low, high) = (as_pairs(load(&low.0[word])), as_pairs(load(&high.0[word])));
                for (sums, row) in sums.iter_mut().zip(rows) {
                    let factors = as_pairs(_mm512_set1_epi32(row[word].cast_signed()));
                    sums[0] = _mm512_dpbf16_ps(sums[0], factors, low);
                    sums[1] = _mm512_dpbf16_ps(sums[1], factors, high);
                }
            }
        }
        for (row, sums) in sums.into_iter().enumerate() {
            // SAFETY: two vectors are a block's width of floats.
            let sums = unsafe { transmute::<[__m512; 2], [f32; BLOCK]>(sums) };
            output[(first + row) * stride..][..BLOCK].copy_from_slice(&sums);
        }
    }
}

/// Rounds a `[lines, terms]` view into tiles, which are `[words, lines]` if `is_right`.
#[target_feature(enable = "avx512bf16,avx512bw")]
fn pack(view: View, is_right: bool, tiles: &mut Tiles) {
    let (lines, terms) = (view.rows, view.columns);
    if view.has_contiguous_rows() {
        let line = |line| if line < lines { view.row(line) } else { &[] };
        for (block, steps) in tiles.reshape(lines, terms.div_ceil(TERMS)).enumerate() {
            for index in 0..BLOCK {
                let values = line(block * BLOCK + index);
                let ahead = line(block * BLOCK + index + (PREFETCH_TERMS / terms).clamp(1, SIDE));
                for (step, tiles) in steps.iter_mut().enumerate() {
                    let first = step * TERMS;
                    prefetch(ahead, first);
                    prefetch(ahead, first + SIDE);
                    let words = rounded(padded(values, first), padded(values, first + SIDE));
                    store(&mut tiles[index / SIDE].0[index % SIDE], words);
                }
            }
            if is_right {
                for tile in steps.as_flattened_mut() {
                    tile.transpose();
                }
            }
        }
        return;
    }

    // Word `i` takes the halves `i` and `i + 16`.
    let interleaving = load(&std::array::from_fn(|word| {
        0x10_0000 + 0x1_0001 * word as u32
    }));
    let view = view.transposed();
    let term = |term| if term < terms { view.row(term) } else { &[] };
    let mut blocks: Vec<_> = tiles.reshape(lines, terms.div_ceil(TERMS)).collect();
    for step in 0..terms.div_ceil(TERMS) {
        let sources: [_; TERMS] = std::array::from_fn(|index| term(step * TERMS + index));
        let ahead: [_; TERMS] = std::array::from_fn(|index| term((step + 1) * TERMS + index));
        let tiles = blocks.iter_mut().flat_map(|steps| &mut steps[step]);
        for (first, tile) in (0..).step_by(SIDE).zip(tiles) {
            for row in ahead {
                prefetch(row, first);
            }
            for (words, [even, odd]) in tile.0.iter_mut().zip(sources.as_chunks().0) {
                let halves = rounded(padded(even, first), padded(odd, first));
                store(words, _mm512_permutexvar_epi16(interleaving, halves));
            }
            if !is_right {
                tile.transpose();
            }
        }
    }
}

/// Rows lie far apart, so the processor does not foresee the next one.
#[inline]
#[target_feature(enable = "avx512f")]
fn prefetch(values: &[f32], first: usize) {
    if let Some(value) = values.get(first) {
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast());
    }
}

/// The values from `first` on, with zeros for those past the end.
#[inline]
#[target_feature(enable = "avx512f")]
fn padded(values: &[f32], first: usize) -> __m512 {
    let count = values.len().saturating_sub(first).min(SIDE);
    let mask = ((1_u32 << count) - 1) as u16;
    // SAFETY: only the `count` elements under the mask are read, and they lie in the slice.
    unsafe { _mm512_maskz_loadu_ps(mask, values.as_ptr().wrapping_add(first)) }
}

/// `low` and then `high`, each rounded to the nearest `bf16`.
#[inline]
#[target_feature(enable = "avx512bf16,avx512f")]
fn rounded(low: __m512, high: __m512) -> __m512i {
    // SAFETY: both are 512 bits, and any bits are valid.
    unsafe { transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(high, low)) }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(words: &[u32; SIDE]) -> __m512i {
    // SAFETY: the array is one vector long.
    unsafe { _mm512_loadu_si512(words.as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn store(words: &mut [u32; SIDE], vector: __m512i) {
    // SAFETY: the array is one vector long.
    unsafe { _mm512_storeu_si512(words.as_mut_ptr().cast(), vector) }
}

impl Tile {
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn transpose(&mut self) {
        let mut rows = [_mm512_setzero_si512(); SIDE];
        for (row, words) in rows.iter_mut().zip(&self.0) {
            *row = load(words);
        }
        // Four perfect shuffles rotate the eight bits of a word's place by four.
        let low = load(&[0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
        let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
        for _ in 0..4 {
            let old = rows;
            for row in 0..SIDE / 2 {
                rows[2 * row] = _mm512_permutex2var_epi32(old[row], low, old[row + 8]);
                rows[2 * row + 1] = _mm512_permutex2var_epi32(old[row], high, old[row + 8]);
            }
        }
        for (words, row) in self.0.iter_mut().zip(rows) {
            store(words, row);
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::bf16;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        /// The reference rounds with the `half` crate. Rounded integers keep every sum exact, and
        /// those on the left need rounding.
        #[test]
        fn products_equal_the_triple_loop_on_rounded_operands(
            (rows, terms, columns) in (1..70usize, 1..200usize, 1..70usize),
            [with_amx, left_transposed, right_transposed, add]: [bool; 4],
        ) {
            if !is_available() {
                return Ok(());
            }
            let numbers = |count, range: usize| {
                Vec::from_iter((0..count).map(|i| (i * i % range) as f32 - (range / 2) as f32))
            };
            let (a, b) = (numbers(rows * terms, 2003), numbers(terms * columns, 11));
            let view = |values, [rows, columns]: [usize; 2], transposed| {
                if transposed {
                    View::new(values, rows).transposed()
                } else {
                    View::new(values, columns)
                }
            };
            let left = view(&a, [rows, terms], left_transposed);
            let right = view(&b, [terms, columns], right_transposed);
            let at = |view: View, i, j| bf16::from_f32(view.at(i, j)).to_f32();
            let (stride, mode) = (columns + 1, if add { Mode::Add } else { Mode::Overwrite });
            let (mut output, mut tiles) = (vec![1.0; rows * stride], Tiles::default());

            pack_right(right, &mut tiles);
            let amx = amx::Registers::configure().filter(|_| with_amx);
            multiply_on(amx, &mut output, stride, left, &tiles, mode);

            for (i, row) in output.chunks(stride).enumerate() {
                for (j, &value) in row[..columns].iter().enumerate() {
                    let sum: f32 = (0..terms).map(|k| at(left, i, k) * at(right, k, j)).sum();
                    prop_assert_eq!(value, sum + f32::from(add));
                }
                prop_assert_eq!(row[columns], 1.0);
            }
        }
    }
}
