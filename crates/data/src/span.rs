//! Questions whose answer is a piece of the passage.

use std::ops::Range;

/// A passage, and a question that a piece of it may answer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpanExample {
    /// The example's id, which is unique within its set.
    pub id: String,
    /// The text that the question is about.
    pub passage: String,
    /// The question about the passage.
    pub question: String,
    /// Every accepted answer: empty if the passage has none, and `None` if the example is unlabelled.
    pub answers: Option<Vec<GoldSpan>>,
    /// The piece of the passage that supports the answer, as each annotator marked it. Most sets
    /// have none.
    pub evidence: Vec<String>,
    /// For an adversarial example, the id of the one that it was made from.
    pub variant_of: Option<String>,
}

/// An accepted answer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct GoldSpan {
    /// The answer's text, which predictions are compared with.
    pub text: String,
    /// The byte offset in the passage at which the text starts; files count code points instead. If the
    /// offset is not known, the answer is used for scoring but not for training.
    pub start: Option<usize>,
}

impl SpanExample {
    /// Creates an example that is not a variant of another.
    pub fn new(
        id: impl Into<String>,
        passage: impl Into<String>,
        question: impl Into<String>,
        answers: Option<Vec<GoldSpan>>,
    ) -> Self {
        Self {
            id: id.into(),
            passage: passage.into(),
            question: question.into(),
            answers,
            evidence: Vec::new(),
            variant_of: None,
        }
    }

    /// Returns the byte range of each answer whose text is found at its stated start in the passage.
    pub fn answer_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let answers = self.answers.iter().flatten();
        answers.filter_map(|answer| answer.range_in(&self.passage))
    }

    /// Returns whether the example is labelled as having no answer.
    pub fn is_unanswerable(&self) -> bool {
        self.answers.as_ref().is_some_and(Vec::is_empty)
    }
}

impl GoldSpan {
    /// Creates an answer that starts at this byte of its passage.
    pub fn new(text: impl Into<String>, start: Option<usize>) -> Self {
        Self {
            text: text.into(),
            start,
        }
    }

    /// Returns the answer's byte range, if `passage` has the answer's text at its start offset.
    pub fn range_in(&self, passage: &str) -> Option<Range<usize>> {
        let range = self.start?..self.start?.checked_add(self.text.len())?;
        (passage.get(range.clone())? == self.text).then_some(range)
    }
}
