//! Attention, one head of one sequence at a time.
//!
//! Scores exist for a block of queries only, and the backward pass computes them again, so memory
//! grows with the length of a sequence and not with its square.

mod head;
mod relative;

use std::ops::Range;

use rayon::prelude::*;

use super::bridge::Kernel;
use super::math::add_to;
use super::matrix::{Matrix, Output};
use crate::positions::Buckets;
use crate::{AttentionLayout, Dropout, Packing};
use head::Head;
use relative::Tables;

/// Inputs: the queries, the keys and the values.
#[derive(Debug, Clone)]
pub(crate) struct Attention {
    pub(crate) layout: AttentionLayout,
    pub(crate) dropout: Option<Dropout>,
}

/// Inputs: those of [`Attention`], then the position queries and the position keys.
#[derive(Debug, Clone)]
pub(crate) struct RelativeAttention {
    pub(crate) attention: Attention,
    pub(crate) buckets: Buckets,
}

/// The inputs of either kernel.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    queries: &'a Matrix,
    keys: &'a Matrix,
    values: &'a Matrix,
    relative: Option<([&'a Matrix; 2], &'a Buckets)>,
}

/// For each sequence and each of its heads, the gradients of the rows of the two position tables that
/// the sequence uses. They are empty without relative positions.
type TableShares = Vec<Vec<[Vec<f32>; 2]>>;

impl Kernel<3> for Attention {
    type Saved = [Matrix; 3];

    fn forward(&self, inputs: [Matrix; 3], tracked: bool) -> (Matrix, Option<Self::Saved>) {
        let output = self.attend(Inputs::new(inputs.each_ref()));
        (output, tracked.then_some(inputs))
    }

    fn backward(&self, inputs: Self::Saved, gradient: Matrix, _: [bool; 3]) -> [Option<Matrix>; 3] {
        let (gradients, _) = self.gradients(Inputs::new(inputs.each_ref()), &gradient);
        gradients.map(Some)
    }
}

impl Kernel<5> for RelativeAttention {
    type Saved = [Matrix; 5];

    fn forward(&self, inputs: [Matrix; 5], tracked: bool) -> (Matrix, Option<Self::Saved>) {
        assert_eq!(
            inputs[3].columns, inputs[0].columns,
            "the position tables have the width of the queries"
        );
        let output = self.attention.attend(self.inputs(&inputs));
        (output, tracked.then_some(inputs))
    }

    fn backward(&self, inputs: Self::Saved, gradient: Matrix, _: [bool; 5]) -> [Option<Matrix>; 5] {
        let ([queries, keys, values], shares) =
            self.attention.gradients(self.inputs(&inputs), &gradient);
        let (position_queries, position_keys) = rayon::join(
            || self.table_gradient(&shares, 0, inputs[3].shape()),
            || self.table_gradient(&shares, 1, inputs[4].shape()),
        );
        [queries, keys, values, position_queries, position_keys].map(Some)
    }
}

impl RelativeAttention {
    fn inputs<'a>(&'a self, inputs: &'a [Matrix; 5]) -> Inputs<'a> {
        let [queries, keys, values, position_queries, position_keys] = inputs;
        Inputs {
            relative: Some(([position_queries, position_keys], &self.buckets)),
            ..Inputs::new([queries, keys, values])
        }
    }

    /// Sums the sequences' shares in order, so that the result does not depend on the threads.
    fn table_gradient(&self, shares: &TableShares, table: usize, shape: [usize; 2]) -> Matrix {
        let layout = &self.attention.layout;
        let [rows, width] = shape;
        let head_width = width / layout.heads;
        let mut total = vec![0.0; rows * width];
        for (sequence, heads) in shares.iter().enumerate() {
            let queries = layout.queries.range(sequence).len();
            let keys = layout.keys.range(sequence).len();
            let first_row = self.buckets.rows_of_sequence(queries, keys).start;
            for (head, share) in heads.iter().enumerate() {
                let targets = total[first_row * width..].chunks_exact_mut(width);
                for (target, values) in targets.zip(share[table].chunks_exact(head_width)) {
                    add_to(&mut target[head * head_width..], values);
                }
            }
        }
        Matrix::from_values(total, rows, width)
    }
}

