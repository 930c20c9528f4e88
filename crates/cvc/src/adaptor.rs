//! The c-adaptor (Eq. 16), which sets CVC-MV's `c` for each row.

use burn::prelude::*;
use burn::tensor::activation;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::BranchLogits;

const HIDDEN_UNITS: usize = 100;
const LIKELIEST_SLOTS: usize = 8;

/// The probabilities that the adaptor reads, besides the two branches' Jensen-Shannon divergence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AdaptorInput {
    /// Both branches' probabilities on the eight slots that the robust branch finds likeliest, in that
    /// order. The order and number of slots then do not matter.
    #[default]
    Sorted,
    /// Both branches' probabilities on this many slots, by position, as in the paper.
    Positional(usize),
}

impl AdaptorInput {
    fn slots(self) -> usize {
        match self {
            Self::Sorted => LIKELIEST_SLOTS,
            Self::Positional(slots) => slots,
        }
    }
}

/// Where `c` comes from: the paper's network, or an ablation of its Tables 5 and 10.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AdaptorKind {
    /// A network on both branches' probabilities and their Jensen-Shannon divergence.
    #[default]
    Full,
    /// A constant that is the same for every row.
    Constant,
    /// The Jensen-Shannon divergence between the two branches' probabilities.
    Js,
    /// Half the squared distance between the two branches' probabilities.
    Euclidean,
    /// A network on the probabilities alone.
    NoDistance,
    /// A network on the Jensen-Shannon divergence alone.
    NoProbabilities,
    /// A network on both branches' [`BranchLogits::features`].
    Features,
}

/// The settings that determine the names and shapes of an adaptor's weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AdaptorForm {
    kind: AdaptorKind,
    input: AdaptorInput,
    feature_width: usize,
}

impl AdaptorForm {
    /// Creates a form. `feature_width` is the encoder's width, which only [`AdaptorKind::Features`] reads.
    pub fn new(kind: AdaptorKind, input: AdaptorInput, feature_width: usize) -> Self {
        Self {
            kind,
            input,
            feature_width,
        }
    }

    /// Returns whether the adaptor has a network to fit.
    pub fn is_learned(self) -> bool {
        self.weights().len() > 1
    }

    /// Lists the names and shapes of one shortcut's weights, in the order in which they are applied.
    fn weights(self) -> Vec<(&'static str, [usize; 2])> {
        let inputs = match self.kind {
            AdaptorKind::Constant => return vec![("c", [1, 1])],
            AdaptorKind::Js | AdaptorKind::Euclidean => return Vec::new(),
            AdaptorKind::Full => 2 * self.input.slots() + 1,
            AdaptorKind::NoDistance => 2 * self.input.slots(),
            AdaptorKind::NoProbabilities => 1,
            AdaptorKind::Features => 2 * self.feature_width,
        };
        vec![
            ("hidden.weight", [HIDDEN_UNITS, inputs]),
            ("hidden.bias", [1, HIDDEN_UNITS]),
            ("output.weight", [1, HIDDEN_UNITS]),
            ("output.bias", [1, 1]),
        ]
    }
}

/// Selects the paper's network, with this input.
impl From<AdaptorInput> for AdaptorForm {
    fn from(input: AdaptorInput) -> Self {
        Self::new(AdaptorKind::Full, input, 0)
    }
}

/// Why an adaptor cannot be made or applied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AdaptorError {
    /// A weight is absent or has the wrong size.
    #[error("the c-adaptor's tensor {0} is missing or has the wrong size")]
    Weight(String),
    /// A positional adaptor met a row that is wider than those it was made for.
    #[error("the c-adaptor reads {known} options by position, and cannot take {found}")]
    TooManySlots {
        /// The number of slots that the adaptor reads.
        known: usize,
        /// The number of slots that the adaptor was given.
        found: usize,
    },
}

/// For each shortcut, c = sigmoid(W₂ tanh(W₁ [r; s; JS] + b₁) + b₂), with 100 hidden units.
///
/// The adaptor is trained with the branches frozen, by the cross-entropy of [`BranchLogits::mv`].
#[derive(Debug, Clone)]
pub struct Adaptor {
    form: AdaptorForm,
    networks: Vec<Vec<Tensor<2>>>,
}

impl Adaptor {
    /// Creates an untrained adaptor, initialised like PyTorch's linear layers. A constant adaptor gives 1/2.
    pub fn random(
        form: impl Into<AdaptorForm>,
        shortcuts: usize,
        seed: u64,
        device: &Device,
    ) -> Self {
        let (form, mut random) = (form.into(), ChaCha8Rng::seed_from_u64(seed));
        let shapes = form.weights();
        let mut weight = |index: usize| {
            let (shape, fan_in) = (shapes[index].1, shapes[index / 2 * 2].1[1]);
            let bound = (fan_in as f32).sqrt().recip();
            let values = (0..shape[0] * shape[1]).map(|_| match form.kind {
                AdaptorKind::Constant => 0.5,
                _ => random.random_range(-bound..bound),
            });
            Tensor::from_data(TensorData::new(values.collect::<Vec<_>>(), shape), device)
        };
        let networks = (0..shortcuts).map(|_| (0..shapes.len()).map(&mut weight).collect());
        Self {
            form,
            networks: networks.collect(),
        }
    }

