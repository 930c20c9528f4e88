//! Features of the options or the hypothesis alone, without the passage or the question.

use std::collections::HashMap;
use std::fmt;

use cvcqa_data::text::terms;
use cvcqa_data::{Example, Label};

use super::benchmark::{Benchmark, label_index};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Feature {
    Word(String),
    FirstWord(String),
    FinalMark(char),
}

impl fmt::Display for Feature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word(word) => write!(formatter, "the word \"{word}\""),
            Self::FirstWord(word) => write!(formatter, "the first word \"{word}\""),
            Self::FinalMark(mark) => write!(formatter, "the final \"{mark}\""),
        }
    }
}

/// The labelled examples of multiple choice or of pairs, without their passages and questions.
#[derive(Default)]
pub(super) struct PartialInputs {
    pub(super) inputs: Vec<PartialInput>,
    /// The features, by number.
    pub(super) features: Vec<Feature>,
    /// The labels of a set of pairs. Multiple choice has none.
    pub(super) labels: &'static [Label],
}

pub(super) struct PartialInput {
    /// The example's index in the benchmark.
    pub(super) example: usize,
    /// The numbers of the features of each option, or of the one hypothesis, in ascending order.
    pub(super) texts: Vec<Vec<usize>>,
    /// The index of the right option or label.
    pub(super) gold: usize,
}

impl PartialInputs {
    pub(super) fn new(benchmark: &Benchmark) -> Self {
        let labels = match benchmark.examples[0] {
            Example::Pair(_) => benchmark.labels(),
            _ => &[],
        };
        let mut all = Self {
            labels,
            ..Self::default()
        };
        let mut numbers = HashMap::new();
        for (index, &example) in benchmark.examples.iter().enumerate() {
            let (texts, gold) = match example {
                Example::Choice(choice) => (&choice.options[..], choice.answer),
                Example::Pair(pair) => (
                    std::slice::from_ref(&pair.hypothesis),
                    label_index(example, labels),
                ),
                _ => continue,
            };
            let Some(gold) = gold else { continue };
            let texts = texts
                .iter()
                .map(|text| all.number_features(text, &mut numbers))
                .collect();
            all.inputs.push(PartialInput {
                example: index,
                texts,
                gold,
            });
        }
        all
    }

    pub(super) fn is_of_pairs(&self) -> bool {
        !self.labels.is_empty()
    }

    /// Returns the share of the pairs that has each label.
    pub(super) fn label_shares(&self) -> Vec<f64> {
        let count = |label| {
            self.inputs
                .iter()
                .filter(|input| input.gold == label)
                .count()
        };
        (0..self.labels.len())
            .map(|label| count(label) as f64 / self.inputs.len() as f64)
            .collect()
    }

    fn number_features(&mut self, text: &str, numbers: &mut HashMap<Feature, usize>) -> Vec<usize> {
        let number = |feature| {
            *numbers.entry(feature).or_insert_with_key(|feature| {
                self.features.push(feature.clone());
                self.features.len() - 1
            })
        };
        let mut own = Vec::from_iter(features(text).map(number));
        own.sort_unstable();
        own.dedup();
        own
    }
}

fn features(text: &str) -> impl Iterator<Item = Feature> {
    let mut words = Vec::<String>::new();
    for term in terms(text) {
        // `terms` splits at apostrophes, but a report should name "didn't", and not "t".
        match words.last_mut() {
            Some(verb) if term == "t" && verb.ends_with('n') => verb.push_str("'t"),
            _ => words.push(term),
        }
    }
    let first = words.first().cloned().map(Feature::FirstWord);
    let last = text.trim_end().chars().next_back();
    let mark = last
        .filter(|last| !last.is_alphanumeric())
        .map(Feature::FinalMark);
    words
        .into_iter()
        .map(Feature::Word)
        .chain(first)
        .chain(mark)
}
