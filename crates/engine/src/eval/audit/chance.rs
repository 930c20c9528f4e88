//! What guessing would score.

use super::finding::{Finding, FindingKind};
use super::{Clean, remedy};
use crate::Error;
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, pick_examples};
use crate::eval::sets::Set;

/// Returns the expected score of each example under the best way to guess: a random option, the
/// commonest label, and for spans and nodes a random answer of the gold's size, no answer, or every
/// node.
pub(super) fn of_each(set: &Set) -> Vec<f64> {
    let guesses = Vec::from_iter(
        set.examples
            .iter()
            .map(|example| set.scorer.guesses(example)),
    );
    let ways = (0..guesses[0].len()).map(|way| Vec::from_iter(guesses.iter().map(|own| own[way])));
    let better = |best: Vec<f64>, next: Vec<f64>| {
        if percentage(&next) > percentage(&best) {
            next
        } else {
            best
        }
    };
    ways.reduce(better).expect("every task has a way to guess")
}

pub(super) fn percentage(chances: &[f64]) -> f64 {
    100.0 * chances.iter().sum::<f64>() / chances.len() as f64
}

/// Reports a model that is not clearly better than chance, since guessing passes every other test.
pub(super) fn finding(clean: Clean, chances: &[f64]) -> Result<Option<Finding>, Error> {
    let Clean {
        set,
        scores,
        score,
        model,
    } = clean;
    let all = 0..chances.len();
    let paired = |index: usize| (scores.each[index].main, chances[index], set.passages[index]);
    if Estimate::difference(all.clone().map(paired))?.low > 0.0 {
        return Ok(None);
    }
    let wrong = pick_examples(
        &set.examples,
        all.clone().filter(|&index| !scores.each[index].is_right()),
    );
    let case = |index: usize| {
        ExampleReport::new(&set.examples[index]).with("The model", set, scores, index)
    };
    Ok(Some(Finding {
        kind: FindingKind::Chance,
        subject: set.name.clone(),
        title: "It is not clearly better than guessing".into(),
        text: format!(
            "It scores {score}, and chance is {:.1}. Until it has learned the task, or the sample is larger, the other tests say little.",
            percentage(chances)
        ),
        points: Estimate::mean(
            all.map(|index| (1.0 - scores.each[index].main, set.passages[index])),
        )?,
        cases: wrong.into_iter().map(case).collect(),
        items: clean.wrong_items(0..chances.len()),
        command: None,
        train_flags: remedy::longer(model),
    }))
}
