//! Questions that are asked twice, and passages that two splits share.

use std::collections::{HashMap, HashSet};

use cvcqa_data::Example;
use serde::{Deserialize, Serialize};

use super::passage_numbers;
use crate::Error;
use crate::eval::audit::finding::{Finding, FindingKind};
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, pick_examples};
use crate::task::gold_text;

/// Examples with an earlier one's passage, question and options, whatever their case and spacing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Duplicates {
    /// The id of each, with that of the earlier one.
    pub pairs: Vec<[String; 2]>,
    /// How many have another answer than it.
    pub conflicting: usize,
}

/// The examples of one split whose passage an earlier split has too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leak {
    /// The earlier split.
    pub from: String,
    /// The later one.
    pub into: String,
    /// Its examples.
    pub n: usize,
    /// The ids of those that are affected.
    pub ids: Vec<String>,
}

pub(super) fn duplicates(
    examples: &[Example],
    findings: &mut Vec<Finding>,
) -> Result<Duplicates, Error> {
    let (mut firsts, mut pairs) = (HashMap::new(), Vec::new());
    for (index, example) in examples.iter().enumerate() {
        let options = example
            .as_choice()
            .into_iter()
            .flat_map(|choice| &choice.options);
        let mut options: Vec<_> = options.map(|option| plain(option)).collect();
        options.sort();
        let key = (plain(example.passage()), plain(example.question()), options);
        let first = *firsts.entry(key).or_insert(index);
        pairs.extend((first != index).then_some([index, first]));
    }
    let conflicts = |pair: &&[usize; 2]| {
        let [later, first] = pair.map(|index| gold_text(&examples[index]).map(|text| plain(&text)));
        later != first && pair.iter().all(|&index| examples[index].is_labelled())
    };
    let conflicting = pairs.iter().filter(conflicts).count();
    if let Some(shown) = pairs.iter().find(conflicts).or(pairs.first()) {
        findings.push(Finding {
            kind: FindingKind::Duplicates,
            subject: "questions".into(),
            title: "Some questions are asked more than once".into(),
            text: format!(
                "Of {} examples, {} repeat an earlier one, and {conflicting} of those give another answer. Remove the repeats, and settle the answers.",
                examples.len(),
                pairs.len()
            ),
            points: share(examples, pairs.iter().map(|&[later, _]| later))?,
            cases: shown.iter().rev().map(|&index| ExampleReport::new(&examples[index])).collect(),
            items: Vec::new(),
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
    splits: &[(&str, &[Example])],
    findings: &mut Vec<Finding>,
) -> Result<Vec<Leak>, Error> {
    let mut leaks = Vec::new();
    for (place, &(from, earlier)) in splits.iter().enumerate() {
        let mut passages: HashSet<_> = earlier
            .iter()
            .map(|example| plain(example.passage()))
            .collect();
        passages.remove("");
        for &(into, later) in &splits[place + 1..] {
            let leaked =
                (0..later.len()).filter(|&index| passages.contains(&plain(later[index].passage())));
            let leaked: Vec<_> = leaked.collect();
            if !leaked.is_empty() {
                findings.push(Finding {
                    kind: FindingKind::Leak,
                    subject: format!("{from}-{into}"),
                    title: format!("Passages of {from} are in {into} too"),
                    text: format!(
                        "Of the {} examples of {into}, {} are on a passage that {from} has, so its scores may flatter a model. Divide the data by passage.",
                        later.len(),
                        leaked.len()
                    ),
                    points: share(later, leaked.iter().copied())?,
                    cases: pick_examples(later, leaked.clone()).into_iter().map(|index| ExampleReport::new(&later[index])).collect(),
                    items: Vec::new(),
                    command: None,
                    train_flags: Vec::new(),
                });
            }
            let ids = leaked
                .into_iter()
                .map(|index| later[index].id().into())
                .collect();
            leaks.push(Leak {
                from: from.into(),
                into: into.into(),
                n: later.len(),
                ids,
            });
        }
    }
    Ok(leaks)
}

fn share(examples: &[Example], affected: impl Iterator<Item = usize>) -> Result<Estimate, Error> {
    let mut scores = vec![0.0; examples.len()];
    affected.for_each(|index| scores[index] = 1.0);
    Estimate::mean(scores.into_iter().zip(passage_numbers(examples)))
}

fn plain(text: &str) -> String {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
}
