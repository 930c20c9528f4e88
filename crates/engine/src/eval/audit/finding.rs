//! The findings that an audit reports.

use serde::{Deserialize, Serialize};

use crate::eval::estimate::Estimate;
use crate::eval::example_report::ExampleReport;

/// An effect is reported when its whole interval is above this many points.
pub(super) const MARGIN: f64 = 3.0;
/// With fewer passages, nothing is inferred about a model or a rule.
pub(super) const FEWEST_PASSAGES: usize = 10;

/// Something that an audit found wrong.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The test that produced the finding.
    pub kind: FindingKind,
    /// The muted view, attacked set, slicing or heuristic that the finding is about.
    pub subject: String,
    /// A summary of the finding in a few words.
    pub title: String,
    /// A description of the finding, with the measured numbers.
    pub text: String,
    /// The size of the effect in points, which findings are ordered by.
    pub points: Estimate,
    /// A few examples that illustrate the finding.
    pub cases: Vec<ExampleReport>,
    /// Every example that the finding affects.
    #[serde(default)]
    pub items: Vec<AffectedItem>,
    /// The `train` flags that address the finding. It is empty if training cannot help.
    pub train_flags: Vec<String>,
    /// The whole `train` command with those flags. The `cvcqa` library fills it in, since it knows the data.
    pub command: Option<String>,
}

/// One example that a finding affects.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AffectedItem {
    /// The example's id.
    pub id: String,
    /// One sentence that says how the example is affected.
    pub evidence: String,
}

impl AffectedItem {
    pub(crate) fn new(id: impl Into<String>, evidence: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            evidence: evidence.into(),
        }
    }
}

/// The tests of an audit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The model is not clearly better than chance, so the other tests say little.
    Chance,
    /// The model keeps much of its score when a variable is muted.
    Muted,
    /// An attack lowers the model's score.
    Attack,
    /// The model does worse on one slice of the set.
    Slice,
    /// The model is overconfident: its confidence exceeds its accuracy.
    Calibration,
    /// A rule that understands nothing beats chance on the data.
    Heuristic,
    /// The data asks some questions more than once.
    Duplicates,
    /// Two splits share passages.
    Leak,
    /// The model misses answers in sentences that restate the question.
    OverCorrection,
    /// Typos or an added passage lower the score.
    Perturbation,
    /// The model's choice depends on the order of the options.
    OptionOrder,
    /// Some words of the options or the hypothesis predict the answer.
    GiveawayWords,
    /// Some questions contain their own answer.
    AnswerInQuestion,
    /// Some examples, or passages of two splits, are nearly the same.
    NearDuplicates,
}

/// Sorts findings by severity. A change that makes a model fail shows what it relies on, so such
/// findings outrank muting and slices, which partly reflect the data.
pub(super) fn worst_first(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| b.points.value.total_cmp(&a.points.value));
    findings.sort_by_key(|finding| match finding.kind {
        FindingKind::Chance => 0,
        FindingKind::Muted | FindingKind::Slice | FindingKind::Calibration => 2,
        _ => 1,
    });
    findings
}
