//! The single-threaded `f32` matrix product that the kernels are built from.
//!
//! It is our own, rather than a library's, because the kernels pack a weight once and then multiply
//! block after block by it while the block is in cache, which a library's one-shot call cannot do.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

/// A tile of the result is this many rows by one panel, which is two vectors wide. Its twelve sums and
/// their operands fill the 16 registers of AVX2. With 32 registers, a tile is two panels wide.
const TILE_ROWS: usize = 6;
/// The widest panel: two AVX-512 vectors.
const WIDEST_PANEL: usize = 32;
/// The most terms summed in one go, so that a panel's part stays in the cache.
const DEPTH_BLOCK: usize = 384;
/// The rows that are transposed together, so that their part of a panel stays in the first-level cache.
const TRANSPOSED_ROWS: usize = 128;
/// The columns of a weight that one task packs.
const TASK_COLUMNS: usize = 4 * WIDEST_PANEL;
/// The values in a cache line.
pub(super) const LINE: usize = 16;

/// A strided matrix within a slice. Every element lies inside the slice, by construction.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    values: &'a [f32],
    pub(super) rows: usize,
    pub(super) columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> View<'a> {
    /// Whole rows of `columns` values.
    pub(super) fn new(values: &'a [f32], columns: usize) -> Self {
        Self {
            values,
            rows: values.len() / columns,
            columns,
            row_stride: columns,
            column_stride: 1,
        }
    }

    pub(super) fn transposed(self) -> Self {
        Self {
            values: self.values,
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
        }
    }

    pub(super) fn rows(self, range: Range<usize>) -> Self {
        assert!(
            range.start < range.end && range.end <= self.rows,
            "rows lie within the view"
        );
        Self {
            values: &self.values[range.start * self.row_stride..],
            rows: range.len(),
            ..self
        }
    }

    pub(super) fn columns(self, range: Range<usize>) -> Self {
        self.transposed().rows(range).transposed()
    }

    /// Whether [`Self::row`] works. If not, it works on the transposed view.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn has_contiguous_rows(&self) -> bool {
        self.column_stride == 1
    }

    #[cfg(test)]
    pub(super) fn at(&self, row: usize, column: usize) -> f32 {
        self.values[row * self.row_stride + column * self.column_stride]
    }

    /// A row of a view that is not transposed.
    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> &'a [f32] {
        &self.values[row * self.row_stride..][..self.columns]
    }

    /// Copies into `[panels, rows, WIDTH]`, where a panel is `WIDTH` neighbouring columns.
    /// Columns past the last hold anything: their products are never stored.
    #[inline(always)]
    fn pack<const WIDTH: usize>(self, packed: &mut [f32]) {
        let (packed, _) = packed.as_chunks_mut::<WIDTH>();
        if self.column_stride == 1 {
            for row in 0..self.rows {
                let (whole, rest) = self.row(row).as_chunks::<WIDTH>();
                for (panel, piece) in whole.iter().enumerate() {
                    packed[panel * self.rows + row] = *piece;
                }
                if !rest.is_empty() {
                    packed[whole.len() * self.rows + row][..rest.len()].copy_from_slice(rest);
                }
            }
        } else {
            let source = self.transposed();
            assert!(
                source.column_stride == 1,
                "a view is contiguous along rows or columns"
            );
            let firsts = (0..self.columns).step_by(WIDTH);
            for (first_column, panel) in firsts.zip(packed.chunks_mut(self.rows)) {
                for (part, pieces) in panel.chunks_mut(TRANSPOSED_ROWS).enumerate() {
                    for lane in 0..WIDTH.min(self.columns - first_column) {
                        let values = &source.row(first_column + lane)[part * TRANSPOSED_ROWS..];
                        for (piece, &value) in pieces.iter_mut().zip(values) {
                            piece[lane] = value;
                        }
                    }
                }
            }
        }
    }
}

