//! The changes that every audit tries beside the attacks, and that are measured as attacks are.
//!
//! They are the over-correction probe, typos and a similar passage. Pairs get only the typos. One word of
//! five letters or more is misspelled in each question, and 15% of the other such words.

use cvcqa_attacks::{
    OVER_CORRECTION, SIMILAR_PASSAGE, TYPOS, add_similar_passage, add_typos, over_correction_probe,
};
use cvcqa_data::text::BuiltInTagger;

use super::{AttackScore, Clean, Finding, FindingKind, attacks};
use crate::Error;
use crate::eval::sets::{Set, SetScores};

/// Makes each probe that applies to some example.
pub(super) fn sets(clean: &Set) -> impl Iterator<Item = Set> {
    let examples = &clean.examples;
    let probes = [
        (
            OVER_CORRECTION,
            over_correction_probe(examples, &BuiltInTagger::new()),
        ),
        (TYPOS, add_typos(examples, cvcqa_attacks::DEFAULT_SEED)),
        (
            SIMILAR_PASSAGE,
            add_similar_passage(examples, cvcqa_attacks::DEFAULT_SEED),
        ),
    ];
    let made = probes
        .into_iter()
        .filter(|(_, changed)| !changed.examples.is_empty());
    made.map(|(name, changed)| clean.changed(name, changed))
}

pub(super) fn measure(
    clean: Clean,
    set: &Set,
    scores: &SetScores,
    findings: &mut Vec<Finding>,
) -> Result<AttackScore, Error> {
    let (kind, title) = match &*set.name {
        TYPOS => (
            FindingKind::Perturbation,
            "It is thrown by typos in the question",
        ),
        SIMILAR_PASSAGE => (
            FindingKind::Perturbation,
            "It is distracted by a second passage on a similar topic",
        ),
        _ => (
            FindingKind::OverCorrection,
            "It misses an answer whose sentence restates the question",
        ),
    };
    let mut own = Vec::new();
    let score = attacks::measure(clean, set, scores, &mut own)?;
    for mut finding in own {
        finding.kind = kind;
        finding.title = title.into();
        // Counterfactual examples are not aimed at perturbations.
        finding
            .train_flags
            .retain(|_| kind == FindingKind::OverCorrection);
        findings.push(finding);
    }
    Ok(score)
}
