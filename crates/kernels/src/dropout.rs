//! Dropout masks that are a hash of where an element is, so that nothing need store them.

use std::sync::Arc;

/// Odd and near 2³² / φ, so that neighbouring columns get distant inputs.
pub(crate) const COLUMN_STEP: u32 = 0x9e37_79b9;
/// The shift and the multiplier of each round of the hash.
pub(crate) const ROUNDS: [(u32, u32); 2] = [(16, 0x21f0_aaad), (15, 0x735a_2d97)];
/// The hash's best bits are its high ones; this many are compared with the rate.
pub(crate) const DRAW_BITS: u32 = 24;
/// Attention head `h` draws from the columns that start at `h` times this.
pub(crate) const COLUMNS_PER_HEAD: u32 = 1 << 16;

/// One dropout mask.
///
/// An element's mask depends only on its row's key, its column and the site. So a token gets the
/// same mask in any batch and on any device, and the backward pass can draw it again.
#[derive(Debug, Clone)]
pub struct Dropout {
    pub(crate) keys: Arc<[u32]>,
    pub(crate) salt: u32,
    pub(crate) threshold: u32,
    pub(crate) scale: f32,
}

impl Dropout {
    /// Creates a mask. `keys` holds a random number for each row; `site` tells apart the places in a
    /// model that share those keys.
    ///
    /// # Panics
    ///
    /// Panics unless `0 <= rate < 1`.
    pub fn new(rate: f32, keys: Arc<[u32]>, site: u32) -> Self {
        assert!((0.0..1.0).contains(&rate), "a dropout rate lies in [0, 1)");
        Self {
            keys,
            salt: hash(site.wrapping_add(1).wrapping_mul(COLUMN_STEP)),
            threshold: (rate * (1 << DRAW_BITS) as f32) as u32,
            scale: 1.0 / (1.0 - rate),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    pub(crate) fn key(&self, row: usize) -> u32 {
        self.keys[row] ^ self.salt
    }

    /// Applies the mask to the elements of `row` from `first_column` on.
    #[inline(always)]
    pub(crate) fn apply(&self, row: usize, first_column: u32, values: &mut [f32]) {
        let (threshold, scale) = (self.threshold, self.scale);
        let mut input = self
            .key(row)
            .wrapping_add(first_column.wrapping_mul(COLUMN_STEP));
        for value in values {
            let kept = hash(input) >> (32 - DRAW_BITS) >= threshold;
            *value *= if kept { scale } else { 0.0 };
            input = input.wrapping_add(COLUMN_STEP);
        }
    }
}

#[inline(always)]
fn hash(mut state: u32) -> u32 {
    for (shift, multiplier) in ROUNDS {
        state = (state ^ (state >> shift)).wrapping_mul(multiplier);
    }
    state
}
