//! Whether a data set can be trusted, with no model.

mod duplicates;
mod heuristics;

use cvcqa_data::{Example, Task};
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use crate::Error;
use crate::task::check;
pub use duplicates::{Duplicates, Leak};
pub use heuristics::Heuristic;

/// What an audit of data measured. It tries a few shortcuts, so having no findings certifies nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataAudit {
    /// The examples'.
    pub task: Task,
    /// The examples of all the splits.
    pub n: usize,
    /// How far rules get that understand nothing; none if no example has an answer.
    pub heuristics: Vec<Heuristic>,
    /// The questions that are asked more than once.
    pub duplicates: Duplicates,
    /// One for each two splits.
    pub leaks: Vec<Leak>,
    /// Worst first.
    pub findings: Vec<Finding>,
}

impl DataAudit {
    /// Audits named splits, given in the order of their use.
    pub fn new(splits: &[(&str, &[Example])]) -> Result<Self, Error> {
        let all: Vec<_> = splits
            .iter()
            .flat_map(|&(_, examples)| examples)
            .cloned()
            .collect();
        let task = all
            .first()
            .ok_or_else(|| Error::NoLabels("audited".into()))?
            .task();
        all.iter().try_for_each(|example| check(example, task))?;
        let mut findings = Vec::new();
        Ok(Self {
            task,
            n: all.len(),
            heuristics: heuristics::measure(&all, &mut findings)?,
            duplicates: duplicates::duplicates(&all, &mut findings)?,
            leaks: duplicates::leaks(splits, &mut findings)?,
            findings: super::finding::worst_first(findings),
        })
    }
}

/// The number of each example's passage, which is what intervals resample.
fn passage_numbers(examples: &[Example]) -> Vec<usize> {
    let mut numbers = std::collections::HashMap::new();
    let number = |group| {
        let next = numbers.len();
        *numbers.entry(group).or_insert(next)
    };
    examples.iter().map(Example::group).map(number).collect()
}
