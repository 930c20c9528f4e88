//! Scoring answers to examples that share their passages.

use std::collections::HashMap;
use std::sync::Arc;

use cvcqa_data::{Answer, Example, SharedExamples, SpanExample, Task};
use cvcqa_metrics::SpanScorer;

use super::evaluation::{describe, rows};
use super::report::Report;
use super::sets::Set;
use crate::Error;
use crate::predict::Inference;
use crate::task::{Merge, Response, Scorer, scorer_for};

/// Gives the same report as [`score_answers`](super::score_answers), and reads each passage once
/// however many questions share it.
pub fn score_shared_answers(
    set: &str,
    examples: &SharedExamples,
    answers: &[Option<Answer>],
) -> Result<Report, Error> {
    // An answer is compared with the gold one, so scoring it needs no passage.
    let mut bare = Vec::from_iter(
        examples
            .without_passages()
            .map(|(example, _)| example.clone()),
    );
    let mut report = describe(set, &bare)?;
    let responses = (0..bare.len())
        .filter(|&index| bare[index].is_labelled())
        .map(|index| answers.get(index).cloned().flatten())
        .map(|answer| answer.map_or_else(Response::default, Response::from))
        .collect();

    bare.retain(Example::is_labelled);
    let labelled = examples.clone().filter(Example::is_labelled);
    let scorer = choose_scorer(&labelled, &bare);
    let groups = labelled.groups();
    // A variant takes its original's number, so the numbers that are left are made consecutive.
    let mut numbers = HashMap::new();
    let set = Set::numbered(set, bare, scorer, |index, _| {
        let next = numbers.len();
        *numbers.entry(groups[index]).or_insert(next)
    });
    let scores = set.score(0, Inference::Given, None, responses);
    report.results = rows(&[scores], &[set])?;
    Ok(report)
}

/// Chooses the scorer. Only for spans does it depend on the passages, whose script decides tokenisation.
fn choose_scorer(examples: &SharedExamples, bare: &[Example]) -> Arc<dyn Scorer> {
    if bare[0].task() != Task::Span {
        return scorer_for(bare, Merge::Argmax);
    }
    let passages = Vec::from_iter(examples.passages());
    let mut numbers = Vec::from_iter(examples.without_passages().map(|(_, number)| number));
    // A passage that is repeated in a row is scanned once.
    numbers.sort_unstable();
    let mut spans = bare.iter().flat_map(Example::as_span);
    Arc::new(SpanScorer::choose(
        numbers.into_iter().map(|number| passages[number]),
        spans.any(SpanExample::is_unanswerable),
    ))
}
