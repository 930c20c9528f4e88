//! What each epoch makes of a training example: the example itself, or a counterfactual form of it.

use std::borrow::Cow;
use std::ops::Range;

use cvcqa_attacks::{Counterfactual, Counterfactuals};
use cvcqa_data::Example;

use super::data::EncodedData;
use crate::config::{Settings, View};
use crate::seed;
use crate::task::{Encoded, Preprocessor, Target};

/// With self-distillation, the share of the changed examples that only have words of their question
/// swapped. They preserve the model's behaviour on a question that matches its passage poorly.
const SWAPPED_QUESTIONS: f64 = 0.25;

/// A training example as one forward pass sees it, possibly in a counterfactual form.
pub(super) struct Variant<'a> {
    /// The index of the original example in the training set.
    pub(super) index: usize,
    pub(super) encoded: Cow<'a, Encoded>,
    pub(super) change: Change,
}

/// How a variant's slots relate to those of its original.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Change {
    None,
    /// Extra wrong options follow the original options.
    MoreOptions,
    /// These bytes were inserted into the passage, and the answer is the same.
    Inserted(Range<usize>),
    /// The original's outputs say nothing about the variant.
    Other,
    /// Words of the question are swapped. The label may be wrong, so only self-distillation trains on it.
    Question,
}

pub(super) struct Variants<'a> {
    data: &'a EncodedData,
    preprocessor: &'a Preprocessor,
    settings: &'a Settings,
    counterfactuals: Option<Counterfactuals<'a>>,
}

impl<'a> Variants<'a> {
    pub(super) fn new(
        data: &'a EncodedData,
        preprocessor: &'a Preprocessor,
        settings: &'a Settings,
    ) -> Self {
        let counterfactuals = (settings.counterfactuals > 0.0)
            .then(|| Counterfactuals::new(&data.train_examples, &*preprocessor.tagger));
        Self {
            data,
            preprocessor,
            settings,
            counterfactuals,
        }
    }

    /// Returns a step's variant. It depends only on the seed, epoch and example, so resuming reproduces it.
    pub(super) fn at_step(&self, step: u64, index: usize) -> Variant<'a> {
        let epoch = step / self.data.train.len().div_ceil(self.settings.batch_size) as u64;
        let seed = seed::derive(self.settings.seed, "counterfactual", &[epoch, index as u64]);
        let mut random = seed::Random::new(seed);
        let is_changed = random.fraction() < self.settings.counterfactuals;
        let is_swapped =
            self.settings.self_distillation > 0.0 && random.fraction() < SWAPPED_QUESTIONS;
        let source = self.counterfactuals.as_ref().filter(|_| is_changed);
        let changed = source.and_then(|source| {
            if is_swapped {
                self.with_question(index, source.swapped_question(index, seed)?)
            } else {
                self.encode(index, source.make(index, seed)?)
            }
        });
        changed.unwrap_or(Variant {
            index,
            encoded: Cow::Borrowed(&self.data.train[index]),
            change: Change::None,
        })
    }

    fn with_question(&self, index: usize, question: String) -> Option<Variant<'a>> {
        let mut example = self.data.train_examples[index].as_span()?.clone();
        example.question = question;
        let encoded = self
            .preprocessor
            .encode_all([&example.into()], &self.settings.training_views());
        Some(Variant {
            index,
            encoded: Cow::Owned(encoded.ok()?.pop()?.for_training()?),
            change: Change::Question,
        })
    }

    /// Encodes a counterfactual example. Returns `None` if the change makes it too long for the model.
    fn encode(&self, index: usize, made: Counterfactual) -> Option<Variant<'a>> {
        let (encoded, change) = match (&made.example, made.added) {
            (Example::Choice(example), _) => {
                let encoded = self
                    .preprocessor
                    .encode_with_negatives(example, &made.other_questions);
                (encoded.ok()?, Change::MoreOptions)
            }
            (example, added) => {
                let encoded = self
                    .preprocessor
                    .encode_all([example], &self.settings.training_views());
                let added = added.filter(|_| !made.is_flipped);
                (
                    encoded.ok()?.pop()?,
                    added.map_or(Change::Other, Change::Inserted),
                )
            }
        };
        Some(Variant {
            index,
            encoded: Cow::Owned(encoded.for_training()?),
            change,
        })
    }
}

impl Variant<'_> {
    /// Returns a frozen bias model's probabilities for the variant, given those for the original.
    ///
    /// The bias model has not seen the change. Where a slot is the right option under another
    /// question, it is taken to be as likely as that option. Elsewhere the bias prefers no slot.
    pub(super) fn bias(&self, original: &[Vec<f32>]) -> Vec<Vec<f32>> {
        self.probabilities(original, |row, gold| row[gold], |_, _| 1.0)
    }

    /// Returns a frozen teacher's probabilities, assuming that it is right about whatever it has not seen.
    pub(super) fn teacher(&self, original: &[Vec<f32>]) -> Vec<Vec<f32>> {
        self.probabilities(original, |_, _| 0.0, |slot, gold| f32::from(slot == gold))
    }

    /// Maps the original's probabilities to the variant's slots that count in the loss.
    fn probabilities(
        &self,
        original: &[Vec<f32>],
        for_new_option: impl Fn(&[f32], usize) -> f32,
        for_unknown_slot: impl Fn(usize, usize) -> f32,
    ) -> Vec<Vec<f32>> {
        let shape = self.encoded.rows(View::FULL, &|_| 0.0);
        let row = |(index, target): (usize, Target)| {
            let slots = shape[index].len();
            let mut row = match self.change {
                Change::None => return target.gathered(&original[index]),
                Change::MoreOptions => {
                    let mut row = original[index].clone();
                    row.resize(slots, for_new_option(&row, target.gold));
                    row
                }
                _ => (0..slots)
                    .map(|slot| for_unknown_slot(slot, target.gold))
                    .collect(),
            };
            let total: f32 = row.iter().sum();
            row.iter_mut().for_each(|probability| *probability /= total);
            target.gathered(&row)
        };
        self.encoded
            .targets()
            .into_iter()
            .enumerate()
            .map(row)
            .collect()
    }
}
