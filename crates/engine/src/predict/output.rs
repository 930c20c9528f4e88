//! Predictions as the JSON records that `predict` writes.

use std::collections::BTreeMap;
use std::ops::Range;

use cvcqa_data::{Document, Example, Label, NodeKind, Page, Place};
use serde::Serialize;

use crate::task::{
    Candidate, ChoicePrediction, PairPrediction, Prediction, SelectPrediction, answer_text,
};

/// An answer with its text. Serialised, it is one line of `predict`'s output.
#[derive(Debug, Clone, Serialize)]
pub struct AnswerRecord {
    id: String,
    #[serde(flatten)]
    best: CandidateRecord,
    #[serde(skip_serializing_if = "Option::is_none")]
    probabilities: Option<Probabilities>,
    /// The reason why there is no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<Candidates>,
}

#[derive(Debug, Clone, Serialize)]
struct CandidateRecord {
    answer: Option<String>,
    score: Option<f32>,
    #[serde(flatten)]
    place: Option<AnswerPlace>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
enum AnswerPlace {
    Option {
        index: usize,
    },
    Span {
        probability: f32,
        start: Option<usize>,
        end: Option<usize>,
        unit: &'static str,
        /// On a page, the nodes that the span is in. The offsets count from the first one's start.
        #[serde(skip_serializing_if = "Option::is_none")]
        nodes: Option<Vec<NodeRecord>>,
    },
    Nodes {
        selected: Vec<usize>,
        nodes: Vec<NodeRecord>,
    },
}

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
enum Probabilities {
    Options(Vec<f32>),
    Labels(BTreeMap<Label, f32>),
}

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
enum Candidates {
    Answers(Vec<CandidateRecord>),
    Nodes(Vec<NodeRecord>),
}

impl AnswerRecord {
    /// Describes the prediction that was made for `example`. With `top_k`, the record lists that many
    /// candidates too. With the `page` that the example was built from, its nodes include their
    /// locations. An example that [knows its page](cvcqa_data::SelectExample::page) needs none.
    pub fn new(
        example: &Example,
        prediction: &Prediction,
        top_k: Option<usize>,
        page: Option<&Page>,
    ) -> Self {
        let page = page.or(page_of(example));
        let mut record = Self {
            id: example.id().into(),
            best: CandidateRecord {
                answer: answer_text(example, &prediction.to_answer(example)),
                score: None,
                place: None,
            },
            probabilities: None,
            reason: None,
            candidates: None,
        };
        match prediction {
            Prediction::Choice(ChoicePrediction {
                index,
                probabilities,
            }) => {
                let option = |index: usize| CandidateRecord {
                    answer: answer_text(example, &cvcqa_data::Answer::Index(index)),
                    score: Some(probabilities[index]),
                    place: Some(AnswerPlace::Option { index }),
                };
                record.probabilities = Some(Probabilities::Options(probabilities.clone()));
                record.best = option(*index);
                record.candidates = top_k.map(|count| {
                    Candidates::Answers(best(probabilities, count).map(option).collect())
                });
            }
            Prediction::Pair(PairPrediction { probabilities, .. }) => {
                let label = |index: usize| CandidateRecord {
                    answer: Some(Label::THREE[index].to_string()),
                    score: Some(probabilities[index]),
                    place: None,
                };
                record.best.score = probabilities.iter().copied().reduce(f32::max);
                record.probabilities = Some(Probabilities::Labels(
                    Label::THREE
                        .into_iter()
                        .zip(probabilities.clone())
                        .collect(),
                ));
                record.candidates = top_k.map(|count| {
                    Candidates::Answers(best(probabilities, count).map(label).collect())
                });
            }
            Prediction::Span(spans) => {
                let passage = example.passage();
                let span =
                    |candidate| CandidateRecord::of_span(passage, candidate, page_of(example));
                record.best = CandidateRecord::of_span(passage, spans.best(), page_of(example));
                record.reason = Some(if passage.trim().is_empty() {
                    "the passage is empty"
                } else {
                    "the model finds no answer in the passage"
                });
                record.candidates = top_k
                    .map(|_| Candidates::Answers(spans.candidates().iter().map(span).collect()));
            }
            Prediction::Select(SelectPrediction { selected, scores }) => {
                let node = |index: usize| {
                    let node = NodeRecord::new(&example.as_select()?.document, index, page)?;
                    Some(NodeRecord {
                        score: Some(scores[index]),
                        ..node
                    })
                };
                let nodes = selected.iter().copied().flat_map(node).collect();
                record.best.score = scores.iter().copied().reduce(f32::max);
                record.best.place = Some(AnswerPlace::Nodes {
                    selected: Vec::from_iter(selected.iter().map(|&it| source_index(page, it))),
                    nodes,
                });
                record.reason = Some(if scores.is_empty() {
                    "the document is empty"
                } else {
                    "no node scores above the threshold"
                });
                record.candidates = top_k
                    .map(|count| Candidates::Nodes(best(scores, count).flat_map(node).collect()));
            }
        }
        record.reason = record.reason.filter(|_| record.best.answer.is_none());
        record
    }

