//! Finding similar sets in near-linear time, by MinHash with locality-sensitive hashing.

use std::hash::{DefaultHasher, Hash, Hasher};

use rayon::prelude::*;

use crate::seed::Random;

// Two sets with a Jaccard similarity of 0.7 share a bucket with probability 1 - (1 - 0.7³)¹² = 0.993.
const BANDS: u64 = 12;
const ROWS: u64 = 3;
/// A set is compared with at most this many others in each bucket, since a template fills buckets.
const NEIGHBOURS: usize = 8;

/// The distinct runs of consecutive words in a text, as sorted hashes.
#[derive(Debug, Clone, Default)]
pub(super) struct Shingles(Vec<u64>);

impl Shingles {
    /// Builds the shingles of `width` words. A text with fewer words is one shingle.
    pub(super) fn new(words: &[String], width: usize) -> Self {
        Self::sorted(
            words
                .windows(width.min(words.len()).max(1))
                .map(hash)
                .collect(),
        )
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn union(&self, other: &Self) -> Self {
        Self::sorted([&self.0[..], &other.0].concat())
    }

    /// Returns the Jaccard similarity, which is 1 for two empty sets.
    pub(super) fn similarity(&self, other: &Self) -> f64 {
        let mut theirs = other.0.iter().peekable();
        let mut shared = 0;
        for own in &self.0 {
            while theirs.next_if(|&their| their < own).is_some() {}
            shared += usize::from(theirs.peek() == Some(&own));
        }
        match self.len() + other.len() - shared {
            0 => 1.0,
            all => shared as f64 / all as f64,
        }
    }

    fn sorted(mut hashes: Vec<u64>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    fn bucket(&self, band: u64) -> u64 {
        let minimum = |row: u64| {
            let salt = Random::new(band * ROWS + row).draw();
            self.0
                .iter()
                .map(|shingle| Random::new(shingle ^ salt).draw())
                .min()
        };
        hash(Vec::from_iter((0..ROWS).map(minimum)))
    }
}

/// Finds an earlier match for each set, if it can. Each set comes with a block, and is compared only
/// within that block. `is_match` is given the later index and then the earlier one.
pub(super) fn earlier_matches(
    sets: &[(usize, &Shingles)],
    mut is_match: impl FnMut(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut matches = vec![None; sets.len()];
    for band in 0..BANDS {
        let place = |(index, (block, set)): (usize, &(usize, &Shingles))| {
            ((*block, set.bucket(band)), index)
        };
        let mut places: Vec<_> = sets.par_iter().enumerate().map(place).collect();
        places.sort_unstable();
        for bucket in places.chunk_by(|a, b| a.0 == b.0) {
            for (position, &(_, later)) in bucket.iter().enumerate() {
                let mut neighbours = bucket[position.saturating_sub(NEIGHBOURS)..position]
                    .iter()
                    .map(|&(_, index)| index);
                matches[later] =
                    matches[later].or_else(|| neighbours.find(|&earlier| is_match(later, earlier)));
            }
        }
    }
    matches
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
