//! The reference implementations of attention. They pad the sequences, for this operation only.

use std::ops::Range;

use burn::prelude::*;
use burn::tensor::{DType, IndexingUpdateOp, activation};

use super::{integers, mask};
use crate::dropout::COLUMNS_PER_HEAD;
use crate::positions::Buckets;
use crate::{AttentionLayout, Dropout, Packing, RelativePositions};

/// Added to the score of a key that is not attended to. Finite, so that no softmax can give NaN.
const MASKED: f32 = -1e30;
/// Attention pads to a multiple of this. A GPU's fast matrix kernels need aligned rows, and each new
/// alignment has them compiled again.
const ALIGNMENT: usize = 32;
/// Scores exist for this many queries of each sequence at a time, so that inference takes memory in
/// proportion to the length. Autodiff still keeps every block for the backward pass.
const BLOCK_QUERIES: usize = 512;

/// The reference implementation of [`crate::attention`].
pub fn attention(
    queries: Tensor<2>,
    keys: Tensor<2>,
    values: Tensor<2>,
    layout: &AttentionLayout,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    attend([queries, keys, values], None, layout, dropout)
}

/// The reference implementation of [`crate::relative_attention`].
pub fn relative_attention(
    queries: Tensor<2>,
    keys: Tensor<2>,
    values: Tensor<2>,
    positions: RelativePositions,
    layout: &AttentionLayout,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    attend([queries, keys, values], Some(positions), layout, dropout)
}

fn attend(
    [queries, keys, values]: [Tensor<2>; 3],
    positions: Option<RelativePositions>,
    layout: &AttentionLayout,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    let device = queries.device();
    let dtype = queries.dtype();
    let width = queries.dims()[1];
    let terms = if positions.is_some() { 3 } else { 1 };
    let divisor = ((terms * width / layout.heads) as f32).sqrt();
    let query_grid = Grid::new(&layout.queries);
    let key_grid = Grid::new(&layout.keys);
    let queries = query_grid.by_head(queries, layout.heads);
    let keys = key_grid.by_head(keys, layout.heads);
    let values = key_grid.by_head(values, layout.heads);
    let padding = key_grid.padding_mask(&device);
    let relative = positions.map(|positions| RelativeTerms::new(positions, keys.clone()));

    let mix = |block: Block| {
        let queries = part(&queries, 2, &block.queries);
        let scores = queries
            .clone()
            .matmul(part(&keys, 2, &block.keys).transpose());
        let mut scores = scores.cast(DType::F32);
        if let Some(relative) = &relative {
            scores = scores + relative.of_block(queries, &block);
        }
        scores = scores / divisor + part(&padding, 3, &block.keys);
        if let Some(radius) = layout.window {
            scores = scores + block.window_mask(radius, &device);
        }
        let mut weights = activation::softmax(scores, 3);
        if let Some(dropout) = &dropout {
            weights = weights * block.dropout_mask(dropout, &query_grid, layout.heads, &device);
        }
        weights.cast(dtype).matmul(part(&values, 2, &block.keys))
    };
    let blocks = (0..query_grid.longest).step_by(BLOCK_QUERIES).map(|first| {
        let queries = first..query_grid.longest.min(first + BLOCK_QUERIES);
        let keys = layout.keys_in_reach(queries.clone(), key_grid.longest);
        let keys = keys.start / ALIGNMENT * ALIGNMENT..keys.end.next_multiple_of(ALIGNMENT);
        mix(Block { queries, keys })
    });
    let mut blocks = Vec::from_iter(blocks);
    let mixed = if blocks.len() == 1 {
        blocks.remove(0)
    } else {
        Tensor::cat(blocks, 2)
    };
    query_grid.pack(
        mixed
            .swap_dims(1, 2)
            .reshape([query_grid.rows.len(), width]),
    )
}

/// A range along one dimension. Taking all of it records no operation.
fn part(tensor: &Tensor<4>, dimension: usize, range: &Range<usize>) -> Tensor<4> {
    if range.len() == tensor.dims()[dimension] {
        return tensor.clone();
    }
    tensor.clone().narrow(dimension, range.start, range.len())
}

/// The positions of the queries and of the keys whose scores are held at once.
struct Block {
    queries: Range<usize>,
    keys: Range<usize>,
}

impl Block {
    /// `[1, 1, queries, keys]`, with a value for each query and key.
    fn table<T: burn::tensor::Element>(&self, value: impl Fn(usize, usize) -> T) -> TensorData {
        let mut values = Vec::with_capacity(self.queries.len() * self.keys.len());
        for query in self.queries.clone() {
            values.extend(self.keys.clone().map(|key| value(query, key)));
        }
        TensorData::new(values, [1, 1, self.queries.len(), self.keys.len()])
    }

    fn window_mask(&self, radius: usize, device: &Device) -> Tensor<4> {
        let value = |query: usize, key| {
            if query.abs_diff(key) > radius {
                MASKED
            } else {
                0.0
            }
        };
        Tensor::from_data(self.table(value), device)
    }

