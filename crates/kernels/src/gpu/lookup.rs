//! Table lookup. Its gradient is summed in two stages, since one entry may serve every token.

use std::sync::Arc;

use burn::tensor::DType;
use cubecl::prelude::*;

use super::bridge::Kernel;
use super::grid::{BY_ROW, LANES, for_rows, lane, own_row};
use super::matrix::Matrix;

/// The most uses of an entry that the first stage sums together.
const BLOCK_USES: usize = 64;

/// Input: the table.
#[derive(Debug, Clone)]
pub(crate) struct Lookup {
    pub(crate) indices: Arc<[u32]>,
}

impl Kernel<1> for Lookup {
    /// The number of entries.
    type Saved = usize;

    fn forward(&self, [table]: [Matrix; 1], _: bool) -> (Matrix, usize) {
        let is_entry = |&index: &u32| (index as usize) < table.rows();
        assert!(
            self.indices.iter().all(is_entry),
            "every index has an entry"
        );
        let output = table.empty([self.indices.len(), table.columns()], table.dtype());
        copy_rows::launch(
            table.client(),
            for_rows(output.rows()),
            BY_ROW,
            table.arg(),
            table.upload_once(&self.indices).arg(),
            output.arg(),
            output.rows(),
            output.columns(),
            table.element(),
        );
        (output, table.rows())
    }

    fn backward(&self, entries: usize, gradient: Matrix, _: [bool; 1]) -> [Option<Matrix>; 1] {
        let entry = |&row: &u32| self.indices[row as usize];
        let mut rows = Vec::from_iter(0..self.indices.len() as u32);
        rows.sort_by_key(entry);
        let blocks = rows.chunk_by(|a, b| entry(a) == entry(b));
        let blocks = Vec::from_iter(blocks.flat_map(|uses| uses.chunks(BLOCK_USES)));
        let mut blocks_of_entry = vec![0; entries];
        for block in &blocks {
            blocks_of_entry[entry(&block[0]) as usize] += 1;
        }

        let partial = sums_of_runs(&gradient, &rows, blocks.iter().map(|block| block.len()));
        let in_order = Vec::from_iter(0..blocks.len() as u32);
        [Some(sums_of_runs(&partial, &in_order, blocks_of_entry))]
    }
}

/// Where each of some consecutive runs begins, and then where the last ends.
pub(super) fn bounds(lengths: impl IntoIterator<Item = usize>) -> Vec<u32> {
    let ends = lengths.into_iter().scan(0, |end, length| {
        *end += length as u32;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

/// Divides the listed rows into runs of these lengths, and sums each run in `f32`.
fn sums_of_runs(values: &Matrix, rows: &[u32], lengths: impl IntoIterator<Item = usize>) -> Matrix {
    let bounds = bounds(lengths);
    let sums = values.empty([bounds.len() - 1, values.columns()], DType::F32);
    sum_rows::launch(
        values.client(),
        for_rows(sums.rows()),
        BY_ROW,
        values.arg(),
        values.upload(rows).arg(),
        values.upload(&bounds).arg(),
        sums.arg(),
        sums.rows(),
        sums.columns(),
        values.element(),
    );
    sums
}

#[cube(launch)]
fn copy_rows<F: Float>(
    table: &[F],
    indices: &[u32],
    output: &mut [F],
    rows: usize,
    width: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    if row < rows {
        let entry = indices[row] as usize;
        for column in range_stepped(lane(), width, LANES) {
            output[row * width + column] = table[entry * width + column];
        }
    }
}

#[cube(launch)]
fn sum_rows<F: Float>(
    values: &[F],
    rows: &[u32],
    bounds: &[u32],
    sums: &mut [f32],
    runs: usize,
    width: usize,
    #[define(F)] _element: ElemType,
) {
    let run = own_row();
    if run < runs {
        let first = bounds[run] as usize;
        let end = bounds[run + 1] as usize;
        for column in range_stepped(lane(), width, LANES) {
            let mut sum = f32::new(0.0f32);
            for place in first..end {
                sum += f32::cast_from(values[rows[place] as usize * width + column]);
            }
            sums[run * width + column] = sum;
        }
    }
}
