//! Hugging Face's question-answering task: `POST /`.
//!
//! `max_seq_len`, `doc_stride`, `max_answer_len` and `handle_impossible_answer` stand for the flags
//! `--max-length`, `--overlap`, `--max-answer-tokens` and `--no-answer`. No answer is an empty text at 0.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::ops::Range;

use axum::Json;
use axum::response::{IntoResponse, Response};
use cvcqa_data::{SpanExample, Task};
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use super::{Api, Work, check_batch, check_lengths, only, parse};
use crate::failure::Failure;
use crate::models::Parameters;
use crate::queue::Answered;
use crate::server::Service;

#[derive(Deserialize)]
#[serde(expecting = "an object with `inputs`")]
struct Request {
    inputs: Inputs,
    parameters: Option<RequestParameters>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `question` and `context`")]
struct Inputs {
    question: String,
    context: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct RequestParameters {
    top_k: Option<NonZeroUsize>,
    doc_stride: Option<usize>,
    max_seq_len: Option<usize>,
    max_answer_len: Option<NonZeroUsize>,
    handle_impossible_answer: Option<bool>,
    align_to_words: Option<bool>,
    /// A question is cut only when it would crowd out the passage, as in `predict`.
    #[serde(rename = "max_question_len")]
    _max_question_len: Option<usize>,
}

#[derive(Serialize)]
struct Answer<'a> {
    answer: &'a str,
    score: f32,
    start: usize,
    end: usize,
}

pub(crate) struct QuestionAnswering {
    is_list: bool,
    aligns_to_words: bool,
}

impl Api for QuestionAnswering {
    fn read(body: &[u8], service: &Service) -> Result<Work<Self>, Failure> {
        let model = service.models.for_task(Task::Span)?;
        let Request { inputs, parameters } = parse(body)?;
        let given = parameters.unwrap_or_default();
        let top_k = given.top_k.map_or(1, usize::from);
        check_batch(top_k, "answers", service)?;
        // Windows that hardly advance would multiply the work a hundredfold.
        let max_length = given.max_seq_len.unwrap_or(model.settings().max_length);
        let max_overlap = max_length - max_length / 4;
        let overlap = given
            .doc_stride
            .or(given.max_seq_len.and(model.settings().overlap));
        if let Some(overlap) = overlap.filter(|&overlap| overlap > max_overlap) {
            return Err(Failure::invalid(format!(
                "`doc_stride` is {overlap}, and may be at most {max_overlap}: three quarters of `max_seq_len`"
            )));
        }
        let example = SpanExample::new("question", inputs.context, inputs.question, None);
        Ok(Work {
            api: Self {
                is_list: top_k > 1,
                aligns_to_words: given.align_to_words == Some(true),
            },
            examples: vec![check_lengths(example)?],
            parameters: Parameters {
                max_length: given.max_seq_len,
                overlap: given.doc_stride,
                max_answer_tokens: given.max_answer_len.map(usize::from),
                abstains: given.handle_impossible_answer,
                candidates: (top_k > 1).then_some(top_k),
                ..Parameters::default()
            },
        })
    }

    fn reply(self, answers: Vec<Answered>) -> Result<Response, Failure> {
        let (example, prediction) = only(answers)?;
        let passage = example.passage();
        let words = self.aligns_to_words.then(|| words(passage));
        let mut seen = HashSet::new();
        let mut answers = Vec::new();
        for candidate in prediction.as_span().iter().flat_map(|it| it.candidates()) {
            // The format's way to say that there is no answer is an empty one at 0.
            let bytes = match (candidate.range.clone(), &words) {
                (Some(bytes), Some(words)) => aligned(bytes, words),
                (bytes, _) => bytes.unwrap_or(0..0),
            };
            if seen.insert(bytes.clone()) {
                answers.push(Answer {
                    score: candidate.probability,
                    start: passage[..bytes.start].chars().count(),
                    end: passage[..bytes.end].chars().count(),
                    answer: &passage[bytes],
                });
            }
        }
        Ok(if self.is_list {
            Json(answers).into_response()
        } else {
            Json(answers.first()).into_response()
        })
    }
}

/// Lists the bytes of each word, in order. Punctuation ends a word, as it does for BERT's
/// tokenizer, and each Chinese character is one.
fn words(passage: &str) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    for (mut start, word) in passage.unicode_word_indices() {
        let is_mark = |character: char| character.is_ascii_punctuation() || character == '’';
        for piece in word.split_inclusive(is_mark) {
            words.push(start..start + piece.trim_end_matches(is_mark).len());
            start += piece.len();
        }
    }
    words
}

/// Widens a span that starts or ends inside a word.
fn aligned(bytes: Range<usize>, words: &[Range<usize>]) -> Range<usize> {
    let word_around = |byte: usize| {
        let word = words.get(words.partition_point(|word| word.end <= byte))?;
        (word.start < byte).then_some(word)
    };
    let start = word_around(bytes.start).map_or(bytes.start, |word| word.start);
    let end = word_around(bytes.end).map_or(bytes.end, |word| word.end);
    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_grows_to_whole_words_but_not_over_punctuation_or_chinese() {
        let passage = "Zoë's kayaks, 三克盐";
        for (piece, expected) in [
            ("oë", "Zoë"),
            ("s kay", "s kayaks"),
            ("ak", "kayaks"),
            (",", ","),
            ("克", "克"),
        ] {
            let start = passage.find(piece).unwrap();
            let bytes = aligned(start..start + piece.len(), &words(passage));
            assert_eq!(&passage[bytes], expected);
        }
    }
}
