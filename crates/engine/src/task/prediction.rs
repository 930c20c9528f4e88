//! What a model answers.

use std::ops::Range;

use cvcqa_data::{Answer, Example, Label};

/// What a [`crate::Predictor`] replied to one example.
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

/// The answer to one question.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Prediction {
    /// To multiple choice.
    Choice(ChoicePrediction),
    /// To span extraction.
    Span(SpanPrediction),
    /// To node selection.
    Select(SelectPrediction),
    /// To a pair of sentences.
    Pair(PairPrediction),
}

impl Prediction {
    /// The prediction, if it is for multiple choice.
    pub fn as_choice(&self) -> Option<&ChoicePrediction> {
        match self {
            Self::Choice(prediction) => Some(prediction),
            _ => None,
        }
    }

    /// The prediction, if it is for span extraction.
    pub fn as_span(&self) -> Option<&SpanPrediction> {
        match self {
            Self::Span(prediction) => Some(prediction),
            _ => None,
        }
    }

    /// The prediction, if it is for node selection.
    pub fn as_select(&self) -> Option<&SelectPrediction> {
        match self {
            Self::Select(prediction) => Some(prediction),
            _ => None,
        }
    }

    /// The prediction, if it is for a pair of sentences.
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
    /// The chosen option; the first of those that tie.
    pub index: usize,
    /// One for each option. For CVC-MV they are the softmax of its scores, which lie close together.
    pub probabilities: Vec<f32>,
}

/// What a premise says of one hypothesis.
#[derive(Debug, Clone, PartialEq)]
pub struct PairPrediction {
    /// The likeliest of [`Label::THREE`].
    pub label: Label,
    /// One for each of them. For CVC-MV they are the softmax of its scores, which lie close together.
    pub probabilities: Vec<f32>,
    /// Whether entailment outweighs the other two together.
    pub(crate) entails_by_sum: bool,
}

/// The nodes that answer one question.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SelectPrediction {
    /// Their indices, ascending; there may be none.
    pub selected: Vec<usize>,
    /// One for each node of the document: the probability that it is part of the answer, or a half
    /// plus CVC-MV's score for yes less that for no, or the share of its words that
    /// are tagged, or a [`crate::Rule`]'s score.
    pub scores: Vec<f32>,
}

/// The answer to one span question, and its rivals.
#[derive(Debug, Clone, PartialEq)]
pub struct SpanPrediction {
    /// Never empty.
    pub(crate) candidates: Vec<Candidate>,
    /// Whether no answer would have won, had it been allowed.
    pub(crate) would_abstain: bool,
}

impl SpanPrediction {
    /// The answer.
    pub fn best(&self) -> &Candidate {
        &self.candidates[0]
    }

    /// Distinct answers, from the best down.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }
}

/// A piece of the passage, or no answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The passage's bytes; `None` for no answer.
    pub range: Option<Range<usize>>,
    /// The start logit plus the end logit, which can be compared across windows and passages. For
    /// CVC-MV it is the sum of its two scores, which only ranks one example's candidates.
    pub score: f32,
    /// The robust branch's probability of this start, times that of this end. Each is a softmax
    /// over the tokens of all the passage's windows, and no answer.
    pub probability: f32,
}
