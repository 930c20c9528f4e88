//! Rules that pick an option, a sentence or a label without understanding anything.

use std::collections::{HashMap, HashSet};

use cvcqa_data::text::{keywords, terms, words};
use cvcqa_data::{Contents, Example, Label, Task};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::passage_numbers;
use crate::Error;
use crate::eval::audit::finding::{FEWEST_PASSAGES, Finding, FindingKind, MARGIN};
use crate::eval::audit::{chance, remedy, slices};
use crate::eval::estimate::Estimate;
use crate::eval::example_report::{ExampleReport, pick_examples};
use crate::eval::names::Name;

/// How often a rule picks the right option or label, or a sentence or node that holds the answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Heuristic {
    /// `length`, `position`, `overlap`, or for multiple choice `brevity`.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub name: Name,
    /// What it picks.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub title: Name,
    /// The examples that have an answer to pick.
    pub n: usize,
    /// How often it is right. Where candidates tie, it picks one at random.
    pub score: Estimate,
    /// How often a random pick is.
    pub chance: f64,
    /// The score less that.
    pub over_chance: Estimate,
}

/// An example as candidates, of which some are right.
struct Pick {
    example: usize,
    right: Vec<bool>,
    /// For each rule.
    evidence: Vec<Evidence>,
}

enum Evidence {
    /// The candidate with the most is picked.
    Scores(Vec<f64>),
    /// The one is picked that is most often right in other examples of this class.
    Class(usize),
}

pub(super) fn measure(
    examples: &[Example],
    findings: &mut Vec<Finding>,
) -> Result<Vec<Heuristic>, Error> {
    let (task, passages) = (examples[0].task(), passage_numbers(examples));
    let picks = picks(examples)?;
    if picks.is_empty() {
        return Ok(Vec::new());
    }
    let chances: Vec<_> = picks
        .iter()
        .map(|pick| hit(pick, &vec![0.0; pick.right.len()]))
        .collect();
    let passages: Vec<_> = picks.iter().map(|pick| passages[pick.example]).collect();

    let has_enough = HashSet::<&usize>::from_iter(&passages).len() >= FEWEST_PASSAGES;
    let mut heuristics = Vec::new();
    for (rule, (name, title)) in rules(task).iter().copied().enumerate() {
        let hits = hits(&picks, rule, &passages);
        let score = Estimate::mean(hits.iter().copied().zip(passages.iter().copied()))?;
        let over_chance =
            Estimate::difference((0..hits.len()).map(|at| (hits[at], chances[at], passages[at])))?;
        let chance = chance::percentage(&chances);
        if has_enough && over_chance.low > MARGIN {
            let solved = picks.iter().zip(&hits).filter(|&(_, &hit)| hit == 1.0);
            let solved = pick_examples(examples, solved.map(|(pick, _)| pick.example));
            findings.push(Finding {
                kind: FindingKind::Heuristic,
                subject: name.into(),
                title: format!("Picking {title} beats chance"),
                text: format!("That rule scores {score}, where chance is {chance:.1}. A model can learn it in place of the task."),
                points: over_chance,
                cases: solved.into_iter().map(|index| ExampleReport::new(&examples[index])).collect(),
                items: Vec::new(),
                command: None,
                train_flags: match name {
                    "overlap" => remedy::for_word_matching(task),
                    _ => Vec::new(),
                },
            });
        }
        heuristics.push(Heuristic {
            name,
            title,
            n: picks.len(),
            score,
            chance,
            over_chance,
        });
    }
    Ok(heuristics)
}

/// Each rule's name and title.
fn rules(task: Task) -> &'static [(&'static str, &'static str)] {
    match task {
        Task::Choice => &[
            ("length", "the longest option"),
            ("position", "the option in the usual place"),
            ("overlap", "the option that best matches the passage"),
            ("brevity", "the shortest option"),
        ],
        Task::Pair => &[
            ("length", "the usual label for the hypothesis's length"),
            ("position", "the commonest label"),
            ("overlap", "the usual label for the share of shared words"),
        ],
        Task::Span | Task::Select => &[
            ("length", "the longest sentence"),
            ("position", "the sentence in the usual place"),
            ("overlap", "the sentence that best matches the question"),
        ],
        _ => &[],
    }
}

