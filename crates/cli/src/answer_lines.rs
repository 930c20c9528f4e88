//! Predictions as the lines that `predict` writes.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use cvcqa_data::{ChoiceExample, Document, Example, Label, NodeKind, Page, Place, SelectExample};
use cvcqa_engine::{Candidate, ChoicePrediction, Prediction, SelectPrediction};
use serde::Serialize;

/// With `top_k`, the line lists that many candidates too. `page` is what the example was made of.
pub(crate) fn line(
    example: &Example,
    prediction: &Prediction,
    top_k: Option<usize>,
    page: Option<&Page>,
) -> Result<String> {
    Ok(match (example, prediction) {
        (Example::Choice(example), Prediction::Choice(prediction)) => {
            serde_json::to_string(&ChoiceLine::new(example, prediction, top_k))?
        }
        (Example::Span(example), Prediction::Span(prediction)) => {
            let span = |candidate| Span::new(&example.passage, candidate);
            let chosen = span(prediction.best());
            let reason = match example.passage.trim() {
                "" => "the passage is empty",
                _ => "the model finds no answer in the passage",
            };
            serde_json::to_string(&SpanLine {
                id: &example.id,
                reason: chosen.answer.is_none().then_some(reason),
                chosen,
                candidates: top_k.map(|_| prediction.candidates().iter().map(span).collect()),
            })?
        }
        (Example::Select(example), Prediction::Select(prediction)) => {
            serde_json::to_string(&SelectLine::new(example, prediction, top_k, page))?
        }
        (Example::Pair(example), Prediction::Pair(prediction)) => {
            let labels = Label::THREE
                .iter()
                .zip(prediction.probabilities.iter().copied());
            let mut ranking: Vec<_> = labels
                .map(|(&answer, score)| Labelled { answer, score })
                .collect();
            ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
            serde_json::to_string(&PairLine {
                id: &example.id,
                answer: prediction.label,
                score: ranking[0].score,
                probabilities: ranking
                    .iter()
                    .map(|each| (each.answer, each.score))
                    .collect(),
                candidates: top_k.map(|count| ranking.into_iter().take(count).collect()),
            })?
        }
        _ => bail!("the answer to {} is of another task", example.id()),
    })
}

#[derive(Serialize)]
struct ChoiceLine<'a> {
    id: &'a str,
    #[serde(flatten)]
    chosen: Choice<'a>,
    probabilities: &'a [f32],
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<Vec<Choice<'a>>>,
}

#[derive(Serialize)]
struct Choice<'a> {
    answer: &'a str,
    score: f32,
    index: usize,
}

impl<'a> ChoiceLine<'a> {
    fn new(
        example: &'a ChoiceExample,
        prediction: &'a ChoicePrediction,
        top_k: Option<usize>,
    ) -> Self {
        let probabilities = &prediction.probabilities;
        let choice = |index: usize| Choice {
            answer: &example.options[index],
            score: probabilities[index],
            index,
        };
        let candidates = top_k.map(|count| {
            let mut candidates: Vec<_> = (0..probabilities.len()).map(choice).collect();
            candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
            candidates.truncate(count);
            candidates
        });
        Self {
            id: &example.id,
            chosen: choice(prediction.index),
            probabilities,
            candidates,
        }
    }
}

#[derive(Serialize)]
struct PairLine<'a> {
    id: &'a str,
    answer: Label,
    score: f32,
    probabilities: BTreeMap<Label, f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<Vec<Labelled>>,
}

#[derive(Serialize)]
struct Labelled {
    answer: Label,
    score: f32,
}

#[derive(Serialize)]
struct SpanLine<'a> {
    id: &'a str,
    #[serde(flatten)]
    chosen: Span<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<Vec<Span<'a>>>,
}

#[derive(Serialize)]
struct Span<'a> {
    answer: Option<&'a str>,
    score: f32,
    probability: f32,
    start: Option<usize>,
    end: Option<usize>,
    unit: &'static str,
}

impl<'a> Span<'a> {
    fn new(passage: &'a str, candidate: &Candidate) -> Self {
        let code_points = |byte| passage[..byte].chars().count();
        let range = candidate.range.as_ref();
        Self {
            answer: range.map(|range| &passage[range.clone()]),
            score: candidate.score,
            probability: candidate.probability,
            start: range.map(|range| code_points(range.start)),
            end: range.map(|range| code_points(range.end)),
            unit: "code point",
        }
    }
}

#[derive(Serialize)]
struct SelectLine<'a> {
    id: &'a str,
    answer: Option<String>,
    /// The best node's, chosen or not.
    score: Option<f32>,
    selected: &'a [usize],
    nodes: Vec<NodeLine<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<Vec<NodeLine<'a>>>,
}

impl<'a> SelectLine<'a> {
    fn new(
        SelectExample { id, document, .. }: &'a SelectExample,
        SelectPrediction {
            selected, scores, ..
        }: &'a SelectPrediction,
        top_k: Option<usize>,
        page: Option<&Page>,
    ) -> Self {
        let node = |&index: &usize| NodeLine {
            score: Some(scores[index]),
            ..NodeLine::new(document, index, page)
        };
        let mut ranking = Vec::from_iter(0..scores.len());
        ranking.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let reason = match document.is_empty() {
            true => "the document is empty",
            false => "no node scores above the threshold",
        };
        Self {
            id,
            answer: (!selected.is_empty()).then(|| document.text_of(selected)),
            score: ranking.first().map(|&best| scores[best]),
            selected,
            nodes: selected.iter().map(node).collect(),
            reason: selected.is_empty().then_some(reason),
            candidates: top_k.map(|count| ranking.iter().take(count).map(node).collect()),
        }
    }
}

/// A node, as `segment` and `predict` write it.
#[derive(Serialize)]
pub(crate) struct NodeLine<'a> {
    index: usize,
    text: &'a str,
    kind: NodeKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

impl<'a> NodeLine<'a> {
    pub(crate) fn new(document: &'a Document, index: usize, page: Option<&Page>) -> Self {
        let node = document.get(index).expect("the index is a node's");
        let (path, line) = match page.and_then(|page| page.place(index)) {
            Some(Place::Path(path)) => (Some(path), None),
            Some(Place::Line(line)) => (None, Some(line)),
            _ => (None, None),
        };
        Self {
            index,
            text: node.text,
            kind: node.kind,
            score: None,
            path,
            line,
        }
    }
}
