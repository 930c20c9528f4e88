//! From the branches' logits to answers.

use std::fmt;

use burn::prelude::*;
use cvcqa_cvc::{Adaptor, BranchLogits, Slots};
use cvcqa_data::Label;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::decoding::{Decoding, RERANKED_SPANS};
use crate::encoding::{Encoded, EncodedSelect, EncodedSpan, NO, YES};
use crate::scoring::Scores;
use crate::selection::Cutoff;
use crate::{Candidate, ChoicePrediction, Error, PairPrediction, Prediction, SpanPrediction};

/// How an answer is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Inference {
    /// A conventionally trained model's one branch.
    Ct,
    /// CVC-IV: the robust branch alone.
    Iv,
    /// CVC-MV: all the branches and the c-adaptor.
    Mv,
    /// A rival method's main model, without its bias model.
    Main,
    /// Somebody else's predictions, which were only scored here.
    Given,
    /// [`crate::Rule::FirstK`].
    FirstK,
    /// [`crate::Rule::Bm25`].
    Bm25,
    /// A model that scores pairs of texts, here each node with the question.
    CrossEncoder,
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
        })
    }
}

/// Turns logits into answers: by CVC-MV if it has an adaptor, and else by the robust branch.
pub(crate) struct Decider<'a> {
    pub(crate) adaptor: Option<&'a Adaptor>,
    pub(crate) decoding: Decoding,
    pub(crate) cutoff: Cutoff,
}

impl Decider<'_> {
    /// One example at a time, so that not even rounding depends on its neighbours. `branches`
    /// holds the robust branch first.
    pub(crate) fn predict(
        &self,
        examples: &[Encoded],
        branches: &[Scores],
    ) -> Result<Vec<Prediction>, Error> {
        let predict = |(index, example): (usize, &Encoded)| {
            let robust = &branches[0].logits[index];
            if let Encoded::Tags(example) = example {
                return Ok(Prediction::Select(
                    self.cutoff.choose(example.shares(robust)),
                ));
            }
            if robust.is_empty() {
                // A document without nodes.
                return Ok(Prediction::Select(self.cutoff.choose(Vec::new())));
            }
            let logits = gather(branches, &[index]);
            let mv = self
                .adaptor
                .map(|adaptor| adaptor.c(&logits).map(|c| logits.mv(&c)))
                .transpose()?;
            Ok(match example {
                Encoded::Choice(_) => Prediction::Choice(choose(&logits, mv)),
                Encoded::Span(example) => Prediction::Span(self.extract(example, &logits, mv)),
                Encoded::Select(example) => {
                    Prediction::Select(self.cutoff.choose(node_scores(example, &logits, mv)))
                }
                Encoded::Pair(_) | Encoded::Tags(_) => Prediction::Pair(label(&logits, mv)),
            })
        };
        examples.par_iter().enumerate().map(predict).collect()
    }

    /// `mv` is `[2, slots]`, like the logits.
    fn extract(
        &self,
        example: &EncodedSpan,
        logits: &BranchLogits,
        mv: Option<Tensor<2>>,
    ) -> SpanPrediction {
        let slots = logits.robust.dims()[1];
        let (robust, probabilities) = (values(logits.robust.clone()), values(logits.iv()));
        let mv = mv.map(values);
        let count = if mv.is_some() {
            RERANKED_SPANS
        } else {
            self.decoding.candidates
        };
        let spans = self
            .decoding
            .best(example, [&robust[..slots], &robust[slots..]], count);
        let mut candidates: Vec<_> = spans
            .into_iter()
            .map(|span| {
                let (start, end) = (span.slots[0], slots + span.slots[1]);
                Candidate {
                    range: span.bytes,
                    score: mv.as_ref().map_or(span.score, |mv| mv[start] + mv[end]),
                    probability: probabilities[start] * probabilities[end],
                }
            })
            .collect();
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        candidates.truncate(self.decoding.candidates);
        SpanPrediction { candidates }
    }
}

fn choose(logits: &BranchLogits, mv: Option<Tensor<2>>) -> ChoicePrediction {
    let scores = mv.unwrap_or_else(|| logits.robust.clone());
    let each = values(scores.clone());
    let better = |best: usize, next: usize| if each[next] > each[best] { next } else { best };
    ChoicePrediction {
        index: (1..each.len()).fold(0, better),
        probabilities: values(logits.slots.probabilities(scores)),
    }
}

fn label(logits: &BranchLogits, mv: Option<Tensor<2>>) -> PairPrediction {
    let shares = values(mv.clone().unwrap_or_else(|| logits.iv()));
    let ChoicePrediction {
        index,
        probabilities,
    } = choose(logits, mv);
    PairPrediction {
        label: Label::THREE[index],
        probabilities,
        entails_by_sum: shares[0] > shares[1] + shares[2],
    }
}

/// The probability of yes, or a half plus CVC-MV's yes less its no, so that one threshold suits
/// both. `mv` is `[nodes, 2]`, like the logits.
fn node_scores(example: &EncodedSelect, logits: &BranchLogits, mv: Option<Tensor<2>>) -> Vec<f32> {
    if let Some(mv) = mv {
        return values(mv)
            .chunks(2)
            .map(|row| 0.5 + row[YES] - row[NO])
            .collect();
    }
    // A cross-encoder has never learned what to make of an empty text.
    let score =
        |(row, has_text): (&[f32], bool)| row[YES] * f32::from(has_text || !example.is_ranked());
    let probabilities = values(logits.iv());
    probabilities
        .chunks(2)
        .zip(example.have_text())
        .map(score)
        .collect()
}

pub(crate) fn values(tensor: Tensor<2>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}

/// The rows of some examples' cached logits, as tensors on the CPU. `branches` holds the robust
/// branch first.
pub(crate) fn gather(branches: &[Scores], examples: &[usize]) -> BranchLogits {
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
