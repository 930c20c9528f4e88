//! Whether a model has merely learned to avoid sentences that resemble the question.

use cvcqa_attacks::{OVER_CORRECTION, over_correction_probe};
use cvcqa_data::text::BuiltInTagger;

use super::attacks::AttackScore;
use super::finding::{Finding, FindingKind};
use super::{Clean, attacks, remedy};
use crate::Error;
use crate::eval::sets::{Set, SetScores};

/// `None` if no example can be restated.
pub(super) fn probe(clean: &Set) -> Option<Set> {
    let restated = over_correction_probe(&clean.examples, &BuiltInTagger::new());
    (!restated.examples.is_empty()).then(|| clean.changed(OVER_CORRECTION, restated))
}

/// It is measured as an attack is, and its finding has other words.
pub(super) fn measure(
    clean: Clean,
    set: &Set,
    scores: &SetScores,
    findings: &mut Vec<Finding>,
) -> Result<AttackScore, Error> {
    let mut own = Vec::new();
    let score = attacks::measure(clean, set, scores, &mut own)?;
    findings.extend(own.into_iter().map(|finding| Finding {
        kind: FindingKind::OverCorrection,
        title: "It misses an answer whose sentence restates the question".into(),
        train_flags: remedy::for_word_matching(clean.model.task()),
        ..finding
    }));
    Ok(score)
}
