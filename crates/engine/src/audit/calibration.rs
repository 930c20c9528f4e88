//! Whether a model is right as often as it is sure.

use serde::Serialize;

use super::finding::MARGIN;
use super::{Clean, Finding, FindingKind, remedy};
use crate::case::SHOWN;
use crate::{Case, Error, Figure, Prediction};

const BINS: usize = 5;

/// Confidence against correctness. An answer is a choice, a label or an exact span, or the
/// likelier of yes and no for one node.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Calibration {
    /// The answers by fifths of the range of confidence, without the empty ones.
    pub bins: Vec<Bin>,
    /// The mean confidence less the accuracy.
    pub overconfidence: Figure,
    /// The expected calibration error: the bins' gaps, weighted by size. Its interval takes each
    /// gap's sign as given.
    pub error: Figure,
}

/// Answers of like confidence.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bin {
    /// How many.
    pub n: usize,
    /// Their mean probability, as a percentage.
    pub confidence: f64,
    /// How often they are right.
    pub accuracy: Figure,
}

#[derive(Clone, Copy)]
struct Claim {
    confidence: f64,
    /// 1 or 0.
    right: f64,
    example: usize,
}

/// `None` if there is nothing to be sure of.
pub(super) fn measure(
    clean: Clean,
    findings: &mut Vec<Finding>,
) -> Result<Option<Calibration>, Error> {
    let Clean { set, marks, .. } = clean;
    let mut claims: Vec<_> = (0..set.examples.len())
        .flat_map(|index| claims(clean, index))
        .collect();
    if claims.is_empty() {
        return Ok(None);
    }
    claims.sort_by(|a, b| a.confidence.total_cmp(&b.confidence));
    let paired = |claim: &Claim| (claim.confidence, claim.right, set.passages[claim.example]);
    let bin_of = |claim: &Claim| ((claim.confidence * BINS as f64) as usize).min(BINS - 1);
    let (mut bins, mut gaps) = (Vec::new(), Vec::new());
    for own in claims.chunk_by(|a, b| bin_of(a) == bin_of(b)) {
        let confidence =
            100.0 * own.iter().map(|claim| claim.confidence).sum::<f64>() / own.len() as f64;
        let accuracy = Figure::mean(
            own.iter()
                .map(paired)
                .map(|(_, right, passage)| (right, passage)),
        )?;
        gaps.extend(own.iter().map(paired).map(|(sure, right, passage)| {
            match confidence >= accuracy.value {
                true => (sure, right, passage),
                false => (right, sure, passage),
            }
        }));
        bins.push(Bin {
            n: own.len(),
            confidence,
            accuracy,
        });
    }

    let overconfidence = Figure::difference(claims.iter().map(paired))?;
    if overconfidence.low > MARGIN {
        let mut shown = std::collections::HashSet::new();
        let surest = claims
            .iter()
            .rev()
            .filter(|claim| claim.right == 0.0 && shown.insert(claim.example));
        let case = |&Claim {
                        confidence,
                        example,
                        ..
                    }: &Claim| {
            let by = format!("{:.0}% sure", 100.0 * confidence);
            Case::new(&set.examples[example]).with(&by, &set.examples, marks, example)
        };
        findings.push(Finding {
            kind: FindingKind::Calibration,
            subject: set.name.clone(),
            title: "It is surer than it is right".into(),
            text: format!("Its confidence is {overconfidence} points above its accuracy, so its scores overstate how far an answer can be trusted."),
            points: overconfidence,
            cases: surest.take(SHOWN).map(case).collect(),
            train_flags: remedy::for_overconfidence(clean.model.task()),
        });
    }
    let mut error = Figure::difference(gaps)?;
    error.low = error.low.max(0.0);
    Ok(Some(Calibration {
        bins,
        overconfidence,
        error,
    }))
}

fn claims(Clean { set, marks, .. }: Clean, example: usize) -> Vec<Claim> {
    let claim = |confidence: f32, right: f64| Claim {
        confidence: confidence.clamp(0.0, 1.0).into(),
        right,
        example,
    };
    let mark = marks.each[example];
    let likeliest = |probabilities: &[f32]| probabilities.iter().copied().fold(0.0, f32::max);
    match &marks.predictions[example] {
        Prediction::Choice(choice) => vec![claim(likeliest(&choice.probabilities), mark.main)],
        Prediction::Pair(pair) => vec![claim(likeliest(&pair.probabilities), mark.main)],
        Prediction::Span(span) => vec![claim(span.best().probability, mark.exact)],
        Prediction::Select(nodes) => {
            let page = set.examples[example].as_select();
            let gold = page
                .and_then(|page| page.selected.as_deref())
                .unwrap_or_default();
            let of_node = |(node, &yes): (usize, &f32)| {
                let right = (yes > 0.5) == gold.binary_search(&node).is_ok();
                claim(yes.max(1.0 - yes), right.into())
            };
            nodes.scores.iter().enumerate().map(of_node).collect()
        }
    }
}
