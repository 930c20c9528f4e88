//! A model's output for a batch.

use burn::prelude::*;
use cvcqa_kernels::lookup;

/// A head's scores, and the hidden states that they were computed from. `Reading` is another name
/// for this type.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModelOutput {
    /// The scores that the [`crate::Head`] gives to each of the states in turn.
    pub scores: Tensor<1>,
    /// The hidden states: `[sequences, width]`, `[tokens, width]` or `[nodes, width]`.
    pub states: Tensor<2>,
    /// If there is a state for each token, the row of each sequence's first token.
    starts: Option<Vec<u32>>,
}

impl ModelOutput {
    /// `scores` is `[states, outputs]`.
    pub(crate) fn new(scores: Tensor<2>, states: Tensor<2>, starts: Option<Vec<u32>>) -> Self {
        Self {
            scores: scores.flatten(0, 1),
            states,
            starts,
        }
    }

    /// Returns a state for each sequence, `[sequences, width]`, or for each node, `[nodes, width]`.
    pub fn summaries(&self) -> Tensor<2> {
        match &self.starts {
            Some(starts) => lookup(self.states.clone(), starts),
            None => self.states.clone(),
        }
    }
}
