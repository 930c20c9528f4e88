//! The predictions that a model returns.

use std::ops::Range;

use cvcqa_data::{Answer, Example, Label};

/// A [`crate::Predictor`]'s response to one example.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Response {
    /// The answer, or `None` if the reply could not be read as one. That counts as wrong.
    pub answer: Option<Answer>,
    /// The predictor's probability that the answer is right. With it, an audit measures calibration.
    pub confidence: Option<f32>,
    pub(crate) prediction: Option<Prediction>,
}

impl Response {
    pub(crate) fn of(example: &Example, prediction: Prediction) -> Self {
        let confidence = match &prediction {
            Prediction::Choice(ChoicePrediction { probabilities, .. })
            | Prediction::Pair(PairPrediction { probabilities, .. }) => {
                probabilities.iter().copied().reduce(f32::max)
            }
            Prediction::Span(span) => Some(span.best().probability),
            Prediction::Select(_) => None,
        };
        Self {
            answer: Some(prediction.to_answer(example)),
            confidence,
            prediction: Some(prediction),
        }
    }
}

impl From<Answer> for Response {
    fn from(answer: Answer) -> Self {
        Self {
            answer: Some(answer),
            ..Self::default()
        }
    }
}

/// A model's prediction for one example.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Prediction {
    /// The prediction for a multiple-choice question.
    Choice(ChoicePrediction),
    /// The prediction for a span-extraction question.
    Span(SpanPrediction),
    /// The prediction for a node-selection question.
    Select(SelectPrediction),
    /// The prediction for a pair of sentences.
    Pair(PairPrediction),
}

impl Prediction {
    /// Returns the prediction, if it is for multiple choice.
    pub fn as_choice(&self) -> Option<&ChoicePrediction> {
        match self {
            Self::Choice(prediction) => Some(prediction),
            _ => None,
        }
    }

    /// Returns the prediction, if it is for span extraction.
    pub fn as_span(&self) -> Option<&SpanPrediction> {
        match self {
            Self::Span(prediction) => Some(prediction),
            _ => None,
        }
    }

    /// Returns the prediction, if it is for node selection.
    pub fn as_select(&self) -> Option<&SelectPrediction> {
        match self {
            Self::Select(prediction) => Some(prediction),
            _ => None,
        }
    }

    /// Returns the prediction, if it is for a pair of sentences.
    pub fn as_pair(&self) -> Option<&PairPrediction> {
        match self {
            Self::Pair(prediction) => Some(prediction),
            _ => None,
        }
    }

    /// Returns the answer alone. `example` must be the one that the prediction was made for.
    pub(crate) fn to_answer(&self, example: &Example) -> Answer {
        match self {
            Self::Choice(prediction) => Answer::Index(prediction.index),
            Self::Span(prediction) => match prediction.best().range.clone() {
                Some(range) => Answer::Text(example.passage()[range].into()),
                None => Answer::None,
            },
            Self::Select(prediction) => Answer::Nodes(prediction.selected.clone()),
            Self::Pair(prediction) => Answer::Text(prediction.label.to_string()),
        }
    }
}

/// The answer to one multiple-choice question.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ChoicePrediction {
    /// The index of the chosen option. Of options that tie, the first is chosen.
    pub index: usize,
    /// Each option's probability. For CVC-MV, this is the softmax of scores that lie close together.
    pub probabilities: Vec<f32>,
}

/// The predicted relation between a premise and a hypothesis.
#[derive(Debug, Clone, PartialEq)]
pub struct PairPrediction {
    /// The likeliest of [`Label::THREE`].
    pub label: Label,
    /// Each label's probability. For CVC-MV, this is the softmax of scores that lie close together.
    pub probabilities: Vec<f32>,
    /// Whether entailment outweighs neutral and contradiction together.
    pub(crate) entails_by_sum: bool,
}

/// The nodes that answer one question.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SelectPrediction {
    /// The indices of the selected nodes, in ascending order. There may be none.
    pub selected: Vec<usize>,
    /// Each node's score: the probability that it is part of the answer, or 0.5 plus CVC-MV's score for
    /// yes minus its score for no, or the share of its words that are tagged, or a [`crate::Rule`]'s
    /// score.
    pub scores: Vec<f32>,
}

/// The answer to one span question, with the other candidate answers.
#[derive(Debug, Clone, PartialEq)]
pub struct SpanPrediction {
    /// The candidate answers, best first. There is always at least one.
    pub(crate) candidates: Vec<Candidate>,
    /// Whether no answer would have won, had it been allowed.
    pub(crate) would_abstain: bool,
}

impl SpanPrediction {
    /// Returns the highest-scoring candidate, which is the model's answer.
    pub fn best(&self) -> &Candidate {
        &self.candidates[0]
    }

    /// Returns the distinct candidate answers, best first.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }
}

/// A candidate answer: a span of the passage, or no answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The span's byte range in the passage, or `None` for no answer.
    pub range: Option<Range<usize>>,
    /// The start logit plus the end logit, which can be compared across windows and passages. For
    /// CVC-MV it is the sum of its two scores, which only ranks one example's candidates.
    pub score: f32,
    /// The robust branch's probability of this start, times its probability of this end. Each is a
    /// softmax over the tokens of all the passage's windows, and no answer.
    pub probability: f32,
}
