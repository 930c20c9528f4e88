//! The best valid spans of an example, over all its windows.

use std::collections::HashSet;
use std::ops::Range;

use super::encoding::{EncodedSpan, NULL_SLOT};
use crate::config::Settings;
use crate::task::encoding::{Logits, values};
use crate::task::prediction::{Candidate, SpanPrediction};

/// How many of the robust branch's best spans CVC-MV chooses among.
pub(crate) const RERANKED_SPANS: usize = 20;

/// Which spans may be answers, and how many are listed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Decoding {
    pub(crate) abstains: bool,
    pub(crate) max_answer_tokens: usize,
    pub(crate) candidates: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Span {
    /// The slots of the span's start and end.
    pub(crate) slots: [usize; 2],
    pub(crate) bytes: Option<Range<usize>>,
    pub(crate) score: f32,
}

impl Decoding {
    pub(crate) fn new(settings: &Settings, abstains: bool) -> Self {
        Self {
            abstains,
            max_answer_tokens: settings.max_answer_tokens,
            candidates: 1,
        }
    }

    /// Lists the robust branch's best spans, which CVC-MV then reranks.
    pub(super) fn predict(
        &self,
        example: &EncodedSpan,
        Logits { branches, mv }: Logits,
    ) -> SpanPrediction {
        let slots = branches.robust.dims()[1];
        let probabilities = values(branches.iv());
        let robust = values(branches.robust);
        let mv = mv.map(values);
        let count = if mv.is_some() {
            RERANKED_SPANS
        } else {
            self.candidates
        };
        let candidate = |span: &Span| {
            let start = span.slots[0];
            let end = slots + span.slots[1];
            Candidate {
                range: span.bytes.clone(),
                score: mv.as_ref().map_or(span.score, |mv| mv[start] + mv[end]),
                probability: probabilities[start] * probabilities[end],
            }
        };
        // Collecting from a reference frees the search's large buffer, which would otherwise be reused.
        let spans = self.best(example, [&robust[..slots], &robust[slots..]], count);
        let mut candidates = Vec::from_iter(spans.iter().map(candidate));
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        candidates.truncate(self.candidates);
        let null_score = robust[NULL_SLOT] + robust[slots + NULL_SLOT];
        SpanPrediction {
            candidates,
            would_abstain: !self.abstains && null_score > spans[0].score,
        }
    }

    /// Returns the `count` best distinct spans by start plus end logit, best first. Each lies in one
    /// window, and is widened to whole words. With nothing to read, "no answer" is the only candidate.
    pub(crate) fn best(
        &self,
        example: &EncodedSpan,
        [starts, ends]: [&[f32]; 2],
        count: usize,
    ) -> Vec<Span> {
        let span = |slots: [usize; 2], bytes| Span {
            slots,
            bytes,
            score: starts[slots[0]] + ends[slots[1]],
        };
        let (mut best, mut first_slot) = (Vec::<Span>::new(), NULL_SLOT + 1);
        for window in 0..example.windows.len() {
            let tokens = example.words(window);
            let floor = best
                .get(count - 1)
                .map_or(f32::NEG_INFINITY, |worst| worst.score);
            for (first, start) in tokens
                .iter()
                .enumerate()
                .filter(|(_, token)| !token.is_empty())
            {
                let lasts = tokens
                    .iter()
                    .enumerate()
                    .skip(first)
                    .take(self.max_answer_tokens);
                let spans = lasts
                    .filter(|(_, end)| !end.is_empty() && start.start < end.end)
                    .map(|(last, end)| {
                        span(
                            [first_slot + first, first_slot + last],
                            Some(start.start..end.end),
                        )
                    });
                best.extend(spans.filter(|span| span.score > floor));
            }
            keep_best(&mut best, count);
            first_slot += tokens.len();
        }
        if self.abstains || best.is_empty() {
            best.push(span([NULL_SLOT; 2], None));
            keep_best(&mut best, count);
        }
        best
    }
}

/// Keeps the `count` best spans. Ties keep their order, and a span in two windows counts once.
fn keep_best(spans: &mut Vec<Span>, count: usize) {
    spans.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut seen = HashSet::new();
    spans.retain(|span| seen.len() < count && seen.insert(span.bytes.clone()));
}

#[cfg(test)]
mod tests {
    use cvcqa_data::{SpanExample, Task};

    use super::*;
    use crate::task::{Encoded, Preprocessor};

    /// Slots 1 to 4 are `a b c d`, and 5 to 8 are `c d e f`.
    const PASSAGE: &str = "a b c d e f";

    fn best(
        decoding: Decoding,
        starts: [f32; 9],
        ends: [f32; 9],
        count: usize,
    ) -> Vec<(&'static str, f32)> {
        let example = SpanExample::new("a", PASSAGE, "q", None).into();
        let encoded = Preprocessor::for_words(Task::Span, &["a"], 8, 2).encode_all(&[example], &[]);
        let Encoded::Span(encoded) = &encoded.unwrap()[0] else {
            panic!()
        };
        let spans = decoding.best(encoded, [&starts, &ends], count).into_iter();
        spans
            .map(|span| {
                (
                    span.bytes.map_or("none", |bytes| &PASSAGE[bytes]),
                    span.score,
                )
            })
            .collect()
    }

    const PLAIN: Decoding = Decoding {
        abstains: false,
        max_answer_tokens: 30,
        candidates: 1,
    };

    #[test]
    fn a_span_runs_forwards_within_one_window_and_is_not_too_long() {
        let starts = [0., 0., 9., 0., 0., 0., 0., 0., 0.];
        let ends = [0., 8., 1., 0., 2., 0., 0., 7., 0.];
        assert_eq!(best(PLAIN, starts, ends, 1), [("b c d", 11.0)]);
        let short = Decoding {
            max_answer_tokens: 2,
            ..PLAIN
        };
        assert_eq!(best(short, starts, ends, 1), [("b", 10.0)]);
    }

    #[test]
    fn a_text_in_two_windows_is_listed_once_with_its_better_score() {
        let scores = [0., 0., 0., 0., 5., -9., 6., -9., -9.];
        assert_eq!(
            best(PLAIN, scores, scores, 2),
            [("d", 12.0), ("a b c d", 5.0)]
        );
        assert_eq!(best(PLAIN, scores, scores, 99).len(), 17);
    }

    #[test]
    fn candidates_are_whole_words_and_each_is_listed_once() {
        let passage = "tin melts";
        let example = SpanExample::new("a", passage, "q", None).into();
        let preprocessor = Preprocessor::for_words(Task::Span, &["tin", "melt", "##s"], 16, 2);
        let Encoded::Span(encoded) = &preprocessor.encode_all(&[example], &[]).unwrap()[0] else {
            panic!()
        };
        let spans = PLAIN.best(encoded, [&[0., 1., 0., 5.], &[0., 0., 2., 1.]], 20);
        let texts = spans.into_iter().map(|span| &passage[span.bytes.unwrap()]);
        assert_eq!(Vec::from_iter(texts), ["melts", "tin melts", "tin"]);
    }

    #[test]
    fn no_answer_wins_only_where_it_is_allowed() {
        let scores = [3., 1., 0., 0., 0., 0., 0., 0., 0.];
        assert_eq!(best(PLAIN, scores, scores, 1), [("a", 2.0)]);
        let abstaining = Decoding {
            abstains: true,
            ..PLAIN
        };
        assert_eq!(
            best(abstaining, scores, scores, 2),
            [("none", 6.0), ("a", 2.0)]
        );
    }
}
