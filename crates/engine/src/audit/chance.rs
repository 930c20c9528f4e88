//! What guessing would score.

use cvcqa_data::text::words;
use cvcqa_data::{Answer, Example, Label, SpanExample};

use super::{Clean, Finding, FindingKind, remedy};
use crate::case::few;
use crate::evaluation::Set;
use crate::marking::Marker;
use crate::{Case, Error, Figure};

/// The most places at which a span is tried.
const PLACES: usize = 256;

/// The expected mark of each example under the best way to guess: a random option, the commonest
/// label, and for spans and nodes a random answer of the gold's size, no answer, or every node.
pub(super) fn of_each(set: &Set) -> Vec<f64> {
    let each = |mark: &dyn Fn(&Example) -> f64| Vec::from_iter(set.examples.iter().map(mark));
    let always = |answer: Answer| each(&|example| set.marker.mark(example, &answer).main);
    let at_random = each(&|example| match example {
        Example::Choice(choice) => 1.0 / choice.options.len() as f64,
        Example::Span(span) => of_span(set.marker, example, span),
        Example::Select(page) => {
            page.selected.as_ref().map_or(0, Vec::len) as f64 / page.document.len().max(1) as f64
        }
        _ => 0.0,
    });
    let constants = match set.marker {
        Marker::Choice => Vec::new(),
        Marker::Pair(_) => Label::THREE
            .map(|label| Answer::Text(label.to_string()))
            .into(),
        _ => vec![Answer::None],
    };
    let better = |best: Vec<f64>, next: Vec<f64>| {
        if percentage(&next) > percentage(&best) {
            next
        } else {
            best
        }
    };
    let every_node = |example: &Example| {
        let all = example
            .as_select()
            .map(|page| Answer::Nodes((0..page.document.len()).collect()));
        all.map_or(0.0, |all| set.marker.mark(example, &all).main)
    };
    constants
        .into_iter()
        .map(always)
        .chain([each(&every_node)])
        .fold(at_random, better)
}

pub(super) fn percentage(chances: &[f64]) -> f64 {
    100.0 * chances.iter().sum::<f64>() / chances.len() as f64
}

fn of_span(marker: Marker, example: &Example, span: &SpanExample) -> f64 {
    let Some(gold) = span.answers.iter().flatten().next() else {
        return 0.0;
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
    let Clean {
        set,
        marks,
        score,
        model,
    } = clean;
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
        train_flags: remedy::longer(model),
    }))
}
