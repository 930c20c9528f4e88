//! Token sequences, packed end to end.

use std::sync::Arc;

use cvcqa_kernels::{Dropout, Packing};
use serde::Serialize;

use crate::nodes::Role;

/// One input of an encoder, special tokens included. [`crate::Tokenizer::pair`] makes it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Sequence {
    pub(crate) ids: Vec<u32>,
    pub(crate) types: Vec<u32>,
    /// Empty, unless it is a window of a document.
    #[serde(skip)]
    pub(crate) roles: Vec<Role>,
    #[serde(skip)]
    pub(crate) second_start: usize,
}

impl Sequence {
    /// Replaces the token at one position, as masking does. Panics if the position is out of range.
    pub fn replace(&mut self, place: usize, id: u32) {
        self.ids[place] = id;
    }

    /// Returns each token's index in the vocabulary.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// Returns each token's segment id.
    pub fn types(&self) -> &[u32] {
        &self.types
    }
}

/// Sequences without padding: an encoder gives one row for each of their tokens, in order.
#[derive(Debug, Clone)]
pub struct TokenBatch {
    pub(crate) ids: Vec<u32>,
    pub(crate) types: Vec<u32>,
    pub(crate) positions: Vec<u32>,
    pub(crate) roles: Vec<Role>,
    /// The row of each sequence's first token.
    pub(crate) starts: Vec<u32>,
    /// Where each sequence's second text begins within it.
    pub(crate) second_starts: Vec<usize>,
    pub(crate) all_tokens: Rows,
    pub(crate) first_tokens: Rows,
    /// The seed of the dropout masks that all sequences share, if the batch is for training.
    shared_seed: Option<u64>,
}

/// The tokens of a batch that a layer computes.
#[derive(Debug, Clone)]
pub(crate) struct Rows {
    pub(crate) packing: Packing,
    dropout_keys: Option<Arc<[u32]>>,
}

impl Rows {
    /// Some of the rows as one sequence, each with the masks that it had.
    pub(crate) fn only(&self, rows: &[u32]) -> Self {
        let some = |keys: &Arc<[u32]>| rows.iter().map(|&row| keys[row as usize]).collect();
        Self {
            packing: Packing::from_lengths([rows.len()]),
            dropout_keys: self.dropout_keys.as_ref().map(some),
        }
    }

    /// The mask at one place in the model, if the batch is for training.
    pub(crate) fn dropout(&self, rate: f32, site: u32) -> Option<Dropout> {
        let keys = self.dropout_keys.as_ref().filter(|_| rate > 0.0)?;
        Some(Dropout::new(rate, keys.clone(), site))
    }
}

impl TokenBatch {
    /// Creates a batch for inference, without dropout.
    ///
    /// # Panics
    ///
    /// Panics if there is no sequence.
    pub fn new(sequences: &[Sequence]) -> Self {
        assert!(!sequences.is_empty(), "a batch needs a sequence");
        let packing = Packing::from_lengths(sequences.iter().map(|sequence| sequence.ids.len()));
        let singles = Packing::from_lengths(sequences.iter().map(|_| 1));
        let rows = |packing| Rows {
            packing,
            dropout_keys: None,
        };
        Self {
            ids: sequences.iter().flat_map(Sequence::ids).copied().collect(),
            types: sequences
                .iter()
                .flat_map(Sequence::types)
                .copied()
                .collect(),
            roles: sequences
                .iter()
                .flat_map(|sequence| &sequence.roles)
                .copied()
                .collect(),
            positions: packing
                .ranges()
                .flat_map(|range| 0..range.len() as u32)
                .collect(),
            starts: packing.ranges().map(|range| range.start as u32).collect(),
            second_starts: sequences
                .iter()
                .map(|sequence| sequence.second_start)
                .collect(),
            all_tokens: rows(packing),
            first_tokens: rows(singles),
            shared_seed: None,
        }
    }

    /// Turns dropout on. A sequence's masks follow from its own seed, not from its neighbours.
    /// The one exception is described at [`Self::with_shared_dropout_seed`].
    ///
    /// # Panics
    ///
    /// Panics unless there is a seed for each sequence.
    pub fn with_dropout(mut self, seeds: &[u64]) -> Self {
        assert_eq!(seeds.len(), self.starts.len(), "each sequence has a seed");
        for rows in [&mut self.all_tokens, &mut self.first_tokens] {
            let keys = rows.packing.ranges().zip(seeds).flat_map(|(range, &seed)| {
                (0..range.len() as u64).map(move |position| token_key(seed, position))
            });
            rows.dropout_keys = Some(keys.collect());
        }
        self.shared_seed = self.shared_seed.or(Some(seeds[0]));
        self
    }

    /// Seeds the dropout on DeBERTa's table of relative positions, which all sequences of a batch
    /// share. By default it follows from the first sequence's seed. Give every batch of an optimiser
    /// step the same seed, and the step does not depend on how it is divided into batches.
    pub fn with_shared_dropout_seed(mut self, seed: u64) -> Self {
        self.shared_seed = Some(seed);
        self
    }

    /// These rows of a table that all sequences share, each with a mask that follows from its index.
    pub(crate) fn shared_rows(&self, indices: &[u32]) -> Rows {
        let is_training = self.all_tokens.dropout_keys.is_some();
        // The complement keeps these keys apart from those of a sequence that has the same seed.
        let keys = |seed: u64| {
            indices
                .iter()
                .map(|&row| token_key(!seed, row.into()))
                .collect()
        };
        Rows {
            packing: Packing::from_lengths([indices.len()]),
            dropout_keys: self.shared_seed.filter(|_| is_training).map(keys),
        }
    }
}

/// Output number `position` of SplitMix64, which needs no earlier one.
fn token_key(seed: u64, position: u64) -> u32 {
    let mut state = seed.wrapping_add((position + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (state >> 32) as u32
}
