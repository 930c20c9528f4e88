//! Whether a data set can be trusted, with no model.

mod answer_in_question;
mod benchmark;
mod classifier;
mod duplicates;
mod features;
mod giveaways;
mod heuristics;
mod minhash;
mod near_duplicates;
mod sentence_index;
mod significance;

use cvcqa_data::{Example, SharedExamples, Task};
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use crate::Error;
use benchmark::Benchmark;
pub use duplicates::{Duplicates, Leak};
use features::PartialInputs;
pub use giveaways::GiveawayWord;
pub use heuristics::Heuristic;
pub use near_duplicates::NearDuplicate;
use near_duplicates::Passages;

/// What an audit of data measured. It tries a few shortcuts, so having no findings certifies nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataAudit {
    /// The task of the examples.
    pub task: Task,
    /// The number of examples in all the splits.
    pub n: usize,
    /// The scores of simple rules, and last of the classifier that sees only the options or the
    /// hypothesis. It is empty if no example has an answer.
    pub heuristics: Vec<Heuristic>,
    /// The examples that exactly repeat an earlier one.
    pub duplicates: Duplicates,
    /// The passage leakage between each pair of splits.
    pub leaks: Vec<Leak>,
    /// The words that predict the answer, the most significant first.
    #[serde(default)]
    pub giveaway_words: Vec<GiveawayWord>,
    /// The ids of the examples whose question contains the answer.
    #[serde(default)]
    pub answers_in_questions: Vec<String>,
    /// The examples that nearly repeat an earlier one.
    #[serde(default)]
    pub near_duplicates: Vec<NearDuplicate>,
    /// The examples whose passage is nearly that of an example in an earlier split.
    #[serde(default)]
    pub near_leaks: Vec<NearDuplicate>,
    /// The flaws that were found, the worst first. Each lists the examples to fix.
    pub findings: Vec<Finding>,
}

impl DataAudit {
    /// Audits named splits, given in the order of their use.
    pub fn new(splits: &[(&str, &[Example])]) -> Result<Self, Error> {
        let shared = Vec::from_iter(
            splits
                .iter()
                .map(|(_, examples)| SharedExamples::from(examples.to_vec())),
        );
        let names = splits.iter().map(|&(name, _)| name);
        Self::of_shared(&Vec::from_iter(names.zip(&shared)))
    }

    /// Audits splits as [`Self::new`] does, but reads each passage once however many questions share it.
    pub fn of_shared(splits: &[(&str, &SharedExamples)]) -> Result<Self, Error> {
        let all = SharedExamples::concat(splits.iter().map(|&(_, examples)| examples.clone()));
        let benchmark = Benchmark::new(&all, splits)?;
        let mut findings = Vec::new();
        let partial = PartialInputs::new(&benchmark);
        let mut heuristics = heuristics::measure(&benchmark, &mut findings)?;
        heuristics.extend(classifier::measure(&benchmark, &partial, &mut findings)?);
        let repeats = duplicates::repeats(&benchmark);
        let passages = Passages::new(&benchmark);
        Ok(Self {
            task: benchmark.task,
            n: all.len(),
            heuristics,
            duplicates: duplicates::duplicates(&benchmark, &repeats, &mut findings)?,
            leaks: duplicates::leaks(&benchmark, &mut findings)?,
            giveaway_words: giveaways::find(&benchmark, &partial, &mut findings)?,
            answers_in_questions: answer_in_question::find(&benchmark, &mut findings)?,
            near_duplicates: near_duplicates::examples(
                &benchmark,
                &passages,
                &repeats,
                &mut findings,
            )?,
            near_leaks: near_duplicates::leaks(&benchmark, &passages, &mut findings)?,
            findings: super::finding::worst_first(findings),
        })
    }
}
