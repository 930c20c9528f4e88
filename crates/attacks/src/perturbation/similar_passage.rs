//! A second passage on a similar topic, as a retriever would return.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cvcqa_data::text::keywords;
use cvcqa_data::{Document, Example};

use crate::random::Random;
use crate::{AttackedSet, SkipReason};

/// The name of the set that [`add_similar_passage`] makes, which ends the ids of its examples.
pub const SIMILAR_PASSAGE: &str = "similar-passage";
/// A longer passage is not added to others.
const MAX_BYTES: usize = 6000;
const SEPARATOR: &str = "\n\n";

/// Adds to each example the passage of another that best matches its question's keywords.
///
/// A passage that has all the keywords of a gold answer is passed over, since it might be right too.
/// For spans and nodes it goes before or after at random. For multiple choice, whose passage may be
/// cut, it goes after.
pub fn add_similar_passage(examples: &[Example], seed: u64) -> AttackedSet {
    let index = Index::new(examples);
    let add = |example: &Example| {
        let golds = gold_texts(example)?;
        let other = index
            .best_match(example, &golds)
            .ok_or(SkipReason::NoSimilarPassage)?;
        let is_first = Random::for_purpose(seed, SIMILAR_PASSAGE, example.id()).chance(0.5);
        let mut changed = example.clone();
        let id = match (&mut changed, other) {
            (Example::Choice(own), _) => {
                own.passage = [&own.passage, SEPARATOR, other.passage()].concat();
                own.kept_tail = 0;
                &mut own.id
            }
            (Example::Span(own), _) if is_first => {
                let shift = other.passage().len() + SEPARATOR.len();
                for gold in own.answers.iter_mut().flatten() {
                    gold.start = gold.start.map(|start| start + shift);
                }
                own.passage = [other.passage(), SEPARATOR, &own.passage].concat();
                &mut own.id
            }
            (Example::Span(own), _) => {
                own.passage = [&own.passage, SEPARATOR, other.passage()].concat();
                &mut own.id
            }
            (Example::Select(own), Example::Select(other)) => {
                let mut documents = [&own.document, &other.document];
                if is_first {
                    documents.reverse();
                    own.selected
                        .iter_mut()
                        .flatten()
                        .for_each(|node| *node += other.document.len());
                }
                own.document = Document::new(documents.into_iter().flat_map(Document::nodes));
                &mut own.id
            }
            _ => return Err(SkipReason::OtherTask),
        };
        *id = format!("{id}-{SIMILAR_PASSAGE}");
        Ok(changed)
    };
    AttackedSet::from_outcomes(examples.iter().map(add).collect())
}

fn gold_texts(example: &Example) -> Result<Vec<String>, SkipReason> {
    let golds = match example {
        _ if example.passage().trim().is_empty() => return Err(SkipReason::NoSimilarPassage),
        Example::Choice(own) => Vec::from_iter(
            own.answer
                .and_then(|answer| own.options.get(answer).cloned()),
        ),
        Example::Span(own) => own
            .answers
            .iter()
            .flatten()
            .map(|gold| gold.text.clone())
            .collect(),
        Example::Select(own) => own
            .selected
            .iter()
            .flatten()
            .map(|&node| own.document.text_of(&[node]))
            .collect(),
        _ => return Err(SkipReason::OtherTask),
    };
    // The added passage might answer a question that has no answer.
    if golds.is_empty() {
        Err(SkipReason::Unanswerable)
    } else {
        Ok(golds)
    }
}

struct Index<'a> {
    /// One example of each distinct passage, with that passage's keywords.
    passages: Vec<(&'a Example, HashSet<String>)>,
    /// The passages that have each keyword.
    postings: HashMap<String, Vec<usize>>,
}

impl<'a> Index<'a> {
    fn new(examples: &'a [Example]) -> Self {
        let mut seen = HashSet::new();
        let distinct = examples.iter().filter(|example| {
            example.passage().len() <= MAX_BYTES && seen.insert(example.passage())
        });
        let passages = Vec::from_iter(
            distinct.map(|example| (example, HashSet::from_iter(keywords(example.passage())))),
        );
        let mut postings = HashMap::<String, Vec<_>>::new();
        for (number, (_, words)) in passages.iter().enumerate() {
            for word in words {
                postings
                    .entry(String::clone(word))
                    .or_default()
                    .push(number);
            }
        }
        Self { passages, postings }
    }

    /// Each shared keyword counts by its inverse document frequency.
    fn best_match(&self, example: &Example, golds: &[String]) -> Option<&'a Example> {
        let mut scores = BTreeMap::<usize, f64>::new();
        let asked = BTreeSet::from_iter(keywords(example.question()));
        for numbers in asked.iter().flat_map(|word| self.postings.get(word)) {
            let weight = (1.0 + self.passages.len() as f64 / numbers.len() as f64).ln();
            numbers
                .iter()
                .for_each(|&number| *scores.entry(number).or_default() += weight);
        }
        let golds = Vec::from_iter(golds.iter().map(|gold| keywords(gold)));
        let is_safe = |&(number, _): &(usize, f64)| {
            let (other, words) = &self.passages[number];
            let may_answer = |gold: &Vec<String>| {
                !gold.is_empty() && gold.iter().all(|word| words.contains(word))
            };
            other.passage() != example.passage() && !golds.iter().any(may_answer)
        };
        let best = scores
            .into_iter()
            .filter(is_safe)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(number, _)| self.passages[number].0)
    }
}
