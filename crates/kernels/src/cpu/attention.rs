//! Attention, one head of one sequence at a time.
//!
//! Scores exist for a block of queries only, and the backward pass computes them again, so memory
//! grows with the length of a sequence and not with its square.

use std::ops::Range;

use rayon::prelude::*;

use super::bridge::Kernel;
use super::math::{LANES, dot, softmax, vectorised};
use super::matmul::{Mode, View};
use super::matrix::{Matrix, Output};
use super::product::{Operands, Right, multiply};
use crate::dropout::COLUMNS_PER_HEAD;
use crate::{AttentionLayout, Dropout, Packing};

/// Inputs: the queries, the keys and the values.
#[derive(Debug, Clone)]
pub(crate) struct Attention {
    pub(crate) layout: AttentionLayout,
    pub(crate) dropout: Option<Dropout>,
}

impl Kernel<3> for Attention {
    type Saved = [Matrix; 3];

    fn forward(&self, inputs: [Matrix; 3], tracked: bool) -> (Matrix, Option<Self::Saved>) {
        let AttentionLayout {
            heads,
            queries,
            keys,
            ..
        } = &self.layout;
        let width = inputs[0].columns;
        assert_eq!(width % heads, 0, "the heads divide the width");
        let expected = [queries, keys, keys].map(|packing| [packing.rows(), width]);
        assert_eq!(
            inputs.each_ref().map(Matrix::shape),
            expected,
            "the inputs fit the layout"
        );

        let mut output = Output::new(queries.rows(), width);
        by_sequence(&mut output, queries)
            .enumerate()
            .for_each(|(sequence, output)| {
                let mixed = self.heads(&inputs, sequence, Head::forward);
                interleave(output, mixed.iter(), width, width / heads);
            });
        (output.finish(), tracked.then_some(inputs))
    }

    fn backward(&self, inputs: Self::Saved, gradient: Matrix, _: [bool; 3]) -> [Option<Matrix>; 3] {
        let AttentionLayout {
            heads,
            queries,
            keys,
            ..
        } = &self.layout;
        let width = gradient.columns;
        let mut outputs = inputs
            .each_ref()
            .map(|input| Output::new(input.rows, width));
        let [of_queries, of_keys, of_values] = &mut outputs;
        let parts = (
            by_sequence(of_queries, queries),
            by_sequence(of_keys, keys),
            by_sequence(of_values, keys),
        );
        parts
            .into_par_iter()
            .enumerate()
            .for_each(|(sequence, parts)| {
                let results = self.heads(&inputs, sequence, |head| head.backward(&gradient));
                for (input, part) in <[_; 3]>::from(parts).into_iter().enumerate() {
                    interleave(
                        part,
                        results.iter().map(|result| &result[input]),
                        width,
                        width / heads,
                    );
                }
            });
        outputs.map(|output| Some(output.finish()))
    }
}

