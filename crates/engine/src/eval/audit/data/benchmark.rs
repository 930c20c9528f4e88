//! The examples of all the splits, in the form that the checks of a data set share.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Range;

use cvcqa_data::{Example, Label, SharedExamples, Task};

use crate::Error;
use crate::eval::audit::finding::AffectedItem;
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, SHOWN};
use crate::task::check;

/// The examples of all the splits. The checks identify an example by its index here.
pub(super) struct Benchmark<'a> {
    pub(super) task: Task,
    pub(super) shared: &'a SharedExamples,
    /// The examples without their passages.
    pub(super) examples: Vec<&'a Example>,
    /// The distinct passages.
    pub(super) passages: Vec<&'a str>,
    /// For each example, the index of its passage.
    pub(super) passage_of: Vec<usize>,
    /// For each passage, a number that it shares with those that differ only in case and spacing.
    pub(super) normalized_numbers: Vec<usize>,
    /// For each example, the number of its [`Example::group`], which is what intervals resample.
    pub(super) groups: Vec<usize>,
    /// The name of each split, and the range of its examples' indices.
    pub(super) splits: Vec<(&'a str, Range<usize>)>,
}

impl<'a> Benchmark<'a> {
    /// Indexes the examples. `shared` must hold the examples of `splits`, in order.
    pub(super) fn new(
        shared: &'a SharedExamples,
        splits: &[(&'a str, &SharedExamples)],
    ) -> Result<Self, Error> {
        let (examples, passage_of): (Vec<_>, Vec<_>) = shared.without_passages().unzip();
        let first = examples.first();
        let task = first
            .ok_or_else(|| Error::NoLabels("audited".into()))?
            .task();
        examples
            .iter()
            .try_for_each(|example| check(example, task))?;
        let splits = splits.iter().scan(0, |end, &(name, examples)| {
            let start = *end;
            *end += examples.len();
            Some((name, start..*end))
        });
        Ok(Self {
            task,
            shared,
            examples,
            passages: shared.passages().collect(),
            passage_of,
            normalized_numbers: numbered(shared.passages().map(normalized)),
            groups: shared.groups(),
            splits: splits.collect(),
        })
    }

    pub(super) fn all(&self) -> Range<usize> {
        0..self.examples.len()
    }

    pub(super) fn passage(&self, index: usize) -> &'a str {
        self.passages[self.passage_of[index]]
    }

    /// Returns the number of an example's passage, ignoring differences in case and spacing.
    pub(super) fn normalized_passage(&self, index: usize) -> usize {
        self.normalized_numbers[self.passage_of[index]]
    }

    /// Returns the labels that a set of pairs chooses among.
    pub(super) fn labels(&self) -> &'static [Label] {
        let mut pairs = self.examples.iter().filter_map(|example| example.as_pair());
        if pairs.any(|pair| pair.label == Some(Label::NonEntailment)) {
            &[Label::Entailment, Label::NonEntailment]
        } else {
            &Label::THREE
        }
    }

    /// Returns the percentage of the examples in `among` that are affected.
    pub(super) fn share(
        &self,
        among: Range<usize>,
        affected: impl IntoIterator<Item = usize>,
    ) -> Result<Estimate, Error> {
        let mut scores = vec![0.0; among.len()];
        for index in affected {
            scores[index - among.start] = 1.0;
        }
        Estimate::mean(scores.into_iter().zip(numbered(&self.groups[among])))
    }

    pub(super) fn case(&self, index: usize) -> ExampleReport {
        ExampleReport::new(&self.shared.get(index).expect("the index is an example's"))
    }

    /// Returns a few of these examples, the shortest first, each from a different passage.
    pub(super) fn cases(&self, indices: impl IntoIterator<Item = usize>) -> Vec<ExampleReport> {
        let mut seen = HashSet::new();
        let mut indices = Vec::from_iter(indices);
        indices.retain(|&index| seen.insert(self.groups[index]));
        indices.sort_by_key(|&index| (self.passage(index).len(), self.passage(index)));
        let shown = indices.into_iter().take(SHOWN);
        shown.map(|index| self.case(index)).collect()
    }

    /// Returns the first few of these examples that are each from a different passage.
    pub(super) fn first_cases(&self, indices: impl Iterator<Item = usize>) -> Vec<ExampleReport> {
        let mut seen = HashSet::new();
        let distinct = indices.filter(|&index| seen.insert(self.groups[index]));
        distinct.take(SHOWN).map(|index| self.case(index)).collect()
    }

    /// Returns the index of an example's split.
    pub(super) fn split_of(&self, index: usize) -> usize {
        self.splits
            .partition_point(|(_, examples)| examples.end <= index)
    }

    /// Returns an example's id, with its split if there are several, since two splits may use one id.
    pub(super) fn name(&self, index: usize) -> String {
        let id = self.examples[index].id();
        self.split_name(index)
            .map_or(id.into(), |split| format!("{id} of {split}"))
    }

    /// Lists an example. `clause` starts in lower case, and becomes a sentence that names the split.
    pub(super) fn item(&self, index: usize, clause: &str) -> AffectedItem {
        let evidence = match self.split_name(index) {
            Some(split) => format!("In {split}, {clause}."),
            None => format!("{}{}.", clause[..1].to_uppercase(), &clause[1..]),
        };
        AffectedItem::new(self.examples[index].id(), evidence)
    }

    fn split_name(&self, index: usize) -> Option<&str> {
        (self.splits.len() > 1).then(|| self.splits[self.split_of(index)].0)
    }
}

/// Returns the index of a pair's gold label in [`Benchmark::labels`].
pub(super) fn label_index(example: &Example, labels: &[Label]) -> Option<usize> {
    let gold = example.as_pair()?.label?;
    let gold = if labels.len() == 2 {
        gold.merged()
    } else {
        gold
    };
    labels.iter().position(|&label| label == gold)
}

/// Numbers the distinct values in the order of their first use.
pub(super) fn numbered<T: Hash + Eq>(values: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |value| {
        let next = numbers.len();
        *numbers.entry(value).or_insert(next)
    };
    values.into_iter().map(number).collect()
}

/// Returns the text in lower case, with single spaces.
pub(super) fn normalized(text: &str) -> String {
    Vec::from_iter(text.split_whitespace())
        .join(" ")
        .to_lowercase()
}
