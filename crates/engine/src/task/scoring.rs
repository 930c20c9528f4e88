//! Scoring answers against the gold ones.

use std::sync::Arc;

use cvcqa_data::{Answer, Example};

use super::pair::Merge;
use super::prediction::{Prediction, Response};
use super::rules;

/// One answer's scores, each from 0 to 1.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Score {
    /// The accuracy or F1, which checkpoints are chosen by and gains are measured in.
    pub(crate) main: f64,
    pub(crate) exact: f64,
    pub(super) precision: f64,
    pub(super) recall: f64,
    pub(super) bleu: f64,
}

impl Score {
    pub(super) fn binary(is_right: bool) -> Self {
        Self {
            main: is_right.into(),
            exact: is_right.into(),
            ..Self::default()
        }
    }

    pub(crate) fn is_right(self) -> bool {
        self.main > 0.5
    }
}

/// A metric's name, and the score that it is the mean of.
pub(crate) type Metric = (&'static str, fn(Score) -> f64);

/// Scores the answers to one set.
pub(crate) trait Scorer: Send + Sync {
    /// Returns the name of the metric in [`Score::main`].
    fn metric(&self) -> &'static str;

    /// Lists the metrics that a report gives beside the main one.
    fn other_metrics(&self) -> &'static [Metric] {
        &[]
    }

    /// Returns the scorer's name, if its task has several scorers.
    fn name(&self) -> Option<&'static str> {
        None
    }

    fn score(&self, example: &Example, answer: &Answer) -> Score;

    /// Counts the possible answers, if the task is a classification.
    fn classes(&self, _example: &Example) -> Option<usize> {
        None
    }

    /// Returns the expected score of each way to guess, in the same order for every example.
    fn guesses(&self, example: &Example) -> Vec<f64>;

    fn answer_to_score(&self, response: &Response) -> Option<Answer> {
        response.answer.clone()
    }

    /// Scores a response. A missing answer is wrong, even where [`Answer::None`] would be right.
    fn score_response(&self, example: &Example, response: &Response) -> Score {
        let answer = self.answer_to_score(response);
        answer.map_or_else(Score::default, |answer| self.score(example, &answer))
    }
}

/// Chooses the official scorer for a set, which must not be empty.
pub(crate) fn scorer_for(examples: &[Example], merge: Merge) -> Arc<dyn Scorer> {
    rules(examples[0].task()).scorer(examples, merge)
}

/// Returns the mean of the main score, as a percentage.
pub(crate) fn mean_score(examples: &[Example], predictions: &[Prediction]) -> f64 {
    let scorer = scorer_for(examples, Merge::default());
    let score = |(example, prediction): (_, &Prediction)| {
        scorer.score(example, &prediction.to_answer(example)).main
    };
    100.0 * examples.iter().zip(predictions).map(score).sum::<f64>() / examples.len() as f64
}
