//! The attacks on span extraction. Each adds a sentence that must not contain a gold answer.

mod add_sent;
mod add_verb;
pub(crate) mod draft;
mod fake_answer;
mod grammar;
mod names;
mod numbers;

use std::ops::Range;

use cvcqa_data::{SpanExample, text};

use self::draft::Context;
use crate::SkipReason;
use crate::lexical::bag_of_words::terms;
use crate::lexical::listed;
use crate::random::Random;

/// Returns the texts of the gold answers, or the reason to skip an example that has none.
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

/// Returns a gold answer that occurs in `sentence`, ignoring case, punctuation and articles.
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

/// Returns the byte range of the sentences that hold the first gold answer with a known offset.
pub(crate) fn answer_sentences(example: &SpanExample) -> Option<Range<usize>> {
    let answer = example.answer_ranges().next()?;
    let mut sentences = text::sentences(&example.passage);
    sentences.retain(|sentence| sentence.start < answer.end && answer.start < sentence.end);
    Some(sentences.first()?.start..sentences.last()?.end)
}

/// Returns a random entry of the space-separated `list`, with underscores replaced by spaces.
fn any_of(list: &str, random: &mut Random) -> String {
    let entries: Vec<_> = list.split(' ').collect();
    entries[random.below(entries.len())].replace('_', " ")
}
