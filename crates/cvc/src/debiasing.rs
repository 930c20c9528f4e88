//! The debiasing baselines that CVC is compared with. Each trains a main model p against a bias b, and
//! p then answers alone. With several biases, the loss is the mean over them.

use std::collections::BTreeMap;

use burn::prelude::*;
use burn::tensor::activation;

use crate::objective::finite_log;
use crate::{Loss, LossInput, Needs};

/// Keeps a batch whose bias is always sure and right from dividing by 0.
const LEAST_MEAN_WEIGHT: f32 = 1e-6;
const GATE_WEIGHT: &str = "gate.weight";
const GATE_BIAS: &str = "gate.bias";
const BIAS: Needs = Needs {
    bias: true,
    teacher: false,
    states: false,
};

/// The reweighted loss Σ w·CE(p) / Σ w over a batch, where w is 1 minus the bias's gold-slot probability.
///
/// For spans the authors weight by that probability itself, which we take for a slip. With a bias that
/// is trained jointly, the sum of w is over one forward pass.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Reweight;

impl Loss for Reweight {
    fn per_row(&self, input: &LossInput) -> Tensor<1> {
        mean_over_biases(input, |log_bias| {
            let weights = gold_doubt(input, log_bias);
            let mean = match input.mean_gold_bias {
                Some(mean) => weights.full_like(1.0 - mean),
                None => weights.clone().mean(),
            };
            input.cross_entropy() * weights / mean.clamp_min(LEAST_MEAN_WEIGHT)
        })
    }

    fn needs(&self) -> Needs {
        BIAS
    }
}

/// The loss CE(log p + log b). This is Bias Product, and DRiFt, and CVC's logarithmic fusion with one
/// shortcut: they differ only in their bias model.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct BiasProduct;

impl Loss for BiasProduct {
    fn per_row(&self, input: &LossInput) -> Tensor<1> {
        mean_over_biases(input, |log_bias| {
            input.logits.product_loss(log_bias, &input.gold)
        })
    }

    fn needs(&self) -> Needs {
        BIAS
    }
}

/// The loss CE(log p + g·log b) + λ·entropy(softmax(g·log b)), where g = softplus(linear(features)).
///
/// An example's features are the mean over its sequences of the top layer's first token, which is
/// pooled for choices and pairs. For spans the authors pool a recurrent model's states instead.
#[derive(Debug, Clone, Copy)]
pub struct LearnedMixin {
    entropy_penalty: f32,
}

impl LearnedMixin {
    /// Creates the loss: Learned-Mixin if the entropy penalty λ is 0, and Learned-Mixin +H if it is above 0.
    pub fn new(entropy_penalty: f32) -> Self {
        Self { entropy_penalty }
    }
}

impl Loss for LearnedMixin {
    fn per_row(&self, input: &LossInput) -> Tensor<1> {
        let (logits, weight) = (&input.logits, |name: &str| input.weights[name].clone());
        let gate = logits.features[0].clone().matmul(weight(GATE_WEIGHT)) + weight(GATE_BIAS);
        let gate = softplus(gate);
        mean_over_biases(input, |log_bias| {
            let scaled = log_bias * gate.clone();
            let log_scaled = logits.slots.log_probabilities(scaled.clone());
            let terms = log_scaled.clone().exp() * logits.slots.zero_masked(log_scaled);
            let entropy = -terms.sum_dim(1).flatten(0, 1);
            logits.product_loss(scaled, &input.gold) + entropy * self.entropy_penalty
        })
    }

    fn needs(&self) -> Needs {
        Needs {
            states: true,
            ..BIAS
        }
    }

    fn initial_weights(&self, width: usize, device: &Device) -> BTreeMap<String, Tensor<2>> {
        [(GATE_WEIGHT, width), (GATE_BIAS, 1)]
            .map(|(name, rows)| (name.into(), Tensor::zeros([rows, 1], device)))
            .into()
    }
}

/// The loss −Σ q·log p, where q ∝ t^(1 − b at the gold slot) smooths a teacher's probabilities t. From
/// "Mind the Trade-off: Debiasing NLU Models without Degrading the In-distribution Performance".
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct ConfidenceRegularization;

impl Loss for ConfidenceRegularization {
    fn per_row(&self, input: &LossInput) -> Tensor<1> {
        let slots = &input.logits.slots;
        let log_teacher = finite_log(input.teacher.clone().expect("it needs a teacher"));
        let log_main = slots.zero_masked(slots.log_probabilities(input.logits.robust.clone()));
        mean_over_biases(input, |log_bias| {
            let power = gold_doubt(input, log_bias).unsqueeze_dim(1);
            let targets = slots.probabilities(log_teacher.clone() * power);
            -(targets * log_main.clone()).sum_dim(1).flatten(0, 1)
        })
    }

    fn needs(&self) -> Needs {
        Needs {
            teacher: true,
            ..BIAS
        }
    }
}

fn mean_over_biases(input: &LossInput, loss: impl Fn(Tensor<2>) -> Tensor<1>) -> Tensor<1> {
    let biases = input.log_biases();
    let count = biases.len() as f32;
    let sum = biases.into_iter().map(loss).reduce(Tensor::add);
    sum.expect("it needs a bias") / count
}

/// Returns 1 minus the bias's probability of the gold slot, `[rows]`.
fn gold_doubt(input: &LossInput, log_bias: Tensor<2>) -> Tensor<1> {
    let surprise = input.logits.slots.cross_entropy(log_bias, &input.gold);
    -(-surprise).exp() + 1.0
}

/// Returns ln(1 + eˣ), without overflow.
pub(crate) fn softplus(x: Tensor<2>) -> Tensor<2> {
    let pair = Tensor::stack::<3>(vec![x.zeros_like(), x], 2);
    -activation::log_softmax(pair, 2)
        .narrow(2, 0, 1)
        .squeeze_dim(2)
}
