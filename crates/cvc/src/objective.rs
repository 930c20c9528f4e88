//! The interface between a training loop and a loss.

use std::collections::BTreeMap;
use std::fmt::Debug;

use burn::prelude::*;

use crate::BranchLogits;

/// The floor on a bias model's probabilities, so that a 0 or a 1 leaves losses and gradients finite.
pub(crate) const LEAST_PROBABILITY: f32 = 1e-9;

/// A loss for the robust branch, which sees the whole input.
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
    /// Returns each row's loss, `[rows]`. An example's loss is the mean of its rows'.
    fn per_row(&self, input: &LossInput) -> Tensor<1>;

    /// Returns the inputs that the loss needs besides the logits and the gold slots.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// Returns the initial values of the loss's own weights, by name, for an encoder of this width.
    /// They are trained and saved with the model.
    fn initial_weights(&self, _width: usize, _device: &Device) -> BTreeMap<String, Tensor<2>> {
        BTreeMap::new()
    }
}

/// The extra inputs that must be prepared for a [`Loss`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needs {
    /// Whether the loss needs a bias model, for [`LossInput::log_biases`].
    pub bias: bool,
    /// Whether the loss needs a conventionally trained model, for [`LossInput::teacher`].
    pub teacher: bool,
    /// Whether the loss needs the encoder's states: [`BranchLogits::features`] and [`LossInput::states`].
    pub states: bool,
}

/// The states that the logits were read from.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SlotStates {
    /// The hidden states, `[states, width]`: one for each option, token, pair or node.
    pub values: Tensor<2>,
    /// For each slot of each row, the index of the state that its logit was read from.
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
    /// The bias model's mean probability of the gold slots over the whole batch, which may have more rows.
    pub mean_gold_bias: Option<f32>,
    /// A teacher's probabilities, `[rows, slots]`.
    pub teacher: Option<Tensor<2>>,
    /// The main model's top states.
    pub states: Option<SlotStates>,
    /// The current values of the weights that [`Loss::initial_weights`] created.
    pub weights: BTreeMap<String, Tensor<2>>,
    /// The seed for any randomness in the loss, so that a resumed run gives the same results.
    pub seed: u64,
}

impl LossInput {
    /// Creates an input with only the logits and the gold slots.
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

    /// Returns the main model's cross-entropy, `[rows]`.
    pub fn cross_entropy(&self) -> Tensor<1> {
        let BranchLogits { slots, robust, .. } = &self.logits;
        slots.cross_entropy(robust.clone(), &self.gold)
    }

    /// Returns the finite log-probabilities of the frozen bias, or of each shortcut branch without its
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
