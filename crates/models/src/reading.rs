//! What a model makes of a batch.

use burn::prelude::*;
use cvcqa_kernels::lookup;

/// Scores, and the states that they were read from.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reading {
    /// The [`crate::Head`]'s scores for each of the states in turn.
    pub scores: Tensor<1>,
    /// `[sequences, width]`, `[tokens, width]` or `[nodes, width]`.
    pub states: Tensor<2>,
    /// If the states are tokens', the first of each sequence.
    starts: Option<Vec<u32>>,
}

impl Reading {
    /// `scores` is `[states, outputs]`.
    pub(crate) fn new(scores: Tensor<2>, states: Tensor<2>, starts: Option<Vec<u32>>) -> Self {
        Self {
            scores: scores.flatten(0, 1),
            states,
            starts,
        }
    }

    /// A state for each sequence, `[sequences, width]`, or for each node, `[nodes, width]`.
    pub fn summaries(&self) -> Tensor<2> {
        match &self.starts {
            Some(starts) => lookup(self.states.clone(), starts),
            None => self.states.clone(),
        }
    }
}
