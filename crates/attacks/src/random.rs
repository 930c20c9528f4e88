//! One stream of random choices for each example.
//!
//! The stream follows from the seed, the attack and the example's id, so an attacked set does not
//! depend on the order of its examples.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::Attack;

/// Draws are made here from ChaCha's raw output, which is fixed for ever. The samplers of `rand`
/// may change between versions, and attacked sets must not.
pub(crate) struct Random(ChaCha8Rng);

impl Random {
    pub(crate) fn new(seed: u64, attack: Attack, id: &str) -> Self {
        Self::for_purpose(seed, attack.name(), id)
    }

    pub(crate) fn for_purpose(seed: u64, purpose: &str, id: &str) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&fnv1a(purpose).to_le_bytes());
        key[16..24].copy_from_slice(&fnv1a(id).to_le_bytes());
        Self(ChaCha8Rng::from_seed(key))
    }

    /// Returns a number in `0..bound`, or 0 if that range is empty.
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Returns true with the given probability.
    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        (self.0.next_u32() as f64) < probability * (1_u64 << 32) as f64
    }

    pub(crate) fn choose<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    pub(crate) fn shuffled<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
        items
    }

    /// Samples at most `limit` items in random order, in time independent of the number of items.
    pub(crate) fn some_of<'a, T>(&mut self, items: &'a [T], limit: usize) -> Vec<&'a T> {
        let (before, after) = items.split_at(self.below(items.len()));
        self.shuffled(after.iter().chain(before).take(limit))
    }
}

pub(crate) fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
