//! The longest and the best-matching sentences of a document, found without reading all of it for
//! each question.

use std::collections::HashMap;

use cvcqa_data::Document;
use cvcqa_data::text::{keywords, terms};

/// A word in more sentences than this is frequent.
const MOST_FOR_RARE: usize = 64;

/// The highest score among some candidates, and how many of them have it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Best {
    score: usize,
    ties: usize,
}

impl Best {
    const NONE: Self = Self { score: 0, ties: 0 };

    pub(super) fn of(scores: impl IntoIterator<Item = usize>) -> Self {
        scores.into_iter().fold(Self::NONE, Self::with)
    }

    /// Returns the chance that a random top candidate is right, given the right candidates' scores.
    pub(super) fn hit(self, right: impl IntoIterator<Item = usize>) -> f64 {
        let best = right.into_iter().filter(|&score| score == self.score);
        best.count() as f64 / self.ties as f64
    }

    fn with(self, score: usize) -> Self {
        if score > self.score {
            return Self { score, ties: 1 };
        }
        Self {
            score: self.score,
            ties: self.ties + usize::from(score == self.score),
        }
    }
}

/// An inverted index of one document.
pub(super) struct SentenceIndex {
    lengths: Vec<usize>,
    longest: Best,
    /// For each term, the sentences that have it, in ascending order.
    postings: HashMap<String, Vec<usize>>,
    /// The best match of each list of frequent words. Questions from one template share a list.
    frequent_matches: HashMap<Vec<String>, Best>,
}

impl SentenceIndex {
    pub(super) fn new(document: &Document) -> Self {
        let mut postings = HashMap::<_, Vec<_>>::new();
        for (sentence, node) in document.nodes().enumerate() {
            for term in terms(node.text) {
                let sentences = postings.entry(term).or_default();
                if sentences.last() != Some(&sentence) {
                    sentences.push(sentence);
                }
            }
        }
        let lengths = Vec::from_iter(document.nodes().map(|node| node.text.chars().count()));
        Self {
            longest: Best::of(lengths.iter().copied()),
            lengths,
            postings,
            frequent_matches: HashMap::new(),
        }
    }

    /// Returns the chance that the longest sentence is one of `right`.
    pub(super) fn length_hit(&self, right: &[usize]) -> f64 {
        self.longest
            .hit(right.iter().map(|&sentence| self.lengths[sentence]))
    }

    /// Returns the chance that the sentence with the most of the question's keywords is one of `right`.
    pub(super) fn overlap_hit(&mut self, question: &str, right: &[usize]) -> f64 {
        let mut asked = keywords(question);
        asked.retain(|word| self.postings.contains_key(word));
        asked.sort_unstable();
        let (mut rare, mut frequent) = (Vec::new(), Vec::new());
        for word in &asked {
            let sentences = &self.postings[word];
            if sentences.len() > MOST_FOR_RARE {
                frequent.push(word.clone());
            } else {
                rare.extend_from_slice(sentences);
            }
        }
        rare.sort_unstable();
        rare.dedup();

        // A rare word raises its sentence's score. So if one of the best by frequent words has a
        // rare word, the best score rises too, and no sentence is counted twice among the ties.
        let by_frequent = self.best_match(frequent);
        let postings = Vec::from_iter(asked.iter().map(|word| &self.postings[word]));
        let score = |sentence: &usize| {
            let has_word = |sentences: &&&Vec<usize>| sentences.binary_search(sentence).is_ok();
            postings.iter().filter(has_word).count()
        };
        let best = rare.iter().map(score).fold(by_frequent, Best::with);
        best.hit(right.iter().map(score))
    }

    fn best_match(&mut self, words: Vec<String>) -> Best {
        *self
            .frequent_matches
            .entry(words)
            .or_insert_with_key(|words| {
                let mut scores = vec![0; self.lengths.len()];
                for &sentence in words.iter().flat_map(|word| &self.postings[word]) {
                    scores[sentence] += 1;
                }
                Best::of(scores)
            })
    }
}
