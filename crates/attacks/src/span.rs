//! The gold answers of a span example, which an added sentence must keep clear of.

use std::ops::Range;

use cvcqa_data::{SpanExample, text};

use crate::SkipReason;
use crate::wording::terms;

/// The texts of the answers; there is at least one.
pub(crate) fn golds(example: &SpanExample) -> Result<Vec<&str>, SkipReason> {
    if example.is_unanswerable() {
        return Err(SkipReason::Unanswerable);
    }
    let golds: Vec<_> = (example.answers.iter().flatten())
        .map(|answer| answer.text.trim())
        .filter(|text| !text.is_empty())
        .collect();
    if golds.is_empty() {
        return Err(SkipReason::NoGoldAnswer);
    }
    Ok(golds)
}

/// A gold answer whose words `sentence` has in a row, whatever their case and punctuation.
pub(crate) fn gold_in<'a>(sentence: &str, golds: &[&'a str]) -> Option<&'a str> {
    // Scorers ignore articles, so "the mill" is matched by "a mill".
    let row = |text: &str| -> String {
        terms(text)
            .filter(|term| !matches!(term.as_str(), "a" | "an" | "the"))
            .map(|term| format!(" {term} "))
            .collect()
    };
    let words = row(sentence);
    golds.iter().copied().find(|gold| match row(gold).as_str() {
        "" => sentence.split_whitespace().any(|word| word == *gold),
        gold => words.contains(gold),
    })
}

/// The bytes of the sentence that holds the first answer with a place, or of those that it spans.
pub(crate) fn answer_sentences(example: &SpanExample) -> Option<Range<usize>> {
    let answer = example.answer_ranges().next()?;
    let mut sentences = text::sentences(&example.passage);
    sentences.retain(|sentence| sentence.start < answer.end && answer.start < sentence.end);
    Some(sentences.first()?.start..sentences.last()?.end)
}
