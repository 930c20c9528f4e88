//! Position information that enters attention itself: rotary and relative positions.

use std::ops::Range;
use std::sync::Arc;

use burn::prelude::*;

use crate::Packing;

/// The angles of rotary position embeddings for a packed batch. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Rotary {
    pub(crate) head_width: usize,
    /// Each row's position in its sequence.
    pub(crate) positions: Arc<[u32]>,
    /// `[positions, head_width]`: the cosines of a position's angles, then their sines.
    pub(crate) table: Arc<[f32]>,
}

impl Rotary {
    /// Computes the angles. At position `p`, elements `i` and `i + head_width / 2` of each head turn by
    /// the angle `p / base^(2i / head_width)`.
    ///
    /// # Panics
    ///
    /// Panics unless `head_width` is even and above 0.
    pub fn new(base: f32, head_width: usize, packing: &Packing) -> Self {
        assert!(
            head_width > 0 && head_width.is_multiple_of(2),
            "rotary positions turn pairs of elements"
        );
        // Angles are rounded to `f32` at the same steps as in transformers, since at late positions
        // the rounding is large enough to show.
        let frequency = |element: usize| base.powf(element as f32 / head_width as f32).recip();
        let frequencies = Vec::from_iter((0..head_width).step_by(2).map(frequency));
        let mut table = vec![0.0; packing.longest() * head_width];
        for (position, row) in table.chunks_exact_mut(head_width).enumerate() {
            let (cosines, sines) = row.split_at_mut(head_width / 2);
            for ((cosine, sine), frequency) in cosines.iter_mut().zip(sines).zip(&frequencies) {
                (*sine, *cosine) = (position as f32 * frequency).sin_cos();
            }
        }
        let positions = packing.ranges().flat_map(|rows| 0..rows.len() as u32);
        Self {
            head_width,
            positions: positions.collect(),
            table: table.into(),
        }
    }
}

/// The position queries and position keys of DeBERTa's disentangled attention.
#[derive(Debug, Clone)]
pub struct RelativePositions {
    pub(crate) queries: Tensor<2>,
    pub(crate) keys: Tensor<2>,
    pub(crate) buckets: Buckets,
}

impl RelativePositions {
    /// Creates the positions. `queries` and `keys` are `[buckets, width]`. `buckets` names the row of
    /// both for each offset of a key from its query, from `-n` to `n`. No sequence may then have more
    /// than `n + 1` tokens.
    ///
    /// # Panics
    ///
    /// Panics if the tables differ in shape, the number of offsets is even, or a bucket has no row.
    pub fn new(queries: Tensor<2>, keys: Tensor<2>, buckets: Arc<[u32]>) -> Self {
        let rows = keys.dims()[0];
        assert_eq!(queries.dims(), keys.dims(), "both tables have one shape");
        assert!(buckets.len() % 2 == 1, "the offsets are centred on 0");
        assert!(
            buckets.iter().all(|&bucket| (bucket as usize) < rows),
            "every bucket has a row"
        );
        Self {
            queries,
            keys,
            buckets: Buckets(buckets),
        }
    }
}

/// The bucket of each offset of a key from its query, with offset 0 in the middle.
#[derive(Debug, Clone)]
pub(crate) struct Buckets(Arc<[u32]>);

impl Buckets {
    /// The buckets that a sequence uses, from its last query with its first key to its first query
    /// with its last key.
    pub(crate) fn of_sequence(&self, queries: usize, keys: usize) -> &[u32] {
        let middle = self.0.len() / 2;
        assert!(
            queries.max(keys) <= middle + 1,
            "every offset within a sequence has a bucket"
        );
        &self.0[middle + 1 - queries..middle + keys]
    }

    /// The table rows that hold all of [`Self::of_sequence`].
    pub(crate) fn rows_of_sequence(&self, queries: usize, keys: usize) -> Range<usize> {
        let buckets = self.of_sequence(queries, keys).iter();
        let (first, last) = buckets.fold((u32::MAX, 0), |(first, last), &bucket| {
            (first.min(bucket), last.max(bucket))
        });
        first as usize..last as usize + 1
    }

    /// Positions past the end of a sequence, which only padding has, get the nearest bucket.
    pub(crate) fn at(&self, query: usize, key: usize) -> u32 {
        let index = (self.0.len() / 2 + key).saturating_sub(query);
        self.0[index.min(self.0.len() - 1)]
    }
}
