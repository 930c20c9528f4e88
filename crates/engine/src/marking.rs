//! How right an answer is.

use cvcqa_data::text::terms;
use cvcqa_data::{Answer, Example, Label, SpanExample, Task};
use cvcqa_metrics::{SelectionScore, SpanScorer, bleu4};

use crate::Prediction;

/// How a model's three labels become the two of a set such as HANS.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merge {
    /// The likeliest is taken, and neutral and contradiction then count as non-entailment. This is
    /// the rule of HANS's authors.
    #[default]
    Argmax,
    /// The probabilities of those two, or CVC-MV's scores for them, are added first.
    Sum,
}

/// Marks the answers to one set.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Marker {
    Choice,
    Span(SpanScorer),
    Select,
    /// With the rule for a set that has two labels.
    Pair(Option<Merge>),
}

/// One answer's marks, from 0 to 1.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Mark {
    /// Accuracy or F1: what checkpoints are chosen by, and gains measured in.
    pub(crate) main: f64,
    pub(crate) exact: f64,
    precision: f64,
    recall: f64,
    bleu: f64,
}

impl Mark {
    pub(crate) fn is_right(self) -> bool {
        self.main > 0.5
    }
}

/// A metric's name, and the mark that it is the mean of.
pub(crate) type Metric = (&'static str, fn(Mark) -> f64);

impl Marker {
    /// The official scorer for a set: by its language, and by whether it has unanswerable questions.
    pub(crate) fn for_set(examples: &[Example], merge: Merge) -> Self {
        match examples.first().map(Example::task) {
            Some(Task::Span) => {}
            Some(Task::Select) => return Self::Select,
            Some(Task::Pair) => {
                let mut pairs = examples.iter().flat_map(Example::as_pair);
                let has_two = pairs.any(|pair| {
                    pair.label == Some(Label::NonEntailment) || pair.heuristic.is_some()
                });
                return Self::Pair(has_two.then_some(merge));
            }
            _ => return Self::Choice,
        }
        let mut spans = examples.iter().flat_map(Example::as_span);
        let has_unanswerable = spans.any(SpanExample::is_unanswerable);
        Self::Span(SpanScorer::choose(
            examples.iter().map(Example::passage),
            has_unanswerable,
        ))
    }

    /// The name of [`Mark::main`].
    pub(crate) fn metric(self) -> &'static str {
        match self {
            Self::Choice | Self::Pair(_) => "accuracy",
            Self::Span(_) | Self::Select => "f1",
        }
    }

    /// What a report gives beside that.
    pub(crate) fn other_metrics(self) -> &'static [Metric] {
        match self {
            Self::Choice | Self::Pair(_) => &[],
            Self::Span(_) => &[("exact_match", |mark| mark.exact)],
            Self::Select => &[
                ("accuracy", |mark| mark.exact),
                ("precision", |mark| mark.precision),
                ("recall", |mark| mark.recall),
                ("bleu4", |mark| mark.bleu),
            ],
        }
    }

    /// What a report calls it, if there is a choice.
    pub(crate) fn name(self) -> Option<&'static str> {
        match self {
            Self::Span(scorer) => Some(scorer.name()),
            Self::Pair(Some(Merge::Argmax)) => Some("argmax-then-merge"),
            Self::Pair(Some(Merge::Sum)) => Some("sum-then-argmax"),
            _ => None,
        }
    }

    pub(crate) fn mark_prediction(self, example: &Example, prediction: &Prediction) -> Mark {
        let answer = match (self, prediction) {
            (Self::Pair(Some(Merge::Sum)), Prediction::Pair(pair)) => {
                let label = if pair.entails_by_sum {
                    Label::Entailment
                } else {
                    Label::NonEntailment
                };
                Answer::Text(label.to_string())
            }
            _ => prediction.to_answer(example),
        };
        self.mark(example, &answer)
    }

    pub(crate) fn mark(self, example: &Example, answer: &Answer) -> Mark {
        match (self, example) {
            (Self::Choice, Example::Choice(example)) => {
                let right = f64::from(answer.option_in(example) == example.answer);
                Mark {
                    main: right,
                    ..Mark::default()
                }
            }
            (Self::Pair(merge), Example::Pair(example)) => {
                let Answer::Text(name) = answer else {
                    return Mark::default();
                };
                let seen = |label: Label| {
                    if merge.is_some() {
                        label.merged()
                    } else {
                        label
                    }
                };
                let right = name.parse().ok().map(seen) == example.label.map(seen);
                Mark {
                    main: right.into(),
                    ..Mark::default()
                }
            }
            (Self::Span(scorer), Example::Span(example)) => {
                let text = match answer {
                    Answer::Text(text) => text.clone(),
                    Answer::Number(number) => number.to_string(),
                    Answer::None => String::new(),
                    _ => return Mark::default(),
                };
                let gold: Vec<_> = example
                    .answers
                    .iter()
                    .flatten()
                    .map(|gold| &gold.text)
                    .collect();
                let score = scorer.score(&text, &gold);
                Mark {
                    main: score.f1,
                    exact: score.exact_match,
                    ..Mark::default()
                }
            }
            (Self::Select, Example::Select(example)) => {
                let chosen = match answer {
                    Answer::Nodes(nodes) => &nodes[..],
                    Answer::None => &[],
                    _ => return Mark::default(),
                };
                let gold = example.selected.as_deref().unwrap_or_default();
                let score = SelectionScore::new(chosen, gold);
                let words = |nodes: &[usize]| terms(&example.document.text_of(nodes));
                Mark {
                    main: score.f1,
                    exact: score.accuracy,
                    precision: score.precision,
                    recall: score.recall,
                    bleu: bleu4(&words(chosen), &words(gold)),
                }
            }
            _ => Mark::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use cvcqa_data::PairExample;

    use super::*;
    use crate::PairPrediction;

    #[test]
    fn the_two_rules_for_merging_labels_can_disagree() {
        let example = [PairExample::new("a", "", "", Some(Label::NonEntailment)).into()];
        let prediction = Prediction::Pair(PairPrediction {
            label: Label::Entailment,
            probabilities: vec![0.4, 0.35, 0.25],
            entails_by_sum: false,
        });
        let mark = |merge| {
            Marker::for_set(&example, merge)
                .mark_prediction(&example[0], &prediction)
                .main
        };
        assert_eq!([Merge::Argmax, Merge::Sum].map(mark), [0.0, 1.0]);
    }
}
