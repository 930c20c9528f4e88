//! Rules that pick an option, a sentence or a label without understanding anything.

use std::collections::{HashMap, HashSet};

use cvcqa_data::text::{keywords, terms, words};
use cvcqa_data::{ChoiceExample, Contents, Example, SharedContents, SharedExamples, Task};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::benchmark::{Benchmark, label_index, numbered};
use super::sentence_index::{Best, SentenceIndex};
use crate::Error;
use crate::eval::audit::finding::{FEWEST_PASSAGES, Finding, FindingKind, MARGIN};
use crate::eval::audit::{chance, remedy};
use crate::eval::estimate::Estimate;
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
    candidates: usize,
    /// The places of the right ones.
    right: Vec<usize>,
    /// For each rule.
    evidence: Vec<Evidence>,
}

enum Evidence {
    /// The rule needs no other examples, and has this chance of being right.
    Hit(f64),
    /// The one is picked that is most often right in other examples of this class.
    Class(usize),
}

pub(super) fn measure(
    benchmark: &Benchmark,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Heuristic>, Error> {
    let task = benchmark.task;
    let picks = picks(benchmark)?;
    if picks.is_empty() {
        return Ok(Vec::new());
    }
    let chances: Vec<_> = picks
        .iter()
        .map(|pick| pick.right.len() as f64 / pick.candidates as f64)
        .collect();
    let passages: Vec<_> = picks
        .iter()
        .map(|pick| benchmark.groups[pick.example])
        .collect();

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
            findings.push(Finding {
                kind: FindingKind::Heuristic,
                subject: name.into(),
                title: format!("Picking {title} beats chance"),
                text: format!("That rule scores {score}, where chance is {chance:.1}. A model can learn it in place of the task."),
                points: over_chance,
                cases: benchmark.cases(solved.map(|(pick, _)| pick.example)),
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

/// The examples that have an answer to pick, in order.
fn picks(benchmark: &Benchmark) -> Result<Vec<Pick>, Error> {
    let mut picks = match benchmark.task {
        Task::Span => {
            let mut spans = SharedContents::from(Contents::new(Task::Span, Vec::new()));
            spans.examples = benchmark.shared.clone();
            sentence_picks(&spans.into_task(Task::Select)?.examples)
        }
        Task::Select => sentence_picks(benchmark.shared),
        _ => option_and_label_picks(benchmark),
    };
    picks.sort_unstable_by_key(|pick| pick.example);
    Ok(picks)
}

fn sentence_picks(examples: &SharedExamples) -> Vec<Pick> {
    let pages = examples
        .without_passages()
        .filter_map(|(example, _)| example.as_select());
    let pages = Vec::from_iter(pages);
    // Equal texts can be divided into different nodes, but clones of one document cannot.
    let documents = numbered(pages.iter().map(|page| page.document.text().as_ptr()));
    let picks_of_document = |indices: Vec<usize>| {
        let mut sentences = SentenceIndex::new(&pages[indices[0]].document);
        let pick = |index: usize| {
            let page = pages[index];
            let right = page.selected.clone().filter(|right| !right.is_empty())?;
            Some(Pick {
                example: index,
                candidates: page.document.len(),
                evidence: vec![
                    Evidence::Hit(sentences.length_hit(&right)),
                    Evidence::Class(0),
                    Evidence::Hit(sentences.overlap_hit(&page.question, &right)),
                ],
                right,
            })
        };
        Vec::from_iter(indices.into_iter().filter_map(pick))
    };
    indices_by_number(&documents)
        .into_par_iter()
        .flat_map_iter(picks_of_document)
        .collect()
}

fn option_and_label_picks(benchmark: &Benchmark) -> Vec<Pick> {
    let labels = benchmark.labels();
    let picks_of_passage = |indices: Vec<usize>| {
        let passage = HashSet::from_iter(terms(benchmark.passage(indices[0])));
        let pick = |index: usize| match benchmark.examples[index] {
            Example::Choice(choice) => option_pick(index, choice, &passage),
            pair => Some(Pick {
                example: index,
                candidates: labels.len(),
                right: vec![label_index(pair, labels)?],
                evidence: hypothesis_classes(pair.question(), &passage)
                    .map(Evidence::Class)
                    .into(),
            }),
        };
        Vec::from_iter(indices.into_iter().filter_map(pick))
    };
    indices_by_number(&benchmark.passage_of)
        .into_par_iter()
        .flat_map_iter(picks_of_passage)
        .collect()
}

/// For each number from 0, the indices at which it stands.
fn indices_by_number(numbers: &[usize]) -> Vec<Vec<usize>> {
    let mut indices = vec![Vec::new(); numbers.iter().max().map_or(0, |last| last + 1)];
    for (index, &number) in numbers.iter().enumerate() {
        indices[number].push(index);
    }
    indices
}

fn option_pick(index: usize, choice: &ChoiceExample, passage: &HashSet<String>) -> Option<Pick> {
    let right = choice.answer?;
    let highest = |score: &dyn Fn(&str) -> f64| {
        let scores = Vec::from_iter(choice.options.iter().map(|option| score(option)));
        let best = scores.iter().copied().fold(f64::MIN, f64::max);
        let ties = scores.iter().filter(|&&score| score == best).count();
        Evidence::Hit(f64::from(scores[right] == best) / ties as f64)
    };
    let length = |option: &str| option.chars().count() as f64;
    let overlap = |option: &str| {
        let (shared, all) = keywords_in(option, passage);
        shared as f64 / all as f64
    };
    Some(Pick {
        example: index,
        candidates: choice.options.len(),
        right: vec![right],
        evidence: vec![
            highest(&length),
            Evidence::Class(0),
            highest(&overlap),
            highest(&|option| -length(option)),
        ],
    })
}

/// The class of a hypothesis under each rule for pairs.
fn hypothesis_classes(hypothesis: &str, premise: &HashSet<String>) -> [usize; 3] {
    let (shared, all) = keywords_in(hypothesis, premise);
    [words(hypothesis).len() / 4, 0, 100 * shared / all / 20]
}

/// How many of a text's keywords the passage has, and out of how many, which is at least 1.
fn keywords_in(text: &str, passage: &HashSet<String>) -> (usize, usize) {
    let keywords = keywords(text);
    let shared = keywords.iter().filter(|word| passage.contains(*word));
    (shared.count(), keywords.len().max(1))
}

/// What is usual is counted on the other half of the passages, so no rule has seen its own answer.
fn hits(picks: &[Pick], rule: usize, passages: &[usize]) -> Vec<f64> {
    let is_one_passage = passages.iter().all(|passage| *passage == passages[0]);
    let half =
        |(index, passage): (usize, &usize)| (if is_one_passage { index } else { *passage }) % 2;
    let halves = || picks.iter().zip(passages.iter().enumerate().map(half));
    let mut counts = HashMap::<_, usize>::new();
    for (pick, half) in halves() {
        if let Evidence::Class(class) = pick.evidence[rule] {
            for &place in &pick.right {
                *counts.entry((half, class, place)).or_default() += 1;
            }
        }
    }
    let mut usual = HashMap::new();
    let hit = |(pick, half): (&Pick, usize)| match pick.evidence[rule] {
        Evidence::Hit(hit) => hit,
        Evidence::Class(class) => {
            let count = |place| counts.get(&(1 - half, class, place)).copied().unwrap_or(0);
            let best = usual
                .entry((half, class, pick.candidates))
                .or_insert_with(|| Best::of((0..pick.candidates).map(count)));
            best.hit(pick.right.iter().copied().map(count))
        }
    };
    halves().map(hit).collect()
}
