//! Answering from pages. A span model can do so too, and no answer is ever a bare heading.

use std::collections::BTreeSet;

use cvcqa_data::{Example, NodeKind, Page, SpanExample, Task};

use super::Model;
use crate::predict::inference::Inference;
use crate::predict::output::{nodes_at, page_of};
use crate::task::{Candidate, Cutoff, Prediction, SpanPrediction};
use crate::{Error, Observer, Stage};

/// How many more spans are decoded, to stand in for those in headings.
const SPARE_SPANS: usize = 20;

impl Model {
    /// Implements [`Self::predict`] for the case where some of the examples were built from pages.
    pub(super) fn predict_on_pages(
        &self,
        examples: &[Example],
        inference: Inference,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Prediction>, Error> {
        let mut model = self.clone();
        let mut inputs = examples.to_vec();
        if self.task() == Task::Span {
            model.decoding.candidates = self.decoding.candidates.saturating_add(SPARE_SPANS);
            for input in inputs.iter_mut().filter(|input| page_of(input).is_some()) {
                *input =
                    SpanExample::new(input.id(), input.passage(), input.question(), None).into();
            }
        }
        let mut predictions =
            model.predict_set(("input", &inputs), inference, Stage::Prediction, observer)?;
        for (example, prediction) in examples.iter().zip(&mut predictions) {
            match (prediction, page_of(example)) {
                (Prediction::Select(nodes), Some(page)) => {
                    nodes.selected = choose_nodes(page, &nodes.scores, self.cutoff(inference));
                }
                (Prediction::Span(spans), page) => {
                    if let Some(page) = page {
                        drop_spans_in_headings(page, spans);
                    }
                    spans.candidates.truncate(self.decoding.candidates);
                }
                _ => {}
            }
        }
        Ok(predictions)
    }
}

/// Chooses the best nodes as `cutoff` does, except that a heading gives its place to the first text
/// of its section that is not yet chosen. The heading is added only if there is still room at the end.
fn choose_nodes(page: &Page, scores: &[f32], cutoff: Cutoff) -> Vec<usize> {
    let mut ranked = Vec::from_iter((0..scores.len()).filter(|&it| scores[it] > cutoff.threshold));
    ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let mut chosen = BTreeSet::new();
    let mut headings = Vec::new();
    for index in ranked {
        if chosen.len() == cutoff.keep {
            break;
        }
        if !is_heading(page, index) {
            chosen.insert(index);
        } else if section_text(page, index).next().is_some() {
            chosen.extend(section_text(page, index).find(|node| !chosen.contains(node)));
            headings.push(index);
        }
    }
    let room = cutoff.keep - chosen.len();
    chosen.extend(headings.into_iter().take(room));
    chosen.into_iter().collect()
}

/// Lists the nodes with text between a heading and the end of its section.
fn section_text(page: &Page, heading: usize) -> impl Iterator<Item = usize> {
    let is_in_section = move |&index: &usize| {
        !is_heading(page, index)
            && page.heading(index) == page.heading(heading)
            && page.file(index) == page.file(heading)
    };
    let has_text = move |&index: &usize| {
        page.document()
            .get(index)
            .is_some_and(|it| !it.text.is_empty())
    };
    let later = heading + 1..page.document().len();
    later.take_while(is_in_section).filter(has_text)
}

/// Drops the spans in headings, and those that run from one passage of an excerpt into another.
fn drop_spans_in_headings(page: &Page, spans: &mut SpanPrediction) {
    let no_answer = Candidate {
        range: None,
        probability: 0.0,
        ..spans.best().clone()
    };
    spans.candidates.retain(|span| {
        let Some(bytes) = &span.range else {
            return true;
        };
        let (nodes, _) = nodes_at(page.document(), bytes);
        let are_neighbours = |pair: &[usize]| {
            page.source_index(pair[0]) + 1 == page.source_index(pair[1])
                && page.file(pair[0]) == page.file(pair[1])
        };
        !nodes.iter().any(|&index| is_heading(page, index)) && nodes.windows(2).all(are_neighbours)
    });
    if spans.candidates.is_empty() {
        spans.candidates.push(no_answer);
    }
}

fn is_heading(page: &Page, index: usize) -> bool {
    let node = page.document().get(index);
    node.is_some_and(|node| node.kind == NodeKind::Heading)
}
