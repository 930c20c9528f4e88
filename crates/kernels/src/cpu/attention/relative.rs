//! The content-to-position and position-to-content terms of one head of one sequence.
//!
//! Queries and keys are multiplied by the rows of the position tables, and each score then picks the
//! two products of its bucket. Only the rows that the sequence can reach take part, which for a short
//! sequence is a small share of them.

use super::head::{Block, Head};
use crate::cpu::math::LANES;
use crate::cpu::matmul::{Mode, View};
use crate::cpu::product::{Right, multiply};

/// One head's columns of the rows of the position tables that a sequence uses.
#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    /// `[buckets, head_width]`
    pub(super) queries: View<'a>,
    /// `[buckets, head_width]`
    pub(super) keys: View<'a>,
    /// The bucket of each offset, beginning with the first key's offset from the last query.
    pub(super) buckets: &'a [u32],
    /// The bucket of the views' first row.
    pub(super) first_bucket: usize,
}

impl Tables<'_> {
    /// The length of a row of products. An odd number of cache lines keeps a walk down a column from
    /// falling into one set of the cache.
    fn stride(&self) -> usize {
        (self.keys.rows.div_ceil(LANES) | 1) * LANES
    }

    /// Rows of products as `[tokens, buckets]`.
    fn view<'b>(&self, products: &'b [f32]) -> View<'b> {
        View::new(products, self.stride()).columns(0..self.keys.rows)
    }

    /// The row of the views for one query with each of a block's keys.
    fn rows(&self, last_query: usize, query: usize, block: &Block) -> impl Iterator<Item = usize> {
        let first_bucket = self.first_bucket;
        let buckets = &self.buckets[last_query - query..][block.keys.clone()];
        buckets
            .iter()
            .map(move |&bucket| bucket as usize - first_bucket)
    }
}

/// What the forward pass adds to the scores.
pub(super) struct Terms<'a> {
    tables: Tables<'a>,
    last_query: usize,
    position_keys_transposed: Right,
    /// `[a block's queries, stride]`: each query times each position key.
    by_query: Vec<f32>,
    /// `[keys, stride]`: each key times each position query.
    by_key: Vec<f32>,
}

impl<'a> Terms<'a> {
    pub(super) fn new(tables: Tables<'a>, head: &Head) -> Self {
        let stride = tables.stride();
        let mut operand = Right::of(tables.queries.transposed(), head.layout.operands);
        let mut by_key = vec![0.0; head.keys.rows * stride];
        multiply(&mut by_key, stride, head.keys, &operand, Mode::Overwrite);
        operand.load(tables.keys.transposed());
        Self {
            tables,
            last_query: head.queries.rows - 1,
            position_keys_transposed: operand,
            by_query: Vec::new(),
            by_key,
        }
    }

    /// `queries` are the block's, and `scores` is `[queries, block.stride]`.
    pub(super) fn add_to_scores(&mut self, block: &Block, queries: View, scores: &mut [f32]) {
        let stride = self.tables.stride();
        self.by_query.resize(queries.rows * stride, 0.0);
        let position_keys = &self.position_keys_transposed;
        multiply(
            &mut self.by_query,
            stride,
            queries,
            position_keys,
            Mode::Overwrite,
        );

        let rows = scores
            .chunks_exact_mut(block.stride)
            .zip(self.by_query.chunks_exact(stride));
        for (query, (scores, by_query)) in block.queries.clone().zip(rows) {
            let by_key = self.by_key[block.keys.start * stride..].chunks_exact(stride);
            let buckets = self.tables.rows(self.last_query, query, block);
            for ((score, by_key), bucket) in scores.iter_mut().zip(by_key).zip(buckets) {
                *score += by_query[bucket] + by_key[bucket];
            }
        }
    }
}

/// What the backward pass gathers from the gradient of the scores.
pub(super) struct TableGradients<'a> {
    tables: Tables<'a>,
    last_query: usize,
    position_keys: Right,
    /// The gradients of the products of the same names in [`Terms`].
    by_query: Vec<f32>,
    by_key: Vec<f32>,
    /// `[buckets, head_width]`
    of_position_keys: Vec<f32>,
}

impl<'a> TableGradients<'a> {
    pub(super) fn new(tables: Tables<'a>, head: &Head) -> Self {
        Self {
            tables,
            last_query: head.queries.rows - 1,
            position_keys: Right::of(tables.keys, head.layout.operands),
            by_query: Vec::new(),
            by_key: vec![0.0; head.keys.rows * tables.stride()],
            of_position_keys: vec![0.0; tables.keys.rows * tables.keys.columns],
        }
    }

    /// Takes the gradient of a block's scores, `[queries, keys]`, and adds to that of its queries.
    pub(super) fn add_block(
        &mut self,
        block: &Block,
        of_scores: View,
        queries: &Right,
        of_queries: &mut [f32],
    ) {
        let stride = self.tables.stride();
        self.by_query.clear();
        self.by_query.resize(of_scores.rows * stride, 0.0);
        for (index, by_query) in self.by_query.chunks_exact_mut(stride).enumerate() {
            let query = block.queries.start + index;
            let by_key = self.by_key[block.keys.start * stride..].chunks_exact_mut(stride);
            let buckets = self.tables.rows(self.last_query, query, block);
            for ((gradient, by_key), bucket) in of_scores.row(index).iter().zip(by_key).zip(buckets)
            {
                by_query[bucket] += gradient;
                by_key[bucket] += gradient;
            }
        }

        let width = self.tables.keys.columns;
        let by_query = self.tables.view(&self.by_query);
        multiply(of_queries, width, by_query, &self.position_keys, Mode::Add);
        multiply(
            &mut self.of_position_keys,
            width,
            by_query.transposed(),
            queries,
            Mode::Add,
        );
    }

    /// Adds to the keys' gradient, and returns those of the position queries and the position keys.
    pub(super) fn finish(self, head: &Head, of_keys: &mut [f32]) -> [Vec<f32>; 2] {
        let width = head.keys.columns;
        let by_key = self.tables.view(&self.by_key);
        let mut operand = self.position_keys;
        operand.load(self.tables.queries);
        multiply(of_keys, width, by_key, &operand, Mode::Add);
        let mut of_position_queries = vec![0.0; self.of_position_keys.len()];
        operand.load(head.keys);
        multiply(
            &mut of_position_queries,
            width,
            by_key.transposed(),
            &operand,
            Mode::Overwrite,
        );
        [of_position_queries, self.of_position_keys]
    }
}
