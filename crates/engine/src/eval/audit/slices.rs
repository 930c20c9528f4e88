//! The clean score on parts of a set.

use std::collections::{BTreeMap, HashSet};

use cvcqa_data::Example;
use cvcqa_data::text::{keywords, terms, words};
use serde::{Deserialize, Serialize};

use super::finding::{Finding, FindingKind};
use super::{Clean, remedy};
use crate::Error;
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, pick_examples};
use crate::eval::names::Name;
use crate::task::{NO_ANSWER, gold_text, rules};

/// The minimum size of a slice that can raise a finding. Smaller slices are still shown.
const LEAST: usize = 20;

/// One way to divide a set. Overlap and the two lengths divide it into thirds. The worst and the best
/// slice of 20 or more examples make a finding if their intervals do not overlap.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slicing {
    /// The slicing criterion: `overlap`, `position`, `label`, `answer-length` or `passage-length`.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub by: Name,
    /// A description of the criterion in words.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub title: Name,
    /// The slices, of which there are at least two.
    pub slices: Vec<Slice>,
}

/// A part of a set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slice {
    /// A description of what the slice's examples have in common.
    pub label: String,
    /// The number of examples in the slice.
    pub n: usize,
    /// The model's score on the slice.
    pub score: Estimate,
}

/// Labels, each with the indices of its examples.
type Groups = Vec<(String, Vec<usize>)>;

pub(super) fn measure(clean: Clean, findings: &mut Vec<Finding>) -> Result<Vec<Slicing>, Error> {
    let examples = &clean.set.examples[..];
    let length = |text: &str| Some(words(text).len());
    let position = match examples[0].as_pair() {
        Some(_) => ("label", "the gold label"),
        None => ("position", "where the answer stands"),
    };
    let (model, task) = (clean.model, examples[0].task());
    let ways = [
        (
            (
                "overlap",
                "the share of the question's keywords that the passage has",
            ),
            thirds(examples, "%", overlap),
            remedy::for_word_matching(task),
        ),
        (position, by_place(examples), Vec::new()),
        (
            ("answer-length", "the answer's length"),
            thirds(examples, " words", |example| {
                length(&gold_text(example)?).filter(|_| example.as_pair().is_none())
            }),
            remedy::longer(model),
        ),
        (
            ("passage-length", "the passage's length"),
            thirds(examples, " words", |example| length(example.passage())),
            remedy::wider(model),
        ),
    ];

    let mut slicings = Vec::new();
    for ((by, title), groups, flags) in ways.into_iter().filter(|way| way.1.len() > 1) {
        let slice = |(label, own): &(String, Vec<usize>)| {
            let score = clean.set.mean(clean.scores, own)?;
            Ok(Slice {
                label: label.clone(),
                n: own.len(),
                score,
            })
        };
        let slices = groups.iter().map(slice).collect::<Result<_, Error>>()?;
        let slicing = Slicing { by, title, slices };
        findings.extend(finding(clean, &slicing, &groups, flags));
        slicings.push(slicing);
    }
    Ok(slicings)
}

/// Reports the worst slice, if its interval does not overlap the best slice's.
fn finding(
    clean: Clean,
    slicing: &Slicing,
    groups: &Groups,
    train_flags: Vec<String>,
) -> Option<Finding> {
    let Clean {
        set, scores, score, ..
    } = clean;
    let large = slicing
        .slices
        .iter()
        .zip(groups)
        .filter(|(slice, _)| slice.n >= LEAST);
    let mut large: Vec<_> = large.collect();
    large.sort_by(|(a, _), (b, _)| a.score.value.total_cmp(&b.score.value));
    let ((worst, (_, own)), (best, _)) = (large.first()?, large.last()?);
    let wrong = own
        .iter()
        .copied()
        .filter(|&index| !scores.each[index].is_right());
    let case = |index: usize| {
        ExampleReport::new(&set.examples[index]).with("The model", set, scores, index)
    };
    let is_of_abstaining = [worst, best].iter().any(|slice| slice.label == NO_ANSWER);
    let cause = if is_of_abstaining {
        "whether there is an answer"
    } else {
        slicing.title
    };
    (worst.score.high < best.score.low).then(|| Finding {
        kind: FindingKind::Slice,
        subject: slicing.by.into(),
        title: format!("Its score depends on {cause}"),
        text: format!(
            "It scores {} on the {} examples of the slice \"{}\", and {} on \"{}\". The model may lean on that, or those examples may be harder.",
            worst.score, worst.n, worst.label, best.score, best.label
        ),
        points: score.minus(worst.score),
        cases: pick_examples(&set.examples, wrong).into_iter().map(case).collect(),
        items: clean.wrong_items(own.iter().copied()),
        command: None,
        train_flags,
    })
}

