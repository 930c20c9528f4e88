//! Rules that pick an option, a sentence or a label without understanding anything.

use std::collections::{HashMap, HashSet};

use cvcqa_data::text::{keywords, terms, words};
use cvcqa_data::{ChoiceExample, Contents, Example, SharedContents, SharedExamples, Task};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::benchmark::{Benchmark, label_index, numbered};
use super::sentence_index::{Best, SentenceIndex};
use crate::Error;
use crate::eval::audit::chance;
use crate::eval::audit::finding::{FEWEST_PASSAGES, Finding, FindingKind, MARGIN};
use crate::eval::estimate::Estimate;
use crate::eval::names::Name;

/// How often a rule picks the right option or label, or a sentence or node that holds the answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Heuristic {
    /// The rule's name: `length`, `position`, `overlap`, or for multiple choice `brevity`. The
    /// classifier is `options-only` or `hypothesis-only`.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub name: Name,
    /// A description of what the rule picks.
    #[serde(deserialize_with = "crate::eval::names::read_name")]
    pub title: Name,
    /// The number of examples that have an answer to pick.
    pub n: usize,
    /// The rule's accuracy. Where candidates tie, it picks one at random.
    pub score: Estimate,
    /// The accuracy of a random pick. For `hypothesis-only`, it is the commonest label's share.
    pub chance: f64,
    /// The rule's score minus the chance score.
    pub over_chance: Estimate,
}

impl Heuristic {
    /// Measures a rule. `hits`, `chances` and `passages` each have one value per example.
    pub(super) fn new(
        (name, title): (Name, Name),
        hits: &[f64],
        chances: &[f64],
        passages: &[usize],
    ) -> Result<Self, Error> {
        let paired = (0..hits.len()).map(|at| (hits[at], chances[at], passages[at]));
        Ok(Self {
            name,
            title,
            n: hits.len(),
            score: Estimate::mean(hits.iter().copied().zip(passages.iter().copied()))?,
            chance: chance::percentage(chances),
            over_chance: Estimate::difference(paired)?,
        })
    }

    /// Returns whether the rule is far enough above chance, on enough passages, to be a finding.
    pub(super) fn beats_chance(&self, passages: &[usize]) -> bool {
        let count = HashSet::<&usize>::from_iter(passages).len();
        count >= FEWEST_PASSAGES && self.over_chance.low > MARGIN
    }
}

/// A rule's name, what it picks, and how to fix the examples on which it is right.
type Rule = (Name, Name, &'static str);

/// An example reduced to a number of candidates, of which some are right.
struct Pick {
    example: usize,
    candidates: usize,
    /// The indices of the right candidates.
    right: Vec<usize>,
    /// Each rule's evidence about this example.
    evidence: Vec<Evidence>,
}

enum Evidence {
    /// The rule needs no other examples, and has this chance of being right.
    Hit(f64),
    /// The rule picks the candidate that is most often right in other examples of this class.
    Class(usize),
}

pub(super) fn measure(
    benchmark: &Benchmark,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Heuristic>, Error> {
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

    let mut heuristics = Vec::new();
    for (rule, &(name, title, advice)) in rules(benchmark.task).iter().enumerate() {
        let hits = hits(&picks, rule, &passages);
        let heuristic = Heuristic::new((name, title), &hits, &chances, &passages)?;
        if heuristic.beats_chance(&passages) {
            let helped = Vec::from_iter((0..picks.len()).filter(|&at| hits[at] > chances[at]));
            let (solved, narrowed): (Vec<usize>, Vec<usize>) =
                helped.iter().partition(|&&at| hits[at] == 1.0);
            let item = |&at: &usize| {
                let effect = if hits[at] == 1.0 {
                    "gives the right answer"
                } else {
                    "leaves a tie that includes the right answer"
                };
                benchmark.item(picks[at].example, &format!("picking {title} {effect}"))
            };
            let shown = if solved.is_empty() {
                &narrowed
            } else {
                &solved
            };
            findings.push(Finding {
                kind: FindingKind::Heuristic,
                subject: name.into(),
                title: format!("Picking {title} beats chance"),
                text: format!(
                    "That rule scores {}, where chance is {:.1}, so a model can learn it in place of the task. {advice}",
                    heuristic.score, heuristic.chance
                ),
                points: heuristic.over_chance,
                cases: benchmark.cases(shown.iter().map(|&at| picks[at].example)),
                items: solved.iter().chain(&narrowed).map(item).collect(),
                command: None,
                train_flags: Vec::new(),
            });
        }
        heuristics.push(heuristic);
    }
    Ok(heuristics)
}

fn rules(task: Task) -> &'static [Rule] {
    match task {
        Task::Choice => &[
            (
                "length",
                "the longest option",
                "In the listed examples, shorten the right option or lengthen the wrong ones.",
            ),
            (
                "position",
                "the option in the usual place",
                "Shuffle the options of every example.",
            ),
            (
                "overlap",
                "the option that best matches the passage",
                "In the listed examples, paraphrase the right option, or write wrong ones with words from the passage.",
            ),
            (
                "brevity",
                "the shortest option",
                "In the listed examples, lengthen the right option or shorten the wrong ones.",
            ),
        ],
        Task::Pair => &[
            (
                "length",
                "the usual label for the hypothesis's length",
                "Balance the labels at each length: rewrite some of the listed hypotheses, or add ones with the other labels.",
            ),
            (
                "position",
                "the commonest label",
                "Remove some of the listed examples, or add ones with the other labels.",
            ),
            (
                "overlap",
                "the usual label for the share of shared words",
                "Paraphrase the listed hypotheses, or add ones that share as many words with the premise and have the other labels.",
            ),
        ],
        Task::Span | Task::Select => &[
            (
                "length",
                "the longest sentence",
                "Replace some of the listed questions with ones about shorter sentences.",
            ),
            (
                "position",
                "the sentence in the usual place",
                "Replace some of the listed questions with ones about other parts of their passages.",
            ),
            (
                "overlap",
                "the sentence that best matches the question",
                "Paraphrase the listed questions, so that they do not copy the words of the answer's sentence.",
            ),
        ],
        _ => &[],
    }
}

/// Returns the examples that have an answer to pick, in order.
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

/// Returns, for each number from 0, the indices at which it occurs.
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

/// Returns the class of a hypothesis under each rule for pairs.
fn hypothesis_classes(hypothesis: &str, premise: &HashSet<String>) -> [usize; 3] {
    let (shared, all) = keywords_in(hypothesis, premise);
    [words(hypothesis).len() / 4, 0, 100 * shared / all / 20]
}

/// Returns how many of a text's keywords the passage has, and the number of keywords (at least 1).
fn keywords_in(text: &str, passage: &HashSet<String>) -> (usize, usize) {
    let keywords = keywords(text);
    let shared = keywords.iter().filter(|word| passage.contains(*word));
    (shared.count(), keywords.len().max(1))
}

/// Scores a rule. What is usual is counted on the other half of the passages, so it never sees its answer.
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
