//! The ways to train, and the bias models that some of them train against.

use std::path::PathBuf;
use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::view::View;
use crate::Error;

/// How a model is trained.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// Conventional training: one branch and cross-entropy.
    Ct,
    /// Counterfactual variable control (CVC): a robust branch trained with shortcut branches.
    Cvc,
    /// The Reweight debiasing baseline: see [`cvcqa_cvc::Reweight`].
    Reweight,
    /// The Bias Product debiasing baseline: see [`cvcqa_cvc::BiasProduct`].
    BiasProduct,
    /// DRiFt, which has Bias Product's loss. For pairs, its default bias model is hypothesis-only.
    Drift,
    /// The Learned-Mixin debiasing baseline: see [`cvcqa_cvc::LearnedMixin`].
    LearnedMixin,
    /// Learned-Mixin+H, which is Learned-Mixin with an entropy penalty.
    LearnedMixinH,
    /// The confidence regularization baseline: see [`cvcqa_cvc::ConfidenceRegularization`].
    ConfidenceRegularization,
    /// The QAInfomax debiasing baseline: see [`cvcqa_cvc::QaInfomax`].
    Qainfomax,
    /// A loss that the caller supplies: see [`crate::Training::with_loss`].
    Custom,
}

impl Method {
    /// Returns the method's name for use in prose, such as `Learned-Mixin+H`.
    pub fn title(self) -> &'static str {
        match self {
            Self::Ct => "CT",
            Self::Cvc => "CVC",
            Self::Reweight => "Reweight",
            Self::BiasProduct => "Bias Product",
            Self::Drift => "DRiFt",
            Self::LearnedMixin => "Learned-Mixin",
            Self::LearnedMixinH => "Learned-Mixin+H",
            Self::ConfidenceRegularization => "Confidence regularization",
            Self::Qainfomax => "QAInfomax",
            Self::Custom => "Custom loss",
        }
    }

    pub(crate) fn may_use_bias(self) -> bool {
        !matches!(self, Self::Ct | Self::Cvc | Self::Qainfomax)
    }
}

/// Writes the name that the command-line flag accepts.
impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A bias model, which can use only a shortcut: a cue that predicts answers without solving the task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Bias {
    /// The backbone, trained on a view. `hypothesis-only` is the one that mutes the premise.
    View(View),
    /// For spans: the TF-IDF similarity between the question and each token's sentence.
    Tfidf,
    /// For pairs: logistic regression on how the two texts overlap.
    Overlap,
    /// For pairs: a small network on sums of word vectors.
    Cbow,
    /// For pairs: a small network on overlap, length, negation and word vectors.
    Hand,
    /// Probabilities for each training example, as a run keeps them in `bias.jsonl`.
    File(PathBuf),
    /// For spans: how many training answers are in a sentence of the same place, such as the first.
    Position,
}

impl fmt::Display for Bias {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::View(view) => view.fmt(formatter),
            Self::Tfidf => formatter.pad("tfidf"),
            Self::Position => formatter.pad("position"),
            Self::Overlap => formatter.pad("overlap"),
            Self::Cbow => formatter.pad("cbow"),
            Self::Hand => formatter.pad("hand"),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

impl FromStr for Bias {
    type Err = Error;

    /// Parses a bias model's name. A name that contains a dot or a slash is a file path.
    fn from_str(name: &str) -> Result<Self, Error> {
        match &*name.trim().to_lowercase() {
            _ if name.contains(['.', '/', '\\']) => Ok(Self::File(name.into())),
            "tfidf" | "tf-idf" => Ok(Self::Tfidf),
            "position" => Ok(Self::Position),
            "overlap" => Ok(Self::Overlap),
            "cbow" => Ok(Self::Cbow),
            "hand" => Ok(Self::Hand),
            "hypothesis-only" | "hypo" => Ok(Self::View(View::NO_PREMISE)),
            _ => name.parse().map(Self::View).map_err(|_| {
                Error::Setting(format!(
                    "there is no bias {name:?}: give what to mute, such as question, or tfidf, \
                     position, overlap, hypothesis-only, cbow, hand, or a file such as ./{name}"
                ))
            }),
        }
    }
}

impl TryFrom<String> for Bias {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl From<Bias> for String {
    fn from(bias: Bias) -> Self {
        bias.to_string()
    }
}

/// When a bias model learns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BiasTraining {
    /// The bias model is trained first and then frozen, as in the debiasing baselines' papers.
    Frozen,
    /// The bias model is trained jointly with the main model, as CVC's shortcut branches are.
    Joint,
}