impl<'a> Inputs<'a> {
    fn new([queries, keys, values]: [&'a Matrix; 3]) -> Self {
        Self {
            queries,
            keys,
            values,
            relative: None,
        }
    }
}

impl Attention {
    fn attend(&self, inputs: Inputs) -> Matrix {
        let AttentionLayout {
            heads,
            queries,
            keys,
            ..
        } = &self.layout;
        let width = inputs.queries.columns;
        assert_eq!(width % heads, 0, "the heads divide the width");
        assert_eq!(
            [inputs.queries, inputs.keys, inputs.values].map(Matrix::shape),
            [queries, keys, keys].map(|packing| [packing.rows(), width]),
            "the inputs fit the layout"
        );

        let mut output = Output::new(queries.rows(), width);
        by_sequence(&mut output, queries)
            .enumerate()
            .for_each(|(sequence, output)| {
                let mixed = self.heads(inputs, sequence, Head::forward);
                interleave(output, mixed.iter(), width, width / heads);
            });
        output.finish()
    }

    /// The gradients of the queries, the keys and the values, and the shares of the position tables'.
    fn gradients(&self, inputs: Inputs, gradient: &Matrix) -> ([Matrix; 3], TableShares) {
        let AttentionLayout {
            heads,
            queries,
            keys,
            ..
        } = &self.layout;
        let width = gradient.columns;
        let mut outputs = [queries, keys, keys].map(|packing| Output::new(packing.rows(), width));
        let [of_queries, of_keys, of_values] = &mut outputs;
        let parts = (
            by_sequence(of_queries, queries),
            by_sequence(of_keys, keys),
            by_sequence(of_values, keys),
        );
        let shares = parts.into_par_iter().enumerate().map(|(sequence, parts)| {
            let results = self.heads(inputs, sequence, |head| head.backward(gradient));
            for (input, part) in <[_; 3]>::from(parts).into_iter().enumerate() {
                let by_head = results.iter().map(|result| &result.inputs[input]);
                interleave(part, by_head, width, width / heads);
            }
            Vec::from_iter(results.into_iter().map(|result| result.tables))
        });
        let shares = shares.collect();
        (outputs.map(Output::finish), shares)
    }

    fn heads<'a, T: Send>(
        &'a self,
        inputs: Inputs<'a>,
        sequence: usize,
        work: impl Fn(Head<'a>) -> T + Sync,
    ) -> Vec<T> {
        let width = inputs.queries.columns / self.layout.heads;
        let query_rows = self.layout.queries.range(sequence);
        let key_rows = self.layout.keys.range(sequence);
        let terms = if inputs.relative.is_some() { 3 } else { 1 };
        let head = |index: usize| {
            let columns = index * width..(index + 1) * width;
            let part = |matrix: &'a Matrix, rows: &Range<usize>| {
                matrix.view().rows(rows.clone()).columns(columns.clone())
            };
            let tables = inputs.relative.map(|([queries, keys], buckets)| {
                let rows = buckets.rows_of_sequence(query_rows.len(), key_rows.len());
                Tables {
                    queries: part(queries, &rows),
                    keys: part(keys, &rows),
                    buckets: buckets.of_sequence(query_rows.len(), key_rows.len()),
                    first_bucket: rows.start,
                }
            });
            work(Head {
                queries: part(inputs.queries, &query_rows),
                keys: part(inputs.keys, &key_rows),
                values: part(inputs.values, &key_rows),
                tables,
                layout: &self.layout,
                dropout: self.dropout.as_ref(),
                index,
                first_row: query_rows.start,
                scale: ((terms * width) as f32).sqrt().recip(),
            })
        };
        (0..self.layout.heads).into_par_iter().map(head).collect()
    }
}

fn by_sequence<'a>(
    output: &'a mut Output,
    packing: &'a Packing,
) -> impl IndexedParallelIterator<Item = &'a mut [f32]> {
    output.parts(packing.ranges().map(|range| range.len()))
}

/// Lays the heads' `[rows, head_width]` results side by side.
fn interleave<'a>(
    output: &mut [f32],
    heads: impl Iterator<Item = &'a Vec<f32>>,
    width: usize,
    head_width: usize,
) {
    for (index, head) in heads.enumerate() {
        for (row, values) in output
            .chunks_exact_mut(width)
            .zip(head.chunks_exact(head_width))
        {
            row[index * head_width..][..head_width].copy_from_slice(values);
        }
    }
}
