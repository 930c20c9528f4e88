//! Attention as a softmax between batched products, over sequences that are padded within groups.

mod groups;
mod heads;
mod relative;
mod softmax;

use super::bridge::{Kernel, handles, storage};
use super::gemm::{Layout, gemm};
use super::matrix::Matrix;
use crate::positions::Buckets;
use crate::{AttentionLayout, Dropout, RelativePositions};
use groups::Group;
use heads::Side;
use relative::Tables;
use softmax::Softmax;

/// No buffer of scores has more elements, whatever the device allows.
const MOST_SCORES: usize = 1 << 28;
/// Beyond this length, the reference implementation is used for a window, since it skips far keys.
const LONGEST_WITH_WINDOW: usize = 1024;

/// Inputs: the queries, the keys and the values, and with `buckets` the position queries and keys.
#[derive(Debug, Clone)]
pub(crate) struct Attention {
    layout: AttentionLayout,
    dropout: Option<Dropout>,
    buckets: Option<Buckets>,
    groups: Vec<Group>,
}

#[derive(Debug, Clone)]
pub(crate) struct Saved {
    groups: Vec<SavedGroup>,
    tables: Option<Tables>,
}

/// A group's inputs by head, and its probabilities before dropout.
#[derive(Debug, Clone)]
struct SavedGroup {
    queries: Matrix,
    keys: Matrix,
    values: Matrix,
    probabilities: Matrix,
}

impl Attention {
    /// The kernel, if it suits these queries. The reference implementation takes sequences so long
    /// that their scores do not fit in one buffer.
    pub(crate) fn plan(
        queries: &burn::Tensor<2>,
        positions: Option<&RelativePositions>,
        layout: &AttentionLayout,
        dropout: &Option<Dropout>,
    ) -> Option<Self> {
        let skips_much = layout.window.is_some() && layout.keys.longest() > LONGEST_WITH_WINDOW;
        if !handles(queries) || skips_much {
            return None;
        }
        let client = storage(queries.clone()).client;
        let largest_buffer = client.properties().memory.max_page_size as usize / size_of::<f32>();
        let table_rows = positions.map_or(0, |positions| positions.keys.dims()[0]);
        let narrowest = table_rows.max(queries.dims()[1] / layout.heads);
        Some(Self {
            groups: groups::divide(layout, narrowest, largest_buffer.min(MOST_SCORES))?,
            layout: layout.clone(),
            dropout: dropout.clone(),
            buckets: positions.map(|positions| positions.buckets.clone()),
        })
    }

    fn softmax(&self, head_width: usize) -> Softmax<'_> {
        let terms = if self.buckets.is_some() { 3 } else { 1 };
        Softmax {
            layout: &self.layout,
            dropout: self.dropout.as_ref(),
            scale: ((terms * head_width) as f32).sqrt().recip(),
        }
    }

    fn attend(
        &self,
        inputs: [Matrix; 3],
        tables: Option<Tables>,
        tracked: bool,
    ) -> (Matrix, Saved) {
        let [queries, keys, values] = inputs;
        let dtype = queries.dtype();
        let width = queries.columns();
        assert!(
            width.is_multiple_of(self.layout.heads)
                && queries.rows() == self.layout.queries.rows()
                && [keys.shape(), values.shape()] == [[self.layout.keys.rows(), width]; 2],
            "the queries, keys and values fit the layout"
        );
        let [keys, values] = [keys, values].map(|matrix| matrix.cast(dtype));
        let output = queries.empty_like();
        let mut groups = Vec::new();
        for group in &self.groups {
            let [queries] = heads::split(group, Side::Queries, [&queries]);
            let [keys, values] = heads::split(group, Side::Keys, [&keys, &values]);
            let scores = gemm(
                group.batch(),
                &queries,
                &keys,
                Layout::RightTransposed,
                dtype,
            );
            if let Some(tables) = &tables {
                tables.add_terms(group, &queries, &keys, &scores);
            }
            let (probabilities, weights) = self.softmax(queries.columns()).forward(group, scores);
            let mixed = gemm(group.batch(), &weights, &values, Layout::Plain, dtype);
            heads::merge(group, Side::Queries, [&mixed], [&output]);
            if tracked {
                groups.push(SavedGroup {
                    queries,
                    keys,
                    values,
                    probabilities,
                });
            }
        }
        (output, Saved { groups, tables })
    }

    /// The gradients of the queries, keys and values, and those of the tables if there are any.
    fn gradients(&self, saved: Saved, gradient: &Matrix) -> ([Matrix; 3], Option<[Matrix; 2]>) {
        let dtype = gradient.dtype();
        let of_all_queries = gradient.empty_like();
        let key_shape = [self.layout.keys.rows(), gradient.columns()];
        let [of_all_keys, of_all_values] = [(); 2].map(|()| gradient.empty(key_shape, dtype));
        let mut tables = saved.tables;
        for (group, own) in self.groups.iter().zip(saved.groups) {
            let product = |left, right, layout| gemm(group.batch(), left, right, layout, dtype);
            let [of_mixed] = heads::split(group, Side::Queries, [gradient]);
            let of_weights = product(&of_mixed, &own.values, Layout::RightTransposed);
            let softmax = self.softmax(of_mixed.columns());
            let (of_scores, weights) = softmax.backward(group, own.probabilities, of_weights);
            let of_values = product(&weights, &of_mixed, Layout::LeftTransposed);
            let mut of_queries = product(&of_scores, &own.keys, Layout::Plain);
            let mut of_keys = product(&of_scores, &own.queries, Layout::LeftTransposed);
            if let Some(tables) = &mut tables {
                of_queries.add(&tables.backward(group, Side::Queries, &own.queries, &of_scores));
                of_keys.add(&tables.backward(group, Side::Keys, &own.keys, &of_scores));
            }
            heads::merge(group, Side::Queries, [&of_queries], [&of_all_queries]);
            let packed = [&of_all_keys, &of_all_values];
            heads::merge(group, Side::Keys, [&of_keys, &of_values], packed);
        }
        let of_tables = tables.map(Tables::into_gradients);
        ([of_all_queries, of_all_keys, of_all_values], of_tables)
    }
}

impl Kernel<3> for Attention {
    type Saved = Saved;

    fn forward(&self, inputs: [Matrix; 3], tracked: bool) -> (Matrix, Saved) {
        self.attend(inputs, None, tracked)
    }

    fn backward(&self, saved: Saved, gradient: Matrix, _: [bool; 3]) -> [Option<Matrix>; 3] {
        self.gradients(saved, &gradient).0.map(Some)
    }
}

impl Kernel<5> for Attention {
    type Saved = Saved;

    fn forward(&self, inputs: [Matrix; 5], tracked: bool) -> (Matrix, Saved) {
        let [queries, keys, values, position_queries, position_keys] = inputs;
        let tables = [position_queries, position_keys].map(|table| table.cast(queries.dtype()));
        let buckets = self.buckets.as_ref();
        let tables = buckets.map(|buckets| Tables::new(tables, buckets, &self.layout));
        self.attend([queries, keys, values], tables, tracked)
    }

    fn backward(&self, saved: Saved, gradient: Matrix, _: [bool; 5]) -> [Option<Matrix>; 5] {
        let ([queries, keys, values], tables) = self.gradients(saved, &gradient);
        let [position_queries, position_keys] = tables.expect("it was planned with positions");
        [queries, keys, values, position_queries, position_keys].map(Some)
    }
}
