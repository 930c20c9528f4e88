//! Stateless randomness: every random choice is derived from the run's seed and a purpose.

use sha2::{Digest, Sha256};

/// Derives a seed for one purpose, such as the dropout of one sequence at one step.
pub(crate) fn derive(seed: u64, purpose: &str, place: &[u64]) -> u64 {
    let mut hash = Sha256::new_with_prefix(purpose).chain_update(seed.to_le_bytes());
    place
        .iter()
        .for_each(|number| hash.update(number.to_le_bytes()));
    u64::from_le_bytes(*hash.finalize().first_chunk().expect("a hash has 32 bytes"))
}

/// Shuffles items into an order that is the same in every release and on every platform.
pub(crate) fn shuffle<T>(items: &mut [T], seed: u64) {
    for last in (1..items.len()).rev() {
        let draw = derive(seed, "shuffle", &[last as u64]);
        items.swap(last, (draw % (last as u64 + 1)) as usize);
    }
}

/// The SplitMix64 generator, for drawing many numbers from one seed.
pub(crate) struct Random(u64);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub(crate) fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let state = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        state ^ (state >> 31)
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.draw() % bound as u64) as usize
    }

    /// Draws a uniform random number from 0 to 1, excluding 1.
    pub(crate) fn fraction(&mut self) -> f64 {
        (self.draw() >> 11) as f64 / (1_u64 << 53) as f64
    }
}