    /// `[sequences, heads, queries, keys]`
    fn dropout_mask(
        &self,
        dropout: &Dropout,
        grid: &Grid,
        heads: usize,
        device: &Device,
    ) -> Tensor<4> {
        let sequences = grid.rows.chunks(grid.longest);
        let shape = [sequences.len(), self.queries.len(), heads, self.keys.len()];
        let rows = sequences.flat_map(|rows| &rows[self.queries.clone()]);
        let row_keys = rows.map(|&row| dropout.key(row as usize));
        let columns = (0..heads as u32).flat_map(|head| {
            let keys = self.keys.clone();
            keys.map(move |key| head * COLUMNS_PER_HEAD + key as u32)
        });
        mask(dropout, row_keys, columns, device)
            .reshape(shape)
            .swap_dims(1, 2)
    }
}

/// The content-to-position and position-to-content terms.
struct RelativeTerms {
    /// `[1, heads, head_width, buckets]`
    position_keys: Tensor<4>,
    /// `[sequences, heads, buckets, keys]`: each position query times each key.
    by_key: Tensor<4>,
    buckets: Buckets,
}

impl RelativeTerms {
    /// `keys` is `[sequences, heads, longest, head_width]`.
    fn new(positions: RelativePositions, keys: Tensor<4>) -> Self {
        let [_, heads, _, head_width] = keys.dims();
        let [position_queries, position_keys] = [positions.queries, positions.keys].map(|table| {
            let shape = [1, table.dims()[0], heads, head_width];
            table.cast(keys.dtype()).reshape(shape).swap_dims(1, 2)
        });
        Self {
            position_keys: position_keys.transpose(),
            by_key: position_queries.matmul(keys.transpose()).cast(DType::F32),
            buckets: positions.buckets,
        }
    }

    /// `[sequences, heads, queries, keys]`, given the block's queries.
    fn of_block(&self, queries: Tensor<4>, block: &Block) -> Tensor<4> {
        let [sequences, heads, ..] = queries.dims();
        let buckets = block.table(|query, key| self.buckets.at(query, key).cast_signed());
        let buckets = Tensor::<4, Int>::from_data(buckets, (&queries.device(), DType::I32));
        let buckets = buckets.expand([sequences, heads, block.queries.len(), block.keys.len()]);
        let by_query = queries.matmul(self.position_keys.clone()).cast(DType::F32);
        by_query.gather(3, buckets.clone()) + part(&self.by_key, 3, &block.keys).gather(2, buckets)
    }
}

/// A packing laid out as `[sequences, longest]`.
///
/// Rows move by `scatter_nd` and `gather_nd`, since a GPU takes `select`'s gradient row by row.
struct Grid {
    longest: usize,
    /// The packed row of each cell; padding repeats its sequence's last row.
    rows: Vec<u32>,
    /// The cell of each packed row.
    cells: Vec<u32>,
}

impl Grid {
    fn new(packing: &Packing) -> Self {
        let longest = packing.longest().next_multiple_of(ALIGNMENT);
        let (mut rows, mut cells) = (Vec::new(), Vec::new());
        for range in packing.ranges() {
            cells.extend((rows.len() as u32..).take(range.len()));
            rows.extend(
                (range.start..)
                    .take(longest)
                    .map(|row| row.min(range.end - 1) as u32),
            );
        }
        Self {
            longest,
            rows,
            cells,
        }
    }

    /// `[rows, width]` to `[sequences, heads, longest, head_width]`, with zeros for padding.
    fn by_head(&self, packed: Tensor<2>, heads: usize) -> Tensor<4> {
        let device = packed.device();
        let width = packed.dims()[1];
        let zeros = Tensor::<2>::zeros([self.rows.len(), width], (&device, packed.dtype()));
        zeros
            .scatter_nd(self.places(&device), packed, IndexingUpdateOp::Add)
            .reshape([self.sequences(), self.longest, heads, width / heads])
            .swap_dims(1, 2)
    }

    /// `[sequences, 1, 1, longest]`: what is added to the scores of these keys.
    fn padding_mask(&self, device: &Device) -> Tensor<4> {
        let mut mask = vec![MASKED; self.rows.len()];
        for &cell in &self.cells {
            mask[cell as usize] = 0.0;
        }
        Tensor::from_data(
            TensorData::new(mask, [self.sequences(), 1, 1, self.longest]),
            device,
        )
    }

    fn sequences(&self) -> usize {
        self.rows.len() / self.longest
    }

    /// `[cells, width]` to `[rows, width]`.
    fn pack(&self, padded: Tensor<2>) -> Tensor<2> {
        let places = self.places(&padded.device());
        padded.gather_nd(places)
    }

    fn places(&self, device: &Device) -> Tensor<2, Int> {
        integers(self.cells.iter().copied(), device).unsqueeze_dim(1)
    }
}
