//! An inverted index that ranks texts by the keywords that they share with a question.

use std::collections::HashMap;

use crate::lexical::keywords::{Keyword, Keywords};

/// At most this many texts are scored for one question, which keeps the running time linear.
const MAX_SCORED: usize = 2000;

/// Maps each keyword to the indices of the texts that contain it, shortest text first.
pub(super) struct InvertedIndex {
    postings: HashMap<Keyword, Vec<usize>>,
    texts: usize,
    mean_length: f64,
}

impl InvertedIndex {
    pub(super) fn new(texts: &[&Keywords]) -> Self {
        let mut shortest_first: Vec<_> = (0..texts.len()).collect();
        shortest_first.sort_by_key(|&place| texts[place].len());
        let mut postings: HashMap<_, Vec<_>> = HashMap::new();
        for place in shortest_first {
            for keyword in texts[place].iter() {
                postings.entry(keyword).or_default().push(place);
            }
        }
        let total_length: usize = texts.iter().map(|text| text.len()).sum();
        Self {
            postings,
            texts: texts.len(),
            mean_length: total_length as f64 / texts.len().max(1) as f64,
        }
    }

    /// Returns the indices of the texts that share a keyword with `question`, best first by BM25. If
    /// there are too many to score, those with its rarest keywords are taken.
    pub(super) fn search<'a>(
        &self,
        question: &Keywords,
        text_at: impl Fn(usize) -> &'a Keywords,
    ) -> Vec<usize> {
        let mut lists: Vec<_> = (question.iter())
            .filter_map(|keyword| Some((keyword, self.postings.get(&keyword)?)))
            .collect();
        let weights: Vec<_> = (lists.iter())
            .map(|(keyword, postings)| (*keyword, self.weight(postings.len())))
            .collect();
        lists.sort_by_key(|(_, postings)| postings.len());
        let places = lists.iter().flat_map(|(_, postings)| postings.iter());
        let mut places: Vec<usize> = places.copied().take(MAX_SCORED).collect();
        places.sort_unstable();
        places.dedup();

        let weight_of = |keyword: Keyword| {
            let found = weights.binary_search_by_key(&keyword, |&(keyword, _)| keyword);
            found.map_or(0.0, |at| weights[at].1)
        };
        // BM25 with k₁ 1.2 and b 0.75, where each keyword counts once, less a constant factor.
        let score = |text: &Keywords| {
            let damping = 1.2 * (0.25 + 0.75 * text.len() as f64 / self.mean_length);
            text.iter().map(weight_of).sum::<f64>() / (1.0 + damping)
        };
        let mut scored: Vec<_> = (places.into_iter())
            .map(|place| (score(text_at(place)), place))
            .collect();
        scored.sort_by(|left, right| right.0.total_cmp(&left.0));
        scored.into_iter().map(|(_, place)| place).collect()
    }

    /// Returns a keyword's IDF in whole thousandths, so that the ranking is the same on any machine.
    fn weight(&self, postings: usize) -> f64 {
        let odds = ((self.texts - postings) as f64 + 0.5) / (postings as f64 + 0.5);
        (1000.0 * odds.ln_1p()).ceil()
    }
}
