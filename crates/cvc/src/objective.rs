//! What a training loop asks of a loss.

use std::collections::BTreeMap;
use std::fmt::Debug;

use burn::prelude::*;

use crate::BranchLogits;

/// A bias is never taken as surer than this, so that a 0 or a 1 leaves losses and gradients finite.
pub(crate) const LEAST_PROBABILITY: f32 = 1e-9;

/// A loss for the branch that sees everything.
///
/// ```
/// use cvcqa_cvc::burn::prelude::*;
/// use cvcqa_cvc::{Loss, LossInput};
///
/// /// Cross-entropy, with a penalty on large logits.
/// #[derive(Debug)]
/// struct Modest;
///
/// impl Loss for Modest {
///     fn per_row(&self, input: &LossInput) -> Tensor<1> {
///         let penalty = (input.logits.iv() * input.logits.robust.clone().square()).sum_dim(1);
///         input.cross_entropy() + penalty.flatten(0, 1) * 0.01
///     }
/// }
/// ```
pub trait Loss: Debug + Send + Sync {
    /// Each row's loss, `[rows]`. An example's loss is the mean of its rows'.
    fn per_row(&self, input: &LossInput) -> Tensor<1>;

    /// What it reads beside the logits and the gold slots.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// The first values of its own weights, by name, for an encoder of this width. They are trained
    /// and saved with the model.
    fn initial_weights(&self, _width: usize, _device: &Device) -> BTreeMap<String, Tensor<2>> {
        BTreeMap::new()
    }
}

/// What must be prepared for a [`Loss`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needs {
    /// A bias model, for [`LossInput::log_biases`].
    pub bias: bool,
    /// A conventionally trained model, for [`LossInput::teacher`].
    pub teacher: bool,
    /// The encoder's states: [`BranchLogits::features`] and [`LossInput::states`].
    pub states: bool,
}

/// The states that the logits were read from.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SlotStates {
    /// `[states, width]`: one for each option, token, pair or node.
    pub values: Tensor<2>,
    /// For each slot of each row, which of them it was read from.
    pub of_slots: Vec<Vec<usize>>,
}

impl SlotStates {
    /// Gathers the states and their places.
    pub fn new(values: Tensor<2>, of_slots: Vec<Vec<usize>>) -> Self {
        Self { values, of_slots }
    }
}

/// The rows of one forward pass. A span has two, its start and then its end, and slot 0 is no answer.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LossInput {
    /// The main model's logits as `robust`, and those of shortcut branches that train with it.
    pub logits: BranchLogits,
    /// Each row's gold slot.
    pub gold: Vec<usize>,
    /// A frozen bias model's probabilities, `[rows, slots]`.
    pub bias: Option<Tensor<2>>,
    /// Their mean at the gold slots over the whole batch, of which these rows may be a part.
    pub mean_gold_bias: Option<f32>,
    /// A teacher's probabilities, `[rows, slots]`.
    pub teacher: Option<Tensor<2>>,
    /// The main model's top states.
    pub states: Option<SlotStates>,
    /// The present values of [`Loss::initial_weights`].
    pub weights: BTreeMap<String, Tensor<2>>,
    /// For any randomness, so that a resumed run is the same run.
    pub seed: u64,
}

impl LossInput {
    /// With nothing else.
    pub fn new(logits: BranchLogits, gold: Vec<usize>) -> Self {
        Self {
            logits,
            gold,
            bias: None,
            mean_gold_bias: None,
            teacher: None,
            states: None,
            weights: BTreeMap::new(),
            seed: 0,
        }
    }

    /// The main model's, `[rows]`.
    pub fn cross_entropy(&self) -> Tensor<1> {
        let BranchLogits { slots, robust, .. } = &self.logits;
        slots.cross_entropy(robust.clone(), &self.gold)
    }

    /// The finite log-probabilities of the frozen bias, or of each shortcut branch without its
    /// gradient, `[rows, slots]`.
    pub fn log_biases(&self) -> Vec<Tensor<2>> {
        let biases = self
            .logits
            .shortcut_probabilities()
            .chain(self.bias.clone());
        biases.map(|bias| finite_log(bias.detach())).collect()
    }
}

pub(crate) fn finite_log(probabilities: Tensor<2>) -> Tensor<2> {
    probabilities.clamp_min(LEAST_PROBABILITY).log()
}
