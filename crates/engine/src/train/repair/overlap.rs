//! Keeping a repair's training, selection and test sets on different passages.

use std::collections::HashSet;

use cvcqa_data::Example;

use super::Repair;
use crate::Error;
use crate::eval::without_training_rows;
use crate::predict::Model;
use crate::run::Fingerprints;

impl Repair<'_> {
    /// Returns the examples to train on, and how many were withheld. No reported passage is used for
    /// training or selection, and no example that the model was trained on is used for selection.
    pub(super) fn remove_overlap(&mut self, model: &Model) -> Result<(Vec<Example>, usize), Error> {
        let others = self.evaluation.published.iter().chain(&self.controls);
        let reported = Passages::of(others.flat_map(|(_, examples)| examples).chain(&self.test));
        let mut withheld = 0;
        for (name, examples) in &mut self.selection {
            withheld += reported.remove_from(examples);
            *examples = without_training_rows([model.exposure()], examples);
            examples.retain(Example::is_labelled);
            if examples.is_empty() {
                return Err(Error::Setting(format!(
                    "the {name} set has no labelled example that is neither reported nor trained on, so nothing can be chosen on it"
                )));
            }
        }
        let mut train = self.data.train().to_vec();
        withheld += reported.remove_from(&mut train);
        Passages::of(self.selection.iter().flat_map(|(_, examples)| examples))
            .remove_from(&mut train);
        if train.is_empty() || self.selection.is_empty() {
            let cause = "every training passage is also in a set that is reported or chosen on; give other data to train on";
            return Err(Error::Setting(cause.into()));
        }
        Ok((train, withheld))
    }
}

#[derive(Default)]
struct Passages {
    whole: HashSet<u64>,
    shortened: HashSet<u64>,
}

impl Passages {
    fn of<'a>(examples: impl Iterator<Item = &'a Example>) -> Self {
        let mut passages = Self::default();
        for Fingerprints { whole, shortened } in examples.map(Fingerprints::of_passage) {
            passages.whole.insert(whole);
            passages.shortened.extend(shortened);
        }
        passages
    }

    /// Removes and counts the examples on these passages, or on one with a sentence more or fewer.
    fn remove_from(&self, examples: &mut Vec<Example>) -> usize {
        let is_here = |example: &mut Example| {
            let own = Fingerprints::of_passage(example);
            self.shortened.contains(&own.whole)
                || own.all().any(|print| self.whole.contains(&print))
        };
        examples.extract_if(.., is_here).count()
    }
}