/// Returns the percentage of the question's keywords that the passage has.
pub(super) fn overlap(example: &Example) -> Option<usize> {
    let asked = keywords(example.question());
    let passage = HashSet::<_>::from_iter(terms(example.passage()));
    let shared = asked.iter().filter(|word| passage.contains(*word)).count();
    (100 * shared).checked_div(asked.len())
}

/// Splits examples into up to three groups of similar size, keeping equal values together.
fn thirds(examples: &[Example], unit: &str, value: impl Fn(&Example) -> Option<usize>) -> Groups {
    let valued = examples
        .iter()
        .enumerate()
        .filter_map(|(index, example)| Some((value(example)?, index)));
    let mut valued: Vec<_> = valued.collect();
    valued.sort_unstable();
    let (mut groups, mut before) = (BTreeMap::<_, Vec<(usize, usize)>>::new(), 0);
    for equal in valued.chunk_by(|a, b| a.0 == b.0) {
        let third = 3 * (before + equal.len() / 2) / valued.len();
        groups.entry(third).or_default().extend(equal);
        before += equal.len();
    }
    let labelled = |group: Vec<(usize, usize)>| {
        let label = match (group[0].0, group[group.len() - 1].0) {
            (1, 1) => format!("1{}", unit.trim_end_matches('s')),
            (least, most) if least == most => format!("{least}{unit}"),
            (least, most) => format!("{least} to {most}{unit}"),
        };
        (label, group.into_iter().map(|(_, index)| index).collect())
    };
    groups.into_values().map(labelled).collect()
}

fn by_place(examples: &[Example]) -> Groups {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, example) in examples.iter().enumerate() {
        if let Some(place) = rules(example.task()).answer_position(example) {
            groups.entry(place).or_default().push(index);
        }
    }
    groups
        .into_iter()
        .map(|((_, label), own)| (label, own))
        .collect()
}

#[cfg(test)]
mod tests {
    use cvcqa_data::SpanExample;

    use super::*;

    #[test]
    fn thirds_keep_equal_values_together() {
        let groups = |lengths: &[usize]| {
            let example =
                |&length: &usize| SpanExample::new("", "a".repeat(length), "", None).into();
            let examples: Vec<Example> = lengths.iter().map(example).collect();
            let groups = thirds(&examples, " words", |example| Some(example.passage().len()));
            Vec::from_iter(
                groups
                    .into_iter()
                    .map(|(label, own)| format!("{label}: {own:?}")),
            )
        };
        assert_eq!(
            groups(&[6, 5, 4, 3, 2, 1]),
            [
                "1 to 2 words: [5, 4]",
                "3 to 4 words: [3, 2]",
                "5 to 6 words: [1, 0]"
            ]
        );
        assert_eq!(
            groups(&[1, 1, 1, 1, 1, 7]),
            ["1 word: [0, 1, 2, 3, 4]", "7 words: [5]"]
        );
    }

    #[test]
    fn overlap_counts_keywords_alone() {
        let overlap =
            |question| overlap(&SpanExample::new("", "Tom flew the kite.", question, None).into());
        assert_eq!(overlap("Who sold the kite?"), Some(50));
        assert_eq!(overlap("Who is it?"), None);
    }
}
