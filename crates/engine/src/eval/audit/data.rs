//! Whether a data set can be trusted, with no model.

mod benchmark;
mod duplicates;
mod heuristics;
mod sentence_index;

use cvcqa_data::{Example, SharedExamples, Task};
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use crate::Error;
use benchmark::Benchmark;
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
        let shared = Vec::from_iter(splits.iter().map(|(_, examples)| examples.to_vec().into()));
        let names = splits.iter().map(|&(name, _)| name);
        Self::of_shared(&Vec::from_iter(names.zip(&shared)))
    }

    /// Does the same, and reads each passage once however many questions share it.
    pub fn of_shared(splits: &[(&str, &SharedExamples)]) -> Result<Self, Error> {
        let all = SharedExamples::concat(splits.iter().map(|&(_, examples)| examples.clone()));
        let benchmark = Benchmark::new(&all, splits)?;
        let mut findings = Vec::new();
        Ok(Self {
            task: benchmark.task,
            n: all.len(),
            heuristics: heuristics::measure(&benchmark, &mut findings)?,
            duplicates: duplicates::duplicates(&benchmark, &mut findings)?,
            leaks: duplicates::leaks(&benchmark, &mut findings)?,
            findings: super::finding::worst_first(findings),
        })
    }
}
