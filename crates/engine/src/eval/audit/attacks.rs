//! What a model loses under attack.

use cvcqa_attacks::Attack;
use serde::{Deserialize, Serialize};

use super::finding::{AffectedItem, Finding, FindingKind, MARGIN};
use super::{Clean, remedy};
use crate::Error;
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, pick_examples};
use crate::eval::sets::{Set, SetScores};

/// The score under one attack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AttackScore {
    /// The attacked set's name.
    pub set: String,
    /// The number of questions. In an adversarial file, each counts by its worst variant.
    pub n: usize,
    /// The model's score on the attacked examples.
    pub score: Estimate,
    /// The score on the same examples before the attack; `None` if they have no originals, as in HANS.
    pub clean: Option<Estimate>,
    /// The clean score minus the attacked one.
    pub drop: Estimate,
    /// Whether the model was trained on this kind of attack.
    pub seen_in_training: bool,
    /// Whether the model was trained on examples of a kind related to this attack.
    pub related_to_training: bool,
}

pub(super) fn measure(
    clean: Clean,
    set: &Set,
    scores: &SetScores,
    findings: &mut Vec<Finding>,
) -> Result<AttackScore, Error> {
    let counted = set.counted_examples(&scores.each);
    let original = |index| {
        let (own, at) = set.original(index, clean.set)?;
        Some((
            own,
            if std::ptr::eq(own, set) {
                scores
            } else {
                clean.scores
            },
            at,
        ))
    };
    let paired = counted.iter().map(|&index| {
        let (_, before, at) = original(index)?;
        Some((
            before.each[at].main,
            scores.each[index].main,
            set.passages[index],
        ))
    });
    let score = set.mean(scores, &counted)?;
    let (before, drop) = match paired.collect::<Option<Vec<_>>>() {
        Some(paired) => (
            Some(Estimate::mean(
                paired.iter().map(|&(before, _, passage)| (before, passage)),
            )?),
            Estimate::difference(paired)?,
        ),
        None => (None, clean.score.minus(score)),
    };

    if drop.low > MARGIN {
        let fooled = counted.iter().copied().filter(|&index| {
            let was_right =
                original(index).is_none_or(|(_, before, at)| before.each[at].is_right());
            was_right && !scores.each[index].is_right()
        });
        let case = |index: usize| {
            let example = &set.examples[index];
            let case = original(index).map_or(ExampleReport::new(example), |(own, before, at)| {
                ExampleReport::attacked(example, &own.examples[at]).with("Before", own, before, at)
            });
            case.with("After", set, scores, index)
        };
        let item = |index: usize| {
            AffectedItem::new(
                set.examples[index].id(),
                format!("After the change it {}.", scores.evidence(set, index)),
            )
        };
        let attack = Attack::behind(&set.name);
        findings.push(Finding {
            kind: FindingKind::Attack,
            subject: set.name.clone(),
            title: format!("It is fooled by {} ({})", trick(attack), set.name),
            text: format!(
                "On {} questions its score falls from {:.1} to {:.1}, by {drop} points.",
                counted.len(),
                before.unwrap_or(clean.score).value,
                score.value
            ),
            points: drop,
            cases: pick_examples(&set.examples, fooled.clone())
                .into_iter()
                .map(case)
                .collect(),
            items: fooled.map(item).collect(),
            command: None,
            train_flags: remedy::for_word_matching(clean.model.task()),
        });
    }
    Ok(AttackScore {
        set: set.name.clone(),
        n: counted.len(),
        score,
        clean: before,
        drop,
        seen_in_training: clean.model.exposure().has_seen(&set.name),
        related_to_training: clean.model.exposure().is_related_to(&set.name),
    })
}

fn trick(attack: Option<Attack>) -> &'static str {
    match attack {
        Some(Attack::Adv1) => "an option that answers another question",
        Some(Attack::Adv2) => "two options that answer other questions",
        Some(Attack::Adv3) => "an option that is copied from the passage",
        Some(Attack::Adv4) => "an added sentence that looks like a wrong option",
        Some(Attack::AddSent) => "an added sentence that looks like the question",
        Some(Attack::AddVerb) => "an added sentence that has another verb",
        Some(Attack::Echo) => "a node that repeats the question",
        Some(Attack::Lookalike) => "a look-alike node from another document",
        _ => "examples that were written to defeat shortcuts",
    }
}