/// A right operand, laid out in the order in which the product reads it.
#[derive(Default)]
pub(super) struct Panels {
    storage: Vec<f32>,
    /// Where the first panel starts, at the start of a cache line.
    offset: usize,
    depth: usize,
    columns: usize,
}

impl Panels {
    /// Packs a weight, on all threads.
    pub(super) fn of(right: View) -> Self {
        let mut panels = Self::default();
        let (parts, arch) = (panels.room_for(right), arch());
        let parts = parts.par_chunks_mut(right.rows * TASK_COLUMNS);
        parts.enumerate().for_each(|(index, part)| {
            let first = index * TASK_COLUMNS;
            let columns = first..right.columns.min(first + TASK_COLUMNS);
            arch.dispatch(Pack(right.columns(columns), part));
        });
        panels
    }

    /// Replaces the contents, reusing the memory.
    pub(super) fn load(&mut self, right: View) {
        arch().dispatch(Pack(right, self.room_for(right)));
    }

    fn room_for(&mut self, right: View) -> &mut [f32] {
        let length = right.rows * right.columns.next_multiple_of(WIDEST_PANEL);
        if self.storage.len() < length + LINE {
            self.storage = vec![0.0; length + LINE];
        }
        self.offset = (self.storage.as_ptr().addr() / size_of::<f32>()).wrapping_neg() % LINE;
        (self.depth, self.columns) = (right.rows, right.columns);
        &mut self.storage[self.offset..][..length]
    }
}

/// Copies a view into panels as wide as the instruction set's tile.
struct Pack<'a>(View<'a>, &'a mut [f32]);

impl WithSimd for Pack<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        match 2 * S::F32_LANES {
            2 => self.0.pack::<2>(self.1),
            8 => self.0.pack::<8>(self.1),
            16 => self.0.pack::<16>(self.1),
            32 => self.0.pack::<32>(self.1),
            width => unreachable!("pulp has no vectors of {} lanes", width / 2),
        }
    }
}

/// A left operand, read [`TILE_ROWS`] rows at a time.
#[derive(Clone, Copy)]
pub(super) struct Left<'a> {
    view: View<'a>,
    tile_stride: usize,
}

impl<'a> From<View<'a>> for Left<'a> {
    fn from(view: View<'a>) -> Self {
        Self {
            view,
            tile_stride: TILE_ROWS * view.row_stride,
        }
    }
}

impl<'a> Left<'a> {
    /// A copy of `view` with each tile contiguous. It pays for a large transposed operand, where
    /// each term would otherwise come from a cache line of its own.
    pub(super) fn packed(view: View, buffer: &'a mut Vec<f32>) -> Self {
        buffer.resize(view.rows.next_multiple_of(TILE_ROWS) * view.columns, 0.0);
        view.transposed().pack::<TILE_ROWS>(buffer);
        Self {
            view: View {
                values: buffer,
                row_stride: 1,
                column_stride: TILE_ROWS,
                ..view
            },
            tile_stride: TILE_ROWS * view.columns,
        }
    }
}

/// What becomes of the values that the output held.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Overwrite,
    Add,
}

/// `left · right` into `output`, whose rows are `stride` apart.
pub(super) fn multiply<'a>(
    output: &mut [f32],
    stride: usize,
    left: impl Into<Left<'a>>,
    right: &Panels,
    mode: Mode,
) {
    let left = left.into();
    assert_eq!(
        left.view.columns, right.depth,
        "the operands' inner sizes agree"
    );
    arch().dispatch(Product {
        output,
        stride,
        left,
        right,
        mode,
    });
}

