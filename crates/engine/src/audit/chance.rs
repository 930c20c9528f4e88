//! What guessing would score.

use cvcqa_data::text::words;
use cvcqa_data::{Answer, Example, SpanExample};

use super::{Clean, Finding, FindingKind, finding::flags};
use crate::case::few;
use crate::evaluation::Set;
use crate::marking::Marker;
use crate::{Case, Error, Figure};

/// The most places at which a span is tried.
const PLACES: usize = 256;

/// The expected mark of a guess at each example. Spans and nodes are given the gold's size, so
/// where there is no answer the guess is right.
pub(super) fn of_each(set: &Set) -> Vec<f64> {
    let chance = |example: &Example| match example {
        Example::Choice(choice) => 1.0 / choice.options.len() as f64,
        Example::Span(span) => of_span(set.marker, example, span),
        Example::Select(page) => match page.selected.as_ref().map_or(0, Vec::len) {
            0 => 1.0,
            gold => gold as f64 / page.document.len() as f64,
        },
        _ if matches!(set.marker, Marker::Pair(Some(_))) => 1.0 / 2.0,
        _ => 1.0 / 3.0,
    };
    set.examples.iter().map(chance).collect()
}

pub(super) fn percentage(chances: &[f64]) -> f64 {
    100.0 * chances.iter().sum::<f64>() / chances.len() as f64
}

fn of_span(marker: Marker, example: &Example, span: &SpanExample) -> f64 {
    let Some(gold) = span.answers.iter().flatten().next() else {
        return 1.0;
    };
    let all = words(&span.passage);
    let length = words(&gold.text).len().min(all.len()).max(1);
    let runs = all
        .windows(length)
        .step_by(all.len().div_ceil(PLACES).max(1));
    let marks: Vec<_> = runs
        .map(|run| Answer::Text(span.passage[run[0].start..run[length - 1].end].into()))
        .map(|guess| marker.mark(example, &guess).main)
        .collect();
    marks.iter().sum::<f64>() / marks.len().max(1) as f64
}

/// A model that only guesses passes every other test.
pub(super) fn finding(clean: Clean, chances: &[f64]) -> Result<Option<Finding>, Error> {
    let Clean { set, marks, score } = clean;
    let all = 0..chances.len();
    let paired = |index: usize| (marks.each[index].main, chances[index], set.passages[index]);
    if Figure::difference(all.clone().map(paired))?.low > 0.0 {
        return Ok(None);
    }
    let wrong = few(
        &set.examples,
        all.clone().filter(|&index| !marks.each[index].is_right()),
    );
    let case = |index: usize| {
        Case::new(&set.examples[index]).with("The model", &set.examples, marks, index)
    };
    Ok(Some(Finding {
        kind: FindingKind::Chance,
        subject: set.name.clone(),
        title: "It is not clearly better than guessing".into(),
        text: format!(
            "It scores {score}, and chance is {:.1}. Until it has learned the task, or the sample is larger, the other tests say little.",
            percentage(chances)
        ),
        points: Figure::mean(all.map(|index| (1.0 - marks.each[index].main, set.passages[index])))?,
        cases: wrong.into_iter().map(case).collect(),
        train_flags: flags("--method ct --epochs 4"),
    }))
}
