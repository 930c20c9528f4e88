//! What a model still scores when a variable is taken away.

use serde::{Deserialize, Serialize};

use super::finding::{Finding, FindingKind, MARGIN};
use super::{Clean, chance, remedy};
use crate::Error;
use crate::config::View;
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, SHOWN, pick_examples};
use crate::eval::sets::SetScores;

/// A variable is hardly needed if this share of the lead over chance is kept without it.
const KEPT: f64 = 1.0 / 3.0;

/// The score with some variables muted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MutedScore {
    /// What is muted.
    pub muted: View,
    /// The score.
    pub score: Estimate,
    /// The score less chance.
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
    let (score, over_chance) = (
        set.mean(scores, &all)?,
        Estimate::difference(all.iter().map(paired))?,
    );

    let chance = chance::percentage(chances);
    let lead = clean.score.value - chance;
    // Stop words are not meant to matter.
    if view != View::NO_STOP_WORDS && over_chance.low > MARGIN && over_chance.value >= KEPT * lead {
        let lacking = view.in_words();
        let kept = match over_chance.value < lead {
            true => format!("{:.0}%", 100.0 * over_chance.value / lead),
            false => "all".into(),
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
            cases: cases(clean, scores, &format!("Without {lacking}")),
            items: Vec::new(),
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

/// Answers that muting does not change: the wrong ones, in which the shortcut does harm, come first.
fn cases(Clean { set, scores, .. }: Clean, muted: &SetScores, title: &str) -> Vec<ExampleReport> {
    let examples = &set.examples;
    let unchanged = |right| {
        let indices = (0..examples.len()).filter(|&index| {
            scores.responses[index].answer == muted.responses[index].answer
                && scores.each[index].is_right() == right
        });
        pick_examples(examples, indices)
    };
    let case = |index: usize| {
        ExampleReport::new(&examples[index])
            .with("With everything", examples, scores, index)
            .with(title, examples, muted, index)
    };
    [false, true]
        .into_iter()
        .flat_map(unchanged)
        .take(SHOWN)
        .map(case)
        .collect()
}