    /// Shifts the output so that `c`, which is near 1/2 in an untrained adaptor, is near this value
    /// between 0 and 1. A constant becomes this value, and a distance stays as it is.
    ///
    /// The start matters, since a brief fit moves `c` little. In a row where no robust probability
    /// exceeds `c`, CVC-MV favours whatever the shortcut likes least.
    pub fn starting_at(mut self, c: f32) -> Self {
        for last in self.networks.iter_mut().filter_map(|own| own.last_mut()) {
            *last = match self.form.kind {
                AdaptorKind::Constant => last.full_like(c),
                _ => last.clone() + (c / (1.0 - c)).ln(),
            };
        }
        self
    }

    /// Builds an adaptor from the flat weights that `find` returns for the names of [`Self::weights`].
    pub fn from_weights(
        form: impl Into<AdaptorForm>,
        shortcuts: usize,
        find: impl Fn(&str) -> Option<Tensor<1>>,
    ) -> Result<Self, AdaptorError> {
        let form = form.into();
        let network = |shortcut| {
            let weight = |(name, shape): (_, [usize; 2])| {
                let name = weight_name(shortcut, name);
                let weight = find(&name).filter(|weight| weight.dims() == [shape[0] * shape[1]]);
                Ok(weight.ok_or(AdaptorError::Weight(name))?.reshape(shape))
            };
            form.weights().into_iter().map(weight).collect()
        };
        let networks = (0..shortcuts)
            .map(network)
            .collect::<Result<_, AdaptorError>>()?;
        Ok(Self { form, networks })
    }

    /// Iterates over each weight with its name.
    pub fn weights(&self) -> impl Iterator<Item = (String, Tensor<2>)> {
        let networks = self.networks.iter().enumerate();
        networks.flat_map(|(shortcut, network)| {
            let names = self.form.weights().into_iter();
            names
                .map(move |(name, _)| weight_name(shortcut, name))
                .zip(network.iter().cloned())
        })
    }

    /// Returns each shortcut's `c`, `[rows, 1]`.
    pub fn c(&self, logits: &BranchLogits) -> Result<Vec<Tensor<2>>, AdaptorError> {
        assert_eq!(
            logits.shortcuts.len(),
            self.networks.len(),
            "each shortcut has its network"
        );
        let robust = logits.iv();
        let c = |(index, shortcut): (usize, Tensor<2>)| {
            let weight = |place: usize| self.networks[index][place].clone();
            let distance = || jensen_shannon(robust.clone(), shortcut.clone());
            let input = match self.form.kind {
                AdaptorKind::Constant => return Ok(weight(0).repeat_dim(0, robust.dims()[0])),
                AdaptorKind::Js => return Ok(distance()),
                AdaptorKind::Euclidean => {
                    return Ok((robust.clone() - shortcut).square().sum_dim(1) / 2.0);
                }
                AdaptorKind::Full => vec![self.read(&robust, &shortcut)?, distance()],
                AdaptorKind::NoDistance => vec![self.read(&robust, &shortcut)?],
                AdaptorKind::NoProbabilities => vec![distance()],
                AdaptorKind::Features => [0, index + 1]
                    .map(|branch| logits.features[branch].clone())
                    .into(),
            };
            let hidden = (Tensor::cat(input, 1).matmul(weight(0).transpose()) + weight(1)).tanh();
            Ok(activation::sigmoid(
                hidden.matmul(weight(2).transpose()) + weight(3),
            ))
        };
        logits.shortcut_probabilities().enumerate().map(c).collect()
    }

    /// Returns both branches' probabilities, `[rows, 2 * the slots that it reads]`.
    fn read(&self, robust: &Tensor<2>, shortcut: &Tensor<2>) -> Result<Tensor<2>, AdaptorError> {
        let ([rows, found], known) = (robust.dims(), self.form.input.slots());
        let order = match self.form.input {
            AdaptorInput::Sorted => Some(robust.clone().argsort_descending(1).narrow(
                1,
                0,
                found.min(known),
            )),
            AdaptorInput::Positional(_) if found > known => {
                return Err(AdaptorError::TooManySlots { known, found });
            }
            AdaptorInput::Positional(_) => None,
        };
        let read = |mut probabilities: Tensor<2>| {
            if let Some(order) = &order {
                probabilities = probabilities.gather(1, order.clone());
            }
            let zeros = Tensor::zeros([rows, known], &probabilities.device());
            Tensor::cat(vec![probabilities, zeros], 1).narrow(1, 0, known)
        };
        Ok(Tensor::cat(
            vec![read(robust.clone()), read(shortcut.clone())],
            1,
        ))
    }
}

fn weight_name(shortcut: usize, name: &str) -> String {
    format!("adaptors.{shortcut}.{name}")
}

/// Returns the divergence in nats, `[rows, 1]`: the entropy of the mean minus the mean of the entropies.
fn jensen_shannon(p: Tensor<2>, q: Tensor<2>) -> Tensor<2> {
    let entropy = |p: Tensor<2>| -(p.clone() * p.clamp_min(f32::MIN_POSITIVE).log()).sum_dim(1);
    entropy((p.clone() + q.clone()) / 2.0) - (entropy(p) + entropy(q)) / 2.0
}
