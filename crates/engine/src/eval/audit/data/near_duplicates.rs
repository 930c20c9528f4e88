//! Examples that nearly repeat one another, and passages that two splits nearly share.

use std::collections::{BTreeMap, HashMap, HashSet};

use cvcqa_data::Example;
use cvcqa_data::text::terms;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::benchmark::Benchmark;
use super::minhash::{Shingles, earlier_matches};
use crate::Error;
use crate::eval::audit::finding::{Finding, FindingKind};
use crate::task::gold_text;

/// The minimum Jaccard similarity of two near-duplicates' passages, questions and answers.
const SIMILAR: f64 = 0.7;
/// The minimum similarity of their options. It is lower, as a new distractor changes much of the text.
const SIMILAR_OPTIONS: f64 = 0.5;
/// The minimum similarity of two passages when nothing else is compared.
const SIMILAR_ALONE: f64 = 0.8;
/// The minimum number of shingles in such a passage. Shorter ones can be similar yet differ in meaning.
const FEWEST_SHINGLES_ALONE: usize = 20;

/// An example that is very similar to an earlier one, or whose passage is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NearDuplicate {
    /// The id of the later example.
    pub id: String,
    /// The id of the earlier example.
    pub earlier: String,
    /// The Jaccard similarity, from 0 to 1, of the passages, or of the questions if that is lower.
    pub similarity: f64,
}

struct Match {
    later: usize,
    earlier: usize,
    similarity: f64,
}

/// The distinct passages, by their [normalised numbers](Benchmark::normalized_passage).
pub(super) struct Passages {
    /// The index of the first example on each passage.
    firsts: Vec<usize>,
    shingles: Vec<Shingles>,
    /// For each passage, the earliest passage that a chain of similar ones leads to.
    clusters: Vec<usize>,
}

impl Passages {
    pub(super) fn new(benchmark: &Benchmark) -> Self {
        let mut firsts = Vec::new();
        for index in benchmark.all() {
            if benchmark.normalized_passage(index) == firsts.len() {
                firsts.push(index);
            }
        }
        let word_pairs = |&index: &usize| Shingles::new(&terms(benchmark.passage(index)), 2);
        let shingles: Vec<_> = firsts.par_iter().map(word_pairs).collect();
        let sets = Vec::from_iter(shingles.iter().map(|set| (0, set)));
        let is_similar = |a: usize, b: usize| shingles[a].similarity(&shingles[b]) >= SIMILAR;
        let mut clusters = Vec::new();
        for (passage, earlier) in earlier_matches(&sets, is_similar).into_iter().enumerate() {
            clusters.push(earlier.map_or(passage, |earlier| clusters[earlier]));
        }
        Self {
            firsts,
            shingles,
            clusters,
        }
    }

    fn similarity(&self, a: usize, b: usize) -> f64 {
        self.shingles[a].similarity(&self.shingles[b])
    }
}

/// The words of an example, apart from its passage.
struct Wording {
    question: Shingles,
    options: Shingles,
    /// The words of the answer, or `None` if the example is unlabelled.
    answer: Option<Shingles>,
    question_and_answer: Shingles,
}

impl Wording {
    fn new(example: &Example) -> Self {
        let words = |text: &str| Shingles::new(&terms(text), 1);
        let question = words(example.question());
        let answer = words(&gold_text(example).unwrap_or_default());
        let options = example.as_choice().map(|choice| choice.options.join("\n"));
        Self {
            question_and_answer: question.union(&answer),
            question,
            options: words(&options.unwrap_or_default()),
            answer: example.is_labelled().then_some(answer),
        }
    }

    /// Compares wordings. Similar questions with different answers are a contrast set, not duplicates.
    fn is_similar(&self, other: &Self) -> bool {
        let answers = self.answer.as_ref().zip(other.answer.as_ref());
        answers.is_none_or(|(own, theirs)| own.similarity(theirs) >= SIMILAR)
            && self.question.similarity(&other.question) >= SIMILAR
            && self.options.similarity(&other.options) >= SIMILAR_OPTIONS
    }
}

/// Finds near-duplicate examples, leaving out adversarial variants and the exact duplicates in `repeats`.
pub(super) fn examples(
    benchmark: &Benchmark,
    passages: &Passages,
    repeats: &[[usize; 2]],
    findings: &mut Vec<Finding>,
) -> Result<Vec<NearDuplicate>, Error> {
    let matches = similar_examples(benchmark, passages, repeats);
    let Some(first) = matches.first() else {
        return Ok(Vec::new());
    };
    let mut evidence = BTreeMap::new();
    for &Match { later, earlier, .. } in &matches {
        evidence.insert(
            later,
            format!("this example nearly repeats {}", benchmark.name(earlier)),
        );
        evidence.entry(earlier).or_insert_with(|| {
            format!(
                "this example is nearly repeated by {}",
                benchmark.name(later)
            )
        });
    }
    findings.push(Finding {
        kind: FindingKind::NearDuplicates,
        subject: "questions".into(),
        title: "Some examples are nearly the same".into(),
        text: format!(
            "Of {} examples, {} have nearly the passage, question and answer of an earlier one, so one question counts twice. Both of each pair are listed: keep one, unless they differ on purpose.",
            benchmark.examples.len(),
            matches.len()
        ),
        points: benchmark.share(benchmark.all(), matches.iter().map(|found| found.later))?,
        cases: vec![benchmark.case(first.earlier), benchmark.case(first.later)],
        items: evidence.iter().map(|(&index, evidence)| benchmark.item(index, evidence)).collect(),
        command: None,
        train_flags: Vec::new(),
    });
    Ok(with_ids(benchmark, &matches))
}