    /// Returns the answer's text, or `None` if the model gives no answer.
    pub fn text(&self) -> Option<&str> {
        self.best.answer.as_deref()
    }

    /// Returns the nodes that were chosen, or on a page those that hold the span.
    pub fn nodes(&self) -> &[NodeRecord] {
        match &self.best.place {
            Some(AnswerPlace::Nodes { nodes, .. }) => nodes,
            Some(AnswerPlace::Span { nodes, .. }) => nodes.as_deref().unwrap_or_default(),
            _ => &[],
        }
    }

    /// Returns the answer's score. For nodes it is the best node's score, whether or not it is chosen.
    pub fn score(&self) -> Option<f32> {
        self.best.score
    }
}

pub(super) fn page_of(example: &Example) -> Option<&Page> {
    example.as_select()?.page()
}

/// Returns the nodes that hold some `bytes` of a document's text, and the byte at which the first starts.
pub(super) fn nodes_at(document: &Document, bytes: &Range<usize>) -> (Vec<usize>, usize) {
    let mut nodes = Vec::new();
    let mut origin = bytes.start;
    let mut start = 0;
    for (index, node) in document.nodes().enumerate() {
        let end = start + node.text.len();
        if start < bytes.end && bytes.start < end {
            nodes.push(index);
            origin = origin.min(start);
        }
        start = end + "\n".len();
    }
    (nodes, origin)
}

fn source_index(page: Option<&Page>, index: usize) -> usize {
    page.map_or(index, |page| page.source_index(index))
}

/// Lists the indices of the highest scores, from the highest down.
fn best(scores: &[f32], count: usize) -> impl Iterator<Item = usize> {
    let mut indices = Vec::from_iter(0..scores.len());
    indices.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    indices.into_iter().take(count)
}

impl CandidateRecord {
    fn of_span(passage: &str, candidate: &Candidate, page: Option<&Page>) -> Self {
        let range = candidate.range.as_ref();
        let on_page = page.zip(range);
        let (nodes, origin) = on_page.map_or((Vec::new(), 0), |(page, range)| {
            nodes_at(page.document(), range)
        });
        let nodes = page.map(|page| {
            let record = |index| NodeRecord::new(page.document(), index, Some(page));
            nodes.into_iter().flat_map(record).collect()
        });
        let code_points = |byte| passage[origin..byte].chars().count();
        Self {
            answer: range.map(|range| passage[range.clone()].into()),
            score: Some(candidate.score),
            place: Some(AnswerPlace::Span {
                probability: candidate.probability,
                start: range.map(|range| code_points(range.start)),
                end: range.map(|range| code_points(range.end)),
                unit: "code point",
                nodes,
            }),
        }
    }
}

/// A node, as `segment` and `predict` write it.
#[derive(Debug, Clone, Serialize)]
pub struct NodeRecord {
    index: usize,
    text: String,
    kind: NodeKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heading: Option<String>,
}

impl NodeRecord {
    /// Returns the node's index in its document, or among all the nodes of its pages.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Returns the file of the node's page.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// Returns the heading of the node's section.
    pub fn heading(&self) -> Option<&str> {
        self.heading.as_deref()
    }

    /// Describes a document's node, with its place in the `page` that the document was made of.
    /// Returns `None` if there is no such node.
    pub fn new(document: &Document, index: usize, page: Option<&Page>) -> Option<Self> {
        let node = document.get(index)?;
        let (path, line) = match page.and_then(|page| page.place(index)) {
            Some(Place::Path(path)) => (Some(path), None),
            Some(Place::Line(line)) => (None, Some(line)),
            _ => (None, None),
        };
        Some(Self {
            index: source_index(page, index),
            text: node.text.into(),
            kind: node.kind,
            score: None,
            path,
            line,
            file: page.and_then(|page| page.file(index)).map(String::from),
            heading: page.and_then(|page| page.heading(index)).map(String::from),
        })
    }
}
