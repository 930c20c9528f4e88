//! The results of an evaluation. Serialised, this is the output of `eval --json`.

use std::collections::BTreeMap;

use cvcqa_data::Label;
use serde::{Deserialize, Serialize};

use super::names::Name;
use crate::config::{Method, View};
use crate::predict::Inference;

/// Everything that an evaluation measured.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The model's score on each set, by each inference. The clean set comes first.
    pub results: Vec<Row>,
    /// The baseline's scores on the same sets.
    pub baseline: Vec<Row>,
    /// Each inference's average gain over the baseline under attack: the paper's A.G.
    pub gains: Vec<Gain>,
    /// The examples that each attack changed and skipped. An attack that changed none has no results.
    pub attacks: Vec<AttackCoverage>,
    /// For multiple choice and pairs, the accuracy of a random guess on the clean set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chance: Option<f64>,
    /// The number of examples that were left out because they are unlabelled.
    pub unlabelled: usize,
    /// The number of clean examples that the model is known to have been trained on. They are scored.
    #[serde(default)]
    pub training_rows: usize,
}

/// Percentages, with 95% intervals that resample passages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// Each metric's value, by name.
    #[serde(rename = "metrics")]
    pub values: BTreeMap<String, f64>,
    /// Each metric's lower and upper bound.
    pub intervals: BTreeMap<String, [f64; 2]>,
}

impl Metrics {
    pub(crate) fn one(name: String, estimate: cvcqa_metrics::Estimate) -> Self {
        Self {
            values: [(name.clone(), estimate.value)].into(),
            intervals: [(name, [estimate.low, estimate.high])].into(),
        }
    }

    pub(crate) fn extend(&mut self, more: Self) {
        self.values.extend(more.values);
        self.intervals.extend(more.intervals);
    }
}

/// One inference's score on one set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The set's name: the clean set's, an attack's, or `no-` followed by the muted variables. The clean
    /// set is `test`, `dev`, `valid` or `train`, or `all` for data without splits.
    pub set: String,
    /// The inference method that produced the answers. In JSON it is `iv` or `mv`; `ct` for a
    /// conventional run or a model from elsewhere; `main` for a debiasing baseline; `hgnn`, `first-k`,
    /// `bm25` or `cross-encoder`; or `given` for answers from elsewhere.
    pub inference: Inference,
    /// The number of examples.
    pub n: usize,
    /// The number of examples whose reply could not be read as an answer. They score 0.
    #[serde(default)]
    pub unreadable: usize,
    /// In an adversarial file, the number of original questions. `f1` and `exact_match` then use each
    /// question's worst variant, and the same names with `_all_rows` are the plain means.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub questions: Option<usize>,
    /// For spans, which scorer was used: `squad-1.1`, `squad-2.0` or `characters`. For pairs with two
    /// labels, how a model's three labels were merged: `argmax-then-merge` or `sum-then-argmax`.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "crate::eval::names::read_optional_name"
    )]
    pub scorer: Option<Name>,
    /// The scores on the set, with their intervals.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// For an attacked set, the score on the same examples before the attack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clean: Option<Metrics>,
    /// For a muted set, the variables that are muted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub muted: Option<View>,
    /// For the main model of a debiasing baseline, the method that trained it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// Whether the model was trained on examples made by this set's kind of attack.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub seen_in_training: bool,
    /// Whether the model was trained on examples of a kind related to this set's attack.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub related_to_training: bool,
    /// For pairs that name their heuristic, the accuracy for each combination of heuristic and label.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cells: Vec<Cell>,
    /// The accuracy or F1 of each example that counts, from 0 to 1, for paired comparisons.
    #[serde(skip)]
    pub marks: Vec<f64>,
    /// The passage number of each of those examples, which is consistent across a report's rows.
    #[serde(skip)]
    pub passages: Vec<usize>,
}

/// The accuracy on the pairs that have one heuristic and one gold label.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cell {
    /// The heuristic's name, as the data gives it.
    pub heuristic: String,
    /// The gold label.
    pub label: Label,
    /// The number of pairs.
    pub n: usize,
    /// The accuracy on these pairs.
    #[serde(flatten)]
    pub metrics: Metrics,
}

/// The mean over the attacked sets of the paired difference from the baseline, in points.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gain {
    /// The model's inference; the baseline uses its default one.
    pub inference: Inference,
    /// The mean gain over the baseline, with its interval.
    #[serde(flatten)]
    pub metrics: Metrics,
}

/// How much of the clean set one attack covers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AttackCoverage {
    /// The attack's name.
    pub attack: String,
    /// The number of examples that the attack changed.
    pub attacked: usize,
    /// The number of examples that the attack skipped, by reason.
    pub skipped: BTreeMap<String, usize>,
}
