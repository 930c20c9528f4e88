//! DeBERTa's content-to-position and position-to-content terms.
//!
//! Each query is multiplied by every position key, and each key by every position query. A score
//! then takes the product of its offset's bucket from both.

use burn::tensor::DType;
use cubecl::prelude::*;

use super::groups::Group;
use super::heads::{self, Side};
use crate::AttentionLayout;
use crate::gpu::gemm::{Layout, gemm};
use crate::gpu::grid::{BY_ROW, LANES, for_rows, lane, own_row};
use crate::gpu::lookup::bounds;
use crate::gpu::matrix::Matrix;
use crate::positions::Buckets;

/// The position queries and keys by head, and their gradients so far. Both are indexed by the
/// [`Side`] that they are multiplied with.
#[derive(Debug, Clone)]
pub(super) struct Tables {
    by_head: [Matrix; 2],
    gradients: [Option<Matrix>; 2],
    /// The tables' rows, as one sequence.
    rows: Group,
    /// The shape of a table as it was given.
    shape: [usize; 2],
    /// The bucket of each offset, with offset 0 in the middle.
    buckets: Vec<u32>,
}

impl Tables {
    pub(super) fn new(
        [queries, keys]: [Matrix; 2],
        buckets: &Buckets,
        layout: &AttentionLayout,
    ) -> Self {
        let longest = layout.queries.longest().max(layout.keys.longest());
        let rows = Group::new(layout.heads, &[[0..keys.rows(), 0..keys.rows()]]);
        Self {
            by_head: heads::split(&rows, Side::Keys, [&keys, &queries]),
            gradients: [None, None],
            rows,
            shape: keys.shape(),
            buckets: buckets.of_sequence(longest, longest).to_vec(),
        }
    }

    /// Adds both terms to a group's scores.
    pub(super) fn add_terms(
        &self,
        group: &Group,
        queries: &Matrix,
        keys: &Matrix,
        scores: &Matrix,
    ) {
        let [by_query, by_key] =
            [(queries, Side::Queries), (keys, Side::Keys)].map(|(own, side)| {
                let table = &self.by_head[side as usize];
                gemm(
                    group.heads,
                    own,
                    table,
                    Layout::RightTransposed,
                    own.dtype(),
                )
            });
        add_terms::launch(
            scores.client(),
            for_rows(scores.rows()),
            BY_ROW,
            scores.arg(),
            by_query.arg(),
            by_key.arg(),
            scores.upload_once(&self.buckets).arg(),
            self.buckets.len() / 2,
            by_query.columns(),
            scores.rows(),
            group.queries,
            group.keys,
            scores.element(),
        );
    }

    /// Adds one term's share to its table's gradient, and gives its share of the gradient of
    /// `content`, which is the group's queries or keys.
    pub(super) fn backward(
        &mut self,
        group: &Group,
        side: Side,
        content: &Matrix,
        of_scores: &Matrix,
    ) -> Matrix {
        let table_rows = self.rows.keys;
        let mut offsets = Vec::from_iter(0..self.buckets.len() as u32);
        offsets.sort_by_key(|&offset| self.buckets[offset as usize]);
        let mut counts = vec![0; table_rows];
        for &bucket in &self.buckets {
            counts[bucket as usize] += 1;
        }
        let of_products = content.empty([content.rows(), table_rows], content.dtype());
        sum_by_bucket::launch(
            content.client(),
            for_rows(content.rows()),
            BY_ROW,
            of_scores.arg(),
            of_products.arg(),
            content.upload_once(&offsets).arg(),
            content.upload_once(&bounds(counts)).arg(),
            u32::from(side == Side::Keys),
            self.buckets.len() / 2,
            table_rows,
            content.rows(),
            group.queries,
            group.keys,
            content.element(),
        );

        let heads = group.heads;
        let of_table = gemm(
            heads,
            &of_products,
            content,
            Layout::LeftTransposed,
            DType::F32,
        );
        match &mut self.gradients[side as usize] {
            Some(total) => total.add(&of_table),
            none => *none = Some(of_table),
        }
        let table = &self.by_head[side as usize];
        gemm(heads, &of_products, table, Layout::Plain, content.dtype())
    }

    /// The gradients of the position queries and of the position keys.
    pub(super) fn into_gradients(self) -> [Matrix; 2] {
        let [of_keys, of_queries] = self.gradients.map(|own| own.expect("there is a group"));
        let packed = [(); 2].map(|()| of_keys.empty(self.shape, DType::F32));
        heads::merge(
            &self.rows,
            Side::Keys,
            [&of_queries, &of_keys],
            packed.each_ref(),
        );
        packed
    }
}

/// `middle` is the place of offset 0 in `buckets`. Only padding has offsets beyond the ends.
#[cube(launch)]
fn add_terms<F: Float>(
    scores: &mut [F],
    by_query: &[F],
    by_key: &[F],
    buckets: &[u32],
    middle: usize,
    table_rows: usize,
    rows: usize,
    queries: usize,
    keys: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    let query = row % queries;
    if row < rows && query <= middle {
        for key in range_stepped(lane(), keys.min(middle + 1), LANES) {
            let bucket = buckets[middle + key - query] as usize;
            let key_row = row / queries * keys + key;
            let score = f32::cast_from(scores[row * keys + key])
                + f32::cast_from(by_query[row * table_rows + bucket])
                + f32::cast_from(by_key[key_row * table_rows + bucket]);
            scores[row * keys + key] = F::cast_from(score);
        }
    }
}

/// For each query, or each key if `is_by_key`, sums the gradients of its scores in each bucket.
/// `offsets` lists the places in the table of buckets, bucket by bucket, within `bounds`.
#[cube(launch)]
fn sum_by_bucket<F: Float>(
    of_scores: &[F],
    sums: &mut [F],
    offsets: &[u32],
    bounds: &[u32],
    is_by_key: u32,
    middle: usize,
    table_rows: usize,
    rows: usize,
    queries: usize,
    keys: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    if row < rows {
        let by_key = is_by_key != 0;
        let length = select(by_key, keys, queries);
        let own = row % length;
        for bucket in range_stepped(lane(), table_rows, LANES) {
            let mut sum = f32::new(0.0f32);
            let first = bounds[bucket] as usize;
            let end = bounds[bucket + 1] as usize;
            for place in first..end {
                // A position before the start wraps round to one far past the end.
                let offset = offsets[place] as usize;
                let query = select(by_key, own + middle - offset, own);
                let key = select(by_key, own, own + offset - middle);
                if query < queries && key < keys {
                    sum += f32::cast_from(of_scores[(row / length * queries + query) * keys + key]);
                }
            }
            sums[row * table_rows + bucket] = F::cast_from(sum);
        }
    }
}
