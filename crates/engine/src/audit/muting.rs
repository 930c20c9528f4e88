//! What a model still scores when a variable is taken away.

use serde::Serialize;

use super::finding::MARGIN;
use super::{Clean, Finding, FindingKind, chance, remedy};
use crate::case::{SHOWN, few};
use crate::evaluation::Marks;
use crate::{Case, Error, Figure, View};

/// A variable is hardly needed if this share of the lead over chance is kept without it.
const KEPT: f64 = 1.0 / 3.0;

/// The score with some variables muted.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MutedScore {
    /// What is muted.
    pub muted: View,
    /// The score.
    pub score: Figure,
    /// The score less chance.
    pub over_chance: Figure,
}

pub(super) fn measure(
    clean: Clean,
    marks: &Marks,
    chances: &[f64],
    findings: &mut Vec<Finding>,
) -> Result<MutedScore, Error> {
    let (set, view) = (clean.set, marks.muted.unwrap_or_default());
    let all = Vec::from_iter(0..chances.len());
    let paired = |&index: &usize| (marks.each[index].main, chances[index], set.passages[index]);
    let (score, over_chance) = (
        set.score(marks, &all)?,
        Figure::difference(all.iter().map(paired))?,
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
            cases: cases(clean, marks, &format!("Without {lacking}")),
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
fn cases(Clean { set, marks, .. }: Clean, muted: &Marks, title: &str) -> Vec<Case> {
    let examples = &set.examples;
    let unchanged = |right| {
        let indices = (0..examples.len()).filter(|&index| {
            let [full, muted] =
                [marks, muted].map(|of| of.predictions[index].to_answer(&examples[index]));
            full == muted && marks.each[index].is_right() == right
        });
        few(examples, indices)
    };
    let case = |index: usize| {
        Case::new(&examples[index])
            .with("With everything", examples, marks, index)
            .with(title, examples, muted, index)
    };
    [false, true]
        .into_iter()
        .flat_map(unchanged)
        .take(SHOWN)
        .map(case)
        .collect()
}
