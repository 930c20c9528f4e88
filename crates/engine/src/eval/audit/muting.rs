//! What a model still scores when a variable is taken away.
//!
//! It is a finding if the muted score's lead over chance has its whole interval above 3 points, and is a
//! third or more of the clean score's lead. Muting stop words never raises one.

use serde::{Deserialize, Serialize};

use super::finding::{AffectedItem, Finding, FindingKind, MARGIN};
use super::{Clean, chance, remedy};
use crate::Error;
use crate::config::View;
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, pick_examples, quoted};
use crate::eval::sets::SetScores;

/// A variable is hardly needed if this share of the lead over chance is kept without it.
const KEPT: f64 = 1.0 / 3.0;

/// The score with some variables muted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MutedScore {
    /// The variables that are muted.
    pub muted: View,
    /// The model's score with those variables muted.
    pub score: Estimate,
    /// The muted score minus the chance score.
    pub over_chance: Estimate,
}

pub(super) fn measure(
    clean: Clean,
    scores: &SetScores,
    chances: &[f64],
    findings: &mut Vec<Finding>,
) -> Result<MutedScore, Error> {
    let (set, view) = (clean.set, scores.muted.unwrap_or_default());
    let all = Vec::from_iter(0..chances.len());
    let paired = |&index: &usize| (scores.each[index].main, chances[index], set.passages[index]);
    let score = set.mean(scores, &all)?;
    let over_chance = Estimate::difference(all.iter().map(paired))?;

    let chance = chance::percentage(chances);
    let lead = clean.score.value - chance;
    // Stop words are not meant to matter.
    if view != View::NO_STOP_WORDS && over_chance.low > MARGIN && over_chance.value >= KEPT * lead {
        let lacking = view.in_words();
        let kept = if over_chance.value < lead {
            format!("{:.0}%", 100.0 * over_chance.value / lead)
        } else {
            "all".into()
        };
        let solved = all
            .iter()
            .copied()
            .filter(|&index| scores.each[index].is_right());
        let item = |index: usize| {
            AffectedItem::new(
                set.examples[index].id(),
                format!(
                    "Without {lacking} it rightly answers {}.",
                    quoted(scores.answer_text(set, index))
                ),
            )
        };
        let case = |index: usize| {
            let example = &set.examples[index];
            let muted = view
                .apply(example)
                .ok()
                .filter(|muted| muted.question() != example.question());
            ExampleReport {
                muted_question: muted.map(|muted| muted.question().into()),
                ..ExampleReport::new(example)
            }
            .with("With everything", set, clean.scores, index)
            .with(&format!("Without {lacking}"), set, scores, index)
        };
        findings.push(Finding {
            kind: FindingKind::Muted,
            subject: view.to_string(),
            title: format!("It answers without {lacking}"),
            text: format!(
                "Without {lacking} it scores {score}, against {:.1} with everything and {chance:.1} by chance. So it keeps {kept} of its lead over chance.",
                clean.score.value
            ),
            points: over_chance,
            cases: pick_examples(&set.examples, solved.clone()).into_iter().map(case).collect(),
            items: solved.map(item).collect(),
            command: None,
            train_flags: remedy::for_muted(clean.model.task(), view),
        });
    }
    Ok(MutedScore {
        muted: view,
        score,
        over_chance,
    })
}
