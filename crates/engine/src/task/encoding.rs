//! Examples as token sequences, and a network's outputs as rows of slots.
//!
//! An example becomes one or more sequences: one for each option, or for each window. Their outputs,
//! laid end to end, fill its rows: one over the options, two over the passage's tokens, one over a
//! pair's labels, or one for each node or word.

use std::ops::{Deref, Range};

use burn::prelude::*;
use cvcqa_cvc::BranchLogits;
use cvcqa_models::{Sequence, Tokenizer};

use super::choice::EncodedChoice;
use super::pair::EncodedPair;
use super::prediction::Prediction;
use super::select::cutoff::Cutoff;
use super::select::encoding::EncodedSelect;
use super::select::tags::EncodedTags;
use super::span::decoding::Decoding;
use super::span::encoding::EncodedSpan;
use crate::config::View;
use crate::{Error, TruncationStats};

/// An example's tokens, from which any view's sequences are put together. This is all that training
/// and prediction know of a task.
pub(crate) trait Encoding {
    fn sequences(&self) -> usize;

    fn sequence(&self, tokenizer: &Tokenizer, view: View, index: usize) -> Sequence;

    fn sequence_length(&self, view: View, index: usize) -> usize;

    /// Counts the scores that the network gives one sequence.
    fn outputs(&self, view: View, index: usize) -> usize;

    /// Returns which of the example's outputs fills each slot of each row. `None` is the logit 0.
    fn rows(&self, view: View, output: &dyn Fn(usize) -> f32) -> Vec<Vec<Option<usize>>>;

    /// Returns a target for each row, or none at all if the example cannot be trained on.
    fn targets(&self) -> Vec<Target>;

    fn decode(&self, input: &DecoderInput) -> Result<Prediction, Error>;

    fn count_in(&self, stats: &mut TruncationStats);

    /// Returns whether [`Self::rows`] reads the outputs' values.
    fn rows_need_outputs(&self) -> bool {
        false
    }

    /// Returns whether one graph spans the example's sequences, so that they must share a forward pass.
    fn is_one_graph(&self) -> bool {
        false
    }

    /// Counts the summary vectors that the network gives one sequence.
    fn summaries(&self, _index: usize) -> usize {
        1
    }

    /// Returns, for each row, the range of summary vectors that are averaged into its features.
    fn summaries_of_rows(&self, rows: usize) -> Vec<Range<usize>> {
        vec![0..self.sequences(); rows]
    }
}

/// Any task's [`Encoding`].
#[derive(Debug, Clone)]
pub(crate) enum Encoded {
    Choice(EncodedChoice),
    Span(EncodedSpan),
    Select(EncodedSelect),
    Tags(EncodedTags),
    Pair(EncodedPair),
}

impl Deref for Encoded {
    type Target = dyn Encoding;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Choice(example) => example,
            Self::Span(example) => example,
            Self::Select(example) => example,
            Self::Tags(example) => example,
            Self::Pair(example) => example,
        }
    }
}

impl Encoded {
    /// Groups the sequences that a network must read together.
    pub(crate) fn sequence_groups(&self) -> impl Iterator<Item = Range<usize>> {
        let length = if self.is_one_graph() {
            self.sequences().max(1)
        } else {
            1
        };
        let firsts = (0..self.sequences()).step_by(length);
        firsts.map(move |first| first..first + length)
    }

    /// Counts the tokens in all of the example's sequences.
    pub(crate) fn tokens(&self, view: View) -> usize {
        (0..self.sequences())
            .map(|index| self.sequence_length(view, index))
            .sum()
    }

    /// Returns the example as training sees it, if it can be trained on.
    pub(crate) fn for_training(mut self) -> Option<Self> {
        if let Self::Span(example) = &mut self {
            example.keep_training_windows();
        }
        (!self.targets().is_empty()).then_some(self)
    }
}

/// The training target of one row.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub(crate) gold: usize,
    /// Slots that are as right as the gold one, and so are left out of the loss.
    pub(crate) ignored: Vec<usize>,
}

impl Target {
    pub(super) fn new(gold: usize) -> Self {
        Self {
            gold,
            ignored: Vec::new(),
        }
    }

    /// Returns the probabilities with the mass of the ignored slots moved to the gold slot.
    pub(crate) fn gathered(&self, probabilities: &[f32]) -> Vec<f32> {
        let mut gathered = probabilities.to_vec();
        for &slot in &self.ignored {
            gathered[self.gold] += std::mem::take(&mut gathered[slot]);
        }
        gathered
    }
}

/// The logits and settings from which one example's answer is decoded.
pub(crate) struct DecoderInput<'a> {
    pub(crate) decoding: Decoding,
    pub(crate) cutoff: Cutoff,
    /// The robust branch's logits, by row and slot.
    pub(crate) rows: &'a [Vec<f32>],
    /// Makes tensors of all branches' logits. There must be at least one row.
    pub(crate) logits: &'a dyn Fn() -> Result<Logits, Error>,
}

pub(crate) struct Logits {
    pub(crate) branches: BranchLogits,
    /// CVC-MV's scores, `[rows, slots]`, if the answer is to come from them.
    pub(crate) mv: Option<Tensor<2>>,
}

pub(crate) fn values(tensor: Tensor<2>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}
