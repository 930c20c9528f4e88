//! Questions that are asked twice, and passages that two splits share.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::benchmark::{Benchmark, normalized};
use crate::Error;
use crate::eval::audit::finding::{Finding, FindingKind};
use crate::task::gold_text;

/// Examples with an earlier one's passage, question and options, whatever their case and spacing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Duplicates {
    /// The id of each duplicate, followed by the id of the earlier example that it repeats.
    pub pairs: Vec<[String; 2]>,
    /// The number of duplicates whose answer differs from the earlier example's.
    pub conflicting: usize,
}

/// The examples of one split whose passage an earlier split has too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leak {
    /// The name of the earlier split.
    pub from: String,
    /// The name of the later split.
    pub into: String,
    /// The total number of examples in the later split.
    pub n: usize,
    /// The ids of the later split's examples whose passage is also in the earlier split.
    pub ids: Vec<String>,
}

/// Returns the index of each example that repeats an earlier one, with the earlier one's index.
pub(super) fn repeats(benchmark: &Benchmark) -> Vec<[usize; 2]> {
    let mut firsts = HashMap::new();
    let mut pairs = Vec::new();
    for (index, example) in benchmark.examples.iter().enumerate() {
        let options = example
            .as_choice()
            .into_iter()
            .flat_map(|choice| &choice.options);
        let mut options: Vec<_> = options.map(|option| normalized(option)).collect();
        options.sort();
        let key = (
            benchmark.normalized_passage(index),
            normalized(example.question()),
            options,
        );
        let first = *firsts.entry(key).or_insert(index);
        pairs.extend((first != index).then_some([index, first]));
    }
    pairs
}

pub(super) fn duplicates(
    benchmark: &Benchmark,
    pairs: &[[usize; 2]],
    findings: &mut Vec<Finding>,
) -> Result<Duplicates, Error> {
    let examples = &benchmark.examples;
    let conflicts = |pair: &&[usize; 2]| {
        let [later, first] =
            pair.map(|index| gold_text(examples[index]).map(|text| normalized(&text)));
        later != first && pair.iter().all(|&index| examples[index].is_labelled())
    };
    let conflicting = pairs.iter().filter(conflicts).count();
    if let Some(shown) = pairs.iter().find(conflicts).or(pairs.first()) {
        let mut evidence = BTreeMap::new();
        for pair @ &[later, first] in pairs {
            let conflict = if conflicts(&pair) {
                " with another answer"
            } else {
                ""
            };
            evidence.insert(
                later,
                format!("this example repeats {}{conflict}", benchmark.name(first)),
            );
            evidence.entry(first).or_insert_with(|| {
                format!(
                    "this example is repeated by {}{conflict}",
                    benchmark.name(later)
                )
            });
        }
        findings.push(Finding {
            kind: FindingKind::Duplicates,
            subject: "questions".into(),
            title: "Some questions are asked more than once".into(),
            text: format!(
                "Of {} examples, {} repeat an earlier one, and {conflicting} of those give another answer. The repeats are listed with their originals: remove the repeats, and settle the answers.",
                examples.len(),
                pairs.len()
            ),
            points: benchmark.share(benchmark.all(), pairs.iter().map(|&[later, _]| later))?,
            cases: shown.iter().rev().map(|&index| benchmark.case(index)).collect(),
            items: evidence.iter().map(|(&index, evidence)| benchmark.item(index, evidence)).collect(),
            command: None,
            train_flags: Vec::new(),
        });
    }
    let ids = |pair: &[usize; 2]| pair.map(|index| examples[index].id().into());
    Ok(Duplicates {
        pairs: pairs.iter().map(ids).collect(),
        conflicting,
    })
}

pub(super) fn leaks(
    benchmark: &Benchmark,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Leak>, Error> {
    let mut leaks = Vec::new();
    for (place, (from, earlier)) in benchmark.splits.iter().enumerate() {
        let passages: HashMap<_, _> = earlier
            .clone()
            .rev()
            .filter(|&index| !benchmark.passage(index).trim().is_empty())
            .map(|index| (benchmark.normalized_passage(index), index))
            .collect();
        for (into, later) in &benchmark.splits[place + 1..] {
            let is_leaked =
                |&index: &usize| passages.contains_key(&benchmark.normalized_passage(index));
            let leaked = Vec::from_iter(later.clone().filter(is_leaked));
            if !leaked.is_empty() {
                let item = |&index: &usize| {
                    let source = benchmark.name(passages[&benchmark.normalized_passage(index)]);
                    benchmark.item(index, &format!("the passage is that of {source}"))
                };
                findings.push(Finding {
                    kind: FindingKind::Leak,
                    subject: format!("{from}-{into}"),
                    title: format!("Passages of {from} are in {into} too"),
                    text: format!(
                        "Of the {} examples of {into}, {} are on a passage that {from} has, so its scores may flatter a model. Remove the listed examples from {into}, or divide the data by passage.",
                        later.len(),
                        leaked.len()
                    ),
                    points: benchmark.share(later.clone(), leaked.iter().copied())?,
                    cases: benchmark.cases(leaked.iter().copied()),
                    items: leaked.iter().map(item).collect(),
                    command: None,
                    train_flags: Vec::new(),
                });
            }
            let ids = leaked
                .into_iter()
                .map(|index| benchmark.examples[index].id().into())
                .collect();
            leaks.push(Leak {
                from: from.to_string(),
                into: into.to_string(),
                n: later.len(),
                ids,
            });
        }
    }
    Ok(leaks)
}
