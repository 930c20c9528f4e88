//! The softmax over each query's real keys, and its dropout. Scores are `[heads, sequences, queries, keys]`.

use cubecl::prelude::*;

use super::groups::{Group, SPAN};
use crate::dropout::COLUMNS_PER_HEAD;
use crate::gpu::grid::{BY_ROW, LANES, for_rows, lane, own_row, row_max, row_sum};
use crate::gpu::mask::{self, Mask, multiplier};
use crate::gpu::matrix::Matrix;
use crate::{AttentionLayout, Dropout};

const HEAD_COLUMNS: usize = COLUMNS_PER_HEAD as usize;

pub(super) struct Softmax<'a> {
    pub(super) layout: &'a AttentionLayout,
    pub(super) dropout: Option<&'a Dropout>,
    /// Multiplies the scores first.
    pub(super) scale: f32,
}

impl Softmax<'_> {
    /// The probabilities, which take the scores' memory, and the weights that dropout makes of them.
    pub(super) fn forward(&self, group: &Group, scores: Matrix) -> (Matrix, Matrix) {
        let dropped = scores.empty_like_if(self.dropout.is_some());
        let (keys, mask) = mask::arguments(self.dropout, self.layout.queries.rows(), &scores);
        softmax::launch(
            scores.client(),
            for_rows(scores.rows()),
            BY_ROW,
            scores.arg(),
            dropped.arg(),
            scores.upload_once(&group.spans).arg(),
            keys,
            mask,
            u32::from(self.dropout.is_some()),
            self.scale,
            self.layout
                .window
                .unwrap_or(usize::MAX)
                .min(group.keys + group.queries),
            group.heads,
            group.sequences(),
            group.queries,
            group.keys,
            scores.element(),
        );
        let weights = self.dropout.map_or_else(|| scores.clone(), |_| dropped);
        (scores, weights)
    }

    /// The scores' gradient, which takes the memory of the weights' gradient, and the weights again.
    pub(super) fn backward(
        &self,
        group: &Group,
        probabilities: Matrix,
        gradient: Matrix,
    ) -> (Matrix, Matrix) {
        let dropped = gradient.empty_like_if(self.dropout.is_some());
        let (keys, mask) = mask::arguments(self.dropout, self.layout.queries.rows(), &gradient);
        softmax_backward::launch(
            gradient.client(),
            for_rows(gradient.rows()),
            BY_ROW,
            probabilities.arg(),
            gradient.arg(),
            dropped.arg(),
            gradient.upload_once(&group.spans).arg(),
            keys,
            mask,
            u32::from(self.dropout.is_some()),
            self.scale,
            group.heads,
            group.sequences(),
            group.queries,
            group.keys,
            gradient.element(),
        );
        (gradient, self.dropout.map_or(probabilities, |_| dropped))
    }
}

#[cube(launch)]
fn softmax<F: Float>(
    scores: &mut [F],
    dropped: &mut [F],
    spans: &[u32],
    dropout_keys: &[u32],
    mask: &Mask,
    has_dropout: u32,
    scale: f32,
    radius: usize,
    heads: usize,
    sequences: usize,
    queries: usize,
    keys: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    let head = row / (sequences * queries);
    let query = row % queries;
    let span = row / queries % sequences * SPAN;
    let is_real = head < heads && query < spans[span + 1] as usize;
    let first = query - query.min(radius);
    let end = select(
        is_real,
        (query + radius + 1).min(spans[span + 3] as usize),
        0usize,
    );

    let mut own_largest = f32::new(-1e30f32);
    for key in range_stepped(first + lane(), end, LANES) {
        own_largest = own_largest.max(f32::cast_from(scores[row * keys + key]));
    }
    let largest = row_max(own_largest);
    let mut own_total = f32::new(0.0f32);
    for key in range_stepped(first + lane(), end, LANES) {
        own_total += ((f32::cast_from(scores[row * keys + key]) - largest) * scale).exp();
    }
    let total = row_sum(own_total);

    for key in range_stepped(lane(), select(head < heads, keys, 0usize), LANES) {
        let at = row * keys + key;
        let mut probability = f32::new(0.0f32);
        let mut weight = f32::new(0.0f32);
        if key >= first && key < end {
            probability = ((f32::cast_from(scores[at]) - largest) * scale).exp() / total;
            let packed_row = spans[span] as usize + query;
            weight =
                probability * multiplier(dropout_keys, mask, packed_row, head * HEAD_COLUMNS + key);
        }
        scores[at] = F::cast_from(probability);
        if has_dropout != 0 {
            dropped[at] = F::cast_from(weight);
        }
    }
}

#[cube(launch)]
fn softmax_backward<F: Float>(
    probabilities: &[F],
    gradient: &mut [F],
    dropped: &mut [F],
    spans: &[u32],
    dropout_keys: &[u32],
    mask: &Mask,
    has_dropout: u32,
    scale: f32,
    heads: usize,
    sequences: usize,
    queries: usize,
    keys: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    let head = row / (sequences * queries);
    let span = row / queries % sequences * SPAN;
    // A padded query has probabilities of 0, so any real query's mask will do for it.
    let packed_row = spans[span] as usize + (row % queries).min(spans[span + 1] as usize - 1);
    let end = select(head < heads, keys, 0usize);

    let mut own_mean = f32::new(0.0f32);
    for key in range_stepped(lane(), end, LANES) {
        let at = row * keys + key;
        let kept = multiplier(dropout_keys, mask, packed_row, head * HEAD_COLUMNS + key);
        own_mean += f32::cast_from(probabilities[at]) * kept * f32::cast_from(gradient[at]);
    }
    let mean = row_sum(own_mean);

    for key in range_stepped(lane(), end, LANES) {
        let at = row * keys + key;
        let kept = multiplier(dropout_keys, mask, packed_row, head * HEAD_COLUMNS + key);
        let probability = f32::cast_from(probabilities[at]);
        let of_score = probability * (f32::cast_from(gradient[at]) * kept - mean) * scale;
        gradient[at] = F::cast_from(of_score);
        if has_dropout != 0 {
            dropped[at] = F::cast_from(probability * kept);
        }
    }
}