struct Product<'a> {
    output: &'a mut [f32],
    stride: usize,
    left: Left<'a>,
    right: &'a Panels,
    mode: Mode,
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let Panels { depth, columns, .. } = *self.right;
        let (block, width) = (
            depth.div_ceil(depth.div_ceil(DEPTH_BLOCK)),
            2 * S::F32_LANES,
        );
        let panels = columns.div_ceil(width);
        let paired = if S::REGISTER_COUNT >= 32 {
            panels / 2 * 2
        } else {
            0
        };
        for first_term in (0..depth).step_by(block) {
            let terms = first_term..depth.min(first_term + block);
            for panel in (0..paired).step_by(2) {
                self.by_panels::<S, 2>(simd, panel, terms.clone());
            }
            for panel in paired..panels {
                self.by_panels::<S, 1>(simd, panel, terms.clone());
            }
        }
    }
}

impl Product<'_> {
    /// Multiplies some terms of every row by `PANELS` neighbouring panels.
    #[inline(always)]
    fn by_panels<S: Simd, const PANELS: usize>(
        &mut self,
        simd: S,
        first_panel: usize,
        terms: Range<usize>,
    ) {
        let (Left { view, tile_stride }, right, stride) = (self.left, self.right, self.stride);
        let width = 2 * S::F32_LANES;
        let first_column = first_panel * width;
        let columns = (PANELS * width).min(right.columns - first_column);
        let add = self.mode == Mode::Add || terms.start > 0;
        let panels: [&[[S::f32s; 2]]; PANELS] = std::array::from_fn(|index| {
            let start = right.offset + (first_panel + index) * width * right.depth;
            let values = &right.storage[start..][terms.start * width..terms.end * width];
            S::as_simd_f32s(values).0.as_chunks().0
        });
        for tile in 0..view.rows.div_ceil(TILE_ROWS) {
            let rows = TILE_ROWS.min(view.rows - tile * TILE_ROWS);
            let left = View {
                values: &view.values[tile * tile_stride + terms.start * view.column_stride..],
                rows,
                ..view
            };
            let output = &mut self.output[tile * TILE_ROWS * stride + first_column..];
            for row in 0..TILE_ROWS {
                for column in (0..PANELS * width).step_by(LINE) {
                    prefetch(output.as_ptr().wrapping_add(row * stride + column));
                }
            }
            // A large weight comes from memory, so each tile fetches a share of the next panels.
            let share = tile * (terms.len() / 4) * LINE % (terms.len() * width);
            let ahead = PANELS * width * right.depth + share;
            let sums = tile_product(simd, left, panels, ahead);
            if rows == TILE_ROWS && columns == PANELS * width {
                store(simd, output, stride, sums, add);
            } else {
                // Through a whole tile, since sums that are indexed at run time would leave the registers.
                let mut whole = [[0.0; 2 * WIDEST_PANEL]; TILE_ROWS];
                store(
                    simd,
                    whole.as_flattened_mut(),
                    2 * WIDEST_PANEL,
                    sums,
                    false,
                );
                for (row, sums) in whole[..rows].iter().enumerate() {
                    for (target, &sum) in output[row * stride..][..columns].iter_mut().zip(sums) {
                        *target = if add { *target + sum } else { sum };
                    }
                }
            }
        }
    }
}

/// Sums as `[rows, panels, 2 vectors]`.
type Tile<S, const PANELS: usize> = [[[<S as Simd>::f32s; 2]; PANELS]; TILE_ROWS];

