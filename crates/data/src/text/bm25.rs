//! A document's nodes, scored by the words that they share with a question.

use std::collections::{BTreeMap, BTreeSet};

use super::{keywords, terms};
use crate::Document;

/// BM25's k₁, which sets how slowly the weight of a repeated word levels off.
const K1: f64 = 1.2;
/// BM25's b, which sets how much a long node is penalised.
const B: f64 = 0.75;

/// Returns the BM25 score of each node of `document`, which is 0 if it has no word of `question`.
///
/// The words are the [`keywords`], or all the [`terms`] if the question has only stop words. Each
/// word of the question counts once. k₁ is 1.2, b is 0.75, and a word in n of the N nodes weighs
/// ln(1 + (N − n + ½) / (n + ½)). No other document is consulted.
///
/// ```
/// use cvcqa_data::{Document, text::bm25};
///
/// let scores = bm25("Who flew a kite?", &Document::new(["It rained.", "Mia flew a kite."]));
/// assert!(scores[0] == 0.0 && scores[1] > 0.0);
/// ```
pub fn bm25(question: &str, document: &Document) -> Vec<f32> {
    let has_keywords = !keywords(question).is_empty();
    let words_of = if has_keywords { keywords } else { terms };
    let asked: BTreeSet<String> = words_of(question).into_iter().collect();

    // For each word of the question, the node of each of its occurrences. The map is ordered so
    // that the sums are.
    let mut occurrences: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let mut lengths = Vec::with_capacity(document.len());
    for (index, node) in document.nodes().enumerate() {
        let words = words_of(node.text);
        for word in words.iter().filter_map(|word| asked.get(word)) {
            occurrences.entry(word).or_default().push(index);
        }
        lengths.push(words.len() as f64);
    }

    let nodes = document.len() as f64;
    let mean_length = lengths.iter().sum::<f64>() / nodes;
    let mut scores = vec![0.0; document.len()];
    for indices in occurrences.values() {
        let by_node = || indices.chunk_by(|left, right| left == right);
        let weight = word_weight(by_node().count() as f64, nodes);
        for repeats in by_node() {
            let (index, count) = (repeats[0], repeats.len() as f64);
            scores[index] += word_score(weight, count, lengths[index], mean_length);
        }
    }
    scores.into_iter().map(|score| score as f32).collect()
}

/// The inverse document frequency of a word that `holders` of all the `texts` have.
pub(crate) fn word_weight(holders: f64, texts: f64) -> f64 {
    ((texts - holders + 0.5) / (holders + 0.5)).ln_1p()
}

/// What a word adds to the score of a text that has it `count` times.
pub(crate) fn word_score(weight: f64, count: f64, length: f64, mean_length: f64) -> f64 {
    let damping = K1 * (1.0 - B + B * length / mean_length);
    weight * count * (K1 + 1.0) / (count + damping)
}
