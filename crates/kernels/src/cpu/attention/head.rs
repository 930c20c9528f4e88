//! One head of one sequence, a block of queries at a time.

use std::ops::Range;

use super::relative::{TableGradients, Tables, Terms};
use crate::cpu::math::{LANES, dot, softmax, vectorised};
use crate::cpu::matmul::{Mode, View};
use crate::cpu::matrix::Matrix;
use crate::cpu::product::{Right, multiply};
use crate::dropout::COLUMNS_PER_HEAD;
use crate::{AttentionLayout, Dropout};

/// Its views are `[tokens, head_width]`.
pub(super) struct Head<'a> {
    pub(super) queries: View<'a>,
    pub(super) keys: View<'a>,
    pub(super) values: View<'a>,
    pub(super) tables: Option<Tables<'a>>,
    pub(super) layout: &'a AttentionLayout,
    pub(super) dropout: Option<&'a Dropout>,
    pub(super) index: usize,
    /// The packed row of the first query.
    pub(super) first_row: usize,
    pub(super) scale: f32,
}

pub(super) struct Gradients {
    /// Those of the queries, the keys and the values.
    pub(super) inputs: [Vec<f32>; 3],
    /// Those of the position queries and the position keys, if there are any.
    pub(super) tables: [Vec<f32>; 2],
}

/// The queries whose scores are held at once, and the keys that any of them attends to.
pub(super) struct Block {
    pub(super) queries: Range<usize>,
    pub(super) keys: Range<usize>,
    /// The length of a row of scores: the keys, rounded up to whole vectors.
    pub(super) stride: usize,
}

impl Block {
    /// Sizes a buffer for this block's scores.
    fn scores<'a>(&self, buffer: &'a mut Vec<f32>) -> &'a mut [f32] {
        buffer.resize(self.queries.len() * self.stride, 0.0);
        buffer
    }

    /// Scores as `[queries, keys]`.
    fn view<'a>(&self, scores: &'a [f32]) -> View<'a> {
        View::new(scores, self.stride).columns(0..self.keys.len())
    }
}