fn picks(examples: &[Example]) -> Result<Vec<Pick>, Error> {
    let task = examples[0].task();
    let wanted = if task == Task::Span {
        Task::Select
    } else {
        task
    };
    let examples = Contents::new(task, examples.to_vec())
        .into_task(wanted)?
        .examples;
    let labels = match examples
        .iter()
        .flat_map(Example::as_pair)
        .any(|pair| pair.label == Some(Label::NonEntailment))
    {
        true => &[Label::Entailment, Label::NonEntailment][..],
        false => &Label::THREE,
    };
    let picks = examples
        .par_iter()
        .enumerate()
        .filter_map(|(index, example)| pick(index, example, labels));
    Ok(picks.filter(|pick| pick.right.contains(&true)).collect())
}

fn pick(index: usize, example: &Example, labels: &[Label]) -> Option<Pick> {
    let (texts, gold, overlaps): (Vec<&str>, _, _) = match example {
        Example::Choice(choice) => {
            let passage = HashSet::from_iter(terms(&choice.passage));
            let overlaps = choice
                .options
                .iter()
                .map(|option| share(&keywords(option), &passage));
            (
                choice.options.iter().map(String::as_str).collect(),
                vec![choice.answer?],
                overlaps.collect(),
            )
        }
        Example::Select(page) => {
            let (asked, texts) = (
                keywords(&page.question),
                page.document.nodes().map(|node| node.text),
            );
            let overlaps = texts
                .clone()
                .map(|text| share(&asked, &HashSet::from_iter(terms(text))));
            (texts.collect(), page.selected.clone()?, overlaps.collect())
        }
        _ => {
            let gold = example.as_pair()?.label?;
            let gold = if labels.len() == 2 {
                gold.merged()
            } else {
                gold
            };
            let classes = [
                words(example.question()).len() / 4,
                0,
                slices::overlap(example).unwrap_or(0) / 20,
            ];
            return Some(Pick {
                example: index,
                right: labels.iter().map(|&label| label == gold).collect(),
                evidence: classes.map(Evidence::Class).into(),
            });
        }
    };
    let lengths = |sign: f64| {
        texts
            .iter()
            .map(|text| sign * text.chars().count() as f64)
            .collect()
    };
    Some(Pick {
        example: index,
        right: (0..texts.len())
            .map(|place| gold.binary_search(&place).is_ok())
            .collect(),
        evidence: vec![
            Evidence::Scores(lengths(1.0)),
            Evidence::Class(0),
            Evidence::Scores(overlaps),
            Evidence::Scores(lengths(-1.0)),
        ],
    })
}

fn share(words: &[String], among: &HashSet<String>) -> f64 {
    words.iter().filter(|word| among.contains(*word)).count() as f64 / words.len().max(1) as f64
}

/// What is usual is counted on the other half of the passages, so no rule has seen its own answer.
fn hits(picks: &[Pick], rule: usize, passages: &[usize]) -> Vec<f64> {
    let is_one_passage = passages.iter().all(|passage| *passage == passages[0]);
    let half =
        |(index, passage): (usize, &usize)| (if is_one_passage { index } else { *passage }) % 2;
    let halves = || picks.iter().zip(passages.iter().enumerate().map(half));
    let mut counts = HashMap::<_, f64>::new();
    for (pick, half) in halves() {
        if let Evidence::Class(class) = pick.evidence[rule] {
            for place in (0..pick.right.len()).filter(|&place| pick.right[place]) {
                *counts.entry((half, class, place)).or_default() += 1.0;
            }
        }
    }
    let hit = |(pick, half): (&Pick, usize)| match &pick.evidence[rule] {
        Evidence::Scores(scores) => hit(pick, scores),
        &Evidence::Class(class) => {
            let count = |place| {
                counts
                    .get(&(1 - half, class, place))
                    .copied()
                    .unwrap_or(0.0)
            };
            hit(pick, &Vec::from_iter((0..pick.right.len()).map(count)))
        }
    };
    halves().map(hit).collect()
}

/// The share of the best candidates that are right.
fn hit(pick: &Pick, scores: &[f64]) -> f64 {
    let best = scores.iter().copied().fold(f64::MIN, f64::max);
    let tied = pick
        .right
        .iter()
        .zip(scores)
        .filter(|&(_, &score)| score == best);
    tied.clone().filter(|&(&right, _)| right).count() as f64 / tied.count() as f64
}