fn similar_examples(
    benchmark: &Benchmark,
    passages: &Passages,
    repeats: &[[usize; 2]],
) -> Vec<Match> {
    let repeats: HashSet<_> = repeats.iter().map(|&[later, _]| later).collect();
    let is_compared = |index: &usize| {
        !repeats.contains(index) && benchmark.examples[*index].variant_of().is_none()
    };
    let indices = Vec::from_iter(benchmark.all().filter(is_compared));
    let wordings: Vec<_> = indices
        .par_iter()
        .map(|&index| Wording::new(benchmark.examples[index]))
        .collect();
    let passage = |place: usize| benchmark.normalized_passage(indices[place]);
    // Two long passages are compared once, however many questions they have.
    let mut known = HashMap::new();
    let mut passage_similarity = |later: usize, earlier: usize| {
        let key = (passage(later), passage(earlier));
        *known
            .entry(key)
            .or_insert_with(|| passages.similarity(key.0, key.1))
    };

    let set = |place: usize| {
        (
            passages.clusters[passage(place)],
            &wordings[place].question_and_answer,
        )
    };
    let matches = earlier_matches(
        &Vec::from_iter((0..indices.len()).map(set)),
        |later, earlier| {
            wordings[later].is_similar(&wordings[earlier])
                && passage_similarity(later, earlier) >= SIMILAR
        },
    );
    let measured = |(later, earlier): (usize, Option<usize>)| {
        let earlier = earlier?;
        let questions = wordings[later]
            .question
            .similarity(&wordings[earlier].question);
        Some(Match {
            later: indices[later],
            earlier: indices[earlier],
            similarity: questions.min(passage_similarity(later, earlier)),
        })
    };
    matches
        .into_iter()
        .enumerate()
        .filter_map(measured)
        .collect()
}

/// Finds the examples whose passage is an edited copy of one in an earlier split.
pub(super) fn leaks(
    benchmark: &Benchmark,
    passages: &Passages,
    findings: &mut Vec<Finding>,
) -> Result<Vec<NearDuplicate>, Error> {
    let similarities = passages.clusters.iter().enumerate();
    let similarities =
        Vec::from_iter(similarities.map(|(passage, &source)| passages.similarity(passage, source)));
    let leak = |later: usize| {
        let passage = benchmark.normalized_passage(later);
        let earlier = passages.firsts[passages.clusters[passage]];
        let similarity = similarities[passage];
        let split = benchmark.split_of(later);
        // A passage that an earlier split has word for word is reported as a leak.
        let is_leak = benchmark.split_of(passages.firsts[passage]) == split
            && benchmark.split_of(earlier) < split
            && similarity >= SIMILAR_ALONE
            && passages.shingles[passage].len() >= FEWEST_SHINGLES_ALONE;
        is_leak.then_some(Match {
            later,
            earlier,
            similarity,
        })
    };
    let matches = Vec::from_iter(benchmark.all().filter_map(leak));
    let Some(first) = matches.first() else {
        return Ok(Vec::new());
    };
    let later_splits = benchmark.splits[0].1.end..benchmark.examples.len();
    let item = |found: &Match| {
        let source = benchmark.name(found.earlier);
        benchmark.item(
            found.later,
            &format!("the passage is nearly that of {source}"),
        )
    };
    findings.push(Finding {
        kind: FindingKind::NearDuplicates,
        subject: "passages".into(),
        title: "Some passages are nearly the same in two splits".into(),
        text: format!(
            "Of the {} examples outside {}, {} are on a passage that an earlier split has with small changes, so their scores may flatter a model. Remove the listed examples, or move them to the earlier split.",
            later_splits.len(),
            benchmark.splits[0].0,
            matches.len()
        ),
        points: benchmark.share(later_splits, matches.iter().map(|found| found.later))?,
        cases: vec![benchmark.case(first.earlier), benchmark.case(first.later)],
        items: matches.iter().map(item).collect(),
        command: None,
        train_flags: Vec::new(),
    });
    Ok(with_ids(benchmark, &matches))
}

fn with_ids(benchmark: &Benchmark, matches: &[Match]) -> Vec<NearDuplicate> {
    let with_ids = |found: &Match| NearDuplicate {
        id: benchmark.examples[found.later].id().into(),
        earlier: benchmark.examples[found.earlier].id().into(),
        similarity: found.similarity,
    };
    matches.iter().map(with_ids).collect()
}
