//! Grouping examples by passage, so that each passage is analysed once.

use std::collections::HashMap;

use cvcqa_data::Example;
use rayon::prelude::*;

use crate::SkipReason;

/// The examples of one task on one passage.
pub(crate) struct PassageGroup<'a, T> {
    pub(crate) passage: &'a str,
    pub(crate) examples: Vec<&'a T>,
    /// The index of each example in the input.
    indices: Vec<usize>,
}

impl<'a, T: Sync> PassageGroup<'a, T> {
    /// Groups the examples of one task, in the order in which their passages first appear.
    pub(crate) fn all(examples: &'a [Example], of_task: fn(&Example) -> Option<&T>) -> Vec<Self> {
        let mut groups = Vec::new();
        let mut positions = HashMap::new();
        for (index, example) in examples.iter().enumerate() {
            let passage = example.passage();
            let Some(example) = of_task(example) else {
                continue;
            };
            let position = *positions.entry(passage).or_insert_with(|| {
                groups.push(Self {
                    passage,
                    examples: Vec::new(),
                    indices: Vec::new(),
                });
                groups.len() - 1
            });
            groups[position].examples.push(example);
            groups[position].indices.push(index);
        }
        groups
    }

    /// Runs `attack` on the groups in parallel, and returns its outcomes in the order of the `count`
    /// examples that were grouped.
    pub(crate) fn outcomes<U: Clone + Send>(
        groups: &[Self],
        count: usize,
        attack: impl Fn(&Self) -> Vec<Result<U, SkipReason>> + Sync,
    ) -> Vec<Result<U, SkipReason>> {
        let by_group: Vec<_> = groups.par_iter().map(&attack).collect();
        let indices = groups.iter().flat_map(|group| &group.indices);
        let mut outcomes = vec![Err(SkipReason::OtherTask); count];
        for (&index, outcome) in indices.zip(by_group.into_iter().flatten()) {
            outcomes[index] = outcome;
        }
        outcomes
    }
}
