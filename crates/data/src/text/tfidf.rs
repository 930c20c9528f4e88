//! How much a question and a sentence have in common, by TF-IDF.

use std::collections::{BTreeMap, HashMap};

use super::terms;

const LONGEST_PHRASE: usize = 3;
const MOST_COMMON_SHARE: f64 = 0.3;
/// A phrase must be in this many sentences of a set as large as SQuAD's, or in its share of fewer.
const FEWEST_SENTENCES: usize = 50;
const SENTENCES_FOR_EACH: usize = 2000;

/// The weights of phrases of one to three words, as in "Don't Take the Easy Way Out: Ensemble Based
/// Methods for Avoiding Known Dataset Biases".
///
/// ```
/// use cvcqa_data::text::TfIdf;
///
/// let weights = TfIdf::fit(&["Ivo left.", "Una stayed.", "Max ran.", "Rain fell."]);
/// assert!(weights.cosine("Who left?", "Ivo left.") > weights.cosine("Who left?", "Max ran."));
/// ```
#[derive(Debug, Clone)]
pub struct TfIdf {
    inverse_frequencies: HashMap<String, f64>,
}

impl TfIdf {
    /// Keeps the phrases that are in at most 30% of the sentences, and in at least one in 2,000 of
    /// them, or else 50.
    pub fn fit(sentences: &[impl AsRef<str>]) -> Self {
        let mut frequencies = HashMap::<_, usize>::new();
        for sentence in sentences {
            for phrase in phrases(sentence.as_ref()).into_keys() {
                *frequencies.entry(phrase).or_default() += 1;
            }
        }
        let count = sentences.len();
        let fewest = count.div_ceil(SENTENCES_FOR_EACH).min(FEWEST_SENTENCES);
        let kept = fewest..=(MOST_COMMON_SHARE * count as f64) as usize;
        frequencies.retain(|_, frequency| kept.contains(frequency));
        let inverse = |frequency| ((1 + count) as f64 / (1 + frequency) as f64).ln() + 1.0;
        Self {
            inverse_frequencies: (frequencies.into_iter())
                .map(|(phrase, frequency)| (phrase, inverse(frequency)))
                .collect(),
        }
    }

    /// Returns the cosine similarity of two texts, from 0 to 1. It is 0 if either has no known phrase.
    pub fn cosine(&self, first: &str, second: &str) -> f64 {
        let [first, second] = [first, second].map(|text| {
            let mut vector = phrases(text);
            for (phrase, count) in &mut vector {
                *count *= self.inverse_frequencies.get(phrase).unwrap_or(&0.0);
            }
            vector
        });
        let dot = |a: &BTreeMap<String, f64>, b: &BTreeMap<String, f64>| -> f64 {
            let product = |(phrase, weight)| Some(weight * b.get(phrase)?);
            a.iter().filter_map(product).sum()
        };
        let lengths = (dot(&first, &first) * dot(&second, &second)).sqrt();
        dot(&first, &second) / lengths.max(f64::MIN_POSITIVE)
    }
}

/// Counts the phrases of `text`. They are sorted, so that sums over them are reproducible.
fn phrases(text: &str) -> BTreeMap<String, f64> {
    let (words, mut counts) = (terms(text), BTreeMap::new());
    for phrase in (1..=LONGEST_PHRASE).flat_map(|length| words.windows(length)) {
        *counts.entry(phrase.join(" ")).or_default() += 1.0;
    }
    counts
}
