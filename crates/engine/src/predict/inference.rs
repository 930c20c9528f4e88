//! From the branches' logits to answers.

use std::fmt;

use burn::prelude::*;
use cvcqa_cvc::{Adaptor, BranchLogits, Slots};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::forward::BranchOutputs;
use crate::Error;
use crate::task::{Cutoff, DecoderInput, Decoding, Encoded, Logits, Prediction};

/// The inference method: how a model's answer is computed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Inference {
    /// Conventional training (CT): the answer comes from the model's only branch.
    Ct,
    /// CVC-IV: the robust branch alone.
    Iv,
    /// CVC-MV: all the branches and the c-adaptor.
    Mv,
    /// The main model of a debiasing baseline, without its bias model.
    Main,
    /// Predictions that came from elsewhere: a file, an endpoint or a program's own code.
    Given,
    /// The rule that selects the first nodes, [`crate::Rule::FirstK`].
    FirstK,
    /// The rule that selects nodes by BM25, [`crate::Rule::Bm25`].
    Bm25,
    /// A model that scores pairs of texts, here each node with the question.
    CrossEncoder,
    /// The built-in HGNN, [`crate::Model::hgnn`].
    Hgnn,
}

impl fmt::Display for Inference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Ct => "CT",
            Self::Iv => "CVC-IV",
            Self::Mv => "CVC-MV",
            Self::Main => "Main model",
            Self::Given => "Given",
            Self::FirstK => "First k",
            Self::Bm25 => "BM25",
            Self::CrossEncoder => "Cross-encoder",
            Self::Hgnn => "HGNN",
        })
    }
}

/// Turns logits into answers: by CVC-MV if it has an adaptor, and else by the robust branch.
pub(crate) struct Decoder<'a> {
    pub(crate) adaptor: Option<&'a Adaptor>,
    pub(crate) decoding: Decoding,
    pub(crate) cutoff: Cutoff,
}

impl Decoder<'_> {
    /// Decodes one example at a time, so that not even rounding depends on its neighbours. `branches`
    /// holds the robust branch first.
    pub(crate) fn predict(
        &self,
        examples: &[Encoded],
        branches: &[BranchOutputs],
    ) -> Result<Vec<Prediction>, Error> {
        let predict = |(index, example): (usize, &Encoded)| {
            let logits = || {
                let branches = gather(branches, &[index]);
                let c = self
                    .adaptor
                    .map(|adaptor| adaptor.c(&branches))
                    .transpose()?;
                Ok(Logits {
                    mv: c.map(|c| branches.mv(&c)),
                    branches,
                })
            };
            example.decode(&DecoderInput {
                decoding: self.decoding,
                cutoff: self.cutoff,
                rows: &branches[0].logits[index],
                logits: &logits,
            })
        };
        examples.par_iter().enumerate().map(predict).collect()
    }
}

/// Returns the rows of some examples' cached logits, as tensors on the CPU. `branches` holds the robust
/// branch first.
pub(crate) fn gather(branches: &[BranchOutputs], examples: &[usize]) -> BranchLogits {
    let device = Device::flex();
    let rows = |branch: usize| {
        examples
            .iter()
            .flat_map(move |&example| &branches[branch].logits[example])
    };
    let counts: Vec<_> = rows(0).map(Vec::len).collect();
    let tensor = |branch| {
        let scores: Vec<f32> = rows(branch).flatten().copied().collect();
        Slots::spread(Tensor::from_floats(&scores[..], &device), &counts)
    };
    let shortcuts = (1..branches.len()).map(tensor).collect();
    let mut logits = BranchLogits::new(Slots::from_counts(&counts, &device), tensor(0), shortcuts);
    for branch in branches.iter().filter(|branch| !branch.features.is_empty()) {
        let rows = examples
            .iter()
            .flat_map(|&example| &branch.features[example]);
        let values: Vec<f32> = rows.flatten().copied().collect();
        let shape = [counts.len(), values.len() / counts.len()];
        logits
            .features
            .push(Tensor::from_data(TensorData::new(values, shape), &device));
    }
    logits
}
