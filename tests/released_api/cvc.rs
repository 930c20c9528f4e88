//! The released interface of `cvcqa-cvc`. It is frozen: see the parent module.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};

#[allow(unused_imports)]
use cvcqa_cvc::burn as _;
use cvcqa_cvc::burn::tensor::{Bool, Device, Tensor};
use cvcqa_cvc::{
    Adaptor, AdaptorError, AdaptorForm, AdaptorInput, AdaptorKind, BiasProduct, BranchLogits,
    ConfidenceRegularization, CvcLoss, Fusion, LearnedMixin, Loss, LossInput, LossKind, Needs,
    QaInfomax, Reweight, SlotStates, Slots,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{AutoTraits, any};

structs! {
    BranchLogits {
        slots: Slots, robust: Tensor<2>, shortcuts: Vec<Tensor<2>>, features: Vec<Tensor<2>>, ..
    }
    LossInput {
        logits: BranchLogits, gold: Vec<usize>, bias: Option<Tensor<2>>,
        mean_gold_bias: Option<f32>, teacher: Option<Tensor<2>>, states: Option<SlotStates>,
        weights: BTreeMap<String, Tensor<2>>, seed: u64, ..
    }
    Needs { bias: bool, teacher: bool, states: bool, .. }
    SlotStates { values: Tensor<2>, of_slots: Vec<Vec<usize>>, .. }
}

non_exhaustive_enums! {
    AdaptorError { Weight(String), TooManySlots { known: usize, found: usize } }
    AdaptorInput { Sorted, Positional(usize) }
    AdaptorKind {
        Full = 0, Constant = 1, Js = 2, Euclidean = 3, NoDistance = 4, NoProbabilities = 5,
        Features = 6
    }
    Fusion { Log = 0, Literal = 1 }
    LossKind { Le = 0, Le1 = 1, Le2 = 2 }
}

implements! {
    Adaptor: AutoTraits, Clone, Debug;
    AdaptorError: AutoTraits, Debug, Display, std::error::Error;
    AdaptorForm: AutoTraits, Clone, Copy, Debug, Eq, From<AdaptorInput>, PartialEq;
    AdaptorInput:
        AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    AdaptorKind:
        AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    BiasProduct: AutoTraits, Clone, Copy, Debug, Default, Loss;
    BranchLogits: AutoTraits, Clone, Debug;
    ConfidenceRegularization: AutoTraits, Clone, Copy, Debug, Default, Loss;
    CvcLoss: AutoTraits, Clone, Copy, Debug, Default, Eq, PartialEq;
    Fusion: AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    LearnedMixin: AutoTraits, Clone, Copy, Debug, Loss;
    LossInput: AutoTraits, Clone, Debug;
    LossKind: AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    Needs: AutoTraits, Clone, Copy, Debug, Default, Eq, PartialEq;
    QaInfomax: AutoTraits, Clone, Copy, Debug, Default, Loss;
    Reweight: AutoTraits, Clone, Copy, Debug, Default, Loss;
    SlotStates: AutoTraits, Clone, Debug;
    Slots: AutoTraits, Clone, Debug;
    Box<dyn Loss>: Debug, Send, Sync;
}

functions! {
    Adaptor::starting_at: fn(Adaptor, f32) -> Adaptor;
    Adaptor::c: fn(&Adaptor, &BranchLogits) -> Result<Vec<Tensor<2>>, AdaptorError>;
    AdaptorForm::new: fn(AdaptorKind, AdaptorInput, usize) -> AdaptorForm;
    AdaptorForm::is_learned: fn(AdaptorForm) -> bool;
    BranchLogits::new: fn(Slots, Tensor<2>, Vec<Tensor<2>>) -> BranchLogits;
    BranchLogits::iv: fn(&BranchLogits) -> Tensor<2>;
    BranchLogits::mv: fn(&BranchLogits, &[Tensor<2>]) -> Tensor<2>;
    CvcLoss::new: fn(LossKind, Fusion) -> CvcLoss;
    CvcLoss::per_row: fn(&CvcLoss, &BranchLogits, &[usize]) -> Tensor<1>;
    LearnedMixin::new: fn(f32) -> LearnedMixin;
    LossInput::new: fn(BranchLogits, Vec<usize>) -> LossInput;
    LossInput::cross_entropy: fn(&LossInput) -> Tensor<1>;
    LossInput::log_biases: fn(&LossInput) -> Vec<Tensor<2>>;
    QaInfomax::new: fn(f32) -> QaInfomax;
    SlotStates::new: fn(Tensor<2>, Vec<Vec<usize>>) -> SlotStates;
    Slots::new: fn(Tensor<2, Bool>) -> Slots;
    Slots::from_counts: fn(&[usize], &Device) -> Slots;
    Slots::spread: fn(Tensor<1>, &[usize]) -> Tensor<2>;
    Slots::fill: fn(Tensor<1>, &[Vec<usize>]) -> Tensor<2>;
    Slots::mask: fn(&Slots, Tensor<2>) -> Tensor<2>;
    Slots::zero_masked: fn(&Slots, Tensor<2>) -> Tensor<2>;
    Slots::probabilities: fn(&Slots, Tensor<2>) -> Tensor<2>;
    Slots::log_probabilities: fn(&Slots, Tensor<2>) -> Tensor<2>;
    Slots::cross_entropy: fn(&Slots, Tensor<2>, &[usize]) -> Tensor<1>;
}

fn adaptor_random(
    form: impl Into<AdaptorForm>,
    shortcuts: usize,
    seed: u64,
    device: &Device,
) -> Adaptor {
    Adaptor::random(form, shortcuts, seed, device)
}

fn adaptor_from_weights(
    form: impl Into<AdaptorForm>,
    shortcuts: usize,
    find: impl Fn(&str) -> Option<Tensor<1>>,
) -> Result<Adaptor, AdaptorError> {
    Adaptor::from_weights(form, shortcuts, find)
}

fn adaptor_weights(this: &Adaptor) -> impl Iterator<Item = (String, Tensor<2>)> {
    Adaptor::weights(this)
}

#[derive(Debug)]
struct MinimalLoss;

impl Loss for MinimalLoss {
    fn per_row(&self, _: &LossInput) -> Tensor<1> {
        any()
    }
}

#[derive(Debug)]
struct FullLoss;

impl Loss for FullLoss {
    fn per_row(&self, _: &LossInput) -> Tensor<1> {
        any()
    }

    fn needs(&self) -> Needs {
        any()
    }

    fn initial_weights(&self, _: usize, _: &Device) -> BTreeMap<String, Tensor<2>> {
        any()
    }
}
