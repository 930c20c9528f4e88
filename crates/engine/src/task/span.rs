//! Span extraction: a sequence for each window of the passage, and two rows, start and end.

pub(super) mod decoding;
pub(super) mod encoding;

use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::text::words;
use cvcqa_data::{Answer, Example, SpanExample};
use cvcqa_metrics::SpanScorer;

use super::encoding::Encoded;
use super::pair::Merge;
use super::preprocessor::Preprocessor;
use super::question::mute_question;
use super::scoring::{Metric, Score, Scorer};
use super::{TaskRules, position_by_thirds};
use crate::Error;
use crate::config::View;

/// The maximum number of positions at which a random span is tried, to estimate the chance score.
const GUESSED_PLACES: usize = 256;

pub(super) struct SpanTask;

impl TaskRules for SpanTask {
    fn invalid_answer(&self, _: &Example, answer: &Answer) -> Option<String> {
        match answer {
            Answer::Nodes(_) => Some("a list of nodes needs --task select".into()),
            Answer::Index(_) => {
                Some("a span is given as text, under \"answer\", and not by an index".into())
            }
            _ => None,
        }
    }

    fn encode(
        &self,
        preprocessor: &Preprocessor,
        examples: &[&Example],
        with_parts: bool,
    ) -> Result<Vec<Encoded>, Error> {
        let examples = examples.iter().flat_map(|example| example.as_span());
        let encoded = encoding::encode_all(preprocessor, examples.collect(), with_parts)?;
        Ok(encoded.into_iter().map(Encoded::Span).collect())
    }

    /// Chooses the scorer by the set's language, and by whether it has unanswerable questions.
    fn scorer(&self, examples: &[Example], _: Merge) -> Arc<dyn Scorer> {
        let mut spans = examples.iter().flat_map(Example::as_span);
        let has_unanswerable = spans.any(SpanExample::is_unanswerable);
        Arc::new(SpanScorer::choose(
            examples.iter().map(Example::passage),
            has_unanswerable,
        ))
    }

    fn gold(&self, example: &Example) -> Option<Answer> {
        let first = example.as_span()?.answers.as_ref()?.first()?;
        Some(Answer::Text(first.text.clone()))
    }

    fn answer_position(&self, example: &Example) -> Option<(usize, String)> {
        let span = example.as_span()?;
        let start = if span.is_unanswerable() {
            None
        } else {
            Some(span.answer_ranges().next()?.start)
        };
        Some(position_by_thirds(start, span.passage.len()))
    }

    fn candidates(&self, _: &Example) -> Vec<(String, Option<Range<usize>>)> {
        Vec::new()
    }

    fn mute(&self, example: &mut Example, view: View) {
        if let Example::Span(example) = example {
            mute_question(&mut example.question, view);
        }
    }
}

impl Scorer for SpanScorer {
    fn metric(&self) -> &'static str {
        "f1"
    }

    fn other_metrics(&self) -> &'static [Metric] {
        &[("exact_match", |score| score.exact)]
    }

    fn name(&self) -> Option<&'static str> {
        Some(SpanScorer::name(*self))
    }

    fn score(&self, example: &Example, answer: &Answer) -> Score {
        let text = match answer {
            Answer::Text(text) => text.clone(),
            Answer::Number(number) => number.to_string(),
            Answer::None => String::new(),
            _ => return Score::default(),
        };
        let gold = example.as_span().and_then(|span| span.answers.as_ref());
        let gold = Vec::from_iter(gold.into_iter().flatten().map(|gold| &gold.text));
        let score = SpanScorer::score(*self, &text, &gold);
        Score {
            main: score.f1,
            exact: score.exact_match,
            ..Score::default()
        }
    }

    /// Returns the expected scores of a random span of the gold answer's length, and of no answer.
    fn guesses(&self, example: &Example) -> Vec<f64> {
        let score = |answer| Scorer::score(self, example, &answer).main;
        let Some(Answer::Text(gold)) = SpanTask.gold(example) else {
            return vec![0.0, score(Answer::None)];
        };
        let passage = example.passage();
        let all = words(passage);
        let length = words(&gold).len().min(all.len()).max(1);
        let spans = all
            .windows(length)
            .step_by(all.len().div_ceil(GUESSED_PLACES).max(1));
        let scores = Vec::from_iter(spans.map(|span| {
            score(Answer::Text(
                passage[span[0].start..span[length - 1].end].into(),
            ))
        }));
        vec![
            scores.iter().sum::<f64>() / scores.len().max(1) as f64,
            score(Answer::None),
        ]
    }
}
