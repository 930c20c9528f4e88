//! Calibration: whether a model's confidence matches its accuracy.
//!
//! Rules and taggers have no confidence, and so no calibration.

use cvcqa_data::Example;
use serde::{Deserialize, Serialize};

use super::finding::{AffectedItem, Finding, FindingKind, MARGIN};
use super::{Clean, remedy};
use crate::Error;
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, SHOWN};
use crate::task::Prediction;

const BINS: usize = 5;

/// How well a model's confidence matches its accuracy. An answer is a choice, a label or an exact span,
/// or the likelier of yes and no for one node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Calibration {
    /// The answers grouped into five equal ranges of confidence. Empty bins are omitted.
    pub bins: Vec<Bin>,
    /// The mean confidence minus the accuracy.
    pub overconfidence: Estimate,
    /// The expected calibration error: the bins' gaps, weighted by size. Its interval takes each
    /// gap's sign as given.
    pub error: Estimate,
}

/// A group of answers with similar confidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bin {
    /// The number of answers in the bin.
    pub n: usize,
    /// The mean confidence of the answers, as a percentage.
    pub confidence: f64,
    /// The percentage of the answers that are correct.
    pub accuracy: Estimate,
}

#[derive(Clone, Copy)]
struct Confidence {
    confidence: f64,
    /// 1 if the answer is correct, otherwise 0.
    right: f64,
    example: usize,
}

/// Measures calibration. Returns `None` if no answer has a confidence.
pub(super) fn measure(
    clean: Clean,
    findings: &mut Vec<Finding>,
) -> Result<Option<Calibration>, Error> {
    let Clean { set, scores, .. } = clean;
    let mut claims: Vec<_> = (0..set.examples.len())
        .flat_map(|index| claims(clean, index))
        .collect();
    if claims.is_empty() {
        return Ok(None);
    }
    claims.sort_by(|a, b| a.confidence.total_cmp(&b.confidence));
    let paired = |claim: &Confidence| (claim.confidence, claim.right, set.passages[claim.example]);
    let bin_of = |claim: &Confidence| ((claim.confidence * BINS as f64) as usize).min(BINS - 1);
    let (mut bins, mut gaps) = (Vec::new(), Vec::new());
    for own in claims.chunk_by(|a, b| bin_of(a) == bin_of(b)) {
        let confidence =
            100.0 * own.iter().map(|claim| claim.confidence).sum::<f64>() / own.len() as f64;
        let accuracy = Estimate::mean(
            own.iter()
                .map(paired)
                .map(|(_, right, passage)| (right, passage)),
        )?;
        gaps.extend(own.iter().map(paired).map(|(sure, right, passage)| {
            if confidence >= accuracy.value {
                (sure, right, passage)
            } else {
                (right, sure, passage)
            }
        }));
        bins.push(Bin {
            n: own.len(),
            confidence,
            accuracy,
        });
    }

    let overconfidence = Estimate::difference(claims.iter().map(paired))?;
    if overconfidence.low > MARGIN {
        let mut shown = std::collections::HashSet::new();
        let surest = claims
            .iter()
            .rev()
            .filter(|claim| claim.right == 0.0 && shown.insert(claim.example));
        let surest = Vec::from_iter(surest.filter(|claim| claim.confidence > 0.5));
        let item = |claim: &&Confidence| {
            AffectedItem::new(
                set.examples[claim.example].id(),
                format!(
                    "With {:.0}% confidence it {}.",
                    100.0 * claim.confidence,
                    scores.evidence(set, claim.example)
                ),
            )
        };
        let case = |&Confidence {
                        confidence,
                        example,
                        ..
                    }: &Confidence| {
            let by = format!("{:.0}% sure", 100.0 * confidence);
            ExampleReport::new(&set.examples[example]).with(&by, set, scores, example)
        };
        findings.push(Finding {
            kind: FindingKind::Calibration,
            subject: set.name.clone(),
            title: "It is surer than it is right".into(),
            text: format!("Its confidence is {overconfidence} points above its accuracy, so its scores overstate how far an answer can be trusted."),
            points: overconfidence,
            cases: surest.iter().copied().take(SHOWN).map(case).collect(),
            items: surest.iter().map(item).collect(),
            command: None,
            train_flags: remedy::for_overconfidence(clean.model.task()),
        });
    }
    let mut error = Estimate::difference(gaps)?;
    error.low = error.low.max(0.0);
    Ok(Some(Calibration {
        bins,
        overconfidence,
        error,
    }))
}

fn claims(Clean { set, scores, .. }: Clean, example: usize) -> Vec<Confidence> {
    let claim = |confidence: f32, right: f64| Confidence {
        confidence: confidence.clamp(0.0, 1.0).into(),
        right,
        example,
    };
    let response = &scores.responses[example];
    let (Example::Select(page), Some(Prediction::Select(nodes))) =
        (&set.examples[example], &response.prediction)
    else {
        let confidence = response
            .confidence
            .filter(|confidence| confidence.is_finite());
        return Vec::from_iter(
            confidence.map(|confidence| claim(confidence, scores.each[example].exact)),
        );
    };
    let gold = page.selected.as_deref().unwrap_or_default();
    let of_node = |(node, &yes): (usize, &f32)| {
        let is_right = (yes > 0.5) == gold.binary_search(&node).is_ok();
        claim(yes.max(1.0 - yes), is_right.into())
    };
    nodes.scores.iter().enumerate().map(of_node).collect()
}
