//! The kernels' inputs and outputs: row-major `f32` matrices in burn's own storage.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::backend::flex::FlexTensor;
use burn::tensor::TensorData;
use rayon::prelude::*;

use super::matmul::View;

/// The rows that one task takes. Few enough to stay in the second-level cache, and a multiple of
/// the matrix product's tile.
pub(super) const BLOCK_ROWS: usize = 96;

/// A contiguous matrix. Clones share its storage.
#[derive(Debug, Clone)]
pub(crate) struct Matrix {
    storage: FlexTensor,
    /// Where the values start. Some rows of a larger matrix are read in place.
    start: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl Matrix {
    pub(super) fn new(storage: FlexTensor) -> Self {
        let [rows, columns] = storage.layout().shape().dims();
        let (storage, start) = match storage.layout().contiguous_offsets() {
            Some((start, _)) => (storage, start),
            None => (storage.to_contiguous(), 0),
        };
        Self {
            storage,
            start,
            rows,
            columns,
        }
    }

    pub(super) fn from_values(values: Vec<f32>, rows: usize, columns: usize) -> Self {
        Self::new(FlexTensor::from_data(TensorData::new(
            values,
            [rows, columns],
        )))
    }

    /// Builds a matrix in parallel. `fill` gets a block's first row and its zeroed values.
    pub(super) fn by_blocks(
        rows: usize,
        columns: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Self {
        let mut output = Output::new(rows, columns);
        output
            .blocks()
            .enumerate()
            .for_each(|(block, values)| fill(block * BLOCK_ROWS, values));
        output.finish()
    }

    pub(super) fn into_storage(self) -> FlexTensor {
        self.storage
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    pub(super) fn values(&self) -> &[f32] {
        &self.storage.storage()[self.start..][..self.rows * self.columns]
    }

    pub(super) fn row(&self, row: usize) -> &[f32] {
        &self.values()[row * self.columns..][..self.columns]
    }

    pub(super) fn view(&self) -> View<'_> {
        View::new(self.values(), self.columns)
    }

    /// The values in the same blocks as [`Output::blocks_of`].
    pub(super) fn blocks_of(&self, rows: usize) -> impl IndexedParallelIterator<Item = &[f32]> {
        self.values().par_chunks(rows * self.columns)
    }

    /// Blocks of [`BLOCK_ROWS`] rows, for writing.
    pub(super) fn blocks_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        self.blocks_mut_of(BLOCK_ROWS)
    }

    /// Blocks of this many rows, for writing; shared storage is copied first.
    pub(super) fn blocks_mut_of(
        &mut self,
        rows: usize,
    ) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        self.storage = self.storage.to_contiguous();
        self.start = 0;
        let values = &mut self.storage.storage_mut()[..self.rows * self.columns];
        values.par_chunks_mut(rows * self.columns)
    }
}

/// A matrix being written. Each task zeroes its own part, just before use, because zeroing it all
/// first would be a pass over memory on one thread.
pub(super) struct Output {
    values: Vec<f32>,
    zeroed: AtomicUsize,
    rows: usize,
    columns: usize,
}

impl Output {
    pub(super) fn new(rows: usize, columns: usize) -> Self {
        Self {
            values: Vec::with_capacity(rows * columns),
            zeroed: 0.into(),
            rows,
            columns,
        }
    }

    /// Zeroed blocks of [`BLOCK_ROWS`] rows.
    pub(super) fn blocks(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        self.blocks_of(BLOCK_ROWS)
    }

    /// Zeroed blocks of this many rows.
    pub(super) fn blocks_of(
        &mut self,
        rows: usize,
    ) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        in_parallel(self.lazy_blocks_of(rows))
    }

    /// Zeroed parts with these numbers of rows.
    pub(super) fn parts(
        &mut self,
        row_counts: impl Iterator<Item = usize>,
    ) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        in_parallel(self.lazy_parts(row_counts))
    }

    /// Blocks of this many rows, for tasks that write to several outputs.
    pub(super) fn lazy_blocks_of(&mut self, rows: usize) -> Vec<Part<'_>> {
        let total = self.rows;
        self.lazy_parts(
            (0..total)
                .step_by(rows)
                .map(|first| rows.min(total - first)),
        )
    }

    fn lazy_parts(&mut self, row_counts: impl Iterator<Item = usize>) -> Vec<Part<'_>> {
        self.zeroed = 0.into();
        let mut rest = &mut self.values.spare_capacity_mut()[..self.rows * self.columns];
        let part = |rows| Part {
            values: rest
                .split_off_mut(..rows * self.columns)
                .expect("parts fit the matrix"),
            zeroed: &self.zeroed,
        };
        row_counts.map(part).collect()
    }

    pub(super) fn finish(mut self) -> Matrix {
        let length = self.rows * self.columns;
        assert_eq!(
            self.zeroed.into_inner(),
            length,
            "every part of an output is visited"
        );
        // SAFETY: the parts are disjoint and lie within `length`, and the count shows that they
        // cover it and were all zeroed.
        #[expect(unsafe_code)]
        unsafe {
            self.values.set_len(length);
        }
        Matrix::from_values(self.values, self.rows, self.columns)
    }
}

/// Some rows of an [`Output`], not yet written.
pub(super) struct Part<'a> {
    values: &'a mut [MaybeUninit<f32>],
    zeroed: &'a AtomicUsize,
}

impl<'a> Part<'a> {
    pub(super) fn zeroed(self) -> &'a mut [f32] {
        self.values.fill(MaybeUninit::new(0.0));
        self.zeroed.fetch_add(self.values.len(), Ordering::Relaxed);
        // SAFETY: every element was written just above.
        #[expect(unsafe_code)]
        unsafe {
            self.values.assume_init_mut()
        }
    }
}

/// One part a task, so that a thread that falls behind holds up no more than that.
fn in_parallel(parts: Vec<Part<'_>>) -> impl IndexedParallelIterator<Item = &mut [f32]> {
    parts.into_par_iter().with_max_len(1).map(Part::zeroed)
}