impl Head<'_> {
    pub(super) fn forward(self) -> Vec<f32> {
        let width = self.queries.columns;
        let [mut keys_transposed, mut values] = self.empty_operands();
        let mut packed_keys = 0..0;
        let mut terms = self.tables.map(|tables| Terms::new(tables, &self));
        let mut weights = Vec::new();
        let mut mixed = vec![0.0; self.queries.rows * width];
        for block in self.blocks() {
            // Without a window, every block has the same keys, and they are packed once.
            if packed_keys != block.keys {
                packed_keys = block.keys.clone();
                keys_transposed.load(self.keys.rows(block.keys.clone()).transposed());
                values.load(self.values.rows(block.keys.clone()));
            }
            let weights = block.scores(&mut weights);
            self.probabilities(&block, &keys_transposed, terms.as_mut(), weights);
            self.drop_out(&block, weights);
            let mixed = &mut mixed[block.queries.start * width..];
            multiply(mixed, width, block.view(weights), &values, Mode::Overwrite);
        }
        mixed
    }

    pub(super) fn backward(self, gradient: &Matrix) -> Gradients {
        let width = self.queries.columns;
        let gradient = gradient
            .view()
            .rows(self.first_row..self.first_row + self.queries.rows)
            .columns(self.index * width..(self.index + 1) * width);
        let [
            mut keys,
            mut keys_transposed,
            mut values_transposed,
            mut operand,
        ] = self.empty_operands();
        let mut packed_keys = 0..0;
        let mut terms = self.tables.map(|tables| Terms::new(tables, &self));
        let mut of_tables = self.tables.map(|tables| TableGradients::new(tables, &self));
        let [mut of_queries, mut of_keys, mut of_values] =
            [self.queries, self.keys, self.values].map(|view| vec![0.0; view.rows * width]);
        let [mut weights, mut of_scores] = [Vec::new(), Vec::new()];

        for block in self.blocks() {
            if packed_keys != block.keys {
                packed_keys = block.keys.clone();
                keys.load(self.keys.rows(block.keys.clone()));
                keys_transposed.load(self.keys.rows(block.keys.clone()).transposed());
                values_transposed.load(self.values.rows(block.keys.clone()).transposed());
            }
            let weights = block.scores(&mut weights);
            let of_scores = block.scores(&mut of_scores);
            let gradient = gradient.rows(block.queries.clone());
            self.probabilities(&block, &keys_transposed, terms.as_mut(), weights);
            multiply(
                of_scores,
                block.stride,
                gradient,
                &values_transposed,
                Mode::Overwrite,
            );
            self.drop_out(&block, of_scores);
            self.through_softmax(&block, weights, of_scores);
            self.drop_out(&block, weights);

            let of_queries = &mut of_queries[block.queries.start * width..];
            let of_keys = &mut of_keys[block.keys.start * width..];
            let of_values = &mut of_values[block.keys.start * width..];
            let [weights, of_scores] = [&*weights, &*of_scores].map(|scores| block.view(scores));
            operand.load(gradient);
            multiply(of_values, width, weights.transposed(), &operand, Mode::Add);
            operand.load(self.queries.rows(block.queries.clone()));
            multiply(of_keys, width, of_scores.transposed(), &operand, Mode::Add);
            multiply(of_queries, width, of_scores, &keys, Mode::Overwrite);
            if let Some(of_tables) = &mut of_tables {
                of_tables.add_block(&block, of_scores, &operand, of_queries);
            }
        }
        let tables = of_tables.map(|of_tables| of_tables.finish(&self, &mut of_keys));
        Gradients {
            inputs: [of_queries, of_keys, of_values],
            tables: tables.unwrap_or_default(),
        }
    }

    fn empty_operands<const N: usize>(&self) -> [Right; N] {
        [(); N].map(|()| Right::empty(self.layout.operands))
    }

    fn blocks(&self) -> impl Iterator<Item = Block> {
        let size = self.layout.operands.block_rows() / 2;
        (0..self.queries.rows).step_by(size).map(move |first| {
            let queries = first..self.queries.rows.min(first + size);
            let keys = self.layout.keys_in_reach(queries.clone(), self.keys.rows);
            Block {
                stride: keys.len().next_multiple_of(LANES),
                queries,
                keys,
            }
        })
    }

    fn probabilities(
        &self,
        block: &Block,
        keys_transposed: &Right,
        terms: Option<&mut Terms>,
        output: &mut [f32],
    ) {
        let queries = self.queries.rows(block.queries.clone());
        multiply(
            output,
            block.stride,
            queries,
            keys_transposed,
            Mode::Overwrite,
        );
        if let Some(terms) = terms {
            terms.add_to_scores(block, queries, output);
        }
        let rows = output.chunks_exact_mut(block.stride);
        vectorised!({
            for (query, row) in block.queries.clone().zip(rows) {
                let keys = self.layout.keys_in_reach(query..query + 1, self.keys.rows);
                row[..keys.start - block.keys.start].fill(f32::NEG_INFINITY);
                softmax(row, keys.end - block.keys.start, self.scale);
            }
        });
    }

    fn drop_out(&self, block: &Block, weights: &mut [f32]) {
        let Some(dropout) = self.dropout else { return };
        let first_row = self.first_row + block.queries.start;
        let first_column = self.index as u32 * COLUMNS_PER_HEAD + block.keys.start as u32;
        vectorised!({
            for (query, row) in weights.chunks_exact_mut(block.stride).enumerate() {
                dropout.apply(first_row + query, first_column, row);
            }
        });
    }

    /// Turns the gradient of the probabilities into that of the unscaled scores.
    fn through_softmax(&self, block: &Block, probabilities: &[f32], gradient: &mut [f32]) {
        let scale = self.scale;
        vectorised!({
            let rows = probabilities
                .chunks_exact(block.stride)
                .zip(gradient.chunks_exact_mut(block.stride));
            for (probabilities, gradient) in rows {
                let mean = dot(probabilities, gradient);
                for (gradient, probability) in gradient.iter_mut().zip(probabilities) {
                    *gradient = (*gradient - mean) * probability * scale;
                }
            }
        });
    }
}