impl Attention {
    fn heads<'a, T: Send>(
        &'a self,
        [queries, keys, values]: &'a [Matrix; 3],
        sequence: usize,
        work: impl Fn(Head<'a>) -> T + Sync,
    ) -> Vec<T> {
        let width = queries.columns / self.layout.heads;
        let (rows, key_rows) = (
            self.layout.queries.range(sequence),
            self.layout.keys.range(sequence),
        );
        let head = |index: usize| {
            let columns = index * width..(index + 1) * width;
            let part = |matrix: &'a Matrix, rows: &Range<usize>| {
                matrix.view().rows(rows.clone()).columns(columns.clone())
            };
            work(Head {
                queries: part(queries, &rows),
                keys: part(keys, &key_rows),
                values: part(values, &key_rows),
                dropout: self.dropout.as_ref(),
                operands: self.layout.operands,
                index,
                first_row: rows.start,
                stride: key_rows.len().next_multiple_of(LANES),
                scale: (width as f32).sqrt().recip(),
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

/// One head of one sequence. Its views are `[tokens, head_width]`.
struct Head<'a> {
    queries: View<'a>,
    keys: View<'a>,
    values: View<'a>,
    dropout: Option<&'a Dropout>,
    operands: Operands,
    index: usize,
    /// The packed row of the first query.
    first_row: usize,
    /// The length of a row of scores: the keys, rounded up to whole vectors.
    stride: usize,
    scale: f32,
}

impl Head<'_> {
    fn forward(self) -> Vec<f32> {
        let width = self.queries.columns;
        let (keys, values) = (self.right(self.keys.transposed()), self.right(self.values));
        let mut weights = self.score_buffer();
        let mut mixed = vec![0.0; self.queries.rows * width];
        for block in self.blocks() {
            let weights = &mut weights[..block.len() * self.stride];
            self.probabilities(block.clone(), &keys, weights);
            self.drop_out(block.start, weights);
            let mixed = &mut mixed[block.start * width..];
            multiply(mixed, width, self.view(weights), &values, Mode::Overwrite);
        }
        mixed
    }

    /// The gradients of the queries, the keys and the values.
    fn backward(self, gradient: &Matrix) -> [Vec<f32>; 3] {
        let (width, stride) = (self.queries.columns, self.stride);
        let gradient = gradient
            .view()
            .rows(self.first_row..self.first_row + self.queries.rows);
        let gradient = gradient.columns(self.index * width..(self.index + 1) * width);
        let [keys, keys_transposed, values_transposed] =
            [self.keys, self.keys.transposed(), self.values.transposed()]
                .map(|view| self.right(view));
        let [mut of_queries, mut of_keys, mut of_values] =
            [self.queries, self.keys, self.values].map(|view| vec![0.0; view.rows * width]);
        let (mut weights, mut of_scores) = (self.score_buffer(), self.score_buffer());
        let mut panels = Right::empty(self.operands);

        for block in self.blocks() {
            let weights = &mut weights[..block.len() * stride];
            let of_scores = &mut of_scores[..block.len() * stride];
            let gradient = gradient.rows(block.clone());
            self.probabilities(block.clone(), &keys_transposed, weights);
            multiply(
                of_scores,
                stride,
                gradient,
                &values_transposed,
                Mode::Overwrite,
            );
            self.drop_out(block.start, of_scores);
            self.through_softmax(weights, of_scores);
            self.drop_out(block.start, weights);

            panels.load(gradient);
            multiply(
                &mut of_values,
                width,
                self.view(weights).transposed(),
                &panels,
                Mode::Add,
            );
            panels.load(self.queries.rows(block.clone()));
            multiply(
                &mut of_keys,
                width,
                self.view(of_scores).transposed(),
                &panels,
                Mode::Add,
            );
            let of_queries = &mut of_queries[block.start * width..];
            multiply(
                of_queries,
                width,
                self.view(of_scores),
                &keys,
                Mode::Overwrite,
            );
        }
        [of_queries, of_keys, of_values]
    }

    fn right(&self, view: View) -> Right {
        Right::of(view, self.operands)
    }

    /// The queries whose scores are held at once.
    fn block_rows(&self) -> usize {
        self.operands.block_rows() / 2
    }

    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let (rows, block) = (self.queries.rows, self.block_rows());
        (0..rows)
            .step_by(block)
            .map(move |first| first..rows.min(first + block))
    }

    fn score_buffer(&self) -> Vec<f32> {
        vec![0.0; self.block_rows().min(self.queries.rows) * self.stride]
    }

    /// A block of scores as `[queries, keys]`.
    fn view<'a>(&self, scores: &'a [f32]) -> View<'a> {
        View::new(scores, self.stride).columns(0..self.keys.rows)
    }

    fn probabilities(&self, block: Range<usize>, keys: &Right, output: &mut [f32]) {
        multiply(
            output,
            self.stride,
            self.queries.rows(block),
            keys,
            Mode::Overwrite,
        );
        vectorised!({
            for row in output.chunks_exact_mut(self.stride) {
                softmax(row, self.keys.rows, self.scale);
            }
        });
    }

    fn drop_out(&self, first_query: usize, weights: &mut [f32]) {
        let Some(dropout) = self.dropout else { return };
        let first_column = self.index as u32 * COLUMNS_PER_HEAD;
        vectorised!({
            for (query, row) in weights.chunks_exact_mut(self.stride).enumerate() {
                dropout.apply(self.first_row + first_query + query, first_column, row);
            }
        });
    }

    /// Turns the gradient of the probabilities into that of the unscaled scores.
    fn through_softmax(&self, probabilities: &[f32], gradient: &mut [f32]) {
        let (stride, scale) = (self.stride, self.scale);
        vectorised!({
            let rows = probabilities
                .chunks_exact(stride)
                .zip(gradient.chunks_exact_mut(stride));
            for (probabilities, gradient) in rows {
                let mean = dot(probabilities, gradient);
                for (gradient, probability) in gradient.iter_mut().zip(probabilities) {
                    *gradient = (*gradient - mean) * probability * scale;
                }
            }
        });
    }
}