/// The first columns of `left` times `panels`, which have one length. Missing rows repeat the last one.
/// For every four terms, a cache line is prefetched from `ahead` values after each panel's start.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "an index goes into every panel")]
fn tile_product<S: Simd, const PANELS: usize>(
    simd: S,
    left: View,
    panels: [&[[S::f32s; 2]]; PANELS],
    mut ahead: usize,
) -> Tile<S, PANELS> {
    let terms = panels[0].len();
    let last = (left.rows - 1) * left.row_stride + (terms - 1) * left.column_stride;
    assert!(last < left.values.len());
    let mut starts = [left.values.as_ptr(); TILE_ROWS];
    for (row, start) in starts.iter_mut().enumerate() {
        *start = start.wrapping_add(row.min(left.rows - 1) * left.row_stride);
    }

    let mut sums = [[[simd.splat_f32s(0.0); 2]; PANELS]; TILE_ROWS];
    let mut offset = 0;
    macro_rules! add_term {
        ($right:expr) => {
            let right: [[S::f32s; 2]; PANELS] = std::array::from_fn($right);
            for row in 0..TILE_ROWS {
                // SAFETY: the index is at most `last`, which is checked above.
                #[expect(unsafe_code)]
                let factor = simd.splat_f32s(unsafe { *starts[row].add(offset) });
                for panel in 0..PANELS {
                    for half in 0..2 {
                        let sum = &mut sums[row][panel][half];
                        *sum = simd.mul_add_e_f32s(factor, right[panel][half], *sum);
                    }
                }
            }
            offset += left.column_stride;
        };
    }
    let fours = panels.map(|panel| &panel.as_chunks::<4>().0[..terms / 4]);
    for four in 0..terms / 4 {
        for panel in panels {
            prefetch(panel.as_ptr().cast::<f32>().wrapping_add(ahead));
        }
        ahead += LINE;
        for term in 0..4 {
            add_term!(|panel| fours[panel][four][term]);
        }
    }
    for term in terms / 4 * 4..terms {
        add_term!(|panel| panels[panel][term]);
    }
    sums
}

/// Asks for a line to be brought into the second-level cache.
#[inline(always)]
pub(super) fn prefetch(address: *const f32) {
    // SAFETY: a prefetch is only a hint, and never faults, whatever the address.
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code)]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[inline(always)]
fn store<S: Simd, const PANELS: usize>(
    simd: S,
    output: &mut [f32],
    stride: usize,
    sums: Tile<S, PANELS>,
    add: bool,
) {
    for row in 0..TILE_ROWS {
        let values = &mut output[row * stride..][..PANELS * 2 * S::F32_LANES];
        let (targets, _) = S::as_mut_simd_f32s(values);
        for vector in 0..2 * PANELS {
            let sum = sums[row][vector / 2][vector % 2];
            targets[vector] = if add {
                simd.add_f32s(targets[vector], sum)
            } else {
                sum
            };
        }
    }
}

/// The processor's best instruction set; tests also try the fallback.
fn arch() -> Arch {
    #[cfg(test)]
    if tests::SCALAR.get() {
        return Arch::Scalar;
    }
    Arch::new()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;

    use super::*;

    thread_local!(pub(super) static SCALAR: Cell<bool> = const { Cell::new(false) });

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 96,
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        /// Small integers keep every sum exact, so the results must be equal.
        #[test]
        fn products_equal_the_triple_loop(
            (rows, depth, columns) in (1..20usize, 1..600usize, 1..170usize),
            [scalar, packed, transposed, add]: [bool; 4],
        ) {
            SCALAR.set(scalar);
            let numbers = |count| (0..count).map(|i| (i * i % 11) as f32 - 5.0).collect::<Vec<_>>();
            let (a, b) = (numbers(rows * depth), numbers(depth * columns));
            let (left, right) = if transposed { (View::new(&a, rows).transposed(), View::new(&b, depth).transposed()) } else { (View::new(&a, depth), View::new(&b, columns)) };
            let mut buffer = Vec::new();
            let operand = if packed { Left::packed(left, &mut buffer) } else { left.into() };
            let (stride, mode) = (columns + 1, if add { Mode::Add } else { Mode::Overwrite });
            let mut output = vec![1.0; rows * stride];

            multiply(&mut output, stride, operand, &Panels::of(right), mode);

            for (i, row) in output.chunks(stride).enumerate() {
                for (j, &value) in row[..columns].iter().enumerate() {
                    let sum: f32 = (0..depth).map(|k| left.at(i, k) * right.at(k, j)).sum();
                    prop_assert_eq!(value, sum + f32::from(add));
                }
                prop_assert_eq!(row[columns], 1.0);
            }
        }
    }
}
